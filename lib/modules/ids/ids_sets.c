/* SPDX-License-Identifier: BSD-3-Clause */

/* Lists of addresses and ports, with their variables and negations, as sorted ranges. */
#include <ctype.h>
#include <stdlib.h>

#include "ids_rules.h"

#define MAX_NESTING 32
/* In all lists together. It bounds what variables that name each other can expand to. */
#define MAX_ITEMS 4000000u
#define ITEM_BYTES 64u /* a longer item counts as several */

typedef unsigned __int128 number;

/* Ports and IPv4 addresses are short; IPv6 addresses are long. */
enum family {
	SHORT,
	LONG,
	FAMILIES
};

struct range {
	number low, high;
};

struct set {
	struct wpl_ids_vector ranges[FAMILIES];
};

struct reader {
	struct wpl_ids_compiler *compiler;
	struct wpl_why *why;
	bool ports;
};

static const char defaults[] =
	"HOME_NET=[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]\n"
	"EXTERNAL_NET=!$HOME_NET\n"
	"HTTP_SERVERS=$HOME_NET\nSMTP_SERVERS=$HOME_NET\nSQL_SERVERS=$HOME_NET\n"
	"DNS_SERVERS=$HOME_NET\nTELNET_SERVERS=$HOME_NET\nAIM_SERVERS=$EXTERNAL_NET\n"
	"DC_SERVERS=$HOME_NET\nDNP3_SERVER=$HOME_NET\nDNP3_CLIENT=$HOME_NET\n"
	"MODBUS_CLIENT=$HOME_NET\nMODBUS_SERVER=$HOME_NET\nENIP_CLIENT=$HOME_NET\n"
	"ENIP_SERVER=$HOME_NET\nSIP_SERVERS=$HOME_NET\nSSH_SERVERS=$HOME_NET\n"
	"FTP_SERVERS=$HOME_NET\n"
	"HTTP_PORTS=80\nSHELLCODE_PORTS=!80\nORACLE_PORTS=1521\nSSH_PORTS=22\nDNP3_PORTS=20000\n"
	"MODBUS_PORTS=502\nFILE_DATA_PORTS=[$HTTP_PORTS,110,143]\nFTP_PORTS=21\n"
	"GENEVE_PORTS=6081\nVXLAN_PORTS=4789\nTEREDO_PORTS=3544\nSIP_PORTS=[5060,5061]\n";

static size_t count(const struct wpl_ids_vector *ranges)
{
	return ranges->bytes / sizeof(struct range);
}

static void add(struct set *set, enum family family, number low, number high)
{
	struct range range = {low, high};

	WPL_IDS_PUSH(&set->ranges[family], range);
}

static void add_all(const struct reader *reader, struct set *set)
{
	add(set, SHORT, 0, reader->ports ? UINT16_MAX : UINT32_MAX);
	if (!reader->ports)
		add(set, LONG, 0, ~(number)0);
}

static void release(const struct reader *reader, struct set *set)
{
	for (int family = 0; family < FAMILIES; family++) {
		reader->compiler->image.failed |= set->ranges[family].failed;
		free(set->ranges[family].data);
	}
}

static int compare_ranges(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return (left->low > right->low) - (left->low < right->low);
}

/* Sort the ranges, and join those that touch. */
static void tidy(struct wpl_ids_vector *vector)
{
	struct range *ranges = vector->data;
	size_t last = 0;

	if (!count(vector))
		return;
	qsort(ranges, count(vector), sizeof(*ranges), compare_ranges);
	for (size_t i = 1; i < count(vector); i++) {
		if (ranges[i].low > ranges[last].high && ranges[i].low - 1 > ranges[last].high)
			ranges[++last] = ranges[i];
		else if (ranges[i].high > ranges[last].high)
			ranges[last].high = ranges[i].high;
	}
	vector->bytes = (last + 1) * sizeof(*ranges);
}

static void add_difference(struct set *out, enum family family, struct set *in, struct set *but)
{
	const struct range *holes;
	size_t first = 0;

	tidy(&in->ranges[family]);
	tidy(&but->ranges[family]);
	holes = but->ranges[family].data;
	for (size_t i = 0; i < count(&in->ranges[family]); i++) {
		struct range rest = ((struct range *)in->ranges[family].data)[i];
		bool left = true;

		for (; left && first < count(&but->ranges[family]); first += left) {
			if (holes[first].low > rest.high)
				break;
			if (holes[first].high < rest.low)
				continue;
			if (holes[first].low > rest.low)
				add(out, family, rest.low, holes[first].low - 1);
			left = holes[first].high < rest.high;
			rest.low = holes[first].high + 1;
		}
		if (left)
			add(out, family, rest.low, rest.high);
	}
}

