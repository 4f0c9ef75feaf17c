/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Intrusion detection and prevention, with Suricata's and Snort's rules.
 *
 * A slice only copies: each packet that a rule could match gets a job (dp/jobs.h), with its headers
 * and the stream bytes that it has made available. A flow's jobs run in order and flows side by
 * side, a group of threads on each, so a slow flow delays no other. A job feeds the parsers, runs
 * each buffer through the literals of its group of rules, and tries the rules that this leaves.
 * Only where rules may drop does a packet wait for its job.
 *
 *   ids_job.h      windows, units and sessions      ids_search.h    from buffers to candidates
 *   ids_rule.h     one rule, and its consequences   ids_clause.h    one buffer of a rule
 *   ids_header.h   addresses, ports and fields      ids_trackers.h  thresholds and xbits
 *   ids_unacked.h  bytes that are sent again        ids_kinds.h     which jobs run in step
 *   ids_units.h    the buffers of a unit            ids_body.h      a body that grows
 *
 * A flow costs a slot, and once it has carried bytes 0.5 KiB and up to 8 KiB for each direction,
 * besides what its parser gathers. Packets that carry a tunnel are matched without any state.
 */
#ifndef WPL_IDS_DP_H
#define WPL_IDS_DP_H

#include "ids_job.h"
#include "modules/flow/flow.h"

/* The flow's word: its slot plus 1, the lane that owns that, and whether the server has sent. */
#define WPL_IDS_WORD_SLOT 0x7fffffffu
#define WPL_IDS_WORD_ANSWERED 0x80000000u
/* For a visit instead: it is the first in its direction. */
#define WPL_IDS_WORD_FIRST WPL_IDS_WORD_ANSWERED

/* The level whose flow the packet's job works on: the innermost that is IP. WPL_NONE for none. */
WPL_DP uint32_t wpl_ids_innermost(const struct wpl_ctx *ctx, uint32_t index)
{
	for (uint32_t level = ctx->slice->visits->n_levels; level--;) {
		const struct wpl_visit *visit = wpl_visit_at(ctx, index, level);

		if (visit->view && visit->view->hdr.ip_version)
			return level;
	}
	return WPL_NONE;
}

WPL_DP uint32_t wpl_ids_transport_traits(const struct wpl_headers *hdr)
{
	if ((hdr->flags & (WPL_HDR_L4 | WPL_HDR_FRAGMENT)) != WPL_HDR_L4)
		return 0;
	return (hdr->flags & WPL_HDR_PORTS ? WPL_IDS_PORTS : 0) |
	       (hdr->proto == 6    ? WPL_IDS_TCP | (hdr->tcp_flags & 2 ? WPL_IDS_SYN : 0)
	        : hdr->proto == 17 ? WPL_IDS_UDP
	        : hdr->proto == (hdr->ip_version == 4 ? 1 : 58) ? WPL_IDS_ICMP
	                                                        : 0);
}

/* Suricata knows flows only of ICMP, TCP, UDP, ESP, ICMPv6 and SCTP. */
WPL_DP bool wpl_ids_has_flows(uint32_t proto)
{
	return proto == 1 || proto == 6 || proto == 17 || proto == 50 || proto == 58 ||
	       proto == 132;
}

