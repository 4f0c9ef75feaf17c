/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The embedding API of warpline.
 *
 * The application owns the EAL, its ports, pools, threads and signals. It creates an engine, sets
 * tunables, loads stages, registers pools, and then either attaches ports, which the engine serves
 * on the lcores it is given, or hands packets over itself: bursts from its own ports with
 * wpl_engine_enqueue(), or packets with their own time and link type with wpl_engine_submit().
 *
 * Calls return 0 (or a count) on success and a negative errno on failure; wpl_engine_error() then
 * has the message. -EINVAL means a bad argument, setting or rule file, -ENODEV a missing device,
 * -EBUSY a call that the engine's present state does not allow. Control calls may come from any
 * thread and are serialised inside. Only wpl_engine_start() and what follows it need the EAL.
 *
 * Option structs begin with their size and grow at the end. Zero means the default.
 */
#ifndef WARPLINE_WARPLINE_H
#define WARPLINE_WARPLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rte_mbuf;
struct rte_mempool;
struct wpl_catalog;
struct wpl_engine;

#define WPL_MAX_PORTS 64
#define WPL_MAX_LANES 64
#define WPL_MAX_FRAME_BYTES 262144

/* A link is a LINKTYPE_ number of the pcap formats, with flags above it. */
#define WPL_LINK_ETHERNET 1u
#define WPL_LINK_TYPE_MASK 0xffffu
/* The capture was written in the other byte order, which a null/loopback header then shares. */
#define WPL_LINK_SWAPPED 0x10000u

enum wpl_log_level {
	WPL_LOG_ERROR,
	WPL_LOG_WARNING,
	WPL_LOG_INFO
};

/* A packet for wpl_engine_submit(). */
struct wpl_input {
	struct rte_mbuf *mbuf; /* may be chained; at most WPL_MAX_FRAME_BYTES */
	uint64_t time_ns;      /* since 1970 */
	uint32_t wire_len;     /* before any cut by a snap length; 0: the mbuf's length */
	uint32_t link;         /* one given to wpl_engine_add_link() */
	uint16_t port;         /* arrival port, below WPL_MAX_PORTS */
	uint16_t reserved[3];  /* zero */
};

/* The packet was made by a stage. It follows the input packet whose `frame` it carries. */
#define WPL_RESULT_EMITTED 1u

/* What became of a packet. The strings live as long as the engine. */
struct wpl_result {
	struct rte_mbuf *mbuf; /* as the stages left it; not always the mbuf that came in */
	uint64_t frame;        /* position in its lane, from 1; 0 if it came during a fault */
	uint64_t time_ns;
	uint64_t ports;     /* bit N: leaves by port N. Zero for a drop */
	const char *reason; /* name of the drop's counter; NULL when forwarded */
	const char *stage;  /* last stage that decided, or NULL */
	uint32_t line;      /* line of the deciding rule, or 0 */
	uint32_t wire_len;
	uint32_t link;
	uint16_t port; /* arrival port */
	uint16_t flags;
};

struct wpl_engine_opts {
	size_t size;
	/* "auto" (the default), "gpu", "gpu-streams" or "cpu". A named one never falls back. */
	const char *engine;
	/* Lanes, each with one rx queue of every port. Default 1. */
	uint32_t lanes;
	/*
	 * For captures: one lane whose results and events come strictly in input order, and in
	 * which nothing is dropped for lack of room or time. Only for wpl_engine_submit().
	 */
	bool ordered;
	/* Never transmit: what the stages pass counts as forwarded and is freed. */
	bool rx_only;
	/* The modules, with the data path built from them. Default: the library's own. */
	const struct wpl_catalog *catalog;
	/* Receives the library's messages, without a newline. Default: they are discarded. */
	void (*log)(void *user, enum wpl_log_level level, const char *message);
	/*
	 * Shown every result of the attached ports before it is sent or freed, on the lane's tx
	 * lcore. Lanes call it at the same time. It must not keep the mbufs or call the engine.
	 * It costs speed.
	 */
	void (*observe)(void *user, uint32_t lane, const struct wpl_result *results,
	                uint32_t count);
	void *user;
	/*
	 * The time of packets from ports, in nanoseconds since 1970. Called for each burst, on the
	 * lane's rx lcore; it must not go back. Default: the system's clock.
	 */
	uint64_t (*clock)(void *user, uint32_t lane);
	/*
	 * If not 0, the engine is driven by wpl_engine_enqueue() and wpl_engine_dequeue(). Bit N:
	 * the application has a port that it calls N. Unless a stage picks the port, a packet from
	 * N leaves by N ^ 1.
	 */
	uint64_t burst_ports;
	/*
	 * The most GPUs that the attached ports may be shared out over. Default 1. Each GPU gets
	 * `lanes` lanes, so the callbacks then see lane numbers up to `lanes` times this.
	 */
	uint32_t max_gpus;
	uint32_t reserved; /* zero */
};

