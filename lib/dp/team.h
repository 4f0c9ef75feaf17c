/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The threads that run the data path, as both compilers see them.
 *
 * A team serves up to WPL_SLICE packets together: a block on the GPU, one thread on the CPU. A
 * group is the part of a team that runs in lockstep: a warp, or again that one thread. Code written
 * with these loops and barriers is right for both.
 */
#ifndef WPL_DP_TEAM_H
#define WPL_DP_TEAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WPL_SLICE 256u

#ifdef __CUDACC__

#define WPL_ON_GPU 1
#define WPL_DP static __device__ __forceinline__
/* For rare paths, so that they do not swell their callers. */
#define WPL_DP_COLD static __device__ __noinline__ __attribute__((unused))
/* For large functions with several callers. */
#define WPL_DP_CALL WPL_DP_COLD
#define WPL_TEAM WPL_SLICE
#define WPL_GROUP 32u
#define WPL_SQUAD 8u
/* Loads that each thread of a squad has in flight: two such rounds cover a full frame. */
#define WPL_SQUAD_LOADS 6u
#define WPL_ROLLED _Pragma("unroll 1")
#define WPL_FAR(type) wpl_far<type>
#define WPL_ASSUME_SHARED(address) __builtin_assume(__isShared(address))

template <typename T> struct wpl_far {
	T *pointer;

	wpl_far() = default;

	__host__ __device__ wpl_far(T *to) : pointer(to)
	{
	}

	__device__ __forceinline__ operator T *() const
	{
		size_t global;

		asm("cvta.to.global.u64 %0, %1;" : "=l"(global) : "l"(pointer));
		return (T *)__cvta_global_to_generic(global);
	}

	__device__ __forceinline__ T *operator->() const
	{
		return *this;
	}
};

WPL_DP uint32_t wpl_rank(void)
{
	return threadIdx.x;
}

WPL_DP void wpl_sync(void)
{
	__syncthreads();
}

WPL_DP bool wpl_sync_any(bool mine)
{
	return __syncthreads_or(mine);
}

WPL_DP void wpl_group_sync(void)
{
	__syncwarp();
}

WPL_DP uint32_t wpl_group_from(uint32_t value, uint32_t rank)
{
	return __shfl_sync(~0u, value, rank);
}

/* Only after an aligned instruction does the compiler count on the warp being whole again. */
WPL_DP void wpl_group_rejoin(void)
{
	asm volatile("bar.sync %0, 32;" : : "r"(1 + threadIdx.x / 32) : "memory");
}

WPL_DP uint32_t wpl_group_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
	return __reduce_add_sync(~0u, value);
#else
	for (uint32_t step = WPL_GROUP / 2; step; step /= 2)
		value += __shfl_xor_sync(~0u, value, step);
	return value;
#endif
}

WPL_DP uint32_t wpl_group_least(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
	return __reduce_min_sync(~0u, value);
#else
	for (uint32_t step = WPL_GROUP / 2; step; step /= 2)
		value = min(value, __shfl_xor_sync(~0u, value, step));
	return value;
#endif
}

WPL_DP uint32_t wpl_group_ballot(bool mine)
{
	return __ballot_sync(~0u, mine);
}

WPL_DP uint32_t wpl_lowest_bit(uint64_t bits)
{
	return __ffsll(bits) - 1;
}

WPL_DP uint32_t wpl_count_bits(uint64_t bits)
{
	return __popcll(bits);
}

WPL_DP void wpl_pause(void)
{
	__nanosleep(40);
}

WPL_DP uint64_t wpl_clock_ns(void)
{
	uint64_t now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	return now;
}

#else

#include <sched.h>
#include <time.h>

#define WPL_ON_GPU 0
#define WPL_DP static inline
#define WPL_DP_COLD static __attribute__((noinline, cold, unused))
#define WPL_DP_CALL static __attribute__((unused))
#define WPL_TEAM 1u
#define WPL_GROUP 1u
#define WPL_SQUAD 1u
/* Before a loop that the GPU must not unroll. */
#define WPL_ROLLED
/* A field that points to device or host memory: never to a stack or to shared memory. */
#define WPL_FAR(type) type * /* NOLINT(bugprone-macro-parentheses) */
/* The GPU may read what lies there as shared memory. */
#define WPL_ASSUME_SHARED(address) (void)(address)

