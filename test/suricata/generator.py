# SPDX-License-Identifier: BSD-3-Clause

"""Traffic from rules: for each a flow meant to trigger it, and one that just misses.

It is written to files only. Clients are in 10.0.0.0/8 and servers in 100.64.0.0/10, unless a rule
lists addresses.
"""

import ipaddress
import random
import re
import struct
from collections import defaultdict
from typing import NamedTuple

import binary_messages
import http_messages
import wire
import witness
from rule_text import RAW
from wire import CLIENT, ICMP, SERVER, TCP, UDP

PORTS = {"http": 80, "tls": 443, "dns": 53, "smtp": 25, "ftp": 21, "ssh": 22, "smb": 445}
PORT_VARIABLES = {"$HTTP_PORTS": 80, "$ORACLE_PORTS": 1521, "$SSH_PORTS": 22, "$DNP3_PORTS": 20000}
GREETINGS = {
    "smtp": [(SERVER, b"220 mail.example.org ESMTP\r\n"), (CLIENT, b"EHLO client.example.org\r\n"),
             (SERVER, b"250 mail.example.org\r\n")],
    "ftp": [(SERVER, b"220 FTP server ready\r\n"), (CLIENT, b"USER guest\r\n"),
            (SERVER, b"331 Password, please\r\n")],
}  # fmt: skip
NAMES = ("dns.query", "tls.sni", "http.host")
PADDED = ("file.data", "http.request_body", RAW)


class Case(NamedTuple):
    sid: int
    near_miss: bool
    dialogue: wire.Dialogue


def port_of(text, fallback):
    if text.lstrip("[").startswith("!"):
        return fallback + 7
    found = re.search(r"\d+|\$\w+", text)
    if not found:
        return fallback
    return int(found[0]) if found[0].isdigit() else PORT_VARIABLES.get(found[0], fallback)


def host_of(text, fallback, rng):
    listed = [] if "!" in text else re.findall(r"\d+\.\d+\.\d+\.\d+", text)
    return ipaddress.ip_address(rng.choice(listed) if listed else fallback).packed


def wanted_values(rule, near_miss, rng):
    made = {name: witness.make(conditions, rng) for name, conditions in rule.buffers.items()}
    if near_miss:
        rng.choice([one for one in made.values() if one.contents]).spoil()
    values = {}
    for name, one in made.items():
        value = bytes(one)
        if name in NAMES and value.startswith(b"."):
            value = value[1:] if one.starts else b"www" + value
        if name in NAMES and value.endswith(b"."):
            value += b"org"
        if name in PADDED and not one.starts:
            value = b"lorem ipsum " * rng.choice((0, 1, 3, 115)) + value
        if name in PADDED and not one.ends:
            value += b" dolor" * rng.randrange(3)
        if value:
            values[name] = value
    return values


def protocol_of(rule):
    for name in rule.buffers:
        if name.split(".")[0] in PORTS:
            return name.split(".")[0]
    return "http" if "file.data" in rule.buffers else rule.proto


def turns_of(rule, near_miss, rng):
    """The transport, and what each side says."""
    wanted, app = wanted_values(rule, near_miss, rng), protocol_of(rule)
    raw, side = wanted.get(RAW, b""), SERVER if rule.to_client else CLIENT
    if app == "http":
        return TCP, list(enumerate(http_messages.exchange(wanted, rule.to_client, rng)))
    if app == "tls":
        return TCP, list(enumerate(binary_messages.tls_exchange(wanted, raw, rng)))
    if "dns.query" in wanted:
        messages = binary_messages.dns_exchange(wanted["dns.query"], rng)
        if rng.randrange(4):
            return UDP, list(enumerate(messages))
        return TCP, [(i, binary_messages.sized(2, message)) for i, message in enumerate(messages)]
    if app == "icmp":
        kind = [int(re.sub(r"\D.*", "", rule.option(key)) or 0) for key in ("itype", "icode")]
        return ICMP, [(CLIENT, struct.pack("!BBxxHH", *kind, 7, 1) + raw)]
    if app in ("udp", "dns"):
        return UDP, [(CLIENT, b"hello")] * side + [(side, raw[:1400])]
    return TCP, [*GREETINGS.get(app, []), (side, raw)]


def make_case(rule, near_miss, number, setters, rng):
    proto, turns = turns_of(rule, near_miss, rng)
    for bit in rule.flowbits("isset"):
        if setter := setters.get(bit):
            turns = turns_of(setter, False, rng)[1] + turns
    ends = [(rule.src, rule.sport), (rule.dst, rule.dport)][:: -1 if rule.to_client else 1]
    hosts = (
        host_of(ends[0][0], 0x0A000001 + number, rng),
        host_of(ends[1][0], 0x64400001 + number, rng),
    )
    ports = port_of(ends[0][1], 40000), port_of(ends[1][1], PORTS.get(protocol_of(rule), 7070))
    return Case(rule.sid, near_miss, wire.Dialogue(proto, hosts, ports, turns))


def choose(rules, per_kind, rng):
    """At most so many rules for each buffer or, for those that have none, protocol."""
    kinds = defaultdict(list)
    for rule in rules:
        for kind in [name for name in rule.buffers if name != RAW] or [rule.proto]:
            kinds[kind].append(rule)
    chosen = (rng.sample(kind, min(per_kind, len(kind))) for kind in kinds.values())
    return list({rule.sid: rule for kind in chosen for rule in kind}.values())


def make_cases(rules, per_kind, seed):
    rng = random.Random(seed)
    setters = {bit: rule for rule in rules for bit in rule.flowbits("set")}
    cases = []
    for rule in choose(rules, per_kind, rng):
        for near_miss in (False, True):
            try:
                cases.append(make_case(rule, near_miss, len(cases), setters, rng))
            except (ValueError, IndexError, OverflowError, re.error):
                break  # a variable, a huge offset, PCRE's own syntax, or no content to spoil
    return cases


def make_frames(cases, recut_seed=None, acknowledge=True):
    """Sixteen flows at a time take turns."""
    rng = None if recut_seed is None else random.Random(recut_seed)
    for first in range(0, len(cases), 16):
        flows = [
            list(wire.frames(case.dialogue, rng, acknowledge)) for case in cases[first : first + 16]
        ]
        for step in range(max(map(len, flows))):
            yield from (flow[step] for flow in flows if step < len(flow))
