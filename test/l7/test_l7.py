# SPDX-License-Identifier: BSD-3-Clause

"""--l7 and --l7-patterns, as the flow events show them."""

import gzip
import itertools
import struct
import sys
from pathlib import Path

import l7_samples

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

SERVER = "192.0.2.1"
SYN, ACK = 0x02, 0x10


def client(number):
    return f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def ends(number, side, port):
    addresses, ports = [client(number), SERVER], [40000, port]
    return {"src": addresses[side], "dst": addresses[1 - side]}, (ports[side], ports[1 - side])


def datagrams(number, turns, port=7777):
    for index, payload in enumerate(turns):
        addresses, (sport, dport) = ends(number, index % 2, port)
        if payload:
            yield support.udp_frame(dport, payload, sport, **addresses)


def whole(length):
    return [(0, length)]


def segments(number, turns, port=7777, cut=whole):
    """A handshake, then each turn in the parts that `cut` lists."""
    sent = [2**32 - 3, 1000]

    def segment(side, flags, offset, payload):
        addresses, ports = ends(number, side, port)
        numbers = (sent[side] + offset) % 2**32, sent[1 - side] % 2**32
        header = struct.pack("!HHIIBBHI", *ports, *numbers, 5 << 4, flags, 65535, 0)
        return support.ip_frame(6, header + payload, **addresses)

    yield segment(0, SYN, -1, b"")
    yield segment(1, SYN | ACK, -1, b"")
    yield segment(0, ACK, 0, b"")
    for index, payload in enumerate(turns):
        for start, end in cut(len(payload)) if payload else []:
            yield segment(index % 2, ACK, start, payload[start:end])
        sent[index % 2] += len(payload)


def interleaved(flows, rng):
    flows = [iter(flow) for flow in flows]
    while flows:
        index = rng.randrange(len(flows))
        burst = list(itertools.islice(flows[index], rng.choice([1, 1, 5])))
        yield from burst
        if not burst:
            flows.pop(index)


def shredder(rng):
    """Cuts anywhere, and sometimes repeats, overlaps and shuffles the parts."""

    def cut(length):
        count = min(length - 1, rng.choice([1, 3, 30]))
        parts = list(itertools.pairwise([0, *sorted(rng.sample(range(1, length), count)), length]))
        if rng.random() < 0.5:
            parts += [(start, min(end + 2, length)) for start, end in rng.choices(parts, k=2)]
            rng.shuffle(parts)
        return parts

    return cut


class Case(support.Case):
    def names(self, frames, *options):
        """The name of each flow, in the order of the clients' numbers."""
        outputs = ["--flows", "--events", "events.json", "--stats", "stats.json"]
        self.warpline("--read", self.capture(list(frames)), *outputs, *options)
        found = {}
        for event in support.read_json_lines(self.dir / "events.json"):
            address = event["dest_ip" if event["src_ip"] == SERVER else "src_ip"]
            found[tuple(map(int, address.split(".")))] = event.get("app_proto")
        return [found[address] for address in sorted(found)]

    def names_of(self, talks, *options):
        """Each talk is a function such as segments(), and its arguments after the number."""
        flows = (make(number, *rest) for number, (make, *rest) in enumerate(talks))
        return self.names(itertools.chain(*flows), *options)


class BuiltIn(Case):
    def test_each_protocol_on_a_strange_port(self):
        talks = [(segments, turns) for _, *turns in l7_samples.TCP]
        talks += [(datagrams, turns) for _, *turns in l7_samples.UDP]
        wanted = [name for name, *_ in l7_samples.TCP + l7_samples.UDP]
        self.assertEqual(self.names_of(talks, "--l7"), wanted)
        counters = self.stats()["counters"]
        self.assertEqual(counters["l7.failed"], wanted.count("failed"))
        self.assertEqual(counters["l7.named"], len(wanted) - wanted.count("failed"))
        self.assertEqual(counters["l7.upgraded"], 8)

    def test_any_cutting_order_and_burst_size(self):
        rng = support.seeded_random()
        samples = l7_samples.TCP * 8
        for burst, lanes in (1, 1), (33, 3), (1024, 1):
            flows = [segments(i, s[1:], cut=shredder(rng)) for i, s in enumerate(samples)]
            options = ["--l7", "--set", f"batch.max_packets={burst}", "--rxq", lanes]
            found = self.names(interleaved(flows, rng), *options)
            self.assertEqual(found, [name for name, *_ in samples])

    def test_ports_decide_only_what_bytes_cannot(self):
        odd_query = b"\x9a\x31\x79\x4f" + l7_samples.QUERY[4:]
        talks = [
            (datagrams, [l7_samples.QUERY], 5353),
            (datagrams, [l7_samples.QUERY], 5355),
            (datagrams, [odd_query], 53),
            (datagrams, [odd_query], 54),
            (segments, [b"GET / HTTP/1.0\r\n\r\n"], 53),
            (segments, [b"SSH-2.0-a\r\n"], 443),
            (segments, [], 80),
        ]
        wanted = ["mdns", "llmnr", "dns", "failed", "http", "ssh", None]
        self.assertEqual(self.names_of(talks, "--l7"), wanted)

    def test_a_pattern_does_not_span_a_hole(self):
        talks = [(segments, [b"SSxH-2.0"], 22, lambda length: [(0, 2), (3, length)])]
        self.assertEqual(self.names_of(talks, "--l7"), ["failed"])


