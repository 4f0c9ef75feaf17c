/* SPDX-License-Identifier: BSD-3-Clause */

/* IPsec's rows: IPv4 tunnels in both directions, beside their limit and the CPU's best library. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../util.h"
#include "peer_ipsec_mb.h"

#define N_SAS 1024u
#define N_FRAMES (4 * N_SAS)
#define LARGE_FRAME 1400u
#define SMALL_FRAME 64u
#define SMALL_MBUF_BYTES 448u
#define MAX_PEER_S 1.0

extern const struct wpl_catalog rewrite_catalog;

struct row {
	const char *name;
	uint32_t n_sas; /* 0: no cipher */
	bool small;
	bool cbc;
};

static const struct row rows[] = {
	{"rewrite", 0, false, false},   {"esp", N_SAS, false, false},
	{"esp-1sa", 1, false, false},   {"esp-cbc", N_SAS, false, true},
	{"rewrite-64", 0, true, false}, {"esp-64", N_SAS, true, false},
};

struct inputs {
	struct traffic traffic[2];       /* large and small */
	double limit_gbps[N_DIRECTIONS]; /* of the last variant without a cipher */
};

static void write_key(FILE *out, const char *option, uint32_t bytes, uint64_t seed)
{
	for (uint32_t i = 0; i < bytes; i++)
		fprintf(out, "%s%x", i ? ":" : option, (uint8_t)mix(seed << 8 | i));
}

/* Each SA is there in both directions, so that the gateway opens its own packets. */
static int write_rules(const struct row *row)
{
	int file = memfd_create("ipsec", MFD_CLOEXEC);
	FILE *out = file < 0 ? NULL : fdopen(dup(file), "w");

	for (uint32_t i = 0; out && i < 2 * row->n_sas; i++) {
		const char *direction = i % 2 ? "in" : "out";
		uint32_t sa = i / 2, spi = 1000 + sa;

		fprintf(out, "sp ipv4 %s esp protect %u dst 10.%u.%u.0/%u\nsa %s %u", direction,
		        spi, sa / 256, sa % 256, row->n_sas > 1 ? 24 : 8, direction, spi);
		if (row->cbc) {
			write_key(out, " cipher_algo aes-128-cbc cipher_key ", 16, spi);
			write_key(out, " auth_algo sha256-hmac auth_key ", 32, ~spi);
		} else {
			write_key(out, " aead_algo aes-128-gcm aead_key ", 20, spi);
		}
		fprintf(out, " mode ipv4-tunnel src 192.0.2.1 dst 198.18.%u.%u\n", sa / 256,
		        sa % 256);
	}
	if (!out || fclose(out))
		die(EXIT_FAILED, "cannot write a rule file: %s", strerror(errno));
	return file;
}

static void make_frames(struct frames *frames, uint32_t len, uint64_t state)
{
	for (uint32_t i = 0; i < N_FRAMES; i++) {
		uint8_t *frame = frames_add(frames, len, true);
		struct tuple tuple = {(uint32_t)mix(++state), 10u << 24 | i % N_SAS << 8 | 1, 1024,
		                      9, IPPROTO_UDP};

		for (uint32_t at = 0; at < len; at += 8) {
			uint64_t noise = mix(++state);

			memcpy(frame + at, &noise, sizeof(noise));
		}
		frame_write_headers(frame, len, &tuple);
	}
}

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));

	for (const struct row *row = rows; row < rows + RTE_DIM(rows); row++) {
		struct traffic *traffic = &inputs->traffic[row->small];
		struct options sized = *options;

		if (!options_has_row(options, row->name) || traffic->frames.count)
			continue;
		/* Small frames get small mbufs, and as many as fill the same memory. */
		sized.mbuf_bytes = row->small ? SMALL_MBUF_BYTES : RTE_MBUF_DEFAULT_BUF_SIZE;
		make_frames(&traffic->frames, row->small ? SMALL_FRAME : LARGE_FRAME,
		            options->seed << 32);
		*memory = RTE_MAX(*memory,
		                  traffic_plan(traffic, &sized,
		                               options->workload_bytes / (row->small ? 8 : 1)));
	}
	return inputs;
}

static void name_results(struct result *results, const struct row *row, const char *side,
                         uint32_t cores)
{
	static const char *const names[][N_DIRECTIONS] = {{"1400B out", "1400B in"},
	                                                  {"64B out", "64B in"}};

	for (int i = 0; i < N_DIRECTIONS; i++)
		results[i] = (struct result){.row = row->name,
		                             .input = names[row->small][i],
		                             .side = side,
		                             .cores = cores};
}

