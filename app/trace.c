/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lines are put together by hand, since there is one for every packet. Names of stages and
 * counters are identifiers from the modules, and need no escaping.
 */
#include "trace.h"

#include <string.h>

#define MAX_NAME 128
/* The fixed text, two numbers, every port, and two names. */
#define MAX_LINE (128 + 3 * WPL_MAX_PORTS + 2 * MAX_NAME)

#define PUT_LITERAL(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

static char *put_number(char *at, uint64_t number)
{
	char digits[20];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number != 0);
	while (count > 0)
		*at++ = digits[--count];
	return at;
}

static char *put_name(char *at, const char *name)
{
	*at++ = '"';
	at = mempcpy(at, name, strnlen(name, MAX_NAME));
	*at++ = '"';
	return at;
}

static char *put_line(char *at, uint64_t frame, const struct wpl_result *result)
{
	at = put_number(PUT_LITERAL(at, "{\"frame\":"), frame);
	if (result->reason == NULL)
		at = PUT_LITERAL(at, ",\"verdict\":\"forward\",\"ports\":[");
	else
		at = PUT_LITERAL(at, ",\"verdict\":\"drop\",\"ports\":[");
	for (uint64_t ports = result->ports; ports != 0; ports &= ports - 1) {
		if (ports != result->ports)
			*at++ = ',';
		at = put_number(at, (uint64_t)__builtin_ctzll(ports));
	}
	*at++ = ']';
	if (result->stage != NULL)
		at = put_name(PUT_LITERAL(at, ",\"stage\":"), result->stage);
	if (result->line != 0)
		at = put_number(PUT_LITERAL(at, ",\"line\":"), result->line);
	if (result->reason != NULL)
		at = put_name(PUT_LITERAL(at, ",\"reason\":"), result->reason);
	return PUT_LITERAL(at, "}\n");
}

void trace_results(struct output *output, uint64_t *frames, const struct wpl_result *results,
                   uint32_t count)
{
	char lines[32 << 10];
	char *at = lines;

	if (output->file == NULL)
		return;
	for (uint32_t i = 0; i < count; i++) {
		struct wpl_result result = results[i];

		if (result.flags & WPL_RESULT_EMITTED)
			continue;
		/* A forwarded packet also leaves by the ports of its copies. */
		while (i + 1 < count && (results[i + 1].flags & WPL_RESULT_EMITTED) && result.ports)
			result.ports |= results[++i].ports;
		if (at > lines + sizeof(lines) - MAX_LINE) {
			output_write(output, lines, (size_t)(at - lines));
			at = lines;
		}
		at = put_line(at, ++*frames, &result);
	}
	output_write(output, lines, (size_t)(at - lines));
}
