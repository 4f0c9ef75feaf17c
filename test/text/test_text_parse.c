/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "support/rig.h"
#include "text/parse.h"

#define EACH(word, ...)                                                                            \
	for (const char *const *word = (const char *const[]){__VA_ARGS__, NULL}; *(word); (word)++)

static struct wpl_why why;

static void words_are_cut_at_spaces(void **state)
{
	char line[] = "  Allow   tcp ", *cursor = line;

	(void)state;
	assert_true(wpl_is_keyword(wpl_next_word(&cursor), "allow"));
	assert_string_equal(wpl_next_word(&cursor), "tcp");
	assert_null(wpl_next_word(&cursor));
	assert_null(wpl_next_word(&cursor));
	EACH(word, "", "allo", "allows")
	assert_false(wpl_is_keyword(*word, "allow"));
	assert_false(wpl_is_keyword(NULL, "allow"));
}

static void numbers_are_whole_and_decimal(void **state)
{
	uint64_t value = 0;

	(void)state;
	assert_true(wpl_parse_number("010", "count", 10, &value, &why));
	assert_int_equal(value, 10);
	assert_true(wpl_parse_number("18446744073709551615", "count", UINT64_MAX, &value, &why));
	assert_int_equal(value, UINT64_MAX);
	EACH(word, "", "-1", "+1", "0x1", "1.0", "1e3", " 1", "18446744073709551616")
	assert_false(wpl_parse_number(*word, "count", UINT64_MAX, &value, &why));
	assert_false(wpl_parse_number("11", "count", 10, &value, &why));
	assert_string_equal(why.text, "count 11 is too large (0-10)");
}

static void port_ranges_rise(void **state)
{
	uint16_t low = 0, high = 0;

	(void)state;
	assert_true(wpl_parse_port_range("80", '-', &low, &high, &why));
	assert_true(low == 80 && high == 80);
	assert_true(wpl_parse_port_range("0:65535", ':', &low, &high, &why));
	assert_true(low == 0 && high == 65535);
	EACH(word, "", "-", "1-", "-1", "1-2-3", "1:2", "http", "65536", "1-65536", "9-8")
	assert_false(wpl_parse_port_range(*word, '-', &low, &high, &why));
	assert_string_equal(why.text, "port range 9-8 runs backwards; write 8-9");
}

static void prefixes_are_trimmed_to_their_length(void **state)
{
	static const char *const cases[][2] = {
		{"192.0.2.1", "192.0.2.1/32"},
		{"192.0.2.255/25", "192.0.2.128/25"},
		{"192.0.2.1/0", "0.0.0.0/0"},
		{"2001:DB8::1", "2001:db8::1/128"},
		{"2001:db8:ffff::/33", "2001:db8:8000::/33"},
		{"1:2:3:4:5:6:7:8/64", "1:2:3:4::/64"},
		{"::ffff:192.0.2.3/127", "::ffff:192.0.2.2/127"},
	};
	struct wpl_prefix prefix;

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		assert_true(wpl_parse_prefix(cases[i][0], &prefix, &why));
		assert_int_equal(wpl_prefix_trim(&prefix), strchr(cases[i][0], '/') != NULL);
		assert_string_equal(wpl_prefix_format(&prefix).text, cases[i][1]);
	}
	EACH(word, "", "10", "10.0.0/24", "10.0.0.256", "010.0.0.1", "10.0.0.0/", "10.0.0.0/33",
	     "10.0.0.0/8/8", "10.0.0.1:80", "::/129", "[::1]", "fe80::1%eth0", "1::2::3",
	     "localhost", "0000:0000:0000:0000:0000:0000:0000:0000:0000:0000:0000")
	assert_false(wpl_parse_prefix(*word, &prefix, &why));
	assert_false(wpl_parse_address("10.0.0.0/8", &prefix, &why));
}

static void mac_addresses_have_six_bytes(void **state)
{
	uint64_t mac;

	(void)state;
	EACH(word, "02:0a:Bc:00:05:ff", "2:a:bc:0:5:FF", "02-0a-bc-00-05-ff", "020a.bc00.05ff")
	{
		assert_true(wpl_parse_mac48(*word, &mac, &why));
		assert_int_equal(mac, 0x020abc0005ff);
	}
	EACH(word, "", "020abc0005ff", "2:a:b:0:5", "2:a:b:0:5:f:", "2:a:b:0:5:f:1", "2:a:b::5:f",
	     "2:a-b:0:5:f", "2:a:b:0:5:100", "2:a:b:0:5:g", "10.0.1")
	assert_false(wpl_parse_mac48(*word, &mac, &why));
}

static void quotes_are_safe_for_a_terminal(void **state)
{
	char word[200] = "";

	(void)state;
	assert_string_equal(wpl_quote("x\xc2\xa0y\x1b").text, "'x\\xc2\\xa0y\\x1b'");
	assert_string_equal(wpl_quote("key a0:1:2:3:4:5:6:7:8:9:a:b:c:d:e:f").text, "'key ...'");
	assert_string_equal(wpl_quote("1:2:3:4:5:6:7:8:9").text, "'1:2:3:4:5:6:7:8:9'");
	memset(word, 0xff, sizeof(word) - 1);
	assert_non_null(strstr(wpl_quote(word).text, "\\xff...'"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_are_cut_at_spaces),
		cmocka_unit_test(numbers_are_whole_and_decimal),
		cmocka_unit_test(port_ranges_rise),
		cmocka_unit_test(prefixes_are_trimmed_to_their_length),
		cmocka_unit_test(mac_addresses_have_six_bytes),
		cmocka_unit_test(quotes_are_safe_for_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