WPL_DP_CALL void wpl_ids_describe(const struct wpl_pkt *pkt, const struct wpl_visit *visit,
                                  bool first, struct wpl_ids_packet *packet)
{
	const struct wpl_headers *hdr = &visit->view->hdr;
	struct wpl_ids_ends *ends = &packet->ends;
	uint32_t traits = wpl_ids_transport_traits(hdr),
		 end = hdr->end > hdr->l3 ? hdr->end - hdr->l3 : 0;
	bool ghost = pkt->flags & WPL_PKT_GHOST;

	if (ghost)
		traits = hdr->proto == 6 ? WPL_IDS_TCP | WPL_IDS_PORTS : 0;
	packet->bytes = visit->view->data + hdr->l3;
	packet->end = end;
	packet->l4 = traits && !ghost ? hdr->l4 - hdr->l3 : 0;
	/* As in Suricata, a fragment's bytes are read only in the whole datagram. */
	packet->payload = ghost || (hdr->flags & WPL_HDR_FRAGMENT) || hdr->l4 <= hdr->l3
	                          ? end
	                          : wpl_min(end, (traits ? hdr->payload : hdr->l4) - hdr->l3);
	packet->fragment =
		hdr->ip_version == 4 && end >= 20 ? (uint16_t)wpl_be16(packet->bytes + 6) : 0;
	packet->completer = 0;
	if (WPL_UNLIKELY(!visit->level && (pkt->views & WPL_VIEW_REASSEMBLED)) &&
	    hdr->ip_version == 4)
		packet->completer = wpl_be16(pkt->data + pkt->hdr.l3 + 6) & 0x1fff;
	/* The receiver ignores what lies behind UDP's own length. */
	if (traits & WPL_IDS_UDP) {
		uint32_t own_end = packet->l4 + wpl_be16(packet->bytes + packet->l4 + 4);

		packet->end = own_end >= packet->payload ? wpl_min(end, own_end) : end;
	}

	traits |= (hdr->ip_version == 4 ? WPL_IDS_V4 : WPL_IDS_V6) |
	          (wpl_ids_is_rare(hdr->proto) ? WPL_IDS_RARE_PROTO : 0) |
	          (first || !visit->flow || !wpl_ids_has_flows(hdr->proto) ? WPL_IDS_FIRST : 0) |
	          (!visit->level && (pkt->views & WPL_VIEW_REASSEMBLED) ? WPL_IDS_DEFRAGMENTED
	                                                                : WPL_IDS_NOT_DEFRAGMENTED);
	if (visit->flow)
		traits |= (visit->to_client ? WPL_IDS_TO_CLIENT : WPL_IDS_TO_SERVER) |
		          (visit->flags & WPL_VISIT_ESTABLISHED ? WPL_IDS_ESTABLISHED
		                                                : WPL_IDS_NOT_ESTABLISHED);
	for (uint32_t word = 0; word < 4; word++) {
		ends->addresses[0][word] = hdr->src[word];
		ends->addresses[1][word] = hdr->dst[word];
	}
	ends->flow_id = visit->flow ? wpl_flow_id(visit->flow) : 0;
	ends->ports[0] = hdr->sport;
	ends->ports[1] = hdr->dport;
	ends->traits = (uint16_t)traits;
	ends->app = visit->flow ? visit->app : 0;
	ends->vlan[0] = hdr->vlan[0] & 0xfff;
	ends->vlan[1] = hdr->vlan[1] & 0xfff;
	ends->proto = hdr->proto;
	ends->direction = visit->flow && visit->to_client;
}

/* ---- Which packets need a job ---- */

/* What a packet's own headers say about that. */
enum wpl_ids_need {
	WPL_IDS_NEEDS_NOTHING,
	WPL_IDS_NEEDS_SESSION, /* a job if its flow has a slot */
	WPL_IDS_NEEDS_READING, /* a job, unless its flow is encrypted */
	WPL_IDS_NEEDS_JOB,
	WPL_IDS_NEEDS_BYTES, /* it has its job, whose input lacks only the packet's bytes */
};

WPL_DP enum wpl_ids_need wpl_ids_need_of(const struct wpl_ctx *ctx, uint32_t index, uint32_t level)
{
	const struct wpl_ids_image *image = (const struct wpl_ids_image *)wpl_image(ctx);
	const struct wpl_visit *visit = wpl_visit_at(ctx, index, level);
	const struct wpl_pkt *pkt = &ctx->slice->pkts[index];
	struct wpl_ids_packet packet;

	if (pkt->flags & WPL_PKT_GHOST)
		return visit->span ? WPL_IDS_NEEDS_JOB : WPL_IDS_NEEDS_SESSION;
	if (!wpl_pkt_is_here(ctx, pkt))
		return WPL_IDS_NEEDS_NOTHING;
	wpl_ids_describe(pkt, visit, visit->to_client || (visit->flags & WPL_VISIT_NEW), &packet);
	if (level || wpl_ids_may_match_empty(image, &packet))
		return WPL_IDS_NEEDS_JOB;
	if (packet.end > packet.payload || (visit->flow && visit->span))
		return image->prevents ? WPL_IDS_NEEDS_JOB : WPL_IDS_NEEDS_READING;
	return image->prevents || (visit->flags & (WPL_VISIT_FIN | WPL_VISIT_RESET))
	               ? WPL_IDS_NEEDS_SESSION
	               : WPL_IDS_NEEDS_NOTHING;
}

