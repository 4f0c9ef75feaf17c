/* SPDX-License-Identifier: BSD-3-Clause */

/* Changes to a running flow table, against a list that is searched from end to end. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

#define MAX_FLOWS 2000u
#define FRAMES 1500u

/* Source and destination address, as one number. */
struct flow {
	uint64_t value;
	uint64_t mask;
	uint64_t packets;
	uint32_t priority;
	uint32_t port;
	bool present;
};

/* A flow's priority is its place here. */
static struct flow flows[MAX_FLOWS];
static struct frame frames[FRAMES];
static uint64_t chance;

static uint64_t some_addresses(void)
{
	return rig_random(&chance) & 0x8143218181432181;
}

static uint64_t some_mask(uint32_t shortest)
{
	uint64_t mask = 0;

	for (uint32_t i = 0; i < 2; i++)
		mask = mask << 32 | (uint32_t)(~0ull << rig_random(&chance) % (33 - shortest));
	return mask;
}

static void command(struct rig *rig, const char *verb, const struct flow *flow)
{
	char addresses[4][16], actions[64] = "";

	for (uint32_t i = 0; i < 4; i++) {
		uint32_t a = (uint32_t)((i % 2 ? flow->mask : flow->value) >> (i < 2 ? 32 : 0));

		snprintf(addresses[i], sizeof(addresses[i]), "%u.%u.%u.%u", a >> 24, a >> 16 & 255,
		         a >> 8 & 255, a & 255);
	}
	/* Some have steps in the pool. */
	if (*verb != 'd')
		snprintf(actions, sizeof(actions), "actions=%soutput:%u",
		         flow->port % 2 ? "mod_nw_tos:4,mod_tp_src:5," : "", flow->port + 1);
	rig_ok(rig->engine,
	       try_edit(rig, "openflow", "%s priority=%u,ip,nw_src=%s/%s,nw_dst=%s/%s %s", verb,
	                flow->priority, addresses[0], addresses[1], addresses[2], addresses[3],
	                actions));
}

static void change_many(struct rig *rig, bool deletes)
{
	struct flow wide = {.mask = some_mask(4) & 0xffc00000ffc00000, .port = 63};
	uint32_t found = 0;

	wide.value = some_addresses() & wide.mask;
	for (struct flow *flow = flows; flow < flows + MAX_FLOWS; flow++) {
		if (!flow->present || wide.mask & (~flow->mask | (flow->value ^ wide.value)))
			continue;
		flow->present = !deletes;
		flow->port = wide.port;
		found++;
	}
	if (found || deletes)
		command(rig, deletes ? "delete" : "modify", &wide);
}

static void change_one(struct rig *rig)
{
	uint32_t number = rig_random(&chance) % MAX_FLOWS, choice = rig_random(&chance) % 3;
	struct flow *flow = &flows[number];

	if (!flow->present) {
		*flow = (struct flow){.mask = some_mask(2), .priority = number};
		flow->value = some_addresses() & flow->mask;
		choice = 0;
	}
	flow->port = 1 + rig_random(&chance) % 63;
	flow->packets = choice == 1 ? flow->packets : 0;
	flow->present = choice != 2;
	command(rig, (const char *[]){"add", "modify_strict", "delete_strict"}[choice], flow);
}

static void check_traffic(struct rig *rig)
{
	for (uint32_t i = 0; i < FRAMES; i++) {
		uint64_t addresses = some_addresses();

		frames[i] =
			(struct frame){.ip_src = addresses >> 32, .ip_dst = (uint32_t)addresses};
	}
	run_frames(rig, frames, FRAMES);
	for (uint32_t i = 0; i < FRAMES; i++) {
		uint64_t addresses = (uint64_t)frames[i].ip_src << 32 | frames[i].ip_dst, ports = 0;

		for (uint32_t n = MAX_FLOWS; n-- && !ports;) {
			if (flows[n].present && (addresses & flows[n].mask) == flows[n].value) {
				ports = 1ull << flows[n].port;
				flows[n].packets++;
			}
		}
		assert_int_equal(rig->outputs[i].result.ports, ports);
	}
}

static void check_counts(struct rig *rig)
{
	char *dump = report_of(rig, "openflow"), *rest = dump;
	uint32_t present = 0;

	for (uint32_t i = 0; i < MAX_FLOWS; i++)
		present += flows[i].present;
	assert_true(present > 100);
	for (char *line; *(line = strsep(&rest, "\n")); present--) {
		const struct flow *flow = &flows[strtoul(strstr(line, "priority=") + 9, NULL, 10)];

		assert_true(flow->present);
		assert_int_equal(strtoul(strstr(line, "n_packets=") + 10, NULL, 10), flow->packets);
		assert_int_equal(strtoul(strstr(line, "n_bytes=") + 8, NULL, 10),
		                 flow->packets * FRAME_BYTES);
	}
	assert_int_equal(present, 0);
	free(dump);
}

