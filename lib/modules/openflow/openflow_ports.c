/* SPDX-License-Identifier: BSD-3-Clause */

/* From OpenFlow's numbers and names for ports to DPDK's. */
#include <stdlib.h>
#include <strings.h>

#include "openflow_flow.h"

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static bool add_name(struct wpl_openflow_ports *ports, char *item, struct wpl_why *why)
{
	char *sign = strrchr(item, '=') ? strrchr(item, '=') : strrchr(item, ':');
	uint64_t port, number = 0;

	if (!sign || sign == item)
		return wpl_refuse(why, "write NAME=PORT or NUMBER=PORT, not %s",
		                  wpl_quote(item).text);
	*sign = 0;
	if (!wpl_parse_number(sign + 1, "port", WPL_MAX_PORTS - 1, &port, why) ||
	    (is_number(item) &&
	     !wpl_parse_number(item, "OpenFlow port", WPL_OF_PORT_IN_PORT - 1, &number, why)))
		return false;
	if (ports->count == WPL_OF_MAX_PORT_NAMES)
		return wpl_refuse(why, "more than %u names", WPL_OF_MAX_PORT_NAMES);
	for (uint32_t i = 0; i < ports->count; i++)
		if (!strcmp(ports->names[i].name, item))
			return wpl_refuse(why, "%s is named twice", wpl_quote(item).text);
	ports->names[ports->count].name = item;
	ports->names[ports->count].number = (uint32_t)number;
	ports->names[ports->count++].port = (uint32_t)port;
	return true;
}

bool wpl_openflow_map_ports(struct wpl_openflow_ports *ports, const char *setting,
                            struct wpl_why *why)
{
	char *rest = ports->text = strdup(setting);

	if (!rest)
		return wpl_refuse(why, "out of memory");
	while (rest) {
		char *item = strsep(&rest, ", \t");

		if (*item && !add_name(ports, item, why))
			return false;
	}
	return true;
}

static bool from_number(const struct wpl_openflow_ports *ports, const char *word, uint32_t *port,
                        struct wpl_why *why)
{
	uint64_t number;

	if (!wpl_parse_number(word, "port", UINT32_MAX, &number, why))
		return false;
	/* From version 1.1 on, the reserved numbers have 32 bits. */
	*port = (uint32_t)(number >> 16 == UINT16_MAX ? number & UINT16_MAX : number);
	if (*port >= WPL_OF_PORT_IN_PORT && *port <= WPL_OF_PORT_NONE)
		return true;
	for (uint32_t i = 0; number && i < ports->count; i++) {
		if (ports->names[i].number == number) {
			*port = ports->names[i].port;
			return true;
		}
	}
	*port = (uint32_t)number - 1;
	return *port < WPL_MAX_PORTS ||
	       wpl_refuse(why,
	                  "there is no port %s: OpenFlow's ports 1 to %u are DPDK's 0 to %u, and "
	                  "openflow.ports maps others",
	                  word, WPL_MAX_PORTS, WPL_MAX_PORTS - 1);
}

bool wpl_openflow_parse_port(const struct wpl_openflow_ports *ports, char *word, uint32_t *port,
                             struct wpl_why *why)
{
	static const char *const reserved[] = {"in_port", "table",      "normal", "flood",
	                                       "all",     "controller", "local",  "none"};
	size_t len = strlen(word);
	bool quoted = len >= 2 && word[0] == '"' && word[len - 1] == '"';

	if (!len)
		return wpl_refuse(why, "a port is missing");
	if (is_number(word))
		return from_number(ports, word, port, why);
	if (quoted) {
		word[len - 1] = 0;
		word++;
	}
	for (uint32_t i = 0; i < ports->count; i++) {
		if (!strcmp(ports->names[i].name, word)) {
			*port = ports->names[i].port;
			return true;
		}
	}
	for (uint32_t i = 0; !quoted && i < sizeof(reserved) / sizeof(*reserved); i++) {
		if (!strcasecmp(word, reserved[i])) {
			*port = WPL_OF_PORT_IN_PORT + i;
			return true;
		}
	}
	return wpl_refuse(why, "no port is named %s: map it with openflow.ports=NAME=PORT",
	                  wpl_quote(word).text);
}
