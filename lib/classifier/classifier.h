/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Builds and edits the image that dp/classify.h searches. That header explains the design.
 *
 * Create a classifier, add the rules, plan, and write the image. The plan sees all rules at once,
 * so they are found faster than rules that are inserted later. Afterwards the classifier is
 * needed only for inserts and removals. One thread at a time; calls give 0 or a negative errno.
 */
#ifndef WPL_CLASSIFIER_CLASSIFIER_H
#define WPL_CLASSIFIER_CLASSIFIER_H

#include "dp/classify.h"

struct wpl_classifier;

/* Both ends included. */
struct wpl_range {
	uint16_t low;
	uint16_t high;
};

struct wpl_classifier_rule {
	/*
	 * The lowest rank wins, and is what a lookup returns: put the priority in the upper bits
	 * and the result below it. Not WPL_CLASSIFY_MISS.
	 */
	uint64_t rank;
	/* The lower half of word 0 is ignored: the ranges stand for it. */
	uint64_t value[WPL_CLASSIFY_MAX_WORDS];
	uint64_t mask[WPL_CLASSIFY_MAX_WORDS];
	/* For bits 0-15 and 16-31 of word 0. */
	struct wpl_range range[2];
	/* 0, or a list that the field must be in. The range is then the list's two ends. */
	uint32_t list[2];
};

/* Room for inserts. They need a table for each mask pattern at most, and often far fewer. */
struct wpl_classifier_room {
	uint32_t rules;
	uint32_t tables;
};

/* Told of each change to the image. The offset counts from the image's start. */
struct wpl_classifier_watcher {
	void (*touch)(void *user, size_t offset, size_t bytes);
	void *user;
};

/* For keys of 1 to WPL_CLASSIFY_MAX_WORDS words. `seed` keys the hash of inserts. NULL without
 * memory. */
struct wpl_classifier *wpl_classifier_create(uint32_t words, uint64_t seed);

void wpl_classifier_destroy(struct wpl_classifier *classifier);

/* Before the plan: store one or more rising, disjoint ranges, for any number of rules to name. */
int wpl_classifier_add_list(struct wpl_classifier *classifier, const struct wpl_range *ranges,
                            uint32_t count, uint32_t *list);

/* Before the plan. */
int wpl_classifier_add(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule);

/* How many rules have been added. */
uint32_t wpl_classifier_added(const struct wpl_classifier *classifier);

/* Grow the trees, once, and give the image's size: a multiple of 128. -E2BIG beyond 8 GiB. */
int wpl_classifier_plan(struct wpl_classifier *classifier, struct wpl_classifier_room room,
                        size_t *image_bytes);

/* Fill in the image, once. It is aligned to 16 bytes, and stays the caller's; edits change it. */
void wpl_classifier_write(struct wpl_classifier *classifier, void *image);

/* A rule without lists. -ENOSPC, with nothing changed, when the room is used up. */
int wpl_classifier_insert(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule,
                          const struct wpl_classifier_watcher *watcher);

/* How many entries all inserts have passed in crowded chains: what does not grow in proportion. */
uint64_t wpl_classifier_crowding(const struct wpl_classifier *classifier);

/*
 * Remove one rule, added or inserted, that equals this one and has no lists; or give -ENOENT. The
 * room of an inserted rule can be used again.
 */
int wpl_classifier_remove(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule,
                          const struct wpl_classifier_watcher *watcher);

#endif
