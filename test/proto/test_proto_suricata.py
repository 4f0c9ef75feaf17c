# SPDX-License-Identifier: BSD-3-Clause

"""Buffers and records against Suricata's, on samples and on captured traffic.

Each buffer that we yield becomes a rule that matches exactly those bytes in that flow, and Suricata
must fire it. Its http, dns and tls records must equal ours.
"""

import collections
import json
import subprocess

import parsers
import samples
from parsers import DNS_PORT, Input, client, server, support

FIRST_PORT = 10000
SETTINGS = """%YAML 1.1
---
outputs:
  - eve-log:
      enabled: yes
      filename: eve.json
      types: [alert: {metadata: no}, http: {extended: yes}, dns, tls: {extended: yes}]
app-layer:
  protocols:
    tls: {enabled: yes, ja3-fingerprints: yes}
    http:
      enabled: yes
      libhtp:
        default-config:
          personality: IDS
          request-body-limit: 100kb
          response-body-limit: 100kb
          request-body-minimal-inspect-size: 100kb
          response-body-minimal-inspect-size: 100kb
          randomize-inspection-sizes: no
stream: {midstream: yes, reassembly: {depth: 0}}
detect: {profile: low, sgh-mpm-context: single}
mpm-algo: ac
spm-algo: bm
packet-alert-max: 255
"""

TARGETS = b"""
/ /a/./b /a/../b /a/b/.. /a/b/../ /a/. /a/./ /../../a /.. /. /.a/..b/... //a///b/ /a\\b\\..\\c
/%2e%2e/a%2fb%5c%2F /%252e /%4 /%zz% /%u0041%U002f /%u00e9%uff0f%uff21 /%u12 /%u0100%u4e00%u2215
/\xc3\xa9 /a%c0%afb%e0%80%af /%c3 /%c3a%ff%80 /%f0%9f%98%80 /%00a /a+b?c+d=%2b%u0041%4 /?a/../b//c
/a? /a?b#c%41%u0042 /a#b?c ../a ./a a/../b * ?x http://User:pw@Example.ORG.:81/a/../b?c
http://example.org http://example.org?x http:///a http://[::1]:8/ mailto:a /a:b
""".replace(b"\n", b" ").split()

HEADERS = [
    [b"Host: A.org", b"Host: b.org"],
    [b"Host: [::1]:80", b"Content-Length: 0", b"content-length: 0"],
    [b"Host: a.org.", b"A:1", b"B :\t2 ", b"a: 3", b"no colon", b": no name", b"Empty:"],
    [b"User-Agent: one ", b"  two", b"\tthree ", b"Referer:", b" late", b"X-Forwarded-For: ::1"],
    [b" Accept: starts folded", b"Accept-Language: x", b"Accept-Encoding: y", b"Connection: z"],
]


