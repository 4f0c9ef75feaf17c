# SPDX-License-Identifier: BSD-3-Clause

"""Random rules and random buffers over a few letters, so that conditions just hold or fail."""

import random

import generator
import http_messages
import wire
from wire import CLIENT, TCP, UDP

LETTERS = b"abAB1\x02"
# How a rule begins; and the transport or the HTTP buffer that carries its bytes.
CARRIERS = [
    ("udp any any -> any any (", UDP),
    ("tcp any any -> any any (flow:established;", TCP),
    ("http any any -> any any (http.user_agent;", "http.user_agent"),
    ("http any any -> any any (http.request_body;", "http.request_body"),
]


def carry(carrier, data, rng):
    if carrier in (UDP, TCP):
        return carrier, [(CLIENT, data)]
    return TCP, list(enumerate(http_messages.exchange({carrier: data}, False, rng)))


def text(rng, least, most):
    return bytes(rng.choices(LETTERS, k=rng.randint(least, most)))


def content(rng, placed):
    """Never negated at the start or with endswith, where Suricata strays from its manual."""
    data, negated = text(rng, 1, 2), placed and rng.random() < 0.3
    start, limit = ("distance", "within") if placed and rng.random() < 0.7 else ("offset", "depth")
    parts = [f'content:{"!" * negated}"|{data.hex(" ")}|"']
    parts += ["nocase"] * (rng.random() < 0.4)
    parts += [f"{start}:{rng.randint(-3 * (start == 'distance'), 4)}"] * (rng.random() < 0.5)
    parts += [f"{limit}:{len(data) + rng.randrange(4)}"] * (rng.random() < 0.5)
    if start == "offset" and len(parts) == 1 and not negated:
        parts += rng.choice(([], ["startswith"], ["endswith"]))
    return parts


def condition(rng, placed):
    relative = ",relative" * (placed and rng.random() < 0.7)
    negation = "!" * (rng.random() < 0.3)
    expression = rng.choice(("^a", "b$", "^[ab]{2}", "1.?a", r"\ba", "(?<=a)b", "^.1"))
    comparison = rng.choice(("<,66", ">,65", "=,97", "&,32", "!&,1", "!=,2"))
    return rng.choice(
        [
            *(content(rng, placed) for _ in range(4)),
            [f"isdataat:{negation}{rng.randint(1, 5)}{relative}"],
            [f'pcre:{negation}"/{expression}/{"R" * bool(relative)}{rng.choice(("", "i"))}"'],
            [f"byte_test:1,{comparison},{rng.randint(-bool(relative), 3)}{relative}"],
            [f"byte_jump:1,{rng.randrange(3)}{relative}{rng.choice(('', ',string,dec'))}"],
        ]
    )


def make(n_rules, n_flows, seed):
    """The text of the rules, and the cases."""
    rng = random.Random(seed)
    rules, cases = [], []
    for sid in range(1, n_rules + 1):
        parts = content(rng, False) + [
            p for _ in range(rng.randrange(4)) for p in condition(rng, True)
        ]
        start = CARRIERS[sid % len(CARRIERS)][0].replace("any (", f"{7000 + sid % 40} (")
        rules.append(f"alert {start} {'; '.join(parts)}; sid:{sid};)\n")
    for number in range(n_flows):
        proto, turns = carry(CARRIERS[number % len(CARRIERS)][1], text(rng, 1, 10), rng)
        hosts = tuple((first + number).to_bytes(4, "big") for first in (0x0A000001, 0x64400001))
        cases.append(
            generator.Case(
                0, False, wire.Dialogue(proto, hosts, (40000, 7000 + number % 40), turns)
            )
        )
    return "".join(rules), cases
