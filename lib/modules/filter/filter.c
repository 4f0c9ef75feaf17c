/* SPDX-License-Identifier: BSD-3-Clause */

/* The filter's host half: compiles the expression for each link as `tcpdump -r` would. */

#include <byteswap.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <pcap/pcap.h>

#include <warpline/module.h>

#include "dp/decode_link.h"
#include "filter_steps.h"

/* libpcap 1.10.5 renamed it. */
#ifndef DLT_MATCHING_MAX
#define DLT_MATCHING_MAX DLT_HIGH_MATCHING_MAX
#endif

#define PCAP_MAGIC 0xa1b2c3d4u
/* Messages quote this much of an expression. */
#define QUOTED_CHARS 200
/* libpcap's time grows with the square of the terms, and its optimiser's faster still. */
#define MAX_BYTES 32768u
#define MAX_TERMS 500u
#define MAX_OPTIMISED_TERMS 200u

struct attempt {
	struct bpf_program bpf;
	char link_name[64];
	char error[PCAP_ERRBUF_SIZE];
};

/*
 * A handle on an empty capture in `header`. pcap_open_dead() would compile for this host's
 * loopback header, where a file's may have another byte order and another system's numbers.
 */
static pcap_t *open_capture(uint32_t link, struct pcap_file_header *header, char *error)
{
	uint32_t type = link & WPL_LINK_TYPE_MASK;
	pcap_t *handle;
	FILE *stream;

	*header = (struct pcap_file_header){
		.magic = PCAP_MAGIC,
		.version_major = PCAP_VERSION_MAJOR,
		.version_minor = PCAP_VERSION_MINOR,
		.linktype = type == WPL_LINK_RAW_14 ? WPL_LINK_RAW : type,
	};
	if (link & WPL_LINK_SWAPPED) {
		header->magic = bswap_32(header->magic);
		header->version_major = bswap_16(header->version_major);
		header->version_minor = bswap_16(header->version_minor);
		header->linktype = bswap_32(header->linktype);
	}
	stream = fmemopen(header, sizeof(*header), "r");
	if (!stream) {
		snprintf(error, PCAP_ERRBUF_SIZE, "%s", strerror(errno));
		return NULL;
	}
	handle = pcap_fopen_offline(stream, error);
	if (!handle)
		fclose(stream);
	return handle;
}

/* One more than there are of `and` and `or`, in either spelling, and of arithmetic operators. */
static uint32_t count_terms(const char *expression)
{
	uint32_t terms = 1;

	for (const char *at = expression; *at;) {
		size_t len = 0;

		while (isalnum((unsigned char)at[len]))
			len++;
		if (!len)
			len = (*at == '&' || *at == '|') && at[1] == *at ? 2 : 1;
		terms += (len == 1 && strchr("+*%^&|", *at)) ||
		         (len == 3 && !strncmp(at, "and", 3)) ||
		         (len == 2 && (!strncmp(at, "or", 2) || *at == '&' || *at == '|'));
		at += len;
	}
	return terms;
}

/* On success the caller frees attempt->bpf. */
static bool compile_bpf(const char *expression, uint32_t link, struct attempt *attempt)
{
	const bpf_u_int32 netmask_of_a_file = 0;
	struct pcap_file_header header;
	pcap_t *handle = open_capture(link, &header, attempt->error);
	const char *name = handle ? pcap_datalink_val_to_name(pcap_datalink(handle)) : NULL;
	bool compiled;

	snprintf(attempt->link_name, sizeof(attempt->link_name), "%u (%s)",
	         link & WPL_LINK_TYPE_MASK, name ? name : "unknown");
	if (!handle)
		return false;
	compiled = pcap_compile(handle, &attempt->bpf, expression,
	                        count_terms(expression) <= MAX_OPTIMISED_TERMS,
	                        netmask_of_a_file) == 0;
	if (!compiled)
		snprintf(attempt->error, sizeof(attempt->error), "%s", pcap_geterr(handle));
	pcap_close(handle);
	return compiled;
}

static bool compiles(const char *expression, uint32_t link, struct attempt *attempt)
{
	if (!compile_bpf(expression, link, attempt))
		return false;
	pcap_freecode(&attempt->bpf);
	return true;
}

/* No other link type would help; and a name that did not resolve is slow to try again. */
static bool fails_on_every_link(const struct attempt *attempt)
{
	return strstr(attempt->error, "syntax error") || strstr(attempt->error, "unknown host");
}

static int refuse(const struct wpl_build *build, const char *expression,
                  const struct attempt *attempt, bool name_link)
{
	return wpl_build_error(build, NULL, 0, "filter '%.*s%s'%s%s: %s; %s", QUOTED_CHARS,
	                       expression, strlen(expression) > QUOTED_CHARS ? "..." : "",
	                       name_link ? " on link type " : "",
	                       name_link ? attempt->link_name : "", attempt->error,
	                       "see pcap-filter(7) for what an expression may say");
}

