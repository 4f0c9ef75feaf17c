/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames through whole chains. traffic.h has their layout. */
#include <netinet/in.h>

#include "dp/decode.h"
#include "traffic.h"

#define MAX_ROUND_TRIPS 16
/* No authenticated ESP packet is shorter: header, trailer and ICV. */
#define LEAST_ESP_BYTES (8 + 4 + 12)

static void load_inspection(struct wpl_engine *engine)
{
	rig_load(engine, "firewall", seed_path("setup/firewall"));
	rig_load(engine, "l7", seed_path("setup/patterns"));
	rig_load(engine, "ids", seed_path("setup/rules"));
	rig_load(engine, "monitor", NULL);
}

static void load_tap(struct wpl_engine *engine)
{
	load_inspection(engine);
	rig_load(engine, "l2", seed_path("setup/l2"));
}

static void load_inline(struct wpl_engine *engine)
{
	load_inspection(engine);
	rig_load(engine, "openflow", seed_path("setup/openflow"));
}

/* The first byte chooses between a tap that lets faults pass, and an IPS that also rewrites. */
void fuzz_packets(struct input input)
{
	static const char *const passing[] = {"on_fault", "forward", "ids.records", "http,dns,tls",
	                                      "l2.learn", "true",    NULL};
	static const char *const preventing[] = {
		"ids.prevent", "true", "flow.checksum", "ignore", "ids.log_packet", "true", NULL};
	static struct traffic setups[] = {
		{.load = load_tap, .settings = passing},
		{.load = load_inline, .settings = preventing, .grows = {true, true}},
	};
	struct traffic *traffic = &setups[take_number(&input, 1) % 2];

	traffic_begin(traffic);
	traffic_send_parts(traffic, input);
	traffic_finish(traffic);
}

static void load_gateway(struct wpl_engine *engine)
{
	rig_load(engine, "ipsec", seed_path("setup/ipsec"));
}

static struct wpl_headers headers_of(const struct rig_output *output)
{
	struct wpl_pkt pkt = {.data = output->bytes, .len = output->len, .link = WPL_LINK_ETHERNET};

	wpl_decode(&pkt);
	return pkt.hdr;
}

/* SAs from this SPI on authenticate: see seeds.py. */
#define FIRST_AUTHENTIC_SPI 16

static bool is_authentic_esp(const struct rig_output *output)
{
	struct wpl_headers hdr = headers_of(output);

	return output->result.ports && output->result.port == 0 && hdr.proto == IPPROTO_ESP &&
	       !hdr.error && !(hdr.flags & WPL_HDR_FRAGMENT) && hdr.end == output->len &&
	       hdr.l4 + LEAST_ESP_BYTES <= hdr.end &&
	       wpl_be32(output->bytes + hdr.l4) >= FIRST_AUTHENTIC_SPI;
}

/*
 * A gateway that opens its own packets, since no mutation finds a right ICV. What it sends outside
 * comes back, with the bit changed that the first byte names, if any.
 */
void fuzz_esp(struct input input)
{
	static const char *const settings[] = {"ipsec.mtu", "576", NULL};
	static struct traffic traffic = {
		.load = load_gateway, .settings = settings, .grows = {true}};
	uint32_t bit = take_number(&input, 1), n_outputs, n_returned = 0;

	traffic_begin(&traffic);
	traffic_send_parts(&traffic, input);
	traffic_finish(&traffic);
	n_outputs = traffic.rig->n_outputs;
	for (uint32_t i = 0; i < n_outputs && n_returned < MAX_ROUND_TRIPS; i++) {
		struct rig_output sent = traffic.rig->outputs[i];
		uint32_t answer = traffic.rig->n_outputs;
		bool forged = bit && bit < 8 * LEAST_ESP_BYTES && is_authentic_esp(&sent);

		if (sent.result.ports != 1 << 1)
			continue;
		if (forged)
			sent.bytes[sent.len - 1 - bit / 8] ^= 1 << bit % 8;
		traffic_send(&traffic, (struct input){sent.bytes, sent.len}, FRAME_PORT);
		traffic_finish(&traffic);
		REQUIRE(!forged || !traffic.rig->outputs[answer].result.ports);
		n_returned++;
	}
}
