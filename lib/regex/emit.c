/* SPDX-License-Identifier: BSD-3-Clause */

/* From a tree to code for the backtracking machine. */
#include <stdlib.h>

#include "code.h"

#define NOWHERE UINT32_MAX
#define CAPTURE_REGISTERS 3u
#define MARK_REGISTERS 2u
/* Bounds the work on nested counts whose groups yield no code. */
#define MAX_VISITS (32 * WPL_CODE_MAX_INSTRUCTIONS)

struct emitter {
	struct wpl_code *code;
	uint16_t *capture_registers; /* by group */
	uint32_t free_register;
	uint32_t open_text; /* the instruction that the next byte may join, or NOWHERE */
	uint32_t visits;
};

static void emit_node(struct emitter *e, const struct wpl_node *node);

uint16_t wpl_code_set(struct wpl_code *code, const struct wpl_byte_set *set)
{
	for (uint32_t i = 0; i < code->n_sets; i++)
		if (!memcmp(&code->sets[i], set, sizeof(*set)))
			return i;
	if (code->n_sets == WPL_CODE_MAX_SETS)
		return 0;
	code->sets[code->n_sets] = *set;
	return code->n_sets++;
}

/* When the code is full, the last instruction is overwritten until the emitter notices. */
static struct wpl_regex_instruction *emit(struct emitter *e, enum wpl_regex_op op, uint32_t count)
{
	struct wpl_code *code = e->code;
	struct wpl_regex_instruction *in = &code->instructions[code->n_instructions];

	if (code->n_instructions + 1 < WPL_CODE_MAX_INSTRUCTIONS)
		code->n_instructions++;
	else
		code->too_large = true;
	*in = (struct wpl_regex_instruction){.op = op, .count = count};
	e->open_text = NOWHERE;
	return in;
}

/* The place of the next instruction, as the target of a jump. */
static uint32_t label(struct emitter *e)
{
	e->open_text = NOWHERE;
	return e->code->n_instructions;
}

static uint32_t take_registers(struct emitter *e, uint32_t count)
{
	e->free_register += count;
	e->code->registers = wpl_max(e->code->registers, e->free_register);
	e->code->too_large |= e->free_register > WPL_CODE_MAX_REGISTERS;
	return e->free_register - count;
}

/* The set's only byte, or its only letter in both cases; else -1. */
static int byte_of(const struct wpl_byte_set *set, bool *caseless)
{
	uint32_t count = 0;
	int last = -1;

	for (int i = 0; i < 8; i++) {
		count += __builtin_popcount(set->words[i]);
		if (set->words[i])
			last = 32 * i + 31 - __builtin_clz(set->words[i]);
	}
	*caseless = count == 2 && last >= 'a' && last <= 'z' && wpl_byte_set_has(set, last ^ 0x20);
	return count == 1 || *caseless ? last : -1;
}

static bool text_has_letter(const struct wpl_regex_instruction *in)
{
	for (uint64_t text = (uint64_t)in->y << 32 | in->x; text; text >>= 8)
		if (wpl_regex_is_letter(text & 0xff))
			return true;
	return false;
}

static void emit_byte(struct emitter *e, uint32_t byte, bool caseless)
{
	struct wpl_regex_instruction *in =
		e->open_text == NOWHERE ? NULL : &e->code->instructions[e->open_text];
	bool letter = wpl_regex_is_letter(byte);

	if (!in || in->count == WPL_REGEX_TEXT_BYTES ||
	    (letter && in->mode != caseless && text_has_letter(in))) {
		in = emit(e, WPL_RE_TEXT, 0);
		e->open_text = in - e->code->instructions;
	}
	if (letter)
		in->mode = caseless;
	*(in->count < 4 ? &in->x : &in->y) |= byte << in->count % 4 * 8;
	in->count++;
}

static void emit_span(struct emitter *e, const struct wpl_byte_set *set, uint32_t min, uint32_t max,
                      enum wpl_regex_greed greed)
{
	bool caseless;
	int byte = byte_of(set, &caseless);
	struct wpl_regex_instruction *in;

