/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * L2 forwarding: a frame leaves by the port of its destination address.
 *
 * Each port has a Bloom filter of its addresses, sized for their number and the false-positive rate
 * asked for: 14.4 bits an address at 0.1%. An address that no filter knows costs no further read.
 * Behind the filters stands a hash table with linear probing, at most half full, of 8 bytes a slot.
 * Either can be left out. The hash is fixed, so that the filters err alike on every run; only the
 * operator chooses what is in them.
 *
 * Addresses that are learned lie in the state instead (learn.h).
 */
#ifndef WPL_L2_IMAGE_H
#define WPL_L2_IMAGE_H

#include "learn.h"

enum wpl_l2_counter {
	WPL_L2_SAME_PORT,
	WPL_L2_NO_PORT,
	WPL_L2_RUNT,
	WPL_L2_FLOODED,
	WPL_L2_BLOOM_TESTS,
	WPL_L2_BLOOM_FALSE,
	WPL_L2_BLOOM_AMBIGUOUS,
	WPL_L2_LEARN_FULL,
	WPL_L2_N_COUNTERS
};

/* In the order of the setting's choices. */
enum wpl_l2_lookup {
	WPL_L2_CHECKED,
	WPL_L2_BLOOM,
	WPL_L2_EXACT
};

struct WPL_ALIGNED(8) wpl_l2_filter {
	uint32_t first_word; /* of 32 bits */
	uint32_t n_bits;
};

/* The filters' words follow, then the slots. */
struct WPL_ALIGNED(128) wpl_l2_image {
	uint64_t ports;    /* that a flood goes to */
	uint64_t filtered; /* ports that have a filter */
	struct wpl_learn_table learned;
	uint64_t slots_at; /* bytes */
	uint32_t n_slots;
	uint8_t probes;
	uint8_t lookup;
	bool learns;
	struct wpl_l2_filter filters[WPL_MAX_PORTS];
};

/* A slot is 0, or the address above a byte with this bit and the port. */
#define WPL_L2_IN_USE 0x80u
/* Probes that are made together, so that their reads overlap. */
#define WPL_L2_PROBE_BATCH 4u

/* The upper half gives the slot. It is odd, so that wpl_l2_next_bit() never ends at zero. */
WPL_DP uint64_t wpl_l2_hash(uint64_t mac)
{
	return wpl_classify_mix(mac ^ 0x2d358dccaa6c78a5u, 0x8bb84b93962eacc9u) *
	               0x9e3779b97f4a7c15u |
	       1;
}

WPL_DP uint32_t wpl_l2_scale(uint64_t hash, uint32_t count)
{
	return (uint32_t)((hash >> 32) * count >> 32);
}

WPL_DP uint32_t wpl_l2_next_bit(uint64_t *hash, uint32_t n_bits)
{
	*hash *= 0xd1342543de82ef95u;
	return wpl_l2_scale(*hash, n_bits);
}

WPL_DP bool wpl_l2_filter_has(const struct wpl_l2_image *image, uint32_t port, uint64_t hash)
{
	struct wpl_l2_filter filter = image->filters[port];
	const uint32_t *words = (const uint32_t *)(image + 1) + filter.first_word;
	uint32_t all = 1;

	for (uint32_t done = 0; all && done < image->probes; done += WPL_L2_PROBE_BATCH) {
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < WPL_L2_PROBE_BATCH; i++) {
			uint32_t bit = wpl_l2_next_bit(&hash, filter.n_bits);

			all &= words[bit / 32] >> bit % 32 | (done + i >= image->probes);
		}
	}
	return all;
}

/* The ports whose filters say yes. */
WPL_DP uint64_t wpl_l2_candidates(const struct wpl_l2_image *image, uint64_t hash)
{
	uint64_t candidates = 0;

	for (uint64_t left = image->filtered; left; left &= left - 1) {
		uint32_t port = wpl_lowest_bit(left);

		candidates |= (uint64_t)wpl_l2_filter_has(image, port, hash) << port;
	}
	return candidates;
}

WPL_DP const uint64_t *wpl_l2_slots(const struct wpl_l2_image *image)
{
	return (const uint64_t *)((const uint8_t *)image + image->slots_at);
}

/* The slot that has the address, or else the empty one where it would go. */
WPL_DP uint32_t wpl_l2_find(const struct wpl_l2_image *image, uint64_t mac, uint64_t hash)
{
	const uint64_t *slots = wpl_l2_slots(image);
	uint32_t at = wpl_l2_scale(hash, image->n_slots);

	while (slots[at] && slots[at] >> 8 != mac)
		at = at + 1 == image->n_slots ? 0 : at + 1;
	return at;
}

/* A slot's port, as a bit; or 0. */
WPL_DP uint64_t wpl_l2_port_of(uint64_t slot)
{
	return (uint64_t)(slot != 0) << slot % WPL_MAX_PORTS;
}

#endif
