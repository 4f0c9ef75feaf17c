/* SPDX-License-Identifier: BSD-3-Clause */

/* Reports, which a module makes from a copy of its state. */
#include "core/engine.h"
#include "text/parse.h"

int wpl_build_read_state(const struct wpl_build *build, uint32_t lane, size_t offset, void *to,
                         size_t bytes)
{
	const struct wpl_place *place = wpl_find_place(build->engine, build->stage);
	const struct wpl_compiled *compiled = place ? &place->rules->compiled : NULL;
	bool shared = lane == WPL_SHARED_STATE;
	const uint8_t *state;

	if (!compiled || (!shared && lane >= build->lanes) ||
	    offset + bytes > (shared ? compiled->shared_state_bytes : compiled->lane_state_bytes))
		return wpl_fail(-EINVAL, "the %s stage has no such state", build->stage);
	if (!build->engine->device) {
		memset(to, 0, bytes);
		return 0;
	}
	state = shared ? place->stage.shared_state
	               : place->stage.lane_state + lane * place->stage.lane_state_stride;
	return wpl_device_copy(build->engine, to, state + offset, bytes);
}

int wpl_build_read_image(const struct wpl_build *build, size_t offset, void *to, size_t bytes)
{
	const struct wpl_place *place = wpl_find_place(build->engine, build->stage);
	const struct wpl_rules *rules = place ? place->rules : NULL;

	if (!rules || offset + bytes > rules->compiled.image_bytes)
		return wpl_fail(-EINVAL, "the %s stage's image has no such part", build->stage);
	if (rules->image_dev)
		return wpl_device_copy(build->engine, to, (uint8_t *)rules->image_dev + offset,
		                       bytes);
	memcpy(to, (const uint8_t *)rules->compiled.image + offset, bytes);
	return 0;
}

int wpl_engine_report(struct wpl_engine *engine, const char *stage, const char *request, FILE *out)
{
	WPL_CONTROL_CALL(engine);
	struct wpl_place *place = wpl_find_place(engine, stage);
	struct wpl_build build;

	if (!place)
		return wpl_fail(-EINVAL, "no stage %s is loaded",
		                wpl_quote(stage ? stage : "").text);
	if (!request || !out)
		return wpl_fail(-EINVAL, "a report needs a request and a stream");
	if (!place->module->report)
		return wpl_fail(-ENOTSUP, "the %s stage has no reports", stage);
	build = wpl_build_of(engine, place->rules);
	return place->module->report(&build, &place->rules->compiled, request, out);
}
