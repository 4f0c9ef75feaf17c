# SPDX-License-Identifier: BSD-3-Clause

"""--chain against a model that takes each packet through its stages by hand."""

import json

import support

RULES = "default allow\ndrop udp from any to any port 1-2\ndrop tcp from any to any port 1-2\n"
STAGES = ["--filter", "not dst port 2 and not dst port 3", "--firewall", "rules.fw"]
DROPS = {"filter": {2, 3}, "firewall": {1, 2}}
CLASSES = {
    "tcp": lambda proto, sport: proto == 6,
    "udp": lambda proto, sport: proto == 17,
    "src port 7": lambda proto, sport: sport == 7,
    "(src port 8 or tcp)": lambda proto, sport: sport == 8 or proto == 6,
    None: lambda proto, sport: True,
}


def outcome(chains, proto, sport, dport):
    taken = (stages for stages, when in chains if CLASSES[when](proto, sport))
    stages = next(taken, ["filter", "firewall"])
    for stage in stages:
        if dport in DROPS[stage]:
            return "drop", stage
    return "forward", stages[-1] if stages else None


def chain_options(chains):
    for stages, when in chains:
        yield "--chain"
        yield ",".join(stages) + (f" if {when}" if when else "")


class Chains(support.Case):
    def setUp(self):
        super().setUp()
        self.file("rules.fw", RULES)

    def test_random_chains(self):
        rng = support.seeded_random()
        packets = [(rng.choice([6, 17]), rng.randint(7, 9), rng.randint(1, 4)) for _ in range(700)]
        make = {6: support.tcp_frame, 17: support.udp_frame}
        self.capture([make[proto](dport, sport=sport) for proto, sport, dport in packets])
        for schedule in ["none", "sort", "bins:64"] * 3:
            whens = rng.sample([when for when in CLASSES if when], rng.randint(1, 3))
            chains = [
                (rng.sample(list(DROPS), rng.randint(0, 2)), when)
                for when in whens + [None] * rng.randint(0, 1)
            ]
            with self.subTest(chains=chains):
                options = [*STAGES, *chain_options(chains), "--schedule", schedule]
                self.warpline("--read", "in.pcap", *options, "--trace", "trace")
                trace = support.read_json_lines(self.dir / "trace")
                self.assertEqual(
                    [(line["verdict"], line.get("stage")) for line in trace],
                    [outcome(chains, *packet) for packet in packets],
                )

    def test_a_stage_brings_what_it_needs_and_sees_only_its_packets(self):
        self.file("a.rules", 'alert udp any any -> any any (content:"bad"; sid:1;)\n')
        self.capture([support.udp_frame(port, b"bad") for port in (5, 6, 7)])
        chains = ["--chain", "ids if dst port 5", "--chain", "flow if dst port 6", "--chain", ""]
        done = self.warpline("--read", "in.pcap", "--ids", "a.rules", "--flows", *chains)
        events = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual(
            [(event["event_type"], event["dest_port"]) for event in events],
            [("alert", 5), ("flow", 5), ("flow", 6)],
        )

    def test_the_monitor_may_come_before_the_filter(self):
        self.capture([support.udp_frame(port) for port in (1, 2, 3, 4)])
        for chain, count in (("monitor,filter", 4), ("filter,monitor", 2)):
            self.warpline("--read", "in.pcap", *STAGES, "--monitor", "m.json", "--chain", chain)
            self.assertEqual(json.loads((self.dir / "m.json").read_text())["packets"], count)

    def test_the_profile_counts_a_stages_packets(self):
        self.capture([support.udp_frame(port) for port in (2, 4) * 32])
        options = ["--set", "batch.max_delay_us=1000000", "--profile"]
        done = self.warpline("--read", "in.pcap", *STAGES, *options)
        self.assertRegex(done.stderr, r"filter +run +1 +[\d.]+ +64.0 +100%")
        self.assertRegex(done.stderr, r"firewall +run +1 +[\d.]+ +32.0 +50%")

    @support.cpu_only
    def test_refusals(self):
        for chains, message in (
            (["filtre"], "'filtre', which is no stage: use filter"),
            (["ids"], "the ids stage, which is off"),
            (["l7,flow"], "puts l7 before flow, against what they need of each other: put flow"),
            (["monitor,l7 if tcp", "l7,monitor"], "puts monitor before .*another chain"),
            (["filter,filter"], "too often"),
            (["filter if"], "add a tcpdump expression"),
            (["filter if tpc port"], "tpc port"),
        ):
            with self.subTest(chains=chains):
                options = [word for chain in chains for word in ("--chain", chain)]
                stages = [*STAGES, "--l7", "--monitor", "m.json"]
                done = self.invoke("--check", *stages, *options, status=2)
                self.assertRegex(done.stderr, message)


if __name__ == "__main__":
    support.main()
