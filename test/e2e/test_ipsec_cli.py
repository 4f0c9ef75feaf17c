# SPDX-License-Identifier: BSD-3-Clause

"""--ipsec: policies, routes, headers, fragments and bad files. Null ciphers leave all in view."""

import itertools
import struct

import ipsec_support
import support
from ipsec_support import GCM, INSIDE, NULL, OUTSIDE, key_text, mode_text, protect_all
from support import arp_frame, ip_frame, tcp_frame, udp_frame

V6 = {"src": "2001:db8::1", "dst": "2001:db8::2"}


def checksum(data):
    return 0xFFFF - (int.from_bytes(data) % 0xFFFF or 0xFFFF)


def changed(frame, at=14, traffic_class=None, ttl=None, fragment=None):
    """The frame with fields of its IP header at `at` changed, and a right IPv4 checksum."""
    data = bytearray(frame)
    if data[at] >> 4 == 6:
        if traffic_class is not None:
            data[at : at + 2] = (0x6000 | traffic_class << 4).to_bytes(2)
        data[at + 7] = ttl or data[at + 7]
        return bytes(data)
    data[at + 1] = data[at + 1] if traffic_class is None else traffic_class
    data[at + 8] = ttl or data[at + 8]
    if fragment is not None:
        data[at + 6 : at + 8] = fragment.to_bytes(2)
    data[at + 10 : at + 12] = bytes(2)
    data[at + 10 : at + 12] = checksum(data[at : at + 20]).to_bytes(2)
    return bytes(data)


def plain(version, payload=b"payload", **fields):
    return changed(udp_frame(9, payload, **(V6 if version == 6 else {})), **fields)


def class_of(frame):
    return frame[15] if frame[14] >> 4 == 4 else int.from_bytes(frame[14:16]) >> 4 & 0xFF


