/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Atomics for the data path.
 *
 * The plain ones act on device memory, which all teams share, and are relaxed: wpl_release() goes
 * before the write that publishes, wpl_acquire() after the read that saw it. The _host ones are for
 * host memory that an lcore watches or writes. On the CPU the accesses carry the order themselves,
 * which costs nothing on x86 and is what ThreadSanitizer understands.
 */
#ifndef WPL_DP_ATOMIC_H
#define WPL_DP_ATOMIC_H

#include "team.h"

#if WPL_ON_GPU

WPL_DP uint32_t wpl_load(const uint32_t *word)
{
	uint32_t value;

	asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
	return value;
}

WPL_DP void wpl_store(uint32_t *word, uint32_t value)
{
	asm volatile("st.relaxed.gpu.u32 [%0], %1;" : : "l"(word), "r"(value) : "memory");
}

WPL_DP uint32_t wpl_fetch_add(uint32_t *word, uint32_t value)
{
	return atomicAdd(word, value);
}

WPL_DP uint32_t wpl_exchange(uint32_t *word, uint32_t value)
{
	return atomicExch(word, value);
}

WPL_DP bool wpl_compare_swap(uint32_t *word, uint32_t expected, uint32_t value)
{
	return atomicCAS(word, expected, value) == expected;
}

WPL_DP uint32_t wpl_fetch_or(uint32_t *word, uint32_t bits)
{
	return atomicOr(word, bits);
}

WPL_DP uint64_t wpl_load64(const uint64_t *word)
{
	uint64_t value;

	asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
	return value;
}

WPL_DP void wpl_store64(uint64_t *word, uint64_t value)
{
	asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}

WPL_DP uint64_t wpl_fetch_add64(uint64_t *word, uint64_t value)
{
	return atomicAdd((unsigned long long *)word, value);
}

WPL_DP uint64_t wpl_fetch_or64(uint64_t *word, uint64_t bits)
{
	return atomicOr((unsigned long long *)word, bits);
}

WPL_DP bool wpl_compare_swap64(uint64_t *word, uint64_t expected, uint64_t value)
{
	return atomicCAS((unsigned long long *)word, expected, value) == expected;
}

/* Make the word at least `value`. */
WPL_DP void wpl_raise64(uint64_t *word, uint64_t value)
{
	atomicMax((unsigned long long *)word, value);
}

/* Start bringing a line of device memory near, without reading it. */
WPL_DP void wpl_prefetch(const void *address)
{
	asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

WPL_DP void wpl_prefetch_near(const void *address)
{
	asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}

/* A release alone leaves the L1 cache be, and an acquire alone does not wait for earlier writes. */
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
#define WPL_ACQUIRE_FENCE "fence.acquire"
#define WPL_RELEASE_FENCE "fence.release"
#else
#define WPL_ACQUIRE_FENCE "fence.acq_rel"
#define WPL_RELEASE_FENCE "fence.acq_rel"
#endif

WPL_DP void wpl_release(void)
{
	asm volatile("fence.acq_rel.gpu;" : : : "memory");
}

WPL_DP void wpl_release_only(void)
{
	asm volatile(WPL_RELEASE_FENCE ".gpu;" : : : "memory");
}

WPL_DP void wpl_release_host(void)
{
	asm volatile("fence.acq_rel.sys;" : : : "memory");
}

WPL_DP void wpl_acquire(void)
{
	asm volatile(WPL_ACQUIRE_FENCE ".gpu;" : : : "memory");
}

WPL_DP void wpl_acquire_host(void)
{
	asm volatile(WPL_ACQUIRE_FENCE ".sys;" : : : "memory");
}

WPL_DP void wpl_fence(void)
{
	asm volatile("fence.sc.gpu;" : : : "memory");
}

WPL_DP uint32_t wpl_load_host(const uint32_t *word)
{
	return *(const volatile uint32_t *)word;
}

WPL_DP uint64_t wpl_load_host64(const uint64_t *word)
{
	return *(const volatile uint64_t *)word;
}

WPL_DP void wpl_store_host(uint32_t *word, uint32_t value)
{
	*(volatile uint32_t *)word = value;
}

WPL_DP void wpl_store_host64(uint64_t *word, uint64_t value)
{
	*(volatile uint64_t *)word = value;
}

/* Sixteen aligned bytes, past every cache: the host reuses its buffers. */
WPL_DP uint4 wpl_load_host128(uintptr_t address)
{
	uint4 v;

	asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
	             : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
	             : "l"(address));
	return v;
}

