/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * IPsec ESP (RFC 4301, RFC 4303). The stage's first half opens what arrives from outside, and its
 * late half protects what arrives from inside, and routes both.
 *
 * A policy names its SA by a number. That is the SPI of the SA it began with, and stays the same
 * through rekeys: every SA says which name it serves. Outbound, a name leads to its newest SA.
 * Inbound, any SA of the name may carry the policy's packets.
 *
 * The image has the policies and routes in classifiers (dp/classify.h), the SAs in numbered slots,
 * and hash tables from numbers to slots. Edits change all but the routes in place. What packets
 * change of an SA lies in the shared state, under the same slot: all lanes use it, with atomics. An
 * SA takes 560 bytes of image, and of state 64 and a quarter of a byte for each place in its
 * window.
 *
 * Left out: AH, nested SAs, key exchange, and the repair of checksums behind a NAT in transport
 * mode.
 */
#ifndef WPL_IPSEC_IMAGE_H
#define WPL_IPSEC_IMAGE_H

#include "cipher/gcm.h"
#include "cipher/hmac.h"
#include "dp/classify.h"

/* X(id, name, drops, help). The first is no reason to drop, so that 0 can stand for none. */
/* clang-format off */
#define WPL_IPSEC_COUNTERS(X) \
	X(IPSEC_BYPASSED, "ipsec.bypassed", false, "passed in the clear by a bypass policy") \
	X(IPSEC_DISCARDED, "ipsec.discarded", true, "dropped by a discard policy") \
	X(IPSEC_NO_POLICY, "ipsec.no_policy", true, "IP that matches no policy") \
	X(IPSEC_UNPROTECTED, "ipsec.unprotected", true, "came in the clear, against its policy") \
	X(IPSEC_WRONG_SA, "ipsec.policy_mismatch", true, "decrypted, but no policy gives it that SA") \
	X(IPSEC_NOT_IP, "ipsec.not_ip", true, "neither IP nor ARP") \
	X(IPSEC_MALFORMED, "ipsec.malformed", true, "the link or IP headers could not be decoded") \
	X(IPSEC_NO_ROUTE, "ipsec.no_route", true, "no rt line has its destination") \
	X(IPSEC_TTL_EXPIRED, "ipsec.ttl_expired", true, "its TTL or hop limit ran out") \
	X(ESP_NO_SA, "esp.no_sa", true, "its policy has no SA to protect it with") \
	X(ESP_UNKNOWN_SPI, "esp.unknown_spi", true, "no inbound SA has its SPI") \
	X(ESP_WRONG_PEER, "esp.wrong_peer", true, "its addresses or encapsulation are not its SA's") \
	X(ESP_TRUNCATED, "esp.truncated", true, "cut short, or not in whole cipher blocks") \
	X(ESP_AUTH_FAILED, "esp.auth_failed", true, "the integrity check value is wrong") \
	X(ESP_REPLAYED, "esp.replayed", true, "its sequence number was accepted before") \
	X(ESP_TOO_OLD, "esp.too_old", true, "its sequence number is behind the window") \
	X(ESP_BAD_PADDING, "esp.bad_padding", true, "the padding or its length is wrong") \
	X(ESP_BAD_INNER, "esp.bad_inner", true, "a tunnel carried no sound IP packet") \
	X(ESP_DUMMY, "esp.dummy", true, "a dummy packet, sent to hide the traffic's pattern") \
	X(ESP_CONGESTED, "esp.congested", true, "marked CE outside, and not capable of ECN inside") \
	X(ESP_EXPIRED, "esp.expired", true, "its SA is past a hard lifetime") \
	X(ESP_EXHAUSTED, "esp.exhausted", true, "no sequence number or IV is left") \
	X(ESP_TOO_BIG, "esp.too_big", true, "it would pass the MTU, and may not be fragmented") \
	X(ESP_UNFIT, "esp.unfit", true, "a fragment in transport mode, or a link that cannot carry it") \
	X(ESP_CIPHER_FAILED, "esp.cipher_failed", true, "OpenSSL failed, for lack of memory") \
	X(ESP_FRAGMENT_TAKEN, "esp.fragment_taken", true, "a fragment of ESP, kept for reassembly") \
	X(ESP_FRAGMENT_REFUSED, "esp.fragment_refused", true, "a fragment that overlaps, or has no room") \
	X(ESP_ENCRYPTED, "esp.encrypted", false, "packets protected") \
	X(ESP_DECRYPTED, "esp.decrypted", false, "packets opened and accepted") \
	X(ESP_FRAGMENTED, "esp.fragmented", false, "protected packets that left in fragments") \
	X(ESP_REASSEMBLED, "esp.reassembled", false, "packets put together from fragments") \
	X(ESP_ICMP_SENT, "esp.icmp_sent", false, "ICMP errors about packets that were too big")

