/* SPDX-License-Identifier: BSD-3-Clause */

/* The scan, on the engine under test, against a search for one literal after the other. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_byteorder.h>

#include "literals/literals.h"
#include "literals/literals_dp.h"
#include "seek.h"
#include "support/rig.h"

#define MAX_LITERALS 200000u
#define MAX_BUFFERS 600u
#define MAX_BUFFER 9000u

static struct rig *rig;
static uint64_t state;

static struct wpl_literal literals[MAX_LITERALS];
static uint32_t n_literals;
static struct rig_packet packets[MAX_BUFFERS];
static uint32_t n_packets;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)(rig_random(&state) % limit);
}

/* Letters at both ends of the alphabet, their neighbours, and bytes that differ only in bit 5. */
static const char tricky[] = "aAzZ@`[{\0 \xc1\xe1";

/* From the first `letters` of those, or with 0 from all bytes. */
static void fill(uint8_t *bytes, uint32_t len, uint32_t letters)
{
	for (uint32_t i = 0; i < len; i++)
		bytes[i] = letters ? (uint8_t)tricky[below(letters)] : (uint8_t)below(256);
}

static struct wpl_literal *add_literal(const void *bytes, uint32_t len, uint32_t id)
{
	literals[n_literals] = (struct wpl_literal){
		.bytes = memcpy(malloc(len), bytes, len), .len = len, .id = id};
	return &literals[n_literals++];
}

/* The buffer is `len` of the bytes, from `lead` on. */
static void add_part(const uint8_t *bytes, uint32_t total, uint32_t lead, uint32_t len,
                     uint32_t offset)
{
	uint8_t *packet = calloc(1, SEEK_HEADER + total);
	uint32_t offset_be = rte_cpu_to_be_32(offset);

	packet[SEEK_LEAD] = (uint8_t)lead;
	packet[SEEK_TRAIL] = (uint8_t)(total - lead - len);
	memcpy(packet + SEEK_OFFSET, &offset_be, sizeof(offset_be));
	memcpy(packet + SEEK_HEADER, bytes, total);
	packets[n_packets++] = (struct rig_packet){.bytes = packet, .len = SEEK_HEADER + total};
}

static bool occurs(const struct wpl_literal *literal, const uint8_t *data, uint32_t len,
                   uint64_t offset)
{
	for (uint32_t at = 0; at + literal->len <= len; at++) {
		uint32_t same = 0;

		while (same < literal->len &&
		       (data[at + same] == literal->bytes[same] ||
		        (literal->nocase &&
		         tolower(data[at + same]) == tolower(literal->bytes[same]))))
			same++;
		if (same == literal->len && offset + at >= literal->offset &&
		    (!literal->depth ||
		     offset + at + same <= (uint64_t)literal->offset + literal->depth))
			return true;
	}
	return false;
}

