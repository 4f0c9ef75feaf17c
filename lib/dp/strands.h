/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The frame's side of jobs.h: queueing jobs, running them, and holding packets.
 *
 * A strand is a linked queue with only a tail pointer. Whoever appends to an idle strand puts the
 * job in the ready ring of its kind; whoever finishes a job takes on its successor. So at most one
 * job of a strand is ready or running. Included by a catalog, after its modules.
 */
#ifndef WPL_DP_STRANDS_H
#define WPL_DP_STRANDS_H

#include "jobs.h"
#include "order.h"
#include "profile.h"

#ifndef WPL_JOB_MODULES
#define WPL_JOB_MODULES(X)
#endif

/* Jobs of one strand that a group runs in a row. A CPU team has bursts to get back to. */
#define WPL_JOBS_IN_A_ROW (WPL_ON_GPU ? 32u : 1u)

WPL_DP bool wpl_job_run(const struct wpl_ctx *ctx, struct wpl_job *job)
{
#define WPL_CALL(name)                                                                             \
	if (ctx->stage->module == WPL_MODULE_##name)                                               \
		return wpl_##name##_job(ctx, job);
	WPL_JOB_MODULES(WPL_CALL)
#undef WPL_CALL
	(void)ctx;
	(void)job;
	return true;
}

WPL_DP void wpl_job_free(struct wpl_job *job)
{
	wpl_release_only(); /* wpl_job_take() may then hand it out */
	wpl_store(&job->state, WPL_JOB_FREE);
}

WPL_DP uint32_t *wpl_ready_cell(const struct wpl_ctx *ctx, uint32_t kind, uint32_t *position)
{
	uint32_t n_jobs = ctx->frame->n_jobs;

	return &ctx->lane->ready[kind * n_jobs + (wpl_fetch_add(position, 1) & (n_jobs - 1))];
}

WPL_DP uint32_t *wpl_ready_counts(const struct wpl_frame *frame, uint32_t lane)
{
	return frame->shared->ready[lane].counts;
}

/* A ring has a cell for every job, so a cell is busy only while a slow reader still owes it. */
WPL_DP void wpl_ready_push(const struct wpl_ctx *ctx, uint32_t id, uint32_t kind)
{
	struct wpl_lane_state *state = ctx->lane->state;
	uint32_t *cell = wpl_ready_cell(ctx, kind, &state->ready_tail[kind]);

	wpl_release_only(); /* the acquire in wpl_jobs_take() then sees the job */
	while (!wpl_compare_swap(cell, 0, id + 1))
		wpl_pause();
	wpl_fetch_add(&wpl_ready_counts(ctx->frame, ctx->lane->index)[kind], 1);
}

WPL_DP uint32_t wpl_ready_pop(const struct wpl_ctx *ctx, uint32_t kind)
{
	struct wpl_lane_state *state = ctx->lane->state;
	uint32_t *count = &wpl_ready_counts(ctx->frame, ctx->lane->index)[kind], *cell, entry;

	if ((int32_t)wpl_fetch_sub(count, 1) <= 0) {
		wpl_fetch_add(count, 1);
		return WPL_NONE;
	}
	cell = wpl_ready_cell(ctx, kind, &state->ready_head[kind]);
	while (!(entry = wpl_exchange(cell, 0)))
		wpl_pause();
	return entry - 1;
}

WPL_DP uint32_t wpl_job_kind(const struct wpl_job *job)
{
	return WPL_ON_GPU ? job->kind : 0;
}

/* Tell the host that a held packet may come back. */
WPL_DP void wpl_job_announce(const struct wpl_ctx *ctx, uint32_t id)
{
	wpl_release_host(); /* pairs with the acquire in the host's wpl_held_scan() */
	wpl_store_host(&ctx->lane->released[id], 1);
}

/* End a finished job, and return its successor or WPL_NONE. One thread calls it. */
WPL_DP uint32_t wpl_job_end(const struct wpl_ctx *ctx, uint32_t id)
{
	struct wpl_job *job = &ctx->lane->jobs[id];
	struct wpl_strand *strand = &ctx->lane->strands[job->pkt.strand];
	uint32_t next;

	wpl_release_only(); /* for the strand's next job, and for whoever awaits this one */
	next = wpl_load(&job->next);
	if (!next && !wpl_compare_swap(&strand->tail, id + 1, 0))
		while (!(next = wpl_load(&job->next)))
			wpl_pause(); /* a slice is between its two steps of appending */

	if (wpl_load(&job->state) == WPL_JOB_LOOSE) {
		wpl_job_free(job);
		if (WPL_ON_GPU)
			wpl_fetch_sub(&strand->loose, 1);
	} else if (wpl_exchange(&job->state, WPL_JOB_DONE) == WPL_JOB_PARKED) {
		wpl_job_announce(ctx, id);
	}
	wpl_fetch_sub(&ctx->generation->jobs.value, 1);
	wpl_fetch_sub(&ctx->lane->state->backlog.value, 1);
	return next - 1;
}

/* A group runs jobs of one ready strand, while they are of this kind. False if none was ready. */
WPL_DP_CALL bool wpl_jobs_take(const struct wpl_frame *frame, const struct wpl_lane_view *lane,
                               uint32_t copy, uint32_t kind, uint32_t beat_us)
{
	WPL_ASSUME_SHARED(lane);
	/* A kernel's argument lies in the window of global memory. */
	WPL_FAR(const struct wpl_frame) far = frame;
	struct wpl_ctx ctx = {far, lane, NULL, NULL, NULL, 0, copy, beat_us};
	bool leader = wpl_group_rank() == 0;
	uint32_t id = wpl_group_agree(leader ? wpl_ready_pop(&ctx, kind) : 0), next_kind = kind;

	if (id == WPL_NONE)
		return false;
	wpl_acquire(); /* pairs with wpl_ready_push() */
	for (uint32_t done = 0; next_kind == kind && done < WPL_JOBS_IN_A_ROW; done++) {
		struct wpl_job *job = &lane->jobs[id];
		uint64_t began = id % WPL_PROFILE_EVERY == 0 && leader ? wpl_clock_ns() : 0;
		bool finished;

		job->kind = (uint8_t)kind;
		wpl_group_sync();
		ctx.generation = job->generation;
		ctx.stage_index = job->stage;
		ctx.stage = &ctx.generation->stages[job->stage];
		finished = wpl_job_run(&ctx, job);
		wpl_group_sync();
		if (WPL_UNLIKELY(began))
			wpl_profile_add(wpl_profile_cell(&ctx, WPL_PART_JOBS + ctx.stage_index),
			                began);
		if (!finished)
			break;
		next_kind = WPL_ON_GPU ? wpl_group_from(job->next_kind, 0) : 0;
		id = wpl_group_agree(leader ? wpl_job_end(&ctx, id) : 0);
		if (id == WPL_NONE)
			return true;
		wpl_acquire(); /* pairs with wpl_jobs_post() */
		if (wpl_job_kind(&lane->jobs[id]))
			next_kind = wpl_job_kind(&lane->jobs[id]);
	}
	if (leader)
		wpl_ready_push(&ctx, id, next_kind);
	wpl_group_rejoin();
	return true;
}

/* The same for any kind. Each thread looks at one. */
WPL_DP bool wpl_jobs_work(const struct wpl_frame *frame, const struct wpl_lane_view *lane,
                          uint32_t copy)
{
	for (;;) {
		const uint32_t *count =
			&wpl_ready_counts(frame, lane->index)[wpl_rank() % WPL_JOB_KINDS];
		uint32_t filled = wpl_group_ballot((int32_t)wpl_load(count) > 0);

		if (!filled)
			return false;
		if (wpl_group_agree(wpl_jobs_take(frame, lane, copy, wpl_lowest_bit(filled), 0)))
			return true;
	}
}

WPL_DP bool wpl_has_new_job(const struct wpl_pkt *pkt)
{
	return pkt->job != WPL_NONE && !(pkt->flags & (WPL_PKT_RESUMED | WPL_PKT_HELD));
}

WPL_DP void wpl_job_fill(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt, uint32_t next)
{
	struct wpl_job *job = &ctx->lane->jobs[pkt->job];

	job->pkt = *pkt;
	job->generation = ctx->generation;
	job->stage = ctx->stage_index;
	job->next = next;
	job->path = ctx->slice->paths[pkt - ctx->slice->pkts];
}

/* Chain the slice's jobs by strand beforehand, so that the turn costs one exchange for each. */
WPL_DP void wpl_jobs_post(const struct wpl_ctx *ctx)
{
	struct wpl_slice *slice = ctx->slice;
	uint32_t posted = 0;

	WPL_EACH(i, slice->count)
		slice->keys[i] =
			wpl_has_new_job(&slice->pkts[i]) ? slice->pkts[i].strand : WPL_NONE;
	wpl_link(ctx);
	WPL_EACH(i, slice->count) {
		uint32_t next = slice->links[i].next;

		if (slice->keys[i] == WPL_NONE)
			continue;
		wpl_job_fill(ctx, &slice->pkts[i],
		             next == WPL_NO_LINK ? 0 : slice->pkts[next].job + 1);
		posted++;
	}
	posted = wpl_group_sum(posted);
	if (posted && wpl_group_rank() == 0) {
		wpl_fetch_add(&ctx->generation->jobs.value, posted);
		wpl_fetch_add(&ctx->lane->state->backlog.value, posted);
	}

	wpl_turn_begin(ctx, WPL_TURN_POST);
	WPL_EACH(i, slice->count) {
		const struct wpl_pkt *pkt = &slice->pkts[i];
		uint32_t before;

		if (slice->keys[i] == WPL_NONE || slice->links[i].first != i)
			continue;
		before = wpl_exchange(&ctx->lane->strands[pkt->strand].tail,
		                      slice->pkts[slice->links[i].last].job + 1);
		if (before) {
			wpl_release(); /* the acquire in wpl_jobs_take() then sees the jobs */
			wpl_store(&ctx->lane->jobs[before - 1].next, pkt->job + 1);
		} else {
			wpl_ready_push(ctx, pkt->job, wpl_job_kind(&ctx->lane->jobs[pkt->job]));
		}
	}
	wpl_turn_end(ctx, WPL_TURN_POST);
}

/* A launch cannot count on blocks for jobs, so its groups run them while their packets wait. */
WPL_DP void wpl_jobs_help(const struct wpl_ctx *ctx, uint64_t until)
{
	const struct wpl_pkt *pkt = &ctx->slice->pkts[wpl_rank()];
	bool awaits = wpl_rank() < ctx->slice->count && wpl_has_new_job(pkt) &&
	              (pkt->flags & WPL_PKT_AWAITS);

	while (wpl_group_agree(wpl_group_ballot(
		awaits && wpl_load(&ctx->lane->jobs[pkt->job].state) != WPL_JOB_DONE &&
		(ctx->frame->ordered || wpl_clock_ns() < until))))
		if (!wpl_group_agree(wpl_jobs_work(ctx->frame, ctx->lane, ctx->copy)))
			wpl_pause();
}

WPL_DP void wpl_jobs_await(const struct wpl_ctx *ctx)
{
	const struct wpl_frame *frame = ctx->frame;
	uint64_t until = wpl_clock_ns() + frame->hold_after_ns;

	if (WPL_ON_GPU && frame->errand == WPL_ERRAND_BURST)
		wpl_jobs_help(ctx, until);
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (!wpl_has_new_job(pkt))
			continue;
		if (!(pkt->flags & WPL_PKT_AWAITS)) {
			pkt->job = WPL_NONE; /* it is its worker's now */
			continue;
		}
		while (wpl_load(&ctx->lane->jobs[pkt->job].state) != WPL_JOB_DONE) {
			if (!frame->ordered && (wpl_load(&ctx->lane->strands[pkt->strand].held) ||
			                        wpl_clock_ns() >= until))
				break;
			if (WPL_ON_GPU || !wpl_jobs_work(frame, ctx->lane, ctx->copy))
				wpl_pause();
		}
	}
}

