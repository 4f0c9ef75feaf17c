/* SPDX-License-Identifier: BSD-3-Clause */

#include "tracer.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include <pcap/pcap.h>
#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
#include <rte_net.h>

#include "report.h"

#define HEAD_BYTES 256

struct sample {
	atomic_bool ready;
	struct wpl_result result; /* without its mbuf; the names last until the next start */
	uint32_t type;            /* RTE_PTYPE_ */
	struct rte_net_hdr_lens lens;
	uint8_t head[HEAD_BYTES];
};

struct tracer {
	/* Lanes hold it for reading while they use the rest. */
	pthread_rwlock_t lock;
	struct bpf_program program;
	struct sample *samples; /* NULL: off */
	uint32_t count;
	atomic_uint taken; /* may pass `count` */
	atomic_bool wanting;
	uint32_t shown;
};

struct tracer *tracer_create(void)
{
	struct tracer *tracer = must(calloc(1, sizeof(*tracer)));

	pthread_rwlock_init(&tracer->lock, NULL);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	if (tracer == NULL)
		return;
	tracer_end(tracer);
	pthread_rwlock_destroy(&tracer->lock);
	free(tracer);
}

bool tracer_begin(struct tracer *tracer, const char *expression, uint32_t count, FILE *console)
{
	pcap_t *handle = must(pcap_open_dead(DLT_EN10MB, WPL_MAX_FRAME_BYTES));
	struct bpf_program program;
	bool compiled = pcap_compile(handle, &program, expression, 1, 0) == 0;

	if (!compiled)
		print_line(console, "%s; see pcap-filter(7) for what an expression may say",
		           pcap_geterr(handle));
	pcap_close(handle);
	if (!compiled)
		return false;
	tracer_end(tracer);
	pthread_rwlock_wrlock(&tracer->lock);
	tracer->program = program;
	tracer->samples = must(calloc(count, sizeof(*tracer->samples)));
	tracer->count = count;
	tracer->taken = tracer->shown = 0;
	tracer->wanting = true;
	pthread_rwlock_unlock(&tracer->lock);
	return true;
}

void tracer_end(struct tracer *tracer)
{
	tracer->wanting = false; /* or busy lanes could keep the lock among them for ever */
	pthread_rwlock_wrlock(&tracer->lock);
	pcap_freecode(&tracer->program);
	free(tracer->samples);
	tracer->samples = NULL;
	pthread_rwlock_unlock(&tracer->lock);
}

bool tracer_is_on(const struct tracer *tracer)
{
	return tracer != NULL && tracer->samples != NULL;
}

static void take_if_it_matches(struct tracer *tracer, const struct wpl_result *result)
{
	const struct rte_mbuf *mbuf = result->mbuf;
	const uint8_t *bytes = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	struct pcap_pkthdr header = {.caplen = mbuf->data_len, .len = mbuf->pkt_len};

	if (!pcap_offline_filter(&tracer->program, &header, bytes))
		return;

	uint32_t index = tracer->taken++;

	if (index + 1 >= tracer->count)
		tracer->wanting = false;
	if (index >= tracer->count)
		return;

	struct sample *sample = &tracer->samples[index];

	sample->result = *result;
	sample->result.mbuf = NULL;
	sample->type = rte_net_get_ptype(mbuf, &sample->lens,
	                                 RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK);
	memcpy(sample->head, bytes, RTE_MIN((size_t)mbuf->data_len, sizeof(sample->head)));
	sample->ready = true;
}

void tracer_take(struct tracer *tracer, const struct wpl_result *results, uint32_t count)
{
	if (tracer == NULL || !tracer->wanting || pthread_rwlock_tryrdlock(&tracer->lock) != 0)
		return;
	for (uint32_t i = 0; i < count && tracer->wanting; i++)
		take_if_it_matches(tracer, &results[i]);
	pthread_rwlock_unlock(&tracer->lock);
}

static const char *transport_of(const struct sample *sample)
{
	switch (sample->type & RTE_PTYPE_L4_MASK) {
	case RTE_PTYPE_L4_TCP:
		return "tcp";
	case RTE_PTYPE_L4_UDP:
		return "udp";
	case RTE_PTYPE_L4_SCTP:
		return "sctp";
	default:
		return NULL;
	}
}

