/* SPDX-License-Identifier: BSD-3-Clause */

/* IPFIX messages (RFC 7011) to one collector, over UDP. One thread at a time uses an exporter. */
#ifndef WPL_IPFIX_EXPORTER_H
#define WPL_IPFIX_EXPORTER_H

#include <sys/socket.h>

#include "ipfix_image.h"

#define WPL_IPFIX_MIN_MESSAGE 512u
#define WPL_IPFIX_MAX_MESSAGE 65000u

/* The owner fills in the first part, and zeroes the rest. */
struct wpl_exporter {
	int socket; /* not blocking */
	struct sockaddr_storage collector;
	socklen_t collector_bytes;
	uint32_t domain;
	uint32_t message_bytes;
	uint32_t template_s;
	uint32_t template_messages;
	uint32_t messages_per_s;

	uint64_t counts[WPL_IPFIX_N_COUNTERS];
	uint32_t sequence;        /* data records before this message, sent or lost */
	uint32_t since_templates; /* messages */
	uint64_t templates_due_ns;
	uint64_t next_ns; /* the time of the next message, at the steady rate */
	uint64_t failed_ns;
	bool connected;

	/* The message being filled. */
	uint32_t used;
	uint32_t n_records;
	uint32_t set_at;
	uint32_t set_id;
	uint8_t message[WPL_IPFIX_MAX_MESSAGE];
};

/* With `may_wait`, these keep to messages_per_s while the collector is there. */
void wpl_exporter_add(struct wpl_exporter *exporter, const struct wpl_ipfix_record *record,
                      bool may_wait);

/* Send the records that wait, and the templates if they are due. */
void wpl_exporter_flush(struct wpl_exporter *exporter, bool may_wait);

#endif