class Policies(ipsec_support.Case):
    def assert_fates(self, rules, port, cases, *args):
        self.gateway(rules, [case[0] for case in cases], port, *args)
        fates = [(line.get("reason"), line.get("line")) for line in self.trace]
        self.assertEqual(fates, [case[1:] for case in cases])

    def test_the_highest_priority_wins(self):
        rules = (
            "sp ipv4 out esp bypass pri 1 dst 10.0.0.0/8\n"
            "sp ipv4 out esp protect 5 pri 2 dst 10.1.0.0/16 sport 0:65535 dport 0:65535\n"
            "sp ipv4 out esp discard pri 3 dst 10.1.0.0/16 proto 6:6 dport 20:23\n"
            "sp ipv4 out esp bypass pri 3 dst 10.1.0.0/16 proto 6:255\n"
            "sp ipv6 out esp discard src 2001:db8::/32 proto 44:60\n"
            "sp ipv4 in esp bypass pri 9\n"
            f"sa out 5 {NULL} mode transport\n"
        )
        cases = [
            (udp_frame(22, dst="10.2.0.1"), None, 1),
            (udp_frame(22, dst="10.1.0.1"), None, 2),
            (ip_frame(1, bytes(8), dst="10.1.0.1"), None, 2),
            (tcp_frame(22, dst="10.1.0.1"), "ipsec.discarded", 3),
            (tcp_frame(24, dst="10.1.0.1"), None, 4),
            (udp_frame(22, dst="11.0.0.1"), "ipsec.no_policy", None),
            (ip_frame(47, bytes(8), **V6), "ipsec.discarded", 5),
            (udp_frame(22, **V6), "ipsec.no_policy", None),
        ]
        self.assert_fates(rules, INSIDE, cases)
        self.assertEqual((self.counters["esp.encrypted"], self.counters["ipsec.bypassed"]), (2, 2))

    def test_only_arp_and_neighbour_discovery_need_no_policy(self):
        solicitation = ip_frame(58, bytes([135]) + bytes(23), **V6)
        other = bytes(12) + b"\x88\xcc" + bytes(46)
        cases = [
            (arp_frame(), None, None),
            (changed(solicitation, ttl=255), None, None),
            (solicitation, "ipsec.no_policy", None),
            (
                changed(ip_frame(58, bytes([128]) + bytes(7), **V6), ttl=255),
                "ipsec.no_policy",
                None,
            ),
            (other, "ipsec.not_ip", None),
            (plain(4)[:30], "ipsec.malformed", None),
        ]
        for port in (INSIDE, OUTSIDE):
            self.assert_fates("", port, cases, "--set", "on_fault=forward")
        self.assert_fates("", INSIDE, [(other, None, None)], "--set", "ipsec.other_frames=forward")

    def test_a_fragment_does_not_escape_by_hiding_its_ports(self):
        rules = f"sa out 5 {NULL} {mode_text(4)}\n" + "".join(
            f"sp ipv{v} out esp protect 5 pri 2 proto 17:17 dport 9:9\nsp ipv{v} out esp bypass\n"
            for v in (4, 6)
        )
        cases = [
            (changed(ip_frame(17, bytes(16)), fragment=10), None, 2),
            (changed(ip_frame(6, bytes(16)), fragment=10), None, 3),
            (ip_frame(44, struct.pack("!BxHI", 17, 80, 1) + bytes(16), **V6), None, 4),
            (ip_frame(44, struct.pack("!BxHI", 60, 80, 1) + bytes(16), **V6), None, 4),
            (udp_frame(10), None, 3),
        ]
        self.assert_fates(rules, INSIDE, cases)

    def test_inbound_packets_meet_their_policy_and_then_the_chain(self):
        frames = [udp_frame(port, bytes(20)) for port in (1, 2, 3, 4, 5)]
        sealed = self.gateway(protect_all(4, GCM), frames, INSIDE)
        rules = (
            "sp ipv4 in esp protect 6 pri 1 dport 1:2\n"
            "sp ipv4 in esp protect 5 pri 1 dport 2:4\n"
            "sp ipv4 in esp discard pri 2 dport 3:3\n"
            "sp ipv4 in esp bypass\n"
            f"sa in 5 {GCM} {mode_text(4)}\n"
        )
        firewall = self.file("rules.fw", "\ndefault allow\ndrop udp from any to any port 4\n")
        cases = [
            (sealed[0], "ipsec.policy_mismatch", 1),
            (sealed[1], None, 2),
            (sealed[2], "ipsec.discarded", 3),
            (sealed[3], "firewall.denied", 3),
            (sealed[4], "ipsec.policy_mismatch", 4),
            (frames[1], "ipsec.unprotected", 1),
            (udp_frame(4500, bytes(32)), None, 2),  # IKE
            (udp_frame(4500, b"\xff"), None, 2),  # a keepalive
            (udp_frame(4500, sealed[1][34:]), "esp.wrong_peer", 5),
        ]
        self.assert_fates(rules, OUTSIDE, cases, "--firewall", firewall)

    def test_the_ids_sees_inside_the_tunnel(self):
        rule = 'alert udp any any -> any 9 (msg:"x"; content:"a secret"; sid:1;)\n'
        frames, args = [plain(4, b"a secret")], ("--ids", self.file("x.rules", rule))
        for port in (INSIDE, OUTSIDE):
            frames = self.gateway(protect_all(6, GCM), frames, port, *args, "--events", "eve.json")
            (alert,) = support.read_json_lines(self.dir / "eve.json")
            self.assertEqual((alert["dest_ip"], alert["alert"]["signature_id"]), ("10.0.0.2", 1))
        self.assertEqual(frames, [plain(4, b"a secret")])

    def test_outside_ports_are_a_list(self):
        for port, reason in ((0, "ipsec.unprotected"), (1, None), (3, "ipsec.unprotected")):
            self.gateway(protect_all(), [plain(4)], port, "--set", "ipsec.outside_ports=0,2-3")
            self.assertEqual(self.reasons, [reason])

    def test_no_chain_leads_around_the_policies(self):
        frames = [plain(4, b"a secret")]
        firewall = self.file("rules.fw", "allow udp from any to any\n")
        for chain in ("", "firewall if ip", "firewall"):
            args = ("--firewall", firewall, "--chain", chain)
            sealed = self.gateway(protect_all(4, GCM), frames, INSIDE, *args)
            self.assertNotIn(b"a secret", sealed[0])
            opened = self.gateway(protect_all(4, GCM), sealed + frames, OUTSIDE, *args)
            self.assertEqual((opened, self.reasons), (frames, [None, "ipsec.unprotected"]))

    def test_a_hub_sends_nothing_outside_in_the_clear(self):
        frames = [changed(udp_frame(port, b"a secret")) for port in (1, 2, 3)]
        frames.append(changed(udp_frame(1, b"a secret" * 60), fragment=0x4000))
        sealed = self.gateway(protect_all(4, GCM), frames, INSIDE)
        hub = (
            f"sp ipv4 in esp protect 5\nsa in 5 {GCM} {mode_text(4)}\n"
            f"sp ipv4 out esp protect 5 dport 1:1\nsa out 5 {GCM} {mode_text(6)}\n"
            "sp ipv4 out esp bypass dport 2:2\n"
        )
        routes = "rt ipv4 dst 0.0.0.0/0 port 1\nrt ipv6 dst ::/0 port 1\n"
        back = ("--openflow", self.file("back.flows", "actions=in_port\n"))
        for rules, args, ttl in ((hub + routes, (), 63), (hub, back, 64)):
            out = self.gateway(rules, sealed, OUTSIDE, "--set=ipsec.mtu=400", *args)
            self.assertEqual(self.reasons, [None, None, "ipsec.no_policy", "esp.too_big"])
            self.assertEqual(out[1:], [changed(frames[1], ttl=ttl)])
            opened = self.gateway(protect_all(6, GCM), out[:1], OUTSIDE)
            self.assertEqual(opened, [changed(frames[0], ttl=ttl)])

        both = ("--openflow", self.file("both.flows", "actions=1,3,4\n"))
        self.gateway(hub, sealed[:1], OUTSIDE, "--set=ipsec.outside_ports=1,2", *both)
        self.assertEqual(self.trace[0]["ports"], [0, 3])
        opened = self.gateway(hub, sealed, OUTSIDE, "--set=ipsec.outside_ports=0,1")
        self.assertEqual(opened, frames)

    def test_routes_pick_the_port_and_count_a_hop(self):
        rules = protect_all() + (
            "sp ipv6 out esp bypass pri 1 dport 10:10\n"
            "rt ipv4 dst 192.0.0.0/8 port 2\nrt ipv4 dst 192.0.2.2/32 port 3\n"
            "rt ipv4 dst 10.0.0.0/24 port 4\nrt ipv6 dst 2001:db8::2/127 port 5\n"
            "neigh port 3 DE:AD:BE:EF:01:02\nneigh port 4 2:0:0:0:0:a src 2:0:0:0:0:b\n"
        )
        lost = changed(udp_frame(9, dst="11.0.0.1"))
        frames = [plain(4), plain(6), lost, udp_frame(10, **V6), plain(4, ttl=1), arp_frame()]
        out = self.gateway(rules, frames, INSIDE)
        self.assertEqual([line["ports"] for line in self.trace], [[3], [3], [3], [5], [], [1]])
        self.assertEqual(self.reasons[4], "ipsec.ttl_expired")
        self.assertEqual(out[0][:12], bytes.fromhex("deadbeef0102") + frames[0][6:12])
        self.assertEqual(out[3], changed(frames[3], ttl=63))
        opened = self.gateway(rules, out[:3], OUTSIDE)
        self.assertEqual(self.reasons, [None, None, "ipsec.no_route"])
        self.assertEqual([line["ports"] for line in self.trace], [[4], [5], []])
        self.assertEqual(
            opened[0], bytes.fromhex("02000000000a02000000000b") + plain(4, ttl=62)[12:]
        )
        self.assertEqual(opened[1][12:], plain(6, ttl=62)[12:])


