/* SPDX-License-Identifier: BSD-3-Clause */

#include "shapes.h"

#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_udp.h>
#include <zlib.h>

#include "browsing.h"
#include "connections.h"
#include "util.h"

#define MOST_FRAMES 131072u /* different ones; each copy has an mbuf of its own */
#define SEGMENTS 32u
#define IP_BYTES 20u

static void fill_noise(uint8_t *bytes, uint32_t len, uint64_t number)
{
	for (uint32_t at = 0; at < len; at += 8) {
		uint64_t noise = mix((number << 16) + at + 1);

		memcpy(bytes + at, &noise, RTE_MIN(len - at, 8u));
	}
}

/* With no `payload`, noise. */
static uint8_t *add_segment(struct frames *frames, const struct segment *segment,
                            const void *payload, uint32_t len)
{
	uint8_t *frame = segment_add(frames, len);

	if (payload)
		memcpy(frame + SEGMENT_HEADERS, payload, len);
	else
		fill_noise(frame + SEGMENT_HEADERS, len, frames->count);
	segment_write(frame, segment, len,
	              rte_be_to_cpu_16(rte_raw_cksum(frame + SEGMENT_HEADERS, len)));
	return frame;
}

/* Each connection has `turns` segments from the client, and then the server's. */
static void add_connections(struct frames *frames, uint32_t count, uint32_t len, uint32_t turns,
                            const void *request, const void *response)
{
	uint32_t connections = count / SEGMENTS;

	for (uint32_t i = 0; i < count; i++) {
		struct segment segment = connection_of(0, i % connections);
		uint32_t turn = i / connections;

		segment.from = turn >= turns;
		segment.sent[CLIENT] = RTE_MIN(turn, turns) * len;
		segment.sent[SERVER] = turn * len - segment.sent[CLIENT];
		add_segment(frames, &segment, segment.from == CLIENT ? request : response, len);
	}
}

void shape_ordinary(struct frames *frames, uint32_t count, uint32_t size)
{
	add_connections(frames, count, size - SEGMENT_HEADERS, SEGMENTS / 2, NULL, NULL);
}

void shape_one_letter(struct frames *frames, uint32_t count, uint32_t size)
{
	char letters[SEGMENT_MAX_PAYLOAD];

	for (uint32_t at = 0; at < sizeof(letters); at++)
		letters[at] = at % 64 < 63 ? 'a' : 'b';
	add_connections(frames, count, size - SEGMENT_HEADERS, SEGMENTS / 2, letters, letters);
}

/* Empty lines between requests are ignored (RFC 9112, section 2.2). */
static void write_requests(char *payload, uint32_t len)
{
	static const char request[] = "GET / HTTP/1.1\r\n\r\n";
	uint32_t at = 0;

	for (; at + strlen(request) <= len; at += strlen(request))
		memcpy(payload + at, request, sizeof(request) - 1);
	for (; at < len; at++)
		payload[at] = (len - at) % 2 ? '\n' : '\r';
}

void shape_tiny_requests(struct frames *frames, uint32_t count, uint32_t size)
{
	char requests[SEGMENT_MAX_PAYLOAD];

	write_requests(requests, size - SEGMENT_HEADERS);
	add_connections(frames, count, size - SEGMENT_HEADERS, SEGMENTS, requests, NULL);
}

void shape_bombs(struct frames *frames, uint32_t count, uint32_t size)
{
	enum {
		INFLATED_BYTES = 1 << 20
	};
	uint32_t len = size - SEGMENT_HEADERS;
	char *zeros = allocate(INFLATED_BYTES, 1);
	char requests[SEGMENT_MAX_PAYLOAD];
	char response[SEGMENT_MAX_PAYLOAD];
	Bytef body[SEGMENT_MAX_PAYLOAD];
	uLongf body_len = sizeof(body);

	RTE_VERIFY(compress2(body, &body_len, (Bytef *)zeros, INFLATED_BYTES, 9) == Z_OK);
	free(zeros);

	int start = snprintf(response, sizeof(response),
	                     "HTTP/1.1 200 OK\r\nContent-Encoding: deflate\r\n"
	                     "Content-Length: %lu\r\nPadding: ",
	                     body_len);
	char *end = response + len - body_len;

	RTE_VERIFY(start + body_len + 4 < len);
	memset(response + start, 'x', len - (uint32_t)start);
	end[-4] = end[-2] = '\r';
	end[-3] = end[-1] = '\n';
	memcpy(end, body, body_len);
	write_requests(requests, len);
	add_connections(frames, count, len, 1, requests, response);
}

void shape_one_flow(struct frames *frames, uint32_t count, uint32_t size)
{
	struct segment segment = connection_of(0, 0);

	for (uint32_t i = 0; i < count; i++) {
		add_segment(frames, &segment, NULL, size - SEGMENT_HEADERS);
		segment.sent[CLIENT] += size - SEGMENT_HEADERS;
	}
}

void shape_reversed(struct frames *frames, uint32_t count, uint32_t size)
{
	uint32_t connections = count / 128;

	for (uint32_t i = 0; i < count; i++) {
		struct segment segment = connection_of(0, i % connections);

		/* The first says where the stream begins. */
		segment.sent[CLIENT] = (128 - i / connections) % 128 * (size - SEGMENT_HEADERS);
		add_segment(frames, &segment, NULL, size - SEGMENT_HEADERS);
	}
}

