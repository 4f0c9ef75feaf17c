/* SPDX-License-Identifier: BSD-3-Clause */

/* --top: the monitor's lists, live on the terminal. All calls take a NULL `top`, for a run without.
 */
#ifndef APP_TOP_H
#define APP_TOP_H

#include "options.h"

struct top;

/* Refuse options that cannot share the terminal with it. */
enum status top_check(const struct options *options);

/* Take over the terminal, if the options ask for that. Messages are held back until the close. */
enum status top_open(const struct options *options, struct top **top);

/* Take the keys that were typed, and draw if it is time. Call it often. Quitting asks for the stop.
 */
void top_serve(struct top *top, struct wpl_engine *engine);

/* The captures have ended: keep showing them until the user quits. */
void top_linger(struct top *top, struct wpl_engine *engine);

void top_close(struct top *top);

#endif
