# SPDX-License-Identifier: BSD-3-Clause

"""Random OpenFlow tables, and frames drawn from the same few values so that they meet them."""

import ipaddress
import struct

N_PORTS = 4
ICMP, TCP, UDP, ICMP6, SCTP = 1, 6, 17, 58, 132
IPV4, ARP, IPV6 = 0x0800, 0x0806, 0x86DD
PROTOCOLS = {
    "": (None, None),
    "ip": (IPV4, None),
    "tcp": (IPV4, TCP),
    "udp": (IPV4, UDP),
    "sctp": (IPV4, SCTP),
    "icmp": (IPV4, ICMP),
    "ipv6": (IPV6, None),
    "tcp6": (IPV6, TCP),
    "udp6": (IPV6, UDP),
    "sctp6": (IPV6, SCTP),
    "icmp6": (IPV6, ICMP6),
    "arp": (ARP, None),
}
OTHER_TYPES = (0x88CC, 0x8847, 0x8864, 0x8100, 0x05FF)
TRANSPORTS = {TCP: "tcp", UDP: "udp", SCTP: "sctp"}


def checksum(data):
    total = int.from_bytes(data + b"\0" * (len(data) % 2), "big") % 0xFFFF
    return struct.pack("!H", 0xFFFF - total if total else 0)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return struct.pack("<I", crc ^ 0xFFFFFFFF)


def put(data, at, part):
    return data[:at] + part + data[at + len(part) :]


def address(packed):
    return str(ipaddress.ip_address(packed))


