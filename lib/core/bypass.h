/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The way round the stages, which packets take while the engine is stalled or has failed.
 *
 * A lane's rx side puts them in a ring, and its tx side drops or forwards them as on_fault says.
 * Each queue thus keeps its one user, and the lcores need not agree on when a fault begins or ends.
 */
#ifndef WPL_CORE_BYPASS_H
#define WPL_CORE_BYPASS_H

#include "core/ports.h"

/* Before the lcores start; and after they have ended. */
int wpl_bypass_create(struct wpl_engine *engine);
void wpl_bypass_destroy(struct wpl_engine *engine);

/* Whether its packets are forwarded, and not dropped. */
bool wpl_bypass_forwards(const struct wpl_engine *engine);

/* In place of wpl_rx_step(); and beside wpl_tx_step(). False if there was nothing. */
bool wpl_bypass_receive(struct wpl_lane *lane);
bool wpl_bypass_send(struct wpl_lane *lane);

/* Once the lcores have ended: free what they left in the rings, and count it as dropped. */
void wpl_bypass_abandon(struct wpl_engine *engine);

#endif
