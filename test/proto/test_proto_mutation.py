# SPDX-License-Identifier: BSD-3-Clause

"""Damaged flows: the parsers end, free their blocks, print valid JSON, and ignore the cutting.

Build with AddressSanitizer for the rest. WARPLINE_TEST_ROUNDS makes the test longer.
"""

import os

import parsers
import samples

ROUNDS = int(os.environ.get("WARPLINE_TEST_ROUNDS", "1"))
PIECES = [b"\r\n", b"\n", b"\r", b" ", b":", b"%", b"/../", b"\0", b"\xff", b"\xc0", b"HTTP/", b"0"]


def mutate(random, flow):
    flow = list(flow)
    for _ in range(random.choice([1, 1, 2, 8])):
        which = random.randrange(len(flow))
        data, gap = bytearray(flow[which].data), flow[which].gap
        at = random.randint(0, min(len(data), random.choice([30, 200, 9999])))
        kind = random.randrange(7)
        if kind < 2:
            data[at : at + 1] = random.randbytes(1)
        elif kind == 2:
            data[at : at + random.randint(0, 1)] = random.choice(PIECES) * random.choice([1, 1, 90])
        elif kind == 3:
            del data[at : at + random.choice([1, 5, 9999])]
        elif kind == 4:
            data[at:at] = data[at : at + random.randint(1, 40)] * random.randint(1, 30)
        elif kind == 5:
            data[at : at + 1] = bytes([sum(data[at : at + 1], random.choice([1, 255])) % 256])
        elif not flow[which].flags & parsers.DATAGRAM:
            lost = random.choice([1, 20, 3000])
            flow.insert(which + 1, flow[which]._replace(data=bytes(data[at + lost :]), gap=lost))
            del data[at:]
        flow[which] = flow[which]._replace(data=bytes(data), gap=gap)
    return flow


class Mutation(parsers.Case):
    def test_the_samples_are_well_formed(self):
        for result in self.parse_all(samples.one_of_each(self.random)):
            self.assertTrue(result.units)
            self.assertEqual(result.problems, 0)

    def test_damaged_flows(self):
        for _ in range(ROUNDS):
            flows = [mutate(self.random, f) for f in samples.one_of_each(self.random) * 50]
            results = self.parse_all(flows, as_warp=5, body_bytes=2000)
            self.assertTrue(any(result.problems & parsers.MALFORMED for result in results))
            pieces = [parsers.recut(flow, lambda: self.random.randint(1, 300)) for flow in flows]
            parsers.play(pieces, eager=True, body_bytes=2000)
            parsers.play(pieces, heap_bytes=self.random.randint(0, 16000), body_bytes=2000)


if __name__ == "__main__":
    parsers.support.main()
