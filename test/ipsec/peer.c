/* SPDX-License-Identifier: BSD-3-Clause */

#include "peer.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <rte_ip.h>

#define L3 14

struct peer_sa peer_sa(uint32_t tunnel, uint32_t suite, uint64_t *random)
{
	static const char *const ciphers[] = {
		"aes-128-gcm", "aes-192-gcm", "aes-256-gcm", "aes-128-cbc", "aes-192-cbc",
		"aes-256-cbc", "aes-128-ctr", "aes-192-ctr", "aes-256-ctr", "null",
	};
	struct peer_sa sa = {.cipher = ciphers[suite < 3 ? suite : 3 + (suite - 3) / 2],
	                     .auth = suite < 3   ? NULL
	                             : suite % 2 ? "sha256-hmac"
	                                         : "sha1-hmac",
	                     .spi = tunnel,
	                     .tunnel = tunnel};

	for (size_t i = 0; i < sizeof(sa.key); i++)
		sa.key[i] = (uint8_t)rig_random(random);
	for (size_t i = 0; i < sizeof(sa.auth_key); i++)
		sa.auth_key[i] = (uint8_t)rig_random(random);
	return sa;
}

static bool is(const struct peer_sa *sa, const char *mode)
{
	return strstr(sa->cipher, mode) != NULL;
}

static uint32_t key_bytes(const struct peer_sa *sa)
{
	return (uint32_t)strtoul(sa->cipher + 4, NULL, 10) / 8;
}

static bool has_sha1(const struct peer_sa *sa)
{
	return sa->auth && !strcmp(sa->auth, "sha1-hmac");
}

static uint32_t iv_bytes(const struct peer_sa *sa)
{
	return is(sa, "null") ? 0 : is(sa, "cbc") ? 16 : 8;
}

static uint32_t icv_bytes(const struct peer_sa *sa)
{
	return has_sha1(sa) ? 12 : 16;
}

static void write_key(FILE *out, const char *option, const uint8_t *key, uint32_t len)
{
	for (uint32_t i = 0; i < len; i++)
		fprintf(out, "%s%x", i ? ":" : option, key[i]);
}

const char *peer_line(const struct peer_sa *sa, const char *direction, const char *options)
{
	static char line[1024];
	FILE *out = fmemopen(line, sizeof(line), "w");

	assert_non_null(out);
	fprintf(out, "sa %s %u %s_algo %s", direction, sa->spi, sa->auth ? "cipher" : "aead",
	        sa->cipher);
	if (!is(sa, "null"))
		write_key(out, sa->auth ? " cipher_key " : " aead_key ", sa->key,
		          key_bytes(sa) + (is(sa, "cbc") ? 0 : 4));
	if (sa->auth) {
		fprintf(out, " auth_algo %s", sa->auth);
		write_key(out, " auth_key ", sa->auth_key, has_sha1(sa) ? 20 : 32);
	}
	fprintf(out, " mode ipv4-tunnel src 192.0.2.1 dst 192.0.2.2 for %u %s %s", sa->tunnel,
	        sa->esn ? "esn" : "", options);
	fclose(out);
	return line;
}

void peer_describe(FILE *out, const struct peer_sa *sa, const char *options)
{
	for (int i = 0; i < 2; i++)
		fprintf(out, "sp ipv4 %s esp protect %u dst 10.%u.%u.%u/32\n%s\n", i ? "out" : "in",
		        sa->tunnel, sa->tunnel >> 16, sa->tunnel >> 8 & 255, sa->tunnel & 255,
		        peer_line(sa, i ? "out" : "in", options));
}

static void write_headers(struct frame *frame, uint8_t proto, uint32_t src, uint32_t dst)
{
	struct rte_ipv4_hdr ip = {.version_ihl = 0x45,
	                          .total_length = htobe16(frame->len - L3),
	                          .time_to_live = 64,
	                          .next_proto_id = proto,
	                          .src_addr = htobe32(src),
	                          .dst_addr = htobe32(dst)};
	static const uint8_t ethernet[L3] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 8, 0};

	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memcpy(frame->bytes, ethernet, L3);
	memcpy(frame->bytes + L3, &ip, sizeof(ip));
}

void peer_plain(struct frame *frame, uint32_t tunnel, uint32_t len, uint64_t *random)
{
	uint16_t udp[4] = {htobe16(1024), htobe16(9), htobe16(len - PEER_ESP_AT), 0};

	frame->len = len;
	write_headers(frame, 17, RTE_IPV4(172, 16, 0, 1), RTE_IPV4(10, 0, 0, 0) + tunnel);
	memcpy(frame->bytes + PEER_ESP_AT, udp, sizeof(udp));
	for (uint32_t i = PEER_MIN_FRAME; i < len; i += 8) {
		uint64_t noise = rig_random(random);

		memcpy(frame->bytes + i, &noise, sizeof(noise));
	}
}

