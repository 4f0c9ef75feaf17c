/* SPDX-License-Identifier: BSD-3-Clause */

/* Each side's line "SSH-version-software comments" (RFC 4253, 4.2). Other lines may come before it.
 */
#ifndef WPL_PROTO_SSH_H
#define WPL_PROTO_SSH_H

#include "message.h"

#define WPL_SSH_LINE_BYTES 256u

WPL_DP_COLD uint32_t wpl_ssh_parse(struct wpl_parser *p, struct wpl_text line)
{
	uint32_t dash = wpl_find_byte(line.data, 4, line.len, '-'), handle, at;
	struct wpl_draft draft;

	if (dash == line.len) {
		p->problems |= WPL_PROTO_MALFORMED;
		return 0;
	}
	handle = wpl_draft_begin(p, &draft, line.len);
	if (!handle)
		return 0;
	at = wpl_draft_add(&draft, line.data, line.len);
	wpl_draft_set(&draft, WPL_BUF_SSH_PROTO, at + 4, dash - 4);
	wpl_draft_set(&draft, WPL_BUF_SSH_SOFTWARE, at + dash + 1,
	              wpl_find_white(line, dash, true) - dash - 1);
	wpl_draft_end(&draft, 0, 0, 0);
	return handle;
}

/* `mark` counts the lines, which are cut at their limit. */
WPL_DP enum wpl_parsed wpl_ssh_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_proto_input *in)
{
	uint32_t room = WPL_SSH_LINE_BYTES - side->pending_len, len = wpl_min(in->len, room), end;
	struct wpl_text line;

	if (side->message || in->gap || side->mark == WPL_SSH_LINE_BYTES) {
		side->state = WPL_SIDE_STOPPED;
		return WPL_PARSED_STEP;
	}
	if (!len)
		return WPL_PARSED_ALL;
	end = wpl_find_byte(in->data, 0, len, '\n');
	if (end == len && len < room) {
		if (!wpl_pending_add(p, side, in->data, len))
			side->state = WPL_SIDE_STOPPED;
		wpl_consume(in, len);
		return WPL_PARSED_STEP;
	}
	line = wpl_gather_last(p, side, in, end);
	wpl_consume(in, end < len);
	side->mark++;
	if (line.len > 4 && wpl_alike(line.data, WPL_TEXT("SSH-")))
		side->message = wpl_ssh_parse(p, line);
	wpl_pending_drop(p, side);
	return side->message
	               ? wpl_yield(p, side, side->message, WPL_UNIT_SSH_BANNER, WPL_UNIT_FIRST)
	               : WPL_PARSED_STEP;
}

#endif
