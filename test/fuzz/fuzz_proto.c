/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The application parsers. They must free their blocks, print valid JSON, and give the same units
 * however the streams are cut, alone or as the 32 threads of a warp.
 *
 * An input is a byte of options, the size of the pieces to cut, and the parts of a flow. Each part
 * has a byte with its direction, its WPL_INPUT_ flags and whether a gap precedes it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "fuzz.h"
#include "proto/heap.h"
#include "proto/script.h"

#define HEADER_BYTES (WPL_HEAP_HEADER_UNITS * WPL_HEAP_UNIT)
#define NOTES_BYTES (1u << 18)
/* The stand-in for a warp is slow, so it gets one input in so many, which a mutator cannot pick. */
#define WARP_EVERY 32

enum options {
	EAGER = 1 << 0,
	SMALL_HEAP = 1 << 1,
	SMALL_BODIES = 1 << 2,
};

static void script_part(struct stage *stage, struct input part, uint32_t piece_bytes)
{
	static const uint32_t gaps[8] = {[5] = 1, [6] = 20, [7] = 3000};
	uint32_t head = take_number(&part, 1), flags = head >> 1 & 15;
	struct wpl_proto_input piece = {part.data, 0, gaps[head >> 5], head & 1, 0};

	do {
		piece.len = wpl_min(part.len, piece_bytes);
		part.len -= piece.len;
		piece.flags = (uint8_t)(part.len ? flags & ~WPL_INPUT_END : flags);
		script_input(stage, piece);
		piece.data += piece.len;
		piece.gap = 0;
	} while (part.len);
}

/* NULL if the notes did not fit. */
static char *transcribe(struct input flow, uint32_t options, uint32_t piece_bytes,
                        enum player player)
{
	struct stage *stage = stage_create();
	/* A flow is of one transport, and has the same ports throughout. */
	uint32_t kind = flow.len ? *flow.data >> 1 & 15 & ~WPL_INPUT_END : 0;
	char *text = NULL;
	bool played;

	stage->config.eager = options & EAGER;
	stage->config.heap_bytes = HEADER_BYTES + (options & SMALL_HEAP ? options * 64 : 1u << 19);
	stage->config.body_bytes[0] = stage->config.body_bytes[1] =
		options & SMALL_BODIES ? 100 : 4000;
	script_flow(stage, NOTES_BYTES);
	while (flow.data)
		script_part(stage, take_part(&flow), piece_bytes);
	for (uint8_t direction = 0; direction < 2; direction++)
		script_input(stage, (struct wpl_proto_input){.direction = direction,
		                                             .flags = WPL_INPUT_END});
	for (size_t i = 0; i < stage->n_cues; i++) {
		struct cue *cue = &stage->cues[i];

		cue->flags = (uint8_t)(kind | (cue->flags & WPL_INPUT_END));
		cue->gap = kind & WPL_INPUT_DATAGRAM ? 0 : cue->gap;
	}
	played = stage_play(stage, player);
	REQUIRE(played || stage->flows->outcome.noted == UINT32_MAX);
	if (played &&
	    ((options & SMALL_HEAP) || !(stage->flows->outcome.problems & WPL_PROTO_NO_MEMORY)))
		text = stage_transcript(stage, 0);
	stage_destroy(stage);
	return text;
}

static void require_same(const char *whole, char *other)
{
	if (other && strcmp(whole, other) != 0) {
		fprintf(stderr, "%s\n-- against --\n%s\n", whole, other);
		finding(__FILE__, __LINE__, "the same flow gave other units");
	}
	free(other);
}

void fuzz_proto(struct input input)
{
	bool as_warp = crc32(0, input.data, input.len) % WARP_EVERY == 0;
	uint32_t options = take_number(&input, 1), piece_bytes = 1 + take_number(&input, 1);
	bool datagrams = input.len && (*input.data >> 1 & WPL_INPUT_DATAGRAM);
	char *whole = transcribe(input, options, UINT32_MAX, ON_CPU);

	if (!whole)
		return;
	for (const char *line = whole, *end; (end = strchr(line, '\n')); line = end + 1)
		require_json(line, end - line);
	if (as_warp && !(options & SMALL_HEAP))
		require_same(whole, transcribe(input, options, UINT32_MAX, AS_WARP));
	if (!datagrams && (options & (EAGER | SMALL_HEAP)))
		free(transcribe(input, options, piece_bytes, ON_CPU));
	else if (!datagrams)
		require_same(whole, transcribe(input, options, piece_bytes, ON_CPU));
	free(whole);
}
