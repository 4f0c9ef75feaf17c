/* SPDX-License-Identifier: BSD-3-Clause */

/* Inserts and removes single rules in a written image. Inserts go to the tables, not the trees. */
#include <errno.h>

#include "classifier/internal.h"

/* A rule goes to the first table that it fits and whose chain is shorter than this. */
#define SHORT_CHAIN 4u
#define CROWDED_CHAIN 64u
/* Up to so many tables, a new one has its rule's whole mask; later ones try to serve more. */
#define EXACT_TABLES 8u

struct editor {
	struct wpl_classifier *classifier;
	const struct wpl_classifier_watcher *watcher;
	struct wpl_draft draft;
};

static void touch(const struct editor *editor, const void *start, size_t bytes)
{
	editor->watcher->touch(
		editor->watcher->user,
		(size_t)((const uint8_t *)start - (uint8_t *)editor->classifier->image), bytes);
}

static struct wpl_classify_entry *entry_at(const struct editor *editor, uint32_t at)
{
	return wpl_classifier_at(editor->classifier, at);
}

static struct wpl_table_note *table_at(const struct editor *editor, uint32_t place)
{
	return &editor->classifier->tables[editor->classifier->order[place]];
}

static struct wpl_entry_note *note_of(const struct editor *editor, uint32_t at)
{
	const struct wpl_classifier *classifier = editor->classifier;

	return &classifier->notes[(at - classifier->inserted_at) /
	                          WPL_CLASSIFY_ENTRY_UNITS(classifier->words)];
}

/* Whether the rule fixes all the bits of the table's mask. */
static bool fits(const struct editor *editor, uint32_t place)
{
	for (uint32_t i = 0; i < editor->classifier->words; i++)
		if (table_at(editor, place)->mask[i] & ~editor->draft.word[i].mask)
			return false;
	return true;
}

static uint64_t hash_in(const struct editor *editor, uint32_t place)
{
	const struct wpl_table_note *table = table_at(editor, place);
	uint64_t key[WPL_CLASSIFY_MAX_WORDS];

	for (uint32_t i = 0; i < WPL_CLASSIFY_MAX_WORDS; i++)
		key[i] = editor->draft.word[i].value;
	return wpl_classify_hash(key, table->mask, editor->classifier->words,
	                         editor->classifier->hash_key, table->salt);
}

static struct wpl_classify_slot *slot_of(const struct editor *editor, uint64_t hash)
{
	const struct wpl_classifier *classifier = editor->classifier;
	struct wpl_classify_slot *slots = wpl_classifier_at(classifier, classifier->slots_at);

	return &slots[hash >> (64 - classifier->slot_bits)];
}

static void publish_table(const struct editor *editor, uint32_t place)
{
	uint32_t at = wpl_classifier_write_table(editor->classifier, place);

	touch(editor, wpl_classifier_at(editor->classifier, at),
	      (size_t)WPL_CLASSIFY_TABLE_UNITS(editor->classifier->words) * 16);
}

/* Move a table to another place; those between make way. */
static void move_table(const struct editor *editor, uint32_t from, uint32_t to)
{
	uint32_t *order = editor->classifier->order;
	uint32_t number = order[from];

	while (from != to) {
		uint32_t neighbour = from < to ? from + 1 : from - 1;

		order[from] = order[neighbour];
		publish_table(editor, from);
		from = neighbour;
	}
	order[to] = number;
	publish_table(editor, to);
}

static void set_table_count(const struct editor *editor, uint32_t count)
{
	struct wpl_classify_image *image = editor->classifier->image;

	editor->classifier->n_tables = image->n_tables = count;
	touch(editor, &image->n_tables, sizeof(image->n_tables));
}

static bool has_table(const struct editor *editor, const uint64_t *mask)
{
	for (uint32_t place = 0; place < editor->classifier->n_tables; place++)
		if (!memcmp(table_at(editor, place)->mask, mask,
		            editor->classifier->words * sizeof(*mask)))
			return true;
	return false;
}

/*
 * A mask that the rule fits and no table has yet. With many tables, it is the whole bytes of only
 * one word, which many other patterns share. The rule's whole mask is the last resort.
 */
