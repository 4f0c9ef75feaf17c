/* SPDX-License-Identifier: BSD-3-Clause */

/* An SA's keys on the host, and the cpu engine's ciphers, which are OpenSSL's. */
#ifndef WPL_ESP_OPENSSL_H
#define WPL_ESP_OPENSSL_H

#include "ipsec_image.h"

#define WPL_ESP_SALT_BYTES 4u
#define WPL_ESP_CONTEXTS 16u

/* What makes an SA the same SA. It has no padding, and unused bytes are zero. */
struct wpl_esp_secret {
	uint8_t cipher_key[32 + WPL_ESP_SALT_BYTES];
	uint8_t auth_key[32];
	uint8_t cipher_key_bytes; /* without the salt that follows it for GCM and CTR */
	uint8_t auth_key_bytes;   /* 20 for SHA-1, 32 for SHA-256 */
	uint8_t cipher;
	bool outbound;
	bool esn;
};

struct wpl_esp_keys {
	struct wpl_esp_secret secret;
	/* Made when first needed. A team takes one out while it works. */
	struct wpl_esp_context *contexts[WPL_ESP_CONTEXTS];
};

enum wpl_esp_outcome {
	WPL_ESP_DONE,
	WPL_ESP_FORGED,
	WPL_ESP_BROKEN
};

/*
 * Seal or open, as the SA's direction says, the packet whose ESP header is at `esp` and that has
 * `len` bytes of text. A forged packet is left as it came.
 */
enum wpl_esp_outcome wpl_esp_openssl_apply(const struct wpl_esp_sa *sa, uint32_t team, uint8_t *esp,
                                           uint32_t len, uint64_t sequence);

/* Free the contexts and erase the keys, which no team may be using. */
void wpl_esp_keys_wipe(struct wpl_esp_keys *keys);

#endif
