/* SPDX-License-Identifier: BSD-3-Clause */

/* IPsec's data path. ipsec_image.h has the design. */
#ifndef WPL_IPSEC_DP_H
#define WPL_IPSEC_DP_H

#include "esp_inbound.h"
#include "esp_outbound.h"

WPL_DP void wpl_ipsec_run(const struct wpl_ctx *ctx)
{
	struct wpl_esp esp = {ctx, (const struct wpl_ipsec_image *)wpl_image(ctx),
	                      (struct wpl_esp_bench *)wpl_fast(ctx), ctx->slice};

	if (ctx->stage->late) {
		wpl_esp_outbound(esp);
		return;
	}
	wpl_esp_inbound(esp);
	if (ctx->slice->tick == WPL_TICK_IDLE && !ctx->frame->ordered && esp.image->has_time_limits)
		wpl_esp_sweep(esp);
}

#endif