static bool choose_mask(const struct editor *editor, uint64_t *mask)
{
	const struct wpl_classifier *classifier = editor->classifier;
	const struct wpl_draft *draft = &editor->draft;

	for (uint32_t half = 0;
	     half < 2 * classifier->words && classifier->n_tables >= EXACT_TABLES; half++) {
		uint64_t bytes = 0;

		for (uint32_t shift = half % 2 * 32; shift < half % 2 * 32 + 32; shift += 8)
			if ((draft->word[half / 2].mask >> shift & 0xff) == 0xff)
				bytes |= (uint64_t)0xff << shift;
		memset(mask, 0, classifier->words * sizeof(*mask));
		mask[half / 2] = bytes;
		if (__builtin_popcountll(bytes) >= 24 && !has_table(editor, mask))
			return true;
	}
	for (uint32_t i = 0; i < classifier->words; i++)
		mask[i] = draft->word[i].mask;
	return !has_table(editor, mask);
}

static uint32_t chain_length(const struct editor *editor, uint32_t place)
{
	uint32_t length = 0;

	for (uint32_t at = slot_of(editor, hash_in(editor, place))->first; at;
	     at = entry_at(editor, at)->next)
		length++;
	if (length > CROWDED_CHAIN)
		editor->classifier->crowding += length;
	return length;
}

/* The place of the table for the rule, which may be a new one; or WPL_NO_TABLE. */
static uint32_t choose_table(const struct editor *editor)
{
	const struct wpl_classifier *classifier = editor->classifier;
	uint32_t best = WPL_NO_TABLE, shortest = UINT32_MAX, count = classifier->n_tables;
	uint64_t mask[WPL_CLASSIFY_MAX_WORDS] = {0};

	for (uint32_t place = 0; place < count && shortest >= SHORT_CHAIN; place++) {
		uint32_t length;

		if (!fits(editor, place))
			continue;
		length = chain_length(editor, place);
		if (length < shortest) {
			shortest = length;
			best = place;
		}
	}
	if (shortest < SHORT_CHAIN || count == classifier->max_tables || !choose_mask(editor, mask))
		return best;
	memcpy(table_at(editor, count)->mask, mask, sizeof(mask));
	set_table_count(editor, count + 1);
	return count;
}

static int begin(struct editor *editor, const struct wpl_classifier_rule *rule)
{
	if (!editor->classifier->image || rule->list[0] || rule->list[1])
		return -EINVAL;
	return wpl_draft_from_rule(&editor->draft, rule, editor->classifier->words);
}

static void link_entry(const struct editor *editor, uint32_t place)
{
	struct wpl_classifier *classifier = editor->classifier;
	uint64_t hash = hash_in(editor, place);
	struct wpl_classify_slot *slot = slot_of(editor, hash);
	uint32_t at = classifier->free_entries[--classifier->n_free];
	struct wpl_classify_entry *entry = entry_at(editor, at);
	uint32_t *link = &slot->first;

	while (*link && entry_at(editor, *link)->rank <= editor->draft.rank)
		link = &entry_at(editor, *link)->next;
	wpl_classifier_encode(classifier, &editor->draft, entry);
	entry->next = *link;
	*link = at;
	slot->summary |= (uint32_t)hash;
	*note_of(editor, at) = (struct wpl_entry_note){(uint32_t)hash, classifier->order[place]};

	touch(editor, entry, (size_t)WPL_CLASSIFY_ENTRY_UNITS(classifier->words) * 16);
	if (link != &slot->first)
		touch(editor, link, sizeof(*link));
	touch(editor, slot, sizeof(*slot));
}

int wpl_classifier_insert(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule,
                          const struct wpl_classifier_watcher *watcher)
{
	struct editor editor = {.classifier = classifier, .watcher = watcher};
	struct wpl_table_note *table;
	uint32_t place;

	if (begin(&editor, rule))
		return -EINVAL;
	place = classifier->n_free ? choose_table(&editor) : WPL_NO_TABLE;
	if (place == WPL_NO_TABLE)
		return -ENOSPC;
	link_entry(&editor, place);

	table = table_at(&editor, place);
	table->n_rules++;
	if (rule->rank < table->best) {
		uint32_t to = place;

		table->best = rule->rank;
		while (to && table_at(&editor, to - 1)->best > rule->rank)
			to--;
		move_table(&editor, place, to);
	}
	return 0;
}