	if (byte >= 0 && min == 1 && max == 1) {
		emit_byte(e, byte, caseless);
		return;
	}
	in = emit(e, WPL_RE_SPAN, 0);
	in->set = wpl_code_set(e->code, set);
	e->code->too_large |= e->code->n_sets == WPL_CODE_MAX_SETS;
	in->mode = min == max ? WPL_REGEX_POSSESSIVE : greed;
	in->x = min;
	in->y = max;
}

/* Whether the node is one byte of a set, however it is wrapped or divided. Adds those bytes. */
static bool gather_set(const struct wpl_node *node, struct wpl_byte_set *set)
{
	if (node->kind == WPL_NODE_SET) {
		wpl_byte_set_join(set, &node->set);
		return true;
	}
	if (node->kind == WPL_NODE_CHOICE) {
		for (node = node->child; node; node = node->next)
			if (!gather_set(node, set))
				return false;
		return true;
	}
	return (node->kind == WPL_NODE_SEQUENCE || node->kind == WPL_NODE_CAPTURE) &&
	       !node->referenced && node->child && !node->child->next &&
	       gather_set(node->child, set);
}

/* Instructions that wait for one target are chained through it. Set it to the next instruction. */
static void resolve(struct emitter *e, uint32_t waiting, bool in_y)
{
	uint32_t target = label(e);

	while (waiting != NOWHERE && !e->code->too_large) {
		struct wpl_regex_instruction *in = &e->code->instructions[waiting];
		uint32_t *field = in_y ? &in->y : &in->x;

		waiting = *field;
		*field = target;
	}
}

/* A choice between going to `body` and leaving, for which it joins the chain `waiting`. */
static uint32_t emit_split(struct emitter *e, uint32_t body, bool lazy, uint32_t waiting)
{
	uint32_t place = label(e);
	struct wpl_regex_instruction *in = emit(e, WPL_RE_SPLIT, 0);

	in->x = lazy ? waiting : body;
	in->y = lazy ? body : waiting;
	return place;
}

static void emit_choice(struct emitter *e, const struct wpl_node *choice, bool behind)
{
	uint32_t ends = NOWHERE;

	for (const struct wpl_node *branch = choice->child; branch; branch = branch->next) {
		uint32_t split =
			branch->next ? emit_split(e, label(e) + 1, false, NOWHERE) : NOWHERE;

		if (behind)
			emit(e, WPL_RE_BACK, 0)->x = branch->shortest;
		emit_node(e, branch);
		if (branch->next) {
			uint32_t jump = label(e);

			emit(e, WPL_RE_JUMP, 0)->x = ends;
			ends = jump;
			resolve(e, split, true);
		}
	}
	if (ends != NOWHERE)
		resolve(e, ends, false);
}

/* One round or more. As in PCRE2, a round that matches nothing is the last. */
static uint32_t emit_loop(struct emitter *e, const struct wpl_node *body, bool lazy, uint32_t exits)
{
	uint32_t top = label(e);
	uint32_t reg;
	struct wpl_regex_instruction *check;

	if (body->shortest) {
		emit_node(e, body);
		return emit_split(e, top, lazy, exits);
	}
	reg = take_registers(e, 1);
	emit(e, WPL_RE_SAVE, reg);
	emit_node(e, body);
	check = emit(e, WPL_RE_IF_STALLED, reg);
	check->x = label(e) + 1;
	return emit_split(e, top, lazy, exits);
}

static void emit_rounds(struct emitter *e, const struct wpl_node *repeat)
{
	bool lazy = repeat->greed == WPL_REGEX_LAZY;
	bool endless = repeat->max == WPL_REGEX_UNBOUNDED;
	uint32_t rounds = endless ? wpl_max(repeat->min, 1) : repeat->max;
	uint32_t first_register = e->free_register;
	uint32_t exits = NOWHERE;

	for (uint32_t round = 1; round <= rounds && !e->code->too_large; round++) {
		e->free_register =
			first_register; /* each round uses its registers as the last did */
		if (round > repeat->min)
			exits = emit_split(e, label(e) + 1, lazy, exits);
		if (endless && round == rounds)
			exits = emit_loop(e, repeat->child, lazy, exits);
		else
			emit_node(e, repeat->child);
	}
	resolve(e, exits, !lazy);
}

