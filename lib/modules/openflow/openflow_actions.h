/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Running a flow's actions. The packet itself is what the first outputs send. What must differ from
 * that, or go to one of its ports again, is emitted as a copy.
 */
#ifndef WPL_OPENFLOW_ACTIONS_H
#define WPL_OPENFLOW_ACTIONS_H

#include "dp/decode.h"
#include "dp/output.h"
#include "openflow_rewrite.h"

#define WPL_OF_MAX_PUSHES 4u
/* All that rewrites can change: the link header with its tags, IP or ARP, and the transport. */
#define WPL_OF_LINK_BYTES (WPL_MACS_BYTES + (1 + WPL_OF_MAX_PUSHES) * WPL_TAG_BYTES)
#define WPL_OF_L3_BYTES 40u
#define WPL_OF_L4_BYTES 20u

/* Those that IEEE 802.1D keeps within one link, and those of some vendors' protocols. */
WPL_DP bool wpl_openflow_is_reserved(uint64_t mac)
{
	return mac >> 4 == 0x0180c200000 || mac == 0x01000ccccccc || mac == 0x01000ccccccd ||
	       mac == 0x01000ccdcdcd || mac == 0x01000c000000 || mac >> 3 == 0x01000cccccc0 >> 3 ||
	       mac == 0x00e02b000000 || mac == 0x00e02b000004 || mac == 0x00e02b000006;
}

WPL_DP_CALL uint64_t wpl_openflow_normal(const struct wpl_ctx *ctx,
                                         const struct wpl_openflow_image *image,
                                         const struct wpl_pkt *pkt)
{
	struct wpl_stations stations = wpl_stations_of(pkt);
	uint64_t ports;

	if (wpl_openflow_is_reserved(stations.dst))
		return 0;
	if (!wpl_learn(ctx, &image->learned, pkt, stations.src, stations.vlan))
		wpl_count(ctx, WPL_OF_LEARN_FULL, 1);
	ports = wpl_learned_port(ctx, &image->learned, stations.dst, stations.vlan, pkt->time_ns);
	return ports ? ports : image->ports;
}

/* Only IN_PORT sends a packet back where it came from. */
WPL_DP uint64_t wpl_openflow_ports_of(const struct wpl_ctx *ctx,
                                      const struct wpl_openflow_image *image,
                                      const struct wpl_pkt *pkt, struct wpl_openflow_step step)
{
	uint64_t in_port = (uint64_t)1 << pkt->in_port;

	if (WPL_LIKELY(step.kind == WPL_OF_OUTPUT))
		return ((uint64_t)step.mask << 32 | step.value) & ~in_port;
	if (step.kind == WPL_OF_IN_PORT)
		return in_port;
	return (step.kind == WPL_OF_FLOOD ? image->ports : wpl_openflow_normal(ctx, image, pkt)) &
	       ~in_port;
}

WPL_DP struct wpl_openflow_step wpl_openflow_after(const struct wpl_openflow_image *image,
                                                   struct wpl_openflow_step step)
{
	struct wpl_openflow_step end = {WPL_OF_END, 0, 0, WPL_OF_NO_PORT, 0};

	return step.next ? *wpl_openflow_step_at(image, step.next) : end;
}

WPL_DP void wpl_openflow_emit(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint64_t ports)
{
	uint32_t *copy = (uint32_t *)wpl_emit(ctx, pkt, pkt->len, ports);

	if (!copy)
		return;
	wpl_pkt_need(pkt, pkt->len);
	for (uint32_t at = 0; at < pkt->len; at += 4) {
		uint32_t word = 0;

		for (uint32_t i = 0; i < 4 && at + i < pkt->len; i++)
			word |= (uint32_t)pkt->data[at + i] << 8 * i;
		copy[at / 4] = word;
	}
}

