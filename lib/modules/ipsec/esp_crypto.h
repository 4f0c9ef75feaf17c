/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ESP's transforms over a slice: GCM (RFC 4106), CBC (RFC 3602) and counter mode (RFC 3686), with
 * HMAC-SHA-1-96 (RFC 2404) and HMAC-SHA-256-128 (RFC 4868).
 *
 * The whole team calls wpl_esp_seal() or wpl_esp_open(), and every queued packet becomes good or
 * failed. A failed one is left as it came. The cpu engine has OpenSSL do the work, unless its
 * catalog defines WPL_ESP_KERNEL_CIPHERS, which lets a test run the kernel's code without a GPU.
 */
#ifndef WPL_ESP_CRYPTO_H
#define WPL_ESP_CRYPTO_H

#include "esp_work.h"

#if WPL_ON_GPU || defined(WPL_ESP_KERNEL_CIPHERS)

/* Up to here a thread does better with a packet of its own, if there are packets for all. */
#define WPL_ESP_SHORT_BYTES 192u

#define WPL_ESP_BIT(cipher) (1u << (cipher))

/* Whether a queued packet has one of these ciphers. If so, the team's copies are of this table. */
WPL_DP_CALL bool wpl_esp_need_table(struct wpl_esp esp, uint32_t ciphers, bool inverse)
{
	bool any = false, stale = esp.bench->table != 1u + inverse;

	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	any |= ciphers >> wpl_esp_sa_of(esp, work)->terms.cipher & 1;
	if (!wpl_sync_any(any))
		return false;
	if (stale) {
		wpl_aes_spread(esp.bench->aes_copies, esp.image->aes_tables[inverse]);
		if (wpl_rank() == 0)
			esp.bench->table = 1u + inverse;
		wpl_sync();
	}
	return true;
}

/* How many neighbouring threads share a packet. The whole team calls it. */
WPL_DP uint32_t wpl_esp_parts(struct wpl_esp esp)
{
	bool any_long = esp.slice->count <= WPL_TEAM / WPL_GCM_MAX_PARTS;

	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	any_long |= work->len > WPL_ESP_SHORT_BYTES;
	return wpl_sync_any(any_long) ? wpl_min(WPL_GCM_MAX_PARTS, WPL_GROUP) : 1;
}

/* One thread's view of a packet. */
struct wpl_esp_task {
	struct wpl_esp_work *work;
	const struct wpl_esp_sa *sa;
	uint8_t *header;
	uint8_t *text;
	uint32_t cipher; /* WPL_NONE, and nothing else set, if the packet is not queued */
};

WPL_DP struct wpl_esp_task wpl_esp_task_of(struct wpl_esp esp, uint32_t i)
{
	struct wpl_esp_task task = {NULL, NULL, NULL, NULL, WPL_NONE};

	if (i >= esp.slice->count || esp.bench->work[i].status != WPL_ESP_QUEUED)
		return task;
	task.work = &esp.bench->work[i];
	task.sa = wpl_esp_sa_of(esp, task.work);
	task.header = esp.slice->pkts[i].data + task.work->esp;
	task.text = task.header + WPL_ESP_HEADER_BYTES + task.sa->terms.iv_bytes;
	task.cipher = task.sa->terms.cipher;
	return task;
}

/* By its place in the schedule, which can give a warp packets of one length. */
WPL_DP struct wpl_esp_task wpl_esp_task_at(struct wpl_esp esp, uint32_t place)
{
	return wpl_esp_task_of(esp, place < esp.slice->count ? esp.slice->order[place] : place);
}

WPL_DP struct wpl_aes wpl_esp_aes(struct wpl_esp esp, struct wpl_esp_task task)
{
	return wpl_aes_with(&task.sa->aes, esp.bench->aes_copies);
}

/* Write the packet's ICV, or check it. */
WPL_DP void wpl_esp_settle(struct wpl_esp_task task, struct wpl_block128 icv)
{
	uint8_t *place = task.text + task.work->len;

	if (task.sa->terms.outbound)
		wpl_block_store_head(place, icv, task.sa->terms.icv_bytes);
	else if (!wpl_block_equal(icv, wpl_block_load(place), task.sa->terms.icv_bytes))
		task.work->status = WPL_ESP_FAILED;
}

WPL_DP struct wpl_block128 wpl_esp_gcm_share(struct wpl_esp esp, struct wpl_esp_task task,
                                             struct wpl_block128 header, uint32_t part,
                                             uint32_t parts)
{
	bool esn = task.sa->terms.esn;
	struct wpl_gcm_message message = {
		wpl_block_of(header.w[0], esn ? (uint32_t)(task.work->sequence >> 32) : header.w[1],
	                     esn ? header.w[1] : 0, 0),
		{task.sa->salt, header.w[2], header.w[3]},
		esn ? 12u : 8u,
		task.text,
		task.work->len,
		!task.sa->terms.outbound,
	};

	return wpl_gcm_share(wpl_esp_aes(esp, task), &task.sa->auth.gcm, message, part, parts);
}

