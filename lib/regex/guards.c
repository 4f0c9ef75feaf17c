/* SPDX-License-Identifier: BSD-3-Clause */

/* Which bytes the code from some instruction on can begin with. Too many is always safe. */
#include "code.h"

/* Instructions looked at for one answer. */
#define MAX_WALK 256u

struct walk {
	const struct wpl_code *code;
	struct wpl_byte_set set;
	uint32_t places[MAX_WALK];
	uint32_t n_places;
};

static bool visit(struct walk *walk, uint32_t place)
{
	for (uint32_t i = 0; i < walk->n_places; i++)
		if (walk->places[i] == place)
			return true;
	if (walk->n_places == MAX_WALK)
		return false;
	walk->places[walk->n_places++] = place;
	return true;
}

/* False if any byte might do. */
static bool follow(struct walk *walk, uint32_t place)
{
	const struct wpl_regex_instruction *in = &walk->code->instructions[place];
	struct wpl_byte_set first = {0};

	switch (in->op) {
	case WPL_RE_TEXT:
		wpl_byte_set_add(&first, in->x & 0xff, in->x & 0xff);
		if (in->mode)
			wpl_byte_set_fold(&first);
		wpl_byte_set_join(&walk->set, &first);
		return true;
	case WPL_RE_SPAN:
		wpl_byte_set_join(&walk->set, &walk->code->sets[in->set]);
		return in->x || visit(walk, place + 1);
	case WPL_RE_SPLIT:
		return visit(walk, in->x) && visit(walk, in->y);
	case WPL_RE_JUMP:
		return visit(walk, in->x);
	case WPL_RE_IF_STALLED:
		return visit(walk, in->x) && visit(walk, place + 1);
	case WPL_RE_ASSERT:
		if (in->x & wpl_truth_of(WPL_ANY_SIDE, WPL_SIDE(WORD) | WPL_SIDE(OTHER)))
			return visit(walk, place + 1);
		wpl_byte_set_add(&walk->set, '\n', '\n');
		return true;
	case WPL_RE_SAVE:
	case WPL_RE_CAPTURE:
	case WPL_RE_MARK:
		return visit(walk, place + 1);
	default:
		return false;
	}
}

static uint16_t first_set(struct wpl_code *code, uint32_t place)
{
	struct walk walk = {.code = code, .places = {place}, .n_places = 1};

	for (uint32_t i = 0; i < walk.n_places; i++)
		if (!follow(&walk, walk.places[i]))
			return 0;
	return wpl_code_set(code, &walk.set);
}

static bool overlap(const struct wpl_byte_set *a, const struct wpl_byte_set *b)
{
	for (uint32_t i = 0; i < 8; i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

void wpl_code_guard(struct wpl_code *code)
{
	code->first = first_set(code, 0);
	for (uint32_t place = 0; place < code->n_instructions; place++) {
		struct wpl_regex_instruction *in = &code->instructions[place];

		if (in->op == WPL_RE_SPLIT) {
			in->set = first_set(code, in->x);
			in->other = first_set(code, in->y);
		} else if (in->op == WPL_RE_SPAN && in->mode != WPL_REGEX_POSSESSIVE) {
			in->other = first_set(code, place + 1);
			if (!overlap(&code->sets[in->set], &code->sets[in->other]))
				in->mode = WPL_REGEX_POSSESSIVE;
		}
	}
}
