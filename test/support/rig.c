/* SPDX-License-Identifier: BSD-3-Clause */

#include "support/rig.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_mbuf.h>

#include <warpline/gpu_pool.h>

#include "support/handover.h"

#define EXIT_SKIPPED 77
#define POOL_MBUFS 24575
/* Left in the pool for the packets that the engine makes. */
#define POOL_RESERVE 8192
#define BATCH 64
#define PATIENCE_S 100

static const char *engine_name;
static char folder[] = "/tmp/warpline-test-XXXXXX";
static unsigned int n_files;

static void *grow(void *array, size_t count, size_t size)
{
	/* Doubles at each power of two. */
	if (count & (count - 1))
		return array;
	array = realloc(array, (count ? 2 * count : 1) * size);
	assert_non_null(array);
	return array;
}

static void start_eal(void)
{
	static char lcores[8 * CPU_SETSIZE];
	char *args[] = {"test", "--no-huge",      "--no-pci",          "--no-shconf", "-m",
	                "512",  "--no-telemetry", "--log-level=error", "--lcores",    lcores};
	int len = snprintf(lcores, sizeof(lcores), "(0-%d)@(", RIG_WORKERS);
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			len += snprintf(lcores + len, sizeof(lcores) - len, "%d,", cpu);
	lcores[len - 1] = ')';
	if (rte_eal_init(RTE_DIM(args), args) < 0) {
		fputs("cannot start the EAL\n", stderr);
		exit(EXIT_FAILURE);
	}
}

const char *rig_init(void)
{
	struct wpl_gpu_info info = {.size = sizeof(info)};
	char why[512];

	engine_name = getenv("WARPLINE_TEST_ENGINE");
	engine_name = engine_name ? engine_name : "cpu";
	if (strcmp(engine_name, "cpu") != 0 && wpl_gpu_describe(0, &info, why, sizeof(why))) {
		printf("%s\n", why);
		exit(EXIT_SKIPPED);
	}
	start_eal();
	return engine_name;
}

uint64_t rig_seed(void)
{
	static uint64_t seed;
	static bool chosen;

	if (!chosen) {
		const char *given = getenv("WARPLINE_TEST_SEED");

		seed = given ? strtoull(given, NULL, 0)
		             : (uint64_t)time(NULL) * 1000 + getpid() % 1000;
		chosen = true;
		printf("WARPLINE_TEST_SEED=%" PRIu64 "\n", seed);
	}
	return seed;
}

/* SplitMix64. */
uint64_t rig_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15u;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
	z = (z ^ z >> 27) * 0x94d049bb133111ebu;
	return z ^ z >> 31;
}

const char *rig_data(const char *name)
{
	static char path[4096];
	const char *data = getenv("WARPLINE_TEST_DATA");

	snprintf(path, sizeof(path), "%s/%s", data ? data : "", name);
	if (!data || access(path, R_OK)) {
		print_message("WARPLINE_TEST_DATA names no folder with %s\n", name);
		skip();
	}
	return path;
}

static const char *file_path(unsigned int number)
{
	static char path[sizeof(folder) + 16];

	snprintf(path, sizeof(path), "%s/%u", folder, number);
	return path;
}

static void remove_files(void)
{
	while (n_files)
		unlink(file_path(--n_files));
	rmdir(folder);
}

const char *rig_file(const char *text)
{
	const char *path;
	FILE *file;

	if (!n_files) {
		assert_non_null(mkdtemp(folder));
		atexit(remove_files);
	}
	path = file_path(n_files++);
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
	return path;
}

int rig_ok(const struct wpl_engine *engine, int result)
{
	if (result < 0)
		fail_msg("error %d: %s", result, wpl_engine_error(engine));
	return result;
}

struct wpl_engine *rig_engine(struct wpl_engine_opts opts)
{
	struct wpl_engine *engine;

	opts.size = sizeof(opts);
	opts.engine = opts.engine ? opts.engine : engine_name;
	rig_ok(NULL, wpl_engine_create(&opts, &engine));
	rig_ok(engine, wpl_engine_set(engine, "gpu.deadline_s", RTE_STR(PATIENCE_S)));
	return engine;
}

struct rte_mempool *rig_pool(uint32_t count, uint16_t buffer_bytes)
{
	static unsigned int serial;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "rig%u", serial++);
	pool = rte_pktmbuf_pool_create(name, count, 0, 0, buffer_bytes, SOCKET_ID_ANY);
	assert_non_null(pool);
	handover_show_pool(pool);
	return pool;
}

struct rig *rig_create_with(struct wpl_engine_opts opts, const char *const *settings)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	assert_non_null(rig);
	rig->engine = rig_engine(opts);
	for (; settings && *settings; settings += 2)
		rig_ok(rig->engine, wpl_engine_set(rig->engine, settings[0], settings[1]));
	rig->pool = rig_pool(POOL_MBUFS, RTE_MBUF_DEFAULT_BUF_SIZE);
	rig_ok(rig->engine, wpl_engine_add_pool(rig->engine, rig->pool));
	return rig;
}

struct rig *rig_create(const struct wpl_catalog *catalog, const char *const *settings)
{
	return rig_create_with((struct wpl_engine_opts){.ordered = true, .catalog = catalog},
	                       settings);
}

static void forget_run(struct rig *rig)
{
	while (rig->n_outputs)
		free(rig->outputs[--rig->n_outputs].bytes);
	while (rig->n_events)
		free(rig->events[--rig->n_events]);
}

void rig_check_totals(struct wpl_engine *engine)
{
	struct wpl_counter counters[512];
	int count = rig_ok(engine, wpl_engine_counters(engine, counters, RTE_DIM(counters)));
	uint64_t left = rig_counter(engine, "forwarded");

	for (int i = 0; i < count; i++)
		left += counters[i].kind == WPL_COUNTER_DROPPED ? counters[i].value : 0;
	assert_int_equal(rig_counter(engine, "received"), left);
}

