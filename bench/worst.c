/* SPDX-License-Identifier: BSD-3-Clause */

/* Each module on the traffic that is hardest for it, beside ordinary frames of the same size. */
#include <string.h>

#include "plots.h"
#include "ruleset.h"
#include "shapes.h"

/* Here a limit may be reached, and its verdict is no loss. */
#define VERDICTS                                                                                   \
	"ids.dropped,ids.flow_dropped,ids.uninspected,l2.same_port,l2.no_port,esp.auth_failed,"    \
	"defrag.no_room,jobs.full"

/* Its pattern needs the backtracking machine, which gives up at ids.budget. */
#define COSTLY_RULE                                                                                \
	"drop tcp any any -> any any (content:\"aaaa\"; pcre:\"/(a+)+\\1(?<!a)b/\"; "              \
	"sid:9000001;)\n"

/* Packets leave ahead of their jobs, so a long queue of slow ones would pass for a high rate. */
#define SHORT_QUEUE .settings = {{"jobs.max", "2048"}}

struct hardship {
	const char *name;
	shape_fn *shape;
	uint32_t size;
	uint32_t modules; /* each meets it alone */
	bool one_lane;    /* a NIC would steer it so */
	/* Not for the ordinary traffic. Small tables are full at once. */
	const char *settings[2][2];
};

/* Those of one size stand together. */
static const struct hardship hardships[] = {
	{"fragments", shape_fragments, 64, ONLY(MODULE_FIREWALL) | ONLY(MODULE_FLOW),
         .settings = {{"firewall.early_fragments", "loose"}}},
	{"syn-flood", shape_strangers, 64, ONLY(MODULE_FLOW),
         .settings = {{"flow.max_flows", "65536"}}},
	{"new-hosts", shape_strangers, 64, ONLY(MODULE_MONITOR),
         .settings = {{"monitor.max_hosts", "65536"}, {"monitor.max_conversations", "65536"}}},
	{"new-macs", shape_strangers, 64, ONLY(MODULE_L2),
         .settings = {{"l2.learn", "true"}, {"l2.max_learned", "4096"}}},
	{"reversed", shape_reversed, 64, .modules = ONLY(MODULE_L7) | ONLY(MODULE_IDS)},
	{"tunnels", shape_tunnels, 128, .modules = ONLY(MODULE_FLOW)},
	{"ext-headers", shape_extension_headers, FULL_FRAME,
         .modules = ONLY(MODULE_FILTER) | ONLY(MODULE_FIREWALL) | ONLY(MODULE_OPENFLOW)},
	{"forged-esp", shape_forged_esp, FULL_FRAME, ONLY(MODULE_IPSEC), true,
         .settings = {{"ipsec.outside_ports", "0"}}},
	{"one-flow", shape_one_flow, FULL_FRAME, ONLY(MODULE_IDS), true, SHORT_QUEUE},
	{"requests", shape_tiny_requests, FULL_FRAME, ONLY(MODULE_IDS), SHORT_QUEUE},
	{"bombs", shape_bombs, FULL_FRAME, ONLY(MODULE_IDS), SHORT_QUEUE},
	{"backtracking", shape_one_letter, FULL_FRAME, ONLY(MODULE_IDS), SHORT_QUEUE},
};

struct rig {
	const struct bench *bench;
	struct fullchain *full;
	struct list costly;              /* the rules, with that one */
	double ordinary_gbps[N_MODULES]; /* at the present size */
};

static struct point point_of(const struct rig *rig, struct traffic *traffic, enum module module)
{
	struct point point = {.row = "worst",
	                      .curve = module_names[module],
	                      .traffic = traffic,
	                      .chain = fullchain_of(rig->full, ONLY(module))};

	/* The one expression with a loop. */
	if (module == MODULE_FILTER)
		point.chain.filter = "ip or ip6 protochain 17";
	return point;
}

static void measure_ordinary(struct rig *rig, uint32_t size)
{
	struct label x = label_of(size);
	struct traffic traffic;
	uint32_t modules = 0;

	for (size_t i = 0; i < RTE_DIM(hardships); i++)
		modules |= hardships[i].size == size ? hardships[i].modules : 0;
	shape_traffic(&traffic, "ordinary", shape_ordinary, size, rig->bench->options);
	fullchain_fit(rig->full, &traffic);
	for (enum module module = 0; module < N_MODULES; module++) {
		struct point point = point_of(rig, &traffic, module);

		point.x = x.text;
		if (modules & ONLY(module))
			rig->ordinary_gbps[module] =
				entry_number(point_measure(rig->bench, &point), "gbps");
	}
	traffic_free(&traffic, rig->bench);
}

static void measure_hardship(const struct rig *rig, const struct hardship *hardship)
{
	struct label x = label_of(hardship->size);
	struct traffic traffic;

	shape_traffic(&traffic, hardship->name, hardship->shape, hardship->size,
	              rig->bench->options);
	/* A tunnel's ends stay. */
	traffic.novelty.fresh = hardship->shape != shape_forged_esp;
	if (hardship->modules & ONLY(MODULE_FIREWALL))
		fullchain_fit(rig->full, &traffic);
	for (enum module module = 0; module < N_MODULES; module++) {
		struct point point = point_of(rig, &traffic, module);

		point.x = x.text;
		if (hardship->shape == shape_one_letter)
			point.chain = fullchain_with_rules(rig->full, ONLY(module), &rig->costly);
		point.chain.verdicts = VERDICTS;
		point.chain.lanes = hardship->one_lane;
		point.chain.restored = false;
		memcpy(point.settings, hardship->settings, sizeof(point.settings));
		point.against[0].name = "% of the ordinary rate";
		point.against[0].gbps = rig->ordinary_gbps[module];
		point.against[0].scale = 100;
		if (hardship->modules & ONLY(module))
			point_measure(rig->bench, &point);
	}
	traffic_free(&traffic, rig->bench);
}

void worst_run(const struct bench *bench, struct fullchain *full)
{
	struct rig rig = {bench, full, *fullchain_rules(full), {0}};
	struct rule_file costly;
	FILE *out = rule_file_begin(&costly);

	fputs(COSTLY_RULE, out);
	rule_file_end(out);
	if (rig.costly.count < MAX_ITEMS)
		rig.costly.items[rig.costly.count++] = costly.path;
	for (size_t i = 0; i < RTE_DIM(hardships); i++) {
		if (!i || hardships[i].size != hardships[i - 1].size)
			measure_ordinary(&rig, hardships[i].size);
		measure_hardship(&rig, &hardships[i]);
	}
	rule_file_close(&costly);
}