def flows_of(path):
    """The DNS exchanges of a capture, and its connections up to their first hole."""
    fields = "tcp.stream udp.stream tcp.srcport tcp.dstport udp.srcport udp.dstport tcp.flags"
    fields += " tcp.seq tcp.payload udp.payload"
    command = ["tshark", "-r", path, "-Y", "!icmp && !icmpv6", "-T", "fields", "-E", "occurrence=l"]
    command += [f"-e{field}" for field in fields.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    flows, opened = collections.defaultdict(list), {}
    for line in lines:
        tcp, udp, sport, dport, udp_sport, udp_dport, flags, seq, data, udp_data = line.split("\t")
        if tcp and int(flags, 16) & 0x12 == 2:
            opened.setdefault(tcp, (sport, [1, 1]))
        elif tcp in opened and data:
            direction, expected = int(sport != opened[tcp][0]), opened[tcp][1]
            if int(seq) == expected[direction]:
                expected[direction] += len(data) // 2
                dns = DNS_PORT * ("53" in (sport, dport))
                flows["tcp", tcp].append(Input(direction, bytes.fromhex(data), flags=dns))
        elif udp_data and "53" in (udp_sport, udp_dport) and not tcp:
            flows["udp", udp].append(samples.datagram(bytes.fromhex(udp_data), udp_sport == "53"))
    return list(flows.values())


def rules_of(result, port):
    """Rules that want a buffer's first and last bytes, and its size."""
    for unit in result.units:
        # Suricata forgets an interim response, and adds it and any trailer to the raw headers.
        if unit["unit"] == "head" and unit["version"] == 100:
            continue
        if b"100" in result.buffer("http.stat_code") or "chunked" in str(unit.get("http.header")):
            unit = {name: texts for name, texts in unit.items() if name != "http.header.raw"}
        start = (
            f"alert ip any any <> any {port} (flow:to_{['server', 'client'][unit['direction']]};"
        )
        for name in (name for name in unit if "." in name):
            for data in (text.encode("latin-1") for text in unit[name] if text):
                tests = f'content:"|{data[:200].hex()}|"; startswith;'
                # It inspects a longer body in windows, and keeps a line break after quoted text.
                if len(data) < 32768 and unit.get("file.name") != ["b.txt"]:
                    tests += f" bsize:{len(data)};" * (name != "file.name")
                    tests += f' content:"|{data[-200:].hex()}|"; endswith;' * (len(data) > 200)
                yield f"{start} {name}; {tests}", (port, name, data[:200])


@support.needs_tools("suricata")
class Suricata(support.Case):
    maxDiff = None

    def compare(self, flows):
        results = parsers.play(flows)
        ports = range(FIRST_PORT, FIRST_PORT + len(flows))
        rules = dict(rule for pair in zip(results, ports, strict=True) for rule in rules_of(*pair))
        self.file("test.rules", "".join(f"{r} sid:{i + 1};)\n" for i, r in enumerate(rules)))
        self.file("suricata.yaml", SETTINGS)
        self.capture(
            [frame for pair in zip(flows, ports, strict=True) for frame in samples.frames_of(*pair)]
        )
        command = "suricata -c suricata.yaml -S test.rules -r in.pcap -l . -k none --runmode single"
        subprocess.run(command.split(), cwd=self.dir, stdout=subprocess.DEVNULL, check=True)
        events = support.read_json_lines(self.dir / "eve.json")

        fired = {e["alert"]["signature_id"] for e in events if "alert" in e}
        self.assertEqual([w for i, w in enumerate(rules.values()) if i + 1 not in fired], [])
        theirs, ours = collections.Counter(), collections.Counter()
        for e in events:
            if "alert" not in e:
                port = max(e["src_port"], e["dest_port"])
                e[e["event_type"]].pop("from_proto", None)
                theirs[port, json.dumps(e[e["event_type"]], sort_keys=True)] += 1
        for port, result in zip(ports, results, strict=True):
            for record in (r for kind in ("http", "dns", "tls") for r in result.records(kind)):
                ours[port, json.dumps(record, sort_keys=True)] += 1
        self.assertEqual(sorted(ours - theirs), sorted(theirs - ours))
        self.assertGreater(len(theirs), len(flows) // 2)

    def test_samples(self):
        answer = server(samples.response(b"fine", b"Server: s", b"Location: /l", b"Set-Cookie: c"))
        flows = [[client(samples.request(target)), answer] for target in TARGETS]
        flows += [[client(samples.request(b"/", *headers)), answer] for headers in HEADERS]
        self.compare(flows + samples.one_of_each(support.seeded_random()))

    @support.needs_data
    @support.needs_tools("tshark", "mergecap")
    def test_captures(self):
        # Suricata gives up at multipart/byteranges, and takes any line for a request.
        differing = "zeek_http_byteranges.pcap", "zeek_http_methods.pcap"
        folders = (support.DATA / "pcaps" / kind for kind in ("http", "dns", "tls", "ssh"))
        paths = sorted(p for folder in folders for p in folder.iterdir() if p.name not in differing)
        subprocess.run(["mergecap", "-a", "-w", self.dir / "all.pcapng", *paths], check=True)
        self.compare(flows_of(self.dir / "all.pcapng"))


if __name__ == "__main__":
    support.main()
