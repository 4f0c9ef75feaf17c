/* SPDX-License-Identifier: BSD-3-Clause */

/* A device with little memory: the start fails cleanly, and following its advice helps. */
#include <errno.h>

#include <rte_errno.h>

#include "probe/rings.h"

static size_t largest_block = SIZE_MAX;
static uint32_t blocks_left = UINT32_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_rte_gpu_mem_alloc(int16_t device, size_t bytes, unsigned int align);
void *__wrap_rte_gpu_mem_alloc(int16_t device, size_t bytes, unsigned int align);

void *__wrap_rte_gpu_mem_alloc(int16_t device, size_t bytes, unsigned int align)
{
	if (bytes > largest_block || !blocks_left) {
		rte_errno = ENOMEM;
		return NULL;
	}
	blocks_left--;
	return __real_rte_gpu_mem_alloc(device, bytes, align);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Returns what the start does, with its message in place. */
static int try_start(const char *stage, const char *key, const char *value, uint32_t gpus)
{
	static const unsigned int lcores[] = {1, 2};
	struct rig *rig = rig_create_with(
		(struct wpl_engine_opts){.max_gpus = gpus},
		(const char *[]){"gpu.device", gpus > 1 ? "0,0" : "0", "gpu.blocks", "8",
	                         "gpu.streams", "4", "flow.store_mb", "64", "ids.memory_mb", "64",
	                         "jobs.max", "1024", key, value, NULL});
	int error;

	rig_load(rig->engine, stage, NULL);
	for (uint16_t port = 0; port < 2; port++)
		rig_ok(rig->engine,
		       wpl_engine_attach_port(
			       rig->engine,
			       &(struct wpl_port_opts){.size = sizeof(struct wpl_port_opts),
		                                       .port = port,
		                                       .peer = port}));
	error = wpl_engine_start(rig->engine, lcores, 2);
	rig->started = !error;
	rig_destroy(rig);
	return error;
}

static void the_message_names_the_setting(void **state)
{
	/* A stage, a setting, too much, and little enough. */
	static const char *const cases[][4] = {
		{"flow", "flow.max_flows", "33554432", "1024"},
		{"flow", "flow.store_mb", "2048", "64"},
		{"monitor", "monitor.max_hosts", "50000000", "1000"},
		{"ids", "ids.memory_mb", "4096", "64"},
		{"ids", "jobs.max", "1048576", "1024"},
	};

	(void)state;
	largest_block = (size_t)1 << 30;
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(try_start(cases[i][0], cases[i][1], cases[i][2], 1), -ENOMEM);
		assert_non_null(strstr(wpl_engine_error(NULL), cases[i][1]));
		assert_int_equal(try_start(cases[i][0], cases[i][1], cases[i][3], 1), 0);
	}
	largest_block = SIZE_MAX;
}

static void any_allocation_of_either_site_may_fail(void **state)
{
	uint32_t allowed = 0;
	int error;

	(void)state;
	do {
		blocks_left = allowed++;
		error = try_start("unpack", "defrag.datagrams", "1024", 2);
		assert_true(!error ||
		            (error == -ENOMEM && strstr(wpl_engine_error(NULL), "no room")));
	} while (error);
	assert_true(allowed > 20);
	blocks_left = UINT32_MAX;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_message_names_the_setting),
		cmocka_unit_test(any_allocation_of_either_site_may_fail),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
