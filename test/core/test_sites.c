/* SPDX-License-Identifier: BSD-3-Clause */

/* One engine as two sites on one device: ports 0 and 1 on the first, 2 and 3 on the second. */
#include <errno.h>
#include <stdlib.h>

#include <jansson.h>
#include <rte_mbuf.h>

#include "probe/rings.h"

#define HOSTS 50u
#define FRAME_BYTES 80u
#define DENY_FIRST_HOST "drop any from 192.0.2.0 to any\ndefault allow\n"

static char messages[4096];
static uint32_t lanes_of_port[RING_PORTS];

static void keep_message(void *user, enum wpl_log_level level, const char *message)
{
	(void)user;
	(void)level;
	snprintf(messages + strlen(messages), sizeof(messages) - strlen(messages), "%s\n", message);
}

static void note_lanes(void *user, uint32_t lane, const struct wpl_result *results, uint32_t count)
{
	(void)user;
	for (uint32_t i = 0; i < count; i++)
		__atomic_fetch_or(&lanes_of_port[results[i].port], 1u << lane, __ATOMIC_RELAXED);
}

static struct rig *sites_rig(uint32_t max_gpus, uint32_t lanes)
{
	struct rig *rig = rig_create_with(
		(struct wpl_engine_opts){.lanes = lanes,
	                                 .max_gpus = max_gpus,
	                                 .log = keep_message,
	                                 .observe = note_lanes},
		(const char *[]){"gpu.device", "0,0", "flow.events", "true", "monitor.max_hosts",
	                         "1000", "monitor.max_conversations", "1000", NULL});

	*messages = '\0';
	memset(lanes_of_port, 0, sizeof(lanes_of_port));
	rig->workers = 2;
	for (uint16_t port = 0; port < RING_PORTS; port++)
		rig_ok(rig->engine,
		       wpl_engine_attach_port(
			       rig->engine,
			       &(struct wpl_port_opts){.size = sizeof(struct wpl_port_opts),
		                                       .port = port,
		                                       .peer = port ^ 1}));
	return rig;
}

/* Host N, from `first` on, sends N + 1 UDP packets from its own port to 198.51.100.1. */
static uint32_t send_hosts(struct rig *rig, uint16_t port, uint32_t first, uint32_t end)
{
	uint8_t frame[FRAME_BYTES] = {
		[12] = 8,
		[14] = 0x45,
		[17] = FRAME_BYTES - 14,
		[22] = 64,
		[23] = 17,
		[26] = 192,
		[28] = 2,
		[30] = 198,
		[31] = 51,
		[32] = 100,
		[33] = 1,
		[34] = 4,
		[35] = (uint8_t)port,
		[37] = 9,
		[39] = FRAME_BYTES - 34,
	};
	uint32_t count = 0;

	for (uint32_t host = first; host < end; host++) {
		frame[29] = (uint8_t)host;
		for (uint32_t i = 0; i <= host; i++, count++)
			assert_int_equal(rte_ring_enqueue(to_port[port], rig_mbuf(rig->pool, frame,
			                                                          sizeof(frame))),
			                 0);
	}
	return count;
}

static void expect_sent(struct rig *rig, uint16_t port, uint32_t count)
{
	rings_await(from_port[port], count);
	assert_int_equal(rings_take(rig, port), count);
}

static json_t *report(struct rig *rig, const char *request)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	json_t *json;

	rig_ok(rig->engine, wpl_engine_report(rig->engine, "monitor", request, out));
	fclose(out);
	json = json_loads(text, 0, NULL);
	free(text);
	return json;
}

static json_int_t number(const json_t *object, const char *key)
{
	assert_true(json_is_number(json_object_get(object, key)));
	return (json_int_t)json_number_value(json_object_get(object, key));
}

static void counters_hits_and_events_cover_both(void **state)
{
	struct rig *rig = sites_rig(2, 2);
	struct wpl_rule_hits hits[2];
	uint32_t each;

	(void)state;
	rig_load(rig->engine, "firewall", rig_file(DENY_FIRST_HOST));
	rig_load(rig->engine, "flow", NULL);
	rig_start(rig);
	assert_non_null(strstr(messages, "ports 0,1, 1 lcore\n"));
	assert_non_null(strstr(messages, "ports 2,3, 1 lcore\n"));
	each = send_hosts(rig, 0, 0, HOSTS);
	send_hosts(rig, 3, 0, HOSTS);
	expect_sent(rig, 1, each - 1);
	expect_sent(rig, 2, each - 1);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));

	assert_int_equal(lanes_of_port[0], 0x3);
	assert_int_equal(lanes_of_port[3], 0xc);
	assert_int_equal(rig_counter(rig->engine, "received"), 2 * each);
	assert_int_equal(rig_counter(rig->engine, "firewall.denied"), 2);
	assert_int_equal(wpl_engine_rule_hits(rig->engine, "firewall", hits, 2), 2);
	assert_int_equal(hits[0].hits, 2);
	assert_int_equal(hits[1].hits, 2 * (each - 1));
	rig_take_events(rig);
	assert_int_equal(rig->n_events, 2 * (HOSTS - 1));
	rig_destroy(rig);
}

