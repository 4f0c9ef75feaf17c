/* SPDX-License-Identifier: BSD-3-Clause */

/* Printing what wpl_details_write() packed, as fields of an EVE object, each after a comma. */
#ifndef WPL_PROTO_DETAILS_H
#define WPL_PROTO_DETAILS_H

#include <stddef.h>
#include <stdio.h>

#include "details_layout.h"

/* "http", "dns", "tls" or "ssh". */
const char *wpl_details_type(const void *packed);

/* For an alert. Nothing if `len` is 0. */
void wpl_details_format(FILE *out, const void *packed, size_t len);

/* For the transaction's own record, whose event_type is wpl_details_type(). */
void wpl_details_format_record(FILE *out, const void *packed, size_t len);

#endif
