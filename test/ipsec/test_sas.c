/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of SAs: edits and reloads under traffic, IVs, lifetimes, lanes, and the most there can
 * be. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_mbuf.h>

#include "dp/pkt.h"
#include "peer.h"

#define SECOND 1000000000ull

static uint64_t random_state;
static struct frame plain, sealed;

static int try_edit(struct rig *rig, const char *command)
{
	return wpl_engine_edit(rig->engine, "ipsec", &command, 1);
}

static void edit(struct rig *rig, const char *command)
{
	rig_ok(rig->engine, try_edit(rig, command));
}

static void delete_sa(struct rig *rig, const char *direction, uint32_t spi)
{
	char command[40];

	snprintf(command, sizeof(command), "delete sa %s %u", direction, spi);
	edit(rig, command);
}

static void send_one(struct rig *rig, const struct frame *frame, uint16_t port, const char *reason)
{
	rig_run(rig, &(struct rig_packet){frame->bytes, frame->len, .port = port}, 1);
	expect_reason(rig->outputs, reason);
}

/* One packet each way, with this sequence number. */
static void exchange(struct rig *rig, const struct peer_sa *sa, uint64_t sequence)
{
	peer_plain(&plain, sa->tunnel, 80, &random_state);
	send_one(rig, &plain, INSIDE, NULL);
	peer_expect(sa, sequence, &(struct rig_packet){.bytes = plain.bytes, .len = plain.len},
	            rig->outputs);
	peer_seal(sa, sequence, PEER_SOUND, &plain, &sealed);
	send_one(rig, &sealed, OUTSIDE, NULL);
}

static struct wpl_input input_of(struct rig *rig, const struct frame *frame, uint16_t port)
{
	struct wpl_input input = {.mbuf = rig_mbuf(rig->pool, frame->bytes, frame->len),
	                          .link = WPL_LINK_ETHERNET,
	                          .port = port};

	assert_non_null(input.mbuf);
	return input;
}

/* Bursts are in flight during each edit, and the slots of deleted SAs are used again. */
static void rekeys_under_traffic_lose_nothing(void **state)
{
	enum {
		REKEYS = 12,
		EACH = 300
	};
	struct peer_sa sas[REKEYS];
	uint64_t next[REKEYS] = {0};
	struct packets list = {0};
	struct rig *rig;

	(void)state;
	for (uint32_t i = 0; i < REKEYS; i++) {
		sas[i] = peer_sa(7, i, &random_state);
		sas[i].spi += i;
	}
	rig = peer_rig(NULL, (const char *const[]){"ipsec.max_sas", "5", NULL}, sas, 1, "");
	rig->workers = 2;
	rig_ok(rig->engine, wpl_engine_add_link(rig->engine, WPL_LINK_ETHERNET));
	for (uint32_t i = 1; i < REKEYS; i++) {
		edit(rig, peer_line(&sas[i], "in", ""));
		for (uint32_t n = 0; n < EACH; n++) {
			peer_plain(&plain, 7, 200, &random_state);
			peer_seal(&sas[i - n % 2], n + 1 + n % 2 * EACH, PEER_SOUND, &plain,
			          &sealed);
			frames_add(&list, &plain, INSIDE);
			rig_submit(rig, input_of(rig, &plain, INSIDE));
			rig_submit(rig, input_of(rig, &sealed, OUTSIDE));
		}
		edit(rig, peer_line(&sas[i], "out", ""));
		delete_sa(rig, "out", sas[i - 1].spi);
		rig_finish(rig);
		delete_sa(rig, "in", sas[i - 1].spi);
	}
	assert_int_equal(rig->n_outputs, 2 * list.count);
	for (size_t i = 0; i < list.count; i++) {
		uint32_t used = wpl_be32(rig->outputs[2 * i].bytes + PEER_ESP_AT) - 7;

		assert_in_range(used, i / EACH, i / EACH + 1);
		peer_expect(&sas[used], ++next[used], &list.at[i], &rig->outputs[2 * i]);
		expect_reason(&rig->outputs[2 * i + 1], NULL);
	}
	packets_free(&list);
	rig_destroy(rig);
}

