/* SPDX-License-Identifier: BSD-3-Clause */

/* Creating and destroying an engine, and its messages. */
#include "core/engine.h"

#include <stdarg.h>
#include <stdlib.h>

#include "core/ports.h"
#include "core/sites.h"
#include "text/unicode.h"

#define MESSAGE_BYTES 2048

extern const struct wpl_catalog wpl_builtin_catalog;

static __thread char last_error[MESSAGE_BYTES];

#define STREAMS_NAME "gpu-streams"

static const char *const kind_names[] = {"auto", "gpu", "cpu"};

const char *wpl_version(void)
{
	return WPL_VERSION;
}

int wpl_fail(int error, const char *format, ...)
{
	char message[MESSAGE_BYTES]; /* an argument may be the last message */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	wpl_printable(last_error, sizeof(last_error), message);
	return error;
}

const char *wpl_engine_error(const struct wpl_engine *engine)
{
	(void)engine;
	return last_error;
}

int wpl_build_error(const struct wpl_build *build, const char *file, uint32_t line,
                    const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list args;

	(void)build;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (file && line)
		return wpl_fail(-EINVAL, "%s:%u: %s", file, line, message);
	return file ? wpl_fail(-EINVAL, "%s: %s", file, message) : wpl_fail(-EINVAL, "%s", message);
}

__attribute__((format(printf, 3, 0))) static void log_to(const struct wpl_engine_opts *opts,
                                                         enum wpl_log_level level,
                                                         const char *format, va_list args)
{
	char message[MESSAGE_BYTES], printable[MESSAGE_BYTES];

	if (!opts->log)
		return;
	vsnprintf(message, sizeof(message), format, args);
	wpl_printable(printable, sizeof(printable), message);
	opts->log(opts->user, level, printable);
}

void wpl_log(const struct wpl_engine *engine, enum wpl_log_level level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_to(&engine->opts, level, format, args);
	va_end(args);
}

void wpl_build_log(const struct wpl_build *build, enum wpl_log_level level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_to(&build->engine->opts, level, format, args);
	va_end(args);
}

int wpl_copy_opts(void *ours, size_t our_size, const void *theirs)
{
	size_t size = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	if (!size || size % sizeof(size_t) || size > 4096)
		return wpl_fail(-EINVAL, "the options' size is %zu: set it to sizeof the struct",
		                size);
	memcpy(ours, theirs, RTE_MIN(size, our_size));
	for (size_t at = our_size; at < size; at++)
		if (((const uint8_t *)theirs)[at])
			return wpl_fail(-EINVAL,
			                "the options use a field that warpline %s does not have",
			                WPL_VERSION);
	return 0;
}

