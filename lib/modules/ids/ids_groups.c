/* SPDX-License-Identifier: BSD-3-Clause */

/* The order of the rules, and the groups and the address index through which they are found. */
#include <errno.h>
#include <stdlib.h>

#include "ids_rules.h"
#include "literals/literals.h"

/* Addresses that spread over more of the index's slots than this are not worth listing. */
#define MAX_SLOTS_BEYOND_RANGES 512u
/*
 * Each rule that is found by a set lists all of it. A set takes no more rules once it has so many
 * listings, nor does the index; those rules are found in their groups.
 */
#define SET_LISTINGS (1u << 20)
#define INDEX_LISTINGS (1u << 23)
/* As much of a growing body is scanned again with each packet. */
#define MAX_BODY_LITERAL 128u

/* What choose_home() knows of a set of addresses. */
struct spread {
	uint64_t breadth; /* the lower, the better it tells packets apart; UINT64_MAX: not at all */
	uint64_t listings; /* for one rule */
	uint64_t listed;
};

struct linker {
	struct wpl_ids_vector *image;
	struct wpl_ids_entry *entries;
	uint32_t count;
	uint8_t *homes; /* for each rule: enum home */
	struct wpl_ids_vector spreads;
	struct wpl_ids_map spread_places; /* by the set's offset */
	uint64_t listed;
};

enum home {
	BY_SRC,
	BY_DST,
	IN_GROUPS,
	NOWHERE
};

static const void *at(const struct linker *linker, uint32_t offset)
{
	return (const char *)linker->image->data + offset;
}

static int compare(uint32_t left, uint32_t right)
{
	return (left > right) - (left < right);
}

/* Suricata's order. */
static int compare_entries(const void *a, const void *b)
{
	const struct wpl_ids_entry *left = a, *right = b;
	int order = compare(left->rule.action, right->rule.action);

	order = order ? order : compare(left->flow_order, right->flow_order);
	order = order ? order : compare(left->label.severity, right->label.severity);
	return order ? order : compare(left->arrival, right->arrival);
}

/* Note a mark that the rule cannot do without. False if no rule ever writes it. */
static bool study_needs(const struct wpl_ids_compiler *compiler, const struct linker *linker,
                        struct wpl_ids_entry *entry)
{
	const struct wpl_ids_op *ops = at(linker, entry->rule.ops);

	for (uint32_t i = 0; i < entry->rule.clauses; i++) {
		if (ops[i].code < WPL_IDS_OP_FLOWBIT || ops[i].flags ||
		    (i && (ops[i - 1].flags & WPL_IDS_OR)))
			continue;
		if (!wpl_ids_map_find(&compiler->marks_written, &ops[i].data, sizeof(ops[i].data)))
			return false;
		entry->screen.candidate = 1 + ops[i].data % 64;
	}
	return true;
}

/* The first words of a set's range `i`, where IPv6's ranges follow IPv4's. */
static void first_words(const struct wpl_ids_ranges *set, uint32_t i, uint32_t words[2])
{
	const uint32_t *bounds = (const uint32_t *)(set + 1) + 2 * wpl_min(i, set->n_short);

	bounds += i > set->n_short ? 8 * (i - set->n_short) : 0;
	words[0] = bounds[0];
	words[1] = bounds[i < set->n_short ? 1 : 4];
}

/* Where the set's spread is in linker->spreads. */
static uint32_t study_set(struct linker *linker, uint32_t offset)
{
	const uint32_t *known = wpl_ids_map_find(&linker->spread_places, &offset, sizeof(offset));
	const struct wpl_ids_ranges *set = at(linker, offset);
	uint64_t addresses = 0, slots = 0,
		 count = offset ? (uint64_t)set->n_short + set->n_long : 0;
	struct spread spread = {.breadth = UINT64_MAX};
	uint32_t bounds[2], place;

	if (known)
		return *known;
	for (uint32_t i = 0; i < count; i++) {
		first_words(set, i, bounds);
		addresses += bounds[1] - bounds[0];
		slots += (bounds[1] >> 16) - (bounds[0] >> 16);
	}
	/* A long list of small ranges is not the home network, which most packets have. */
	if (count && slots <= MAX_SLOTS_BEYOND_RANGES)
		spread.breadth = addresses / (count * count);
	spread.listings = count + slots;
	place = WPL_IDS_PUSH(&linker->spreads, spread);
	wpl_ids_map_set(&linker->spread_places, &offset, sizeof(offset), place);
	return place;
}

