/* SPDX-License-Identifier: BSD-3-Clause */

/* A DNS message in version 2 of EVE's format. */
#ifndef WPL_PROTO_DETAILS_DNS_H
#define WPL_PROTO_DETAILS_DNS_H

#include "json.h"

/* The members of the "dns" object. The message has a whole header; any more may be cut off. */
void wpl_details_dns(struct wpl_json *json, struct wpl_text message, uint32_t tx, bool record);

#endif
