/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's side of the address table: it sizes the image, and keeps slots and filters in step. */
#ifndef WPL_L2_TABLE_H
#define WPL_L2_TABLE_H

#include <warpline/module.h>

#include "l2_image.h"

#define WPL_L2_MAX_ADDRESSES (1u << 26)

struct wpl_l2_table {
	struct wpl_l2_image *image; /* the engine frees it */
	size_t image_bytes;         /* without the slots, if only the host reads them */
	uint8_t *uses;              /* of each bit of the filters, so that it can be cleared */
	size_t n_words;
	double bits_per_address;
	uint32_t count;
	uint32_t room;
	uint32_t counts[WPL_MAX_PORTS];
	uint32_t capacities[WPL_MAX_PORTS]; /* up to which a filter keeps its rate */
};

/* An empty table for `room` addresses, with no filter yet. False without memory. */
bool wpl_l2_table_init(struct wpl_l2_table *table, enum wpl_l2_lookup lookup, double false_rate,
                       uint32_t room);

/* Size each port's filter for the addresses that it has now, and fill it. */
void wpl_l2_table_fit(struct wpl_l2_table *table);

/* The address's port, or WPL_NONE. */
uint32_t wpl_l2_table_get(const struct wpl_l2_table *table, uint64_t mac);

/* A new address, for which there is room. `edit` is NULL until wpl_l2_table_fit(). */
void wpl_l2_table_add(struct wpl_l2_table *table, uint64_t mac, uint32_t port,
                      struct wpl_edit *edit);

/* An address that is there. */
void wpl_l2_table_remove(struct wpl_l2_table *table, uint64_t mac, struct wpl_edit *edit);

/* The share of other addresses that the port's filter takes for its own: in theory, and tried. */
double wpl_l2_table_expected(const struct wpl_l2_table *table, uint32_t port);
double wpl_l2_table_measure(const struct wpl_l2_table *table, uint32_t port, uint32_t tries);

#endif