class Maker:
    def __init__(self, rng):
        self.rng = rng
        self.serial = 0
        # No source is a destination, so what NORMAL learns makes no difference.
        self.sources = [b"\x02" + rng.randbytes(5) for _ in range(4)]
        self.targets = [b"\x06" + rng.randbytes(5) for _ in range(4)]
        self.targets += map(bytes.fromhex, ("ffffffffffff", "01005e000001", "0180c200000e"))
        self.ips = {size: self.related(size) for size in (4, 16)}
        self.ports = [0, 53, 80, rng.randrange(65536), rng.randrange(65536)]
        self.vlans = [1, 100, 4094]

    def related(self, size):
        stem = self.rng.randbytes(size)
        cuts = [self.rng.randrange(size) for _ in range(6)]
        return [stem[:cut] + self.rng.randbytes(size - cut) for cut in cuts]

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, share):
        return self.rng.random() < share

    def mac(self, pool, masked=False):
        mask = self.pick("", "", "/ff:ff:ff:00:00:00", "/01:00:00:00:00:00", "/00:0f:00:00:30:01")
        return self.pick(*pool).hex(":") + (mask if masked else "")

    def prefix(self, size):
        # Open vSwitch takes an IPv6 mask that begins with a digit for a length.
        scattered = address(b"\xf0" + bytes(self.pick(0, 0, 0x81, 255) for _ in range(size - 1)))
        mask = self.pick("", f"/{self.rng.randrange(8 * size + 1)}", f"/{scattered}")
        return address(self.pick(*self.ips[size])) + mask

    def vlan_match(self):
        vlan, priority = self.pick(*self.vlans), self.pick(0, 5)
        return self.pick(
            f"dl_vlan={vlan}",
            f"dl_vlan={vlan},dl_vlan_pcp={priority}",
            f"dl_vlan_pcp={priority}",
            "dl_vlan=0xffff",
            "vlan_tci=0x1000/0x1000",
            "vlan_tci=0x0000/0x1fff",
            f"vlan_tci={priority << 13 | 0x1000 | vlan:#x}",
            f"vlan_vid={0x1000 | vlan:#x}",
        )

    def match(self, kind, proto):
        """Fields that the protocol allows, of which the caller takes some."""
        fields = [
            f"in_port={self.rng.randint(1, N_PORTS)}",
            f"{self.pick('dl_src', 'eth_src')}={self.mac(self.sources, masked=True)}",
            f"{self.pick('dl_dst', 'eth_dst')}={self.mac(self.targets, masked=True)}",
            self.vlan_match(),
        ]
        if kind is None:
            fields.append(f"dl_type={self.pick(*OTHER_TYPES):#x}")
        elif kind == ARP:
            fields += [
                f"{self.pick('arp_spa', 'nw_src')}={self.prefix(4)}",
                f"{self.pick('arp_tpa', 'nw_dst')}={self.prefix(4)}",
                f"{self.pick('arp_op', 'nw_proto')}={self.pick(1, 2)}",
                self.pick(f"arp_sha={self.mac(self.sources)}", f"arp_tha={self.mac(self.targets)}"),
            ]
        else:
            name, size = ("nw", 4) if kind == IPV4 else ("ipv6", 16)
            rare = [f"nw_ttl={self.pick(1, 64)}", f"nw_ecn={self.pick(0, 1)}"]
            rare += [f"nw_frag={self.pick('no', 'yes', 'first', 'not_later')}"]
            rare += ["ipv6_label=0x12345"] * (kind == IPV6)
            rare += [f"nw_proto={self.pick(44, 47)}", "nw_frag=later"] * (proto is None)
            fields += [f"{name}_src={self.prefix(size)}", f"{name}_dst={self.prefix(size)}"]
            fields += [self.pick("nw_tos=0", "nw_tos=184", "ip_dscp=8"), self.pick(*rare)]
        if proto in TRANSPORTS:
            for side in ("src", "dst"):
                name = self.pick("tp", TRANSPORTS[proto])
                mask = self.pick("", "", "/0xff00", "/0x0111")
                fields.append(f"{name}_{side}={self.pick(*self.ports)}{mask}")
        if proto == TCP:
            fields.append(f"tcp_flags={self.pick('+syn-ack', 'syn|ack', '0x10/0x10')}")
        if proto in (ICMP, ICMP6):
            fields += [f"icmp_type={self.pick(0, 8, 128)}", f"icmp_code={self.pick(0, 3)}"]
        return fields

    def output(self):
        port = self.rng.randint(1, N_PORTS)
        special = self.pick("FLOOD", "all", "in_port", "LOCAL", "CONTROLLER:128", "NORMAL")
        return self.pick(f"output:{port}", f"output:{port}", str(port), special)

    def rewrites_1_0(self):
        port = self.rng.randrange(65536)
        return [
            f"mod_vlan_vid:{self.rng.randint(1, 4094)}",
            f"mod_vlan_pcp:{self.rng.randint(1, 7)}",
            "strip_vlan",
            f"mod_dl_src:0a:{self.rng.randbytes(5).hex(':')}",
            f"mod_dl_dst:0e:{self.rng.randbytes(5).hex(':')}",
            f"mod_nw_{self.pick('src', 'dst')}:{address(self.rng.randbytes(4))}",
            f"mod_nw_tos:{4 * self.rng.randrange(64)}",
            f"mod_tp_{self.pick('src', 'dst')}:{port}",
        ]

    def set_fields(self, kind, proto, modern):
        side, number = self.pick("src", "dst"), self.rng.randrange
        sets = [f"0a:{self.rng.randbytes(5).hex(':')}->eth_{side}"]
        # For OpenFlow 1.0, ovs-ofctl loses the mask.
        sets += ["00:00:00:12:34:56/00:00:00:ff:0f:ff->eth_src"] * modern
        if kind == ARP:
            sets += [
                f"{address(self.rng.randbytes(4))}->arp_{self.pick('spa', 'tpa')}",
                "2->arp_op",
            ]
            sets += [f"{self.rng.randbytes(6).hex(':')}->arp_{self.pick('sha', 'tha')}"]
        elif kind is not None:
            name, size = ("ip", 4) if kind == IPV4 else ("ipv6", 16)
            sets += [f"{address(self.rng.randbytes(size))}->{name}_{side}"] * 3
            sets += [f"{number(64)}->ip_dscp", f"{number(4)}->nw_ecn", f"{number(256)}->nw_ttl"]
            sets += [f"{number(1 << 20)}->ipv6_label"] * (kind == IPV6)
        if proto in TRANSPORTS:
            sets += [f"{number(65536)}->{TRANSPORTS[proto]}_{side}"] * 3
        if proto in (ICMP, ICMP6):
            sets += [f"{number(100)}->icmp{'v6' * (proto == ICMP6)}_{self.pick('type', 'code')}"]
        return [f"set_field:{text}" for text in sets]

    def actions(self, kind, proto, modern, tagged):
        actions = []
        if modern and self.chance(0.4):
            push = f"push_vlan:{self.pick('0x8100', '0x88a8')}"
            actions.append("pop_vlan" if tagged and self.chance(0.6) else push)
            if actions == [push]:
                actions += [f"set_field:{0x1000 | self.rng.randint(1, 4094)}->vlan_vid"]
                actions += ["set_field:3->vlan_pcp"] * self.chance(0.5)
        if kind in (IPV4, IPV6) and self.chance(0.15):
            actions += [self.output()] * self.chance(0.5) + ["dec_ttl"] * self.pick(1, 2)
        for _ in range(self.pick(1, 1, 1, 2, 3)):
            for _ in range(self.pick(0, 1, 2, 4)):
                classic = not modern and self.chance(0.7)
                choices = self.rewrites_1_0() if classic else self.set_fields(kind, proto, modern)
                actions.append(self.pick(*choices))
            actions.append(self.output())
        text = ",".join(actions)
        # After CONTROLLER, Open vSwitch looks for the headers behind two tags four bytes too early.
        text = text.replace("CONTROLLER:128", "LOCAL") if "push_vlan" in text else text
        # Its NORMAL drops a frame that had two tags and has lost the outer one.
        if kind is None and ("strip_vlan" in text or "pop_vlan" in text):
            text = text.replace("NORMAL", "FLOOD")
        return "drop" if self.chance(0.03) else text

    def table(self, count, modern):
        """For OpenFlow 1.3 if `modern`, else 1.0. Each flow's cookie is its line."""
        lines = []
        for line, tie in enumerate(self.rng.sample(range(4096), count), 1):
            name = self.pick(*PROTOCOLS)
            kind, proto = PROTOCOLS[name]
            fields = self.match(kind, proto)
            least = 1 if name else 3
            fields = self.rng.sample(fields, self.rng.randint(least, min(len(fields), 5)))
            tagged = any(field.startswith(("dl_vlan_pcp", "vlan_vid")) for field in fields)
            head = [f"cookie={line}", f"priority={4096 * len(fields) + tie}", name, *fields]
            actions = self.actions(kind, proto, modern, tagged)
            lines.append(f"{self.pick(',', ', ', ' ').join(head)} actions={actions}\n")
        return "".join(lines)

    def transport(self, proto, addresses, body):
        ports = struct.pack("!HH", self.pick(*self.ports), self.pick(*self.ports))
        if proto == SCTP:
            return put(ports + bytes(8) + body, 8, crc32c(ports + bytes(8) + body))
        if proto == TCP:
            at, head = 16, ports + struct.pack("!IIBBHI", 1, 2, 0x50, self.pick(2, 16, 18), 999, 0)
        elif proto == UDP:
            at, head = 6, ports + struct.pack("!HH", 8 + len(body), 0)
        elif proto in (ICMP, ICMP6):
            at, head = 2, bytes([self.pick(0, 8, 128), self.pick(0, 3)]) + bytes(6)
        else:
            return body
        if proto == UDP and self.chance(0.2):
            return head + body
        pseudo = b"" if proto == ICMP else addresses + struct.pack("!HH", proto, len(head + body))
        return put(head + body, at, checksum(pseudo + head + body))

    def datagram(self, kind, body):
        size = 4 if kind == IPV4 else 16
        addresses = self.pick(*self.ips[size]) + self.pick(*self.ips[size])
        proto = self.pick(TCP, TCP, UDP, UDP, SCTP, ICMP if size == 4 else ICMP6, 47)
        data = self.transport(proto, addresses, body)
        tos, ttl = self.pick(0, 0, 32, 184, 185), self.pick(1, 2, 64, 64, 64)
        offset, more = self.pick(*[(0, 0)] * 10, (0, 1), (100, 0))
        # Open vSwitch takes a later fragment's data for a header to rewrite, if it is as long.
        offset *= proto != ICMP
        if offset or self.chance(0.02):
            data = data[:6]
        if kind == IPV4:
            options = b"\1" * self.pick(0, 0, 0, 4, 40)
            words, length = 5 + len(options) // 4, 20 + len(options + data)
            length += 500 * self.chance(0.02)
            fields = 0x40 | words, tos, length, 7, more << 13 | offset, ttl, proto, 0
            head = struct.pack("!BBHHHBBH", *fields) + addresses + options
            return put(head, 10, checksum(head)) + data
        if offset or more:
            data, proto = struct.pack("!BxHI", proto, offset << 3 | more, 7) + data, 44
        if self.chance(0.1):
            data, proto = bytes([proto, 2]) + bytes(22) + data, 43
        if self.chance(0.1):
            data, proto = bytes([proto, 15, 1, 124]) + bytes(124) + data, 0
        first = 6 << 28 | tos << 20 | self.pick(0, 0x12345)
        return struct.pack("!IHBB", first, len(data), proto, ttl) + addresses + data

    def frame(self):
        """It ends with a number of its own, behind any datagram."""
        kind = self.pick(*[IPV4] * 8, *[IPV6] * 8, ARP, ARP, self.pick(*OTHER_TYPES))
        body = self.rng.randbytes(self.pick(12, 13, 40, 201))
        if kind == ARP:
            body = struct.pack("!HHBBH", 1, IPV4, 6, 4, self.pick(1, 2))
            body += self.pick(*self.sources) + self.pick(*self.ips[4])
            body += self.pick(*self.targets) + self.pick(*self.ips[4])
        elif kind in (IPV4, IPV6):
            body = self.datagram(kind, body)
        elif kind == 0x8100:
            body = struct.pack("!HH", 7, IPV4) + self.datagram(IPV4, body)
        tag = b""
        if kind == 0x8100 or self.chance(0.4):
            control = self.pick(0, 5) << 13 | self.pick(*self.vlans)
            tag = struct.pack("!HH", self.pick(0x8100, 0x8100, 0x8100, 0x88A8), control)
        self.serial += 1
        head = self.pick(*self.targets) + self.pick(*self.sources) + tag
        return head + struct.pack("!H", kind) + body + struct.pack("!I", self.serial)

    def traffic(self, count):
        return [[self.frame() for _ in range(count // N_PORTS)] for _ in range(N_PORTS)]