/* Hosts 0 to 29 are seen by one site, and 20 to 49 by the other. */
static void the_monitor_lists_each_host_once(void **state)
{
	struct rig *rig = sites_rig(2, 1);
	const json_t *row;
	uint32_t total;
	size_t index;
	json_t *json;

	(void)state;
	rig_load(rig->engine, "monitor", NULL);
	rig_start(rig);
	total = send_hosts(rig, 2, 20, HOSTS);
	expect_sent(rig, 3, total);
	json_decref(report(rig, "sample"));
	expect_sent(rig, 1, send_hosts(rig, 0, 0, 30));
	total += 30 * 31 / 2;
	json_decref(report(rig, "sample"));

	json = report(rig, "");
	assert_int_equal(number(json, "packets"), total);
	assert_int_equal(number(json, "unique_ips"), HOSTS + 1);
	assert_int_equal(json_array_size(json_object_get(json, "conversations")), HOSTS);
	assert_int_equal(number(json_array_get(json_object_get(json, "hosts"), 0), "rx_bytes"),
	                 total * FRAME_BYTES);
	json_array_foreach(json_object_get(json, "conversations"), index, row)
	{
		long host =
			strtol(json_string_value(json_object_get(row, "src")) + strlen("192.0.2."),
		               NULL, 10);

		assert_int_equal(number(row, "packets"),
		                 (host + 1) * (1 + (host >= 20 && host < 30)));
	}
	json_decref(json);

	/* The first site's new entries have not pushed the second's from their places. */
	json = report(rig, "sampled conversations sort=packet-rate limit=30");
	json_array_foreach(json_object_get(json, "conversations"), index, row) assert_int_equal(
		strtol(json_string_value(json_object_get(row, "src")) + strlen("192.0.2."), NULL,
	               10),
		29 - index);
	assert_int_equal(index, 30);
	json_decref(json);
	rig_destroy(rig);
}

static void a_reload_reaches_both_or_neither(void **state)
{
	struct rig *rig = sites_rig(2, 1);
	const char *bad = strdup(rig_file("drop any from 192.0.2.300 to any\n"));

	(void)state;
	rig_load(rig->engine, "firewall", rig_file(DENY_FIRST_HOST));
	rig_start(rig);
	/* More than there is room for, unless both sites let go of the old rules. */
	for (uint32_t round = 0; round < 40; round++) {
		rig_load(rig->engine, "firewall",
		         rig_file(round % 2 ? DENY_FIRST_HOST : "default allow\n"));
		assert_int_equal(wpl_engine_load(rig->engine, "firewall", &bad, 1), -EINVAL);
		for (uint16_t port = 0; port < RING_PORTS; port += 2)
			expect_sent(rig, port + 1, send_hosts(rig, port, 0, 2) - round % 2);
	}
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	assert_int_equal(rig_counter(rig->engine, "firewall.denied"), 40);
	free((char *)bad);
	rig_destroy(rig);
}

static void a_switch_or_an_unprepared_application_keeps_to_one(void **state)
{
	(void)state;
	for (uint32_t max_gpus = 0; max_gpus <= 2; max_gpus += 2) {
		struct rig *rig = sites_rig(max_gpus, 1);

		if (max_gpus)
			rig_load(rig->engine, "l2", rig_file("00:00:00:00:00:00 3\n"));
		rig_start(rig);
		assert_non_null(
			strstr(messages, max_gpus ? "tables of the l2 stage" : "using 1 of the 2"));
		expect_sent(rig, max_gpus ? 3 : 1, send_hosts(rig, 0, 0, 1));
		expect_sent(rig, 3, send_hosts(rig, 2, 0, 1));
		assert_int_equal(lanes_of_port[0] | lanes_of_port[2], 1);
		rig_destroy(rig);
	}
}

static void bad_lists_are_refused(void **state)
{
	static const char *const bad[] = {"",   "64",    "0,",
	                                  ",0", "0 1",   "0-1",
	                                  "-1", "first", "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0"};
	struct wpl_engine *engine = rig_engine((struct wpl_engine_opts){.max_gpus = 2});
	uint32_t for_one = wpl_engine_mbufs_needed(engine);

	(void)state;
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_int_equal(wpl_engine_set(engine, "gpu.device", bad[i]), -EINVAL);
	rig_ok(engine, wpl_engine_set(engine, "gpu.device", "1, 0, 63"));
	assert_int_equal(wpl_engine_mbufs_needed(engine), 2 * for_one);
	wpl_engine_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_hits_and_events_cover_both),
		cmocka_unit_test(the_monitor_lists_each_host_once),
		cmocka_unit_test(a_reload_reaches_both_or_neither),
		cmocka_unit_test(a_switch_or_an_unprepared_application_keeps_to_one),
		cmocka_unit_test(bad_lists_are_refused),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
