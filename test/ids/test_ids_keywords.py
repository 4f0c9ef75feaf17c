# SPDX-License-Identifier: BSD-3-Clause

"""Each keyword on traffic that it must match and must not. Suricata is held to the same tables."""

import hashlib
import struct

from sensor import Case, support, wire
from wire import ACK, PSH, V4, V6

# Options, and whether they match.
PAYLOAD = b"\x00\x05Hello 0x1f 042 World\x02\x01ab-ab-abc aGlkZGVu!"
ON_PAYLOAD = {
    'content:"Hello";': True,
    'content:"hello";': False,
    'content:"hELLO"; nocase;': True,
    'content:"|00 05|He|6c6C|o"; startswith;': True,
    'content:"Hello"; offset:2; depth:5;': True,
    'content:"Hello"; depth:6;': False,
    'content:"Hello"; offset:3;': False,
    'content:"!"; endswith;': True,
    'content:"Vu"; endswith;': False,
    'content:"ab"; content:"c"; within:1;': True,
    'content:"World"; content:"Hello"; distance:0;': False,
    'content:"World"; content:"042"; distance:-9; within:3;': True,
    'content:"ab"; content:!"-"; within:1;': True,
    'content:"Hello"; content:!"World";': False,
    'content:"ab"; pcre:"/^c/R";': True,
    'pcre:"/ab./"; content:" aG"; within:3;': True,
    'pcre:"/(ab)-\\1-\\1(?=c)/";': True,
    'pcre:!"/w[a-z]+d/i";': False,
    "byte_test:2,=,5,0;": True,
    "byte_test:2,=,0x500,0,little;": True,
    "byte_test:1,!&,4,1;": False,
    "byte_test:1,=,2,2,bitmask 0x0c;": True,
    'content:"Hello "; byte_test:4,=,31,0,relative,string,hex;': True,
    'content:"1f "; byte_test:3,=,34,0,relative,string,oct;': True,
    'content:"1f "; byte_test:3,>,42,0,relative,string,dec;': False,
    "byte_test:4,>,0,1000;": False,
    'byte_jump:2,0; content:" 0x"; within:3;': True,
    'byte_jump:2,0,align; content:"1f"; within:2;': True,
    'byte_jump:2,0,from_beginning,multiplier 2,post_offset -2; content:"0x"; within:2;': True,
    'byte_jump:2,2; content:"a"; distance:0;': False,
    'byte_extract:2,0,size; content:"o"; within:size;': True,
    'byte_extract:1,1,at; content:"lo"; offset:at; depth:2;': True,
    'byte_extract:1,1,at; content:"He"; offset:at;': False,
    "byte_math:bytes 1,offset 1,oper +,rvalue 67,result h; byte_test:1,=,h,2;": True,
    'content:"Vu"; isdataat:1,relative;': True,
    'content:"Vu"; isdataat:!1,relative;': False,
    f"isdataat:{len(PAYLOAD) - 1};": True,
    f"isdataat:{len(PAYLOAD)};": False,
    'content:"abc "; base64_decode:bytes 8,relative; base64_data; content:"hidden";': True,
    'content:"abc "; base64_decode:bytes 4,relative; base64_data; content:"hidd";': False,
    f"dsize:{len(PAYLOAD)};": True,
    f"dsize:1<>{len(PAYLOAD)};": False,
    "ttl:>63; id:1; fragbits:!M;": True,
    "ttl:<64;": False,
    "ipopts:any;": False,
    "sameip;": False,
    "flow:to_server,not_established; dsize:>0;": True,
    "flow:to_client; dsize:>0;": False,
}

HEADERS = {
    "ip 10.0.0.0/8 any -> any any": True,
    "ip [10.0.0.0/8,!10.0.0.1] any -> any any": False,
    "ip ![10.0.0.2,192.0.2.0/24] any -> 10.0.0.2 any": True,
    "ip [192.0.2.1,[10.0.0.0/255.255.255.0]] any -> any any": True,
    "ip 10.0.0.0-10.0.0.1 any -> any any": True,
    "ip 2001:db8::/32 any -> any any": False,
    "ipv6 any any -> any any": False,
    "udp any 1024: -> any [1:10,!8]": True,
    "udp any :1023 -> any any": False,
    "udp any any -> any ![5,9]": False,
    "udp 10.0.0.2 9 -> any any": False,
    "udp 10.0.0.2 9 <> any any": True,
    "tcp any any -> any any": False,
}