void wpl_mutex_init(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static int check_catalog(const struct wpl_catalog *catalog)
{
	if (!catalog->modules || !catalog->serve_slice || catalog->n_modules > WPL_MAX_MODULES)
		return wpl_fail(-EINVAL, "that is not a catalog of at most %u modules",
		                WPL_MAX_MODULES);
	if (catalog->kit != WPL_KIT)
		return wpl_fail(-EINVAL, "the catalog is of another warpline: rebuild it with %s",
		                WPL_VERSION);
	for (uint32_t i = 0; i < catalog->n_modules; i++)
		if (!catalog->modules[i]->name || !catalog->modules[i]->compile)
			return wpl_fail(-EINVAL, "module %u of the catalog lacks name or compile",
			                i);
	return 0;
}

static int choose_kind(struct wpl_engine *engine, const char *name)
{
	engine->streams = name && !strcmp(name, STREAMS_NAME);
	if (engine->streams)
		name = kind_names[WPL_ENGINE_GPU];
	for (size_t kind = 0; kind < RTE_DIM(kind_names); kind++) {
		if (!strcmp(name ? name : "auto", kind_names[kind])) {
			engine->kind = kind;
			return 0;
		}
	}
	return wpl_fail(-EINVAL, "there is no engine '%s': use auto, gpu, gpu-streams or cpu",
	                name);
}

static int init(struct wpl_engine *engine, const struct wpl_engine_opts *given)
{
	struct wpl_engine_opts *opts = &engine->opts;
	int error = wpl_copy_opts(opts, sizeof(*opts), given);

	if (error)
		return error;
	if (opts->reserved)
		return wpl_fail(-EINVAL, "the options' reserved field must be zero");
	opts->lanes = opts->lanes ? opts->lanes : 1;
	opts->max_gpus = RTE_MAX(opts->max_gpus, 1u);
	engine->first_site = engine;
	opts->catalog = opts->catalog ? opts->catalog : &wpl_builtin_catalog;
	if (opts->lanes > WPL_MAX_LANES)
		return wpl_fail(-EINVAL, "%u lanes are too many (1-%u)", opts->lanes,
		                WPL_MAX_LANES);
	if (opts->ordered && opts->lanes > 1)
		return wpl_fail(-EINVAL, "an ordered engine has one lane, not %u", opts->lanes);
	if (opts->ordered && opts->burst_ports)
		return wpl_fail(-EINVAL, "an ordered engine takes submitted packets, not bursts");
	if (!opts->ordered)
		engine->links[engine->n_links++] = WPL_LINK_ETHERNET;
	engine->n_links_served = engine->n_links;
	engine->observing = opts->observe != NULL;

	error = check_catalog(opts->catalog);
	if (!error)
		error = choose_kind(engine, opts->engine);
	if (!error)
		error = wpl_settings_init(engine);
	return error ? error : wpl_counters_init(engine);
}

int wpl_engine_create(const struct wpl_engine_opts *opts, struct wpl_engine **created)
{
	struct wpl_engine *engine;
	int error;

	if (!created)
		return wpl_fail(-EINVAL, "no place for the engine");
	*created = NULL;
	engine = aligned_alloc(_Alignof(struct wpl_engine), sizeof(*engine));
	if (!engine)
		return wpl_fail(-ENOMEM, "out of memory");
	memset(engine, 0, sizeof(*engine));
	error = init(engine, opts);
	if (error) {
		wpl_log(engine, WPL_LOG_ERROR, "%s", last_error);
		free(engine);
		return error;
	}
	wpl_mutex_init(&engine->lock);
	wpl_mutex_init(&engine->load_lock);
	pthread_mutex_init(&engine->faults.lock, NULL);
	*created = engine;
	return 0;
}

static int check_caller(struct wpl_engine *engine)
{
	WPL_CONTROL_CALL(engine);

	return 0;
}

void wpl_site_free(struct wpl_engine *engine)
{
	wpl_run_release(engine);
	for (uint32_t i = 0; i < engine->n_places; i++)
		wpl_rules_release(engine, engine->places[i].rules);
	for (uint32_t i = 0; i < engine->n_attached; i++)
		free(engine->ports[engine->attached[i]]);
	wpl_settings_free(engine);
	pthread_mutex_destroy(&engine->lock);
	pthread_mutex_destroy(&engine->load_lock);
	pthread_mutex_destroy(&engine->faults.lock);
	free(engine);
}

void wpl_engine_destroy(struct wpl_engine *engine)
{
	if (!engine || check_caller(engine))
		return;
	if (engine->phase == WPL_RUNNING)
		wpl_engine_stop(engine);
	WPL_EACH_SITE(engine, site) {
		if (site->n_workers)
			wpl_workers_join(site, true);
		if (site->n_workers)
			return; /* an lcore is stuck, and still uses all of it */
	}
	wpl_sites_destroy(engine);
	wpl_site_free(engine);
}

int wpl_engine_observe(struct wpl_engine *engine, bool on)
{
	WPL_CONTROL_CALL(engine);

	if (!engine->opts.observe)
		return wpl_fail(-EINVAL, "the engine was created without an `observe` function");
	WPL_EACH_SITE(engine, site) {
		/* A persistent kernel keeps the frame that it was launched with. The others may
		 * learn of this late, since either kind of verdict is right for any packet. */
		if (wpl_has_ports(site) && (site->kind == WPL_ENGINE_CPU || site->streams))
			__atomic_store_n(&site->frame.long_verdicts, on, __ATOMIC_RELAXED);
		wpl_store(&site->observing, on);
	}
	return 0;
}

const char *wpl_engine_name(const struct wpl_engine *engine)
{
	if (!engine)
		return NULL;
	return engine->streams ? STREAMS_NAME : kind_names[engine->kind];
}
