/* SPDX-License-Identifier: BSD-3-Clause */

#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_common.h>

#include <warpline/warpline.h>

#include "rows.h"
#include "util.h"

#define DEFAULT_CORES 12u
#define MAX_CORES 127
#define ROWS_WITH_RULES "ids,suricata,worst,overload,endurance," CHAIN_ROWS "," PLOT_ROWS
#define MEGABYTE UINT64_C(1000000)

static const char help[] =
	"usage: warpline-bench [OPTION]...        rates and latency, beside their limits and "
	"peers\n"
	"       warpline-bench soak [OPTION]...   check every verdict of a long run\n"
	"\n"
	"A LIST has commas. Every combination of --lanes, --cores and --set values is run.\n"
	"\n"
	"  --rows LIST        of those below; for soak, of headers,payload (default: all\n"
	"                     that apply)\n"
	"  --engine NAME      auto (default), gpu, gpu-streams or cpu\n"
	"  --lanes LIST       default: one for each core\n"
	"  --cores LIST       default: one for each lane, at most 12\n"
	"  --set KEY=LIST     a tunable of the engine; repeatable. In a value, + is a comma\n"
	"  --json FILE        also write the results there\n"
	"  --resume           keep what that file has, and measure the rest\n"
	"  --profile          also show the time of each step, for a slice or a job\n"
	"  --no-huge          leave hugepages alone even if enough are free\n"
	"  --seed N           of the synthetic rules and traffic (1)\n"
	"\n"
	"  --seconds S        of each run (3; for a point on a plot, 0.5)\n"
	"  --runs N           of which the median is shown (3; for a point, 1)\n"
	"  --classbench DIR   ClassBench files, in place of synthetic rules\n"
	"  --sets LIST        which of them (acl3_10k,fw1_10k,ipc1_10k)\n"
	"  --pace MPPS        offered in the latency row (1)\n"
	"  --steer HOW        hash, even, or auto (default): even if the hash is lopsided\n"
	"  --megabytes N      least size of the payload and capture workloads (1000)\n"
	"  --mbuf-size N      buffer of each mbuf, headroom included (2176)\n"
	"  --capture FILE     traffic of the rows on streams, the IDS and the full chain, and\n"
	"                     of the plots (repeatable); or of the custom row\n"
	"  --filter EXPR      its filter\n"
	"  --firewall FILE    its rules\n"
	"  --fresh            give its packets new addresses on each pass\n"
	"  --flows N          live in the flows row; the table's size in other rows (1e7)\n"
	"  --ids PATH         rules of the IDS, in place of synthetic ones; repeatable\n"
	"  --strings N        in the strings row; also the most synthetic IDS rules (200000)\n"
	"  --suricata FILE    Suricata's configuration for its row (bench/suricata.yaml)\n"
	"\n"
	"  --packets N        of each soak row (1e9)\n"
	"  --plant FAULT      drop, pass, order or leak: one fault that the soak must find\n";

static double number(const char *option, const char *text, double min, double max)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= min && value <= max))
		die(EXIT_USAGE, "--%s takes a number from %g to %g, not '%s'", option, min, max,
		    text);
	return value;
}

static uint64_t whole(const char *option, const char *text, double min, double max)
{
	double value = number(option, text, min, max);

	if (value != (double)(uint64_t)value)
		die(EXIT_USAGE, "--%s takes a whole number, not '%s'", option, text);
	return (uint64_t)value;
}

/* `choices` has commas between its words. */
static const char *word(const char *option, const char *text, const char *choices)
{
	if (!is_among(text, choices))
		die(EXIT_USAGE, "--%s takes one of %s, not '%s'", option, choices, text);
	return text;
}

static void append(const char *option, char *item, struct list *list)
{
	if (list->count == MAX_ITEMS)
		die(EXIT_USAGE, "--%s takes at most %d values", option, MAX_ITEMS);
	list->items[list->count++] = item;
}

static void split(const char *option, char *text, struct list *list)
{
	for (list->count = 0; text;)
		append(option, strsep(&text, ","), list);
}

static uint32_t largest(const char *option, const struct list *list, uint32_t limit)
{
	uint32_t max = 0;

	for (uint32_t i = 0; i < list->count; i++)
		max = RTE_MAX(max, (uint32_t)whole(option, list->items[i], 1, limit));
	return max;
}

static void add_setting(struct options *options, char *text)
{
	if (!strchr(text, '='))
		die(EXIT_USAGE, "--set takes KEY=VALUE, not '%s'", text);
	if (options->n_settings == MAX_SETTINGS)
		die(EXIT_USAGE, "--set may be given %d times at most", MAX_SETTINGS);
	options->settings[options->n_settings].key = strsep(&text, "=");

	struct list *values = &options->settings[options->n_settings++].values;

	split("set", text, values);
	for (uint32_t i = 0; i < values->count; i++) {
		for (char *plus; (plus = strchr(values->items[i], '+'));)
			*plus = ',';
	}
}

