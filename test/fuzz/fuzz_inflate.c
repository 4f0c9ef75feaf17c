/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Inflating against zlib, as the body of a response. An input is the size of the pieces that it
 * comes in, and then bare or wrapped DEFLATE.
 */
#include <string.h>

#include <zlib.h>

#include "fuzz.h"
#include "proto/heap.h"
#include "proto/script.h"

#define BODY_BYTES 40000u
#define WARP_EVERY 8
#define REQUEST "GET / HTTP/1.1\r\n\r\n"
#define RESPONSE "HTTP/1.1 200 OK\r\nContent-Encoding: deflate\r\n\r\n"

struct body {
	const uint8_t *bytes;
	uint32_t len;
};

/* False where warpline is meant to differ: it takes a gzip header that zlib refuses for plain. */
static bool ask_zlib(struct input packed, struct body *body)
{
	static uint8_t bytes[BODY_BYTES];
	const uint8_t *head = packed.data;
	bool gzip = head[0] == 0x1f && head[1] == 0x8b;
	bool wrapped =
		(head[0] & 0x8f) == 8 && !(head[1] & 0x20) && (head[0] << 8 | head[1]) % 31 == 0;
	z_stream z = {.next_in = (uint8_t *)head,
	              .avail_in = packed.len,
	              .next_out = bytes,
	              .avail_out = sizeof(bytes)};

	if (gzip && (head[2] != Z_DEFLATED || head[3] & 0xe0))
		return false;
	REQUIRE(inflateInit2(&z, gzip ? 16 + MAX_WBITS : wrapped ? MAX_WBITS : -MAX_WBITS) == Z_OK);
	inflateValidate(&z, 0);
	inflate(&z, Z_NO_FLUSH);
	body->bytes = bytes;
	body->len = z.total_out;
	inflateEnd(&z);
	return true;
}

static void script_text(struct stage *stage, uint8_t direction, const char *text, uint8_t flags)
{
	script_input(stage, (struct wpl_proto_input){(const uint8_t *)text, strlen(text), 0,
	                                             direction, flags});
}

void fuzz_inflate(struct input input)
{
	enum player player = crc32(0, input.data, input.len) % WARP_EVERY ? ON_CPU : AS_WARP;
	uint32_t root = take_number(&input, 1), piece_bytes = root ? root * root : UINT16_MAX;
	struct body ours = {0}, theirs;
	struct stage *stage;
	uint32_t problems;

	if (input.len < 4)
		return;
	stage = stage_create();
	stage->config.heap_bytes = 1u << 19;
	stage->config.body_bytes[1] = BODY_BYTES;
	stage->config.wanted = WPL_BUF_BIT(WPL_BUF_FILE_DATA);
	script_flow(stage, BODY_BYTES + 4096);
	script_text(stage, 0, REQUEST, WPL_INPUT_END);
	script_text(stage, 1, RESPONSE, 0);
	for (uint32_t at = 0; at < input.len; at += piece_bytes)
		script_input(stage, (struct wpl_proto_input){input.data + at,
		                                             wpl_min(input.len - at, piece_bytes),
		                                             0, 1, 0});
	script_text(stage, 1, "", WPL_INPUT_END);
	REQUIRE(stage_play(stage, player));

	problems = stage->flows->outcome.problems;
	for (const struct note *note = NULL; (note = stage_note(stage, 0, note));)
		if (note->what == WPL_BUF_FILE_DATA)
			ours = (struct body){(const uint8_t *)(note + 1), note->len};
	if (ask_zlib(input, &theirs)) {
		REQUIRE(ours.len == theirs.len ||
		        (ours.len < theirs.len && (problems & WPL_PROTO_BOMB)));
		REQUIRE(!ours.len || !memcmp(ours.bytes, theirs.bytes, ours.len));
	}
	stage_destroy(stage);
}
