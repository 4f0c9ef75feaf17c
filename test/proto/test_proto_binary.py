# SPDX-License-Identifier: BSD-3-Clause

"""DNS, TLS and SSH."""

import hashlib

import parsers
import samples
from parsers import DNS_PORT, MALFORMED, client, server
from samples import datagram, dns_message, dns_name, numbers, records, vector


class Dns(parsers.Case):
    def test_each_question_is_a_buffer(self):
        message = dns_message(dns_name(b"Www.example.org"), b"\4mail\xc0\x10")
        result = self.parse(datagram(message))
        self.assertEqual(result.buffer("dns.query"), [b"Www.example.org", b"mail.example.org"])

    def test_messages_follow_each_other_over_tcp(self):
        stream = b"".join(vector(2, dns_message(dns_name(name))) for name in (b"a.org", b"b.org"))
        result = self.parse(client(stream, flags=DNS_PORT))
        self.assertEqual(result.buffer("dns.query"), [b"a.org", b"b.org"])
        self.assertEqual(self.parse(client(stream)).units, [])

    def test_a_stream_on_its_port_that_is_no_protocol_is_malformed(self):
        result = self.parse(client(vector(2, b"raw" * 9), flags=DNS_PORT))
        self.assertEqual((result.units, result.problems), ([], MALFORMED))

    def test_a_response_is_no_query_whoever_sends_it(self):
        reply = dns_message(dns_name(b"a.org"), flags=0x8183, answers=[(1, b"\xc0\0\2\1")])
        result = self.parse(datagram(reply))
        self.assertEqual((result.kinds(), result.buffer("dns.query")), ([("dns", 1, 0)], []))
        record = result.records("dns")[0]
        self.assertEqual((record["rcode"], record["grouped"]), ("NXDOMAIN", {"A": ["192.0.2.1"]}))

    def test_a_malformed_datagram_spoils_no_other(self):
        good = dns_message(dns_name(b"a.org"))
        for bad in (dns_message(b"\xc0\x0c"), dns_message(b"\x41a\0"), good[:-3], good[:5]):
            result = self.parse(datagram(bad), datagram(good), datagram(bad))
            self.assertEqual((result.buffer("dns.query"), result.problems), ([b"a.org"], MALFORMED))


class Tls(parsers.Case):
    def test_a_handshake_in_records_of_any_size(self):
        ja3 = b"771,4865-49199,0-10-11,29-23,0-1"
        expected = {
            "tls.sni": [b"example.org"],
            "ja3.string": [ja3],
            "ja3.hash": [hashlib.md5(ja3).hexdigest().encode()],
            "ja3s.string": [b"771,49199,65281"],
            "tls.certs": [samples.LEAF, samples.ROOT],
            "tls.cert_issuer": [b"C=NZ, O=Tests + OU=Roots"],
            "tls.cert_serial": [b"00:AB:01"],
            "tls.cert_fingerprint": [hashlib.sha1(samples.LEAF).digest().hex(":").encode()],
        }
        for result in self.parse_all([samples.tls_flow(size) for size in (1, 3, 50, 16384)]):
            self.assertEqual({name: result.buffer(name) for name in expected}, expected)
            self.assertEqual((result.problems, result.wanted), (0, 0))
            (record,) = result.records("tls")
            dates = record["notbefore"], record["notafter"]
            self.assertEqual(dates, ("1999-12-31T23:59:58", "2051-01-02T03:04:05"))

    def test_an_extension_names_version_1_3(self):
        offer = samples.client_hello(more=[(43, vector(1, numbers(0x7A7A, 0x0304, 0x0303)))])
        answer = samples.server_hello((43, numbers(0x0304)))
        result = self.parse(client(records(offer)), server(records(answer)), end=False)
        self.assertEqual([unit["version"] for unit in result.units], [0x0304] * 3)
        self.assertEqual((result.records("tls")[0]["version"], result.wanted), ("TLS 1.3", 1))

    def test_a_hello_in_the_form_of_sslv2(self):
        hello = b"\x80\x1c\1\3\1" + numbers(3, 0, 16) + bytes(19)
        result = self.parse(client(hello), *samples.tls_flow()[1:])
        self.assertEqual([unit["version"] for unit in result.units[:2]], [2, 0x0303])
        self.assertEqual((len(result.buffer("tls.certs")), result.problems), (2, 0))

    def test_a_broken_extension_does_not_hide_the_name(self):
        hello = samples.client_hello(more=[(99, b"x")])[:-3] + b"\xff\xffx"
        result = self.parse(client(records(hello)))
        self.assertEqual((result.buffer("tls.sni"), result.problems), ([b"example.org"], MALFORMED))

    def test_a_broken_certificate_is_still_a_buffer(self):
        flight = samples.server_hello() + samples.chain(samples.LEAF[:40])
        result = self.parse(server(records(flight)))
        self.assertEqual(result.buffer("tls.certs"), [samples.LEAF[:40]])
        self.assertEqual((result.buffer("tls.cert_subject"), result.problems), ([], MALFORMED))


class Ssh(parsers.Case):
    def test_banners(self):
        flow = client(b"SSH-2.0-Client_1 remark\r\n\0\0"), server(b"Welcome\r\nSSH-1.99-A-B\n")
        result = self.parse(*flow)
        self.assertEqual(result.buffer("ssh.proto"), [b"2.0", b"1.99"])
        self.assertEqual(result.buffer("ssh.software"), [b"Client_1", b"A-B"])
        self.assertEqual(result.wanted, 0)


if __name__ == "__main__":
    parsers.support.main()
