/* SPDX-License-Identifier: BSD-3-Clause */

/* A packet's job: its views, then its bytes through the window and the parser. */
#ifndef WPL_IDS_JOB_H
#define WPL_IDS_JOB_H

#include "dp/jobs.h"
#include "ids_kinds.h"
#include "ids_unacked.h"
#include "ids_units.h"
#include "modules/flow/apps.h"

#define WPL_IDS_DNS_PORT 53u
#define WPL_IDS_LINE_BYTES 128u
/*
 * A chunk is looked at when it is complete. Since nobody can tell that a message is, it is also
 * looked at after each segment that is likely its last: one shorter than this, if it is pushed or
 * the chunk is still small. That only makes alerts come sooner.
 */
#define WPL_IDS_FULL_SEGMENT_BYTES 1200u
#define WPL_IDS_SMALL_CHUNK_BYTES 2048u

/* The job's words. */
enum {
	WPL_IDS_ARG_BLOCK, /* that holds the input, if the job's own room is too small */
	WPL_IDS_ARG_SLOT,
	WPL_IDS_ARG_SESSION, /* as the slice saw it, which is good enough for a prefetch */
};

/* Make `ends` those of bytes that one side has sent, as far as the flow is understood by now. */
WPL_DP_CALL void wpl_ids_face(struct wpl_ids_work *work, uint32_t side)
{
	const struct wpl_ids_ends *sent = &work->packet.ends;
	struct wpl_ids_ends *ends = &work->ends;
	uint32_t turned = side != sent->direction, proto = work->parser.flow.proto;

	*ends = *sent;
	for (uint32_t end = 0; end < 2 && turned; end++) {
		for (uint32_t word = 0; word < 4; word++)
			ends->addresses[end][word] = sent->addresses[!end][word];
		ends->ports[end] = sent->ports[!end];
	}
	work->side = side;
	ends->direction = side != work->parser.flow.reversed;
	if (ends->flow_id)
		ends->traits = (ends->traits & ~(WPL_IDS_TO_SERVER | WPL_IDS_TO_CLIENT)) |
		               (ends->direction ? WPL_IDS_TO_CLIENT : WPL_IDS_TO_SERVER);
	if (work->state.established)
		ends->traits = (ends->traits & ~WPL_IDS_NOT_ESTABLISHED) | WPL_IDS_ESTABLISHED;
	if (proto > WPL_PROTO_OTHER)
		ends->app = proto == WPL_PROTO_HTTP  ? WPL_APP_HTTP
		            : proto == WPL_PROTO_DNS ? WPL_APP_DNS
		            : proto == WPL_PROTO_TLS ? WPL_APP_TLS
		            : proto == WPL_PROTO_SSH ? WPL_APP_SSH
		                                     : WPL_APP_SMTP;
}

WPL_DP void wpl_ids_face_payload(struct wpl_ids_work *work)
{
	const struct wpl_ids_packet *packet = &work->packet;
	struct wpl_ids_raw raw = {packet->bytes + packet->payload, packet->end - packet->payload, 0,
	                          0, false};

	wpl_ids_face(work, packet->ends.direction);
	work->raw = raw;
	work->growing = false;
}

WPL_DP void wpl_ids_face_window(struct wpl_ids_work *work, uint32_t side)
{
	const struct wpl_ids_window *window = &work->state.windows[side];
	struct wpl_ids_raw raw = {wpl_block(&work->parser, window->block), window->len,
	                          window->start, 0, window->midway};

	wpl_ids_face(work, side);
	/* Bytes on a SYN reach the server's application like any others (RFC 7413). */
	work->ends.traits |=
		WPL_IDS_STREAM | (work->ends.traits & WPL_IDS_SYN ? WPL_IDS_ESTABLISHED : 0);
	work->raw = raw;
}

/* ---- Windows ---- */

