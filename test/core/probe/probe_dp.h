/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_CORE_PROBE_DP_H
#define TEST_CORE_PROBE_DP_H

#include "dp/decode.h"
#include "dp/jobs.h"
#include "dp/order.h"
#include "dp/output.h"
#include "modules/filter/filter_dp.h"
#include "probe.h"

#if !WPL_ON_GPU
#include <pthread.h>
#include <unistd.h>
#endif

#define WPL_CATALOG probe_catalog
#define WPL_MODULES(X) X(filter) X(table) X(reshape) X(slow) X(stuck) X(count) X(place) X(port)
#define WPL_JOB_MODULES(X) X(slow)

WPL_DP uint32_t probe_byte(struct wpl_pkt *pkt, uint32_t at)
{
	return wpl_pkt_need(pkt, PROBE_BYTES) ? pkt->data[at] : 0;
}

WPL_DP void wpl_table_run(const struct wpl_ctx *ctx)
{
	const struct probe_table *table = (const struct probe_table *)wpl_image(ctx);

	WPL_EACH_PACKET(ctx, pkt) {
		uint32_t key = probe_byte(pkt, PROBE_KEY);

		wpl_decide(ctx, pkt, table->values[key]);
		if (table->again[key] != pkt->line)
			wpl_drop(ctx, pkt, 0, 0);
	}
}

WPL_DP void probe_fill(uint8_t *bytes, uint8_t value, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		bytes[i] = value;
}

WPL_DP void probe_emit(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t port)
{
	uint8_t *copy = wpl_emit(ctx, pkt, pkt->len, (uint64_t)1 << port);

	wpl_pkt_need(pkt, pkt->len);
	for (uint32_t i = 0; copy && i < pkt->len; i++)
		copy[i] = pkt->data[i];
}

/* False if there was no room. */
WPL_DP bool probe_reshape(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t op, int32_t arg)
{
	int32_t front = op == PROBE_PUSH ? arg : op == PROBE_PULL ? -arg : 0;
	int32_t back = op == PROBE_APPEND ? arg : op == PROBE_TRIM ? -arg : 0;

	if ((front || back) && !wpl_pkt_resize(pkt, front, back))
		return false;
	if (op == PROBE_INVERT) {
		wpl_pkt_need(pkt, pkt->len);
		pkt->data[pkt->len - 1] ^= 0xff;
		wpl_pkt_dirty(pkt, pkt->len - 1, pkt->len);
	} else if (op == PROBE_PUSH) {
		probe_fill(pkt->data, 0xaa, arg);
	} else if (op == PROBE_PULL) {
		wpl_decode(pkt);
	} else if (op == PROBE_APPEND) {
		probe_fill(pkt->data + pkt->len - arg, 0xbb, arg);
	} else if (op == PROBE_EMIT) {
		probe_emit(ctx, pkt, arg);
	} else if (op == PROBE_PORTS) {
		pkt->ports = arg;
	}
	return true;
}

WPL_DP void wpl_reshape_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt)
		if (!probe_reshape(ctx, pkt, probe_byte(pkt, PROBE_OP),
		                   (int32_t)probe_byte(pkt, PROBE_ARG)))
			wpl_drop(ctx, pkt, 0, 0);
}

WPL_DP void probe_raise(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt, uint32_t hash,
                        uint32_t in_all_lanes, uint32_t padding)
{
	struct probe_event *event =
		(struct probe_event *)wpl_event_begin(ctx, pkt, sizeof(*event) + padding);

	if (!event)
		return;
	event->hash = hash;
	event->in_all_lanes = in_all_lanes;
	probe_fill((uint8_t *)(event + 1), 0xff, padding);
	wpl_event_end(event);
}

enum {
	PROBE_JOB_KEY,
	PROBE_JOB_OP,
	PROBE_JOB_ARG,
	PROBE_JOB_SERIAL
};

WPL_DP void wpl_slow_run(const struct wpl_ctx *ctx)
{
	struct probe_flows *flows = (struct probe_flows *)wpl_lane_state(ctx);

	WPL_EACH_PACKET(ctx, pkt) {
		uint32_t key = probe_byte(pkt, PROBE_KEY), op = probe_byte(pkt, PROBE_OP);
		struct wpl_job *job;

		if (op == PROBE_GO)
			wpl_store(&flows->released[pkt->data[PROBE_ARG]], 1);
		if (op < PROBE_JOB || op > PROBE_STALL) {
			wpl_follow(ctx, pkt, key);
		} else if ((job = wpl_defer(ctx, pkt, key, op != PROBE_JOB))) {
			job->args[PROBE_JOB_KEY] = key;
			job->args[PROBE_JOB_OP] = op;
			job->args[PROBE_JOB_ARG] = pkt->data[PROBE_ARG];
			job->args[PROBE_JOB_SERIAL] = wpl_be32(pkt->data + PROBE_SERIAL);
		}
	}
}

