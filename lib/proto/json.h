/* SPDX-License-Identifier: BSD-3-Clause */

/* Nested JSON, written straight to a stream. A key is NULL for an element of an array. */
#ifndef WPL_PROTO_JSON_H
#define WPL_PROTO_JSON_H

#include <inttypes.h>

#include "eve/eve.h"
#include "text.h"

struct wpl_json {
	FILE *out;
	bool first; /* in its object or array */
};

static inline void wpl_json_key(struct wpl_json *json, const char *key)
{
	if (!json->first)
		putc_unlocked(',', json->out);
	json->first = false;
	if (key) {
		putc_unlocked('"', json->out);
		fputs_unlocked(key, json->out);
		fputs_unlocked("\":", json->out);
	}
}

static inline void wpl_json_open(struct wpl_json *json, const char *key, char bracket)
{
	wpl_json_key(json, key);
	putc_unlocked(bracket, json->out);
	json->first = true;
}

static inline void wpl_json_close(struct wpl_json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->first = false;
}

/* Nothing if its data is NULL. */
static inline void wpl_json_text(struct wpl_json *json, const char *key, struct wpl_text text)
{
	if (!text.data)
		return;
	wpl_json_key(json, key);
	wpl_eve_string(json->out, text.data, text.len);
}

static inline void wpl_json_string(struct wpl_json *json, const char *key, const char *string)
{
	wpl_json_text(json, key, wpl_text_of((const uint8_t *)string, (uint32_t)strlen(string)));
}

static inline void wpl_json_number(struct wpl_json *json, const char *key, uint64_t value)
{
	wpl_json_key(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

/* Nothing if it is false. */
static inline void wpl_json_flag(struct wpl_json *json, const char *key, bool value)
{
	if (!value)
		return;
	wpl_json_key(json, key);
	fputs_unlocked("true", json->out);
}

static inline void wpl_json_hex(struct wpl_json *json, const char *key, struct wpl_text bytes,
                                bool colons)
{
	wpl_json_open(json, key, '"');
	for (uint32_t i = 0; i < bytes.len; i++) {
		if (i && colons)
			putc_unlocked(':', json->out);
		putc_unlocked("0123456789abcdef"[bytes.data[i] / 16], json -> out);
		putc_unlocked("0123456789abcdef"[bytes.data[i] % 16], json -> out);
	}
	wpl_json_close(json, '"');
}

#endif
