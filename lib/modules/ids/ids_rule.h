/* SPDX-License-Identifier: BSD-3-Clause */

/* One whole rule: its checks, its clauses, and what follows from a match. The whole group calls. */
#ifndef WPL_IDS_RULE_H
#define WPL_IDS_RULE_H

#include "dp/output.h"
#include "ids_body.h"

/* Of a packet, in an event. */
#define WPL_IDS_LOGGED_PACKET_BYTES (48u * 1024)

WPL_DP int64_t wpl_ids_flow_field(const struct wpl_ids_work *work, uint32_t field)
{
	uint32_t side = (field == WPL_IDS_SERVER_BYTES) != work->parser.flow.reversed;

	if (field == WPL_IDS_APP) /* a protocol that is not known is neither this one nor another */
		return work->ends.app ? work->ends.app : -1;
	if (field == WPL_IDS_TLS_VERSION)
		return work->parser.unit.version;
	if (field == WPL_IDS_TLS_HELLO)
		return 1 + work->parser.unit.direction;
	return work->state.windows[side].stream_bytes + (int64_t)1; /* Suricata counts the SYN */
}

/* The flowint that is the op's operand, or its number. -1 if that flowint is not set. */
WPL_DP int64_t wpl_ids_flowint_operand(const struct wpl_ids_work *work, const struct wpl_ids_op *op)
{
	const struct wpl_ids_mark *mark;

	if (!op->varies)
		return (int64_t)op->value;
	mark = wpl_ids_mark(work, WPL_IDS_MARK_INT, op->size);
	return mark ? (int64_t)mark->value : -1;
}

WPL_DP bool wpl_ids_check(struct wpl_ids_work *work, const struct wpl_ids_op *op)
{
	const struct wpl_ids_mark *mark;
	bool holds;

	if (op->code <= WPL_IDS_OP_BITS && op->slot < WPL_IDS_APP)
		return wpl_ids_field_matches(op, wpl_ids_field(&work->packet, op));
	work->put_off = true;
	if (op->code <= WPL_IDS_OP_BITS)
		return wpl_ids_field_matches(op, wpl_ids_flow_field(work, op->slot));
	if (op->code == WPL_IDS_OP_FLOWBIT) {
		mark = wpl_ids_mark(work, WPL_IDS_MARK_BIT, op->data);
		holds = mark && mark->value;
	} else {
		int64_t operand = wpl_ids_flowint_operand(work, op);

		mark = wpl_ids_mark(work, WPL_IDS_MARK_INT, op->data);
		holds = mark && operand >= 0 &&
		        wpl_ids_compare(op->compare, mark->value, (uint64_t)operand);
	}
	return work->ends.flow_id && holds == !(op->flags & WPL_IDS_NOT);
}

WPL_DP bool wpl_ids_checks_hold(struct wpl_ids_work *work, const struct wpl_ids_op *ops,
                                uint32_t count)
{
	bool any = false;

	for (const struct wpl_ids_op *op = ops; op < ops + count; op++) {
		any = any || wpl_ids_check(work, op);
		if (op->flags & WPL_IDS_OR)
			continue;
		if (!any)
			return false;
		any = false;
	}
	return true;
}

/* A match must not lie wholly in the bytes kept from before, where it has been found already. */
WPL_DP bool wpl_ids_raw_matches(struct wpl_ids_work *work, const struct wpl_ids_rule *rule,
                                const struct wpl_ids_op *clause)
{
	struct wpl_ids_match *match = &work->match;
	struct wpl_ids_raw raw = work->raw;
	bool plain = rule->flags & WPL_IDS_PLAIN;

	if (rule->flags & WPL_IDS_ON_PACKET)
		return wpl_ids_clause_matches(match, clause,
		                              work->packet.bytes + work->packet.payload,
		                              work->packet.end - work->packet.payload);
	if (!raw.start || (rule->flags & WPL_IDS_ANCHORED))
		return !raw.midway && raw.len > raw.start &&
		       wpl_ids_clause_matches(match, clause, raw.bytes + raw.start,
		                              raw.len - raw.start);
	if (plain && !wpl_ids_clause_matches(match, clause, raw.bytes, raw.len))
		return false;
	if (wpl_ids_clause_matches(match, clause, raw.bytes + raw.start, raw.len - raw.start))
		return true;
	return (plain || wpl_ids_clause_matches(match, clause, raw.bytes, raw.len)) &&
	       !wpl_ids_clause_matches(match, clause, raw.bytes, raw.start);
}

