/* SPDX-License-Identifier: BSD-3-Clause */

#include "filter_steps.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include <pcap/pcap.h>

#include <warpline/warpline.h>

/* X mostly holds the length of an IPv4 header. What lies further in is fetched on demand. */
#define LIKELY_MAX_X 60u

static const struct opcode {
	uint16_t code;
	uint8_t action;
	uint8_t bytes;
	bool adds_x;
} opcodes[] = {
	{BPF_LD | BPF_W | BPF_ABS, WPL_FILTER_LOAD, 4, false},
	{BPF_LD | BPF_H | BPF_ABS, WPL_FILTER_LOAD, 2, false},
	{BPF_LD | BPF_B | BPF_ABS, WPL_FILTER_LOAD, 1, false},
	{BPF_LD | BPF_W | BPF_IND, WPL_FILTER_LOAD, 4, true},
	{BPF_LD | BPF_H | BPF_IND, WPL_FILTER_LOAD, 2, true},
	{BPF_LD | BPF_B | BPF_IND, WPL_FILTER_LOAD, 1, true},
	{BPF_LDX | BPF_B | BPF_MSH, WPL_FILTER_LOAD_IP_LENGTH, 1, false},
	{BPF_LD | BPF_IMM, WPL_FILTER_SET_A, 0, false},
	{BPF_LDX | BPF_IMM, WPL_FILTER_SET_X, 0, false},
	{BPF_MISC | BPF_TXA, WPL_FILTER_SET_A, 0, true},
	{BPF_MISC | BPF_TAX, WPL_FILTER_A_TO_X, 0, false},
	{BPF_LD | BPF_LEN, WPL_FILTER_LENGTH_TO_A, 0, false},
	{BPF_LDX | BPF_LEN, WPL_FILTER_LENGTH_TO_X, 0, false},
	{BPF_LD | BPF_MEM, WPL_FILTER_SCRATCH_TO_A, 0, false},
	{BPF_LDX | BPF_MEM, WPL_FILTER_SCRATCH_TO_X, 0, false},
	{BPF_ST, WPL_FILTER_A_TO_SCRATCH, 0, false},
	{BPF_STX, WPL_FILTER_X_TO_SCRATCH, 0, false},
	/* These stand for their BPF_X forms too. */
	{BPF_ALU | BPF_ADD, WPL_FILTER_ADD, 0, false},
	{BPF_ALU | BPF_SUB, WPL_FILTER_SUBTRACT, 0, false},
	{BPF_ALU | BPF_MUL, WPL_FILTER_MULTIPLY, 0, false},
	{BPF_ALU | BPF_DIV, WPL_FILTER_DIVIDE, 0, false},
	{BPF_ALU | BPF_MOD, WPL_FILTER_MODULO, 0, false},
	{BPF_ALU | BPF_AND, WPL_FILTER_AND, 0, false},
	{BPF_ALU | BPF_OR, WPL_FILTER_OR, 0, false},
	{BPF_ALU | BPF_XOR, WPL_FILTER_XOR, 0, false},
	{BPF_ALU | BPF_LSH, WPL_FILTER_SHIFT_LEFT, 0, false},
	{BPF_ALU | BPF_RSH, WPL_FILTER_SHIFT_RIGHT, 0, false},
	{BPF_ALU | BPF_NEG, WPL_FILTER_NEGATE, 0, false},
	{BPF_JMP | BPF_JEQ | BPF_X, WPL_FILTER_IF_EQUAL, 0, false},
	{BPF_JMP | BPF_JGT | BPF_X, WPL_FILTER_IF_ABOVE, 0, false},
	{BPF_JMP | BPF_JGE | BPF_X, WPL_FILTER_IF_NOT_BELOW, 0, false},
	{BPF_JMP | BPF_JSET | BPF_X, WPL_FILTER_IF_ANY_BIT, 0, false},
};

struct translation {
	const struct bpf_insn *insns;
	uint32_t n_insns;
	struct wpl_filter_steps *all;
	uint32_t first;    /* step of this program */
	uint32_t *step_of; /* for each instruction, 1 + the step that begins there, or 0 */
	uint32_t *insn_of; /* for each of this program's steps, where it begins */
	bool uses_scratch;
	bool invalid;
};

static bool is_forward_jump(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_JA) && (int32_t)insn->k >= 0;
}

/* The target that stands for instruction `at`. A new step is only numbered here, and made later. */
static uint32_t target_of(struct translation *t, uint64_t at)
{
	while (at < t->n_insns && is_forward_jump(&t->insns[at]))
		at += 1 + (uint64_t)t->insns[at].k;
	if (at >= t->n_insns) {
		t->invalid = true;
		return WPL_FILTER_FAULT;
	}
	if (t->insns[at].code == (BPF_RET | BPF_K))
		return t->insns[at].k ? WPL_FILTER_ACCEPT : WPL_FILTER_REJECT;
	if (!t->step_of[at]) {
		t->insn_of[t->all->count - t->first] = (uint32_t)at;
		t->step_of[at] = ++t->all->count;
	}
	return t->step_of[at] - 1;
}

