# SPDX-License-Identifier: BSD-3-Clause

"""What the tests of --ipsec share."""

import support

INSIDE, OUTSIDE = 0, 1
ENDS = {4: ("192.0.2.1", "192.0.2.2"), 6: ("2001:db8:e::1", "2001:db8:e::2")}
NULL = "cipher_algo null auth_algo null"


def key_text(key):
    return ":".join(f"{byte:02x}" for byte in key)


GCM = f"aead_algo aes-128-gcm aead_key {key_text(range(0xA0, 0xB4))}"


def mode_text(outer):
    """A tunnel of this IP version, or with 0 transport mode."""
    if not outer:
        return "mode transport"
    return f"mode ipv{outer}-tunnel src {ENDS[outer][0]} dst {ENDS[outer][1]}"


def protect_all(outer=4, algorithms=NULL, options=""):
    """Rules by which a gateway protects all IP, and opens its own packets."""
    return "".join(
        f"sp ipv4 {way} esp protect 5\nsp ipv6 {way} esp protect 5\n"
        f"sa {way} 5 {algorithms} {mode_text(outer)} {options}\n"
        for way in ("in", "out")
    )


class Case(support.Case):
    def gateway(self, rules, frames, port, *args, link=support.ETHERNET):
        """Return the frames that leave. `self.trace` and `self.reasons` tell of each input."""
        self.done = self.warpline(
            *("--ipsec", self.file("gw.cfg", rules), "--in-port", port),
            *("--read", self.capture(frames, link=link), "--write", "out.pcap"),
            *("--trace", "trace.json", "--stats", "stats.json", *args),
        )
        self.trace = support.read_json_lines(self.dir / "trace.json")
        self.reasons = [line.get("reason") for line in self.trace]
        self.counters = self.stats()["counters"]
        packets = support.read_pcap(self.dir / "out.pcap")
        self.assertEqual([p.wire_len for p in packets], [len(p.data) for p in packets])
        return [packet.data for packet in packets]
