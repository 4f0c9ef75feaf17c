/* SPDX-License-Identifier: BSD-3-Clause */

/* L2 forwarding: large tables, the filters' rate of error, edits, and learning. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

#define PORTS 8u
#define ALL_PORTS 0xffu
#define OUTSIDE 9 /* an arrival port that has no address */
#define BATCH 50000u

static struct frame frames[BATCH];

/* All different, and far apart. */
static uint64_t station(uint64_t number)
{
	return 0x020000000000 | ((number * 0x9e3779b97 + rig_seed()) & 0xffffffffff);
}

/* The ports differ in size: 0 has a quarter of the addresses. */
static uint32_t port_of(uint32_t number)
{
	return number % 4 ? 1 + number % (PORTS - 1) : 0;
}

static struct rig *rig_with(uint32_t count, const char *const *settings)
{
	struct rig *rig = rig_create(NULL, settings);
	char *text;
	size_t len;
	FILE *file = open_memstream(&text, &len);

	for (uint32_t i = 0; i < count; i++)
		fprintf(file, "%s %u\n", mac_text(station(i)), port_of(i));
	fclose(file);
	rig_load(rig->engine, "l2", rig_file(text));
	free(text);
	return rig;
}

static void send_to(struct rig *rig, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		frames[i] = (struct frame){.dst = station(first + i), .port = OUTSIDE};
	run_frames(rig, frames, count);
}

/* Within five standard deviations, and 3% for the chance by which the filters were filled. */
static void assert_rate(uint64_t errors, uint64_t tests, double rate)
{
	double expected = rate * (double)tests;

	if (fabs((double)errors - expected) > 5 * sqrt(expected) + 0.03 * expected)
		fail_msg("%lu false positives, where theory says %.0f", errors, expected);
}

static void each_of_a_million_addresses_goes_to_its_port(void **state)
{
	const uint32_t million = 1000000;
	struct rig *rig = rig_with(million, NULL);

	(void)state;
	for (uint32_t first = 0; first < million + BATCH; first += BATCH) {
		send_to(rig, first, BATCH);
		for (uint32_t i = 0; i < BATCH; i++)
			assert_int_equal(rig->outputs[i].result.ports,
			                 first < million ? 1u << port_of(first + i) : ALL_PORTS);
	}
	assert_int_equal(rig_counter(rig->engine, "l2.flooded"), BATCH);
	assert_int_equal(rig_counter(rig->engine, "l2.bloom_tests"),
	                 million * (PORTS - 1) + BATCH * PORTS);
	assert_rate(rig_counter(rig->engine, "l2.bloom_false_positives"),
	            rig_counter(rig->engine, "l2.bloom_tests"), 0.001);
	rig_destroy(rig);
}

static void check_filters_alone(uint32_t count, const char *ppm)
{
	struct rig *rig =
		rig_with(count, SETTINGS("l2.lookup", "bloom", "l2.false_positive_ppm", ppm));
	uint64_t strays = 0, ambiguous = 0, sent = 0;

	for (; sent < count && sent < 4 * (uint64_t)BATCH; sent += BATCH) {
		send_to(rig, sent, BATCH);
		for (uint32_t i = 0; i < BATCH; i++) {
			uint64_t ports = rig->outputs[i].result.ports;

			assert_true(ports >> port_of(sent + i) & 1);
			strays += __builtin_popcountll(ports) - 1;
			ambiguous += __builtin_popcountll(ports) > 1;
		}
	}
	assert_rate(strays, sent * (PORTS - 1), strtod(ppm, NULL) / 1e6);
	assert_int_equal(rig_counter(rig->engine, "l2.bloom_ambiguous"), ambiguous);
	rig_destroy(rig);
}

static void filters_alone_err_as_theory_says(void **state)
{
	(void)state;
	check_filters_alone(1000000, "1000");
	check_filters_alone(2 * BATCH, "50000");
}

