/* SPDX-License-Identifier: BSD-3-Clause */

/* What the screen of --top looks like. */
#ifndef APP_TOP_DRAW_H
#define APP_TOP_DRAW_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

struct top_page {
	const char *title;
	const char *lists[2]; /* the monitor's names for them; the second may be NULL */
};

#define TOP_N_PAGES 5
extern const struct top_page top_pages[TOP_N_PAGES];

struct top_view {
	uint32_t page;
	uint32_t first_row;
	const char *order;
	const char *engine;
	const char *state; /* such as "paused"; or NULL */
	char within[64];
	bool typing;
	char typed[64];
	char complaint[256];
};

/* Once the screen is there. */
void top_draw_start(void);

/* How many rows of each of the page's lists fit. */
uint32_t top_draw_rows(const struct top_view *view);

/* `report` is the monitor's answer for this view, or NULL. */
void top_draw(const struct top_view *view, const json_t *report);

#endif
