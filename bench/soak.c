/* SPDX-License-Identifier: BSD-3-Clause */

#include "soak.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>

#include "port.h"
#include "ruleset.h"
#include "trial.h"
#include "util.h"

/* Few, so that each is reused soon. */
#define MBUFS_PER_LANE 8191u
#define MBUF_CACHE 512u
#define NETS 1024u
#define NUMBER_AT (FRAME_L4 + 8)
#define STALL_S 10
#define SLOWEST_PPS 1e5 /* bounds the kernel's life */
#define MAX_LIFE_S 80000.0
/* Judges by the packet's last byte. */
#define FILTER "udp and udp[udp[4:2] - 1] & 3 != 0"

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

enum fault {
	FAULT_NONE,
	FAULT_DROP,
	FAULT_PASS,
	FAULT_ORDER,
	FAULT_LEAK
};

/* One queue of one port. */
struct stream {
	struct soak *soak;
	struct rte_mempool *pool;
	uint64_t key;
	uint64_t quota;
	uint32_t index;
	uint32_t side;

	/* Written by the rx lcore. */
	__rte_aligned(128) uint64_t made;
	enum fault fault; /* still to be planted */

	/* Written by the tx lcore of its packets. */
	__rte_aligned(128) uint64_t judged; /* the packets before this one */
	uint64_t forwarded;
	char error[128];
};

struct soak {
	struct stream *streams; /* those of one port, then those of the other */
	uint32_t lanes;
	bool payload;
	bool failed;
};

/* Everything about a packet is drawn from these 64 bits, which are also its last 8 bytes. */
static uint64_t genes_of(const struct stream *stream, uint64_t number)
{
	return mix(stream->key + number);
}

static uint32_t net_of(uint64_t genes)
{
	return genes % NETS;
}

static bool net_is_allowed(uint32_t net)
{
	return (net ^ net >> 3 ^ net >> 7) % 4 != 0;
}

/* Mostly short, to keep the run short. */
static uint32_t length_of(uint64_t genes)
{
	uint32_t bits = (uint32_t)(genes >> 16) & 0xffff;

	return 60 + ((genes >> 10) % 64 ? bits % 64 : bits * 1455 >> 16);
}

static uint32_t offset_of(uint64_t genes)
{
	return RTE_PKTMBUF_HEADROOM + (uint32_t)(genes >> 32) % 64;
}

static bool sum_is_right(uint64_t genes)
{
	return (genes >> 38) % 4 != 0;
}

static bool passes(const struct soak *soak, uint64_t genes)
{
	bool allowed = net_is_allowed(net_of(genes));
	bool matches = (genes >> 56) % 4 != 0;
	bool sound = sum_is_right(genes);

	return allowed & matches & (!soak->payload | sound);
}

static void write_packet(const struct stream *stream, struct rte_mbuf *mbuf, uint64_t number,
                         uint64_t genes)
{
	uint32_t len = length_of(genes);
	uint64_t tail = rte_cpu_to_le_64(genes);
	struct tuple tuple = {
		.src = 0xc0000200 | stream->index % stream->soak->lanes,
		.dst = 0x0a000000 | net_of(genes) << 8 | (uint8_t)(genes >> 40),
		.sport = (uint16_t)(genes >> 44),
		.dport = 9,
		.proto = IPPROTO_UDP,
	};

	mbuf->data_off = (uint16_t)offset_of(genes);
	mbuf->data_len = (uint16_t)len;
	mbuf->pkt_len = len;
	mbuf->hash.usr = stream->index;

	/* The middle keeps whatever earlier packets left there. */
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

	frame_write_headers(frame, len, &tuple);
	memcpy(frame + NUMBER_AT, &number, sizeof(number));
	memcpy(frame + len - sizeof(tail), &tail, sizeof(tail));
	if (stream->soak->payload) {
		frame_seal(frame, len);
		frame[len - 2] ^= !sum_is_right(genes);
	}
}

/* Make one packet of the burst behave as if the engine had erred, if there is a suitable one. */
static bool plant(const struct stream *stream, struct rte_mbuf **mbufs, uint32_t count)
{
	const struct soak *soak = stream->soak;

	for (uint32_t i = 0; i + 1 < count; i++) {
		uint64_t number = stream->made + i;
		uint64_t genes = genes_of(stream, number);
		uint64_t next = genes_of(stream, number + 1);
		bool opposite = passes(soak, genes) != passes(soak, next);

		if (stream->fault == FAULT_LEAK) {
			rte_mbuf_refcnt_update(mbufs[i], 1);
			return true;
		}
		if (stream->fault == FAULT_ORDER && passes(soak, genes) && !opposite) {
			RTE_SWAP(mbufs[i], mbufs[i + 1]);
			return true;
		}
		if (opposite && stream->fault == (passes(soak, genes) ? FAULT_DROP : FAULT_PASS)) {
			write_packet(stream, mbufs[i], number, next);
			return true;
		}
	}
	return false;
}

