/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's bookkeeping, against a page-by-page model of what CUDA allows. */
#include <errno.h>
#include <string.h>

#include "gpu/driver/ranges.h"
#include "support/rig.h"

#define PAGES 64
#define KEYS 12

/* One address stands for one page. */
static struct {
	uintptr_t pin_end[PAGES]; /* at the first page of each pin */
	uint32_t backing[PAGES];  /* changes when the page is mapped anew */
	uint32_t pinned[PAGES];   /* the backing that the GPU sees; 0: none */
	bool kernel_runs;
	int pins_until_failure; /* 0: none fails */
} model;

static struct wpl_ranges ranges;
static const char keys[KEYS];

static int pin(struct wpl_span span)
{
	if (model.pins_until_failure && --model.pins_until_failure == 0)
		return -ENOMEM;
	assert_in_range(span.end - span.start, 1, ranges.max_pin_bytes);
	for (uintptr_t page = span.start; page < span.end; page++) {
		assert_int_equal(model.pinned[page], 0);
		model.pinned[page] = model.backing[page];
	}
	model.pin_end[span.start] = span.end;
	return 0;
}

static void unpin(struct wpl_span span)
{
	assert_false(model.kernel_runs);
	assert_int_equal(model.pin_end[span.start], span.end);
	model.pin_end[span.start] = 0;
	for (uintptr_t page = span.start; page < span.end; page++)
		model.pinned[page] = 0;
}

static int reset(void **state)
{
	(void)state;
	memset(&model, 0, sizeof(model));
	for (int page = 0; page < PAGES; page++)
		model.backing[page] = 1;
	ranges = (struct wpl_ranges){.pin = pin, .unpin = unpin, .max_pin_bytes = 10};
	return 0;
}

static void run_kernel(bool runs)
{
	model.kernel_runs = model.kernel_runs && runs;
	wpl_ranges_freeze(&ranges, runs);
	model.kernel_runs = runs;
}

static void remap(struct wpl_span span)
{
	wpl_ranges_unmapped(&ranges, span);
	for (uintptr_t page = span.start; page < span.end; page++)
		model.backing[page]++;
}

static int claim(int key, uintptr_t start, uintptr_t end)
{
	return wpl_ranges_claim(&ranges, NULL, &keys[key], (struct wpl_span){start, end}, true);
}

static void release(int key)
{
	assert_int_equal(wpl_ranges_release(&ranges, NULL, &keys[key]), 0);
}

static void assert_visible(uintptr_t start, uintptr_t end)
{
	for (uintptr_t page = start; page < end; page++)
		assert_int_equal(model.pinned[page], model.backing[page]);
}

static void assert_nothing_pinned(void)
{
	for (int page = 0; page < PAGES; page++)
		assert_int_equal(model.pinned[page], 0);
}

static void test_a_repeated_key_keeps_its_longest_claim(void **state)
{
	(void)state;
	assert_int_equal(claim(0, 4, 6), 0);
	assert_int_equal(claim(0, 4, 30), 0);
	release(0);
	assert_visible(4, 30);
	release(0);
	assert_nothing_pinned();
	assert_int_equal(wpl_ranges_release(&ranges, NULL, &keys[0]), -ENOENT);
}

static void test_a_pin_that_was_put_off_serves_until_its_pages_go(void **state)
{
	(void)state;
	assert_int_equal(claim(0, 4, 8), 0);
	run_kernel(true);
	release(0);
	assert_int_equal(claim(1, 6, 9), 0);
	release(1);
	remap((struct wpl_span){7, 8});
	assert_int_equal(claim(2, 7, 8), -EBUSY);
	run_kernel(false);
	assert_nothing_pinned();
	assert_int_equal(claim(2, 7, 8), 0);
	assert_visible(7, 8);
	release(2);
}

static void test_unwatched_memory_is_not_trusted_once_released(void **state)
{
	(void)state;
	run_kernel(true);
	assert_int_equal(wpl_ranges_claim(&ranges, NULL, keys, (struct wpl_span){1, 3}, false), 0);
	release(0);
	assert_int_equal(claim(0, 2, 3), -EBUSY);
	run_kernel(false);
	assert_nothing_pinned();
}

static void test_a_failed_claim_leaves_nothing(void **state)
{
	(void)state;
	assert_int_equal(claim(0, 12, 14), 0);
	model.pins_until_failure = 3;
	assert_int_equal(claim(1, 0, 40), -ENOMEM);
	assert_visible(12, 14);
	release(0);
	assert_nothing_pinned();
}

static void test_owners_are_apart(void **state)
{
	assert_int_equal(claim(0, 1, 5), 0);
	assert_int_equal(wpl_ranges_claim(&ranges, state, keys, (struct wpl_span){3, 9}, true), 0);
	wpl_ranges_release_all(&ranges, state);
	assert_visible(1, 5);
	release(0);
	assert_nothing_pinned();
}

static void test_claimed_pages_are_always_the_ones_that_the_gpu_sees(void **state)
{
	struct wpl_span spans[KEYS] = {0};
	bool held[KEYS] = {0};
	uint64_t random = rig_seed();

	(void)state;
	for (int step = 0; step < 100000; step++) {
		int key = (int)(rig_random(&random) % KEYS);
		uint64_t action = rig_random(&random) % 16;
		struct wpl_span span = {.start = rig_random(&random) % (PAGES - 16)};

		span.end = span.start + 1 + rig_random(&random) % 16;
		if (action < 2) {
			run_kernel(action);
		} else if (action == 2) {
			remap(span);
			for (int i = 0; i < KEYS; i++) {
				if (spans[i].start < span.end && span.start < spans[i].end)
					spans[i] = (struct wpl_span){0, 0};
			}
		} else if (held[key]) {
			release(key);
			held[key] = false;
		} else {
			int error = claim(key, span.start, span.end);

			assert_true(!error || (error == -EBUSY && model.kernel_runs));
			held[key] = !error;
			spans[key] = span;
		}
		for (int i = 0; i < KEYS; i++) {
			if (held[i])
				assert_visible(spans[i].start, spans[i].end);
		}
	}
	wpl_ranges_release_all(&ranges, NULL);
	run_kernel(false);
	assert_nothing_pinned();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_a_repeated_key_keeps_its_longest_claim, reset),
		cmocka_unit_test_setup(test_a_pin_that_was_put_off_serves_until_its_pages_go,
	                               reset),
		cmocka_unit_test_setup(test_unwatched_memory_is_not_trusted_once_released, reset),
		cmocka_unit_test_setup(test_a_failed_claim_leaves_nothing, reset),
		cmocka_unit_test_setup(test_owners_are_apart, reset),
		cmocka_unit_test_setup(test_claimed_pages_are_always_the_ones_that_the_gpu_sees,
	                               reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
