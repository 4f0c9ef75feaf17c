/* SPDX-License-Identifier: BSD-3-Clause */

/* What a comparison with Open vSwitch cannot show of OpenFlow: time, learning, and cut frames. */
#include <stdlib.h>
#include <string.h>

#include "frames.h"
#include "support/samples.h"

static struct rig *rig_with(const char *flows, const char *const *settings)
{
	struct rig *rig = rig_create(NULL, settings);

	rig->workers = 2;
	rig_load(rig->engine, "openflow", rig_file(flows));
	return rig;
}

struct timed {
	uint64_t used_ns;
	uint64_t packets;
	uint32_t idle_s;
	uint32_t hard_s;
	bool expired;
};

enum {
	SERVICES = 24,
	LAYERS = 4 /* flows for each service, by falling priority */
};

static uint32_t model_line(struct timed flows[SERVICES][LAYERS], const struct frame *frame)
{
	for (uint32_t layer = 0; layer < LAYERS; layer++) {
		struct timed *flow = &flows[frame->dport][layer];

		flow->expired |= flow->hard_s && frame->time_ns - EPOCH > flow->hard_s * SECOND;
		flow->expired |=
			flow->idle_s && frame->time_ns - flow->used_ns > flow->idle_s * SECOND;
		if (!flow->expired) {
			flow->used_ns = frame->time_ns;
			flow->packets++;
			return frame->dport * LAYERS + layer + 1;
		}
	}
	return 0;
}

static void timeouts_follow_the_packets_one_by_one(void **state)
{
	enum {
		FRAMES = 20000
	};
	static struct frame frames[FRAMES];
	static char text[SERVICES * LAYERS * 96];
	struct timed flows[SERVICES][LAYERS];
	struct wpl_rule_hits hits[SERVICES * LAYERS];
	uint64_t random = rig_seed(), now = EPOCH, expired = 0;
	struct rig *rig;

	(void)state;
	for (uint32_t i = 0, len = 0; i < SERVICES * LAYERS; i++) {
		struct timed *flow = &flows[i / LAYERS][i % LAYERS];

		*flow = (struct timed){.used_ns = EPOCH, .idle_s = rig_random(&random) % 4};
		flow->hard_s = rig_random(&random) % 2 ? rig_random(&random) % 200 : 0;
		len += snprintf(
			text + len, sizeof(text) - len,
			"priority=%u,idle_timeout=%u,hard_timeout=%u,udp,tp_dst=%u,actions=2\n",
			LAYERS - i % LAYERS, flow->idle_s, flow->hard_s, i / LAYERS);
	}
	for (uint32_t i = 0; i < FRAMES; i++, now += rig_random(&random) % (SECOND / 50))
		frames[i] = (struct frame){.dport = rig_random(&random) % SERVICES, .time_ns = now};
	rig = rig_with(text, NULL);
	run_frames(rig, frames, FRAMES);
	for (uint32_t i = 0; i < FRAMES; i++)
		assert_int_equal(rig->outputs[i].result.line, model_line(flows, &frames[i]));
	/* This takes the expired flows out of the search, which changes no verdict and no count. */
	rig_ok(rig->engine, wpl_engine_check(rig->engine));
	for (uint32_t i = 0; i < SERVICES; i++)
		frames[i] = (struct frame){.dport = i, .time_ns = now};
	run_frames(rig, frames, SERVICES);
	for (uint32_t i = 0; i < SERVICES; i++)
		assert_int_equal(rig->outputs[i].result.line, model_line(flows, &frames[i]));
	assert_int_equal(wpl_engine_rule_hits(rig->engine, "openflow", hits, SERVICES * LAYERS),
	                 SERVICES * LAYERS);
	for (uint32_t i = 0; i < SERVICES * LAYERS; i++) {
		assert_int_equal(hits[i].hits, flows[i / LAYERS][i % LAYERS].packets);
		expired += flows[i / LAYERS][i % LAYERS].expired;
	}
	assert_true(expired > 5);
	assert_int_equal(rig_counter(rig->engine, "openflow.expired"), expired);
	rig_destroy(rig);
}

static uint64_t ports_at(struct rig *rig, uint64_t second, uint16_t dport)
{
	return run_frame(rig, (struct frame){.dport = dport, .time_ns = EPOCH + second * SECOND})
	        ->ports;
}