/* A part that is not entered again once it has matched: an atomic one, or a lookaround. */
static void emit_once(struct emitter *e, const struct wpl_node *node)
{
	uint32_t mark = take_registers(e, MARK_REGISTERS);
	uint32_t split = NOWHERE;

	emit(e, WPL_RE_MARK, mark);
	if (node->negated)
		split = emit_split(e, label(e) + 1, false, NOWHERE);
	if (node->kind == WPL_NODE_REPEAT)
		emit_rounds(e, node);
	else
		emit_choice(e, node->child, node->kind == WPL_NODE_BEHIND);
	emit(e, WPL_RE_CUT, mark)->mode =
		node->kind == WPL_NODE_AHEAD || node->kind == WPL_NODE_BEHIND;
	if (node->negated) {
		emit(e, WPL_RE_FAIL, 0);
		resolve(e, split, true);
	}
}

static void emit_repeat(struct emitter *e, const struct wpl_node *node)
{
	struct wpl_byte_set set = {0};

	if (gather_set(node->child, &set))
		emit_span(e, &set, node->min, node->max, node->greed);
	else if (node->greed == WPL_REGEX_POSSESSIVE)
		emit_once(e, node);
	else
		emit_rounds(e, node);
}

static void emit_capture(struct emitter *e, const struct wpl_node *node)
{
	if (node->referenced)
		emit(e, WPL_RE_SAVE, e->capture_registers[node->group]);
	emit_node(e, node->child);
	if (node->referenced)
		emit(e, WPL_RE_CAPTURE, e->capture_registers[node->group]);
}

static void emit_node(struct emitter *e, const struct wpl_node *node)
{
	struct wpl_byte_set set = {0};

	e->code->too_large |= ++e->visits > MAX_VISITS;
	if (e->code->too_large)
		return;
	if (gather_set(node, &set)) {
		emit_span(e, &set, 1, 1, WPL_REGEX_POSSESSIVE);
		return;
	}
	switch (node->kind) {
	case WPL_NODE_SEQUENCE:
		for (node = node->child; node; node = node->next)
			emit_node(e, node);
		break;
	case WPL_NODE_CHOICE:
		emit_choice(e, node, false);
		break;
	case WPL_NODE_REPEAT:
		emit_repeat(e, node);
		break;
	case WPL_NODE_ASSERT:
		emit(e, WPL_RE_ASSERT, 0)->x = node->truth;
		break;
	case WPL_NODE_CAPTURE:
		emit_capture(e, node);
		break;
	case WPL_NODE_REFERENCE:
		emit(e, WPL_RE_REFERENCE, e->capture_registers[node->group])->mode = node->caseless;
		break;
	default:
		emit_once(e, node);
	}
}

static void emit_tree(struct emitter *e, const struct wpl_tree *tree)
{
	struct wpl_code *code = e->code;

	code->n_instructions = code->registers = 0;
	code->too_large = false;
	code->n_sets = 1;
	memset(code->sets, 0xff, sizeof(code->sets[0]));
	for (const struct wpl_node *node = tree->newest; node; node = node->older)
		if (node->referenced)
			e->capture_registers[node->group] = take_registers(e, CAPTURE_REGISTERS);
	emit_node(e, tree->root);
	emit(e, WPL_RE_MATCH, 0);
}

struct wpl_code *wpl_code_emit(const struct wpl_tree *tree, struct wpl_why *why)
{
	struct emitter e = {
		.code = aligned_alloc(WPL_REGEX_ALIGN, sizeof(*e.code)),
		.capture_registers = calloc(tree->groups + 1, sizeof(*e.capture_registers)),
		.open_text = NOWHERE,
	};
	bool made = e.code && e.capture_registers;

	if (made)
		emit_tree(&e, tree);
	free(e.capture_registers);
	if (made && !e.code->too_large) {
		wpl_code_guard(e.code);
		return e.code;
	}
	wpl_refuse(why, made ? "the pattern is too large; lower the counts of its groups"
	                     : "out of memory");
	free(e.code);
	return NULL;
}