struct wpl_port_opts {
	size_t size;
	uint16_t port;      /* an ethdev that is configured and started */
	uint16_t peer;      /* where its packets leave unless a stage picks the port */
	uint16_t rx_queues; /* queue N is read by lane N % lanes */
	uint16_t tx_queues; /* lanes share queues under a lock when there are too few */
	/*
	 * The port has one rx queue for each lane and spreads packets by a symmetric hash of the
	 * address pair, as every other port does (see wpl_rss_key()). Unless all ports say so, the
	 * lcores steer in software.
	 */
	bool symmetric_rss;
	/* Packets that leave by this port get these Ethernet addresses. */
	bool rewrite_macs;
	uint8_t src_mac[6];
	uint8_t dst_mac[6];
};

enum wpl_counter_kind {
	WPL_COUNTER_TOTAL,   /* "received" and "forwarded" */
	WPL_COUNTER_DROPPED, /* a drop reason. After a stop, received = forwarded + all of these */
	WPL_COUNTER_OTHER,
};

/* The strings live as long as the engine. */
struct wpl_counter {
	const char *name;
	const char *help;
	uint64_t value;
	enum wpl_counter_kind kind;
};

/* The arguments of wpl_engine_load(), for one stage of a wpl_engine_reload(). */
struct wpl_load {
	const char *stage;
	const char *const *args;
	uint32_t n_args;
};

struct wpl_stage_info {
	const char *name; /* lives as long as the engine */
	uint64_t image_bytes;
	uint64_t state_bytes; /* reserved, for all lanes */
};

struct wpl_rule_hits {
	uint64_t hits;
	uint32_t line;
};

/* The `choices` of a setting that takes any text, which its stage checks when it is loaded. */
#define WPL_SETTING_TEXT ""

struct wpl_setting {
	const char *key;
	const char *fallback; /* the default value */
	const char *help;
	/* Words separated by '|'; or NULL for the default or a whole number from `min` to `max`. */
	const char *choices;
	uint64_t min;
	uint64_t max;
};

/* A part of the work, summed over the sample that was timed: one slice or job in 251. */
struct wpl_profile_part {
	const char *stage; /* or "engine". The strings live as long as the engine */
	const char *step;
	uint64_t samples;
	uint64_t ns;
	/* Of a stage: the packets that came to it, and the warps that they took at a thread each.
	 */
	uint64_t packets;
	uint64_t warps;
};

struct wpl_gpu_info {
	size_t size;
	char name[96];
	char pci_address[16];
	int numa_node;               /* -1: unknown */
	uint32_t compute_capability; /* 90 for 9.0 */
	uint32_t multiprocessors;
	uint32_t driver_version; /* the CUDA version it serves: 13000 for 13.0 */
	uint64_t memory_bytes;
	bool watchdog; /* a display limits how long a kernel may run */
	bool gpudirect;
};

/* The library's version, as "MAJOR.MINOR.PATCH". */
const char *wpl_version(void);

/* Describe GPU number `index`. Without a usable one: -ENODEV, and `why` has cause and remedy. */
int wpl_gpu_describe(uint32_t index, struct wpl_gpu_info *info, char *why, size_t why_size);

