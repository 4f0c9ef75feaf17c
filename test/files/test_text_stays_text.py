# SPDX-License-Identifier: BSD-3-Clause

"""Bytes from packets, rules and file names break no JSON line, file name or terminal."""

import json
import os
import sys
import unicodedata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "proto"))
sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import live
import samples
from parsers import client, server, support

# Escape sequences, C1 raw and encoded, line and direction marks, and what is not UTF-8.
HOSTILE = (
    b"\x1b]0;title\x07\x1b[2J\x08\x7f\x9b31m"
    + "\x9b\x85\u2028\u2029\u202e\u2066".encode()
    + b"\xff\xc0\xaf\xed\xa0\x80%s%n\xe2\x80"
)
FORGED = b"\r\nFORGED"
MARKS = "\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
FILE_OPTIONS = "config", "firewall", "ids", "ipsec", "l2", "l7-patterns", "openflow", "read"


class Case(support.Case):
    def lines(self, output):
        """Check that the output is UTF-8 without controls, and return its lines."""
        text = output.decode()
        unsafe = {c for c in text if c in MARKS or unicodedata.category(c) == "Cc"} - {"\n"}
        self.assertFalse(unsafe, text)
        self.assertNotIn("\nFORGED", text)
        return text.splitlines()


class Messages(Case):
    def say(self, *args, status=2):
        """All that a run prints. Its arguments may be bytes."""
        with (self.dir / "said").open("wb") as said:
            command = [support.BIN, *map(os.fsdecode, args)]
            run = self.spawn(command, stdout=said, stderr=said)
            self.assertEqual(run.wait(support.TIMEOUT_S), status, args)
        return "\n".join(self.lines((self.dir / "said").read_bytes()))

    def test_names_of_missing_and_bad_files(self):
        name = HOSTILE + FORGED
        self.file(os.fsdecode(b"bad" + name), "[what\nis this\nfile\n")
        for option in FILE_OPTIONS:
            for path in name, b"bad" + name:
                with self.subTest(option):
                    self.assertIn(r"\x1b[2J\x08", self.say("--check", f"--{option}", path))

    def test_names_found_in_folders(self):
        name = os.fsdecode(HOSTILE + FORGED)
        self.file(f"d/{name}.rules", "alert ip any any -> any any (lua:x; sid:1;)\n")
        self.file(f"d/{name}.pat", "name\n(\n")
        self.file("d/good.pat", "name\n^a\n")
        self.capture([], "d/in.pcap")
        said = self.say("--check", "--ids=d", "--l7-patterns=d", "--read=d", status=0)
        for part in "FORGED.rules:1: sid 1", "FORGED.pat:2: refused", "FORGED.pat: passed over":
            self.assertIn(r"\x0d\x0a" + part, said)

    def test_bad_lines(self):
        rule = b"alert tcp any any -> any any (%s; sid:1;)"
        for option, line in (
            *((option, b"%s") for option in FILE_OPTIONS),
            ("config", b"%s = 1"),
            ("config", b"flows = %s"),
            ("config", b"filter = %s"),
            ("config", b"ids.budget = %s"),
            ("firewall", b"allow app %s"),
            ("ids", rule % b"%s"),
            ("ids", rule % b"ttl:%s"),
            ("ids", rule % b'pcre:"/a/%s"'),
            ("ids", rule % b'pcre:"/(?%s)/"'),
            ("l7-patterns", b"name\n(%s"),
            ("openflow", b"actions=note:%s"),
        ):
            with self.subTest(option=option, line=line):
                self.file("f", line.replace(b"%s", HOSTILE.replace(b";", b"")))
                self.assertRegex(self.say("--check", "--strict", f"--{option}=f"), "^f:")

    def test_bad_arguments(self):
        for option in b"--", b"--engine=", b"--set=", b"--filter=", b"--chain=", b"--rxq=":
            with self.subTest(option):
                self.say("--check", option + HOSTILE + FORGED)

    def test_letters_of_any_language_stay(self):
        self.assertIn(
            "règles-規則.fw: cannot open", self.say("--check", "--firewall=règles-規則.fw")
        )


class Prompt(Case, live.Case):
    def test_answers_and_the_echo_of_a_script(self):
        flows = self.file(os.fsdecode(HOSTILE + FORGED), "actions=drop\n").name
        commands = b"show stages", b"%s", b"trace %s", b"edit openflow actions=note:%s", b"quit"
        done = self.invoke(
            *self.command(self.pcap_ports([], []), "-i", "--openflow", flows),
            input=b"\n".join(commands).replace(b"%s", HOSTILE) + b"\n",
            env=os.environ | {"RUNTIME_DIRECTORY": str(self.dir)},
        )
        shown = "\n".join(self.lines(done.stdout))
        self.assertRegex(shown, r"openflow .*\\x0d\\x0aFORGED")
        self.assertIn("has control characters", shown)
        self.assertIn("see pcap-filter(7)", shown)


class Events(Case):
    def events(self, flows, *args):
        frames = [
            frame for i, flow in enumerate(flows) for frame in samples.frames_of(flow, 10000 + i)
        ]
        done = self.warpline("--read", self.capture(frames), "--set=flow.max_flows=1024", *args)
        self.lines(done.stderr.encode())
        return [json.loads(line) for line in self.lines(done.stdout)]

    def test_rule_texts(self):
        text = "é😀\x1b\x9b\u2028\u202e"
        rule = f'alert tcp any any -> any any (msg:"{text}\\"\\\\.\udcff"; content:"a"; '
        rule += f"metadata:{text} {text}; classtype:c; sid:1;)"
        self.file("r", rule.encode(errors="surrogateescape"))
        self.file("c", f'config classification: c,{text}"\\,1')
        (event,) = self.events([[client(b"a")]], "--ids=r", "--classification=c")
        self.assertEqual(event["alert"]["signature"], text + '"\\.\xff')
        self.assertEqual(event["alert"]["category"], text + '"\\')
        self.assertEqual(event["alert"]["metadata"], {text: [text]})

    def test_bytes_from_packets(self):
        bad = HOSTILE + b'"\\/../\0'
        names = b"Host", b"User-Agent", b"Referer", b"X-Forwarded-For", bad
        replies = b"Content-Type", b"Location", b"Content-Range"
        subject = samples.x509_name([("550403", 12, bad + FORGED)])
        hello = samples.server_hello() + samples.chain(samples.certificate(subject, subject))
        flows = [
            [
                client(samples.request(b"/" + bad, *(name + b": " + bad for name in names))),
                server(samples.response(b"a", *(name + b": " + bad for name in replies))),
            ],
            [
                client(samples.records(samples.client_hello(bad + FORGED))),
                server(samples.records(hello) + samples.START_ENCRYPTING),
            ],
            [samples.datagram(samples.dns_message(samples.dns_name(bad[:63] + b"." + FORGED)))],
            [client(b"SSH-2.0-" + bad + b"\r\n"), server(b"SSH-2.0-" + bad + b"\r\n")],
        ]
        self.file("r", 'alert ssh any any -> any any (ssh.software; content:"title"; sid:1;)')
        args = "--ids=r", "--event-types=alert,dns,http,tls", "--dump-streams=streams"
        events = self.events(flows, *args)
        for kind in "http", "tls", "dns", "ssh":
            told = json.dumps([event[kind] for event in events if kind in event])
            self.assertIn(r"title\u0007\u001b[2", told, kind)
        files = [path.name for path in (self.dir / "streams").iterdir()]
        self.assertEqual(len(files), 6)
        self.assertRegex("".join(files), r"^[0-9._-]+$")


if __name__ == "__main__":
    support.main()