static enum home choose_home(struct linker *linker, const struct wpl_ids_entry *entry)
{
	struct spread *best = NULL;
	enum home home = IN_GROUPS;
	uint32_t places[2];

	if (entry->rule.flags & (WPL_IDS_READS_RAW | WPL_IDS_ON_UNIT | WPL_IDS_EITHER_WAY))
		return IN_GROUPS;
	for (enum home end = BY_SRC; end <= BY_DST; end++)
		places[end] = study_set(linker, entry->rule.addresses[end]);
	for (enum home end = BY_SRC; end <= BY_DST && !linker->spreads.failed; end++) {
		struct spread *spread = (void *)((char *)linker->spreads.data + places[end]);

		if (spread->listed < SET_LISTINGS && linker->listed < INDEX_LISTINGS &&
		    spread->breadth < (best ? best->breadth : UINT64_MAX)) {
			best = spread;
			home = end;
		}
	}
	if (best) {
		best->listed += best->listings;
		linker->listed += best->listings;
	}
	return home;
}

/* ---- The address index ---- */

struct listing {
	uint32_t slot;
	struct wpl_ids_listed listed;
};

static int compare_listings(const void *a, const void *b)
{
	const struct listing *left = a, *right = b;

	return left->slot != right->slot ? compare(left->slot, right->slot)
	                                 : compare(left->listed.screen, right->listed.screen);
}

static void list_addresses(const struct linker *linker, const struct wpl_ids_entry *entry,
                           enum home end, struct wpl_ids_vector *listings)
{
	uint32_t screen = wpl_ids_append(linker->image, &entry->screen, sizeof(entry->screen), 16);
	const struct wpl_ids_ranges *set = at(linker, entry->rule.addresses[end]);
	uint32_t bounds[2], before[2] = {1, 0};

	for (uint32_t i = 0; i < set->n_short + set->n_long; i++) {
		first_words(set, i, bounds);
		if (memcmp(bounds, before, sizeof(bounds)) == 0)
			continue;
		memcpy(before, bounds, sizeof(bounds));
		for (uint32_t slot = bounds[0] >> 16; slot <= bounds[1] >> 16; slot++) {
			struct listing listing = {
				slot,
				{(uint16_t)wpl_max(bounds[0], slot << 16),
			         (uint16_t)wpl_min(bounds[1], slot << 16 | UINT16_MAX), screen}};

			WPL_IDS_PUSH(listings, listing);
		}
	}
}

static uint32_t write_index(const struct linker *linker, enum home end)
{
	struct wpl_ids_vector vector = {0};
	const struct listing *listings;
	uint32_t count, first, index = 0;

	for (uint32_t i = 0; i < linker->count; i++)
		if (linker->homes[i] == end)
			list_addresses(linker, &linker->entries[i], end, &vector);
	listings = vector.data;
	count = (uint32_t)(vector.bytes / sizeof(*listings));
	if (count) {
		qsort(vector.data, count, sizeof(*listings), compare_listings);
		first = wpl_ids_append(linker->image, NULL, 0, 8);
		for (uint32_t i = 0; i < count; i++)
			WPL_IDS_PUSH(linker->image, listings[i].listed);
		index = (uint32_t)linker->image->bytes;
		for (uint32_t slot = 0, i = 0; slot <= WPL_IDS_INDEX_SLOTS; slot++) {
			uint32_t offset;

			while (i < count && listings[i].slot < slot)
				i++;
			offset = first + i * (uint32_t)sizeof(struct wpl_ids_listed);
			WPL_IDS_PUSH(linker->image, offset);
		}
	}
	linker->image->failed |= vector.failed;
	free(vector.data);
	return index;
}

