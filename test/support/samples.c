/* SPDX-License-Identifier: BSD-3-Clause */

#include "samples.h"

#include "dp/pkt.h"

/* clang-format off */
#define MACS "00005e005302 00005e005301 "
#define V4_ADDRESSES " 0a000001 c0a80102 "
#define IP4(len, fragment, proto) " 4500" len "0001" fragment "40" proto "0000" V4_ADDRESSES
#define IP6(len, next) " 60000000" len next "40 20010db8000000000000000000000001" \
	" 20010db8000100000000000000000002 "
#define DATA " 47455420 "
#define TCP " 0400 0050 00000001 00000002 5018 2000 0000 0000" DATA
#define UDP " 0400 0050 000c 0000" DATA
#define TCP4 IP4("002c", "4000", "06") TCP
#define UDP4 IP4("0020", "0000", "11") UDP
#define TCP6 IP6("0018", "06") TCP
#define UDP6 IP6("000c", "11") UDP
#define ETH4 MACS "0800"
#define ETH6 MACS "86dd"
#define PAD_OPTIONS(next) " " next "00 0104 00000000 "

#define WHOLE (WPL_HDR_PORTS | WPL_HDR_L4)
#define LATER (WPL_HDR_FRAGMENT | WPL_HDR_LATER_FRAGMENT)
#define IS(version, protocol, at3, at4, at_payload, hdr_flags) .ip_version = (version), \
	.proto = (protocol), .l3 = (at3), .l4 = (at4), .payload = (at_payload), .flags = (hdr_flags)
#define IS_TCP4(at) IS(4, 6, at, (at) + 20, (at) + 40, WHOLE)
#define IS_UDP4(at) IS(4, 17, at, (at) + 20, (at) + 28, WHOLE)
#define IS_TCP6(at) IS(6, 6, at, (at) + 40, (at) + 60, WHOLE)
#define IS_UDP6(at) IS(6, 17, at, (at) + 40, (at) + 48, WHOLE)
#define FAILS(why) .error = WPL_DECODE_##why