static int by_id(const void *a, const void *b)
{
	const struct wpl_literal *first = a;
	const struct wpl_literal *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static uint32_t expect(const struct rig_packet *packet, uint32_t *found)
{
	const uint8_t *bytes = packet->bytes;
	uint32_t start = SEEK_HEADER + bytes[SEEK_LEAD];
	uint32_t hash = SEEK_NOTHING;
	uint32_t last = WPL_NONE;

	for (uint32_t i = 0; i < n_literals; i++) {
		if (literals[i].id == last ||
		    !occurs(&literals[i], bytes + start, packet->len - start - bytes[SEEK_TRAIL],
		            wpl_be32(bytes + SEEK_OFFSET)))
			continue;
		last = literals[i].id;
		hash = SEEK_MIX(hash, last);
		++*found;
	}
	return hash;
}

/* Scan the buffers for the literals, forget both, and return how many ids were found in all. */
static uint32_t check(void)
{
	struct wpl_literal_set *set;
	uint32_t found = 0;

	assert_int_equal(wpl_literals_compile(literals, n_literals, &set), 0);
	assert_int_equal(set->bytes % WPL_LITERALS_ALIGN, 0);
	seek_set = set;
	rig_load(rig->engine, "seek", NULL);
	free(set);
	rig_run(rig, packets, n_packets);
	assert_int_equal(rig->n_outputs, n_packets);
	qsort(literals, n_literals, sizeof(*literals), by_id);
	for (uint32_t i = 0; i < n_packets; i++)
		if (rig->outputs[i].result.line != expect(&packets[i], &found))
			fail_msg("buffer %u has other ids among %u literals", i, n_literals);
	while (n_literals)
		free((void *)literals[--n_literals].bytes);
	while (n_packets)
		free((void *)packets[--n_packets].bytes);
	return found;
}

static void an_empty_set_finds_nothing(void **unused __attribute__((unused)))
{
	add_part((const uint8_t *)"some text", 9, 0, 9, 0);
	add_part((const uint8_t *)"", 0, 0, 0, 0);
	assert_int_equal(check(), 0);
}

static void bytes_outside_the_buffer_do_not_count(void **unused __attribute__((unused)))
{
	uint8_t text[24];

	for (uint32_t i = 0; i < sizeof(text); i++)
		text[i] = i < 20 ? (uint8_t)('a' + i) : 0;
	for (uint32_t start = 0; start < sizeof(text); start++) {
		for (uint32_t len = 1; start + len <= sizeof(text); len++) {
			add_literal(text + start, len, n_literals);
			add_part(text, sizeof(text), start, len, 0);
		}
	}
	assert_true(check() > 10000);
}

static void case_is_ignored_for_letters_only(void **unused __attribute__((unused)))
{
	for (uint32_t len = 1; len <= 9; len++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint8_t text[9];

			memset(text, (int)byte, len);
			add_literal(text, len, 2 * byte);
			add_literal(text, len, 2 * byte + 1)->nocase = true;
			add_part(text, len, 0, len, 0);
		}
		assert_int_equal(check(), 2 * 256 + 2 * 26);
	}
}

static void offset_and_depth_are_exact(void **unused __attribute__((unused)))
{
	static const uint32_t offsets[] = {0, 5, WPL_LITERALS_NEAR - 2, 250, UINT32_MAX - 400};

	for (uint32_t len = 1; len <= 11; len += 2) {
		for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++) {
			uint32_t base = offsets[i] > 250 ? offsets[i] - 100 : i % 2 * 3;

			for (uint32_t depth = 0; depth <= len + 4; depth++) {
				struct wpl_literal *literal =
					add_literal("eeeeQ#eeeee", len, depth);

				literal->offset = offsets[i];
				literal->depth = depth;
				/* Leave some sets with no literal that may be anywhere. */
				literal->depth += !depth && i % 2;
			}
			for (uint32_t at = 0; at + len <= 300; at++) {
				uint8_t text[300] = {0};

				memcpy(text + at, literals[0].bytes, len);
				add_part(text, sizeof(text), 0, sizeof(text), base);
			}
			assert_true(check() >= 15);
		}
	}
}

static void more_ids_than_a_batch_come_in_order(void **unused __attribute__((unused)))
{
	static uint8_t text[MAX_BUFFER];
	const uint32_t count = 5 * WPL_LITERALS_BATCH;

	fill(text, sizeof(text), 0);
	for (uint32_t i = 0; i < count; i++)
		add_literal(text + 12 * (size_t)i, 12, i % 2 ? below(WPL_NONE) : WPL_NONE - 1 - i);
	for (uint32_t i = WPL_LITERALS_BATCH - 2; i <= count; i += i % 64 == 1 ? 61 : 1)
		add_part(text, 12 * i, 0, 12 * i, 0);
	assert_true(check() > count);
}

static void a_run_of_one_byte_gives_each_id_once(void **unused __attribute__((unused)))
{
	static const uint8_t zeros[1000];

	for (uint32_t len = 1; len <= 300; len++)
		add_literal(zeros, len, 300 - len);
	add_part(zeros, 200, 0, 200, 0);
	add_part(zeros, sizeof(zeros), 0, sizeof(zeros), 0);
	assert_int_equal(check(), 200 + 300);
}

