# SPDX-License-Identifier: BSD-3-Clause

"""Compressed bodies give what zlib gives, and bombs are stopped."""

import gzip
import zlib

import parsers
from parsers import BODY_BYTES, BOMB, MALFORMED, client, server
from samples import chunks, deflate, prose, request, response


def download(packed, coding=b"deflate"):
    return [client(request()), server(response(packed, b"Content-Encoding: " + coding))]


def unpack_until_error(packed):
    unpacker, data = zlib.decompressobj(-15), b""
    try:
        for at in range(len(packed)):
            # An error loses the output of its call, so each call makes one byte at most.
            more = unpacker.decompress(packed[at : at + 1], 1)
            while more:
                data += more
                more = unpacker.decompress(unpacker.unconsumed_tail, 1)
    except zlib.error:
        return data, True
    return data, False


class Inflate(parsers.Case):
    def check(self, flows, bodies, **options):
        for result, body in zip(self.parse_all(flows, **options), bodies, strict=True):
            self.assertTrue(result.buffer("file.data") == [body])
            self.assertEqual((result.problems, result.inflated), (0, len(body)))

    def test_every_level_and_strategy(self):
        text = prose(self.random, 30000)
        skewed = bytes(min(int(self.random.expovariate(0.6)), 255) for _ in range(20000))
        runs = b"".join(self.random.randbytes(n) * (600 // n) for n in range(1, 40))
        far = self.random.randbytes(300)
        bodies = [text, skewed, runs, far + text + far, self.random.randbytes(5000), b"x"]
        ways = [{"level": level} for level in (0, 1, 9)] + [{"memory": 1}]
        ways += [{"strategy": s} for s in (zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE)]
        flows = [download(deflate(body, **way)) for body in bodies for way in ways]
        self.check(flows, [body for body in bodies for _ in ways], as_warp=3)

    def test_every_wrapper(self):
        text = prose(self.random, 3000)
        fields = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0a\0cname\0comment\0\1\2"
        twice = gzip.compress(deflate(text))
        flows = [
            download(gzip.compress(text), b"gzip"),
            download(fields + deflate(text), b"X-GZIP"),
            download(zlib.compress(text)),
            download(gzip.compress(text)),
            download(zlib.compress(text), b"gzip"),
        ]
        self.check(flows, [text] * len(flows))
        self.assertEqual(self.parse(*download(twice, b"deflate, gzip")).buffer("file.data"), [text])

    def test_chunks_and_flushes(self):
        text, packer = prose(self.random, 9000), zlib.compressobj(wbits=31)
        pieces = (text[at : at + 20] for at in range(0, len(text), 20))
        packed = b"".join(packer.compress(p) + packer.flush(zlib.Z_SYNC_FLUSH) for p in pieces)
        headers = b"Content-Encoding: gzip", b"Transfer-Encoding: chunked"
        upload = request(b"/", *headers, method=b"POST") + chunks(packed, 333)
        self.check([[client(upload)]], [text])

    def test_a_long_body_stops_at_the_limit_and_takes_turns(self):
        text = prose(self.random, 3 * BODY_BYTES)
        flow = download(gzip.compress(text), b"gzip")
        self.check([flow], [text[:BODY_BYTES]])
        self.assertGreater(parsers.play([flow])[0].pauses, 0)
        self.check([flow], [text], body_bytes=1 << 20, as_warp=2)

    def test_damage_ends_the_body_where_zlib_stops(self):
        packed, damaged = deflate(prose(self.random, 4000)), []
        for _ in range(150):
            copy = bytearray(packed)
            copy[self.random.randrange(2, self.random.choice([60, len(copy)]))] ^= 0x24
            damaged.append(bytes(copy))
        results = self.parse_all([download(copy) for copy in damaged], as_warp=3)
        for copy, result in zip(damaged, results, strict=True):
            data, failed = unpack_until_error(copy)
            ours = b"".join(result.buffer("file.data"))
            self.assertEqual(ours[: len(data)], data)
            self.assertLessEqual(len(ours), len(data) + failed)
            self.assertEqual(result.problems, MALFORMED if failed else 0)

    def test_a_bomb_is_stopped_and_the_next_response_is_read(self):
        bomb = gzip.compress(bytes(20 << 20))
        for flow in download(bomb, b"gzip"), download(gzip.compress(bomb), b"gzip, gzip"):
            result = self.parse(*flow, server(response(b"next")))
            self.assertTrue(result.buffer("file.data") == [bytes(BODY_BYTES), b"next"])
            self.assertEqual(result.problems, BOMB)

    def test_a_run_of_empty_blocks_is_a_bomb(self):
        # Blocks that each define a code with only the end in it, and then end.
        empty = bytes.fromhex(
            "04c081000000000090ff6b100007020000000040feaf41"
            "001c080000000000f9bf060170200000000000e4ff1a"
        )
        self.assertEqual(zlib.decompressobj(-15).decompress(empty * 400), b"")
        self.assertEqual(self.parse(*download(empty * 400), as_warp=2).problems, BOMB)


if __name__ == "__main__":
    parsers.support.main()
