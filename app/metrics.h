/* SPDX-License-Identifier: BSD-3-Clause */

/* --metrics: an HTTP server for Prometheus, on a thread of its own. It answers from the snapshot.
 */
#ifndef APP_METRICS_H
#define APP_METRICS_H

#include "options.h"

struct metrics;

/* The option's `store`: checks the form HOST:PORT, and keeps the text. */
enum status metrics_store(const struct option_use *use, void *field);

/* Listen at the address. Without one, `*metrics` is NULL, which the other calls take. */
enum status metrics_open(const char *address, struct metrics **metrics);

/* Begin to answer. The thread inherits the caller's CPUs, so call it on the main lcore. */
enum status metrics_start(struct metrics *metrics);

void metrics_close(struct metrics *metrics);

#endif
