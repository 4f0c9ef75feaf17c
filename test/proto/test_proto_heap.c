/* SPDX-License-Identifier: BSD-3-Clause */

/* The parsers' heap when it is used up: blocks change their size, and no two owners share a byte.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "proto/heap.h"

#define HEAP_BYTES (4u << 20)
#define UNITS (HEAP_BYTES / WPL_HEAP_UNIT)
#define THREADS 4u
#define HELD 64u

static const struct wpl_proto_config config = {.heap_bytes = HEAP_BYTES};

static int create_heap(void **state)
{
	*state = calloc(1, HEAP_BYTES);
	return !*state;
}

static int destroy_heap(void **state)
{
	wpl_heap_allow(*state, HEAP_BYTES);
	free(*state);
	return 0;
}

/* Returns the units that blocks of this size can take, which are then freed in a scattered order.
 */
static uint32_t fill_and_free(struct wpl_parser *parser, uint32_t size)
{
	static uint32_t handles[UNITS];
	uint32_t count = 0;

	for (uint32_t misses = 0; misses < 2;) {
		handles[count] = wpl_block_take(parser, (WPL_HEAP_UNIT << size) - WPL_HEAP_SLACK);
		misses += !handles[count];
		count += handles[count] != 0;
	}
	for (uint32_t i = 0; i < UNITS; i++)
		wpl_block_free(parser, &handles[i * 2731 % UNITS]);
	return count << size;
}

static void each_size_gets_most_of_the_heap_after_any_other(void **state)
{
	struct wpl_parser parser = {.config = &config, .heap = *state};

	for (uint32_t before = 0; before <= 8; before++)
		for (uint32_t size = 0; size <= 8; size++) {
			fill_and_free(&parser, before);
			assert_in_range(fill_and_free(&parser, size), UNITS / 5 * 4, UNITS);
		}
}

static void small_blocks_leave_room_for_large_ones(void **state)
{
	struct wpl_parser parser = {.config = &config, .heap = *state};

	while (wpl_block_take(&parser, 1))
		;
	assert_true(wpl_block_take(&parser, WPL_PROTO_DEFAULT_BODY_BYTES));
}

struct user {
	struct wpl_parser parser;
	uint32_t *owners; /* of each unit */
	uint32_t clashes;
	uint32_t taken;
};

static void hand_over(struct user *user, uint32_t handle, uint32_t from, uint32_t to)
{
	for (uint32_t i = 0; handle && i < 1u << handle % WPL_HEAP_SIZES; i++)
		user->clashes +=
			wpl_exchange(&user->owners[handle / WPL_HEAP_SIZES + i], to) != from;
}

static void *churn(void *opaque)
{
	struct user *user = opaque;
	uint32_t handles[HELD] = {0}, me = user->parser.shard + 1, seed = me;

	for (uint32_t step = 0; step < 40000; step++) {
		uint32_t *handle = &handles[rand_r(&seed) % HELD];
		uint32_t size = (step / 500 + me + rand_r(&seed) % 2) % 9;

		hand_over(user, *handle, me, 0);
		wpl_block_free(&user->parser, handle);
		*handle = wpl_block_take(&user->parser, (WPL_HEAP_UNIT << size) - WPL_HEAP_SLACK);
		hand_over(user, *handle, 0, me);
		user->taken += *handle != 0;
	}
	for (uint32_t i = 0; i < HELD; i++) {
		hand_over(user, handles[i], me, 0);
		wpl_block_free(&user->parser, &handles[i]);
	}
	return NULL;
}

static void threads_never_share_or_lose_a_unit(void **state)
{
	static uint32_t owners[UNITS];
	struct user users[THREADS];
	pthread_t threads[THREADS];

#ifdef __SANITIZE_ADDRESS__
	skip(); /* it would object to the link that a late reader looks at */
#endif
	for (uint32_t i = 0; i < THREADS; i++) {
		users[i] = (struct user){.parser = {.config = &config, .heap = *state, .shard = i},
		                         .owners = owners};
		assert_int_equal(pthread_create(&threads[i], NULL, churn, &users[i]), 0);
	}
	for (uint32_t i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(users[i].clashes, 0);
		assert_true(users[i].taken > HELD);
	}
	assert_in_range(fill_and_free(&users[0].parser, 0), UNITS / 5 * 4, UNITS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(each_size_gets_most_of_the_heap_after_any_other,
	                                        create_heap, destroy_heap),
		cmocka_unit_test_setup_teardown(small_blocks_leave_room_for_large_ones, create_heap,
	                                        destroy_heap),
		cmocka_unit_test_setup_teardown(threads_never_share_or_lose_a_unit, create_heap,
	                                        destroy_heap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