class Files(Case):
    def patterns(self, **patterns):
        for name, pattern in patterns.items():
            self.file(f"patterns/{name}.pat", f"# A comment\n\n{name}\n{pattern}\n")
        return ["--l7-patterns", "patterns"]

    def test_the_first_file_that_matches_in_a_turn_wins_however_it_is_cut(self):
        options = self.patterns(a="^one.*three", b="^one", c=r"^ping\x0a$", d="hi there ")
        samples = [
            ("a", b"One two THREE"),
            ("b", b"one two", b"three"),
            ("c", b"p\0ing\n", b"pong\n"),
            ("c", b"ping\n"),
            ("failed", b"ping\nmore"),
            ("d", b"say hi", b" there "),
            ("failed", b"hi there."),
            ("failed", b"GET / HTTP/1.0\r\n\r\n"),
        ] * 20
        rng = support.seeded_random()
        flows = [segments(i, s[1:], cut=shredder(rng)) for i, s in enumerate(samples)]
        found = self.names(interleaved(flows, rng), *options, "--set", "batch.max_packets=7")
        self.assertEqual(found, [name for name, *_ in samples])

    def test_built_in_names_come_first_when_both_are_asked_for(self):
        options = self.patterns(mine="^(g|hello)")
        talks = [(segments, [b"GET / HTTP/1.0\r\n"], 80, lambda length: [(0, 1), (1, length)])]
        talks += [(segments, [b"hello", b"you"]), (datagrams, [b"hello"]), (datagrams, [b"no"])]
        self.assertEqual(self.names_of(talks, "--l7", *options), ["http", "mine", "mine", "failed"])

    def test_limits(self):
        options = self.patterns(late="end")
        talks = [(segments, [b"." * 1000, b"." * skip + b"end"]) for skip in (1045, 1046)]
        talks += [(datagrams, [b"."] * count + [b"end"]) for count in (9, 10)]
        self.assertEqual(self.names_of(talks, *options), ["late", "failed"] * 2)
        more = ["--set", "l7.max_bytes=2049", "--set", "l7.max_turns=11"]
        self.assertEqual(self.names_of(talks, *options, *more), ["late"] * 4)

    def test_a_full_pool_is_counted(self):
        options = [*self.patterns(late="end"), "--set", "l7.max_flows=4"]
        found = self.names_of([(datagrams, [b"."])] * 10, *options)
        self.assertEqual(found, ["failed"] * 10)
        self.assertEqual(self.stats()["counters"]["l7.no_room"], 6)

    @support.cpu_only
    def test_refusals_name_file_and_line(self):
        cases = [
            ("big\n\na.{20}b\n", "3: the pattern's automaton would be too large"),
            ("open\n(a\n", "2: a group lacks"),
            ("back\n(a)\\1\n", "2: back-references"),
            ("nul\na\\x00\n", "2: \\x00 cannot match"),
            ("all\na*\n", "2: the pattern matches before any byte"),
            ("^no name\n", "1: '^no name' is no protocol name"),
            ("# nothing\nlonely\n", "2: the file needs a line"),
            ("two\na\nb\n", "3: 'b' follows the pattern"),
            ("basic\na\nuserspace flags=REG_NOSUB\n", "3: basic regular expressions"),
        ]
        for text, message in cases:
            self.file("bad.pat", text)
            done = self.warpline("--check", "--l7-patterns", "bad.pat", status=2)
            self.assertIn(f"bad.pat:{message}", done.stderr)

    @support.cpu_only
    def test_a_folder_loads_what_it_can(self):
        self.file("patterns/README", "no pattern")
        self.warpline("--check", "--l7-patterns", "patterns", status=2)
        self.file("patterns/deep/good.pat.gz", gzip.compress(b"\xef\xbb\xbfgood\r\n^ok$\r\n"))
        options = self.patterns(bad="a.{20}b", odd="a ")
        warnings = self.warpline("--check", *options).stderr
        self.assertIn("bad.pat:4: refused", warnings)
        self.assertIn("odd.pat:4: the space at the end", warnings)
        self.assertEqual(self.names_of([(datagrams, [b"ok"])], *options), ["good"])
        errors = self.warpline("--check", "--strict", *options, status=2).stderr
        self.assertIn("bad.pat:4: the pattern's automaton would be too large", errors)
        self.warpline("--check", "--strict", "--l7-patterns", "patterns/deep")


if __name__ == "__main__":
    support.main()