/* Run the stream's rules on a side's window, unless that could show nothing new. */
WPL_DP_CALL void wpl_ids_look(struct wpl_ids_work *work, uint32_t side, bool growing)
{
	struct wpl_ids_window *window = &work->state.windows[side];
	uint32_t context;
	bool sighted;

	if (window->len == window->start)
		return;
	wpl_ids_face_window(work, side);
	context = wpl_ids_context(work);
	if (!window->unsettled && window->context == context)
		return;
	work->growing = growing;
	work->put_off = false;
	work->raw.clean = window->context == context ? window->clean : 0;
	window->clean = wpl_ids_search_raw(work, WPL_IDS_GROUP_STREAM) ? (uint16_t)work->raw.clean
	                                                               : window->len;
	sighted = work->sighted;
	wpl_ids_settle(work);
	window->context = context;
	window->unsettled = growing && sighted && work->put_off;
}

/* Begin a chunk, behind the last `keep` bytes. The one before has had its last look. */
WPL_DP_CALL void wpl_ids_turn_over(struct wpl_ids_work *work, uint32_t side, uint32_t keep,
                                   bool midway)
{
	struct wpl_ids_window *window = &work->state.windows[side];
	struct wpl_parser *parser = &work->parser;
	uint32_t block = window->block;

	if (keep < window->len) {
		/* A small block, so that an idle flow holds little. */
		if (!midway)
			block = keep ? wpl_block_take(parser, keep) : 0;
		keep = block ? keep : 0;
		wpl_group_sync();
		wpl_copy_bytes(wpl_block(parser, block),
		               wpl_block(parser, window->block) + window->len - keep, keep);
		wpl_group_sync();
		if (!midway)
			wpl_block_free(parser, &window->block);
		window->block = block;
		window->clean -= (uint16_t)wpl_min(window->clean, window->len - keep);
		window->len = (uint16_t)keep;
	}
	window->start = window->len;
	window->midway = midway;
	wpl_ids_forget(work, WPL_IDS_MARK_IN_CHUNK + side);
}

WPL_DP void wpl_ids_end_message(struct wpl_ids_work *work, uint32_t side, uint32_t keep)
{
	const struct wpl_ids_window *window = &work->state.windows[side];

	if (window->len > wpl_min(window->start, keep)) {
		wpl_ids_look(work, side, false);
		wpl_ids_turn_over(work, side, keep, false);
	}
}

WPL_DP_CALL void wpl_ids_append_stream(struct wpl_ids_work *work, uint32_t side,
                                       const uint8_t *bytes, uint32_t len)
{
	struct wpl_ids_window *window = &work->state.windows[side];

	window->stream_bytes += len;
	if (work->state.fate != WPL_IDS_INSPECTED)
		return;
	while (len) {
		uint32_t part = wpl_min(len, window->start + WPL_IDS_CHUNK_BYTES - window->len);
		uint32_t needed = window->len + part;

		if (!part) {
			wpl_ids_look(work, side, false);
			wpl_ids_turn_over(work, side, WPL_IDS_OVERLAP_BYTES, true);
			continue;
		}
		if (needed > wpl_block_room(window->block) &&
		    !wpl_ids_reserve(work, &window->block, window->len,
		                     needed > WPL_IDS_OVERLAP_BYTES
		                             ? WPL_IDS_OVERLAP_BYTES + WPL_IDS_CHUNK_BYTES
		                             : needed))
			return;
		wpl_copy_bytes(wpl_block(&work->parser, window->block) + window->len, bytes, part);
		wpl_group_sync();
		window->len = (uint16_t)needed;
		window->unsettled = true;
		bytes += part;
		len -= part;
		wpl_ids_spent(work, WPL_IDS_NS_WINDOWS);
	}
}

/* ---- Units ---- */

WPL_DP void wpl_ids_note_unit(struct wpl_ids_work *work)
{
	const struct wpl_unit *unit = &work->parser.unit;
	uint32_t proto = work->parser.flow.proto;

	if (unit->flags & WPL_UNIT_FIRST)
		wpl_ids_forget(work, WPL_IDS_MARK_IN_TRANSACTION + work->side);
	if (unit->body && !unit->body_seen)
		wpl_ids_forget_body(work);
	if (!(unit->flags & WPL_UNIT_LOG))
		return;
	wpl_ids_count(work,
	              proto == WPL_PROTO_HTTP  ? WPL_IDS_HTTP_TRANSACTIONS
	              : proto == WPL_PROTO_DNS ? WPL_IDS_DNS_MESSAGES
	                                       : WPL_IDS_TLS_HANDSHAKES,
	              1);
	if (work->match.image->logged >> proto & 1)
		wpl_ids_raise(work, WPL_NONE, false);
}

