/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's ciphers against published vectors and OpenSSL: on the GPU, or compiled for the CPU.
 */
#include <stdlib.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "cipher/keys.h"
#include "cipher_case.h"
#include "support/rig.h"

static bool on_gpu;

struct bytes {
	uint8_t at[CASE_BYTES];
	uint32_t len;
};

/* For HMAC, the tag's length tells the hash: 12 bytes for SHA-1, and 16 for SHA-256. */
struct example {
	enum case_mode mode;
	struct bytes key, iv, aad, input, output, tag;
};

static struct wpl_block128 block_of(const struct bytes *bytes)
{
	return wpl_block_head(wpl_block_load(bytes->at), bytes->len);
}

static void prepare(struct cipher_case *one, const struct example *example, uint32_t variant)
{
	memset(one, 0, sizeof(*one));
	one->mode = example->mode;
	one->skew = 4 + variant % 4;
	one->parts = 1u << variant / 4 % 4;
	one->len = example->input.len;
	one->iv = block_of(&example->iv);
	one->aad = block_of(&example->aad);
	one->aad_bytes = example->aad.len;
	memset(one->bytes, 0xa5, sizeof(one->bytes));
	memcpy(one->bytes + one->skew, example->input.at, one->len);
	if (one->mode == CASE_HMAC)
		wpl_hmac_key_derive(&one->hmac, example->key.at, example->key.len,
		                    example->tag.len == 16);
	else
		wpl_aes_key_expand(&one->aes, example->key.at, example->key.len,
		                   one->mode == CASE_CBC_DECRYPT);
	if (one->mode <= CASE_GCM_DECRYPT)
		wpl_gcm_key_derive(&one->gcm, &one->aes);
}

/* Each of the examples, which have one mode, at every alignment and in 1, 2, 4 and 8 parts. */
static void check(const struct example *examples, uint32_t n_examples)
{
	const uint32_t *table = wpl_aes_table(examples->mode == CASE_CBC_DECRYPT);
	uint32_t count = 16 * n_examples;
	struct cipher_case *cases = calloc(count, sizeof(*cases));

	assert_non_null(cases);
	for (uint32_t i = 0; i < count; i++)
		prepare(&cases[i], &examples[i / 16], i);
#ifdef WPL_HAVE_CUDA
	if (on_gpu)
		assert_int_equal(cases_run_on_gpu(cases, count, table), 0);
#endif
	for (uint32_t i = 0; i < count; i++) {
		const struct example *example = &examples[i / 16];
		uint8_t expected[sizeof(cases->bytes)];

		if (!on_gpu)
			case_run(&cases[i], table);
		memset(expected, 0xa5, sizeof(expected));
		memcpy(expected + cases[i].skew, example->output.at, example->output.len);
		assert_memory_equal(cases[i].bytes, expected, sizeof(expected));
		assert_true(
			wpl_block_equal(cases[i].tag, block_of(&example->tag), example->tag.len));
	}
	free(cases);
}

static struct bytes from_hex(const char *hex)
{
	struct bytes bytes = {{0}, 0};
	size_t len = 0;

	assert_true(!*hex || OPENSSL_hexstr2buf_ex(bytes.at, sizeof(bytes.at), &len, hex, '\0'));
	bytes.len = (uint32_t)len;
	return bytes;
}

/* Make the example that undoes this one. */
static void reverse(struct example *example)
{
	struct bytes input = example->input;

	example->input = example->output;
	example->output = input;
	example->mode += example->mode == CASE_GCM_ENCRYPT || example->mode == CASE_CBC_ENCRYPT;
}

#define ZEROS_8 "0000000000000000"
#define GCM_KEY "feffe9928665731c6d6a8f9467308308"
#define GCM_IV "cafebabefacedbaddecaf888"
#define GCM_TEXT                                                                                   \
	"d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"                         \
	"1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b391aafd255"
#define NIST_TEXT "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"
#define NIST_KEY_128 "2b7e151628aed2a6abf7158809cf4f3c"
#define NIST_KEY_192 "8e73b0f7da0e6452c810f32b809079e562f8ead2522c6b7b"
#define NIST_KEY_256 "603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4"
#define NIST_IV "000102030405060708090a0b0c0d0e0f"
#define NIST_COUNTER "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
#define HI_THERE "4869205468657265"
#define QUESTION "7768617420646f2079612077616e7420666f72206e6f7468696e673f"
#define TWENTY_0B "0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b"

