/* SPDX-License-Identifier: BSD-3-Clause */

#include "browsing.h"

#include <stdlib.h>
#include <string.h>

#include "segment.h"
#include "util.h"

/*
 * The engine's time that a pass takes. It is shorter than every timeout, so a pass is to the stages
 * what it is offline; and long enough that a table holds the flows of 30 passes at most.
 */
#define PASS_S 20

#define CONNECTIONS 128u /* side by side */
#define EXCHANGES 3u
#define MAX_BODY 40000u
#define MAX_MESSAGE (MAX_BODY + 256)
#define TLS_RECORD 16384u

struct connection {
	struct segment segment;
	struct frames frames;
	uint64_t random;
};

static uint32_t below(struct connection *connection, uint32_t limit)
{
	return (uint32_t)(mix(++connection->random) % limit);
}

static void send_segment(struct connection *connection, enum side from, uint8_t flags,
                         const void *payload, uint32_t len)
{
	uint8_t *frame = segment_add(&connection->frames, len);

	memcpy(frame + SEGMENT_HEADERS, payload, len);
	connection->segment.from = from;
	connection->segment.flags = flags;
	segment_write(frame, &connection->segment, len,
	              rte_be_to_cpu_16(rte_raw_cksum(payload, len)));
	connection->segment.sent[from] += len + !!(flags & (RTE_TCP_SYN_FLAG | RTE_TCP_FIN_FLAG));
}

/* The other side acknowledges every second segment, and the last. */
static void say(struct connection *connection, enum side from, const char *message, uint32_t len)
{
	for (uint32_t at = 0; at < len; at += SEGMENT_MAX_PAYLOAD) {
		send_segment(connection, from, RTE_TCP_ACK_FLAG, message + at,
		             RTE_MIN(len - at, SEGMENT_MAX_PAYLOAD));
		if (at / SEGMENT_MAX_PAYLOAD % 2 || len - at <= SEGMENT_MAX_PAYLOAD)
			send_segment(connection, !from, RTE_TCP_ACK_FLAG, "", 0);
	}
}

static void exchange_http(struct connection *connection, uint32_t site, char *message)
{
	static const char *const words[] = {
		"<div class=\"row\">",
		"</div>\n",
		"<a href=\"/page/7\">",
		"</a>",
		"the ",
		"packet ",
		"function(){",
		"return value;}",
		"engine ",
		"and ",
		"stream ",
		"var count = 0;",
	};
	uint32_t body = 1 + below(connection, MAX_BODY);
	int len = snprintf(message, MAX_MESSAGE,
	                   "GET /page/%u HTTP/1.1\r\nHost: site%u.example.org\r\n"
	                   "User-Agent: Mozilla/5.0 (X11; Linux x86_64)\r\nAccept: */*\r\n\r\n",
	                   below(connection, BROWSING_SITES), site);

	say(connection, CLIENT, message, (uint32_t)len);
	len = snprintf(message, MAX_MESSAGE,
	               "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %u\r\n\r\n",
	               body);
	for (char *at = message + len; at < message + len + body;)
		at = stpcpy(at, words[below(connection, RTE_DIM(words))]);
	say(connection, SERVER, message, (uint32_t)len + body);
}

/* A TLS record of noise behind these bytes. */
static void say_record(struct connection *connection, enum side from, char *message,
                       const char *start, uint32_t start_len, uint32_t len)
{
	message[0] = start_len ? 22 : 23;
	message[1] = message[2] = 3;
	message[3] = (char)(len >> 8);
	message[4] = (char)len;
	for (uint32_t i = 0; i < len; i++)
		message[5 + i] = (char)(i < start_len ? start[i] : (int)below(connection, 256));
	say(connection, from, message, 5 + len);
}

