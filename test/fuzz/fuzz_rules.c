/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The stages' files, each reloaded into a running engine. What loads is then run on a fixed sample
 * of traffic. An input is the file, and then any commands that edit it.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "traffic.h"

#define MAX_EDITS 16
#define MAX_CHAINS 40

struct format {
	const char *stage;
	const char *first_file; /* that the engine starts with */
	const char *setting;    /* names the input, if that is not the stage's argument */
	const char *sample;     /* of traffic */
	bool is_expression;
	bool report_loads; /* the stage's report is a file of the format */
	bool grows;
};

static const struct format *format;

static char *text_of_part(struct input part)
{
	char *text = strndup((const char *)part.data, part.len);

	REQUIRE(text);
	return text;
}

/* Bad input is refused as such, and with a message. */
static bool accepted(struct wpl_engine *engine, int result)
{
	if (result && (result == -ENOMEM || result == -EIO || !*wpl_engine_error(engine)))
		finding("a refusal without its cause", -result, wpl_engine_error(engine));
	return !result;
}

static bool load(struct wpl_engine *engine, const char *arg)
{
	return accepted(engine, wpl_engine_load(engine, format->stage, &arg, 1));
}

static void load_first(struct wpl_engine *engine)
{
	if (format->setting)
		rig_ok(engine, wpl_engine_set(engine, format->setting,
		                              input_file((struct input){(const uint8_t *)"", 0})));
	rig_load(engine, format->stage,
	         format->is_expression ? "ip" : seed_path(format->first_file));
}

static bool load_input(struct wpl_engine *engine, struct input file)
{
	char *text;
	bool loaded;

	if (!format->is_expression) {
		const char *path = input_file(file);

		return load(engine, format->setting ? seed_path(format->first_file) : path);
	}
	text = text_of_part(file);
	loaded = load(engine, text);
	free(text);
	return loaded;
}

static void report(struct wpl_engine *engine)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	int result;

	REQUIRE(out);
	result = wpl_engine_report(engine, format->stage, "", out);
	fclose(out);
	REQUIRE(!result || result == -ENOTSUP);
	if (format->report_loads && !load_input(engine, (struct input){(uint8_t *)text, len}))
		finding("the report does not load", 0, wpl_engine_error(engine));
	free(text);
}

static void fuzz_format(const struct format *chosen, struct input input)
{
	static const char *const settings[] = {"firewall.stateful", "always", "l2.learn", "true",
	                                       NULL};
	static struct traffic traffic = {.load = load_first, .settings = settings};
	static struct input sample;
	struct wpl_engine *engine;

	if (!format) {
		format = chosen;
		sample = read_seed(format->sample);
		traffic.grows[0] = traffic.grows[1] = format->grows;
	}
	traffic_begin(&traffic);
	engine = traffic.rig->engine;
	if (!load_input(engine, take_part(&input)))
		return;
	for (uint32_t i = 0; input.data && i < MAX_EDITS; i++) {
		char *command = text_of_part(take_part(&input));

		accepted(engine,
		         wpl_engine_edit(engine, format->stage, (const char **)&command, 1));
		free(command);
	}
	traffic_send_parts(&traffic, sample);
	traffic_finish(&traffic);
	report(engine);
}

#define FORMAT(name, ...)                                                                          \
	void fuzz_##name(struct input input)                                                       \
	{                                                                                          \
		static const struct format name = {__VA_ARGS__};                                   \
                                                                                                   \
		fuzz_format(&(name), input);                                                       \
	}

FORMAT(firewall, "firewall", "setup/firewall", .sample = "setup/frames")
FORMAT(rules, "ids", "setup/few-rules", .sample = "setup/talks")
FORMAT(threshold, "ids", "setup/few-rules", "ids.threshold", .sample = "setup/frames")
FORMAT(classification, "ids", "setup/few-rules", "ids.classification", .sample = "setup/frames")
FORMAT(patterns, "l7", "setup/patterns", .sample = "setup/talks")
FORMAT(ipsec, "ipsec", "setup/ipsec", .sample = "setup/frames", .grows = true)
FORMAT(openflow, "openflow", "setup/openflow", .sample = "setup/frames", .report_loads = true,
       .grows = true)
FORMAT(l2, "l2", "setup/l2", .sample = "setup/frames")
FORMAT(filter, "filter", .sample = "setup/frames", .is_expression = true)

/* Each part is a chain. They cannot be reloaded while an engine runs, so this one never starts. */
void fuzz_chains(struct input input)
{
	static struct wpl_engine *engine;
	char *chains[MAX_CHAINS];
	uint32_t count = 0;

	if (!engine) {
		REQUIRE(wpl_engine_create(NULL, &engine) == 0);
		rig_load(engine, "filter", "ip");
		rig_load(engine, "firewall", seed_path("setup/firewall"));
		rig_load(engine, "ids", NULL);
		rig_load(engine, "monitor", NULL);
		rig_load(engine, "l2", seed_path("setup/l2"));
		rig_load(engine, "ipsec", seed_path("setup/ipsec"));
	}
	while (input.data && count < MAX_CHAINS)
		chains[count++] = text_of_part(take_part(&input));
	accepted(engine, wpl_engine_load(engine, "chain", (const char *const *)chains, count));
	while (count)
		free(chains[--count]);
}