WPL_DP void wpl_tally(uint64_t *counter, uint64_t amount)
{
	asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;"
	             :
	             : "l"(__cvta_generic_to_global(counter)), "l"(amount));
}

WPL_DP void wpl_tally_one(uint64_t *counter)
{
	/* One atomic for all the threads of a warp that count the same thing. */
	uint32_t peers = __match_any_sync(__activemask(), (uintptr_t)counter);

	if (wpl_group_rank() == (uint32_t)__ffs(peers) - 1)
		wpl_tally(counter, __popc(peers));
}

#else

/* NOLINTBEGIN(readability-non-const-parameter): the builtins write through these pointers. */

WPL_DP uint32_t wpl_load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

WPL_DP void wpl_store(uint32_t *word, uint32_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

WPL_DP uint32_t wpl_fetch_add(uint32_t *word, uint32_t value)
{
	return __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
}

WPL_DP uint32_t wpl_exchange(uint32_t *word, uint32_t value)
{
	return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL);
}

WPL_DP bool wpl_compare_swap(uint32_t *word, uint32_t expected, uint32_t value)
{
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
	                                   __ATOMIC_ACQUIRE);
}

WPL_DP uint32_t wpl_fetch_or(uint32_t *word, uint32_t bits)
{
	return __atomic_fetch_or(word, bits, __ATOMIC_ACQ_REL);
}

WPL_DP uint64_t wpl_load64(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

WPL_DP void wpl_store64(uint64_t *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

WPL_DP uint64_t wpl_fetch_add64(uint64_t *word, uint64_t value)
{
	return __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
}

WPL_DP uint64_t wpl_fetch_or64(uint64_t *word, uint64_t bits)
{
	return __atomic_fetch_or(word, bits, __ATOMIC_ACQ_REL);
}

WPL_DP bool wpl_compare_swap64(uint64_t *word, uint64_t expected, uint64_t value)
{
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
	                                   __ATOMIC_ACQUIRE);
}

WPL_DP void wpl_raise64(uint64_t *word, uint64_t value)
{
	uint64_t was = wpl_load64(word);

	while (was < value && !wpl_compare_swap64(word, was, value))
		was = wpl_load64(word);
}

WPL_DP void wpl_prefetch(const void *address)
{
	__builtin_prefetch(address);
}

/* Into the nearest cache, for a read that is about to follow. */
WPL_DP void wpl_prefetch_near(const void *address)
{
	__builtin_prefetch(address);
}

WPL_DP void wpl_release(void)
{
}

/* A release that is not an acquire as well, and so spares the cache of the groups nearby. */
WPL_DP void wpl_release_only(void)
{
}

WPL_DP void wpl_release_host(void)
{
}

WPL_DP void wpl_acquire(void)
{
}

WPL_DP void wpl_acquire_host(void)
{
}

/* Orders an earlier write before a later read, which release and acquire do not. */
WPL_DP void wpl_fence(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

WPL_DP uint32_t wpl_load_host(const uint32_t *word)
{
	return wpl_load(word);
}

WPL_DP uint64_t wpl_load_host64(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

WPL_DP void wpl_store_host(uint32_t *word, uint32_t value)
{
	wpl_store(word, value);
}

WPL_DP void wpl_store_host64(uint64_t *word, uint64_t value)
{
	wpl_store64(word, value);
}

/* Add to a counter that only the host reads. Each CPU team has a copy of its own. */
WPL_DP void wpl_tally(uint64_t *counter, uint64_t amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/* NOLINTEND(readability-non-const-parameter) */

WPL_DP void wpl_tally_one(uint64_t *counter)
{
	wpl_tally(counter, 1);
}

#endif

WPL_DP uint32_t wpl_fetch_sub(uint32_t *word, uint32_t value)
{
	return wpl_fetch_add(word, 0u - value);
}

#endif
