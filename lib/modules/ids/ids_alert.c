/* SPDX-License-Identifier: BSD-3-Clause */

/* The stage's events as EVE lines. */
#include <inttypes.h>

#include "eve/eve.h"
#include "ids_rules.h"
#include "ids_trackers.h"
#include "modules/flow/apps.h"
#include "proto/details.h"

#define MAX_METADATA 128u

struct pair {
	const char *key, *value;
	size_t key_len, value_len;
};

static void write_text(FILE *out, const char *text)
{
	wpl_eve_string(out, text, strlen(text));
}

static size_t split_metadata(const char *text, struct pair *pairs)
{
	size_t count = 0;

	while (*(text += strspn(text, ", ")) && count < MAX_METADATA) {
		struct pair *pair = &pairs[count];

		pair->key = text;
		text += pair->key_len = strcspn(text, ", ");
		pair->value = text += strspn(text, " ");
		text += pair->value_len = strcspn(text, ",");
		while (pair->value_len && pair->value[pair->value_len - 1] == ' ')
			pair->value_len--;
		count += pair->value_len != 0;
	}
	return count;
}

/* An array of values for each key. */
static void write_metadata(FILE *out, const char *text)
{
	struct pair pairs[MAX_METADATA];
	size_t count = split_metadata(text, pairs);

	for (size_t i = 0; i < count; i++) {
		struct pair first = pairs[i];

		if (!first.key)
			continue;
		fputs(i ? "]," : ",\"metadata\":{", out);
		wpl_eve_string(out, first.key, first.key_len);
		for (struct pair *pair = &pairs[i]; pair < pairs + count; pair++) {
			if (!pair->key || pair->key_len != first.key_len ||
			    memcmp(pair->key, first.key, first.key_len) != 0)
				continue;
			fputs(pair == &pairs[i] ? ":[" : ",", out);
			wpl_eve_string(out, pair->value, pair->value_len);
			pair->key = NULL;
		}
	}
	if (count)
		fputs("]}", out);
}

static void write_end(FILE *out, const char *name, const struct wpl_ids_ends *ends, uint32_t end)
{
	fprintf(out, ",\"%s\":{\"ip\":", name);
	wpl_eve_address(out, ends->addresses[end], ends->traits & WPL_IDS_V4 ? 4 : 6);
	if (ends->traits & WPL_IDS_PORTS)
		fprintf(out, ",\"port\":%u", ends->ports[end]);
	fputc('}', out);
}

static void write_alert(FILE *out, const struct wpl_ids_host *host,
                        const struct wpl_ids_event *body)
{
	const struct wpl_ids_label *label = &host->labels[body->rule];

	fprintf(out,
	        ",\"alert\":{\"action\":\"%s\",\"gid\":%u,\"signature_id\":%u,\"rev\":%u,"
	        "\"signature\":",
	        body->blocked ? "blocked" : "allowed", label->gid, label->sid, label->rev);
	write_text(out, host->texts + label->message);
	fputs(",\"category\":", out);
	write_text(out, host->texts + label->category);
	fprintf(out, ",\"severity\":%u", label->severity);
	if (label->target) {
		write_end(out, "source", &body->ends, 2 - label->target);
		write_end(out, "target", &body->ends, label->target - 1);
	}
	write_metadata(out, host->texts + label->metadata);
	fputc('}', out);
}

static void write_packet(FILE *out, const uint8_t *bytes, uint32_t len, uint32_t link)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	fputs(",\"packet\":\"", out);
	for (uint32_t at = 0; at < len; at += 3) {
		uint32_t bits = 0;

		for (uint32_t i = 0; i < 3; i++)
			bits = bits << 8 | (at + i < len ? bytes[at + i] : 0);
		for (uint32_t i = 0; i < 4; i++)
			fputc(at + i <= len ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
	}
	fprintf(out, "\",\"packet_info\":{\"linktype\":%u}", link);
}

static bool passes_gates(const struct wpl_compiled *stage, const struct wpl_event *event)
{
	const struct wpl_ids_image *image = stage->image;
	const struct wpl_ids_host *host = stage->host;
	const struct wpl_ids_event *body = event->body;
	const struct wpl_ids_rule *rule = wpl_ids_rule(image, body->rule);
	char *memory = host->tracker_memory;
	void *buckets = memory + (0 - (uintptr_t)memory) % sizeof(struct wpl_ids_bucket);
	struct wpl_ids_trackers trackers = {image, buckets, 0, event->time_ns, 0};

	return !image->host_gates ||
	       (wpl_ids_pass_gates(&trackers, rule, &body->ends) == WPL_IDS_PASSED &&
	        !(rule->flags & WPL_IDS_SILENT) && rule->action != WPL_IDS_PASS);
}

static struct wpl_tuple tuple_of(const struct wpl_ids_ends *ends, bool turned)
{
	struct wpl_tuple tuple = {.sport = ends->ports[turned],
	                          .dport = ends->ports[!turned],
	                          .vlan = {ends->vlan[0], ends->vlan[1]},
	                          .ip_version = ends->traits & WPL_IDS_V4 ? 4 : 6,
	                          .proto = ends->proto};

	memcpy(tuple.src, ends->addresses[turned], sizeof(tuple.src));
	memcpy(tuple.dst, ends->addresses[!turned], sizeof(tuple.dst));
	return tuple;
}

void wpl_ids_format_event(const struct wpl_compiled *stage, const struct wpl_event *event,
                          FILE *out)
{
	const struct wpl_ids_event *body = event->body;
	const struct wpl_ids_ends *ends = &body->ends;
	const uint8_t *details = (const uint8_t *)(body + 1);
	bool alert = body->rule != WPL_NONE;
	/* A transaction's record goes from the client to the server. */
	struct wpl_tuple tuple = tuple_of(ends, !alert && ends->direction);

	if (alert ? !passes_gates(stage, event) : !body->details_bytes)
		return;
	wpl_eve_begin(out, event, alert ? "alert" : wpl_details_type(details), ends->flow_id,
	              &tuple);
	if (alert)
		write_alert(out, stage->host, body);
	if (body->details_bytes)
		(alert ? wpl_details_format : wpl_details_format_record)(out, details,
		                                                         body->details_bytes);
	if (alert && ends->app) {
		fputs(",\"app_proto\":", out);
		write_text(out, wpl_app_name(ends->app));
	}
	if (alert && ends->flow_id)
		fprintf(out, ",\"direction\":\"%s\"", ends->direction ? "to_client" : "to_server");
	if (body->packet_bytes)
		write_packet(out, details + body->details_bytes, body->packet_bytes, body->link);
	fputc('}', out);
}
