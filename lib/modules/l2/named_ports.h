/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which ports a switch has. With ports attached they are those, and a rule must name no other.
 * Without, every port that a rule names exists.
 */
#ifndef WPL_L2_NAMED_PORTS_H
#define WPL_L2_NAMED_PORTS_H

#include <warpline/module.h>

#include "text/parse.h"

#define WPL_ONE_SWITCH                                                                             \
	"openflow and l2 both choose the port: use one; a flow's action NORMAL learns addresses"

struct wpl_named_ports {
	uint64_t ports;
	uint32_t lines[WPL_MAX_PORTS]; /* where each was first named, or 0 */
};

void wpl_name_ports(struct wpl_named_ports *named, uint64_t ports, uint32_t line);

/* The same for an edit. False, with nothing changed, if one of them is known not to exist. */
bool wpl_admit_ports(const struct wpl_build *build, struct wpl_named_ports *named, uint64_t ports,
                     struct wpl_why *why);

/* At the start: give the switch's ports, or the result of wpl_build_error(). */
int wpl_settle_ports(const struct wpl_build *build, const struct wpl_named_ports *named,
                     const char *file, uint64_t *ports);

#endif