/* ---- Groups ---- */

static bool belongs(const struct wpl_ids_entry *entry, uint32_t direction, uint32_t group)
{
	const struct wpl_ids_rule *rule = &entry->rule;
	uint32_t protocol =
		rule->traits & (WPL_IDS_TCP | WPL_IDS_UDP | WPL_IDS_ICMP | WPL_IDS_RARE_PROTO);

	if (rule->traits & (direction ? WPL_IDS_TO_SERVER : WPL_IDS_TO_CLIENT))
		return false;
	if (rule->flags & WPL_IDS_ON_UNIT) {
		uint32_t place = group - WPL_IDS_GROUP_UNITS;

		return group >= WPL_IDS_GROUP_UNITS &&
		       place % WPL_IDS_UNIT_SOURCES == entry->source &&
		       (entry->phases >> place / WPL_IDS_UNIT_SOURCES & 1);
	}
	switch (group) {
	case WPL_IDS_GROUP_STREAM:
		return !(protocol & ~WPL_IDS_TCP) && !(rule->flags & WPL_IDS_ON_PACKET);
	case WPL_IDS_GROUP_TCP:
		return !(protocol & ~WPL_IDS_TCP) && (rule->flags & WPL_IDS_ON_PACKET);
	case WPL_IDS_GROUP_UDP:
		return !(protocol & ~WPL_IDS_UDP);
	case WPL_IDS_GROUP_IP:
		return !(protocol & ~(WPL_IDS_ICMP | WPL_IDS_RARE_PROTO));
	case WPL_IDS_GROUP_EMPTY:
		return !entry->needs_payload;
	default:
		return false;
	}
}

/* Members with one literal come to lie side by side, and those with none come first. */
static int compare_patterns(const struct linker *linker, uint32_t a, uint32_t b)
{
	const struct wpl_ids_pattern *left = &linker->entries[a].pattern;
	const struct wpl_ids_pattern *right = &linker->entries[b].pattern;
	int order = compare(left->len, right->len);

	if (order || !left->len)
		return order;
	order = compare(left->nocase, right->nocase);
	order = order ? order : compare(left->offset, right->offset);
	order = order ? order : compare(left->depth, right->depth);
	return order ? order : memcmp(at(linker, left->text), at(linker, right->text), left->len);
}

static int compare_members(const void *a, const void *b, void *linker)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	int order = compare_patterns(linker, left, right);

	return order ? order : compare(left, right);
}

static uint32_t write_screens(const struct linker *linker, const uint32_t *members, uint32_t count)
{
	uint32_t first = wpl_ids_append(linker->image, NULL, 0, 16);

	for (uint32_t i = 0; i < count; i++) {
		struct wpl_ids_screen screen = linker->entries[members[i]].screen;

		screen.following = count - 1 - i;
		WPL_IDS_PUSH(linker->image, screen);
	}
	return first;
}

/* `literals` has room for one for each member. */
static int write_group(struct linker *linker, uint32_t *members, uint32_t count,
                       struct wpl_literal *literals, struct wpl_ids_group *group)
{
	struct wpl_literal_set *set;
	uint32_t n_literals = 0;
	int error;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t app = linker->entries[members[i]].screen.app;