/* Fill an RSS key of any length so that both directions of an address pair hash alike. */
void wpl_rss_key(uint8_t *key, size_t key_bytes);

/* `opts` may be NULL. On failure there is no engine to ask, so the message goes to `opts->log`. */
int wpl_engine_create(const struct wpl_engine_opts *opts, struct wpl_engine **engine);

/* Stops the engine if it runs, and frees everything. Call it before freeing its pools. */
void wpl_engine_destroy(struct wpl_engine *engine);

/* The message of the calling thread's last failed call. */
const char *wpl_engine_error(const struct wpl_engine *engine);

/* Tunable number `index`, or NULL past the last. */
const struct wpl_setting *wpl_engine_setting(const struct wpl_engine *engine, uint32_t index);

/* Set a tunable, before the first stage is loaded. An unknown key's message names the nearest. */
int wpl_engine_set(struct wpl_engine *engine, const char *key, const char *value);

/*
 * Announce a link type, before submitting packets of it; allowed while running. The stages are
 * compiled for it, and the call fails if one cannot serve it. An engine that is not `ordered`
 * starts with Ethernet; an `ordered` one with none.
 */
int wpl_engine_add_link(struct wpl_engine *engine, uint32_t link);

/*
 * Compile a stage ("filter": an expression; "firewall": a file) and put it in the chain. While the
 * engine runs, this replaces the rules of a stage that it started with, between two bursts; on
 * failure the old rules stay.
 */
int wpl_engine_load(struct wpl_engine *engine, const char *stage, const char *const *args,
                    uint32_t n_args);

/*
 * Replace the rules of several stages of a running engine at once: each packet meets all the old
 * rules or all the new, and state such as flows stays. Without `loads`, every stage that has rule
 * files reads them again. Returns the number of stages; on any failure all old rules stay.
 *
 * It takes as long as compiling does. Meanwhile other threads can take events and counters, check
 * the engine, edit and stop it; only another load waits. Edits end with the rules that they
 * changed.
 */
int wpl_engine_reload(struct wpl_engine *engine, const struct wpl_load *loads, uint32_t n_loads);

/* Describe up to `max` loaded stages, in the default order, and return how many there are. */
int wpl_engine_stages(struct wpl_engine *engine, struct wpl_stage_info *stages, uint32_t max);

/*
 * Change single entries of a stage's table, by commands that its module defines. Every burst
 * submitted after the return sees them, and no packet sees half a command. It stops at the first
 * bad command, with those before it applied. -ENOTSUP if the module takes no edits.
 */
int wpl_engine_edit(struct wpl_engine *engine, const char *stage, const char *const *commands,
                    uint32_t n_commands);

/*
 * Write what a stage knows, as its module defines for `request`, while the engine runs or after the
 * stop. -ENOTSUP if the module has no reports.
 */
int wpl_engine_report(struct wpl_engine *engine, const char *stage, const char *request, FILE *out);

/*
 * Name a pool that packets arrive in, before the start; at least one is needed. The engine reads
 * its mbufs in place. Packets in any other memory are first copied into the first pool.
 */
int wpl_engine_add_pool(struct wpl_engine *engine, struct rte_mempool *pool);

/* The most mbufs that the lanes hold at once with one mbuf for each packet, for sizing pools. */
uint32_t wpl_engine_mbufs_needed(const struct wpl_engine *engine);

/* Give the engine a port's queues, before the start. Its peer must be attached too. */
int wpl_engine_attach_port(struct wpl_engine *engine, const struct wpl_port_opts *opts);

/*
 * Open the device, start the kernel and launch the engine on `lcores`: idle worker lcores that are
 * the engine's until the stop. Call it on the main lcore. An engine starts once.
 *
 * With ports, at least one lcore is needed, and lanes share lcores when there are too few. With two
 * for each lane, the GPU engine gives rx and tx one each. The `cpu` engine spreads a lane's bursts
 * over the lcores that ports leave free; with no lcore at all it works inside wpl_engine_collect().
 */
int wpl_engine_start(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores);

