# SPDX-License-Identifier: BSD-3-Clause

"""Enough of Suricata's rule syntax to make traffic for a rule. It shares nothing with the IDS."""

import gzip
import re
from dataclasses import dataclass, field
from pathlib import Path

RAW = "pkt_data"
OPTION = re.compile(r"\s*([\w.-]+)\s*(?::((?:\\.|[^;\\])*))?;")
MODIFIERS = {
    "nocase",
    "offset",
    "depth",
    "distance",
    "within",
    "startswith",
    "endswith",
    "fast_pattern",
}
CONDITIONS = {"content", "pcre", "bsize", "isdataat", "byte_test", "byte_jump", "dotprefix"}
OLD_NAMES = {
    "file_data": "file.data",
    "http.response_body": "file.data",
    "dns_query": "dns.query",
    "tls_sni": "tls.sni",
    "tls_cert_issuer": "tls.cert_issuer",
    "http_content_type": "http.content_type",
    "ja3_hash": "ja3.hash",
    RAW: RAW,
    "base64_data": "base64_data",
}
OLD_MODIFIERS = {
    "http_uri": "http.uri",
    "http_raw_uri": "http.uri.raw",
    "http_method": "http.method",
    "http_header": "http.header",
    "http_host": "http.host",
    "http_cookie": "http.cookie",
    "http_user_agent": "http.user_agent",
    "http_client_body": "http.request_body",
    "http_stat_code": "http.stat_code",
}


@dataclass
class Condition:
    keyword: str
    value: str
    negated: bool
    modifiers: dict = field(default_factory=dict)


@dataclass
class Rule:
    text: str
    proto: str
    src: str
    sport: str
    dst: str
    dport: str
    buffers: dict = field(default_factory=dict)  # name: conditions
    options: dict = field(default_factory=dict)  # the other keywords: values

    def option(self, keyword):
        return self.options.get(keyword, [""])[0]

    def flowbits(self, action):
        pairs = (
            value.replace(" ", "").partition(",") for value in self.options.get("flowbits", [])
        )
        return [name for verb, _, name in pairs if verb == action]

    @property
    def sid(self):
        return int(self.option("sid"))

    @property
    def to_client(self):
        return bool(re.search("to_client|from_server", self.option("flow")))


def content_bytes(value):
    parts = value.split("|")
    return b"".join(
        bytes.fromhex(part.replace(" ", ""))
        if i % 2
        else re.sub(r"\\(.)", r"\1", part).encode("latin-1")
        for i, part in enumerate(parts)
    )


def parse(text):
    header, _, body = text.partition("(")
    _, proto, src, sport, _, dst, dport = header.replace(", ", ",").split()
    rule = Rule(text, proto, src, sport, dst, dport)
    buffer, content = RAW, None
    for keyword, value in OPTION.findall(body):
        value = value.strip()
        bare = value.lstrip("! ").removeprefix('"').removesuffix('"')
        if keyword in CONDITIONS:
            condition = Condition(keyword, bare, value.startswith("!"))
            rule.buffers.setdefault(buffer, []).append(condition)
            content = condition if keyword == "content" else content
        elif keyword in MODIFIERS and content:
            content.modifiers[keyword] = value
        elif keyword in OLD_MODIFIERS and content:
            rule.buffers[buffer] = [c for c in rule.buffers[buffer] if c is not content]
            rule.buffers.setdefault(OLD_MODIFIERS[keyword], []).append(content)
        elif keyword in ("urilen", "dsize"):
            name = "http.uri" if keyword == "urilen" else RAW
            rule.buffers.setdefault(name, []).append(Condition("bsize", bare, False))
            rule.options[keyword] = [value]
        elif keyword in OLD_NAMES or ("." in keyword and not value):
            buffer = OLD_NAMES.get(keyword, keyword)
        else:
            rule.options.setdefault(keyword, []).append(value)
    rule.buffers = {name: conditions for name, conditions in rule.buffers.items() if conditions}
    return rule


def read_lines(path):
    """The enabled rules of a file or folder, gzipped or not."""
    path = Path(path)
    files = sorted([*path.glob("*.rules"), *path.glob("*.rules.gz")]) if path.is_dir() else [path]
    for file in files:
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        lines = (line.strip() for line in data.decode("latin-1").split("\n"))
        yield from (line for line in lines if line and not line.startswith("#"))


def read(path):
    """{sid: rule}"""
    return {rule.sid: rule for rule in map(parse, read_lines(path))}