/* The stream's rules come first, as in Suricata, since a unit's may need their flowbits. */
WPL_DP_CALL void wpl_ids_take_unit(struct wpl_ids_work *work, uint32_t side)
{
	const struct wpl_parser *parser = &work->parser;
	const struct wpl_unit *unit = &parser->unit;
	bool datagram = parser->in.flags & WPL_INPUT_DATAGRAM;
	bool last = parser->flow.proto == WPL_PROTO_HTTP &&
	            parser->flow.sides[side != parser->flow.reversed].state >= WPL_HTTP_FINISH;

	if (!datagram && (unit->fresh || last))
		wpl_ids_look(work, side, !last);
	wpl_ids_settle(work);
	if (datagram)
		wpl_ids_face_payload(work);
	else
		wpl_ids_face_window(work, side);
	wpl_ids_note_unit(work);
	if (unit->fresh && !work->passes) {
		/* A DNS message is a query or an answer, whoever began the flow. */
		work->ends.direction = unit->direction;
		work->ends.traits = (work->ends.traits & ~(WPL_IDS_TO_SERVER | WPL_IDS_TO_CLIENT)) |
		                    (unit->direction ? WPL_IDS_TO_CLIENT : WPL_IDS_TO_SERVER);
		work->growing = unit->flags & WPL_UNIT_MORE;
		if (!unit->body)
			wpl_keep_step(&work->ctx, wpl_ids_unit_beats(work->job->kind));
		work->unmarked = false;
		wpl_ids_search_unit(work);
		wpl_ids_settle(work);
		if (!work->growing || work->unmarked)
			wpl_ids_forget_body(work);
	}
	if (last)
		wpl_ids_turn_over(work, side, 0, false);
	if (unit->kind == WPL_UNIT_TLS_END && !work->match.image->inspects_encrypted &&
	    work->state.fate == WPL_IDS_INSPECTED && !(parser->in.flags & WPL_INPUT_END)) {
		wpl_ids_end_message(work, !side, 0);
		wpl_ids_end_message(work, side, 0);
		if (work->state.fate == WPL_IDS_INSPECTED)
			work->state.fate = WPL_IDS_ENCRYPTED;
	}
}

/* False if the parser has paused, with the rest in parser.in. */
WPL_DP_CALL bool wpl_ids_feed(struct wpl_ids_work *work, uint32_t side, struct wpl_ids_run run,
                              uint32_t gap, uint32_t flags)
{
	struct wpl_parser *parser = &work->parser;
	const uint16_t *ports = work->packet.ends.ports;
	struct wpl_proto_input in = {run.bytes, run.len, gap, (uint8_t)side, (uint8_t)flags};
	enum wpl_parsed parsed;

	if (ports[0] == WPL_IDS_DNS_PORT || ports[1] == WPL_IDS_DNS_PORT)
		in.flags |= WPL_INPUT_DNS_PORT;
	if (work->input->flags & WPL_IDS_MIDSTREAM)
		in.flags |= WPL_INPUT_MIDSTREAM;
	parser->in = in;
	do {
		uint32_t left = parser->in.len;

		parsed = (enum wpl_parsed)wpl_group_agree(wpl_parser_next(parser));
		wpl_ids_spent(work, WPL_IDS_NS_PARSERS);
		if (!(flags & WPL_INPUT_DATAGRAM) && left > parser->in.len)
			wpl_ids_append_stream(work, side, run.bytes + run.len - left,
			                      left - parser->in.len);
		if (parsed == WPL_PARSED_UNIT)
			wpl_ids_take_unit(work, side);
	} while (parsed == WPL_PARSED_UNIT ||
	         (parsed == WPL_PARSED_PAUSE && (flags & WPL_INPUT_END)));
	parser->unit.message = NULL;
	return parsed != WPL_PARSED_PAUSE;
}

