/* SPDX-License-Identifier: BSD-3-Clause */

/* The IDS stage's descriptor, its settings, and the steps from rule files to its image. */
#include <errno.h>
#include <stdlib.h>

#include "ids_rules.h"
#include "ids_slots.h"
#include "ids_trackers.h"
#include "ids_transform.h"
#include "modules/flow/apps.h"

static uint32_t power_of_two(uint64_t least)
{
	uint32_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static int read_event_types(const struct wpl_build *build, struct wpl_ids_image *header)
{
	static const char *const types[] = {"alert", "http", "dns", "tls", NULL};
	static const enum wpl_proto protos[] = {WPL_PROTO_UNKNOWN, WPL_PROTO_HTTP, WPL_PROTO_DNS,
	                                        WPL_PROTO_TLS};
	char *copy = strdup(wpl_build_text(build, "ids.records")), *cursor = copy;
	int error = copy ? 0 : -ENOMEM;

	for (char *word; !error && (word = wpl_ids_item(&cursor, ','));) {
		int type = wpl_ids_choice(word, types);

		if (type >= 0)
			header->logged |= 1u << protos[type];
		else if (*word)
			error = wpl_build_error(build, NULL, 0,
			                        "ids.records takes http, dns and tls, not %s",
			                        wpl_quote(word).text);
	}
	free(copy);
	return error;
}

static void plan_memory(const struct wpl_build *build, struct wpl_ids_image *header,
                        struct wpl_compiled *out)
{
	struct wpl_ids_memory *memory = &header->memory;

	/* A slot outlives its flow for as long as the last job takes. */
	memory->slots =
		power_of_two(wpl_min(2 * (uint32_t)wpl_build_setting(build, "flow.max_flows"),
	                             1u << (WPL_IDS_SLOT_BITS - 1)));
	memory->tracker_buckets =
		power_of_two(wpl_build_setting(build, "ids.trackers") / WPL_IDS_BUCKET_ENTRIES);
	memory->heap = memory->tracker_buckets * sizeof(struct wpl_ids_bucket);
	header->parsing.heap_bytes = wpl_build_setting(build, "ids.memory_mb") << 20;
	out->shared_state_bytes = memory->heap + header->parsing.heap_bytes;
	out->lane_state_bytes = WPL_IDS_LANE_BYTES(memory->slots);
	out->fast_bytes = sizeof(struct wpl_ids_plan);
	out->job_bytes = WPL_IDS_JOB_BYTES;
	out->worker_bytes = sizeof(struct wpl_ids_scratch);
	out->fetch_bytes = WPL_FETCH_ALL;
}

static void plan_inspection(const struct wpl_ids_compiler *compiler, struct wpl_ids_image *header)
{
	const struct wpl_build *build = compiler->build;
	const struct wpl_ids_entry *entries = compiler->entries.data;

	/* Without a rule that drops, no packet need wait. */
	for (uint32_t i = 0; i < header->n_rules; i++)
		header->prevents |= compiler->prevents && entries[i].rule.action == WPL_IDS_DROP;
	header->one_strand = build->ordered && compiler->verdicts_need_gates;
	header->host_gates = build->ordered && !header->one_strand;
	header->mail_apps[0] = wpl_app_id("imap");
	header->mail_apps[1] = wpl_app_id("pop3");
	header->budget = (uint32_t)wpl_build_setting(build, "ids.budget");
	header->profiles = wpl_build_setting(build, "ids.profile") == 1;
	header->counts_tries = wpl_build_setting(build, "ids.profile") == 2;
	header->logs_packets = wpl_build_setting(build, "ids.log_packet");
	header->inspects_encrypted = wpl_build_setting(build, "ids.encrypted");
	header->trusts_urgent = wpl_build_setting(build, "ids.urgent");
	if (header->prevents)
		header->unacked_bytes = (uint32_t)wpl_build_setting(build, "ids.unacked_kb") * 1024;
	header->parsing.wanted = compiler->buffers;
	header->parsing.eager = header->prevents;
	header->parsing.body_bytes[0] =
		(uint32_t)wpl_build_setting(build, "ids.request_body_kb") * 1024;
	header->parsing.body_bytes[1] =
		(uint32_t)wpl_build_setting(build, "ids.response_body_kb") * 1024;
}

static int hand_over(struct wpl_ids_compiler *compiler, const struct wpl_ids_image *header,
                     struct wpl_compiled *out)
{
	const struct wpl_ids_entry *entries = compiler->entries.data;
	struct wpl_ids_host *host = out->host = calloc(1, sizeof(*host));

	if (!host)
		return -ENOMEM;
	host->labels = calloc(header->n_rules + 1, sizeof(*host->labels));
	out->rule_lines = calloc(header->n_rules + 1, sizeof(*out->rule_lines));
	if (header->host_gates)
		host->tracker_memory =
			calloc(header->memory.tracker_buckets + 1, sizeof(struct wpl_ids_bucket));
	if (!host->labels || !out->rule_lines || (header->host_gates && !host->tracker_memory))
		return -ENOMEM;
	for (uint32_t i = 0; i < header->n_rules; i++) {
		host->labels[i] = entries[i].label;
		out->rule_lines[i] = entries[i].rule.line;
	}
	host->counts[WPL_IDS_RULES_LOADED] = out->n_rules = header->n_rules;
	host->counts[WPL_IDS_RULES_REFUSED] = compiler->refused;
	host->counts[WPL_IDS_RULES_SET_ASIDE] = compiler->set_aside;
	host->texts = compiler->texts.data;
	out->counts = host->counts;
	out->image = memcpy(compiler->image.data, header, sizeof(*header));
	out->image_bytes = compiler->image.bytes;
	compiler->image.data = compiler->texts.data = NULL;
	return 0;
}

/* Returns whether any of them has run out of memory. */
static bool containers_failed(const struct wpl_ids_compiler *compiler)
{
	return compiler->image.failed || compiler->entries.failed || compiler->texts.failed ||
	       compiler->classes.failed || compiler->filters.failed || compiler->variables.failed ||
	       compiler->class_names.failed || compiler->sids.failed ||
	       compiler->mark_names.failed || compiler->marks_written.failed;
}

static int build_image(struct wpl_ids_compiler *compiler, struct wpl_compiled *out)
{
	struct wpl_ids_image header;
	int error;

	memset(&header, 0, sizeof(header));
	wpl_ids_append(&compiler->image, NULL, sizeof(header), 1);
	wpl_ids_keep_text(compiler, "");
	error = containers_failed(compiler) ? -ENOMEM : read_event_types(compiler->build, &header);
	if (!error)
		error = wpl_ids_load(compiler);
	if (error)
		return error;
	error = containers_failed(compiler) ? -ENOMEM : wpl_ids_link(compiler, &header);
	wpl_ids_append(&compiler->image, NULL, 16, 16); /* texts are read in whole words */
	if (error || containers_failed(compiler))
		return wpl_build_error(compiler->build, NULL, 0, "cannot compile the IDS rules: %s",
		                       error == -E2BIG ? "there are too many" : "out of memory");
	plan_memory(compiler->build, &header, out);
	plan_inspection(compiler, &header);
	return hand_over(compiler, &header, out);
}

static void free_compiler(struct wpl_ids_compiler *compiler)
{
	free(compiler->image.data);
	free(compiler->entries.data);
	free(compiler->texts.data);
	free(compiler->classes.data);
	free(compiler->filters.data);
	wpl_ids_map_free(&compiler->variables);
	wpl_ids_map_free(&compiler->shared);
	wpl_ids_map_free(&compiler->class_names);
	wpl_ids_map_free(&compiler->sids);
	wpl_ids_map_free(&compiler->mark_names);
	wpl_ids_map_free(&compiler->marks_written);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_ids_compiler compiler = {
		.build = build,
		.syntax = (uint32_t)wpl_build_setting(build, "ids.syntax"),
		.strict = wpl_build_setting(build, "rules.strict"),
		.prevents = wpl_build_setting(build, "ids.prevent"),
	};
	int error = build_image(&compiler, out);

	free_compiler(&compiler);
	out->jobs_are_loose = !compiler.prevents;
	out->wants = WPL_WANT_VIEWS | WPL_WANT_STREAMS | WPL_WANT_BUILTIN_NAMES |
	             (compiler.prevents ? WPL_WANT_PREVENTION : 0);
	if (!error)
		error = wpl_build_need(build, "l7");
	return error;
}

static void release(void *opaque)
{
	struct wpl_ids_host *host = opaque;

	if (!host)
		return;
	free(host->labels);
	free(host->texts);
	free(host->tracker_memory);
	free(host);
}

static const struct wpl_counter_def counters[WPL_IDS_N_COUNTERS] = {
	[WPL_IDS_DROPPED] = {"ids.dropped", "completed the match of a drop rule", true},
	[WPL_IDS_FLOW_DROPPED] = {"ids.flow_dropped", "an earlier packet of its flow was dropped",
                                  true},
	[WPL_IDS_UNINSPECTED] = {"ids.uninspected", "a limit was reached while it was inspected",
                                 true},
	[WPL_IDS_CONFLICT] = {"ids.conflict", "differs from a copy that is not yet acknowledged",
                              true},
	[WPL_IDS_RULES_LOADED] = {"ids.rules_loaded", "rules in use", false},
	[WPL_IDS_RULES_REFUSED] = {"ids.rules_refused", "rules that could not be loaded", false},
	[WPL_IDS_RULES_SET_ASIDE] = {"ids.rules_set_aside", "rules on Suricata's own events",
                                     false},
	[WPL_IDS_MATCHES] = {"ids.matches", "matches of rules, before thresholds, silent ones too",
                             false},
	[WPL_IDS_CANDIDATES] = {"ids.candidates", "rules that the prefilter left to be tried",
                                false},
	[WPL_IDS_BYTES] = {"ids.bytes", "payload bytes inspected", false},
	[WPL_IDS_BYTES_ENCRYPTED] = {"ids.bytes_encrypted",
                                     "payload bytes behind a TLS handshake, not inspected", false},
	[WPL_IDS_BYTES_INFLATED] = {"ids.bytes_inflated", "bytes that compressed bodies gave",
                                    false},
	[WPL_IDS_HTTP_TRANSACTIONS] = {"ids.http_transactions",
                                       "HTTP requests with their responses", false},
	[WPL_IDS_DNS_MESSAGES] = {"ids.dns_messages", "DNS queries and answers", false},
	[WPL_IDS_TLS_HANDSHAKES] = {"ids.tls_handshakes", "TLS handshakes", false},
	[WPL_IDS_MALFORMED] = {"ids.malformed",
                               "packets with bad HTTP, DNS or TLS, still inspected raw", false},
	[WPL_IDS_TOO_LARGE] = {"ids.too_large",
                               "heads and handshake messages beyond the parsers' limits", false},
	[WPL_IDS_BOMBS] = {"ids.bombs", "compressed bodies given up at their budget", false},
	[WPL_IDS_OVER_BUDGET] = {"ids.over_budget", "tries of a rule given up at ids.budget",
                                 false},
	[WPL_IDS_NO_MEMORY] = {"ids.no_memory", "packets not fully inspected: raise ids.memory_mb",
                               false},
	[WPL_IDS_AMBIGUOUS] = {"ids.ambiguous", "packets whose effect on the receiver is not known",
                               false},
	[WPL_IDS_TRACKERS_EVICTED] = {"ids.trackers_evicted",
                                      "thresholds and xbits forgotten early: raise ids.trackers",
                                      false},
	[WPL_IDS_JOBS] = {"ids.jobs", "with ids.profile: turns that jobs have had", false},
	[WPL_IDS_NS_SLICES] = {"ids.ns.slices",
                               "with ids.profile: teams' time to copy packets for jobs", false},
	[WPL_IDS_NS_SESSIONS] = {"ids.ns.sessions", "likewise groups' time to load and store flows",
                                 false},
	[WPL_IDS_NS_WINDOWS] = {"ids.ns.windows", "likewise to gather streams", false},
	[WPL_IDS_NS_PARSERS] = {"ids.ns.parsers", "likewise to parse and inflate", false},
	[WPL_IDS_NS_PREFILTER_PACKETS] = {"ids.ns.prefilter_packets",
                                          "likewise to find literals in packets", false},
	[WPL_IDS_NS_PREFILTER_STREAMS] = {"ids.ns.prefilter_streams", "likewise in streams", false},
	[WPL_IDS_NS_PREFILTER_BUFFERS] = {"ids.ns.prefilter_buffers",
                                          "likewise in the parsers' buffers", false},
	[WPL_IDS_NS_RULES] = {"ids.ns.rules", "likewise to try rules and raise events", false},
};

static const struct wpl_setting settings[] = {
	{"ids.prevent", "false", "let drop rules drop: --ips", "false|true", 0, 0},
	{"ids.vars", "", "rule variables, a line for each: --var", WPL_SETTING_TEXT, 0, 0},
	{"ids.threshold", "", "a threshold.config: --threshold", WPL_SETTING_TEXT, 0, 0},
	{"ids.classification", "", "a classification.config: --classification", WPL_SETTING_TEXT, 0,
         0},
	{"ids.records", "", "transactions to write as events: http,dns,tls", WPL_SETTING_TEXT, 0,
         0},
	{"ids.syntax", "auto", "where the http_ keywords stand; suricata is also Snort 2",
         "auto|suricata|snort3", 0, 0},
	{"ids.log_packet", "false", "put the packet into each alert", "false|true", 0, 0},
	{"ids.profile", "false", "count the time of each step; or as a rule's hits, its tries",
         "false|true|rules", 0, 0},
	{"ids.encrypted", "skip", "payloads behind a TLS handshake", "skip|inspect", 0, 0},
	{"ids.urgent", "fault", "with --ips, TCP urgent data follows on_fault, or is read in line",
         "fault|inline", 0, 0},
	{"ids.unacked_kb", "32768",
         "with --ips, a stream's bytes in flight that are kept (0: none)", NULL, 0, 1 << 20},
	{"ids.request_body_kb", "100", "how much of a request's body is inspected", NULL, 1,
         WPL_PROTO_MAX_BODY_BYTES / 1024},
	{"ids.response_body_kb", "100", "likewise of a response's, once inflated", NULL, 1,
         WPL_PROTO_MAX_BODY_BYTES / 1024},
	{"ids.budget", "1000000", "steps of backtracking for one try of a rule", NULL, 64,
         UINT32_MAX},
	{"ids.memory_mb", "2048", "for the streams, messages and bodies of all flows", NULL, 1,
         65535},
	{"ids.trackers", "1000000", "counts for thresholds and xbits", NULL, 6, 1u << 30},
};

const struct wpl_module wpl_ids_module = {
	.name = "ids",
	.rank = WPL_RANK_IDS,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_DEFERS | WPL_MODULE_READS_FILES |
                 WPL_MODULE_COMPILES_APART,
	.counters = counters,
	.n_counters = WPL_IDS_N_COUNTERS,
	.settings = settings,
	.n_settings = WPL_IDS_COUNT(settings),
	.sized_by = "ids.memory_mb or ids.trackers",
	.compile = compile,
	.release = release,
	.format_event = wpl_ids_format_event,
};
