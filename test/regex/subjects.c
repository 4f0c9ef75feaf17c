/* SPDX-License-Identifier: BSD-3-Clause */

#include "subjects.h"
#include "support/rig.h"

#define MAX_GROUPS 64u

struct maker {
	struct subject *subject;
	uint64_t *seed;
	struct {
		uint32_t from, to;
	} groups[MAX_GROUPS];
	/* What a lookahead wants to come next. */
	uint32_t wanted_end;
	/* Or its text simply stays, which suits several lookaheads that each search the subject. */
	bool keeps_lookaround;
};

static uint32_t below(uint64_t *seed, uint32_t limit)
{
	return limit ? rig_random(seed) % limit : 0;
}

static void add_member(struct maker *m, const struct wpl_byte_set *set)
{
	struct subject *subject = m->subject;
	uint32_t byte = below(m->seed, 2) ? '0' + below(m->seed, 75) : below(m->seed, 256);

	if (subject->length == SUBJECT_MAX_BYTES)
		return;
	if (subject->length < m->wanted_end)
		byte = subject->bytes[subject->length];
	for (uint32_t tries = 0; tries < 256 && !wpl_byte_set_has(set, byte); tries++)
		byte = (byte + 101) % 256;
	subject->bytes[subject->length++] = byte;
}

static const struct wpl_node *any_child(struct maker *m, const struct wpl_node *node)
{
	const struct wpl_node *chosen = node->child;
	uint32_t seen = 0;

	for (node = node->child; node; node = node->next)
		if (!below(m->seed, ++seen))
			chosen = node;
	return chosen;
}

static uint32_t any_count(struct maker *m, const struct wpl_node *repeat)
{
	uint32_t spread = repeat->max - repeat->min;

	if (spread < 300 && !below(m->seed, 4))
		return repeat->max;
	return repeat->min + below(m->seed, wpl_min(spread, below(m->seed, 8) ? 3 : 40) + 1);
}

static void make(struct maker *m, const struct wpl_node *node)
{
	struct subject *subject = m->subject;
	uint32_t begin = subject->length;
	uint32_t group = node->group % MAX_GROUPS;

	if (node->kind == WPL_NODE_SET) {
		add_member(m, &node->set);
	} else if (node->kind == WPL_NODE_CHOICE) {
		make(m, any_child(m, node));
	} else if (node->kind == WPL_NODE_REPEAT) {
		for (uint32_t i = any_count(m, node); i && subject->length < SUBJECT_MAX_BYTES; i--)
			make(m, node->child);
	} else if (node->kind == WPL_NODE_REFERENCE) {
		for (uint32_t i = m->groups[group].from;
		     i < m->groups[group].to && subject->length < SUBJECT_MAX_BYTES; i++)
			subject->bytes[subject->length++] = subject->bytes[i];
	} else if (!node->negated && (node->kind != WPL_NODE_BEHIND || m->keeps_lookaround)) {
		for (const struct wpl_node *child = node->child; child; child = child->next)
			make(m, child);
	}
	if (node->kind == WPL_NODE_CAPTURE) {
		m->groups[group].from = begin;
		m->groups[group].to = subject->length;
	} else if (node->kind == WPL_NODE_AHEAD && !m->keeps_lookaround) {
		m->wanted_end = wpl_max(m->wanted_end, subject->length);
		subject->length = begin;
	}
}

void subject_make(struct subject *subject, const struct wpl_tree *tree, uint64_t *seed)
{
	struct maker m = {.subject = subject, .seed = seed, .keeps_lookaround = below(seed, 2)};

	subject->length = 0;
	make(&m, tree->root);
	subject->length = wpl_max(subject->length, m.wanted_end);
}

/* Mostly bytes that the subject has, which make near misses. */
static uint8_t likely_byte(const struct subject *subject, uint64_t *seed)
{
	static const uint8_t common[] = "\n\r a0_";

	if (subject->length && below(seed, 2))
		return subject->bytes[below(seed, subject->length)];
	return below(seed, 2) ? common[below(seed, sizeof(common))] : below(seed, 256);
}

static void insert(struct subject *subject, uint32_t at, uint32_t count, uint64_t *seed)
{
	uint8_t bytes[SUBJECT_MAX_BYTES];

	count = wpl_min(count, SUBJECT_MAX_BYTES - subject->length);
	for (uint32_t i = 0; i < count; i++)
		bytes[i] = likely_byte(subject, seed);
	memmove(subject->bytes + at + count, subject->bytes + at, subject->length - at);
	memcpy(subject->bytes + at, bytes, count);
	subject->length += count;
}

void subject_spoil(struct subject *subject, uint64_t *seed)
{
	uint32_t at = below(seed, subject->length);
	uint32_t many = 1 + below(seed, below(seed, 4) ? 3 : 700);

	switch (below(seed, subject->length ? 8 : 3)) {
	case 0:
		insert(subject, 0, many, seed);
		break;
	case 1:
		insert(subject, subject->length, many, seed);
		break;
	case 2:
		insert(subject, at, 1, seed);
		break;
	case 3:
		subject->bytes[at] = likely_byte(subject, seed);
		break;
	case 4:
		subject->bytes[at] ^= 0x20;
		break;
	case 5:
		memmove(subject->bytes + at, subject->bytes + at + 1, --subject->length - at);
		break;
	case 6:
		subject->length = at;
		break;
	default:
		insert(subject, subject->length, many, seed);
		insert(subject, 0, many, seed);
	}
}
