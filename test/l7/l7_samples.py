# SPDX-License-Identifier: BSD-3-Clause

"""How each built-in protocol begins, written from its specification and model-labelled.

A sample is a name and what the two sides say in turn, the client first; b"" is silence.
"""

import struct

HELLO = b"\x16\x03\x01\x00\x2d\x01\x00\x00\x29\x03\x03" + bytes(range(39))
SERVER_HELLO = b"\x16\x03\x03\x00\x2a\x02\x00\x00\x26\x03\x03" + bytes(range(36))
QUESTION = b"\x03www\x07example\x03org\0\0\x01\0\x01"
QUERY = b"\x9a\x31\x01\x00\0\x01\0\0\0\0\0\0" + QUESTION
ANSWER = b"\x9a\x31\x81\x83\0\x01\0\0\0\0\0\0" + QUESTION
KERBEROS = b"\x6a\x81\x9c\x30\x81\x99\xa1\x03\x02\x01\x05\xa2\x03\x02\x01\x0a"
NFS = struct.pack("!6I", 0x51F0A3C7, 0, 2, 100003, 3, 1) + bytes(16)
STUN = b"\0\x01\0\0\x21\x12\xa4\x42" + b"twelve bytes"
INVITE = b"INVITE sip:b@example.org SIP/2.0\r\n"
STREAM = b"<?xml version='1.0'?><stream:stream to='example.org' version='1.0'>"
PG_SSL = struct.pack("!II", 8, 80877103)
LDAP_TLS = b"\x30\x1d\x02\x01\x01\x77\x18\x80\x161.3.6.1.4.1.1466.20037"
NOISE = bytes((i * 167 + 201) % 256 for i in range(90))