WPL_DP bool wpl_ids_clauses_match(struct wpl_ids_work *work, const struct wpl_ids_rule *rule,
                                  const struct wpl_ids_op *ops)
{
	const struct wpl_unit *unit = &work->parser.unit;
	struct wpl_ids_match *match = &work->match;
	bool matches = true;

	match->steps = match->image->budget;
	match->decoded_len = 0;
	match->foothold = 0;
	for (uint32_t i = rule->clauses; i < rule->effects && matches; i += ops[i].size + 1) {
		uint32_t source = ops[i].slot;

		if (source == WPL_IDS_RAW) {
			matches = wpl_ids_raw_matches(work, rule, &ops[i]);
		} else if (source == WPL_IDS_DECODED) {
			matches = wpl_ids_clause_matches(match, &ops[i], match->scratch->decoded,
			                                 match->decoded_len);
		} else {
			struct wpl_bytes bytes = wpl_unit_buffer(unit, source);

			while (bytes.data &&
			       !(wpl_ids_is_eager_body(work, bytes)
			                 ? wpl_ids_body_matches(work, &ops[i])
			                 : wpl_ids_clause_matches(match, &ops[i], bytes.data,
			                                          bytes.len)))
				bytes = wpl_unit_another(unit, bytes);
			matches = bytes.data;
		}
	}
	if (match->over_budget) {
		wpl_ids_count(work, WPL_IDS_OVER_BUDGET, 1);
		work->failed = true;
		match->over_budget = false;
	}
	return matches;
}

WPL_DP void wpl_ids_apply(struct wpl_ids_work *work, const struct wpl_ids_op *op)
{
	uint32_t kind = op->code == WPL_IDS_OP_SET_FLOWBIT ? WPL_IDS_MARK_BIT : WPL_IDS_MARK_INT;
	const struct wpl_ids_mark *mark = wpl_ids_mark(work, kind, op->data);
	uint32_t value = mark ? (uint32_t)mark->value : 0;
	int64_t operand = kind == WPL_IDS_MARK_INT ? wpl_ids_flowint_operand(work, op) : 1;

	if (operand < 0 || (!mark && op->compare == WPL_IDS_UNSET))
		return;
	if (op->compare == WPL_IDS_SET)
		value = (uint32_t)operand;
	else if (op->compare >= WPL_IDS_ADD)
		value += (uint32_t)(op->compare == WPL_IDS_ADD ? operand : -operand);
	else
		value = op->compare == WPL_IDS_TOGGLE && !value;
	wpl_ids_set_mark(work, kind, op->data, value);
}

WPL_DP_COLD void wpl_ids_write_event(struct wpl_ids_work *work, uint32_t number, bool blocked)
{
	const struct wpl_ids_input *input = work->input;
	const struct wpl_parser *parser = &work->parser;
	struct wpl_ids_event event = {
		work->ends,          number, work->outer ? 0 : wpl_details_bytes(parser), 0,
		work->job->pkt.link, blocked};
	uintptr_t body = 0;

	if (work->match.image->logs_packets && number != WPL_NONE)
		event.packet_bytes = wpl_min(input->packet_bytes, WPL_IDS_LOGGED_PACKET_BYTES);
	if (wpl_group_rank() == 0)
		body = (uintptr_t)wpl_event_begin(&work->ctx, &work->job->pkt,
		                                  (uint32_t)sizeof(event) + event.details_bytes +
		                                          event.packet_bytes);
	body = wpl_group_from64(body, 0);
	if (!body)
		return;
	if (event.details_bytes)
		wpl_details_write(parser, (uint8_t *)body + sizeof(event));
	wpl_copy_bytes((uint8_t *)body + sizeof(event) + event.details_bytes,
	               wpl_ids_views(work->input)->bytes - input->link_bytes, event.packet_bytes);
	wpl_group_sync();
	if (wpl_group_rank() == 0) {
		*(struct wpl_ids_event *)body = event;
		wpl_event_end((void *)body);
	}
}

/* An alert; or with WPL_NONE for a rule, the record of the parser's transaction. */
WPL_DP void wpl_ids_raise(struct wpl_ids_work *work, uint32_t number, bool blocked)
{
	wpl_ids_write_event(work, number, blocked);
	wpl_group_rejoin();
}