WPL_DP bool probe_job_step(const struct wpl_ctx *ctx, struct wpl_job *job)
{
	struct probe_flows *flows = (struct probe_flows *)wpl_lane_state(ctx);
	uint32_t *hash = &flows->hashes[job->args[PROBE_JOB_KEY]];
	uint32_t op = job->args[PROBE_JOB_OP];

	if (op == PROBE_STALL ? !wpl_load(&flows->released[job->args[PROBE_JOB_ARG]])
	                      : job->args[PROBE_JOB_ARG]-- > 0)
		return false;
	*hash = PROBE_MIX(*hash, job->args[PROBE_JOB_SERIAL]);
	if (op == PROBE_JOB)
		probe_raise(ctx, &job->pkt, *hash, 0, 0);
	else if (op == PROBE_DENY)
		wpl_drop(ctx, &job->pkt, 0, *hash);
	else
		wpl_decide(ctx, &job->pkt, *hash);
	return true;
}

WPL_DP bool wpl_slow_job(const struct wpl_ctx *ctx, struct wpl_job *job)
{
	return wpl_group_from(wpl_group_rank() == 0 && probe_job_step(ctx, job), 0);
}

#if WPL_ON_GPU

WPL_DP void probe_trap(void)
{
	__trap();
}

WPL_DP void probe_linger(const struct wpl_ctx *, bool)
{
	wpl_pause();
}

#else

/* Only for the thread of a simulated GPU, as is an abort. */
WPL_DP void probe_trap(void)
{
	pthread_exit(NULL);
}

WPL_DP void probe_linger(const struct wpl_ctx *ctx, bool asleep)
{
	if (wpl_load(&ctx->frame->mailbox->command) == WPL_ABORT)
		probe_trap();
	if (asleep)
		usleep(5000);
}

#endif

WPL_DP void wpl_stuck_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt) {
		uint32_t op = probe_byte(pkt, PROBE_OP);

		if (op == PROBE_TRAP)
			probe_trap();
		while ((op == PROBE_HANG || op == PROBE_DOZE) &&
		       wpl_load_host((const uint32_t *)(pkt->source + PROBE_HOLD)))
			probe_linger(ctx, op == PROBE_DOZE);
	}
}

WPL_DP void wpl_count_run(const struct wpl_ctx *ctx)
{
	struct probe_flows *flows = (struct probe_flows *)wpl_lane_state(ctx);
	struct wpl_slice *slice = ctx->slice;

	WPL_EACH_PACKET_GROUP(ctx, pkt) {
		uint32_t sum = 0;

		for (uint32_t at = wpl_group_rank(); at < pkt->len; at += WPL_GROUP)
			sum += pkt->data[at] * (at + 1);
		sum = wpl_group_sum(sum);
		if (wpl_group_rank() == 0)
			pkt->meta[0] = sum;
	}
	WPL_EACH(i, slice->count)
		slice->keys[i] = wpl_pkt_is_here(ctx, &slice->pkts[i])
		                         ? probe_byte(&slice->pkts[i], PROBE_KEY)
		                         : WPL_NONE;
	wpl_link(ctx);

	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	WPL_EACH(i, slice->count) {
		if (slice->keys[i] == WPL_NONE || slice->links[i].first != i)
			continue;

		uint32_t hash = flows->hashes[slice->keys[i]];

		for (uint32_t at = i; at != WPL_NO_LINK; at = slice->links[at].next) {
			hash = PROBE_MIX(hash, slice->pkts[at].meta[0]);
			wpl_decide(ctx, &slice->pkts[at], hash);
		}
		flows->hashes[slice->keys[i]] = hash;
	}
	wpl_turn_end(ctx, WPL_TURN_FIRST);

	WPL_EACH_PACKET(ctx, pkt) {
		wpl_count(ctx, 0, pkt->len);
		if (probe_byte(pkt, PROBE_OP) == PROBE_EVENT)
			probe_raise(ctx, pkt, pkt->line,
			            wpl_fetch_add((uint32_t *)wpl_shared_state(ctx), 1),
			            pkt->data[PROBE_ARG] * 16);
	}
}

WPL_DP void wpl_place_run(const struct wpl_ctx *ctx)
{
	uint32_t rounds = 0;

	/* Not the schedule's own array: the thread that got the packet, and in which round. */
	WPL_EACH_PACKET(ctx, pkt)
		wpl_decide(ctx, pkt, 1 + wpl_rank() + WPL_TEAM * rounds++);
}

WPL_DP void wpl_port_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt)
		wpl_decide(ctx, pkt, pkt->hdr.dport);
}

#endif