enum wpl_ipsec_counter {
#define WPL_ENUMERATE(id, name, drops, help) WPL_##id,
	WPL_IPSEC_COUNTERS(WPL_ENUMERATE)
#undef WPL_ENUMERATE
	WPL_IPSEC_N_COUNTERS
};
/* clang-format on */

/* ---- SAs ---- */

#define WPL_IP_IPV4 4u
#define WPL_IP_IPV6 41u
#define WPL_IP_ESP 50u
#define WPL_ESP_HEADER_BYTES 8u
#define WPL_ESP_UDP_PORT 4500u

/* An engine's IVs count up from its base, and stay within a span of this many bits. */
#define WPL_ESP_IV_SPAN_BITS 48

enum wpl_esp_cipher {
	WPL_ESP_NULL,
	WPL_ESP_GCM,
	WPL_ESP_CBC,
	WPL_ESP_CTR
};

enum wpl_esp_measure {
	WPL_ESP_SECONDS,
	WPL_ESP_BYTES,
	WPL_ESP_PACKETS,
	WPL_ESP_N_MEASURES
};

/* What can be said once of an SA. Each measure has a soft limit, and after those a hard one. */
enum wpl_esp_notice {
	WPL_ESP_SOFT = 0,
	WPL_ESP_HARD = WPL_ESP_N_MEASURES,
	WPL_ESP_N_LIMITS = 2 * WPL_ESP_N_MEASURES,
	WPL_ESP_SEQUENCE_LOW = WPL_ESP_N_LIMITS,
	WPL_ESP_SEQUENCE_OUT,
	WPL_ESP_N_NOTICES
};

/* All of an SA but its keys. Addresses are as in struct wpl_headers. */
struct WPL_ALIGNED(16) wpl_esp_terms {
	uint32_t spi; /* 0: the slot is empty */
	uint32_t name;
	uint8_t cipher;
	uint8_t iv_bytes;
	uint8_t icv_bytes;
	uint8_t tunnel; /* the outer IP version; 0: transport mode */
	bool outbound;
	bool esn;
	bool udp;
	bool has_limits;
	uint32_t src[4];
	uint32_t dst[4];
	uint64_t used_sequence; /* the last before this SA's first */
	uint16_t udp_ports[2];
	uint32_t line;
	uint64_t limits[WPL_ESP_N_LIMITS]; /* 0: none */
};

struct wpl_esp_sa {
	struct wpl_esp_terms terms;
	uint32_t serial; /* differs from that of every SA that had the slot before */
	uint32_t salt;
	struct wpl_esp_keys *keys; /* in host memory, for the cpu engine */
	struct wpl_aes_key aes;
	union {
		struct wpl_gcm_key gcm;
		struct wpl_hmac_key hmac;
	} auth;
};

/* The words of the replay window follow. */
struct WPL_ALIGNED(64) wpl_esp_state {
	uint32_t serial; /* of the SA that this is the state of */
	uint32_t notices;
	uint64_t highest; /* sequence number that was accepted */
	uint64_t packets;
	uint64_t bytes;
	uint64_t born_ns;
};

/* The shared state. The SAs' states follow. */
struct wpl_ipsec_shared {
	WPL_ALIGNED(128) uint64_t ivs_used;
	WPL_ALIGNED(128) uint64_t icmp_sent; /* the second, and below it how many in that second */
	uint32_t sweep;                      /* slots that ticks have looked at */
};

struct wpl_esp_event {
	uint64_t packets;
	uint64_t bytes;
	uint32_t src[4];
	uint32_t dst[4];
	uint32_t spi;
	uint32_t name;
	uint8_t notice;
	uint8_t tunnel;
	bool outbound;
};

/* ---- Fragments of ESP: a lane's state ---- */

#define WPL_ESP_ASSEMBLIES 64u
#define WPL_ESP_ASSEMBLY_HEAD 256u /* bytes of link and IP headers */
#define WPL_ESP_KEY_WORDS 10u

struct wpl_esp_assembly {
	uint32_t key[WPL_ESP_KEY_WORDS];
	uint32_t total; /* 0 until the last fragment comes */
	uint32_t received;
	uint32_t furthest;
	uint32_t head; /* 0 until the first comes */
	uint32_t l3;
	uint32_t link;
	uint32_t units[65536 / 8 / 32]; /* a bit for every 8 bytes */
	uint8_t bytes[WPL_ESP_ASSEMBLY_HEAD + 65536];
};

struct wpl_esp_assemblies {
	struct wpl_milestone done;
	uint64_t began_ns[WPL_ESP_ASSEMBLIES];
	uint32_t ids[WPL_ESP_ASSEMBLIES];
	uint64_t in_use;
	struct wpl_esp_assembly each[WPL_ESP_ASSEMBLIES];
};

/* ---- Policies and routes ---- */

enum wpl_ipsec_action {
	WPL_IPSEC_PROTECT,
	WPL_IPSEC_BYPASS,
	WPL_IPSEC_DISCARD
};

struct WPL_ALIGNED(16) wpl_ipsec_policy {
	uint32_t name;
	uint32_t line; /* 0: added by an edit */
	uint32_t action;
};