static void encipher(const struct peer_sa *sa, uint64_t sequence, uint8_t *esp, int len)
{
	uint32_t aad[3] = {htobe32(sa->spi), htobe32(sequence >> 32), htobe32((uint32_t)sequence)};
	uint8_t *text = esp + 8 + iv_bytes(sa), iv[16] = {[15] = 1};
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int done;

	memcpy(iv, sa->key + key_bytes(sa), 4);
	memcpy(iv + 4, esp + 8, 8);
	assert_true(EVP_EncryptInit(context, EVP_get_cipherbyname(sa->cipher), sa->key,
	                            is(sa, "cbc") ? esp + 8 : iv));
	if (!sa->auth)
		assert_true(EVP_EncryptUpdate(context, NULL, &done, sa->esn ? (uint8_t *)aad : esp,
		                              sa->esn ? 12 : 8));
	assert_true(EVP_EncryptUpdate(context, text, &done, text, len) && done == len);
	if (!sa->auth)
		assert_true(EVP_EncryptFinal(context, iv, &done) &&
		            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, 16, text + len));
	EVP_CIPHER_CTX_free(context);
}

static void sign(const struct peer_sa *sa, uint64_t sequence, uint8_t *esp, uint32_t len)
{
	uint32_t high = htobe32(sequence >> 32);
	uint8_t digest[EVP_MAX_MD_SIZE];

	memcpy(esp + len, &high, sizeof(high));
	assert_non_null(HMAC(has_sha1(sa) ? EVP_sha1() : EVP_sha256(), sa->auth_key,
	                     has_sha1(sa) ? 20 : 32, esp, len + (sa->esn ? 4 : 0), digest, NULL));
	memcpy(esp + len, digest, icv_bytes(sa));
}

static void seal(const struct peer_sa *sa, uint64_t sequence, enum peer_flaw flaw,
                 const uint8_t *iv, const struct rig_packet *plain, struct frame *sealed)
{
	uint32_t header[2] = {htobe32(sa->spi), htobe32((uint32_t)sequence)};
	uint8_t *esp = sealed->bytes + PEER_ESP_AT, *text = esp + 8 + iv_bytes(sa);
	uint32_t len = plain->len - L3, padding = 0;

	memcpy(esp, header, sizeof(header));
	memcpy(esp + 8, iv, iv_bytes(sa));
	memcpy(text, plain->bytes + L3, len);
	while ((len + 2) % (is(sa, "cbc") ? 16 : 4) || (flaw == PEER_PADDING_BYTE && !padding))
		text[len++] = (uint8_t)++padding;
	text[len - 1] ^= flaw == PEER_PADDING_BYTE;
	text[len++] = flaw == PEER_PADDING_LENGTH ? 255 : (uint8_t)padding;
	text[len++] = flaw == PEER_DUMMY ? 59 : flaw == PEER_NOT_IP ? 17 : 4;
	if (!is(sa, "null"))
		encipher(sa, sequence, esp, (int)len);
	len += 8 + iv_bytes(sa);
	if (sa->auth)
		sign(sa, sequence, esp, len);
	sealed->len = PEER_ESP_AT + len + icv_bytes(sa);
	write_headers(sealed, 50, RTE_IPV4(192, 0, 2, 1), RTE_IPV4(192, 0, 2, 2));
}

void peer_seal(const struct peer_sa *sa, uint64_t sequence, enum peer_flaw flaw,
               const struct frame *plain, struct frame *sealed)
{
	uint64_t random = sequence, iv[2];

	iv[0] = rig_random(&random);
	iv[1] = rig_random(&random);
	seal(sa, sequence, flaw, (const uint8_t *)iv,
	     &(struct rig_packet){.bytes = plain->bytes, .len = plain->len}, sealed);
}

void peer_expect(const struct peer_sa *sa, uint64_t sequence, const struct rig_packet *plain,
                 const struct rig_output *sealed)
{
	const uint32_t id_at = L3 + 4, checksum_at = L3 + 10;
	static struct frame expected;

	expect_reason(sealed, NULL);
	seal(sa, sequence, PEER_SOUND, sealed->bytes + PEER_ESP_AT + 8, plain, &expected);
	assert_int_equal(sealed->len, expected.len);
	assert_int_equal(rte_raw_cksum(sealed->bytes + L3, 20), 0xffff);
	memcpy(expected.bytes + id_at, sealed->bytes + id_at, 2);
	memcpy(expected.bytes + checksum_at, sealed->bytes + checksum_at, 2);
	assert_memory_equal(sealed->bytes, expected.bytes, expected.len);
}

struct rig_packet *frames_add(struct packets *list, const struct frame *frame, uint16_t port)
{
	packets_add(list, WPL_LINK_ETHERNET, frame->bytes, frame->len, frame->len);
	list->at[list->count - 1].port = port;
	return &list->at[list->count - 1];
}

void peer_load(struct wpl_engine *engine, const struct peer_sa *sas, uint32_t n_sas,
               const char *options)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	assert_non_null(out);
	for (uint32_t i = 0; i < n_sas; i++)
		peer_describe(out, &sas[i], options);
	fclose(out);
	rig_load(engine, "ipsec", rig_file(text));
	free(text);
}

struct rig *peer_rig(const struct wpl_catalog *catalog, const char *const *settings,
                     const struct peer_sa *sas, uint32_t n_sas, const char *options)
{
	struct rig *rig = rig_create(catalog, settings);

	peer_load(rig->engine, sas, n_sas, options);
	return rig;
}

void expect_reason(const struct rig_output *output, const char *reason)
{
	assert_string_equal(output->result.reason ? output->result.reason : "forwarded",
	                    reason ? reason : "forwarded");
}
