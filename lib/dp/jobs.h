/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Slow work that is ordered only within a flow.
 *
 * A stage defers a job for a packet. Jobs with one key form a strand and run one at a time, in the
 * lane's order; strands run side by side, on groups that serve no bursts. Keys are hashed into a
 * fixed table, so two flows may share a strand, which only makes them take turns.
 *
 * The module sets WPL_MODULE_DEFERS, is listed in WPL_JOB_MODULES, and defines
 *
 *     WPL_DP bool wpl_NAME_job(const struct wpl_ctx *ctx, struct wpl_job *job)
 *
 * which a whole group calls. It does a bounded piece of work, and returns false to be called again
 * after other strands have had their turn. It has the packet's headers in job->pkt but not its
 * bytes, and it must not read an image that takes edits.
 *
 * If the packet awaits its job, the job may judge job->pkt (wpl_drop(), ports, meta). The burst
 * waits jobs.hold_after_us for that. After it the packet is held: the burst leaves without it, the
 * host keeps its mbuf, and once the job is done sends it through again for the rest of the chain.
 * Later packets of the strand are held behind it. An ordered lane waits for every job instead.
 */
#ifndef WPL_DP_JOBS_H
#define WPL_DP_JOBS_H

#include "convoy.h"

enum wpl_job_state {
	WPL_JOB_FREE,
	WPL_JOB_LOOSE,   /* nobody waits; its worker frees it */
	WPL_JOB_AWAITED, /* by its slice */
	WPL_JOB_PARKED,  /* by the host */
	WPL_JOB_DONE,
};

/* Busy slots that a live lane tries before it calls the table full. */
#define WPL_JOB_PROBES 1024u
/* Busy slots lie in long runs, so the tries leap. Being odd, this leads to every slot. */
#define WPL_JOB_LEAP 0x9e3779b1u

WPL_DP uint32_t wpl_job_take(const struct wpl_ctx *ctx, enum wpl_job_state state)
{
	uint32_t first = wpl_fetch_add(&ctx->lane->state->job_cursor.value, 1);

	/* An ordered lane has a slot for every packet in flight, so it looks until it finds one. */
	for (uint32_t probes = 0; ctx->frame->ordered || probes < WPL_JOB_PROBES; probes++) {
		uint32_t id = (first + probes * WPL_JOB_LEAP) & (ctx->frame->n_jobs - 1);

		if (wpl_compare_swap(&ctx->lane->jobs[id].state, WPL_JOB_FREE, state)) {
			wpl_acquire(); /* pairs with the release in wpl_job_free() */
			return id;
		}
	}
	return WPL_NONE;
}

/* The job's own job_bytes, with any contents, from wpl_defer() until it has run. */
WPL_DP void *wpl_job_data(const struct wpl_ctx *ctx, const struct wpl_job *job)
{
	size_t number = (size_t)ctx->lane->index * ctx->frame->n_jobs + (job - ctx->lane->jobs);

	return ctx->frame->job_data + number * ctx->frame->job_bytes;
}

/* In a job: the group's worker_bytes, with any contents, until the call returns. */
WPL_DP void *wpl_worker_scratch(const struct wpl_ctx *ctx)
{
#if WPL_ON_GPU
	size_t group =
		(ctx->frame->first_team + blockIdx.x) * (WPL_TEAM / WPL_GROUP) + wpl_group_number();
#else
	size_t group = ctx->copy;
#endif

	return ctx->frame->workers + group * ctx->frame->worker_bytes;
}

#define WPL_GROUP_LOCAL_BYTES 4096u

/*
 * In a job: declare `name`, a pointer to one object for the whole group, with any contents.
 *
 * A GPU thread's stack is device memory, in which state that all threads of a group have alike
 * takes 32 times its size and overflows the caches. This lies at the end of the block's shared
 * memory, which a block without a slice has to spare. Change it only where all threads of the group
 * do the same, in step: after threads have waited on their own, call wpl_group_rejoin() first.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `name` make a declaration. */
#if WPL_ON_GPU
extern __shared__ WPL_ALIGNED(128) uint4 wpl_shared_memory[];

WPL_DP void *wpl_group_local(void)
{
	uint32_t bytes;

	asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
	return (uint8_t *)wpl_shared_memory + bytes -
	       (1 + wpl_group_number()) * WPL_GROUP_LOCAL_BYTES;
}

#define WPL_GROUP_LOCAL(type, name)                                                                \
	static_assert(sizeof(type) <= WPL_GROUP_LOCAL_BYTES, "too large for a group");             \
	type *name = (type *)wpl_group_local()
#else
#define WPL_GROUP_LOCAL(type, name) type name##_object, *name = &name##_object
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* The packet needs no job, but must not overtake held packets with this key. */
WPL_DP void wpl_follow(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t key)
{
	uint32_t n_strands = ctx->frame->n_strands;

	pkt->strand = (ctx->stage->strand_table - 1u) * n_strands + (key & (n_strands - 1));
}

/*
 * A flow that comes faster than one warp can take it would fill the table, and so hold up the whole
 * lane. It gets a quarter. A CPU team has no such limit, since it runs the jobs itself.
 */
WPL_DP uint32_t wpl_job_take_loose(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	struct wpl_strand *strand;
	uint32_t id = WPL_NONE;

	if (!WPL_ON_GPU)
		return wpl_job_take(ctx, WPL_JOB_LOOSE);
	strand = &ctx->lane->strands[pkt->strand];
	if (wpl_fetch_add(&strand->loose, 1) < wpl_max(ctx->frame->n_jobs / 4, WPL_SLICE) ||
	    (pkt->flags & WPL_PKT_GHOST))
		id = wpl_job_take(ctx, WPL_JOB_LOOSE);
	if (id == WPL_NONE)
		wpl_fetch_sub(&strand->loose, 1);
	return id;
}

/*
 * Queue a job for the packet, at most one in each stage, and return it for its `args` to be filled
 * in. `key` is a hash of the flow. NULL if there is no room: the packet has then met on_fault.
 */
WPL_DP struct wpl_job *wpl_defer(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t key,
                                 bool await)
{
	await = (await && !(pkt->flags & WPL_PKT_GHOST)) || ctx->frame->ordered;
	wpl_follow(ctx, pkt, key);
	pkt->job = await ? wpl_job_take(ctx, WPL_JOB_AWAITED) : wpl_job_take_loose(ctx, pkt);
	if (pkt->job == WPL_NONE) {
		wpl_frame_fault(ctx, pkt, WPL_C_JOBS_FULL);
		return NULL;
	}
	if (await)
		pkt->flags |= WPL_PKT_AWAITS;
	ctx->lane->jobs[pkt->job].kind = ctx->lane->jobs[pkt->job].next_kind = 0;
	return &ctx->lane->jobs[pkt->job];
}

#endif
