/* SPDX-License-Identifier: BSD-3-Clause */

/* The decoder, called directly: known frames, and its promises on cut and damaged ones. */
#include <sys/mman.h>
#include <unistd.h>

#include "dp/pkt.h"
#include "support/samples.h"

/* As on the GPU, a byte is there only once the decoder has asked for it. */
static bool fetch(struct wpl_pkt *pkt, uint32_t end)
{
	assert_in_range(end, 0, pkt->len);
	if (end > pkt->have) {
		memcpy(pkt->data + pkt->have, (uint8_t *)pkt->source + pkt->have, end - pkt->have);
		pkt->have = end;
	}
	return true;
}

#define wpl_pkt_need fetch
#include "dp/decode.h"

#define MAX_CUT 2200

static uint8_t *fence; /* the first byte of a page that cannot be read */

static int build_fence(void **state)
{
	size_t page = (size_t)getpagesize();
	uint8_t *room = mmap(NULL, WPL_MAX_FRAME_BYTES + page, PROT_READ | PROT_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)state;
	fence = room + WPL_MAX_FRAME_BYTES;
	return room == MAP_FAILED ? -1 : mprotect(fence, page, PROT_NONE);
}

static struct wpl_pkt lay_out(const struct rig_packet *packet, bool fetched)
{
	struct wpl_pkt pkt = {
		.data = fence - packet->len,
		.len = packet->len,
		.wire_len = packet->wire_len,
		.link = packet_link(packet),
		.source = (uintptr_t)packet->bytes,
	};

	memset(&pkt.hdr, 0xa5, sizeof(pkt.hdr));
	for (uint32_t i = 0; i < packet->len; i++)
		pkt.data[i] = fetched ? packet->bytes[i] : (uint8_t)~packet->bytes[i];
	return pkt;
}

/* Decode, and check what holds for any bytes at all. */
static struct wpl_headers decode(const struct rig_packet *packet)
{
	struct wpl_pkt pkt = lay_out(packet, true);
	struct wpl_headers hdr;

	wpl_decode(&pkt);
	hdr = pkt.hdr;
	assert_true(hdr.l3 <= pkt.len && hdr.end <= pkt.len);
	if (hdr.l4)
		assert_in_range(hdr.l4, hdr.l3 + 20, hdr.end);
	assert_int_equal(hdr.payload != 0, (hdr.flags & WPL_HDR_L4) != 0);
	if (hdr.payload)
		assert_in_range(hdr.payload, hdr.l4 + 4, hdr.end);
	assert_true(hdr.error || !hdr.ip_version || hdr.l4);
	assert_true(hdr.error || hdr.ip_version || !wpl_ether_is_ip(hdr.ether_type));

	pkt = lay_out(packet, false);
	wpl_decode(&pkt);
	assert_memory_equal(&pkt.hdr, &hdr, sizeof(hdr));
	assert_true(pkt.have >= hdr.l4 && pkt.have >= hdr.payload);

	pkt = lay_out(packet, false);
	wpl_decode_network(&pkt);
	assert_int_equal(pkt.hdr.ip_version, hdr.ip_version);
	assert_memory_equal(pkt.hdr.src, hdr.src, sizeof(hdr.src));
	assert_memory_equal(pkt.hdr.dst, hdr.dst, sizeof(hdr.dst));
	return hdr;
}

static void expect(const struct sample *sample, const char *field, uint32_t got, uint32_t wanted)
{
	if (got != wanted)
		fail_msg("%s: %s is %u, not %u", sample->name, field, got, wanted);
}

#define EXPECT(field, wanted) expect(sample, #field, hdr.field, wanted)

static void test_samples_decode_to_their_known_fields(void **state)
{
	static const uint32_t sources[][4] = {{0}, {0x0a000001}, {0x20010db8, 0, 0, 1}};
	static const uint32_t targets[][4] = {{0}, {0xc0a80102}, {0x20010db8, 0x10000, 0, 2}};
	struct packets list = {0};

	(void)state;
	packets_add_samples(&list);
	for (uint32_t i = 0; i < list.count; i++) {
		const struct sample *sample = &samples[i];
		struct wpl_headers hdr = decode(&list.at[i]);
		bool ports = sample->flags & WPL_HDR_PORTS;

		EXPECT(error, sample->error);
		EXPECT(ip_version, sample->ip_version);
		EXPECT(proto, sample->proto);
		EXPECT(l3, sample->l3);
		EXPECT(l4, sample->l4);
		EXPECT(payload, sample->payload);
		EXPECT(flags, sample->flags);
		EXPECT(n_vlans, sample->n_vlans);
		EXPECT(vlan[0], sample->n_vlans ? 100 : 0);
		EXPECT(sport, ports ? 1024 : hdr.proto == 1 ? 8 : hdr.proto == 58 ? 128 : 0);
		EXPECT(dport, ports ? 80 : 0);
		assert_memory_equal(hdr.src, sources[sample->ip_version / 3], sizeof(hdr.src));
		assert_memory_equal(hdr.dst, targets[sample->ip_version / 3], sizeof(hdr.dst));
	}
	packets_free(&list);
}

