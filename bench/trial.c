/* SPDX-License-Identifier: BSD-3-Clause */

#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>

#include "util.h"

/* For starting and stopping, beyond the time that is measured. */
#define GRACE_S 30
#define CHECK_EVERY_S 0.002 /* `--schedule auto` decides in these calls */
#define EVENTS_EVERY_S 0.0002
#define DRAIN_S 5
#define SPARE_MBUFS 1023

extern const struct wpl_catalog touch_catalog;

static void print_message(void *user __rte_unused, enum wpl_log_level level, const char *message)
{
	if (level != WPL_LOG_INFO)
		fprintf(stderr, "warpline-bench: %s\n", message);
}

static uint64_t tell_time(void *replay, uint32_t lane)
{
	return replay_time_ns(replay, lane);
}

/*
 * With a `timekeeper`, packets have its time instead of the machine's. A refusal fails `result`, or
 * without one the process.
 */
static struct wpl_engine *create_engine(const struct options *options,
                                        const struct variant *variant, const struct chain *chain,
                                        double life_s, struct replay *timekeeper,
                                        struct result *result)
{
	struct wpl_engine_opts opts = {
		.size = sizeof(opts),
		.engine = variant->engine,
		.lanes = variant->lanes,
		.catalog = chain->touch ? &touch_catalog : chain->catalog,
		.log = print_message,
		.clock = timekeeper ? tell_time : NULL,
		.user = timekeeper,
		.burst_ports = chain->own_loop ? 3 : 0,
	};
	struct wpl_engine *engine;
	char deadline[24];

	if (wpl_engine_create(&opts, &engine))
		die(EXIT_FAILED, "cannot create an engine");
	snprintf(deadline, sizeof(deadline), "%.0f", life_s + GRACE_S);

	int error = wpl_engine_set(engine, "gpu.deadline_s", deadline);

	for (const char *const *pair = chain->settings; pair && *pair && !error; pair += 2)
		error = wpl_engine_set(engine, pair[0], pair[1]);
	for (uint32_t i = 0; i < options->n_settings && !error; i++)
		error = wpl_engine_set(engine, options->settings[i].key, variant->values[i]);
	if (!error && chain->filter)
		error = wpl_engine_load(engine, "filter", &chain->filter, 1);
	if (!error && chain->firewall)
		error = wpl_engine_load(engine, "firewall", &chain->firewall, 1);
	if (!error && chain->touch)
		error = wpl_engine_load(engine, "touch", NULL, 0);
	for (uint32_t i = 0; i < MAX_STAGES && chain->stages[i].name && !error; i++)
		error = wpl_engine_load(engine, chain->stages[i].name, chain->stages[i].args,
		                        chain->stages[i].n_args);
	if (error && result)
		result_fail(result, "%s", wpl_engine_error(engine));
	else if (error)
		die(error == -ENOMEM ? EXIT_FAILED : EXIT_USAGE, "%s", wpl_engine_error(engine));
	return engine;
}

struct wpl_engine *trial_create(const struct options *options, const struct variant *variant,
                                const struct chain *chain, double life_s)
{
	return create_engine(options, variant, chain, life_s, NULL, NULL);
}

void trial_check_chain(const struct options *options, const struct chain *chain)
{
	struct variant variant;

	options_variant(options, 0, &variant);
	wpl_engine_destroy(trial_create(options, &variant, chain, 0));
}

static bool succeeded(int error, const struct wpl_engine *engine, struct result *result)
{
	if (error < 0)
		result_fail(result, "%s", wpl_engine_error(engine));
	result->engine_died |= error == -EIO;
	return error >= 0;
}

bool trial_attach(struct wpl_engine *engine, uint16_t port, uint16_t peer, struct result *result)
{
	struct wpl_port_opts opts = {
		.size = sizeof(opts),
		.port = port,
		.peer = peer,
		.rx_queues = (uint16_t)result->variant->lanes,
		.tx_queues = (uint16_t)result->variant->lanes,
		.symmetric_rss = true,
	};

	return succeeded(wpl_engine_attach_port(engine, &opts), engine, result);
}

