/* SPDX-License-Identifier: BSD-3-Clause */

/* The flow stage's descriptor, and the layout of its state. */
#include <errno.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "flow_event.h"
#include "flow_image.h"
#include "flow_list.h"

#define MAX_TIMEOUT_S 2592000
/* Entries beyond max_flows, for each lane's flows that have ended and are not yet free. */
#define SPARE_FLOWS 16384u

static const struct wpl_setting settings[] = {
	{"flow.max_flows", "1048576", "flows that the table holds", NULL, 1024, 1 << 25},
	{"flow.midstream", "true", "track TCP connections whose handshake was not seen",
         "false|true", 0, 0},
	{"flow.vlan", "true", "VLAN tags are part of a flow's key", "false|true", 0, 0},
	{"flow.checksum", "auto",
         "keep segments with a wrong checksum out of streams (auto: with --ips)",
         "auto|ignore|verify", 0, 0},
	{"flow.events", "false", "an event for each flow that ends", "false|true", 0, 0},
	{"flow.store_mb", "512", "for early segments and histories, rounded up to a power of two",
         NULL, 1, 65536},
	{"flow.reorder_kb", "4096", "how far a stream's data may run ahead of a hole", NULL, 4,
         65536},
	{"flow.tcp_new_s", "60", "timeout of a TCP connection in its handshake", NULL, 1,
         MAX_TIMEOUT_S},
	{"flow.tcp_established_s", "3600", "after it", NULL, 1, MAX_TIMEOUT_S},
	{"flow.tcp_closed_s", "60", "after both FINs or a reset", NULL, 1, MAX_TIMEOUT_S},
	{"flow.udp_new_s", "30", "timeout of a UDP flow without an answer", NULL, 1, MAX_TIMEOUT_S},
	{"flow.udp_established_s", "300", "with one", NULL, 1, MAX_TIMEOUT_S},
	{"flow.icmp_new_s", "30", "timeout of an ICMP flow without an answer", NULL, 1,
         MAX_TIMEOUT_S},
	{"flow.icmp_established_s", "300", "with one", NULL, 1, MAX_TIMEOUT_S},
	{"flow.other_new_s", "30", "timeout of any other flow without an answer", NULL, 1,
         MAX_TIMEOUT_S},
	{"flow.other_established_s", "300", "with one", NULL, 1, MAX_TIMEOUT_S},
};

static void read_settings(const struct wpl_build *build, struct wpl_flow_image *image)
{
	static const char *const kinds[WPL_N_KINDS] = {"tcp", "udp", "icmp", "other"};
	static const char *const states[WPL_N_FLOW_STATES] = {"new", "established", "closed"};

	for (uint32_t kind = 0; kind < WPL_N_KINDS; kind++) {
		for (uint32_t state = 0; state < WPL_N_FLOW_STATES; state++) {
			char key[40];

			if (state == WPL_FLOW_CLOSED && kind != WPL_KIND_TCP)
				continue;
			snprintf(key, sizeof(key), "flow.%s_%s_s", kinds[kind], states[state]);
			image->timeouts_ns[kind][state] =
				wpl_build_setting(build, key) * 1000000000u;
		}
	}
	image->max_flows = (uint32_t)wpl_build_setting(build, "flow.max_flows");
	image->n_pages = rte_align32pow2((uint32_t)wpl_build_setting(build, "flow.store_mb")) *
	                 ((1u << 20) / WPL_PAGE_BYTES);
	image->reorder_bytes = (uint32_t)wpl_build_setting(build, "flow.reorder_kb") * 1024;
	image->checksum = (uint8_t)wpl_build_setting(build, "flow.checksum");
	image->midstream = wpl_build_setting(build, "flow.midstream");
	image->vlan = wpl_build_setting(build, "flow.vlan");
	image->events = wpl_build_setting(build, "flow.events");
}

static uint64_t reserve(size_t *total, uint64_t bytes)
{
	uint64_t at = *total;

	*total += RTE_ALIGN_CEIL(bytes, 128);
	return at;
}

static size_t lay_out(struct wpl_flow_image *image, uint32_t lanes)
{
	size_t total = sizeof(struct wpl_flow_shared);

	image->n_flows = image->max_flows + lanes * SPARE_FLOWS;
	image->n_flow_cells = rte_align32pow2(image->n_flows);
	image->n_buckets = wpl_max(rte_align32pow2(image->max_flows / lanes), WPL_MIN_BUCKETS);
	image->table_bytes = sizeof(struct wpl_flow_table) + sizeof(uint32_t) * image->n_buckets;
	image->tables_at = reserve(&total, image->table_bytes * (lanes + 1));
	image->flow_cells_at = reserve(&total, sizeof(uint32_t) * image->n_flow_cells);
	image->page_cells_at = reserve(&total, sizeof(uint32_t) * image->n_pages);
	image->flows_at = reserve(&total, sizeof(struct wpl_flow) * image->n_flows);
	image->pages_at = reserve(&total, sizeof(struct wpl_page) * image->n_pages);
	return total;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_flow_image *image;

	if (build->n_args)
		return wpl_build_error(build, NULL, 0,
		                       "the flow stage takes no arguments, only settings");
	out->image = image = calloc(1, sizeof(*image));
	if (!image)
		return -ENOMEM;
	read_settings(build, image);
	out->image_bytes = sizeof(*image);
	out->shared_state_bytes = lay_out(image, build->lanes);
	out->scratch_bytes = sizeof(struct wpl_flow_scratch);
	out->fast_bytes = sizeof(struct wpl_flow_fast);
	out->late_rank = WPL_RANK_FLOW_LATE;
	out->wants = WPL_WANT_VIEWS | (image->vlan ? 0 : WPL_WANT_ANY_VLAN);
	return wpl_build_need(build, "unpack");
}

#define DESCRIBE(id, name, drop, help) {name, help, drop},
static const struct wpl_counter_def counters[] = {WPL_FLOW_COUNTERS(DESCRIBE)};

const struct wpl_module wpl_flow_module = {
	.name = "flow",
	.rank = WPL_RANK_FLOW,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_TICKS,
	.counters = counters,
	.n_counters = WPL_FLOW_N_COUNTERS,
	.settings = settings,
	.n_settings = RTE_DIM(settings),
	.sized_by = "flow.max_flows or flow.store_mb",
	.compile = compile,
	.format_event = wpl_flow_format_event,
	.report = wpl_flow_list,
};
