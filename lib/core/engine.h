/* SPDX-License-Identifier: BSD-3-Clause */

/* The engine's control side, shared by the files of lib/core. */
#ifndef WPL_CORE_ENGINE_H
#define WPL_CORE_ENGINE_H

#include <errno.h>
#include <pthread.h>

#include <rte_common.h>

#include "core/catalog.h"
#include "core/faults.h"
#include "core/placement.h"
#include "core/shedding.h"
#include "core/tuner.h"
#include "dp/layout.h"

#define WPL_MAX_MODULES 64u
#define WPL_MAX_POOLS 16u
#define WPL_MAX_LINKS 32u
#define WPL_MAX_SETTINGS 128u
/* The current chain and those that bursts, held packets or jobs still use. */
#define WPL_MAX_CHAINS 16u

struct wpl_bypass;
struct wpl_events;
struct wpl_heartbeat;
struct wpl_lane;
struct wpl_port;
struct wpl_worker;

/* Positions in the table of settings.c. Those of the modules follow. */
enum wpl_tunable {
	WPL_SET_SCHEDULE,
	WPL_SET_ON_FAULT,
	WPL_SET_FAULT_TIMEOUT_MS,
	WPL_SET_FAULT_PATIENCE_MS,
	WPL_SET_STRICT,
	WPL_SET_MAX_PACKETS,
	WPL_SET_MAX_DELAY_US,
	WPL_SET_LATENCY_US,
	WPL_SET_DEPTH,
	WPL_SET_PORT_BURST,
	WPL_SET_TX_RETRY_US,
	WPL_SET_SHED,
	WPL_SET_GPU_DEVICE,
	WPL_SET_GPU_BLOCKS,
	WPL_SET_GPU_STREAMS,
	WPL_SET_GPU_DEADLINE_S,
	WPL_SET_READ_WINDOW_KB,
	WPL_SET_POLL_AHEAD,
	WPL_SET_JOBS_MAX,
	WPL_SET_HOLD_AFTER_US,
	WPL_SET_BEAT_US,
	WPL_SET_EVENTS_KB,
	WPL_N_TUNABLES
};

enum wpl_engine_kind {
	WPL_ENGINE_AUTO,
	WPL_ENGINE_GPU,
	WPL_ENGINE_CPU
};

enum wpl_phase {
	WPL_CREATED,
	WPL_RUNNING,
	WPL_STOPPED
};

/* One compiled set of a stage's rules. Chains share it until the stage is loaded again. */
struct wpl_rules {
	struct wpl_compiled compiled;
	const struct wpl_module *module;
	char **args;
	uint32_t n_args;
	uint32_t users;
	struct wpl_rules
		*origin; /* on another site: the first one's, which own all but the copies */
	void *image_dev;
	uint64_t *hits_dev;
};

/* A place in the chain. From the start on, these do not change. */
struct wpl_place {
	const struct wpl_module *module;
	struct wpl_rules *rules; /* the current ones */
	struct wpl_stage stage;  /* all but image and hits */
	uint32_t late_rank;
	uint32_t load_order;
};

/* A stage as the data path counts them: a place, or its late half. */
struct wpl_step {
	uint8_t place;
	bool late;
};

struct wpl_plan {
	struct wpl_step steps[WPL_MAX_STAGES];
	uint32_t n_steps;
	uint16_t paths[WPL_MAX_PATHS + 1];
	uint32_t n_paths;
};

/*
 * The host's side of a generation. A lane counts a use before it checks that the chain is still
 * current, so a late count may land in a slot that is free or reused; it is returned at once.
 */
struct wpl_chain {
	struct wpl_generation *generation_dev; /* NULL: the slot is free */
	uint32_t id;
	uint32_t events;                         /* read from the rings, and not yet formatted */
	struct wpl_rules *rules[WPL_MAX_STAGES]; /* by place */
	struct {
		WPL_ALIGNED(64) uint64_t taken;    /* by the lane's rx side */
		WPL_ALIGNED(64) uint64_t returned; /* by its tx side */
	} uses[WPL_MAX_LANES];
};

struct wpl_block_of_memory {
	void *address;
	bool on_host;
};

/* Running totals at the end of one of the tuner's periods. The profile's may be 0: not read. */
struct wpl_period {
	uint64_t bursts;
	uint64_t packets;
	uint64_t packets_timed;
	uint64_t ns;
};

