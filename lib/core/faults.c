/* SPDX-License-Identifier: BSD-3-Clause */

/* The engine's health, and the events and messages that tell of its changes. */
#include <stdarg.h>
#include <time.h>

#include <rte_cycles.h>

#include "core/bypass.h"
#include "eve/eve.h"

/* Room for a cause in which every byte needs escaping. */
#define EVENT_BYTES (6 * WPL_CAUSE_BYTES + 256)

void wpl_health_set(struct wpl_engine *engine, enum wpl_health health, const char *format, ...)
{
	struct wpl_faults *faults = &engine->faults;
	struct timespec now;
	va_list args;

	clock_gettime(CLOCK_REALTIME, &now);
	pthread_mutex_lock(&faults->lock);
	if (engine->health != health && engine->health != WPL_FAILED) {
		struct wpl_notice *notice = &faults->notices[faults->posted % WPL_NOTICES];

		notice->time_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
		notice->health = health;
		va_start(args, format);
		vsnprintf(notice->cause, sizeof(notice->cause), format, args);
		va_end(args);
		wpl_store(&engine->health, health);
		if (health == WPL_FAILED)
			wpl_store(&engine->failed, 1);
		wpl_store(&faults->posted, faults->posted + 1);
	}
	pthread_mutex_unlock(&faults->lock);
}

int wpl_health_check(struct wpl_engine *engine)
{
	struct wpl_faults *faults = &engine->faults;
	int error;

	if (!wpl_load(&engine->failed))
		return 0;
	pthread_mutex_lock(&faults->lock);
	error = wpl_fail(-EIO, "%s",
	                 engine->health == WPL_FAILED
	                         ? faults->notices[(faults->posted - 1) % WPL_NOTICES].cause
	                         : "the engine has failed");
	pthread_mutex_unlock(&faults->lock);
	return error;
}

void wpl_health_poll_kernel(struct wpl_engine *engine)
{
	char why[WPL_CAUSE_BYTES] = "the kernel has ended";

	if (engine->launch && !wpl_load(&engine->failed) &&
	    engine->device->ops->poll(engine->launch, why, sizeof(why)) <= 0)
		wpl_health_set(engine, WPL_FAILED, "%s", why);
}

/* The notice after `*taken`, or the oldest that is left. False if there is none. */
static bool take_notice(struct wpl_faults *faults, uint32_t *taken, struct wpl_notice *notice)
{
	bool found;

	if (wpl_load(taken) == wpl_load(&faults->posted))
		return false;
	pthread_mutex_lock(&faults->lock);
	found = *taken != faults->posted;
	if (found) {
		uint32_t at = faults->posted - wpl_min(faults->posted - *taken, WPL_NOTICES);

		*notice = faults->notices[at % WPL_NOTICES];
		wpl_store(taken, at + 1);
	}
	pthread_mutex_unlock(&faults->lock);
	return found;
}

void wpl_faults_log(struct wpl_engine *engine)
{
	struct wpl_notice notice;

	while (take_notice(&engine->faults, &engine->faults.logged, &notice))
		if (notice.health != WPL_FAILED)
			wpl_log(engine, WPL_LOG_WARNING, "%s", notice.cause);
}

/* Returns the length, or 0 without memory. */
static size_t format_notice(const struct wpl_engine *engine, const struct wpl_notice *notice,
                            char text[EVENT_BYTES])
{
	static const char *const names[] = {
		[WPL_SOUND] = "resumed", [WPL_STALLED] = "stalled", [WPL_FAILED] = "failed"};
	/* It has neither a port nor a frame. */
	struct wpl_event event = {.time_ns = notice->time_ns, .offline = true};
	FILE *out = fmemopen(text, EVENT_BYTES, "w");

	if (!out)
		return 0;
	wpl_eve_begin(out, &event, "fault", 0, NULL);
	fprintf(out, ",\"fault\":{\"event\":\"%s\",\"engine\":\"%s\",", names[notice->health],
	        wpl_engine_name(engine));
	if (engine->bypass && notice->health != WPL_SOUND)
		fprintf(out, "\"traffic\":\"%s\",",
		        wpl_bypass_forwards(engine) ? "forward" : "drop");
	fputs("\"message\":", out);
	wpl_eve_string(out, notice->cause, strlen(notice->cause));
	fputs("}}", out);
	return fclose(out) ? 0 : strlen(text);
}

int wpl_faults_write(struct wpl_engine *engine,
                     void (*write)(void *user, const char *json, size_t len), void *user)
{
	struct wpl_notice notice;
	char text[EVENT_BYTES];
	int count = 0;

	while (take_notice(&engine->faults, &engine->faults.written, &notice)) {
		size_t len = format_notice(engine, &notice, text);

		if (len) {
			write(user, text, len);
			count++;
		}
	}
	return count;
}
