/* SPDX-License-Identifier: BSD-3-Clause */

#include "peer_ipsec_mb.h"

#include <stdlib.h>
#include <string.h>

#include <intel-ipsec-mb.h>
#include <rte_launch.h>

#include "../util.h"

#define ICV_BYTES 16u
#define AHEAD 2u /* packets whose bytes are prefetched, and twice as many mbufs */
#define SHA_BLOCK_BYTES 64u

struct key {
	struct gcm_key_data gcm;
	__rte_aligned(16) uint8_t rounds[N_DIRECTIONS][11 * 16];
	uint8_t pads[2][32];
};

struct worker {
	__rte_aligned(128) IMB_MGR *manager;
	const struct key *keys;
	struct rte_mbuf **mbufs;
	uint32_t count;
	uint32_t n_keys;
	uint32_t len; /* of the ciphertext */
	bool cbc;
	double seconds;
	double spent[N_DIRECTIONS];
	uint64_t trips;
	uint64_t failures;
};

static const uint8_t iv[16];

static void make_key(IMB_MGR *manager, struct key *key, uint64_t seed)
{
	uint64_t bytes[SHA_BLOCK_BYTES / 8];

	for (size_t pad = 0; pad < 2; pad++) {
		for (size_t i = 0; i < RTE_DIM(bytes); i++)
			bytes[i] = mix(seed << 8 | pad << 4 | i);
		IMB_SHA256_ONE_BLOCK(manager, bytes, key->pads[pad]);
	}
	IMB_AES128_GCM_PRE(manager, bytes, &key->gcm);
	IMB_AES_KEYEXP_128(manager, bytes, key->rounds[OUTBOUND], key->rounds[INBOUND]);
}

static uint8_t *text_of(const struct worker *worker, uint32_t i)
{
	return rte_pktmbuf_mtod_offset(worker->mbufs[i], uint8_t *, FRAME_L3);
}

/* Each direction has its own ICV behind the text. */
static uint8_t *icv_of(const struct worker *worker, uint8_t *text, enum direction direction)
{
	return text + worker->len + (size_t)direction * ICV_BYTES;
}

static void check(struct worker *worker, uint8_t *text, enum direction direction)
{
	if (direction == INBOUND)
		worker->failures += memcmp(icv_of(worker, text, OUTBOUND),
		                           icv_of(worker, text, INBOUND), ICV_BYTES) != 0;
}

static void run_gcm(struct worker *worker, const struct key *key, uint8_t *text,
                    enum direction direction)
{
	struct gcm_context_data context;

	(direction == OUTBOUND ? worker->manager->gcm128_enc : worker->manager->gcm128_dec)(
		&key->gcm, &context, text, text, worker->len, iv, iv, 8,
		icv_of(worker, text, direction), ICV_BYTES);
	check(worker, text, direction);
}

static void finish_job(struct worker *worker, const IMB_JOB *job, enum direction direction)
{
	worker->failures += job->status != IMB_STATUS_COMPLETED;
	check(worker, job->dst, direction);
}

/* The hash covers the ESP header and the IV too: as many bytes as lie before the text here. */
static void run_cbc(struct worker *worker, const struct key *key, uint8_t *text,
                    enum direction direction)
{
	const uint32_t before = 24;
	IMB_JOB *job = IMB_GET_NEXT_JOB(worker->manager);

	job->cipher_mode = IMB_CIPHER_CBC;
	job->cipher_direction = direction == OUTBOUND ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
	job->chain_order = direction == OUTBOUND ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER;
	job->enc_keys = key->rounds[OUTBOUND];
	job->dec_keys = key->rounds[INBOUND];
	job->key_len_in_bytes = 16;
	job->src = text - before;
	job->dst = text;
	job->cipher_start_src_offset_in_bytes = before;
	job->msg_len_to_cipher_in_bytes = worker->len;
	job->iv = iv;
	job->iv_len_in_bytes = sizeof(iv);
	job->hash_alg = IMB_AUTH_HMAC_SHA_256;
	job->hash_start_src_offset_in_bytes = 0;
	job->msg_len_to_hash_in_bytes = before + worker->len;
	job->u.HMAC._hashed_auth_key_xor_ipad = key->pads[0];
	job->u.HMAC._hashed_auth_key_xor_opad = key->pads[1];
	job->auth_tag_output = icv_of(worker, text, direction);
	job->auth_tag_output_len_in_bytes = ICV_BYTES;
	for (job = IMB_SUBMIT_JOB_NOCHECK(worker->manager); job;
	     job = IMB_GET_COMPLETED_JOB(worker->manager))
		finish_job(worker, job, direction);
}