static void converse(struct connection *connection, bool tls)
{
	/* Hellos with a random of zeros, one cipher suite and no extension. */
	static const char hello[45] = {1, 0, 0, 41, 3, 3, [40] = 2, 0, '\x9c', 1, 0};
	static const char reply[42] = {2, 0, 0, 38, 3, 3, [39] = 0, '\x9c', 0};
	static char message[MAX_MESSAGE];
	uint32_t site = below(connection, BROWSING_SITES);

	send_segment(connection, CLIENT, RTE_TCP_SYN_FLAG, "", 0);
	send_segment(connection, SERVER, RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG, "", 0);
	send_segment(connection, CLIENT, RTE_TCP_ACK_FLAG, "", 0);
	if (tls) {
		say_record(connection, CLIENT, message, hello, sizeof(hello), sizeof(hello));
		say_record(connection, SERVER, message, reply, sizeof(reply), sizeof(reply));
	}
	for (uint32_t i = 0; i < EXCHANGES; i++) {
		if (tls) {
			say_record(connection, CLIENT, message, "", 0, 400);
			say_record(connection, SERVER, message, "", 0, TLS_RECORD);
		} else {
			exchange_http(connection, site, message);
		}
	}
	send_segment(connection, CLIENT, RTE_TCP_FIN_FLAG | RTE_TCP_ACK_FLAG, "", 0);
	send_segment(connection, SERVER, RTE_TCP_FIN_FLAG | RTE_TCP_ACK_FLAG, "", 0);
	send_segment(connection, CLIENT, RTE_TCP_ACK_FLAG, "", 0);
}

static void invent(struct frames *frames, uint64_t seed)
{
	struct connection *connections = allocate(CONNECTIONS, sizeof(*connections));
	uint32_t longest = 0;

	for (uint32_t i = 0; i < CONNECTIONS; i++) {
		bool tls = i % 4 == 0;

		connections[i].random = mix(seed) + ((uint64_t)i << 32);
		connections[i].segment = (struct segment){
			.hosts = {RTE_IPV4(10, 0, 0, 1 + i), RTE_IPV4(198, 51, 100, 1 + i)},
			.ports = {(uint16_t)(40000 + i), tls ? 443 : 80},
			.sent = {(uint32_t)mix(i), (uint32_t)mix(~i)},
		};
		converse(&connections[i], tls);
		longest = RTE_MAX(longest, connections[i].frames.count);
	}
	for (uint32_t turn = 0; turn < longest * CONNECTIONS; turn++) {
		const struct frames *own = &connections[turn % CONNECTIONS].frames;

		if (turn / CONNECTIONS < own->count) {
			const struct frame *frame = &own->list[turn / CONNECTIONS];

			memcpy(frames_add(frames, frame->len, true), own->bytes + frame->offset,
			       frame->len);
		}
	}
	for (uint32_t i = 0; i < CONNECTIONS; i++)
		frames_free(&connections[i].frames);
	free(connections);
}

uint32_t browsing_count(const struct options *options)
{
	return RTE_MAX(options->captures.count, 1u);
}

uint64_t browsing_prepare(struct traffic *traffic, const struct options *options, uint32_t index)
{
	*traffic = (struct traffic){.name = "synthetic", .verdicts_known = true};
	if (options->captures.count) {
		traffic->name = basename(options->captures.items[index]);
		frames_read(&traffic->frames, options->captures.items[index],
		            options->mbuf_bytes - RTE_PKTMBUF_HEADROOM);
	} else {
		invent(&traffic->frames, options->seed);
	}

	return browsing_plan(traffic, options, options->workload_bytes);
}

uint64_t browsing_plan(struct traffic *traffic, const struct options *options, uint64_t min_bytes)
{
	uint64_t memory = traffic_plan(traffic, options, min_bytes);

	traffic->novelty = (struct novelty){
		.fresh = true,
		.packet_ns = PASS_S * 1e9 / traffic->frames.count / traffic->copies,
		.whole_passes = true,
	};
	return memory;
}

