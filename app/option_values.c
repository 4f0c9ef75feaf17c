/* SPDX-License-Identifier: BSD-3-Clause */

#include "option_values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>

static enum status refuse(const struct option_use *use, const char *wanted)
{
	return fail_at(STATUS_BAD_INPUT, use->origin, "%s%s takes %s, not '%s'",
	               use->origin == NULL ? "--" : "", use->def->name, wanted, use->value);
}

/* Read a number at `*text` and step over it. Unlike strtoull(), this takes no sign or space. */
static bool take_number(const char **text, int base, uint64_t max, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, base);
	if (errno != 0 || end == *text || *number > max)
		return false;
	*text = end;
	return true;
}

static bool take_char(const char **text, char wanted)
{
	const char *at = *text + strspn(*text, " \t");

	if (*at != wanted)
		return false;
	*text = at + 1 + strspn(at + 1, " \t");
	return true;
}

enum status store_flag(const struct option_use *use, void *field)
{
	(void)use;
	*(bool *)field = true;
	return STATUS_OK;
}

enum status store_text(const struct option_use *use, void *field)
{
	*(const char **)field = use->value;
	return STATUS_OK;
}

enum status store_number(const struct option_use *use, void *field)
{
	const struct option_def *def = use->def;
	const char *text = use->value;
	uint64_t number;

	if (!take_number(&text, 10, def->max, &number) || *text != '\0' || number < def->min) {
		char wanted[64];

		snprintf(wanted, sizeof(wanted), "a whole number from %u to %u", def->min,
		         def->max);
		return refuse(use, wanted);
	}
	*(uint32_t *)field = (uint32_t)number;
	return STATUS_OK;
}

enum status store_choice(const struct option_use *use, void *field)
{
	const char *choice = use->def->value;

	for (uint32_t index = 0; *choice != '\0'; index++) {
		size_t len = strcspn(choice, "|");

		if (len == strlen(use->value) && strncasecmp(choice, use->value, len) == 0) {
			*(uint32_t *)field = index;
			return STATUS_OK;
		}
		choice += len + (choice[len] == '|');
	}
	return refuse(use, use->def->value);
}

enum status store_engine(const struct option_use *use, void *field)
{
	uint32_t index;
	enum status status = store_choice(use, &index);

	for (char *c = use->value; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	return first_failure(status, store_text(use, field));
}

/* A choice of ports on the command line stands against the other kind in a configuration file. */
static void keep_ports(const struct option_use *use, struct port_list *field,
                       const struct port_list *list)
{
	if (use->origin == NULL || field->count == 0)
		*field = *list;
}

enum status store_portmask(const struct option_use *use, void *field)
{
	struct port_list list = {0};
	const char *text = use->value;
	uint64_t mask;

	if (!take_number(&text, 16, UINT64_MAX, &mask) || *text != '\0' || mask == 0)
		return refuse(use, "a hexadecimal mask with a bit for each port, such as 0x3");
	for (uint16_t port = 0; port < WPL_MAX_PORTS; port++)
		if (mask >> port & 1)
			list.ports[list.count++] = port;
	keep_ports(use, field, &list);
	return STATUS_OK;
}

static bool parse_portlist(const char *text, struct port_list *list)
{
	uint64_t seen = 0;

	do {
		uint64_t port, last;

		if (!take_number(&text, 10, WPL_MAX_PORTS - 1, &port))
			return false;
		last = port;
		if (take_char(&text, '-') && !take_number(&text, 10, WPL_MAX_PORTS - 1, &last))
			return false;
		for (;; port = port < last ? port + 1 : port - 1) {
			if (!(seen >> port & 1))
				list->ports[list->count++] = (uint16_t)port;
			seen |= UINT64_C(1) << port;
			if (port == last)
				break;
		}
	} while (take_char(&text, ','));
	return *text == '\0';
}

enum status store_portlist(const struct option_use *use, void *field)
{
	struct port_list list = {0};

	if (!parse_portlist(use->value, &list))
		return refuse(use, "port numbers and ranges below 64, such as 0,2-3");
	keep_ports(use, field, &list);
	return STATUS_OK;
}

enum status store_eth_peer(const struct option_use *use, void *field)
{
	struct eth_peer *peers = field;
	struct rte_ether_addr mac;
	const char *text = use->value;
	uint64_t port;

	if (!take_number(&text, 10, WPL_MAX_PORTS - 1, &port) || !take_char(&text, ',') ||
	    rte_ether_unformat_addr(text, &mac) != 0)
		return refuse(use, "a port and an address, such as 0,02:00:00:00:00:01");
	peers[port].given = true;
	memcpy(peers[port].mac, mac.addr_bytes, sizeof(peers[port].mac));
	return STATUS_OK;
}

enum status check_key_value(const struct option_use *use, void *field)
{
	const char *equals = strchr(use->value, '=');

	(void)field;
	return equals != NULL && equals != use->value ? STATUS_OK : refuse(use, "KEY=VALUE");
}