static void published_vectors_come_out(void **state)
{
	/* clang-format off */
	static const struct {
		enum case_mode mode;
		const char *key, *iv, *input, *output, *tag;
	} vectors[] = {
		/* The GCM specification that NIST adopted: test cases 1, 2, 3, 8, 9, 14 and 15. */
		{CASE_GCM_ENCRYPT, ZEROS_8 ZEROS_8, ZEROS_8, "", "", "58e2fccefa7e3061367f1d57a4e7455a"},
		{CASE_GCM_ENCRYPT, ZEROS_8 ZEROS_8, ZEROS_8, ZEROS_8 ZEROS_8,
		 "0388dace60b6a392f328c2b971b2fe78", "ab6e47d42cec13bdf53a67b21257bddf"},
		{CASE_GCM_ENCRYPT, GCM_KEY, GCM_IV, GCM_TEXT,
		 "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e"
		 "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091473f5985",
		 "4d5c2af327cd64a62cf35abd2ba6fab4"},
		{CASE_GCM_ENCRYPT, ZEROS_8 ZEROS_8 ZEROS_8, ZEROS_8, ZEROS_8 ZEROS_8,
		 "98e7247c07f0fe411c267e4384b0f600", "2ff58d80033927ab8ef4d4587514f0fb"},
		{CASE_GCM_ENCRYPT, GCM_KEY "feffe9928665731c", GCM_IV, GCM_TEXT,
		 "3980ca0b3c00e841eb06fac4872a2757859e1ceaa6efd984628593b40ca1e19c"
		 "7d773d00c144c525ac619d18c84a3f4718e2448b2fe324d9ccda2710acade256",
		 "9924a7c8587336bfb118024db8674a14"},
		{CASE_GCM_ENCRYPT, ZEROS_8 ZEROS_8 ZEROS_8 ZEROS_8, ZEROS_8, ZEROS_8 ZEROS_8,
		 "cea7403d4d606b6e074ec5d3baf39d18", "d0d1c8a799996bf0265b98b5d48ab919"},
		{CASE_GCM_ENCRYPT, GCM_KEY GCM_KEY, GCM_IV, GCM_TEXT,
		 "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"
		 "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662898015ad",
		 "b094dac5d93471bdec1a502270e3cc6c"},
		/* NIST SP 800-38A, F.2 and F.5: the first two blocks. */
		{CASE_CBC_ENCRYPT, NIST_KEY_128, NIST_IV, NIST_TEXT,
		 "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2", ""},
		{CASE_CBC_ENCRYPT, NIST_KEY_192, NIST_IV, NIST_TEXT,
		 "4f021db243bc633d7178183a9fa071e8b4d9ada9ad7dedf4e5e738763f69145a", ""},
		{CASE_CBC_ENCRYPT, NIST_KEY_256, NIST_IV, NIST_TEXT,
		 "f58c4c04d6e5f1ba779eabfb5f7bfbd69cfc4e967edb808d679f777bc6702c7d", ""},
		{CASE_CTR, NIST_KEY_128, NIST_COUNTER, NIST_TEXT,
		 "874d6191b620e3261bef6864990db6ce9806f66b7970fdff8617187bb9fffdff", ""},
		{CASE_CTR, NIST_KEY_192, NIST_COUNTER, NIST_TEXT,
		 "1abc932417521ca24f2b0459fe7e6e0b090339ec0aa6faefd5ccc2c6f4ce8e94", ""},
		{CASE_CTR, NIST_KEY_256, NIST_COUNTER, NIST_TEXT,
		 "601ec313775789a5b7a7f504bbf3d228f443e3ca4d62b59aca84e990cacaf5c5", ""},
		/* The first of RFC 3602 and of RFC 3686. */
		{CASE_CBC_ENCRYPT, "06a9214036b8a15b512e03d534120006", "3dafba429d9eb430b422da802c9fac41",
		 "53696e676c6520626c6f636b206d7367", "e353779c1079aeb82708942dbe77181a", ""},
		{CASE_CTR, "ae6852f8121067cc4bf7a5765577f39e", "00000030" ZEROS_8 "00000001",
		 "53696e676c6520626c6f636b206d7367", "e4095d4fb7a7b3792d6175a3261311b8", ""},
		/* The first two of RFC 2202 and of RFC 4231, cut as ESP cuts them. */
		{CASE_HMAC, TWENTY_0B, "", HI_THERE, HI_THERE, "b617318655057264e28bc0b6"},
		{CASE_HMAC, "4a656665", "", QUESTION, QUESTION, "effcdf6ae5eb2fa2d27416d5"},
		{CASE_HMAC, TWENTY_0B, "", HI_THERE, HI_THERE, "b0344c61d8db38535ca8afceaf0bf12b"},
		{CASE_HMAC, "4a656665", "", QUESTION, QUESTION, "5bdcc146bf60754e6a042426089575c7"},
	};
	/* clang-format on */

	(void)state;
	for (size_t i = 0; i < sizeof(vectors) / sizeof(*vectors); i++) {
		struct example example = {
			.mode = vectors[i].mode,
			.key = from_hex(vectors[i].key),
			.iv = from_hex(vectors[i].iv),
			.input = from_hex(vectors[i].input),
			.output = from_hex(vectors[i].output),
			.tag = from_hex(vectors[i].tag),
		};

		check(&example, 1);
		reverse(&example);
		check(&example, 1);
	}
}

