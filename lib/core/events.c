/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Events, from the lanes' rings to lines of JSON. A record that has been read waits on the heap for
 * its turn, and keeps alive the rules that raised it.
 */
#include <stdlib.h>

#include "core/lane.h"
#include "core/sites.h"
#include "dp/output.h"

struct waiting {
	uint64_t frame;
	uint64_t order; /* the stage, the rank, then the arrival */
	struct wpl_event_record *record;
};

struct wpl_events {
	pthread_mutex_t lock; /* the rings and the list */
	struct waiting *list;
	size_t count;
	size_t room;
	uint64_t arrivals;
	pthread_mutex_t output_lock; /* the rest */
	FILE *stream;                /* writes to `text` */
	char *text;
	size_t text_len;
};

int wpl_events_create(struct wpl_engine *engine)
{
	struct wpl_events *events;

	if (!engine->frame.has_events)
		return 0;
	events = calloc(1, sizeof(*events));
	if (events)
		events->stream = open_memstream(&events->text, &events->text_len);
	if (!events || !events->stream) {
		free(events);
		return wpl_fail(-ENOMEM, "out of memory");
	}
	pthread_mutex_init(&events->lock, NULL);
	wpl_mutex_init(&events->output_lock);
	__atomic_store_n(&engine->events, events, __ATOMIC_RELEASE);
	return 0;
}

void wpl_events_destroy(struct wpl_engine *engine)
{
	struct wpl_events *events = engine->events;

	if (!events)
		return;
	engine->events = NULL;
	while (events->count)
		free(events->list[--events->count].record);
	fclose(events->stream);
	pthread_mutex_destroy(&events->lock);
	pthread_mutex_destroy(&events->output_lock);
	free(events->list);
	free(events->text);
	free(events);
}

static struct wpl_chain *chain_of(struct wpl_engine *engine, const struct wpl_event_record *record)
{
	for (uint32_t i = 0; i < WPL_MAX_CHAINS; i++)
		if (wpl_load(&engine->chains[i].id) == record->generation)
			return &engine->chains[i];
	abort(); /* a chain outlives its events */
}

/* False if there is no memory for it. */
static bool keep(struct wpl_engine *engine, const struct wpl_event_record *record)
{
	struct wpl_events *events = engine->events;
	size_t bytes = sizeof(*record) + record->body_bytes;
	struct waiting waiting = {record->frame,
	                          (uint64_t)record->stage << 56 |
	                                  (uint64_t)(record->ready - 1) << 48 | events->arrivals++,
	                          NULL};

	if (events->count == events->room) {
		size_t room = 2 * events->room + 64;
		struct waiting *list = realloc(events->list, room * sizeof(*list));

		if (!list)
			return false;
		events->list = list;
		events->room = room;
	}
	waiting.record = malloc(bytes);
	if (!waiting.record)
		return false;
	memcpy(waiting.record, record, bytes);
	events->list[events->count++] = waiting;
	wpl_fetch_add(&chain_of(engine, record)->events, 1);
	return true;
}

/* Up to one lap of the ring, so that a flood cannot keep the reader here. */
static void drain_lane(struct wpl_engine *engine, struct wpl_lane *lane)
{
	uint32_t *read = (uint32_t *)lane->view.events_read;
	uint32_t start = *read, at = start;

	while (at - start < engine->frame.event_bytes) {
		struct wpl_event_record *record =
			(struct wpl_event_record *)(lane->view.events +
		                                    (at & (engine->frame.event_bytes - 1)));
		uint32_t bytes;

		if (!wpl_load(&record->ready)) /* acquire: pairs with wpl_event_end() */
			break;
		if (!keep(engine, record))
			wpl_tally_one(&lane->rx.counts[WPL_C_EVENTS_LOST]);
		bytes = wpl_event_bytes(record->body_bytes);
		memset(record, 0, bytes);
		at += bytes;
	}
	if (at != start)
		wpl_store(read, at); /* release: pairs with the acquire in wpl_event_claim() */
}

void wpl_events_drain(void *opaque)
{
	struct wpl_engine *engine = opaque;

	if (!engine->events)
		return;
	pthread_mutex_lock(&engine->events->lock);
	for (uint32_t i = 0; i < engine->opts.lanes; i++)
		drain_lane(engine, engine->lanes[i]);
	pthread_mutex_unlock(&engine->events->lock);
}