/* A message that begins like a TLS handshake, in a protocol that can ask for one. */
WPL_DP bool wpl_ids_starts_tls(const struct wpl_ids_work *work, uint32_t side,
                               const struct wpl_ids_run *run)
{
	const struct wpl_ids_window *window = &work->state.windows[side];
	uint32_t app = work->packet.ends.app;

	return work->parser.flow.proto <= WPL_PROTO_OTHER && window->len == window->start &&
	       window->stream_bytes && run->bytes[0] == WPL_TLS_HANDSHAKE &&
	       (app == WPL_APP_TLS || app == WPL_APP_SMTP || app == WPL_APP_FTP ||
	        app == work->match.image->mail_apps[0] || app == work->match.image->mail_apps[1]);
}

/* False if the job must come back. The runs then hold what is left. */
WPL_DP bool wpl_ids_take_runs(struct wpl_ids_work *work, uint32_t side)
{
	struct wpl_ids_run *runs = wpl_ids_runs(work->input);

	for (uint32_t i = 0, count = work->head.n_runs; i < count; i++) {
		struct wpl_ids_run run = runs[i];
		uint32_t *reached = &work->state.windows[side].stream_bytes,
			 gap = run.offset - *reached;
		bool done;

		if (!run.bytes)
			continue;
		if (gap)
			wpl_ids_end_message(work, side, 0);
		*reached = run.offset;
		if (run.len && wpl_ids_starts_tls(work, side, &run))
			wpl_parser_reset(&work->parser);
		done = wpl_group_agree(wpl_ids_feed(work, side, run, gap, 0));
		if (wpl_group_rank() == 0) {
			runs[i].bytes = done ? NULL : run.bytes + run.len - work->parser.in.len;
			runs[i].len = work->parser.in.len;
			runs[i].offset = *reached;
		}
		wpl_group_sync();
		if (!done)
			return false;
	}
	return true;
}

WPL_DP_COLD void wpl_ids_end_side(struct wpl_ids_work *work, uint32_t side)
{
	struct wpl_ids_run none = {work->packet.bytes, 0, 0};

	wpl_ids_look(work, side, false);
	wpl_ids_feed(work, side, none, 0, WPL_INPUT_END);
	wpl_ids_turn_over(work, side, 0, false);
}

/* ---- Packets ---- */

/* All rules that read it are tried at once, and nothing is kept. */
WPL_DP_CALL void wpl_ids_inspect_alone(struct wpl_ids_work *work)
{
	wpl_ids_face_payload(work);
	wpl_ids_search_packet(work, true);
	if (work->raw.len && (work->ends.traits & WPL_IDS_TCP))
		wpl_ids_search_raw(work, WPL_IDS_GROUP_STREAM);
	wpl_ids_settle(work);
}

WPL_DP void wpl_ids_inspect_datagram(struct wpl_ids_work *work)
{
	const struct wpl_ids_packet *packet = &work->packet;
	struct wpl_ids_run run = {packet->bytes + packet->payload, packet->end - packet->payload,
	                          0};
	bool dns = run.len && (packet->ends.traits & WPL_IDS_UDP) &&
	           (packet->ends.ports[0] == WPL_IDS_DNS_PORT ||
	            packet->ends.ports[1] == WPL_IDS_DNS_PORT);

	/* The rules on packets come first, and must know the protocol already. */
	if (dns && wpl_dns_is_plausible(run.bytes, run.len))
		work->parser.flow.proto = WPL_PROTO_DNS;
	wpl_ids_inspect_alone(work);
	if (dns)
		wpl_ids_feed(work, packet->ends.direction, run, 0, WPL_INPUT_DATAGRAM);
}

