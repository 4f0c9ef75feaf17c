/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing scripts for the parsers, playing them, and reading what came out as text. */
#ifndef TEST_PROTO_SCRIPT_H
#define TEST_PROTO_SCRIPT_H

#include "play.h"

enum player {
	ON_CPU,
	AS_WARP,
	ON_GPU
};

/* All buffers are wanted, and the limits are the defaults, until `config` is changed. */
struct stage *stage_create(void);
void stage_destroy(struct stage *stage);

/* Start a flow with so much room for notes, and return its number. Inputs are added to it. */
size_t script_flow(struct stage *stage, uint32_t room);
void script_input(struct stage *stage, struct wpl_proto_input input);

/* False if the GPU fails, or if a block was lost or freed twice. */
bool stage_play(struct stage *stage, enum player player);

/* The flow's note after `before`, or its first; NULL past the last. */
const struct note *stage_note(const struct stage *stage, size_t flow, const struct note *before);

/*
 * A JSON line for each unit, with its fresh buffers as lists, a character for each byte, and its
 * details under "eve". The caller frees it.
 */
char *stage_transcript(const struct stage *stage, size_t flow);

#endif
