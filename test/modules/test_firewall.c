/* SPDX-License-Identifier: BSD-3-Clause */

/* The firewall on frames written out by hand: wrappings, damage, fragments and reloads. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/rig.h"

#define MACS "020000000002 020000000001 "
/* From 10.0.0.1 to 10.0.0.2, and from 2001:db8::1 to 2001:db8::2. */
#define PIECE4(bytes, id, fragment, proto)                                                         \
	"0800 4500" bytes id fragment "40" proto "0000 0a000001 0a000002"
#define IPV4(bytes, fragment, proto) PIECE4(bytes, "0000", fragment, proto)
#define IPV6(bytes, next)                                                                          \
	"86dd 60000000" bytes next                                                                 \
	"40 20010db8000000000000000000000001 20010db8000000000000000000000002"
#define TCP(port) "0400" port "00000001 00000001 5010 2000 00000000"
#define SSH TCP("0016")
#define WEB TCP("0050")
#define TCP4(segment) IPV4("0028", "0000", "06") segment

#define NO_SSH "drop tcp from any to any port 22\ndefault allow\n"
#define DENIED "firewall.denied"
#define MALFORMED "firewall.malformed"
#define NO_PORTS "firewall.no_ports"
#define PASSED "passed"

static struct rig *rig;

static struct rig_packet from_hex(const char *hex)
{
	static uint8_t bytes[256];
	struct rig_packet packet = {.bytes = bytes};

	for (; *(hex += strspn(hex, " ")); hex += 2)
		bytes[packet.len++] = strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
	return packet;
}

static void expect_packet(struct rig_packet packet, const char *reason, uint32_t line)
{
	const struct wpl_result *result;

	rig_run(rig, &packet, 1);
	assert_int_equal(rig->n_outputs, 1);
	result = &rig->outputs[0].result;
	if (strcmp(result->reason ? result->reason : PASSED, reason) != 0 || result->line != line)
		fail_msg("%u bytes: %s by line %u, not %s by line %u", packet.len,
		         result->reason ? result->reason : PASSED, result->line, reason, line);
	assert_string_equal(result->stage, "firewall");
}

#define expect(hex, reason, line) expect_packet(from_hex(MACS hex), reason, line)

static void load(const char *rules)
{
	rig_load(rig->engine, "firewall", rig_file(rules));
}

static void without_a_default_line_only_other_frames_pass(void **state)
{
	(void)state;
	load("# nothing\n");
	expect(TCP4(WEB), DENIED, 0);
	expect(IPV6("0014", "06") WEB, DENIED, 0);
	expect("0806 0001 0800 06 04 0001 020000000001 0a000001 000000000000 0a000002", PASSED, 0);
}

static void rules_see_through_tags_options_and_extensions(void **state)
{
	(void)state;
	load(NO_SSH);
	expect("8100 0005" TCP4(SSH), DENIED, 1);
	expect("88a8 0005 8100 0006" TCP4(SSH), DENIED, 1);
	expect("88a8 0005 8100 0006" TCP4(WEB), PASSED, 2);
	expect("0800 4600 002c 0000 0000 4006 0000 0a000001 0a000002 01010100" SSH, DENIED, 1);
	expect(IPV6("0024", "00") "3c00 0104 00000000 0600 0104 00000000" SSH, DENIED, 1);
	expect(IPV6("0024", "00") "3c00 0104 00000000 0600 0104 00000000" WEB, PASSED, 2);
}

static void a_prefix_matches_only_its_family(void **state)
{
	(void)state;
	load("drop any from ::ffff:10.0.0.1 to any\ndrop any from a00:1::/32 to any\n"
	     "drop any from 32.1.13.184 to any\nallow any from ::/0 to any\n"
	     "allow any from any to 0.0.0.0/0");
	expect(IPV6("0014", "06") WEB, PASSED, 4);
	expect(TCP4(WEB), PASSED, 5);
}

static void icmp_types_are_not_ports(void **state)
{
	(void)state;
	load("drop any from any port 0-65535 to any\nallow icmp6 from any to any\n"
	     "allow icmp from any to any\n");
	expect(IPV4("001c", "0000", "01") "0800 0000 00000000", PASSED, 3);
	expect(IPV6("0008", "3a") "8000 0000 00000000", PASSED, 2);
	expect(IPV4("0020", "0000", "84") "0400 0050 00000000 00000000", DENIED, 1);
}