static void a_policy_without_an_sa_drops(void **state)
{
	struct peer_sa first = peer_sa(7, 0, &random_state), second = peer_sa(7, 3, &random_state);
	struct rig *rig =
		peer_rig(NULL, (const char *const[]){"on_fault", "forward", NULL}, &first, 1, "");

	(void)state;
	exchange(rig, &first, 1);
	second.spi = 8;
	edit(rig, peer_line(&second, "out", ""));
	delete_sa(rig, "out", 8);
	exchange(rig, &first, 2); /* the older SA serves again */
	delete_sa(rig, "out", 7);
	delete_sa(rig, "in", 7);
	send_one(rig, &plain, INSIDE, "esp.no_sa");
	send_one(rig, &sealed, OUTSIDE, "esp.unknown_spi");
	send_one(rig, &plain, OUTSIDE, "ipsec.unprotected");
	assert_int_equal(try_edit(rig, "delete sa in 7"), -EINVAL);
	rig_destroy(rig);
}

static void policies_come_and_go(void **state)
{
	struct peer_sa sa = peer_sa(7, 0, &random_state), other = peer_sa(9, 0, &random_state);
	struct rig *rig = peer_rig(NULL, (const char *const[]){"ipsec.spare_policies", "2", NULL},
	                           &sa, 1, "");

	(void)state;
	peer_plain(&plain, 9, 80, &random_state);
	send_one(rig, &plain, INSIDE, "ipsec.no_policy");
	edit(rig, peer_line(&other, "in", ""));
	edit(rig, peer_line(&other, "out", ""));
	edit(rig, "sp ipv4 out esp protect 9 pri 5 dst 10.0.0.0/24 proto 17:17 dport 9:9");
	edit(rig, "sp ipv4 in esp protect 9 pri 5 dst 10.0.0.9/32");
	exchange(rig, &other, 1);
	assert_int_equal(try_edit(rig, "sp ipv4 out esp bypass"), -ENOSPC);
	edit(rig, "delete sp ipv4 out esp protect 9 pri 5 dst 10.0.0.0/24 proto 17:17 dport 9:9");
	send_one(rig, &plain, INSIDE, "ipsec.no_policy");
	exchange(rig, &sa, 1);
	edit(rig, "delete sp ipv4 out esp protect 7 dst 10.0.0.7/32");
	send_one(rig, &plain, INSIDE, "ipsec.no_policy");
	assert_int_equal(try_edit(rig, "delete sp ipv4 out esp bypass"), -EINVAL);
	rig_destroy(rig);
}

static void a_reload_keeps_the_state_of_unchanged_sas(void **state)
{
	struct peer_sa sas[3] = {peer_sa(1, 0, &random_state), peer_sa(2, 3, &random_state)};
	struct rig *rig = peer_rig(NULL, NULL, sas, 2, "");
	const char *bad = rig_file("sa out 1 aead_algo none\n");
	char *report;
	size_t len;
	FILE *out = open_memstream(&report, &len);

	(void)state;
	exchange(rig, &sas[0], 1);
	exchange(rig, &sas[1], 1);
	assert_int_equal(wpl_engine_load(rig->engine, "ipsec", &bad, 1), -EINVAL);
	sas[2] = sas[1];
	sas[0] = peer_sa(1, 0, &random_state);
	sas[1] = peer_sa(3, 0, &random_state);
	peer_load(rig->engine, sas, 3, "");
	edit(rig, peer_line(&sas[2], "in", "hard_packets 100"));
	send_one(rig, &sealed, OUTSIDE, "esp.replayed");
	exchange(rig, &sas[2], 2);
	exchange(rig, &sas[0], 1);

	rig_ok(rig->engine, wpl_engine_report(rig->engine, "ipsec", "sas", out));
	fclose(out);
	assert_non_null(strstr(report, "{\"direction\":\"out\",\"spi\":2,\"for\":2,\"cipher\":"
	                               "\"aes-128-cbc\",\"packets\":2,\"bytes\":160,\"seq\":2}\n"));
	free(report);
	rig_destroy(rig);
}

/* The rig itself serves only the first lane. */
static void collect(struct rig *rig, uint32_t lane)
{
	struct wpl_result results[64];
	int count;

	rig_ok(rig->engine, wpl_engine_flush(rig->engine, lane));
	count = rig_ok(rig->engine, wpl_engine_collect(rig->engine, lane, results, 64));
	for (int i = 0; i < count; i++)
		rig_keep(rig, &results[i]);
	rig_ok(rig->engine, wpl_engine_check(rig->engine));
	sched_yield();
}

enum {
	LANES = 3,
	LANE_PACKETS = 500
};

