/* SPDX-License-Identifier: BSD-3-Clause */

/* Collects the rules, lays the image out and writes it. */
#include <errno.h>
#include <stdlib.h>

#include "classifier/internal.h"

static size_t draft_size(uint32_t words)
{
	return offsetof(struct wpl_draft, word) + words * sizeof(struct wpl_classify_word);
}

static size_t round_up(size_t value, size_t step)
{
	return (value + step - 1) / step * step;
}

/* The array with room for `needed` bytes, or NULL with the array as it was. */
static void *grow(void *array, size_t *room, size_t needed)
{
	if (needed <= *room)
		return array;
	array = realloc(array, 2 * needed);
	if (array)
		*room = 2 * needed;
	return array;
}

uint64_t wpl_classifier_random(struct wpl_classifier *classifier)
{
	classifier->random += 0x9e3779b97f4a7c15u;
	return wpl_classify_mix(classifier->random, classifier->random ^ 0xd1342543de82ef95u);
}

struct wpl_classifier *wpl_classifier_create(uint32_t words, uint64_t seed)
{
	struct wpl_classifier *classifier;

	if (words < 1 || words > WPL_CLASSIFY_MAX_WORDS)
		return NULL;
	classifier = calloc(1, sizeof(*classifier));
	if (!classifier)
		return NULL;
	classifier->words = words;
	classifier->random = seed;
	classifier->hash_key = wpl_classifier_random(classifier);
	return classifier;
}

static void free_drafts(struct wpl_classifier *classifier)
{
	free(classifier->draft_bytes);
	free(classifier->lists);
	free(classifier->nodes);
	free(classifier->chain_ends);
	classifier->draft_bytes = NULL;
	classifier->lists = NULL;
	classifier->nodes = NULL;
	classifier->chain_ends = NULL;
}

void wpl_classifier_destroy(struct wpl_classifier *classifier)
{
	if (!classifier)
		return;
	free_drafts(classifier);
	free(classifier->tables);
	free(classifier->order);
	free(classifier->notes);
	free(classifier->free_entries);
	free(classifier);
}

static uint32_t pack_range(struct wpl_range range)
{
	return range.low | (uint32_t)range.high << 16;
}

int wpl_classifier_add_list(struct wpl_classifier *classifier, const struct wpl_range *ranges,
                            uint32_t count, uint32_t *list)
{
	size_t start = classifier->list_words;
	size_t end = start + round_up(1 + (size_t)count, 4);
	uint32_t *lists;

	if (!count || classifier->tables)
		return -EINVAL;
	if (end / 4 > WPL_CLASSIFY_LINK)
		return -E2BIG;
	lists = grow(classifier->lists, &classifier->list_room, end * sizeof(*lists));
	if (!lists)
		return -ENOMEM;
	memset(lists + start, 0, (end - start) * sizeof(*lists));
	lists[start] = count;
	for (uint32_t i = 0; i < count; i++)
		lists[start + 1 + i] = pack_range(ranges[i]);
	classifier->lists = lists;
	classifier->list_words = end;
	*list = (uint32_t)(start / 4 + 1);
	return 0;
}

int wpl_draft_from_rule(struct wpl_draft *draft, const struct wpl_classifier_rule *rule,
                        uint32_t words)
{
	if (rule->rank == WPL_CLASSIFY_MISS)
		return -EINVAL;
	*draft = (struct wpl_draft){.rank = rule->rank, .table = WPL_NO_TABLE};
	for (uint32_t i = 0; i < words; i++) {
		draft->word[i].mask = i ? rule->mask[i] : rule->mask[0] >> 32 << 32;
		draft->word[i].value = rule->value[i] & draft->word[i].mask;
	}
	for (uint32_t i = 0; i < 2; i++) {
		struct wpl_range range = rule->range[i];
		uint32_t differ = range.low ^ range.high;
		uint64_t prefix = (uint16_t)(differ ? ~0u << (32 - __builtin_clz(differ)) : ~0u);

		if (range.low > range.high)
			return -EINVAL;
		draft->range[i] = range;
		draft->list[i] = rule->list[i];
		draft->word[0].mask |= prefix << 16 * i;
		draft->word[0].value |= (range.low & prefix) << 16 * i;
	}
	return 0;
}

