/* SPDX-License-Identifier: BSD-3-Clause */

#include "fullchain.h"

#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>

#include "browsing.h"
#include "flowset.h"
#include "signatures.h"
#include "util.h"

/* Real traffic has a TTL of 1 now and then, and the IDS should see all of it. */
#define FILTER                                                                                     \
	"ip6 or arp or (ip and ip[8] > 0 and not tcp[tcpflags] & (tcp-syn|tcp-fin) == "            \
	"(tcp-syn|tcp-fin))"

#define CORES 8u
/* Frames that the firewall is fitted to. The search for their rules is linear. */
#define SAMPLES 32768u
#define MOST_DROPPED_PERCENT 1
#define TUNNELS 1024u
#define MOST_ENTRIES 10000u
#define OPENFLOW_PATTERNS 64u
#define MAX_STATIONS 1024u

const char *const module_names[N_MODULES] = {"filter",  "firewall", "flow", "l7",   "ids",
                                             "monitor", "openflow", "l2",   "ipsec"};

struct fullchain {
	const struct options *options;
	struct rule_file files[N_MODULES]; /* of those that have one */
	const char *paths[N_MODULES];
	struct list rules;
	const char *settings[32];
	char monitor_room[24];
};

/* Of an invented table: one for each 10 KB of --megabytes. */
static uint32_t count_entries(const struct options *options)
{
	return (uint32_t)RTE_MIN(options->workload_bytes / 10000, (uint64_t)MOST_ENTRIES);
}

static FILE *begin_file(struct fullchain *full, enum module module)
{
	if (full->paths[module])
		rule_file_close(&full->files[module]);
	full->paths[module] = full->files[module].path;
	return rule_file_begin(&full->files[module]);
}

static void write_sa(FILE *out, const char *direction, uint32_t spi)
{
	fprintf(out, "sa %s %u aead_algo aes-128-gcm aead_key ", direction, spi);
	for (uint32_t at = 0; at < 20; at++)
		fprintf(out, "%s%x", at ? ":" : "", (uint8_t)mix(spi << 8 | at));
	fputs(" mode ipv4-tunnel ", out);
}

/* A tunnel for each /10 of IPv4, and the first for IPv6 too. One comes in. */
static void write_tunnels(FILE *out)
{
	fputs("sp ipv6 out esp protect 1000\nsp ipv4 in esp protect 1000\n", out);
	write_sa(out, "in", 1000);
	fputs("src 192.0.2.2 dst 192.0.2.1\n", out);
	for (uint32_t i = 0; i < TUNNELS; i++) {
		fprintf(out, "sp ipv4 out esp protect %u dst %u.%u.0.0/10\n", 1000 + i, i / 4,
		        i % 4 * 64);
		write_sa(out, "out", 1000 + i);
		fprintf(out, "src 192.0.2.1 dst 198.18.%u.%u\n", i / 256, i % 256);
	}
	rule_file_end(out);
}

/* Packets try every pattern, and match the last flow. */
static void write_flows(FILE *out, const struct options *options)
{
	struct flowset set;

	flowset_invent(&set, OPENFLOW_PATTERNS, options->seed);
	for (uint32_t i = 0; i < count_entries(options); i++) {
		flowset_write(&set, i, out);
		fputs(",actions=in_port\n", out);
	}
	fputs("priority=0,actions=in_port\n", out);
	rule_file_end(out);
}

static void choose_settings(struct fullchain *full)
{
	const char *const own[][2] = {
		{"ids.vars", "HOME_NET=any\nEXTERNAL_NET=any"},
		{"ids.prevent", "true"},
		{"monitor.max_hosts", full->monitor_room},
		{"monitor.max_conversations", full->monitor_room},
		{"ipsec.outside_ports", "none"},
		{"ipsec.other_frames", "forward"},
		{"ipsec.mtu", "9000"},
	};
	const char **setting = full->settings;

	/* Every pass brings new hosts, and the monitor forgets none. */
	snprintf(full->monitor_room, sizeof(full->monitor_room), "%u",
	         RTE_MIN(RTE_MAX(2 * full->options->flows, 1u << 20), 1u << 24));
	for (const char *const *common = browsing_settings(full->options); *common; common++)
		*setting++ = *common;
	memcpy(setting, own, sizeof(own));
}

struct fullchain *fullchain_create(const struct options *options)
{
	struct fullchain *full = allocate(1, sizeof(*full));

	full->options = options;
	full->rules = options->ids;
	if (!full->rules.count) {
		FILE *out = begin_file(full, MODULE_IDS);

		signatures_invent(out, options);
		rule_file_end(out);
		full->rules = (struct list){{full->files[MODULE_IDS].path}, 1};
	}
	write_tunnels(begin_file(full, MODULE_IPSEC));
	write_flows(begin_file(full, MODULE_OPENFLOW), options);
	choose_settings(full);
	fullchain_fit(full, &(struct traffic){0});
	return full;
}