WPL_DP void wpl_hold(const struct wpl_ctx *ctx, struct wpl_pkt *pkt)
{
	wpl_fetch_add(&ctx->lane->strands[pkt->strand].held, 1);
	wpl_tally_one(wpl_frame_counter(ctx, WPL_C_HELD));
	pkt->flags |= WPL_PKT_HELD;
	pkt->next = WPL_NO_STAGE;
}

/* Hold a packet that could go on, because an earlier one of its strand cannot. */
WPL_DP void wpl_hold_behind(const struct wpl_ctx *ctx, struct wpl_pkt *pkt)
{
	if (pkt->job == WPL_NONE) {
		pkt->job = wpl_job_take(ctx, WPL_JOB_DONE);
		if (pkt->job == WPL_NONE) {
			/* Not on_fault: to forward it would reorder its flow. */
			wpl_decide(ctx, pkt, 0);
			wpl_frame_drop(pkt, WPL_C_JOBS_FULL);
			return;
		}
		wpl_job_fill(ctx, pkt, 0);
	}
	wpl_hold(ctx, pkt);
	wpl_acquire(); /* its job was seen done; pass that on to the host */
	wpl_job_announce(ctx, pkt->job);
}

/* Whether the packet was held in this stage, and now returns to it. */
WPL_DP bool wpl_resumes_here(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	return (pkt->flags & WPL_PKT_RESUMED) &&
	       ctx->lane->jobs[pkt->job].stage == ctx->stage_index;
}