static void an_added_flow_is_timed_from_then_and_gives_its_room_back(void **state)
{
	struct rig *rig = rig_with("priority=1,actions=2", SETTINGS("openflow.spare_flows", "1"));
	const char *other = "udp,tp_dst=2,idle_timeout=5,actions=4";
	char *dump;

	(void)state;
	assert_int_equal(ports_at(rig, 0, 1), 1u << 1);
	assert_int_equal(ports_at(rig, 100, 1), 1u << 1);
	assert_int_equal(try_edit(rig, "openflow", "udp,tp_dst=1,hard_timeout=10,actions=3"), 0);
	assert_int_equal(ports_at(rig, 109, 1), 1u << 2);
	assert_true(try_edit(rig, "openflow", "%s", other) < 0);
	assert_int_equal(ports_at(rig, 111, 9), 1u << 1);
	assert_int_equal(try_edit(rig, "openflow", "%s", other), 0);
	assert_int_equal(ports_at(rig, 112, 1), 1u << 1);
	assert_int_equal(ports_at(rig, 113, 2), 1u << 3);
	dump = report_of(rig, "openflow");
	assert_string_equal(dump,
	                    " cookie=0x0, duration=113.000s, table=0, n_packets=4, n_bytes=240, "
	                    "priority=1 actions=2\n"
	                    " cookie=0x0, duration=2.000s, table=0, n_packets=1, n_bytes=60, "
	                    "idle_timeout=5, priority=32768,udp,tp_dst=2 actions=4\n");
	/* A reload starts the time again. */
	rig_load(rig->engine, "openflow", rig_file(dump));
	assert_int_equal(ports_at(rig, 500, 2), 1u << 3);
	assert_int_equal(ports_at(rig, 506, 2), 1u << 1);
	free(dump);
	rig_destroy(rig);
}

static void normal_equals_a_plain_bridge(void **state)
{
	static const char *const tables[] = {"actions=normal", "actions=mod_nw_tos:4,normal"};

	(void)state;
	for (uint32_t i = 0; i < 2; i++) {
		struct rig *rig =
			rig_with(tables[i], SETTINGS("openflow.ageing_s", "10", "openflow.ports",
		                                     "a=0,b=1,c=2,d=3"));

		check_learning(rig);
		rig_destroy(rig);
	}
}

static void copies_follow_in_the_order_of_the_actions(void **state)
{
	struct rig *rig =
		rig_with("actions=2,3,mod_vlan_vid:7,4,strip_vlan,2,mod_vlan_vid:8", NULL);
	static const uint64_t ports[] = {0x6, 0x8, 0x2};

	(void)state;
	run_frame(rig, (struct frame){.dst = BROADCAST});
	assert_int_equal(rig->n_outputs, 3);
	for (uint32_t i = 0; i < 3; i++) {
		assert_int_equal(rig->outputs[i].result.ports, ports[i]);
		assert_int_equal(rig->outputs[i].len, FRAME_BYTES + (i == 1 ? 4 : 0));
	}
	assert_memory_equal(rig->outputs[0].bytes, rig->outputs[2].bytes, FRAME_BYTES);
	rig_destroy(rig);
}

/* The packet itself leaves before any rewrite, so whatever was done for the copy must be undone. */
static void rewrites_stay_within_frames_cut_at_any_byte(void **state)
{
	struct rig *rig = rig_with(
		"actions=2,pop_vlan,push_vlan:0x88a8,push_vlan:0x8100,mod_dl_src:2:3:4:5:6:7,"
		"mod_nw_dst:1.2.3.4,set_field:1::2->ipv6_dst,set_field:1.2.3.4->arp_tpa,"
		"mod_nw_tos:8,mod_tp_dst:9,3",
		NULL);
	struct packets all = {0}, whole = {0}, cuts = {0};
	const struct rig_output *output;

	(void)state;
	packets_add_samples(&all);
	for (uint32_t i = 0; i < all.count; i++)
		if (packet_link(&all.at[i]) == WPL_LINK_ETHERNET)
			packets_add(&whole, WPL_LINK_ETHERNET, all.at[i].bytes, all.at[i].len, 0);
	packets_add_cuts(&cuts, &whole, 200);
	rig_run(rig, cuts.at, cuts.count);
	output = rig->outputs;
	for (const struct rig_packet *packet = cuts.at; packet < cuts.at + cuts.count; packet++) {
		if (packet->len < 14) {
			assert_string_equal(output++->result.reason, "openflow.runt");
			continue;
		}
		assert_int_equal(output[0].len, packet->len);
		assert_memory_equal(output[0].bytes, packet->bytes, packet->len);
		assert_in_range(output[1].len, packet->len + 4, packet->len + 8);
		assert_memory_equal(output[1].bytes + 6, "\2\3\4\5\6\7\x81\0\0\0\x88\xa8", 12);
		output += 2;
	}
	assert_int_equal(output - rig->outputs, rig->n_outputs);
	packets_free(&all);
	packets_free(&whole);
	packets_free(&cuts);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timeouts_follow_the_packets_one_by_one),
		cmocka_unit_test(an_added_flow_is_timed_from_then_and_gives_its_room_back),
		cmocka_unit_test(normal_equals_a_plain_bridge),
		cmocka_unit_test(copies_follow_in_the_order_of_the_actions),
		cmocka_unit_test(rewrites_stay_within_frames_cut_at_any_byte),
	};

	rig_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
