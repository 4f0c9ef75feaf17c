# SPDX-License-Identifier: BSD-3-Clause

"""The seeds that hold frames."""

import random
import struct

import samples
import test_ids_keywords
import wire
from wire import V4, V6, Connection, Datagram

SEPARATOR = b"\xf5<|>"
PORT, FIT, SNAPPED, FLUSH, LONG_PAUSE = 1, 2, 4, 8, 0x20
# Each SA of the gateway protects what goes to the port with the number of its SPI.
PLAIN_SPIS, AUTHENTIC_SPIS = range(1, 6), range(16, 22)
ESP_ENDS = ("192.0.2.1", "192.0.2.2"), ("2001:db8:e::1", "2001:db8:e::2")


def parts(items):
    return SEPARATOR.join(item.encode() if isinstance(item, str) else item for item in items)


def framed(items, flags=0):
    return parts(bytes([flags]) + (wire.frame(i) if isinstance(i, Datagram) else i) for i in items)


def with_extensions(datagram):
    """Behind hop-by-hop, routing, destination and authentication headers."""
    headers = bytes([43, 0, 1, 4, 0, 0, 0, 0, 60, 2, 0, 1, *bytes(20), 51, 0, *bytes(6)])
    headers += bytes([datagram.proto, 1, *bytes(10)])
    return datagram._replace(proto=0, payload=headers + datagram.payload)


def assortment():
    syn = Connection().at(0, -1, flags=wire.SYN, options=bytes.fromhex("020405b4 030307 01"))
    sctp = Datagram(V4, 132, struct.pack("!HHII", 5, 80, 0, 0))
    query = wire.udp(V4, (1024, 53), samples.dns_message(samples.dns_name(b"a.example")))
    error = wire.summed(V4[::-1], 1, b"\3\3" + bytes(6) + query.whole()[:28], 2)
    frames = [syn, sctp, query, error, wire.echo(V4, 7), wire.echo(V6, 7)]
    frames += [with_extensions(wire.udp(V6, (1, 2), b"data")), wire.support.arp_frame()]
    frames += [wire.frame(Connection(hosts=V6).open()[0], vlan=40)]
    frames += [wire.frame(piece) for piece in wire.udp(V4, (1, 16), bytes(20)).fragments(16)]
    return [wire.frame(f) if isinstance(f, Datagram) else f for f in frames]


def talks():
    """A short HTTP connection, a TLS hello, and datagrams."""
    hello = samples.records(samples.client_hello())
    return [*test_ids_keywords.tables()[1], Connection(server_port=443).send(0, hello)]


def decode():
    heads = {
        0: "02000000",
        9: "ff030021",
        50: "ff030021",
        51: "1100 0001 0040 0021",
        101: "",
        104: "0f000800",
        108: "00000002",
        113: "0000 0001 0006 0200000000010000 0800",
        276: "0800 0000 00000001 0001 00 06 0200000000010000",
    }
    layers = ["88a8 0001 8100 0002 0800", "8847 00001040 00002140", "8864 1100 0001 0040 0021"]
    layers += ["0040 aaaa03 000000 0800", "88e7 00000001" + wire.MACS.hex() + "0800"]
    layers += ["8847 00002140 00000000" + wire.MACS.hex() + "0800"]
    packet = Connection().send(0, b"data").whole()
    linked = [(1, frame) for frame in assortment()]
    linked += [(link, bytes.fromhex(head) + packet) for link, head in heads.items()]
    linked += [(1, wire.MACS + bytes.fromhex(layer) + packet) for layer in layers]
    return [link.to_bytes(3, "big") + b"\0" + frame for link, frame in linked]


def packets(tcp_samples, udp_samples, flows):
    rng = random.Random(1)
    inputs = [assortment(), talks(), *flows.traffic(16)]
    inputs += [list(samples.frames_of(flow, 1024, 700)) for flow in samples.one_of_each(rng)]
    for _, *turns in tcp_samples:
        connection = Connection()
        inputs.append([connection.send(i % 2, data) for i, data in enumerate(turns) if data])
    for _, *turns in udp_samples:
        ways = (V4, (1024, 53)), (V4[::-1], (53, 1024))
        inputs.append([wire.udp(*ways[i % 2], data) for i, data in enumerate(turns) if data])
    for hosts in V4, V6:
        inner = Connection(hosts=hosts).send(0, samples.request(b"/shop"))
        inputs.append(list(map(wire.frame, inner.fragments(16)[::-1] * 2)))
        for wrap in wire.TUNNELS.values():
            twice = wrap(V4, wrap(hosts, inner.whole()).whole())
            pieces = [wrap(hosts, piece) for piece in inner.fragments(32)]
            inputs.append([*map(wire.frame, twice.fragments(64)), *pieces])
        late = Connection(hosts=hosts)
        holes = [late.at(0, at, b"GET /shop HTTP/1.1\r\n") for at in (40, 10, 0, 90_000)]
        inputs.append(
            [*late.open(), *holes, late.at(1, 0, acked=60), late.at(0, 0, flags=wire.RST)]
        )
    ways = 0, FIT, FLUSH, FIT | PORT, FIT | LONG_PAUSE
    return [
        bytes([i % 2]) + framed(frames, ways[i % 5] if i > 13 else FIT)
        for i, frames in enumerate(inputs)
    ]


def streams():
    rng = random.Random(1)
    for reach, longest in (30, 10), (3000, 300), (16000, 4000):
        for isn in 1000, 2**32 - 20:
            yield struct.pack("!II", isn, 2**31 - 20) + b"".join(
                struct.pack(
                    "!HH", rng.choice([0, 2**15]) + rng.randrange(reach), rng.randrange(longest)
                )
                + rng.randbytes(2)
                for _ in range(8)
            )


def esp():
    for spi in *PLAIN_SPIS, *AUTHENTIC_SPIS:
        sent = [wire.udp(hosts, (1, spi), bytes(n)) for hosts in (V4, V6) for n in (5, 600)]
        sent.append(with_extensions(sent[2]))
        yield bytes([spi % 2 * 9]) + framed(sent, FIT)

        inner = wire.udp(V4, (1, spi), b"data").whole()
        body = struct.pack("!II", spi, 1) + inner + b"\1\2\2\4"
        come = [Datagram(hosts, 50, body) for hosts in ESP_ENDS]
        come += [wire.udp(ESP_ENDS[0], (4500, 4500), body)]
        yield b"\0" + framed(come, FIT | PORT)
        yield b"\0" + framed([wire.frame(f) for d in come for f in d.fragments(24)], PORT)
    yield b"\0" + framed(assortment())