/*
 * A policy's key. Word 0, from the lowest bit: source port, destination port, protocol, what the
 * packet shows of them, and the low bits of the name of the SA that it came by. Then the addresses:
 * a word with both of IPv4's, or two for each of IPv6's; the source comes first. A route's key has
 * only the destination, in the same place.
 */
#define WPL_IPSEC_PROTO_SHIFT 32
#define WPL_IPSEC_SHOWS_SHIFT 40
#define WPL_IPSEC_NAME_SHIFT 42
#define WPL_IPSEC_WORDS(v6) ((v6) ? 5u : 2u)

enum wpl_ipsec_shows {
	WPL_IPSEC_NO_PORTS,
	WPL_IPSEC_PORTS,
	WPL_IPSEC_HIDES_PORTS, /* as a later fragment does */
	WPL_IPSEC_HIDES_PROTO
};

/* A policy's rank has its priority, then this bit, then its number. A route's ends in its port. */
#define WPL_IPSEC_RANK_ANY_SA (1u << 31)

/* Each is followed by its twin for IPv6. */
enum wpl_ipsec_classifier {
	WPL_IPSEC_INBOUND = 0,
	WPL_IPSEC_OUTBOUND = 2,
	WPL_IPSEC_ROUTES = 4,
	WPL_IPSEC_N_CLASSIFIERS = 6
};

/* Open addressing with linear probes, at most half full. */
enum wpl_ipsec_index {
	WPL_IPSEC_BY_INBOUND_SPI,
	WPL_IPSEC_BY_OUTBOUND_SPI,
	WPL_IPSEC_BY_OUTBOUND_NAME,
	WPL_IPSEC_N_INDEXES
};

struct WPL_ALIGNED(8) wpl_ipsec_entry {
	uint32_t number; /* 0: empty */
	uint32_t slot;
};

struct wpl_ipsec_neighbour {
	uint8_t macs[12]; /* as in the Ethernet header */
	uint32_t bytes;   /* of them that are given */
};

struct WPL_ALIGNED(128) wpl_ipsec_image {
	uint64_t outside_ports;
	uint64_t iv_base;
	uint64_t classifiers_at[WPL_IPSEC_N_CLASSIFIERS];
	uint64_t indexes_at;
	uint64_t policies_at;
	uint64_t sas_at;
	uint32_t index_bits;
	uint32_t n_slots;
	uint32_t window; /* 0: no check for replays */
	uint32_t window_words;
	uint32_t state_bytes; /* of one SA */
	uint32_t mtu;
	uint16_t udp_port;
	bool routes;
	bool neighbours;
	bool passes_other_frames;
	bool has_time_limits;
	struct wpl_ipsec_neighbour neighbour[WPL_MAX_PORTS];
	uint32_t aes_tables[2][WPL_AES_TABLE_WORDS]; /* forward and inverse */
};

WPL_DP const void *wpl_ipsec_part(const struct wpl_ipsec_image *image, uint64_t offset)
{
	return (const uint8_t *)image + offset;
}

WPL_DP const struct wpl_esp_sa *wpl_ipsec_sa(const struct wpl_ipsec_image *image, uint32_t slot)
{
	return (const struct wpl_esp_sa *)wpl_ipsec_part(image, image->sas_at) + slot;
}

WPL_DP size_t wpl_ipsec_state_at(const struct wpl_ipsec_image *image, uint32_t slot)
{
	return sizeof(struct wpl_ipsec_shared) + (size_t)slot * image->state_bytes;
}

WPL_DP const struct wpl_ipsec_entry *wpl_ipsec_index(const struct wpl_ipsec_image *image,
                                                     enum wpl_ipsec_index index)
{
	return (const struct wpl_ipsec_entry *)wpl_ipsec_part(image, image->indexes_at) +
	       ((size_t)index << image->index_bits);
}

WPL_DP uint32_t wpl_ipsec_home(const struct wpl_ipsec_image *image, uint32_t number)
{
	return number * 0x9e3779b1u >> (32 - image->index_bits);
}

/* The entry that has this number, or else the empty one where it would go. */
WPL_DP const struct wpl_ipsec_entry *wpl_ipsec_probe(const struct wpl_ipsec_image *image,
                                                     enum wpl_ipsec_index index, uint32_t number)
{
	const struct wpl_ipsec_entry *entries = wpl_ipsec_index(image, index);
	uint32_t at = wpl_ipsec_home(image, number);

	while (entries[at].number && entries[at].number != number)
		at = (at + 1) & ((1u << image->index_bits) - 1);
	return &entries[at];
}

/* The slot, or WPL_NONE. */
WPL_DP uint32_t wpl_ipsec_find(const struct wpl_ipsec_image *image, enum wpl_ipsec_index index,
                               uint32_t number)
{
	struct wpl_ipsec_entry entry = *wpl_ipsec_probe(image, index, number);

	return entry.number ? entry.slot : WPL_NONE;
}

#endif
