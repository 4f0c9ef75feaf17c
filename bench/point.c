/* SPDX-License-Identifier: BSD-3-Clause */

#include "point.h"

#include <string.h>
#include <time.h>

#include "core/engine.h"
#include "precompiled.h"
#include "restorers.h"
#include "util.h"

#define LOADED 0.7
#define IDLE_GBPS 1.0
/* Packets may leave before their jobs are done. So many jobs take longer to queue than a warm-up.
 */
#define LONG_QUEUE (1u << 18)
#define BACKLOG_S 0.5

/* What goes on beside the replay. */
struct company {
	const struct machine *machine;
	const struct chain *chain; /* as the point has it */
	struct restorers *restorers;
	double start_s;
	double start_cpu_s;
};

static double cpu_s(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/* How many teams serve slices at a time, and how many warps jobs, by the profile's sample. */
static void show_use(const struct company *company, const struct trial *trial)
{
	struct wpl_profile_part parts[MAX_FIGURES];
	double seconds = now_s() - company->start_s;
	double busy_cores = (cpu_s() - company->start_cpu_s) / seconds;
	int count = wpl_engine_profile(trial->engine, parts, RTE_DIM(parts));
	double at_work[2] = {0};

	for (int i = 0; i < count && i < (int)RTE_DIM(parts); i++)
		at_work[strcmp(parts[i].step, "job") == 0] +=
			(double)parts[i].ns * WPL_PROFILE_EVERY / 1e9 / seconds;
	result_figure(trial->result, "busy cores", busy_cores);
	if (!trial->engine->gpu_capacity)
		return;
	result_figure(trial->result, "blocks that fit", trial->engine->gpu_capacity);
	result_figure(trial->result, "blocks at slices", at_work[0]);
	result_figure(trial->result, "warps at jobs", at_work[1]);
}

static void accompany(void *user, enum trial_phase phase, const struct trial *trial)
{
	struct company *company = user;

	if (phase == TRIAL_CREATED && company->chain->restored) {
		company->restorers = restorers_start(company->machine, trial);
	} else if (phase == TRIAL_STARTED) {
		const struct wpl_frame *frame = &trial->engine->frame;

		company->start_s = now_s();
		company->start_cpu_s = cpu_s();
		if ((uint64_t)frame->n_jobs * frame->n_lanes > LONG_QUEUE)
			trial_wait(trial->engine, BACKLOG_S, trial->result);
	} else if (phase == TRIAL_MEASURED) {
		show_use(company, trial);
	} else if (phase == TRIAL_DESTROYED && company->restorers) {
		restorers_stop(company->restorers);
	}
	if (company->chain->accompany)
		company->chain->accompany(company->chain->user, phase, trial);
}

static void show_latency(const struct point *point, struct result *result)
{
	static const char *const flows[] = {"plain", "compressed"};
	static const char *const percentiles[N_PERCENTILES] = {"p50", "p99", "p999"};
	const struct frames *frames = &point->traffic->frames;
	uint32_t marked = 0;

	result_figure(result, "% of the offered rate",
	              100 * median(result->mpps, result->runs) * 1e6 / point->chain.pace_pps);
	for (uint32_t i = 0; i < frames->count; i++)
		marked += frames->list[i].marked;
	if (!marked)
		return;
	result_figure(result, "% in compressed flows", 100.0 * marked / frames->count);
	for (int mark = 0; mark < 2; mark++) {
		for (int i = 0; i < N_PERCENTILES; i++) {
			char name[32];

			snprintf(name, sizeof(name), "%s %s_us", flows[mark], percentiles[i]);
			result_figure(result, name,
			              median(result->latency_by_mark_us[mark][i], result->runs));
		}
	}
}

static void replay(const struct bench *bench, const struct point *point, struct result *result)
{
	struct company company = {.machine = bench->machine, .chain = &point->chain};
	struct options options = *bench->options;
	struct chain chain = point->chain;
	const char *settings[48] = {NULL};
	const char **setting = settings;

	for (const char *const *own = chain.settings; own && *own; own++)
		*setting++ = *own;
	memcpy(setting, point->settings, sizeof(point->settings));
	chain.settings = settings;
	chain.catalog = precompiled_catalog();
	chain.accompany = accompany;
	chain.user = &company;
	chain.may_refuse = true;
	chain.hasty = !point->thorough;
	options.profile |= point->profile;
	if (!point->thorough) {
		options.seconds = options.point_seconds;
		options.runs = options.point_runs;
	}
	traffic_load(point->traffic, bench);
	trial_replay(&options, &chain, &point->traffic->workload, result);
	if (!result->runs)
		return;
	if (chain.pace_pps > 0)
		show_latency(point, result);

	double gbps = median(result->gbps, result->runs);
	uint64_t turned_away = result_counter(result, "jobs.full");

	if (turned_away && !chain.only_forwarded) {
		gbps *= 1 - (double)turned_away / (double)result->packets;
		result_figure(result, "Gbit/s without jobs.full", gbps);
	}
	for (size_t i = 0; i < RTE_DIM(point->against); i++) {
		if (point->against[i].gbps > 0)
			result_figure(result, point->against[i].name,
			              point->against[i].scale * gbps / point->against[i].gbps);
	}
}

/* A result with its names, and what they point to. */
struct named {
	struct result result;
	struct variant variant;
	char key[512];
};

/* Returns the point's entry, if it has one already. */
static const json_t *name(const struct bench *bench, const struct point *point, struct named *named)
{
	struct variant *variant = &named->variant;
	int at;

	sweep_variant(bench->options, &point->chain, point->variant, variant);
	if (point->engine)
		variant->engine = point->engine;
	if (point->lanes)
		variant->lanes = variant->cores = point->lanes;
	at = snprintf(named->key, sizeof(named->key), "%s/%s/%s/%s/%s/%u/%u", point->row,
	              point->traffic->name, variant->engine, point->curve ? point->curve : "",
	              point->x ? point->x : "", variant->lanes, variant->cores);
	for (uint32_t i = 0; i < bench->options->n_settings && at < (int)sizeof(named->key); i++)
		at += snprintf(named->key + at, sizeof(named->key) - (size_t)at, "/%s=%s",
		               bench->options->settings[i].key, variant->values[i]);
	named->result = (struct result){
		.row = point->row,
		.input = point->traffic->name,
		.side = variant->engine,
		.curve = point->curve,
		.x = point->x,
		.key = named->key,
		.variant = variant,
		.cores = variant->cores,
		.verdicts_checked = point->traffic->verdicts_known,
	};
	return report_find(bench->report, json_pack("{ss}", "key", named->key));
}

const json_t *point_measure(const struct bench *bench, const struct point *point)
{
	struct named named;
	const json_t *entry = name(bench, point, &named);

	if (entry)
		return entry;
	report_announce(bench->report, &named.result);
	replay(bench, point, &named.result);
	entry = report_add(bench->report, &named.result);
	/* CUDA serves no process whose kernel has crashed. */
	if (named.result.engine_died && bench->machine->device)
		die(EXIT_RESUMABLE, "the engine has died: --resume goes on from here");
	return entry;
}

const json_t *point_measure_loaded(const struct bench *bench, struct point point, const json_t *top)
{
	point.chain.pace_pps = LOADED * entry_number(top, "mpps") * 1e6;
	if (point.chain.pace_pps > 0)
		return point_measure(bench, &point);
	point_omit(bench, &point, "skipped: the top rate is not known", false);
	return NULL;
}

const json_t *point_measure_idle(const struct bench *bench, struct point point)
{
	const struct frames *frames = &point.traffic->frames;

	point.chain.pace_pps = IDLE_GBPS * 1e9 / 8 * frames->count / (double)frames->n_bytes;
	return point_measure(bench, &point);
}

void point_omit(const struct bench *bench, const struct point *point, const char *why, bool failed)
{
	struct named named;

	if (name(bench, point, &named))
		return;
	if (failed)
		result_fail(&named.result, "%s", why);
	else
		named.result.note = why;
	report_add(bench->report, &named.result);
}

double entry_number(const json_t *entry, const char *name)
{
	const json_t *member = json_object_get(entry, name);

	if (json_object_get(entry, "error"))
		return 0;
	return json_number_value(member ? member
	                                : json_object_get(json_object_get(entry, "figures"), name));
}
