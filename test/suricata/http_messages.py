# SPDX-License-Identifier: BSD-3-Clause

"""An HTTP request and its response, around the wanted values of some buffers."""

import gzip
import re

from rule_text import RAW

REQUEST_HEADERS = {
    "http.host": b"Host",
    "http.host.raw": b"Host",
    "http.user_agent": b"User-Agent",
    "http.accept": b"Accept",
    "http.accept_enc": b"Accept-Encoding",
    "http.accept_lang": b"Accept-Language",
    "http.referer": b"Referer",
    "http.connection": b"Connection",
    "http.cookie": b"Cookie",
    "http.content_type": b"Content-Type",
    "http.content_len": b"Content-Length",
}
RESPONSE_HEADERS = {
    "http.server": b"Server",
    "http.location": b"Location",
    "http.connection": b"Connection",
    "http.cookie": b"Set-Cookie",
    "http.content_type": b"Content-Type",
    "http.content_len": b"Content-Length",
}
DEFAULTS = {b"Host": b"www.example.org", b"Content-Type": b"text/plain"}


def encode_uri(uri, rng):
    """Escape what must be, and now and then a letter that need not."""
    rate = rng.choice((0, 0, 0.1))
    return b"".join(
        b"%%%02X" % byte
        if not 32 < byte < 127 or byte in b"%#" or (chr(byte).isalpha() and rng.random() < rate)
        else bytes([byte])
        for byte in uri
    )


def free_headers(text):
    """Header lines that contain the text."""
    lines = text.strip(b"\r\n").split(b"\r\n") if text else []
    lines = [line if re.match(rb"[\w-]+:", line) else b"X-Note: " + line for line in lines]
    return [tuple(re.split(b": ?", line, maxsplit=1)) for line in lines]


def make_headers(wanted, known, needed):
    headers = {name: wanted[buffer] for buffer, name in known.items() if buffer in wanted}
    for name, value in free_headers(wanted.get("http.header", wanted.get("http.header.raw", b""))):
        headers.setdefault(name, value)
    listed = re.findall(rb"[\w-]+", wanted.get("http.header_names", b""))
    headers = {name: DEFAULTS.get(name, b"yes") for name in listed} | headers
    if not wanted.get("http.header_names", b"").endswith(b"\r\n\r\n"):
        headers.setdefault(needed, DEFAULTS[needed])
    return headers


def chunked(body, rng):
    step = rng.randrange(1, len(body) + 1) + 7
    chunks = [*(body[at : at + step] for at in range(0, len(body), step)), b""]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)


def join(line, headers, body, rng, is_response):
    length = headers.get(b"Content-Length", b"")
    if length.isdigit() and int(length) < 20000:
        body = body.ljust(int(length), b"q")[: int(length)]
    else:
        if body and is_response and rng.randrange(3) == 0:
            headers[b"Content-Encoding"] = b"gzip"
            body = gzip.compress(body, mtime=0)
        if body and not length and rng.randrange(4) == 0:
            headers[b"Transfer-Encoding"] = b"chunked"
            body = chunked(body, rng)
        elif body or length or is_response:
            headers[b"Content-Length"] = b"%d" % len(body)
    return b"\r\n".join([line, *(b"%s: %s" % pair for pair in headers.items()), b"", body])


def request(wanted, rng):
    body = wanted.get("http.request_body", wanted.get("file.data", wanted.get(RAW, b"")))
    uri = wanted.get("http.uri.raw") or encode_uri(wanted.get("http.uri", b"/"), rng)
    method = wanted.get("http.method", b"POST" if body else b"GET")
    start, _, rest = wanted.get("http.start", b"").partition(b"\r\n")
    line = wanted.get("http.request_line", start) or b"/" + uri.removeprefix(b"/")
    if not re.match(b"[A-Z]+ ", line):
        line = method + b" /" + line.removeprefix(b"/")
    if not re.search(rb" HTTP/1\.\d$", line):
        line = re.sub(rb" (HTTP(/(1\.?)?)?)?$", b"", line) + b" "
        line += wanted.get("http.protocol", b"HTTP/1.1")
    headers = make_headers({"http.header": rest} | wanted, REQUEST_HEADERS, b"Host")
    return join(line, headers, body, rng, False)


def response(wanted, rng):
    status = wanted.get("http.stat_code", b"200").ljust(3, b"0")
    line = wanted.get("http.response_line", status + b" " + wanted.get("http.stat_msg", b"OK"))
    if not line.startswith(b"HTTP/"):
        line = b"HTTP/1.1 " + line
    headers = make_headers(wanted, RESPONSE_HEADERS, b"Content-Type")
    return join(line, headers, wanted.get("file.data", wanted.get(RAW, b"")), rng, True)


def exchange(wanted, to_client, rng):
    """The request and the response. The side that the rule is not about is plain."""
    if to_client:
        asked = {name: wanted[name] for name in ("http.uri", "http.method") if name in wanted}
        return request(asked, rng), response(wanted, rng)
    raw = wanted.get(RAW, b"")
    if re.match(b"(GET|POST|HEAD|PUT) ", raw):
        head, _, body = raw.partition(b"\r\n\r\n")
        wanted = wanted | {"http.start": head, RAW: body}
    return request(wanted, rng), response({}, rng)
