/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/tuner.h"

#include <rte_common.h>

/* Less than this is taken for noise. */
#define MARGIN 0.03
#define TRIAL_SHARE 0.01
#define LEAST_REST 4.0
#define MOST_REST 400.0

/* None, sort, and bins of 64 and 128. */
static const uint32_t schedules[] = {0, 1, 64, 128};

enum step {
	BEFORE,
	TRIAL,
	AFTER
};

uint32_t wpl_tuner_bin_bytes(const struct wpl_tuner *tuner)
{
	return schedules[tuner->step == TRIAL ? tuner->challenger : tuner->reigning];
}

static void judge(struct wpl_tuner *tuner, double cost_after)
{
	double to_beat = RTE_MIN(tuner->cost_before, cost_after);
	double loss = to_beat > 0 ? tuner->cost_of_challenger / to_beat - 1 : 0;

	if (loss < -MARGIN)
		tuner->reigning = tuner->challenger;
	tuner->periods_to_rest =
		(uint32_t)RTE_MIN(LEAST_REST + (loss > 0 ? loss : 0) / TRIAL_SHARE, MOST_REST);
}

void wpl_tuner_note(struct wpl_tuner *tuner, double cost)
{
	if (tuner->periods_to_rest) {
		tuner->periods_to_rest--;
	} else if (tuner->step == BEFORE) {
		tuner->cost_before = cost;
		do
			tuner->challenger = (tuner->challenger + 1) % RTE_DIM(schedules);
		while (tuner->challenger == tuner->reigning);
		tuner->step = TRIAL;
	} else if (tuner->step == TRIAL) {
		tuner->cost_of_challenger = cost;
		tuner->step = AFTER;
	} else {
		judge(tuner, cost);
		tuner->step = BEFORE;
	}
}
