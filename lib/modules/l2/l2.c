/* SPDX-License-Identifier: BSD-3-Clause */

/* The descriptor of L2 forwarding, and its file and commands. */
#include <errno.h>
#include <stdlib.h>

#include "l2_table.h"
#include "named_ports.h"
#include "text/reader.h"

#define TRIES 262144u /* for a measured rate */

struct entry {
	uint64_t mac;
	uint32_t port;
	uint32_t line;
};

struct entries {
	struct entry *list;
	uint32_t count;
	uint32_t room;
};

struct host {
	struct wpl_l2_table table;
	struct wpl_named_ports named;
};

static bool parse_station(const char *word, uint64_t *mac, struct wpl_why *why)
{
	if (!word)
		return wpl_refuse(why, "a MAC address is missing");
	if (!wpl_parse_mac48(word, mac, why))
		return false;
	return !wpl_mac_is_group(*mac) ||
	       wpl_refuse(why, "%s is a broadcast or multicast address: those always flood",
	                  wpl_quote(word).text);
}

static bool parse_end(char *rest, struct wpl_why *why)
{
	const char *word = wpl_next_word(&rest);

	return !word || wpl_refuse(why, "%s is one word too many", wpl_quote(word).text);
}

static bool parse_entry(char *text, struct entry *entry, struct wpl_why *why)
{
	const char *word;
	uint64_t port;

	if (!parse_station(wpl_next_word(&text), &entry->mac, why))
		return false;
	word = wpl_next_word(&text);
	if (!word)
		return wpl_refuse(why, "the port is missing: write MAC PORT");
	if (!wpl_parse_number(word, "port", WPL_MAX_PORTS - 1, &port, why))
		return false;
	entry->port = (uint32_t)port;
	return parse_end(text, why);
}

static bool append(struct entries *entries, struct entry entry, struct wpl_why *why)
{
	if (entries->count == WPL_L2_MAX_ADDRESSES)
		return wpl_refuse(why, "more than %u addresses", WPL_L2_MAX_ADDRESSES);
	if (entries->count == entries->room) {
		struct entry *list =
			reallocarray(entries->list, 2 * entries->room + 256, sizeof(*list));

		if (!list)
			return wpl_refuse(why, "out of memory");
		entries->list = list;
		entries->room = 2 * entries->room + 256;
	}
	entries->list[entries->count++] = entry;
	return true;
}

static int read_entries(const struct wpl_build *build, struct entries *entries)
{
	struct wpl_text *text = wpl_text_open(build->args[0], WPL_COMMENTS_ANYWHERE);
	const char *problem = NULL;
	struct wpl_why why;
	char *line;
	int error = 0;

	if (!text)
		return -ENOMEM;
	while (!problem && (line = wpl_text_next(text))) {
		struct entry entry = {.line = wpl_text_line(text)};

		if (!parse_entry(line, &entry, &why) || !append(entries, entry, &why))
			problem = why.text;
	}
	if (problem || (problem = wpl_text_error(text)))
		error = wpl_build_error(build, build->args[0], wpl_text_line(text), "%s", problem);
	wpl_text_close(text);
	return error;
}

static int fill(const struct wpl_build *build, const struct entries *entries, struct host *host)
{
	for (uint32_t i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->list[i], *first = entries->list;
		uint32_t port = wpl_l2_table_get(&host->table, entry->mac);

		wpl_name_ports(&host->named, (uint64_t)1 << entry->port, entry->line);
		if (port == WPL_NONE)
			wpl_l2_table_add(&host->table, entry->mac, entry->port, NULL);
		if (port == WPL_NONE || port == entry->port)
			continue;
		while (first->mac != entry->mac)
			first++;
		return wpl_build_error(build, build->args[0], entry->line,
		                       "line %u has put this address on port %u: keep one of them",
		                       first->line, port);
	}
	wpl_l2_table_fit(&host->table);
	return 0;
}