struct wpl_engine {
	struct wpl_engine_opts opts;
	pthread_mutex_t lock; /* control calls */
	/* Calls that compile take this first. It guards the next two fields: see reload.c. */
	pthread_mutex_t load_lock;
	struct wpl_rules *coming[WPL_MAX_STAGES]; /* by place: compiled, and not yet published */
	bool compiling_apart;
	enum wpl_engine_kind kind;
	bool streams; /* on the GPU, a launch for each burst */
	enum wpl_phase phase;

	const struct wpl_setting *settings[WPL_MAX_SETTINGS];
	uint64_t values[WPL_MAX_SETTINGS];
	char *texts[WPL_MAX_SETTINGS];
	uint32_t n_settings;

	struct wpl_place places[WPL_MAX_STAGES];
	uint32_t n_places;
	uint64_t needs[WPL_MAX_MODULES]; /* by module, a bit for each module */
	struct wpl_plan plan;
	uint32_t links[WPL_MAX_LINKS];
	uint32_t n_links;
	uint32_t n_links_served; /* by the current chain; the lanes read it */
	struct wpl_chain chains[WPL_MAX_CHAINS];
	struct wpl_chain *chain;
	uint32_t n_generations;
	struct wpl_counter counters[WPL_MAX_COUNTERS]; /* without values */

	struct rte_mempool *pools[WPL_MAX_POOLS];
	uint32_t n_pools;
	uint32_t n_pools_registered;
	struct wpl_port *ports[WPL_MAX_PORTS];
	uint16_t attached[WPL_MAX_PORTS];
	uint32_t n_attached;
	bool steer; /* in software */

	/* See sites.h. */
	struct wpl_engine *first_site;
	struct wpl_engine *next_site;
	uint32_t first_lane; /* as the callbacks count */
	uint32_t gpu;
	uint32_t gpu_sharers; /* sites */
	bool has_gpu_pool;
	unsigned int lcores[RTE_MAX_LCORE];
	uint32_t n_lcores;

	struct wpl_tuner tuner;
	struct wpl_period period;
	struct wpl_losses losses;

	struct wpl_device *device;
	uint32_t gpu_capacity; /* in blocks of the kernel */
	uint32_t gpu_vacant;
	struct wpl_launch *launch;
	uint32_t streams_per_lane; /* after them, one for the mail, and WPL_SHIFT_STREAMS */
	uint32_t shift_blocks;
	struct wpl_block_of_memory *memory;
	size_t n_memory;
	struct wpl_frame frame;
	struct wpl_lane *lanes[WPL_MAX_LANES];
	struct wpl_events *events;
	struct wpl_cpu_team *teams; /* frame.n_teams of them, for the cpu engine */
	struct wpl_worker *workers;
	uint32_t n_workers;        /* after the stop, 0 unless one is stuck */
	struct wpl_bypass *bypass; /* with ports */
	struct wpl_heartbeat *heartbeat;
	struct wpl_faults faults;

	/* Watched by the lcores. */
	WPL_ALIGNED(64) uint32_t stopping;
	uint32_t health;        /* enum wpl_health */
	uint32_t failed;        /* also by a failed start */
	uint32_t open;          /* to the application's calls on lanes */
	uint32_t bin_bytes;     /* of the schedule; 0: arrival order */
	uint32_t observing;     /* results go to opts.observe */
	uint32_t lanes_stopped; /* that no longer read ports */
	uint32_t lanes_emptied; /* that have no packet left */
	uint32_t drained;       /* every packet has its verdict and every job is done */
};

/* Its own or the application's. Packets then take their time from their burst. */
static inline bool wpl_has_ports(const struct wpl_engine *engine)
{
	return engine->n_attached || engine->opts.burst_ports;
}

/* engine.c */