WPL_DP bool wpl_ids_likely_last(const struct wpl_ids_work *work, uint32_t side)
{
	const struct wpl_ids_packet *packet = &work->packet;
	const struct wpl_ids_window *window = &work->state.windows[side];

	return packet->l4 && packet->end - packet->payload < WPL_IDS_FULL_SEGMENT_BYTES &&
	       ((packet->bytes[packet->l4 + 13] & WPL_IDS_FLAG_PUSH) ||
	        (uint32_t)(window->len - window->start) <= WPL_IDS_SMALL_CHUNK_BYTES);
}

/* False if the job must come back. */
WPL_DP bool wpl_ids_inspect_segment(struct wpl_ids_work *work)
{
	uint32_t flags = work->head.flags, side = work->packet.ends.direction;
	bool reads = work->state.fate == WPL_IDS_INSPECTED,
	     brings = work->head.n_runs && work->state.fate != WPL_IDS_ENCRYPTED, done;

	if (brings &&
	    (work->parser.flow.proto != WPL_PROTO_HTTP ||
	     work->parser.flow.sides[side == work->parser.flow.reversed].state == WPL_HTTP_IDLE))
		wpl_ids_end_message(work, !side, WPL_IDS_MEMORY_BYTES);
	else if (brings)
		wpl_ids_look(work, !side, true);
	if (!(flags & (WPL_IDS_GHOST | WPL_IDS_BEGUN))) {
		if (reads && (flags & (WPL_IDS_STREAMED | WPL_IDS_EARLIER)) != WPL_IDS_STREAMED) {
			wpl_ids_inspect_alone(work);
		} else {
			/* These join the stream's first candidates, so that both keep one order. */
			wpl_ids_face_payload(work);
			wpl_ids_search_packet(work, reads);
		}
	}
	done = !brings || wpl_ids_take_runs(work, side);
	/* A reset that the receiver ignores must not cut a match in two. */
	if (work->match.image->prevents)
		flags &= ~(uint32_t)WPL_IDS_RESETS;
	if (done && (flags & WPL_IDS_RESETS))
		wpl_ids_end_message(work, !side, WPL_IDS_MEMORY_BYTES);
	if (done && (flags & WPL_IDS_CLOSES))
		wpl_ids_end_side(work, side);
	else if (done && (flags & WPL_IDS_RESETS))
		wpl_ids_end_message(work, side, WPL_IDS_MEMORY_BYTES);
	else if (done && brings && (work->match.image->prevents || wpl_ids_likely_last(work, side)))
		wpl_ids_look(work, side, true);
	if (work->n_candidates) {
		wpl_ids_face_payload(work);
		wpl_ids_settle(work);
	}
	return done;
}

/* ---- Sessions ---- */

WPL_DP void wpl_ids_open(struct wpl_ids_work *work, uint32_t handle)
{
	struct wpl_parser *parser = &work->parser;
	const struct wpl_ids_session *session =
		(const struct wpl_ids_session *)wpl_block(parser, handle);

	wpl_group_sync();
	if (handle) {
		WPL_COPY_OBJECT(&work->state, &session->state);
		WPL_COPY_OBJECT(&parser->flow, &session->parsed);
	} else {
		memset(&work->state, 0, sizeof(work->state));
		memset(&parser->flow, 0, sizeof(parser->flow));
	}
	wpl_parser_begin(parser, parser->heap, &work->match.image->parsing);
	wpl_group_sync();
}

WPL_DP_COLD void wpl_ids_release(struct wpl_ids_work *work)
{
	wpl_parser_reset(&work->parser);
	wpl_block_free(&work->parser, &work->state.windows[0].block);
	wpl_block_free(&work->parser, &work->state.windows[1].block);
	wpl_block_free(&work->parser, &work->state.marks);
	wpl_ids_drop_unacked(work);
	memset(work->state.windows, 0, sizeof(work->state.windows));
	memset(work->state.bodies, 0, sizeof(work->state.bodies));
	work->state.n_marks = work->state.kinds = 0;
}

