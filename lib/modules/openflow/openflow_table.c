/* SPDX-License-Identifier: BSD-3-Clause */

#include "openflow_table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "core/image.h"

#define LOOKS_PER_CHANGE 16u /* about what it costs to modify a flow, less its text */

/* Every change reads the tables at random places. */
static void *prefer_huge_pages(uint8_t *table, size_t bytes)
{
	const size_t page = (size_t)2 << 20;

	if (table && bytes >= 2 * page)
		madvise(table + -(uintptr_t)table % page, (bytes / page - 1) * page, MADV_HUGEPAGE);
	return table;
}

static void *allocate_table(size_t count, size_t size)
{
	return prefer_huge_pages(calloc(count, size), count * size);
}

/* Not by wpl_image_grow(), which would touch the pages before they can be huge. */
static void *allocate_image(size_t bytes)
{
	void *image;

	if (posix_memalign(&image, WPL_IMAGE_ALIGN, bytes))
		return NULL;
	return memset(prefer_huge_pages(image, bytes), 0, bytes);
}

int wpl_openflow_table_init(struct wpl_openflow_table *table, struct wpl_openflow_room room)
{
	struct wpl_openflow_image *image;
	size_t classifier_bytes, flows_at, steps_at;
	uint64_t seed = 0;
	int error;

	if (getrandom(&seed, sizeof(seed), 0) < 0)
		return -errno;
	/* One more, so that a flow can be in before the one that it replaces is out. */
	table->max_flows = room.flows + 1;
	table->max_steps = room.steps + 1;
	table->steps_used = 1; /* step 0 stands for none */
	while (table->bucket_mask < room.flows)
		table->bucket_mask = 2 * table->bucket_mask + 1;
	table->buckets = allocate_table(table->bucket_mask + 1, sizeof(*table->buckets));
	table->notes = allocate_table(table->max_flows, sizeof(*table->notes));
	table->classifier = wpl_classifier_create(WPL_OF_KEY_WORDS, seed);
	if (!table->buckets || !table->notes || !table->classifier)
		return -ENOMEM;
	error = wpl_classifier_plan(table->classifier,
	                            (struct wpl_classifier_room){table->max_flows, room.patterns},
	                            &classifier_bytes);
	if (error)
		return error;
	flows_at = sizeof(*image) + classifier_bytes;
	steps_at = flows_at + table->max_flows * sizeof(struct wpl_openflow_flow);
	table->image_bytes = steps_at + table->max_steps * sizeof(struct wpl_openflow_step);
	table->image = image = allocate_image(table->image_bytes);
	if (!image)
		return -ENOMEM;
	image->flows_at = flows_at;
	image->steps_at = steps_at;
	wpl_classifier_write(table->classifier, image + 1);
	return 0;
}

void wpl_openflow_table_free(struct wpl_openflow_table *table)
{
	for (uint32_t i = 0; i < table->n_used; i++)
		free(table->notes[i].text);
	free(table->notes);
	free(table->buckets);
	wpl_classifier_destroy(table->classifier);
}

static void touch_classifier(void *user, size_t offset, size_t bytes)
{
	const struct wpl_openflow_change *change = user;

	if (change->edit)
		wpl_edit_touch(change->edit, sizeof(struct wpl_openflow_image) + offset, bytes);
}

static void touch(const struct wpl_openflow_change *change, const void *start, size_t bytes)
{
	if (change->edit)
		wpl_edit_touch(change->edit, (uintptr_t)start - (uintptr_t)change->table->image,
		               bytes);
}

static struct wpl_classifier_rule rule_of(const struct wpl_openflow_table *table, uint32_t number)
{
	const struct wpl_openflow_note *note = &table->notes[number];
	struct wpl_classifier_rule rule = {.rank = WPL_OF_RANK(note->priority, number)};