/*
 * A strand's held count falls only when a packet passes here again, in the lane's order. So no
 * fresh packet slips ahead of one whose job is done but which the host has yet to send back.
 */
WPL_DP void wpl_jobs_hold(const struct wpl_ctx *ctx)
{
	wpl_turn_begin(ctx, WPL_TURN_HOLD);
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (wpl_resumes_here(ctx, pkt))
			wpl_fetch_sub(&ctx->lane->strands[pkt->strand].held, 1);
		else if (wpl_has_new_job(pkt) && wpl_compare_swap(&ctx->lane->jobs[pkt->job].state,
		                                                  WPL_JOB_AWAITED, WPL_JOB_PARKED))
			wpl_hold(ctx, pkt);
	}
	wpl_sync();
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (wpl_pkt_is_here(ctx, pkt) && pkt->strand != WPL_NONE &&
		    wpl_load(&ctx->lane->strands[pkt->strand].held))
			wpl_hold_behind(ctx, pkt);
	}
	wpl_turn_end(ctx, WPL_TURN_HOLD);
}

/* The packet takes over what its finished job decided. */
WPL_DP void wpl_job_collect(const struct wpl_ctx *ctx, struct wpl_pkt *pkt)
{
	struct wpl_job *job = &ctx->lane->jobs[pkt->job];

	wpl_acquire(); /* pairs with the release in wpl_job_end() */
	pkt->ports = job->pkt.ports;
	for (uint32_t word = 0; word < sizeof(pkt->meta) / sizeof(pkt->meta[0]); word++)
		pkt->meta[word] = job->pkt.meta[word];
	pkt->next = job->pkt.reason || (pkt->flags & WPL_PKT_GHOST)
	                    ? WPL_NO_STAGE
	                    : (uint8_t)(ctx->stage_index + 1);
	pkt->stage = job->pkt.stage;
	pkt->reason = job->pkt.reason;
	pkt->line = job->pkt.line;
	if (pkt->flags & WPL_PKT_REFUSED)
		wpl_frame_drop(pkt, (uint32_t)pkt->source);
	pkt->flags &= (uint8_t) ~(WPL_PKT_AWAITS | WPL_PKT_RESUMED);
	pkt->job = WPL_NONE;
	wpl_job_free(job);
}