/* Copy what rewrites can change from the packet, or back to it. */
WPL_DP void wpl_openflow_keep(const struct wpl_openflow_work *work, uint8_t *kept, bool back)
{
	struct wpl_pkt *pkt = work->pkt;

	WPL_CLASSIFY_ROLLED
	for (uint32_t i = 0; i < WPL_OF_LINK_BYTES + WPL_OF_L3_BYTES + WPL_OF_L4_BYTES; i++) {
		uint32_t at = i;

		if (i >= WPL_OF_LINK_BYTES + WPL_OF_L3_BYTES)
			at += work->shape.l4 - WPL_OF_LINK_BYTES - WPL_OF_L3_BYTES;
		else if (i >= WPL_OF_LINK_BYTES)
			at += work->shape.l3 - WPL_OF_LINK_BYTES;
		if (!wpl_pkt_need(pkt, at + 1))
			continue;
		if (back)
			pkt->data[at] = kept[i];
		else
			kept[i] = pkt->data[at];
	}
}

/* Send `ports` a copy, run the steps from `step` on for further ones, and restore the packet. */
WPL_DP_COLD void wpl_openflow_copies(const struct wpl_ctx *ctx, struct wpl_openflow_work *work,
                                     struct wpl_openflow_step step, uint64_t ports)
{
	const struct wpl_openflow_image *image = (const struct wpl_openflow_image *)wpl_image(ctx);
	uint8_t kept[WPL_OF_LINK_BYTES + WPL_OF_L3_BYTES + WPL_OF_L4_BYTES];
	uint32_t tags = work->tags;

	wpl_openflow_keep(work, kept, false);
	for (;; step = wpl_openflow_after(image, step)) {
		if (ports)
			wpl_openflow_emit(ctx, work->pkt, ports);
		ports = 0;
		if (wpl_openflow_is_output(step))
			ports = wpl_openflow_ports_of(ctx, image, work->pkt, step);
		else if (step.kind == WPL_OF_END || wpl_openflow_rewrite(work, step) != WPL_NONE)
			break;
	}
	if (tags != work->tags)
		wpl_openflow_shift(work, (int32_t)(tags - work->tags));
	wpl_openflow_keep(work, kept, true);
	if (work->pkt->flags & WPL_PKT_CHANGED)
		wpl_pkt_dirty(work->pkt, 0, wpl_min(work->pkt->len, WPL_OF_LINK_BYTES));
}

WPL_DP_COLD void wpl_openflow_decode_again(struct wpl_pkt *pkt)
{
	wpl_decode(pkt);
}

/* Set pkt->ports. Returns the reason to drop the packet if that is none. */
WPL_DP_CALL uint32_t wpl_openflow_act(const struct wpl_ctx *ctx, struct wpl_pkt *pkt,
                                      struct wpl_openflow_step step)
{
	const struct wpl_openflow_image *image = (const struct wpl_openflow_image *)wpl_image(ctx);
	struct wpl_openflow_work work = {pkt, wpl_openflow_shape_of(pkt), wpl_frame_is_tagged(pkt)};
	uint32_t reason = WPL_NONE;
	uint64_t again = 0;
	bool reserved = false;

	pkt->ports = 0;
	for (; step.kind != WPL_OF_END && reason == WPL_NONE && !again;
	     step = wpl_openflow_after(image, step)) {
		if (wpl_openflow_is_output(step)) {
			uint64_t ports = wpl_openflow_ports_of(ctx, image, pkt, step);

			reserved |= step.kind == WPL_OF_NORMAL && !ports &&
			            wpl_openflow_is_reserved(wpl_mac_at(pkt->data));
			again = ports & pkt->ports;
			pkt->ports |= ports;
		} else if (pkt->ports) {
			break;
		} else {
			reason = wpl_openflow_rewrite(&work, step);
		}
	}
	if (again || (pkt->ports && step.kind != WPL_OF_END))
		wpl_openflow_copies(ctx, &work, step, again);
	if ((pkt->flags & WPL_PKT_CHANGED) && ctx->stage_index + 1 < ctx->generation->n_stages)
		wpl_openflow_decode_again(pkt);
	return reason != WPL_NONE ? reason : reserved ? (uint32_t)WPL_OF_RESERVED : step.value;
}

#endif
