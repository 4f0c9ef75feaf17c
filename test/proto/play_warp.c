/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The GPU's code paths on the CPU: 32 threads of a group as coroutines.
 *
 * Each runs as far ahead as it can, first to last in some rounds and last to first in others, so a
 * missing barrier shows. Threads that meet at different places in the source end the test.
 */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "dp/atomic.h"

#define THREADS 32u
#define STACK_BYTES (256u * 1024)

static struct {
	void *place[5];
	uint32_t value;
	int line; /* where it waits, or 0 once it has ended */
} threads[THREADS];
static uint32_t current, offered[THREADS];
static void *scheduler[5];

/* The C library and AddressSanitizer object to a longjmp() between stacks; the compiler's is bare.
 */
static __attribute__((no_sanitize_address)) void jump_to(void **place)
{
	__builtin_longjmp(place, 1);
}

/* Through a pointer, so that callers are not seen to end there. */
static void (*volatile jump)(void **place) = jump_to;

static __attribute__((noinline)) void meet(uint32_t value, int line)
{
	threads[current].value = value;
	threads[current].line = line;
	if (!__builtin_setjmp(threads[current].place))
		jump(scheduler);
}

static uint32_t take_from(uint32_t value, uint32_t rank, int line)
{
	meet(value, line);
	return offered[rank];
}

static uint32_t add_up(uint32_t value, int line)
{
	uint32_t sum = 0;

	meet(value, line);
	for (uint32_t i = 0; i < THREADS; i++)
		sum += offered[i];
	return sum;
}

#undef WPL_GROUP
#define WPL_GROUP THREADS
#define wpl_group_rank() current
#define wpl_group_sync() meet(0, __LINE__)
#define wpl_group_rejoin() meet(0, __LINE__)
#define wpl_group_agree(value) take_from(value, 0, __LINE__)
#define wpl_group_from(value, rank) take_from(value, rank, __LINE__)
#define wpl_group_sum(value) add_up(value, __LINE__)
#define wpl_group_ballot(mine) add_up((mine) ? 1u << current : 0, __LINE__)

#include "play_dp.h"

static const struct stage *playing;
static struct wpl_near near;

static void thread_main(void)
{
	for (;;) {
		meet(0, 0);
		for (size_t i = 0; i < playing->n_flows; i++)
			play(playing, &playing->flows[i], &near);
	}
}

static __attribute__((noinline)) void start_thread(void)
{
	static char stacks[THREADS][STACK_BYTES];
	static ucontext_t context;

	getcontext(&context);
	context.uc_stack.ss_sp = stacks[current];
	context.uc_stack.ss_size = STACK_BYTES;
	makecontext(&context, thread_main, 0);
	if (!__builtin_setjmp(scheduler))
		setcontext(&context);
}

static __attribute__((noinline)) void resume_thread(void)
{
	if (!__builtin_setjmp(scheduler))
		jump(threads[current].place);
}

void play_as_warp(const struct stage *stage)
{
	static uint32_t rounds;

	for (current = 0; !playing && current < THREADS; current++)
		start_thread();
	playing = stage;
	do {
		rounds = rounds * 1103515245 + 12345;
		for (uint32_t i = 0; i < THREADS; i++) {
			current = rounds >> 31 ? i : THREADS - 1 - i;
			resume_thread();
		}
		for (uint32_t i = 0; i < THREADS; i++) {
			offered[i] = threads[i].value;
			if (threads[i].line != threads[0].line) {
				fprintf(stderr, "threads wait at lines %d and %d\n",
				        threads[0].line, threads[i].line);
				abort();
			}
		}
	} while (threads[0].line);
}