static int compare_hashes(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Whether it has a Content-Encoding header that names a kind of gzip or deflate. */
static bool announces_compression(const char *bytes, size_t len)
{
	static const char name[] = "\ncontent-encoding:";
	const char *end = bytes + len;

	for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))); at++) {
		char line[48] = "";

		if ((size_t)(end - at) < sizeof(name) || strncasecmp(at, name, strlen(name)) != 0)
			continue;
		memcpy(line, at + 1, RTE_MIN((size_t)(end - at) - 1, sizeof(line) - 1));
		line[strcspn(line, "\n")] = '\0';
		if (strcasestr(line, "gzip") || strcasestr(line, "deflate"))
			return true;
	}
	return false;
}

void browsing_mark_compressed(struct frames *frames)
{
	uint64_t *flows = allocate(frames->count, sizeof(*flows));
	uint32_t n_flows = 0;

	for (struct frame *frame = frames->list; frame < frames->list + frames->count; frame++) {
		if (announces_compression((const char *)frames->bytes + frame->offset, frame->len))
			flows[n_flows++] =
				frame_flow_hash(frames->bytes + frame->offset, frame->len);
	}
	qsort(flows, n_flows, sizeof(*flows), compare_hashes);
	for (struct frame *frame = frames->list; frame < frames->list + frames->count; frame++) {
		uint64_t flow = frame_flow_hash(frames->bytes + frame->offset, frame->len);

		frame->marked = bsearch(&flow, flows, n_flows, sizeof(*flows), compare_hashes);
	}
	free(flows);
}

const char *const *browsing_settings(const struct options *options)
{
	static char room[24];
	static const char *const settings[] = {"flow.max_flows",
	                                       room,
	                                       "flow.store_mb",
	                                       "4096",
	                                       "flow.tcp_established_s",
	                                       RTE_STR(BROWSING_TIMEOUT_S),
	                                       NULL};

	snprintf(room, sizeof(room), "%u", options->flows + options->flows / 8);
	return settings;
}

void browsing_show(struct result *result, const char *const *counters)
{
	for (; *counters; counters++)
		result_figure(result, *counters,
		              (double)result_counter(result, *counters) / result->passes);
}

/* With ids.profile, the counters ids.ns.STEP have the time that each step took. */
static void show_steps(struct result *result)
{
	static const char prefix[] = "ids.ns.";
	const char *name;
	json_t *ns;

	json_object_foreach(result->counters, name, ns)
	{
		char label[64];

		if (strncmp(name, prefix, strlen(prefix)) != 0)
			continue;
		snprintf(label, sizeof(label), "%s ns a packet", name + strlen(prefix));
		result_figure(result, label, json_number_value(ns) / (double)result->packets);
	}
}

void browsing_show_inspection(struct result *result)
{
	static const char *const shown[] = {"ids.http_transactions", "ids.bytes_inflated",
	                                    "ids.candidates", NULL};
	double payload = RTE_MAX((double)result->payload_bytes, 1.0);
	double inspected = (double)result_counter(result, "ids.bytes");
	double encrypted = (double)result_counter(result, "ids.bytes_encrypted");

	if (result->passes == (double)(uint64_t)result->passes) {
		result_figure(result, "alerts", (double)result->events / result->passes);
		browsing_show(result, shown);
	}
	result_figure(result, "% of payload inspected", 100 * inspected / payload);
	result_figure(result, "% encrypted", 100 * encrypted / payload);
	show_steps(result);
}

void browsing_show_skipped(struct result *result)
{
	static const char *const skips[] = {
		"events.lost",     "fault.forwarded",      "defrag.evicted",       "flow.evicted",
		"flow.table_full", "stream.reorder_limit", "stream.store_full",    "stream.evicted",
		"l7.no_room",      "monitor.table_full",   "ids.too_large",        "ids.bombs",
		"ids.over_budget", "ids.no_memory",        "ids.trackers_evicted", NULL};
	uint64_t total = 0;

	for (const char *const *counters = skips; *counters; counters++) {
		uint64_t count = result_counter(result, *counters);

		if (count)
			result_figure(result, *counters, (double)count);
		total += count;
	}
	result_figure(result, "skipped", (double)total);
}
