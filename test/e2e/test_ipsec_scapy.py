# SPDX-License-Identifier: BSD-3-Clause

"""ESP against Scapy in both directions, and against tshark; and Scapy's view of what is too big."""

import itertools
import os
import subprocess
import sys

import ipsec_support
import support
from ipsec_support import ENDS, GCM, INSIDE, OUTSIDE, key_text, mode_text, protect_all

SYSTEM_PYTHON = "/usr/bin/python3"

try:
    from scapy.layers import inet, inet6, ipsec, l2
except ImportError:
    # Distributions install it for their own interpreter.
    if os.path.exists(SYSTEM_PYTHON) and not os.path.samefile(sys.executable, SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-u", "-B", *sys.argv])
    print("skipped: not installed: python3-scapy")
    sys.exit(support.SKIPPED)

# Our name, Scapy's, tshark's, and the bytes of key.
CIPHERS = [
    (f"aes-{bits}-{mode}", f"AES-{mode.upper()}", shark, bits // 8 + salt)
    for mode, shark, salt in [
        ("gcm", "AES-GCM with 16 octet ICV [RFC4106]", 4),
        ("cbc", "AES-CBC [RFC3602]", 0),
        ("ctr", "AES-CTR [RFC3686]", 4),
    ]
    for bits in (128, 192, 256)
] + [("null", "NULL", "NULL", 0)]
AUTHS = [
    ("sha1-hmac", "HMAC-SHA1-96", "HMAC-SHA-1-96 [RFC2404]", 20),
    ("sha256-hmac", "SHA2-256-128", "HMAC-SHA-256-128 [RFC4868]", 32),
]
NO_AUTH = ("null", "NULL", "NULL", 0)
SUITES = [(c, a) for c in CIPHERS for a in ([NO_AUTH] if "gcm" in c[0] else AUTHS)]
SHAPES = list(itertools.product((0, 4, 6), (4, 6), (False, True)))
IP = {4: inet.IP, 6: inet6.IPv6}


def frame_of(packet):
    return bytes(l2.Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / packet)


def packet_of(frame):
    return IP[{0x0800: 4, 0x86DD: 6}[int.from_bytes(frame[12:14])]](frame[14:])


def plain_packet(version, number, payload, **fields):
    src, dst = ("10.1.0.1", f"10.2.{number // 256}.{number % 256}")
    if version == 6:
        src, dst = ("2001:db8:1::1", f"2001:db8:2::{number:x}")
    packet = IP[version](src=src, dst=dst, **fields) / inet.UDP(sport=1024, dport=9) / payload
    return IP[version](bytes(packet))


def with_payload(packet, proto, payload):
    """The packet's fixed IP header, before another payload."""
    header = packet.copy()
    header.remove_payload()
    if header.version == 4:
        header.proto, header.len, header.chksum = proto, None, None
    else:
        header.nh, header.plen = proto, None
    return IP[header.version](bytes(header / payload))


class Tunnel:
    def __init__(self, spi, suite, shape, esn, random):
        self.spi, self.esn = spi, esn
        self.cipher, self.auth = suite
        self.outer, self.inner, self.udp = shape
        self.key, self.auth_key = (random.randbytes(part[3]) for part in suite)
        self.packets = [
            plain_packet(self.inner, spi, random.randbytes(size))
            for size in (random.randrange(40), random.randrange(40, 1400))
        ]
        header = self.outer and IP[self.outer](src=ENDS[self.outer][0], dst=ENDS[self.outer][1])
        self.scapy = ipsec.SecurityAssociation(
            ipsec.ESP,
            spi=spi,
            crypt_algo=self.cipher[1],
            crypt_key=self.key or None,
            auth_algo=self.auth[1],
            auth_key=self.auth_key or None,
            tunnel_header=header or None,
            esn_en=bool(esn),
            esn=esn,
        )

    def rules(self, way):
        words = [f"sa {way} {self.spi}", mode_text(self.outer)]
        if "gcm" in self.cipher[0]:
            words += ["aead_algo", self.cipher[0], "aead_key", key_text(self.key)]
        else:
            words += ["cipher_algo", self.cipher[0]]
            words += ["cipher_key", key_text(self.key)] if self.key else []
            words += ["auth_algo", self.auth[0], "auth_key", key_text(self.auth_key)]
        words += ["udp-encap"] * self.udp + [f"esn {self.esn << 32}"] * bool(self.esn)
        policy = f"sp ipv{self.inner} {way} esp protect {self.spi} dst {self.packets[0].dst}"
        return f"{policy}\n{' '.join(words)}\n"

    def tshark_option(self):
        fields = [f"IPv{self.outer or self.inner}", "*", "*", f"{self.spi:#010x}"]
        for part, key in ((self.cipher, self.key), (self.auth, self.auth_key)):
            fields += [part[2], f"0x{key.hex()}" if key else ""]
        return "-ouat:esp_sa:" + ",".join(f'"{field}"' for field in fields)

    def encrypt(self, packet):
        sealed = self.scapy.encrypt(packet)
        if not self.udp:
            return sealed
        return with_payload(sealed, 17, inet.UDP(sport=4500, dport=4500) / bytes(sealed.payload))


class Interoperation(ipsec_support.Case):
    @classmethod
    def setUpClass(cls):
        random = support.seeded_random()
        cases = [(suite, shape, 0) for suite in SUITES for shape in SHAPES]
        # Scapy leaves the upper half of an extended number out of an HMAC; test_esp.c has those.
        cases += [(suite, shape, 7) for suite in SUITES[:3] for shape in SHAPES]
        cls.tunnels = [Tunnel(256 + i, *case, random) for i, case in enumerate(cases)]

    def encrypt(self, tunnels):
        rules = "".join(tunnel.rules("out") for tunnel in tunnels)
        frames = [frame_of(packet) for tunnel in tunnels for packet in tunnel.packets]
        return self.gateway(rules, frames, INSIDE)

    def assert_checksum(self, packet, layer):
        again = packet.copy()
        setattr(again[layer], "chksum" if "chksum" in again[layer].fields else "cksum", None)
        self.assertEqual(bytes(again), bytes(packet))

    def test_scapy_decrypts_ours(self):
        sent = [(tunnel, packet) for tunnel in self.tunnels for packet in tunnel.packets]
        for (tunnel, plain), frame in zip(sent, self.encrypt(self.tunnels), strict=True):
            with self.subTest(tunnel.rules("out")):
                sealed = packet_of(frame)
                if sealed.version == 4:
                    self.assert_checksum(sealed, inet.IP)
                if tunnel.udp:
                    udp = sealed[inet.UDP]
                    self.assertEqual((udp.sport, udp.dport, udp.len), (4500, 4500, len(udp)))
                    if sealed.version == 6:
                        self.assert_checksum(sealed, inet.UDP)
                    sealed = with_payload(sealed, 50, bytes(udp.payload))
                self.assertEqual(bytes(tunnel.scapy.decrypt(sealed)), bytes(plain))

    def test_we_decrypt_scapys(self):
        rules = "".join(tunnel.rules("in") for tunnel in self.tunnels)
        frames = [frame_of(t.encrypt(packet)) for t in self.tunnels for packet in t.packets]
        opened = self.gateway(rules, frames, OUTSIDE)
        self.assertEqual(set(self.reasons), {None})
        self.assertEqual(opened, [frame_of(p) for tunnel in self.tunnels for p in tunnel.packets])

    @support.needs_tools("tshark")
    def test_tshark_finds_the_icv_good(self):
        tunnels = [tunnel for tunnel in self.tunnels if not tunnel.esn]
        self.encrypt(tunnels)
        command = ["tshark", "-n", "-r", self.dir / "out.pcap", "-Tfields", "-Eoccurrence=l"]
        command += ["-oesp.enable_encryption_decode:TRUE", "-oesp.enable_authentication_check:TRUE"]
        command += [tunnel.tshark_option() for tunnel in tunnels]
        command += ["-dudp.port==9,data"]  # or a guess at the random payload may end the dissection
        command += ["-eesp.icv_good", "-eudp.dstport"]
        shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        self.assertEqual(shown.replace("True", "1").splitlines(), ["1\t9"] * 2 * len(tunnels))

    def test_transport_mode_keeps_what_routers_read_outside(self):
        v4, v6 = plain_packet(4, 1, b"data"), plain_packet(6, 1, b"data")
        v4 = inet.IP(src=v4.src, dst=v4.dst, options=inet.IPOption_Router_Alert()) / v4.payload
        chain = inet6.IPv6ExtHdrHopByHop() / inet6.IPv6ExtHdrRouting() / inet6.IPv6ExtHdrDestOpt()
        v6 = inet6.IPv6(src=v6.src, dst=v6.dst) / chain / v6.payload
        frames = [frame_of(v4), frame_of(v6)]
        sa = ipsec.SecurityAssociation(ipsec.ESP, spi=5)
        expected = [frame_of(sa.encrypt(packet_of(frame))) for frame in frames]
        self.assertEqual(self.gateway(protect_all(0), frames, INSIDE), expected)
        self.assertEqual(self.gateway(protect_all(0), expected, OUTSIDE), frames)

    def test_icmp_errors_say_exactly_what_fits(self):
        for outer, inner in ((0, 4), (0, 6), (4, 6), (6, 4)):
            rules, mtu = protect_all(outer, GCM), ("--set", "ipsec.mtu=1500")
            fields = {"flags": "DF"} if inner == 4 else {}
            empty = len(plain_packet(inner, 1, b""))
            packets = [
                plain_packet(inner, 1, bytes(n - empty), **fields) for n in range(1420, 1470)
            ]
            out = self.gateway(rules, list(map(frame_of, packets)), INSIDE, *mtu)
            fits = self.reasons.index("esp.too_big")
            self.assertEqual(len(out[fits - 1]), 14 + 1500)
            self.assertEqual(len(out), len(packets))
            for frame, cause in zip(out[fits:], packets[fits:], strict=True):
                error = packet_of(frame)
                self.assertEqual(frame[:12].hex(), "020000000001020000000002")
                self.assertEqual((error.src, error.dst), (cause.dst, cause.src))
                self.assertEqual(len(error), 576 if inner == 4 else 1280)
                self.assertTrue(bytes(cause).startswith(bytes(error.payload)[8:]))
                self.assert_checksum(error, 1)
                icmp = error.payload
                told = (icmp.type, icmp.code, icmp.nexthopmtu if inner == 4 else icmp.mtu)
                self.assertEqual(told, (*((3, 4) if inner == 4 else (2, 0)), 1419 + fits))

    def test_scapy_joins_our_fragments_and_we_join_its(self):
        for outer, inner in ((0, 4), (0, 6), (4, 6), (6, 4)):
            tunnel = Tunnel(5, SUITES[3], (outer, inner, False), 0, support.seeded_random())
            plain = plain_packet(inner, 5, os.urandom(1200))
            rules = tunnel.rules("out") + tunnel.rules("in")
            pieces = self.gateway(rules, [frame_of(plain)], INSIDE, "--set", "ipsec.mtu=576")
            self.assertEqual(len(pieces), 3)
            self.assertLessEqual(max(map(len, pieces)), 14 + 576)
            pieces, sealed = list(map(packet_of, pieces)), tunnel.encrypt(plain)
            if sealed.version == 4:
                whole, theirs = inet.defragment(pieces)[0], inet.fragment(sealed, 300)
            else:
                marked = with_payload(sealed, 44, inet6.IPv6ExtHdrFragment(nh=50) / sealed.payload)
                whole, theirs = inet6.defragment6(pieces), inet6.fragment6(marked, 400)
            whole = IP[whole.version](bytes(whole))
            self.assertEqual(bytes(tunnel.scapy.decrypt(whole)), bytes(plain))
            opened = self.gateway(rules, [frame_of(piece) for piece in theirs[::-1]], OUTSIDE)
            self.assertEqual(opened, [frame_of(plain)])


if __name__ == "__main__":
    support.main()