static void log_filters(const struct wpl_build *build, const struct wpl_l2_table *table)
{
	uint32_t n_filters = wpl_count_bits(table->image->filtered);
	double expected = 0, measured = 0, bits = 0;

	if (!n_filters)
		return;
	for (uint64_t left = table->image->filtered; left; left &= left - 1) {
		uint32_t port = wpl_lowest_bit(left);

		expected += wpl_l2_table_expected(table, port) / n_filters;
		measured += wpl_l2_table_measure(table, port, TRIES / n_filters) / n_filters;
		bits += table->image->filters[port].n_bits;
	}
	wpl_build_log(build, WPL_LOG_INFO,
	              "l2: %u addresses in %u Bloom filters of %.0f bytes in all; "
	              "false positives: %.4f%% measured, %.4f%% in theory",
	              table->count, n_filters, bits / 8, 100 * measured, 100 * expected);
}

static int make_image(const struct wpl_build *build, const struct entries *entries,
                      struct wpl_compiled *out)
{
	struct host *host = out->host = calloc(1, sizeof(*host));
	uint64_t room = entries->count + wpl_build_setting(build, "l2.spare_addresses");
	struct wpl_l2_image *image;
	bool made;
	int error;

	if (!host)
		return -ENOMEM;
	made = wpl_l2_table_init(&host->table, wpl_build_setting(build, "l2.lookup"),
	                         (double)wpl_build_setting(build, "l2.false_positive_ppm") / 1e6,
	                         wpl_min(room, WPL_L2_MAX_ADDRESSES));
	out->image = image = host->table.image;
	out->image_bytes = host->table.image_bytes;
	if (!made)
		return -ENOMEM;
	image->learns = wpl_build_setting(build, "l2.learn");
	if (image->learns)
		out->shared_state_bytes =
			wpl_learn_plan(&image->learned, wpl_build_setting(build, "l2.max_learned"),
		                       wpl_build_setting(build, "l2.ageing_s"));
	error = fill(build, entries, host);
	if (!error)
		log_filters(build, &host->table);
	return error;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct entries entries = {0};
	int error;

	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "the l2 stage takes one file, not %u",
		                       build->n_args);
	if (wpl_build_stage(build, "openflow"))
		return wpl_build_error(build, NULL, 0, WPL_ONE_SWITCH);
	error = read_entries(build, &entries);
	if (!error)
		error = make_image(build, &entries, out);
	free(entries.list);
	return error;
}

static int start(const struct wpl_build *build, struct wpl_compiled *stage)
{
	struct host *host = stage->host;

	return wpl_settle_ports(build, &host->named, build->args[0], &host->table.image->ports);
}

static void release(void *opaque)
{
	struct host *host = opaque;

	free(host->table.uses);
	free(host);
}

static bool add(const struct wpl_build *build, struct host *host, char *text, struct wpl_edit *edit,
                struct wpl_why *why)
{
	struct wpl_l2_table *table = &host->table;
	struct entry entry = {0};
	uint32_t port;

	if (!parse_entry(text, &entry, why))
		return false;
	port = wpl_l2_table_get(table, entry.mac);
	if (port == WPL_NONE && table->count == table->room)
		return wpl_refuse(why, "the table is full: raise l2.spare_addresses");
	if (!wpl_admit_ports(build, &host->named, (uint64_t)1 << entry.port, why))
		return false;
	if (port != WPL_NONE)
		wpl_l2_table_remove(table, entry.mac, edit);
	wpl_l2_table_add(table, entry.mac, entry.port, edit);
	if (host->named.ports & ~table->image->ports) {
		table->image->ports |= host->named.ports;
		wpl_edit_touch(edit, offsetof(struct wpl_l2_image, ports), sizeof(uint64_t));
	}
	return true;
}

static bool delete (struct wpl_l2_table *table, char *text, struct wpl_edit *edit,
                    struct wpl_why *why)
{
	uint64_t mac = 0;

	if (!parse_station(wpl_next_word(&text), &mac, why) || !parse_end(text, why))
		return false;
	if (wpl_l2_table_get(table, mac) != WPL_NONE)
		wpl_l2_table_remove(table, mac, edit);
	return true;
}

