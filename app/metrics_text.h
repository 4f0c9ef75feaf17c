/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_METRICS_TEXT_H
#define APP_METRICS_TEXT_H

#include "snapshot.h"

/* The snapshot in Prometheus's text format, version 0.0.4. */
void metrics_text_write(const struct snapshot *snapshot, FILE *out);

#endif
