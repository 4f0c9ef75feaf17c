/* SPDX-License-Identifier: BSD-3-Clause */

#include "frames.h"

#include <stdio.h>
#include <stdlib.h>

static uint8_t *put(uint8_t *at, uint64_t value, uint32_t bytes)
{
	while (bytes--)
		*at++ = (uint8_t)(value >> 8 * bytes);
	return at;
}

void run_frames(struct rig *rig, const struct frame *frames, uint32_t count)
{
	struct rig_packet *packets = calloc(count, sizeof(*packets));
	uint8_t *bytes = calloc(count, FRAME_BYTES);

	assert_true(packets && bytes);
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = &frames[i];
		uint8_t *at = bytes + i * FRAME_BYTES;

		packets[i] =
			(struct rig_packet){at, FRAME_BYTES, 0, 0, frame->port, frame->time_ns};
		at = put(put(at, frame->dst, 6), frame->src, 6);
		if (frame->vlan)
			at = put(at, 0x81000000u | frame->vlan, 4);
		at = put(put(at, 0x08004500001c, 6), 0x40110000, 8);
		at = put(put(at, frame->ip_src, 4), frame->ip_dst, 4);
		put(put(put(at, 1024, 2), frame->dport, 2), 8, 2);
	}
	rig_run(rig, packets, count);
	free(packets);
	free(bytes);
}

const struct wpl_result *run_frame(struct rig *rig, struct frame frame)
{
	run_frames(rig, &frame, 1);
	return &rig->outputs[0].result;
}

const char *mac_text(uint64_t mac)
{
	static char text[18];
	uint8_t b[6];

	put(b, mac, 6);
	snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4],
	         b[5]);
	return text;
}

int try_edit(struct rig *rig, const char *stage, const char *format, ...)
{
	char command[512];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	return wpl_engine_edit(rig->engine, stage, (const char *[]){command}, 1);
}

char *report_of(struct rig *rig, const char *stage)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	assert_non_null(out);
	rig_ok(rig->engine, wpl_engine_report(rig->engine, stage, "", out));
	fclose(out);
	return text;
}

void check_learning(struct rig *rig)
{
	enum {
		STATIONS = 40,
		VLANS = 3,
		FRAMES = 30000
	};
	/* The last two share the bits that a slot holds. */
	static const uint16_t vlans[VLANS] = {0, 5, 5 + 512};
	const uint64_t first_mac = 0x020000000000;
	static struct frame frames[FRAMES];
	static uint64_t expected[FRAMES];
	struct {
		uint64_t seen_ns;
		uint16_t port;
	} known[VLANS][STATIONS] = {0};
	uint64_t random = rig_seed(), now = EPOCH;
	uint32_t floods = 0, moves = 0;

	for (uint32_t i = 0; i < FRAMES; i++) {
		/* Calm stretches, whose slices are quiet, lie between wild ones. */
		bool wild = i / 3000 % 2;
		uint32_t vlan = rig_random(&random) % VLANS, from = rig_random(&random) % STATIONS;
		uint32_t to = rig_random(&random) % STATIONS;
		uint16_t port = (from + vlan + (wild && rig_random(&random) % 50 == 0)) % 4;
		bool fresh;

		now += rig_random(&random) % (wild ? SECOND / 5 : SECOND / 100);
		frames[i] = (struct frame){.dst = first_mac + to,
		                           .src = first_mac + from,
		                           .time_ns = now,
		                           .vlan = vlans[vlan],
		                           .port = port};
		moves += known[vlan][from].seen_ns && known[vlan][from].port != port;
		known[vlan][from].port = port;
		known[vlan][from].seen_ns = now;
		fresh = now - known[vlan][to].seen_ns <= 10 * SECOND;
		floods += !fresh;
		expected[i] = (fresh ? 1u << known[vlan][to].port : 0xf) & ~(1u << port);
	}
	assert_true(floods > 1000 && floods < FRAMES / 2 && moves > 100);
	run_frames(rig, frames, FRAMES);
	assert_int_equal(rig->n_outputs, FRAMES);
	for (uint32_t i = 0; i < FRAMES; i++)
		if (rig->outputs[i].result.ports != expected[i])
			fail_msg("frame %u goes to %#lx, not %#lx", i, rig->outputs[i].result.ports,
			         expected[i]);
}