/* Give the flow a slot if it needs one, and tell its visits. */
WPL_DP void wpl_ids_visit_flow(const struct wpl_ctx *ctx, struct wpl_visit *first,
                               struct wpl_ids_plan *plan)
{
	const struct wpl_ids_image *image = (const struct wpl_ids_image *)wpl_image(ctx);
	struct wpl_visit *visit;
	bool wanted = false, answered = false;
	uint32_t word, slot;

	for (visit = first; visit; visit = wpl_visit_next(visit)) {
		wanted |= plan->levels[visit->index] == visit->level &&
		          plan->needs[visit->index] >= WPL_IDS_NEEDS_READING;
		answered |= visit->to_client;
	}
	wpl_flow_enter(first, WPL_SLOT_IDS);
	word = first->flow->words[WPL_SLOT_IDS];
	slot = word & WPL_IDS_WORD_SLOT;
	if (wanted && !slot)
		slot = wpl_ids_slot_take(ctx, image);
	first->flow->words[WPL_SLOT_IDS] = word | slot | (answered ? WPL_IDS_WORD_ANSWERED : 0);
	wpl_flow_leave(first, WPL_SLOT_IDS);

	answered = word & WPL_IDS_WORD_ANSWERED;
	for (visit = first; visit; visit = wpl_visit_next(visit)) {
		bool opens = visit->to_client ? !answered : (visit->flags & WPL_VISIT_NEW) != 0;

		plan->words[visit->level][visit->index] = slot | (opens ? WPL_IDS_WORD_FIRST : 0);
		answered |= visit->to_client;
	}
}

/* Returns the bytes that are skipped for being encrypted. */
WPL_DP uint32_t wpl_ids_defer(const struct wpl_ctx *ctx, uint32_t index, struct wpl_ids_plan *plan)
{
	const struct wpl_ids_image *image = (const struct wpl_ids_image *)wpl_image(ctx);
	uint32_t level = plan->levels[index], need = plan->needs[index], key;
	const struct wpl_visit *visit = wpl_visit_at(ctx, index, level);
	uint32_t slot = visit->flow ? plan->words[level][index] & WPL_IDS_WORD_SLOT : 0;
	struct wpl_pkt *pkt = &ctx->slice->pkts[index];
	const struct wpl_headers *hdr = &visit->view->hdr;
	struct wpl_job *job;

	plan->needs[index] = WPL_IDS_NEEDS_NOTHING;
	if (need == WPL_IDS_NEEDS_SESSION && !slot)
		return 0;
	/* The job would come to the same, so it does not matter how old this news is. */
	if (need == WPL_IDS_NEEDS_READING && slot &&
	    wpl_load(&wpl_ids_slot(ctx, image, slot)->fate) ==
	            wpl_ids_fate_word(wpl_flow_id(visit->flow), WPL_IDS_ENCRYPTED))
		return hdr->end - wpl_min(hdr->payload, hdr->end);
	/* Packets outside flows keep their order by their addresses. */
	key = slot ? slot
	           : (hdr->src[0] ^ hdr->dst[0] ^ hdr->src[3] ^ hdr->dst[3]) * 0x9e3779b1u >> 8;
	job = wpl_defer(ctx, pkt, image->one_strand ? 0 : key, image->prevents);
	if (job) {
		if (WPL_ON_GPU && ctx->frame->beat_us)
			job->kind = wpl_ids_kind_of(pkt, visit);
		plan->needs[index] = WPL_IDS_NEEDS_JOB;
	} else if (slot && (visit->flags & WPL_VISIT_END)) {
		wpl_ids_slot_give(ctx, image, slot); /* its next flow clears the session away */
	}
	return 0;
}

/* ---- A job's input ---- */

/* It is final once the side has sent data, and until then a later slice may change it. */
WPL_DP uint32_t wpl_ids_base(const struct wpl_visit *visit)
{
	return visit->flow->sides[visit->to_client].base;
}