static const struct option known[] = {
	{"capture", required_argument, NULL, 'c'},   {"classbench", required_argument, NULL, 'b'},
	{"cores", required_argument, NULL, 'C'},     {"engine", required_argument, NULL, 'e'},
	{"filter", required_argument, NULL, 'f'},    {"firewall", required_argument, NULL, 'w'},
	{"fresh", no_argument, NULL, 'F'},           {"help", no_argument, NULL, 'h'},
	{"json", required_argument, NULL, 'j'},      {"lanes", required_argument, NULL, 'L'},
	{"mbuf-size", required_argument, NULL, 'M'}, {"megabytes", required_argument, NULL, 'm'},
	{"no-huge", no_argument, NULL, 'H'},         {"profile", no_argument, NULL, 'O'},
	{"pace", required_argument, NULL, 'p'},      {"packets", required_argument, NULL, 'n'},
	{"plant", required_argument, NULL, 'P'},     {"resume", no_argument, NULL, 'U'},
	{"rows", required_argument, NULL, 'R'},      {"runs", required_argument, NULL, 'r'},
	{"seconds", required_argument, NULL, 's'},   {"seed", required_argument, NULL, 'd'},
	{"set", required_argument, NULL, 'S'},       {"sets", required_argument, NULL, 'B'},
	{"flows", required_argument, NULL, 'l'},     {"ids", required_argument, NULL, 'i'},
	{"strings", required_argument, NULL, 'g'},   {"suricata", required_argument, NULL, 'u'},
	{"steer", required_argument, NULL, 't'},     {0},
};

static void take(struct options *options, int letter, const char *name, char *text)
{
	switch (letter) {
	case 'B':
		split(name, text, &options->sets);
		break;
	case 'C':
		split(name, text, &options->cores);
		break;
	case 'F':
		options->fresh = true;
		break;
	case 'O':
		options->profile = true;
		break;
	case 'H':
		options->no_huge = true;
		break;
	case 'L':
		split(name, text, &options->lanes);
		break;
	case 'M':
		options->mbuf_bytes = (uint32_t)whole(name, text, 256, UINT16_MAX);
		break;
	case 'P':
		options->plant = word(name, text, "drop,pass,order,leak");
		break;
	case 'R':
		split(name, text, &options->rows);
		break;
	case 'S':
		add_setting(options, text);
		break;
	case 'U':
		options->resume = true;
		break;
	case 'b':
		options->classbench = text;
		break;
	case 'c':
		append(name, text, &options->captures);
		break;
	case 'd':
		options->seed = whole(name, text, 0, UINT32_MAX);
		break;
	case 'e':
		options->engine = word(name, text, "auto,gpu,gpu-streams,cpu");
		break;
	case 'f':
		options->filter = text;
		break;
	case 'g':
		options->strings = (uint32_t)whole(name, text, 1, 1e6);
		break;
	case 'i':
		append(name, text, &options->ids);
		break;
	case 'l':
		options->flows = (uint32_t)whole(name, text, 1000, 25e6);
		break;
	case 'u':
		options->suricata = text;
		break;
	case 'j':
		options->json = text;
		break;
	case 'm':
		options->workload_bytes = whole(name, text, 1, 65536) * MEGABYTE;
		break;
	case 'n':
		options->packets = whole(name, text, 1, 1e14);
		break;
	case 'p':
		options->pace_mpps = number(name, text, 0.001, 1000);
		break;
	case 'r':
		options->point_runs = options->runs = (uint32_t)whole(name, text, 1, MAX_RUNS);
		break;
	case 's':
		options->point_seconds = options->seconds = number(name, text, 0.01, 600);
		break;
	case 't':
		options->steer = word(name, text, "auto,hash,even");
		break;
	case 'w':
		options->firewall = text;
		break;
	case 'h':
		printf("%s\nThe rows: %s\n", help, rows_names(false));
		exit(0);
	default:
		die(EXIT_USAGE, "--help lists the options");
	}
}

