/* SPDX-License-Identifier: BSD-3-Clause */

/* Collects the rules, lays the image out and writes it. */
#include <errno.h>
#include <stdlib.h>

#include "classifier/internal.h"

static size_t draft_size(uint32_t words)
{
	return offsetof(struct wpl_draft, word) + words * sizeof(struct wpl_bits);
}

static size_t round_up(size_t value, size_t step)
{
	return (value + step - 1) / step * step;
}

void *wpl_classifier_grow(void *array, size_t *room, size_t needed)
{
	if (needed <= *room)
		return array;
	array = realloc(array, 2 * needed);
	if (array)
		*room = 2 * needed;
	return array;
}

static uint64_t next_random(struct wpl_classifier *classifier)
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
	classifier->hash_key = next_random(classifier);
	return classifier;
}

static void free_drafts(struct wpl_classifier *classifier)
{
	free(classifier->draft_bytes);
	free(classifier->lists);
	free(classifier->forest.links);
	free(classifier->forest.nodes);
	classifier->draft_bytes = NULL;
	classifier->lists = NULL;
	classifier->forest.links = NULL;
	classifier->forest.nodes = NULL;
}

void wpl_classifier_destroy(struct wpl_classifier *classifier)
{
	if (!classifier)
		return;
	free_drafts(classifier);
	free(classifier->copies);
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
	lists = wpl_classifier_grow(classifier->lists, &classifier->list_room,
	                            end * sizeof(*lists));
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
	*draft = (struct wpl_draft){.rank = rule->rank};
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
	bytes = wpl_classifier_grow(classifier->draft_bytes, &classifier->draft_room,
	                            classifier->n_drafts * size + sizeof(draft));
	if (!bytes)
		return -ENOMEM;
	classifier->draft_bytes = bytes;
	memcpy(bytes + classifier->n_drafts++ * size, &draft, size);
	return 0;
}

uint32_t wpl_classifier_added(const struct wpl_classifier *classifier)
{
	return classifier->n_drafts;
}

