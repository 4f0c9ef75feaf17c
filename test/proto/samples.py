# SPDX-License-Identifier: BSD-3-Clause

"""Messages of each protocol, made from their parts."""

import email.message
import email.policy
import gzip
import struct
import zlib

from parsers import DATAGRAM, DNS_PORT, client, recut, server, support


def request(target=b"/", *headers, method=b"GET", body=None):
    if body is not None:
        headers = (*headers, b"Content-Length: %d" % len(body))
    lines = [method + b" " + target + b" HTTP/1.1", *headers, b"", body or b""]
    return b"\r\n".join(lines)


def response(body=b"", *headers, status=b"200 OK", sized=True):
    if sized:
        headers = (*headers, b"Content-Length: %d" % len(body))
    return b"\r\n".join([b"HTTP/1.1 " + status, *headers, b"", body])


def chunks(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def deflate(data, level=6, bits=-15, strategy=zlib.Z_DEFAULT_STRATEGY, memory=8):
    packer = zlib.compressobj(level, zlib.DEFLATED, bits, memory, strategy)
    return packer.compress(data) + packer.flush()


def prose(random, size):
    words = [random.randbytes(random.randint(1, 6)).hex().encode() for _ in range(400)]
    return b" ".join(random.choices(words, range(400, 0, -1), k=size // 3))[:size]


def form(*parts):
    return b"".join(b"--cut\r\n%s\r\n\r\n%s\r\n" % part for part in parts) + b"--cut--\r\n"


def vector(size, data):
    return len(data).to_bytes(size, "big") + data


def dns_name(name):
    return b"".join(vector(1, label) for label in name.split(b".")) + b"\0"


def dns_message(*names, flags=0x0100, answers=()):
    header = struct.pack("!6H", 7, flags, len(names), len(answers), 0, 0)
    records = (b"\xc0\x0c" + struct.pack("!HHI", kind, 1, 60) + vector(2, d) for kind, d in answers)
    return header + b"".join(name + b"\0\1\0\1" for name in names) + b"".join(records)


def datagram(data, direction=0):
    return client(data, flags=DATAGRAM | DNS_PORT)._replace(direction=direction)


def der(tag, *parts):
    body = b"".join(parts)
    return bytes([tag]) + (vector(1, body) if len(body) < 128 else b"\x82" + vector(2, body))


def x509_name(*sets):
    def attribute(oid, tag, value):
        return der(0x30, der(6, bytes.fromhex(oid)), der(tag, value))

    return der(0x30, *(der(0x31, *(attribute(*a) for a in attributes)) for attributes in sets))


def certificate(subject, issuer):
    algorithm = der(0x30, der(6, bytes.fromhex("2b6570")))
    validity = der(0x30, der(0x17, b"991231235958Z"), der(0x18, b"20510102030405Z"))
    key = der(0x30, algorithm, der(3, bytes(33)))
    start = der(0xA0, der(2, b"\2")) + der(2, b"\x00\xab\x01") + algorithm
    fields = der(0x30, start, issuer, validity, subject, key)
    return der(0x30, fields, algorithm, der(3, bytes(65)))


def numbers(*values):
    return struct.pack(f"!{len(values)}H", *values)


def extensions(pairs):
    return vector(2, b"".join(numbers(kind) + vector(2, body) for kind, body in pairs))


def client_hello(name=b"example.org", more=()):
    start = numbers(0x0303) + bytes(range(32)) + vector(1, b"")
    pairs = [
        (0x2A2A, b""),
        (0, vector(2, b"\0" + vector(2, name))),
        (10, vector(2, numbers(0xBABA, 29, 23))),
        (11, vector(1, b"\0\1")),
        *more,
    ]
    ciphers = vector(2, numbers(0x0A0A, 4865, 49199))
    return b"\1" + vector(3, start + ciphers + vector(1, b"\0") + extensions(pairs))


def server_hello(*pairs):
    start = numbers(0x0303) + bytes(32) + vector(1, b"") + numbers(49199) + b"\0"
    return b"\2" + vector(3, start + extensions([(65281, b"\0"), *pairs]))


def chain(*certificates):
    return b"\x0b" + vector(3, vector(3, b"".join(vector(3, c) for c in certificates)))


def records(data, size=16384, kind=22):
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    return b"".join(bytes([kind, 3, 3]) + vector(2, piece) for piece in pieces)


ISSUER = x509_name([("550406", 19, b"NZ")], [("55040a", 12, b"Tests"), ("55040b", 12, b"Roots")])
SUBJECT = x509_name(
    [("550403", 12, b"example.org")],
    [("2a864886f70d010901", 22, b"root@example.org")],
    [("2b06010401868d1f01", 12, b"private")],
)
LEAF, ROOT = certificate(SUBJECT, ISSUER), certificate(ISSUER, ISSUER)
START_ENCRYPTING = records(b"\1", kind=20)


def tls_flow(size=16384):
    flight = server_hello() + chain(LEAF, ROOT) + b"\x0e\0\0\0"
    return [
        client(records(client_hello(), size)),
        server(records(flight, size)),
        client(START_ENCRYPTING),
        server(START_ENCRYPTING),
    ]


def mail(*files, inner=None):
    """A message with these attachments, each a name, its bytes and their transfer encoding."""
    message = email.message.EmailMessage(email.policy.SMTP)
    message["Subject"] = "Files"
    message.set_content("Some text.")
    message.add_alternative("<p>Some text.</p>", subtype="html")
    for name, data, coding in files:
        message.add_attachment(data, "application", "octet-stream", filename=name, cte=coding)
    if inner:
        message.add_attachment(inner)
    return message


def smtp_flow(*messages):
    flow = [server(b"220 ready\r\n"), client(b"EHLO example.org\r\n"), server(b"250 ok\r\n")]
    for message in messages:
        for command in b"MAIL FROM:<a@example.org>\r\n", b"RCPT TO:<b@example.org>\r\n":
            flow += [client(command), server(b"250 ok\r\n")]
        text = message.as_bytes().replace(b"\n.", b"\n..")
        flow += [client(b"DATA\r\n"), server(b"354 go\r\n")]
        flow += [client(text + b".\r\n"), server(b"250 ok\r\n")]
    return flow


def frames_of(flow, port, segment_bytes=30000):
    """A clean connection or exchange with these inputs, in which each segment is acknowledged."""
    ports = port, 53 if flow[0].flags & DNS_PORT else 80
    ends = {"src": "10.0.0.1", "dst": "10.0.0.2"}, {"src": "10.0.0.2", "dst": "10.0.0.1"}
    if flow[0].flags & DATAGRAM:
        for d, data, *_ in flow:
            yield support.udp_frame(ports[1 - d], data, ports[d], **ends[d])
        return
    sent = [0, 0]
    steps = [(0, 0x02, b""), (1, 0x12, b""), (0, 0x10, b"")]
    for piece in recut(flow, lambda: segment_bytes):
        steps += [(piece.direction, 0x18, piece.data), (1 - piece.direction, 0x10, b"")]
    for d, flags, data in [*steps, (0, 0x11, b""), (1, 0x11, b""), (0, 0x10, b"")]:
        fields = ports[d], ports[1 - d], sent[d], sent[1 - d], 5 << 4, flags, 65535, 0
        yield support.ip_frame(6, struct.pack("!HHIIBBHI", *fields) + data, **ends[d])
        sent[d] += len(data) + bool(flags & 3)


def one_of_each(random):
    """Well-formed flows that reach most of each parser."""
    text = prose(random, 2500)
    upload = form((b'Content-Disposition: form-data; name="f"; filename="a.txt"', text[:90]))
    chunked = (b"Transfer-Encoding: chunked", b"Content-Encoding: gzip")
    question = dns_name(b"www.example.org")
    answers = [(5, b"\3cdn\xc0\x10"), (1, bytes(4)), (16, b"\2hi\3you"), (28, bytes(16))]
    answers += [(6, b"\xc0\x0c\xc0\x10" + bytes(20)), (33, bytes(6) + b"\xc0\x0c")]
    answers += [(15, b"\0\1\xc0\x10"), (44, b"\1\2\xab\xcd")]
    reply = dns_message(question, flags=0x8180, answers=answers)
    headers = (b"Host: example.org:81", b"Cookie: a=1", b"Accept: x,", b" y", b"cookie: b=2")
    return [
        [
            client(request(b"/a/../%u0062/%c3%a9?q=%41#f", *headers) + request(method=b"HEAD")),
            server(response(chunks(gzip.compress(text, mtime=0), 700), *chunked, sized=False)),
            server(response(b"", b"Content-Range: bytes 0-4/9", b"Set-Cookie: c=3")),
        ],
        [
            client(
                request(
                    b"http://example.org/up",
                    b"Content-Type: multipart/form-data; boundary=cut",
                    method=b"POST",
                    body=upload,
                )
                + request(b"/more")
            ),
            server(response(status=b"100 Continue", sized=False)),
            server(response(deflate(text), b"Content-Encoding: deflate") + response(b"more")),
        ],
        [
            client(request(b"example.org:443", method=b"CONNECT")),
            server(response(sized=False)),
            *tls_flow(),
        ],
        tls_flow(100),
        [datagram(dns_message(question)), datagram(reply, 1)],
        [
            client(vector(2, dns_message(question)) * 2, flags=DNS_PORT),
            server(vector(2, reply), flags=DNS_PORT),
        ],
        smtp_flow(
            mail(("a.bin", text[:200], "base64"), ("b.txt", b"caf\xe9=" * 30, "quoted-printable"))
        ),
        [server(b"SSH-2.0-Server_1 remark\r\n"), client(b"SSH-1.99-Client\n\0\0")],
    ]