static void complete_rows(struct options *options)
{
	static char *standard_rows; /* the list points into it */
	static char custom_row[] = "custom";
	static char soak_rows[] = "headers,payload";
	static char ids_row[] = "ids";
	bool rules = options->filter || options->firewall;
	bool custom = rules || options->captures.count;
	char *all_rows = rows_names(false);

	standard_rows = rows_names(true);
	if (!options->rows.count)
		split("rows",
		      options->soak        ? soak_rows
		      : options->ids.count ? ids_row
		      : custom             ? custom_row
		                           : standard_rows,
		      &options->rows);
	for (uint32_t i = 0; i < options->rows.count; i++)
		word("rows", options->rows.items[i], options->soak ? "headers,payload" : all_rows);
	free(all_rows);
	if (rules && !options_has_row(options, "custom"))
		die(EXIT_USAGE, "--filter and --firewall are for the custom row");
	if (!custom && options_has_row(options, "custom"))
		die(EXIT_USAGE, "the custom row needs --capture, --filter or --firewall");
	if (options->captures.count &&
	    !options_has_row(options, "custom,streams,strings,alerts," ROWS_WITH_RULES))
		die(EXIT_USAGE,
		    "--capture is for the rows custom,streams,strings,alerts," ROWS_WITH_RULES);
	if (options->ids.count && !options_has_row(options, ROWS_WITH_RULES))
		die(EXIT_USAGE, "--ids is for the rows " ROWS_WITH_RULES);
	if (options_has_row(options, "suricata") &&
	    !(options->captures.count && options->ids.count))
		die(EXIT_USAGE, "the suricata row needs --capture and --ids");
	if (options_has_row(options, "suricata") && access(options->suricata, R_OK))
		die(EXIT_USAGE, "cannot read %s: name Suricata's configuration with --suricata",
		    options->suricata);
}

static void complete(struct options *options)
{
	static char standard_sets[] = "acl3_10k,fw1_10k,ipc1_10k";
	static char synthetic_set[] = "synthetic";

	complete_rows(options);
	if (options->sets.count && !options->classbench)
		die(EXIT_USAGE, "--sets needs --classbench DIR");
	if (options->resume && !options->json)
		die(EXIT_USAGE, "--resume needs --json FILE");
	if (options->plant && !options->soak)
		die(EXIT_USAGE, "--plant is for 'warpline-bench soak'");
	if (!options->sets.count)
		split("sets", options->classbench ? standard_sets : synthetic_set, &options->sets);
	options->max_cores = largest("cores", &options->cores, MAX_CORES);
	options->max_cores = options->max_cores ? options->max_cores : options->default_cores;
	options->max_lanes = largest("lanes", &options->lanes, WPL_MAX_LANES);
	if (!options->max_lanes)
		options->max_lanes = RTE_MIN(options->max_cores, (uint32_t)WPL_MAX_LANES);
}

void options_parse(struct options *options, int argc, char **argv, uint32_t cpus)
{
	int letter;
	int index = 0;

	*options = (struct options){
		.default_cores = RTE_MIN(cpus, DEFAULT_CORES),
		.engine = "auto",
		.steer = "auto",
		.seconds = 3,
		.point_seconds = 0.5,
		.pace_mpps = 1,
		.packets = 1000000000,
		.seed = 1,
		.runs = 3,
		.point_runs = 1,
		.flows = 10000000,
		.strings = 200000,
		.suricata = "bench/suricata.yaml",
		.workload_bytes = 1000 * MEGABYTE,
		.mbuf_bytes = 2176,
	};
	while ((letter = getopt_long(argc, argv, "h", known, &index)) != -1)
		take(options, letter, known[index].name, optarg);
	options->soak = optind < argc && strcmp(argv[optind], "soak") == 0;
	if (optind + options->soak < argc)
		die(EXIT_USAGE, "'%s' is no option: --help lists them",
		    argv[optind + options->soak]);
	optind = 1;
	complete(options);
}

bool options_has_row(const struct options *options, const char *rows)
{
	for (uint32_t i = 0; i < options->rows.count; i++) {
		if (is_among(options->rows.items[i], rows))
			return true;
	}
	return false;
}

/* Take the lowest digit off `index`, in the base of the list's length. */
static const char *pick(const struct list *list, uint32_t *index)
{
	if (!list->count)
		return "0";

	const char *item = list->items[*index % list->count];

	*index /= list->count;
	return item;
}

bool options_variant(const struct options *options, uint32_t index, struct variant *variant)
{
	*variant = (struct variant){.engine = options->engine};
	for (uint32_t i = options->n_settings; i-- > 0;)
		variant->values[i] = pick(&options->settings[i].values, &index);
	variant->cores = (uint32_t)strtod(pick(&options->cores, &index), NULL);
	variant->lanes = (uint32_t)strtod(pick(&options->lanes, &index), NULL);
	if (!variant->cores)
		variant->cores = variant->lanes ? RTE_MIN(variant->lanes, options->default_cores)
		                                : options->default_cores;
	if (!variant->lanes)
		variant->lanes = RTE_MIN(variant->cores, options->max_lanes);
	return index == 0;
}
