/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An engine on several GPUs. Each site is an engine in itself. The application's is the first, and
 * makes the others at its start. They borrow its compiled rules, and are reached only through it,
 * under its lock.
 */
#ifndef WPL_CORE_SITES_H
#define WPL_CORE_SITES_H

#include "core/engine.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WPL_EACH_SITE(engine, site)                                                                \
	for (struct wpl_engine *site = (engine); site;                                             \
	     site = __atomic_load_n(&site->next_site, __ATOMIC_ACQUIRE))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The numbers of a gpu.device, and their count: 0 for "auto", -1 if it is neither. */
int wpl_parse_gpus(const char *text, uint32_t gpus[WPL_MAX_SITES]);

/* The most sites that may draw on one pool. */
uint32_t wpl_sites_of_pool(const struct wpl_engine *engine);

/* Choose the GPUs, make the other sites, and share out the ports and the lcores. */
int wpl_sites_create(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores);

/* Once a site's device is open: say where it is, and warn of what is far from it. */
void wpl_site_announce(const struct wpl_engine *site);

/* Destroy the other sites, and take back their ports. */
void wpl_sites_destroy(struct wpl_engine *engine);

/* Make the places' rules the current chain of every site, or of none. */
int wpl_sites_publish(struct wpl_engine *engine);

#endif
