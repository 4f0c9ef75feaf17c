/* SPDX-License-Identifier: BSD-3-Clause */

/* What a team notes about a slice's packets between the steps of one half of the stage. */
#ifndef WPL_ESP_WORK_H
#define WPL_ESP_WORK_H

#include "dp/order.h"
#include "ipsec_image.h"

/* For the datagrams that a slice's fragments complete. */
#define WPL_ESP_SCRATCH_BYTES (WPL_ARENA_BYTES + 64u * 1024)

enum wpl_esp_status {
	WPL_ESP_IDLE,   /* not ESP's business, or dropped */
	WPL_ESP_QUEUED, /* for the cipher */
	WPL_ESP_GOOD,
	WPL_ESP_FAILED
};

struct wpl_esp_work {
	uint64_t sequence;
	uint64_t highest; /* of the authentic packets before it in the slice, on its SA */
	/* In an SA's first packet: the slice's totals, and then the SA's before the slice. */
	uint64_t packets;
	uint64_t bytes;
	uint32_t slot;
	uint32_t esp; /* where its ESP header is */
	uint32_t len; /* of the ciphertext, without IV and ICV */
	uint32_t line;
	uint32_t bytes_so_far; /* in the slice, on its SA, with its own */
	uint16_t packets_so_far;
	uint8_t status;
	uint8_t notices;
};

/* The team's fast memory. */
struct wpl_esp_bench {
	uint32_t aes_copies[WPL_AES_TABLE_WORDS * 32];
	struct wpl_esp_work work[WPL_SLICE];
	uint64_t first_iv;
	struct {
		struct wpl_esp_assembly *assembly; /* NULL: nothing */
		uint32_t start;                    /* in the packet */
		uint32_t offset;                   /* in the datagram's payload */
	} copy;
	uint32_t table; /* in aes_copies: 0 none, 1 the forward one, 2 the inverse */
};

/* The arguments of every step. */
struct wpl_esp {
	const struct wpl_ctx *ctx;
	const struct wpl_ipsec_image *image;
	struct wpl_esp_bench *bench;
	struct wpl_slice *slice;
};

WPL_DP bool wpl_esp_is_here(struct wpl_esp esp, const struct wpl_pkt *pkt)
{
	return wpl_pkt_is_here(esp.ctx, pkt) && !(pkt->flags & WPL_PKT_GHOST);
}

WPL_DP bool wpl_ipsec_is_inbound(const struct wpl_ipsec_image *image, const struct wpl_pkt *pkt)
{
	return image->outside_ports >> pkt->in_port & 1;
}

WPL_DP struct wpl_esp_work *wpl_esp_work_of(struct wpl_esp esp, const struct wpl_pkt *pkt)
{
	return &esp.bench->work[pkt - esp.slice->pkts];
}

WPL_DP const struct wpl_esp_sa *wpl_esp_sa_of(struct wpl_esp esp, const struct wpl_esp_work *work)
{
	return wpl_ipsec_sa(esp.image, work->slot);
}

WPL_DP void wpl_esp_drop(struct wpl_esp esp, uint32_t i, uint32_t reason)
{
	wpl_drop(esp.ctx, &esp.slice->pkts[i], reason, esp.bench->work[i].line);
	esp.bench->work[i].status = WPL_ESP_IDLE;
}

/* Link the packets that have this status by SA. The whole team calls it. */
WPL_DP_CALL void wpl_esp_link(struct wpl_esp esp, enum wpl_esp_status status)
{
	WPL_EACH(i, esp.slice->count) {
		const struct wpl_esp_work *work = &esp.bench->work[i];

		esp.slice->keys[i] = work->status == status ? work->slot : WPL_NONE;
	}
	wpl_link(esp.ctx);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` and `mine` are the names that it declares. */

/* A thread for each packet with this status. A packet always gets the same thread. */
#define WPL_ESP_EACH(esp, wanted, i, mine)                                                         \
	WPL_EACH(i, (esp).slice->count)                                                            \
		for (struct wpl_esp_work *mine = &(esp).bench->work[i];                            \
		     mine && mine->status == (wanted); mine = NULL)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