/* Record the calling thread's error message, and return `error`. */
int wpl_fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void wpl_log(const struct wpl_engine *engine, enum wpl_log_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Free a site that has stopped. */
void wpl_site_free(struct wpl_engine *site);
/* Copy an option struct of the caller's size into one of ours. */
int wpl_copy_opts(void *ours, size_t our_size, const void *theirs);

/* A mutex that refuses its holder, so that a callback which calls back gets an error. */
void wpl_mutex_init(pthread_mutex_t *mutex);
#define WPL_CALLED_BACK "this call cannot be made from one of the engine's callbacks"

static inline void wpl_unlock(struct wpl_engine *const *engine)
{
	pthread_mutex_unlock(&(*engine)->lock);
}

/* Begins a control call: refuses a NULL engine, and holds its lock until the function returns. */
#define WPL_CONTROL_CALL(engine)                                                                   \
	if (!(engine))                                                                             \
		return wpl_fail(-EINVAL, "the engine is NULL");                                    \
	if (wpl_on_worker(engine) || pthread_mutex_lock(&(engine)->lock))                          \
		return wpl_fail(-EBUSY, WPL_CALLED_BACK);                                          \
	struct wpl_engine *locked_ __attribute__((cleanup(wpl_unlock), unused)) = (engine)

static inline void wpl_unlock_loading(struct wpl_engine *const *engine)
{
	pthread_mutex_unlock(&(*engine)->load_lock);
}

/* The same for a call that compiles, which holds the load lock too. */
#define WPL_LOADING_CALL(engine)                                                                   \
	if (!(engine))                                                                             \
		return wpl_fail(-EINVAL, "the engine is NULL");                                    \
	if (!wpl_lock_loading(engine))                                                             \
		return wpl_fail(-EBUSY, WPL_CALLED_BACK);                                          \
	struct wpl_engine *loading_ __attribute__((cleanup(wpl_unlock_loading), unused)) =         \
		(engine);                                                                          \
	WPL_CONTROL_CALL(engine)

/* settings.c */

int wpl_settings_init(struct wpl_engine *engine);
void wpl_settings_free(struct wpl_engine *engine);
/* The most packets in a burst. */
uint32_t wpl_burst_packets(const struct wpl_engine *engine);
/* The width of the schedule's length bins at the start; 0 if bursts stay in arrival order. */
uint32_t wpl_bin_bytes(const struct wpl_engine *engine);

/* edit.c: call each module's `tend`, and publish what it changes. */

int wpl_stages_tend(struct wpl_engine *engine);

/* rules.c */

struct wpl_place *wpl_find_place(struct wpl_engine *engine, const char *name);
/* The loaded stages whose modules have this flag. */
uint32_t wpl_count_stages(const struct wpl_engine *engine, uint32_t flag);
struct wpl_build wpl_build_of(struct wpl_engine *engine, const struct wpl_rules *rules);
/* Whether the engine, as it is now, can take this load. */
int wpl_check_load(struct wpl_engine *engine, const struct wpl_load *load);
int wpl_rules_compile(struct wpl_engine *engine, const struct wpl_module *module,
                      const char *const *args, uint32_t n_args, struct wpl_rules **compiled);
/* Unless `error` is set, give the places those of `fresh` that are not NULL. Frees what is left. */
int wpl_rules_replace(struct wpl_engine *engine, struct wpl_rules *fresh[WPL_MAX_STAGES],
                      int error);
/* Call their module's `start`. */
int wpl_rules_start(struct wpl_engine *engine, struct wpl_rules *rules);
/* Free their copy on the device. */
void wpl_rules_unload(struct wpl_engine *engine, struct wpl_rules *rules);
void wpl_rules_release(struct wpl_engine *engine, struct wpl_rules *rules);

/* Copies of the hit counters do not share a cache line. */
static inline uint32_t wpl_hits_stride(const struct wpl_rules *rules)
{
	return RTE_ALIGN_CEIL(rules->compiled.n_rules, 16);
}

/* reload.c */

/* Take the load lock. False in a callback. */
bool wpl_lock_loading(struct wpl_engine *engine);
/* wpl_engine_reload(), in a loading call. It lets go of the engine's lock for a while. */
int wpl_reload(struct wpl_engine *engine, const struct wpl_load *loads, uint32_t n_loads);

/* steps.c */

int wpl_plan_steps(const struct wpl_engine *engine, struct wpl_plan *plan);

/* chain.c */

/* At the start: list the steps and lay out the teams' memory; then give the places their state. */
int wpl_chain_plan(struct wpl_engine *engine);
int wpl_chain_prepare(struct wpl_engine *engine);
/* Put the places' rules on the device, as a chain that is reaped unless it is switched to. */
int wpl_chain_build(struct wpl_engine *engine, struct wpl_chain **built);
void wpl_chain_switch(struct wpl_engine *engine, struct wpl_chain *chain);
/* Keep slices so small that all the copies of their packets have room. */
void wpl_chain_fit_copies(struct wpl_engine *engine);
/* Free the replaced chains that nothing uses; with `all`, once nothing runs, every chain. */
void wpl_chain_reap(struct wpl_engine *engine, bool all);
/* The jobs of all chains that have not ended. */
uint32_t wpl_chain_jobs(struct wpl_engine *engine);

/* counters.c */

int wpl_counters_init(struct wpl_engine *engine);
/* The sums of the device's copies of `stride` counters, in a buffer to free; or NULL. */
uint64_t *wpl_sum_copies(struct wpl_engine *engine, const uint64_t *counters_dev, size_t stride);
/* The number of the first counter of the catalog's module `index`. */
uint32_t wpl_first_counter(const struct wpl_engine *engine, uint32_t index);

/* profile.c: the WPL_N_PARTS sums of one site, in a buffer to free; or NULL. */

struct wpl_profile_cell *wpl_profile_sum(struct wpl_engine *site);

/* schedule.c: call it now and then. */

void wpl_schedule_tune(struct wpl_engine *site);

/* memory.c. Allocations are zeroed, and on failure leave the error message. */

#define WPL_NO_EAL_MEMORY                                                                          \
	"DPDK has no memory left for the lanes: give it more (hugepages, or -m), or lower "        \
	"lane.depth"

void *wpl_host_alloc(struct wpl_engine *engine, size_t bytes);
void *wpl_device_alloc(struct wpl_engine *engine, size_t bytes);
/* Device memory that starts with `contents`, and that the caller frees with rte_gpu_mem_free(). */
void *wpl_device_upload(struct wpl_engine *engine, const void *contents, size_t bytes, size_t room);
int wpl_device_copy(struct wpl_engine *engine, void *to, const void *from, size_t bytes);
/* A word of device memory that the data path may be changing; 0 if the device has failed. */
uint32_t wpl_device_word(struct wpl_engine *engine, const uint32_t *word_dev);
int wpl_pools_register(struct wpl_engine *engine);
void wpl_memory_release(struct wpl_engine *engine);

/* frame.c */

/* Size and allocate all that the data path shares with the host. `blocks`: 0 for the cpu engine. */
int wpl_frame_create(struct wpl_engine *engine, uint32_t n_lcores, uint32_t *blocks);
/* Whether packets may await their jobs, now or after a reload. */
bool wpl_holds_packets(const struct wpl_engine *engine);

/* How many of them a live lane plans for. */
uint32_t wpl_most_held(const struct wpl_engine *engine);
void wpl_frame_destroy(struct wpl_engine *engine);

/* run.c */

/* -EIO, with the engine marked as failed, if its kernel has ended. */
int wpl_check_kernel(struct wpl_engine *engine);
/* On the gpu-streams engine: have the kernel read the mailbox once. */
void wpl_fire_mail(struct wpl_engine *engine);

/* Likewise: make the launch for jobs that the kernel has called for, if any. From any thread. */
void wpl_fire_shift(struct wpl_engine *engine);
/* Free everything that the start made. */
void wpl_run_release(struct wpl_engine *engine);

/* workers.c */

int wpl_workers_check(const struct wpl_engine *engine, const unsigned int *lcores,
                      uint32_t n_lcores);
int wpl_workers_launch(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores);
/* If one may be stuck in the data path, and is, they all stay in engine->workers. */
void wpl_workers_join(struct wpl_engine *engine, bool may_be_stuck);
/* Whether the calling thread is one of the engine's lcores. */
bool wpl_on_worker(const struct wpl_engine *engine);
/* A step of the cpu engine's work for a lane. False if there was none. */
bool wpl_serve(const struct wpl_cpu_team *team, const struct wpl_lane *lane);

/* events.c */

int wpl_events_create(struct wpl_engine *engine);
void wpl_events_destroy(struct wpl_engine *engine);
/* Move what the lanes' rings hold to the heap. Any thread may call it. */
void wpl_events_drain(void *engine);
/* Whether the lane's ring has been read up to `position`, after trying to. */
bool wpl_events_reached(struct wpl_engine *engine, struct wpl_lane *lane, uint32_t position);

#endif