static void show_ip(const struct sample *sample, bool ipv6, FILE *console)
{
	const uint8_t *ip = sample->head + sample->lens.l2_len;
	const uint8_t *addresses = ip + (ipv6 ? offsetof(struct rte_ipv6_hdr, src_addr)
	                                      : offsetof(struct rte_ipv4_hdr, src_addr));
	size_t ports_at = (size_t)sample->lens.l2_len + sample->lens.l3_len;
	const char *transport = ports_at + 4 <= HEAD_BYTES ? transport_of(sample) : NULL;

	if (transport != NULL)
		fputs(transport, console);
	else if ((sample->type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_FRAG)
		fputs("fragment", console);
	else
		fprintf(console, "proto %u",
		        ip[ipv6 ? offsetof(struct rte_ipv6_hdr, proto)
		                : offsetof(struct rte_ipv4_hdr, next_proto_id)]);
	for (size_t end = 0; end < 2; end++) {
		char text[INET6_ADDRSTRLEN];

		inet_ntop(ipv6 ? AF_INET6 : AF_INET, addresses + end * (ipv6 ? 16 : 4), text,
		          sizeof(text));
		fputs(end == 0 ? " " : " > ", console);
		if (transport != NULL)
			fprintf(console, ipv6 ? "[%s]:%u" : "%s:%u", text,
			        sample->head[ports_at + 2 * end] << 8 |
			                sample->head[ports_at + 2 * end + 1]);
		else
			fputs(text, console);
	}
}

static void show_headers(const struct sample *sample, FILE *console)
{
	const struct rte_ether_hdr *ether = (const struct rte_ether_hdr *)sample->head;

	if (RTE_ETH_IS_IPV4_HDR(sample->type) || RTE_ETH_IS_IPV6_HDR(sample->type))
		show_ip(sample, RTE_ETH_IS_IPV6_HDR(sample->type), console);
	else
		fprintf(console, "type 0x%04x " RTE_ETHER_ADDR_PRT_FMT " > " RTE_ETHER_ADDR_PRT_FMT,
		        rte_be_to_cpu_16(ether->ether_type), RTE_ETHER_ADDR_BYTES(&ether->src_addr),
		        RTE_ETHER_ADDR_BYTES(&ether->dst_addr));
}

static void show_verdict(const struct wpl_result *result, FILE *console)
{
	if (result->reason != NULL)
		fprintf(console, "drop %s", result->reason);
	for (uint64_t ports = result->ports; ports != 0; ports &= ports - 1)
		fprintf(console, "%s%d", ports == result->ports ? "to port " : ",",
		        __builtin_ctzll(ports));
	if (result->stage != NULL && result->line != 0)
		fprintf(console, " (%s line %u)", result->stage, result->line);
	else if (result->stage != NULL)
		fprintf(console, " (%s)", result->stage);
}

static void show_sample(const struct sample *sample, FILE *console)
{
	const struct wpl_result *result = &sample->result;
	time_t seconds = (time_t)(result->time_ns / 1000000000u);
	struct tm local;

	localtime_r(&seconds, &local);
	fprintf(console, "%02d:%02d:%02d.%06u port %u: ", local.tm_hour, local.tm_min, local.tm_sec,
	        (unsigned int)(result->time_ns % 1000000000u / 1000), result->port);
	show_headers(sample, console);
	fprintf(console, ", %u bytes%s: ", result->wire_len,
	        result->flags & WPL_RESULT_EMITTED ? ", made by a stage" : "");
	show_verdict(result, console);
	fputc('\n', console);
}

bool tracer_has_news(const struct tracer *tracer)
{
	return tracer_is_on(tracer) && tracer->samples[tracer->shown].ready;
}

void tracer_show(struct tracer *tracer, FILE *console)
{
	while (tracer_has_news(tracer)) {
		show_sample(&tracer->samples[tracer->shown++], console);
		if (tracer->shown == tracer->count) {
			fprintf(console, "The trace has ended after %u packet%s.\n", tracer->count,
			        plural(tracer->count));
			tracer_end(tracer);
		}
	}
}