class Headers(ipsec_support.Case):
    def test_dscp_and_ecn_follow_rfc_6040(self):
        # By the inner codepoint and then the outer: not capable, ECT(1), ECT(0), CE.
        table = [[0, 0, 0, None], [1, 1, 1, 3], [2, 1, 2, 3], [3, 3, 3, 3]]
        pairs = [(version, i, o) for version in (4, 6) for i in range(4) for o in range(4)]
        for outer in (4, 6):
            frames = [plain(version, traffic_class=0xB8 | i) for version, i, _ in pairs]
            sealed = self.gateway(protect_all(outer), frames, INSIDE)
            self.assertEqual(list(map(class_of, sealed)), list(map(class_of, frames)))
            marked = [
                changed(f, traffic_class=0x20 | p[2]) for f, p in zip(sealed, pairs, strict=True)
            ]
            expected = [
                plain(version, traffic_class=0xB8 | table[i][o])
                for version, i, o in pairs
                if table[i][o] is not None
            ]
            self.assertEqual(self.gateway(protect_all(outer), marked, OUTSIDE), expected)
            self.assertEqual(self.reasons.count("esp.congested"), 2)

    def test_other_links_carry_either_version(self):
        ether = {4: b"\x08\x00", 6: b"\x86\xdd"}
        ppp = {4: b"\x00\x21", 6: b"\x00\x57"}
        links = [
            (1, lambda v, _: bytes(12) + b"\x88\xa8\x00\x05\x81\x00\x00\x06" + ether[v]),
            (1, lambda v, n: bytes(12) + struct.pack("!HHHH", 0x8864, 0x1100, 1, n + 2) + ppp[v]),
            (0, lambda v, _: struct.pack("<I", 2 if v == 4 else 24)),
            (101, lambda *_: b""),
            (113, lambda v, _: b"\x00\x00\x00\x01\x00\x06" + bytes(8) + ether[v]),
            (276, lambda v, _: ether[v] + bytes(6) + b"\x00\x01\x00\x06" + bytes(8)),
        ]
        for (link, header), (outer, inner) in zip(links, itertools.cycle(((4, 6), (6, 4)))):
            packet = plain(inner)[14:]
            frame = header(inner, len(packet)) + packet
            (sealed,) = self.gateway(protect_all(outer, GCM), [frame], INSIDE, link=link)
            at = len(frame) - len(packet)
            self.assertEqual(sealed[:at], header(outer, len(sealed) - at))
            self.assertEqual(
                self.gateway(protect_all(outer, GCM), [sealed], OUTSIDE, link=link), [frame]
            )

    def test_link_padding_is_left_behind(self):
        for outer in (0, 4):
            sealed = self.gateway(protect_all(outer), [plain(4, b"") + b"\xee" * 18], INSIDE)
            self.assertNotIn(b"\xee" * 4, sealed[0])
            padded = [sealed[0] + b"\xee" * 4]
            self.assertEqual(self.gateway(protect_all(outer), padded, OUTSIDE), [plain(4, b"")])

    def test_what_cannot_be_protected_is_dropped(self):
        frames = [changed(plain(4, bytes(8)), fragment=0x2000), plain(4, bytes(65500))]
        self.assertEqual(self.gateway(protect_all(0, GCM), frames, INSIDE), [])
        self.assertEqual(self.reasons, ["esp.unfit", "esp.too_big"])
        cut = self.file("cut.pcap", support.pcap_bytes([support.Packet(plain(4)[:44], 1, 49)]))
        self.warpline("--ipsec", "gw.cfg", "--read", cut, "--stats", "stats.json")
        self.assertEqual(self.stats()["dropped"], {"esp.truncated": 1})

    def test_fragments_come_together_again(self):
        random = support.seeded_random()
        for outer, options in ((0, ""), (4, "udp-encap"), (6, ""), (6, "udp-encap")):
            rules = protect_all(outer, GCM, options)
            frames = [plain(4, random.randbytes(n)) for n in (*range(400, 1500, 7), 9000, 40000)]
            frames += [plain(6, random.randbytes(1200))]
            frames = [
                f[:18] + i.to_bytes(2) + f[20:] if f[14] == 0x45 else f
                for i, f in enumerate(frames)
            ]
            frames = list(map(changed, frames))
            pieces = self.gateway(rules, frames, INSIDE, "--set", "ipsec.mtu=600")
            self.assertLessEqual(max(map(len, pieces)), 14 + 600)
            self.assertEqual(self.gateway(rules, pieces, OUTSIDE), frames)
            self.assertEqual(set(self.reasons), {None, "esp.fragment_taken"})

    def test_overlapping_and_missing_fragments_release_nothing(self):
        rules, frames = protect_all(4, GCM), [plain(4, bytes(1400))] * 2
        pieces = self.gateway(rules, frames, INSIDE, "--set", "ipsec.mtu=600")
        order = [pieces[i] for i in (0, 3, 0, 2, 5, 4)]
        self.assertEqual(self.gateway(rules, order, OUTSIDE), frames[1:])
        self.assertEqual(self.reasons[2], "esp.fragment_refused")

    def test_two_runs_share_no_iv(self):
        for args in ((), ("--set", "ipsec.iv_file=ivs")):
            runs = [
                self.gateway(protect_all(4, GCM), [plain(4)] * 300, INSIDE, *args) for _ in "12"
            ]
            self.assertEqual(len({frame[42:50] for run in runs for frame in run}), 600)
        self.assertEqual((self.dir / "ivs").read_text(), "2\n")