TCP = [
    ("http", b"GET /a HTTP/1.1\r\nHost: a\r\n\r\n", b"HTTP/1.1 204 \r\n\r\n"),
    ("http", b"OPTIONS * HTTP/1.1\r\n\r\n"),
    ("http", b"PURGE /old HTTP/1.1\r\n\r\n"),
    ("http", NOISE, b"HTTP/1.0 400 Bad\r\n\r\n"),
    ("http2", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
    ("rtsp", b"OPTIONS rtsp://example.org/a RTSP/1.0\r\n\r\n"),
    ("sip", b"OPTIONS sip:example.org SIP/2.0\r\n"),
    ("tls", HELLO, SERVER_HELLO),
    ("tls", b"", SERVER_HELLO),
    ("ssh", b"", b"SSH-2.0-server\r\n", b"SSH-2.0-client\r\n"),
    ("smtp", b"", b"220 ftp.example.org ESMTP\r\n"),
    ("smtp", b"", b"220 ready\r\n", b"ehlo a\r\n", b"250 ok\r\n", HELLO),
    ("ftp", b"", b"220 ready\r\n", b"USER anonymous\r\n"),
    ("ftp", b"", b"220 An FTP server\r\n"),
    ("pop3", b"", b"+OK ready\r\n", b"USER a\r\n"),
    ("imap", b"", b"* OK ready\r\n", b"a1 LOGIN a b\r\n"),
    ("nntp", b"", b"200 news ready\r\n"),
    ("irc", b"USER a 0 * :A\r\n"),
    ("xmpp", STREAM),
    ("smb", b"\0\0\0\x44\xfeSMB\x40\0" + bytes(62)),
    ("dcerpc", b"\x05\0\x0b\x03\x10\0\0\0\x48\0\0\0"),
    ("rdp", b"\x03\0\0\x13\x0e\xe0\0\0\0\0\0\x01\0\x08\0\x03\0\0\0"),
    ("rfb", b"", b"RFB 003.008\n"),
    ("telnet", b"", b"\xff\xfd\x18\xff\xfd\x20"),
    ("mqtt", b"\x10\x0d\0\x04MQTT\x04\x02\0\x3c\0\x01a"),
    ("amqp", b"AMQP\0\0\x09\x01"),
    ("redis", b"*1\r\n$4\r\nPING\r\n"),
    ("mysql", b"", b"\x4a\0\0\0\x0a8.0.36\0"),
    ("pgsql", PG_SSL, b"N"),
    ("ldap", b"\x30\x0c\x02\x01\x01\x60\x07\x02\x01\x03\x04\0\x80\0"),
    ("krb5", b"\0\0\0\x9f" + KERBEROS),
    ("nfs", b"\x80\0\0\x28" + NFS),
    ("bgp", b"\xff" * 16 + b"\0\x13\x04"),
    ("bittorrent", b"\x13BitTorrent protocol" + bytes(48)),
    ("stun", STUN),
    ("dns", struct.pack("!H", len(QUERY)) + QUERY),
    (
        "tls",
        b"",
        b"220 a ESMTP\r\n",
        b"EHLO b\r\n",
        b"250 a\r\n",
        b"STARTTLS\r\n",
        b"220 \r\n",
        HELLO,
    ),
    ("tls", b"", b"220 ready\r\n", b"AUTH TLS\r\n", b"234 ok\r\n", HELLO),
    ("tls", b"", b"+OK\r\n", b"CAPA\r\n", b"+OK\r\n.\r\n", b"STLS\r\n", b"+OK\r\n", HELLO),
    (
        "tls",
        b"",
        b"* OK a\r\n",
        b"1 CAPABILITY\r\n",
        b"1 OK\r\n",
        b"2 STARTTLS\r\n",
        b"2 OK\r\n",
        HELLO,
    ),
    ("tls", b"CONNECT a:443 HTTP/1.1\r\nHost: a\r\n\r\n", b"HTTP/1.1 200 \r\n\r\n", HELLO),
    ("tls", STREAM, b"<features/>", b"<starttls xmlns='a'/>", b"<proceed/>", HELLO),
    ("tls", PG_SSL, b"S", HELLO),
    ("tls", LDAP_TLS, b"\x30\x0c", HELLO),
    ("smtp", b"", b"220 a\r\n", b"EHLO b\r\nSTARTTLS\r\n", b"454 no\r\n", b"MAIL FROM:<>\r\n"),
    ("failed", NOISE, NOISE),
    ("failed", b"GE"),
    ("failed", b"", b"220 ready\r\n"),
]

UDP = [
    ("dns", QUERY, ANSWER),
    ("dns", b"", ANSWER),
    ("dns", NOISE, b"", QUERY),
    ("nbns", b"\x12\x34\x01\x10\0\x01\0\0\0\0\0\0\x20" + b"EB" * 16 + b"\0\0\x20\0\x01"),
    ("dhcp", b"\x01\x01\x06\0abcd" + bytes(228) + b"\x63\x82\x53\x63\x35\x01\x01\xff"),
    ("quic", b"\xc3\0\0\0\x01\x08" + NOISE),
    ("dtls", b"\x16\xfe\xfd" + bytes(8) + b"\0\x5a" + NOISE),
    ("snmp", b"\x30\x26\x02\x01\x01\x04\x06public\xa0\x19"),
    ("krb5", KERBEROS),
    ("nfs", NFS),
    ("sip", INVITE),
    ("ssdp", b"M-SEARCH * HTTP/1.1\r\n\r\n"),
    ("stun", STUN),
    ("bittorrent-dht", b"d1:ad2:id20:" + NOISE[:20] + b"e1:q4:ping1:t2:aa1:y1:qe"),
    ("syslog", b"<13>1 - host app - - - hello"),
    ("wireguard", b"\x01\0\0\0" + (NOISE * 2)[:144]),
    ("ike", NOISE[:8] + bytes(8) + b"\x21\x20\x22\x08" + bytes(8)),
    ("tftp", b"\0\x01boot.img\0octet\0"),
    ("ntp", b"\x23" + bytes(39) + NOISE[:8]),
    ("failed", b"\x23" + bytes(39) + NOISE[:9]),
    ("failed", b"GET / HTTP/1.1\r\n\r\n"),
    ("failed", NOISE, NOISE, NOISE, NOISE, QUERY),
]
