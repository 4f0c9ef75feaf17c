# SPDX-License-Identifier: BSD-3-Clause

"""The firewall's rules that need flows: established, and app NAME."""

import wire
from wire import ACK, SYN, TUNNELS, V4, V6, Connection, echo, frame, support, udp

PASS, DENIED = "pass", "firewall.denied"
OUTBOUND = """allow established
allow any from 10.0.0.1 to any
allow any from 2001:db8::1 to any
default drop
"""
HTTP = b"GET / HTTP/1.1\r\nHost: example.com\r\n\r\n", b"HTTP/1.1 204 No Content\r\n\r\n"
SSH = b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n"
QUERY = bytes.fromhex("1234 0100 0001 0000 0000 0000") + b"\x07example\x03com\0\0\1\0\1"
ANSWER = QUERY[:2] + b"\x81\x80" + QUERY[4:]


class Case(wire.Case):
    def assert_lines(self, rules, steps, *args, **settings):
        """Each step is a pause, or a packet and the line that decides, negative if it drops."""
        frames = [step[0] if isinstance(step, tuple) else step for step in steps]
        self.run_frames(frames, "--firewall", self.file("rules.fw", rules), *args, **settings)
        lines = [t.get("line", 0) * (-1 if t["verdict"] == "drop" else 1) for t in self.trace]
        self.assertEqual(lines, [step[1] for step in steps if isinstance(step, tuple)])


def steps(packets, *lines):
    """The last line goes for all the remaining packets."""
    return [(packet, lines[min(i, len(lines) - 1)]) for i, packet in enumerate(packets)]


class Established(Case):
    def test_replies_pass_and_strangers_do_not(self):
        every = []
        for line, hosts in (2, V4), (3, V6):
            back = hosts[::-1]
            every += steps(Connection(hosts=hosts).talk(*HTTP), line, 1)
            every += steps([udp(hosts, (5, 53)), udp(back, (53, 5)), udp(hosts, (5, 53))], line, 1)
            every += steps([udp(back, (53, 6)), udp(back, (53, 6)), udp(back, (54, 5))], -4)
            every += steps([echo(back, 1), echo(back, 1, reply=True)], -4)
            every += steps([echo(hosts, 1), echo(back, 1, reply=True)], line, 1)
            stranger = Connection(2000, back)
            every += steps([stranger.at(0, -1, flags=f) for f in (SYN, SYN, SYN | ACK, ACK)], -4)
        for burst in 1, 256:
            self.assert_lines(OUTBOUND, every, "--rule-hits=hits.json", batch__max_packets=burst)
            hits = [entry["hits"] for entry in support.read_json_lines(self.dir / "hits.json")]
            self.assertEqual(hits, [20, 3, 3, 18])

    def test_the_first_match_wins(self):
        rules = "drop udp from any port 53 to any\n" + OUTBOUND
        self.assert_lines(rules, steps([udp(V4, (5, 53)), udp(V4[::-1], (53, 5))], 3, -1))
        rules = "drop established\ndefault allow\n"
        self.assert_lines(rules, steps([udp(V4, (5, 53))] * 2, 2, -1))

    def test_a_flow_that_has_timed_out_is_closed(self):
        query, answer = udp(V4, (5, 53)), udp(V4[::-1], (53, 5))
        self.assert_lines(OUTBOUND, [(query, 2), 10, (answer, 1), 86400, (answer, -4), (query, 2)])

    def test_a_closed_connection_cannot_be_opened_again_from_outside(self):
        old = Connection()
        new = Connection(80, V4[::-1], (7_000_000, 9_000_000), 1024)
        every = steps(old.talk(*HTTP), 2, 1) + steps([new.at(0, -1, flags=SYN)] * 2, -4)
        self.assert_lines(OUTBOUND, every)

    def test_a_tunnel_opens_no_hole(self):
        hidden = TUNNELS["gre"](("192.0.2.1", "192.0.2.2"), udp(V4, (5, 53)).whole())
        rules = OUTBOUND + "allow 47 from any to any\n"
        self.assert_lines(rules, [(hidden, 5), (hidden, 1), (udp(V4[::-1], (53, 5)), -4)])

    def test_fragments_of_a_flow_pass(self):
        every = []
        for line, hosts in (2, V4), (3, V6):
            back, data = hosts[::-1], bytes(100)
            for datagram, expected in (
                (udp(hosts, (5, 53), data), line),
                (udp(back, (53, 5), data), 1),
                (udp(back, (53, 6), data), -4),
                (echo(hosts, 1, data=data), line),
                (echo(back, 1, True, data), 1),
            ):
                every += steps(map(frame, datagram.fragments(32)), expected)
        self.assert_lines(OUTBOUND, every)

    def test_fragments_in_reverse(self):
        query, answer = udp(V4, (5, 53)), udp(V4[::-1], (53, 5), bytes(50)).fragments(32)[::-1]
        packets = [query, *map(frame, answer)]
        self.assert_lines(OUTBOUND, steps(packets, 2, -4, 1))
        self.assert_lines(OUTBOUND, steps(packets, 2, 1), firewall__early_fragments="loose")

    def test_against_a_model(self):
        rng, opened, every = support.seeded_random(), set(), []
        for _ in range(5000):
            ports, inbound = (rng.randrange(1, 60), rng.randrange(1, 30)), rng.random() < 0.6
            step = -1 if inbound else 1
            line = 1 if ports in opened else -4 if inbound else 2
            every.append((udp(V4[::step], ports[::step]), line))
            opened |= set() if inbound else {ports}
        for burst in 33, 1024:
            self.assert_lines(OUTBOUND, every, batch__max_packets=burst)


