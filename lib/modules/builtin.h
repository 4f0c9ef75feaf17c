/* SPDX-License-Identifier: BSD-3-Clause */

/* The library's own catalog. A new module is its folder, a line in meson.build, and two here. */
#ifndef WPL_MODULES_BUILTIN_H
#define WPL_MODULES_BUILTIN_H

#include "modules/chain/chain_dp.h"
#include "modules/dump/dump_dp.h"
#include "modules/filter/filter_dp.h"
#include "modules/firewall/firewall_dp.h"
#include "modules/flow/flow_dp.h"
#include "modules/ids/ids_dp.h"
#include "modules/ipfix/ipfix_dp.h"
#include "modules/ipsec/ipsec_dp.h"
#include "modules/l2/l2_dp.h"
#include "modules/l7/l7_dp.h"
#include "modules/monitor/monitor_dp.h"
#include "modules/openflow/openflow_dp.h"
#include "modules/unpack/unpack_dp.h"

#define WPL_CATALOG wpl_builtin_catalog
/* clang-format off */
#define WPL_MODULES(X) \
	X(filter) X(firewall) X(l2) X(openflow) X(ids) X(unpack) X(ipsec) X(flow) X(l7) X(dump) \
	X(monitor) X(ipfix) X(chain)
/* clang-format on */
#define WPL_JOB_MODULES(X) X(ids)

#endif
