# SPDX-License-Identifier: BSD-3-Clause

"""The parsers in the binary: records, the details of alerts, and bad input under --ips."""

import gzip
import json

import parsers
import samples
from parsers import client, server, support
from samples import request, response

PREVENT = "--ips", "--set", "flow.checksum=ignore"


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


class Events(support.Case):
    maxDiff = None

    def run_on(self, flows, *args, rules=None, segment_bytes=1400):
        ports = range(10000, 10000 + len(flows))
        each = (samples.frames_of(*pair, segment_bytes) for pair in zip(flows, ports, strict=True))
        self.frames = [frame for frames in each for frame in frames]
        if rules:
            args = *args, "--ids", self.file("test.rules", rules)
        outputs = "--stats", "stats.json", "--trace", "trace.json"
        lines = self.warpline("--read", self.capture(self.frames), *outputs, *args).stdout
        return [json.loads(line, object_pairs_hook=without_repeats) for line in lines.splitlines()]

    def first_drop(self):
        trace = support.read_json_lines(self.dir / "trace.json")
        return next((self.frames[t["frame"] - 1] for t in trace if t["verdict"] == "drop"), None)

    def test_records_need_no_rules_and_are_those_of_the_parsers(self):
        flows = samples.one_of_each(support.seeded_random())
        results = parsers.play(flows)
        for segment_bytes in (7, 1400):
            events = self.run_on(
                flows, "--event-types", "dns,http,tls", segment_bytes=segment_bytes
            )
            for kind in ("dns", "http", "tls"):
                expected = [
                    (10000 + i, {key: v for key, v in record.items() if not key.startswith("ja3")})
                    for i, result in enumerate(results)
                    for record in result.records(kind)
                ]
                told = [(e["src_port"], e[kind]) for e in events if e["event_type"] == kind]
                self.assertEqual(told, expected)

    def test_only_the_types_asked_for_are_written(self):
        flows = samples.one_of_each(support.seeded_random())
        events = self.run_on(flows, "--event-types", "TLS", "--event-types", "alert, dns")
        self.assertEqual({event["event_type"] for event in events}, {"dns", "tls"})
        for types, remedy in ("http,ftp", "not 'ftp'"), ("flow", "--flows"), ("", "takes"):
            done = self.invoke("--check", "--event-types", types, status=2)
            self.assertIn(remedy, done.stderr)

    def test_stats_come_last(self):
        flows = [[client(request()), server(response())]]
        rules = 'alert http any any -> any any (http.method; content:"GET"; sid:1;)'
        alert, last = self.run_on(flows, "--event-types", "stats", rules=rules)
        self.assertEqual(last["timestamp"][:19], alert["timestamp"][:19])
        stats = last["stats"]
        self.assertEqual(stats["decoder"]["pkts"], len(self.frames))
        engines = [{"rules_loaded": 1, "rules_failed": 0}]
        self.assertEqual(stats["detect"], {"alert": 1, "engines": engines})
        self.assertEqual(stats["app_layer"]["tx"]["http"], 1)
        self.assertEqual(stats["warpline"]["ids.bytes"], self.stats()["counters"]["ids.bytes"])

    def test_alerts_carry_their_transaction(self):
        odd = b'/\xff"\\\x01\xc3\xa9'
        flows = [
            [client(request(b"/0") + request(odd)), server(response() + response(b"found"))],
            [samples.datagram(samples.dns_message(samples.dns_name(b"found.org")))],
            samples.tls_flow(),
            samples.smtp_flow(samples.mail(("a", b"it is found", "base64"))),
        ]
        rules = """
            alert http any any -> any any (file.data; content:"found"; sid:1;)
            alert dns any any -> any any (dns.query; content:"found"; sid:2;)
            alert tls any any -> any any (tls.cert_issuer; content:"Tests"; sid:3;)
            alert smtp any any -> any any (flow:to_server; file.data; content:"found"; sid:4;)
        """
        events = self.run_on(flows, rules=rules)
        self.assertEqual([e["alert"]["signature_id"] for e in events], [1, 2, 3, 4])
        self.assertEqual([e["app_proto"] for e in events], ["http", "dns", "tls", "smtp"])
        self.assertEqual((events[0]["tx_id"], events[0]["http"]["url"]), (1, '/\xff"\\\x01\xe9'))
        self.assertEqual(events[1]["dns"]["query"][0]["rrname"], "found.org")
        self.assertEqual(events[2]["tls"]["sni"], "example.org")

    def test_malformed_messages_are_counted_and_inspected_raw(self):
        flows = [
            [client(request(b"/", b"found without a colon"))],
            [samples.datagram(samples.dns_message(b"\x3ffound"))],
            [client(samples.records(b"\1\0\0\5found"))],
        ]
        rules = 'alert ip any any -> any any (content:"found"; sid:1;)'
        events = self.run_on(flows, *PREVENT, rules=rules)
        self.assertEqual({event["src_port"] for event in events}, {10000, 10001, 10002})
        self.assertEqual((self.stats()["counters"]["ids.malformed"], self.first_drop()), (3, None))

    def test_a_bomb_follows_on_fault(self):
        bomb = response(gzip.compress(bytes(8 << 20)), b"Content-Encoding: gzip")
        rules = 'drop http any any -> any any (file.data; content:"found"; sid:1;)'
        for args, drops in (
            ((), False),
            (PREVENT, True),
            ((*PREVENT, "--set=on_fault=forward"), False),
        ):
            self.run_on([[client(request()), server(bomb)]], *args, rules=rules)
            self.assertEqual(self.stats()["counters"]["ids.bombs"], 1)
            self.assertEqual(bool(self.first_drop()), drops)

    def test_the_packet_that_completes_a_match_is_dropped(self):
        packed = samples.deflate(b"it is found here", level=0)
        head = response(packed, b"Content-Encoding: deflate").removesuffix(packed)
        line = client(b"GET /fo"), client(b"und HTTP/1.1\r\n"), client(b"Host: a\r\n\r\n")
        body = server(head + packed[:-8]), server(packed[-8:-2]), server(packed[-2:])
        for buffer, flow in ("http.uri", line), ("file.data", (client(request()), *body)):
            rules = f'drop http any any -> any any ({buffer}; content:"found"; sid:1;)'
            (event,) = self.run_on([flow], *PREVENT, rules=rules)
            self.assertEqual(event["alert"]["action"], "blocked")
            self.assertTrue(self.first_drop().endswith(flow[-2].data))


if __name__ == "__main__":
    support.main()
