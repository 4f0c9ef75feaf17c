/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Suricata as a process for each core, which is its fastest way through captures. Each reads the
 * whole capture. A process is stopped when it has loaded its rules, and all go on together.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "peers.h"
#include "signatures.h"
#include "util.h"

#define NOT_STARTED 127

struct process {
	pid_t pid;
	FILE *log;
	char folder[64];
	pthread_t follower;
	pthread_barrier_t *start;
	double seconds;
	int status;
};

static void launch(struct process *process, const char *const *command, uint16_t cpu)
{
	cpu_set_t cpus;
	int ends[2];

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (pipe2(ends, O_CLOEXEC))
		die(EXIT_FAILED, "cannot make a pipe: %s", strerror(errno));
	process->pid = fork();
	if (process->pid < 0)
		die(EXIT_FAILED, "cannot start suricata: %s", strerror(errno));
	if (!process->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sched_setaffinity(0, sizeof(cpus), &cpus);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		execvp(command[0], (char *const *)command);
		_exit(NOT_STARTED);
	}
	close(ends[1]);
	process->log = fdopen(ends[0], "r");
	if (!process->log)
		die(EXIT_FAILED, "out of memory");
}

/* With NULL, read to the end. */
static bool await_line(const struct process *process, const char *text)
{
	char line[1024];

	while (fgets(line, sizeof(line), process->log)) {
		if (text && strstr(line, text))
			return true;
	}
	return false;
}

/* From the record of statistics that ends its events. */
static void read_statistics(const struct process *process, double seconds, struct result *result)
{
	json_int_t packets, bytes, alerts, transactions;
	char path[PATH_MAX];
	json_t *last = NULL;

	snprintf(path, sizeof(path), "%s/eve.json", process->folder);

	FILE *file = fopen(path, "re");

	for (json_t *event;
	     file && (event = json_loadf(file, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));
	     last = event)
		json_decref(last);
	if (json_unpack(last, "{s{s{sI sI} s{sI} s{s{sI}}}}", "stats", "decoder", "pkts", &packets,
	                "bytes", &bytes, "detect", "alert", &alerts, "app_layer", "tx", "http",
	                &transactions)) {
		result_fail(result, "suricata wrote no statistics to eve.json");
	} else {
		result->packets = (uint64_t)packets * result->cores;
		result->mpps[0] = (double)result->packets / seconds / 1e6;
		result->gbps[0] = (double)bytes * result->cores * 8 / seconds / 1e9;
		result->runs = 1;
		result->seconds = seconds;
		result_figure(result, "alerts", (double)alerts);
		result_figure(result, "HTTP transactions", (double)transactions);
	}
	json_decref(last);
	if (file)
		fclose(file);
}

/* A thread for each process follows its log, so that none is noticed late. */
static void *follow(void *opaque)
{
	struct process *process = opaque;
	bool loaded = await_line(process, "Engine started");

	if (loaded)
		kill(process->pid, SIGSTOP);
	pthread_barrier_wait(process->start);

	double start = now_s();

	kill(process->pid, SIGCONT);
	/* Its shutdown is left out of the time. */
	if (loaded && await_line(process, "Stopping engine"))
		process->seconds = now_s() - start;
	await_line(process, NULL);
	fclose(process->log);
	waitpid(process->pid, &process->status, 0);
	return NULL;
}

static void run_all(const struct bench *bench, const struct list *rules, const char *capture,
                    const char *work, struct result *result)
{
	struct process *processes = allocate(result->cores, sizeof(*processes));
	char joined[PATH_MAX];
	pthread_barrier_t start;
	double seconds = 0;

	snprintf(joined, sizeof(joined), "%s/all.rules", work);

	/* Suricata takes one plain file, where warpline also takes folders and gzip. */
	FILE *out = fopen(joined, "we");

	if (!out || !signatures_join(rules, out) || fclose(out))
		die(EXIT_FAILED, "cannot copy the rules to %s", joined);
	pthread_barrier_init(&start, NULL, result->cores);
	for (uint32_t i = 0; i < result->cores; i++) {
		struct process *process = &processes[i];
		const char *command[] = {
			"suricata", "-c", bench->options->suricata, "-S",        joined,   "-r",
			capture,    "-l", process->folder,          "--runmode", "single", NULL};

		snprintf(process->folder, sizeof(process->folder), "%s/%u", work, i);
		mkdir(process->folder, 0700);
		launch(process, command, bench->machine->cpus[i]);
		process->start = &start;
		if (pthread_create(&process->follower, NULL, follow, process))
			die(EXIT_FAILED, "cannot start a thread");
	}
	for (struct process *process = processes; process < processes + result->cores; process++) {
		pthread_join(process->follower, NULL);
		if (WIFEXITED(process->status) && WEXITSTATUS(process->status) == NOT_STARTED)
			result_fail(result, "suricata is not installed");
		else if (process->status || process->seconds <= 0)
			result_fail(result, "suricata failed: try 'suricata -T -c %s'",
			            bench->options->suricata);
		seconds += process->seconds / result->cores;
	}
	if (!result->error[0])
		read_statistics(&processes[0], seconds, result);
	pthread_barrier_destroy(&start);
	free(processes);
}

static int remove_one(const char *path, const struct stat *status __attribute__((unused)),
                      int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

void peer_suricata(const struct bench *bench, const struct list *rules, const char *capture,
                   struct result *result)
{
	char work[] = P_tmpdir "/warpline-bench-XXXXXX";

	if (!mkdtemp(work))
		die(EXIT_FAILED, "cannot make %s: %s", work, strerror(errno));
	run_all(bench, rules, capture, work, result);
	nftw(work, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}