void rig_destroy(struct rig *rig)
{
	if (rig->started)
		rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	rig_check_totals(rig->engine);
	wpl_engine_destroy(rig->engine);
	assert_int_equal(rte_mempool_in_use_count(rig->pool), 0);
	rte_mempool_free(rig->pool);
	forget_run(rig);
	free(rig->outputs);
	free(rig->events);
	free(rig);
}

void rig_load(struct wpl_engine *engine, const char *stage, const char *arg)
{
	rig_ok(engine, wpl_engine_load(engine, stage, &arg, arg != NULL));
}

uint64_t rig_counter(struct wpl_engine *engine, const char *name)
{
	struct wpl_counter counters[512];
	int count = rig_ok(engine, wpl_engine_counters(engine, counters, RTE_DIM(counters)));

	for (int i = 0; i < count; i++)
		if (!strcmp(counters[i].name, name))
			return counters[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

struct rte_mbuf *rig_mbuf(struct rte_mempool *pool, const uint8_t *bytes, uint32_t len)
{
	struct rte_mbuf *first = rte_pktmbuf_alloc(pool);

	for (struct rte_mbuf *last = first; last; first->nb_segs += last != NULL) {
		last->data_len = (uint16_t)RTE_MIN(len - first->pkt_len,
		                                   (uint32_t)rte_pktmbuf_tailroom(last));
		first->pkt_len += last->data_len;
		if (first->pkt_len == len) {
			rig_ok(NULL, wpl_mbuf_write(first, 0, len, bytes));
			return first;
		}
		last = last->next = rte_pktmbuf_alloc(pool);
	}
	rte_pktmbuf_free(first);
	return NULL;
}

void rig_start(struct rig *rig)
{
	unsigned int lcores[RIG_WORKERS];

	for (unsigned int i = 0; i < RIG_WORKERS; i++)
		lcores[i] = i + 1;
	if (!rig->started)
		rig_ok(rig->engine, wpl_engine_start(rig->engine, lcores, rig->workers));
	rig->started = true;
}

static void keep_event(void *user, const char *json, size_t len)
{
	struct rig *rig = user;

	rig->events = grow(rig->events, rig->n_events, sizeof(*rig->events));
	rig->events[rig->n_events++] = strndup(json, len);
}

void rig_keep(struct rig *rig, const struct wpl_result *result)
{
	struct rig_output output = {*result, malloc(result->mbuf->pkt_len + 1),
	                            result->mbuf->pkt_len};

	assert_non_null(output.bytes);
	rig_ok(NULL, wpl_mbuf_read(result->mbuf, 0, output.len, output.bytes));
	rte_pktmbuf_free(result->mbuf);
	output.result.mbuf = NULL;
	rig->outputs = grow(rig->outputs, rig->n_outputs, sizeof(output));
	rig->outputs[rig->n_outputs++] = output;
}

void rig_take_events(struct rig *rig)
{
	rig_ok(rig->engine, wpl_engine_poll_events(rig->engine, keep_event, rig));
}

/* Keep the results that are ready, and return whether there were any. */
static bool take_results(struct rig *rig, time_t deadline)
{
	struct wpl_result results[BATCH];
	int count;

	rig_ok(rig->engine, wpl_engine_flush(rig->engine, 0));
	count = rig_ok(rig->engine, wpl_engine_collect(rig->engine, 0, results, BATCH));
	if (!count) {
		rig_ok(rig->engine, wpl_engine_check(rig->engine));
		assert_true(time(NULL) < deadline);
		sched_yield();
		return false;
	}
	for (int i = 0; i < count; i++)
		rig_keep(rig, &results[i]);
	rig_take_events(rig);
	return true;
}

static void await_results(struct rig *rig)
{
	time_t deadline = time(NULL) + PATIENCE_S;

	while (!take_results(rig, deadline))
		continue;
}

void rig_submit(struct rig *rig, struct wpl_input input)
{
	time_t deadline;

	rig_start(rig);
	deadline = time(NULL) + PATIENCE_S;
	while (!rig_ok(rig->engine, wpl_engine_submit(rig->engine, 0, &input, 1)))
		if (take_results(rig, deadline))
			deadline = time(NULL) + PATIENCE_S;
}

void rig_finish(struct rig *rig)
{
	while (wpl_engine_pending(rig->engine, 0))
		await_results(rig);
}

static uint32_t link_of(const struct rig_packet *packet)
{
	return packet->link ? packet->link & ~RIG_LINK_NULL : WPL_LINK_ETHERNET;
}

void rig_run(struct rig *rig, const struct rig_packet *packets, uint32_t count)
{
	forget_run(rig);
	/* Before the start, so that the kernel begins on the chain that it will use. */
	if (count)
		rig_ok(rig->engine, wpl_engine_add_link(rig->engine, link_of(packets)));
	rig_start(rig);
	for (uint32_t i = 0; i < count; i++) {
		const struct rig_packet *packet = &packets[i];
		struct wpl_input input = {
			.time_ns = packet->time_ns,
			.wire_len = packet->wire_len,
			.link = link_of(packet),
			.port = packet->port,
		};

		if (i && packet->link != packet[-1].link)
			rig_ok(rig->engine, wpl_engine_add_link(rig->engine, input.link));
		while (rte_mempool_avail_count(rig->pool) < POOL_RESERVE)
			await_results(rig);
		input.mbuf = rig_mbuf(rig->pool, packet->bytes, packet->len);
		assert_non_null(input.mbuf);
		rig_submit(rig, input);
	}
	rig_finish(rig);
}
