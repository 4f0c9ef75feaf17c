# SPDX-License-Identifier: BSD-3-Clause

"""Rule files: what loads, what is refused and how that is said, and what is a bad file."""

import gzip

from sensor import Case, numbered, support

GOOD = 'alert tcp any any -> any any (content:"a"; sid:%d;)\n'

REFUSED = {
    "lua:x.lua;": "keyword 'lua' is not supported",
    "content:a;": "between quotes",
    'content:"|4|";': "bad content",
    'content:"";': "bad content",
    'content:"abc"; depth:2;': "depth is shorter than its content",
    'content:"a"; depth:2; within:3;': "mixes offset or depth",
    'content:"a"; offset:nowhere;': "unknown variable",
    "nocase;": "nocase needs a content",
    'pcre:"/(/";': "pcre cannot be compiled",
    'pcre:"/a/J";': "unknown flag",
    "byte_test:4,>,1,0,dce;": "not supported with 'dce'",
    "byte_test:9,>,1,0;": "at most 8 bytes",
    "byte_jump:4;": "lacks a number",
    "ttl:300;": "out of range",
    "dsize:5<>6;": "empty range",
    "flow:sideways;": "not supported with 'sideways'",
    "flowbits:reset;": "flowbits takes",
    "itype:8;": "does not go with the rule's protocol",
    "http.uri;": "nothing is sought",
    'flow:to_client; http.uri; content:"a";': "opposite directions",
    'http.uri; content:"a"; tls.sni; content:"a";': "read from tls only",
    "threshold:type limit, count 1;": "needs type, track, count and seconds",
    'content:"a"; ' * 80: "too many conditions",
    "alert modbus any any -> any any ()": "protocol 'modbus' is not supported",
    "alert tcp $NOWHERE any -> any any ()": "give --var for 'NOWHERE'",
    "alert tcp any 70000 -> any any ()": "70000",
    "alert tcp !any any -> any any ()": "matches nothing",
    "alert tcp [1.2.3.4 any -> any any ()": "bad header",
    "alert tcp any any <- any any ()": "direction",
}


class Loading(Case):
    def check(self, *args, status=0):
        done = self.invoke("--check", *args, status=status)
        return done.stdout.decode() + done.stderr

    def test_each_refusal_has_its_place_sid_and_reason_and_the_rest_loads(self):
        self.file("a.rules", numbered(REFUSED) + GOOD % 999)
        said = self.check("--ids=a.rules")
        for line, reason in enumerate(REFUSED.values(), 1):
            self.assertRegex(said, f"a.rules:{line}: sid {line}: .*{reason}")
        self.assertRegex(said, rf"{len(REFUSED)} refused, by reason:\n.* 3  bad content\n")
        self.assertIn("ids: 1 rule loaded", said)
        self.assertRegex(self.check("--ids=a.rules", "--strict", status=2), r"\Aa.rules:1: sid 1: ")

    def test_rules_on_suricatas_own_events_pass_strict_in_one_line(self):
        rules = [
            "alert pkthdr any any -> any any (decode-event:ipv4.pkt_too_small;)",
            "stream-event:3whs_ack_in_wrong_dir;",
            "alert modbus any any -> any any (app-layer-event:modbus.invalid_length;)",
        ]
        self.file("a.rules", numbered(rules) + GOOD % 9)
        said = self.check("--ids=a.rules", "--strict")
        self.assertRegex(said, r"\Aids: 1 rule loaded\ncheck passed\n.*3 set aside.*\n\Z")

    def test_folders_gzip_and_rules_over_several_lines(self):
        self.file("set/a.rules", f"# off\n#{GOOD % 1}\n{GOOD % 2}".replace(" ", "\t"))
        self.file("set/b.rules.gz", gzip.compress((GOOD % 3).replace("(", "\\\r\n(").encode()))
        self.file("set/notes.txt", "no rules")
        self.file(
            "c.rules", 'alert http\n(\n  msg:"a (b); c";\n  http_uri;\n content:"/";\n sid:4;\n)\n'
        )
        self.assertIn("3 rules loaded", self.check("--strict", "--ids=set", "--ids=c.rules"))

    def test_a_cut_rule_does_not_take_the_next_with_it(self):
        self.file("a.rules", (GOOD % 1)[:-2] + "\n" + GOOD % 2 + GOOD % 2)
        said = self.check("--ids=a.rules")
        self.assertRegex(
            said, r"a.rules:1: sid 1: .*parenthesis(.*\n)+.*a.rules:3: sid 2: two rules"
        )
        self.assertIn("1 rule loaded", said)

    def test_bad_files_and_variables_end_the_run(self):
        self.file("a.rules", GOOD % 1)
        self.file("words.txt", "allow tcp from any to any\n")
        self.file("empty/readme", "")
        self.file("t.config", "\nthreshold gen_id 1, sig_id 1, type often\n")
        for arg, message in (
            ("--ids=missing.rules", "missing.rules: "),
            ("--ids=words.txt", "words.txt:1: no line is a rule"),
            ("--ids=empty", r"empty: no \*.rules"),
            ("--threshold=t.config", "t.config:2: a threshold's type"),
            ("--classification=words.txt", "words.txt:1: write 'config classification"),
            ("--var=HOME_NET=10.0.0.300", "--var HOME_NET: .*10.0.0.300"),
            ("--var=HOME_NET=$HOME_NET", "name itself"),
            ("--var=HOME_NET=any", "add --var EXTERNAL_NET=any"),
        ):
            self.assertRegex(self.check("--ids=a.rules", arg, status=2), message)

    def test_mangled_rules_are_loaded_or_refused(self):
        rng = support.seeded_random()
        options = [*REFUSED, "flowint:a,+,1;", "xbits:set,a,track ip_src;", "stream_size:both,>,1;"]
        options += ["byte_extract:1,0,v; byte_math:bytes 1,offset v,oper +,rvalue v,result w;"]
        options += ['file.data; xor:"0a"; content:"a|00|",within 5; base64_decode; base64_data;']
        lines = []
        for rule in numbered(rng.choices(options, k=5000)).splitlines():
            text = list(rule)
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(6, len(text))
                text[at : at + rng.randint(0, 4)] = rng.choice(["", *'";:,|![]$\\ -0('])
            lines.append("".join(text).rstrip("\\ "))
        self.file("a.rules", "\n".join(lines))
        self.assertRegex(self.check("--ids=a.rules"), r"\d+ rules loaded\ncheck passed")


support.main()