/*
 * Stop receiving, give every packet in flight its verdict, and end the kernel. Submitted packets
 * that were not collected are freed and counted as dropped. Counters and events stay readable.
 * Call it on the main lcore. -EIO if the engine had failed.
 */
int wpl_engine_stop(struct wpl_engine *engine);

/*
 * 0 while all is well; -EIO once the kernel has crashed or the engine hangs. It should then be
 * stopped; until that, its ports' packets follow on_fault. Call it now and then: it also logs
 * stalls, frees the rules that a reload replaced, and under overload reads the ports' statistics to
 * choose what is shed.
 */
int wpl_engine_check(struct wpl_engine *engine);

/*
 * Turn the options' `observe` off, so that it costs nothing, or on again; also before the start. A
 * burst under way may still be shown. Results name no stage or line if it was off when they were
 * judged; on the `gpu` engine, if it was off at the start.
 */
int wpl_engine_observe(struct wpl_engine *engine, bool on);

/* The engine's kind once started; before that, what was asked for. */
const char *wpl_engine_name(const struct wpl_engine *engine);

/*
 * Hand a lane Ethernet frames that have just arrived on one of `burst_ports`. Returns how many of
 * the leading ones were taken, which is fewer when the lane is full; the engine owns those. It
 * never waits. Call it after every rx call, an empty one too, which is what sends a partly filled
 * burst on its way. The caller keeps each flow in one lane.
 */
int wpl_engine_enqueue(struct wpl_engine *engine, uint32_t lane, uint16_t port,
                       struct rte_mbuf **mbufs, uint32_t count);

/*
 * Take up to `max` packets back, without waiting, and return their count. Bit N of `exits[i]`:
 * `mbufs[i]` leaves by port N; zero is a drop. The caller owns them all. It is fastest with room
 * for a whole burst (256 by default). One thread may enqueue to a lane while another dequeues.
 */
int wpl_engine_dequeue(struct wpl_engine *engine, uint32_t lane, struct rte_mbuf **mbufs,
                       uint64_t *exits, uint32_t max);

/*
 * Hand packets to a lane of an engine with no ports of either kind. Returns how many were taken,
 * which is fewer when the lane is full: collect, then offer the rest again. The engine owns the
 * mbufs that it took. It never waits. One thread at a time may submit to and collect from a lane,
 * and the caller keeps each flow in one lane.
 */
int wpl_engine_submit(struct wpl_engine *engine, uint32_t lane, const struct wpl_input *inputs,
                      uint32_t count);

/* Send the lane's partly filled burst now, without waiting for its timer. */
int wpl_engine_flush(struct wpl_engine *engine, uint32_t lane);

/*
 * Take up to `max` results, without waiting: one for each packet submitted, and one for each that
 * a stage emitted. The caller owns their mbufs, those of drops too. Returns the count.
 */
int wpl_engine_collect(struct wpl_engine *engine, uint32_t lane, struct wpl_result *results,
                       uint32_t max);

/* How many results of the lane are still to be collected, at least. Zero: it is empty. Not while
 * another thread dequeues. */
uint64_t wpl_engine_pending(const struct wpl_engine *engine, uint32_t lane);

/*
 * Pass the waiting events to `write`, each as one line of JSON without its newline, and return how
 * many there were. An `ordered` engine gives those of the packets collected so far, in input order,
 * and loses none; another counts what does not fit its queue between two calls.
 */
int wpl_engine_poll_events(struct wpl_engine *engine,
                           void (*write)(void *user, const char *json, size_t len), void *user);

/* Fill in up to `max` counters, and return how many there are. */
int wpl_engine_counters(struct wpl_engine *engine, struct wpl_counter *counters, uint32_t max);

/* Fill in up to `max` parts of the profile, in a packet's order, and return how many there are. */
int wpl_engine_profile(struct wpl_engine *engine, struct wpl_profile_part *parts, uint32_t max);

/* Fill in the hits of up to `max` of a stage's rules since it was loaded; return how many it has.
 */
int wpl_engine_rule_hits(struct wpl_engine *engine, const char *stage, struct wpl_rule_hits *hits,
                         uint32_t max);

#ifdef __cplusplus
}
#endif

#endif