WPL_DP enum wpl_ids_passage wpl_ids_gates(const struct wpl_ids_work *work,
                                          const struct wpl_ids_rule *rule)
{
	const struct wpl_ids_image *image = work->match.image;
	uint32_t passage = WPL_IDS_PASSED;

	if (rule->gates == rule->n_ops || image->host_gates)
		return WPL_IDS_PASSED;
	if (wpl_group_rank() == 0) {
		struct wpl_ids_trackers trackers = {
			image, (struct wpl_ids_bucket *)wpl_shared_state(&work->ctx),
			work->ctx.frame->ordered ? 0 : work->ctx.frame->hash_key,
			work->job->pkt.time_ns, 0};

		passage = wpl_ids_pass_gates(&trackers, rule, &work->ends);
		if (trackers.evicted)
			wpl_count(&work->ctx, WPL_IDS_TRACKERS_EVICTED, trackers.evicted);
	}
	return (enum wpl_ids_passage)wpl_group_agree(passage);
}

WPL_DP_COLD void wpl_ids_act(struct wpl_ids_work *work, uint32_t number)
{
	const struct wpl_ids_image *image = work->match.image;
	const struct wpl_ids_rule *rule = wpl_ids_rule(image, number);
	enum wpl_ids_passage passage = wpl_ids_gates(work, rule);
	bool drops = rule->action == WPL_IDS_DROP && image->prevents;
	bool quiet = (rule->flags & WPL_IDS_SILENT) || rule->action == WPL_IDS_PASS;

	if (passage == WPL_IDS_NO_MATCH)
		return;
	if (wpl_group_rank() == 0 && !image->counts_tries)
		wpl_hit(&work->ctx, number);
	wpl_ids_count(work, WPL_IDS_MATCHES, 1);
	for (uint32_t i = rule->effects; i < rule->gates && work->ends.flow_id; i++)
		wpl_ids_apply(work, &wpl_ids_ops(image, rule)[i]);
	if (rule->action == WPL_IDS_PASS) {
		/* As in Suricata, a match in a single packet lets only that packet pass. */
		work->passes = true;
		if (rule->flags & WPL_IDS_ON_PACKET ? rule->traits & WPL_IDS_FIRST
		                                    : (rule->flags & WPL_IDS_ON_UNIT) ||
		                                              (work->ends.traits & WPL_IDS_STREAM))
			work->state.fate = WPL_IDS_LET_PASS;
	}
	if (drops && passage >= WPL_IDS_MUTED && !work->drops) {
		work->drops = true;
		work->line = rule->line;
	}
	if (quiet ? image->host_gates && rule->gates != rule->n_ops : passage == WPL_IDS_PASSED)
		wpl_ids_raise(work, number, drops);
}

/* Try a rule whose screen has been passed. */
WPL_DP void wpl_ids_try_rule(struct wpl_ids_work *work, uint32_t number)
{
	const struct wpl_ids_image *image = work->match.image;
	const struct wpl_ids_rule *rule = wpl_ids_rule(image, number);
	const struct wpl_ids_op *ops = wpl_ids_ops(image, rule);
	uint32_t flags = rule->flags;
	uint32_t scope =
		(flags & WPL_IDS_ON_UNIT ? WPL_IDS_MARK_IN_TRANSACTION : WPL_IDS_MARK_IN_CHUNK) +
		work->side;
	bool recurs = !(flags & WPL_IDS_ON_PACKET) && (work->ends.traits & WPL_IDS_STREAM);

	/* Waiting for the rest would let the packet through that a drop rule is to stop. */
	if (recurs && work->growing && (flags & WPL_IDS_FICKLE) &&
	    !(image->prevents && rule->action != WPL_IDS_ALERT)) {
		work->put_off = true;
		return;
	}
	work->tried++;
	if (WPL_UNLIKELY(image->counts_tries)) {
		if (wpl_group_rank() == 0)
			wpl_hit(&work->ctx, number);
		wpl_group_sync();
	}
	if (!wpl_ids_checks_hold(work, ops, rule->clauses) ||
	    (recurs && wpl_ids_mark(work, scope, rule->id)) ||
	    !wpl_ids_header_matches(image, rule, &work->ends) ||
	    !wpl_ids_clauses_match(work, rule, ops))
		return;
	if (recurs && (work->growing || (flags & WPL_IDS_BOTH_PHASES)))
		wpl_ids_set_mark(work, scope, rule->id, 1);
	wpl_ids_act(work, number);
}

#endif
