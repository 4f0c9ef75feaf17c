/* SPDX-License-Identifier: BSD-3-Clause */

/* The choice of each literal's key. */
#ifndef WPL_LITERALS_KEYS_H
#define WPL_LITERALS_KEYS_H

#include "literals.h"

static inline uint32_t wpl_literal_key_width(const struct wpl_literal *literal)
{
	return literal->len >= 8 ? 8 : literal->len >= 4 ? 4 : literal->len >= 2 ? 2 : 1;
}

/* `width` bytes, the first one lowest. */
static inline uint64_t wpl_literal_key(const uint8_t *bytes, uint32_t width)
{
	uint64_t key = 0;

	while (width--)
		key = key << 8 | bytes[width];
	return key;
}

/* Set key_at[i] to where the key of literal i starts in it. Returns 0 or -ENOMEM. */
int wpl_literals_choose_keys(const struct wpl_literal *literals, uint32_t count, uint32_t *key_at);

#endif