bool trial_add_pool(struct wpl_engine *engine, struct rte_mempool *pool, struct result *result)
{
	return succeeded(wpl_engine_add_pool(engine, pool), engine, result);
}

bool trial_start(struct wpl_engine *engine, struct result *result)
{
	unsigned int lcores[RTE_MAX_LCORE];

	for (uint32_t i = 0; i < result->cores; i++)
		lcores[i] = i + 1;
	watchdog(GRACE_S);
	return succeeded(wpl_engine_start(engine, lcores, result->cores), engine, result);
}

static void count_event(void *result, const char *json __rte_unused, size_t len __rte_unused)
{
	((struct result *)result)->events++;
}

static void take_events(struct wpl_engine *engine, double seconds, struct result *result)
{
	for (double end = now_s() + seconds; now_s() < end;) {
		if (wpl_engine_poll_events(engine, count_event, result) <= 0)
			sleep_s(EVENTS_EVERY_S);
	}
}

bool trial_wait(struct wpl_engine *engine, double seconds, struct result *result)
{
	double end = now_s() + seconds;

	do {
		watchdog(GRACE_S);
		if (!succeeded(wpl_engine_check(engine), engine, result))
			return false;
		if (result->takes_events)
			take_events(engine, RTE_MIN(end - now_s(), CHECK_EVERY_S), result);
		else
			sleep_s(RTE_MIN(end - now_s(), CHECK_EVERY_S));
	} while (now_s() < end);
	return true;
}

void trial_stop(struct wpl_engine *engine, struct result *result)
{
	watchdog(GRACE_S);
	succeeded(wpl_engine_stop(engine), engine, result);
	watchdog(0);
}

static bool is_a_verdict(const struct chain *chain, const char *reason)
{
	static const char *const stages[] = {"filter.", "firewall.", "touch."};

	for (size_t i = 0; i < RTE_DIM(stages); i++) {
		if (strncmp(reason, stages[i], strlen(stages[i])) == 0)
			return true;
	}
	return chain->verdicts && is_among(reason, chain->verdicts);
}

static void check_count(const char *name, uint64_t counted, uint64_t seen, struct result *result)
{
	if (counted != seen)
		result_fail(result, "the engine counts %" PRIu64 " %s, the port %" PRIu64, counted,
		            name, seen);
}

void trial_check_counters(struct wpl_engine *engine, const struct chain *chain,
                          struct result *result)
{
	int count = wpl_engine_counters(engine, NULL, 0);
	uint64_t dropped = 0;

	if (!succeeded(count, engine, result))
		return;

	struct wpl_counter *counters = allocate((size_t)count, sizeof(*counters));

	count = wpl_engine_counters(engine, counters, (uint32_t)count);
	result->counters = json_object();
	for (const struct wpl_counter *counter = counters; counter < counters + count; counter++) {
		if (counter->value)
			json_object_set_new(result->counters, counter->name,
			                    json_integer((json_int_t)counter->value));
		if (counter->kind == WPL_COUNTER_DROPPED) {
			dropped += counter->value;
			if (counter->value && !is_a_verdict(chain, counter->name))
				result_fail(result, "%" PRIu64 " packets lost to %s",
				            counter->value, counter->name);
		} else if (strcmp(counter->name, "received") == 0) {
			check_count(counter->name, counter->value, result->packets, result);
		} else if (strcmp(counter->name, "forwarded") == 0) {
			check_count(counter->name, counter->value, result->forwarded, result);
		} else if (strcmp(counter->name, "engine.bursts") == 0) {
			result->bursts = counter->value;
		}
	}
	check_count("dropped", dropped, result->packets - result->forwarded, result);
	free(counters);
}

/* Each bin counts as its upper edge. */
static void add_percentiles(const uint64_t *bins, double us[N_PERCENTILES][MAX_RUNS],
                            struct result *result)
{
	static const double shares[N_PERCENTILES] = {0.5, 0.99, 0.999};
	uint64_t total = 0;

	for (uint32_t bin = 0; bin < LATENCY_BINS; bin++)
		total += bins[bin];
	for (int i = 0; i < N_PERCENTILES; i++) {
		uint32_t end = 0;

		for (uint64_t seen = 0; (double)seen < shares[i] * (double)total; end++)
			seen += bins[end];
		us[i][result->runs] = latency_bin_us(end);
		if (end == LATENCY_BINS)
			result->note = "(1005000 us stands for that or more)";
	}
}

