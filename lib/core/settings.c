/* SPDX-License-Identifier: BSD-3-Clause */

/* The tunables of the engine and its modules. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "core/sites.h"
#include "text/distance.h"

/* The value of `schedule` is the width of its bins, or one of these. */
#define SCHEDULE_NONE 0
#define SCHEDULE_SORT 1

static const struct wpl_setting tunables[WPL_N_TUNABLES] = {
	[WPL_SET_SCHEDULE] = {"schedule", "auto", "how a burst is ordered for the warps",
                              "auto|none|sort|bins:N", 1, WPL_MAX_FRAME_BYTES},
	[WPL_SET_ON_FAULT] = {"on_fault", "drop",
                              "what becomes of packets that cannot be inspected", "drop|forward", 0,
                              0},
	[WPL_SET_FAULT_TIMEOUT_MS] = {"fault.timeout_ms", "auto",
                                      "no progress for this long is a stall (0: never)", NULL, 0,
                                      3600000},
	[WPL_SET_FAULT_PATIENCE_MS] = {"fault.patience_ms", "2000",
                                       "a stall that lasts this long is a failure", NULL, 0,
                                       3600000},
	[WPL_SET_STRICT] = {"rules.strict", "false",
                            "a refused IDS rule or pattern file is an error: --strict",
                            "false|true", 0, 0},
	[WPL_SET_MAX_PACKETS] = {"batch.max_packets", "adaptive",
                                 "a burst leaves when it has this many packets (adaptive: 256)",
                                 NULL, 1, WPL_MAX_BURST},
	[WPL_SET_MAX_DELAY_US] = {"batch.max_delay_us", "adaptive",
                                  "or at this age (adaptive: when the ports are empty, or at 50)",
                                  NULL, 0, 1000000},
	[WPL_SET_LATENCY_US] = {"batch.latency_us", "none",
                                "bursts are as large as this target for their delay allows", NULL,
                                1, 1000000},
	[WPL_SET_DEPTH] = {"lane.depth", "auto",
                           "bursts that a lane has in flight, rounded up to a power of two", NULL,
                           2, WPL_MAX_DEPTH},
	[WPL_SET_PORT_BURST] = {"port.burst", "32", "packets in each rx and tx call", NULL, 1, 512},
	[WPL_SET_TX_RETRY_US] = {"tx.retry_us", "200",
                                 "how long a full tx queue is tried before packets are dropped",
                                 NULL, 0, 1000000},
	[WPL_SET_SHED] = {"overload.shed", "true",
                          "with the IDS, lasting overload drops whole address pairs", "false|true",
                          0, 0},
	[WPL_SET_GPU_DEVICE] =
		{"gpu.device", "auto",
                 "GPUs in CUDA's order, with commas (auto: the nearest to each port)",
                 WPL_SETTING_TEXT, 0, 0},
	[WPL_SET_GPU_BLOCKS] =
		{"gpu.blocks", "auto",
                 "thread blocks of the persistent kernel, or for the jobs of gpu-streams", NULL, 2,
                 65536},
	[WPL_SET_GPU_STREAMS] = {"gpu.streams", "128", "CUDA streams of the gpu-streams engine",
                                 NULL, 1, 1024},
	[WPL_SET_GPU_DEADLINE_S] = {"gpu.deadline_s", "0",
                                    "abort the kernel after this long, for tests (0: never)", NULL,
                                    0, 86400},
	[WPL_SET_READ_WINDOW_KB] = {"gpu.read_window_kb", "auto",
                                    "reads of host memory that the GPU has in flight", NULL, 16,
                                    1048576},
	[WPL_SET_POLL_AHEAD] = {"gpu.poll_ahead", "auto",
                                "bursts of a lane that the GPU polls at once", NULL, 1,
                                WPL_MAX_DEPTH},
	[WPL_SET_JOBS_MAX] = {"jobs.max", "auto", "slow jobs and held packets in a lane", NULL, 16,
                              1 << 22},
	[WPL_SET_HOLD_AFTER_US] = {"jobs.hold_after_us", "100",
                                   "how long a burst waits for a job before holding its packet",
                                   NULL, 0, 1000000},
	[WPL_SET_BEAT_US] = {"jobs.beat_us", "18",
                             "under load, a GPU starts jobs together on this beat (0: never)", NULL,
                             0, 1000},
	[WPL_SET_EVENTS_KB] = {"events.queue_kb", "1024", "each lane's queue of events", NULL, 128,
                               1048576},
};

static bool parse_number(const struct wpl_setting *setting, const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return !errno && !*end && *value >= setting->min && *value <= setting->max;
}

static bool parse_choice(const char *choices, const char *text, uint64_t *value)
{
	for (*value = 0;; ++*value) {
		size_t len = strcspn(choices, "|");

		if (len == strlen(text) && !strncasecmp(choices, text, len))
			return true;
		if (!choices[len])
			return false;
		choices += len + 1;
	}
}

static bool parse_schedule(const struct wpl_setting *setting, const char *text, uint64_t *value)
{
	static const uint64_t meanings[] = {WPL_SETTING_AUTO, SCHEDULE_NONE, SCHEDULE_SORT};

	if (!strncasecmp(text, "bins:", strlen("bins:")))
		return parse_number(setting, text + strlen("bins:"), value);
	if (!parse_choice("auto|none|sort", text, value) || *value >= RTE_DIM(meanings))
		return false;
	*value = meanings[*value];
	return true;
}

static bool is_text(const struct wpl_setting *setting)
{
	return setting->choices && !*setting->choices;
}

