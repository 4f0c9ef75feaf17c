/* SPDX-License-Identifier: BSD-3-Clause */

/* Thresholds, in rules and in threshold.config; suppression; and xbits. */
#include <errno.h>
#include <stdlib.h>

#include "ids_rules.h"

#define MAX_SECONDS (1 << 30)
#define DEFAULT_XBIT_SECONDS 30

static const char *const tracks[] = {"by_src",  "by_dst",  "by_both", "by_either",
                                     "by_rule", "by_flow", NULL};

/* A line of threshold.config. A gid or sid of 0 stands for all. */
struct filter {
	struct wpl_ids_op op;
	int64_t gid;
	int64_t sid;
	uint32_t order;     /* in the file */
	uint32_t addresses; /* of a suppression, in `texts` */
};

/* Arguments that have not been given are negative. */
struct arguments {
	int64_t gid, sid, count, seconds;
	int type, track;
	char *addresses;
};

static bool read_arguments(char *text, struct arguments *out, struct wpl_why *why)
{
	static const char *const types[] = {"limit", "threshold", "both", NULL};
	bool read = true;

	*out = (struct arguments){-1, -1, -1, -1, -1, -1, NULL};
	while (read && text) {
		char *word;

		text += strspn(text, " ");
		if (wpl_ids_skip(&text, "ip")) { /* a list, with commas of its own */
			out->addresses = text;
			break;
		}
		word = wpl_ids_item(&text, ',');
		if (wpl_ids_skip(&word, "gen_id"))
			read = wpl_ids_number(word, "gen_id", 0, UINT32_MAX, &out->gid, why);
		else if (wpl_ids_skip(&word, "sig_id"))
			read = wpl_ids_number(word, "sig_id", 0, UINT32_MAX, &out->sid, why);
		else if (wpl_ids_skip(&word, "count"))
			read = wpl_ids_number(word, "count", 1, UINT32_MAX, &out->count, why);
		else if (wpl_ids_skip(&word, "seconds"))
			read = wpl_ids_number(word, "seconds", 0, MAX_SECONDS, &out->seconds, why);
		else if (wpl_ids_skip(&word, "type"))
			read = (out->type = wpl_ids_choice(word, types)) >= 0 ||
			       wpl_refuse(why, "a threshold's type is limit, threshold or both");
		else if (wpl_ids_skip(&word, "track"))
			read = (out->track = wpl_ids_choice(word, tracks)) >= 0 ||
			       wpl_refuse(
				       why,
				       "track takes by_src, by_dst, by_both, by_rule or by_flow");
		else
			read = wpl_refuse(why, "a threshold does not take %s",
			                  wpl_quote(word).text);
	}
	return read;
}

static bool make_threshold(const struct arguments *arguments, struct wpl_ids_op *op,
                           struct wpl_why *why)
{
	if (arguments->type < 0 || arguments->track < 0 || arguments->track == WPL_IDS_BY_EITHER ||
	    arguments->count < 0 || arguments->seconds < 0 || arguments->addresses)
		return wpl_refuse(why, "a threshold needs type, track, count and seconds");
	*op = (struct wpl_ids_op){.code = WPL_IDS_OP_THRESHOLD,
	                          .compare = (uint8_t)arguments->type,
	                          .slot = (uint8_t)arguments->track,
	                          .size = (uint32_t)arguments->count,
	                          .limit = (int32_t)arguments->seconds};
	return true;
}

static bool parse_threshold(struct wpl_ids_draft *draft, char *value, uint32_t is_filter)
{
	struct arguments arguments;
	struct wpl_ids_op op = {0};

	if (!read_arguments(value, &arguments, &draft->why))
		return false;
	if (is_filter)
		arguments.type = WPL_IDS_BEYOND;
	return make_threshold(&arguments, &op, &draft->why) && wpl_ids_add(draft, op);
}

