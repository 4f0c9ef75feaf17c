/* SPDX-License-Identifier: BSD-3-Clause */

#include "reloader.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "report.h"

#define OWN_MAPPING_BYTES (128 << 10)

/* It inherits the main lcore's CPUs, so it never takes one from a worker. */
static void *reload(void *opaque)
{
	struct reloader *reloader = opaque;

#ifdef __GLIBC__
	/* Left to itself, glibc raises this limit, and then keeps the memory of replaced rules. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
#endif
	reloader->result = wpl_engine_reload(reloader->engine, NULL, 0);
	if (reloader->result < 0)
		reloader->error = must(strdup(wpl_engine_error(reloader->engine)));
#ifdef __GLIBC__
	malloc_trim(0); /* a compiler's scratch memory would stay with this thread's arena */
#endif
	atomic_store(&reloader->done, true);
	return NULL;
}

static void report(struct reloader *reloader)
{
	int stages = reloader->result;

	reloader->last_failed = stages < 0;
	if (stages < 0) {
		reloader->failed++;
		fail_at(STATUS_OK, stages == -EINVAL ? NAMES_ITS_FILE : NULL, "%s",
		        reloader->error);
		note("reload failed: the old rules stay");
	} else if (stages == 0) {
		note("nothing to reload: no stage has a rule file");
	} else {
		reloader->succeeded++;
		note("reloaded the rules of %d stage%s in %.2f s", stages, plural(stages),
		     (double)(clock_ms() - reloader->began_ms) / 1e3);
	}
	free(reloader->error);
	reloader->error = NULL;
}

void reloader_ask(struct reloader *reloader, struct wpl_engine *engine)
{
	reloader->again = reloader->busy;
	if (reloader->busy)
		return;
	reloader->engine = engine;
	reloader->began_ms = clock_ms();
	atomic_store(&reloader->done, false);

	int error = pthread_create(&reloader->thread, NULL, reload, reloader);

	reloader->busy = error == 0;
	if (error != 0) {
		reloader->result = -EAGAIN;
		reloader->error = text_of("cannot start a thread: %s", strerror(error));
		report(reloader);
	}
}

void reloader_poll(struct reloader *reloader)
{
	if (!reloader->busy || !atomic_load(&reloader->done))
		return;
	pthread_join(reloader->thread, NULL);
	reloader->busy = false;
	report(reloader);
	if (reloader->again)
		reloader_ask(reloader, reloader->engine);
}

void reloader_finish(struct reloader *reloader)
{
	if (!reloader->busy)
		return;
	if (!atomic_load(&reloader->done))
		note("waiting for the rule compiler to end");
	pthread_join(reloader->thread, NULL);
	free(reloader->error);
	reloader->error = NULL;
	reloader->busy = reloader->again = false;
}
