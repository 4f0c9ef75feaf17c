/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef WPL_DUMP_IMAGE_H
#define WPL_DUMP_IMAGE_H

#include "modules/flow/flow.h"

#define WPL_DUMP_CHUNK_BYTES 32768u

/* The body of an event. The bytes follow. */
struct WPL_ALIGNED(16) wpl_dump_record {
	struct wpl_tuple tuple; /* from the sender */
	uint32_t opens;         /* the flow's first visit: both files are made */
	uint64_t flow_id;
	uint64_t offset;
};

#endif