static void check_edits(const char *lookup)
{
	enum {
		FIRST = 100,
		STATIONS = 3000,
		ABSENT = 99
	};
	struct rig *rig = rig_with(FIRST, SETTINGS("l2.lookup", lookup, "l2.spare_addresses",
	                                           "2900", "l2.false_positive_ppm", "1"));
	uint64_t random = rig_seed();
	uint32_t ports[STATIONS], wrong = 0;

	for (uint32_t i = 0; i < STATIONS; i++)
		ports[i] = i < FIRST ? port_of(i) : ABSENT;
	for (uint32_t round = 0; round < 12; round++) {
		send_to(rig, 0, STATIONS);
		for (uint32_t i = 0; i < STATIONS; i++)
			wrong += rig->outputs[i].result.ports !=
			         (ports[i] == ABSENT ? ALL_PORTS : 1u << ports[i]);
		for (uint32_t n = 0; n < 700; n++) {
			uint32_t i = rig_random(&random) % STATIONS;
			const char *mac = mac_text(station(i));

			ports[i] = rig_random(&random) % 5 ? rig_random(&random) % PORTS : ABSENT;
			rig_ok(rig->engine,
			       ports[i] == ABSENT
			               ? try_edit(rig, "l2", "delete %s", mac)
			               : try_edit(rig, "l2", "add %s %u", mac, ports[i]));
		}
	}
	/* A false positive can last for all rounds. */
	assert_in_range(wrong, 0, strcmp(lookup, "bloom") == 0 ? 24 : 0);
	rig_destroy(rig);
}

static void addresses_come_move_and_go(void **state)
{
	(void)state;
	check_edits("checked");
	check_edits("bloom");
	check_edits("exact");
}

static void a_full_table_refuses_only_new_addresses(void **state)
{
	struct rig *rig = rig_with(PORTS, SETTINGS("l2.spare_addresses", "1"));
	char *report;

	(void)state;
	rig_start(rig);
	assert_int_equal(try_edit(rig, "l2", "add 0a:00:00:00:00:01 20"), 0);
	assert_int_equal(try_edit(rig, "l2", "add 0a:00:00:00:00:02 1"), -EINVAL);
	assert_non_null(strstr(wpl_engine_error(rig->engine), "l2.spare_addresses"));
	assert_int_equal(try_edit(rig, "l2", "add 0a:00:00:00:00:01 21"), 0);
	assert_int_equal(try_edit(rig, "l2", "move 0a:00:00:00:00:01"), -EINVAL);
	assert_int_equal(run_frame(rig, (struct frame){.dst = 0x0a0000000001})->ports, 1u << 21);
	assert_int_equal(run_frame(rig, (struct frame){.dst = BROADCAST})->ports >> 20, 3);
	report = report_of(rig, "l2");
	assert_non_null(strstr(report, "{\"port\":21,\"addresses\":1,\"bits\":"));
	free(report);
	rig_destroy(rig);
}

static struct rig *learning_rig(const char *room)
{
	struct rig *rig = rig_create(
		NULL, SETTINGS("l2.learn", "true", "l2.ageing_s", "10", "l2.max_learned", room));

	rig->workers = 2;
	rig_load(rig->engine, "l2",
	         rig_file("a:0:0:0:0:0 0\na:0:0:0:0:1 1\na:0:0:0:0:2 2\na:0:0:0:0:3 3"));
	return rig;
}

static void learning_equals_a_plain_bridge(void **state)
{
	struct rig *rig = learning_rig("200");

	(void)state;
	check_learning(rig);
	/* The file's word stands against what is heard. */
	run_frame(rig, (struct frame){.src = 0x0a0000000002, .port = 1});
	assert_int_equal(run_frame(rig, (struct frame){.dst = 0x0a0000000002})->ports, 1u << 2);
	rig_destroy(rig);
}

static void a_full_table_learns_again_once_it_has_aged(void **state)
{
	struct rig *rig = learning_rig("1");
	struct frame speaker = {.src = station(BATCH), .time_ns = EPOCH, .port = 2};
	struct frame caller = {.dst = speaker.src, .time_ns = EPOCH};

	(void)state;
	for (uint32_t i = 0; i < 3000; i++)
		frames[i] = (struct frame){.src = station(i), .time_ns = EPOCH, .port = 1};
	run_frames(rig, frames, 3000);
	assert_int_equal(rig_counter(rig->engine, "l2.learn_full"), 3000 - 256);
	run_frame(rig, speaker);
	assert_int_equal(run_frame(rig, caller)->ports, 0xe);
	speaker.time_ns = caller.time_ns = EPOCH + 11 * SECOND;
	run_frame(rig, speaker);
	assert_int_equal(run_frame(rig, caller)->ports, 1u << 2);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_of_a_million_addresses_goes_to_its_port),
		cmocka_unit_test(filters_alone_err_as_theory_says),
		cmocka_unit_test(addresses_come_move_and_go),
		cmocka_unit_test(a_full_table_refuses_only_new_addresses),
		cmocka_unit_test(learning_equals_a_plain_bridge),
		cmocka_unit_test(a_full_table_learns_again_once_it_has_aged),
	};

	rig_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
