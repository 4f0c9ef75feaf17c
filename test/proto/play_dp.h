/* SPDX-License-Identifier: BSD-3-Clause */

/* Playing one flow's script through the parsers, by a group, and noting all that comes out. */
#ifndef TEST_PROTO_PLAY_DP_H
#define TEST_PROTO_PLAY_DP_H

#include "play.h"
#include "proto/proto.h"

struct notebook {
	uint8_t *notes;
	uint32_t used, room;
	bool overflowed;
};

/* Returns where its bytes go, or NULL. */
WPL_DP uint8_t *note(struct notebook *book, uint32_t what, uint32_t len)
{
	struct note *entry = (struct note *)(book->notes + book->used);

	book->overflowed = book->overflowed || note_bytes(len) > book->room - book->used;
	if (book->overflowed)
		return NULL;
	entry->what = what;
	entry->len = len;
	book->used += note_bytes(len);
	return (uint8_t *)(entry + 1);
}

WPL_DP void note_unit(struct notebook *book, const struct wpl_parser *p)
{
	uint8_t *to = note(book, NOTE_UNIT, sizeof(p->unit));

	if (to)
		*(struct wpl_unit *)to = p->unit;
	for (uint32_t buffer = 0; buffer < WPL_BUFFERS; buffer++)
		for (struct wpl_bytes bytes = wpl_unit_buffer(&p->unit, buffer);
		     bytes.data && (p->unit.fresh & WPL_BUF_BIT(buffer));
		     bytes = wpl_unit_another(&p->unit, bytes))
			if ((to = note(book, buffer, bytes.len)))
				wpl_copy_bytes(to, bytes.data, bytes.len);
	if ((to = note(book, NOTE_DETAILS, wpl_details_bytes(p))))
		wpl_details_write(p, to);
}

/* The parser is opened anew for each input and after each pause, as a job does. */
WPL_DP void play(const struct stage *stage, struct flow *flow, struct wpl_near *near)
{
	struct notebook book = {stage->notes + flow->notes, 0, flow->room, false};
	struct outcome outcome = {0, 0, 0, 0, 0, 0};
	struct wpl_parser p;

	for (uint32_t i = flow->first_cue; i < flow->first_cue + flow->n_cues; i++) {
		struct cue cue = stage->cues[i];
		struct wpl_proto_input in = {stage->bytes + cue.at, cue.len, cue.gap, cue.direction,
		                             cue.flags};
		enum wpl_parsed parsed;

		do {
			wpl_parser_open(&p, stage->heap, &stage->config, &flow->state);
			p.near = near;
			p.in = in;
			while ((parsed = wpl_parser_next(&p)) == WPL_PARSED_UNIT)
				if (flow->room)
					note_unit(&book, &p);
			in = p.in;
			outcome.problems |= p.problems;
			outcome.inflated += p.inflated;
			outcome.pauses += parsed == WPL_PARSED_PAUSE;
			wpl_parser_close(&p, &flow->state);
		} while (parsed == WPL_PARSED_PAUSE);
	}
	wpl_parser_open(&p, stage->heap, &stage->config, &flow->state);
	outcome.proto = p.flow.proto;
	outcome.wanted = wpl_proto_wants(&p.flow, 0) | wpl_proto_wants(&p.flow, 1) << 1;
	outcome.noted = book.overflowed ? UINT32_MAX : book.used;
	wpl_parser_reset(&p);
	wpl_parser_close(&p, &flow->state);
	if (wpl_group_rank() == 0)
		flow->outcome = outcome;
}

#endif