static void fragments_do_not_slip_past_a_drop_rule(void **state)
{
	(void)state;
	load(NO_SSH);
	expect(PIECE4("0028", "0001", "2000", "06") SSH, DENIED, 1);
	expect(PIECE4("0028", "0002", "2000", "06") WEB, PASSED, 2);
	expect(PIECE4("0028", "0003", "0002", "06") WEB, NO_PORTS, 0);
	expect(PIECE4("0028", "0001", "0002", "06") WEB, DENIED, 1);
	expect(PIECE4("0028", "0002", "0002", "06") SSH, PASSED, 2);
	expect(PIECE4("0028", "0001", "0001", "11") SSH, PASSED, 2);
	expect(IPV6("001c", "2c") "0600 0008 00000001" WEB, NO_PORTS, 0);
	expect(IPV6("001c", "2c") "3c00 0008 00000002" WEB, NO_PORTS, 0);
	/* The first fragment ends with an extension header, and hides the ports from all. */
	expect(IPV6("0010", "2c") "3c00 0001 00000003 0600 0104 00000000", NO_PORTS, 0);
	expect(IPV6("001c", "2c") "3c00 0008 00000003" SSH, NO_PORTS, 0);

	load("allow tcp from any to any port 80\nallow tcp from 10.0.0.1 to any\n" NO_SSH
	     "drop tcp from any to any\n");
	expect(PIECE4("0028", "0004", "0001", "06") SSH, PASSED, 2);
	expect(IPV6("001c", "2c") "0600 0008 00000004" WEB, DENIED, 5);
}

static void a_frame_cut_anywhere_does_not_pass(void **state)
{
	struct rig_packet packet = from_hex(MACS "8100 0005" TCP4(SSH));
	const uint32_t ports_at = 14 + 4 + 20;

	(void)state;
	load(NO_SSH);
	for (packet.wire_len = packet.len; packet.len; packet.len--) {
		if (packet.len >= ports_at + 4)
			expect_packet(packet, DENIED, 1);
		else
			expect_packet(packet, packet.len >= ports_at ? NO_PORTS : MALFORMED, 0);
	}
}

static void malformed_ip_is_a_fault(void **state)
{
	(void)state;
	load("default allow");
	expect("0800 4400 0028 0000 0000 4006 0000 0a000001 0a000002" WEB, MALFORMED, 0);
	expect(IPV4("0100", "0000", "06") WEB, MALFORMED, 0);
	expect(IPV6("0008", "00") "06ff 0000 00000000", MALFORMED, 0);
	expect(TCP4("0400 0050 00000001 00000001 1010 2000 00000000"), PASSED, 1);
}

static void on_fault_forward_passes_faults_but_not_denials(void **state)
{
	(void)state;
	rig_destroy(rig);
	rig = rig_create(NULL, (const char *[]){"on_fault", "forward", NULL});
	load(NO_SSH "drop udp from any to any");
	expect(IPV4("0100", "0000", "06") WEB, PASSED, 0);
	expect(IPV4("0028", "0001", "06") WEB, PASSED, 0);
	expect(IPV4("0028", "0001", "11") WEB, DENIED, 3);
	assert_int_equal(rig_counter(rig->engine, "fault.forwarded"), 2);
	assert_int_equal(rig_counter(rig->engine, DENIED), 1);
	rig_destroy(rig);
	rig = rig_create(NULL, NULL);
}

static void a_failed_reload_keeps_the_rules_and_their_hits(void **state)
{
	struct wpl_rule_hits hits[2];
	const char *bad;

	(void)state;
	load("\n" NO_SSH);
	expect(TCP4(SSH), DENIED, 2);
	bad = rig_file("allow any from any to any\nnonsense\n");
	assert_int_equal(wpl_engine_load(rig->engine, "firewall", &bad, 1), -EINVAL);
	expect(TCP4(SSH), DENIED, 2);
	assert_int_equal(wpl_engine_rule_hits(rig->engine, "firewall", hits, 2), 2);
	assert_true(hits[0].line == 2 && hits[0].hits == 2 && hits[1].line == 3 && !hits[1].hits);

	load("allow tcp from any to any port 22");
	expect(TCP4(SSH), PASSED, 1);
	assert_int_equal(wpl_engine_rule_hits(rig->engine, "firewall", hits, 2), 1);
	assert_true(hits[0].line == 1 && hits[0].hits == 1);
}

