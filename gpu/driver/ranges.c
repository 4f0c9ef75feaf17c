/* SPDX-License-Identifier: BSD-3-Clause */

#include "ranges.h"

#include <errno.h>
#include <stdlib.h>

struct wpl_claim {
	LIST_ENTRY(wpl_claim) link;
	const void *owner;
	const void *key;
	struct wpl_span span; /* empty once its memory has been unmapped */
	bool watched;
};

struct wpl_pin {
	LIST_ENTRY(wpl_pin) link;
	struct wpl_span span;
	size_t claims; /* that touch it */
	bool watched;
	bool stale;
};

static bool overlap(struct wpl_span a, struct wpl_span b)
{
	return a.start < b.end && b.start < a.end;
}

static size_t length(struct wpl_span span)
{
	return span.end - span.start;
}

static int add_pin(struct wpl_ranges *ranges, struct wpl_span span, bool watched)
{
	struct wpl_pin *pin = calloc(1, sizeof(*pin));
	int error = pin ? ranges->pin(span) : -ENOMEM;

	if (error) {
		free(pin);
		return error;
	}
	pin->span = span;
	pin->watched = watched;
	for (struct wpl_claim *claim = LIST_FIRST(&ranges->claims); claim;
	     claim = LIST_NEXT(claim, link))
		pin->claims += overlap(claim->span, span);
	LIST_INSERT_HEAD(&ranges->pins, pin, link);
	return 0;
}

/* Pin the gaps in `span`. */
static int cover(struct wpl_ranges *ranges, struct wpl_span span, bool watched)
{
	while (span.start < span.end) {
		struct wpl_span gap = span;
		const struct wpl_pin *first = NULL;

		if (length(gap) > ranges->max_pin_bytes)
			gap.end = gap.start + ranges->max_pin_bytes;
		for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin;
		     pin = LIST_NEXT(pin, link)) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads LIST_REMOVE */
			if (overlap(pin->span, gap) &&
			    (!first || pin->span.start < first->span.start))
				first = pin;
		}
		if (first && first->span.start <= gap.start) {
			span.start = first->span.end;
			continue;
		}
		if (first)
			gap.end = first->span.start;

		int error = add_pin(ranges, gap, watched);

		if (error)
			return error;
		span.start = gap.end;
	}
	return 0;
}

/* Unpin what is unclaimed or stale, and pin again what the claims still need of it. */
static int settle(struct wpl_ranges *ranges)
{
	struct wpl_pin *next;
	bool uncovered = false;
	int error = 0;

	if (ranges->frozen)
		return 0;
	for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin; pin = next) {
		next = LIST_NEXT(pin, link);
		if (pin->claims && !pin->stale)
			continue;
		uncovered |= pin->claims != 0;
		ranges->unpin(pin->span);
		LIST_REMOVE(pin, link);
		free(pin);
	}
	if (!uncovered)
		return 0;
	for (struct wpl_claim *claim = LIST_FIRST(&ranges->claims); claim;
	     claim = LIST_NEXT(claim, link)) {
		int result = cover(ranges, claim->span, claim->watched);

		error = error ? error : result;
	}
	return error;
}

static void let_go(struct wpl_ranges *ranges, struct wpl_claim *claim)
{
	for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin; pin = LIST_NEXT(pin, link)) {
		if (overlap(pin->span, claim->span) && --pin->claims == 0 && !pin->watched)
			pin->stale = true;
	}
	claim->span = (struct wpl_span){0, 0};
}

static void remove_claim(struct wpl_ranges *ranges, struct wpl_claim *claim)
{
	let_go(ranges, claim);
	LIST_REMOVE(claim, link);
	free(claim);
}

int wpl_ranges_claim(struct wpl_ranges *ranges, const void *owner, const void *key,
                     struct wpl_span pages, bool watched)
{
	int error = settle(ranges);

	if (error)
		return error;
	for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin; pin = LIST_NEXT(pin, link)) {
		if (pin->stale && overlap(pin->span, pages))
			return -EBUSY;
	}

	struct wpl_claim *claim = malloc(sizeof(*claim));

	if (!claim)
		return -ENOMEM;
	*claim = (struct wpl_claim){.owner = owner, .key = key, .span = pages, .watched = watched};
	LIST_INSERT_HEAD(&ranges->claims, claim, link);
	for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin; pin = LIST_NEXT(pin, link))
		pin->claims += overlap(pin->span, pages);
	error = cover(ranges, pages, watched);
	if (error) {
		remove_claim(ranges, claim);
		settle(ranges);
	}
	return error;
}

int wpl_ranges_release(struct wpl_ranges *ranges, const void *owner, const void *key)
{
	struct wpl_claim *shortest = NULL;

	for (struct wpl_claim *claim = LIST_FIRST(&ranges->claims); claim;
	     claim = LIST_NEXT(claim, link)) {
		if (claim->owner == owner && claim->key == key &&
		    (!shortest || length(claim->span) < length(shortest->span)))
			shortest = claim;
	}
	if (!shortest)
		return -ENOENT;
	remove_claim(ranges, shortest);
	return settle(ranges);
}

void wpl_ranges_release_all(struct wpl_ranges *ranges, const void *owner)
{
	struct wpl_claim *next;

	for (struct wpl_claim *claim = LIST_FIRST(&ranges->claims); claim; claim = next) {
		next = LIST_NEXT(claim, link);
		if (claim->owner == owner)
			remove_claim(ranges, claim);
	}
	settle(ranges);
}

void wpl_ranges_unmapped(struct wpl_ranges *ranges, struct wpl_span pages)
{
	for (struct wpl_claim *claim = LIST_FIRST(&ranges->claims); claim;
	     claim = LIST_NEXT(claim, link)) {
		if (overlap(claim->span, pages))
			let_go(ranges, claim);
	}
	for (struct wpl_pin *pin = LIST_FIRST(&ranges->pins); pin; pin = LIST_NEXT(pin, link))
		pin->stale |= overlap(pin->span, pages);
}

void wpl_ranges_freeze(struct wpl_ranges *ranges, bool frozen)
{
	/* Before freezing too: it is the last chance to be rid of stale pins. */
	ranges->frozen = ranges->frozen && frozen;
	settle(ranges);
	ranges->frozen = frozen;
}