void fullchain_destroy(struct fullchain *full)
{
	for (enum module module = 0; module < N_MODULES; module++) {
		if (full->paths[module])
			rule_file_close(&full->files[module]);
	}
	free(full);
}

/* Fresh traffic has other addresses on each pass, so the sample is taken over all of them. */
static void fit_firewall(FILE *out, const struct options *options, const struct traffic *traffic)
{
	const struct frames *frames = &traffic->frames;
	uint32_t samples = RTE_MIN(frames->count, SAMPLES);
	struct tuple *headers = allocate(samples, sizeof(*headers));
	uint32_t count = 0;
	struct ruleset set;

	for (uint32_t i = 0; i < samples; i++) {
		const struct frame *frame = &frames->list[(uint64_t)i * frames->count / samples];
		uint8_t head[128];
		uint32_t len = RTE_MIN(frame->len, sizeof(head));

		memcpy(head, frames->bytes + frame->offset, len);
		if (traffic->novelty.fresh)
			frame_move_addresses(head, len, (uint32_t)mix(i));
		count += frame_tuple(head, len, &headers[count]);
	}
	if (options->classbench)
		ruleset_read_rules(&set, options->classbench, options->sets.items[0]);
	else
		ruleset_invent_sized(&set, options->seed, count_entries(options), 0);
	ruleset_allow(&set, headers, count);
	fputs("default allow\n", out);
	rules_write(set.rules, set.n_rules, out);
	rule_file_end(out);
	ruleset_free(&set);
}

/* There is one port, so a frame is dropped once its destination has been found there. */
static void fit_stations(FILE *out, const struct frames *frames)
{
	uint64_t known[MAX_STATIONS];
	uint32_t count = 0;

	for (uint32_t i = 0; i < RTE_MIN(frames->count, SAMPLES) && count < MAX_STATIONS; i++) {
		const uint8_t *frame = frames->bytes + frames->list[i].offset;
		uint64_t mac = 0;
		uint32_t at = 0;

		for (uint32_t byte = 0; byte < RTE_ETHER_ADDR_LEN; byte++)
			mac = mac << 8 | frame[byte];
		while (at < count && known[at] != mac)
			at++;
		if (at < count || !mac || (frame[0] & RTE_ETHER_GROUP_ADDR))
			continue;
		known[count++] = mac;
		mac_write(mac, out);
		fputs(" 0\n", out);
	}
	rule_file_end(out);
}

void fullchain_fit(struct fullchain *full, const struct traffic *traffic)
{
	fit_firewall(begin_file(full, MODULE_FIREWALL), full->options, traffic);
	fit_stations(begin_file(full, MODULE_L2), &traffic->frames);
}

static double percent_of_packets(const struct result *result, uint64_t count)
{
	return 100 * (double)count / (double)result->packets;
}

static void conclude(struct wpl_engine *engine __rte_unused,
                     const struct workload *workload __rte_unused, struct result *result)
{
	double denied = percent_of_packets(result, result_counter(result, "firewall.denied"));
	uint64_t encrypted = result_counter(result, "esp.encrypted");

	if (denied >= MOST_DROPPED_PERCENT)
		result_fail(result, "the firewall dropped %.1f%% of the packets", denied);
	result_figure(result, "% dropped",
	              percent_of_packets(result, result->packets - result->forwarded));
	if (encrypted)
		result_figure(result, "% protected", percent_of_packets(result, encrypted));
	if (result_counter(result, "ids.rules_loaded"))
		browsing_show_inspection(result);
	browsing_show_skipped(result);
}

struct chain fullchain_with_rules(const struct fullchain *full, uint32_t modules,
                                  const struct list *rules)
{
	struct chain chain = {
		.filter = modules & ONLY(MODULE_FILTER) ? FILTER : NULL,
		.firewall = modules & ONLY(MODULE_FIREWALL) ? full->paths[MODULE_FIREWALL] : NULL,
		.settings = full->settings,
		.verdicts = "ids.dropped,ids.flow_dropped,ids.uninspected,flow.outside_window,"
			    "flow.conflict,ids.conflict,defrag.reused,"
			    "defrag.overlap,defrag.malformed,l2.same_port,l2.no_port",
		.cores = CORES,
		.stateful = true,
		.events = modules & ONLY(MODULE_IDS),
		.restored = modules & ONLY(MODULE_IPSEC),
		.conclude = conclude,
	};
	struct stage *stage = chain.stages;

	for (enum module module = MODULE_FLOW; module < N_MODULES; module++) {
		if (!(modules & ONLY(module)))
			continue;
		*stage++ = module == MODULE_IDS
		                   ? (struct stage){"ids", (const char *const *)rules->items,
		                                    rules->count}
		                   : (struct stage){module_names[module], &full->paths[module],
		                                    full->paths[module] != NULL};
	}
	return chain;
}

struct chain fullchain_of(const struct fullchain *full, uint32_t modules)
{
	return fullchain_with_rules(full, modules, &full->rules);
}

const struct list *fullchain_rules(const struct fullchain *full)
{
	return &full->rules;
}
