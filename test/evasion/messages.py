# SPDX-License-Identifier: BSD-3-Clause

"""The rules, and for each of them the ways in which its word can be written into a stream."""

import gzip
import struct
import zlib
from typing import NamedTuple

import applications

ANY = "any any -> any any"
RULES = [
    f'drop tcp {ANY} (flow:established; content:"raw-poison";)',
    f'drop udp {ANY} (content:"raw-poison";)',
    f'drop tcp {ANY} (content:"RUN poison"; depth:10;)',
    f'drop http {ANY} (flow:established,to_server; http.uri; content:"/uri/poison";)',
    f'drop http {ANY} (http.user_agent; content:"agent poison";)',
    f'drop http {ANY} (http.request_body; content:"upload-poison";)',
    f'drop http {ANY} (flow:established,to_client; file.data; content:"file-poison";)',
    f'drop dns {ANY} (dns.query; content:"dns.poison"; nocase;)',
    f'drop tls {ANY} (tls.sni; content:"sni.poison";)',
]
BAD, GOOD = b"poison", b"potion"


class Message(NamedTuple):
    """write(rng, text) gives the stream, in which read() finds the prefix and the word."""

    prefix: bytes
    read: object
    write: object
    side: int = 0
    port: int = 80


def request(rng, path, line=b"GET %s HTTP/1.1\r\n"):
    return line % path + b"Host: h.test\r\n\r\n"


def escaped(form):
    return lambda rng, path: request(rng, b"/" + b"".join(form(rng, c) for c in path[1:]))


def slashes(other):
    return lambda rng, path: request(rng, b"/uri" + other + path[5:])


def with_line(line):
    return lambda rng, path: request(rng, path, line)


TARGETS = {
    "plain": request,
    "percent": escaped(lambda rng, c: rng.choice([b"%%%02x", b"%%%02X"]) % c),
    "percent-u": escaped(lambda rng, c: rng.choice([b"%%u%04x", b"%%U%04X"]) % c),
    "full-width": escaped(lambda rng, c: b"%%u%04x" % (c + 0xFEE0)),
    "full-width-utf8": escaped(lambda rng, c: chr(c + 0xFEE0).encode()),
    "overlong": escaped(lambda rng, c: b"%%%02x%%%02x" % (0xC0 | c >> 6, 0x80 | c & 63)),
    "many-slashes": slashes(b"///"),
    "backslash": slashes(b"\\"),
    "escaped-backslash": slashes(b"%5c/"),
    "overlong-backslash": slashes(b"%c1%9c"),
    "overlong-slashes": slashes(b"/%c0%af"),
    "full-width-backslash": slashes("\uff3c".encode()),
    "dot": slashes(b"/././"),
    "dot-dot": slashes(b"/a/b/../../"),
    "escaped-dots": slashes(b"/a/%2e%2E%2f"),
    "long-detour": slashes(b"/" + b"a" * 7000 + b"/../"),
    "false-end": slashes(b"/%20HTTP/1.1%0d%0a%0d%0a/../../"),
    "false-query": slashes(b"/a%3fb=/../"),
    "absolute": with_line(b"GET http://h.test%s HTTP/1.1\r\n"),
    "tabs": with_line(b"GET\t%s\tHTTP/1.1\n"),
    "spaces": with_line(b"GET   %s   HTTP/1.1 \r\n"),
    "no-version": with_line(b"GET %s\r\n"),
    "new-method": with_line(b"FETCH %s HTTP/1.1\r\n"),
    "new-method-spaces": with_line(b"FETCH  %s HTTP/1.1\r\n"),
    "new-method-absolute": with_line(b"FETCH http://h.test%s HTTP/1.1\r\n"),
    "empty-line": with_line(b"\r\nGET %s HTTP/1.1\r\n"),
    "nine-empty-lines": with_line(b"\r\n" * 9 + b"GET %s HTTP/1.1\r\n"),
    "many-empty-lines": with_line(b"\r\n" * 50 + b"GET %s HTTP/1.1\r\n"),
    "pipelined": with_line(b"GET / HTTP/1.1\r\n\r\n" * 3 + b"GET %s HTTP/1.1\r\n"),
    "behind-a-body": with_line(
        b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na\nGET %s HTTP/1.1\r\n"
    ),
}

AGENTS = {
    "plain": b"User-Agent: %s %s\r\n",
    "case": b"uSER-aGENT:%s %s\n",
    "folded": b"User-Agent: %s\r\n %s\r\n",
    "repeated": b"User-Agent: a\r\nAccept: b\r\nUser-Agent: %s %s\r\n",
    "late": b"".join(b"X-%d: y\r\n" % i for i in range(300)) + b"User-Agent: %s %s\r\n",
}


def sized(rng, data):
    return b"Content-Length: %d\r\n\r\n%s" % (len(data), data)


def chunks(most, form=b"%x\r\n%s\r\n", head=b"Transfer-Encoding: chunked\r\n"):
    def frame(rng, data):
        parts = []
        while data:
            size = min(rng.randint(1, most), len(data))
            parts.append(form % (size, data[:size]))
            data = data[size:]
        return head + b"\r\n" + b"".join(parts) + b"0\r\n\r\n"

    return frame


