/* SPDX-License-Identifier: BSD-3-Clause */

/* ESP through the engine, against an independent peer: every suite and length, and hostile input.
 */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define N_SAS (2 * PEER_N_SUITES)
#define FULL_FRAME 1514u
#define TWO_TO_32 ((uint64_t)1 << 32)

extern const struct wpl_catalog kernel_ciphers_catalog;

static const struct wpl_catalog *catalog;
static uint64_t random_state;
static struct peer_sa sas[N_SAS];
static struct frame plain, sealed;

static uint32_t below(uint64_t limit)
{
	return (uint32_t)(rig_random(&random_state) % limit);
}

/* The second half has extended sequence numbers. */
static int make_sas(void **state)
{
	(void)state;
	random_state = rig_seed();
	for (uint32_t i = 0; i < N_SAS; i++) {
		sas[i] = peer_sa(1 + i, i % PEER_N_SUITES, &random_state);
		sas[i].esn = i >= PEER_N_SUITES;
	}
	return 0;
}

static void expect_plain(const struct rig_output *output, const struct rig_packet *packet)
{
	expect_reason(output, NULL);
	assert_int_equal(output->len, packet->len);
	assert_memory_equal(output->bytes, packet->bytes, packet->len);
}

/* Both directions share each burst. Lengths rise, so the first slices have only short packets. */
static void check_lengths(const struct peer_sa *some, uint32_t count, uint64_t used)
{
	struct packets list = {0};
	char options[32];
	struct rig *rig;

	snprintf(options, sizeof(options), "seq %llu", (unsigned long long)used);
	rig = peer_rig(catalog, NULL, some, count, options);
	for (uint32_t len = PEER_MIN_FRAME, n = 1; len < 9200;
	     len += len < FULL_FRAME ? 1 : 509, n++) {
		for (uint32_t i = 0; i < count; i++) {
			peer_plain(&plain, some[i].tunnel, len, &random_state);
			peer_seal(&some[i], used + n, PEER_SOUND, &plain, &sealed);
			frames_add(&list, &plain, INSIDE);
			frames_add(&list, &sealed, OUTSIDE);
		}
	}
	rig_run(rig, list.at, list.count);
	assert_int_equal(rig->n_outputs, list.count);
	for (uint32_t i = 0; i < list.count; i += 2) {
		peer_expect(&some[i / 2 % count], used + 1 + i / 2 / count, &list.at[i],
		            &rig->outputs[i]);
		expect_plain(&rig->outputs[i + 1], &list.at[i]);
	}
	assert_int_equal(rig_counter(rig->engine, "esp.encrypted"), list.count / 2);
	assert_int_equal(rig_counter(rig->engine, "esp.decrypted"), list.count / 2);
	packets_free(&list);
	rig_destroy(rig);
}

static void every_suite_agrees_at_every_length(void **state)
{
	(void)state;
	check_lengths(sas, PEER_N_SUITES, 0);
}

static void extended_numbers_cross_their_lower_half(void **state)
{
	const struct peer_sa some[] = {sas[PEER_N_SUITES], sas[PEER_N_SUITES + 3],
	                               sas[PEER_N_SUITES + 10]};

	(void)state;
	check_lengths(some, 3, 5 * TWO_TO_32 - 700);
}

static void expect_no_plaintext(const struct rig_output *output, const struct peer_sa *sa)
{
	assert_non_null(output->result.reason);
	if (strcmp(sa->cipher, "null") != 0)
		assert_null(memmem(output->bytes, output->len, plain.bytes + PEER_MIN_FRAME, 16));
}

/* All carry a number far ahead, so the last packet would be too old if one had moved the window. */
static void forgeries_and_cuts_change_nothing(void **state)
{
	struct rig *rig = peer_rig(catalog, NULL, sas, N_SAS, "");

	(void)state;
	for (const struct peer_sa *sa = sas; sa < sas + (size_t)N_SAS; sa++) {
		struct packets list = {0};
		uint32_t flips;

		peer_plain(&plain, sa->tunnel, 60 + below(200), &random_state);
		peer_seal(sa, 1000000, PEER_SOUND, &plain, &sealed);
		for (uint32_t at = PEER_ESP_AT + 4; at < sealed.len; at++)
			((uint8_t *)frames_add(&list, &sealed, OUTSIDE)->bytes)[at] ^= 1
			                                                               << below(8);
		flips = list.count;
		for (sealed.len--; sealed.len > 0; sealed.len--) {
			frames_add(&list, &sealed, OUTSIDE);
			sealed.bytes[16] =
				(uint8_t)((sealed.len - 14) >> 8); /* and with a true length */
			sealed.bytes[17] = (uint8_t)(sealed.len - 14);
			frames_add(&list, &sealed, OUTSIDE);
		}
		peer_seal(sa, 1, PEER_SOUND, &plain, &sealed);
		frames_add(&list, &sealed, OUTSIDE);

		rig_run(rig, list.at, list.count);
		for (uint32_t i = 0; i + 1 < list.count; i++) {
			expect_no_plaintext(&rig->outputs[i], sa);
			if (i < flips)
				expect_reason(&rig->outputs[i], "esp.auth_failed");
		}
		expect_reason(&rig->outputs[list.count - 1], NULL);
		packets_free(&list);
	}
	rig_destroy(rig);
}

