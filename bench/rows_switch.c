/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the switches: OpenFlow tables, changes to them, and L2 forwarding. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exits.h"
#include "flowset.h"
#include "sweep.h"
#include "util.h"

#define MOST_ENTRIES 1000000u
#define USUAL_PATTERNS 64u
#define MBUF_BYTES 384u
/* So many flows are added, and then deleted, over and over. */
#define CHANGING_FLOWS 32768u
#define CHANGES_PER_CALL 512u

/* A table in a file, and a frame for each of its entries. */
struct table {
	struct traffic traffic;
	struct flowset set;
	uint32_t entries;
	char name[32];
	char path[32];
	const char *args[1];
	FILE *file;
};

/* What goes on beside a replay. */
struct company {
	struct exits *exits;
	const char **commands; /* NULL: no changes */
	struct wpl_engine *engine;
	pthread_t thread;
	double changes_per_s;
	char error[256];
	bool stop;
};

static uint32_t count_entries(const struct options *options)
{
	return (uint32_t)RTE_MIN(options->workload_bytes / 1000, (uint64_t)MOST_ENTRIES);
}

static void table_open(struct table *table, const struct options *options)
{
	int fd = memfd_create("table", MFD_CLOEXEC);

	*table = (struct table){.entries = count_entries(options), .args = {table->path}};
	table->traffic = (struct traffic){.name = table->name, .verdicts_known = true};
	table->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!table->file)
		die(EXIT_FAILED, "cannot make a table's file: %s", strerror(errno));
	snprintf(table->path, sizeof(table->path), "/proc/self/fd/%d", fd);
}

static void table_finish(struct table *table, const struct options *options)
{
	if (fflush(table->file))
		die(EXIT_FAILED, "cannot write a table's file: %s", strerror(errno));
	traffic_plan(&table->traffic, options, 0);
	table->traffic.mbuf_bytes = MBUF_BYTES;
}

static void table_close(struct table *table, const struct bench *bench)
{
	traffic_free(&table->traffic, bench);
	fclose(table->file);
}

static void *keep_changing(void *opaque)
{
	struct company *company = opaque;
	uint64_t done = 0;
	double start = now_s();

	for (; !__atomic_load_n(&company->stop, __ATOMIC_RELAXED); done += CHANGES_PER_CALL) {
		if (wpl_engine_edit(company->engine, "openflow",
		                    company->commands + done % (2 * (uint64_t)CHANGING_FLOWS),
		                    CHANGES_PER_CALL)) {
			snprintf(company->error, sizeof(company->error), "%s",
			         wpl_engine_error(company->engine));
			break;
		}
		sched_yield(); /* to the main thread, which shares the core and the engine's lock */
	}
	company->changes_per_s = (double)done / (now_s() - start);
	return NULL;
}

static void accompany(void *user, enum trial_phase phase, const struct trial *trial)
{
	struct company *company = user;

	if (phase == TRIAL_CREATED) {
		company->exits =
			exits_attach(trial->engine, trial->workload, trial->port, trial->result);
	} else if (phase == TRIAL_DESTROYED) {
		exits_close(company->exits, trial->result);
	} else if (phase == TRIAL_STARTED && company->commands) {
		company->engine = trial->engine;
		company->stop = false;
		if (pthread_create(&company->thread, NULL, keep_changing, company))
			die(EXIT_FAILED, "cannot start a thread");
	} else if (company->commands) {
		__atomic_store_n(&company->stop, true, __ATOMIC_RELAXED);
		pthread_join(company->thread, NULL);
		if (*company->error)
			result_fail(trial->result, "%s", company->error);
		result_figure(trial->result, "changes_per_s", company->changes_per_s);
	}
}

static void measure(const struct bench *bench, const char *row, const char *stage,
                    struct table *table, struct chain chain, const char **commands)
{
	struct company company = {.commands = commands};

	if (!options_has_row(bench->options, row))
		return;
	chain.stages[0] = (struct stage){stage, table->args, 1};
	chain.accompany = accompany;
	chain.user = &company;
	sweep(bench, row, &table->traffic, &chain);
	sweep_cpu(bench, row, &table->traffic, &chain, false);
}

