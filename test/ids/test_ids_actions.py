# SPDX-License-Identifier: BSD-3-Clause

"""What follows from a match: alerts and their fields, thresholds, pass, and drops with --ips."""

import base64
import gzip

from sensor import Case, support, wire
from wire import V4

DROPPED, FLOW, UNINSPECTED = "ids.dropped", "ids.flow_dropped", "ids.uninspected"
ANY = "any any -> any any"
EVIL = f'drop tcp {ANY} (content:"evil";)'


def ping(source, target="10.0.0.2", text=b"x"):
    return wire.udp((source, target), (1024, 9), text)


def udp_rule(options, action="alert"):
    return f'{action} udp {ANY} (content:"x"; {options})'


class Alerts(Case):
    def test_the_fields(self):
        rule = (
            'alert http any any -> any any (msg:"say \\"hi\\"\\; \xe9"; http.uri; content:"/x";'
            " rev:4; classtype:trojan-activity;"
            " target:dest_ip; metadata:a 1, b two words; metadata:a 2;)"
        )
        request = b'GET /x\xff" HTTP/1.1\r\nHost: h.test\r\n\r\n'
        frames = wire.Connection().talk(request, b"HTTP/1.1 204 None\r\n\r\n")
        (alert,) = self.alerts([rule], frames, ids__log_packet="true")
        self.assertEqual(
            alert["alert"],
            {
                "action": "allowed",
                "gid": 1,
                "signature_id": 1,
                "rev": 4,
                "signature": 'say "hi"; \xe9',
                "category": "A Network Trojan was detected",
                "severity": 1,
                "source": {"ip": V4[0], "port": 1024},
                "target": {"ip": V4[1], "port": 80},
                "metadata": {"a": ["1", "2"], "b": ["two words"]},
            },
        )
        keys = "pcap_cnt", "src_ip", "dest_port", "proto", "app_proto", "tx_id", "direction"
        self.assertEqual(
            [alert[key] for key in keys], [4, V4[0], 80, "TCP", "http", 0, "to_server"]
        )
        self.assertEqual(alert["http"]["hostname"], "h.test")
        self.assertEqual(base64.b64decode(alert["packet"]), wire.frame(frames[3]))

    def test_a_classification_file_beside_the_rules_or_named(self):
        self.file("classification.config", "config classification: mine,Beside, with a comma,2\n")
        self.file("other.config", "# mine\nconfig classification: mine, Named ,4\n")
        rules = [udp_rule("classtype:mine;"), udp_rule("priority:9; classtype:mine;")]
        for args, category, severity in (
            ([], "Beside, with a comma", 2),
            (["--classification=other.config"], "Named", 4),
        ):
            found = [
                (a["category"], a["severity"]) for a in self.alerts(rules, [ping(V4[0])], *args)
            ]
            self.assertEqual(found, [(category, severity), (category, 9)])

    def test_variables(self):
        rules = ["alert udp $EXTERNAL_NET any -> $HOME_NET $GAME ()"]
        frames = [ping("192.0.2.1"), ping("10.0.0.1"), ping("10.0.0.1", "192.0.2.1")]
        for home, frame in ([], 1), (["--var", "HOME_NET=[192.0.2.0/24, 2001:db8::/32]"], 3):
            alerts = self.alerts(rules, frames, "--var", "GAME=[7:9]", *home)
            self.assertEqual([a["pcap_cnt"] for a in alerts], [frame])

    def test_no_alert_is_lost_to_a_small_queue(self):
        frames = [ping(V4[0])] * 600
        alerts = self.alerts([udp_rule("")] * 10, frames, events__queue_kb=128)
        expected = [(frame, sid) for frame in range(1, 601) for sid in range(1, 11)]
        self.assertEqual([(a["pcap_cnt"], a["sid"]) for a in alerts], expected)

    def test_pass_comes_first_and_frees_a_stream(self):
        c, rules = wire.Connection(), ['content:"evil";', f'pass tcp {ANY} (content:"friend";)']
        frames = [*c.open(), c.send(0, b"evil friend"), c.send(1, b"evil")]
        frames += wire.Connection(2000).talk(b"evil", b"")
        self.assertEqual([a["src_port"] for a in self.alerts(rules, frames)], [2000])


