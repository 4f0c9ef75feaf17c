/* SPDX-License-Identifier: BSD-3-Clause */

/* The IPFIX stage's descriptor. Its one argument is the collector, and its events go there. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include <warpline/module.h>

#include "exporter.h"
#include "text/parse.h"

#define DAY_S 86400

static const struct wpl_setting settings[] = {
	{"ipfix.idle_s", "15", "a flow is exported after this long without a packet", NULL, 1,
         DAY_S},
	{"ipfix.active_s", "60", "and this long after its record began", NULL, 1, DAY_S},
	{"ipfix.max_flows", "1048576", "flows in the cache, rounded up to a power of two", NULL,
         2048, 1 << 26},
	{"ipfix.bytes", "ip", "count the bytes of IP packets, or of whole frames", "ip|frame", 0,
         0},
	{"ipfix.domain", "0", "the observation domain", NULL, 0, UINT32_MAX},
	{"ipfix.message_bytes", "1400", "the longest message", NULL, WPL_IPFIX_MIN_MESSAGE,
         WPL_IPFIX_MAX_MESSAGE},
	{"ipfix.template_s", "30", "the templates are sent again after this long", NULL, 1, DAY_S},
	{"ipfix.template_messages", "64", "and after this many messages", NULL, 1, 1000000},
	{"ipfix.messages_per_s", "5000", "the pace for captures, and at the stop (0: none)", NULL,
         0, 10000000},
};

/* Cut HOST:PORT or [ADDRESS]:PORT apart. */
static bool split_endpoint(char *text, char **host, char **port, struct wpl_why *why)
{
	char *colon = strrchr(text, ':');
	bool bracketed = colon && text[0] == '[' && colon[-1] == ']';
	uint64_t number;

	if (!colon || colon == text || (!bracketed && strchr(text, ':') != colon))
		return wpl_refuse(why, "write HOST:PORT, such as 127.0.0.1:4739 or [::1]:4739");
	*host = text + bracketed;
	*port = colon + 1;
	*(colon - bracketed) = '\0';
	return wpl_parse_number(*port, "port", UINT16_MAX, &number, why) &&
	       (number || wpl_refuse(why, "the port cannot be 0"));
}

/* A name with both kinds of address gets IPv4's, on which collectors listen by default. */
static bool choose_address(const struct addrinfo *found, struct wpl_exporter *exporter,
                           struct wpl_why *why)
{
	const struct addrinfo *chosen = found;

	while (chosen->ai_family != AF_INET && chosen->ai_next)
		chosen = chosen->ai_next;
	if (chosen->ai_family != AF_INET)
		chosen = found;
	memcpy(&exporter->collector, chosen->ai_addr, chosen->ai_addrlen);
	exporter->collector_bytes = chosen->ai_addrlen;
	exporter->socket = socket(chosen->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return exporter->socket >= 0 || wpl_refuse(why, "%s", strerror(errno));
}

static int open_socket(const struct wpl_build *build, const char *collector,
                       struct wpl_exporter *exporter)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV};
	char *text = strdup(collector), *host = NULL, *port = NULL;
	struct addrinfo *found;
	struct wpl_why why;
	bool well;

	if (!text)
		return -ENOMEM;
	well = split_endpoint(text, &host, &port, &why);
	if (well) {
		int error = getaddrinfo(host, port, &hints, &found);

		well = error ? wpl_refuse(&why, "%s", gai_strerror(error))
		             : choose_address(found, exporter, &why);
		if (!error)
			freeaddrinfo(found);
	}
	free(text);
	return well ? 0
	            : wpl_build_error(build, NULL, 0, "IPFIX collector %s: %s",
	                              wpl_quote(collector).text, why.text);
}

static uint32_t setting(const struct wpl_build *build, const char *key)
{
	return (uint32_t)wpl_build_setting(build, key);
}

static int make_image(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_ipfix_image *image = calloc(1, sizeof(*image));
	uint32_t buckets = setting(build, "ipfix.max_flows") / WPL_IPFIX_WAYS / build->lanes;

	if (!image)
		return -ENOMEM;
	image->n_buckets = wpl_max(rte_align32pow2(buckets), WPL_SLICE);
	image->idle_s = setting(build, "ipfix.idle_s");
	image->active_s = setting(build, "ipfix.active_s");
	image->frame_bytes = setting(build, "ipfix.bytes");
	out->image = image;
	out->image_bytes = sizeof(*image);
	out->scratch_bytes = sizeof(struct wpl_ipfix_scratch);
	out->lane_state_bytes =
		sizeof(struct wpl_ipfix_cache) +
		image->n_buckets * (sizeof(struct wpl_ipfix_bucket) +
	                            WPL_IPFIX_WAYS * sizeof(struct wpl_ipfix_record));
	return 0;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_exporter *exporter;
	int error;

	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "IPFIX goes to one collector, not %u",
		                       build->n_args);
	out->host = exporter = calloc(1, sizeof(*exporter));
	if (!exporter)
		return -ENOMEM;
	exporter->socket = -1;
	exporter->domain = setting(build, "ipfix.domain");
	exporter->message_bytes = setting(build, "ipfix.message_bytes");
	exporter->template_s = setting(build, "ipfix.template_s");
	exporter->template_messages = setting(build, "ipfix.template_messages");
	exporter->messages_per_s = setting(build, "ipfix.messages_per_s");
	out->counts = exporter->counts;
	error = open_socket(build, build->args[0], exporter);
	return error ? error : make_image(build, out);
}

static void release(void *host)
{
	struct wpl_exporter *exporter = host;

	if (!exporter)
		return;
	if (exporter->used)
		wpl_exporter_flush(exporter, false);
	if (exporter->socket >= 0)
		close(exporter->socket);
	free(exporter);
}

/* While live ports run, the reader of events must not be held up. */
static void format_event(const struct wpl_compiled *stage, const struct wpl_event *event,
                         FILE *out __rte_unused)
{
	struct wpl_ipfix_record record;
	bool may_wait;

	memcpy(&record, event->body, sizeof(record));
	may_wait = event->offline || record.end == WPL_IPFIX_FORCED;
	if (record.packets)
		wpl_exporter_add(stage->host, &record, may_wait);
	else
		wpl_exporter_flush(stage->host, may_wait);
}

static const struct wpl_counter_def counters[WPL_IPFIX_N_COUNTERS] = {
	[WPL_IPFIX_EVICTED] = {"ipfix.evicted", "records exported early, to make room", false},
	[WPL_IPFIX_RECORDS] = {"ipfix.records", "flow records exported", false},
	[WPL_IPFIX_MESSAGES] = {"ipfix.messages", "messages that held them, or templates", false},
	[WPL_IPFIX_SEND_ERRORS] = {"ipfix.send_errors",
                                   "messages that could not be sent, or were refused", false},
};

const struct wpl_module wpl_ipfix_module = {
	.name = "ipfix",
	.rank = WPL_RANK_MONITOR + 10,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_TICKS,
	.counters = counters,
	.n_counters = WPL_IPFIX_N_COUNTERS,
	.settings = settings,
	.n_settings = RTE_DIM(settings),
	.sized_by = "ipfix.max_flows",
	.compile = compile,
	.release = release,
	.format_event = format_event,
};