/* Returns the flow's session, if it has one, having cleared away any other flow's. */
WPL_DP uint32_t wpl_ids_resume(struct wpl_ids_work *work, const struct wpl_ids_slot *slot)
{
	uint32_t handle = slot ? slot->session : 0;

	wpl_ids_open(work, handle);
	if (handle &&
	    (slot->fate & ~WPL_IDS_FATE_BITS) != wpl_ids_fate_word(work->packet.ends.flow_id, 0)) {
		wpl_ids_release(work);
		wpl_block_free(&work->parser, &handle);
		memset(&work->state, 0, sizeof(work->state));
	}
	return handle;
}

/* A flow gets a session once there is something to keep. */
WPL_DP void wpl_ids_close(struct wpl_ids_work *work, struct wpl_ids_slot *slot, uint32_t handle,
                          bool ends)
{
	struct wpl_ids_state *state = &work->state;

	if (!handle && !ends &&
	    (state->n_marks || state->fate || state->unacked || work->parser.flow.proto ||
	     work->head.n_runs))
		handle = wpl_block_take(&work->parser, sizeof(struct wpl_ids_session));
	if (ends)
		wpl_block_free(&work->parser, &handle);
	if (!handle || state->fate == WPL_IDS_BLOCKED)
		wpl_ids_release(work);
	wpl_group_sync();
	if (handle) {
		struct wpl_ids_session *session =
			(struct wpl_ids_session *)wpl_block(&work->parser, handle);

		WPL_COPY_OBJECT(&session->state, state);
		WPL_COPY_OBJECT(&session->parsed, &work->parser.flow);
	}
	if (wpl_group_rank() != 0 || !slot)
		return;
	wpl_store(&slot->session, handle);
	wpl_store(&slot->fate,
	          handle ? wpl_ids_fate_word(work->packet.ends.flow_id, state->fate) : 0);
}

/* The packets that carry a tunnel are judged one by one. */
WPL_DP_COLD void wpl_ids_inspect_outer(struct wpl_ids_work *work)
{
	work->outer = true;
	for (uint32_t level = 0; level + 1 < work->head.n_views; level++) {
		wpl_ids_open(work, 0);
		work->packet = wpl_ids_views(work->input)[level];
		wpl_ids_inspect_alone(work);
		wpl_ids_release(work);
		work->passes = false;
	}
}

WPL_DP void wpl_ids_report(struct wpl_ids_work *work, bool blocked)
{
	const struct wpl_ctx *ctx = &work->ctx;
	struct wpl_pkt *pkt = &work->job->pkt;
	uint32_t problems = work->parser.problems;

	wpl_ids_count(work, WPL_IDS_CANDIDATES, work->tried);
	wpl_ids_count(work, WPL_IDS_BYTES_INFLATED, work->parser.inflated);
	if (problems) {
		wpl_ids_count(work, WPL_IDS_MALFORMED, !!(problems & WPL_PROTO_MALFORMED));
		wpl_ids_count(work, WPL_IDS_NO_MEMORY, !!(problems & WPL_PROTO_NO_MEMORY));
		wpl_ids_count(work, WPL_IDS_TOO_LARGE, !!(problems & WPL_PROTO_TOO_LARGE));
		wpl_ids_count(work, WPL_IDS_BOMBS, !!(problems & WPL_PROTO_BOMB));
	}
	if (wpl_group_rank() != 0 || !work->match.image->prevents || pkt->reason ||
	    (work->head.flags & WPL_IDS_GHOST))
		return;
	if (work->drops)
		wpl_drop(ctx, pkt, WPL_IDS_DROPPED, work->line);
	else if (work->conflicts)
		wpl_drop(ctx, pkt, WPL_IDS_CONFLICT, 0);
	else if (blocked)
		wpl_drop(ctx, pkt, WPL_IDS_FLOW_DROPPED, work->state.line);
	else if (work->failed || (problems & ~WPL_PROTO_MALFORMED))
		wpl_fault(ctx, pkt, WPL_IDS_UNINSPECTED);
}

