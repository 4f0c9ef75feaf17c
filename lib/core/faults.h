/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Faults of the data path.
 *
 *     sound --(no progress for fault.timeout_ms)--> stalled --(fault.patience_ms more)--> failed
 *       ^-------------(progress)-----------------------'                 (a crash) -------^
 *
 * A stall tears nothing down: the bursts in flight stay where they are, and new packets go round
 * the stages (bypass.h). An engine that moves again has thus lost none of its state.
 *
 * A failure is final. Only a trap ends a block that is stuck, and after a trap or a crash CUDA
 * serves the process no more; nor can an lcore be taken back from a loop.
 */
#ifndef WPL_CORE_FAULTS_H
#define WPL_CORE_FAULTS_H

#include <pthread.h>
#include <stdint.h>

#define WPL_NOTICES 64u
#define WPL_CAUSE_BYTES 256u

struct wpl_engine;

enum wpl_health {
	WPL_SOUND,
	WPL_STALLED,
	WPL_FAILED
};

/* A change of health. */
struct wpl_notice {
	uint64_t time_ns;
	enum wpl_health health;
	char cause[WPL_CAUSE_BYTES];
};

/* The latest notices, and how many of all have become events and log messages. */
struct wpl_faults {
	pthread_mutex_t lock;
	struct wpl_notice notices[WPL_NOTICES];
	uint32_t posted;
	uint32_t written;
	uint32_t logged;
};

/* faults.c. Any thread may call these. */

/* Change the health, unless it is the same or the engine has failed. */
void wpl_health_set(struct wpl_engine *engine, enum wpl_health health, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* 0; or once the engine has failed, -EIO with the cause as the message. */
int wpl_health_check(struct wpl_engine *engine);
/* Mark the engine as failed if its kernel has ended. */
void wpl_health_poll_kernel(struct wpl_engine *engine);
/* Log the stalls and recoveries since the last call. A failure is an error's message instead. */
void wpl_faults_log(struct wpl_engine *engine);
/* Pass on the new notices as events, and return how many. */
int wpl_faults_write(struct wpl_engine *engine,
                     void (*write)(void *user, const char *json, size_t len), void *user);

/* heartbeat.c */

/* Once the kernel and the lcores run; and before either ends. */
int wpl_heartbeat_start(struct wpl_engine *engine);
void wpl_heartbeat_stop(struct wpl_engine *engine);

#endif
