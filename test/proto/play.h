/* SPDX-License-Identifier: BSD-3-Clause */

/* Flows as scripts of inputs, and three ways to run the parsers over them. */
#ifndef TEST_PROTO_PLAY_H
#define TEST_PROTO_PLAY_H

#include <stddef.h>

#include "proto/parser.h"

struct cue {
	uint32_t at, len, gap;
	uint8_t direction, flags;
};

/* A unit is noted, then each instance of its fresh buffers under their numbers, then its details.
 */
enum {
	NOTE_UNIT = WPL_BUFFERS,
	NOTE_DETAILS
};

struct note {
	uint32_t what, len;
};

#define note_bytes(len) ((uint32_t)sizeof(struct note) + ((len) + 7) / 8 * 8)

struct outcome {
	uint32_t noted; /* bytes; UINT32_MAX if they did not fit */
	uint32_t problems, inflated, pauses, proto;
	uint32_t wanted; /* the directions, at the end */
};

struct flow {
	struct wpl_proto_flow state;
	struct outcome outcome;
	size_t notes;
	uint32_t room; /* for notes; with 0, none are taken */
	uint32_t first_cue, n_cues;
};

struct stage {
	struct wpl_proto_config config;
	struct flow *flows;
	struct cue *cues;
	uint8_t *bytes, *notes, *heap;
	size_t n_flows, n_cues, n_bytes, notes_bytes;
	float kernel_ms;
};

#ifdef __cplusplus
extern "C" {
#endif

void play_on_cpu(const struct stage *stage);
/* As a group of 32 threads, each of which runs alone until it must wait for the others. */
void play_as_warp(const struct stage *stage);
/* A warp for each flow, all at once. Returns the kernel's milliseconds, or less than 0. */
float play_on_gpu(const struct stage *stage);

#ifdef __cplusplus
}
#endif

#endif
