# SPDX-License-Identifier: BSD-3-Clause

"""seeds.py FOLDER: write each fuzzer's first inputs, and in setup/ what the targets load.

They are made from the other tests' samples, and are the same each time. The target's source
describes the layout of its inputs.
"""

import gzip
import random
import sys
import zlib
from pathlib import Path

sys.path.extend(
    str(Path(__file__).parents[1] / name)
    for name in ("e2e", "flow", "ids", "l7", "proto", "switch")
)
import flow_maker
import l7_samples
import samples
import seed_files
import seed_frames
from seed_frames import parts


def proto_parts(flow):
    return parts(bytes([i.direction | i.flags << 1]) + i.data for i in flow)


def proto():
    flows = samples.one_of_each(random.Random(1))
    client, server = samples.client, samples.server
    http = [
        *flows[:3],
        [client(b"GET /old\r\n"), server(b"<html>")],
        [
            client(samples.request(b"/", b"Upgrade: websocket", b"X-Forwarded-For: 192.0.2.1")),
            server(samples.response(status=b"101 Switching Protocols", sized=False)),
        ],
        [
            client(samples.request(b"//a\\b/./%zz", b"Expect: 100-continue", body=b"a=1")),
            server(samples.response(b"x", b"Content-Disposition: attachment; filename=a.exe")),
        ],
    ]
    old_hello = b"\x80\x1c\1\0\2\0\3\0\0\0\x10\1\0\x80" + bytes(16)
    modern = samples.server_hello((43, samples.numbers(0x0304)))
    tls = [flows[3], samples.tls_flow(), [client(old_hello)]]
    tls += [[client(samples.records(samples.client_hello())), server(samples.records(modern))]]
    upgrade = [client(b"STARTTLS\r\n"), server(b"220 go\r\n"), *samples.tls_flow()]
    message = samples.mail(("a.txt", b"text", "7bit"), inner=samples.mail(("b", b"\0", "base64")))
    mail = [*flows[6:], samples.smtp_flow() + upgrade, samples.smtp_flow(message)]
    for flow in [*http, *tls, *flows[4:6], *mail]:
        for options in 0, 1, 4, 0xFA:
            yield bytes([options, 40]) + proto_parts(flow)


def inflate():
    text = samples.prose(random.Random(1), 1500)
    packer = zlib.compressobj(wbits=-15)
    flushed = b"".join(packer.compress(text[:n]) + packer.flush(2) for n in (0, 9, 200))
    fields = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0a\0cname\0comment\0\1\2"
    skewed = b"".join(bytes([n]) * int(1.6**n) for n in range(17))
    streams = [gzip.compress(text, mtime=0), zlib.compress(text), fields + samples.deflate(text)]
    streams += [flushed, samples.deflate(text[:99], 0), samples.deflate(bytes(50000))]
    for strategy in zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE:
        streams += [samples.deflate(data, strategy=strategy) for data in (text, skewed)]
    return [bytes([root]) + stream for stream in streams for root in (0, 3)]


def regex():
    cases = [
        (rb"^\s+select\b.*?from", b"  select a from b", b"selection"),
        (rb"(ab)-\1-(?P<n>c+)(?P=n)(?=d)\k<n>?\g{-1}?", b"ab-ab-ccd", b"ab-ab-cd"),
        (rb"(?i)[^&\x00-\x1f]{2,5}+(?<!x|yy)$", b"a&Bcd\n", b"ayy"),
        (rb"(?:a|bc|)*?(?>d+)e{2}(?!f)\z", b"abcddee", b"deef"),
        (rb"[[:alpha:]\d_-]\Q.*\E\h\v\N\C\B\Z", b"a.* \nxy", b"1.*"),
        (b"(?x) a (?#note) b # more\n (?-x: )(?sm:.^c)\\cA\\101\\o{102}\\x{43}", b"ab \nc\1ABC"),
        (rb"\A(?<=)(x(y)?){1,3}\2|\W\S\D", b"xyxy", b"-a-"),
    ]
    return [bytes([flags]) + parts(case) for case in cases for flags in (0, 7, 0x68, 0x81)]


def main(folder):
    # The package email draws its boundaries from here.
    random.seed(1)
    flows = flow_maker.Maker(random.Random(1))

    seeds = {
        "decode": seed_frames.decode(),
        "packets": seed_frames.packets(l7_samples.TCP, l7_samples.UDP, flows),
        "streams": seed_frames.streams(),
        "esp": seed_frames.esp(),
        "proto": proto(),
        "inflate": inflate(),
        "regex": regex(),
        **seed_files.by_format(flows),
    }
    files = {
        f"{target}/{i:03}": seed for target, some in seeds.items() for i, seed in enumerate(some)
    }
    files |= {f"setup/{name}": data for name, data in seed_files.setup().items()}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