static struct rig *start_lanes(const struct peer_sa *sas, uint32_t n_sas, const char *iv_file,
                               const char *options)
{
	struct rig *rig = rig_create_with((struct wpl_engine_opts){.lanes = LANES},
	                                  (const char *const[]){"ipsec.iv_file", iv_file, NULL});

	rig->workers = 2;
	peer_load(rig->engine, sas, n_sas, options);
	rig_start(rig);
	return rig;
}

static void submit_to_all_lanes(struct rig *rig, const struct frame *frame, uint16_t port)
{
	for (uint32_t lane = 0; lane < LANES; lane++) {
		struct wpl_input input = input_of(rig, frame, port);

		while (!rig_ok(rig->engine, wpl_engine_submit(rig->engine, lane, &input, 1)))
			collect(rig, lane);
	}
}

static void finish_lanes(struct rig *rig)
{
	for (uint32_t lane = 0; lane < LANES; lane++)
		while (wpl_engine_pending(rig->engine, lane))
			collect(rig, lane);
}

static int compare_numbers(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static void expect_distinct(uint64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 1; i < count; i++)
		assert_true(numbers[i] != numbers[i - 1]);
}

/* Two SAs share a key. Midway they are deleted and loaded again; then all is started again. */
static void check_ivs(const char *iv_file)
{
	static uint64_t ivs[2 * LANES * LANE_PACKETS];
	struct peer_sa sas[2] = {peer_sa(1, 0, &random_state)};
	size_t count = 0;

	sas[1] = sas[0];
	sas[1].spi = sas[1].tunnel = 2;
	for (int start = 0; start < 2; start++) {
		struct rig *rig = start_lanes(sas, 2, iv_file, "");

		for (uint32_t n = 0; n < LANE_PACKETS; n++) {
			peer_plain(&plain, 1 + n % 2, 64, &random_state);
			submit_to_all_lanes(rig, &plain, INSIDE);
			if (n == LANE_PACKETS / 2) {
				finish_lanes(rig);
				delete_sa(rig, "out", 1);
				peer_load(rig->engine, sas, 2, "");
			}
		}
		finish_lanes(rig);
		for (uint32_t i = 0; i < rig->n_outputs; i++) {
			expect_reason(&rig->outputs[i], NULL);
			memcpy(&ivs[count++], rig->outputs[i].bytes + PEER_ESP_AT + 8,
			       sizeof(*ivs));
		}
		rig_destroy(rig);
	}
	assert_int_equal(count, sizeof(ivs) / sizeof(*ivs));
	expect_distinct(ivs, count);
}

static void no_iv_is_used_twice(void **state)
{
	char *path = strdup(rig_file(""));

	(void)state;
	check_ivs("none");
	check_ivs(path);
	free(path);
}

static void lanes_share_an_sa(void **state)
{
	static uint64_t headers[LANES * LANE_PACKETS];
	struct peer_sa sa = peer_sa(1, 0, &random_state);
	struct rig *rig = start_lanes(&sa, 1, "none", "");
	size_t count = 0;

	(void)state;
	for (uint32_t n = 1; n <= LANE_PACKETS; n++) {
		peer_plain(&plain, 1, 64, &random_state);
		peer_seal(&sa, n, PEER_SOUND, &plain, &sealed);
		submit_to_all_lanes(rig, &plain, INSIDE);
		submit_to_all_lanes(rig, &sealed, OUTSIDE);
	}
	finish_lanes(rig);
	assert_int_equal(rig_counter(rig->engine, "esp.decrypted"), LANE_PACKETS);
	assert_int_equal(rig_counter(rig->engine, "esp.replayed"), (LANES - 1) * LANE_PACKETS);
	for (uint32_t i = 0; i < rig->n_outputs; i++)
		if (rig->outputs[i].result.port == INSIDE)
			memcpy(&headers[count++], rig->outputs[i].bytes + PEER_ESP_AT,
			       sizeof(*headers));
	assert_int_equal(count, LANES * LANE_PACKETS);
	expect_distinct(headers, count);
	rig_destroy(rig);
}

static void expect_event(const struct rig *rig, uint32_t index, const char *name, uint32_t frame)
{
	char text[64];

	assert_true(index < rig->n_events);
	snprintf(text, sizeof(text), "\"event\":\"%s\"", name);
	assert_non_null(strstr(rig->events[index], text));
	snprintf(text, sizeof(text), "\"pcap_cnt\":%u,", frame);
	assert_non_null(strstr(rig->events[index], text));
}