/* Of the packets that were sent between two readings. It spoils `after`. */
static void add_latencies(const struct latencies *before, struct latencies *after,
                          struct result *result)
{
	for (int mark = 0; mark < 2; mark++) {
		for (uint32_t bin = 0; bin < LATENCY_BINS; bin++)
			after->bins[mark][bin] -= before->bins[mark][bin];
		add_percentiles(after->bins[mark], result->latency_by_mark_us[mark], result);
	}
	for (uint32_t bin = 0; bin < LATENCY_BINS; bin++)
		after->bins[0][bin] += after->bins[1][bin];
	add_percentiles(after->bins[0], result->latency_us, result);
}

static struct replay_totals totals_for_rate(const struct replay *replay, const struct chain *chain)
{
	struct replay_totals totals = replay_totals(replay);

	if (chain->only_forwarded) {
		totals.returned = totals.forwarded;
		totals.returned_bytes = totals.forwarded_bytes;
	}
	return totals;
}

static bool measure_once(struct wpl_engine *engine, const struct replay *replay,
                         const struct chain *chain, struct result *result)
{
	static struct latencies bins_before;
	static struct latencies bins_after;
	bool paced = chain->pace_pps > 0;

	if (paced)
		replay_latencies(replay, &bins_before);

	double start = now_s();
	struct replay_totals before = totals_for_rate(replay, chain);
	uint64_t events_before = result->events;

	if (!trial_wait(engine, result->seconds, result))
		return false;

	struct replay_totals after = totals_for_rate(replay, chain);
	double seconds = now_s() - start;

	if (paced) {
		replay_latencies(replay, &bins_after);
		add_latencies(&bins_before, &bins_after, result);
	}
	result->mpps[result->runs] = (double)(after.returned - before.returned) / seconds / 1e6;
	result->gbps[result->runs] =
		(double)(after.returned_bytes - before.returned_bytes) * 8 / seconds / 1e9;
	result->events_per_s[result->runs] = (double)(result->events - events_before) / seconds;
	result->runs++;
	return true;
}

/* A lane may be slow to start on a busy machine, but one that gives nothing back is broken. */
static bool warm_up(struct wpl_engine *engine, const struct replay *replay, uint64_t packets,
                    struct result *result)
{
	double end = now_s() + (packets ? GRACE_S / 2.0 : DRAIN_S);

	while (trial_wait(engine, RTE_MIN(result->seconds / 5, 0.3), result)) {
		if (replay_totals(replay).returned > packets)
			return true;
		if (now_s() > end) {
			result_fail(result, packets ? "the warm-up did not end"
			                            : "no packet came out of the engine");
			break;
		}
	}
	return false;
}

/* Let every lane end the same pass, so that the counters are a multiple of one pass's. */
static void finish_pass(struct wpl_engine *engine, struct replay *replay, struct result *result)
{
	uint64_t packets = replay_finish(replay);
	uint64_t seen = 0;

	for (double end = 0; seen < packets && trial_wait(engine, 0.002, result);) {
		uint64_t returned = replay_totals(replay).returned;

		if (!end || returned > seen) {
			end = now_s() + DRAIN_S;
		} else if (now_s() > end) {
			result_fail(result, "the last pass did not end");
			return;
		}
		seen = returned;
	}
}

void trial_add_profile(struct wpl_engine *engine, struct result *result)
{
	struct wpl_profile_part parts[MAX_FIGURES];
	int count = wpl_engine_profile(engine, parts, RTE_DIM(parts));

	for (int i = 0; i < count && i < (int)RTE_DIM(parts); i++) {
		char name[sizeof(result->figures[0].name)];

		snprintf(name, sizeof(name), "%s.%s_us", parts[i].stage, parts[i].step);
		if (parts[i].samples)
			result_figure(result, name,
			              (double)parts[i].ns / (double)parts[i].samples / 1e3);
	}
}

