/* SPDX-License-Identifier: BSD-3-Clause */

/* How many packets each rule of each stage has decided. */
#ifndef APP_HITS_H
#define APP_HITS_H

#include "options.h"
#include "output.h"

/* A JSON line for every rule. */
void hits_write(const struct options *options, struct wpl_engine *engine, struct output *output);

/* A table of the rules that have hits, of one stage or, for "", of all. */
void hits_show(const struct options *options, struct wpl_engine *engine, const char *stage,
               FILE *file);

#endif
