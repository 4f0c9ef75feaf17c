/* SPDX-License-Identifier: BSD-3-Clause */

#include "restorers.h"

#include <pthread.h>
#include <stdlib.h>

#include "util.h"

struct restorer {
	const struct restorers *all;
	pthread_t thread;
	uint32_t first_queue;
	uint16_t cpu;
};

struct restorers {
	struct replay *replay;
	uint32_t queues;
	uint32_t count;
	bool stop;
	struct restorer each[WPL_MAX_LANES];
};

static void *restore(void *opaque)
{
	const struct restorer *self = opaque;
	const struct restorers *all = self->all;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(self->cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	while (!__atomic_load_n(&all->stop, __ATOMIC_RELAXED)) {
		bool worked = false;

		for (uint32_t queue = self->first_queue; queue < all->queues; queue += all->count)
			worked |= replay_restore(all->replay, queue);
		/* A part takes milliseconds, and the counts that tell of one belong to the lanes.
		 */
		if (!worked)
			sleep_s(50e-6);
	}
	return NULL;
}

struct restorers *restorers_start(const struct machine *machine, const struct trial *trial)
{
	struct restorers *all = allocate(1, sizeof(*all));
	uint32_t first = RTE_MIN(trial->result->cores, machine->n_cpus - 1);

	all->replay = trial->replay;
	all->queues = trial->result->variant->lanes;
	all->count = RTE_MIN(all->queues, machine->n_cpus - first);
	for (uint32_t i = 0; i < all->count; i++) {
		struct restorer *restorer = &all->each[i];

		*restorer = (struct restorer){
			.all = all, .first_queue = i, .cpu = machine->cpus[first + i]};
		if (pthread_create(&restorer->thread, NULL, restore, restorer))
			die(EXIT_FAILED, "cannot start a thread");
	}
	result_figure(trial->result, "restoring cores", all->count);
	return all;
}

void restorers_stop(struct restorers *restorers)
{
	__atomic_store_n(&restorers->stop, true, __ATOMIC_RELAXED);
	for (uint32_t i = 0; i < restorers->count; i++)
		pthread_join(restorers->each[i].thread, NULL);
	free(restorers);
}