REQUEST = (
    b"POST /a/../shop/%69tem?q=1+2 HTTP/1.1\r\nHost: WWW.Example.org\r\n"
    b"User-Agent: Some  Agent\r\nCookie: id=7\r\nContent-Length: 11\r\n\r\nuser=a%20b&"
)
RESPONSE = b"HTTP/1.1 404 Gone\r\nServer: tiny\r\nContent-Length: 9\r\n\r\n<b>no</b>"
ON_HTTP = {
    'http.uri; content:"/shop/item"; startswith;': True,
    'content:"%69"; http_uri;': False,
    'content:"%69"; http_raw_uri; content:"POST"; http_method;': True,
    'uricontent:"item"; pcre:"/^\\?q=/UR"; urilen:>10;': True,
    'content:"shop"; http_uri; content:"Cookie|3a| id";': True,
    'content:"shop"; http_uri; content:"user=a";': True,
    'content:"id=7"; http_header;': False,
    'http.host; content:"www.example.org"; bsize:15;': True,
    'http.host; dotprefix; content:".www.example.org";': True,
    'http.host; bsize:14; content:"example";': False,
    'http.user_agent; strip_whitespace; content:"SomeAgent";': True,
    'http.user_agent; compress_whitespace; content:"Some Agent";': True,
    'http.user_agent; to_lowercase; content:"some  agent";': True,
    'http.method; xor:"01"; content:"QNRU";': True,
    f'http.method; to_md5; content:"|{hashlib.md5(b"POST").hexdigest()}|";': True,
    f'http.method; to_sha256; content:"|{hashlib.sha256(b"POST").hexdigest()}|";': True,
    'http.request_body; url_decode; content:"a b&";': True,
    'http.method; content:"POST"; http.request_body; content:"user";': True,
    'http.method; content:"GET"; http.request_body; content:"user";': False,
    "http.content_len; byte_test:0,=,11,0,string,dec;": True,
    'http.stat_code; content:"404"; file.data; content:"<b>"; depth:3;': True,
    'flow:to_client; file.data; content:"no"; isdataat:!5,relative;': True,
    'flow:to_client; file.data; content:"Server";': False,
    "flags:S;": True,
    "flags:SF+;": False,
    "flags:A+; tcp.window:65535; seq:500000;": True,
    'flow:established,to_server; content:"POST"; depth:4; stream_size:server,<,2;': True,
    'content:"Gone"; app-layer-protocol:http;': True,
    'content:"POST"; flowbits:set,posted; flowint:posts,+,2;': True,
    'content:"Gone"; flowbits:isset,other|posted; flowint:posts,==,2;': True,
    'content:"Gone"; flowbits:isnotset,posted;': False,
    'content:"Gone"; flowbits:isset,never;': False,
}

SNORT3 = {
    'alert http (http_uri; content:"/SHOP",depth 5,nocase; content:"item",within 5;)': True,
    'alert http (http_uri; content:"/shop"; http_method; content:"GET";)': False,
    'alert http (http_header:field user-agent; content:"Agent"; bufferlen:5<=>11;)': True,
    'alert tcp any any -> any 1 (http_client_body; content:"user"; service:http;)': True,
    'alert tcp any any -> any 80 (content:"POST"; service:smtp;)': False,
    'alert tcp any any -> any 80 (http_uri; content:"q="; pkt_data; content:"Ho",offset 5;)': True,
}


def tables():
    rules = {f"alert udp any any -> any 9 ({options})": m for options, m in ON_PAYLOAD.items()}
    rules |= {f"alert {header} (dsize:{len(PAYLOAD)};)": m for header, m in HEADERS.items()}
    rules |= {f"alert tcp any any <> any 80 ({options})": m for options, m in ON_HTTP.items()}
    rules["alert icmp 2001:db8::1 any -> any any (itype:128; icode:0; icmp_id:7; icmp_seq:1;)"] = (
        True
    )
    rules["alert icmp any any -> any any (icmp_id:8;)"] = False
    web = wire.Connection(hosts=("192.0.2.8", "192.0.2.9"))
    frames = [wire.udp(V4, (1024, 9), PAYLOAD), wire.echo(V6, 7), *web.open()]
    frames += [web.send(0, REQUEST, PSH | ACK), web.send(1), web.send(1, RESPONSE, PSH | ACK)]
    return rules, frames + web.close()


def random_contents(rng):
    """Contents as (text, negated, relative, offset, limit), over so few letters that they recur."""
    contents = []
    for index in range(rng.randint(1, 4)):
        text = bytes(rng.choices(b"abc", k=rng.randint(1, 3)))
        relative = index > 0 and rng.random() < 0.8
        offset = rng.choice([0, 0, rng.randint(-3 if relative else 0, 6)])
        limit = rng.choice([None, len(text) + rng.randint(0, 4)])
        contents.append((text, index > 0 and rng.random() < 0.25, relative, offset, limit))
    return contents


def rule_of(contents):
    options = ""
    for text, negated, relative, offset, limit in contents:
        start, end = ("distance", "within") if relative else ("offset", "depth")
        options += f'content:{"!" * negated}"{text.decode()}"; {start}:{offset}; '
        options += f"{end}:{limit}; " if limit else ""
    return f"alert udp any any -> any any ({options})"


def naive_match(contents, data, cursor=0):
    """Try every place of every content."""
    if not contents:
        return True
    (text, negated, relative, offset, limit), *rest = contents
    start = offset + cursor * relative
    end = min(start + limit, len(data)) if limit else len(data)
    places = [at for at in range(max(start, 0), end - len(text) + 1) if data.startswith(text, at)]
    if negated:
        return not places and naive_match(rest, data, cursor)
    return any(naive_match(rest, data, at + len(text)) for at in places)