/* This thread's number in its team. */
WPL_DP uint32_t wpl_rank(void)
{
	return 0;
}

/* A barrier: every thread of the team calls it, and then sees what the others wrote. */
WPL_DP void wpl_sync(void)
{
}

/* A barrier that also tells whether any thread said true. */
WPL_DP bool wpl_sync_any(bool mine)
{
	return mine;
}

WPL_DP void wpl_group_sync(void)
{
}

/* The whole group calls it, and gets the value of its thread `rank`. */
WPL_DP uint32_t wpl_group_from(uint32_t value, uint32_t rank)
{
	(void)rank;
	return value;
}

/* The same barrier, after one thread has waited or looped on atomics by itself. */
WPL_DP void wpl_group_rejoin(void)
{
}

/* The whole group calls it, and gets the least value. */
WPL_DP uint32_t wpl_group_least(uint32_t value)
{
	return value;
}

/* The whole group calls it, and gets the sum. */
WPL_DP uint32_t wpl_group_sum(uint32_t value)
{
	return value;
}

/* The whole group calls it, and gets a bit for each of its threads that said true. */
WPL_DP uint32_t wpl_group_ballot(bool mine)
{
	return mine;
}

/* The number of the lowest bit set, of which there must be one. */
WPL_DP uint32_t wpl_lowest_bit(uint64_t bits)
{
	return (uint32_t)__builtin_ctzll(bits);
}

WPL_DP uint32_t wpl_count_bits(uint64_t bits)
{
	return (uint32_t)__builtin_popcountll(bits);
}

/* Inside a wait for another team, which may need this core. */
WPL_DP void wpl_pause(void)
{
	sched_yield();
}

/* For the frame's own time limits. Modules take the time from the packet. */
WPL_DP uint64_t wpl_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

#endif

#define WPL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WPL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The most packets of a slice that one thread has. Number `i` is its `i / WPL_TEAM`th. */
#define WPL_OWN (WPL_SLICE / WPL_TEAM)

/* The team shares out the numbers below `count`. No barrier follows. */
#define WPL_EACH(i, count) for (uint32_t i = wpl_rank(); (i) < (count); (i) += WPL_TEAM)

WPL_DP uint32_t wpl_group_rank(void)
{
	return wpl_rank() % WPL_GROUP;
}

/*
 * A squad is the part of a group that covers one cache line, at 16 bytes a thread. Where the time
 * goes into waiting for memory, a group thus takes several packets at once.
 */
#define WPL_EACH_BY_SQUAD(i, count)                                                                \
	for (uint32_t i = wpl_rank() / WPL_SQUAD; (i) < (count); (i) += WPL_TEAM / WPL_SQUAD)

WPL_DP uint32_t wpl_squad_rank(void)
{
	return wpl_rank() % WPL_SQUAD;
}

/* The whole squad calls it, and gets the sum. */
WPL_DP uint32_t wpl_squad_sum(uint32_t value)
{
#if WPL_ON_GPU
	uint32_t squad = ((1u << WPL_SQUAD) - 1) << (wpl_group_rank() - wpl_squad_rank());

	for (uint32_t step = WPL_SQUAD / 2; step; step /= 2)
		value += __shfl_xor_sync(squad, value, step);
#endif
	return value;
}

/* As wpl_group_from(), for a wide value such as an address. */
WPL_DP uint64_t wpl_group_from64(uint64_t value, uint32_t rank)
{
	return (uint64_t)wpl_group_from((uint32_t)(value >> 32), rank) << 32 |
	       wpl_group_from((uint32_t)value, rank);
}

/* The same as wpl_group_rejoin(), and all get the first thread's value. */
WPL_DP uint32_t wpl_group_agree(uint32_t value)
{
	wpl_group_rejoin();
	return wpl_group_from(value, 0);
}

/* The whole group calls it, and gets its own number in the team. */
WPL_DP uint32_t wpl_group_number(void)
{
	return wpl_group_from(wpl_rank() / WPL_GROUP, 0);
}

WPL_DP uint32_t wpl_min(uint32_t a, uint32_t b)
{
	return a < b ? a : b;
}

WPL_DP uint32_t wpl_max(uint32_t a, uint32_t b)
{
	return a > b ? a : b;
}

#endif