/* Under prevention: find out whether the receiver could get other bytes than the rules do. */
WPL_DP_CALL void wpl_ids_guard_segment(struct wpl_ids_work *work)
{
	const struct wpl_ids_packet *packet = &work->packet;
	const struct wpl_ids_image *image = work->match.image;
	const uint8_t *tcp = packet->bytes + packet->l4;
	enum wpl_ids_repeat repeat = WPL_IDS_REPEAT_EQUAL;
	bool ambiguous = !packet->ends.flow_id && packet->end > packet->payload;

	if (work->state.fate != WPL_IDS_INSPECTED) {
		wpl_ids_drop_unacked(work);
		return;
	}
	if (work->head.slot && (work->head.flags & WPL_IDS_STREAMED)) {
		if (image->unacked_bytes)
			repeat = wpl_ids_vouch(work);
		/* Most receivers take the urgent byte out of the stream, but not all (RFC 6093). */
		ambiguous = repeat == WPL_IDS_REPEAT_UNKNOWN ||
		            ((tcp[13] & WPL_IDS_FLAG_URGENT) && wpl_be16(tcp + 18) &&
		             !image->trusts_urgent);
	}
	work->conflicts = repeat == WPL_IDS_REPEAT_DIFFERS;
	if (ambiguous)
		work->failed = true;
	wpl_ids_count(work, WPL_IDS_AMBIGUOUS, ambiguous);
}

/* False if the job must come back. */
WPL_DP bool wpl_ids_inspect_flow(struct wpl_ids_work *work)
{
	const struct wpl_ids_packet *packet = &work->packet;
	uint32_t flags = work->head.flags;
	bool done = true;

	work->state.established |= (packet->ends.traits & WPL_IDS_ESTABLISHED) != 0;
	work->passes = work->state.fate == WPL_IDS_LET_PASS;
	if (!(flags & WPL_IDS_BEGUN))
		wpl_ids_count(work,
		              work->state.fate == WPL_IDS_ENCRYPTED ? WPL_IDS_BYTES_ENCRYPTED
		                                                    : WPL_IDS_BYTES,
		              packet->end - packet->payload);
	if (!work->head.slot && packet->ends.flow_id)
		work->parser.problems |= WPL_PROTO_NO_MEMORY;
	if (work->match.image->prevents && (packet->ends.traits & WPL_IDS_TCP) &&
	    !(flags & (WPL_IDS_GHOST | WPL_IDS_BEGUN)))
		wpl_ids_guard_segment(work);
	if (work->conflicts)
		work->state.fate = WPL_IDS_BLOCKED;
	else if (work->head.slot && (packet->ends.traits & WPL_IDS_TCP))
		done = wpl_ids_inspect_segment(work);
	else if (!(flags & WPL_IDS_GHOST))
		wpl_ids_inspect_datagram(work);
	/* What was not inspected must not pass when it is sent again. */
	if (work->match.image->prevents && !work->ctx.frame->forward_on_fault && !work->drops &&
	    (work->failed || (work->parser.problems & ~WPL_PROTO_MALFORMED)))
		work->state.fate = WPL_IDS_BLOCKED;
	return done;
}

/* False if the job must come back. */
WPL_DP_CALL bool wpl_ids_inspect(struct wpl_ids_work *work, WPL_FAR(struct wpl_ids_slot) slot)
{
	const struct wpl_ids_input *input = &work->head;
	bool blocked, done = true;
	uint32_t handle;

	if (!input->n_views) {
		work->parser.problems = WPL_PROTO_NO_MEMORY;
		work->parser.inflated = 0;
		wpl_ids_report(work, false);
		return true;
	}
	if (input->n_views > 1 && !(input->flags & WPL_IDS_BEGUN))
		wpl_ids_inspect_outer(work);
	work->outer = false;
	WPL_COPY_OBJECT(&work->packet, &wpl_ids_views(work->input)[input->n_views - 1]);
	wpl_group_sync();
	handle = wpl_ids_resume(work, slot);
	wpl_ids_spent(work, WPL_IDS_NS_SESSIONS);
	blocked = work->state.fate == WPL_IDS_BLOCKED;
	if (!blocked)
		done = wpl_ids_inspect_flow(work);
	if (work->drops) {
		work->state.fate = WPL_IDS_BLOCKED;
		work->state.line = work->line;
	}
	wpl_ids_close(work, slot, handle, !slot || (done && (input->flags & WPL_IDS_ENDS_FLOW)));
	wpl_group_sync();
	wpl_ids_report(work, blocked);
	if (WPL_ON_GPU && work->ctx.frame->beat_us && work->parser.flow.sides[1].inflater)
		work->job->next_kind = WPL_IDS_KIND_PACKED;
	return done;
}

