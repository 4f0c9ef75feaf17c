/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef WPL_CHAIN_IMAGE_H
#define WPL_CHAIN_IMAGE_H

#include "dp/layout.h"

enum wpl_chain_counter {
	WPL_CHAIN_GAVE_UP,
	WPL_CHAIN_UNMATCHED,
	WPL_CHAIN_N_COUNTERS
};

/* The filter images follow. */
struct WPL_ALIGNED(128) wpl_chain_image {
	uint32_t n_chains;
	uint32_t filters[WPL_MAX_PATHS]; /* offsets; 0 for a chain that takes every packet */
};

#endif
