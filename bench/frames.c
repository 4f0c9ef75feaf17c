/* SPDX-License-Identifier: BSD-3-Clause */

#include "frames.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>

#include <warpline/warpline.h>

#include "capture/reader.h"
#include "touch/touch_image.h"
#include "util.h"

uint8_t *frames_add(struct frames *frames, uint32_t len, bool passes)
{
	if (frames->count == frames->room) {
		if (frames->room > UINT32_MAX / 4)
			die(EXIT_USAGE, "too many packets to preload");
		frames->room = 2 * frames->room + 1024;
		frames->list = reallocate(frames->list, frames->room, sizeof(*frames->list));
	}
	if (frames->n_bytes + len >= frames->room_bytes) {
		frames->room_bytes = 2 * frames->room_bytes + len + 1;
		frames->bytes = reallocate(frames->bytes, frames->room_bytes, 1);
	}
	frames->list[frames->count++] = (struct frame){frames->n_bytes, len, passes, false};
	frames->n_bytes += len;
	return memset(frames->bytes + frames->n_bytes - len, 0, len);
}

void frames_read(struct frames *frames, const char *path, uint32_t max_len)
{
	struct capture_reader_opts opts = {.paths = &path, .n_paths = 1};
	struct capture_reader *reader = NULL;
	struct capture_packet packet;
	struct capture_error error;
	enum capture_status status = capture_reader_open(&opts, &reader, &error);
	uint64_t foreign = 0;
	uint64_t too_long = 0;

	while (status >= 0 && status != CAPTURE_END) {
		status = capture_reader_next(reader, &packet, &error);
		if (status != CAPTURE_PACKET)
			continue;
		if ((packet.link & WPL_LINK_TYPE_MASK) != WPL_LINK_ETHERNET ||
		    packet.len < RTE_ETHER_HDR_LEN)
			foreign++;
		else if (packet.len > max_len)
			too_long++;
		else
			memcpy(frames_add(frames, packet.len, true), packet.data, packet.len);
	}
	if (status < 0)
		die(status == CAPTURE_FAILED ? EXIT_FAILED : EXIT_USAGE, "%s", error.message);
	capture_reader_close(reader);
	if (foreign || too_long)
		fprintf(stderr,
		        "warpline-bench: %s: left out %" PRIu64 " packets that are not Ethernet "
		        "frames and %" PRIu64 " that need a larger --mbuf-size\n",
		        path, foreign, too_long);
	if (!frames->count)
		die(EXIT_USAGE, "%s: no Ethernet frames to replay", path);
}

void frames_free(struct frames *frames)
{
	free(frames->list);
	free(frames->bytes);
	*frames = (struct frames){0};
}

static uint32_t get16(const uint8_t *at)
{
	return (uint32_t)at[0] << 8 | at[1];
}

static void put16(uint8_t *at, uint32_t value)
{
	uint16_t value_be = htons((uint16_t)value);

	memcpy(at, &value_be, sizeof(value_be));
}

static void put32(uint8_t *at, uint32_t value)
{
	uint32_t value_be = htonl(value);

	memcpy(at, &value_be, sizeof(value_be));
}

/* Of a ones' complement sum. */
static uint32_t fold(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (sum & 0xffff) + (sum >> 16);
}

void frame_write_headers(uint8_t *frame, uint32_t len, const struct tuple *tuple)
{
	static const uint8_t ethernet[FRAME_L3] = {2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 8, 0};
	uint8_t *ip = frame + FRAME_L3;
	uint8_t *l4 = frame + FRAME_L4;
	uint32_t first = 0x45000000 | (len - FRAME_L3);
	uint32_t ttl_proto = FRAME_TTL << 8 | tuple->proto;
	uint32_t sum = fold(first) + ttl_proto + fold(tuple->src) + fold(tuple->dst);

	memcpy(frame, ethernet, sizeof(ethernet));
	put32(ip, first);
	put32(ip + 4, 0);
	put32(ip + 8, ttl_proto << 16 | (~fold(sum) & 0xffff));
	put32(ip + 12, tuple->src);
	put32(ip + 16, tuple->dst);
	put32(l4, (uint32_t)tuple->sport << 16 | tuple->dport);
	put32(l4 + 4, tuple->proto == IPPROTO_UDP ? (len - FRAME_L4) << 16 : 0);
	if (tuple->proto == IPPROTO_TCP)
		put32(l4 + 12, 0x5010ffff); /* no options, ACK, the widest window */
}