		group->app = !i || app == group->app ? app : 0;
	}
	qsort_r(members, count, sizeof(*members), compare_members, linker);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		const struct wpl_ids_pattern *pattern = &linker->entries[members[first]].pattern;
		uint32_t screens;

		while (end < count && compare_patterns(linker, members[first], members[end]) == 0)
			end++;
		screens = write_screens(linker, members + first, end - first);
		if (!pattern->len) {
			group->others = screens;
			continue;
		}
		literals[n_literals] = (struct wpl_literal){NULL,           pattern->len,
		                                            screens,        pattern->offset,
		                                            pattern->depth, pattern->nocase};
		members[n_literals++] = pattern->text; /* the image may yet move */
	}
	if (!n_literals)
		return 0;
	group->shortest = literals[0].len;
	for (uint32_t i = 0; i < n_literals; i++)
		literals[i].bytes = at(linker, members[i]);
	error = wpl_literals_compile(literals, n_literals, &set);
	if (error)
		return error;
	group->literals = wpl_ids_append(linker->image, set, set->bytes, WPL_LITERALS_ALIGN);
	free(set);
	return 0;
}

static int write_groups(struct linker *linker, struct wpl_ids_image *header)
{
	uint32_t *members = calloc(linker->count + 1, sizeof(*members));
	struct wpl_literal *literals = calloc(linker->count + 1, sizeof(*literals));
	int error = members && literals ? 0 : -ENOMEM;

	for (uint32_t i = 0; i < 2 * WPL_IDS_N_GROUPS && !error; i++) {
		uint32_t direction = i % 2, group = i / 2, count = 0;
		uint32_t place = group - WPL_IDS_GROUP_UNITS;

		for (uint32_t rule = 0; rule < linker->count; rule++)
			if (linker->homes[rule] == IN_GROUPS &&
			    belongs(&linker->entries[rule], direction, group))
				members[count++] = rule;
		if (count && group >= WPL_IDS_GROUP_UNITS)
			header->unit_groups[direction][place / WPL_IDS_UNIT_SOURCES] |=
				WPL_BUF_BIT(place % WPL_IDS_UNIT_SOURCES);
		error = write_group(linker, members, count, literals,
		                    &header->groups[direction][group]);
	}
	free(members);
	free(literals);
	return error;
}

int wpl_ids_link(struct wpl_ids_compiler *compiler, struct wpl_ids_image *header)
{
	struct linker linker = {
		.image = &compiler->image,
		.entries = compiler->entries.data,
		.count = (uint32_t)(compiler->entries.bytes / sizeof(struct wpl_ids_entry)),
	};
	int error;

	if (linker.count >= WPL_IDS_MAX_RULES)
		return -E2BIG;
	linker.homes = malloc(linker.count + 1);
	if (!linker.homes)
		return -ENOMEM;
	if (linker.count)
		qsort(linker.entries, linker.count, sizeof(*linker.entries), compare_entries);
	header->n_rules = linker.count;
	header->rules = wpl_ids_append(linker.image, NULL, 0, 64);
	for (uint32_t i = 0; i < linker.count; i++) {
		struct wpl_ids_entry *entry = &linker.entries[i];

		linker.homes[i] = study_needs(compiler, &linker, entry)
		                          ? choose_home(&linker, entry)
		                          : NOWHERE;
		entry->screen.candidate |= i << 8;
		if (entry->source == WPL_IDS_RAW)
			entry->pattern.len = wpl_min(entry->pattern.len, WPL_IDS_MAX_RAW_LITERAL);
		else if (wpl_buffers[entry->source].phase)
			entry->pattern.len = wpl_min(entry->pattern.len, MAX_BODY_LITERAL);
		/* A literal's place counts from the start of a message only in an anchored rule. */
		if (entry->source == WPL_IDS_RAW && !entry->pattern.depth)
			entry->pattern.offset = 0;
		WPL_IDS_PUSH(linker.image, entry->rule);
	}
	header->by_address[BY_SRC] = write_index(&linker, BY_SRC);
	header->by_address[BY_DST] = write_index(&linker, BY_DST);
	error = write_groups(&linker, header);
	free(linker.homes);
	free(linker.spreads.data);
	wpl_ids_map_free(&linker.spread_places);
	return error;
}
