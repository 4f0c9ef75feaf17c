/* SPDX-License-Identifier: BSD-3-Clause */

#include "suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WORD 63

/* Edit distance, with a swap of two neighbours as one edit. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned char cost[MAX_WORD + 1][MAX_WORD + 1];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			int same = tolower((unsigned char)a[i - 1]) == b[j - 1];
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + !same);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_len][b_len];
}

void suggest(struct suggestion *suggestion, const char *name)
{
	size_t word_len = strnlen(suggestion->word, MAX_WORD);
	size_t tolerance = MAX(word_len / 3, 1);
	size_t distance = edit_distance(suggestion->word, word_len, name, strnlen(name, MAX_WORD));

	/* An abbreviation, or a key without its section. */
	if (word_len >= 3 && strstr(name, suggestion->word) != NULL)
		distance = MIN(distance, tolerance);
	if (distance > tolerance)
		return;
	if (suggestion->nearest == NULL || distance < suggestion->distance) {
		suggestion->nearest = name;
		suggestion->distance = distance;
	}
}
