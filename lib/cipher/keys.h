/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's part of the kernel's ciphers: their tables, and keys in the form that they use. */
#ifndef WPL_CIPHER_KEYS_H
#define WPL_CIPHER_KEYS_H

#include "gcm.h"
#include "hmac.h"

/* WPL_AES_TABLE_WORDS words, for wpl_aes_spread(). */
const uint32_t *wpl_aes_table(bool inverse);

/* From 16, 24 or 32 bytes. Only CBC decryption needs the inverse. */
void wpl_aes_key_expand(struct wpl_aes_key *key, const uint8_t *bytes, uint32_t n_bytes,
                        bool inverse);

void wpl_gcm_key_derive(struct wpl_gcm_key *key, const struct wpl_aes_key *aes);

/* From at most WPL_SHA_BLOCK_BYTES bytes. */
void wpl_hmac_key_derive(struct wpl_hmac_key *key, const uint8_t *bytes, uint32_t n_bytes,
                         bool sha256);

#endif
