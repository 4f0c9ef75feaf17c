/* SPDX-License-Identifier: BSD-3-Clause */

/* The full chain, any part of it, and the modules that may follow it: their rules and settings. */
#ifndef BENCH_FULLCHAIN_H
#define BENCH_FULLCHAIN_H

#include "sweep.h"

/* In the order of the chain. A module brings those that it needs. */
enum module {
	MODULE_FILTER,
	MODULE_FIREWALL,
	MODULE_FLOW,
	MODULE_L7,
	MODULE_IDS, /* with --ips */
	MODULE_MONITOR,
	MODULE_OPENFLOW,
	MODULE_L2,
	MODULE_IPSEC, /* outbound, in 1,024 AES-128-GCM tunnels */
	N_MODULES
};

/* Sets of modules are masks. */
#define ONLY(module) (1u << (module))
#define UP_TO(module) (2 * ONLY(module) - 1)
#define FULL_CHAIN UP_TO(MODULE_MONITOR)

extern const char *const module_names[N_MODULES];

struct fullchain;

/* It needs no EAL, and exits on a bad file. */
struct fullchain *fullchain_create(const struct options *options);
void fullchain_destroy(struct fullchain *full);

/* Before a traffic meets the chain: have the firewall allow it, and the L2 table know it. */
void fullchain_fit(struct fullchain *full, const struct traffic *traffic);

/* Valid until the next fit. Its `conclude` adds the figures that say what was really done. */
struct chain fullchain_of(const struct fullchain *full, uint32_t modules);

/* The same with other rules for the IDS. It keeps `rules`. */
struct chain fullchain_with_rules(const struct fullchain *full, uint32_t modules,
                                  const struct list *rules);

/* Those of --ids, or invented ones. */
const struct list *fullchain_rules(const struct fullchain *full);

#endif
