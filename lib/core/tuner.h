/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The choice of `--schedule auto`. It is told what a packet has cost in each period, and names the
 * schedule for the next. Now and then another schedule has one period between two of the reigning
 * one, and takes over if it was cheaper than both. The dearer it was, the longer until the next
 * trial, so that trials take about 1% of the time.
 */
#ifndef WPL_CORE_TUNER_H
#define WPL_CORE_TUNER_H

#include <stdint.h>

/* Starts zeroed. */
struct wpl_tuner {
	uint32_t reigning; /* positions in the list of schedules */
	uint32_t challenger;
	uint32_t step;
	uint32_t periods_to_rest;
	double cost_before;
	double cost_of_challenger;
};

/* The width of the length bins for the present period; 0 for arrival order. */
uint32_t wpl_tuner_bin_bytes(const struct wpl_tuner *tuner);

/* The period has ended. */
void wpl_tuner_note(struct wpl_tuner *tuner, double cost);

#endif
