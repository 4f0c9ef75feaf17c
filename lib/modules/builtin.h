/* SPDX-License-Identifier: BSD-3-Clause */

/* The library's own catalog. A new module is its folder, a line in meson.build, and two here. */
#ifndef WPL_MODULES_BUILTIN_H
/* clang-format off */
#define WPL_MODULES(X) \
	X(filter) X(firewall) X(l2) X(openflow) X(ids) X(unpack) X(ipsec) X(flow) X(l7) X(dump) \
	X(monitor) X(ipfix)
/* clang-format on */
#define WPL_JOB_MODULES(X) X(ids)

#endif