bool wpl_events_reached(struct wpl_engine *engine, struct wpl_lane *lane, uint32_t position)
{
	if ((int32_t)(wpl_load(lane->view.events_read) - position) < 0)
		wpl_events_drain(engine);
	return (int32_t)(wpl_load(lane->view.events_read) - position) >= 0;
}

static int compare_waiting(const void *a, const void *b)
{
	const struct waiting *left = a, *right = b;

	if (left->frame != right->frame)
		return left->frame < right->frame ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

/* Take the events whose turn has come, in an array to free. */
static struct waiting *take_due(struct wpl_engine *engine, size_t *count)
{
	struct wpl_events *events = engine->events;
	uint64_t last = UINT64_MAX;
	struct waiting *taken = NULL;
	size_t due = 0;

	if (engine->opts.ordered && !wpl_load(&engine->drained))
		last = __atomic_load_n(&engine->lanes[0]->tx.collected_frame, __ATOMIC_ACQUIRE);
	wpl_events_drain(engine);

	pthread_mutex_lock(&events->lock);
	for (size_t i = 0; i < events->count; i++)
		due += events->list[i].frame <= last;
	if (due)
		taken = malloc(due * sizeof(*taken));
	*count = 0;
	if (taken) {
		size_t kept = 0;

		for (size_t i = 0; i < events->count; i++) {
			if (events->list[i].frame <= last)
				taken[(*count)++] = events->list[i];
			else
				events->list[kept++] = events->list[i];
		}
		events->count = kept;
	}
	pthread_mutex_unlock(&events->lock);
	return taken;
}

/* Format a record into events->text, and free it. */
static void format(struct wpl_engine *engine, struct wpl_event_record *record)
{
	struct wpl_events *events = engine->events;
	struct wpl_chain *chain = chain_of(engine, record);
	const struct wpl_rules *rules = chain->rules[engine->plan.steps[record->stage].place];
	struct wpl_event event = {record->frame,      record->time_ns, record + 1,
	                          record->body_bytes, record->in_port, engine->opts.ordered};

	rewind(events->stream);
	rules->module->format_event(&rules->compiled, &event, events->stream);
	if (fflush(events->stream))
		events->text_len = 0;
	wpl_fetch_sub(&chain->events, 1);
	free(record);
}

static int write_due(struct wpl_engine *site, struct wpl_events *events,
                     void (*write)(void *user, const char *json, size_t len), void *user)
{
	size_t count;
	struct waiting *due = take_due(site, &count);
	int lines = 0;

	if (count && site->opts.ordered)
		qsort(due, count, sizeof(*due), compare_waiting);
	for (size_t i = 0; i < count; i++) {
		format(site, due[i].record);
		for (size_t at = 0, len; at < events->text_len; at += len + 1, lines++) {
			const char *end = memchr(events->text + at, '\n', events->text_len - at);

			len = end ? (size_t)(end - events->text) - at : events->text_len - at;
			events->text[at + len] = '\0';
			write(user, events->text + at, len);
		}
	}
	free(due);
	return lines;
}

int wpl_engine_poll_events(struct wpl_engine *engine,
                           void (*write)(void *user, const char *json, size_t len), void *user)
{
	struct wpl_events *first;
	int lines = 0;

	if (!engine || !write)
		return wpl_fail(-EINVAL, "the engine or the writer is NULL");
	WPL_EACH_SITE(engine, site)
		lines += wpl_faults_write(site, write, user);
	first = __atomic_load_n(&engine->events, __ATOMIC_ACQUIRE);
	if (!first)
		return lines;
	/* One lock for all sites, since they share the modules' writers. */
	if (pthread_mutex_lock(&first->output_lock))
		return wpl_fail(-EBUSY, WPL_CALLED_BACK);
	WPL_EACH_SITE(engine, site) {
		struct wpl_events *events = __atomic_load_n(&site->events, __ATOMIC_ACQUIRE);

		lines += events ? write_due(site, events, write, user) : 0;
	}
	pthread_mutex_unlock(&first->output_lock);
	return lines;
}
