/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Edits. A module changes the host's copy of its image and names the bytes; the changed lines then
 * go through the mailbox's ring, and the kernel writes them while its gate keeps bursts out.
 */
#include <stdlib.h>

#include "core/engine.h"
#include "dp/gate.h"
#include "text/parse.h"

#define LINE_BYTES 16u

struct wpl_edit {
	size_t *lines;
	size_t count;
	size_t room;
	bool everything; /* there was no memory for the list */
};

void wpl_edit_touch(struct wpl_edit *edit, size_t offset, size_t bytes)
{
	for (size_t line = offset / LINE_BYTES; bytes && line * LINE_BYTES < offset + bytes;
	     line++) {
		if (edit->count == edit->room) {
			size_t room = edit->room ? 2 * edit->room : 256;
			size_t *lines = realloc(edit->lines, room * sizeof(*lines));

			if (!lines) {
				edit->everything = true;
				return;
			}
			edit->lines = lines;
			edit->room = room;
		}
		edit->lines[edit->count++] = line;
	}
}

static size_t count_lines(const struct wpl_rules *rules, const struct wpl_edit *edit)
{
	return edit->everything ? (rules->compiled.image_bytes + LINE_BYTES - 1) / LINE_BYTES
	                        : edit->count;
}

static struct wpl_patch make_patch(const struct wpl_rules *rules, const struct wpl_edit *edit,
                                   size_t index)
{
	size_t offset = (edit->everything ? index : edit->lines[index]) * LINE_BYTES;
	struct wpl_patch patch = {.addr = (uintptr_t)rules->image_dev + offset};

	memcpy(patch.data, (const uint8_t *)rules->compiled.image + offset,
	       RTE_MIN((size_t)LINE_BYTES, rules->compiled.image_bytes - offset));
	return patch;
}

static int apply_on_cpu(struct wpl_engine *engine, const struct wpl_rules *rules,
                        const struct wpl_edit *edit)
{
	wpl_gate_close(&engine->frame);
	while (!wpl_gate_is_clear(&engine->frame)) {
		if (wpl_health_check(engine)) {
			wpl_gate_open(&engine->frame);
			return -EIO;
		}
		wpl_pause();
	}
	for (size_t i = 0; i < count_lines(rules, edit); i++) {
		struct wpl_patch patch = make_patch(rules, edit, i);

		memcpy((void *)patch.addr, patch.data, LINE_BYTES);
	}
	wpl_gate_open(&engine->frame);
	return 0;
}

static int send_patches(struct wpl_engine *engine, const struct wpl_rules *rules,
                        const struct wpl_edit *edit)
{
	struct wpl_mailbox *mailbox = engine->frame.mailbox;
	size_t count = count_lines(rules, edit);
	uint32_t sent = mailbox->patches_sent;

	wpl_store(&mailbox->patches_whole, sent + (uint32_t)count);
	for (size_t next = 0; next < count;) {
		uint32_t first = sent;

		for (uint32_t i = 0; i < WPL_EDIT_RING && next < count; i++)
			mailbox->patches[sent++ % WPL_EDIT_RING] = make_patch(rules, edit, next++);
		/* Release: the acquire in the kernel's wpl_apply_patches() then sees them. */
		wpl_store(&mailbox->patches_sent, sent);
		if (engine->streams)
			wpl_fire_mail(engine);
		while (wpl_load(&mailbox->patches_done) != sent)
			if (wpl_check_kernel(engine))
				return -EIO;
		for (uint32_t at = first; rules->compiled.secret && at != sent; at++)
			explicit_bzero(&mailbox->patches[at % WPL_EDIT_RING],
			               sizeof(struct wpl_patch));
	}
	return 0;
}

/* Bring the changes to the data path, and free the edit. */
static int publish(struct wpl_engine *engine, struct wpl_rules *rules, struct wpl_edit *edit)
{
	int error = 0;

	if (engine->phase == WPL_RUNNING && count_lines(rules, edit)) {
		wpl_chain_fit_copies(engine);
		if (engine->kind == WPL_ENGINE_CPU)
			error = apply_on_cpu(engine, rules, edit);
		else
			error = send_patches(engine, rules, edit);
	}
	if (rules->module->edited)
		rules->module->edited(&rules->compiled);
	free(edit->lines);
	return error;
}

int wpl_engine_edit(struct wpl_engine *engine, const char *stage, const char *const *commands,
                    uint32_t n_commands)
{
	WPL_CONTROL_CALL(engine);
	struct wpl_place *place = wpl_find_place(engine, stage);
	struct wpl_edit edit = {NULL, 0, 0, false};
	struct wpl_build build;
	int error = 0;

	if (!place)
		return wpl_fail(-EINVAL, "no stage %s is loaded",
		                wpl_quote(stage ? stage : "").text);
	if (!place->module->edit)
		return wpl_fail(-ENOTSUP, "the %s stage takes no edits: load it again instead",
		                stage);
	if (engine->phase == WPL_STOPPED)
		return wpl_fail(-EBUSY, "the engine has stopped");

	build = wpl_build_of(engine, place->rules);
	for (uint32_t i = 0; !error && i < n_commands; i++)
		error = commands && commands[i]
		                ? place->module->edit(&build, &place->rules->compiled, commands[i],
		                                      &edit)
		                : wpl_fail(-EINVAL, "command %u is NULL", i);
	return publish(engine, place->rules, &edit) ? -EIO : error;
}

int wpl_stages_tend(struct wpl_engine *engine)
{
	int error = 0;

	for (uint32_t i = 0; !error && i < engine->n_places; i++) {
		struct wpl_rules *rules = engine->places[i].rules;
		struct wpl_edit edit = {NULL, 0, 0, false};
		struct wpl_build build;

		if (!rules->module->tend)
			continue;
		build = wpl_build_of(engine, rules);
		rules->module->tend(&build, &rules->compiled, &edit);
		error = publish(engine, rules, &edit);
	}
	return error;
}