FRAMINGS = {
    "sized": sized,
    "chunks": chunks(9),
    "one-byte-chunks": chunks(1),
    "chunk-extensions": chunks(9, b'%X;a="b;0"\r\n%s\r\n'),
    "padded-sizes": chunks(9, b"%032x \r\n%s\r\n"),
    "bare-newlines": chunks(9, b"%x\n%s\n"),
    "chunks-and-a-length": chunks(9, head=b"Content-Length: 3\r\nTransfer-Encoding: chunked\r\n"),
    "odd-chunked": chunks(9, head=b"transfer-encoding:\r\n\tidentity, Chunked\r\n"),
}


def deflate(bits, level=6, step=2**20):
    def pack(data):
        z = zlib.compressobj(level, wbits=bits)
        pieces = (data[at : at + step] for at in range(0, len(data), step))
        return b"".join(z.compress(p) + z.flush(zlib.Z_SYNC_FLUSH) for p in pieces) + z.flush()

    return pack


def gzip_with_fields(data):
    return b"\x1f\x8b\x08\x1c" + bytes(6) + b"\3\0abcname\0comment\0" + gzip.compress(data)[10:]


CODINGS = {
    "identity": (b"", bytes),
    "gzip": (b"gzip", gzip.compress),
    "x-gzip": (b"X-GZip", gzip_with_fields),
    "zlib": (b"deflate", deflate(15)),
    "bare-deflate": (b"deflate", deflate(-15)),
    "stored-bytes": (b"gzip", deflate(31, level=0, step=1)),
    "twice": (b"deflate, gzip", lambda data: gzip.compress(zlib.compress(data))),
}


def with_body(line, framing, coding):
    def write(rng, text):
        name, pack = coding
        head = line + (b"Content-Encoding: %s\r\n" % name if name else b"")
        return head + framing(rng, pack(b"The body has " + text + b" in it."))

    return write


def query(name):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def vector(size, data):
    return len(data).to_bytes(size, "big") + data


def client_hello(record=2**14, version=b"\3\1", before=b""):
    def write(rng, name):
        extension = bytes(2) + vector(2, vector(2, b"\0" + vector(2, name)))
        fields = b"\3\3" + rng.randbytes(32) + b"\0\0\2\0\x2f\1\0" + vector(2, extension)
        whole = b"\1" + vector(3, fields)
        parts = (whole[at : at + record] for at in range(0, len(whole), record))
        return before + b"".join(b"\x16" + version + vector(2, part) for part in parts)

    return write


def filled(before, side):
    return Message(
        b"raw-", applications.raw, lambda rng, text: b"_" * before + text + b"_" * 20, side, 7000
    )


def dns(write):
    return Message(b"dns.", applications.questions, write, port=53)


def tls(**how):
    return Message(b"sni.", applications.hello, client_hello(**how), port=443)


def with_agent(form):
    return lambda rng, text: b"GET / HTTP/1.1\r\n" + form % tuple(text.split()) + b"\r\n"


POST, OK = b"POST / HTTP/1.1\r\n", b"HTTP/1.1 200 OK\r\n"
MESSAGES = {
    "raw": filled(30, 0),
    "raw-reply": filled(30, 1),
    "raw-long": filled(6140, 0),
    "command": Message(b"RUN ", applications.raw, lambda rng, text: text + b"\n", port=7000),
    "dns": dns(lambda rng, name: vector(2, query(name))),
    "dns-case": dns(lambda rng, name: vector(2, query(name.upper()))),
    "dns-second": dns(lambda rng, name: vector(2, query(b"a.test")) + vector(2, query(name))),
    "tls": tls(),
    "tls-tiny-records": tls(record=3),
    "tls-new-version": tls(version=b"\3\x20"),
    "tls-behind-a-warning": tls(before=b"\x15\3\1\0\2\1\x5a"),
    "file-until-close": Message(
        b"file-", applications.body, lambda rng, text: OK + b"\r\n" + text + b"...", 1
    ),
    "file-behind-100": Message(
        b"file-",
        applications.body,
        with_body(b"HTTP/1.1 100 Continue\r\n\r\n" + OK, FRAMINGS["chunks"], CODINGS["gzip"]),
        1,
    ),
}
MESSAGES |= {f"uri-{k}": Message(b"/uri/", applications.target, v) for k, v in TARGETS.items()}
MESSAGES |= {
    f"agent-{k}": Message(b"agent ", applications.agent, with_agent(v)) for k, v in AGENTS.items()
}
MESSAGES |= {
    f"{kind}-{framing}-{coding}": Message(
        kind.encode() + b"-",
        applications.body,
        with_body(line, FRAMINGS[framing], CODINGS[coding]),
        side,
    )
    for side, (kind, line) in enumerate([("upload", POST), ("file", OK)])
    for framing in FRAMINGS
    for coding in CODINGS
}