	memcpy(rule.value, note->match.value, sizeof(rule.value));
	memcpy(rule.mask, note->match.mask, sizeof(rule.mask));
	for (uint32_t i = 0; i < 2; i++)
		rule.range[i] =
			(struct wpl_range){(uint16_t)(rule.value[0] >> 16 * i),
		                           (uint16_t)((rule.value[0] | ~rule.mask[0]) >> 16 * i)};
	return rule;
}

/* The link to the flow with this match and priority, or else the end of its bucket. */
static uint32_t *find(const struct wpl_openflow_table *table,
                      const struct wpl_openflow_match *match, uint16_t priority)
{
	uint64_t hash = priority;
	uint32_t *link;

	for (uint32_t i = 0; i < WPL_OF_KEY_WORDS; i++)
		hash = wpl_classify_mix(hash ^ match->value[i] ^
		                                match->mask[i] * 0x2545f4914f6cdd1du,
		                        0x9e3779b97f4a7c15u);
	link = &table->buckets[hash & table->bucket_mask];
	while (*link && (table->notes[*link - 1].priority != priority ||
	                 memcmp(&table->notes[*link - 1].match, match, sizeof(*match)) != 0))
		link = &table->notes[*link - 1].next;
	return link;
}

static void free_steps(struct wpl_openflow_table *table, uint32_t number)
{
	for (uint32_t at = wpl_openflow_flow_at(table->image, number)->first.next; at;) {
		struct wpl_openflow_step *step = wpl_openflow_step_at(table->image, at);
		uint32_t next = step->next;

		step->next = table->free_step;
		table->free_step = at;
		table->n_steps--;
		at = next;
	}
}

static bool has_steps(const struct wpl_openflow_table *table,
                      const struct wpl_openflow_command *command)
{
	return table->n_steps + command->n_steps <= table->max_steps;
}

static void write_steps(const struct wpl_openflow_change *change, struct wpl_openflow_flow *flow,
                        const struct wpl_openflow_command *command)
{
	struct wpl_openflow_table *table = change->table;
	uint32_t next = 0, outputs = 0;

	for (uint32_t i = 0; i < command->n_steps; i++)
		outputs += wpl_openflow_is_output(command->steps[i]);
	table->most_outputs = wpl_max(table->most_outputs, outputs);
	for (uint32_t i = command->n_steps - 1; i; i--) {
		uint32_t at = table->free_step ? table->free_step : table->steps_used++;
		struct wpl_openflow_step *step = wpl_openflow_step_at(table->image, at);

		table->free_step = table->free_step ? step->next : 0;
		table->n_steps++;
		*step = command->steps[i];
		step->next = next;
		next = at;
		touch(change, step, sizeof(*step));
	}
	flow->first = command->steps[0];
	flow->first.next = next;
}

static char *join(const char *match, const char *actions)
{
	size_t first = strlen(match) + 1, second = strlen(actions) + 1;
	char *text = malloc(first + second);

	if (text)
		memcpy(mempcpy(text, match, first), actions, second);
	return text;
}

static void retire(struct wpl_openflow_change *change, uint32_t number)
{
	struct wpl_openflow_table *table = change->table;
	struct wpl_classifier_watcher watcher = {touch_classifier, change};
	struct wpl_classifier_rule rule = rule_of(table, number);

	if (!table->notes[number].retired)
		wpl_classifier_remove(table->classifier, &rule, &watcher);
	table->notes[number].retired = true;
}

static void retire_if_marked(void *change, const struct wpl_openflow_sighting *flow)
{
	if (flow->use.expired)
		retire(change, flow->number);
}

void wpl_openflow_tidy(struct wpl_openflow_change *change)
{
	struct wpl_openflow_table *table = change->table;
	uint32_t first = table->tidied < table->n_used ? table->tidied : 0;

	table->tidied = wpl_min(first + WPL_OF_FLOWS_PER_READ, table->n_used);
	wpl_openflow_survey(change->build, table, first, table->tidied, retire_if_marked, change);
}

