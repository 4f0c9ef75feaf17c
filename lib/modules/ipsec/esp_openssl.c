/* SPDX-License-Identifier: BSD-3-Clause */

#include "esp_openssl.h"

#include <endian.h>
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#define BLOCK_BYTES 16

struct wpl_esp_context {
	EVP_CIPHER_CTX *cipher;
	EVP_MAC_CTX *mac;
};

struct message {
	const struct wpl_esp_secret *secret;
	uint8_t *esp;
	uint8_t *text;
	uint8_t *icv;
	int len;
	uint32_t icv_bytes;
	uint32_t high_be; /* of an extended sequence number */
};

static void destroy_context(struct wpl_esp_context *context)
{
	if (!context)
		return;
	EVP_CIPHER_CTX_free(context->cipher);
	EVP_MAC_CTX_free(context->mac);
	free(context);
}

void wpl_esp_keys_wipe(struct wpl_esp_keys *keys)
{
	for (uint32_t i = 0; i < WPL_ESP_CONTEXTS; i++)
		destroy_context(keys->contexts[i]);
	explicit_bzero(keys, sizeof(*keys));
}

static bool start_cipher(struct wpl_esp_context *context, const struct wpl_esp_secret *secret)
{
	static const EVP_CIPHER *(*const ciphers[][3])(void) = {
		[WPL_ESP_GCM] = {EVP_aes_128_gcm, EVP_aes_192_gcm, EVP_aes_256_gcm},
		[WPL_ESP_CBC] = {EVP_aes_128_cbc, EVP_aes_192_cbc, EVP_aes_256_cbc},
		[WPL_ESP_CTR] = {EVP_aes_128_ctr, EVP_aes_192_ctr, EVP_aes_256_ctr},
	};

	context->cipher = EVP_CIPHER_CTX_new();
	return context->cipher &&
	       EVP_CipherInit_ex2(context->cipher,
	                          ciphers[secret->cipher][secret->cipher_key_bytes / 8 - 2](),
	                          secret->cipher_key, NULL, secret->outbound, NULL) &&
	       (secret->cipher != WPL_ESP_CBC || EVP_CIPHER_CTX_set_padding(context->cipher, 0));
}

static bool start_mac(struct wpl_esp_context *context, const struct wpl_esp_secret *secret)
{
	EVP_MAC *hmac = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
	OSSL_PARAM params[] = {
		OSSL_PARAM_construct_utf8_string(
			OSSL_MAC_PARAM_DIGEST, secret->auth_key_bytes == 32 ? "SHA256" : "SHA1", 0),
		OSSL_PARAM_END,
	};

	context->mac = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
	EVP_MAC_free(hmac);
	return context->mac &&
	       EVP_MAC_init(context->mac, secret->auth_key, secret->auth_key_bytes, params);
}

static struct wpl_esp_context *create_context(const struct wpl_esp_secret *secret)
{
	struct wpl_esp_context *context = calloc(1, sizeof(*context));

	if (context && (secret->cipher == WPL_ESP_NULL || start_cipher(context, secret)) &&
	    (!secret->auth_key_bytes || start_mac(context, secret)))
		return context;
	destroy_context(context);
	return NULL;
}

static bool set_iv(EVP_CIPHER_CTX *cipher, const uint8_t *iv)
{
	return EVP_CipherInit_ex2(cipher, NULL, NULL, iv, -1, NULL);
}

/* The salt, the packet's IV, and for counter mode the number 1 (RFC 4106, RFC 3686). */
static bool set_nonce(EVP_CIPHER_CTX *cipher, const struct message *message)
{
	const struct wpl_esp_secret *secret = message->secret;
	uint8_t nonce[BLOCK_BYTES] = {[BLOCK_BYTES - 1] = 1};

	memcpy(nonce, secret->cipher_key + secret->cipher_key_bytes, WPL_ESP_SALT_BYTES);
	memcpy(nonce + WPL_ESP_SALT_BYTES, message->esp + WPL_ESP_HEADER_BYTES, 8);
	return set_iv(cipher, nonce);
}

static bool transform(EVP_CIPHER_CTX *cipher, uint8_t *bytes, int len)
{
	int done;

	return EVP_CipherUpdate(cipher, bytes, &done, bytes, len) && done == len;
}