static int edit(const struct wpl_build *build, struct wpl_compiled *stage, const char *command,
                struct wpl_edit *changes)
{
	struct host *host = stage->host;
	char *copy = strdup(command), *rest = copy;
	const char *verb = copy ? wpl_next_word(&rest) : NULL;
	struct wpl_why why;
	bool done;

	if (!copy)
		return -ENOMEM;
	if (wpl_is_keyword(verb, "add"))
		done = add(build, host, rest, changes, &why);
	else if (wpl_is_keyword(verb, "delete"))
		done = delete (&host->table, rest, changes, &why);
	else
		done = wpl_refuse(&why, "write 'add MAC PORT' or 'delete MAC'");
	free(copy);
	return done ? 0
	            : wpl_build_error(build, NULL, 0, "%s: %s", wpl_quote(command).text, why.text);
}

/* A line of JSON for each port that has addresses. */
static int report(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	const struct wpl_l2_table *table = &((const struct host *)stage->host)->table;

	if (*request && strcmp(request, "ports") != 0)
		return wpl_build_error(build, NULL, 0, "the l2 stage reports only its 'ports'");
	for (uint32_t port = 0; port < WPL_MAX_PORTS; port++) {
		if (!table->counts[port])
			continue;
		fprintf(out, "{\"port\":%u,\"addresses\":%u", port, table->counts[port]);
		if (table->n_words)
			fprintf(out,
			        ",\"bits\":%u,\"probes\":%u,\"expected\":%.3g,\"measured\":%.3g",
			        table->image->filters[port].n_bits, table->image->probes,
			        wpl_l2_table_expected(table, port),
			        wpl_l2_table_measure(table, port, TRIES));
		fputs("}\n", out);
	}
	return 0;
}

static const struct wpl_counter_def counters[WPL_L2_N_COUNTERS] = {
	[WPL_L2_SAME_PORT] = {"l2.same_port", "the destination is on the arrival port", true},
	[WPL_L2_NO_PORT] = {"l2.no_port", "a flood with no other port to go to", true},
	[WPL_L2_RUNT] = {"l2.runt", "shorter than an Ethernet header", true},
	[WPL_L2_FLOODED] = {"l2.flooded", "broadcast, multicast and unknown destinations", false},
	[WPL_L2_BLOOM_TESTS] = {"l2.bloom_tests", "filters asked for an address that they lack",
                                false},
	[WPL_L2_BLOOM_FALSE] = {"l2.bloom_false_positives", "those of them that said yes", false},
	[WPL_L2_BLOOM_AMBIGUOUS] = {"l2.bloom_ambiguous",
                                    "unchecked frames for which several filters said yes", false},
	[WPL_L2_LEARN_FULL] = {"l2.learn_full", "sources that found no room to be learned", false},
};

static const struct wpl_setting settings[] = {
	{"l2.lookup", "checked", "Bloom filters with an exact check; or either alone",
         "checked|bloom|exact", 0, 0},
	{"l2.false_positive_ppm", "1000", "the false positives of each filter, per million", NULL,
         1, 500000},
	{"l2.spare_addresses", "65536", "room for addresses that are added while running", NULL, 0,
         WPL_L2_MAX_ADDRESSES},
	{"l2.learn", "false", "learn the ports of source addresses", "false|true", 0, 0},
	{"l2.max_learned", "65536", "learned addresses that there is sure to be room for", NULL, 1,
         WPL_L2_MAX_ADDRESSES},
	{"l2.ageing_s", "300", "how long a learned address lasts in silence", NULL, 1, 1000000},
};

const struct wpl_module wpl_l2_module = {
	.name = "l2",
	.rank = WPL_RANK_SWITCH,
	.flags = WPL_MODULE_ETHERNET | WPL_MODULE_READS_FILES | WPL_MODULE_COMPILES_APART,
	.counters = counters,
	.n_counters = WPL_L2_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(*settings),
	.sized_by = "l2.spare_addresses or l2.max_learned",
	.compile = compile,
	.start = start,
	.release = release,
	.edit = edit,
	.report = report,
};
