/* SPDX-License-Identifier: BSD-3-Clause */

#include "traffic.h"

#include <stdlib.h>
#include <string.h>

#include <rte_mbuf.h>
#include <rte_random.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

#include "dp/decode.h"

#define INPUTS_PER_ENGINE 2000
#define MAX_PARTS 128
#define NS_PER_MS 1000000ull
#define FIRST_TIME_NS (1700000000000 * NS_PER_MS)
#define BETWEEN_INPUTS_NS (7200000 * NS_PER_MS)

/* Small tables, which fill; and bursts that no clock ends. */
/* clang-format off */
static const char *const common_settings[] = {
	"batch.max_delay_us", "1000000", "lane.depth", "4",
	"flow.max_flows", "1024", "flow.store_mb", "2", "flow.events", "true",
	"defrag.datagrams", "16", "defrag.memory_kb", "128",
	"l7.max_flows", "16",
	"ids.memory_mb", "8", "ids.trackers", "24", "ids.budget", "5000",
	"monitor.max_hosts", "64", "monitor.max_conversations", "64",
	"l2.spare_addresses", "4", "l2.max_learned", "16",
	"openflow.spare_flows", "4", "openflow.max_patterns", "16", "openflow.max_learned", "16",
	"ipsec.max_sas", "32", "ipsec.spare_policies", "4",
	NULL,
};
/* clang-format on */

static void check_events(const struct rig *rig)
{
	for (uint32_t i = 0; i < rig->n_events; i++)
		require_json(rig->events[i], strlen(rig->events[i]));
}

/* The stop ends the flows that are left, and the rig looks for lost mbufs. */
static void stop(struct traffic *traffic)
{
	rig_ok(traffic->rig->engine, wpl_engine_stop(traffic->rig->engine));
	rig_take_events(traffic->rig);
	check_events(traffic->rig);
	rig_destroy(traffic->rig);
}

static void stop_at_exit(int status, void *traffic)
{
	if (!status)
		stop(traffic);
}

static void start(struct traffic *traffic)
{
	static bool have_eal;
	struct wpl_engine *engine;

	if (!have_eal)
		rig_init();
	have_eal = true;
	rte_srand(1);
	traffic->rig = rig_create_with((struct wpl_engine_opts){.engine = "cpu",
	                                                        .ordered = true,
	                                                        .catalog = traffic->catalog},
	                               common_settings);
	engine = traffic->rig->engine;
	for (const char *const *pair = traffic->settings; pair && *pair; pair += 2)
		rig_ok(engine, wpl_engine_set(engine, pair[0], pair[1]));
	rig_ok(engine, wpl_engine_add_link(engine, WPL_LINK_ETHERNET));
	traffic->load(engine);
	/* The lanes keep their pointers in the EAL's memory, where the leak checker does not look.
	 */
	__lsan_disable();
	rig_start(traffic->rig);
	__lsan_enable();
	traffic->time_ns = FIRST_TIME_NS;
}

void traffic_begin(struct traffic *traffic)
{
	if (traffic->n_inputs++ % INPUTS_PER_ENGINE == 0) {
		bool first = !traffic->rig;

		if (!first)
			stop(traffic);
		start(traffic);
		if (first)
			on_exit(stop_at_exit, traffic);
	}
	traffic->time_ns += BETWEEN_INPUTS_NS;
	rig_run(traffic->rig, NULL, 0);
}

static void put_be16(uint8_t *at, uint32_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

static void fit_lengths(uint8_t *frame, uint32_t len)
{
	struct wpl_pkt pkt = {.data = frame, .len = len, .link = WPL_LINK_ETHERNET};
	const struct wpl_headers *hdr = &pkt.hdr;

	wpl_decode(&pkt);
	if (hdr->ip_version == 4)
		put_be16(frame + hdr->l3 + 2, len - hdr->l3);
	else if (hdr->ip_version == 6)
		put_be16(frame + hdr->l3 + 4, len - hdr->l3 - 40);
	if (hdr->proto == WPL_IP_UDP && !(hdr->flags & WPL_HDR_FRAGMENT) && hdr->l4 &&
	    hdr->l4 + 8 <= len)
		put_be16(frame + hdr->l4 + 4, len - hdr->l4);
}

/* The pool hands its mbufs out in turn, so none comes round again before the guards are lifted. */
static void guard(struct traffic *traffic, struct rte_mbuf *mbuf, bool grows)
{
	uint32_t front = grows ? WPL_HEADROOM : 0, back = grows ? WPL_TAILROOM : 0;

	if (traffic->n_guarded == TRAFFIC_MAX_PACKETS)
		return;
	traffic->guarded[traffic->n_guarded++] = mbuf;
	ASAN_POISON_MEMORY_REGION(mbuf->buf_addr, mbuf->buf_len);
	ASAN_UNPOISON_MEMORY_REGION(rte_pktmbuf_mtod(mbuf, char *) - front,
	                            front + mbuf->data_len + back);
}

void traffic_send(struct traffic *traffic, struct input frame, uint32_t flags)
{
	static const uint64_t pauses_ms[] = {1, 2000, 70000, 4000000};
	uint8_t *bytes = exact_copy(frame);
	struct wpl_input input = {
		.time_ns = traffic->time_ns += pauses_ms[(flags & FRAME_PAUSE) >> 4] * NS_PER_MS,
		.wire_len = flags & FRAME_SNAPPED ? frame.len + 1000 : 0,
		.link = WPL_LINK_ETHERNET,
		.port = flags & FRAME_PORT,
	};

	if (flags & FRAME_FIT)
		fit_lengths(bytes, frame.len);
	input.mbuf = rig_mbuf(traffic->rig->pool, bytes, frame.len);
	free(bytes);
	REQUIRE(input.mbuf);
	guard(traffic, input.mbuf, traffic->grows[input.port]);
	rig_submit(traffic->rig, input);
	if (flags & FRAME_FLUSH)
		wpl_engine_flush(traffic->rig->engine, 0);
}

void traffic_send_parts(struct traffic *traffic, struct input input)
{
	for (uint32_t i = 0; input.data && i < MAX_PARTS; i++) {
		struct input part = take_part(&input);
		uint32_t flags = take_number(&part, 1);

		traffic_send(traffic, part, flags);
	}
}

void traffic_finish(struct traffic *traffic)
{
	rig_finish(traffic->rig);
	check_events(traffic->rig);
	rig_ok(traffic->rig->engine, wpl_engine_check(traffic->rig->engine));
	for (; traffic->n_guarded; traffic->n_guarded--) {
		const struct rte_mbuf *mbuf = traffic->guarded[traffic->n_guarded - 1];

		ASAN_UNPOISON_MEMORY_REGION(mbuf->buf_addr, mbuf->buf_len);
	}
}
