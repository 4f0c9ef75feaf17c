/* SPDX-License-Identifier: BSD-3-Clause */

/* Reloads, on a thread of their own, so that the main lcore goes on writing events. */
#ifndef APP_RELOADER_H
#define APP_RELOADER_H

#include <pthread.h>
#include <stdatomic.h>

#include <warpline/warpline.h>

/* Starts zeroed. Only the main lcore calls these. */
struct reloader {
	bool busy;
	bool again; /* asked for while busy: a file may have changed after it was read */
	uint64_t succeeded;
	uint64_t failed;
	bool last_failed;

	/* The thread's, while it runs. */
	pthread_t thread;
	struct wpl_engine *engine;
	uint64_t began_ms;
	int result;
	char *error;
	atomic_bool done;
};

/* Have a running engine read its rule files again. */
void reloader_ask(struct reloader *reloader, struct wpl_engine *engine);

/* Report a reload that has ended. Call it often. */
void reloader_poll(struct reloader *reloader);

/* After the engine's stop: wait for a compiler that is still at work. */
void reloader_finish(struct reloader *reloader);

#endif