static int check_for_some_link(const struct wpl_build *build, const char *expression)
{
	struct attempt ethernet;
	struct attempt other;

	if (compiles(expression, WPL_LINK_ETHERNET, &ethernet))
		return 0;
	if (fails_on_every_link(&ethernet))
		return refuse(build, expression, &ethernet, false);
	for (uint32_t link = 0; link <= DLT_MATCHING_MAX; link++) {
		if (compiles(expression, link, &other))
			return 0;
		if (fails_on_every_link(&other))
			return refuse(build, expression, &other, false);
	}
	return refuse(build, expression, &ethernet, false);
}

/*
 * libpcap refuses an expression that no packet of the link can match, such as `arp` on raw IP.
 * One such interface must not end a run over many, so only an expression that Ethernet refuses too
 * is taken for a mistake.
 */
static bool is_sound_but_never_matches(const char *expression, const struct attempt *attempt)
{
	struct attempt ethernet;

	return strstr(attempt->error, "rejects all packets") &&
	       compiles(expression, WPL_LINK_ETHERNET, &ethernet);
}

static int add_program(const struct wpl_build *build, const char *expression, uint32_t index,
                       struct wpl_filter_steps *steps, struct wpl_filter_program *program)
{
	struct attempt attempt;
	int result;

	program->link = build->links[index];
	if (!compile_bpf(expression, program->link, &attempt)) {
		if (!is_sound_but_never_matches(expression, &attempt))
			return refuse(build, expression, &attempt, !fails_on_every_link(&attempt));
		/* The earlier links had their warning when they were the newest. */
		if (index + 1 == build->n_links)
			wpl_build_log(build, WPL_LOG_WARNING,
			              "filter '%.*s' can match no packet of link type %s",
			              QUOTED_CHARS, expression, attempt.link_name);
		program->entry = WPL_FILTER_REJECT;
		return 0;
	}
	result = wpl_filter_steps_add(steps, &attempt.bpf, program);
	pcap_freecode(&attempt.bpf);
	if (result == -EINVAL)
		return wpl_build_error(build, NULL, 0, "filter '%.*s': %s made an invalid program",
		                       QUOTED_CHARS, expression, pcap_lib_version());
	return result ? wpl_build_error(build, NULL, 0, "filter: out of memory") : 0;
}

static int pack(const struct wpl_build *build, const struct wpl_filter_program *programs,
                const struct wpl_filter_steps *steps, struct wpl_compiled *out)
{
	const size_t step_bytes = sizeof(struct wpl_filter_step);
	size_t program_bytes = build->n_links * sizeof(*programs);
	size_t steps_offset = (sizeof(struct wpl_filter_image) + program_bytes + step_bytes - 1) /
	                      step_bytes * step_bytes;
	struct wpl_filter_image *image;

	out->image_bytes = steps_offset + steps->count * step_bytes;
	out->image = image = calloc(1, out->image_bytes);
	if (!image)
		return wpl_build_error(build, NULL, 0, "filter: out of memory");
	image->n_programs = build->n_links;
	image->steps_offset = (uint32_t)steps_offset;
	memcpy(image + 1, programs, program_bytes);
	if (steps->count)
		memcpy((uint8_t *)image + steps_offset, steps->steps, steps->count * step_bytes);
	out->fetch_bytes = steps->fetch_bytes;
	out->per_link = true;
	return 0;
}

static char *join_args(const struct wpl_build *build)
{
	size_t bytes = 1;
	char *text;
	char *end;

	for (uint32_t i = 0; i < build->n_args; i++)
		bytes += strlen(build->args[i]) + 1;
	text = end = calloc(1, bytes);
	for (uint32_t i = 0; text && i < build->n_args; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), build->args[i]);
	return text;
}

static int compile_links(const struct wpl_build *build, const char *expression,
                         struct wpl_filter_program *programs, struct wpl_compiled *out)
{
	struct wpl_filter_steps steps = {0};
	int result;

	if (strlen(expression) > MAX_BYTES || count_terms(expression) > MAX_TERMS)
		return wpl_build_error(
			build, NULL, 0,
			"filter '%.*s...': more than %u terms or %u bytes, which is the "
			"limit; put long lists into a firewall file",
			QUOTED_CHARS, expression, MAX_TERMS, MAX_BYTES);
	result = build->n_links ? 0 : check_for_some_link(build, expression);
	for (uint32_t i = 0; result == 0 && i < build->n_links; i++)
		result = add_program(build, expression, i, &steps, &programs[i]);
	if (result == 0)
		result = pack(build, programs, &steps, out);
	free(steps.steps);
	return result;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_filter_program *programs = calloc(build->n_links + 1, sizeof(*programs));
	char *expression = join_args(build);
	int result = programs && expression
	                     ? compile_links(build, expression, programs, out)
	                     : wpl_build_error(build, NULL, 0, "filter: out of memory");

	free(expression);
	free(programs);
	return result;
}

static const struct wpl_counter_def counters[] = {
	[WPL_FILTER_NO_MATCH] = {"filter.no_match", "did not match the expression", true},
	[WPL_FILTER_GAVE_UP] = {"filter.gave_up", "`protochain` would never end on the packet",
                                true},
};

const struct wpl_module wpl_filter_module = {
	.name = "filter",
	.rank = WPL_RANK_FILTER,
	.flags = WPL_MODULE_STATELESS,
	.counters = counters,
	.n_counters = sizeof(counters) / sizeof(counters[0]),
	.compile = compile,
};
