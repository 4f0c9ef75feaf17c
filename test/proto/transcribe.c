/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * proto-transcribe cpu|warp|gpu [BODY_BYTES HEAP_BYTES EAGER] < SCRIPT
 *
 * Plays flows through the parsers for the Python tests. Each input is a `struct cue`, whose `at` is
 * one more than its flow's room for notes if it starts a flow and else 0, followed by its bytes.
 * Each flow's transcript is followed by a line with its outcome.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/heap.h"
#include "script.h"

static bool read_script(struct stage *stage)
{
	struct cue cue;

	while (fread(&cue, sizeof(cue), 1, stdin) == 1) {
		uint8_t *bytes = malloc(cue.len + 1);
		bool whole = bytes && fread(bytes, 1, cue.len, stdin) == cue.len;

		if (cue.at)
			script_flow(stage, cue.at - 1);
		if (whole)
			script_input(stage, (struct wpl_proto_input){bytes, cue.len, cue.gap,
			                                             cue.direction, cue.flags});
		free(bytes);
		if (!whole)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	struct stage *stage = stage_create();
	const char *player = argc > 1 ? argv[1] : "cpu";
	bool played;

	if (argc > 4) {
		stage->config.body_bytes[0] = stage->config.body_bytes[1] =
			(uint32_t)strtoul(argv[2], NULL, 10);
		stage->config.heap_bytes =
			WPL_HEAP_HEADER_UNITS * WPL_HEAP_UNIT + strtoull(argv[3], NULL, 10);
		stage->config.eager = argv[4][0] == '1';
	}
	played = read_script(stage) && stage_play(stage, !strcmp(player, "gpu")    ? ON_GPU
	                                                 : !strcmp(player, "warp") ? AS_WARP
	                                                                           : ON_CPU);
	for (size_t i = 0; played && i < stage->n_flows; i++) {
		const struct outcome *outcome = &stage->flows[i].outcome;
		char *text = stage_transcript(stage, i);

		printf("%s{\"problems\":%u,\"inflated\":%u,\"pauses\":%u,\"proto\":%u,\"wanted\":%"
		       "u}\n",
		       text, outcome->problems, outcome->inflated, outcome->pauses, outcome->proto,
		       outcome->wanted);
		free(text);
	}
	if (stage->kernel_ms > 0)
		fprintf(stderr, "the kernel took %.3f ms\n", stage->kernel_ms);
	stage_destroy(stage);
	return played ? EXIT_SUCCESS : EXIT_FAILURE;
}