WPL_DP uint32_t wpl_ids_input_flags(const struct wpl_pkt *pkt, const struct wpl_visit *visit)
{
	uint32_t flags = pkt->flags & WPL_PKT_GHOST ? WPL_IDS_GHOST | WPL_IDS_CLOSES : 0;

	if (!visit->flow)
		return 0;
	if (!(visit->flags & (WPL_VISIT_BAD_CHECKSUM | WPL_VISIT_OUTSIDE | WPL_VISIT_CONFLICT)) &&
	    !(visit->view->hdr.tcp_flags & 4))
		flags |= WPL_IDS_STREAMED;
	if (WPL_UNLIKELY(visit->flags & WPL_VISIT_REPEATS) &&
	    (visit->flags & WPL_VISIT_MIDSTREAM) && visit->offset <= INT32_MAX / 2 &&
	    wpl_ids_before(wpl_be32(visit->view->data + visit->view->hdr.l4 + 4),
	                   wpl_ids_base(visit)))
		flags |= WPL_IDS_EARLIER;
	return flags | (visit->flags & WPL_VISIT_FIN ? WPL_IDS_CLOSES : 0) |
	       (visit->flags & WPL_VISIT_MIDSTREAM ? WPL_IDS_MIDSTREAM : 0) |
	       (visit->flags & WPL_VISIT_RESET ? WPL_IDS_RESETS : 0) |
	       (visit->flags & WPL_VISIT_END ? WPL_IDS_ENDS_FLOW : 0);
}

WPL_DP bool wpl_ids_in_view(const struct wpl_visit *visit, const struct wpl_piece *piece)
{
	return piece->data >= visit->view->data &&
	       piece->data + piece->len <= visit->view->data + visit->view->hdr.end;
}

/* A copy keeps its source's place in a line of 16 bytes, and the parsers may read 16 more. */
WPL_DP uint32_t wpl_ids_copy_room(uint32_t len)
{
	return (len + 47) / 16 * 16;
}

WPL_DP uint8_t *wpl_ids_copy(uint8_t **room, const uint8_t *from, uint32_t len, bool later)
{
	uint8_t *to = *room + (uintptr_t)from % 16;

	if (!later)
		wpl_copy_bytes(to, from, len);
	*room += wpl_ids_copy_room(len);
	return to;
}

WPL_DP uint32_t wpl_ids_table_bytes(uint32_t n_views, uint32_t n_runs)
{
	return (uint32_t)(sizeof(struct wpl_ids_input) + n_views * sizeof(struct wpl_ids_packet) +
	                  wpl_max(n_runs, 1) * sizeof(struct wpl_ids_run) + 15) /
	       16 * 16;
}

/* Most packets are one view, with at most one run that lies in it, and fit their job. */
WPL_DP bool wpl_ids_is_simple(const struct wpl_pkt *pkt, const struct wpl_visit *visit)
{
	return visit->view == pkt && !(pkt->flags & WPL_PKT_GHOST) &&
	       !(visit->flow && visit->n_pages) &&
	       wpl_ids_table_bytes(1, 1) + wpl_ids_copy_room(pkt->len) <= WPL_IDS_JOB_BYTES;
}

/* The whole squad brings a simple packet's bytes, on the GPU in whole lines. */
WPL_DP void wpl_ids_copy_simple(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	uint8_t *room = (uint8_t *)wpl_job_data(ctx, &ctx->lane->jobs[pkt->job]) +
	                wpl_ids_table_bytes(1, 1);
#if WPL_ON_GPU
	uint32_t skew = (uintptr_t)pkt->data % 16, lines = (skew + pkt->len + 15) / 16;

	for (uint32_t first = wpl_squad_rank(); first < lines;
	     first += WPL_SQUAD_LOADS * WPL_SQUAD) {
		uint4 values[WPL_SQUAD_LOADS] = {};

		for (uint32_t k = 0, i = first; k < WPL_SQUAD_LOADS; k++, i += WPL_SQUAD)
			if (i < lines)
				values[k] = ((const uint4 *)(pkt->data - skew))[i];
		for (uint32_t k = 0, i = first; k < WPL_SQUAD_LOADS; k++, i += WPL_SQUAD)
			if (i < lines)
				((uint4 *)room)[i] = values[k];
	}
#else
	wpl_ids_copy(&room, pkt->data, pkt->len, false);
#endif
}

