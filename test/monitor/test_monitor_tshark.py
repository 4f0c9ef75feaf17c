# SPDX-License-Identifier: BSD-3-Clause

"""On real captures, the lists equal what tshark makes of the outermost IP headers."""

import subprocess

import traffic  # isort: skip
import support

# The field with which each header names the next.
NEXT_HEADERS = {
    0: "ipv6.hopopts.nxt",
    43: "ipv6.routing.nxt",
    44: "ipv6.fraghdr.nxt",
    51: "ah.next_header",
    60: "ipv6.dstopts.nxt",
}
FIELDS = ["frame.len", "frame.protocols", "ip.src", "ip.dst", "ip.proto"]
FIELDS += ["ipv6.src", "ipv6.dst", "ipv6.nxt", *NEXT_HEADERS.values()]
# Nothing above the transport is needed, and leaving it out is much quicker.
OPTIONS = ["-n", "-oip.defragment:FALSE", "-oipv6.defragment:FALSE"]
OPTIONS += ["--disable-protocol=tcp", "--disable-protocol=udp"]


def sent_of(line):
    values = {name: text.split(",") for name, text in zip(FIELDS, line.split("\t"), strict=True)}
    layers = values["frame.protocols"][0].split(":")
    length = int(values["frame.len"][0])
    outer = next((layer for layer in layers if layer in ("ip", "ipv6")), None)
    if (
        outer == "ip"
        and layers[layers.index("ip") + 1 :][:1] == ["ipv6"]
        and not values["ip.src"][0]
    ):
        outer = "ipv6"
    if not outer or not values[outer + ".dst"][0]:
        return traffic.Sent(b"", length, None, None, 0)
    proto = int(values["ip.proto" if outer == "ip" else "ipv6.nxt"][0])
    while outer == "ipv6" and proto in NEXT_HEADERS and any(values[NEXT_HEADERS[proto]]):
        proto = int(values[NEXT_HEADERS[proto]].pop(0))
    return traffic.Sent(b"", length, values[outer + ".src"][0], values[outer + ".dst"][0], proto)


def ip_protocols(lists):
    return {key: counts for key, counts in lists["protocols"].items() if key[0] == "ip_proto"}


@support.needs_data
@support.needs_tools("tshark", "mergecap")
class Captures(traffic.Checks, support.Case):
    def test_captures(self):
        paths = sorted((support.DATA / "pcaps").glob("*/*cap*"))
        merged = self.dir / "all.pcapng"
        subprocess.run(["mergecap", "-a", "-I", "none", "-w", merged, *paths], check=True)
        command = ["tshark", *OPTIONS, "-r", merged, "-Tfields", *(f"-e{name}" for name in FIELDS)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        packets = list(map(sent_of, lines.splitlines()))
        self.warpline(*(f"--read={path}" for path in paths), "--monitor=report.json")
        report = self.report()
        got, wanted = traffic.lists_of(report), traffic.count_plainly(packets)
        self.assertGreater(len(wanted["hosts"]), 100)
        self.assert_same_rows(got["conversations"], wanted["conversations"], "conversations")
        self.assert_same_rows(got["hosts"], wanted["hosts"], "hosts")
        self.assert_same_rows(ip_protocols(got), ip_protocols(wanted), "protocols")
        self.assertEqual(
            traffic.numbers(report, ("packets", "bytes", "unique_ips")),
            [len(packets), sum(sent.wire_len for sent in packets), len(wanted["hosts"])],
        )


support.main()