void frame_seal(uint8_t *frame, uint32_t len)
{
	uint32_t sum = 0;

	for (uint32_t i = 0; i < len; i++)
		sum += frame[i];
	for (uint32_t i = 0; i < 4; i++)
		sum -= frame[WPL_TOUCH_SUM_AT + i];
	put32(frame + WPL_TOUCH_SUM_AT, sum);
}

/* Where the source address starts, with the destination behind it; and the size of each, or 0. */
static uint32_t find_addresses(const uint8_t *frame, uint32_t len, uint32_t *start)
{
	uint32_t l3 = FRAME_L3;

	while (l3 + 4 <= len && (get16(frame + l3 - 2) == RTE_ETHER_TYPE_VLAN ||
	                         get16(frame + l3 - 2) == RTE_ETHER_TYPE_QINQ))
		l3 += 4;
	if (l3 + 20 <= len && get16(frame + l3 - 2) == RTE_ETHER_TYPE_IPV4) {
		*start = l3 + 12;
		return 4;
	}
	*start = l3 + 8;
	return l3 + 40 <= len && get16(frame + l3 - 2) == RTE_ETHER_TYPE_IPV6 ? 16 : 0;
}

uint32_t frame_hash(const uint8_t *frame, uint32_t len)
{
	uint32_t start;
	uint32_t size = find_addresses(frame, len, &start);
	uint64_t src = 0;
	uint64_t dst = 0;

	for (uint32_t i = start; i < start + size; i += 2) {
		src = mix(src + get16(frame + i));
		dst = mix(dst + get16(frame + size + i));
	}
	return (uint32_t)mix(src + dst);
}

/* The protocol that follows the IP header, and its ports if it is TCP or UDP. */
static struct tuple find_ports(const uint8_t *frame, uint32_t len, uint32_t start, uint32_t size)
{
	uint32_t l3 = start - (size == 4 ? 12 : 8);
	uint32_t l4 = l3 + (size == 4 ? (frame[l3] & 15u) * 4 : 40);
	struct tuple tuple = {.proto = frame[l3 + (size == 4 ? 9 : 6)]};

	if (l4 + 4 <= len && (tuple.proto == IPPROTO_TCP || tuple.proto == IPPROTO_UDP)) {
		tuple.sport = (uint16_t)get16(frame + l4);
		tuple.dport = (uint16_t)get16(frame + l4 + 2);
	}
	return tuple;
}

uint64_t frame_flow_hash(const uint8_t *frame, uint32_t len)
{
	uint32_t start;
	uint32_t size = find_addresses(frame, len, &start);

	if (!size)
		return 0;

	struct tuple tuple = find_ports(frame, len, start, size);

	return mix(frame_hash(frame, len)) + mix(~(uint64_t)tuple.sport) +
	       mix(~(uint64_t)tuple.dport) + tuple.proto;
}

bool frame_tuple(const uint8_t *frame, uint32_t len, struct tuple *tuple)
{
	uint32_t start;

	if (find_addresses(frame, len, &start) != 4)
		return false;
	*tuple = find_ports(frame, len, start, 4);
	tuple->src = get16(frame + start) << 16 | get16(frame + start + 2);
	tuple->dst = get16(frame + start + 4) << 16 | get16(frame + start + 6);
	return true;
}

uint32_t frame_payload_bytes(const uint8_t *frame, uint32_t len)
{
	uint32_t start;
	uint32_t size = find_addresses(frame, len, &start);

	if (!size)
		return 0;

	uint32_t l3 = start - (size == 4 ? 12 : 8);
	const uint8_t *ip = frame + l3;
	uint32_t end = RTE_MIN(len, l3 + (size == 4 ? get16(ip + 2) : 40 + get16(ip + 4)));
	uint32_t at = l3 + (size == 4 ? (ip[0] & 15u) * 4 : 40);
	uint32_t proto = ip[size == 4 ? 9 : 6];

	if (proto == IPPROTO_TCP && at + 20 <= end)
		at += frame[at + 12] / 16u * 4;
	else
		at = proto == IPPROTO_UDP ? at + 8 : end;
	return at < end ? end - at : 0;
}

void frame_move_addresses(uint8_t *frame, uint32_t len, uint32_t steps)
{
	uint32_t start;
	uint32_t size = find_addresses(frame, len, &start);

	steps %= FRAME_ADDRESS_CYCLE;
	if (!size || !steps)
		return;
	/* What one half of the last word gains the other loses, so all sums over it hold (RFC
	 * 1071). */
	for (uint32_t side = 1; side <= 2; side++) {
		uint8_t *word = frame + start + side * size - 4;

		put16(word, fold(get16(word) + 0xffff - steps));
		put16(word + 2, fold(get16(word + 2) + steps));
	}
}
