/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Wrong arguments and call orders. Each gives an error with a message and leaves the engine usable.
 * Meanwhile the library prints nothing and leaves the signals alone.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include <warpline/gpu_pool.h>

#include "core/catalog.h"
#include "dp/atomic.h"
#include "support/rig.h"

extern const struct wpl_catalog wpl_builtin_catalog;

static const uint8_t frame[64] = {[12] = 0x08, [14] = 0x45, [17] = 50, [23] = 17, [39] = 30};
static struct rte_mempool *pool;
static int saved[3], heard;

static void listen_in(void)
{
	fflush(NULL);
	heard = memfd_create("heard", 0);
	for (int fd = 1; fd <= 2; fd++) {
		saved[fd] = dup(fd);
		dup2(heard, fd);
	}
}

static int heard_nothing(int result)
{
	char text[200] = "";

	fflush(NULL);
	for (int fd = 1; fd <= 2; fd++) {
		dup2(saved[fd], fd);
		close(saved[fd]);
	}
	assert_true(pread(heard, text, sizeof(text) - 1, 0) >= 0);
	close(heard);
	assert_string_equal(text, "");
	return result;
}

#define SILENT(call) (listen_in(), heard_nothing(call))
#define OK(call) rig_ok(NULL, SILENT(call))
/* An earlier message must not pass for this call's. */
#define REFUSED(call, error, words)                                                                \
	do {                                                                                       \
		wpl_engine_flush(NULL, 0);                                                         \
		assert_int_equal(SILENT(call), error);                                             \
		if (!strstr(wpl_engine_error(NULL), words))                                        \
			fail_msg("%s says '%s'", #call, wpl_engine_error(NULL));                   \
	} while (0)

static void ignore_event(void *user __rte_unused, const char *json __rte_unused,
                         size_t len __rte_unused)
{
}

static struct wpl_engine *engine_with_pool(struct wpl_engine_opts opts)
{
	struct wpl_engine *engine = rig_engine(opts);

	OK(wpl_engine_add_pool(engine, pool));
	return engine;
}

static void finish(struct wpl_engine *engine)
{
	SILENT((wpl_engine_destroy(engine), 0));
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
}

static int ring_port(struct rte_ring **ring)
{
	static unsigned int serial;
	char name[16];
	int port;

	snprintf(name, sizeof(name), "misuse%u", serial++);
	*ring = rte_ring_create(name, 64, SOCKET_ID_ANY, 0);
	port = rte_eth_from_ring(*ring);
	assert_true(port >= 0);
	assert_int_equal(rte_eth_dev_configure(port, 1, 1, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_rx_queue_setup(port, 0, 64, SOCKET_ID_ANY, NULL, pool), 0);
	assert_int_equal(rte_eth_tx_queue_setup(port, 0, 64, SOCKET_ID_ANY, NULL), 0);
	assert_int_equal(rte_eth_dev_start(port), 0);
	return port;
}

static void all_but_the_start_works_without_the_eal(void **state __rte_unused)
{
	struct wpl_counter counters[8];
	struct wpl_engine *engine;

	OK(wpl_engine_create(NULL, &engine));
	OK(wpl_engine_load(engine, "filter", (const char *[]){"tcp"}, 1));
	OK(wpl_engine_counters(engine, counters, RTE_DIM(counters)));
	REFUSED(wpl_engine_attach_port(
			engine, &(struct wpl_port_opts){.size = sizeof(struct wpl_port_opts)}),
	        -ENODEV, "no port 0");
	REFUSED(wpl_engine_start(engine, NULL, 0), -EINVAL, "no pool");
	wpl_engine_destroy(engine);
}

static void no_engine(void **state __rte_unused)
{
	struct wpl_port_opts port = {.size = sizeof(port)};

	REFUSED(wpl_engine_create(NULL, NULL), -EINVAL, "no place");
	REFUSED(wpl_engine_set(NULL, "schedule", "none"), -EINVAL, "NULL");
	REFUSED(wpl_engine_add_link(NULL, 1), -EINVAL, "NULL");
	REFUSED(wpl_engine_load(NULL, "flow", NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_edit(NULL, "l2", NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_report(NULL, "l2", "", stdout), -EINVAL, "NULL");
	REFUSED(wpl_engine_add_pool(NULL, pool), -EINVAL, "NULL");
	REFUSED(wpl_engine_attach_port(NULL, &port), -EINVAL, "NULL");
	REFUSED(wpl_engine_start(NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_stop(NULL), -EINVAL, "NULL");
	REFUSED(wpl_engine_check(NULL), -EINVAL, "NULL");
	REFUSED(wpl_engine_enqueue(NULL, 0, 0, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_dequeue(NULL, 0, NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_submit(NULL, 0, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_flush(NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_collect(NULL, 0, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_poll_events(NULL, ignore_event, NULL), -EINVAL, "NULL");
	REFUSED(wpl_engine_counters(NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_profile(NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_rule_hits(NULL, "firewall", NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_reload(NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_stages(NULL, NULL, 0), -EINVAL, "NULL");
	REFUSED(wpl_engine_observe(NULL, true), -EINVAL, "NULL");
	assert_null(wpl_engine_setting(NULL, 0));
	assert_null(wpl_engine_name(NULL));
	assert_int_equal(wpl_engine_mbufs_needed(NULL), 0);
	assert_int_equal(wpl_engine_pending(NULL, 0), 0);
	assert_int_equal(SILENT(wpl_gpu_describe(UINT32_MAX, NULL, NULL, 100)), -ENODEV);
	wpl_rss_key(NULL, 40);
	wpl_engine_destroy(NULL);
}

static void bad_options(void **state __rte_unused)
{
	const size_t size = sizeof(struct wpl_engine_opts);
	struct wpl_catalog empty = {0}, stale = wpl_builtin_catalog;
	const struct {
		struct wpl_engine_opts opts;
		const char *words;
	} cases[] = {
		{{.size = 0}, "sizeof"},
		{{.size = 12}, "sizeof"},
		{{.size = SIZE_MAX - 7}, "sizeof"},
		{{.size = size, .engine = ""}, "no engine"},
		{{.size = size, .lanes = WPL_MAX_LANES + 1}, "too many"},
		{{.size = size, .lanes = 2, .ordered = true}, "one lane"},
		{{.size = size, .burst_ports = 3, .ordered = true}, "not bursts"},
		{{.size = size, .catalog = &empty}, "not a catalog"},
		{{.size = size, .catalog = &stale}, "rebuild"},
	};
	/* As a program from before `lanes` would pass them. */
	struct wpl_engine_opts old = {.size = offsetof(struct wpl_engine_opts, lanes),
	                              .lanes = 999};
	struct wpl_engine *engine;

	stale.kit++;
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		engine = (struct wpl_engine *)&empty;
		REFUSED(wpl_engine_create(&cases[i].opts, &engine), -EINVAL, cases[i].words);
		assert_null(engine);
	}
	OK(wpl_engine_create(&old, &engine));
	finish(engine);
}

/* These are wrong at any time. */
static void refuse_bad_arguments(struct wpl_engine *engine)
{
	REFUSED(wpl_engine_set(engine, NULL, "1"), -EINVAL, "a key and a value");
	REFUSED(wpl_engine_set(engine, "schedule", NULL), -EINVAL, "a key and a value");
	REFUSED(wpl_engine_set(engine, "", ""), -EINVAL, "no setting");
	REFUSED(wpl_engine_add_link(engine, UINT32_MAX), -EINVAL, "flags");
	REFUSED(wpl_engine_load(engine, NULL, NULL, 0), -EINVAL, "no stage");
	REFUSED(wpl_engine_load(engine, "l2", NULL, 1), -EINVAL, "argument 0");
	REFUSED(wpl_engine_load(engine, "l2", (const char *[]){"", NULL}, 2), -EINVAL,
	        "argument 1");
	REFUSED(wpl_engine_edit(engine, NULL, NULL, 0), -EINVAL, "no stage");
	REFUSED(wpl_engine_edit(engine, "openflow", NULL, 0), -EINVAL, "no stage");
	REFUSED(wpl_engine_report(engine, NULL, "", stdout), -EINVAL, "no stage");
	REFUSED(wpl_engine_report(engine, "l2", NULL, stdout), -EINVAL, "a request");
	REFUSED(wpl_engine_report(engine, "l2", "", NULL), -EINVAL, "a stream");
	REFUSED(wpl_engine_add_pool(engine, NULL), -EINVAL, "not a pool");
	REFUSED(wpl_engine_attach_port(engine, NULL), -EINVAL, "NULL");
	REFUSED(wpl_engine_attach_port(engine, &(struct wpl_port_opts){0}), -EINVAL, "sizeof");
	REFUSED(wpl_engine_enqueue(engine, 1, 0, NULL, 0), -EINVAL, "no lane 1");
	REFUSED(wpl_engine_dequeue(engine, UINT32_MAX, NULL, NULL, 0), -EINVAL, "no lane");
	REFUSED(wpl_engine_submit(engine, 1, NULL, 0), -EINVAL, "no lane 1");
	REFUSED(wpl_engine_collect(engine, WPL_MAX_LANES, NULL, 0), -EINVAL, "no lane");
	REFUSED(wpl_engine_flush(engine, 1), -EINVAL, "no lane 1");
	REFUSED(wpl_engine_poll_events(engine, NULL, NULL), -EINVAL, "writer");
	REFUSED(wpl_engine_counters(engine, NULL, 1), -EINVAL, "no place");
	REFUSED(wpl_engine_profile(engine, NULL, 1), -EINVAL, "no place");
	REFUSED(wpl_engine_rule_hits(engine, NULL, NULL, 0), -EINVAL, "no stage");
	REFUSED(wpl_engine_rule_hits(engine, "l2", NULL, 1), -EINVAL, "no place");
	REFUSED(wpl_engine_reload(engine, NULL, 1), -EINVAL, "loads are NULL");
	REFUSED(wpl_engine_stages(engine, NULL, 1), -EINVAL, "no place");
	REFUSED(wpl_engine_observe(engine, true), -EINVAL, "without an `observe`");
	assert_null(wpl_engine_setting(engine, UINT32_MAX));
	assert_int_equal(wpl_engine_pending(engine, 1), 0);
}

static void refuse_packets(struct wpl_engine *engine, const char *words)
{
	REFUSED(wpl_engine_enqueue(engine, 0, 0, NULL, 0), -EBUSY, words);
	REFUSED(wpl_engine_dequeue(engine, 0, NULL, NULL, 0), -EBUSY, words);
	REFUSED(wpl_engine_submit(engine, 0, NULL, 0), -EBUSY, words);
	REFUSED(wpl_engine_collect(engine, 0, NULL, 0), -EBUSY, words);
	REFUSED(wpl_engine_flush(engine, 0), -EBUSY, words);
	assert_int_equal(wpl_engine_pending(engine, 0), 0);
}

static void refuse_setting_up(struct wpl_engine *engine)
{
	struct wpl_port_opts port = {.size = sizeof(port)};

	REFUSED(wpl_engine_set(engine, "lane.depth", "4"), -EBUSY, "before");
	REFUSED(wpl_engine_add_pool(engine, pool), -EBUSY, "before the start");
	REFUSED(wpl_engine_attach_port(engine, &port), -EBUSY, "before the start");
	REFUSED(wpl_engine_start(engine, NULL, 0), -EBUSY, "only once");
}

static void read_everything(struct wpl_engine *engine)
{
	struct wpl_profile_part part;
	struct wpl_counter counter;
	struct wpl_rule_hits hits;

	OK(wpl_engine_check(engine));
	OK(wpl_engine_poll_events(engine, ignore_event, NULL));
	assert_true(OK(wpl_engine_counters(engine, &counter, 1)) > 1);
	assert_true(OK(wpl_engine_profile(engine, &part, 1)) > 1);
	OK(wpl_engine_rule_hits(engine, "l2", &hits, 1));
}

static void every_call_in_every_phase(void **state __rte_unused)
{
	struct wpl_engine *engine = engine_with_pool((struct wpl_engine_opts){.burst_ports = 3});
	const char *rules = rig_file("00:00:00:00:00:00 1\n");
	struct rte_mbuf *mbufs[2] = {rig_mbuf(pool, frame, sizeof(frame)), NULL};
	time_t deadline = time(NULL) + 100;
	uint64_t exit = 0;

	rig_load(engine, "l2", rules);
	refuse_bad_arguments(engine);
	refuse_packets(engine, "not running");
	read_everything(engine);
	REFUSED(wpl_engine_stop(engine), -EBUSY, "not started");
	REFUSED(wpl_engine_reload(engine, NULL, 0), -EBUSY, "not running");
	REFUSED(wpl_engine_set(engine, "flow.midstream", "false"), -EBUSY, "first stage");
	REFUSED(wpl_engine_start(engine, NULL, 1), -EINVAL, "NULL");
	REFUSED(wpl_engine_start(engine, (unsigned int[]){UINT32_MAX}, 1), -EINVAL, "not a worker");
	REFUSED(wpl_engine_start(engine, (unsigned int[]){RIG_WORKERS + 1}, 1), -EINVAL,
	        "not a worker");

	OK(wpl_engine_start(engine, NULL, 0));
	refuse_bad_arguments(engine);
	refuse_setting_up(engine);
	read_everything(engine);
	REFUSED(wpl_engine_load(engine, "flow", NULL, 0), -EBUSY, "before the start");
	REFUSED(wpl_engine_reload(engine, &(struct wpl_load){0}, 1), -EINVAL, "no stage");
	REFUSED(wpl_engine_reload(engine, &(struct wpl_load){.stage = "flow"}, 1), -EBUSY,
	        "before the start");
	REFUSED(wpl_engine_edit(engine, "l2", NULL, 1), -EINVAL, "command 0");
	REFUSED(wpl_engine_submit(engine, 0, NULL, 0), -EBUSY, "takes enqueue");
	REFUSED(wpl_engine_collect(engine, 0, NULL, 0), -EBUSY, "takes enqueue");
	REFUSED(wpl_engine_enqueue(engine, 0, 2, mbufs, 1), -EINVAL, "port 2");
	REFUSED(wpl_engine_enqueue(engine, 0, 64, mbufs, 1), -EINVAL, "port 64");
	REFUSED(wpl_engine_enqueue(engine, 0, 0, NULL, 1), -EINVAL, "mbufs are NULL");
	REFUSED(wpl_engine_enqueue(engine, 0, 0, mbufs, 2), -EINVAL, "one of the mbufs");
	REFUSED(wpl_engine_dequeue(engine, 0, mbufs, NULL, 1), -EINVAL, "no place");
	REFUSED(wpl_engine_dequeue(engine, 0, NULL, &exit, 1), -EINVAL, "no place");
	assert_int_equal(OK(wpl_engine_enqueue(engine, 0, 0, mbufs, 1)), 1);
	OK(wpl_engine_flush(engine, 0));
	while (!OK(wpl_engine_dequeue(engine, 0, &mbufs[1], &exit, 1)))
		assert_true(time(NULL) < deadline);
	assert_ptr_equal(mbufs[1], mbufs[0]);
	assert_int_equal(exit, 1 << 1);
	/* This one is still inside at the stop. */
	assert_int_equal(OK(wpl_engine_enqueue(engine, 0, 0, mbufs, 1)), 1);

	OK(wpl_engine_stop(engine));
	OK(wpl_engine_stop(engine));
	refuse_bad_arguments(engine);
	refuse_packets(engine, "not running");
	refuse_setting_up(engine);
	read_everything(engine);
	REFUSED(wpl_engine_load(engine, "l2", &rules, 1), -EBUSY, "stopped");
	REFUSED(wpl_engine_edit(engine, "l2", NULL, 0), -EBUSY, "stopped");
	REFUSED(wpl_engine_add_link(engine, 101), -EBUSY, "stopped");
	rig_check_totals(engine);
	finish(engine);
}

static void a_bad_input_ends_the_batch_before_it(void **state __rte_unused)
{
	struct wpl_engine *engine = engine_with_pool((struct wpl_engine_opts){0});
	struct rte_mbuf *mbuf = rig_mbuf(pool, frame, sizeof(frame));
	const struct wpl_input bad[] = {
		{.link = WPL_LINK_ETHERNET},
		{.mbuf = mbuf},
		{.mbuf = mbuf, .link = UINT32_MAX},
		{.mbuf = mbuf, .link = WPL_LINK_ETHERNET, .port = WPL_MAX_PORTS},
		{.mbuf = mbuf, .link = WPL_LINK_ETHERNET, .reserved[2] = 1},
	};

	OK(wpl_engine_start(engine, NULL, 0));
	REFUSED(wpl_engine_enqueue(engine, 0, 0, &mbuf, 1), -EBUSY, "takes submit");
	REFUSED(wpl_engine_dequeue(engine, 0, NULL, NULL, 0), -EBUSY, "takes submit");
	REFUSED(wpl_engine_submit(engine, 0, NULL, 1), -EINVAL, "inputs are NULL");
	REFUSED(wpl_engine_collect(engine, 0, NULL, 1), -EINVAL, "no place");
	for (size_t i = 0; i < RTE_DIM(bad); i++) {
		struct wpl_input two[] = {
			{.mbuf = rte_pktmbuf_alloc(pool), .link = WPL_LINK_ETHERNET}, bad[i]};

		assert_int_equal(SILENT(wpl_engine_submit(engine, 0, two, 2)), 1);
		REFUSED(wpl_engine_submit(engine, 0, &bad[i], 1), -EINVAL,
		        bad[i].link == WPL_LINK_ETHERNET ? "an input needs" : "add_link");
	}
	rte_pktmbuf_free(mbuf);
	finish(engine);
}

static void bad_pools_ports_and_lcores(void **state __rte_unused)
{
	struct rte_mempool *bare = rte_mempool_create("bare", 15, 4096, 0, 0, NULL, NULL, NULL,
	                                              NULL, SOCKET_ID_ANY, 0);
	struct rte_mempool *clones = rig_pool(15, 0);
	struct wpl_engine *engine = engine_with_pool((struct wpl_engine_opts){0});
	struct wpl_engine *other = engine_with_pool((struct wpl_engine_opts){.burst_ports = 1});
	struct rte_ring *ring;
	struct wpl_port_opts port = {.size = sizeof(port), .port = (uint16_t)ring_port(&ring)};
	struct wpl_port_opts wrong = port;
	unsigned int lcore = 1;

	REFUSED(wpl_engine_add_pool(engine, bare), -EINVAL, "not a pool of mbufs");
	REFUSED(wpl_engine_add_pool(engine, clones), -EINVAL, "room for packets");
	REFUSED(wpl_engine_attach_port(other, &port), -EINVAL, "not ports");
	wrong.rx_queues = 2;
	REFUSED(wpl_engine_attach_port(engine, &wrong), -EINVAL, "only 1 rx");
	wrong.port = 31;
	REFUSED(wpl_engine_attach_port(engine, &wrong), -ENODEV, "no port 31");
	wrong.peer = WPL_MAX_PORTS;
	REFUSED(wpl_engine_attach_port(engine, &wrong), -EINVAL, "below 64");
	port.peer = port.port;
	OK(wpl_engine_attach_port(engine, &port));
	REFUSED(wpl_engine_attach_port(engine, &port), -EINVAL, "already");
	REFUSED(wpl_engine_start(engine, NULL, 0), -EINVAL, "worker lcore");
	OK(wpl_engine_start(engine, &lcore, 1));
	refuse_packets(engine, "an engine with ports");
	REFUSED(wpl_engine_start(other, &lcore, 1), -EBUSY, "lcore 1 is busy");
	finish(engine);
	OK(wpl_engine_start(other, &lcore, 1));
	finish(other);
	rte_mempool_free(bare);
	rte_mempool_free(clones);
}

static void bad_arguments_for_gpu_pools(void **state __rte_unused)
{
	struct wpl_gpu_pool_opts opts = {.size = sizeof(opts), .for_cpu_engine = true};
	struct rte_mbuf *mbuf = rig_mbuf(pool, frame, sizeof(frame));
	struct rte_mempool *made;
	uint8_t bytes[2];

	REFUSED(wpl_gpu_pool_create(NULL, &made), -EINVAL, "needs a name");
	REFUSED(wpl_gpu_pool_create(&opts, &made), -EINVAL, "needs a name");
	REFUSED(wpl_gpu_pool_create(&opts, NULL), -EINVAL, "no place");
	REFUSED(wpl_gpu_pool_map(NULL, 0), -EINVAL, "not from");
	REFUSED(wpl_gpu_pool_map(pool, 0), -EINVAL, "not from");
	wpl_gpu_pool_unmap(NULL);
	wpl_gpu_pool_unmap(pool);
	wpl_gpu_pool_free(NULL);
	REFUSED(wpl_mbuf_read(NULL, 0, 1, bytes), -EINVAL, "has no");
	REFUSED(wpl_mbuf_read(mbuf, 0, 1, NULL), -EINVAL, "has no");
	REFUSED(wpl_mbuf_read(mbuf, UINT32_MAX, 2, bytes), -EINVAL, "has no");
	REFUSED(wpl_mbuf_write(mbuf, sizeof(frame), 1, frame), -EINVAL, "has no");
	rte_pktmbuf_free(mbuf);
}

/* Not every stage refuses each of these, but none may crash, print, or fail without a word. */
static void odd_arguments_for_every_stage(void **state __rte_unused)
{
	static const char *const odd[] = {"", "\xff%s%n", "/nonexistent/\n"};
	const char *empty = rig_file("");
	FILE *sink = tmpfile();

	for (uint32_t m = 0; m < wpl_builtin_catalog.n_modules; m++) {
		const char *stage = wpl_builtin_catalog.modules[m]->name;
		struct wpl_engine *engine = rig_engine((struct wpl_engine_opts){0});

		/* Their argument is a folder to make, and a host to send to. */
		bool harmless = strcmp(stage, "dump") != 0 && strcmp(stage, "ipfix") != 0;

		for (uint32_t n = 0; n <= (harmless ? RTE_DIM(odd) : 0); n++) {
			wpl_engine_flush(NULL, 0);
			if (SILENT(wpl_engine_load(engine, stage, n ? odd : NULL, n))) {
				assert_null(strstr(wpl_engine_error(engine), "NULL"));
				assert_null(strstr(wpl_engine_error(engine), "out of memory"));
			}
		}
		if (harmless)
			SILENT(wpl_engine_load(engine, stage, &empty, 1));
		for (uint32_t i = 0; i < RTE_DIM(odd); i++) {
			SILENT(wpl_engine_edit(engine, stage, &odd[i], 1));
			SILENT(wpl_engine_report(engine, stage, odd[i], sink));
		}
		SILENT(wpl_engine_rule_hits(engine, stage, NULL, 0));
		finish(engine);
	}
	fclose(sink);
}

struct caller {
	struct wpl_engine *engine;
	uint32_t calls;
	uint32_t refusals;
};

static void note(struct caller *caller, int result)
{
	caller->refusals += result == -EBUSY;
	wpl_fetch_add(&caller->calls, 1);
}

static void stop_from_log(void *user, enum wpl_log_level level __rte_unused,
                          const char *message __rte_unused)
{
	struct caller *caller = user;

	wpl_engine_destroy(caller->engine);
	note(caller, wpl_engine_stop(caller->engine));
}

static void stop_from_observe(void *user, uint32_t lane __rte_unused,
                              const struct wpl_result *results __rte_unused,
                              uint32_t count __rte_unused)
{
	stop_from_log(user, WPL_LOG_INFO, "");
}

static void poll_from_write(void *user, const char *json __rte_unused, size_t len __rte_unused)
{
	struct caller *caller = user;

	note(caller, wpl_engine_poll_events(caller->engine, ignore_event, NULL));
}

static uint64_t flush_from_clock(void *user, uint32_t lane)
{
	struct caller *caller = user;

	note(caller, wpl_engine_flush(caller->engine, lane));
	return 1;
}

static void check_all_refused(struct caller *caller)
{
	finish(caller->engine);
	assert_true(caller->calls > 0);
	assert_int_equal(caller->refusals, caller->calls);
	*caller = (struct caller){0};
}

static void callbacks_that_call_back(void **state __rte_unused)
{
	struct caller caller = {0};
	struct rte_ring *ring;
	struct wpl_port_opts port = {.size = sizeof(port), .port = (uint16_t)ring_port(&ring)};
	struct rte_mbuf *mbuf = rig_mbuf(pool, frame, sizeof(frame));
	time_t deadline = time(NULL) + 100;

	caller.engine = engine_with_pool((struct wpl_engine_opts){
		.rx_only = true, .observe = stop_from_observe, .user = &caller});
	OK(wpl_engine_attach_port(caller.engine, &port));
	OK(wpl_engine_start(caller.engine, (unsigned int[]){1}, 1));
	assert_int_equal(rte_ring_enqueue(ring, mbuf), 0);
	while (!wpl_load(&caller.calls) && time(NULL) < deadline)
		usleep(1000);
	check_all_refused(&caller);

	/* It logs which engine it chose. */
	caller.engine = engine_with_pool(
		(struct wpl_engine_opts){.engine = "auto", .log = stop_from_log, .user = &caller});
	OK(wpl_engine_start(caller.engine, NULL, 0));
	check_all_refused(&caller);

	caller.engine = engine_with_pool((struct wpl_engine_opts){
		.burst_ports = 3, .clock = flush_from_clock, .user = &caller});
	OK(wpl_engine_set(caller.engine, "flow.events", "true"));
	rig_load(caller.engine, "flow", NULL);
	OK(wpl_engine_start(caller.engine, NULL, 0));
	mbuf = rig_mbuf(pool, frame, sizeof(frame));
	assert_int_equal(OK(wpl_engine_enqueue(caller.engine, 0, 0, &mbuf, 1)), 1);
	OK(wpl_engine_stop(caller.engine));
	assert_int_equal(OK(wpl_engine_poll_events(caller.engine, poll_from_write, &caller)), 1);
	check_all_refused(&caller);
}

static void signals_are_left_alone(void **state __rte_unused)
{
	struct sigaction before[NSIG] = {0}, now;
	struct wpl_engine *engine;
	sigset_t masks[2];

	pthread_sigmask(SIG_BLOCK, NULL, &masks[0]);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &before[number]);
	engine = engine_with_pool((struct wpl_engine_opts){0});
	OK(wpl_engine_start(engine, (unsigned int[]){1}, 1));
	pthread_sigmask(SIG_BLOCK, NULL, &masks[1]);
	for (int number = 1; number < NSIG; number++) {
		assert_int_equal(sigismember(&masks[1], number), sigismember(&masks[0], number));
		if (!sigaction(number, NULL, &now))
			assert_ptr_equal(now.sa_handler, before[number].sa_handler);
	}
	finish(engine);
}

static int create_pool(void **state __rte_unused)
{
	pool = rig_pool(255, RTE_MBUF_DEFAULT_BUF_SIZE);
	return 0;
}

int main(void)
{
	const struct CMUnitTest early[] = {
		cmocka_unit_test(all_but_the_start_works_without_the_eal)};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_engine),
		cmocka_unit_test(bad_options),
		cmocka_unit_test(every_call_in_every_phase),
		cmocka_unit_test(a_bad_input_ends_the_batch_before_it),
		cmocka_unit_test(bad_pools_ports_and_lcores),
		cmocka_unit_test(bad_arguments_for_gpu_pools),
		cmocka_unit_test(odd_arguments_for_every_stage),
		cmocka_unit_test(callbacks_that_call_back),
		cmocka_unit_test(signals_are_left_alone),
	};
	int failed = cmocka_run_group_tests_name("no EAL", early, NULL, NULL);

	return failed ? failed : cmocka_run_group_tests_name(rig_init(), tests, create_pool, NULL);
}
