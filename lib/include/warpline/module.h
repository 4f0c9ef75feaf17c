/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The host half of a module: its descriptor, and what its rule compiler may call.
 *
 * This is a source interface. A module is rebuilt together with the kernel, from a catalog that
 * lists it (cpu/catalog.h). Its other half, the data path, is written against dp/stage.h.
 */
#ifndef WARPLINE_MODULE_H
#define WARPLINE_MODULE_H

#include <stdio.h>

#include <warpline/warpline.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WPL_FETCH_ALL UINT32_MAX

/* Places in the chain: stages run by rising rank. */
enum wpl_rank {
	WPL_RANK_CHAIN = 1,
	WPL_RANK_IPSEC_IN = 100,
	WPL_RANK_FILTER = 200,
	WPL_RANK_UNPACK = 250,
	WPL_RANK_FIREWALL = 300,
	WPL_RANK_FLOW = 400,
	WPL_RANK_L7 = 500,
	WPL_RANK_FIREWALL_LATE = 550,
	WPL_RANK_IDS = 600,
	WPL_RANK_FLOW_LATE = 650,
	WPL_RANK_MONITOR = 700,
	WPL_RANK_SWITCH = 800,
	WPL_RANK_IPSEC_OUT = 900,
};

enum wpl_module_flags {
	WPL_MODULE_DECODES = 1 << 0,   /* reads pkt->hdr, so the link type must be one we decode */
	WPL_MODULE_REWRITES = 1 << 1,  /* changes, grows or emits packets */
	WPL_MODULE_DEFERS = 1 << 2,    /* uses dp/jobs.h */
	WPL_MODULE_TICKS = 1 << 3,     /* is also run on ticks: see dp/stage.h */
	WPL_MODULE_ETHERNET = 1 << 8,  /* serves no other link type */
	WPL_MODULE_STATELESS = 1 << 5, /* unless it has a late half; chains may order it freely */
	WPL_MODULE_READS_FILES = 1 << 6, /* its arguments are files, which a reload reads again */
	/*
	 * Its compiler changes nothing but `out`, and reads nothing that edits change. A reload
	 * then runs it beside the engine's other calls, which otherwise wait for it.
	 */
	WPL_MODULE_COMPILES_APART = 1 << 7,
};

/* What one stage asks of others. */
enum wpl_wants {
	WPL_WANT_VIEWS = 1 << 0,      /* tunnels opened and datagrams put together */
	WPL_WANT_STREAMS = 1 << 1,    /* TCP reassembled */
	WPL_WANT_HISTORY = 1 << 2,    /* and each stream's last bytes kept */
	WPL_WANT_PREVENTION = 1 << 3, /* rules on streams drop packets */
	WPL_WANT_NO_COPIES = 1 << 4,  /* nothing passes the later stages by wpl_emit() */
	WPL_WANT_ANY_VLAN = 1 << 5,   /* tags tell no flows or datagrams apart */
	/* The l7 stage uses its own patterns, even if it has files. */
	WPL_WANT_BUILTIN_NAMES = 1 << 6,
};

struct wpl_counter_def {
	const char *name; /* in full: "firewall.denied" */
	const char *help;
	bool drop; /* a reason for wpl_drop(), not a counter for wpl_count() */
};

/* What a rule compiler is given. */
struct wpl_build {
	struct wpl_engine *engine;
	const char *stage;
	const char *const *args;
	uint32_t n_args;
	const uint32_t *links; /* the link types announced so far; there may be none yet */
	uint32_t n_links;
	uint32_t lanes;
	bool ordered;
	bool wall_clock; /* packets carry the time of CLOCK_REALTIME */
	uint64_t ports;  /* bit N: port N has been attached */
};

/* What it makes. The engine zeroes this first, and frees `image` and `rule_lines` with free(). */
struct wpl_compiled {
	/* Flat, with offsets and no pointers. The data path gets a copy aligned to 128 bytes. */
	void *image;
	size_t image_bytes;
	/* The line of each rule that wpl_hit() counts. */
	uint32_t *rule_lines;
	uint32_t n_rules;
	/* Leading bytes of each packet to fetch, if more than the headers; or WPL_FETCH_ALL. */
	uint32_t fetch_bytes;
	/* State, zeroed at the start and kept across reloads, so a reload cannot resize it. */
	size_t lane_state_bytes;
	size_t shared_state_bytes;
	/* Likewise, for each team: wpl_scratch() and wpl_fast(). */
	uint32_t scratch_bytes;
	uint32_t fast_bytes;
	/* Likewise, for each job and each group that runs jobs: see dp/jobs.h. */
	uint32_t job_bytes;
	uint32_t worker_bytes;
	/* No packet of a live lane awaits its job. A reload must not change this. */
	bool jobs_are_loose;
	/* Optional. For each counter, what to add while these rules are loaded. Not freed. */
	const uint64_t *counts;
	/*
	 * If not 0, a second place in the chain, where the data path is run with stage->late set. A
	 * reload can neither add nor remove it.
	 */
	uint32_t late_rank;
	uint32_t wants; /* enum wpl_wants; generation->wants has those of all stages */
	/* The most wpl_emit()s of a packet's size for one packet, if over 1. An edit may raise it.
	 */
	uint32_t most_copies;
	/* Of the stage that chooses paths: the stages of each, and whether every packet takes one.
	 */
	const char *const *paths;
	uint32_t n_paths;
	bool paths_cover_all;
	/* The image depends on the link types: compile again when one is added. */
	bool per_link;
	/* It holds keys: every copy of it is erased before it is freed. */
	bool secret;
	/* The module's own, for `edit` and `format_event`; given to `release`. */
	void *host;
};

