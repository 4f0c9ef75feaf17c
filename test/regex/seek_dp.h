/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A stage that runs one search for each packet, which is a request and then the subject. The image
 * holds the programs, and the answer comes back as the deciding line.
 */
#ifndef TEST_REGEX_SEEK_DP_H
#define TEST_REGEX_SEEK_DP_H

#include "dp/stage.h"
#include "regex/match.h"

#define WPL_CATALOG seek_catalog
#define WPL_MODULES(X) X(seek)

#define SEEK_STACK_WORDS 4096u
#define SEEK_ANSWER(result, start, end) ((uint32_t)(result) | (start) << 2 | (end) << 17)

struct seek_request {
	uint32_t program; /* its offset */
	uint32_t from;
	uint32_t steps;
	uint8_t want_place;
	uint8_t by_group;
};

WPL_DP void seek_answer(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, bool by_group)
{
	uint32_t stack[SEEK_STACK_WORDS];
	struct wpl_regex_search search;
	struct seek_request request;
	const struct wpl_regex *regex;
	enum wpl_regex_result result;

	memcpy(&request, pkt->data, sizeof(request));
	if (request.by_group != by_group)
		return;
	regex = (const struct wpl_regex *)((const uint8_t *)wpl_image(ctx) + request.program);
	search.subject = pkt->data + sizeof(request);
	search.length = pkt->len - (uint32_t)sizeof(request);
	search.from = request.from;
	search.stack = stack;
	search.stack_words = SEEK_STACK_WORDS;
	search.steps = request.steps;
	search.want_place = request.want_place;
	result = by_group ? wpl_regex_match_group(regex, &search) : wpl_regex_match(regex, &search);
	if (result != WPL_REGEX_MATCH || !request.want_place)
		search.start = search.end = 0;
	if (!by_group || wpl_group_rank() == WPL_GROUP - 1)
		wpl_decide(ctx, pkt, SEEK_ANSWER(result, search.start, search.end));
}

WPL_DP void wpl_seek_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt)
		seek_answer(ctx, pkt, false);
	wpl_sync();
	WPL_EACH_PACKET_GROUP(ctx, pkt)
		seek_answer(ctx, pkt, true);
}

#endif