static int by_rank(const void *left, const void *right)
{
	const struct wpl_draft *a = *(struct wpl_draft *const *)left;
	const struct wpl_draft *b = *(struct wpl_draft *const *)right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static int plan_trees(struct wpl_classifier *classifier)
{
	struct wpl_draft **drafts = calloc(classifier->n_drafts + 1, sizeof(struct wpl_draft *));
	int error;

	if (!drafts)
		return -ENOMEM;
	for (size_t i = 0; i < classifier->n_drafts; i++)
		drafts[i] = (struct wpl_draft *)(classifier->draft_bytes +
		                                 i * draft_size(classifier->words));
	qsort(drafts, classifier->n_drafts, sizeof(struct wpl_draft *), by_rank);
	for (uint32_t i = 0; i < classifier->n_drafts; i++)
		drafts[i]->number = i;
	error = wpl_forest_grow(&classifier->forest, (const struct wpl_draft **)drafts,
	                        classifier->n_drafts, classifier->words);
	free(drafts);
	if (error)
		return error;
	classifier->copies = calloc(classifier->forest.n_nodes + 1, sizeof(*classifier->copies));
	return classifier->copies ? 0 : -ENOMEM;
}

static int plan_tables(struct wpl_classifier *classifier, struct wpl_classifier_room room)
{
	classifier->max_tables = (uint32_t)round_up(room.tables, WPL_CLASSIFY_MAX_BATCH);
	classifier->max_inserted = room.rules;
	classifier->slot_bits = 1;
	while ((size_t)1 << classifier->slot_bits < 2 * (size_t)room.rules)
		classifier->slot_bits++;
	classifier->tables = calloc(classifier->max_tables + 1, sizeof(*classifier->tables));
	classifier->order = calloc(classifier->max_tables + 1, sizeof(*classifier->order));
	classifier->notes = calloc(room.rules + 1, sizeof(*classifier->notes));
	classifier->free_entries = calloc(room.rules + 1, sizeof(*classifier->free_entries));
	if (!classifier->tables || !classifier->order || !classifier->notes ||
	    !classifier->free_entries)
		return -ENOMEM;
	for (uint32_t i = 0; i < classifier->max_tables; i++) {
		classifier->tables[i].best = WPL_CLASSIFY_MISS;
		classifier->tables[i].salt = next_random(classifier);
		classifier->order[i] = i;
	}
	return 0;
}

static int lay_out(struct wpl_classifier *classifier)
{
	size_t entry_units = WPL_CLASSIFY_ENTRY_UNITS(classifier->words);
	size_t at = WPL_CLASSIFY_FIRST_TABLE +
	            (size_t)classifier->max_tables * WPL_CLASSIFY_TABLE_UNITS(classifier->words);

	classifier->slots_at = (uint32_t)at;
	at += ((size_t)1 << classifier->slot_bits) / 2;
	classifier->lists_at = (uint32_t)at;
	at += classifier->list_words / 4;
	classifier->links_at = (uint32_t)at;
	at += classifier->forest.n_links / 2;
	classifier->planned_at = (uint32_t)at;
	at += classifier->forest.n_nodes * entry_units;
	classifier->inserted_at = (uint32_t)at;
	at = round_up(at + classifier->max_inserted * entry_units, 8);
	classifier->end_at = (uint32_t)at;
	return at > WPL_CLASSIFY_LINK ? -E2BIG : 0;
}

int wpl_classifier_plan(struct wpl_classifier *classifier, struct wpl_classifier_room room,
                        size_t *image_bytes)
{
	int error;

	if (classifier->tables)
		return -EINVAL;
	if (wpl_max(room.rules, room.tables) >
	    WPL_CLASSIFY_LINK / WPL_CLASSIFY_ENTRY_UNITS(classifier->words))
		return -E2BIG;
	error = plan_tables(classifier, room);
	if (!error)
		error = plan_trees(classifier);
	if (!error)
		error = lay_out(classifier);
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
	return classifier->planned_at + node * WPL_CLASSIFY_ENTRY_UNITS(classifier->words);
}

/* Write the chain of nodes [first, end), which leads to `out`. */
static void write_chain(struct wpl_classifier *classifier, uint32_t first, uint32_t end,
                        uint32_t out)
{
	for (uint32_t i = first; i < end; i += classifier->forest.nodes[i].size) {
		const struct wpl_node *node = &classifier->forest.nodes[i];
		uint32_t at = offset_of(classifier, i);
		uint32_t next = i + node->size < end ? offset_of(classifier, i + node->size) : out;
		struct wpl_classify_entry *entry = wpl_classifier_at(classifier, at);

		if (node->draft) {
			wpl_classifier_encode(classifier, node->draft, entry);
			classifier->copies[classifier->n_copies++] =
				(struct wpl_copy){node->draft->number, at};
		} else {
			struct wpl_draft guard;

			wpl_classifier_bound(node, classifier->words, &guard);
			wpl_classifier_encode(classifier, &guard, entry);
			entry->out |= WPL_CLASSIFY_GUARD;
			write_chain(classifier, i + 1, i + node->size, next);
		}
		entry->next = next;
		entry->out |= out;
	}
}

static struct wpl_classify_link place_link(const struct wpl_classifier *classifier,
                                           struct wpl_classify_link link)
{
	if (link.mask)
		link.at += 2 * classifier->links_at;
	else if (link.at)
		link.at = offset_of(classifier, link.at - 1);
	return link;
}

static int by_number(const void *left, const void *right)
{
	uint32_t a = ((const struct wpl_copy *)left)->number;
	uint32_t b = ((const struct wpl_copy *)right)->number;

	return (a > b) - (a < b);
}

static void write_trees(struct wpl_classifier *classifier)
{
	const struct wpl_forest *forest = &classifier->forest;
	struct wpl_classify_link *links = wpl_classifier_at(classifier, classifier->links_at);

	for (uint32_t i = 0; i < WPL_CLASSIFY_MAX_TREES; i++)
		classifier->image->trees[i] = (struct wpl_classify_tree){
			forest->trees[i].best, place_link(classifier, forest->trees[i].root)};
	for (uint32_t i = 0; i < forest->n_links; i++)
		links[i] = place_link(classifier, forest->links[i]);
	for (uint32_t i = 0, first = 0; i < forest->n_nodes; i++) {
		if (forest->nodes[i].ends_leaf) {
			write_chain(classifier, first, i + 1, 0);
			first = i + 1;
		}
	}
	qsort(classifier->copies, classifier->n_copies, sizeof(*classifier->copies), by_number);
}

void wpl_classifier_write(struct wpl_classifier *classifier, void *image)
{
	classifier->image = memset(image, 0, (size_t)classifier->end_at * 16);
	classifier->image->hash_key = classifier->hash_key;
	classifier->image->slot_shift = 64 - classifier->slot_bits;
	classifier->image->slots = classifier->slots_at;
	for (uint32_t place = 0; place < classifier->max_tables; place++)
		wpl_classifier_write_table(classifier, place);
	if (classifier->lists)
		memcpy(wpl_classifier_at(classifier, classifier->lists_at), classifier->lists,
		       classifier->list_words * sizeof(*classifier->lists));
	write_trees(classifier);
	for (uint32_t i = classifier->max_inserted; i--;)
		classifier->free_entries[classifier->n_free++] =
			classifier->inserted_at + i * WPL_CLASSIFY_ENTRY_UNITS(classifier->words);
	free_drafts(classifier);
}
