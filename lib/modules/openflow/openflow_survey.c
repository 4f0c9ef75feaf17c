/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading what the data path has noted in the flows' records. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "openflow_table.h"

int wpl_openflow_read_clock(const struct wpl_build *build, const struct wpl_openflow_table *table,
                            struct wpl_openflow_clock *clock)
{
	/* `clock` may be the image's own. */
	struct wpl_openflow_clock before = table->image->clock;
	struct timespec now;

	if (!build->wall_clock)
		return wpl_build_read_image(build, offsetof(struct wpl_openflow_image, clock),
		                            clock, sizeof(*clock));
	clock_gettime(CLOCK_REALTIME, &now);
	clock->now_ns = (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
	clock->start_ns = before.now_ns ? before.start_ns : clock->now_ns;
	return 0;
}

static struct wpl_openflow_sighting sight(const struct wpl_openflow_flow *flow, uint32_t number,
                                          const struct wpl_openflow_use *on_device,
                                          struct wpl_openflow_clock clock)
{
	struct wpl_openflow_use use =
		on_device->serial == flow->use.serial ? *on_device : flow->use;
	uint64_t added_ns = flow->terms.added_ns ? flow->terms.added_ns : clock.start_ns;

	return (struct wpl_openflow_sighting){
		.number = number,
		.use = use,
		.age_ns = clock.now_ns > added_ns ? clock.now_ns - added_ns : 0,
		.expired = use.expired || wpl_openflow_is_overdue(&flow->terms, clock.start_ns,
	                                                          use.used_ns, clock.now_ns),
	};
}

int wpl_openflow_survey(const struct wpl_build *build, const struct wpl_openflow_table *table,
                        uint32_t first, uint32_t end,
                        void (*visit)(void *user, const struct wpl_openflow_sighting *flow),
                        void *user)
{
	struct wpl_openflow_flow *copies = malloc(WPL_OF_FLOWS_PER_READ * sizeof(*copies));
	struct wpl_openflow_clock clock;
	int error = copies ? wpl_openflow_read_clock(build, table, &clock) : -ENOMEM;

	for (; !error && first < end; first += WPL_OF_FLOWS_PER_READ) {
		uint32_t count = wpl_min(end - first, WPL_OF_FLOWS_PER_READ);

		error = wpl_build_read_image(build,
		                             table->image->flows_at + first * sizeof(*copies),
		                             copies, count * sizeof(*copies));
		for (uint32_t i = 0; !error && i < count; i++) {
			struct wpl_openflow_sighting flow;

			if (!table->notes[first + i].text)
				continue;
			flow = sight(wpl_openflow_flow_at(table->image, first + i), first + i,
			             &copies[i].use, clock);
			visit(user, &flow);
		}
	}
	free(copies);
	return error;
}

struct reader {
	const struct wpl_openflow_table *table;
	FILE *out;
	struct wpl_rule_hits *hits;
	uint32_t room;
};

static void dump_flow(void *user, const struct wpl_openflow_sighting *flow)
{
	const struct reader *reader = user;
	const struct wpl_openflow_note *note = &reader->table->notes[flow->number];
	const struct wpl_openflow_terms *terms =
		&wpl_openflow_flow_at(reader->table->image, flow->number)->terms;
	const char *actions = note->text + strlen(note->text) + 1;
	uint64_t age_ms = flow->age_ns / 1000000;

	if (flow->expired)
		return;
	fprintf(reader->out,
	        " cookie=0x%" PRIx64 ", duration=%" PRIu64 ".%03us, table=0, n_packets=%" PRIu64
	        ", n_bytes=%" PRIu64 ", ",
	        note->cookie, age_ms / 1000, (unsigned int)(age_ms % 1000), flow->use.packets,
	        flow->use.bytes);
	if (terms->idle_s)
		fprintf(reader->out, "idle_timeout=%u, ", terms->idle_s);
	if (terms->hard_s)
		fprintf(reader->out, "hard_timeout=%u, ", terms->hard_s);
	fprintf(reader->out, "priority=%u%s actions=%s\n", note->priority, note->text,
	        *actions ? actions : "drop");
}

int wpl_openflow_dump(const struct wpl_build *build, const struct wpl_openflow_table *table,
                      FILE *out)
{
	struct reader reader = {.table = table, .out = out};

	return wpl_openflow_survey(build, table, 0, table->n_used, dump_flow, &reader);
}

static void note_hits(void *user, const struct wpl_openflow_sighting *flow)
{
	struct reader *reader = user;

	if (!reader->room)
		return;
	reader->room--;
	*reader->hits++ = (struct wpl_rule_hits){
		flow->use.packets,
		wpl_openflow_flow_at(reader->table->image, flow->number)->terms.line};
}

int wpl_openflow_hits(const struct wpl_build *build, const struct wpl_openflow_table *table,
                      struct wpl_rule_hits *hits, uint32_t max)
{
	struct reader reader = {.table = table, .hits = hits, .room = max};
	int error =
		max ? wpl_openflow_survey(build, table, 0, table->n_used, note_hits, &reader) : 0;

	return error ? error : (int)table->n_flows;
}
