/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The prompt's `trace`: the next few packets that match a tcpdump expression, with their verdicts.
 * The lanes only copy them, and never wait; the main lcore prints.
 */
#ifndef APP_TRACER_H
#define APP_TRACER_H

#include <warpline/warpline.h>

#define TRACER_MAX_COUNT 10000

struct tracer;

struct tracer *tracer_create(void);
void tracer_destroy(struct tracer *tracer);

/* Replace the trace. A bad expression is explained on `console`, and changes nothing. */
bool tracer_begin(struct tracer *tracer, const char *expression, uint32_t count, FILE *console);
void tracer_end(struct tracer *tracer);
bool tracer_is_on(const struct tracer *tracer);

/* From any lane. */
void tracer_take(struct tracer *tracer, const struct wpl_result *results, uint32_t count);

bool tracer_has_news(const struct tracer *tracer);

/* Print the packets taken since the last call. After the last one, the trace ends. */
void tracer_show(struct tracer *tracer, FILE *console);

#endif
