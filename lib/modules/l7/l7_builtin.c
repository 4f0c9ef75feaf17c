/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each pattern is the shortest opening that tells its protocol from the others, since a thread
 * takes a memory access for each byte until all have matched or failed. On TCP the first to match
 * wins. Within a datagram, and in a tie, the one that stands first here does.
 *
 * A port appears only where the bytes cannot decide: multicast DNS and LLMNR have the format of
 * DNS, and on port 53 an odd header must not hide a query from the rules.
 */
#include "l7_builtin.h"

#define TCP(name, pattern)                                                                         \
	{                                                                                          \
		name, 6, 0, false, pattern                                                         \
	}
#define UDP(name, pattern)                                                                         \
	{                                                                                          \
		name, 17, 0, false, pattern                                                        \
	}
#define TCP_PORT(name, port, pattern)                                                              \
	{                                                                                          \
		name, 6, port, false, pattern                                                      \
	}
#define UDP_PORT(name, port, pattern)                                                              \
	{                                                                                          \
		name, 17, port, false, pattern                                                     \
	}
/* What a client says before it turns to TLS. */
#define UPGRADE(request)                                                                           \
	{                                                                                          \
		"tls", 6, 0, true, "(?:" request ")" TLS_RECORD "\\x01"                            \
	}

#define LINE "[^\\n]*\\n"
#define TLS_RECORD "\\x16\\x03[\\0-\\x04][\\0-\\x48]."
#define BER_LENGTH "(?:[\\0-\\x7f]|\\x81.|\\x82..|\\x84\\0\\0..)"
#define KERBEROS                                                                                   \
	"[\\x6a-\\x6d\\x7e]" BER_LENGTH "\\x30" BER_LENGTH "[\\xa0\\xa1]\\x03\\x02\\x01\\x05"
#define LDAP_MESSAGE "\\x30" BER_LENGTH "\\x02(?:\\x01.|\\x02..|\\x03...|\\x04....)"
#define RPC_CALL "....\\0\\0\\0\\0\\0\\0\\0\\x02\\0\\x01\\x86"
#define STUN "[\\0\\x01][\\x01-\\x1f][\\0-\\x05].\\x21\\x12\\xa4\\x42"

/* RFC 1035, 4.1: a query, notification or update with one question, or the response to one. */
#define DNS_QUERY                                                                                  \
	"[\\0\\x01\\x20\\x24\\x28][\\0\\x10\\x20\\x30]\\0\\x01\\0[\\0-\\x08]\\0[\\0-\\x20]"
#define DNS_RESPONSE "[\\x80-\\x87\\xa0-\\xaf][\\0-\\x3f\\x80-\\xbf]\\0\\x01\\0.\\0."
#define DNS                                                                                        \
	".."                                                                                       \
	"(?:" DNS_QUERY "|" DNS_RESPONSE ")\\0[\\0-\\x40][\\0-\\x3f]"
#define DNS_LOOSELY "....\\0"

#define HTTP_METHODS                                                                               \
	"GET|PUT|POST|HEAD|TRACE|CONNECT|DELETE|PATCH|PROPFIND|PROPPATCH|MKCOL|COPY|MOVE|LOCK|"    \
	"UNLOCK|CHECKOUT|UNCHECKOUT|CHECKIN|UPDATE|LABEL|REPORT|MKWORKSPACE|MKACTIVITY|"           \
	"BASELINE-CONTROL|MERGE|VERSION-CONTROL"
#define SIP                                                                                        \
	"(?:INVITE|ACK|BYE|CANCEL|OPTIONS|REGISTER|PRACK|SUBSCRIBE|NOTIFY|PUBLISH|INFO|REFER|"     \
	"MESSAGE|UPDATE) (?:sips?|tel):|SIP/2\\.0 "
#define IMAP_TAG "[A-Za-z0-9.]+ "

