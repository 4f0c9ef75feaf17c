/* SPDX-License-Identifier: BSD-3-Clause */

#include "endurance.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rte_cycles.h>
#include <rte_hash_crc.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#ifdef WPL_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

#include "browsing.h"
#include "core/engine.h"
#include "signatures.h"
#include "util.h"

/* Longer than any flow's timeout, and than ET Open's longest threshold, of an hour. */
#define PAUSE_S 7200u
#define RELOAD_REST_S 0.1
#define EVENTS_EVERY_S 0.0002
/* The first and the last are not compared: a flow that expires raises alerts in the next pass. */
#define LEAST_PASSES 4u
#define LEAST_ROUNDS 4u
#define PATIENCE_S 120
#define MIB 1048576.0
#define GROWTH_MIB 1

enum memory {
	MEMORY_HOST,
	MEMORY_GPU,
	MEMORY_CARD, /* with other processes, and what CUDA's pool keeps in steps of 32 MiB */
	N_MEMORIES
};

/* The alerts of one pass. */
struct tally {
	uint64_t count;
	uint64_t digest; /* whatever their order */
};

struct endurance {
	struct result result;
	const struct machine *machine;
	const struct chain *chain;
	const struct trial *trial;
	double pass_s;
	time_t start_s;
	pthread_t reader;
	pthread_t reloader;
	bool reading;
	bool reloading;

	uint64_t *counting_sids;
	struct tally *tallies;
	uint32_t n_tallies;

	uint64_t (*in_use)[N_MEMORIES]; /* after each round of reloads */
	uint32_t rounds;
	char error[256];
};

static time_t time_of(const char *json)
{
	struct tm date = {0};
	const char *rest = strptime(json, "{\"timestamp\":\"%Y-%m-%dT%H:%M:%S", &date);

	if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &date))
		die(EXIT_FAILED, "an event has no timestamp: %s", json);

	long offset_s = date.tm_gmtoff;

	return timegm(&date) - offset_s;
}

static bool counts_across_flows(const struct endurance *run, uint64_t sid)
{
	const uint64_t *listed = run->counting_sids;

	while (*listed && *listed != sid)
		listed++;
	return *listed;
}

/*
 * An alert is known by its text from the addresses to the signature's number. Live flows are in no
 * order, so where a threshold picks one of them, only the number counts.
 */
static void tally_alert(void *user, const char *json, size_t len __rte_unused)
{
	static const char type[] = "\"event_type\":\"alert\"", last[] = "\"signature_id\":";
	struct endurance *run = user;
	const char *from = strstr(json, type), *to = from ? strstr(from, last) : NULL;

	if (!to)
		return;
	if (counts_across_flows(run, strtoull(to + strlen(last), NULL, 10)))
		from = to;

	double since_s = (double)(time_of(json) - run->start_s);
	uint32_t pass = (uint32_t)((since_s + PAUSE_S / 2.0) / (PAUSE_S + run->pass_s));

	for (; run->n_tallies <= pass; run->n_tallies++) {
		run->tallies = reallocate(run->tallies, run->n_tallies + 1, sizeof(*run->tallies));
		run->tallies[run->n_tallies] = (struct tally){0, 0};
	}
	run->tallies[pass].count++;
	run->tallies[pass].digest +=
		mix(rte_hash_crc(from, (uint32_t)(to - from + strcspn(to, ",")), 0));
}

static void *read_events(void *argument)
{
	struct endurance *run = argument;

	while (__atomic_load_n(&run->reading, __ATOMIC_RELAXED))
		if (wpl_engine_poll_events(run->trial->engine, tally_alert, run) <= 0)
			sleep_s(EVENTS_EVERY_S);
	return NULL;
}

/* What has been allocated, not what is resident: tables are touched bit by bit. */
static uint64_t host_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();
	uint64_t bytes = heap.uordblks + heap.hblkhd;

	for (unsigned int i = 0; i < rte_socket_count(); i++) {
		struct rte_malloc_socket_stats eal;

		if (!rte_malloc_get_socket_stats(rte_socket_id_by_idx(i), &eal))
			bytes += eal.heap_allocsz_bytes;
	}
	return bytes;
}

static uint64_t card_bytes(const struct machine *machine)
{
	size_t vacant = 0, total = 0;

#ifdef WPL_HAVE_CUDA
	if (machine->device && (cudaSetDevice((int)machine->gpu_index) != cudaSuccess ||
	                        cudaMemGetInfo(&vacant, &total) != cudaSuccess))
		return 0;
#else
	(void)machine;
#endif
	return total - vacant;
}

static int reload_all(const struct chain *chain, struct wpl_engine *engine)
{
	int error = wpl_engine_load(engine, "filter", &chain->filter, 1);

	if (!error)
		error = wpl_engine_load(engine, "firewall", &chain->firewall, 1);
	for (const struct stage *stage = chain->stages;
	     !error && stage < chain->stages + MAX_STAGES && stage->name; stage++)
		if (stage->n_args)
			error = wpl_engine_load(engine, stage->name, stage->args, stage->n_args);
	return error;
}

