/* SPDX-License-Identifier: BSD-3-Clause */

/* A test rig: an EAL without hugepages, and an engine that packets are pushed through. */
#ifndef TEST_SUPPORT_RIG_H
#define TEST_SUPPORT_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <warpline/warpline.h>

#define RIG_WORKERS 4

struct rig_packet {
	const uint8_t *bytes;
	uint32_t len;
	uint32_t wire_len; /* 0: len */
	uint32_t link;     /* 0: Ethernet. For null/loopback, use RIG_LINK_NULL */
	uint16_t port;
	uint64_t time_ns;
};

#define RIG_LINK_NULL 0x80000000u

/* What came out. `result.mbuf` is gone; `bytes` holds the packet. */
struct rig_output {
	struct wpl_result result;
	uint8_t *bytes;
	uint32_t len;
};

struct rig {
	struct wpl_engine *engine;
	struct rte_mempool *pool;
	uint32_t workers; /* lcores for the cpu engine; set it before the first run */
	bool started;
	/* Of the last run. */
	struct rig_output *outputs;
	uint32_t n_outputs;
	char **events;
	uint32_t n_events;
};

/*
 * First thing in main(). Starts the EAL with RIG_WORKERS workers, lcores 1 and up, and returns the
 * name of the engine under test. Exits with 77 if that is the GPU and there is none.
 */
const char *rig_init(void);

/* The seed for random tests, printed on first use; and the next number of a seeded sequence. */
uint64_t rig_seed(void);
uint64_t rig_random(uint64_t *state);

/* The path of a file in the outside data, in a static buffer. Skips the test without the data. */
const char *rig_data(const char *name);

/* A file with this text, removed at exit. The path is in a static buffer. */
const char *rig_file(const char *text);

/* An engine under test with a deadline on its kernel. `opts` need not have size or engine set. */
struct wpl_engine *rig_engine(struct wpl_engine_opts opts);

/* An ordered engine with its pool. `catalog` may be NULL. `settings`: KEY, VALUE, ..., NULL. */
struct rig *rig_create(const struct wpl_catalog *catalog, const char *const *settings);

/* The same with any options. */
struct rig *rig_create_with(struct wpl_engine_opts opts, const char *const *settings);

/* Also checks that received = forwarded + dropped, and that no mbuf has leaked. */
void rig_destroy(struct rig *rig);

/* Load a stage with one argument, or with none (NULL), or reload it. Fails the test on an error. */
void rig_load(struct wpl_engine *engine, const char *stage, const char *arg);

/* Start the engine if need be, announce new link types, and push the packets through. */
void rig_run(struct rig *rig, const struct rig_packet *packets, uint32_t count);

/* The steps of rig_run(), for mbufs of a test's own making. Outputs and events accumulate. */
void rig_start(struct rig *rig);
void rig_submit(struct rig *rig, struct wpl_input input);
void rig_finish(struct rig *rig);
/* Add a result to the outputs, and free its mbuf. */
void rig_keep(struct rig *rig, const struct wpl_result *result);
void rig_take_events(struct rig *rig);

/* Fail the test, with the engine's message, if `result` is an error; else return it. */
int rig_ok(const struct wpl_engine *engine, int result);

/* Check that received = forwarded + dropped. */
void rig_check_totals(struct wpl_engine *engine);

/* A pool without a cache, so that its count is exact. */
struct rte_mempool *rig_pool(uint32_t count, uint16_t buffer_bytes);

uint64_t rig_counter(struct wpl_engine *engine, const char *name);

/* An mbuf, chained if need be, with these bytes. NULL if the pool is short. */
struct rte_mbuf *rig_mbuf(struct rte_mempool *pool, const uint8_t *bytes, uint32_t len);

#endif
