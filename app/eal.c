/* SPDX-License-Identifier: BSD-3-Clause */

#include "eal.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include "command_line.h"

/* Address space; only what the pool and the lane touch becomes memory. */
#define PRIVATE_MEMORY_MB "512"
/* For --no-huge without a size. The EAL's own 64 MB would not hold the pool. */
#define NO_HUGE_MEMORY_MB "1024"

/* Whether an EAL argument begins so. */
static bool has_arg(const struct options *options, const char *arg)
{
	for (int i = 0; i < options->n_eal_args; i++)
		if (strncmp(options->eal_args[i], arg, strlen(arg)) == 0)
			return true;
	return false;
}

/* The EAL answers a bad option with pages of usage on standard output, which bury the cause. */
static int init_without_usage(int argc, char **argv)
{
	int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (saved >= 0 && null >= 0)
		dup2(null, STDOUT_FILENO);
	int result = rte_eal_init(argc, argv);

	fflush(stdout);
	if (saved >= 0) {
		dup2(saved, STDOUT_FILENO);
		close(saved);
	}
	if (null >= 0)
		close(null);
	return result;
}

static enum status explain(const struct options *options, int error)
{
	const char *nearest =
		options->n_eal_args > 0 ? command_line_nearest(options->eal_args[0]) : NULL;

	if (error == EINVAL && nearest != NULL)
		return fail(STATUS_BAD_INPUT,
		            "the EAL refuses its options; did you mean warpline's '--%s'? "
		            "Those go after the '--'",
		            nearest);
	if (error == EINVAL)
		return fail(STATUS_BAD_INPUT,
		            "the EAL refuses its options; warpline's own go after "
		            "a '--', and 'warpline --help --' lists the EAL's. For a "
		            "capture, use --read FILE");
	if ((error == EACCES || error == ENOMEM) && !has_arg(options, "--no-huge"))
		return fail(STATUS_FAILED,
		            "no hugepages that this user can use: reserve and mount some with "
		            "'dpdk-hugepages.py --setup 2G' as root, or for virtual ports give the "
		            "EAL option --no-huge. For a capture, use --read FILE");
	/* The EAL gives no reason when it finds its files locked. */
	if (error == 0)
		return fail(STATUS_FAILED,
		            "cannot start the EAL: see its messages above. If another DPDK program "
		            "is running, give the EAL option --file-prefix NAME");
	return fail(STATUS_FAILED,
	            "cannot start the EAL: %s; see its messages above, and try --doctor",
	            rte_strerror(error));
}

enum status eal_start(const struct options *options)
{
	/* The EAL reorders the array. */
	char **argv = must(calloc(options->n_eal_args + 3, sizeof(*argv)));
	enum status status = STATUS_OK;
	int argc = 0;

	argv[argc++] = "warpline";
	if (has_arg(options, "--no-huge") && !has_arg(options, "-m"))
		argv[argc++] = "-m" NO_HUGE_MEMORY_MB;
	for (int i = 0; i < options->n_eal_args; i++)
		argv[argc++] = options->eal_args[i];

	bool wants_usage = has_arg(options, "-h") || has_arg(options, "--help");
	int used = wants_usage ? rte_eal_init(argc, argv) : init_without_usage(argc, argv);

	if (used < 0) {
		status = explain(options, rte_errno);
	} else if (used + 1 < argc) {
		status = fail(STATUS_BAD_INPUT, "unexpected argument '%s' among the EAL options",
		              argv[used + 1]);
		rte_eal_cleanup();
	}
	free(argv);
	return status;
}

static void get_allowed(cpu_set_t *cpus)
{
	if (sched_getaffinity(0, sizeof(*cpus), cpus) != 0) {
		CPU_ZERO(cpus);
		CPU_SET(0, cpus);
	}
}

uint32_t eal_allowed_cpus(void)
{
	cpu_set_t cpus;

	get_allowed(&cpus);
	return (uint32_t)CPU_COUNT(&cpus);
}

/* Every lcore may run on every allowed CPU. Left alone, the EAL pins all runs to the first. */
static char *lcore_map(uint32_t n_workers)
{
	const char *separator = "";
	cpu_set_t cpus;
	char *map;
	size_t size;
	FILE *text = must(open_memstream(&map, &size));

	get_allowed(&cpus);
	fprintf(text, "(0-%u)@(", n_workers);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &cpus)) {
			fprintf(text, "%s%d", separator, cpu);
			separator = ",";
		}
	}
	fputc(')', text);
	fclose(text);
	return must(map);
}

enum status eal_start_private(uint32_t n_workers)
{
	char *map = lcore_map(RTE_MIN(n_workers, RTE_MAX_LCORE - 1u));
	char *argv[] = {
		"warpline", "--no-huge",       "--no-pci", "--no-shconf", "--no-telemetry",
		"-m",       PRIVATE_MEMORY_MB, "--lcores", map,           "--log-level=*:error"};
	char *log;
	size_t log_size;
	FILE *log_stream = must(open_memstream(&log, &log_size));

	/* The EAL makes its runtime folder even when it has no use for it, unless it cannot. */
	setenv("RUNTIME_DIRECTORY", "/dev/null", 1);
	rte_openlog_stream(log_stream);
	int result = rte_eal_init(RTE_DIM(argv), argv);
	int error = rte_errno;

	rte_openlog_stream(stderr);
	fclose(log_stream);
	if (result < 0)
		fail(STATUS_FAILED, "cannot start the EAL: %s",
		     error ? rte_strerror(error) : "see its messages below");
	for (char *rest = log, *line; result < 0 && (line = strsep(&rest, "\n")) != NULL;)
		if (*line != '\0')
			note("%s", line);
	free(log);
	free(map);
	return result < 0 ? STATUS_FAILED : STATUS_OK;
}

uint32_t eal_workers(unsigned int *lcores, uint32_t max)
{
	uint32_t count = 0;
	unsigned int lcore;

	RTE_LCORE_FOREACH_WORKER(lcore)
		if (count < max)
			lcores[count++] = lcore;
	return count;
}
