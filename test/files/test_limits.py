# SPDX-License-Identifier: BSD-3-Clause

"""The limits on files in docs/limits.md, and shapes of file that invite quadratic work.

Each run has a cap on its memory and its CPU time, far above what it needs.
"""

import gzip
import os
import random
import resource
import string
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

MIB = 1 << 20
# A sanitizer reserves terabytes of addresses, and is slow.
SANITIZED = any(name in Path(support.BIN).read_bytes() for name in (b"__asan_", b"__tsan_"))
CPU_S = 55 if SANITIZED else 20
ADDRESS_BYTES = 2048 * MIB

slow = unittest.skipUnless(os.environ.get("WARPLINE_TEST_SLOW"), "WARPLINE_TEST_SLOW is not set")


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_BYTES, ADDRESS_BYTES))


def repeated(line, count):
    """A gzip file with this line so many times."""
    per_member = max(1, MIB // len(line))
    members, rest = divmod(count, per_member)
    line = line.encode()
    return gzip.compress(line * per_member, 1) * members + gzip.compress(line * rest, 1)


def address(number):
    return f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def rule(sid, options="", source="any"):
    return f"alert tcp {source} any -> any any ({options} sid:{sid};)\n"


class Case(support.Case):
    def check(self, *args, status=0):
        return self.warpline("--check", *args, status=status, preexec_fn=cap)

    def refused(self, option, content, message, *args):
        self.file("f", content)
        last = self.check(option, "f", *args, status=2).stderr.splitlines()[-1]
        self.assertRegex(last, f"^f:{message}")

    def loads(self, option, content, summary, *args):
        self.file("f", content)
        self.assertIn(summary, self.check(option, "f", "--strict", *args).stdout.decode())


class EveryRuleFile(Case):
    def test_line_length(self):
        self.file("none.rules", rule(1))
        for option in (
            *("--firewall", "--ids", "--ipsec", "--l2", "--l7-patterns", "--openflow"),
            *("--threshold", "--classification"),
        ):
            ids = ["--ids=none.rules"] * (option in ("--threshold", "--classification"))
            for content in "\n" + "a" * (MIB + 1), "\n" + "a \\\n" * MIB:
                with self.subTest(option):
                    self.refused(option, content, "2: the line is longer than 1048576", *ids)
            with self.subTest(f"{option}, with the longest word"):
                self.refused(option, "\n" + "a" * MIB, "2: .{10,400}$", *ids)

    def test_unpacked_size(self):
        bomb = repeated("#" * (MIB - 1) + "\n", 4096)
        self.refused("--firewall", bomb, "1025: more than 1024 MiB of text")

    def test_lines(self):
        self.refused("--l2", repeated("\n", 10**8), "20000001: more than 20000000 lines")

    def test_endless_file(self):
        self.assertIn("/dev/zero:1: a NUL byte", self.check("--ids=/dev/zero", status=2).stderr)
        self.assertIn("must be under 16 MiB", self.check("--config=/dev/zero", status=2).stderr)


class Configuration(Case):
    def test_keys(self):
        self.refused("--config", "var = A=1\n" * 10**5, "10001: more than 10000 keys")

    def test_many_variables_all_count(self):
        self.file("r", rule(1, source="[$V0,$V9998]"))
        lines = "".join(f"var = V{i}={address(i)}\n" for i in range(9999))
        self.loads("--config", lines + "ids = r\n", "ids: 1 rule loaded")

    def test_filter(self):
        for expression in " or ".join(["tcp"] * 501), "+".join(["ip[1]"] * 501), "!" * 32769:
            self.refused("--config", f"filter = {expression}", "1: .* 500 terms or 32768 bytes")

    def test_long_filter_keeps_its_meaning(self):
        self.capture([support.udp_frame(53, src=address(i)) for i in (0, 1, 498, 499, 1000)])
        hosts = " or ".join(f"ip src {address(2 * i)}" for i in range(500))
        self.warpline("--read=in.pcap", "--filter", hosts, "--trace=trace")
        verdicts = [line["verdict"] for line in support.read_json_lines(self.dir / "trace")]
        self.assertEqual(verdicts, ["forward", "drop", "forward", "drop", "drop"])


class Firewall(Case):
    def test_rules(self):
        rules = repeated("allow established\n", 10**7)
        self.refused("--firewall", rules, "2000001: more than 2000000 rules")

    def test_ports(self):
        rules = repeated("drop tcp from any to any port " + "1," * 99 + "1\n", 10**5)
        self.refused("--firewall", rules, "40001: more than 4000000 ports and ranges")


class Ids(Case):
    def test_rules_count_over_all_files(self):
        self.file("first", rule(1))
        self.file("f", repeated("log (ipv4-csum)\n", 10**7))
        last = self.check("--ids=first", "--ids=f", status=2).stderr.splitlines()[-1]
        self.assertRegex(last, "^f:1000000: more than 1000000 rules")

    def test_rule_that_never_closes(self):
        text = "\nalert tcp any any -> any any (\n" + 'content:"a";\n' * 10**5
        self.refused("--ids", text, "2: the rule is longer than 1048576 bytes")

    @slow
    def test_compiled_size(self):
        rules = repeated(rule(1, f'msg:"{"a" * (MIB - 100)}";'), 1000)
        self.refused("--ids", rules, "51[34]: the rules compile to more than 512 MiB")

    def test_variables_that_double(self):
        doubling = [f"--var=V{i + 1}=[$V{i},$V{i}]" for i in range(14)]
        rules = "".join(rule(i + 1, source=f"[$V14,{address(i)}]") for i in range(10**4))
        message = r"\d+: sid \d+: more than 4000000 addresses and ports"
        self.refused("--ids", rules, message, "--var=V0=10.0.0.1", *doubling)

    def test_one_rule(self):
        for text, message in (
            (rule(1, source="[" * 10**5 + "any" + "]" * 10**5), "at most 32 levels"),
            (rule(1, "rem:a;" * 10**5), "too many options: at most 511"),
            (rule(1, "ttl:1;" * 73), "too many conditions: at most 72"),
            (rule(1, f'pcre:"/{"(" * 10**4}a{")" * 10**4}/";'), "nested too deeply"),
            (rule(1, f'pcre:"/{"a" * 65536}/";'), "longer than 65535 bytes"),
            (rule(1, 'pcre:"/(((ab){999}){999}){999}/";'), "too large"),
        ):
            with self.subTest(message):
                self.refused("--ids", text, f"1: .*{message}", "--strict")

    def test_variable_that_names_itself(self):
        done = self.check("--ids", self.file("f", rule(1)), "--var=A=[$A,$A]", status=2)
        self.assertIn("does a variable name itself?", done.stderr)

    def test_threshold_entries(self):
        lines = repeated("suppress gen_id 1, sig_id 1\n", 10**7)
        self.file("r", rule(1))
        self.refused("--threshold", lines, "1000001: more than 1000000 entries", "--ids=r")

    def test_much_metadata(self):
        options = f"metadata:key {'v' * 2000};" * 500
        self.loads("--ids", "".join(rule(i + 1, options) for i in range(20)), "20 rules loaded")

    def alerts(self, sources, *args):
        self.capture([support.tcp_frame(80, flags=2, src=source) for source in sources])
        self.warpline("--read=in.pcap", "--ids=f", "--strict", "--events=eve", *args)
        events = support.read_json_lines(self.dir / "eve")
        return [(event["src_ip"], event["alert"]["signature_id"]) for event in events]

    def test_long_home_net_in_many_rules(self):
        home = "--var=HOME_NET=[" + ",".join(address(2 * i) for i in range(8000)) + "]"
        rules = "".join(
            f"alert tcp $HOME_NET any -> any {80 if i in (1, 30000) else 81} (sid:{i};)\n"
            for i in range(1, 30001)
        )
        self.loads("--ids", rules, "30000 rules loaded", home)
        found = self.alerts([address(3), address(4)], home)
        self.assertEqual(found, [(address(4), 1), (address(4), 30000)])

    def test_many_suppressions_of_one_rule(self):
        self.file("f", rule(1) + rule(2))
        line = "suppress gen_id 1, sig_id 1, track by_src, ip {}\n"
        lists = [address(2 * i) for i in range(1000)] + ["!10.0.0.0/8"]
        self.file("t", "".join(map(line.format, lists)))
        sources = [address(0), address(1), address(1998), "192.0.2.1"]
        found = self.alerts(sources, "--threshold=t")
        self.assertEqual([source for source, sid in found if sid == 1], [address(1)])
        self.assertEqual([source for source, sid in found if sid == 2], sources)


class Patterns(Case):
    def folder(self, patterns, message):
        for number, pattern in enumerate(patterns):
            self.file(f"p/{number:04}.pat", f"name\n{pattern}\n")
        self.assertRegex(self.check("--l7-patterns=p", status=2).stderr.splitlines()[-1], message)

    def test_files(self):
        self.folder(["("] * 4097, "^p/4096.pat:2: more than 4096 pattern files")

    def test_lines(self):
        self.refused("--l7-patterns", "name\n" + "userspace pattern=a\n" * 99, "17: more than 16")

    @slow
    def test_work(self):
        rng = random.Random(1)
        words = ["".join(rng.sample(string.ascii_lowercase, 16)) for _ in range(2000)]
        self.folder([f"{word[:8]}.*{word[8:]}" for word in words], r"^p/\d+.pat:2: combining")

    @slow
    def test_links_that_multiply_a_folder(self):
        for level in range(20):
            self.file(f"{level}/readme", "")
            for name in "ab":
                (self.dir / f"{level}/{name}").symlink_to(f"../{level + 1}")
        self.assertIn("0: more than 100000 files", self.check("--l7-patterns=0", status=2).stderr)


class Switch(Case):
    def test_flows(self):
        self.refused("--openflow", repeated("delete\n", 10**7), "2000001: more than 2000000 flows")

    @slow
    def test_actions(self):
        flows = repeated("actions=" + ",".join(["dec_ttl"] * 201) + "\n", 10**6)
        self.refused("--openflow", flows, "79602: more than 16000000 further actions")

    def test_comparisons(self):
        flows = "".join(f"ip,nw_dst={address(i)},actions=drop\n" for i in range(2000))
        message = "more than 200000000 comparisons"
        self.refused("--openflow", flows + "delete arp\n" * 200_000, f"102001: {message}")
        flows = "".join(f"priority={i},actions=drop\n" for i in range(65536))
        self.refused("--openflow", flows, rf"2\d{{4}}: {message}")


class Ipsec(Case):
    def test_lines(self):
        lines = repeated("sp ipv4 in esp bypass\n", 10**7)
        self.refused("--ipsec", lines, "1000001: more than 1000000 policies, SAs and routes")

    def test_entries(self):
        lines = repeated("sp ipv4 in esp protect 1 proto 1:254 dport 1:1\n", 10**5)
        self.refused("--ipsec", lines, "71429: the policies make more than 4000000 table entries")


if __name__ == "__main__":
    support.main()
