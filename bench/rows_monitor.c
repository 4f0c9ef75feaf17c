/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the monitor and the IPFIX meter, on frames of 64 bytes. */
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sweep.h"
#include "util.h"

#define FRAME_BYTES 64
#define MBUF_BYTES (RTE_PKTMBUF_HEADROOM + 256)
#define MOST_HOSTS (1u << 20)
#define N_SHAPES 3

/* A frame for each destination, and so for each conversation. */
struct shape {
	char name[32];
	uint32_t sources;
	uint32_t destinations;
	uint32_t hosts;
};

static struct shape shapes[N_SHAPES];
/* That of the row being run. */
static const struct shape *shape;

/* Distinct for distinct hosts, and scattered. */
static uint32_t address_of(uint32_t host)
{
	return (host + 1) * 0x9e3779b1u;
}

static uint64_t make_traffic(struct traffic *traffic, const struct options *options)
{
	*traffic = (struct traffic){.name = shape->name, .verdicts_known = true};
	for (uint32_t i = 0; i < shape->destinations; i++) {
		struct tuple tuple = {address_of(i % shape->sources),
		                      address_of((i * 40503 + 1) % shape->hosts), 1024, 9,
		                      IPPROTO_UDP};

		frame_write_headers(frames_add(&traffic->frames, FRAME_BYTES, true), FRAME_BYTES,
		                    &tuple);
	}
	traffic_plan(traffic, options, 0);
	traffic->mbuf_bytes = MBUF_BYTES;
	traffic->novelty.warm_up_packets = (uint64_t)traffic->copies * traffic->frames.count;
	traffic->novelty.whole_passes = true;
	return workload_memory(traffic->novelty.warm_up_packets, MBUF_BYTES);
}

static void expect(struct result *result, const json_t *object, const char *key, uint64_t wanted)
{
	uint64_t got = (uint64_t)json_integer_value(json_object_get(object, key));

	if (got != wanted)
		result_fail(result, "the monitor's %s is %" PRIu64 ", not %" PRIu64, key, got,
		            wanted);
}

/* After whole passes, the heaviest conversation has exactly its share only if all have. */
static void check_report(struct wpl_engine *engine, const struct workload *workload __rte_unused,
                         struct result *result)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	double start = now_s();

	if (!out || wpl_engine_report(engine, "monitor", "hosts conversations limit=1", out) ||
	    fclose(out))
		die(EXIT_FAILED, "no report from the monitor: %s", wpl_engine_error(engine));
	result_figure(result, "report_ms", (now_s() - start) * 1e3);

	json_t *report = json_loadb(text, len, 0, NULL);

	expect(result, report, "packets", result->packets);
	expect(result, report, "bytes", result->packets * FRAME_BYTES);
	expect(result, report, "unique_ips", shape->hosts);
	expect(result, report, "n_conversations", shape->destinations);
	expect(result, json_array_get(json_object_get(report, "conversations"), 0), "packets",
	       result->packets / shape->destinations);
	json_decref(report);
	free(text);
}

static void check_export(struct wpl_engine *engine __rte_unused,
                         const struct workload *workload __rte_unused, struct result *result)
{
	uint64_t records = result_counter(result, "ipfix.records");

	result_figure(result, "records", (double)records);
	if (records < shape->destinations || result_counter(result, "events.lost"))
		result_fail(result, "flows are missing from the export");
}

/* The collector is a socket of our own that nobody reads. */
static void run_ipfix(const struct bench *bench, struct traffic *traffic)
{
	static const char *const settings[] = {"ipfix.max_flows", "8388608", "ipfix.messages_per_s",
	                                       "0", NULL};
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int sink = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	char collector[32];
	const char *args[] = {collector};
	struct chain chain = {.stages = {{"ipfix", args, 1}},
	                      .settings = settings,
	                      .stateful = true,
	                      .events = true,
	                      .conclude = check_export};

	if (sink < 0 || bind(sink, (struct sockaddr *)&address, size) ||
	    getsockname(sink, (struct sockaddr *)&address, &size))
		die(EXIT_FAILED, "cannot listen on the loopback interface");
	snprintf(collector, sizeof(collector), "127.0.0.1:%u", ntohs(address.sin_port));
	sweep(bench, "ipfix", traffic, &chain);
	sweep_cpu(bench, "ipfix", traffic, &chain, false);
	close(sink);
}

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct traffic *traffics = allocate(N_SHAPES, sizeof(*traffics));
	/* A host for each KiB of --megabytes. */
	uint32_t hosts =
		rte_align32pow2((uint32_t)RTE_MIN(options->workload_bytes >> 10, MOST_HOSTS));

	shapes[0] = (struct shape){"", hosts, hosts, hosts};
	shapes[1] = (struct shape){"one-host", 1, hosts, hosts};
	shapes[2] = (struct shape){"one-pair", 1, 1, 2};
	snprintf(shapes[0].name, sizeof(shapes[0].name), "%u-hosts", hosts);
	for (size_t i = 0; i < (options_has_row(options, "monitor") ? N_SHAPES : 1); i++) {
		shape = &shapes[i];

		uint64_t bytes = make_traffic(&traffics[i], options);

		*memory = RTE_MAX(*memory, bytes);
	}
	return traffics;
}

static void run(void *inputs, const struct bench *bench)
{
	const struct chain chain = {.stages = {{"monitor", NULL, 0}}, .conclude = check_report};
	struct traffic *traffics = inputs;

	for (size_t i = 0; i < N_SHAPES; i++) {
		shape = &shapes[i];
		if (options_has_row(bench->options, "monitor")) {
			sweep(bench, "monitor", &traffics[i], &chain);
			sweep_cpu(bench, "monitor", &traffics[i], &chain, false);
		}
		if (i == 0 && options_has_row(bench->options, "ipfix"))
			run_ipfix(bench, &traffics[i]);
		traffic_free(&traffics[i], bench);
	}
	free(traffics);
}

const struct row_group monitor_rows = {
	.rows = "monitor,ipfix",
	.standard = "monitor,ipfix",
	.prepare = prepare,
	.run = run,
};
