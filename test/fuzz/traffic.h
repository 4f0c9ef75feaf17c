/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A cpu engine that takes the packets of one input after another, in the fuzzer's own thread.
 *
 * Starting one costs as much as hundreds of inputs, so it is kept for 2,000. Each input comes
 * later than the last by more than any default timeout, and so finds no flow or datagram.
 */
#ifndef TEST_FUZZ_TRAFFIC_H
#define TEST_FUZZ_TRAFFIC_H

#include "fuzz.h"
#include "support/rig.h"

#define TRAFFIC_MAX_PACKETS 1024

/* The byte before each frame of an input. */
enum frame_flags {
	FRAME_PORT = 1 << 0,
	FRAME_FIT = 1 << 1,     /* set the outer IP and UDP lengths to what the frame has */
	FRAME_SNAPPED = 1 << 2, /* it was longer on the wire */
	FRAME_FLUSH = 1 << 3,   /* its burst ends with it */
	FRAME_PAUSE = 3 << 4,   /* before it: 1 ms, 2 s, 70 s or 4,000 s */
};

struct traffic {
	/* The target's. */
	void (*load)(struct wpl_engine *engine);
	const char *const *settings; /* KEY, VALUE, ..., NULL */
	const struct wpl_catalog *catalog;
	/* By arrival port: its packets may grow. Else the sanitizer guards their exact ends. */
	bool grows[2];

	struct rig *rig;
	uint64_t time_ns;
	uint32_t n_inputs;
	uint32_t n_guarded;
	struct rte_mbuf *guarded[TRAFFIC_MAX_PACKETS];
};

/* Begin an input. The engine runs, and has no outputs. */
void traffic_begin(struct traffic *traffic);

void traffic_send(struct traffic *traffic, struct input frame, uint32_t flags);

/* Each part is a byte of flags and a frame. */
void traffic_send_parts(struct traffic *traffic, struct input input);

/* Bring all results into traffic->rig, and check the events. */
void traffic_finish(struct traffic *traffic);

#endif