static void make_flows(struct table *table, const struct options *options, uint32_t patterns)
{
	table_open(table, options);
	snprintf(table->name, sizeof(table->name), "%uk/%u", table->entries / 1000, patterns);
	flowset_invent(&table->set, patterns, options->seed);
	for (uint32_t i = 0; i < table->entries; i++) {
		flowset_write(&table->set, i, table->file);
		fprintf(table->file, ",actions=output:%u\n", exit_of(i) + 1);
		flowset_frame(&table->set, i, &table->traffic.frames);
	}
	table_finish(table, options);
}

static void run_changes(const struct bench *bench, struct table *table)
{
	const char **commands = allocate(2 * (size_t)CHANGING_FLOWS, sizeof(*commands));
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	for (uint32_t i = 0; out && i < 2 * CHANGING_FLOWS; i++) {
		fputs(i < CHANGING_FLOWS ? "add " : "delete_strict ", out);
		flowset_write(&table->set, table->entries + i % CHANGING_FLOWS, out);
		fputs(i < CHANGING_FLOWS ? ",actions=output:2" : "", out);
		fputc(0, out);
	}
	if (!out || fclose(out))
		die(EXIT_FAILED, "out of memory");
	for (uint32_t i = 0; i < 2 * CHANGING_FLOWS; i++)
		commands[i] = i ? commands[i - 1] + strlen(commands[i - 1]) + 1 : text;
	measure(bench, "changes", "openflow", table, (struct chain){0}, commands);
	free(commands);
	free(text);
}

static void run_openflow(const struct bench *bench, struct table *table)
{
	const struct options *options = bench->options;

	if (options_has_row(options, "openflow") || options_has_row(options, "changes")) {
		make_flows(table, options, USUAL_PATTERNS);
		measure(bench, "openflow", "openflow", table, (struct chain){0}, NULL);
		run_changes(bench, table);
		table_close(table, bench);
	}
	for (uint32_t n = 1; n <= MAX_PATTERNS && options_has_row(options, "patterns"); n *= 4) {
		make_flows(table, options, n);
		measure(bench, "patterns", "openflow", table, (struct chain){0}, NULL);
		table_close(table, bench);
	}
}

static void add_false_rate(struct wpl_engine *engine __rte_unused,
                           const struct workload *workload __rte_unused, struct result *result)
{
	uint64_t tests = result_counter(result, "l2.bloom_tests");

	if (tests)
		result_figure(result, "false_positive_ppm",
		              1e6 * (double)result_counter(result, "l2.bloom_false_positives") /
		                      (double)tests);
}

static void run_l2(const struct bench *bench, struct table *table)
{
	static const char *const lookups[] = {"checked", "exact"};

	table_open(table, bench->options);
	flowset_invent(&table->set, 1, bench->options->seed);
	for (uint32_t i = 0; i < table->entries; i++) {
		struct frames *frames = &table->traffic.frames;
		/* An odd factor maps the numbers below 2^40 to each other, so none is drawn twice.
		 */
		uint64_t mac =
			0x020000000000 | ((i + bench->options->seed) * 0x9e3779b97 & 0xffffffffff);

		mac_write(mac, table->file);
		fprintf(table->file, " %u\n", exit_of(i));
		flowset_frame(&table->set, i, frames);
		mac_store(mac, frames->bytes + frames->list[i].offset);
	}
	table_finish(table, bench->options);
	for (uint32_t i = 0; i < RTE_DIM(lookups); i++) {
		const char *settings[] = {"l2.lookup", lookups[i], NULL};

		snprintf(table->name, sizeof(table->name), "%uk/%s", table->entries / 1000,
		         lookups[i]);
		measure(bench, "l2", "l2", table,
		        (struct chain){.settings = settings, .conclude = add_false_rate}, NULL);
	}
	table_close(table, bench);
}

/* The tables are large, so each is made only when its turn comes. */
static void *prepare(const struct options *options, uint64_t *memory)
{
	struct traffic model = {.frames = {.count = count_entries(options), .n_bytes = 1}};

	traffic_plan(&model, options, 0);
	*memory = workload_memory((uint64_t)model.copies * model.frames.count, MBUF_BYTES);
	return allocate(1, sizeof(struct table));
}

static void run(void *table, const struct bench *bench)
{
	run_openflow(bench, table);
	if (options_has_row(bench->options, "l2"))
		run_l2(bench, table);
	free(table);
}

#define ROWS "openflow,changes,patterns,l2"

const struct row_group switch_rows = {ROWS, ROWS, prepare, run};
