/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the name that a mistyped word was meant to be. */
#ifndef APP_SUGGEST_H
#define APP_SUGGEST_H

#include <stddef.h>

struct suggestion {
	const char *word;
	const char *nearest; /* NULL while no name has come close */
	size_t distance;
};

/* Offer one more name. */
void suggest(struct suggestion *suggestion, const char *name);

#endif
