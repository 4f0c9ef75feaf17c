/* SPDX-License-Identifier: BSD-3-Clause */

/* Each part is built with the state that it leads to, and yields the state that enters it. */
#include <errno.h>
#include <stdlib.h>

#include "nfa.h"

struct builder {
	struct wpl_nfa *nfa;
	uint32_t max_states;
	bool full;
};

static uint32_t build(struct builder *b, const struct wpl_node *node, uint32_t next);

static uint32_t add(struct builder *b, struct wpl_nfa_state state)
{
	b->full |= b->nfa->n_states == b->max_states;
	if (b->full)
		return WPL_NFA_MATCH;
	b->nfa->states[b->nfa->n_states] = state;
	return b->nfa->n_states++;
}

static uint32_t add_fork(struct builder *b, uint32_t next, uint32_t other)
{
	return add(b, (struct wpl_nfa_state){.next = next, .other = other});
}

/* A joint is the state that a part ends in, and is led on to the next part once that is built. */
static uint32_t build_sequence(struct builder *b, const struct wpl_node *node, uint32_t next)
{
	uint32_t first = next;
	uint32_t joint = WPL_NFA_MATCH;

	for (; node && !b->full; node = node->next) {
		bool simple = node->kind == WPL_NODE_SET;
		uint32_t after = simple ? build(b, node, next) : add_fork(b, next, next);
		uint32_t entry = simple ? after : build(b, node, after);

		if (joint == WPL_NFA_MATCH)
			first = entry;
		else
			b->nfa->states[joint].next = b->nfa->states[joint].other = entry;
		joint = after;
	}
	return first;
}

static uint32_t build_repeat(struct builder *b, const struct wpl_node *body, uint32_t min,
                             uint32_t max, uint32_t next)
{
	uint32_t entry = next;

	if (max == WPL_REGEX_UNBOUNDED) {
		uint32_t loop = add_fork(b, next, next);
		uint32_t round = build(b, body, loop);

		b->nfa->states[loop].other = round;
		entry = min ? round : loop;
		min -= min > 0;
	} else {
		for (uint32_t i = min; i < max && !b->full; i++)
			entry = add_fork(b, build(b, body, entry), next);
	}
	for (uint32_t i = 0; i < min && !b->full; i++)
		entry = build(b, body, entry);
	return entry;
}

static uint32_t build(struct builder *b, const struct wpl_node *node, uint32_t next)
{
	static const struct wpl_node any_byte = {
		.kind = WPL_NODE_SET,
		.set = {{~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u}},
	};
	uint32_t entry;

	switch (node->kind) {
	case WPL_NODE_SET:
		return add(b, (struct wpl_nfa_state){.set = &node->set, .next = next});
	case WPL_NODE_ASSERT:
		return add(b, (struct wpl_nfa_state){.truth = node->truth, .next = next});
	case WPL_NODE_SEQUENCE:
		return node->child ? build_sequence(b, node->child, next) : add_fork(b, next, next);
	case WPL_NODE_CHOICE:
		entry = build(b, node->child, next);
		for (node = node->child->next; node && !b->full; node = node->next)
			entry = add_fork(b, entry, build(b, node, next));
		return entry;
	case WPL_NODE_REPEAT:
		return build_repeat(b, node->child, node->min, node->max, next);
	case WPL_NODE_REFERENCE:
		return build_repeat(b, &any_byte, 0, WPL_REGEX_UNBOUNDED, next);
	case WPL_NODE_CAPTURE:
	case WPL_NODE_ATOMIC:
		return build(b, node->child, next);
	default:
		return add_fork(b, next, next);
	}
}

int wpl_nfa_build(struct wpl_nfa *nfa, const struct wpl_tree *tree, uint32_t max_states)
{
	struct builder b = {nfa, max_states, false};

	*nfa = (struct wpl_nfa){.states = malloc(max_states * sizeof(*nfa->states))};
	if (!nfa->states)
		return -ENOMEM;
	add_fork(&b, WPL_NFA_MATCH, WPL_NFA_MATCH);
	nfa->start = build(&b, tree->root, WPL_NFA_MATCH);
	return b.full ? -E2BIG : 0;
}