static void check_all_were_ciphered(struct wpl_engine *engine __rte_unused,
                                    const struct workload *workload __rte_unused,
                                    struct result *result)
{
	uint64_t encrypted = result_counter(result, "esp.encrypted");
	uint64_t decrypted = result_counter(result, "esp.decrypted");

	if (encrypted != result->packets / 2 || decrypted != encrypted)
		result_fail(result,
		            "of %" PRIu64 " packets, %" PRIu64 " were encrypted and %" PRIu64
		            " decrypted",
		            result->packets, encrypted, decrypted);
}

static void run_variant(const struct bench *bench, struct inputs *inputs, const struct row *row,
                        const struct chain *chain, struct variant variant)
{
	struct result results[N_DIRECTIONS];

	/* One tunnel is one pair of addresses, which a NIC gives to one lane. */
	if (row->n_sas == 1) {
		variant.lanes = 1;
		if (strcmp(variant.engine, "cpu") != 0)
			variant.cores = RTE_MIN(variant.cores, 2u);
	}
	name_results(results, row, variant.engine, variant.cores);
	results[OUTBOUND].variant = results[INBOUND].variant = &variant;
	shuttle_run(bench->options, chain, &inputs->traffic[row->small],
	            row->n_sas == 1 ? 1 : N_SAS, results);
	for (int i = 0; i < N_DIRECTIONS; i++) {
		double gbps = results[i].runs ? median(results[i].gbps, results[i].runs) : 0;

		if (!row->n_sas)
			inputs->limit_gbps[i] = gbps;
		else if (inputs->limit_gbps[i] > 0 && strcmp(variant.engine, "cpu") != 0)
			result_figure(&results[i], "percent_of_rewrite",
			              100 * gbps / inputs->limit_gbps[i]);
		report_add(bench->report, &results[i]);
	}
}

static void run_peer(const struct bench *bench, const struct traffic *traffic,
                     const struct row *row, uint32_t cores)
{
	struct result results[N_DIRECTIONS];

	name_results(results, row, "ipsec-mb", cores);
	results[OUTBOUND].seconds = results[INBOUND].seconds =
		RTE_MIN(bench->options->seconds, MAX_PEER_S);
#ifdef HAVE_IPSEC_MB
	peer_ipsec_mb(traffic, row->n_sas, row->cbc, bench->options->runs, results);
#else
	(void)traffic;
	results[OUTBOUND].note = results[INBOUND].note = "skipped: built without libipsec-mb-dev";
#endif
	for (int i = 0; i < N_DIRECTIONS; i++)
		report_add(bench->report, &results[i]);
}

static void run_row(const struct bench *bench, struct inputs *inputs, const struct row *row)
{
	const struct options *options = bench->options;
	struct chain chain = {.stages = {{"rewrite", NULL, 0}}, .catalog = &rewrite_catalog};
	int file = write_rules(row);
	struct variant variant;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	const char *args[] = {path};

	if (row->n_sas)
		chain = (struct chain){.stages = {{"ipsec", args, 1}},
		                       .conclude = check_all_were_ciphered};
	for (uint32_t i = 0; options_variant(options, i, &variant); i++)
		run_variant(bench, inputs, row, &chain, variant);
	options_variant(options, 0, &variant);
	if (row->n_sas && options_has_row(options, "ipsec-mb"))
		run_peer(bench, &inputs->traffic[row->small], row,
		         row->n_sas == 1 ? RTE_MIN(variant.cores, 2u) : variant.cores);
	if (row->n_sas && options_has_row(options, "cpu") && strcmp(variant.engine, "cpu") != 0) {
		variant.engine = "cpu";
		variant.lanes = variant.cores;
		run_variant(bench, inputs, row, &chain, variant);
	}
	close(file);
}

static void run(void *opaque, const struct bench *bench)
{
	struct inputs *inputs = opaque;

	for (int small = 0; small < 2; small++) {
		if (!inputs->traffic[small].frames.count)
			continue;
		memset(inputs->limit_gbps, 0, sizeof(inputs->limit_gbps));
		shuttle_load(&inputs->traffic[small], bench);
		for (const struct row *row = rows; row < rows + RTE_DIM(rows); row++)
			if (row->small == small && options_has_row(bench->options, row->name))
				run_row(bench, inputs, row);
		traffic_free(&inputs->traffic[small], bench);
	}
	free(inputs);
}

#define ROWS "rewrite,esp,esp-1sa,esp-cbc,rewrite-64,esp-64,ipsec-mb"

const struct row_group ipsec_rows = {
	.rows = ROWS,
	.standard = ROWS,
	.prepare = prepare,
	.run = run,
};