/* Take the instruction as the step's action, if it is one. */
static bool set_action(struct wpl_filter_step *step, const struct bpf_insn *insn)
{
	bool alu_on_x = BPF_CLASS(insn->code) == BPF_ALU && BPF_SRC(insn->code) == BPF_X;
	uint32_t code = alu_on_x ? insn->code & ~BPF_X : insn->code;

	for (size_t i = 0; i < sizeof(opcodes) / sizeof(opcodes[0]); i++) {
		if (opcodes[i].code != code)
			continue;
		step->action = opcodes[i].action;
		step->bytes = opcodes[i].bytes;
		step->adds_x = opcodes[i].adds_x || alu_on_x;
		step->k = step->adds_x && !step->bytes ? 0 : insn->k;
		return true;
	}
	return false;
}

static void set_targets(struct translation *t, struct wpl_filter_step *step, uint32_t at,
                        bool inverted)
{
	uint32_t taken = target_of(t, (uint64_t)at + 1 + t->insns[at].jt);
	uint32_t not_taken = target_of(t, (uint64_t)at + 1 + t->insns[at].jf);

	step->if_true = inverted ? not_taken : taken;
	step->if_false = inverted ? taken : not_taken;
}

/* Take the instruction as the step's test, if it compares A with a constant. */
static bool set_test(struct translation *t, struct wpl_filter_step *step, uint32_t at)
{
	uint32_t k = t->insns[at].k;

	switch (t->insns[at].code) {
	case BPF_JMP | BPF_JEQ:
		step->low = k;
		set_targets(t, step, at, false);
		return true;
	case BPF_JMP | BPF_JGE:
		step->low = k;
		step->span = UINT32_MAX - k;
		set_targets(t, step, at, false);
		return true;
	case BPF_JMP | BPF_JGT:
		step->span = k;
		set_targets(t, step, at, true);
		return true;
	case BPF_JMP | BPF_JSET:
		step->mask = k;
		set_targets(t, step, at, true);
		return true;
	case BPF_RET | BPF_A:
		step->if_true = WPL_FILTER_REJECT;
		step->if_false = WPL_FILTER_ACCEPT;
		return true;
	default:
		return false;
	}
}

static struct wpl_filter_step make_step(struct translation *t, uint32_t at)
{
	struct wpl_filter_step step = {
		.action = WPL_FILTER_NOTHING, .keep = UINT32_MAX, .mask = UINT32_MAX};
	const struct bpf_insn *insn = &t->insns[at];

	if (insn->code == (BPF_JMP | BPF_JA)) {
		step.action = WPL_FILTER_LOOP;
		step.if_true = step.if_false = target_of(t, (uint32_t)(at + 1 + insn->k));
		return step;
	}
	if (!set_action(&step, insn)) {
		if (!set_test(t, &step, at))
			t->invalid = true;
		return step;
	}
	if (BPF_CLASS(insn->code) == BPF_JMP) {
		set_targets(t, &step, at, false);
		return step;
	}
	at++;
	if (step.action == WPL_FILTER_LOAD && at < t->n_insns &&
	    t->insns[at].code == (BPF_ALU | BPF_AND))
		step.keep = t->insns[at++].k;
	if (at >= t->n_insns || !set_test(t, &step, at))
		step.if_true = step.if_false = target_of(t, at);
	return step;
}

static void note_needs(struct translation *t, const struct wpl_filter_step *step)
{
	if (step->action >= WPL_FILTER_SCRATCH_TO_A && step->action <= WPL_FILTER_X_TO_SCRATCH) {
		t->uses_scratch = true;
		if (step->k >= WPL_FILTER_SCRATCH_WORDS)
			t->invalid = true;
	}
	if (step->bytes && step->k < WPL_MAX_FRAME_BYTES) {
		uint32_t end = step->k + 4 + step->adds_x * LIKELY_MAX_X;

		if (end > t->all->fetch_bytes)
			t->all->fetch_bytes = end;
	}
}

int wpl_filter_steps_add(struct wpl_filter_steps *all, const struct bpf_program *bpf,
                         struct wpl_filter_program *program)
{
	struct translation t = {
		.insns = bpf->bf_insns, .n_insns = bpf->bf_len, .all = all, .first = all->count};
	struct wpl_filter_step *steps;

	if (t.n_insns == 0)
		return -EINVAL;
	steps = reallocarray(all->steps, (size_t)all->count + t.n_insns, sizeof(*steps));
	if (!steps)
		return -ENOMEM;
	all->steps = steps;
	t.step_of = calloc(t.n_insns, 2 * sizeof(*t.step_of));
	if (!t.step_of)
		return -ENOMEM;
	t.insn_of = t.step_of + t.n_insns;

	program->entry = target_of(&t, 0);
	for (uint32_t i = t.first; i < all->count; i++) {
		steps[i] = make_step(&t, t.insn_of[i - t.first]);
		note_needs(&t, &steps[i]);
	}
	program->uses_scratch = t.uses_scratch;
	free(t.step_of);
	return t.invalid ? -EINVAL : 0;
}