static void *reload_rules(void *argument)
{
	struct endurance *run = argument;
	struct wpl_engine *engine = run->trial->engine;

	while (__atomic_load_n(&run->reloading, __ATOMIC_RELAXED)) {
		int error = reload_all(run->chain, engine);

		sleep_s(RELOAD_REST_S);
		if (error || wpl_engine_check(engine)) {
			snprintf(run->error, sizeof(run->error), "%s", wpl_engine_error(engine));
			break;
		}
		run->in_use = reallocate(run->in_use, run->rounds + 1, sizeof(*run->in_use));
		run->in_use[run->rounds][MEMORY_HOST] = host_bytes();
		run->in_use[run->rounds][MEMORY_GPU] =
			__atomic_load_n(&engine->device->allocated_bytes, __ATOMIC_RELAXED);
		run->in_use[run->rounds][MEMORY_CARD] = card_bytes(run->machine);
		__atomic_store_n(&run->rounds, run->rounds + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* However short a run is asked for, there must be something to compare. */
static void await_enough(const struct endurance *run)
{
	const struct trial *trial = run->trial;
	double end_s = now_s() + PATIENCE_S;

	while (replay_totals(trial->replay).returned <
	               LEAST_PASSES * (uint64_t)trial->workload->count ||
	       __atomic_load_n(&run->rounds, __ATOMIC_RELAXED) < LEAST_ROUNDS)
		if (now_s() > end_s || !trial_wait(trial->engine, 0.02, trial->result))
			break;
}

static void check_alerts(const struct endurance *run, struct result *result)
{
	uint32_t passes = (uint32_t)result->passes;

	result_figure(result, "passes", passes);
	if (passes < LEAST_PASSES || run->n_tallies + 1 < passes || !run->tallies[1].count) {
		result_fail(result,
		            "too few passes had alerts: run longer, or with rules that fire");
		return;
	}

	const struct tally *first = &run->tallies[1];

	result_figure(result, "alerts in each pass", (double)first->count);
	for (uint32_t pass = 2; pass + 1 < passes; pass++) {
		const struct tally *tally = &run->tallies[pass];

		if (tally->count != first->count || tally->digest != first->digest)
			result_fail(result,
			            "the %" PRIu64 " alerts of pass %u are not the %" PRIu64
			            " of pass 2",
			            tally->count, pass + 1, first->count);
	}
}

/* The least in a quarter of the rounds, since old rules may linger for a moment. */
static double least_mib(const struct endurance *run, enum memory memory, uint32_t quarter)
{
	uint64_t least = UINT64_MAX;

	for (uint32_t i = run->rounds * quarter / 4; i < run->rounds * (quarter + 1) / 4; i++)
		least = RTE_MIN(least, run->in_use[i][memory]);
	return (double)least / MIB;
}

static void check_memory(const struct endurance *run, struct result *result)
{
	static const char *const names[N_MEMORIES] = {"host MiB gained", "GPU MiB gained",
	                                              "MiB gained by the whole card"};

	result_figure(result, "rounds of reloads", run->rounds);
	if (run->error[0] || run->rounds < LEAST_ROUNDS) {
		result_fail(result, "%s",
		            run->error[0] ? run->error : "too few reloads: run longer");
		return;
	}
	for (enum memory memory = 0; memory < N_MEMORIES; memory++) {
		double gained = least_mib(run, memory, 3) - least_mib(run, memory, 1);

		if (run->in_use[0][memory])
			result_figure(result, names[memory], gained);
		if (gained > GROWTH_MIB && memory != MEMORY_CARD)
			result_fail(result, "%.1f %s", gained, names[memory]);
	}
}

static void stop_reading(struct endurance *run)
{
	__atomic_store_n(&run->reading, false, __ATOMIC_RELAXED);
	pthread_join(run->reader, NULL);
}

/* It is called only if something was measured. */
static void conclude(struct wpl_engine *engine, const struct workload *workload __rte_unused,
                     struct result *result)
{
	struct endurance *run = container_of(result, struct endurance, result);

	stop_reading(run);
	wpl_engine_poll_events(engine, tally_alert, run);
	check_alerts(run, result);
	check_memory(run, result);
	result_figure(result, "flows opened", (double)result_counter(result, "flow.opened"));
	browsing_show_skipped(result);
}

static void accompany(void *user, enum trial_phase phase, const struct trial *trial)
{
	struct endurance *run = user;

	if (phase == TRIAL_CREATED) {
		run->trial = trial;
		run->start_s = (time_t)(replay_time_ns(trial->replay, 0) / NS_PER_S);
	} else if (phase == TRIAL_STARTED) {
		run->reading = run->reloading = true;
		if (pthread_create(&run->reader, NULL, read_events, run) ||
		    pthread_create(&run->reloader, NULL, reload_rules, run))
			die(EXIT_FAILED, "cannot start a thread");
	} else if (phase == TRIAL_MEASURED) {
		await_enough(run);
		__atomic_store_n(&run->reloading, false, __ATOMIC_RELAXED);
		watchdog(PATIENCE_S);
		pthread_join(run->reloader, NULL);
		if (!trial->result->runs)
			stop_reading(run);
	}
}

void endurance_run(const struct bench *bench, struct traffic *traffic, const struct chain *chain,
                   const struct list *rules, const struct variant *variant)
{
	struct workload *workload = &traffic->workload;
	struct endurance run = {
		.result = {.row = "endurance",
	                   .input = traffic->name,
	                   .side = variant->engine,
	                   .variant = variant,
	                   .cores = variant->cores},
		.machine = bench->machine,
		.chain = chain,
		.counting_sids = signatures_with_thresholds(rules),
	};
	struct chain accompanied = *chain;

	traffic_load(traffic, bench);
	run.pass_s = workload->novelty.packet_ns * workload->count / 1e9;
	workload->novelty.fresh = false;
	workload->novelty.pause_ns = (uint64_t)PAUSE_S * NS_PER_S;
	workload->novelty.lockstep = true;
	accompanied.events = false;
	accompanied.accompany = accompany;
	accompanied.user = &run;
	accompanied.conclude = conclude;
	trial_replay(bench->options, &accompanied, workload, &run.result);
	workload->novelty = traffic->novelty;
	report_add(bench->report, &run.result);
	free(run.counting_sids);
	free(run.tallies);
	free(run.in_use);
}