uint64_t wpl_classifier_crowding(const struct wpl_classifier *classifier)
{
	return classifier->crowding;
}

static bool is_rule(const struct editor *editor, uint32_t at)
{
	const struct wpl_classifier *classifier = editor->classifier;
	const struct wpl_classify_entry *entry = entry_at(editor, at);
	struct wpl_classify_entry wanted[1 + WPL_CLASSIFY_MAX_WORDS / 2];
	size_t from = offsetof(struct wpl_classify_entry, range);

	if (entry->rank != editor->draft.rank || entry->out & ~WPL_CLASSIFY_LINK)
		return false;
	wpl_classifier_encode(classifier, &editor->draft, wanted);
	return !memcmp((const uint8_t *)entry + from, (const uint8_t *)wanted + from,
	               (size_t)WPL_CLASSIFY_ENTRY_UNITS(classifier->words) * 16 - from);
}

/* The first of the planned entries whose rank is not below the rule's. */
static uint32_t first_copy(const struct editor *editor)
{
	uint32_t low = 0, high = editor->classifier->n_copies;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (entry_at(editor, editor->classifier->copies[middle].at)->rank <
		    editor->draft.rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Many links lead to the entries of a planned rule, so they stay, and only stop matching. */
static bool remove_from_trees(const struct editor *editor)
{
	const struct wpl_copy *end = editor->classifier->copies + editor->classifier->n_copies;
	const struct wpl_copy *copy = editor->classifier->copies + first_copy(editor);

	for (; copy < end && entry_at(editor, copy->at)->rank == editor->draft.rank; copy++) {
		if (!is_rule(editor, copy->at))
			continue;
		for (uint32_t number = copy->number; copy < end && copy->number == number; copy++) {
			struct wpl_classify_entry *entry = entry_at(editor, copy->at);

			entry->range[0] = WPL_EMPTY_RANGE;
			touch(editor, entry->range, sizeof(*entry->range));
		}
		return true;
	}
	return false;
}

static bool remove_from_table(const struct editor *editor, uint32_t place)
{
	struct wpl_classifier *classifier = editor->classifier;
	uint64_t hash = hash_in(editor, place);
	struct wpl_classify_slot *slot = slot_of(editor, hash);
	uint32_t *link = &slot->first;

	if ((uint32_t)hash & ~slot->summary)
		return false;
	while (*link && !(is_rule(editor, *link) &&
	                  note_of(editor, *link)->table == classifier->order[place]))
		link = &entry_at(editor, *link)->next;
	if (!*link)
		return false;

	classifier->free_entries[classifier->n_free++] = *link;
	*link = entry_at(editor, *link)->next;
	slot->summary = 0;
	for (uint32_t at = slot->first; at; at = entry_at(editor, at)->next)
		slot->summary |= note_of(editor, at)->summary;
	if (link != &slot->first)
		touch(editor, link, sizeof(*link));
	touch(editor, slot, sizeof(*slot));
	return true;
}

int wpl_classifier_remove(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule,
                          const struct wpl_classifier_watcher *watcher)
{
	struct editor editor = {.classifier = classifier, .watcher = watcher};

	if (begin(&editor, rule))
		return -EINVAL;
	for (uint32_t place = 0; place < classifier->n_tables; place++) {
		struct wpl_table_note *table = table_at(&editor, place);

		if (table->best > rule->rank)
			break;
		if (!fits(&editor, place) || !remove_from_table(&editor, place))
			continue;
		/* While the table has rules, `best` stays: too low a bound is still a bound. */
		if (!--table->n_rules) {
			table->best = WPL_CLASSIFY_MISS;
			move_table(&editor, place, classifier->n_tables - 1);
			set_table_count(&editor, classifier->n_tables - 1);
		}
		return 0;
	}
	return remove_from_trees(&editor) ? 0 : -ENOENT;
}
