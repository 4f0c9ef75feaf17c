/* SPDX-License-Identifier: BSD-3-Clause */

/* A cut: the adjacent bits of a key by which a node of a tree picks its child. */
#ifndef WPL_CLASSIFIER_CUT_H
#define WPL_CLASSIFIER_CUT_H

#include "classifier/internal.h"

#define WPL_MAX_CUT_BITS 14u
#define WPL_CUT_SAMPLE 1024u /* rules that the choice looks at */
#define WPL_MAX_WIDE_RULES 8u

struct wpl_cut {
	uint16_t mask; /* 0: no cut is worth making */
	uint8_t shift;
	uint8_t word;
	/* A rule that leaves more of the bits open is wide. */
	uint8_t max_open_bits;
	/* The first WPL_MAX_WIDE_RULES of those go to every child, not to a later tree. */
	bool keeps_wide;
};

/* The children that a rule belongs in: `value` with any of the `open` bits set. */
struct wpl_spot {
	uint16_t value;
	uint16_t open;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is the name that it declares. */
#define WPL_EACH_CHILD(child, spot)                                                                \
	for (uint32_t child = (spot).value, open_ = (spot).open, set_ = 0, more_ = 1; more_;       \
	     more_ = set_ = (set_ - open_) & open_, child = (child & ~open_) | set_)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline struct wpl_spot wpl_cut_spot(const struct wpl_cut *cut, struct wpl_bits word)
{
	return (struct wpl_spot){word.value >> cut->shift & cut->mask,
	                         ~word.mask >> cut->shift & cut->mask};
}

/* Whether the rule is not wide. */
static inline bool wpl_cut_places(const struct wpl_cut *cut, struct wpl_spot spot)
{
	return __builtin_popcount(spot.open) <= cut->max_open_bits;
}

/* Room for the choice, zeroed at first. */
struct wpl_cutter {
	struct wpl_bits column[WPL_CUT_SAMPLE];
	struct wpl_spot spots[WPL_CUT_SAMPLE];
	uint16_t counts[1u << WPL_MAX_CUT_BITS];
};

/* The children together should hold no more than `growth` times the rules. */
struct wpl_cut wpl_cut_choose(struct wpl_cutter *cutter, const struct wpl_draft *const *drafts,
                              uint32_t count, uint32_t words, float growth);

#endif
