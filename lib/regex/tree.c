/* SPDX-License-Identifier: BSD-3-Clause */

/* What can be known of an expression once all of it is parsed. */
#include <stdlib.h>

#include "tree.h"

static bool same_name(const struct wpl_node *a, const struct wpl_node *b)
{
	return a->name && b->name && a->name_length == b->name_length &&
	       !memcmp(a->name, b->name, a->name_length);
}

/* The group, other than the node itself, that has its name or else its number. */
static struct wpl_node *group_of(const struct wpl_tree *tree, const struct wpl_node *node)
{
	for (struct wpl_node *group = tree->newest; group; group = group->older)
		if (group->kind == WPL_NODE_CAPTURE && group != node &&
		    (node->name ? same_name(group, node) : group->group == node->group))
			return group;
	return NULL;
}

static bool bind_references(struct wpl_tree *tree, struct wpl_why *why)
{
	for (struct wpl_node *node = tree->newest; node; node = node->older) {
		struct wpl_node *group;

		if (node->kind == WPL_NODE_CAPTURE && node->name && group_of(tree, node))
			return wpl_refuse(why, "two groups are named %.*s", (int)node->name_length,
			                  node->name);
		if (node->kind != WPL_NODE_REFERENCE)
			continue;
		group = group_of(tree, node);
		if (!group)
			return wpl_refuse(why,
			                  "a back-reference names a group that does not exist");
		group->referenced = true;
		node->group = group->group;
	}
	return true;
}

static uint32_t clamp(uint64_t length)
{
	return length < WPL_REGEX_UNBOUNDED ? (uint32_t)length : WPL_REGEX_UNBOUNDED;
}

static void measure(struct wpl_node *node)
{
	node->shortest = node->longest = node->kind == WPL_NODE_SET;
	for (struct wpl_node *child = node->child; child; child = child->next) {
		measure(child);
		if (node->kind == WPL_NODE_CHOICE && child != node->child) {
			node->shortest = wpl_min(node->shortest, child->shortest);
			node->longest = wpl_max(node->longest, child->longest);
		} else if (node->kind != WPL_NODE_AHEAD && node->kind != WPL_NODE_BEHIND) {
			node->shortest = clamp((uint64_t)node->shortest + child->shortest);
			node->longest = clamp((uint64_t)node->longest + child->longest);
		}
	}
	if (node->kind == WPL_NODE_REPEAT) {
		node->shortest = clamp((uint64_t)node->shortest * node->min);
		node->longest = clamp((uint64_t)node->longest * node->max);
	} else if (node->kind == WPL_NODE_REFERENCE) {
		node->longest = WPL_REGEX_UNBOUNDED;
	}
}

static bool begins_at_edge(const struct wpl_node *node)
{
	switch (node->kind) {
	case WPL_NODE_ASSERT:
		return !(node->truth & ~wpl_truth_of(WPL_SIDE(EDGE), WPL_ANY_SIDE));
	case WPL_NODE_CHOICE:
		for (node = node->child; node; node = node->next)
			if (!begins_at_edge(node))
				return false;
		return true;
	case WPL_NODE_SEQUENCE:
	case WPL_NODE_CAPTURE:
	case WPL_NODE_ATOMIC:
		return node->child && begins_at_edge(node->child);
	default:
		return false;
	}
}

static bool has_fixed_branches(const struct wpl_node *choice)
{
	for (const struct wpl_node *branch = choice->child; branch; branch = branch->next)
		if (branch->shortest != branch->longest || branch->longest > UINT16_MAX)
			return false;
	return true;
}

bool wpl_tree_study(struct wpl_tree *tree, struct wpl_why *why)
{
	if (!bind_references(tree, why))
		return false;
	measure(tree->root);
	tree->anchored |= begins_at_edge(tree->root);
	tree->regular = true;
	for (const struct wpl_node *node = tree->newest; node; node = node->older) {
		if (node->kind == WPL_NODE_BEHIND && !has_fixed_branches(node->child))
			return wpl_refuse(why, "each branch of a lookbehind needs a fixed length");
		if (node->kind >= WPL_NODE_REFERENCE || node->greed == WPL_REGEX_POSSESSIVE)
			tree->regular = false;
	}
	return true;
}

void wpl_tree_free(struct wpl_tree *tree)
{
	while (tree->newest) {
		struct wpl_node *node = tree->newest;

		tree->newest = node->older;
		free(node);
	}
}
