/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Events, from the lanes' rings to lines of JSON. A record is formatted as soon as it is read,
 * while the rules that raised it still exist; the line then waits on the heap for its turn.
 */
#include <stdlib.h>

#include "core/lane.h"
#include "dp/output.h"

struct line {
	uint64_t frame;
	uint64_t order; /* the stage, then the arrival */
	char *text;
	size_t len;
};

struct wpl_events {
	pthread_mutex_t lock;
	FILE *stream; /* writes to `text` */
	char *text;
	size_t text_len;
	struct line *lines;
	size_t n_lines;
	size_t room;
	uint64_t arrivals;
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
	__atomic_store_n(&engine->events, events, __ATOMIC_RELEASE);
	return 0;
}

void wpl_events_destroy(struct wpl_engine *engine)
{
	struct wpl_events *events = engine->events;

	if (!events)
		return;
	engine->events = NULL;
	while (events->n_lines)
		free(events->lines[--events->n_lines].text);
	fclose(events->stream);
	pthread_mutex_destroy(&events->lock);
	free(events->lines);
	free(events->text);
	free(events);
}

static const struct wpl_rules *rules_of(const struct wpl_engine *engine,
                                        const struct wpl_event_record *record)
{
	for (uint32_t i = 0; i < WPL_MAX_CHAINS; i++)
		if (wpl_load(&engine->chains[i].id) == record->generation)
			return engine->chains[i].rules[record->stage];
	abort(); /* a chain outlives its events */
}

/* False if there is no memory for the line. */
static bool format(struct wpl_engine *engine, const struct wpl_event_record *record)
{
	const struct wpl_rules *rules = rules_of(engine, record);
	struct wpl_events *events = engine->events;
	struct wpl_event event = {record->frame,      record->time_ns, record + 1,
	                          record->body_bytes, record->in_port, engine->opts.ordered};
	struct line line = {record->frame, (uint64_t)record->stage << 56 | events->arrivals++, NULL,
	                    0};

	if (events->n_lines == events->room) {
		size_t room = 2 * events->room + 64;
		struct line *lines = realloc(events->lines, room * sizeof(*lines));

		if (!lines)
			return false;
		events->lines = lines;
		events->room = room;
	}
	rewind(events->stream);
	rules->module->format_event(&rules->compiled, &event, events->stream);
	if (fflush(events->stream) || !(line.text = strndup(events->text, events->text_len)))
		return false;
	line.len = strlen(line.text);
	events->lines[events->n_lines++] = line;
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
		if (!format(engine, record))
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

static int compare_lines(const void *a, const void *b)
{
	const struct line *left = a, *right = b;

	if (left->frame != right->frame)
		return left->frame < right->frame ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

/* Take the lines whose turn has come, in an array to free. */
static struct line *take_lines(struct wpl_engine *engine, size_t *count)
{
	struct wpl_events *events = engine->events;
	uint64_t last = UINT64_MAX;
	struct line *taken = NULL;
	size_t due = 0;

	if (engine->opts.ordered && !wpl_load(&engine->drained))
		last = __atomic_load_n(&engine->lanes[0]->tx.collected_frame, __ATOMIC_ACQUIRE);
	wpl_events_drain(engine);

	pthread_mutex_lock(&events->lock);
	for (size_t i = 0; i < events->n_lines; i++)
		due += events->lines[i].frame <= last;
	if (due)
		taken = malloc(due * sizeof(*taken));
	*count = 0;
	if (taken) {
		size_t kept = 0;

		for (size_t i = 0; i < events->n_lines; i++) {
			if (events->lines[i].frame <= last)
				taken[(*count)++] = events->lines[i];
			else
				events->lines[kept++] = events->lines[i];
		}
		events->n_lines = kept;
	}
	pthread_mutex_unlock(&events->lock);
	return taken;
}

int wpl_engine_poll_events(struct wpl_engine *engine,
                           void (*write)(void *user, const char *json, size_t len), void *user)
{
	struct line *lines;
	size_t count;

	if (!engine || !write)
		return wpl_fail(-EINVAL, "the engine or the writer is NULL");
	if (!__atomic_load_n(&engine->events, __ATOMIC_ACQUIRE))
		return 0;
	lines = take_lines(engine, &count);
	if (count && engine->opts.ordered)
		qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++) {
		write(user, lines[i].text, lines[i].len);
		free(lines[i].text);
	}
	free(lines);
	return (int)count;
}