void shape_strangers(struct frames *frames, uint32_t count, uint32_t size)
{
	for (uint32_t i = 0; i < count; i++) {
		uint64_t pair = mix(i + 1);
		struct segment segment = {.hosts = {(uint32_t)pair, (uint32_t)(pair >> 32)},
		                          .ports = {40000, 80},
		                          .flags = RTE_TCP_SYN_FLAG};
		uint8_t *frame = segment_add(frames, size - SEGMENT_HEADERS);

		segment_write(frame, &segment, 0, 0);
		memcpy(frame + RTE_ETHER_ADDR_LEN + 2, &i, sizeof(i));
	}
}

/* A frame of noise behind its IPv4 header. */
static struct rte_ipv4_hdr *add_ip(struct frames *frames, uint32_t size, struct tuple tuple)
{
	uint8_t *frame = frames_add(frames, size, true);

	frame_write_headers(frame, size, &tuple);
	fill_noise(frame + FRAME_L4, size - FRAME_L4, frames->count);
	return (struct rte_ipv4_hdr *)(frame + FRAME_L3);
}

static void seal(struct rte_ipv4_hdr *ip)
{
	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
}

void shape_fragments(struct frames *frames, uint32_t count, uint32_t size)
{
	uint32_t datagrams = count / 64;
	uint32_t units = (size - FRAME_L4) / 8;

	for (uint32_t i = 0; i < count; i++) {
		struct segment ends = connection_of(0, i % datagrams);
		uint32_t place = 63 - i / datagrams;
		struct rte_ipv4_hdr *ip =
			add_ip(frames, size,
		               (struct tuple){ends.hosts[CLIENT], ends.hosts[SERVER],
		                              .proto = IPPROTO_UDP});
		struct rte_udp_hdr udp = {htons(1024), htons(9), htons((uint16_t)(64 * units * 8)),
		                          0};

		if (!place)
			memcpy(ip + 1, &udp, sizeof(udp));
		ip->total_length = htons((uint16_t)(IP_BYTES + units * 8));
		ip->fragment_offset =
			htons((uint16_t)(place * units | (place < 63 ? RTE_IPV4_HDR_MF_FLAG : 0)));
		seal(ip);
	}
}

/* A pass moves only the outer addresses, so TCP inside would be sent again and again. */
void shape_tunnels(struct frames *frames, uint32_t count, uint32_t size)
{
	for (uint32_t i = 0; i < count; i++) {
		struct segment ends = connection_of(0, i % (count / SEGMENTS));
		struct rte_ipv4_hdr *ip =
			add_ip(frames, size,
		               (struct tuple){ends.hosts[CLIENT], ends.hosts[SERVER],
		                              .proto = IPPROTO_IPIP});
		struct rte_udp_hdr udp = {htons(1024), htons(9),
		                          htons((uint16_t)(size - FRAME_L3 - 4 * IP_BYTES)), 0};

		for (uint32_t depth = 1; depth <= 3; depth++) {
			ip[depth] = ip[0];
			ip[depth].total_length =
				htons((uint16_t)(size - FRAME_L3 - depth * IP_BYTES));
			ip[depth].next_proto_id = depth < 3 ? IPPROTO_IPIP : IPPROTO_UDP;
			seal(&ip[depth]);
		}
		memcpy(ip + 4, &udp, sizeof(udp));
	}
}

void shape_forged_esp(struct frames *frames, uint32_t count, uint32_t size)
{
	for (uint32_t i = 0; i < count; i++) {
		struct rte_ipv4_hdr *ip =
			add_ip(frames, size,
		               (struct tuple){RTE_IPV4(192, 0, 2, 2), RTE_IPV4(192, 0, 2, 1),
		                              .proto = IPPROTO_ESP});
		uint32_t header[] = {htonl(1000), htonl(i + 1)};

		memcpy(ip + 1, header, sizeof(header));
	}
}

void shape_extension_headers(struct frames *frames, uint32_t count, uint32_t size)
{
	for (uint32_t i = 0; i < count; i++) {
		uint8_t *frame = (uint8_t *)add_ip(frames, size, (struct tuple){0}) - FRAME_L3;
		struct rte_ipv6_hdr *ip = (struct rte_ipv6_hdr *)(frame + FRAME_L3);
		uint8_t *at = (uint8_t *)(ip + 1);

		((struct rte_ether_hdr *)frame)->ether_type = htons(RTE_ETHER_TYPE_IPV6);
		ip->vtc_flow = htonl(6u << 28);
		ip->payload_len = htons((uint16_t)(frame + size - at));
		ip->proto = IPPROTO_DSTOPTS;
		ip->hop_limits = FRAME_TTL;
		memset(at, 0, (size_t)(frame + size - at));
		for (; at + 24 <= frame + size; at += 8)
			*at = IPPROTO_DSTOPTS;
		*at = IPPROTO_UDP;

		struct rte_udp_hdr udp = {htons(1024), htons(9),
		                          htons((uint16_t)(frame + size - at - 8)), 0};

		memcpy(at + 8, &udp, sizeof(udp));
	}
}

static uint64_t count_mbufs(const struct options *options)
{
	return options->workload_bytes / FULL_FRAME;
}

void shape_traffic(struct traffic *traffic, const char *name, shape_fn *shape, uint32_t size,
                   const struct options *options)
{
	*traffic = (struct traffic){.name = name};
	shape(&traffic->frames,
	      (uint32_t)RTE_MIN(RTE_ALIGN_CEIL(count_mbufs(options), 128), MOST_FRAMES), size);
	browsing_plan(traffic, options, count_mbufs(options) * size);
}

uint64_t shape_memory(const struct options *options)
{
	uint64_t for_lanes = SMALL_MBUFS_BYTES / 60 * options->max_lanes;

	/* Copies are whole. */
	return workload_memory(RTE_MAX(count_mbufs(options), for_lanes) + MOST_FRAMES,
	                       options->mbuf_bytes);
}
