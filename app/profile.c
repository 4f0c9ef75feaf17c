/* SPDX-License-Identifier: BSD-3-Clause */

#include "profile.h"

#include <inttypes.h>
#include <sys/param.h>

#define MAX_PARTS 64
#define WARP 32

void profile_show(struct wpl_engine *engine, FILE *file)
{
	struct wpl_profile_part parts[MAX_PARTS];
	int count = wpl_engine_profile(engine, parts, MAX_PARTS);

	fprintf(file, "%-10s %-9s %9s %10s %9s %10s\n", "stage", "step", "samples", "us each",
	        "packets", "occupancy");
	for (int i = 0; i < MIN(count, MAX_PARTS); i++) {
		const struct wpl_profile_part *part = &parts[i];

		if (part->samples == 0)
			continue;
		fprintf(file, "%-10s %-9s %9" PRIu64 " %10.2f", part->stage, part->step,
		        part->samples, (double)part->ns / (double)part->samples / 1e3);
		if (part->warps != 0)
			fprintf(file, " %9.1f %9.0f%%",
			        (double)part->packets / (double)part->samples,
			        100.0 * (double)part->packets / (double)(part->warps * WARP));
		fputc('\n', file);
	}
}
