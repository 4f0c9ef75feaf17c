/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The library's own stages on several lanes, while other threads reload, edit, report and take
 * events. Every pass of the capture must raise its alerts. `test.sh --races` looks closer.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/probe/rings.h"
#include "support/samples.h"

#define PASSES 16u
#define ALERTS_IN_A_PASS 7u
#define SOURCE_AT 26
#define DESTINATION_AT 30

struct run {
	struct wpl_engine *engine;
	const char *rules;
	const char *firewall;
	uint32_t rounds; /* of control calls */
	uint32_t errors;
	uint32_t alerts;
	bool done;
};

static char *example(const char *name)
{
	const char *root = getenv("WARPLINE_ROOT");
	char *path;

	assert_true(asprintf(&path, "%s/examples/%s", root ? root : ".", name) > 0);
	return path;
}

static void check(struct run *run, int result)
{
	if (result >= 0)
		return;
	print_error("%s\n", wpl_engine_error(run->engine));
	__atomic_fetch_add(&run->errors, 1, __ATOMIC_RELAXED);
}

/* Relaxed throughout, so that the test itself orders nothing. */
static bool goes_on(const struct run *run)
{
	usleep(500);
	return !__atomic_load_n(&run->done, __ATOMIC_RELAXED);
}

static void *change_rules(void *argument)
{
	static const char *const edits[] = {"add priority=9,udp,tp_dst=9,actions=drop",
	                                    "delete udp,tp_dst=9"};
	struct run *run = argument;

	for (uint32_t round = 1; goes_on(run); round++) {
		const char *filter = round % 2 ? "ip" : "not ip6";

		check(run, wpl_engine_load(run->engine, "filter", &filter, 1));
		check(run, wpl_engine_load(run->engine, "firewall", &run->firewall, 1));
		check(run, wpl_engine_load(run->engine, "ids", &run->rules, 1));
		check(run, wpl_engine_edit(run->engine, "openflow", &edits[round % 2], 1));
		__atomic_store_n(&run->rounds, round, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void *read_out(void *argument)
{
	struct wpl_profile_part parts[64];
	struct wpl_counter counters[512];
	struct wpl_rule_hits hits[16];
	struct run *run = argument;
	FILE *nowhere = fopen("/dev/null", "w");

	while (goes_on(run)) {
		check(run, wpl_engine_check(run->engine));
		check(run, wpl_engine_counters(run->engine, counters, RTE_DIM(counters)));
		check(run, wpl_engine_profile(run->engine, parts, RTE_DIM(parts)));
		check(run, wpl_engine_rule_hits(run->engine, "firewall", hits, RTE_DIM(hits)));
		check(run, wpl_engine_rule_hits(run->engine, "ids", hits, RTE_DIM(hits)));
		check(run, wpl_engine_report(run->engine, "monitor", "", nowhere));
		check(run, wpl_engine_report(run->engine, "openflow", "", nowhere));
		usleep(20000);
	}
	fclose(nowhere);
	return NULL;
}

static void count_alert(void *user, const char *json, size_t len __rte_unused)
{
	((struct run *)user)->alerts += strstr(json, "\"event_type\":\"alert\"") != NULL;
}

static void *take_events(void *argument)
{
	struct run *run = argument;

	while (goes_on(run))
		check(run, wpl_engine_poll_events(run->engine, count_alert, run));
	return NULL;
}

static struct rig *create_rig(const struct run *run)
{
	static const char *const settings[] = {
		"ids.vars",
		"HOME_NET=any\nEXTERNAL_NET=any",
		"flow.events",
		"true",
		"flow.max_flows",
		"4096",
		"monitor.max_hosts",
		"4096",
		"monitor.max_conversations",
		"4096",
		"batch.max_packets",
		"8",
		NULL,
	};
	struct rig *rig = rig_create_with((struct wpl_engine_opts){.lanes = 2}, settings);

	rig->workers = RIG_WORKERS;
	rings_attach_pair(rig->engine);
	rig_load(rig->engine, "filter", "ip");
	rig_load(rig->engine, "firewall", run->firewall);
	rig_load(rig->engine, "ids", run->rules);
	rig_load(rig->engine, "monitor", NULL);
	rig_load(rig->engine, "openflow", rig_file("priority=1,actions=output:2\n"));
	return rig;
}

/* Each pass has addresses of its own, and the rules change at least every second pass. */
static void offer_passes(struct rig *rig, const struct run *run, const struct packets *capture)
{
	struct traffic traffic = {capture->at, capture->count, 0};

	for (uint32_t pass = 0; pass < PASSES; pass++) {
		while (__atomic_load_n(&run->rounds, __ATOMIC_RELAXED) < pass / 2)
			usleep(200);
		for (uint32_t i = 0; i < capture->count; i++) {
			((uint8_t *)capture->at[i].bytes)[SOURCE_AT + 1]++;
			((uint8_t *)capture->at[i].bytes)[DESTINATION_AT + 1]++;
		}
		rings_offer(rig, &traffic);
	}
	rings_await(from_port[1], PASSES * capture->count);
}

static void reloads_edits_and_reports_under_traffic_change_no_alert(void **state)
{
	void *(*const roles[])(void *) = {change_rules, read_out, take_events};
	char *rules = example("intrusion.rules"), *pcap = example("intrusion.pcap");
	char *firewall = strdup(rig_file("allow established\nallow any from any to any\n"));
	struct run run = {.rules = rules, .firewall = firewall};
	struct rig *rig = create_rig(&run);
	struct packets capture = {0};
	pthread_t threads[RTE_DIM(roles)];

	(void)state;
	packets_add_capture(&capture, pcap);
	run.engine = rig->engine;
	rig_start(rig);
	for (size_t i = 0; i < RTE_DIM(roles); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, roles[i], &run), 0);
	offer_passes(rig, &run, &capture);
	__atomic_store_n(&run.done, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < RTE_DIM(roles); i++)
		pthread_join(threads[i], NULL);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	rig_ok(rig->engine, wpl_engine_poll_events(rig->engine, count_alert, &run));

	assert_int_equal(run.errors, 0);
	assert_int_equal(run.alerts, PASSES * ALERTS_IN_A_PASS);
	assert_int_equal(rings_take(rig, 1), PASSES * capture.count);
	rig_destroy(rig);
	packets_free(&capture);
	free(firewall);
	free(rules);
	free(pcap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reloads_edits_and_reports_under_traffic_change_no_alert),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
