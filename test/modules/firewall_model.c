/* SPDX-License-Identifier: BSD-3-Clause */

#include "firewall_model.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_BYTES 96

struct verdict {
	uint32_t line;
	const char *reason;
};

bool model_proto_has_ports(int proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_SCTP;
}

static bool is_ipv6_extension(int proto)
{
	return proto == 0 || proto == 43 || proto == 44 || proto == 51 || proto == 60 ||
	       proto == 140;
}

void model_set_prefix(struct model_side *side, __uint128_t address, uint32_t length)
{
	side->has_prefix = true;
	side->length = length;
	side->mask = length ? ~(__uint128_t)0 << (128 - length) : 0;
	side->address = address & side->mask;
}

static uint16_t port_near(const struct model_side *side, uint64_t dice)
{
	const uint16_t *range = side->ports[side->n_ranges ? (dice >> 8) % side->n_ranges : 0];
	uint16_t inside = range[0] + (dice >> 16) % (range[1] - range[0] + 1);
	uint16_t choices[] = {range[0], range[1], inside,       inside,
	                      inside,   inside,   range[0] - 1, range[1] + 1};

	return side->n_ranges ? choices[dice % 8] : dice;
}

struct model_packet model_packet_near(const struct model_rule *rule, uint64_t *seed)
{
	static const uint8_t protos[] = {6, 6, 17, 17, 132, 1, 47, 58};
	uint64_t dice = rig_random(seed);
	struct model_packet packet = {
		.family = rule->family != MODEL_ANY ? rule->family
	                  : dice & 1                ? 4
	                                            : 6,
		.proto = rule->proto != MODEL_ANY && dice >> 1 & 15 ? rule->proto
	                                                            : protos[dice >> 5 & 7],
		.later_fragment = !(dice >> 8 & 15),
	};

	if (packet.later_fragment && !(dice >> 12 & 3))
		packet.proto = IPPROTO_DSTOPTS;
	for (uint32_t i = 0; i < 2; i++) {
		const struct model_side *side = &rule->sides[i];
		__uint128_t noise = (__uint128_t)rig_random(seed) << 64 | rig_random(seed);
		__uint128_t low = side->address, high = low | ~side->mask,
			    inside = low | (noise & ~side->mask);
		__uint128_t choices[] = {low,    high,   inside,  inside,
		                         inside, inside, low - 1, high + 1};

		packet.addresses[i] = choices[rig_random(seed) % 8];
		packet.ports[i] = port_near(side, rig_random(seed));
	}
	return packet;
}

static void put(uint8_t *bytes, __uint128_t value, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		bytes[i] = (uint8_t)(value >> 8 * (count - 1 - i));
}

static void print_side(FILE *out, const struct model_side *side, int family)
{
	char text[INET6_ADDRSTRLEN];
	uint8_t bytes[16];

	put(bytes, side->address, 16);
	if (side->has_prefix)
		fprintf(out, "%s/%u",
		        inet_ntop(family == 4 ? AF_INET : AF_INET6, bytes, text, sizeof(text)),
		        side->length);
	else
		fputs("any", out);
	for (uint32_t i = 0; i < side->n_ranges; i++) {
		fprintf(out, "%s%u", i ? "," : " port ", side->ports[i][0]);
		if (side->ports[i][1] != side->ports[i][0])
			fprintf(out, "-%u", side->ports[i][1]);
	}
}

const char *model_file(const struct model *model)
{
	const char *path;
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	for (const struct model_rule *rule = model->rules; rule < model->rules + model->n_rules;
	     rule++) {
		fputs(rule->allows ? "allow " : "drop ", out);
		if (rule->proto == MODEL_ANY)
			fputs("any", out);
		else
			fprintf(out, "%d", rule->proto);
		for (uint32_t i = 0; i < 2; i++) {
			fputs(i ? " to " : " from ", out);
			print_side(out, &rule->sides[i], rule->family);
		}
		fputc('\n', out);
	}
	fprintf(out, "default %s\n", model->default_allows ? "allow" : "drop");
	fclose(out);
	path = rig_file(text);
	free(text);
	return path;
}

/* The ports are written whatever the protocol, and into later fragments, where they must not count.
 */
static struct rig_packet make_frame(const struct model_packet *packet, uint8_t *frame)
{
	static uint16_t identification; /* so that no two fragments are of one datagram */
	uint8_t *ip = frame + 14, *transport;

