/* SPDX-License-Identifier: BSD-3-Clause */

#include "signatures.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <zlib.h>

#include "util.h"

#define INVENTED_RULES 20000u

/* Letters and digits, which no word of the traffic is likely to match. */
static void write_string(FILE *out, uint64_t *state)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz0123456789";

	for (uint64_t left = 8 + mix(++*state) % 25; left; left--)
		fputc(alphabet[mix(++*state) % (sizeof(alphabet) - 1)], out);
}

/* Rules in the common buffers. Those on the host name fire for 1 in 25 invented sites. */
void signatures_invent(FILE *out, const struct options *options)
{
	static const char *const starts[] = {
		"http any any -> any any (flow:established,to_server; http.uri;",
		"http any any -> any any (flow:established,to_client; file.data;",
		"tcp any any -> any any (flow:established;",
		"tls any any -> any any (tls.sni;",
	};
	uint64_t state = options->seed << 32;

	for (uint32_t sid = 1; sid <= RTE_MIN(INVENTED_RULES, options->strings); sid++) {
		if (sid % 5 == RTE_DIM(starts)) {
			fprintf(out,
			        "alert http any any -> any any (http.host; content:\"site%u.\"; "
			        "startswith; http.uri; pcre:\"/^\\/page\\/\\d+$/\";",
			        sid);
		} else {
			fprintf(out, "alert %s content:\"", starts[sid % 5]);
			write_string(out, &state);
			fputs("\"; nocase;", out);
		}
		fprintf(out, " msg:\"invented\"; sid:%u;)\n", sid);
	}
}

void signatures_invent_strings(FILE *out, const struct options *options)
{
	uint64_t state = options->seed << 32;

	for (uint32_t sid = 1; sid <= options->strings; sid++) {
		fputs("alert ip any any -> any any (content:\"", out);
		write_string(out, &state);
		fprintf(out, "\"; sid:%u;)\n", sid);
	}
}

static bool append_file(const char *path, FILE *out)
{
	gzFile in = gzopen(path, "rb");
	char block[65536];
	int got = -1;

	while (in && (got = gzread(in, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)got, out);
	if (in)
		gzclose(in);
	return !got && fputc('\n', out) != EOF;
}

bool signatures_join(const struct list *rules, FILE *out)
{
	bool well = true;

	for (uint32_t i = 0; well && i < rules->count; i++) {
		char pattern[PATH_MAX];
		glob_t found = {0};

		snprintf(pattern, sizeof(pattern), "%s/*.rules{,.gz}", rules->items[i]);
		if (glob(pattern, GLOB_BRACE, NULL, &found))
			well = append_file(rules->items[i], out);
		for (size_t j = 0; well && j < found.gl_pathc; j++)
			well = append_file(found.gl_pathv[j], out);
		globfree(&found);
	}
	return well;
}

static FILE *open_joined(const struct list *rules)
{
	FILE *joined = tmpfile();

	if (!joined || !signatures_join(rules, joined) || fseek(joined, 0, SEEK_SET))
		die(EXIT_FAILED, "cannot copy the IDS's rules");
	return joined;
}

struct rule_file signatures_derive(const struct list *rules, uint32_t one_in, bool all_drop)
{
	struct rule_file file;
	FILE *out = rule_file_begin(&file);
	FILE *joined = open_joined(rules);
	bool continued = false, kept = false;
	uint32_t number = 0;
	char *line = NULL;
	size_t room;

	while (getline(&line, &room, joined) > 0) {
		const char *text = line + strspn(line, " \t");
		size_t end = strlen(text);

		while (end && isspace((unsigned char)text[end - 1]))
			end--;
		if (!continued)
			kept = end && *text != '#' && number++ % one_in == 0;
		if (kept && all_drop && !continued)
			fprintf(out, "drop%s", text + strcspn(text, " \t\r\n"));
		else if (kept)
			fputs(line, out);
		continued = (continued || *text != '#') && end && text[end - 1] == '\\';
	}
	free(line);
	fclose(joined);
	rule_file_end(out);
	return file;
}

uint64_t *signatures_with_thresholds(const struct list *rules)
{
	FILE *joined = open_joined(rules);
	uint64_t *sids = allocate(1, sizeof(*sids));
	char *line = NULL;
	size_t room, count = 0;

	while (getline(&line, &room, joined) > 0) {
		const char *sid = strstr(line, "sid:");

		if (!sid || !(strstr(line, "threshold:") || strstr(line, "detection_filter:")))
			continue;
		sids = reallocate(sids, count + 2, sizeof(*sids));
		sids[count] = strtoull(sid + strlen("sid:"), NULL, 10);
		count += sids[count] != 0;
		sids[count] = 0;
	}
	free(line);
	fclose(joined);
	return sids;
}