static void check_replay(struct wpl_engine *engine, const struct chain *chain,
                         const struct replay *replay, struct result *result)
{
	struct replay_totals totals = replay_totals(replay);

	result->packets = totals.received;
	result->forwarded = totals.forwarded;
	trial_check_counters(engine, chain, result);
	if (totals.returned != totals.received)
		result_fail(result, "%" PRIu64 " mbufs went in and %" PRIu64 " came back",
		            totals.received, totals.returned);
	if (result->verdicts_checked && totals.unexpected)
		result_fail(result, "%" PRIu64 " of %" PRIu64 " verdicts are wrong",
		            totals.unexpected, totals.received);
}

static enum steering choose_steering(const struct options *options, const struct chain *chain,
                                     const struct workload *workload)
{
	if (workload->novelty.renew)
		return STEER_EVEN;
	if (chain->stateful || strcmp(options->steer, "hash") == 0)
		return STEER_HASH;
	return strcmp(options->steer, "even") == 0 ? STEER_EVEN : STEER_AUTO;
}

static bool start_replay(const struct chain *chain, const struct trial *trial)
{
	if (!chain->own_loop)
		return trial_attach(trial->engine, trial->port, trial->port, trial->result) &&
		       trial_start(trial->engine, trial->result);
	watchdog(GRACE_S);
	return succeeded(wpl_engine_start(trial->engine, NULL, 0), trial->engine, trial->result);
}

static void announce(const struct chain *chain, enum trial_phase phase, const struct trial *trial)
{
	if (chain->accompany)
		chain->accompany(chain->user, phase, trial);
}

void trial_replay(const struct options *options, const struct chain *chain,
                  struct workload *workload, struct result *result)
{
	struct replay_opts opts = {
		.queues = result->variant->lanes,
		.steering = choose_steering(options, chain, workload),
		.pace_pps = chain->pace_pps,
		.all_pass = chain->all_pass,
		.restored = chain->restored,
	};
	struct replay *replay = replay_create(workload, &opts);
	struct wpl_engine *engine = create_engine(
		options, result->variant, chain, options->runs * options->seconds,
		workload->novelty.packet_ns > 0 ? replay : NULL, chain->may_refuse ? result : NULL);
	/* The engine copies into its first pool, and a workload's has nothing to give. */
	struct rte_mempool *spare = rte_pktmbuf_pool_create(
		"spare", SPARE_MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	uint16_t port = replay_port(replay);
	struct trial trial = {engine, workload, result, port, replay};

	if (!spare)
		die(EXIT_FAILED, "cannot create a pool: %s", rte_strerror(rte_errno));
	result->seconds = options->seconds;
	result->takes_events = chain->events;
	result->steering = replay_steering(replay) == STEER_EVEN ? "even" : "hash";
	announce(chain, TRIAL_CREATED, &trial);
	if (!result->error[0] && trial_add_pool(engine, spare, result) &&
	    trial_add_pool(engine, workload->pool, result) && start_replay(chain, &trial)) {
		replay_run(replay, true);
		if (chain->backlog_s > 0 && strcmp(result->side, "cpu") != 0)
			trial_wait(engine, chain->backlog_s, result);
		announce(chain, TRIAL_STARTED, &trial);
		for (bool well = warm_up(engine, replay, workload->novelty.warm_up_packets, result);
		     well && result->runs < options->runs;)
			well = measure_once(engine, replay, chain, result);
		announce(chain, TRIAL_MEASURED, &trial);
		if (workload->novelty.whole_passes && !chain->hasty && !result->error[0])
			finish_pass(engine, replay, result);
		replay_run(replay, false);
		trial_stop(engine, result);
		if (chain->events)
			wpl_engine_poll_events(engine, count_event, result);
		check_replay(engine, chain, replay, result);
		result->payload_bytes = replay_payload_bytes(replay);
		result->passes = (double)result->packets / workload->count;
		if (chain->conclude && result->runs)
			chain->conclude(engine, workload, result);
		if (options->profile)
			trial_add_profile(engine, result);
	}
	watchdog(GRACE_S);
	wpl_engine_destroy(engine);
	watchdog(0);
	announce(chain, TRIAL_DESTROYED, &trial);
	rte_mempool_free(spare);
	replay_destroy(replay);
}