static bool parse_xbits(struct wpl_ids_draft *draft, char *value, uint32_t of_host)
{
	static const char *const verbs[] = {"set",      "unset",   "toggle", "isset",
	                                    "isnotset", "noalert", NULL};
	static const char *const ends[] = {"ip_src", "ip_dst", "ip_pair", NULL};
	static const char *const host_ends[] = {"src", "dst", NULL};
	enum {
		ISSET = WPL_IDS_TOGGLE + 1,
		ISNOTSET,
		NOALERT
	};
	int verb = wpl_ids_choice(wpl_ids_item(&value, ','), verbs), track = of_host ? 0 : -1;
	struct wpl_ids_op op = {.code = verb < ISSET ? WPL_IDS_OP_SET_XBIT : WPL_IDS_OP_XBIT,
	                        .compare = (uint8_t)verb,
	                        .flags = verb == ISNOTSET ? WPL_IDS_NOT : 0};
	int64_t seconds = of_host ? 10 * DEFAULT_XBIT_SECONDS : DEFAULT_XBIT_SECONDS;

	if (verb == NOALERT) {
		draft->entry.rule.flags |= WPL_IDS_SILENT;
		return true;
	}
	if (!wpl_ids_mark_name(draft, wpl_ids_item(&value, ','), &op.data))
		return false;
	for (char *word; verb >= 0 && (word = wpl_ids_item(&value, ','));) {
		if (of_host)
			track = wpl_ids_choice(word, host_ends);
		else if (wpl_ids_skip(&word, "track"))
			track = wpl_ids_choice(word, ends);
		else if (!wpl_ids_skip(&word, "expire"))
			verb = -1;
		else if (!wpl_ids_number(word, "expire", 1, MAX_SECONDS, &seconds, &draft->why))
			return false;
	}
	if (verb < 0 || track < 0)
		return wpl_refuse(&draft->why, "%s takes a verb, a name and the address to track",
		                  draft->keyword);
	op.slot = (uint8_t)track;
	op.limit = (int32_t)seconds;
	return wpl_ids_add(draft, op);
}

const struct wpl_ids_keyword wpl_ids_gate_keywords[] = {
	{"threshold", parse_threshold, false, WPL_IDS_VALUE},
	{"detection_filter", parse_threshold, true, WPL_IDS_VALUE},
	{"xbits", parse_xbits, false, WPL_IDS_VALUE},
	{"hostbits", parse_xbits, true, WPL_IDS_VALUE},
	{0},
};

static bool make_suppression(struct wpl_ids_compiler *compiler, const struct arguments *arguments,
                             struct wpl_ids_op *op, struct wpl_why *why)
{
	int track = arguments->track;

	*op = (struct wpl_ids_op){.code = WPL_IDS_OP_SUPPRESS};
	if (track < 0 && !arguments->addresses)
		return true;
	if (!arguments->addresses ||
	    (track != WPL_IDS_BY_SRC && track != WPL_IDS_BY_DST && track != WPL_IDS_BY_EITHER))
		return wpl_refuse(why,
		                  "suppress takes track by_src, by_dst or by_either, and then ip");
	op->slot = (uint8_t)track;
	return wpl_ids_set(compiler, arguments->addresses, false, &op->data, why);
}

static bool take_line(struct wpl_ids_compiler *compiler, char *line, struct wpl_why *why)
{
	bool suppresses = wpl_ids_skip(&line, "suppress");
	struct arguments arguments;
	struct filter filter = {.order = (uint32_t)(compiler->filters.bytes / sizeof(filter))};

	if (!suppresses && !wpl_ids_skip(&line, "threshold") &&
	    !wpl_ids_skip(&line, "event_filter"))
		return wpl_refuse(why,
		                  "%s is not supported: write threshold, event_filter or suppress",
		                  wpl_quote(wpl_next_word(&line)).text);
	if (!read_arguments(line, &arguments, why))
		return false;
	if (arguments.gid < 0 || arguments.sid < 0 || (!arguments.gid && arguments.sid))
		return wpl_refuse(why,
		                  "the line needs gen_id and sig_id; gen_id 0 goes with sig_id 0");
	if (suppresses ? !make_suppression(compiler, &arguments, &filter.op, why)
	               : !make_threshold(&arguments, &filter.op, why))
		return false;
	filter.gid = arguments.gid;
	filter.sid = arguments.sid;
	if (suppresses)
		filter.addresses = wpl_ids_keep_text(
			compiler, arguments.addresses ? arguments.addresses : "any");
	WPL_IDS_PUSH(&compiler->filters, filter);
	return true;
}

static int compare(int64_t left, int64_t right)
{
	return (left > right) - (left < right);
}

static int by_rule(const struct filter *left, const struct filter *right)
{
	return left->gid != right->gid ? compare(left->gid, right->gid)
	                               : compare(left->sid, right->sid);
}

