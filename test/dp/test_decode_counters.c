/* SPDX-License-Identifier: BSD-3-Clause */

/* The decoder inside an engine: each fault is counted under its name, and drops nothing. */
#include "dp/decode.h"
#include "support/samples.h"

static const char *const names[] = {
	[WPL_DECODE_CUT_SHORT] = "decode.cut_short",
	[WPL_DECODE_BAD_LINK] = "decode.bad_link",
	[WPL_DECODE_BAD_IPV4] = "decode.bad_ipv4",
	[WPL_DECODE_BAD_IPV6] = "decode.bad_ipv6",
	[WPL_DECODE_BAD_TRANSPORT] = "decode.bad_transport",
	[WPL_DECODE_TOO_DEEP] = "decode.too_deep",
};

/* test_decode.c and test_decode_tshark.c vouch for this. */
static uint8_t error_on_the_host(const struct rig_packet *packet)
{
	struct wpl_pkt pkt = {.data = (uint8_t *)packet->bytes,
	                      .len = packet->len,
	                      .wire_len = packet->wire_len,
	                      .link = packet_link(packet)};

	wpl_decode(&pkt);
	return pkt.hdr.error;
}

static void test_samples_cut_at_each_byte_are_counted_and_forwarded(void **state)
{
	uint64_t wanted[WPL_DECODE_TOO_DEEP + 1] = {0};
	struct rig *rig = rig_create(NULL, NULL);
	struct packets whole = {0};
	struct packets list = {0};

	(void)state;
	packets_add_samples(&whole);
	packets_add_cuts(&list, &whole, 2200);
	for (uint32_t i = 0; i < list.count; i++)
		list.at[i].wire_len = list.at[i].len; /* as short on the wire */
	packets_add_cuts(&list, &whole, 2200);
	packets_add_samples(&list);

	rig_run(rig, list.at, list.count);
	assert_int_equal(rig->n_outputs, list.count);
	for (uint32_t i = 0; i < list.count; i++) {
		assert_null(rig->outputs[i].result.reason);
		wanted[error_on_the_host(&list.at[i])]++;
	}
	for (uint32_t error = WPL_DECODE_CUT_SHORT; error <= WPL_DECODE_TOO_DEEP; error++) {
		assert_true(wanted[error] > 0);
		assert_int_equal(rig_counter(rig->engine, names[error]), wanted[error]);
	}
	rig_destroy(rig);
	packets_free(&list);
	packets_free(&whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_samples_cut_at_each_byte_are_counted_and_forwarded),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