static void limits_raise_one_event_each(void **state)
{
	/* Packets have 68 bytes of ciphertext, and come every second. */
	static const struct {
		const char *options, *soft, *hard, *reason;
		uint16_t last_port;
	} cases[] = {
		{"soft_packets 300 hard_packets 600", "soft_packets", "hard_packets", "esp.expired",
	         OUTSIDE},
		{"soft_bytes 20400 hard_bytes 40800", "soft_bytes", "hard_bytes", "esp.expired",
	         OUTSIDE},
		{"soft_seconds 300 hard_seconds 600", "soft_seconds", "hard_seconds", "esp.expired",
	         OUTSIDE},
		{"seq 3758096084 hard_packets 600", "sequence_low", "hard_packets", "esp.expired",
	         INSIDE},
		{"seq 4294966695", NULL, "sequence_exhausted", "esp.exhausted", INSIDE},
	};
	struct peer_sa sa = peer_sa(1, 0, &random_state);

	(void)state;
	peer_plain(&plain, 1, 80, &random_state);
	for (size_t i = 0; i < 2 * sizeof(cases) / sizeof(*cases); i++) {
		struct packets list = {0};
		uint16_t port = i % 2;
		struct rig *rig;

		if (port > cases[i / 2].last_port)
			continue;
		rig = peer_rig(NULL, NULL, &sa, 1, cases[i / 2].options);
		for (uint32_t n = 1; n <= 900; n++) {
			peer_seal(&sa, n, PEER_SOUND, &plain, &sealed);
			frames_add(&list, port == OUTSIDE ? &sealed : &plain, port)->time_ns =
				n * SECOND;
		}
		rig_run(rig, list.at, list.count);
		for (uint32_t n = 0; n < list.count; n++)
			expect_reason(&rig->outputs[n], n < 600 ? NULL : cases[i / 2].reason);
		assert_int_equal(rig->n_events, 2);
		expect_event(rig, 0, cases[i / 2].soft ? cases[i / 2].soft : "sequence_low",
		             cases[i / 2].soft ? 301 : 1);
		expect_event(rig, 1, cases[i / 2].hard, 601);
		packets_free(&list);
		rig_destroy(rig);
	}
}

static void there_is_room_for_65536_sas(void **state)
{
	enum {
		TUNNELS = 32768,
		STEP = 17
	};
	struct peer_sa *sas = calloc(TUNNELS, sizeof(*sas));
	struct packets list = {0};
	struct rig *rig;

	(void)state;
	assert_non_null(sas);
	for (uint32_t i = 0; i < TUNNELS; i++) {
		sas[i] = peer_sa(1 + i, 0, &random_state);
		sas[i].spi = (uint32_t)rig_random(&random_state) << 16 | (1 + i);
	}
	rig = peer_rig(NULL, (const char *const[]){"ipsec.max_sas", "65536", NULL}, sas, TUNNELS,
	               "");
	assert_int_equal(
		try_edit(rig, "sa in 65535 cipher_algo null auth_algo null mode transport"),
		-ENOSPC);
	for (uint32_t i = 0; i < TUNNELS; i += 2) /* which moves others in the index */
		delete_sa(rig, "in", sas[i].spi);
	for (uint32_t i = 0; i < TUNNELS; i += STEP) {
		peer_plain(&plain, sas[i].tunnel, 64, &random_state);
		peer_seal(&sas[i], 1, PEER_SOUND, &plain, &sealed);
		frames_add(&list, &plain, INSIDE);
		frames_add(&list, &sealed, OUTSIDE);
	}
	rig_run(rig, list.at, list.count);
	for (size_t i = 0; i < list.count; i += 2) {
		peer_expect(&sas[i / 2 * STEP], 1, &list.at[i], &rig->outputs[i]);
		expect_reason(&rig->outputs[i + 1], i / 2 % 2 ? NULL : "esp.unknown_spi");
	}
	packets_free(&list);
	rig_destroy(rig);
	free(sas);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rekeys_under_traffic_lose_nothing),
		cmocka_unit_test(a_policy_without_an_sa_drops),
		cmocka_unit_test(policies_come_and_go),
		cmocka_unit_test(a_reload_keeps_the_state_of_unchanged_sas),
		cmocka_unit_test(no_iv_is_used_twice),
		cmocka_unit_test(lanes_share_an_sa),
		cmocka_unit_test(limits_raise_one_event_each),
		cmocka_unit_test(there_is_room_for_65536_sas),
	};

	rig_init();
	random_state = rig_seed();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