class Keywords(Case):
    def check(self, rules, alerts):
        fired = {alert["sid"] for alert in alerts}
        wrong = [
            rule for sid, (rule, fires) in enumerate(rules.items(), 1) if (sid in fired) != fires
        ]
        self.assertEqual(wrong, [])

    def test_the_tables(self):
        rules, frames = tables()
        self.check(rules | SNORT3, self.alerts(rules | SNORT3, frames))

    @support.cpu_only
    @support.needs_tools("suricata")
    def test_suricata_agrees_with_the_tables(self):
        rules, frames = tables()
        self.check(rules, self.suricata(rules, frames))

    def test_backtracking_finds_what_trying_everything_does(self):
        rng = support.seeded_random()
        programs = [random_contents(rng) for _ in range(700)]
        payloads = [bytes(rng.choices(b"abc", k=rng.randint(1, 24))) for _ in range(60)]
        payloads += [bytes(rng.choices(b"abc-", [1, 1, 1, 40], k=700)) for _ in range(10)]
        frames = [wire.udp(V4, (port, 9), data) for port, data in enumerate(payloads, 1000)]
        found = {(a["src_port"], a["sid"]) for a in self.alerts(map(rule_of, programs), frames)}
        expected = {
            (port, sid)
            for port, data in enumerate(payloads, 1000)
            for sid, contents in enumerate(programs, 1)
            if naive_match(contents, data)
        }
        wrong = [(payloads[p - 1000], rule_of(programs[s - 1])) for p, s in found ^ expected]
        self.assertEqual(wrong[:3], [])
        self.assertGreater(len(expected), 5000)

    def test_bytes_behind_udps_own_length_are_not_payload(self):
        datagram = wire.udp(V4, (1024, 9), b"abc")
        frames = [datagram._replace(payload=datagram.payload + b"pad")]
        options = 'content:"c"; endswith;', 'content:!"pad";', "dsize:3;", 'content:"pad";'
        rules = [f"alert udp any any -> any any ({option})" for option in options]
        self.assertEqual([a["sid"] for a in self.alerts(rules, frames)], [1, 2, 3])

    def test_the_completing_fragment_has_its_own_offset_and_the_datagrams(self):
        frames = [*map(wire.frame, wire.udp(V4, (1, 2), b"x" * 40).fragments(24)), wire.echo(V6, 1)]
        rules = [f"alert ip any any -> any any (fragoffset:{n};)" for n in ("0", ">0", "3", "4")]
        found = [(a["pcap_cnt"], a["sid"]) for a in self.alerts(rules, frames)]
        self.assertEqual(found, [(1, 1), (2, 1), (2, 2), (2, 3)])

    def test_a_dns_name_over_udp_and_tcp(self):
        query = struct.pack("!6H", 1, 256, 1, 0, 0, 0) + b"\3www\3bad\4test\0\0\1\0\1"
        talk = wire.Connection(server_port=53).talk(struct.pack("!H", len(query)) + query, b"")
        rules = [
            f'alert dns (dns.query; dotprefix; content:".{name}.test"; endswith;)'
            for name in ("bad", "ad")
        ]
        alerts = self.alerts(rules, [wire.udp(V4, (1024, 53), query), *talk])
        found = [(a["sid"], a["proto"], a["dns"]["query"][0]["rrname"]) for a in alerts]
        self.assertEqual(found, [(1, "UDP", "www.bad.test"), (1, "TCP", "www.bad.test")])

    def test_an_old_keyword_that_holds_its_content(self):
        frames = wire.Connection(server_port=22).talk(b"SSH-2.0-PuTTY_1\r\n", b"SSH-2.0-x\r\n")
        rules = [f'ssh.softwareversion:"{name}";' for name in ("PuTTY", "TTY")]
        self.assertEqual([a["sid"] for a in self.alerts(rules, frames)], [1])

    def test_many_listed_addresses(self):
        listed = [f"{1 + i % 200}.{i // 200}.0.{i % 7}" for i in range(3000)]
        rules = [f"alert ip [{','.join(listed[i::30])}] any -> any any ()" for i in range(30)]
        rules.append("alert ip [2001:db8::1,2001:db8::9,192.0.2.1] any -> any any ()")
        senders = [listed[0], listed[1234], "1.0.0.1", "201.0.0.0"]
        frames = [wire.udp((host, V4[1]), (1, 2)) for host in senders for _ in range(2)]
        frames += [
            wire.udp(hosts, (1, 2))
            for hosts in (V6[::-1], ("32.1.13.184", V4[1]), ("2001:db8::9", V6[0]))
        ]
        found = [(a["pcap_cnt"], a["sid"]) for a in self.alerts(rules, frames)]
        self.assertEqual(found, [(1, 1), (3, 1 + 1234 % 30), (11, 31)])


if __name__ == "__main__":
    support.main()
