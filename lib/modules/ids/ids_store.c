/* SPDX-License-Identifier: BSD-3-Clause */

#include "ids_store.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

uint32_t wpl_ids_append(struct wpl_ids_vector *vector, const void *data, size_t bytes, size_t align)
{
	size_t at = (vector->bytes + align - 1) / align * align;

	if (at + bytes > UINT32_MAX)
		vector->failed = true;
	if (!vector->failed && at + bytes >= vector->room) {
		size_t room = 2 * (at + bytes) + 64;
		void *grown = realloc(vector->data, room);

		vector->failed = !grown;
		if (grown) {
			vector->data = grown;
			vector->room = room;
		}
	}
	if (vector->failed)
		return 0;
	memset((char *)vector->data + vector->bytes, 0, at - vector->bytes + (data ? 0 : bytes));
	if (data)
		memcpy((char *)vector->data + at, data, bytes);
	vector->bytes = at + bytes;
	return (uint32_t)at;
}

struct pair {
	const void *key;
	size_t bytes;
	uint32_t value;
};

static int compare_pairs(const void *a, const void *b)
{
	const struct pair *left = a, *right = b;

	if (left->bytes != right->bytes)
		return left->bytes < right->bytes ? -1 : 1;
	return memcmp(left->key, right->key, left->bytes);
}

uint32_t *wpl_ids_map_find(const struct wpl_ids_map *map, const void *key, size_t bytes)
{
	struct pair sought = {key, bytes, 0};
	struct pair **found = tfind(&sought, &map->root, compare_pairs);

	return found ? &(*found)->value : NULL;
}

void wpl_ids_map_set(struct wpl_ids_map *map, const void *key, size_t bytes, uint32_t value)
{
	struct pair *pair = malloc(sizeof(*pair) + bytes), **found = NULL;

	if (pair) {
		*pair = (struct pair){memcpy(pair + 1, key, bytes), bytes, value};
		found = tsearch(pair, &map->root, compare_pairs);
	}
	if (found)
		(*found)->value = value;
	else
		map->failed = true;
	if (!found || *found != pair)
		free(pair);
}

void wpl_ids_map_free(struct wpl_ids_map *map)
{
	tdestroy(map->root, free);
	map->root = NULL;
}
