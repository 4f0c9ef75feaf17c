# SPDX-License-Identifier: BSD-3-Clause

"""What a tolerant application makes of the bytes that it has so far. The rules forbid one word."""

import contextlib
import posixpath
import re
import unicodedata
import urllib.parse
import zlib


def raw(data):
    return data


def target(data):
    """The paths of the requests whose first line is complete, as a web server resolves them."""
    paths = []
    for line in re.findall(rb"(?m)^[ \t\r]*[A-Z]+[ \t]+(\S+)[^\n]*\n", data):
        path = re.sub(rb"^http://[^/]*|\?.*", b"", line)
        path = re.sub(rb"%[uU](....)", lambda m: chr(int(m[1], 16)).encode(), path)
        path = urllib.parse.unquote_to_bytes(path)
        path = re.sub(rb"[\xc0\xc1].", lambda m: bytes([m[0][0] % 2 * 64 + m[0][1] % 64]), path)
        text = unicodedata.normalize("NFKC", path.decode(errors="replace"))
        paths.append(posixpath.normpath(text.replace("\\", "/")))
    return " ".join(paths).encode()


def split(data):
    """The headers of the first final message and what follows, once its head is complete."""
    data = re.sub(rb"\A\s*(HTTP/1.1 1\d\d .*\r\n\r\n)*", b"", data)
    head, *rest = re.split(rb"\r?\n\r?\n", data, maxsplit=1)
    lines = re.sub(rb"\r?\n[ \t]+", b" ", head).splitlines()[1:] if rest else []
    headers = {}
    for name, _, value in (line.partition(b":") for line in lines):
        key = name.strip().lower()
        headers[key] = b", ".join([*filter(None, [headers.get(key)]), value.strip()])
    return headers, b"".join(rest)


def agent(data):
    return split(data)[0].get(b"user-agent", b"")


def dechunked(data):
    """The bytes so far, and whether the body has ended."""
    parts, at, line = [], 0, re.compile(rb"\s*([0-9a-fA-F]+)[^\n]*\n")
    while found := line.match(data, at):
        size = int(found[1], 16)
        if not size:
            return b"".join(parts), bool(re.search(rb"\n\r?\n", data[at:]))
        at = min(found.end() + size, len(data))
        parts.append(data[found.end() : at])
    return b"".join(parts), False


def inflated(data):
    for bits in 47, -15:
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(bits).decompress(data)
    return b""


def body(data):
    """It is used as it comes, unless it is compressed twice."""
    headers, rest = split(data)
    if b"chunked" in headers.get(b"transfer-encoding", b"").lower():
        rest, whole = dechunked(rest)
    else:
        whole = len(rest) >= int(headers.get(b"content-length", 2**32))
    codings = re.findall(rb"(?i)gzip|deflate", headers.get(b"content-encoding", b""))
    for _ in codings:
        rest = inflated(rest)
    return rest if whole or len(codings) < 2 else b""


def question(message):
    labels, at = [], 12
    while at < len(message) and message[at] and len(labels) < 128:
        if message[at] >= 0xC0:
            at = message[at + 1]
            continue
        labels.append(message[at + 1 : at + 1 + message[at]])
        at += 1 + message[at]
    return b".".join(labels).lower()


def questions(data):
    names = []
    while len(data) >= (end := 2 + int.from_bytes(data[:2], "big")):
        names.append(question(data[2:end]))
        data = data[end:]
    return b" ".join(names)


def hello(data):
    """A complete ClientHello, from its records."""
    message = b""
    while len(data) >= (end := 5 + int.from_bytes(data[3:5], "big")):
        message += data[5:end] if data[:2] == b"\x16\x03" else b""
        data = data[end:]
    return message if len(message) >= 4 + int.from_bytes(message[1:4], "big") else b""
