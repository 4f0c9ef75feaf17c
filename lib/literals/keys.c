/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A key that traffic often holds, or that many literals share, makes the scan compare in vain. With
 * no sample of the traffic at hand, a window counts as common if its bytes are, if it is part of a
 * stock phrase of the web, or if many literals of the set contain its pieces.
 */
#include "keys.h"

#include <errno.h>
#include <stdlib.h>

#define GRAM 4u
#define MAX_TABLE_BITS 22u
/* A piece of a stock phrase counts as if so many literals held it. */
#define STOCK_WEIGHT 255u

static const char stock_phrases[] =
	"GET / POST / HTTP/1.1 200 OK\r\nHost: www.\r\nUser-Agent: Mozilla/5.0 (Windows NT 10.0; "
	"Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/ Safari/ Firefox/ (compatible; "
	"MSIE \r\nAccept: */*\r\nAccept-Encoding: gzip, deflate\r\nAccept-Language: en-US,en;q=0."
	"\r\nConnection: keep-alive\r\nConnection: close\r\nContent-Type: text/html; charset=utf-8"
	"\r\nContent-Length: \r\nCache-Control: no-cache, max-age=\r\nCookie: \r\nReferer: http://"
	"www. https://.com/\r\nServer: \r\nDate: GMT\r\nLast-Modified: \r\nExpires: \r\n\r\n"
	"application/x-www-form-urlencoded image/ <!DOCTYPE html><head><title></title><meta name=\""
	"\" content=\"<link rel=\"stylesheet\"<script type=\"text/javascript\" src=\"</script>"
	"</head><body><div class=\"\" id=\"\" style=\"\"></div><a href=\"\"></a><span></span><img "
	"<input value=\" width= height= function(){ var this. return document.getElementById( "
	"window.location .length .prototype. typeof undefined null false true else if ( the and "
	".php?.html.js.css.png.jpg.gif 0000 \t\t\t\t        \0\0\0\0\0\0\0\1\0\0\0\xff\xff\xff\xff";

/* Counts by hash. Collisions only blur the estimate. */
struct census {
	uint8_t *grams; /* windows of GRAM bytes, in all literals */
	uint8_t *keys;  /* keys taken so far */
	uint8_t *words; /* the first GRAM bytes of those, which pick their filter word */
	uint32_t shift;
};

static uint8_t *tally(const struct census *census, uint8_t *table, const uint8_t *bytes,
                      uint32_t width)
{
	return &table[wpl_literal_hash(wpl_literal_key(bytes, width), width) >> census->shift];
}

static void add(uint8_t *count, uint32_t amount)
{
	*count = (uint8_t)wpl_min(*count + amount, UINT8_MAX);
}

static void count_grams(struct census *census, const uint8_t *bytes, uint32_t len, uint32_t weight)
{
	for (uint32_t at = 0; at + GRAM <= len; at++)
		add(tally(census, census->grams, bytes + at, GRAM), weight);
}

/* Costs are roughly the binary logarithm of a frequency. */
static uint32_t byte_cost(uint8_t byte)
{
	uint8_t letter = byte | 0x20;

	if (byte == 0 || byte == ' ')
		return 6;
	if (letter >= 'a' && letter <= 'z')
		return strchr("etaoinsrc", letter) ? 4 : strchr("jkqxz", letter) ? 1 : 3;
	if ((byte >= '0' && byte <= '2') || strchr("\1\t\r\n\"./=\xff", byte))
		return 3;
	return byte < 0x7f ? 1 : 0;
}

static uint32_t count_cost(uint8_t count)
{
	return count ? 32 - (uint32_t)__builtin_clz(count) : 0;
}

/* The cost of a byte, and that of the gram which starts with it. */
struct place {
	uint8_t byte;
	uint8_t gram;
};

static uint32_t window_cost(const struct census *census, const struct place *places,
                            const uint8_t *bytes, uint32_t width)
{
	uint32_t cost = 8 * *tally(census, census->keys, bytes, width);

	for (uint32_t i = 0; i < width; i++)
		cost += places[i].byte + (i + GRAM <= width ? places[i].gram : 0);
	if (width >= GRAM)
		cost += 3 * *tally(census, census->words, bytes, GRAM);
	return cost;
}

static uint32_t choose_key(struct census *census, const struct wpl_literal *literal,
                           struct place *places)
{
	const uint8_t *bytes = literal->bytes;
	uint32_t width = wpl_literal_key_width(literal);
	uint32_t least = UINT32_MAX;
	uint32_t best = 0;

	for (uint32_t at = 0; at < literal->len; at++) {
		places[at].byte = (uint8_t)byte_cost(bytes[at]);
		if (at + GRAM <= literal->len)
			places[at].gram = (uint8_t)count_cost(
				*tally(census, census->grams, bytes + at, GRAM));
	}
	for (uint32_t at = 0; at + width <= literal->len; at++) {
		uint32_t cost = window_cost(census, places + at, bytes + at, width);

		if (cost < least) {
			least = cost;
			best = at;
		}
	}
	add(tally(census, census->keys, bytes + best, width), 1);
	if (width >= GRAM)
		add(tally(census, census->words, bytes + best, GRAM), 1);
	return best;
}

int wpl_literals_choose_keys(const struct wpl_literal *literals, uint32_t count, uint32_t *key_at)
{
	size_t bytes = sizeof(stock_phrases);
	uint32_t longest = 1;
	uint32_t bits = 1;

	for (uint32_t i = 0; i < count; i++) {
		bytes += literals[i].len;
		longest = wpl_max(longest, literals[i].len);
	}
	while (bits < MAX_TABLE_BITS && (size_t)1 << bits < 16 * bytes)
		bits++;

	size_t size = (size_t)1 << bits;
	uint8_t *tables = calloc(3, size);
	struct place *places = calloc(longest, sizeof(*places));
	int result = tables && places ? 0 : -ENOMEM;

	if (!result) {
		struct census census = {tables, tables + size, tables + 2 * size, 32 - bits};

		count_grams(&census, (const uint8_t *)stock_phrases, sizeof(stock_phrases) - 1,
		            STOCK_WEIGHT);
		for (uint32_t i = 0; i < count; i++)
			count_grams(&census, literals[i].bytes, literals[i].len, 1);
		for (uint32_t i = 0; i < count; i++)
			key_at[i] = choose_key(&census, &literals[i], places);
	}
	free(places);
	free(tables);
	return result;
}