/* GCM and counter mode. */
WPL_DP_CALL void wpl_esp_streams(struct wpl_esp esp)
{
	if (!wpl_esp_need_table(esp, WPL_ESP_BIT(WPL_ESP_GCM) | WPL_ESP_BIT(WPL_ESP_CTR), false))
		return;

	uint32_t parts = wpl_esp_parts(esp), part = wpl_rank() & (parts - 1);

	for (uint32_t base = 0; base < esp.slice->count; base += WPL_TEAM / parts) {
		struct wpl_esp_task task = wpl_esp_task_at(esp, base + wpl_rank() / parts);
		struct wpl_block128 tag = wpl_block_of(0, 0, 0, 0), counter = tag;
		bool gcm = task.cipher == WPL_ESP_GCM;

		if (gcm || task.cipher == WPL_ESP_CTR) {
			struct wpl_block128 header = wpl_block_load(task.header);

			counter =
				wpl_block_of(task.sa->salt, header.w[2], header.w[3], gcm ? 2 : 1);
			if (gcm)
				tag = wpl_esp_gcm_share(esp, task, header, part, parts);
		}
		for (uint32_t step = 1; step < parts; step *= 2) {
			WPL_CIPHER_UNROLL
			for (uint32_t i = 0; i < 4; i++)
				tag.w[i] ^= wpl_group_from(tag.w[i], wpl_group_rank() ^ step);
		}
		wpl_group_sync();
		if (gcm && part == 0)
			wpl_esp_settle(task, tag);
		wpl_group_sync();
		/* GCM decrypts while it checks, so a forgery is encrypted again. */
		if (task.cipher == WPL_ESP_CTR || (gcm && task.work->status == WPL_ESP_FAILED))
			wpl_aes_ctr(wpl_esp_aes(esp, task), counter, task.text, task.work->len,
			            part, parts);
	}
	wpl_sync();
}

WPL_DP void wpl_esp_cbc_decrypt(struct wpl_esp esp)
{
	if (!wpl_esp_need_table(esp, WPL_ESP_BIT(WPL_ESP_CBC), true))
		return;

	uint32_t parts = wpl_esp_parts(esp), part = wpl_rank() & (parts - 1);

	for (uint32_t base = 0; base < esp.slice->count; base += WPL_TEAM / parts) {
		struct wpl_esp_task task = wpl_esp_task_at(esp, base + wpl_rank() / parts);
		struct wpl_block128 chain = wpl_block_of(0, 0, 0, 0);
		uint32_t from = 0, to = 0;

		if (task.cipher == WPL_ESP_CBC) {
			from = wpl_aes_cbc_run(task.work->len / 16, part, parts);
			to = wpl_aes_cbc_run(task.work->len / 16, part + 1, parts);
			chain = wpl_block_load(task.text + from - 16);
		}
		wpl_group_sync();
		if (from < to)
			wpl_aes_cbc_decrypt(wpl_esp_aes(esp, task), chain, task.text + from,
			                    to - from);
	}
	wpl_sync();
}

WPL_DP_CALL void wpl_esp_hmac(struct wpl_esp_task task)
{
	uint8_t *end = task.text + task.work->len;
	uint32_t len = (uint32_t)(end - task.header);
	struct wpl_block128 icv, sent = wpl_block_load(end);
	bool esn = task.sa->terms.esn;

	/* The upper half of the number is hashed after the text, so it borrows the ICV's place. */
	if (esn)
		wpl_block_store_head(
			end, wpl_block_of((uint32_t)(task.work->sequence >> 32), 0, 0, 0), 4);
	icv = wpl_hmac(&task.sa->auth.hmac, task.header, len + (esn ? 4 : 0));
	if (esn)
		wpl_block_store_head(end, sent, 4);
	wpl_esp_settle(task, icv);
}

WPL_DP bool wpl_esp_has_hmac(struct wpl_esp_task task)
{
	return task.cipher != WPL_NONE && task.cipher != WPL_ESP_GCM && task.sa->terms.icv_bytes;
}

WPL_DP void wpl_esp_seal(struct wpl_esp esp)
{
	wpl_esp_streams(esp);
	wpl_esp_need_table(esp, WPL_ESP_BIT(WPL_ESP_CBC), false);
	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	{
		struct wpl_esp_task task = wpl_esp_task_of(esp, i);

		/* The IV's place holds a count, which encrypts to the IV (SP 800-38A, appendix C).
		 */
		if (task.cipher == WPL_ESP_CBC)
			wpl_aes_cbc_encrypt(wpl_esp_aes(esp, task), wpl_block_of(0, 0, 0, 0),
			                    task.text - 16, work->len / 16 + 1);
		if (wpl_esp_has_hmac(task))
			wpl_esp_hmac(task);
		work->status = WPL_ESP_GOOD;
	}
}

WPL_DP void wpl_esp_open(struct wpl_esp esp)
{
	WPL_EACH(i, esp.slice->count) {
		struct wpl_esp_task task = wpl_esp_task_of(esp, i);

		if (wpl_esp_has_hmac(task))
			wpl_esp_hmac(task);
	}
	wpl_esp_streams(esp);
	wpl_esp_cbc_decrypt(esp);
	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	work->status = WPL_ESP_GOOD;
}

#else

#include "esp_openssl.h"

WPL_DP void wpl_esp_seal(struct wpl_esp esp)
{
	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	{
		enum wpl_esp_outcome outcome = wpl_esp_openssl_apply(
			wpl_esp_sa_of(esp, work), esp.ctx->copy,
			esp.slice->pkts[i].data + work->esp, work->len, work->sequence);

		work->status = outcome == WPL_ESP_DONE ? WPL_ESP_GOOD : WPL_ESP_FAILED;
		if (outcome == WPL_ESP_BROKEN)
			wpl_esp_drop(esp, i, WPL_ESP_CIPHER_FAILED);
	}
}

WPL_DP void wpl_esp_open(struct wpl_esp esp)
{
	wpl_esp_seal(esp);
}

#endif

#endif
