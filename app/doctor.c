/* SPDX-License-Identifier: BSD-3-Clause */

/* --doctor: a line for each thing that warpline can use, as "SUBJECT  ok|note|missing  details". */
#include <glob.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_version.h>

#include "commands.h"
#include "eal.h"

#define TRIAL_MBUFS 1023
/* The pool and lanes of a run with the default settings fit in this. */
#define ENOUGH_HUGE_MB 256

PRINTF_LIKE(3) static void finding(const char *subject, const char *state, const char *format, ...)
{
	va_list args;

	printf("%-10s %-8s ", subject, state);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

/* Zero if the file cannot be read. */
static uint64_t number_in(const char *folder, const char *name)
{
	char *path = text_of("%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	char text[32] = "";

	free(path);
	if (file == NULL)
		return 0;
	uint64_t number = fgets(text, sizeof(text), file) != NULL ? strtoull(text, NULL, 10) : 0;

	fclose(file);
	return number;
}

/* Returns whether there is a usable GPU, and the first one in `first`. */
static bool examine_gpus(struct wpl_gpu_info *first)
{
	struct wpl_gpu_info gpu = {.size = sizeof(gpu)};
	uint32_t count = 0;
	char why[512] = "";

	for (; wpl_gpu_describe(count, &gpu, why, sizeof(why)) == 0; count++) {
		finding("GPU", gpu.watchdog ? "note" : "ok",
		        "%u: %s at %s, compute capability %u.%u, %u multiprocessors, %" PRIu64
		        " MiB%s",
		        count, gpu.name, gpu.pci_address, gpu.compute_capability / 10,
		        gpu.compute_capability % 10, gpu.multiprocessors, gpu.memory_bytes >> 20,
		        gpu.watchdog ? "; its display's watchdog may end the kernel: choose a GPU "
		                       "without a display with --set gpu.device=N"
		                     : "");
		if (count == 0)
			*first = gpu;
	}
	if (count == 0)
		finding("GPU", "missing", "%s", why);
	return count != 0;
}

static void examine_driver(const struct wpl_gpu_info *gpu)
{
	if (gpu != NULL)
		finding("driver", "ok", "serves CUDA %u.%u", gpu->driver_version / 1000,
		        gpu->driver_version % 1000 / 10);
	else if (access("/proc/driver/nvidia/version", F_OK) == 0)
		finding("driver", "note", "NVIDIA's kernel module is loaded; see the GPU line");
	else
		finding("driver", "missing",
		        "NVIDIA's kernel module is not loaded: for the gpu engine, install the "
		        "driver "
		        "and check it with nvidia-smi");
}

static void start_and_stop(const char *name, struct rte_mempool *pool)
{
	struct wpl_engine_opts opts = {.size = sizeof(opts), .engine = name};
	struct wpl_engine *engine;

	if (wpl_engine_create(&opts, &engine) != 0) {
		finding("gpudev", "missing", "cannot create an engine: free some memory");
		return;
	}
	if (wpl_engine_add_pool(engine, pool) == 0 && wpl_engine_start(engine, NULL, 0) == 0 &&
	    wpl_engine_stop(engine) == 0)
		finding("gpudev", "ok", "the %s engine starts on %s, with warpline's own driver",
		        name, rte_version());
	else
		finding("gpudev", "missing", "the %s engine does not start: %s", name,
		        wpl_engine_error(engine));
	wpl_engine_destroy(engine);
}

static void examine_gpudev(bool have_gpu)
{
	if (eal_start_private(0) != STATUS_OK) {
		finding("gpudev", "missing", "the EAL does not start: reinstall DPDK");
		return;
	}

	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"trial", TRIAL_MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	if (pool != NULL)
		start_and_stop(have_gpu ? "gpu" : "cpu", pool);
	else
		finding("gpudev", "missing",
		        "no mbuf pool (%s): install DPDK's mempool_ring driver",
		        rte_strerror(rte_errno));
	rte_mempool_free(pool);
	rte_eal_cleanup();
}

static uint64_t free_huge_mb(void)
{
	uint64_t kilobytes = 0;
	glob_t sizes;

	if (glob("/sys/kernel/mm/hugepages/hugepages-*kB", 0, NULL, &sizes) != 0)
		return 0;
	for (size_t i = 0; i < sizes.gl_pathc; i++)
		kilobytes += number_in(sizes.gl_pathv[i], "free_hugepages") *
		             strtoull(strrchr(sizes.gl_pathv[i], '-') + 1, NULL, 10);
	globfree(&sizes);
	return kilobytes >> 10;
}

static bool can_write_hugetlbfs(void)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const struct mntent *mount;
	bool found = false;

	if (mounts == NULL)
		return false;
	while (!found && (mount = getmntent(mounts)) != NULL)
		found = strcmp(mount->mnt_type, "hugetlbfs") == 0 &&
		        access(mount->mnt_dir, W_OK) == 0;
	endmntent(mounts);
	return found;
}

static void examine_hugepages(void)
{
	uint64_t megabytes = free_huge_mb();

	if (megabytes < ENOUGH_HUGE_MB)
		finding("hugepages", "missing",
		        "%" PRIu64
		        " MiB free: for NICs, run 'dpdk-hugepages.py --setup 2G' as root; "
		        "captures need none, and virtual ports run with --no-huge",
		        megabytes);
	else if (!can_write_hugetlbfs())
		finding("hugepages", "note",
		        "%" PRIu64 " MiB free, but no hugetlbfs that this user can write to: run "
		        "'dpdk-hugepages.py --mount' as root, or give the EAL --in-memory",
		        megabytes);
	else
		finding("hugepages", "ok", "%" PRIu64 " MiB free", megabytes);
}

static void examine_numa(const struct wpl_gpu_info *gpu)
{
	size_t nodes = 1;
	glob_t found;

	if (glob("/sys/devices/system/node/node[0-9]*", 0, NULL, &found) == 0) {
		nodes = found.gl_pathc;
		globfree(&found);
	}
	if (nodes == 1)
		finding("NUMA", "ok", "one node");
	else if (gpu != NULL && gpu->numa_node >= 0)
		finding("NUMA", "note",
		        "%zu nodes, GPU 0 on node %d: choose that node's ports, and its lcores "
		        "with -l",
		        nodes, gpu->numa_node);
	else
		finding("NUMA", "note", "%zu nodes: choose lcores on the ports' node with -l",
		        nodes);
}

static bool has_mlx5_nic(void)
{
	glob_t found;
	bool has = glob("/sys/bus/pci/drivers/mlx5_core/*:*", GLOB_NOSORT, NULL, &found) == 0;

	globfree(&found);
	return has;
}

static void examine_gpudirect(const struct wpl_gpu_info *gpu)
{
	const char *lack = NULL;

	if (gpu == NULL)
		lack = "it needs a GPU";
	else if (!gpu->gpudirect)
		lack = "it needs a data-centre or workstation GPU";
	else if (access("/sys/module/nvidia_peermem", F_OK) != 0)
		lack = "load its module with 'modprobe nvidia-peermem'";
	else if (!has_mlx5_nic())
		lack = "it needs a NIC that mlx5 drives";
	if (lack != NULL)
		finding("GPUDirect", "missing",
		        "%s; only --mp-alloc gpu uses it, as the GPU otherwise reads packets in "
		        "host memory",
		        lack);
	else
		finding("GPUDirect", "ok", "--mp-alloc gpu can work");
}

enum status run_doctor(void)
{
	struct wpl_gpu_info first;
	const struct wpl_gpu_info *gpu = examine_gpus(&first) ? &first : NULL;

	examine_driver(gpu);
	examine_gpudev(gpu != NULL);
	examine_hugepages();
	examine_numa(gpu);
	examine_gpudirect(gpu);
	return STATUS_OK;
}