static void run_pass(struct worker *worker, enum direction direction)
{
	for (uint32_t i = 0, key = 0; i < worker->count; i++) {
		if (i + 2 * AHEAD < worker->count) {
			rte_prefetch0(worker->mbufs[i + 2 * AHEAD]);
			for (uint32_t at = 0; at < worker->len + 2 * ICV_BYTES;
			     at += RTE_CACHE_LINE_SIZE)
				rte_prefetch1(text_of(worker, i + AHEAD) + at);
		}
		(worker->cbc ? run_cbc : run_gcm)(worker, &worker->keys[key], text_of(worker, i),
		                                  direction);
		key = key + 1 == worker->n_keys ? 0 : key + 1;
	}
	for (const IMB_JOB *job; (job = IMB_FLUSH_JOB(worker->manager));)
		finish_job(worker, job, direction);
}

static int work(void *opaque)
{
	struct worker *worker = opaque;

	worker->spent[OUTBOUND] = worker->spent[INBOUND] = 0;
	for (worker->trips = 0;
	     worker->spent[OUTBOUND] + worker->spent[INBOUND] < 2 * worker->seconds;
	     worker->trips++) {
		for (int direction = 0; direction < N_DIRECTIONS; direction++) {
			double start = now_s();

			run_pass(worker, direction);
			worker->spent[direction] += now_s() - start;
		}
	}
	return 0;
}

static void run_once(struct worker *workers, uint32_t frame_bytes, struct result *results)
{
	for (uint32_t i = 0; i < results->cores; i++)
		if (rte_eal_remote_launch(work, &workers[i], i + 1))
			die(EXIT_FAILED, "cannot start lcore %u", i + 1);
	rte_eal_mp_wait_lcore();
	for (int direction = 0; direction < N_DIRECTIONS; direction++) {
		struct result *result = &results[direction];
		double mpps = 0;

		for (const struct worker *worker = workers; worker < workers + result->cores;
		     worker++) {
			mpps += (double)(worker->trips * worker->count) / worker->spent[direction] /
			        1e6;
			if (worker->failures)
				result_fail(result, "the library's ICVs do not verify");
		}
		result->mpps[result->runs] = mpps;
		result->gbps[result->runs++] = mpps * frame_bytes * 8 / 1e3;
	}
}

void peer_ipsec_mb(const struct traffic *traffic, uint32_t n_keys, bool cbc, uint32_t runs,
                   struct result results[N_DIRECTIONS])
{
	uint32_t cores = results->cores, frame_bytes = traffic->frames.list->len;
	uint32_t share = traffic->workload.count / cores;
	struct worker *workers = allocate(cores, sizeof(*workers));
	struct key *keys = allocate(n_keys, sizeof(*keys));

	for (uint32_t i = 0; i < cores; i++) {
		/* As a gateway's lcores would, each has its own share of the SAs. */
		workers[i] = (struct worker){
			.manager = alloc_mb_mgr(0),
			.keys = keys + i * n_keys / cores,
			.n_keys = RTE_MAX(n_keys / cores, 1u),
			.mbufs = traffic->workload.mbufs + (size_t)i * share,
			.count = share,
			.len = RTE_ALIGN_CEIL(frame_bytes - FRAME_L3 + 2, cbc ? 16 : 4),
			.cbc = cbc,
			.seconds = results->seconds,
		};
		if (!workers[i].manager)
			die(EXIT_FAILED, "out of memory");
		init_mb_mgr_auto(workers[i].manager, NULL);
	}
	for (uint32_t i = 0; i < n_keys; i++)
		make_key(workers->manager, &keys[i], i);
	while (results->runs < runs)
		run_once(workers, frame_bytes, results);
	shuttle_check(traffic, results);
	for (uint32_t i = 0; i < cores; i++)
		free_mb_mgr(workers[i].manager);
	free(workers);
	free(keys);
}
