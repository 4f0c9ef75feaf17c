/* SPDX-License-Identifier: BSD-3-Clause */

/* The chain stage's descriptor. Each argument reads "A,B,C" or "A,B,C if EXPRESSION". */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include <rte_common.h>

#include <warpline/module.h>

#include "chain_image.h"
#include "core/image.h"

extern const struct wpl_module wpl_filter_module;

/* Where the word "if" stands, or the end. */
static size_t find_condition(const char *text)
{
	size_t at = 0;

	while (text[at += strspn(text + at, ", \t")]) {
		size_t len = strcspn(text + at, ", \t(");

		if (len == 2 && !strncasecmp(text + at, "if", 2))
			break;
		at += RTE_MAX(len, (size_t)1);
	}
	return at;
}

static int add_filter(const struct wpl_build *build, const char *expression, uint32_t index,
                      struct wpl_compiled *out)
{
	struct wpl_build inner = *build;
	struct wpl_compiled filter = {0};
	size_t at = RTE_ALIGN_CEIL(out->image_bytes, 128);
	void *image = NULL;
	int error;

	if (!expression[strspn(expression, " \t")])
		return wpl_build_error(build, NULL, 0,
		                       "the chain '%s' ends in 'if': add a tcpdump expression",
		                       build->args[index]);
	inner.args = &expression;
	inner.n_args = 1;
	error = wpl_filter_module.compile(&inner, &filter);
	if (!error)
		image = wpl_image_grow(out->image, out->image_bytes, at + filter.image_bytes);
	if (image) {
		memcpy((uint8_t *)image + at, filter.image, filter.image_bytes);
		((struct wpl_chain_image *)image)->filters[index] = (uint32_t)at;
		out->image = image;
		out->image_bytes = at + filter.image_bytes;
		out->fetch_bytes = wpl_max(out->fetch_bytes, filter.fetch_bytes);
		out->per_link = true;
	}
	free(filter.image);
	return error || image ? error : -ENOMEM;
}

static void release(void *host)
{
	for (char **names = host; *names; names++)
		free(*names);
	free(host);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	char **names;
	int error = 0;

	if (!build->n_args || build->n_args > WPL_MAX_PATHS)
		return wpl_build_error(build, NULL, 0, "give from 1 to %u chains", WPL_MAX_PATHS);
	out->host = names = calloc(build->n_args + 1, sizeof(*names));
	out->image = wpl_image_grow(NULL, 0, sizeof(struct wpl_chain_image));
	if (!names || !out->image)
		return -ENOMEM;
	out->image_bytes = sizeof(struct wpl_chain_image);
	((struct wpl_chain_image *)out->image)->n_chains = out->n_paths = build->n_args;
	out->paths = (const char *const *)names;
	for (uint32_t i = 0; !error && i < build->n_args; i++) {
		const char *text = build->args[i];
		size_t condition = find_condition(text);

		if (out->paths_cover_all)
			wpl_build_log(
				build, WPL_LOG_WARNING,
				"no packet reaches the chain '%s': put the one without 'if' last",
				text);
		names[i] = strndup(text, condition);
		if (!names[i])
			return -ENOMEM;
		if (text[condition])
			error = add_filter(build, text + condition + strlen("if"), i, out);
		else
			out->paths_cover_all = true;
	}
	return error;
}

static const struct wpl_counter_def counters[WPL_CHAIN_N_COUNTERS] = {
	[WPL_CHAIN_GAVE_UP] = {"chain.gave_up", "`protochain` would never end on the packet", true},
	[WPL_CHAIN_UNMATCHED] = {"chain.unmatched",
                                 "packets that no chain took, and that met every stage", false},
};

const struct wpl_module wpl_chain_module = {
	.name = "chain",
	.rank = WPL_RANK_CHAIN,
	.counters = counters,
	.n_counters = WPL_CHAIN_N_COUNTERS,
	.compile = compile,
	.release = release,
};