/* The thresholds of a gid and sid are of one kind, and so are its suppressions with one track. */
static int by_kind(const struct filter *left, const struct filter *right)
{
	int order = by_rule(left, right);

	order = order ? order : compare(left->op.code, right->op.code);
	return order || left->op.code != WPL_IDS_OP_SUPPRESS
	               ? order
	               : compare(left->op.slot, right->op.slot);
}

static int by_kind_and_order(const void *a, const void *b)
{
	const struct filter *left = a, *right = b;
	int order = by_kind(left, right);

	return order ? order : compare(left->order, right->order);
}

static bool unite_suppressions(struct wpl_ids_compiler *compiler, struct filter *run, size_t count,
                               struct wpl_why *why)
{
	struct wpl_ids_vector list = {0};
	bool united;

	for (size_t i = 0; i < count; i++) {
		const char *addresses = (char *)compiler->texts.data + run[i].addresses;

		wpl_ids_append(&list, "[", 1, 1);
		wpl_ids_append(&list, addresses, strlen(addresses), 1);
		wpl_ids_append(&list, i + 1 < count ? "]," : "]", 2, 1);
	}
	united = list.failed ? wpl_refuse(why, "out of memory")
	                     : wpl_ids_set(compiler, list.data, false, &run->op.data, why);
	free(list.data);
	return united;
}

/* Leave one filter of each kind, sorted, so that a rule's cost does not grow with the file. */
static bool condense(struct wpl_ids_compiler *compiler, struct wpl_why *why)
{
	struct filter *filters = compiler->filters.data;
	size_t count = compiler->filters.bytes / sizeof(*filters), kept = 0;

	if (count)
		qsort(filters, count, sizeof(*filters), by_kind_and_order);
	for (size_t first = 0, end = 0; first < count; first = end) {
		bool suppresses = filters[first].op.code == WPL_IDS_OP_SUPPRESS;

		while (end < count && !by_kind(&filters[first], &filters[end]))
			end++;
		if (suppresses && end - first > 1 &&
		    !unite_suppressions(compiler, &filters[first], end - first, why))
			return false;
		/* Of thresholds for one sid the last counts, and of those for all sids the first.
		 */
		filters[kept++] = filters[!suppresses && filters[first].sid ? end - 1 : first];
	}
	compiler->filters.bytes = kept * sizeof(*filters);
	return true;
}

int wpl_ids_read_thresholds(struct wpl_ids_compiler *compiler, const char *path)
{
	int error = wpl_ids_read_lines(compiler, path, take_line);
	struct wpl_why why;

	if (!error && compiler->texts.failed)
		return -ENOMEM;
	if (!error && !condense(compiler, &why))
		return wpl_build_error(compiler->build, path, 0, "%s", why.text);
	return error;
}

/* The first filter that does not come before this gid and sid. */
static const struct filter *seek(const struct filter *filters, size_t count,
                                 const struct filter *sought)
{
	while (count) {
		size_t half = count / 2;
		bool before = by_rule(&filters[half], sought) < 0;

		filters += before ? half + 1 : 0;
		count = before ? count - half - 1 : half;
	}
	return filters;
}

/* A threshold for one sid replaces the rule's own; one for all sids gives way to it. */
bool wpl_ids_apply_thresholds(struct wpl_ids_draft *draft)
{
	const struct wpl_ids_vector *vector = &draft->compiler->filters;
	const struct wpl_ids_label *label = &draft->entry.label;
	const struct filter scopes[] = {
		{.gid = 0}, {.gid = label->gid}, {.gid = label->gid, .sid = label->sid}};
	const struct filter *filters = vector->data, *threshold = NULL;
	size_t count = vector->bytes / sizeof(*filters);
	struct wpl_ids_op *own = NULL;

	for (size_t i = 0; count && i < WPL_IDS_COUNT(scopes); i++) {
		for (const struct filter *filter = seek(filters, count, &scopes[i]);
		     filter < filters + count && !by_rule(filter, &scopes[i]); filter++) {
			if (filter->op.code == WPL_IDS_OP_SUPPRESS) {
				if (!wpl_ids_add(draft, filter->op))
					return false;
			} else if (!threshold || filter->sid || filter->order < threshold->order) {
				threshold = filter;
			}
		}
	}
	for (uint32_t step = 0; threshold && step < draft->n_steps; step++)
		if (draft->steps[step].op.code == WPL_IDS_OP_THRESHOLD)
			own = &draft->steps[step].op;
	if (own && threshold->sid)
		*own = threshold->op;
	return !threshold || own || wpl_ids_add(draft, threshold->op);
}