static struct bytes random_bytes(uint64_t *random, uint32_t len)
{
	struct bytes bytes = {{0}, len};

	for (uint32_t i = 0; i < len; i++)
		bytes.at[i] = (uint8_t)rig_random(random);
	return bytes;
}

static void ask_openssl(struct example *example)
{
	bool gcm = example->mode == CASE_GCM_ENCRYPT;
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	char name[16];
	int len;

	snprintf(name, sizeof(name), "aes-%u-%s", 8 * example->key.len,
	         gcm                         ? "gcm"
	         : example->mode == CASE_CTR ? "ctr"
	                                     : "cbc");
	assert_true(EVP_EncryptInit(context, EVP_get_cipherbyname(name), example->key.at,
	                            example->iv.at));
	assert_true(!gcm ||
	            EVP_EncryptUpdate(context, NULL, &len, example->aad.at, (int)example->aad.len));
	assert_true(EVP_EncryptUpdate(context, example->output.at, &len, example->input.at,
	                              (int)example->input.len));
	assert_int_equal(len, example->input.len);
	if (gcm) {
		example->tag.len = 16;
		assert_true(EVP_EncryptFinal(context, example->tag.at, &len));
		assert_true(
			EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, 16, example->tag.at));
	}
	EVP_CIPHER_CTX_free(context);
}

static void invent(struct example *example, enum case_mode mode, uint32_t len, uint64_t *random)
{
	bool sha256 = rig_random(random) % 2;

	*example = (struct example){
		.mode = mode,
		.key = random_bytes(random, 16 + rig_random(random) % 3 * 8),
		.iv = random_bytes(random, 16),
		.aad = random_bytes(random, rig_random(random) % 17),
		.input = random_bytes(random, mode == CASE_CBC_ENCRYPT ? len / 16 * 16 : len),
	};
	example->iv.at[12] &= 0x7f; /* ESP's counter never carries out of its word */
	example->output = example->input;
	if (mode != CASE_HMAC) {
		ask_openssl(example);
		return;
	}
	example->key = random_bytes(random, 1 + rig_random(random) % WPL_SHA_BLOCK_BYTES);
	example->tag.len = sha256 ? 16 : 12;
	assert_non_null(HMAC(sha256 ? EVP_sha256() : EVP_sha1(), example->key.at,
	                     (int)example->key.len, example->input.at, len, example->tag.at, NULL));
}

static void every_length_agrees_with_openssl(void **state)
{
	static const enum case_mode modes[] = {CASE_GCM_ENCRYPT, CASE_CTR, CASE_CBC_ENCRYPT,
	                                       CASE_HMAC};
	static struct example examples[CASE_BYTES];
	uint64_t random = rig_seed();

	(void)state;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		for (uint32_t len = 0; len < CASE_BYTES; len++)
			invent(&examples[len], modes[i], len, &random);
		check(examples, CASE_BYTES);
		for (uint32_t len = 0; len < CASE_BYTES; len++)
			reverse(&examples[len]);
		check(examples, CASE_BYTES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(published_vectors_come_out),
		cmocka_unit_test(every_length_agrees_with_openssl),
	};

	on_gpu = strcmp(rig_init(), "cpu") != 0;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
