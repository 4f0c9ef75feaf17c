/* SPDX-License-Identifier: BSD-3-Clause */

/* Copying the monitor's state, and working out what the data path leaves to its reader. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "monitor.h"

/* Past its capacity, a table takes no entries. */
static int read_table(const struct wpl_build *build, const struct wpl_monitor_image *image,
                      enum wpl_monitor_kind kind, struct wpl_monitor_sample *sample)
{
	const struct wpl_monitor_table *table = &image->tables[kind];
	size_t entry_bytes = sizeof(struct wpl_monitor_entry);
	uint32_t count;
	int error = wpl_build_read_state(build, WPL_SHARED_STATE,
	                                 offsetof(struct wpl_monitor_shared, taken[kind]), &count,
	                                 sizeof(count));

	if (error)
		return error;
	count = wpl_min(count, table->capacity);
	sample->entries[kind] = aligned_alloc(entry_bytes, (count + 1) * entry_bytes);
	if (!sample->entries[kind])
		return -ENOMEM;
	sample->counts[kind] = count;
	return wpl_build_read_state(build, WPL_SHARED_STATE, table->entries_at,
	                            sample->entries[kind], count * entry_bytes);
}

/* HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007), with linear counting for few. */
static uint64_t estimate(const uint32_t *sketch)
{
	const double cells = WPL_MONITOR_SKETCH_CELLS;
	double sum = 0, empty = 0, raw;

	for (uint32_t i = 0; i < WPL_MONITOR_SKETCH_CELLS; i++) {
		sum += sketch[i] ? ldexp(1, __builtin_clz(sketch[i]) - 32) : 1;
		empty += !sketch[i];
	}
	raw = 0.7213 / (1 + 1.079 / cells) * cells * cells / sum;
	return (uint64_t)llround(raw < 3 * cells && empty > 0 ? cells * log(cells / empty) : raw);
}

static int read_ip_protocols(const struct wpl_build *build, const struct wpl_monitor_image *image,
                             uint32_t n_copies, struct wpl_monitor_sample *sample)
{
	struct wpl_monitor_protocols *copies = calloc(n_copies + 1, sizeof(*copies));
	int error = copies ? wpl_build_read_state(build, WPL_SHARED_STATE, image->protocols_at,
	                                          copies, n_copies * sizeof(*copies))
	                   : -ENOMEM;

	for (uint32_t copy = 0; copy < n_copies && !error; copy++) {
		for (uint32_t i = 0; i < 2 * 256; i++) {
			wpl_traffic_sum(&sample->protocols[i % 256], copies[copy].of[i]);
			wpl_traffic_sum(&sample->versions[i / 256], copies[copy].of[i]);
		}
	}
	free(copies);
	return error;
}

static int read_totals(const struct wpl_build *build, const struct wpl_monitor_image *image,
                       struct wpl_monitor_sample *sample)
{
	struct wpl_monitor_shared *shared =
		aligned_alloc(_Alignof(struct wpl_monitor_shared), sizeof(*shared));
	int error = -ENOMEM;

	sample->protocols = calloc(WPL_MONITOR_N_PROTOCOLS, sizeof(*sample->protocols));
	if (shared && sample->protocols)
		error = wpl_build_read_state(build, WPL_SHARED_STATE, 0, shared, sizeof(*shared));
	if (!error)
		error = read_ip_protocols(build, image, shared->n_copies.value, sample);
	if (!error) {
		memcpy(sample->protocols + WPL_MONITOR_FIRST_ETHER_TYPE, shared->ether_types,
		       sizeof(shared->ether_types));
		for (uint32_t i = 0; i < WPL_MONITOR_N_PROTOCOLS; i++)
			wpl_traffic_sum(&sample->total, sample->protocols[i]);
		sample->other_addresses = estimate(shared->sketch);
	}
	free(shared);
	return error;
}

static void charge_hosts(struct wpl_monitor_sample *sample)
{
	struct wpl_monitor_entry *hosts = sample->entries[WPL_MONITOR_HOSTS];

	for (uint32_t i = 0; i < sample->counts[WPL_MONITOR_CONVERSATIONS]; i++) {
		const struct wpl_monitor_entry *pair =
			&sample->entries[WPL_MONITOR_CONVERSATIONS][i];

		for (uint32_t side = 0; side < 2; side++) {
			uint32_t number = pair->about >> WPL_MONITOR_HOST_SHIFT(side) &
			                  WPL_MONITOR_NUMBER_MASK;

			if (number && number <= sample->counts[WPL_MONITOR_HOSTS])
				wpl_traffic_sum(side ? &hosts[number - 1].host.received
				                     : &hosts[number - 1].sent,
				                pair->sent);
		}
	}
}

/* While a table has room, what seems to be missing from it was only on its way there. */
static void find_others(const struct wpl_monitor_image *image, struct wpl_monitor_sample *sample)
{
	const struct wpl_monitor_entry *hosts = sample->entries[WPL_MONITOR_HOSTS];
	const struct wpl_monitor_entry *pairs = sample->entries[WPL_MONITOR_CONVERSATIONS];
	uint32_t n_hosts = sample->counts[WPL_MONITOR_HOSTS];
	uint32_t n_pairs = sample->counts[WPL_MONITOR_CONVERSATIONS];
	struct wpl_traffic ip = sample->versions[0];

	wpl_traffic_sum(&ip, sample->versions[1]);
	if (n_pairs == image->tables[WPL_MONITOR_CONVERSATIONS].capacity) {
		sample->other = ip;
		for (uint32_t i = 0; i < n_pairs; i++)
			sample->other = wpl_traffic_less(sample->other, pairs[i].sent);
	}
	if (n_hosts < image->tables[WPL_MONITOR_HOSTS].capacity)
		return;
	sample->other_sent = sample->other_received = ip;
	for (uint32_t i = 0; i < n_hosts; i++) {
		sample->other_sent = wpl_traffic_less(sample->other_sent, hosts[i].sent);
		sample->other_received =
			wpl_traffic_less(sample->other_received, hosts[i].host.received);
	}
}

/* In the reverse of the order in which a packet adds: a conversation's hosts are then there. */
int wpl_monitor_sample_take(const struct wpl_build *build, const struct wpl_monitor_image *image,
                            struct wpl_monitor_sample *sample)
{
	int error;

	*sample = (struct wpl_monitor_sample){0};
	error = read_table(build, image, WPL_MONITOR_CONVERSATIONS, sample);
	if (!error)
		error = read_table(build, image, WPL_MONITOR_HOSTS, sample);
	if (!error)
		error = read_totals(build, image, sample);
	if (error)
		return error;
	sample->taken_ns = wpl_clock_ns();
	charge_hosts(sample);
	find_others(image, sample);
	return 0;
}

void wpl_monitor_sample_free(struct wpl_monitor_sample *sample)
{
	free(sample->entries[WPL_MONITOR_HOSTS]);
	free(sample->entries[WPL_MONITOR_CONVERSATIONS]);
	free(sample->protocols);
	*sample = (struct wpl_monitor_sample){0};
}

struct wpl_prefix wpl_monitor_address(const struct wpl_monitor_entry *entry, uint32_t side)
{
	struct wpl_prefix address = {.ip_version = (uint8_t)entry->about, .length = 32};

	if (address.ip_version == 4) {
		address.words[0] = (uint32_t)(entry->key[0] >> (side ? 0 : 32));
		return address;
	}
	address.length = 128;
	for (uint32_t i = 0; i < 4; i++)
		address.words[i] = (uint32_t)(entry->key[2 * side + i / 2] >> (i % 2 ? 0 : 32));
	return address;
}
