# SPDX-License-Identifier: BSD-3-Clause

"""The seeds of the file formats, and the files that targets load for themselves."""

import gzip
import struct

import seed_frames
import test_ids_keywords
from ipsec_support import GCM, NULL, key_text, mode_text, support
from seed_frames import parts

FIREWALL = """\
allow established
drop tcp from 10.0.0.0/8 port 1-9,23 to any port 23 # a comment
drop app ssh
allow udp from 2001:db8::/32 to 2001:db8::2 port 53 app dns
drop 47 from 192.0.2.1 \\
  to 198.51.100.0/24
default allow
"""
PATTERNS = [
    "beacon\n^hello [0-9]+\\x0d\\x0a\n",
    "# note\nweb\n^(get|post) [[:print:]]{1,9}.*http/1\\.[01]$\n",
    "own\nx\nuserspace pattern=a+(b|c)?[^d]\nuserspace flags=REG_EXTENDED REG_NEWLINE REG_ICASE\n",
]
L2 = "02:00:00:00:00:01 0\n02-00-00-00-00-02 1 # here\n0200.0000.0003\t2\n"
OPENFLOW = """\
tcp,tp_dst=80,actions=mod_nw_src:10.9.9.9,mod_tp_dst:8080,dec_ttl,mod_vlan_vid:4,output:3,4
udp6,actions=set_field:2001:db8::9->ipv6_dst,mod_tp_src:9,mod_nw_tos:4,flood
priority=9,sctp,actions=mod_tp_src:9,strip_vlan,in_port
priority=8,icmp6,actions=set_field:1->icmpv6_type,push_vlan:0x88a8,2
priority=7,arp,actions=set_field:10.0.0.9->arp_spa,mod_dl_src:02:00:00:00:00:09,all
priority=0,actions=NORMAL
"""
OPENFLOW_EDITS = [
    "add check_overlap,idle_timeout=1,ip,nw_frag=later,actions=load:3->NXM_OF_IP_SRC[0..7]",
    "modify_strict priority=0,reset_counts,actions=CONTROLLER",
    "delete cookie=0/0xff,out_port=3",
]
STATEFUL_RULES = [
    'drop tcp any any -> any any (content:"Gone"; xbits:set,bad,track ip_pair,expire 9;)',
    "alert ip any any -> any any (xbits:isset,bad,track ip_src; hostbits:toggle,h; ip_proto:!6;)",
    "alert udp any any -> any any (threshold:type both,track by_src,count 2,seconds 9; tos:0;)",
    "pass icmp $HOME_NET any -> !$DNS_SERVERS any (itype:3; fragoffset:<9; target:src_ip;)",
    "alert tcp any any -> any 80 (tcp.mss:>9; detection_filter:track by_dst,count 1,seconds 5;)",
    'alert tls any any -> any any (tls.cert_subject; content:"CN="; tls.version:1.2; priority:2;)',
    'alert tls any any -> any any (ja3.hash; to_uppercase; content:"A"; ssl_state:client_hello;)',
    'alert ssh any any -> any any (ssh.software; content:"Client"; metadata:a b, c d; gid:2;)',
    'alert smtp any any -> any any (file.name; content:".bin"; file.data; to_sha1; bsize:20;)',
    'alert dns any any -> any any (msg:"a\\"\\;"; dns.query; content:"example"; fast_pattern:1,4;)',
    'alert http any any -> any any (http.header_names; header_lowercase; content:"host"; rev:2;)',
]
FEW_RULES = [
    'alert udp any any -> any any (msg:"a"; dsize:>0; classtype:mine;)',
    "alert ip any any -> any any (ttl:64; classtype:trojan-activity;)",
]
THRESHOLDS = """\
suppress gen_id 1, sig_id 1, track by_src, ip [10.0.0.0/8,!10.0.0.9,$HOME_NET] # noisy
threshold gen_id 0, sig_id 0, type limit, track by_both, count 1, seconds 60
event_filter gen_id 1, sig_id 2, type both, track by_dst, count 2, seconds 60
"""
CLASSES = '# note\nconfig classification: mine,A "name", with a comma,2\n'
FILTERS = [
    "tcp port 80 and not (src net 10.0.0.0/8 or ip6)",
    "vlan 40 and ip6[6] = 6 or arp",
    "udp[8:4] * 3 % 7 >> 1 != len - ip[0] & 15 ^ 2 / ip[1]",
    "ether dst 02:00:00:00:00:02 or portrange 1-99 or ip6 protochain 17",
]
CHAINS = [["firewall,flow if tcp", "filter, IDS,monitor"], ["ipsec,l2,ipsec if(udp)", "", "l7"]]
INI = """\
[warpline]
engine = cpu ; a comment
var = "HOME_NET=[10.0.0.0/8]"
portlist = 0,2-3
portmask = 0x3
eth-peer = 0,02:00:00:00:00:01
event-types = alert,dns
ips = yes
schedule = bins:\\
  64
"""


def numbered(rules, first=1):
    return "".join(f"{rule[:-1]} sid:{sid};)\n" for sid, rule in enumerate(rules, first))


