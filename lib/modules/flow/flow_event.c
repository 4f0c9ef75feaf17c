/* SPDX-License-Identifier: BSD-3-Clause */

/* The `flow` event of the EVE format. */
#include "flow_event.h"

#include <inttypes.h>

#include "flow_image.h"

static const char *const state_names[WPL_N_FLOW_STATES] = {"new", "established", "closed"};

static const char *reason_of(const struct wpl_flow_record *record)
{
	if (record->flags & WPL_FLOW_SHUTDOWN)
		return "shutdown";
	if (record->flags & WPL_FLOW_EVICTED)
		return "forced";
	return record->flags & WPL_FLOW_REUSED ? "tcp_reuse" : "timeout";
}

static void write_tcp(FILE *out, const struct wpl_flow_record *record)
{
	static const char *const flags[8] = {"fin", "syn", "rst", "psh",
	                                     "ack", "urg", "ecn", "cwr"};
	uint32_t both = record->tcp_flags[0] | record->tcp_flags[1];
	const char *handshake = record->packets[1] ? "syn_recv" : "syn_sent";

	fprintf(out,
	        ",\"tcp\":{\"tcp_flags\":\"%02x\",\"tcp_flags_ts\":\"%02x\",\"tcp_flags_tc\":\"%"
	        "02x\"",
	        both, record->tcp_flags[0], record->tcp_flags[1]);
	for (uint32_t bit = 0; bit < 8; bit++)
		if (both >> bit & 1)
			fprintf(out, ",\"%s\":true", flags[bit]);
	fprintf(out, ",\"state\":\"%s\"}",
	        record->state == WPL_FLOW_NEW ? handshake : state_names[record->state]);
}

void wpl_flow_format_event(const struct wpl_compiled *stage, const struct wpl_event *event,
                           FILE *out)
{
	struct wpl_event of_no_packet = *event;
	struct wpl_flow_record record;

	(void)stage;
	memcpy(&record, event->body, sizeof(record));
	of_no_packet.frame = 0;
	wpl_eve_begin(out, &of_no_packet, "flow", record.id, &record.tuple);
	if (record.app != WPL_APP_UNKNOWN) {
		const char *name = wpl_app_name(record.app);

		fputs(",\"app_proto\":", out);
		wpl_eve_string(out, name, strlen(name));
	}
	fprintf(out,
	        ",\"flow\":{\"pkts_toserver\":%" PRIu64 ",\"pkts_toclient\":%" PRIu64
	        ",\"bytes_toserver\":%" PRIu64 ",\"bytes_toclient\":%" PRIu64 ",\"start\":",
	        record.packets[0], record.packets[1], record.bytes[0], record.bytes[1]);
	wpl_eve_time(out, record.first_time);
	fputs(",\"end\":", out);
	wpl_eve_time(out, record.last_time);
	fprintf(out, ",\"age\":%" PRIu64 ",\"state\":\"%s\",\"reason\":\"%s\"}",
	        record.last_time / 1000000000u - record.first_time / 1000000000u,
	        state_names[record.state], reason_of(&record));
	if (record.tuple.proto == WPL_IP_TCP)
		write_tcp(out, &record);
	fputc('}', out);
}