static void random_changes_equal_the_list(void **state)
{
	struct rig *rig = rig_create(NULL, SETTINGS("openflow.spare_flows", "2000"));

	(void)state;
	chance = rig_seed();
	rig_load(rig->engine, "openflow", rig_file(""));
	for (uint32_t round = 0; round < 20; round++) {
		for (uint32_t i = 0; i < 500; i++)
			change_one(rig);
		change_many(rig, round % 2);
		check_traffic(rig);
	}
	check_counts(rig);
	rig_destroy(rig);
}

static void a_refused_command_changes_nothing(void **state)
{
	static const char *const refused[][2] = {
		{"priority=5,udp,actions=3", "openflow.spare_flows"},
		{"priority=9,check_overlap,udp,actions=3", "overlaps"},
		{"priority=9,ip,actions=3,frobnicate", "frobnicate"},
		{"delete ip actions=3", "no actions"},
		{"delete cookie=7", "cookie=VALUE/-1"},
	};
	struct rig *rig = rig_create(NULL, SETTINGS("openflow.spare_flows", "1"));

	(void)state;
	rig_load(rig->engine, "openflow",
	         rig_file("cookie=7,priority=9,ip,actions=2\ncookie=8,priority=1,actions=4"));
	rig_start(rig);
	for (size_t i = 0; i < sizeof(refused) / sizeof(*refused); i++) {
		assert_int_equal(try_edit(rig, "openflow", i ? "delete arp" : "arp,actions=1"), 0);
		assert_int_equal(try_edit(rig, "openflow", "%s", refused[i][0]), -EINVAL);
		assert_non_null(strstr(wpl_engine_error(rig->engine), refused[i][1]));
		assert_int_equal(run_frame(rig, (struct frame){0})->ports, 1u << 1);
	}
	assert_int_equal(try_edit(rig, "openflow", "delete cookie=7/-1"), 0);
	assert_int_equal(run_frame(rig, (struct frame){0})->ports, 1u << 3);
	assert_int_equal(try_edit(rig, "openflow", "delete out_port=2"), 0);
	assert_int_equal(run_frame(rig, (struct frame){0})->ports, 1u << 3);
	assert_int_equal(try_edit(rig, "openflow", "delete out_port=4"), 0);
	assert_string_equal(run_frame(rig, (struct frame){0})->reason, "openflow.miss");
	rig_destroy(rig);
}

struct editor {
	struct rig *rig;
	uint32_t edits;
	bool stop;
};

static void *keep_replacing(void *opaque)
{
	struct editor *editor = opaque;

	for (uint32_t i = 0; !__atomic_load_n(&editor->stop, __ATOMIC_RELAXED); i++) {
		if (try_edit(editor->rig, "openflow", "%s udp,actions=mod_dl_dst:2:0:0:0:0:%x,%u",
		             i % 2 ? "add" : "modify", 1 + i % 63, 2 + i % 63))
			return editor;
		__atomic_store_n(&editor->edits, i, __ATOMIC_RELAXED);
		sched_yield();
	}
	return NULL;
}

/* The flow always writes its port's number into the frame. */
static void no_packet_sees_half_a_change(void **state)
{
	struct editor editor = {.rig = rig_create(NULL, NULL)};
	struct rig *rig = editor.rig;
	uint32_t wrong = 0;
	pthread_t thread;
	void *failed;

	(void)state;
	rig->workers = 1;
	rig_load(rig->engine, "openflow", rig_file("udp,actions=mod_dl_dst:2:0:0:0:0:1,2"));
	rig_start(rig);
	assert_int_equal(pthread_create(&thread, NULL, keep_replacing, &editor), 0);
	for (uint32_t round = 0;
	     round < 200 && __atomic_load_n(&editor.edits, __ATOMIC_RELAXED) < 1000; round++) {
		run_frames(rig, frames, FRAMES);
		for (uint32_t i = 0; i < FRAMES; i++)
			wrong += rig->outputs[i].result.ports != 1ull << rig->outputs[i].bytes[5];
	}
	__atomic_store_n(&editor.stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, &failed);
	assert_null(failed);
	assert_int_equal(wrong, 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_equal_the_list),
		cmocka_unit_test(a_refused_command_changes_nothing),
		cmocka_unit_test(no_packet_sees_half_a_change),
	};

	rig_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