class Thresholds(Case):
    A, B = "192.0.2.1", "192.0.2.2"
    FRAMES = (ping(A), ping(B), ping(A), ping(A), ping(B), ping(A), 61, ping(A), ping(A))
    GATES = (
        ("threshold:type limit, track by_src, count 1, seconds 60;", [1, 2, 7]),
        ("threshold:type limit, track by_dst, count 3, seconds 60;", [1, 2, 3, 7, 8]),
        ("threshold:type threshold, track by_src, count 2, seconds 60;", [3, 5, 6, 8]),
        ("threshold:type both, track by_both, count 2, seconds 60;", [3, 5, 8]),
        ("threshold:type both, track by_rule, count 5, seconds 60;", [5]),
        ("detection_filter:track by_src, count 2, seconds 60;", [4, 6]),
    )

    def check(self, alerts):
        for sid, (gate, frames) in enumerate(self.GATES, 1):
            self.assertEqual([a["pcap_cnt"] for a in alerts if a["sid"] == sid], frames, gate)

    def test_each_type(self):
        self.check(self.alerts([udp_rule(gate) for gate, _ in self.GATES], self.FRAMES))

    def test_each_type_when_the_data_path_must_decide(self):
        decides = udp_rule("detection_filter:track by_src, count 99, seconds 1;", "drop")
        rules = [udp_rule(gate) for gate, _ in self.GATES]
        self.check(self.alerts([*rules, decides], self.FRAMES, "--ips"))

    @support.cpu_only
    @support.needs_tools("suricata")
    def test_suricata_agrees(self):
        self.check(self.suricata([udp_rule(gate) for gate, _ in self.GATES], self.FRAMES))

    def test_counts_follow_the_capture_across_flows(self):
        frames = [ping(self.A, f"10.0.{i // 250}.{i % 250}") for i in range(3000)]
        rules = [udp_rule("threshold:type threshold, track by_src, count 7, seconds 60;")]
        alerts = self.alerts(rules, frames, "--nb-cores=2")
        self.assertEqual([a["pcap_cnt"] for a in alerts], list(range(7, 3001, 7)))

    def test_the_file_suppresses_and_replaces(self):
        self.file(
            "threshold.config",
            "suppress gen_id 1, sig_id 1\n"
            f"suppress gen_id 1, sig_id 2, track by_src, ip [{self.A},198.51.100.0/24] # noisy\n"
            "event_filter gen_id 1, sig_id 3, type both, track by_src, count 4, seconds 60\n",
        )
        rules = [udp_rule(""), udp_rule(""), udp_rule(self.GATES[0][0])]
        alerts = self.alerts(rules, self.FRAMES, "--threshold=threshold.config")
        self.assertEqual([(a["pcap_cnt"], a["sid"]) for a in alerts], [(2, 2), (5, 2), (6, 3)])

    def test_xbits_cross_flows_and_expire(self):
        rules = [
            f'alert udp {ANY} (content:"set"; xbits:set,seen,track ip_src,expire 10; noalert;)',
            udp_rule("xbits:isset,seen,track ip_dst;"),
        ]
        back = ping("10.0.0.9", self.A)
        frames = [back, ping(self.A, text=b"set"), back, ping("10.0.0.9", self.B), 11, back]
        self.assertEqual([(a["pcap_cnt"], a["sid"]) for a in self.alerts(rules, frames)], [(3, 2)])


class Prevention(Case):
    def test_the_completing_packet_and_the_rest_of_its_flow(self):
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"ev"), c.send(0, b"il"), c.send(1), c.send(1, b"ok")]
        frames += wire.Connection(2000).talk(b"good", b"ok")
        (alert,) = self.alerts([EVIL], frames, "--ips")
        self.assertEqual(self.fates, ["pass"] * 4 + [DROPPED, FLOW, FLOW] + ["pass"] * 8)
        self.assertEqual((alert["action"], self.trace[4]["line"]), ("blocked", 1))
        (alert,) = self.alerts([EVIL], frames)
        self.assertEqual((alert["action"], set(self.fates)), ("allowed", {"pass"}))

    def test_the_packet_that_fills_a_hole(self):
        c = wire.Connection()
        self.alerts([EVIL], [*c.open(), c.at(0, 2, b"il"), c.at(0, 0, b"ev")], "--ips")
        self.assertEqual(self.fates[3:], ["pass", DROPPED])

    def test_within_a_compressed_body(self):
        rng, c = support.seeded_random(), wire.Connection()
        body = gzip.compress(rng.randbytes(3500) + b"evil" + rng.randbytes(3000))
        reply = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(
            body
        )
        frames = [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, reply)]
        frames += [c.send(1, body[at : at + 1000]) for at in range(0, len(body), 1000)]
        rule = f'reject http {ANY} (file.data; content:"evil"; content:!"fine";)'
        self.assertEqual(len(self.alerts([rule], frames, "--ips")), 1)
        self.assertEqual(self.fates, ["pass"] * 8 + [DROPPED] + [FLOW] * 3)

    def test_a_body_is_matched_across_its_packets(self):
        head = b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n"
        rule = f'drop http {ANY} (file.data; content:"marker"; content:"x"; distance:100;)'
        c = wire.Connection()
        parts = [head, b"." * 200 + b"mar", b"ker", b"." * 200, b"x", b"."]
        frames = [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), *(c.send(1, p) for p in parts)]
        self.alerts([rule], frames, "--ips")
        self.assertEqual(self.fates, ["pass"] * 8 + [DROPPED, FLOW])

    def test_a_detection_filter_drops_only_beyond_its_count(self):
        frames = [ping("192.0.2.1", f"10.0.0.{i}") for i in range(40)]
        rule = udp_rule("detection_filter:track by_src, count 30, seconds 60;", "drop")
        self.alerts([rule], frames, "--ips")
        self.assertEqual(self.fates, ["pass"] * 30 + [DROPPED] * 10)

    def test_a_runaway_expression_follows_on_fault(self):
        rule = f'drop udp {ANY} (pcre:"/^(a|aa)+\\1b/";)'
        frames = [ping(V4[0], text=b"a" * 200 + b"-b"), ping("10.0.0.3")]
        for args, fate in (
            (["--ips"], UNINSPECTED),
            (["--ips", "--set=on_fault=forward"], "pass"),
            ([], "pass"),
        ):
            self.assertEqual(self.alerts([rule], frames, *args, ids__budget=20000), [])
            self.assertEqual((self.fates, self.counts["ids.over_budget"]), ([fate, "pass"], 1))


support.main()
