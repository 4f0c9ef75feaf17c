/* SPDX-License-Identifier: BSD-3-Clause */

/* The rule compiler's containers. Running out of memory sets `failed`, which is checked once. */
#ifndef WPL_IDS_STORE_H
#define WPL_IDS_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that grow at the end. Zero is empty. */
struct wpl_ids_vector {
	void *data;
	size_t bytes;
	size_t room;
	bool failed;
};

/* Append the bytes, or zeros for NULL, at a multiple of `align`. Returns where; 0 on failure. */
uint32_t wpl_ids_append(struct wpl_ids_vector *vector, const void *data, size_t bytes,
                        size_t align);

#define WPL_IDS_PUSH(vector, item) wpl_ids_append(vector, &(item), sizeof(item), 1)

/* From byte strings to numbers. Zero is empty. */
struct wpl_ids_map {
	void *root;
	bool failed;
};

/* NULL if the key is absent. */
uint32_t *wpl_ids_map_find(const struct wpl_ids_map *map, const void *key, size_t bytes);

void wpl_ids_map_set(struct wpl_ids_map *map, const void *key, size_t bytes, uint32_t value);

void wpl_ids_map_free(struct wpl_ids_map *map);

#endif
