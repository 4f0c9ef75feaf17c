/* SPDX-License-Identifier: BSD-3-Clause */

#include <openssl/evp.h>

#include "proto/digest.h"
#include "support/rig.h"

static void check(enum wpl_digest_kind kind, const EVP_MD *reference)
{
	uint8_t data[300], ours[WPL_DIGEST_MAX_BYTES], theirs[EVP_MAX_MD_SIZE];
	uint64_t random = rig_seed();

	for (uint32_t len = 0; len < sizeof(data); len++) {
		wpl_digest(kind, data, len, ours);
		assert_true(EVP_Digest(data, len, theirs, NULL, reference, NULL));
		assert_memory_equal(ours, theirs, kind);
		data[len] = (uint8_t)rig_random(&random);
	}
}

static void digests_are_those_of_openssl_at_every_length(void **state)
{
	(void)state;
	check(WPL_MD5, EVP_md5());
	check(WPL_SHA1, EVP_sha1());
	check(WPL_SHA256, EVP_sha256());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digests_are_those_of_openssl_at_every_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
