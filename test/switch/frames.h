/* SPDX-License-Identifier: BSD-3-Clause */

/* What the tests of the switches share: UDP frames, edits, and a plain model of a bridge. */
#ifndef TEST_SWITCH_FRAMES_H
#define TEST_SWITCH_FRAMES_H

#include "support/rig.h"

#define SECOND 1000000000ull
#define EPOCH (1700000000 * SECOND)
#define BROADCAST 0xffffffffffffull
#define FRAME_BYTES 60
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct frame {
	uint64_t dst;
	uint64_t src;
	uint64_t time_ns;
	uint32_t ip_src;
	uint32_t ip_dst;
	uint16_t dport;
	uint16_t vlan; /* 0: no tag */
	uint16_t port;
};

/* rig_run() for these. */
void run_frames(struct rig *rig, const struct frame *frames, uint32_t count);

/* Run one, and return its result. */
const struct wpl_result *run_frame(struct rig *rig, struct frame frame);

/* In a static buffer. */
const char *mac_text(uint64_t mac);

/* One edit, and its result. */
int try_edit(struct rig *rig, const char *stage, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The stage's report, to free. */
char *report_of(struct rig *rig, const char *stage);

/*
 * Check against a model that the rig learns, moves and forgets stations. It has the ports 0 to 3,
 * and ages addresses after 10 seconds.
 */
void check_learning(struct rig *rig);

#endif