static enum wpl_esp_outcome apply_gcm(EVP_CIPHER_CTX *cipher, const struct message *message)
{
	OSSL_PARAM tag[] = {
		OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, message->icv,
	                                message->icv_bytes),
		OSSL_PARAM_END,
	};
	int aad_bytes = message->secret->esn ? 12 : 8, done;
	uint8_t aad[12];

	memcpy(aad, message->esp, 4);
	memcpy(aad + 4, &message->high_be, 4);
	memcpy(aad + aad_bytes - 4, message->esp + 4, 4);
	if (!set_nonce(cipher, message) || !EVP_CipherUpdate(cipher, NULL, &done, aad, aad_bytes) ||
	    !transform(cipher, message->text, message->len))
		return WPL_ESP_BROKEN;
	if (message->secret->outbound)
		return EVP_CipherFinal_ex(cipher, message->icv, &done) &&
		                       EVP_CIPHER_CTX_get_params(cipher, tag)
		               ? WPL_ESP_DONE
		               : WPL_ESP_BROKEN;
	if (EVP_CIPHER_CTX_set_params(cipher, tag) && EVP_CipherFinal_ex(cipher, aad, &done))
		return WPL_ESP_DONE;
	return set_nonce(cipher, message) && transform(cipher, message->text, message->len)
	               ? WPL_ESP_FORGED
	               : WPL_ESP_BROKEN;
}

static bool apply_cipher(EVP_CIPHER_CTX *cipher, const struct message *message)
{
	static const uint8_t zeros[BLOCK_BYTES];
	uint8_t *iv = message->esp + WPL_ESP_HEADER_BYTES;

	if (message->secret->cipher == WPL_ESP_CTR)
		return set_nonce(cipher, message) && transform(cipher, message->text, message->len);
	if (message->secret->outbound) /* the IV's place holds a count, which encrypts to the IV */
		return set_iv(cipher, zeros) && transform(cipher, iv, BLOCK_BYTES + message->len);
	return set_iv(cipher, iv) && transform(cipher, message->text, message->len);
}

static enum wpl_esp_outcome apply_mac(EVP_MAC_CTX *mac, const struct message *message)
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	size_t bytes;

	if (!EVP_MAC_init(mac, NULL, 0, NULL) ||
	    !EVP_MAC_update(mac, message->esp, (size_t)(message->icv - message->esp)) ||
	    (message->secret->esn && !EVP_MAC_update(mac, (const uint8_t *)&message->high_be, 4)) ||
	    !EVP_MAC_final(mac, digest, &bytes, sizeof(digest)))
		return WPL_ESP_BROKEN;
	if (message->secret->outbound)
		memcpy(message->icv, digest, message->icv_bytes);
	else if (CRYPTO_memcmp(message->icv, digest, message->icv_bytes))
		return WPL_ESP_FORGED;
	return WPL_ESP_DONE;
}

static enum wpl_esp_outcome apply(struct wpl_esp_context *context, const struct message *message)
{
	bool outbound = message->secret->outbound;
	enum wpl_esp_outcome outcome = WPL_ESP_DONE;

	if (message->secret->cipher == WPL_ESP_GCM)
		return apply_gcm(context->cipher, message);
	if (context->mac && !outbound)
		outcome = apply_mac(context->mac, message);
	if (outcome == WPL_ESP_DONE && context->cipher && !apply_cipher(context->cipher, message))
		return WPL_ESP_BROKEN;
	return context->mac && outbound ? apply_mac(context->mac, message) : outcome;
}

enum wpl_esp_outcome wpl_esp_openssl_apply(const struct wpl_esp_sa *sa, uint32_t team, uint8_t *esp,
                                           uint32_t len, uint64_t sequence)
{
	struct wpl_esp_context **place = &sa->keys->contexts[team % WPL_ESP_CONTEXTS];
	struct wpl_esp_context *context = __atomic_exchange_n(place, NULL, __ATOMIC_ACQ_REL);
	uint8_t *text = esp + WPL_ESP_HEADER_BYTES + sa->terms.iv_bytes;
	struct message message = {
		.secret = &sa->keys->secret,
		.esp = esp,
		.text = text,
		.icv = text + len,
		.len = (int)len,
		.icv_bytes = sa->terms.icv_bytes,
		.high_be = htobe32((uint32_t)(sequence >> 32)),
	};
	enum wpl_esp_outcome outcome;

	if (!context)
		context = create_context(message.secret);
	if (!context)
		return WPL_ESP_BROKEN;
	outcome = apply(context, &message);
	destroy_context(__atomic_exchange_n(place, context, __ATOMIC_ACQ_REL));
	return outcome;
}
