/* SPDX-License-Identifier: BSD-3-Clause */

#include "exporter.h"

#include <errno.h>
#include <netinet/in.h>

#define VERSION 10
#define HEADER_BYTES 16u
#define SET_HEADER_BYTES 4u
#define TEMPLATE_SET 2u
#define FIRST_TEMPLATE 256u
#define MAX_RECORD_BYTES 80u

#define NS_PER_S UINT64_C(1000000000)
#define NS_PER_MS 1000000u
/* Messages that may leave back to back: a third of what a socket of the default size holds. */
#define BURST_MESSAGES 32u

/* A template's number is FIRST_TEMPLATE plus these. */
enum shape {
	SHAPE_V6 = 1 << 0,
	SHAPE_ICMP = 1 << 1,
	N_SHAPES = 4
};

struct field {
	uint16_t element; /* in IANA's registry */
	uint16_t bytes;
	uint64_t value;
	const uint32_t *address;
};

#define MAX_FIELDS 14

static uint32_t shape_of(const struct wpl_ipfix_key *key)
{
	bool v6 = key->vlan & WPL_IPFIX_V6;

	return (v6 ? SHAPE_V6 : 0) |
	       (key->proto == (v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) ? SHAPE_ICMP : 0);
}

/* Templates and records are both written from this list. Returns its length. */
static uint32_t list_fields(const struct wpl_ipfix_record *record, uint32_t shape,
                            struct field *fields)
{
	const struct wpl_ipfix_key *key = &record->key;
	bool v6 = shape & SHAPE_V6;
	const struct field common[] = {
		{152, 8, record->first_ns / NS_PER_MS, NULL}, /* flowStartMilliseconds */
		{153, 8, record->last_ns / NS_PER_MS, NULL},  /* flowEndMilliseconds */
		{2, 8, record->packets, NULL},                /* packetDeltaCount */
		{1, 8, record->bytes, NULL},                  /* octetDeltaCount */
		{v6 ? 27 : 8, v6 ? 16 : 4, 0, key->src},      /* sourceIPv?Address */
		{v6 ? 28 : 12, v6 ? 16 : 4, 0, key->dst},     /* destinationIPv?Address */
		{10, 4, key->in_port + 1u, NULL},             /* ingressInterface; 0 means none */
		{58, 2, key->vlan & ~WPL_IPFIX_V6, NULL},     /* vlanId */
		{4, 1, key->proto, NULL},                     /* protocolIdentifier */
		{5, 1, record->tos, NULL},                    /* ipClassOfService */
		{136, 1, record->end, NULL},                  /* flowEndReason */
	};
	uint32_t count = sizeof(common) / sizeof(*common);

	memcpy(fields, common, sizeof(common));
	if (shape & SHAPE_ICMP) {
		/* icmpTypeCodeIPv? */
		fields[count++] =
			(struct field){v6 ? 139 : 32, 2, key->sport << 8 | key->dport, NULL};
		return count;
	}
	fields[count++] = (struct field){7, 2, key->sport, NULL};  /* sourceTransportPort */
	fields[count++] = (struct field){11, 2, key->dport, NULL}; /* destinationTransportPort */
	fields[count++] = (struct field){6, 1, record->tcp_flags, NULL}; /* tcpControlBits */
	return count;
}

static void put_at(struct wpl_exporter *exporter, uint32_t at, uint64_t value, uint32_t bytes)
{
	for (; bytes; value >>= 8)
		exporter->message[at + --bytes] = (uint8_t)value;
}

/* The open set grows with it. */
static void put(struct wpl_exporter *exporter, uint64_t value, uint32_t bytes)
{
	put_at(exporter, exporter->used, value, bytes);
	exporter->used += bytes;
	put_at(exporter, exporter->set_at + 2, exporter->used - exporter->set_at, 2);
}

static void open_set(struct wpl_exporter *exporter, uint32_t id)
{
	exporter->set_at = exporter->used;
	exporter->set_id = id;
	put(exporter, id << 16, SET_HEADER_BYTES);
}

static bool templates_are_due(const struct wpl_exporter *exporter)
{
	return exporter->since_templates >= exporter->template_messages ||
	       wpl_clock_ns() >= exporter->templates_due_ns;
}