static void state_outlives_a_reload_but_cannot_begin_with_one(void **state)
{
	static const char stateful[] = "allow established\n";
	const char *path = rig_file(stateful);

	(void)state;
	assert_int_equal(wpl_engine_load(rig->engine, "firewall", &path, 1), -EINVAL);
	assert_non_null(strstr(wpl_engine_error(rig->engine), "firewall.stateful=always"));

	rig_destroy(rig);
	rig = rig_create(NULL, (const char *[]){"firewall.stateful", "always", NULL});
	load(NO_SSH);
	expect(TCP4(WEB), PASSED, 2);
	expect(TCP4(SSH), DENIED, 1);
	load(stateful);
	expect(TCP4(WEB), PASSED, 1);
	expect(TCP4(SSH), DENIED, 0);
	load("default drop");
	expect(TCP4(WEB), DENIED, 1);
}

static void rules_may_be_spelled_loosely(void **state)
{
	(void)state;
	load("\xef\xbb\xbf# rules\r\n\r\nDROP\tTCP From Any \\\r\n To 10.0.0.2 port 1 , 21-23,\t5 "
	     "# why\r\n"
	     "  allow 6 from 10.9.9.9/8 to any");
	expect(TCP4(SSH), DENIED, 3);
	expect(TCP4(WEB), PASSED, 5);
}

static void errors_name_the_line_and_the_remedy(void **state)
{
	static const char *const cases[][2] = {
		{"permit tcp from any to any",
	         "expected 'allow', 'drop' or 'default', not 'permit'"},
		{"allow", "the line ends where a protocol should be"},
		{"allow gre from any to any", "icmp6 or a number (0-255)"},
		{"allow 256 from any to any", "protocol 256 is too large (0-255)"},
		{"allow tcp to any", "expected 'from', not 'to'; a rule reads:"},
		{"allow tcp from any", "the line ends where 'to' should be"},
		{"allow tcp from port 1 to any", "write an address, a prefix or 'any'"},
		{"allow tcp from 10.0.0.1,10.0.0.2 to any", "write a rule for each"},
		{"allow tcp from 10.0.0/24 to any", "'10.0.0' is not an IPv4 address"},
		{"allow tcp from localhost to any", "names are not looked up"},
		{"allow tcp from 10.0.0.0/33 to any", "prefix length 33 is too large (0-32)"},
		{"allow tcp from 10.0.0.1 to ::1", "write a rule for each family"},
		{"allow tcp from any to any port 70000", "port 70000 is too large (0-65535)"},
		{"allow tcp from any to any port 90-80", "write 80-90"},
		{"allow tcp from any to any port 80,", "the line ends where a port should be"},
		{"allow tcp from any to any port 80,,81", "expected a port"},
		{"allow tcp from any to any port 80 81", "expected the end of the line, not '81'"},
		{"allow established tcp", "'established' stands alone"},
		{"allow tcp from any to any established", "it stands alone"},
		{"drop app", "the line ends where a protocol's name should be"},
		{"default deny", "write 'default allow' or 'default drop'"},
		{"default drop all", "expected the end of the line"},
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *path, *message;
		char text[128];

		snprintf(text, sizeof(text), "# rules\n\n%s\n", cases[i][0]);
		path = rig_file(text);
		assert_int_equal(wpl_engine_load(rig->engine, "firewall", &path, 1), -EINVAL);
		message = wpl_engine_error(rig->engine);
		if (strstr(message, path) != message ||
		    strstr(message, ":3: ") != message + strlen(path) ||
		    !strstr(message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_fault_forward_passes_faults_but_not_denials),
		cmocka_unit_test(without_a_default_line_only_other_frames_pass),
		cmocka_unit_test(rules_see_through_tags_options_and_extensions),
		cmocka_unit_test(a_prefix_matches_only_its_family),
		cmocka_unit_test(icmp_types_are_not_ports),
		cmocka_unit_test(fragments_do_not_slip_past_a_drop_rule),
		cmocka_unit_test(a_frame_cut_anywhere_does_not_pass),
		cmocka_unit_test(malformed_ip_is_a_fault),
		cmocka_unit_test(a_failed_reload_keeps_the_rules_and_their_hits),
		cmocka_unit_test(rules_may_be_spelled_loosely),
		cmocka_unit_test(errors_name_the_line_and_the_remedy),
		cmocka_unit_test(state_outlives_a_reload_but_cannot_begin_with_one),
	};
	const char *engine = rig_init();
	int failed;

	rig = rig_create(NULL, NULL);
	failed = cmocka_run_group_tests_name(engine, tests, NULL, NULL);
	rig_destroy(rig);
	return failed;
}