static uint16_t receive(void *opaque, struct rte_mbuf **mbufs, uint16_t max)
{
	struct stream *stream = opaque;
	uint32_t count = (uint32_t)RTE_MIN((uint64_t)max, stream->quota - stream->made);

	if (!count || rte_pktmbuf_alloc_bulk(stream->pool, mbufs, count))
		return 0;
	for (uint32_t i = 0; i < count; i++) {
		uint8_t *start = RTE_PTR_ADD(mbufs[i]->buf_addr, RTE_PKTMBUF_HEADROOM);

		rte_prefetch0_write(start);
		rte_prefetch0_write(start + RTE_CACHE_LINE_SIZE);
	}
	for (uint32_t i = 0; i < count; i++)
		write_packet(stream, mbufs[i], stream->made + i,
		             genes_of(stream, stream->made + i));
	if (stream->fault && stream->made >= stream->quota / 2 && plant(stream, mbufs, count))
		stream->fault = FAULT_NONE;
	STORE(stream->made, stream->made + count);
	return (uint16_t)count;
}

static void complain(struct stream *stream, uint64_t number, const char *what)
{
	if (!stream->error[0])
		snprintf(stream->error, sizeof(stream->error),
		         "packet %" PRIu64 " of port %u, queue %u %s", number, stream->side,
		         stream->index % stream->soak->lanes, what);
	STORE(stream->soak->failed, true);
}

/* None of the packets since the last one sent, up to `end`, may be one that should pass. */
static void check_dropped(struct stream *stream, uint64_t end)
{
	for (uint64_t number = stream->judged; number < end; number++) {
		if (passes(stream->soak, genes_of(stream, number))) {
			complain(stream, number,
			         "was dropped or overtaken, but should have passed");
			break;
		}
	}
	stream->judged = end;
}

static void check_sent(const struct stream *out, const struct rte_mbuf *mbuf)
{
	struct stream *stream = &out->soak->streams[mbuf->hash.usr % (2 * out->soak->lanes)];
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	uint64_t number;
	uint64_t tail;

	memcpy(&number, frame + NUMBER_AT, sizeof(number));

	uint64_t genes = genes_of(stream, number);

	memcpy(&tail, frame + length_of(genes) - sizeof(tail), sizeof(tail));
	if (number >= stream->quota)
		complain(stream, number, "was never received");
	else if (stream->side == out->side)
		complain(stream, number, "left by the wrong port");
	else if (number < stream->judged)
		complain(stream, number, "came late or twice");
	else if (!passes(out->soak, genes))
		complain(stream, number, "passed, but should have been dropped");
	else if (mbuf->pkt_len != length_of(genes) || mbuf->data_off != offset_of(genes) ||
	         rte_le_to_cpu_64(tail) != genes)
		complain(stream, number, "was changed");
	else
		check_dropped(stream, number);
	stream->judged = number + 1;
	stream->forwarded++;
}

static uint16_t transmit(void *opaque, struct rte_mbuf **mbufs, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod_offset(mbufs[i], void *, NUMBER_AT));
	for (uint16_t i = 0; i < count; i++)
		check_sent(opaque, mbufs[i]);
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

static enum fault fault_named(const char *name)
{
	static const char *const names[] = {
		[FAULT_DROP] = "drop",
		[FAULT_PASS] = "pass",
		[FAULT_ORDER] = "order",
		[FAULT_LEAK] = "leak",
	};

	for (enum fault fault = FAULT_DROP; name && fault < RTE_DIM(names); fault++) {
		if (strcmp(name, names[fault]) == 0)
			return fault;
	}
	return FAULT_NONE;
}