int wpl_classifier_add(struct wpl_classifier *classifier, const struct wpl_classifier_rule *rule)
{
	size_t size = draft_size(classifier->words);
	struct wpl_draft draft;
	uint8_t *bytes;

	if (classifier->tables || wpl_draft_from_rule(&draft, rule, classifier->words) ||
	    wpl_max(rule->list[0], rule->list[1]) > classifier->list_words / 4)
		return -EINVAL;
	if (classifier->n_drafts == WPL_CLASSIFY_LINK)
		return -E2BIG;
	bytes = grow(classifier->draft_bytes, &classifier->draft_room,
	             classifier->n_drafts * size + sizeof(draft));
	if (!bytes)
		return -ENOMEM;
	classifier->draft_bytes = bytes;
	memcpy(bytes + classifier->n_drafts++ * size, &draft, size);
	return 0;
}

static int by_rank(const void *left, const void *right)
{
	const struct wpl_draft *a = *(struct wpl_draft *const *)left;
	const struct wpl_draft *b = *(struct wpl_draft *const *)right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static int table_by_rank(const void *left, const void *right, void *tables)
{
	uint64_t a = ((const struct wpl_table_note *)tables)[*(const uint32_t *)left].best;
	uint64_t b = ((const struct wpl_table_note *)tables)[*(const uint32_t *)right].best;

	return (a > b) - (a < b);
}

static uint64_t hash_of(const struct wpl_classifier *classifier, const struct wpl_draft *draft)
{
	const struct wpl_table_note *table = &classifier->tables[draft->table];

	return wpl_draft_hash(draft, table->mask, classifier->words, classifier->hash_key,
	                      table->salt);
}

static int order_tables(struct wpl_classifier *classifier, uint32_t spare)
{
	size_t count = round_up((size_t)classifier->n_tables + spare + !spare, WPL_CLASSIFY_BATCH);
	struct wpl_table_note *tables;

	if (count > WPL_CLASSIFY_LINK)
		return -E2BIG;
	tables = reallocarray(classifier->tables, count, sizeof(*tables));
	if (!tables)
		return -ENOMEM;
	classifier->tables = tables;
	classifier->order = calloc(count, sizeof(*classifier->order));
	if (!classifier->order)
		return -ENOMEM;
	classifier->max_tables = (uint32_t)count;
	for (uint32_t i = 0; i < count; i++) {
		if (i >= classifier->n_tables)
			tables[i] = (struct wpl_table_note){.best = WPL_CLASSIFY_MISS};
		tables[i].salt = wpl_classifier_random(classifier);
		classifier->order[i] = i;
	}
	qsort_r(classifier->order, classifier->n_tables, sizeof(*classifier->order), table_by_rank,
	        tables);
	return 0;
}

/* Sort the drafts into their slots, keeping the order of ranks, and arrange each slot's. */
static int make_chains(struct wpl_classifier *classifier, struct wpl_draft **drafts)
{
	uint32_t count = classifier->n_drafts, shift = 64 - classifier->slot_bits;
	size_t n_slots = (size_t)1 << classifier->slot_bits;
	const struct wpl_draft **sorted = calloc(count + 1, sizeof(struct wpl_draft *));
	uint32_t *ends = calloc(n_slots + 1, sizeof(*ends));
	uint32_t start = 0, n_nodes = 0;

	classifier->chain_ends = ends;
	classifier->nodes = calloc(2 * (size_t)count + 1, sizeof(*classifier->nodes));
	if (!sorted || !ends || !classifier->nodes) {
		free(sorted);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < count; i++)
		ends[(hash_of(classifier, drafts[i]) >> shift) + 1]++;
	for (size_t slot = 0; slot < n_slots; slot++)
		ends[slot + 1] += ends[slot];
	for (uint32_t i = 0; i < count; i++)
		sorted[ends[hash_of(classifier, drafts[i]) >> shift]++] = drafts[i];
	for (size_t slot = 0; slot < n_slots; slot++) {
		n_nodes += wpl_classifier_arrange(sorted + start, (const struct wpl_draft **)drafts,
		                                  ends[slot] - start, classifier->words,
		                                  classifier->nodes + n_nodes);
		start = ends[slot];
		ends[slot] = n_nodes;
	}
	free(sorted);
	return 0;
}

static int lay_out(struct wpl_classifier *classifier, uint32_t spare)
{
	size_t n_slots = (size_t)1 << classifier->slot_bits;
	size_t entries = (size_t)classifier->chain_ends[n_slots - 1] + spare;
	size_t slots_at =
		WPL_CLASSIFY_FIRST_TABLE +
		(size_t)classifier->max_tables * WPL_CLASSIFY_TABLE_UNITS(classifier->words);
	size_t lists_at = slots_at + n_slots / 2;
	size_t entries_at = lists_at + classifier->list_words / 4;
	size_t end_at =
		round_up(entries_at + entries * WPL_CLASSIFY_ENTRY_UNITS(classifier->words), 8);

	if (end_at > WPL_CLASSIFY_LINK)
		return -E2BIG;
	classifier->slots_at = (uint32_t)slots_at;
	classifier->lists_at = (uint32_t)lists_at;
	classifier->entries_at = (uint32_t)entries_at;
	classifier->end_at = (uint32_t)end_at;
	classifier->max_entries = (uint32_t)entries;
	classifier->notes = calloc(entries + 1, sizeof(*classifier->notes));
	classifier->free_entries = calloc(entries + 1, sizeof(*classifier->free_entries));
	return classifier->notes && classifier->free_entries ? 0 : -ENOMEM;
}

int wpl_classifier_plan(struct wpl_classifier *classifier, struct wpl_classifier_room room,
                        size_t *image_bytes)
{
	size_t count = classifier->n_drafts;
	struct wpl_draft **drafts;
	int error;

	if (classifier->tables)
		return -EINVAL;
	if (count + room.rules > WPL_CLASSIFY_LINK / WPL_CLASSIFY_ENTRY_UNITS(classifier->words))
		return -E2BIG;
	drafts = calloc(count + 1, sizeof(struct wpl_draft *));
	if (!drafts)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		drafts[i] = (struct wpl_draft *)(classifier->draft_bytes +
		                                 i * draft_size(classifier->words));
	qsort(drafts, count, sizeof(struct wpl_draft *), by_rank);

	classifier->slot_bits = 6;
	while ((size_t)1 << classifier->slot_bits < 2 * (count + room.rules))
		classifier->slot_bits++;
	error = wpl_classifier_choose_tables(classifier, drafts);
	if (!error)
		error = order_tables(classifier, room.tables);
	if (!error)
		error = make_chains(classifier, drafts);
	if (!error)
		error = lay_out(classifier, room.rules);
	free(drafts);
	*image_bytes = (size_t)classifier->end_at * 16;
	return error;
}

void wpl_classifier_encode(const struct wpl_classifier *classifier, const struct wpl_draft *draft,
                           struct wpl_classify_entry *entry)
{
	struct wpl_classify_word *rest = (struct wpl_classify_word *)(entry + 1);

	*entry = (struct wpl_classify_entry){
		.rank = draft->rank,
		.value = (uint32_t)(draft->word[0].value >> 32),
		.mask = (uint32_t)(draft->word[0].mask >> 32),
	};
	for (uint32_t i = 0; i < 2; i++) {
		entry->range[i] = draft->list[i] ? classifier->lists_at + draft->list[i] - 1
		                                 : pack_range(draft->range[i]);
		entry->out |= draft->list[i] ? WPL_CLASSIFY_LIST(i) : 0;
	}
	for (uint32_t i = 1; i < classifier->words; i++)
		rest[i - 1] = (struct wpl_classify_word){draft->word[i].value, draft->word[i].mask};
}

uint32_t wpl_classifier_write_table(struct wpl_classifier *classifier, uint32_t place)
{
	const struct wpl_table_note *note = &classifier->tables[classifier->order[place]];
	uint32_t at =
		WPL_CLASSIFY_FIRST_TABLE + place * WPL_CLASSIFY_TABLE_UNITS(classifier->words);
	struct wpl_classify_table *table = wpl_classifier_at(classifier, at);

	table->best = note->best;
	table->salt = note->salt;
	memcpy(table + 1, note->mask, classifier->words * sizeof(*note->mask));
	return at;
}

static uint32_t offset_of(const struct wpl_classifier *classifier, uint32_t node)
{
	return classifier->entries_at + node * WPL_CLASSIFY_ENTRY_UNITS(classifier->words);
}

/* Write the chain of nodes [first, end), which leads to `out`. Returns its summary. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, which is bounded. */
static uint32_t write_chain(struct wpl_classifier *classifier, uint32_t first, uint32_t end,
                            uint32_t out)
{
	uint32_t summary = 0;

	for (uint32_t i = first; i < end; i += classifier->nodes[i].size) {
		const struct wpl_node *node = &classifier->nodes[i];
		struct wpl_classify_entry *entry =
			wpl_classifier_at(classifier, offset_of(classifier, i));
		uint32_t next = i + node->size < end ? offset_of(classifier, i + node->size) : out;
		struct wpl_entry_note *note = &classifier->notes[i];

		if (node->draft) {
			wpl_classifier_encode(classifier, node->draft, entry);
			note->summary = (uint32_t)hash_of(classifier, node->draft);
			note->table = node->draft->table;
		} else if (node->size > 1) {
			struct wpl_draft guard;

			wpl_classifier_bound(node, classifier->words, &guard);
			wpl_classifier_encode(classifier, &guard, entry);
			entry->out |= WPL_CLASSIFY_GUARD;
			note->summary = write_chain(classifier, i + 1, i + node->size, next);
			note->table = WPL_NO_TABLE;
		} else {
			/* A tree's exit. It has the root's rank, so no insert comes between the
			 * two. */
			const struct wpl_classify_entry *root =
				wpl_classifier_at(classifier, offset_of(classifier, first));

			entry->rank = root->rank;
			entry->range[0] = WPL_EMPTY_RANGE;
			note->table = WPL_NO_TABLE;
		}
		entry->next = next;
		entry->out |= out;
		summary |= note->summary;
	}
	return summary;
}

void wpl_classifier_write(struct wpl_classifier *classifier, void *image)
{
	struct wpl_classify_slot *slots;
	uint32_t start = 0;

	classifier->image = memset(image, 0, (size_t)classifier->end_at * 16);
	*classifier->image = (struct wpl_classify_image){
		.hash_key = classifier->hash_key,
		.n_tables = classifier->n_tables,
		.slot_shift = 64 - classifier->slot_bits,
		.slots = classifier->slots_at,
	};
	for (uint32_t place = 0; place < classifier->max_tables; place++)
		wpl_classifier_write_table(classifier, place);
	if (classifier->lists)
		memcpy(wpl_classifier_at(classifier, classifier->lists_at), classifier->lists,
		       classifier->list_words * sizeof(*classifier->lists));

	slots = wpl_classifier_at(classifier, classifier->slots_at);
	for (size_t slot = 0; slot < (size_t)1 << classifier->slot_bits; slot++) {
		uint32_t end = classifier->chain_ends[slot];

		if (end == start)
			continue;
		slots[slot].first = offset_of(classifier, start);
		slots[slot].summary = write_chain(classifier, start, end, 0);
		start = end;
	}
	for (uint32_t i = classifier->max_entries; i > start; i--)
		classifier->free_entries[classifier->n_free++] = offset_of(classifier, i - 1);
	free_drafts(classifier);
}