/* Room for a large input. Returns its block, or 0. */
WPL_DP_COLD uint32_t wpl_ids_large_input(const struct wpl_ctx *ctx, uint32_t strand, uint32_t bytes,
                                         uint8_t **room)
{
	const struct wpl_ids_image *image = (const struct wpl_ids_image *)wpl_image(ctx);
	struct wpl_parser parser;
	uint32_t block;

	memset(&parser.flow, 0, sizeof(parser.flow));
	wpl_parser_open(&parser, wpl_ids_heap(ctx, image), &image->parsing, &parser.flow);
	parser.shard = strand;
	block = wpl_block_take(&parser, bytes);
	if (block)
		*room = wpl_block(&parser, block);
	return block;
}

/*
 * The whole group calls it; or for a simple packet one thread, which leaves the bytes for later.
 * Without room, the input has no views.
 */
WPL_DP_CALL void wpl_ids_fill_input(const struct wpl_ctx *ctx, uint32_t index,
                                    const struct wpl_ids_plan *plan, bool simple)
{
	const struct wpl_pkt *pkt = &ctx->slice->pkts[index];
	struct wpl_job *job = &ctx->lane->jobs[pkt->job];
	uint32_t inner = plan->levels[index], outer = pkt->flags & WPL_PKT_GHOST ? inner : 0;
	const struct wpl_visit *visit = wpl_visit_at(ctx, index, inner);
	struct wpl_ids_input input = {visit->flow ? plan->words[inner][index] & WPL_IDS_WORD_SLOT
	                                          : 0,
	                              inner - outer + 1,
	                              0,
	                              wpl_ids_input_flags(pkt, visit),
	                              0,
	                              0,
	                              0,
	                              0};
	bool streams = visit->flow && visit->view->hdr.proto == 6,
	     leads = simple || wpl_group_rank() == 0;
	uint8_t *room = (uint8_t *)wpl_job_data(ctx, job), *copy = NULL;
	uint32_t bytes = 0, tables, block = 0;
	struct wpl_ids_packet *views;
	struct wpl_ids_run *runs;

	for (uint32_t level = outer; level <= inner; level++)
		bytes += wpl_ids_copy_room(wpl_visit_at(ctx, index, level)->view->len);
	if (streams)
		WPL_EACH_PIECE(ctx, visit, piece)
		{
			bytes += wpl_ids_in_view(visit, &piece) ? 0 : wpl_ids_copy_room(piece.len);
			input.n_runs++;
			if (WPL_ON_GPU && !simple && wpl_group_rank() * 64 < piece.len)
				wpl_prefetch(piece.data + (size_t)wpl_group_rank() * 64);
		}
	if (streams && ((const struct wpl_ids_image *)wpl_image(ctx))->prevents &&
	    (input.n_runs || visit->view->hdr.end > visit->view->hdr.payload)) {
		input.base = wpl_ids_base(visit);
		input.stood = (uint32_t)visit->offset;
	}
	tables = wpl_ids_table_bytes(input.n_views, input.n_runs);
	if (tables + bytes > WPL_IDS_JOB_BYTES &&
	    !(block = wpl_ids_large_input(ctx, pkt->strand, tables + bytes, &room)))
		input.n_views = input.n_runs = 0;
	views = (struct wpl_ids_packet *)(room + sizeof(input));
	runs = (struct wpl_ids_run *)(views + input.n_views);
	room += tables;

	for (uint32_t i = 0; i < input.n_views; i++) {
		const struct wpl_visit *at = wpl_visit_at(ctx, index, outer + i);

		copy = wpl_ids_copy(&room, at->view->data, at->view->len, simple);
		if (!i) {
			input.link_bytes = at->view->hdr.l3;
			input.packet_bytes = at->view->len;
		}
		if (leads) {
			struct wpl_ids_packet view;

			wpl_ids_describe(pkt, at,
			                 plan->words[outer + i][index] & WPL_IDS_WORD_FIRST, &view);
			view.bytes = copy + at->view->hdr.l3;
			views[i] = view;
			if (simple &&
			    !wpl_ids_is_listed((const struct wpl_ids_image *)wpl_image(ctx),
			                       &view.ends))
				input.flags |= WPL_IDS_UNLISTED;
		}
	}
	if (input.n_runs)
		WPL_EACH_PIECE(ctx, visit, piece)
		{
			struct wpl_ids_run run = {
				wpl_ids_in_view(visit, &piece)
					? copy + (piece.data - visit->view->data)
					: wpl_ids_copy(&room, piece.data, piece.len, false),
				piece.len, (uint32_t)piece.offset};

			if (leads)
				*runs = run;
			runs++;
		}
	if (leads) {
		((struct wpl_ids_input *)views)[-1] = input;
		job->args[WPL_IDS_ARG_BLOCK] = block;
		job->args[WPL_IDS_ARG_SLOT] = input.slot;
		job->args[WPL_IDS_ARG_SESSION] =
			input.slot ? wpl_load(&wpl_ids_slot(
						       ctx,
						       (const struct wpl_ids_image *)wpl_image(ctx),
						       input.slot)
		                                       ->session)
				   : 0;
	}
}