static void create_streams(struct soak *soak, const struct options *options)
{
	uint32_t count = 2 * soak->lanes;

	soak->streams = allocate(count, sizeof(*soak->streams));
	for (uint32_t i = 0; i < count; i++) {
		struct stream *stream = &soak->streams[i];
		char name[24];

		snprintf(name, sizeof(name), "soak%u", i);
		stream->soak = soak;
		stream->index = i;
		stream->side = i / soak->lanes;
		stream->key = mix(options->seed << 32 | (i + 1));
		stream->quota = options->packets / count + (i < options->packets % count);
		stream->pool =
			stream->side
				? soak->streams[i - soak->lanes].pool
				: rte_pktmbuf_pool_create(name, MBUFS_PER_LANE, MBUF_CACHE, 0,
		                                          RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
		if (!stream->pool)
			die(EXIT_FAILED, "cannot create a pool: %s", rte_strerror(rte_errno));
	}
	soak->streams[0].fault = fault_named(options->plant);
}

static void wait_for_quotas(struct wpl_engine *engine, struct soak *soak, uint64_t packets,
                            struct result *result)
{
	double last_progress = now_s();

	while (result->packets < packets && !LOAD(soak->failed) &&
	       trial_wait(engine, 0.02, result)) {
		uint64_t made = 0;

		for (uint32_t i = 0; i < 2 * soak->lanes; i++)
			made += LOAD(soak->streams[i].made);
		if (made > result->packets) {
			result->packets = made;
			last_progress = now_s();
		} else if (now_s() - last_progress > STALL_S) {
			result_fail(result, "the engine took no more after %" PRIu64 " packets",
			            made);
			return;
		}
	}
}

static void check_streams(struct soak *soak, struct result *result)
{
	result->packets = 0;
	for (struct stream *stream = soak->streams; stream < soak->streams + 2 * soak->lanes;
	     stream++) {
		check_dropped(stream, stream->made);
		if (stream->error[0])
			result_fail(result, "%s", stream->error);
		if (rte_mempool_in_use_count(stream->pool))
			result_fail(result, "%u mbufs leaked",
			            rte_mempool_in_use_count(stream->pool));
		result->packets += stream->made;
		result->forwarded += stream->forwarded;
	}
}

static void soak_once(const struct options *options, const struct chain *chain,
                      struct result *result)
{
	struct soak soak = {.lanes = result->variant->lanes, .payload = chain->touch};
	struct wpl_engine *engine =
		trial_create(options, result->variant, chain,
	                     RTE_MIN((double)options->packets / SLOWEST_PPS, MAX_LIFE_S));
	uint16_t ports[2];
	bool well = true;

	create_streams(&soak, options);
	for (uint32_t side = 0; side < 2; side++)
		ports[side] = port_create(receive, transmit, soak.streams + side * soak.lanes,
		                          sizeof(*soak.streams), (uint16_t)soak.lanes,
		                          soak.streams[0].pool);
	for (uint32_t lane = 0; lane < soak.lanes && well; lane++)
		well = trial_add_pool(engine, soak.streams[lane].pool, result);
	if (well && trial_attach(engine, ports[0], ports[1], result) &&
	    trial_attach(engine, ports[1], ports[0], result) && trial_start(engine, result)) {
		double start = now_s();

		wait_for_quotas(engine, &soak, options->packets, result);
		trial_stop(engine, result);
		result->seconds = now_s() - start;
		check_streams(&soak, result);
		trial_check_counters(engine, chain, result);
		result->mpps[result->runs++] = (double)result->packets / result->seconds / 1e6;
	}
	wpl_engine_destroy(engine);
	watchdog(0);
	port_destroy(ports[0]);
	port_destroy(ports[1]);
	for (uint32_t lane = 0; lane < soak.lanes; lane++)
		rte_mempool_free(soak.streams[lane].pool);
	free(soak.streams);
}

static struct rule_file write_rules(void)
{
	static struct rule rules[NETS];

	for (uint32_t net = 0; net < NETS; net++)
		rules[net] = (struct rule){
			.dst = 0x0a000000 | net << 8,
			.dst_bits = 24,
			.sport = {0, UINT16_MAX},
			.dport = {1, 1023},
			.proto = IPPROTO_UDP,
			.allow = net_is_allowed(net),
		};
	return rule_file_open(rules, NETS);
}

uint64_t soak_memory(const struct options *options)
{
	/* On ordinary pages, each mbuf takes a page. */
	return (uint64_t)options->max_lanes * MBUFS_PER_LANE * 4096;
}

void soak_run(const struct options *options, struct report *report)
{
	struct rule_file rules = write_rules();
	struct variant variant;
	char note[96];

	for (uint32_t row = 0; row < options->rows.count; row++) {
		const char *name = options->rows.items[row];
		struct chain chain = {.filter = FILTER,
		                      .firewall = rules.path,
		                      .touch = strcmp(name, "payload") == 0};

		for (uint32_t i = 0; options_variant(options, i, &variant); i++) {
			struct result result = {
				.row = "soak",
				.input = name,
				.side = variant.engine,
				.variant = &variant,
				.cores = variant.cores,
				.verdicts_checked = true,
				.note = note,
			};

			soak_once(options, &chain, &result);
			snprintf(note, sizeof(note),
			         "%" PRIu64 " packets, %" PRIu64 " passed, %.1f s", result.packets,
			         result.forwarded, result.seconds);
			report_add(report, &result);
		}
	}
	rule_file_close(&rules);
}
