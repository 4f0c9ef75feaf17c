/* SPDX-License-Identifier: BSD-3-Clause */

/* Rule files for the IDS: invented ones, and ones made from those of --ids. */
#ifndef BENCH_SIGNATURES_H
#define BENCH_SIGNATURES_H

#include "options.h"
#include "ruleset.h"

/* 20,000 rules, or --strings if that is less. A few fire on invented browsing. */
void signatures_invent(FILE *out, const struct options *options);

/* A rule for each of --strings random strings. */
void signatures_invent_strings(FILE *out, const struct options *options);

/* Write the text of these files and folders. False if one cannot be read. */
bool signatures_join(const struct list *rules, FILE *out);

/* A file with one in so many of their rules, and perhaps `drop` as the action of each. */
struct rule_file signatures_derive(const struct list *rules, uint32_t one_in, bool all_drop);

/* The sids of one-line rules that count across flows, and then 0. The caller frees them. */
uint64_t *signatures_with_thresholds(const struct list *rules);

#endif