class Apps(Case):
    def test_a_denied_protocol_is_dropped_from_the_packet_that_names_it(self):
        every = steps(Connection(1).talk(*SSH), 2, 2, 2, -1) + steps(Connection(2).talk(*HTTP), 2)
        for rule in "drop app ssh", "drop tcp from 10.0.0.1 to any port 80 app SSH":
            self.assert_lines(f"{rule}\ndefault allow\n", every)

    def test_addresses_go_by_client_and_server(self):
        rules = "drop tcp from 10.0.0.2 to any app ssh\ndefault allow\n"
        self.assert_lines(rules, steps(Connection().talk(*SSH), 2))

    def test_an_allowed_protocol_passes_both_ways_and_no_other_does(self):
        rules = "allow tcp from 10.0.0.1 to any port 80 app http\ndefault drop\n"
        every = steps(Connection(1).talk(*HTTP), 1) + steps(Connection(2).talk(*SSH), 1, 1, 1, -2)
        every += steps(Connection(3, server_port=81).talk(*HTTP), -2)
        every += steps(Connection(80, V4[::-1], server_port=4).talk(*HTTP)[:4:3], -2)
        every += steps([Connection(5).at(1, -1, flags=SYN | ACK), Connection(5).at(1, 0)], -2)
        self.assert_lines(rules, every)

    def test_a_flow_cannot_stay_without_a_name(self):
        rules = self.file("rules.fw", "allow app http\n")
        connection = Connection()
        frames = connection.open() + [connection.send(0, b"\xf7" * 1000) for _ in range(30)]
        self.assertEqual(self.run_frames(frames, "--firewall", rules)[-10:], [DENIED] * 10)

    def test_established_does_not_keep_a_denied_flow_alive(self):
        rules = "allow established\nallow tcp from 10.0.0.1 to any app http\ndefault drop\n"
        every = steps(Connection(1).talk(*HTTP), 2, 1)
        self.assert_lines(rules, every + steps(Connection(2).talk(*SSH), 2, 1, 1, -3))

        rules = "allow established\ndrop app ssh\ndrop app dns\nallow any from 10.0.0.1 to any\n"
        every = steps(Connection(1).talk(*HTTP), 4, 1) + steps(
            Connection(2).talk(*SSH), 4, 1, 1, -2
        )
        every += steps([udp(V4, (5, 53), QUERY)] * 2 + [udp(V4[::-1], (53, 5), ANSWER)], -3)
        self.assert_lines(rules, every)

    def test_fragmented_datagrams(self):
        rules = "allow udp from 10.0.0.1 to any app dns\ndefault drop\n"
        exchange = udp(V4, (5, 53), QUERY), udp(V4[::-1], (53, 5), ANSWER)
        every = steps([frame(piece) for d in exchange for piece in d.fragments(16)], 1)
        self.assert_lines(rules, every)

    def test_names_from_pattern_files(self):
        patterns = self.file("ours.pat", "ours\n^hello there\n")
        every = steps(Connection().talk(b"hello there", b"hi"), 2, 2, 2, -1)
        self.assert_lines("drop app ours\ndefault allow\n", every, "--l7-patterns", patterns)
        every = [(packet, 3 if line == 2 else line) for packet, line in every]
        every += steps(Connection(2).talk(*SSH), 3, 3, 3, -2)
        rules = "drop app ours\ndrop app ssh\ndefault allow\n"
        self.assert_lines(rules, every, "--l7-patterns", patterns)

    def test_a_full_table_hides_no_name(self):
        frames = [segment for port in range(2000) for segment in Connection(port).open()]
        rules = self.file("rules.fw", "drop app ssh\ndefault allow\n")
        frames += Connection(5000).talk(*SSH)
        verdicts = self.run_frames(frames, "--firewall", rules, flow__max_flows=1024)
        self.assertLessEqual(set(verdicts[-5:-3]), {DENIED, "firewall.no_flow"})
        self.assertGreater(self.counts["firewall.no_flow"], 0)

    @support.cpu_only
    def test_errors(self):
        for rule, words in (
            ("drop app shh", "rules.fw:1: no pattern names a protocol 'shh': did you mean 'ssh'?"),
            ("drop icmp from any to any app ssh", "only TCP and UDP flows have names"),
            ("drop app ssh tls", "expected the end of the line, not 'tls'"),
        ):
            done = self.invoke("--check", "--firewall", self.file("rules.fw", rule), status=2)
            self.assertIn(words, done.stderr)


if __name__ == "__main__":
    support.main()