const struct sample samples[] = {
	{"TCP", 1, ETH4 TCP4, IS_TCP4(14)},
	{"UDP, padded", 1, ETH4 UDP4 "(00)*14", IS_UDP4(14)},
	{"TCP, IPv6", 1, ETH6 TCP6, IS_TCP6(14)},
	{"UDP, IPv6", 1, ETH6 UDP6, IS_UDP6(14)},
	{"SCTP", 1, ETH4 IP4("0024", "0000", "84") "0400 0050 00000001 00000000 0b000004",
	 IS(4, 132, 14, 34, 46, WHOLE)},
	{"ICMP", 1, ETH4 IP4("0020", "0000", "01") "0800 0000 00010001" DATA,
	 IS(4, 1, 14, 34, 42, WPL_HDR_L4)},
	{"ICMPv6", 1, ETH6 IP6("000c", "3a") "8000 0000 00010001" DATA,
	 IS(6, 58, 14, 54, 62, WPL_HDR_L4)},
	{"GRE", 1, ETH4 IP4("0044", "0000", "2f") "0000 0800" TCP4, IS(4, 47, 14, 34, 0, 0)},
	{"ESP, IPv6", 1, ETH6 IP6("0010", "32") "(01)*16", IS(6, 50, 14, 54, 0, 0)},
	{"ARP", 1, MACS "0806 0001 0800 0604 0001 020000000001 0a000001 (00)*6 c0a80102", .l3 = 14},
	{"spanning tree", 1, MACS "0026 424203 (00)*35", .l3 = 14},

	{"IPv4 options", 1, ETH4 "4f00 0054 0001 0000 4006 0000" V4_ADDRESSES "(01)*40" TCP,
	 IS(4, 6, 14, 74, 94, WHOLE)},
	{"TCP options", 1, ETH4 IP4("0054", "0000", "06")
	 "0400 0050 00000001 00000002 f018 2000 0000 0000 (01)*40" DATA, IS(4, 6, 14, 34, 94, WHOLE)},
	{"segmentation offload", 1, ETH4 IP4("0000", "4000", "06") TCP, IS_TCP4(14)},
	{"first fragment", 1, ETH4 IP4("0024", "2000", "11") "0400 0050 0400 0000" DATA DATA,
	 IS(4, 17, 14, 34, 42, WHOLE | WPL_HDR_FRAGMENT)},
	{"later fragment", 1, ETH4 IP4("002c", "00b9", "06") TCP, IS(4, 6, 14, 34, 0, LATER)},

	{"IPv6 extensions", 1, ETH6 IP6("0040", "00") PAD_OPTIONS("2b") "3c02 0200 (00)*4 (20)*16"
	 PAD_OPTIONS("06") TCP, IS(6, 6, 14, 94, 114, WHOLE)},
	{"IPv6 authentication", 1, ETH6 IP6("0024", "33") "1104 0000 (01)*20" UDP,
	 IS(6, 17, 14, 78, 86, WHOLE)},
	{"IPv6 long options", 1, ETH6 IP6("0818", "3c") "06ff (00)*2046" TCP,
	 IS(6, 6, 14, 2102, 2122, WHOLE)},
	{"IPv6 32 extensions", 1, ETH6 IP6("0118", "3c") "(" PAD_OPTIONS("3c") ")*31"
	 PAD_OPTIONS("06") TCP, IS(6, 6, 14, 310, 330, WHOLE)},
	{"IPv6 atomic fragment", 1, ETH6 IP6("0020", "2c") "0600 0000 00000001" TCP,
	 IS(6, 6, 14, 62, 82, WHOLE)},
	{"IPv6 first fragment", 1, ETH6 IP6("0020", "2c") "0600 0001 00000002" TCP,
	 IS(6, 6, 14, 62, 82, WHOLE | WPL_HDR_FRAGMENT)},
	{"IPv6 later fragment", 1, ETH6 IP6("0020", "2c") "0600 05c8 00000003" TCP,
	 IS(6, 6, 14, 62, 0, LATER)},
	{"IPv6 jumbogram", 1, ETH6 IP6("0000", "00") "0600 c204 00010020" TCP "(00)*65536",
	 IS(6, 6, 14, 62, 82, WHOLE)},
	{"IPv6 no next header", 1, ETH6 IP6("0000", "3b") "(00)*6", IS(6, 59, 14, 54, 0, 0)},

	{"VLAN", 1, MACS "8100 0064 0800" TCP4, IS_TCP4(18), .n_vlans = 1},
	{"QinQ", 1, MACS "88a8 0064 8100 00c8 86dd" UDP6, IS_UDP6(22), .n_vlans = 2},
	{"three tags", 1, MACS "9100 0064 8100 00c8 8100 012c 0800" UDP4, IS_UDP4(26), .n_vlans = 3},
	{"MPLS", 1, MACS "8847 00010140" TCP4, IS_TCP4(18)},
	{"two labels", 1, MACS "8847 00010040 00020140" TCP6, IS_TCP6(22)},
	{"30 labels", 1, MACS "8847 (00010040)*29 00020140" UDP4, IS_UDP4(134)},
	{"pseudowire", 1, MACS "8847 00010140 00000000" ETH4 TCP4, IS_TCP4(36)},
	{"PPPoE", 1, MACS "8864 1100 0001 002e 0021" TCP4, IS_TCP4(22)},
	{"PPPoE in a VLAN", 1, MACS "8100 0064 8864 1100 0001 0036 0057" UDP6, IS_UDP6(26),
	 .n_vlans = 1},
	{"PPPoE control", 1, MACS "8864 1100 0001 0006 c021 0901 0004", .l3 = 20},
	{"SNAP", 1, MACS "0034 aaaa03 000000 0800" TCP4, IS_TCP4(22)},
	{"provider backbone", 1, MACS "88e7 00000001" ETH4 UDP4, IS_UDP4(32)},

	{"cooked", 113, "0000 0001 0006 020000000001 0000 0800" TCP4, IS_TCP4(16)},
	{"cooked, tagged", 113, "0004 0001 0006 020000000001 0000 8100 0064 86dd" TCP6, IS_TCP6(20),
	 .n_vlans = 1},
	{"cooked v2", 276, "86dd 0000 00000002 0001 04 06 020000000001 0000" UDP6, IS_UDP6(20)},
	{"raw IPv4", 101, TCP4, IS_TCP4(0)},
	{"raw IPv6", 101, UDP6, IS_UDP6(0)},
	{"IPv4 link", 228, UDP4, IS_UDP4(0)},
	{"IPv6 link", 229, TCP6, IS_TCP6(0)},
	{"loopback", 0, "02000000" TCP4, IS_TCP4(4)},
	{"loopback, macOS", 0, "1e000000" TCP6, IS_TCP6(4)},
	{"loopback, FreeBSD", 0, "1c000000" UDP6, IS_UDP6(4)},
	{"loopback, big-endian", WPL_LINK_SWAPPED, "00000002" UDP4, IS_UDP4(4)},
	{"loopback, ether type", 0, "0f00 0800" UDP4, IS_UDP4(4)},
	{"loopback, OpenBSD", 108, "00000018" TCP6, IS_TCP6(4)},
	{"PPP", 9, "ff03 0021" TCP4, IS_TCP4(4)},
	{"PPP, compressed fields", 9, "57" UDP6, IS_UDP6(1)},
	{"Cisco HDLC", 104, "0f00 0800" UDP4, IS_UDP4(4)},

	{"runt", 1, MACS, FAILS(BAD_LINK)},
	{"half a tag", 1, MACS "8100 0064", .l3 = 14, FAILS(BAD_LINK)},
	{"labels without a bottom", 1, MACS "8847 (00010040)*3", .l3 = 26, FAILS(BAD_LINK)},
	{"40 tags", 1, MACS "(8100 0064)*40 0800" TCP4, .l3 = 146, .n_vlans = 33, FAILS(TOO_DEEP)},
	{"raw, not IP", 101, "(55)*40", FAILS(BAD_LINK)},
	{"IPv6 called IPv4", 1, ETH4 TCP6, .l3 = 14, FAILS(BAD_IPV4)},
	{"IPv4 called IPv6", 1, ETH6 TCP4, .l3 = 14, FAILS(BAD_IPV6)},
	{"IPv4 header of 16 bytes", 1, ETH4 "4400 002c 0001 0000 4006 0000" V4_ADDRESSES TCP,
	 IS(4, 6, 14, 0, 0, 0), FAILS(BAD_IPV4)},
	{"IPv4 shorter than its header", 1, ETH4 IP4("0010", "0000", "06") TCP,
	 IS(4, 6, 14, 0, 0, 0), FAILS(BAD_IPV4)},
	{"IPv4 longer than its frame", 1, ETH4 IP4("0100", "0000", "06") TCP, IS_TCP4(14),
	 FAILS(BAD_IPV4)},
	{"IPv6 longer than its frame", 1, ETH6 IP6("0100", "06") TCP, IS_TCP6(14), FAILS(BAD_IPV6)},
	{"extension past the datagram", 1, ETH6 IP6("0020", "3c") "0620 (00)*6" TCP,
	 IS(6, 0, 14, 0, 0, 0), FAILS(BAD_IPV6)},
	{"IPv6 33 extensions", 1, ETH6 IP6("0120", "3c") "(" PAD_OPTIONS("3c") ")*32"
	 PAD_OPTIONS("06") TCP, IS(6, 0, 14, 0, 0, 0), FAILS(TOO_DEEP)},
	{"TCP header of 16 bytes", 1, ETH4 IP4("0028", "0000", "06")
	 "0400 0050 00000001 00000002 4018 2000 0000 0000", IS(4, 6, 14, 34, 0, WPL_HDR_PORTS),
	 FAILS(BAD_TRANSPORT)},
	{"TCP header in the padding", 1, ETH4 IP4("001c", "0000", "06") TCP,
	 IS(4, 6, 14, 34, 0, WPL_HDR_PORTS), FAILS(BAD_TRANSPORT)},
	{"UDP longer than its datagram", 1, ETH4 IP4("0020", "0000", "11") "0400 0050 0100 0000" DATA,
	 IS_UDP4(14), FAILS(BAD_TRANSPORT)},
};
/* clang-format on */

const size_t n_samples = sizeof(samples) / sizeof(samples[0]);
