/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A rule's gates: xbits, suppression and thresholds, with Suricata's meaning.
 *
 * Their state crosses flows and lanes. It is a hash table of counts that expire, in which a full
 * bucket gives up the entry that would expire first. One thread calls these functions.
 */
#ifndef WPL_IDS_TRACKERS_H
#define WPL_IDS_TRACKERS_H

#include "ids_header.h"

#define WPL_IDS_BUCKET_ENTRIES 6u

struct WPL_ALIGNED(128) wpl_ids_bucket {
	uint64_t keys[WPL_IDS_BUCKET_ENTRIES];
	uint64_t until_ns[WPL_IDS_BUCKET_ENTRIES];
	uint32_t counts[WPL_IDS_BUCKET_ENTRIES];
	uint32_t lock;
};

struct wpl_ids_trackers {
	const struct wpl_ids_image *image;
	struct wpl_ids_bucket *buckets;
	uint64_t hash_key;
	uint64_t now_ns;
	uint32_t evicted;
};

enum wpl_ids_passage {
	WPL_IDS_NO_MATCH, /* an xbit is not as the rule wants it */
	WPL_IDS_TOO_FEW,  /* the rule has matched, but not yet often enough to act */
	WPL_IDS_MUTED,    /* it acts, without an alert */
	WPL_IDS_PASSED,
};

WPL_DP uint64_t wpl_ids_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
	return (hash ^ hash >> 32) * 0xd6e8feb86659fd93ull >> 7 ^ hash;
}

WPL_DP uint64_t wpl_ids_tracker_key(const struct wpl_ids_trackers *trackers, uint64_t name,
                                    uint32_t track, const struct wpl_ids_ends *ends)
{
	uint64_t seed = wpl_ids_mix(trackers->hash_key, name), key = 0;

	if (track == WPL_IDS_BY_FLOW || track == WPL_IDS_BY_RULE)
		return wpl_ids_mix(seed, track == WPL_IDS_BY_FLOW ? ends->flow_id : 0);
	for (uint32_t end = 0; end < 2; end++) {
		uint64_t hash = seed;

		for (uint32_t word = 0; word < 4; word++)
			hash = wpl_ids_mix(hash, ends->addresses[end][word]);
		key += track == end || track == WPL_IDS_BY_BOTH ? hash : 0;
	}
	return key;
}

/* Apply a threshold or an xbit's op to its count, and return the count. */
WPL_DP uint32_t wpl_ids_track(struct wpl_ids_trackers *trackers, const struct wpl_ids_op *op,
                              uint64_t key)
{
	struct wpl_ids_bucket *bucket =
		&trackers->buckets[key >> 20 & (trackers->image->memory.tracker_buckets - 1)];
	uint64_t until = trackers->now_ns + (uint64_t)op->limit * 1000000000u + 1;
	uint32_t place = 0, count;
	bool live;

	while (!wpl_compare_swap(&bucket->lock, 0, 1))
		wpl_pause();
	wpl_acquire(); /* pairs with the release below */
	for (uint32_t i = 1; i < WPL_IDS_BUCKET_ENTRIES && bucket->keys[place] != key; i++)
		if (bucket->keys[i] == key || bucket->until_ns[i] < bucket->until_ns[place])
			place = i;
	live = bucket->keys[place] == key && bucket->until_ns[place] > trackers->now_ns;
	count = live ? bucket->counts[place] : 0;
	if (op->code == WPL_IDS_OP_THRESHOLD)
		count += count != UINT32_MAX;
	else if (op->code == WPL_IDS_OP_SET_XBIT)
		count = op->compare == WPL_IDS_TOGGLE ? !count : op->compare == WPL_IDS_SET;
	if (op->code != WPL_IDS_OP_XBIT && (live || count)) {
		bool restarts = op->code == WPL_IDS_OP_THRESHOLD && op->compare == WPL_IDS_EVERY &&
		                count >= op->size;

		trackers->evicted += !live && bucket->until_ns[place] > trackers->now_ns;
		if (!live || op->code == WPL_IDS_OP_SET_XBIT)
			bucket->until_ns[place] = until;
		bucket->keys[place] = key;
		bucket->counts[place] = restarts ? 0 : count;
	}
	wpl_release();
	wpl_store(&bucket->lock, 0);
	return count;
}

WPL_DP enum wpl_ids_passage wpl_ids_threshold(const struct wpl_ids_op *op, uint32_t count)
{
	if (op->compare == WPL_IDS_BEYOND)
		return count > op->size ? WPL_IDS_PASSED : WPL_IDS_TOO_FEW;
	if (count > op->size)
		return WPL_IDS_MUTED;
	return count == op->size || op->compare == WPL_IDS_LIMIT ? WPL_IDS_PASSED : WPL_IDS_TOO_FEW;
}

WPL_DP_CALL enum wpl_ids_passage wpl_ids_pass_gates(struct wpl_ids_trackers *trackers,
                                                    const struct wpl_ids_rule *rule,
                                                    const struct wpl_ids_ends *ends)
{
	const struct wpl_ids_op *ops = wpl_ids_ops(trackers->image, rule);
	enum wpl_ids_passage passage = WPL_IDS_PASSED;

	for (uint32_t i = rule->gates; i < rule->n_ops && passage != WPL_IDS_TOO_FEW; i++) {
		const struct wpl_ids_op *op = &ops[i];
		bool threshold = op->code == WPL_IDS_OP_THRESHOLD;
		uint64_t name = threshold ? (uint64_t)(op->compare + 1) << 32 | rule->id : op->data;
		uint32_t count;

		if (op->code == WPL_IDS_OP_SUPPRESS) {
			for (uint32_t end = 0; end < 2; end++)
				if ((op->slot == end || op->slot == WPL_IDS_BY_EITHER) &&
				    wpl_ids_has_address(trackers->image, op->data, ends, end))
					passage = WPL_IDS_MUTED;
			continue;
		}
		count = wpl_ids_track(trackers, op,
		                      wpl_ids_tracker_key(trackers, name, op->slot, ends));
		if (op->code == WPL_IDS_OP_XBIT && !count == !(op->flags & WPL_IDS_NOT))
			return WPL_IDS_NO_MATCH;
		if (threshold && wpl_ids_threshold(op, count) < passage)
			passage = wpl_ids_threshold(op, count);
	}
	return passage;
}

#endif
