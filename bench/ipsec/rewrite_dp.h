/* SPDX-License-Identifier: BSD-3-Clause */

/* The limit of any cipher: a stage that has each packet read and written back, and does no more. */
#ifndef BENCH_IPSEC_REWRITE_DP_H
#define BENCH_IPSEC_REWRITE_DP_H

#include "dp/stage.h"

WPL_DP void wpl_rewrite_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt)
		wpl_pkt_dirty(pkt, 0, pkt->len);
}

#define WPL_MODULES(X) X(rewrite)
#define WPL_CATALOG rewrite_catalog

#endif
