/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reassembly against a model: however segments overlap, and whatever the order of their fragments,
 * a stream is the first copy of each byte.
 *
 * An input is the two initial sequence numbers, and then segments of SEGMENT_BYTES each.
 */
#include <string.h>

#include <rte_byteorder.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "core/catalog.h"
#include "modules/dump/dump_image.h"
#include "traffic.h"

#define SEGMENT_BYTES 6
#define MAX_SEGMENTS 96
#define MAX_PAYLOAD 4095u
#define MAX_OFFSET 16383u
#define STREAM_BYTES (MAX_OFFSET + MAX_PAYLOAD)
#define MAX_FRAGMENTS 8u
#define MAX_MODULES 64
#define CLIENT_PORT 1024

struct side {
	uint32_t isn;
	uint32_t sent;                    /* the end of the furthest segment */
	uint32_t delivered;               /* by the engine */
	uint8_t first_copy[STREAM_BYTES]; /* 0: none yet */
};

struct segment {
	uint32_t side, offset, len, tcp_flags;
	uint32_t content;
	uint32_t fragments, first_fragment, backwards;
	uint32_t frame_flags;
	uint16_t ident;
};

extern const struct wpl_catalog wpl_builtin_catalog;

static struct side sides[2];
static struct traffic traffic;

/* In place of the dump stage's files. */
static void compare(const struct wpl_compiled *stage, const struct wpl_event *event, FILE *out)
{
	struct wpl_dump_record record;
	uint32_t len = event->body_bytes - sizeof(record);
	struct side *side;

	(void)stage, (void)out;
	memcpy(&record, event->body, sizeof(record));
	side = &sides[record.tuple.sport != CLIENT_PORT];
	if (!len)
		return;
	REQUIRE(record.offset == side->delivered && len <= side->sent - side->delivered);
	REQUIRE(!memcmp((const uint8_t *)event->body + sizeof(record),
	                side->first_copy + side->delivered, len));
	side->delivered += len;
}

static const struct wpl_catalog *comparing_catalog(void)
{
	static const struct wpl_module *modules[MAX_MODULES];
	static struct wpl_catalog catalog;
	static struct wpl_module dump;

	catalog = wpl_builtin_catalog;
	for (uint32_t i = 0; i < catalog.n_modules; i++) {
		modules[i] = catalog.modules[i];
		if (strcmp(modules[i]->name, "dump") != 0)
			continue;
		dump = *modules[i];
		dump.format_event = compare;
		modules[i] = &dump;
	}
	catalog.modules = modules;
	return &catalog;
}

static void load(struct wpl_engine *engine)
{
	rig_load(engine, "dump", seed_path("setup"));
}

static void send_fragment(const struct segment *segment, const uint8_t *datagram, uint32_t from,
                          uint32_t to, bool more)
{
	static uint8_t frame[sizeof(struct rte_tcp_hdr) + MAX_PAYLOAD + 34] = {[12] = 8};
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(sizeof(ip) + to - from),
		.packet_id = segment->ident,
		.fragment_offset = rte_cpu_to_be_16(from / 8 | (more ? RTE_IPV4_HDR_MF_FLAG : 0)),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_TCP,
		.src_addr = rte_cpu_to_be_32(RTE_IPV4(10, 0, 0, 1) + segment->side),
		.dst_addr = rte_cpu_to_be_32(RTE_IPV4(10, 0, 0, 2) - segment->side),
	};

	memcpy(frame + 14, &ip, sizeof(ip));
	memcpy(frame + 34, datagram + from, to - from);
	traffic_send(&traffic, (struct input){frame, 34 + to - from}, segment->frame_flags);
}

/* Nothing is acknowledged but the SYN, so no hole may be skipped. */
static void send_segment(struct segment segment)
{
	static uint8_t datagram[sizeof(struct rte_tcp_hdr) + MAX_PAYLOAD];
	static uint16_t serial;
	struct side *side = &sides[segment.side];
	struct rte_tcp_hdr tcp = {
		.src_port = rte_cpu_to_be_16(segment.side ? 80 : CLIENT_PORT),
		.dst_port = rte_cpu_to_be_16(segment.side ? CLIENT_PORT : 80),
		.sent_seq = rte_cpu_to_be_32(side->isn + 1 + segment.offset),
		.recv_ack = rte_cpu_to_be_32(sides[!segment.side].isn + 1),
		.data_off = sizeof(tcp) << 2,
		.tcp_flags = (uint8_t)segment.tcp_flags,
		.rx_win = UINT16_MAX,
	};
	uint32_t total = sizeof(tcp) + segment.len;
	uint32_t size = RTE_ALIGN_CEIL(total / (segment.fragments + 1) + 1, 8);
	uint32_t count = (total + size - 1) / size;

	memcpy(datagram, &tcp, sizeof(tcp));
	for (uint32_t i = 0, at = segment.offset; i < segment.len; i++, at++) {
		uint8_t byte = (uint8_t)(1 + (at + at / 255 + segment.content) % 255);

		datagram[sizeof(tcp) + i] = byte;
		side->first_copy[at] = side->first_copy[at] ? side->first_copy[at] : byte;
		side->sent = RTE_MAX(side->sent, at + 1);
	}
	segment.ident = serial++;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t n = (segment.first_fragment + (segment.backwards ? count - i : i)) % count;

		send_fragment(&segment, datagram, n * size, RTE_MIN((n + 1) * size, total),
		              n + 1 < count);
	}
}

static struct segment take_segment(struct input *input)
{
	uint32_t place = take_number(input, 2), size = take_number(input, 2);
	uint32_t way = take_number(input, 1);

	return (struct segment){
		.side = place >> 15,
		.offset = place & MAX_OFFSET,
		.len = size & MAX_PAYLOAD,
		.tcp_flags = RTE_TCP_ACK_FLAG,
		.content = take_number(input, 1),
		.fragments = way % MAX_FRAGMENTS,
		.first_fragment = way / MAX_FRAGMENTS % MAX_FRAGMENTS,
		.backwards = way >> 7,
		.frame_flags = size >> 12 & FRAME_FLUSH,
	};
}

void fuzz_streams(struct input input)
{
	static const char *const settings[] = {"flow.store_mb", "64", "defrag.memory_kb", "1024",
	                                       NULL};

	if (!traffic.load)
		traffic = (struct traffic){load, settings, comparing_catalog(), .rig = NULL};
	traffic_begin(&traffic);
	memset(sides, 0, sizeof(sides));
	sides[0].isn = take_number(&input, 4);
	sides[1].isn = take_number(&input, 4);
	send_segment((struct segment){.offset = UINT32_MAX, .tcp_flags = RTE_TCP_SYN_FLAG});
	send_segment((struct segment){
		.side = 1, .offset = UINT32_MAX, .tcp_flags = RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG});
	send_segment((struct segment){.tcp_flags = RTE_TCP_ACK_FLAG});
	for (uint32_t i = 0; i < MAX_SEGMENTS && input.len >= SEGMENT_BYTES; i++)
		send_segment(take_segment(&input));

	/* Fill the holes. */
	for (uint32_t side = 0; side < 2; side++)
		for (uint32_t at = 0; at < sides[side].sent; at += MAX_PAYLOAD)
			send_segment(
				(struct segment){.side = side,
			                         .offset = at,
			                         .len = RTE_MIN(sides[side].sent - at, MAX_PAYLOAD),
			                         .tcp_flags = RTE_TCP_ACK_FLAG});
	traffic_finish(&traffic);
	REQUIRE(sides[0].delivered == sides[0].sent && sides[1].delivered == sides[1].sent);
}
