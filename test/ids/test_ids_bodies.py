# SPDX-License-Identifier: BSD-3-Clause

"""With --ips a body is judged as it grows. The reference judges each of its beginnings afresh."""

import re

from sensor import Case, support, wire

WORDS = ["ab", "abc", "ba", "cab", "c", "aab", "b c", "abcab"]
EXPRESSIONS = [
    r"^\s*c",
    r"^[ab]{2,5}c",
    r"^a+\b",
    r"^[^c]*?c$",
    r"^(a|b)\1",
    r"^(?=a*c)a",
    r"^(?!ab)",
    r"^[ab]+ (?P<w>[abc]{1,3}) (?P=w)",
    r"^.{6}",
    r"^b*$",
    r"^abcabcab",
    r"c\s+a",
    r"(a+)b\1",
    r"b$",
]
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"


class Content:
    def __init__(self, rng, first):
        self.text = rng.choice(WORDS).encode()
        self.negated = not first and rng.random() < 0.2
        self.relative = not first and rng.random() < 0.7
        self.skip = rng.choice([0, 0, 1, 4, -2 * self.relative])
        self.reach = rng.choice([None, len(self.text) + rng.randrange(8 if self.relative else 90)])

    def __str__(self):
        skip, reach = ("distance", "within") if self.relative else ("offset", "depth")
        text = f'content:{"!" * self.negated}"{self.text.decode()}"; {skip}:{self.skip};'
        return text + (f" {reach}:{self.reach};" if self.reach else "")

    def ends(self, body, cursor):
        first = cursor * self.relative + self.skip
        stop = min(first + self.reach, len(body)) if self.reach else len(body)
        places = range(max(first, 0), stop - len(self.text) + 1)
        return [at + len(self.text) for at in places if body.startswith(self.text, at)]


class Expression:
    def __init__(self, rng):
        self.text = rng.choice(EXPRESSIONS)
        self.negated = rng.random() < 0.15
        self.relative = rng.random() < 0.85

    def __str__(self):
        return f'pcre:{"!" * self.negated}"/{self.text}/{"R" * self.relative}";'

    def ends(self, body, cursor):
        base, pattern = cursor * self.relative, re.compile(self.text.encode())
        matches = (pattern.match(body[base:], at) for at in range(len(body) - base + 1))
        return [base + match.end() for match in matches if match]


def matches(steps, body):
    cursors = {0}
    for step in steps:
        if step.negated:
            cursors = {cursor for cursor in cursors if not step.ends(body, cursor)}
        else:
            cursors = {end for cursor in cursors for end in step.ends(body, cursor)}
    return bool(cursors)


def invent_steps(rng):
    later = range(rng.randint(1, 4))
    return [Content(rng, True)] + [
        Content(rng, False) if rng.random() < 0.6 else Expression(rng) for _ in later
    ]


class Bodies(Case):
    def test_the_first_packet_with_which_a_rule_matches_is_dropped(self):
        rng = support.seeded_random()
        rules, frames, expected = [], [], []
        for server in range(1000, 1400):
            steps = invent_steps(rng)
            options = " ".join(map(str, steps))
            rules.append(f"drop http any {server} -> any any (file.data; {options})")
            for client in range(2000, 2004):
                c = wire.Connection(client, server_port=server)
                frames += [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, HEAD)]
                body = b""
                while len(body) < 120:
                    piece = bytes(rng.choices(b"aaabbbcc \n", k=rng.choice([1, 1, 2, 5, 20])))
                    body += piece
                    frames.append(c.send(1, piece))
                    if matches(steps, body):
                        expected.append((len(frames), rules[-1]))
                        break
        alerts = self.alerts(rules, frames, "--ips")
        self.assertEqual([(a["pcap_cnt"], rules[a["sid"] - 1]) for a in alerts], expected)
        self.assertEqual(self.counts["ids.dropped"], len(expected))
        self.assertGreater(len(expected), 200)

    def test_nothing_carries_over_to_the_next_body(self):
        rule = 'drop http any any -> any any (file.data; content:"one"; content:"two"; distance:0;)'
        c = wire.Connection()
        frames = c.open()
        for pieces in [b"...one..", b"tw", b"."], [b"....", b"two"], [b"one", b"two", b"."]:
            head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(b"".join(pieces))
            frames += [c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, head)]
            frames += [c.send(1, piece) for piece in pieces]
        alerts = self.alerts([rule], frames, "--ips")
        self.assertEqual([a["pcap_cnt"] for a in alerts], [len(frames) - 1])

    def test_a_rule_that_is_found_by_the_head_waits_for_the_body(self):
        rule = (
            'drop http any any -> any any (http.header; content:"X-Rare"; fast_pattern;'
            ' file.data; content:"evil";)'
        )
        c = wire.Connection()
        head = HEAD.replace(b"OK", b"OK\r\nX-Rare: 1")
        frames = [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, head)]
        frames += [c.send(1, piece) for piece in (b"..", b"..ev", b"il")]
        alerts = self.alerts([rule], frames, "--ips")
        self.assertEqual([a["pcap_cnt"] for a in alerts], [len(frames)])

    def test_a_fragmented_segment_hides_nothing_from_the_next(self):
        rules = [
            'drop http any any -> any 80 (flow:no_frag; http.uri; content:"/a-long-path";'
            ' fast_pattern; http.request_body; content:"evil";)',
            'drop tcp any any -> any 81 (flow:no_frag; content:"a-long-word"; content:"evil";)',
        ]
        head = b"POST /a-long-path HTTP/1.1\r\nContent-Length: 999\r\n\r\n"
        frames, ends = [], []
        for port in 80, 81:
            c = wire.Connection(hosts=(f"10.0.0.{port}", "10.0.0.2"), server_port=port)
            frames += [*c.open(), c.send(0, head)]
            frames += map(wire.frame, c.send(0, b"a-long-word" + b"." * 200).fragments(128))
            frames.append(c.send(0, b"evil"))
            ends.append(len(frames))
        self.assertEqual([a["pcap_cnt"] for a in self.alerts(rules, frames, "--ips")], ends)

    def test_a_body_with_more_literals_than_are_kept(self):
        rule = 'drop http any any -> any any (file.data; content:"word{0:03}"; content:"{0:03}!";)'
        rules = [rule.format(i) for i in range(600)]
        frames, ends = [], []
        for last in 0, 599:
            c = wire.Connection(2000 + last)
            frames += [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, HEAD)]
            for first in range(0, 600, 100):
                frames.append(c.send(1, b"".join(b"word%03d " % (first + i) for i in range(100))))
            frames += [c.send(1, b"." * 200), c.send(1, b"%03d!" % last)]
            ends.append((len(frames), last + 1))
        alerts = self.alerts(rules, frames, "--ips")
        self.assertEqual([(a["pcap_cnt"], a["sid"]) for a in alerts], ends)

    def test_what_has_failed_for_good_is_not_tried_again(self):
        """Trying every start with each packet would take ten times the budget."""
        rule = r'drop http any any -> any any (file.data; content:"a="; pcre:"/^\d+!/R";)'
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, HEAD)]
        frames += [c.send(1, b"a=1," * 10) for _ in range(200)] + [c.send(1, b"a=1!")]
        alerts = self.alerts([rule], frames, "--ips", ids__budget=12800)
        self.assertEqual([a["pcap_cnt"] for a in alerts], [len(frames)])
        self.assertEqual(self.counts["ids.over_budget"], 0)


support.main()