const struct wpl_l7_builtin wpl_l7_builtins[] = {
	TCP("http2", "PRI \\* HTTP/2"),
	TCP("rtsp", "(?:OPTIONS|DESCRIBE|SETUP|PLAY|ANNOUNCE) (?:rtsp|\\* RTSP/)|RTSP/[12]\\.0 "),
	TCP("sip", SIP),
	TCP("http", "(?i:" HTTP_METHODS ")[ \\t]|(?i:OPTIONS)[ \\t](?:[^rst*]|\\* H)|HTTP/[01]\\.|"
                    "(?:\\r?\\n)?[A-Z_-]{2,} /[^ \\n]* HTTP/1\\."),
	/* A hello, an alert or application data; or a hello in the format of SSL 2. */
	TCP("tls", TLS_RECORD
            "[\\x01\\x02]|\\x15\\x03[\\0-\\x03]\\0\\x02|\\x17\\x03[\\0-\\x03][\\0-\\x48]|"
            "[\\x80-\\x83].\\x01(?:\\0\\x02|\\x03[\\0-\\x03])"),
	TCP_PORT("tls", 443, "[\\x14-\\x17]\\x03[\\0-\\x04]"),
	TCP("ssh", "SSH-"),
	/* A greeting that says neither is left to the client's first command. */
	TCP("smtp", "(?i)(?:EHLO|HELO)[ \\r\\n]|MAIL FROM:|220[ -][^\\n]* E?SMTP"),
	TCP("ftp",
            "(?i)USER [^ \\n]*(?:\\n| [^0-9*])|(?:PASS|PORT) |FEAT|SYST\\r|AUTH (?:TLS|SSL|GSS)|"
            "OPTS UTF8|220[ -](?:\\(|[^\\n]*FTPd?[ )\\]\\r][^\\n]*\\n|[^\\n]*FTP\\r?\\n)"),
	TCP("pop3", "\\+OK[ \\r]|(?i:CAPA|STLS)\\r\\n"),
	TCP("imap", "(?i)\\* (?:OK|PREAUTH) |" IMAP_TAG "(?:CAPABILITY\\r|STARTTLS\\r|LOGIN )"),
	TCP("nntp", "(?i)20[01] [^\\n]*(?:NNTP|NNRP|news)|MODE READER\\r|AUTHINFO USER "),
	TCP("irc", "NICK [A-Za-z\\[\\]_]|CAP LS|USER [^ \\n]+ [0-9*] "),
	TCP("xmpp", "(?:<\\?xml [^>]*>\\s*)?<stream:stream\\s"),
	/* A message of SMB 1, 2 or 3, or the NetBIOS session request that precedes one. */
	TCP("smb", "\\0...[\\xfc-\\xff]SMB|\\x81\\0\\0.\\x20[A-P]{4}"),
	TCP("dcerpc", "\\x05[\\0\\x01][\\0\\x02\\x0b\\x0c\\x0e].[\\0\\x10]\\0\\0\\0"),
	TCP("rdp", "\\x03\\0[\\0\\x01]..\\xe0\\0\\0\\0\\0\\0(?:Cookie: |\\x01.\\x08\\0)"),
	TCP_PORT("rdp", 3389, "\\x03\\0...[\\xd0\\xe0]"),
	TCP("rfb", "RFB 00\\d\\."),
	TCP("telnet", "\\xff[\\xfb-\\xfe][\\0-\\x31]\\xff[\\xfa-\\xfe]"),
	TCP_PORT("telnet", 23, "\\xff[\\xfb-\\xfe]"),
	TCP("mqtt", "\\x10[\\x80-\\xff]{0,3}[\\0-\\x7f]\\0(?:\\x04MQTT|\\x06MQIsdp)"),
	TCP_PORT("mqtt", 1883,
                 "\\x20\\x02[\\0\\x01]|[\\x30-\\x3d\\x82][\\x80-\\xff]{0,3}[\\0-\\x7f]\\0"),
	TCP("amqp", "AMQP[\\0-\\x03]"),
	TCP("redis", "\\*[1-9]\\d?\\r\\n\\$\\d"),
	TCP("mysql", ".\\0\\0\\0\\x0a\\d\\d?\\.\\d"),
	TCP("pgsql", "\\0\\0(?:\\0\\x08\\x04\\xd2\\x16[\\x2f\\x30]|[\\0-\\x03].\\0\\x03\\0[\\0-"
                     "\\x02][a-z])"),
	TCP("ldap", LDAP_MESSAGE "[\\x60\\x63\\x77]"),
	TCP("krb5", "\\0\\0.." KERBEROS),
	TCP("nfs", "\\x80..." RPC_CALL "\\xa3"),
	TCP("bgp", "\\xff{16}..[\\x01-\\x05]"),
	TCP("bittorrent", "\\x13BitTorrent p"),
	TCP("stun", STUN),
	TCP("dns", ".." DNS),
	TCP_PORT("dns", 53, ".." DNS_LOOSELY),

	UPGRADE("(?i:(?:(?:EHLO|HELO|NOOP|RSET|HELP)" LINE ")*STARTTLS)\\r?\\n"),
	UPGRADE("(?i:(?:(?:FEAT|SYST|OPTS|HOST|CLNT|AUTH|USER)" LINE ")*AUTH (?:TLS|SSL))" LINE),
	UPGRADE("(?i:(?:(?:CAPA|AUTH)" LINE ")*STLS)\\r?\\n"),
	UPGRADE("(?i:(?:" IMAP_TAG "(?:CAPABILITY|NOOP|ID )" LINE ")*" IMAP_TAG "STARTTLS)\\r?\\n"),
	UPGRADE("(?:CONNECT " LINE "(?:[^\\r\\n]" LINE ")*\\r?\\n)+"),
	UPGRADE("(?:<\\?xml [^>]*>\\s*)?<stream:stream[^>]*>\\s*<starttls[^>]*>\\s*"),
	UPGRADE("\\0\\0\\0\\x08\\x04\\xd2\\x16\\x2f"),
	UPGRADE(LDAP_MESSAGE "\\x77" BER_LENGTH "\\x80\\x161\\.3\\.6\\.1\\.4\\.1\\.1466\\.20037"),

	/* Without the cookie it is BOOTP. */
	UDP("dhcp",
            "[\\x01\\x02][\\x01-\\x20][\\0-\\x10][\\0-\\x10]......[\\0\\x80]\\0.{224}c\\x82Sc"),
	UDP("nbns", "..[\\0\\x01\\x28-\\x31\\x40\\x84\\x85\\xad].\\0[\\0\\x01]\\0[\\0\\x01]"
                    "\\0\\0\\0[\\0\\x01]"
                    "\\x20[A-P]{32}"),
	UDP_PORT("dns", 53, DNS),
	UDP_PORT("mdns", 5353, DNS_LOOSELY),
	UDP_PORT("llmnr", 5355, DNS_LOOSELY),
	UDP("dns", DNS),
	/* A long header of version 1, 2, a draft or Google's; or Google's older public header. */
	UDP("quic",
            "[\\x80-\\xff](?:\\0\\0\\0\\x01|\\x6b\\x33\\x43\\xcf|\\xff\\0\\0.|\\xfa\\xce\\xb0.|"
            "[QT]0\\d\\d)[\\0-\\x14\\x50]|[\\x09\\x0d].{8}Q0\\d\\d"),
	UDP_PORT("quic", 443, "[\\x0c\\x1c\\x2c\\x3c]"), /* that header, later on */
	UDP("dtls", "\\x16\\xfe[\\xfd\\xff]\\0\\0\\0\\0"),
	UDP("snmp", "\\x30" BER_LENGTH "\\x02\\x01(?:[\\0\\x01]\\x04|\\x03\\x30)"),
	UDP("krb5", KERBEROS),
	UDP("nfs", RPC_CALL "\\xa3"),
	UDP("sip", SIP),
	UDP("ssdp", "(?:M-SEARCH|NOTIFY) \\* HTTP/1|HTTP/1\\.1 200 "),
	UDP("stun", STUN),
	UDP("bittorrent-dht", "d1:[ar]d2:id20:|d2:ip(?:6|18):|d1:eli"),
	UDP("syslog", "<\\d{1,3}>[ -~]{4}"),
	UDP("wireguard", "\\x01\\0\\0\\0.{144}$|\\x02\\0\\0\\0.{88}$"),
	/* The first message of version 1 or 2, which has no responder's SPI yet. */
	UDP("ike", "(?:\\0{4})?.{8}\\0{8}(?:\\x01\\x10[\\x02\\x04]|[\\x21\\x29]\\x20\\x22)"),
	UDP("tftp", "\\0[\\x01\\x02][ -~]+\\0(?i:netascii|octet|mail)\\0"),
	/* Versions 3 and 4, modes 1 to 5, with a stratum, a poll interval and a precision. */
	UDP("ntp", "[\\x19-\\x1d\\x21-\\x25\\xd9-\\xdd\\xe1-\\xe5][\\0-\\x10][\\0-\\x11]["
                   "\\0\\x20\\xe0-\\xff]"
                   ".{44}(?:.{20}|.{24})?$"),
	UDP_PORT("ntp", 123, "[\\x08-\\x27\\x48-\\x67\\x88-\\xa7\\xc8-\\xe7]"),
	UDP_PORT("dns", 53, DNS_LOOSELY),
};

const uint32_t wpl_l7_n_builtins = sizeof(wpl_l7_builtins) / sizeof(wpl_l7_builtins[0]);
