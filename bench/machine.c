/* SPDX-License-Identifier: BSD-3-Clause */

#include "machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_gpudev.h>
#include <rte_mempool.h>

#include "core/device.h"
#include "util.h"

/* Beside the workload: the engine's lanes, and rte_acl's tries. */
#define SPARE_MEGABYTES 1024u
#define MEGABYTES_PER_LANE 32u

/* The rest of the first line that starts with `key`, without leading blanks and colons. */
static const char *lookup(const char *path, const char *key)
{
	static char line[256];
	FILE *file = fopen(path, "re");
	bool found = false;

	while (file && !found && fgets(line, sizeof(line), file))
		found = strncmp(line, key, strlen(key)) == 0;
	if (file)
		fclose(file);
	if (!found)
		return "";
	line[strcspn(line, "\n")] = '\0';
	return line + strlen(key) + strspn(line + strlen(key), " \t:");
}

static bool leads_its_core(int cpu)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
	         cpu);

	const char *siblings = lookup(path, "");

	return !*siblings || strtol(siblings, NULL, 10) == cpu;
}

void machine_survey(struct machine *machine)
{
	cpu_set_t allowed;

	*machine = (struct machine){.gpu.size = sizeof(machine->gpu)};
	snprintf(machine->cpu_name, sizeof(machine->cpu_name), "%.127s",
	         lookup("/proc/cpuinfo", "model name"));
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		die(EXIT_FAILED, "cannot tell which CPUs are allowed");
	for (int leaders = 1; leaders >= 0; leaders--) {
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
			if (CPU_ISSET(cpu, &allowed) && leads_its_core(cpu) == leaders)
				machine->cpus[machine->n_cpus++] = (uint16_t)cpu;
		}
		if (leaders)
			machine->n_cores = machine->n_cpus;
	}
	/* CPU 0 takes most interrupts: with cores to spare, leave it to the main lcore. */
	if (machine->n_cores > 2) {
		uint16_t first = machine->cpus[0];

		memmove(machine->cpus, machine->cpus + 1, (machine->n_cpus - 1) * sizeof(first));
		machine->cpus[machine->n_cpus - 1] = first;
	}
}

static void choose_engine(struct machine *machine, struct options *options)
{
	char why[256];

	if (strcmp(options->engine, "cpu") == 0)
		return;
	for (uint32_t i = 0; i < options->n_settings; i++) {
		if (strcmp(options->settings[i].key, "gpu.device") == 0)
			machine->gpu_index =
				(uint32_t)strtoul(options->settings[i].values.items[0], NULL, 10);
	}
	if (!wpl_gpu_describe(machine->gpu_index, &machine->gpu, why, sizeof(why))) {
		if (strcmp(options->engine, "auto") == 0)
			options->engine = "gpu";
		return;
	}
	if (strcmp(options->engine, "auto") != 0)
		die(EXIT_FAILED, "no usable GPU: %s", why);
	fprintf(stderr, "warpline-bench: measuring the cpu engine: %s\n", why);
	options->engine = "cpu";
}

static uint64_t free_huge_megabytes(void)
{
	uint64_t pages = strtoull(lookup("/proc/meminfo", "HugePages_Free"), NULL, 10);

	return pages * strtoull(lookup("/proc/meminfo", "Hugepagesize"), NULL, 10) / 1024;
}

static void start_eal(struct machine *machine, const struct options *options, uint64_t megabytes)
{
	static char lcores[RTE_MAX_LCORE * 12];
	static char memory[24];
	static char *args[16] = {
		"warpline-bench",      "--no-pci", "--no-telemetry", "--iova-mode=va",
		"--log-level=*:error", "--lcores", lcores,
	};
	int count = 7;
	/* The main lcore only sleeps, so it may share the last CPU. */
	int at = snprintf(lcores, sizeof(lcores), "0@%u", machine->cpus[machine->n_cpus - 1]);

	if (options->max_cores >= RTE_MAX_LCORE)
		die(EXIT_USAGE, "this DPDK has at most %d worker lcores", RTE_MAX_LCORE - 1);
	for (uint32_t i = 0; i < options->max_cores; i++)
		at += snprintf(lcores + at, sizeof(lcores) - (size_t)at, ",%u@%u", i + 1,
		               machine->cpus[i % machine->n_cpus]);
	machine->hugepages = !options->no_huge && free_huge_megabytes() >= megabytes;
	if (machine->hugepages) {
		args[count++] = "--in-memory";
		args[count++] = "--single-file-segments";
	} else {
		snprintf(memory, sizeof(memory), "%" PRIu64, megabytes);
		args[count++] = "--no-huge";
		args[count++] = "--no-shconf";
		args[count++] = "-m";
		args[count++] = memory;
	}
	if (rte_eal_init(count, args) < 0)
		die(EXIT_FAILED, "the EAL did not start with %" PRIu64 " MB (%s): %s", megabytes,
		    rte_strerror(rte_errno),
		    machine->hugepages ? "try --no-huge" : "try a smaller --megabytes");
	if (!machine->hugepages && !options->no_huge)
		fprintf(stderr,
		        "warpline-bench: using ordinary pages, which are slower: this run would "
		        "need %" PRIu64 " MB of free hugepages\n",
		        megabytes);
}

void machine_start(struct machine *machine, struct options *options, uint64_t workload_bytes)
{
	char why[256];

	if (options->max_cores > machine->n_cpus)
		fprintf(stderr, "warpline-bench: %u lcores will share %u CPUs\n",
		        options->max_cores, machine->n_cpus);
	choose_engine(machine, options);
	start_eal(machine, options,
	          (workload_bytes >> 20) + SPARE_MEGABYTES +
	                  options->max_lanes * MEGABYTES_PER_LANE);
	if (strcmp(options->engine, "cpu") != 0 &&
	    wpl_cuda_device_open(machine->gpu_index, &machine->device, why, sizeof(why)))
		die(EXIT_FAILED, "%s", why);
}

void machine_stop(struct machine *machine)
{
	if (machine->device)
		machine->device->ops->close(machine->device);
	rte_eal_cleanup();
}

void machine_pin(const struct machine *machine, struct rte_mempool *pool, bool pinned)
{
	if (!machine->device)
		return;
	/* A failure will come again in the engine, which reports it. */
	for (struct rte_mempool_memhdr *chunk = STAILQ_FIRST(&pool->mem_list); chunk;
	     chunk = STAILQ_NEXT(chunk, next)) {
		if (pinned)
			rte_gpu_mem_register(machine->device->id, chunk->len, chunk->addr);
		else
			rte_gpu_mem_unregister(machine->device->id, chunk->addr);
	}
}