static bool read_ports(const struct reader *reader, char *word, struct set *out)
{
	char *second = strchr(word, ':');
	uint64_t low = 0, high = UINT16_MAX;

	if (second)
		*second++ = '\0';
	if ((*word || !second || !*second) &&
	    !wpl_parse_number(wpl_ids_trim(word), "port", UINT16_MAX, &low, reader->why))
		return false;
	if (second && *second &&
	    !wpl_parse_number(wpl_ids_trim(second), "port", UINT16_MAX, &high, reader->why))
		return false;
	if (low > high)
		return wpl_refuse(reader->why, "a port range runs backwards");
	add(out, SHORT, low, second ? high : low);
	return true;
}

static number number_of(const struct wpl_prefix *prefix, bool last)
{
	number value = 0;

	for (uint32_t i = 0; i < (prefix->ip_version == 4 ? 1u : 4u); i++) {
		uint32_t mask = wpl_prefix_mask(prefix, i);

		value = value << 32 | (last ? prefix->words[i] | ~mask : prefix->words[i] & mask);
	}
	return value;
}

/* An address, a prefix, an address with a dotted mask, or a range. */
static bool read_addresses(const struct reader *reader, char *word, struct set *out)
{
	char *slash = strchr(word, '/'), *dash = strchr(word, '-');
	struct wpl_prefix low, high;

	if (dash || (slash && strchr(slash, '.'))) {
		char *second = dash ? dash : slash;

		*second++ = '\0';
		if (!wpl_parse_address(word, &low, reader->why) ||
		    !wpl_parse_address(second, &high, reader->why))
			return false;
		if (!dash) {
			low.length = (uint8_t)__builtin_popcount(high.words[0]);
			if (wpl_prefix_mask(&low, 0) != high.words[0])
				return wpl_refuse(reader->why, "a netmask has holes");
			high = low;
		}
	} else if (wpl_parse_prefix(word, &low, reader->why)) {
		high = low;
	} else {
		return false;
	}
	if (low.ip_version != high.ip_version || number_of(&low, false) > number_of(&high, true))
		return wpl_refuse(reader->why, "an address range is backwards or of two families");
	add(out, low.ip_version == 4 ? SHORT : LONG, number_of(&low, false),
	    number_of(&high, true));
	return true;
}

static bool read_list(struct reader *reader, char *text, struct set *out, int depth);

static bool read_variable(struct reader *reader, const char *name, struct set *out, int depth)
{
	struct wpl_ids_compiler *compiler = reader->compiler;
	const uint32_t *value = wpl_ids_map_find(&compiler->variables, name, strlen(name));
	char *text;
	bool read;

	if (!value)
		return wpl_refuse(reader->why, "undefined variable: give --var for %s",
		                  wpl_quote(name).text);
	text = strdup((char *)compiler->texts.data + *value);
	read = text ? read_list(reader, text, out, depth)
	            : wpl_refuse(reader->why, "out of memory");
	free(text);
	return read;
}

static bool read_item(struct reader *reader, char *item, struct set *out, int depth)
{
	size_t len = strlen(item);

	if (depth > MAX_NESTING)
		return wpl_refuse(
			reader->why,
			"lists nest too deep: at most %d levels; does a variable name itself?",
			MAX_NESTING);
	if (*item == '!')
		return read_list(reader, item, out, depth + 1);
	if (*item == '[') {
		if (item[len - 1] != ']')
			return wpl_refuse(reader->why, "a list lacks its closing bracket");
		item[len - 1] = '\0';
		return read_list(reader, item + 1, out, depth + 1);
	}
	if (*item == '$')
		return read_variable(reader, item + 1, out, depth + 1);
	if (!wpl_is_keyword(item, "any"))
		return (reader->ports ? read_ports : read_addresses)(reader, item, out);
	add_all(reader, out);
	return true;
}

static bool count_item(const struct reader *reader, const char *item)
{
	struct wpl_ids_compiler *compiler = reader->compiler;

	compiler->list_items += 1 + (uint32_t)(strlen(item) / ITEM_BYTES);
	if (compiler->list_items <= MAX_ITEMS)
		return true;
	compiler->past_limit = true;
	return wpl_refuse(reader->why,
	                  "more than %u addresses and ports in all lists, which is the limit: a "
	                  "variable counts anew in each list that differs",
	                  MAX_ITEMS);
}

