/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_TELEMETRY_H
#define APP_TELEMETRY_H

/* Add the /warpline commands to DPDK's telemetry. They answer from the snapshot. */
void telemetry_register(void);

#endif
