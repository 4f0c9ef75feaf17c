/* SPDX-License-Identifier: BSD-3-Clause */

/* Hashing keys of whole words, for tables that traffic fills. */
#ifndef WPL_DP_HASH_H
#define WPL_DP_HASH_H

#include "team.h"

WPL_DP uint64_t wpl_join(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Fold a word into a hash, which starts as frame->hash_key. Every bit of the result is usable. */
WPL_DP uint64_t wpl_hash_word(uint64_t hash, uint64_t word)
{
	hash ^= word;
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u;
	hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u;
	return hash ^ hash >> 32;
}

#endif
