/* SPDX-License-Identifier: BSD-3-Clause */

/* The headers of a TCP segment, quick enough to be written for each packet on the rx lcore. */
#ifndef BENCH_SEGMENT_H
#define BENCH_SEGMENT_H

#include <rte_ip.h>
#include <rte_tcp.h>

#include "frames.h"

#define SEGMENT_HEADERS 54u
#define SEGMENT_MAX_PAYLOAD 1460u

enum side {
	CLIENT,
	SERVER
};

struct segment {
	uint32_t hosts[2]; /* by side */
	uint16_t ports[2];
	uint32_t sent[2]; /* each side's next sequence number */
	enum side from;
	uint8_t flags;
};

static inline rte_be16_t segment_checksum(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return rte_cpu_to_be_16((uint16_t) ~((sum & 0xffff) + (sum >> 16)));
}

/* Rewrite a TCP frame from frame_write_headers(). `payload_sum` adds up its 16-bit words. */
static inline void segment_write(uint8_t *frame, const struct segment *segment,
                                 uint32_t payload_bytes, uint32_t payload_sum)
{
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(frame + FRAME_L3);
	struct rte_tcp_hdr *tcp = (struct rte_tcp_hdr *)(frame + FRAME_L4);
	enum side from = segment->from;
	uint32_t ack = segment->flags & RTE_TCP_ACK_FLAG ? segment->sent[!from] : 0;
	/* What the IP header and TCP's pseudo-header have in common. */
	uint64_t shared = (uint64_t)segment->hosts[CLIENT] + segment->hosts[SERVER] + IPPROTO_TCP +
	                  sizeof(*tcp) + payload_bytes;

	ip->total_length = rte_cpu_to_be_16((uint16_t)(sizeof(*ip) + sizeof(*tcp) + payload_bytes));
	ip->src_addr = rte_cpu_to_be_32(segment->hosts[from]);
	ip->dst_addr = rte_cpu_to_be_32(segment->hosts[!from]);
	ip->hdr_checksum = segment_checksum(shared + 0x4500 + sizeof(*ip) + (FRAME_TTL << 8));
	tcp->src_port = rte_cpu_to_be_16(segment->ports[from]);
	tcp->dst_port = rte_cpu_to_be_16(segment->ports[!from]);
	tcp->sent_seq = rte_cpu_to_be_32(segment->sent[from]);
	tcp->recv_ack = rte_cpu_to_be_32(ack);
	tcp->tcp_flags = segment->flags;
	tcp->cksum =
		segment_checksum(shared + segment->ports[CLIENT] + segment->ports[SERVER] +
	                         segment->sent[from] + ack + 0x5000 + segment->flags + payload_sum);
}

/* Add a frame for segment_write(), with a payload of zeros. */
static inline uint8_t *segment_add(struct frames *frames, uint32_t payload_bytes)
{
	uint32_t len = RTE_MAX(SEGMENT_HEADERS + payload_bytes, 60u);
	uint8_t *frame = frames_add(frames, len, true);

	frame_write_headers(frame, len, &(struct tuple){.proto = IPPROTO_TCP});
	return frame;
}

#endif