WPL_DP bool wpl_ids_job(const struct wpl_ctx *ctx, struct wpl_job *job)
{
	const struct wpl_ids_image *image = (const struct wpl_ids_image *)wpl_image(ctx);
	struct wpl_ids_input *input = (struct wpl_ids_input *)wpl_job_data(ctx, job), head;
	uint32_t block = job->args[WPL_IDS_ARG_BLOCK];
	bool leads = wpl_group_rank() == 0, locks, done;
	struct wpl_ids_slot *slot;
	WPL_GROUP_LOCAL(struct wpl_ids_work, work);

	/* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only a warp reads it */
	for (uint32_t at = wpl_group_rank() * WPL_IDS_LINE_BYTES;
	     WPL_GROUP > 1 && at < WPL_IDS_JOB_BYTES; at += WPL_GROUP * WPL_IDS_LINE_BYTES)
		wpl_prefetch_near((const uint8_t *)input + at);
	slot = job->args[WPL_IDS_ARG_SLOT] ? wpl_ids_slot(ctx, image, job->args[WPL_IDS_ARG_SLOT])
	                                   : NULL;
	wpl_prefetch_near(slot ? (const void *)slot : input);
	wpl_group_sync();
	work->counters = wpl_frame_counter(ctx, ctx->stage->first_counter);
	work->generation = ctx->generation->id;
	work->timed = image->profiles;
	if (WPL_UNLIKELY(work->timed))
		work->clock_ns = wpl_clock_ns();
	work->ctx = *ctx;
	work->job = job;
	work->match.image = image;
	work->match.scratch = (struct wpl_ids_scratch *)wpl_worker_scratch(ctx);
	work->hopeful = work->match.over_budget = work->drops = work->passes = work->failed = false;
	work->conflicts = false;
	work->n_candidates = work->tried = work->line = 0;
	work->parser.shard = job->pkt.strand;
	work->parser.heap = wpl_ids_heap(ctx, image);
	work->parser.near = &work->near;
	wpl_prefetch_near(wpl_block(&work->parser, job->args[WPL_IDS_ARG_SESSION]) +
	                  wpl_group_rank() % 2 * WPL_IDS_LINE_BYTES);
	wpl_prefetch_near(&image->groups[wpl_group_rank() % 2]);
	wpl_keep_step(&work->ctx, wpl_ids_beats(job->kind));
	if (block)
		input = (struct wpl_ids_input *)wpl_block(&work->parser, block);
	head = *input;
	work->input = input;
	work->head = head;
	locks = slot && ctx->frame->n_lanes > 1 &&
	        (head.n_views > 1 || (head.flags & WPL_IDS_GHOST));
	if (locks) {
		if (!wpl_group_agree(leads && wpl_compare_swap(&slot->lock, 0, 1)))
			return false;
		wpl_acquire(); /* pairs with the release below, in another lane */
	}

	done = wpl_group_agree(wpl_ids_inspect(work, slot));
	if (leads && locks) {
		wpl_release();
		wpl_store(&slot->lock, 0);
	}
	if (leads && done && slot && (head.flags & WPL_IDS_ENDS_FLOW))
		wpl_ids_slot_give(ctx, image, head.slot);
	if (leads && !done)
		input->flags = head.flags | WPL_IDS_BEGUN;
	wpl_group_rejoin();
	if (done && block)
		wpl_block_free(&work->parser, &block);
	wpl_ids_spent(work, WPL_IDS_NS_SESSIONS);
	wpl_ids_count(work, WPL_IDS_JOBS, work->timed);
	return done;
}

#endif