/* On the gpu-streams engine: one thread asks for a launch that runs jobs (gpu/errands.cuh). */
WPL_DP void wpl_call_shift(const struct wpl_frame *frame)
{
	uint32_t shift = wpl_load(&frame->shared->shift.value);

	if (shift % 2 == 0 && wpl_compare_swap(&frame->shared->shift.value, shift, shift + 1))
		wpl_store_host(&frame->mailbox->shift_called, shift + 1);
}

/* That launch may be queued behind this slice's. */
WPL_DP uint32_t wpl_jobs_leeway(const struct wpl_frame *frame)
{
	const struct wpl_shared *shared = frame->shared;

	return frame->errand == WPL_ERRAND_BURST && wpl_load(&shared->shift_begun.value) !=
	                                                    wpl_load(&shared->shift.value)
	               ? frame->n_jobs / 8
	               : 0;
}

/*
 * Packets leave ahead of jobs that nobody awaits, so nothing else would keep a live lane from
 * outrunning them. With this, overload shows at the port, not as packets dropped for a full table.
 */
WPL_DP void wpl_jobs_pace(const struct wpl_ctx *ctx)
{
	const uint32_t *backlog = &ctx->lane->state->backlog.value;
	const struct wpl_frame *frame = ctx->frame;
	/* Every team of the lane may be about to add a slice's worth. */
	uint32_t coming = wpl_min(frame->n_teams / frame->n_lanes * WPL_SLICE, frame->n_jobs / 2);
	uint32_t most = wpl_max(frame->n_jobs / 4 * 3 - coming, WPL_SLICE);
	uint64_t until;

	if (wpl_rank() != 0 || wpl_load(backlog) <= most)
		return;
	if (frame->errand == WPL_ERRAND_BURST)
		wpl_call_shift(frame);
	until = wpl_clock_ns() + WPL_PACE_NS;
	while (wpl_load(backlog) > most + wpl_jobs_leeway(frame) && wpl_clock_ns() < until)
		if (WPL_ON_GPU || !wpl_jobs_work(ctx->frame, ctx->lane, ctx->copy))
			wpl_pause();
}

/* The whole team calls this after a stage that defers. */
WPL_DP void wpl_jobs_settle(const struct wpl_ctx *ctx)
{
	wpl_jobs_post(ctx);
	wpl_jobs_await(ctx);
	if (!ctx->frame->ordered)
		wpl_jobs_hold(ctx);
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (wpl_has_new_job(pkt) || wpl_resumes_here(ctx, pkt))
			wpl_job_collect(ctx, pkt);
		if (pkt->job == WPL_NONE)
			pkt->strand = WPL_NONE;
	}
	if (!ctx->frame->ordered)
		wpl_jobs_pace(ctx);
	wpl_sync();
}

#endif
