/* SPDX-License-Identifier: BSD-3-Clause */

/* For naming the word that a mistyped one was meant to be. */
#ifndef WPL_TEXT_DISTANCE_H
#define WPL_TEXT_DISTANCE_H

#include <stddef.h>

/* Levenshtein's, over the first 63 characters of `name`, which is in lower case. */
size_t wpl_edit_distance(const char *typed, const char *name);

#endif
