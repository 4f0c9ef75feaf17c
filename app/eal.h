/* SPDX-License-Identifier: BSD-3-Clause */

/* Starts DPDK's environment. After STATUS_OK, end it with rte_eal_cleanup(). */
#ifndef APP_EAL_H
#define APP_EAL_H

#include "options.h"

/* With the user's EAL options. */
enum status eal_start(const struct options *options);

/* For captures: silent, unprivileged, leaving no file, and on the CPUs that the process may use. */
enum status eal_start_private(uint32_t n_workers);

uint32_t eal_allowed_cpus(void);

/* Fill `lcores`, which has room for RTE_MAX_LCORE, with up to `max` workers; return how many. */
uint32_t eal_workers(unsigned int *lcores, uint32_t max);

#endif
