/* SPDX-License-Identifier: BSD-3-Clause */

/* One sample from those of several GPUs, each of which numbers its entries in its own way. */
#include <errno.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>
#include <rte_hash_crc.h>

#include "monitor.h"

struct merged {
	struct wpl_monitor_entry *entries;
	uint32_t count;
	uint32_t *slots; /* an index plus 1, or 0 */
	size_t slot_mask;
	uint32_t key_bytes;
};

/* The entry with this one's key, made without traffic if there is none. */
static struct wpl_monitor_entry *enter(struct merged *table, const struct wpl_monitor_entry *like)
{
	uint8_t version = (uint8_t)like->about;
	uint32_t bytes = version == 4 ? sizeof(like->key[0]) : table->key_bytes;
	size_t slot = rte_hash_crc(like->key, bytes, version) & table->slot_mask;
	struct wpl_monitor_entry *entry;

	for (; table->slots[slot]; slot = (slot + 1) & table->slot_mask) {
		entry = &table->entries[table->slots[slot] - 1];
		if (entry->about == version && !memcmp(entry->key, like->key, bytes))
			return entry;
	}
	entry = &table->entries[table->count];
	*entry = (struct wpl_monitor_entry){.about = version};
	memcpy(entry->key, like->key, bytes);
	table->slots[slot] = ++table->count;
	return entry;
}

static int merge_table(enum wpl_monitor_kind kind, const struct wpl_monitor_sample *parts,
                       uint32_t n_parts, const struct wpl_monitor_sample *earlier,
                       struct wpl_monitor_sample *sample)
{
	struct merged table = {.key_bytes = kind == WPL_MONITOR_HOSTS ? 16 : 32};
	size_t room = earlier->counts[kind] + 1;

	for (uint32_t i = 0; i < n_parts; i++)
		room += parts[i].counts[kind];
	table.slot_mask = rte_align64pow2(2 * room) - 1;
	table.slots = calloc(table.slot_mask + 1, sizeof(*table.slots));
	sample->entries[kind] = table.entries =
		aligned_alloc(sizeof(*table.entries), room * sizeof(*table.entries));
	if (!table.slots || !table.entries) {
		free(table.slots);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < earlier->counts[kind]; i++)
		enter(&table, &earlier->entries[kind][i]);
	for (const struct wpl_monitor_sample *part = parts; part < parts + n_parts; part++) {
		for (uint32_t i = 0; i < part->counts[kind]; i++) {
			const struct wpl_monitor_entry *from = &part->entries[kind][i];
			struct wpl_monitor_entry *to = from->about ? enter(&table, from) : NULL;

			if (to)
				wpl_traffic_sum(&to->sent, from->sent);
			if (to && kind == WPL_MONITOR_HOSTS)
				wpl_traffic_sum(&to->host.received, from->host.received);
		}
	}
	sample->counts[kind] = table.count;
	free(table.slots);
	return 0;
}

static void add_totals(struct wpl_monitor_sample *sample, const struct wpl_monitor_sample *part)
{
	for (uint32_t i = 0; i < WPL_MONITOR_N_PROTOCOLS; i++)
		wpl_traffic_sum(&sample->protocols[i], part->protocols[i]);
	wpl_traffic_sum(&sample->total, part->total);
	wpl_traffic_sum(&sample->versions[0], part->versions[0]);
	wpl_traffic_sum(&sample->versions[1], part->versions[1]);
	wpl_traffic_sum(&sample->other, part->other);
	wpl_traffic_sum(&sample->other_sent, part->other_sent);
	wpl_traffic_sum(&sample->other_received, part->other_received);
	sample->other_addresses += part->other_addresses;
	sample->taken_ns = part->taken_ns;
}

int wpl_monitor_merge(const struct wpl_monitor_sample *parts, uint32_t n_parts,
                      const struct wpl_monitor_sample *earlier, struct wpl_monitor_sample *sample)
{
	int error = 0;

	*sample = (struct wpl_monitor_sample){
		.protocols = calloc(WPL_MONITOR_N_PROTOCOLS, sizeof(*sample->protocols))};
	if (!sample->protocols)
		return -ENOMEM;
	for (uint32_t i = 0; i < n_parts; i++)
		add_totals(sample, &parts[i]);
	for (uint32_t kind = 0; !error && kind < WPL_MONITOR_N_TABLES; kind++)
		error = merge_table(kind, parts, n_parts, earlier, sample);
	return error;
}