/* Under prevention: no rule has seen what lies behind more headers than the decoder follows. */
WPL_DP void wpl_ids_refuse_hidden(const struct wpl_ctx *ctx, uint32_t index, uint32_t level)
{
	struct wpl_pkt *pkt = &ctx->slice->pkts[index];
	const struct wpl_pkt *view =
		level == WPL_NONE ? pkt : wpl_visit_at(ctx, index, level)->view;

	if (WPL_LIKELY(view->hdr.error != WPL_DECODE_TOO_DEEP) || !wpl_pkt_is_here(ctx, pkt))
		return;
	wpl_count(ctx, WPL_IDS_TOO_LARGE, 1);
	wpl_fault(ctx, pkt, WPL_IDS_UNINSPECTED);
}

WPL_DP void wpl_ids_run(const struct wpl_ctx *ctx)
{
	struct wpl_ids_plan *plan = (struct wpl_ids_plan *)wpl_fast(ctx);
	uint32_t count = ctx->slice->count, encrypted = 0;
	bool times = ((const struct wpl_ids_image *)wpl_image(ctx))->profiles && wpl_rank() == 0;
	uint64_t began = times ? wpl_clock_ns() : 0;

	WPL_EACH(i, count) {
		uint32_t level = wpl_ids_innermost(ctx, i);

		if (((const struct wpl_ids_image *)wpl_image(ctx))->prevents)
			wpl_ids_refuse_hidden(ctx, i, level);
		plan->levels[i] = (uint8_t)level;
		plan->needs[i] =
			level == WPL_NONE ? WPL_IDS_NEEDS_NOTHING : wpl_ids_need_of(ctx, i, level);
	}
	wpl_sync();
	WPL_EACH_VISIT(ctx, visit)
	if (visit->flags & WPL_VISIT_FIRST)
		wpl_ids_visit_flow(ctx, visit, plan);
	wpl_sync();
	WPL_EACH(i, count) {
		if (plan->needs[i])
			encrypted += wpl_ids_defer(ctx, i, plan);
		if (plan->needs[i] && wpl_ids_is_simple(&ctx->slice->pkts[i],
		                                        wpl_visit_at(ctx, i, plan->levels[i]))) {
			wpl_ids_fill_input(ctx, i, plan, true);
			plan->needs[i] = WPL_IDS_NEEDS_BYTES;
		}
	}
	encrypted = wpl_group_sum(encrypted);
	if (encrypted && wpl_group_rank() == 0)
		wpl_count(ctx, WPL_IDS_BYTES_ENCRYPTED, encrypted);
	wpl_sync();
	WPL_EACH_BY_SQUAD(i, count)
		if (plan->needs[i] == WPL_IDS_NEEDS_BYTES)
			wpl_ids_copy_simple(ctx, &ctx->slice->pkts[i]);
	wpl_group_sync();
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < count; i += WPL_TEAM / WPL_GROUP)
		if (plan->needs[i] == WPL_IDS_NEEDS_JOB)
			wpl_ids_fill_input(ctx, i, plan, false);
	if (times)
		wpl_count(ctx, WPL_IDS_NS_SLICES, wpl_clock_ns() - began);
}

#endif
