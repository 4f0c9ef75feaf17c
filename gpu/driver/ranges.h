/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which host memory is pinned, and for whom.
 *
 * gpudev's users register pieces that share pages, overlap and repeat. CUDA pins a page only once,
 * and unpins only what it pinned in one call. So a registration is a *claim* on whole pages, and
 * the pages that no *pin* covers yet get a new one. A pin lasts while any claim touches it.
 *
 * Unpinning waits for every running kernel, so while the table is *frozen* unclaimed pins stay.
 * Their addresses may meanwhile be unmapped and given other pages. Such a pin is *stale*: the GPU
 * would still see the old pages, so it never serves a new claim.
 *
 * This is bookkeeping alone, without CUDA or locks.
 */
#ifndef WPL_DRIVER_RANGES_H
#define WPL_DRIVER_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* Addresses from `start` up to, and without, `end`. */
struct wpl_span {
	uintptr_t start;
	uintptr_t end;
};

/* Zero it, then set the first three. */
struct wpl_ranges {
	int (*pin)(struct wpl_span span); /* 0 or a negative errno */
	void (*unpin)(struct wpl_span span);
	size_t max_pin_bytes;

	bool frozen;
	LIST_HEAD(, wpl_claim) claims;
	LIST_HEAD(, wpl_pin) pins;
};

/*
 * Pin `pages` for `owner`, who will name the claim by `key`. `watched` promises a call of
 * wpl_ranges_unmapped() should they go away; other pins are stale as soon as they are unclaimed.
 * -EBUSY if a stale pin is in the way and the table is frozen.
 */
int wpl_ranges_claim(struct wpl_ranges *ranges, const void *owner, const void *key,
                     struct wpl_span pages, bool watched);

/* Drop one claim: of several with this key, the shortest. -ENOENT if there is none. */
int wpl_ranges_release(struct wpl_ranges *ranges, const void *owner, const void *key);

void wpl_ranges_release_all(struct wpl_ranges *ranges, const void *owner);

/* These pages are about to be unmapped. It calls neither `pin` nor `unpin`. */
void wpl_ranges_unmapped(struct wpl_ranges *ranges, struct wpl_span pages);

/* Thawing unpins what was put off. */
void wpl_ranges_freeze(struct wpl_ranges *ranges, bool frozen);

#endif