/* Add what the items name, or everything if all are negated, less what the negated ones name. */
static bool read_list(struct reader *reader, char *text, struct set *out, int depth)
{
	struct set in = {0}, but = {0};
	bool read = true, positive = false;

	while (read && text) {
		char *item = text;
		bool negated;

		for (int open = 0; *text && (open || *text != ','); text++)
			open += (*text == '[') - (*text == ']');
		if (*text)
			*text++ = '\0';
		else
			text = NULL;
		read = count_item(reader, item);
		item = wpl_ids_trim(item);
		negated = wpl_ids_skip(&item, "!");
		positive |= !negated;
		read = read && read_item(reader, item, negated ? &but : &in, depth);
	}
	if (!positive)
		add_all(reader, &in);
	for (int family = 0; read && family < FAMILIES; family++)
		add_difference(out, family, &in, &but);
	release(reader, &in);
	release(reader, &but);
	return read;
}

static bool is_whole(const struct wpl_ids_vector *ranges, number max)
{
	const struct range *range = ranges->data;

	return count(ranges) == 1 && range->low == 0 && range->high == max;
}

static uint32_t write_set(const struct reader *reader, const struct set *set)
{
	struct wpl_ids_vector *image = &reader->compiler->image;
	struct wpl_ids_ranges header = {count(&set->ranges[SHORT]), count(&set->ranges[LONG])};
	uint32_t offset;

	if (is_whole(&set->ranges[SHORT], reader->ports ? UINT16_MAX : UINT32_MAX) &&
	    (reader->ports || is_whole(&set->ranges[LONG], ~(number)0)))
		return 0;
	offset = wpl_ids_append(image, &header, sizeof(header), 8);
	for (int family = 0; family < FAMILIES; family++) {
		const number *bounds = set->ranges[family].data;

		for (size_t i = 0; i < 2 * count(&set->ranges[family]); i++)
			for (int shift = family == LONG ? 96 : 0; shift >= 0; shift -= 32) {
				uint32_t word = (uint32_t)(bounds[i] >> shift);

				WPL_IDS_PUSH(image, word);
			}
	}
	return offset;
}

bool wpl_ids_set(struct wpl_ids_compiler *compiler, const char *text, bool ports, uint32_t *offset,
                 struct wpl_why *why)
{
	struct reader reader = {compiler, why, ports};
	struct set set = {0};
	const uint32_t *known;
	bool read = true;
	char *key;
	int len = asprintf(&key, "%c%s%c%s", ports ? 'p' : 'a', text, '\0', text);

	if (len < 0)
		return wpl_refuse(why, "out of memory");
	known = wpl_ids_map_find(&compiler->shared, key, len / 2);
	if (known) {
		*offset = *known;
	} else if (!read_list(&reader, key + len / 2 + 1, &set, 0)) {
		read = false;
	} else if (!set.ranges[SHORT].bytes && !set.ranges[LONG].bytes) {
		read = wpl_refuse(why, "a list matches nothing: %s negates all that it names",
		                  wpl_quote(text).text);
	} else {
		*offset = write_set(&reader, &set);
		wpl_ids_map_set(&compiler->shared, key, len / 2, *offset);
	}
	release(&reader, &set);
	free(key);
	return read;
}

/* Define the variables of `lines`; or, with `check`, see that their values make sense. */
static bool each_variable(struct wpl_ids_compiler *compiler, const char *lines, bool check,
                          struct wpl_why *why)
{
	char *copy = strdup(lines), *cursor = copy, *value;
	bool good = copy || wpl_refuse(why, "out of memory");

	while (good && (value = wpl_ids_item(&cursor, '\n'))) {
		char *name = wpl_ids_item(&value, '=');
		struct wpl_why cause, other;
		uint32_t offset;

		if (!*name && !value)
			continue;
		name += *name == '$';
		if (!*name || !value) {
			good = wpl_refuse(why, "--var takes NAME=VALUE, not %s",
			                  wpl_quote(name).text);
			break;
		}
		value = wpl_ids_unquote(wpl_ids_trim(value));
		if (!check) {
			wpl_ids_map_set(&compiler->variables, name, strlen(name),
			                wpl_ids_keep_text(compiler, value));
		} else {
			bool ports = strcasestr(name, "PORT");

			if (!wpl_ids_set(compiler, value, ports, &offset, &cause) &&
			    (ports || strcasestr(name, "NET") ||
			     !wpl_ids_set(compiler, value, true, &offset, &other)))
				good = wpl_refuse(why, "--var %s: %s", name, cause.text);
		}
	}
	free(copy);
	return good;
}

bool wpl_ids_define_variables(struct wpl_ids_compiler *compiler, const char *lines,
                              struct wpl_why *why)
{
	struct wpl_why cause;
	uint32_t offset;

	if (!each_variable(compiler, defaults, false, why) ||
	    !each_variable(compiler, lines, false, why) ||
	    !each_variable(compiler, lines, true, why))
		return false;
	return wpl_ids_set(compiler, "$EXTERNAL_NET", false, &offset, &cause) ||
	       wpl_refuse(why, "HOME_NET leaves nothing for EXTERNAL_NET; add --var "
	                       "EXTERNAL_NET=any");
}
