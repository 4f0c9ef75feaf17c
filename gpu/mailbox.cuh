/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's first block: it takes the host's commands and edits, and keeps the GPU's own time.
 */
#ifndef WPL_GPU_MAILBOX_CUH
#define WPL_GPU_MAILBOX_CUH

#include "dp/gate.h"
#include "seats.cuh"

#define WPL_PATCH_UNROLL 8u

/* Apply the patches from `done` to `sent`. The gate stays closed until an edit is whole. */
WPL_DP void wpl_apply_patches(const struct wpl_frame *frame, uint32_t done, uint32_t sent)
{
	struct wpl_mailbox *mailbox = frame->mailbox;

	wpl_acquire_host(); /* pairs with the release in the host's send_patches() */
	/* The lanes stand still meanwhile, so each thread has several reads on the link at once. */
	for (uint32_t base = wpl_rank(); base < sent - done; base += WPL_PATCH_UNROLL * WPL_TEAM) {
		uint64_t to[WPL_PATCH_UNROLL];
		uint4 data[WPL_PATCH_UNROLL];

#pragma unroll
		for (uint32_t k = 0; k < WPL_PATCH_UNROLL; k++) {
			uint32_t i = base + k * WPL_TEAM;
			const struct wpl_patch *patch =
				&mailbox->patches[(done + i) % WPL_EDIT_RING];

			to[k] = 0;
			if (i < sent - done) {
				to[k] = wpl_load_host64(&patch->addr);
				data[k] = wpl_load_host128((uintptr_t)patch->data);
			}
		}
#pragma unroll
		for (uint32_t k = 0; k < WPL_PATCH_UNROLL; k++)
			if (to[k])
				*(uint4 *)to[k] = data[k];
	}
	wpl_sync();
	if (wpl_rank() == 0) {
		if (wpl_load_host(&mailbox->patches_whole) == sent)
			wpl_gate_open(frame);
		wpl_release_host(); /* the host may then reuse the ring */
		wpl_store_host(&mailbox->patches_done, sent);
	}
}

/* After a longer gap between two looks at the mailbox, another process has had the GPU. */
#define WPL_ABSENCE_NS 250000u

struct wpl_vigil {
	uint64_t started_ns;
	uint64_t looked_ns;
	uint32_t untold_ns;
	uint32_t awake_us;
};

/* For the host's heartbeat, to which only this time counts as a stall; and for lending teams. */
WPL_DP void wpl_count_awake(const struct wpl_frame *frame, struct wpl_vigil *vigil)
{
	uint64_t now = wpl_clock_ns();

	if (now - vigil->looked_ns < WPL_ABSENCE_NS)
		vigil->untold_ns += (uint32_t)(now - vigil->looked_ns);
	vigil->looked_ns = now;
	if (vigil->untold_ns < WPL_AWAKE_STEP_US * 1000)
		return;
	vigil->untold_ns -= WPL_AWAKE_STEP_US * 1000;
	vigil->awake_us += WPL_AWAKE_STEP_US;
	wpl_store_host(&frame->mailbox->awake_us, vigil->awake_us);
	if (vigil->awake_us / WPL_AWAKE_STEP_US % 2 && frame->errand == WPL_ERRAND_PERSIST)
		wpl_lend_teams(frame);
}

/* One thread waits for patches that can be applied. False when it is time to quit. */
WPL_DP bool wpl_await_patches(const struct wpl_frame *frame, struct wpl_vigil *vigil, uint32_t done,
                              uint32_t *sent)
{
	for (;;) {
		uint64_t both = wpl_load_host64((const uint64_t *)&frame->mailbox->command);
		uint32_t command = (uint32_t)both;

		wpl_count_awake(frame, vigil);
		if (command == WPL_ABORT ||
		    (frame->deadline_ns &&
		     vigil->looked_ns - vigil->started_ns > frame->deadline_ns))
			__trap(); /* the only way to end blocks that are stuck */
		if (command == WPL_QUIT) {
			/* Stay until the others have left, so that the deadline still holds. */
			wpl_store(&frame->shared->quit.value, 1);
			if (wpl_load(&frame->shared->arrived.value) == 1)
				return false;
		} else if (wpl_load(&frame->shared->arrived.value) == gridDim.x &&
		           !wpl_load(&frame->shared->announced.value)) {
			wpl_store(&frame->shared->announced.value, 1);
			wpl_store_host(&frame->mailbox->running, 1);
		}
		*sent = both >> 32;
		if (*sent != done) {
			wpl_gate_close(frame);
			if (wpl_gate_is_clear(frame))
				return true;
		} else {
			__nanosleep(2000);
		}
	}
}

WPL_DP void wpl_mind_mailbox(const struct wpl_frame *frame, uint32_t *sent)
{
	struct wpl_vigil vigil = {wpl_clock_ns(), 0, 0, 0};
	uint32_t done = wpl_load_host(&frame->mailbox->patches_done);

	while (wpl_sync_any(wpl_rank() == 0 && wpl_await_patches(frame, &vigil, done, sent))) {
		uint32_t upto = *sent;

		wpl_apply_patches(frame, done, upto);
		if (frame->errand == WPL_ERRAND_MAIL)
			return;
		done = upto;
	}
}

#endif
