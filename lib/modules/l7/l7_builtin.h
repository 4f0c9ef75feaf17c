/* SPDX-License-Identifier: BSD-3-Clause */

/* The protocols that are known without a pattern file. */
#ifndef WPL_L7_BUILTIN_H
#define WPL_L7_BUILTIN_H

#include <stdbool.h>
#include <stdint.h>

struct wpl_l7_builtin {
	const char *name;
	uint8_t proto;
	uint16_t port; /* 0, or the port that one side must have */
	bool renames;  /* a flow that already has a name */
	/* PCRE2's syntax. It is anchored at a direction's or a datagram's first byte. */
	const char *pattern;
};

extern const struct wpl_l7_builtin wpl_l7_builtins[];
extern const uint32_t wpl_l7_n_builtins;

#endif