static void remove_flow(struct wpl_openflow_change *change, uint32_t number)
{
	struct wpl_openflow_table *table = change->table;
	struct wpl_openflow_note *note = &table->notes[number];

	retire(change, number);
	free_steps(table, number);
	*find(table, &note->match, note->priority) = note->next;
	free(note->text);
	note->text = NULL;
	note->next = table->free_flow;
	table->free_flow = number + 1;
	table->n_flows--;
	table->n_timed -= wpl_openflow_is_timed(&wpl_openflow_flow_at(table->image, number)->terms);
}

static void remove_if_expired(void *change, const struct wpl_openflow_sighting *flow)
{
	if (flow->expired)
		remove_flow(change, flow->number);
}

static void sweep(struct wpl_openflow_change *change)
{
	if (change->edit && change->table->n_timed)
		wpl_openflow_survey(change->build, change->table, 0, change->table->n_used,
		                    remove_if_expired, change);
}

static bool has_room(const struct wpl_openflow_table *table,
                     const struct wpl_openflow_command *command)
{
	return has_steps(table, command) && (table->n_flows + 1 < table->max_flows ||
	                                     *find(table, &command->match, command->priority));
}

static bool overlaps(const struct wpl_openflow_table *table,
                     const struct wpl_openflow_command *command)
{
	for (const struct wpl_openflow_note *note = table->notes;
	     note < table->notes + table->n_used; note++) {
		uint64_t differ = 0;

		if (!note->text || note->priority != command->priority)
			continue;
		for (uint32_t i = 0; i < WPL_OF_KEY_WORDS; i++)
			differ |= (note->match.value[i] ^ command->match.value[i]) &
			          note->match.mask[i] & command->match.mask[i];
		if (!differ && memcmp(&note->match, &command->match, sizeof(note->match)) != 0)
			return true;
	}
	return false;
}

static void write_record(const struct wpl_openflow_change *change, uint32_t number,
                         const struct wpl_openflow_command *command)
{
	struct wpl_openflow_table *table = change->table;
	struct wpl_openflow_flow *flow = wpl_openflow_flow_at(table->image, number);
	struct wpl_openflow_clock clock = {0, 0};

	/* The packets' time is a read from the device, which only a timeout is worth. */
	if (change->edit && (change->build->wall_clock || wpl_openflow_is_timed(&command->terms)))
		wpl_openflow_read_clock(change->build, table, &clock);
	flow->use = (struct wpl_openflow_use){.serial = ++table->serial};
	flow->terms = command->terms;
	flow->terms.added_ns = clock.now_ns;
	write_steps(change, flow, command);
	touch(change, flow, sizeof(*flow));
	table->n_flows++;
	table->n_timed += wpl_openflow_is_timed(&flow->terms);
}

static bool add(struct wpl_openflow_change *change, const struct wpl_openflow_command *command)
{
	struct wpl_openflow_table *table = change->table;
	struct wpl_classifier_watcher watcher = {touch_classifier, change};
	struct wpl_classifier_rule rule;
	struct wpl_openflow_note *note;
	uint32_t number, *link;

	if (!has_room(table, command) || command->checks_overlap)
		sweep(change);
	if (!has_room(table, command))
		return wpl_refuse(&change->why, "the table is full: raise openflow.spare_flows");
	if (command->checks_overlap && overlaps(table, command))
		return wpl_refuse(&change->why,
		                  "check_overlap: it overlaps a flow of its priority");

	number = table->free_flow ? table->free_flow - 1 : table->n_used;
	note = &table->notes[number];
	note->match = command->match;
	note->priority = command->priority;
	note->cookie = command->cookie;
	note->retired = false;
	note->text = join(command->match_text, command->action_text);
	rule = rule_of(table, number);
	if (!note->text)
		return wpl_refuse(&change->why, "out of memory");
	if (wpl_classifier_insert(table->classifier, &rule, &watcher)) {
		free(note->text);
		note->text = NULL;
		return wpl_refuse(&change->why,
		                  "too many wildcard patterns: raise openflow.max_patterns");
	}
	if (table->free_flow)
		table->free_flow = note->next;
	else
		table->n_used++;
	write_record(change, number, command);

	link = find(table, &command->match, command->priority);
	if (*link)
		remove_flow(change, *link - 1);
	note->next = *link;
	*link = number + 1;
	return true;
}