/* An event that the data path raised with wpl_event_begin(). */
struct wpl_event {
	uint64_t frame;
	uint64_t time_ns;
	const void *body;
	uint32_t body_bytes;
	uint16_t in_port;
	bool offline;
};

struct wpl_edit;

struct wpl_module {
	const char *name;
	uint32_t rank;
	uint32_t flags;
	/* The data path names a counter by its position here. */
	const struct wpl_counter_def *counters;
	uint32_t n_counters;
	const struct wpl_setting *settings;
	uint32_t n_settings;
	/* Optional. The settings to lower when its state or image finds no room: "a.x or a.y". */
	const char *sized_by;

	/* Returns 0, or the result of wpl_build_error(). The engine cleans up `out` either way. */
	int (*compile)(const struct wpl_build *build, struct wpl_compiled *out);
	/* Optional. The last word on the image before it serves packets; all ports are known. */
	int (*start)(const struct wpl_build *build, struct wpl_compiled *stage);
	/* Optional. */
	void (*release)(void *host);
	/* Optional. Change stage->image in place, and name what changed with wpl_edit_touch(). */
	int (*edit)(const struct wpl_build *build, struct wpl_compiled *stage, const char *command,
	            struct wpl_edit *edit);
	/* Optional. The edits so far are in effect, so no burst uses what they removed. */
	void (*edited)(struct wpl_compiled *stage);
	/*
	 * Optional. Write JSON objects with newlines between them, or nothing. Events come one at a
	 * time, in the order of output.
	 */
	void (*format_event)(const struct wpl_compiled *stage, const struct wpl_event *event,
	                     FILE *out);
	/* Optional. An edit of the module's own, as often as wpl_engine_check() is called. */
	void (*tend)(const struct wpl_build *build, struct wpl_compiled *stage,
	             struct wpl_edit *edit);
	/* Optional. Answer wpl_engine_report(). */
	int (*report)(const struct wpl_build *build, struct wpl_compiled *stage,
	              const char *request, FILE *out);
	/* Optional. Answer wpl_engine_rule_hits(), for a module that does not use wpl_hit(). */
	int (*hits)(const struct wpl_build *build, struct wpl_compiled *stage,
	            struct wpl_rule_hits *hits, uint32_t max);
};

/* Record "FILE:LINE: message" (no line if it is 0, no place if `file` is NULL); give -EINVAL. */
int wpl_build_error(const struct wpl_build *build, const char *file, uint32_t line,
                    const char *format, ...) __attribute__((format(printf, 4, 5)));

void wpl_build_log(const struct wpl_build *build, enum wpl_log_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* What a number whose default is a word, such as "auto", reads as until it is set. */
#define WPL_SETTING_AUTO UINT64_MAX

/* The value of a tunable: the number, or the position of the word among its choices. */
uint64_t wpl_build_setting(const struct wpl_build *build, const char *key);

/* The value of a tunable whose choices are WPL_SETTING_TEXT. It lives as long as the engine. */
const char *wpl_build_text(const struct wpl_build *build, const char *key);

/* Load another stage, without arguments, unless it is loaded. */
int wpl_build_need(const struct wpl_build *build, const char *stage);

/*
 * In `compile`, `start` and `edit`: a stage's newest rules, those of the same reload too. NULL if
 * it is not loaded.
 */
const struct wpl_compiled *wpl_build_stage(const struct wpl_build *build, const char *stage);

#define WPL_SHARED_STATE UINT32_MAX

/*
 * In `edit` and `report`: copy from the stage's state for a lane, or from its shared state, which
 * the data path may be changing meanwhile. Before the start it is all zero.
 */
int wpl_build_read_state(const struct wpl_build *build, uint32_t lane, size_t offset, void *to,
                         size_t bytes);

/*
 * Likewise from the data path's copy of the image, for counts that belong to its rules and are kept
 * there. The edits of the present call have not reached that copy yet.
 */
int wpl_build_read_image(const struct wpl_build *build, size_t offset, void *to, size_t bytes);

/*
 * In `report`, on a copy of its `build`: have the two calls above read from the engine's next GPU.
 * False after the last. A module with `edit` or `tend` keeps its engine on one.
 */
bool wpl_build_next_site(struct wpl_build *build);

/* These bytes of the image have changed. */
void wpl_edit_touch(struct wpl_edit *edit, size_t offset, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