static int parse(const struct wpl_setting *setting, const char *text, uint64_t *value)
{
	bool has_word = !isdigit((unsigned char)*setting->fallback);
	uint32_t gpus[WPL_MAX_SITES];

	if (setting == &tunables[WPL_SET_SCHEDULE]) {
		if (parse_schedule(setting, text, value))
			return 0;
		return wpl_fail(
			-EINVAL,
			"schedule cannot be '%s': use auto, none, sort or bins:N (N from 1 to %u)",
			text, WPL_MAX_FRAME_BYTES);
	}
	if (setting == &tunables[WPL_SET_GPU_DEVICE] && wpl_parse_gpus(text, gpus) < 0)
		return wpl_fail(
			-EINVAL,
			"gpu.device cannot be '%s': use auto, or numbers from 0 to 63 with commas",
			text);
	if (is_text(setting)) {
		*value = 0;
		return 0;
	}
	if (setting->choices) {
		if (parse_choice(setting->choices, text, value))
			return 0;
		return wpl_fail(-EINVAL, "%s cannot be '%s': use one of %s", setting->key, text,
		                setting->choices);
	}
	*value = WPL_SETTING_AUTO;
	if ((has_word && !strcasecmp(text, setting->fallback)) ||
	    parse_number(setting, text, value))
		return 0;
	return wpl_fail(-EINVAL,
	                "%s cannot be '%s': use a whole number from %" PRIu64 " to %" PRIu64 "%s%s",
	                setting->key, text, setting->min, setting->max, has_word ? ", or " : "",
	                has_word ? setting->fallback : "");
}

static int add_settings(struct wpl_engine *engine, const struct wpl_setting *settings,
                        uint32_t count)
{
	if (engine->n_settings + count > WPL_MAX_SETTINGS)
		return wpl_fail(-E2BIG, "the catalog has more than %u settings", WPL_MAX_SETTINGS);
	for (uint32_t i = 0; i < count; i++) {
		int error = parse(&settings[i], settings[i].fallback,
		                  &engine->values[engine->n_settings]);

		if (error)
			return error;
		engine->settings[engine->n_settings++] = &settings[i];
	}
	return 0;
}

int wpl_settings_init(struct wpl_engine *engine)
{
	const struct wpl_catalog *catalog = engine->opts.catalog;
	int error = add_settings(engine, tunables, WPL_N_TUNABLES);

	for (uint32_t i = 0; !error && i < catalog->n_modules; i++)
		error = add_settings(engine, catalog->modules[i]->settings,
		                     catalog->modules[i]->n_settings);
	return error;
}

static int find(const struct wpl_engine *engine, const char *key)
{
	for (uint32_t i = 0; i < engine->n_settings; i++)
		if (!strcasecmp(engine->settings[i]->key, key))
			return (int)i;
	return -1;
}

static const char *nearest(const struct wpl_engine *engine, const char *typed)
{
	const char *best = NULL;
	size_t least = SIZE_MAX;

	for (uint32_t i = 0; i < engine->n_settings; i++) {
		const char *key = engine->settings[i]->key;
		const char *dot = strchr(key, '.');
		size_t whole = wpl_edit_distance(typed, key);
		size_t without_group = dot ? wpl_edit_distance(typed, dot + 1) + 1 : whole;

		if (whole < least || without_group < least) {
			least = whole < without_group ? whole : without_group;
			best = key;
		}
	}
	return best;
}

int wpl_engine_set(struct wpl_engine *engine, const char *key, const char *text)
{
	WPL_CONTROL_CALL(engine);
	uint64_t value = 0;
	int index, error;

	if (!key || !text)
		return wpl_fail(-EINVAL, "a setting needs a key and a value");
	index = find(engine, key);
	if (index < 0)
		return wpl_fail(-EINVAL, "there is no setting '%s': did you mean '%s'?", key,
		                nearest(engine, key));
	if (engine->phase != WPL_CREATED || (index >= WPL_N_TUNABLES && engine->n_places))
		return wpl_fail(-EBUSY, "%s must be set before the first stage is loaded", key);
	error = parse(engine->settings[index], text, &value);
	if (error)
		return error;
	engine->values[index] = value;
	if (is_text(engine->settings[index])) {
		free(engine->texts[index]);
		engine->texts[index] = strdup(text);
		if (!engine->texts[index])
			return wpl_fail(-ENOMEM, "out of memory");
	}
	return 0;
}

void wpl_settings_free(struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->n_settings; i++)
		free(engine->texts[i]);
}

const struct wpl_setting *wpl_engine_setting(const struct wpl_engine *engine, uint32_t index)
{
	return engine && index < engine->n_settings ? engine->settings[index] : NULL;
}

static int find_declared(const struct wpl_build *build, const char *key)
{
	int index = find(build->engine, key);

	if (index < 0)
		abort(); /* a module asks for a setting that it did not declare */
	return index;
}

uint64_t wpl_build_setting(const struct wpl_build *build, const char *key)
{
	return build->engine->values[find_declared(build, key)];
}

const char *wpl_build_text(const struct wpl_build *build, const char *key)
{
	int index = find_declared(build, key);
	const char *text = build->engine->texts[index];

	return text ? text : build->engine->settings[index]->fallback;
}

uint32_t wpl_burst_packets(const struct wpl_engine *engine)
{
	uint64_t value = engine->values[WPL_SET_MAX_PACKETS];

	return value == WPL_SETTING_AUTO ? WPL_SLICE : (uint32_t)value;
}

uint32_t wpl_bin_bytes(const struct wpl_engine *engine)
{
	uint64_t value = engine->values[WPL_SET_SCHEDULE];

	return value == WPL_SETTING_AUTO ? SCHEDULE_NONE : (uint32_t)value;
}