static void open_message(struct wpl_exporter *exporter)
{
	static const struct wpl_ipfix_record blank;
	struct field fields[MAX_FIELDS];

	exporter->used = HEADER_BYTES;
	exporter->set_id = 0;
	if (!templates_are_due(exporter))
		return;
	exporter->since_templates = 0;
	exporter->templates_due_ns = wpl_clock_ns() + exporter->template_s * NS_PER_S;
	open_set(exporter, TEMPLATE_SET);
	for (uint32_t shape = 0; shape < N_SHAPES; shape++) {
		uint32_t count = list_fields(&blank, shape, fields);

		put(exporter, (FIRST_TEMPLATE + shape) << 16 | count, 4);
		for (uint32_t i = 0; i < count; i++)
			put(exporter, (uint32_t)fields[i].element << 16 | fields[i].bytes, 4);
	}
}

static void count(struct wpl_exporter *exporter, enum wpl_ipfix_counter counter, uint64_t amount)
{
	wpl_tally(&exporter->counts[counter], amount);
}

/* UDP has no flow control, and a capture yields its flows faster than a collector takes them. */
static void keep_pace(struct wpl_exporter *exporter)
{
	uint64_t now_ns = wpl_clock_ns(), gap_ns = NS_PER_S / exporter->messages_per_s;

	if (exporter->failed_ns && now_ns - exporter->failed_ns < NS_PER_S)
		return;
	exporter->next_ns = (exporter->next_ns > now_ns ? exporter->next_ns : now_ns) + gap_ns;
	if (exporter->next_ns - now_ns > BURST_MESSAGES * gap_ns) {
		uint64_t wait_ns = exporter->next_ns - now_ns - BURST_MESSAGES / 2 * gap_ns;

		nanosleep(&(struct timespec){(time_t)(wait_ns / NS_PER_S),
		                             (long)(wait_ns % NS_PER_S)},
		          NULL);
	}
}

/* There may be no route to the collector at first. */
static bool is_connected(struct wpl_exporter *exporter)
{
	if (!exporter->connected)
		exporter->connected =
			!connect(exporter->socket, (struct sockaddr *)&exporter->collector,
		                 exporter->collector_bytes);
	return exporter->connected;
}

/* A refusal is the answer to an earlier message, so this one is tried again. */
static void transmit(struct wpl_exporter *exporter)
{
	for (uint32_t tries = 0; tries < 2; tries++) {
		if (is_connected(exporter) &&
		    send(exporter->socket, exporter->message, exporter->used, 0) >= 0)
			return;
		count(exporter, WPL_IPFIX_SEND_ERRORS, 1);
		exporter->failed_ns = wpl_clock_ns();
		/* A collector that comes back knows no templates. */
		exporter->templates_due_ns = 0;
		if (errno != ECONNREFUSED)
			return;
	}
}

static void send_message(struct wpl_exporter *exporter, bool may_wait)
{
	if (may_wait && exporter->messages_per_s)
		keep_pace(exporter);
	put_at(exporter, 0, VERSION, 2);
	put_at(exporter, 2, exporter->used, 2);
	put_at(exporter, 4, (uint64_t)time(NULL), 4);
	put_at(exporter, 8, exporter->sequence, 4);
	put_at(exporter, 12, exporter->domain, 4);
	transmit(exporter);
	count(exporter, WPL_IPFIX_MESSAGES, 1);
	count(exporter, WPL_IPFIX_RECORDS, exporter->n_records);
	exporter->sequence += exporter->n_records;
	exporter->since_templates++;
	exporter->used = exporter->n_records = 0;
}

void wpl_exporter_add(struct wpl_exporter *exporter, const struct wpl_ipfix_record *record,
                      bool may_wait)
{
	struct field fields[MAX_FIELDS];
	uint32_t shape = shape_of(&record->key), n_fields = list_fields(record, shape, fields);

	if (exporter->used + SET_HEADER_BYTES + MAX_RECORD_BYTES > exporter->message_bytes)
		send_message(exporter, may_wait);
	if (!exporter->used)
		open_message(exporter);
	if (exporter->set_id != FIRST_TEMPLATE + shape)
		open_set(exporter, FIRST_TEMPLATE + shape);
	for (const struct field *field = fields; field < fields + n_fields; field++) {
		if (!field->address)
			put(exporter, field->value, field->bytes);
		for (uint32_t i = 0; field->address && i < field->bytes / 4u; i++)
			put(exporter, field->address[i], 4);
	}
	exporter->n_records++;
}

void wpl_exporter_flush(struct wpl_exporter *exporter, bool may_wait)
{
	if (!exporter->used && templates_are_due(exporter))
		open_message(exporter);
	if (exporter->used)
		send_message(exporter, may_wait);
}