/* Noise, with literals and near misses of them strewn in. */
static void add_random_buffer(uint32_t len, uint32_t letters)
{
	static uint8_t text[MAX_BUFFER];
	uint32_t lead = below(wpl_min(len, 16) + 1);

	fill(text, len, letters);
	for (uint32_t planted = below(12); planted; planted--) {
		const struct wpl_literal *literal = &literals[below(n_literals)];

		if (literal->len > len)
			continue;

		uint8_t *place = text + below(len - literal->len + 1);

		memcpy(place, literal->bytes, literal->len);
		if (below(2))
			place[below(literal->len)] ^= below(2) ? 0x20 : 1 << below(8);
	}
	add_part(text, len, lead, len - lead - below(wpl_min(len - lead, 4) + 1),
	         below(4) ? 0 : below(100));
}

static void random_sets_agree_with_the_plain_search(void **unused __attribute__((unused)))
{
	uint32_t found = 0;

	for (uint32_t round = 0; round < 48; round++) {
		uint32_t letters = round % 4 * 4;
		uint32_t shortest = 1 + below(8);
		uint32_t ids = below(2) ? 100 : WPL_NONE;

		for (uint32_t count = 1 + below(round % 3 ? 400 : 6); count; count--) {
			uint8_t text[400];
			uint32_t len = shortest + below(below(10) ? 10 : 390);
			struct wpl_literal *literal;

			fill(text, len, letters);
			literal = add_literal(text, len, below(ids));
			literal->nocase = below(2);
			literal->offset = below(4) ? 0 : below(150);
			literal->depth = below(4) ? 0 : below(300);
		}
		for (uint32_t i = 0; i < 60; i++)
			add_random_buffer(below(i ? 700 : MAX_BUFFER), letters);
		found += check();
	}
	assert_true(found > 3000);
}

static void a_large_set_of_similar_names(void **unused __attribute__((unused)))
{
	for (uint32_t i = 0; i < MAX_LITERALS; i++) {
		char name[40];
		int len = snprintf(name, sizeof(name), "host%u.example.org", below(10000000));

		add_literal(name, (uint32_t)len, i)->nocase = i % 2;
	}
	for (uint32_t i = 0; i < 12; i++) {
		uint8_t text[64] = {0};
		const struct wpl_literal *first = &literals[below(n_literals)];
		const struct wpl_literal *second = &literals[below(n_literals)];

		memcpy(text + i, first->bytes, first->len);
		memcpy(text + 40, second->bytes, second->len - i % 2);
		add_part(text, sizeof(text), 0, sizeof(text), 0);
	}
	assert_true(check() >= 18);
}

static void bad_literals_are_refused(void **unused __attribute__((unused)))
{
	static const uint8_t text[WPL_LITERAL_MAX_BYTES + 1];
	const struct wpl_literal bad[] = {
		{.bytes = text},
		{.bytes = text, .len = sizeof(text)},
		{.bytes = text, .len = 1, .id = WPL_NONE},
	};
	struct wpl_literal_set *set;

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
		assert_int_equal(wpl_literals_compile(&bad[i], 1, &set), -EINVAL);
		assert_null(set);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_set_finds_nothing),
		cmocka_unit_test(bytes_outside_the_buffer_do_not_count),
		cmocka_unit_test(case_is_ignored_for_letters_only),
		cmocka_unit_test(offset_and_depth_are_exact),
		cmocka_unit_test(more_ids_than_a_batch_come_in_order),
		cmocka_unit_test(a_run_of_one_byte_gives_each_id_once),
		cmocka_unit_test(random_sets_agree_with_the_plain_search),
		cmocka_unit_test(a_large_set_of_similar_names),
		cmocka_unit_test(bad_literals_are_refused),
	};
	const char *engine = rig_init();

	state = rig_seed();
	rig = rig_create(&seek_catalog, NULL);

	int failed = cmocka_run_group_tests_name(engine, tests, NULL, NULL);

	rig_destroy(rig);
	return failed;
}
