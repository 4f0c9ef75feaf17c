/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules that come in the middle of a body judge all of it, whatever the old ones had noted. */
#include <string.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "support/rig.h"

#define RULE(sid, options) "drop http any any -> any any (file.data; " options " sid:" #sid ";)\n"

struct __rte_packed __rte_aligned(2) segment
{
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_tcp_hdr tcp;
	char text[64];
};

static uint32_t sent[2];

/* Returns the reason for its drop, or NULL. Side 0 is the client. */
static const char *say(struct rig *rig, uint32_t side, uint8_t flags, const char *text)
{
	static const uint16_t ports[2] = {1024, 80};
	uint32_t len = (uint32_t)strlen(text);
	struct segment segment = {
		.ether.ether_type = htons(RTE_ETHER_TYPE_IPV4),
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
	               .total_length = htons((uint16_t)(40 + len)),
	               .time_to_live = 64,
	               .next_proto_id = IPPROTO_TCP,
	               .src_addr = htonl(RTE_IPV4(192, 0, 2, 1 + side)),
	               .dst_addr = htonl(RTE_IPV4(192, 0, 2, 2 - side))},
		.tcp = {.src_port = htons(ports[side]),
	                .dst_port = htons(ports[!side]),
	                .sent_seq = htonl(sent[side]),
	                .recv_ack = htonl(sent[!side]),
	                .data_off = 5 << 4,
	                .tcp_flags = flags,
	                .rx_win = UINT16_MAX},
	};
	struct rig_packet packet = {.bytes = (const uint8_t *)&segment,
	                            .len = (uint32_t)offsetof(struct segment, text) + len};

	memcpy(segment.text, text, len);
	segment.ip.hdr_checksum = rte_ipv4_cksum(&segment.ip);
	segment.tcp.cksum = rte_ipv4_udptcp_cksum(&segment.ip, &segment.tcp);
	sent[side] += len + !!(flags & RTE_TCP_SYN_FLAG);
	rig_run(rig, &packet, 1);
	return rig->outputs[0].result.reason;
}

static void reload_midway(const char *before, const char *after)
{
	static const char *const reply[] = {"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n",
	                                    "first and second", "......................"};
	struct rig *rig = rig_create(NULL, (const char *[]){"ids.prevent", "true", "ids.memory_mb",
	                                                    "16", "flow.max_flows", "1024", NULL});

	sent[0] = sent[1] = 0;
	rig_load(rig->engine, "ids", rig_file(before));
	assert_null(say(rig, 0, RTE_TCP_SYN_FLAG, ""));
	assert_null(say(rig, 1, RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG, ""));
	assert_null(say(rig, 0, RTE_TCP_ACK_FLAG, "GET / HTTP/1.1\r\n\r\n"));
	for (size_t i = 0; i < RTE_DIM(reply); i++)
		assert_null(say(rig, 1, RTE_TCP_ACK_FLAG, reply[i]));
	rig_load(rig->engine, "ids", rig_file(after));
	assert_null(say(rig, 1, RTE_TCP_ACK_FLAG, "..."));
	assert_string_equal(say(rig, 1, RTE_TCP_ACK_FLAG, "last"), "ids.dropped");
	rig_destroy(rig);
}

#define THREE(second)                                                                              \
	"content:\"first\"; fast_pattern; content:\"" second "\"; distance:0; content:\"last\";"

static void a_literal_that_the_old_rules_did_not_know(void **state)
{
	(void)state;
	reload_midway(RULE(1, "content:\"other\";"), RULE(1, THREE("second")));
}

static void a_rule_in_the_place_of_one_that_was_sought_in_vain(void **state)
{
	(void)state;
	reload_midway(RULE(1, THREE("absent")), RULE(1, THREE("second")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_literal_that_the_old_rules_did_not_know),
		cmocka_unit_test(a_rule_in_the_place_of_one_that_was_sought_in_vain),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