static bool modify(struct wpl_openflow_change *change, uint32_t number,
                   const struct wpl_openflow_command *command)
{
	struct wpl_openflow_table *table = change->table;
	struct wpl_openflow_flow *flow = wpl_openflow_flow_at(table->image, number);
	struct wpl_openflow_note *note = &table->notes[number];
	char *text;

	if (!has_steps(table, command))
		return wpl_refuse(&change->why,
		                  "no room for the actions: raise openflow.spare_flows");
	text = join(note->text, command->action_text);
	if (!text)
		return wpl_refuse(&change->why, "out of memory");
	free(note->text);
	note->text = text;
	if (command->sets_cookie)
		note->cookie = command->cookie;
	free_steps(table, number);
	write_steps(change, flow, command);
	flow->terms.learning = command->terms.learning;
	flow->terms.line = command->terms.line;
	touch(change, &flow->terms, sizeof(flow->terms) + sizeof(flow->first));
	if (command->resets_counts)
		touch(change, &flow->use, offsetof(struct wpl_openflow_use, used_ns));
	return true;
}

static bool sends_to(const struct wpl_openflow_table *table, uint32_t number, uint64_t ports)
{
	const struct wpl_openflow_step *step = &wpl_openflow_flow_at(table->image, number)->first;

	while (step->kind != WPL_OF_OUTPUT ||
	       !(((uint64_t)step->mask << 32 | step->value) & ports)) {
		if (!step->next)
			return false;
		step = wpl_openflow_step_at(table->image, step->next);
	}
	return true;
}

/* Whether the command means this flow: one that matches no packet that the command does not. */
static bool is_meant(const struct wpl_openflow_table *table, uint32_t number,
                     const struct wpl_openflow_command *command)
{
	const struct wpl_openflow_note *note = &table->notes[number];

	if (!note->text || (note->cookie ^ command->cookie_filter[0]) & command->cookie_filter[1])
		return false;
	for (uint32_t i = 0; i < WPL_OF_KEY_WORDS; i++)
		if (command->match.mask[i] &
		    (~note->match.mask[i] | (note->match.value[i] ^ command->match.value[i])))
			return false;
	return !command->out_ports || sends_to(table, number, command->out_ports);
}

bool wpl_openflow_apply(struct wpl_openflow_change *change,
                        const struct wpl_openflow_command *command)
{
	struct wpl_openflow_table *table = change->table;
	uint32_t first = 0, end = table->n_used;
	bool found = false;

	if (command->checks_overlap || (command->verb != WPL_OF_ADD && !command->strict))
		change->looks += table->n_used;
	if (!change->edit &&
	    change->looks + wpl_classifier_crowding(table->classifier) > WPL_OF_MAX_LOOKS)
		return wpl_refuse(
			&change->why,
			"more than %u comparisons between flows, which is the limit; avoid "
			"check_overlap, delete, modify, and flows that differ only in priority",
			WPL_OF_MAX_LOOKS);
	if (command->verb == WPL_OF_ADD)
		return add(change, command);
	if (command->strict) {
		end = *find(table, &command->match, command->priority);
		first = end - (end > 0);
	}
	for (uint32_t number = first; number < end; number++) {
		if (!is_meant(table, number, command))
			continue;
		found = true;
		if (!command->strict)
			change->looks += LOOKS_PER_CHANGE + strlen(command->action_text);
		if (command->verb == WPL_OF_DELETE)
			remove_flow(change, number);
		else if (!modify(change, number, command))
			return false;
	}
	/* As OpenFlow 1.0 has it, to modify a flow that is not there adds it. */
	return found || command->verb == WPL_OF_DELETE || command->cookie_filter[1] ||
	       add(change, command);
}