static void each_flaw_has_its_counter(void **state)
{
	static const struct {
		const char *reason;
		uint64_t sequence;
		enum peer_flaw flaw;
		uint32_t flip_at;
		uint32_t strays; /* so many tunnels away from its own */
	} steps[] = {
		{"esp.bad_padding", 900000, PEER_PADDING_BYTE, 0, 0},
		{"esp.bad_padding", 900000, PEER_PADDING_LENGTH, 0, 0},
		{"esp.unknown_spi", 900000, PEER_SOUND, PEER_ESP_AT, 0},
		{"esp.wrong_peer", 900000, PEER_SOUND, 29, 0},
		{"esp.wrong_peer", 900000, PEER_SOUND, 33, 0},
		{"esp.replayed", 0, PEER_SOUND, 0, 0},
		{NULL, 1, PEER_SOUND, 0, 0},
		{"esp.replayed", 1, PEER_SOUND, 0, 0},
		{"esp.dummy", 2, PEER_DUMMY, 0, 0},
		{"esp.bad_inner", 3, PEER_NOT_IP, 0, 0},
		{"ipsec.policy_mismatch", 4, PEER_SOUND, 0, 1},
		{"ipsec.policy_mismatch", 5, PEER_SOUND, 0, 1000},
		{NULL, 5000, PEER_SOUND, 0, 0},
		{"esp.too_old", 904, PEER_SOUND, 0, 0},
		{NULL, 905, PEER_SOUND, 0, 0},
	};
	struct rig *rig = peer_rig(catalog, NULL, sas, PEER_N_SUITES, "");

	(void)state;
	for (const struct peer_sa *sa = sas; sa < sas + PEER_N_SUITES; sa++) {
		for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
			peer_plain(&plain, sa->tunnel + steps[i].strays, 100, &random_state);
			peer_seal(sa, steps[i].sequence, steps[i].flaw, &plain, &sealed);
			sealed.bytes[steps[i].flip_at] ^= 0x40;
			rig_run(rig,
			        &(struct rig_packet){sealed.bytes, sealed.len, .port = OUTSIDE}, 1);
			expect_reason(rig->outputs, steps[i].reason);
			if (steps[i].reason)
				expect_no_plaintext(rig->outputs, sa);
		}
	}
	rig_destroy(rig);
}

/* A receiver that takes one packet at a time, and remembers every number. */
struct model {
	uint64_t accepted[4000];
	uint64_t highest;
	uint32_t count;
};

static const char *model_receive(struct model *model, uint64_t sequence, uint32_t window, bool esn)
{
	if (sequence + window <= model->highest)
		return esn ? "esp.auth_failed" : "esp.too_old";
	for (uint32_t i = 0; i < model->count; i++)
		if (model->accepted[i] == sequence)
			return "esp.replayed";
	model->accepted[model->count++] = sequence;
	model->highest = sequence > model->highest ? sequence : model->highest;
	return NULL;
}

/* Near the top, near the window's edge, or far ahead; with extended numbers, very far. */
static uint64_t pick_sequence(uint64_t highest, uint32_t window, bool esn)
{
	uint32_t kind = below(100);
	uint64_t back = kind < 50 ? below(40) : kind < 60 ? window - 3 + below(6) : below(window);

	if (kind >= 98)
		return highest + (esn && kind == 99 ? TWO_TO_32 / 3 : below(3ull * window));
	return kind >= 70 || back >= highest ? highest + 1 + below(20) : highest - back;
}

static void check_window(uint32_t window)
{
	static struct model models[4];
	static const char *reasons[sizeof(models->accepted) / sizeof(uint64_t)];
	const struct peer_sa some[] = {sas[0], sas[3], sas[PEER_N_SUITES], sas[PEER_N_SUITES + 4]};
	struct packets list = {0};
	char setting[16];
	struct rig *rig;

	snprintf(setting, sizeof(setting), "%u", window);
	rig = peer_rig(catalog, (const char *const[]){"ipsec.replay_window", setting, NULL}, some,
	               4, "");
	rig->workers = 2;
	memset(models, 0, sizeof(models));
	for (size_t i = 0; i < sizeof(reasons) / sizeof(*reasons); i++) {
		uint32_t which = below(4);
		uint64_t sequence = pick_sequence(models[which].highest, window, some[which].esn);
		bool forged = below(20) == 0;

		peer_plain(&plain, some[which].tunnel, 64, &random_state);
		peer_seal(&some[which], sequence, PEER_SOUND, &plain, &sealed);
		sealed.bytes[sealed.len - 1] ^= forged;
		frames_add(&list, &sealed, OUTSIDE);
		reasons[i] =
			forged ? "esp.auth_failed"
			       : model_receive(&models[which], sequence, window, some[which].esn);
	}
	rig_run(rig, list.at, list.count);
	for (uint32_t i = 0; i < list.count; i++)
		expect_reason(&rig->outputs[i], reasons[i]);
	packets_free(&list);
	rig_destroy(rig);
}

static void the_window_is_that_of_one_packet_at_a_time(void **state)
{
	(void)state;
	check_window(64);
	check_window(100);
	check_window(4096);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_suite_agrees_at_every_length),
		cmocka_unit_test(extended_numbers_cross_their_lower_half),
		cmocka_unit_test(forgeries_and_cuts_change_nothing),
		cmocka_unit_test(each_flaw_has_its_counter),
		cmocka_unit_test(the_window_is_that_of_one_packet_at_a_time),
	};
	bool on_cpu = !strcmp(rig_init(), "cpu");
	int failed = cmocka_run_group_tests_name("the engine's ciphers", tests, make_sas, NULL);

	catalog = &kernel_ciphers_catalog;
	if (on_cpu)
		failed +=
			cmocka_run_group_tests_name("the kernel's ciphers", tests, make_sas, NULL);
	return failed;
}
