/* SPDX-License-Identifier: BSD-3-Clause */

#include "script.h"

#include <stdlib.h>

#include "proto/details.h"
#include "proto/heap.h"

#define HEAP_BYTES (64u << 20)
/* Behind each input's slack, where AddressSanitizer lets nothing be read. */
#define GUARD_BYTES 16u
#define PADDING_BYTES (WPL_HEAP_SLACK + GUARD_BYTES)

static void *checked(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

/* Arrays double when their size passes a power of two. */
static void *grow(void *array, size_t bytes, size_t more)
{
	size_t room = 4096;

	while (room < bytes)
		room *= 2;
	if (array && bytes + more <= room)
		return array;
	while (room < bytes + more)
		room *= 2;
	return checked(realloc(array, room));
}

struct stage *stage_create(void)
{
	struct stage *stage = checked(calloc(1, sizeof(*stage)));

	stage->config = (struct wpl_proto_config){
		.wanted = UINT64_MAX,
		.heap_bytes = HEAP_BYTES,
		.body_bytes = {WPL_PROTO_DEFAULT_BODY_BYTES, WPL_PROTO_DEFAULT_BODY_BYTES},
	};
	return stage;
}

void stage_destroy(struct stage *stage)
{
	free(stage->flows);
	free(stage->cues);
	free(stage->bytes);
	free(stage->notes);
	free(stage);
}

size_t script_flow(struct stage *stage, uint32_t room)
{
	stage->flows =
		grow(stage->flows, stage->n_flows * sizeof(struct flow), sizeof(struct flow));
	stage->flows[stage->n_flows] = (struct flow){
		.notes = stage->notes_bytes, .room = room, .first_cue = (uint32_t)stage->n_cues};
	stage->notes_bytes += (room + 7) & ~7u;
	return stage->n_flows++;
}

/* Other bytes follow each input, so that a parser which reads on does not find the right ones. */
void script_input(struct stage *stage, struct wpl_proto_input input)
{
	stage->cues = grow(stage->cues, stage->n_cues * sizeof(struct cue), sizeof(struct cue));
	stage->cues[stage->n_cues++] = (struct cue){(uint32_t)stage->n_bytes, input.len, input.gap,
	                                            input.direction, input.flags};
	stage->flows[stage->n_flows - 1].n_cues++;
	stage->bytes = grow(stage->bytes, stage->n_bytes, input.len + PADDING_BYTES);
	if (input.len)
		memcpy(stage->bytes + stage->n_bytes, input.data, input.len);
	memset(stage->bytes + stage->n_bytes + input.len, '\n', PADDING_BYTES);
	stage->n_bytes += input.len + PADDING_BYTES;
}

static bool all_blocks_are_free(const struct stage *stage)
{
	const struct wpl_heap *heap = (const struct wpl_heap *)stage->heap;
	struct wpl_parser parser = {.heap = stage->heap};
	uint64_t units = heap->loose;

	for (uint32_t size = 0; size < WPL_HEAP_SIZES; size++)
		for (uint32_t stack = 0; stack < WPL_HEAP_STACKS; stack++)
			for (uint32_t handle = (uint32_t)heap->stacks[size][stack];
			     handle && units <= heap->cut;
			     handle = *wpl_block_link(&parser, handle))
				units += 1u << size;
	return units == heap->cut;
}

bool stage_play(struct stage *stage, enum player player)
{
	bool played = player != ON_GPU;

	free(stage->notes);
	stage->notes = checked(calloc(1, stage->notes_bytes + 1));
	stage->heap = checked(calloc(1, stage->config.heap_bytes));
	for (size_t i = 0; player != ON_GPU && i < stage->n_cues; i++)
		wpl_heap_forbid(stage->bytes + stage->cues[i].at + stage->cues[i].len +
		                        WPL_HEAP_SLACK,
		                GUARD_BYTES);
	if (player == ON_CPU)
		play_on_cpu(stage);
	else if (player == AS_WARP)
		play_as_warp(stage);
#if WPL_HAVE_CUDA
	else
		played = (stage->kernel_ms = play_on_gpu(stage)) >= 0;
#endif
	played = played && all_blocks_are_free(stage);
	wpl_heap_allow(stage->bytes, stage->n_bytes);
	wpl_heap_allow(stage->heap, stage->config.heap_bytes);
	free(stage->heap);
	for (size_t i = 0; i < stage->n_flows; i++)
		played = played && stage->flows[i].outcome.noted != UINT32_MAX;
	return played;
}

const struct note *stage_note(const struct stage *stage, size_t flow, const struct note *before)
{
	const uint8_t *first = stage->notes + stage->flows[flow].notes;
	const uint8_t *next = before ? (const uint8_t *)before + note_bytes(before->len) : first;

	return next < first + stage->flows[flow].outcome.noted ? (const struct note *)next : NULL;
}

static void print_bytes(FILE *out, const uint8_t *bytes, uint32_t len)
{
	putc_unlocked('"', out);
	for (uint32_t i = 0; i < len; i++) {
		if (bytes[i] == '\r' || bytes[i] == '\n')
			fputs_unlocked(bytes[i] == '\r' ? "\\r" : "\\n", out);
		else if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '"' || bytes[i] == '\\')
			fprintf(out, "\\u%04x", bytes[i]);
		else
			putc_unlocked(bytes[i], out);
	}
	putc_unlocked('"', out);
}

char *stage_transcript(const struct stage *stage, size_t flow)
{
	static const char *const kinds[] = {"head",         "body", "end",    "dns", "hello",
	                                    "certificates", "end",  "banner", "file"};
	uint32_t before = NOTE_UNIT, flags = 0;
	char *text;
	size_t len;
	FILE *out = checked(open_memstream(&text, &len));

	for (const struct note *note = NULL; (note = stage_note(stage, flow, note));
	     before = note->what) {
		const struct wpl_unit *unit = (const struct wpl_unit *)(note + 1);

		if (before < WPL_BUFFERS)
			putc(before == note->what ? ',' : ']', out);
		if (note->what == NOTE_UNIT) {
			flags = unit->flags;
			fprintf(out,
			        "{\"unit\":\"%s\",\"direction\":%u,\"tx\":%u,\"flags\":%u,"
			        "\"version\":%u,\"seen\":%u",
			        kinds[unit->kind], unit->direction, unit->tx, flags, unit->version,
			        unit->body_seen);
		} else if (note->what == NOTE_DETAILS) {
			fputs(",\"eve\":{\"\":0", out);
			if (flags & WPL_UNIT_LOG)
				wpl_details_format_record(out, note + 1, note->len);
			else
				wpl_details_format(out, note + 1, note->len);
			fputs("}}\n", out);
		} else {
			if (before != note->what)
				fprintf(out, ",\"%s\":[", wpl_buffers[note->what].name);
			print_bytes(out, (const uint8_t *)(note + 1), note->len);
		}
	}
	fclose(out);
	return text;
}
