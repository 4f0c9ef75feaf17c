/* SPDX-License-Identifier: BSD-3-Clause */

/* One message for the kernel's ciphers, in a form that both compilers can run. */
#ifndef TEST_IPSEC_CIPHER_CASE_H
#define TEST_IPSEC_CIPHER_CASE_H

#include "cipher/gcm.h"
#include "cipher/hmac.h"

#define CASE_BYTES 320u

enum case_mode {
	CASE_GCM_ENCRYPT,
	CASE_GCM_DECRYPT,
	CASE_CTR,
	CASE_CBC_ENCRYPT,
	CASE_CBC_DECRYPT,
	CASE_HMAC,
	N_CASE_MODES
};

struct cipher_case {
	struct wpl_aes_key aes;
	struct wpl_gcm_key gcm;
	struct wpl_hmac_key hmac;
	struct wpl_block128 iv;
	struct wpl_block128 aad;
	struct wpl_block128 tag; /* the result of GCM and HMAC */
	uint32_t mode;
	uint32_t aad_bytes;
	uint32_t parts;
	uint32_t skew; /* where the message begins in `bytes` */
	uint32_t len;
	uint8_t bytes[CASE_BYTES + 48];
};

/* One thread does all parts, the last first: so CBC finds the ciphertext before its run intact. */
WPL_DP void case_run(struct cipher_case *one, const uint32_t *copies)
{
	struct wpl_aes aes = wpl_aes_with(&one->aes, copies);
	uint8_t *data = one->bytes + one->skew;
	struct wpl_gcm_message message = {
		one->aad,       {one->iv.w[0], one->iv.w[1], one->iv.w[2]},
		one->aad_bytes, data,
		one->len,       one->mode == CASE_GCM_DECRYPT,
	};

	if (one->mode == CASE_HMAC)
		one->tag = wpl_hmac(&one->hmac, data, one->len);
	if (one->mode == CASE_CBC_ENCRYPT)
		wpl_aes_cbc_encrypt(aes, one->iv, data, one->len / 16);
	for (uint32_t part = one->parts; part-- > 0;) {
		uint32_t from = wpl_aes_cbc_run(one->len / 16, part, one->parts);
		uint32_t to = wpl_aes_cbc_run(one->len / 16, part + 1, one->parts);

		if (one->mode <= CASE_GCM_DECRYPT)
			one->tag = wpl_block_xor(
				one->tag, wpl_gcm_share(aes, &one->gcm, message, part, one->parts));
		else if (one->mode == CASE_CTR)
			wpl_aes_ctr(aes, one->iv, data, one->len, part, one->parts);
		else if (one->mode == CASE_CBC_DECRYPT)
			wpl_aes_cbc_decrypt(aes, from ? wpl_block_load(data + from - 16) : one->iv,
			                    data + from, to - from);
	}
}

#ifdef __cplusplus
extern "C"
#endif
	/* Run cases that all use this table on the GPU. Returns CUDA's error. */
	int
	cases_run_on_gpu(struct cipher_case *cases, uint32_t count, const uint32_t *table);

#endif
