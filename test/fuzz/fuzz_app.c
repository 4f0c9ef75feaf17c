/* SPDX-License-Identifier: BSD-3-Clause */

/* The files that the program reads itself: captures and the configuration. */
#include <fcntl.h>
#include <string.h>

#include "capture/parser.h"
#include "config.h"
#include "fuzz.h"

#define MAX_RECORDS 10000

/* A plain file is put in view whole, in a window of its exact size. */
static enum capture_status open_capture(struct parser *parser, struct input file,
                                        struct capture_error *error)
{
	uint8_t *window;

	if (file.len < 2 || (file.data[0] == 0x1f && file.data[1] == 0x8b))
		return parser_open(parser, input_file(file), error);
	window = exact_copy(file);
	parser->source = (struct source){
		.name = "input",
		.window = window,
		.at = window,
		.end = window + file.len,
		.fd = open("/dev/null", O_RDONLY | O_CLOEXEC),
		.owns_fd = true,
		.sniffed = true,
	};
	return CAPTURE_OK;
}

void fuzz_capture(struct input input)
{
	struct capture_error error = {""};
	struct capture_packet packet;
	struct parser parser = {0};
	const struct source *source = &parser.source;
	enum capture_status status = open_capture(&parser, input, &error);

	for (uint32_t i = 0; status >= 0 && status != CAPTURE_END && i < MAX_RECORDS; i++) {
		status = parser_next(&parser, &packet, &error);
		if (status != CAPTURE_PACKET)
			continue;
		REQUIRE(packet.len <= WPL_MAX_FRAME_BYTES);
		REQUIRE(packet.data >= source->window && packet.data + packet.len <= source->end);
	}
	REQUIRE(status >= 0 || *error.message);
	parser_close(&parser);
}

/* The tunables are set, but no stage is loaded: that would open whatever the input names. */
void fuzz_ini(struct input input)
{
	struct wpl_engine *engine;
	struct options options;

	options_init(&options);
	config_read(&options, input_file(input));
	REQUIRE(wpl_engine_create(NULL, &engine) == 0);
	for (uint32_t i = 0; i < options.n_uses; i++) {
		char *key = options.uses[i].value;
		char *equals = options.uses[i].def == option_find("set") ? strchr(key, '=') : NULL;

		if (!equals)
			continue;
		*equals = '\0';
		wpl_engine_set(engine, key, equals + 1);
	}
	wpl_engine_destroy(engine);
	options_free(&options);
}