def keyword_rules():
    return [*test_ids_keywords.tables()[0], *test_ids_keywords.SNORT3, *STATEFUL_RULES]


def gateway():
    """A list of files, each with an SA in both directions and its policies."""
    cbc = f"cipher_algo aes-128-cbc cipher_key {key_text(range(16))}"
    ctr = f"cipher_algo aes-256-ctr cipher_key {key_text(range(36))}"
    sha1 = f"auth_algo sha1-hmac auth_key {key_text(range(20))}"
    sha256 = f"auth_algo sha256-hmac auth_key {key_text(range(32))}"
    plain = [(NULL, 4, ""), (NULL, 6, ""), (NULL, 0, ""), (NULL, 4, "udp-encap")]
    plain += [(f"{cbc} auth_algo null", 4, "")]
    authentic = [(GCM, 4, "esn 4294967290"), (GCM, 0, "soft_packets 3"), (GCM, 4, "udp-encap")]
    authentic += [
        (f"{cbc} {sha1}", 6, ""),
        (f"{ctr} {sha256}", 4, "esn"),
        (f"{cbc} {sha256}", 0, ""),
    ]
    spis = [*seed_frames.PLAIN_SPIS, *seed_frames.AUTHENTIC_SPIS]
    return [
        "".join(
            f"sp ipv4 {way} esp protect {spi} pri 2 dport {spi}:{spi}\n"
            f"sp ipv6 {way} esp protect {spi} pri 2 dport {spi}:{spi}\n"
            f"sa {way} {spi} {algorithms} {mode_text(outer)} {options}\n"
            for way in ("in", "out")
        )
        for spi, (algorithms, outer, options) in zip(spis, plain + authentic, strict=True)
    ]


def captures():
    frames = seed_frames.assortment()[:2]
    for order in "<>":

        def block(kind, layout, *fields, rest=b"", order=order):
            body = struct.pack(order + layout, *fields) + rest + bytes(-len(rest) % 4)
            size = struct.pack(order + "I", 12 + len(body))
            return struct.pack(order + "I", kind) + size + body + size

        for magic, extra in (0xA1B2C3D4, 0), (0xA1B23C4D, 0), (0xA1B2CD34, 8):
            yield struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, 65535, 1) + b"".join(
                struct.pack(order + "IIII", 9, 9, len(f), len(f)) + bytes(extra) + f for f in frames
            )
        options = struct.pack(order + "HHB3xHHqHHB3xI", 9, 1, 0x8A, 14, 8, -5, 13, 1, 4, 0)
        frame, size = frames[0], len(frames[0])
        yield 2 * b"".join(
            [
                block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1),
                block(1, "HHI", 1, 0, 0, rest=options),
                block(6, "IIIII", 0, 1, 2, size, size, rest=frame),
                block(3, "I", size, rest=frame),
                block(2, "HHIIII", 0, 0, 1, 2, size, size, rest=frame),
                block(5, "III", 0, 1, 2),
            ]
        )


def shipped(*patterns):
    return [path.read_bytes() for p in patterns for path in sorted(support.ROOT.glob(p))]


def by_format(flows):
    rules = keyword_rules()
    routes = (
        "rt ipv4 dst 0.0.0.0/0 port 1\nrt ipv6 dst ::/0 port 0\nneigh port 1 02:00:00:00:00:01\n"
    )
    rekey = [f"sa out 0x99 for 16 {GCM} mode transport hard_bytes 9", "delete sa out 16"]
    rekey += ["delete sp ipv4 in esp protect 16 pri 2 dport 16:16", "sp ipv6 out esp discard"]
    files = list(captures())
    return {
        "capture": [*files, *(gzip.compress(file, mtime=0) for file in files[2:4])],
        "ini": [INI, *shipped("config/*.ini")],
        "firewall": [FIREWALL, gzip.compress(FIREWALL.encode(), mtime=0), *shipped("config/*.fw")],
        "rules": [numbered(rules[at : at + 2]) for at in range(0, len(rules), 2)],
        "threshold": [THRESHOLDS],
        "classification": [CLASSES],
        "patterns": PATTERNS,
        "ipsec": [*gateway(), parts([gateway()[5] + routes, *rekey]), *shipped("config/*.ipsec")],
        "openflow": [
            parts([OPENFLOW, *OPENFLOW_EDITS]),
            *(flows.table(3, i % 2) for i in range(30)),
            *shipped("config/*.flows"),
        ],
        "l2": [parts([L2, "add 02:00:00:00:00:09 3", "delete 02:00:00:00:00:01"])],
        "filter": FILTERS,
        "chains": list(map(parts, CHAINS)),
    }


def setup():
    return {
        "firewall": FIREWALL,
        "patterns": PATTERNS[1],
        "rules": numbered(keyword_rules()),
        "few-rules": numbered(FEW_RULES),
        "l2": L2,
        "openflow": OPENFLOW,
        "ipsec": "".join(gateway()) + "sp ipv4 out esp bypass\nsp ipv4 in esp bypass\n",
        "frames": seed_frames.framed(seed_frames.assortment()),
        "talks": seed_frames.framed(seed_frames.talks()),
    }
