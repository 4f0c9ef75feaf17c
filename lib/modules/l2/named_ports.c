/* SPDX-License-Identifier: BSD-3-Clause */

#include "named_ports.h"

#include "dp/team.h"

void wpl_name_ports(struct wpl_named_ports *named, uint64_t ports, uint32_t line)
{
	for (uint64_t left = ports & ~named->ports; left; left &= left - 1)
		named->lines[wpl_lowest_bit(left)] = line;
	named->ports |= ports;
}

static uint64_t missing(const struct wpl_build *build, uint64_t ports)
{
	return build->ports ? ports & ~build->ports : 0;
}

static bool refuse(const struct wpl_build *build, uint32_t port, struct wpl_why *why)
{
	char list[4 * WPL_MAX_PORTS] = "";
	size_t len = 0;

	for (uint64_t left = build->ports; left; left &= left - 1)
		len += (size_t)snprintf(list + len, sizeof(list) - len, "%s%u", len ? "," : "",
		                        wpl_lowest_bit(left));
	return wpl_refuse(why, "DPDK port %u does not exist or is not in use (in use: %s)", port,
	                  list);
}

bool wpl_admit_ports(const struct wpl_build *build, struct wpl_named_ports *named, uint64_t ports,
                     struct wpl_why *why)
{
	if (missing(build, ports))
		return refuse(build, wpl_lowest_bit(missing(build, ports)), why);
	wpl_name_ports(named, ports, 0);
	return true;
}

int wpl_settle_ports(const struct wpl_build *build, const struct wpl_named_ports *named,
                     const char *file, uint64_t *ports)
{
	uint64_t left = missing(build, named->ports);
	struct wpl_why why;
	uint32_t first;

	*ports = build->ports ? build->ports : named->ports;
	if (!left)
		return 0;
	for (first = wpl_lowest_bit(left); left; left &= left - 1)
		if (named->lines[wpl_lowest_bit(left)] < named->lines[first])
			first = wpl_lowest_bit(left);
	refuse(build, first, &why);
	return wpl_build_error(build, named->lines[first] ? file : NULL, named->lines[first], "%s",
	                       why.text);
}