	identification += packet->later_fragment;
	if (packet->family == 4) {
		put(frame + 12, 0x080045000028, 6);
		put(ip + 4, identification, 2);
		ip[7] = packet->later_fragment;
		ip[9] = packet->proto;
		put(ip + 12, packet->addresses[0] >> 96, 4);
		put(ip + 16, packet->addresses[1] >> 96, 4);
		transport = ip + 20;
	} else {
		/* Always with a fragment header, which is atomic unless it has an offset. */
		put(frame + 12, 0x86dd60, 3);
		put(ip + 4, 28 << 8 | IPPROTO_FRAGMENT, 3);
		put(ip + 8, packet->addresses[0], 16);
		put(ip + 24, packet->addresses[1], 16);
		ip[40] = packet->proto;
		ip[43] = packet->later_fragment << 3;
		put(ip + 44, identification, 4);
		transport = ip + 48;
	}
	put(transport, packet->ports[0], 2);
	put(transport + 2, packet->ports[1], 2);
	transport[5] = 20;
	transport[12] = 5 << 4;
	return (struct rig_packet){.bytes = frame, .len = transport + 20 - frame};
}

static bool port_matches(const struct model_side *side, uint16_t port)
{
	for (uint32_t i = 0; i < side->n_ranges; i++)
		if (port >= side->ports[i][0] && port <= side->ports[i][1])
			return true;
	return !side->n_ranges;
}

static bool addresses_match(const struct model_rule *rule, const struct model_packet *packet)
{
	return (packet->addresses[0] & rule->sides[0].mask) == rule->sides[0].address &&
	       (packet->addresses[1] & rule->sides[1].mask) == rule->sides[1].address &&
	       (rule->family == MODEL_ANY || rule->family == packet->family);
}

static struct verdict judge(const struct model *model, const struct model_packet *packet)
{
	bool hides_proto = packet->family == 6 && is_ipv6_extension(packet->proto);
	bool allows = model->default_allows, doubt = false;
	uint32_t i;

	for (i = 0; i < model->n_rules; i++) {
		const struct model_rule *rule = &model->rules[i];
		bool has_ports, proto_matches;

		if (!addresses_match(rule, packet))
			continue;
		has_ports = rule->sides[0].n_ranges || rule->sides[1].n_ranges;
		proto_matches = (rule->proto == MODEL_ANY || rule->proto == packet->proto) &&
		                (!has_ports || model_proto_has_ports(packet->proto));
		if (proto_matches && !(has_ports && packet->later_fragment) &&
		    port_matches(&rule->sides[0], packet->ports[0]) &&
		    port_matches(&rule->sides[1], packet->ports[1])) {
			allows = rule->allows;
			break;
		}
		doubt |= !rule->allows && packet->later_fragment && (proto_matches || hides_proto);
	}
	if (allows && doubt)
		return (struct verdict){0, "firewall.no_ports"};
	return (struct verdict){i + 1, allows ? "" : "firewall.denied"};
}

static void compare_hits(struct rig *rig, const uint64_t *expected, uint32_t lines)
{
	struct wpl_rule_hits *hits = calloc(lines, sizeof(*hits));

	assert_int_equal(wpl_engine_rule_hits(rig->engine, "firewall", hits, lines), lines);
	for (uint32_t i = 0; i < lines; i++) {
		assert_int_equal(hits[i].line, i + 1);
		assert_int_equal(hits[i].hits, expected[i + 1]);
	}
	free(hits);
}

void model_compare(struct rig *rig, const struct model *model, const struct model_packet *packets,
                   uint32_t count)
{
	struct rig_packet *inputs = calloc(count, sizeof(*inputs));
	uint8_t *frames = calloc(count, FRAME_BYTES);
	uint64_t *hits = calloc(model->n_rules + 2, sizeof(*hits));

	for (size_t i = 0; i < count; i++)
		inputs[i] = make_frame(&packets[i], frames + i * FRAME_BYTES);
	rig_load(rig->engine, "firewall", model_file(model));
	rig_run(rig, inputs, count);
	assert_int_equal(rig->n_outputs, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct wpl_result *result = &rig->outputs[i].result;
		const char *reason = result->reason ? result->reason : "";
		struct verdict verdict = judge(model, &packets[i]);

		if (result->line != verdict.line || strcmp(reason, verdict.reason) != 0)
			fail_msg("packet %u of %u, %u rules: line %u '%s', not line %u '%s'", i,
			         count, model->n_rules, result->line, reason, verdict.line,
			         verdict.reason);
		hits[verdict.line]++;
	}
	compare_hits(rig, hits, model->n_rules + 1);
	free(inputs);
	free(frames);
	free(hits);
}
