/* SPDX-License-Identifier: BSD-3-Clause */

/* What the engine is held against. Each fills in a result whose names, and `seconds`, are set. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "rows.h"
#include "ruleset.h"

/* The GPU's copy engine, from pinned host memory. Only in a build with CUDA. */
void peer_link(const struct machine *machine, uint32_t runs, struct result *result);

/* rte_acl with its fastest algorithm here, on one core: lookups only, over headers in a row. */
void peer_acl(const struct ruleset *set, uint32_t runs, struct result *result);

/* A process on each of result->cores, each of which reads the whole capture once. */
void peer_suricata(const struct bench *bench, const struct list *rules, const char *capture,
                   struct result *result);

#endif