@support.cpu_only
class Files(ipsec_support.Case):
    def check(self, text, *args, status=0):
        done = self.warpline(
            "--check", "--ipsec", self.file("gw.cfg", text).name, *args, status=status
        )
        return done.stdout.decode() + done.stderr

    def test_the_sample_protects_its_offices(self):
        rules = (support.ROOT / "config/gateway.ipsec").read_text()
        frames = [udp_frame(9, src="10.1.0.1", dst=dst) for dst in ("10.2.0.1", "10.3.0.1")]
        (sealed,) = self.gateway(rules, frames, INSIDE)
        self.assertEqual((sealed[23], int.from_bytes(sealed[34:38])), (50, 1001))
        self.assertNotIn("warning", self.done.stderr)

    def test_the_manner_of_ipsec_secgw_loads(self):
        shown = self.check(
            "#SP rules\nsp ipv6 in esp protect 15 pri 1 "
            "dst ffff:0000:0000:0000:5555:5555:0000:0000/96 \\\n"
            "sport 0:65535 dport 0:65535\n"
            "sa out 6 cipher_algo aes-128-cbc cipher_key 0:0:0:0:0:0:0:0:0:0:0:\\\n"
            f"0:0:0:0:0 auth_algo sha1-hmac auth_key {'a1:' * 10}\\\n"
            f"    {'a1:' * 9}a1 {mode_text(6)} \\\n"
            "type inline-crypto-offload port_id 0 fallback lookaside-none flow-direction 0 2\n"
            f"sa\tin 0x10 {NULL} mode transport\n"
            "rt ipv6 dst 2222:2222:2222:2222:2222:2222:2222:5555/116 port 0\n"
        )
        self.assertIn("gw.cfg:4: skipped type port_id fallback flow-direction", shown)
        self.assertIn("warning: gw.cfg:8: with a null algorithm", shown)
        self.assertIn("warning: gw.cfg:2: there is no 'sa in 15'", shown)

    def test_errors_name_their_line_and_never_a_key(self):
        key, rest = key_text(range(0xC0, 0xD4)), mode_text(4)
        cases = [
            (f"sa in 1 aead_algo aes-256-gcm aead_key {key} {rest}", "20 bytes, but must have 36"),
            (f"sa in 1 aead_algo aes-128-gcm aead_key {key}:g0 {rest}", "in hexadecimal"),
            (f"sa in 1 aead_algo aes-128-gcm aead_key {key.replace(':', '')}", "with colons"),
            (f"sa in 1 aead_algo aes-128-gcm {key} {rest}", "may be a key"),
            (f"sa in 1 aead_algo {key}", "expected aes-128-gcm"),
            (f"sa in 1 aead_algo chacha20 aead_key {key}", "'chacha20'"),
            (f"sa in 1 cipher_algo 3des-cbc cipher_key {key}", "3des-cbc is refused"),
            (f"sa in 1 {GCM} mode ipv4-tunnel src {key}", "src must be"),
            (f"sa in 1 {GCM} mode ipv6-tunnel src 10.0.0.1 dst 10.0.0.2", "its own IP version"),
            (f"sa in 1 {GCM} auth_algo null {rest}", "leave out auth_algo"),
            (f"sa in 1 cipher_algo null auth_algo sha1-hmac {rest}", "auth_key is missing"),
            (f"sa in 1 {GCM}", "needs a mode"),
            (f"sa in 0 {GCM} {rest}", "the SPI must be"),
            (f"sa in {key}", "the SPI must be"),
            (f"sa in 9 {GCM} {rest}", "line 1 already has"),
            (f"{key} {rest}", "expected sa|sp|rt|neigh"),
            (f"sp ipv4 in esp bypass dst {key}", "ADDRESS/LENGTH"),
            ("sp ipv4 in esp bypass dst ::/0", "not an IPv4 prefix"),
            ("sp ipv4 in esp bypass pri 1 pri 2", "given twice"),
            ("sp ipv4 in esp bypass dport 0:70000", "70000"),
            ("sp ipv4 in pri 1", "a policy needs"),
            ("rt ipv4 dst 10.0.0.0/8 port 64", "from 0 to 63"),
            ("neigh port 0 1:2:3", "must have 6"),
            ("delete sa in 9", "for edits"),
        ]
        for line, words in cases:
            with self.subTest(line):
                shown = self.check(f"sa in 9 {GCM} {rest}\n\n{line}\n", status=2)
                self.assertIn("gw.cfg:3: ", shown)
                self.assertIn(words, shown)
                self.assertNotRegex(shown, "c1:?c2|a1:?a2")

    def test_bad_tunables_are_refused(self):
        self.assertIn("list of ports", self.check("", "--set=ipsec.outside_ports=0x3", status=2))
        self.assertIn("ipsec.max_sas", self.check(protect_all(), "--set=ipsec.max_sas=1", status=2))
        for count, words in (("65536\n", "used up"), ("many\n", "count of starts")):
            self.file("ivs", count)
            self.assertIn(words, self.check("", "--set=ipsec.iv_file=ivs", status=2))


if __name__ == "__main__":
    support.main()
