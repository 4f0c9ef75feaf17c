/* SPDX-License-Identifier: BSD-3-Clause */

#include "l2_table.h"

#include <math.h>
#include <stdlib.h>

#include "core/image.h"

#define MIN_FILTER_BITS 128u

/* What all filters together can hold: enough beyond the table's room that they seldom move. */
static uint32_t total_capacity(const struct wpl_l2_table *table)
{
	return table->room + table->room / 8 + WPL_MAX_PORTS;
}

static uint32_t *words_of(const struct wpl_l2_table *table)
{
	return (uint32_t *)(table->image + 1);
}

static uint64_t *slots_of(const struct wpl_l2_table *table)
{
	return (uint64_t *)((uint8_t *)table->image + table->image->slots_at);
}

bool wpl_l2_table_init(struct wpl_l2_table *table, enum wpl_l2_lookup lookup, double false_rate,
                       uint32_t room)
{
	double probes = fmax(1, round(-log2(false_rate)));
	uint32_t n_slots = (2 * room + 16) / 16 * 16;
	size_t slots_at;

	/* The rate is (1 - e^(-probes / bits_per_address))^probes. */
	table->bits_per_address = -probes / log1p(-pow(false_rate, 1 / probes));
	table->room = room;
	if (lookup != WPL_L2_EXACT)
		table->n_words = ((size_t)(total_capacity(table) * table->bits_per_address / 1024) +
		                  WPL_MAX_PORTS * MIN_FILTER_BITS / 512) *
		                 32;
	slots_at = sizeof(*table->image) + table->n_words * sizeof(uint32_t);
	table->image_bytes = slots_at + n_slots * sizeof(uint64_t);
	table->image = wpl_image_grow(NULL, 0, table->image_bytes);
	table->uses = calloc(table->n_words + 1, 32);
	if (!table->image || !table->uses)
		return false;
	if (lookup == WPL_L2_BLOOM)
		table->image_bytes = slots_at;
	table->image->slots_at = slots_at;
	table->image->n_slots = n_slots;
	table->image->probes = (uint8_t)probes;
	table->image->lookup = (uint8_t)lookup;
	return true;
}

static void touch(const struct wpl_l2_table *table, const void *start, size_t bytes,
                  struct wpl_edit *edit)
{
	size_t offset = (size_t)((const uint8_t *)start - (const uint8_t *)table->image);

	if (edit && offset < table->image_bytes)
		wpl_edit_touch(edit, offset, bytes);
}

/* Count a slot's address into its port's filter, or with a `step` of -1 out of it. */
static void mark(struct wpl_l2_table *table, uint64_t slot, int step, struct wpl_edit *edit)
{
	struct wpl_l2_filter filter = table->image->filters[slot % WPL_MAX_PORTS];
	uint64_t hash = wpl_l2_hash(slot >> 8);

	for (uint32_t i = 0; filter.n_bits && i < table->image->probes; i++) {
		size_t bit = (size_t)filter.first_word * 32 + wpl_l2_next_bit(&hash, filter.n_bits);
		uint32_t *word = &words_of(table)[bit / 32];
		uint8_t *uses = &table->uses[bit];

		if (*uses == UINT8_MAX) /* the count is lost, so the bit stays */
			continue;
		*uses = (uint8_t)(*uses + step);
		if (*uses == (step > 0)) {
			*word ^= 1u << bit % 32;
			touch(table, word, sizeof(*word), edit);
		}
	}
}

/* Lay the filters out anew, each with room for `headroom` more addresses than it has. */
static void rebuild(struct wpl_l2_table *table, uint32_t headroom, struct wpl_edit *edit)
{
	struct wpl_l2_image *image = table->image;
	uint32_t at = 0;

	image->filtered = 0;
	for (uint32_t port = 0; port < WPL_MAX_PORTS; port++) {
		uint32_t capacity = table->counts[port] ? table->counts[port] + headroom : 0;
		uint32_t bits = (uint32_t)ceil(capacity * table->bits_per_address);

		bits = capacity ? wpl_max(bits, MIN_FILTER_BITS) : 0;
		table->capacities[port] = capacity;
		image->filters[port] = (struct wpl_l2_filter){at, bits};
		image->filtered |= (uint64_t)(capacity != 0) << port;
		at += (bits + 31) / 32;
	}
	memset(words_of(table), 0, at * sizeof(uint32_t));
	memset(table->uses, 0, (size_t)at * 32);
	for (uint32_t i = 0; i < image->n_slots; i++)
		if (slots_of(table)[i])
			mark(table, slots_of(table)[i], 1, NULL);
	touch(table, image, sizeof(*image) + at * sizeof(uint32_t), edit);
}

void wpl_l2_table_fit(struct wpl_l2_table *table)
{
	if (table->n_words)
		rebuild(table, 0, NULL);
}

uint32_t wpl_l2_table_get(const struct wpl_l2_table *table, uint64_t mac)
{
	uint64_t slot = slots_of(table)[wpl_l2_find(table->image, mac, wpl_l2_hash(mac))];

	return slot ? slot % WPL_MAX_PORTS : WPL_NONE;
}

void wpl_l2_table_add(struct wpl_l2_table *table, uint64_t mac, uint32_t port,
                      struct wpl_edit *edit)
{
	uint64_t *slot = &slots_of(table)[wpl_l2_find(table->image, mac, wpl_l2_hash(mac))];
	uint32_t sharers;

	*slot = mac << 8 | WPL_L2_IN_USE | port;
	table->count++;
	table->counts[port]++;
	touch(table, slot, sizeof(*slot), edit);
	if (!edit || !table->n_words)
		return;
	if (table->counts[port] <= table->capacities[port]) {
		mark(table, *slot, 1, edit);
		return;
	}
	sharers = wpl_count_bits(table->image->filtered | (uint64_t)1 << port);
	rebuild(table, (total_capacity(table) - table->count) / sharers, edit);
}

void wpl_l2_table_remove(struct wpl_l2_table *table, uint64_t mac, struct wpl_edit *edit)
{
	uint64_t *slots = slots_of(table);
	uint32_t n_slots = table->image->n_slots;
	uint32_t hole = wpl_l2_find(table->image, mac, wpl_l2_hash(mac));

	mark(table, slots[hole], -1, edit);
	table->count--;
	table->counts[slots[hole] % WPL_MAX_PORTS]--;
	/* Whatever was pushed past the hole moves back into it (Knuth, algorithm 6.4 R). */
	for (uint32_t at = (hole + 1) % n_slots; slots[at]; at = (at + 1) % n_slots) {
		uint32_t home = wpl_l2_scale(wpl_l2_hash(slots[at] >> 8), n_slots);

		if ((at + n_slots - home) % n_slots < (at + n_slots - hole) % n_slots)
			continue;
		slots[hole] = slots[at];
		touch(table, &slots[hole], sizeof(*slots), edit);
		hole = at;
	}
	slots[hole] = 0;
	touch(table, &slots[hole], sizeof(*slots), edit);
}

double wpl_l2_table_expected(const struct wpl_l2_table *table, uint32_t port)
{
	double probes = table->image->probes;

	return pow(-expm1(-probes * table->counts[port] / table->image->filters[port].n_bits),
	           probes);
}

double wpl_l2_table_measure(const struct wpl_l2_table *table, uint32_t port, uint32_t tries)
{
	uint32_t errors = 0;

	/* Group addresses, since the table has none. */
	for (uint64_t i = 0; i < tries; i++)
		errors += wpl_l2_filter_has(table->image, port, wpl_l2_hash(1ull << 40 | i));
	return (double)errors / tries;
}
