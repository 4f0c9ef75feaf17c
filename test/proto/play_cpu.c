/* SPDX-License-Identifier: BSD-3-Clause */

#include "play_dp.h"

void play_on_cpu(const struct stage *stage)
{
	for (size_t i = 0; i < stage->n_flows; i++)
		play(stage, &stage->flows[i], NULL);
}
