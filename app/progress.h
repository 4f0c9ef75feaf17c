/* SPDX-License-Identifier: BSD-3-Clause */

/* The progress bar of an offline run. It shows only where standard error is a terminal. */
#ifndef APP_PROGRESS_H
#define APP_PROGRESS_H

#include "capture/reader.h"

struct progress {
	bool enabled;
	uint64_t started_ms;
	uint64_t next_ms;
};

/* `stdout_in_use`: lines of an output may appear on standard output meanwhile. */
void progress_start(struct progress *progress, bool stdout_in_use);
void progress_update(struct progress *progress, const struct capture_reader *reader,
                     uint64_t packets);
void progress_end(void);

#endif