/* A snap length may hide a field but never changes one, nor makes a sound packet malformed. */
static void check_cuts(const struct rig_packet *packet, uint32_t max_len)
{
	const struct wpl_headers whole = decode(packet);
	struct rig_packet cut = *packet;

	for (cut.len = 0; cut.len < packet->len && cut.len <= max_len; cut.len++) {
		struct wpl_headers hdr;

		cut.wire_len = cut.len;
		decode(&cut);
		cut.wire_len = wpl_max(packet->wire_len, packet->len);
		hdr = decode(&cut);
		if (whole.error)
			continue;
		if (whole.l4 && cut.len < wpl_max(whole.l4, whole.payload))
			assert_int_equal(hdr.error, WPL_DECODE_CUT_SHORT);
		else if (whole.l4)
			assert_true(!hdr.error && hdr.payload == whole.payload);
		else
			assert_true(!hdr.ip_version && hdr.error <= WPL_DECODE_CUT_SHORT);
		if (hdr.l4)
			assert_int_equal(hdr.end, wpl_min(cut.len, whole.end));
		if (hdr.l4 && cut.len < whole.end)
			assert_true(hdr.flags & WPL_HDR_CUT);
		if ((whole.flags & WPL_HDR_PORTS) && cut.len >= whole.l4 + 4)
			assert_true(hdr.sport == whole.sport && hdr.dport == whole.dport);
		else
			assert_false(hdr.flags & WPL_HDR_PORTS);
	}
}

static void test_samples_cut_at_each_byte(void **state)
{
	struct packets list = {0};

	(void)state;
	packets_add_samples(&list);
	for (uint32_t i = 0; i < list.count; i++)
		check_cuts(&list.at[i], MAX_CUT);
	packets_free(&list);
}

static void test_outside_captures_cut_at_each_byte(void **state)
{
	glob_t found = outside_captures();
	struct packets list = {0};

	(void)state;
	for (size_t i = 0; i < found.gl_pathc; i++)
		packets_add_capture(&list, found.gl_pathv[i]);
	for (uint32_t i = 0; i < list.count; i++)
		check_cuts(&list.at[i], 160);
	packets_free(&list);
	globfree(&found);
}

static void test_damaged_samples_are_never_read_past_their_end(void **state)
{
	uint64_t random = rig_seed();
	struct packets list = {0};
	uint32_t errors_seen = 0;

	(void)state;
	packets_add_samples(&list);
	for (uint32_t round = 0; round < 500000; round++) {
		struct rig_packet packet = list.at[round % list.count];
		uint8_t bytes[400];

		packet.len = wpl_min(packet.len, sizeof(bytes));
		packet.bytes = memcpy(bytes, packet.bytes, packet.len);
		for (uint64_t changes = 1 + rig_random(&random) % 4; changes; changes--) {
			uint64_t bits = rig_random(&random);

			bytes[(bits >> 16) % packet.len] = bits & 0x100 ? 0 : (uint8_t)bits;
		}
		if (rig_random(&random) % 2)
			packet.len = rig_random(&random) % packet.len;
		if (rig_random(&random) % 4 == 0)
			packet.wire_len = (uint32_t)rig_random(&random) >> round % 32;
		errors_seen |= 1u << decode(&packet).error;
	}
	assert_int_equal(errors_seen, (2u << WPL_DECODE_TOO_DEEP) - 1);
	packets_free(&list);
}

static void test_an_inner_packet_ends_with_its_tunnel(void **state)
{
	struct packets list = {0};
	struct wpl_headers inner;
	struct wpl_pkt pkt;
	uint8_t *bytes = packets_add_hex(&list, 101,
	                                 "4500 0034 0001 0000 4004 0000 01010101 02020202"
	                                 "4500 0020 0001 0000 4011 0000 0a000001 0a000002"
	                                 "0400 0035 000c 0000 01020304 (00)*20");

	(void)state;
	pkt = lay_out(list.at, false);
	wpl_decode(&pkt);
	wpl_decode_inner(&pkt, &pkt.hdr, pkt.hdr.l4, WPL_ETHER_IPV4, &inner);
	assert_int_equal(inner.error, WPL_DECODE_OK);
	assert_true(inner.src[0] == 0x0a000001 && inner.dport == 53);
	assert_true(inner.payload == 48 && inner.end == 52);

	bytes[23] = 0x30; /* the inner length now reaches into the padding */
	pkt = lay_out(list.at, false);
	wpl_decode(&pkt);
	wpl_decode_inner(&pkt, &pkt.hdr, pkt.hdr.l4, WPL_ETHER_IPV4, &pkt.hdr);
	assert_int_equal(pkt.hdr.error, WPL_DECODE_BAD_IPV4);
	assert_int_equal(pkt.hdr.end, 52);
	packets_free(&list);
}

static void test_exactly_the_other_links_are_refused(void **state)
{
	struct packets list = {0};

	(void)state;
	packets_add_hex(&list, 1, "(45)*100");
	for (list.at->link = 0; list.at->link < 400; list.at->link++)
		assert_int_equal(decode(list.at).error != WPL_DECODE_BAD_LINK,
		                 wpl_link_is_decoded(list.at->link));
	packets_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_samples_decode_to_their_known_fields),
		cmocka_unit_test(test_samples_cut_at_each_byte),
		cmocka_unit_test(test_outside_captures_cut_at_each_byte),
		cmocka_unit_test(test_damaged_samples_are_never_read_past_their_end),
		cmocka_unit_test(test_an_inner_packet_ends_with_its_tunnel),
		cmocka_unit_test(test_exactly_the_other_links_are_refused),
	};

	return cmocka_run_group_tests(tests, build_fence, NULL);
}
