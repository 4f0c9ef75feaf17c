/* SPDX-License-Identifier: BSD-3-Clause */

#include "distance.h"

#include <ctype.h>
#include <string.h>

#define ROW 64
#define LONGEST_TYPED 256u /* what is longer is near to no name */

size_t wpl_edit_distance(const char *typed, const char *name)
{
	size_t row[ROW], len = strnlen(name, ROW - 1);

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (size_t i = 0; typed[i] && i < LONGEST_TYPED; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= len; j++) {
			size_t replace =
				diagonal + (tolower((unsigned char)typed[i]) != name[j - 1]);
			size_t skip = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = replace < skip ? replace : skip;
		}
	}
	return row[len];
}
