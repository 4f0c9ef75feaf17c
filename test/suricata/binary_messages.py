# SPDX-License-Identifier: BSD-3-Clause

"""DNS questions (RFC 1035) and TLS 1.2 handshakes (RFC 5246, RFC 5280) around wanted values."""

import re
import struct

NAME_TYPES = {b"CN": 3, b"C": 6, b"L": 7, b"ST": 8, b"O": 10, b"OU": 11}
EMAIL = bytes.fromhex("2a864886f70d010901")
RSA = bytes.fromhex("2a864886f70d010101")
SHA256_WITH_RSA = bytes.fromhex("2a864886f70d01010b")
SEQUENCE, SET, OID = 0x30, 0x31, 6


def sized(size, *parts):
    data = b"".join(parts)
    return len(data).to_bytes(size, "big") + data


def dns_exchange(name, rng):
    labels = [label[at : at + 63] for label in name.split(b".") for at in range(0, len(label), 63)]
    question = b"".join(sized(1, label) for label in labels) + struct.pack("!BHH", 0, 1, 1)
    number = rng.randrange(65536)
    answer = struct.pack("!HHHIH4B", 0xC00C, 1, 1, 300, 4, 192, 0, 2, 80)
    return (
        struct.pack("!6H", number, 0x0100, 1, 0, 0, 0) + question,
        struct.pack("!6H", number, 0x8180, 1, 1, 0, 0) + question + answer,
    )


def der(tag, *parts):
    data = b"".join(parts)
    return bytes([tag]) + (sized(1, data) if len(data) < 128 else b"\x82" + sized(2, data))


def distinguished_name(text):
    """From the form "C=US, O=Example", of which the text may be a piece."""
    parts = re.split(rb"(?:^|, |q*)(CN|C|L|ST|OU|O|Email|emailAddress)=", text)
    pairs = [(b"CN", parts[0])] * bool(parts[0]) + list(zip(parts[1::2], parts[2::2], strict=True))
    oids = [(b"\x55\x04%c" % NAME_TYPES[k] if k in NAME_TYPES else EMAIL, v) for k, v in pairs]
    return der(SEQUENCE, *(der(SET, der(SEQUENCE, der(OID, oid), der(12, v))) for oid, v in oids))


def certificate(wanted):
    algorithm = der(SEQUENCE, der(OID, SHA256_WITH_RSA), der(5))
    key = der(SEQUENCE, der(2, b"\x55" * 64), der(2, b"\x01\x00\x01"))
    serial = bytes.fromhex(wanted.get("tls.cert_serial", b"01").decode().replace(":", ""))
    signed = der(
        SEQUENCE,
        der(0xA0, der(2, b"\x02")),
        der(2, serial),
        algorithm,
        distinguished_name(wanted.get("tls.cert_issuer", b"CN=Example CA")),
        der(SEQUENCE, der(23, b"230101000000Z"), der(23, b"330101000000Z")),
        distinguished_name(wanted.get("tls.cert_subject", b"CN=www.example.org")),
        der(SEQUENCE, der(SEQUENCE, der(OID, RSA), der(5)), der(3, b"\0", key)),
    )
    return der(SEQUENCE, signed, algorithm, der(3, b"\0", wanted.get("tls.certs", b"\x55" * 64)))


def records(version, *messages):
    return b"".join(b"\x16" + version + sized(2, b"%c" % k, sized(3, body)) for k, body in messages)


def tls_exchange(wanted, raw_in_certificate, rng):
    version = b"\x03\x03"
    name = sized(2, sized(2, b"\0", sized(2, wanted.get("tls.sni", b"www.example.org"))))
    extensions = sized(2, b"\0\0", name, bytes.fromhex("000a 0004 0002 0017  000b 0002 0100"))
    hello = version + rng.randbytes(32) + bytes.fromhex("00 0004 c02f 009c 0100") + extensions
    reply = version + rng.randbytes(32) + bytes.fromhex("00 009c 00")
    if raw_in_certificate:
        wanted = {"tls.certs": raw_in_certificate} | wanted
    chain = sized(3, sized(3, certificate(wanted)))
    return records(version, (1, hello)), records(version, (2, reply), (11, chain), (14, b""))
