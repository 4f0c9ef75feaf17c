/* SPDX-License-Identifier: BSD-3-Clause */

/* The filter's steps against libpcap's interpreter, on programs that its compiler never makes. */
#include <errno.h>
#include <stdlib.h>

#include <pcap/pcap.h>

#include "modules/filter/filter_dp.h"
#include "modules/filter/filter_steps.h"
#include "support/rig.h"

#define PICK(array, random) (array)[rig_random(random) % (sizeof(array) / sizeof((array)[0]))]
#define SCRATCH_USED 3
#define MAX_INSNS 24
#define MAX_LEN 24

/* Mostly small, so that loads land in the packet and comparisons come out both ways. */
static uint32_t random_number(uint64_t *random)
{
	static const uint32_t edges[] = {31, 32, 255, 0x7fffffff, 0x80000000, ~3u, ~1u, ~0u};

	return rig_random(random) % 6 ? rig_random(random) % 12 : PICK(edges, random);
}

/* An instruction with `after` more behind it. */
static struct bpf_insn random_insn(uint64_t *random, uint32_t after)
{
	static const uint16_t sizes[] = {BPF_W, BPF_H, BPF_B};
	static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD, BPF_AND,
	                                      BPF_AND, BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH};
	static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
	static const uint16_t scratch[] = {BPF_ST, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM};
	static const uint16_t others[] = {
		BPF_LD | BPF_IMM,   BPF_LDX | BPF_IMM,  BPF_LD | BPF_LEN,
		BPF_LDX | BPF_LEN,  BPF_ALU | BPF_NEG,  BPF_LDX | BPF_B | BPF_MSH,
		BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_RET | BPF_A,
	};
	uint16_t source = rig_random(random) % 2 ? BPF_X : BPF_K;
	uint32_t k = random_number(random);
	uint16_t operation = PICK(operations, random);

	switch (rig_random(random) % 9) {
	case 0:
	case 1:
		return (struct bpf_insn)BPF_STMT(
			BPF_LD | PICK(sizes, random) | (source ? BPF_IND : BPF_ABS), k);
	case 2:
	case 3: /* libpcap leaves these constants to its compiler to refuse */
		if (operation == BPF_LSH || operation == BPF_RSH)
			k %= 32;
		else if (operation == BPF_DIV || operation == BPF_MOD)
			k += k == 0;
		return (struct bpf_insn)BPF_STMT(BPF_ALU | operation | source, k);
	case 4:
	case 5:
		return (struct bpf_insn)BPF_JUMP(BPF_JMP | PICK(tests, random) | source, k,
		                                 rig_random(random) % after,
		                                 rig_random(random) % after);
	case 6:
		if (source)
			return (struct bpf_insn)BPF_STMT(BPF_JMP | BPF_JA, k % after);
		return (struct bpf_insn)BPF_STMT(PICK(scratch, random), k % SCRATCH_USED);
	default:
		return (struct bpf_insn)BPF_STMT(PICK(others, random), k);
	}
}

static void make_program(uint64_t *random, struct bpf_program *bpf)
{
	struct bpf_insn *insns = bpf->bf_insns;
	uint32_t count = SCRATCH_USED + 4 + rig_random(random) % (MAX_INSNS - SCRATCH_USED - 4);

	for (uint32_t i = 0; i < SCRATCH_USED; i++) /* libpcap does not clear them */
		insns[i] = (struct bpf_insn)BPF_STMT(BPF_ST, i);
	for (uint32_t i = SCRATCH_USED; i < count - 3; i++)
		insns[i] = random_insn(random, count - 1 - i);
	insns[count - 3] = (struct bpf_insn)BPF_JUMP(BPF_JMP | BPF_JSET,
	                                             1u << rig_random(random) % 32 | 1, 0, 1);
	insns[count - 2] = (struct bpf_insn)BPF_STMT(BPF_RET | BPF_K, 1);
	insns[count - 1] = (struct bpf_insn)BPF_STMT(BPF_RET | BPF_K, 0);
	bpf->bf_len = count;
}

static void test_random_programs_give_libpcaps_verdicts(void **state)
{
	struct bpf_insn insns[MAX_INSNS];
	struct bpf_program bpf = {.bf_insns = insns};
	uint64_t random = rig_seed();
	uint32_t accepted = 0;

	(void)state;
	for (uint32_t round = 0; round < 100000; round++) {
		struct wpl_filter_steps steps = {0};
		struct wpl_filter_program program;

		make_program(&random, &bpf);
		assert_int_equal(wpl_filter_steps_add(&steps, &bpf, &program), 0);
		for (uint32_t len = round % 3; len < MAX_LEN; len += 3) {
			struct wpl_pkt pkt = {.data = malloc(len + !len), .len = len};
			bool matches;

			pkt.wire_len = random_number(&random);
			for (uint32_t i = 0; i < len; i++)
				pkt.data[i] = (uint8_t)random_number(&random);
			matches = bpf_filter(insns, pkt.data, pkt.wire_len, len) != 0;
			if (wpl_filter_interpret(&program, steps.steps, &pkt) !=
			    (matches ? WPL_FILTER_ACCEPT : WPL_FILTER_REJECT)) {
				bpf_dump(&bpf, 1);
				fail_msg("round %u, %u bytes: libpcap says %d", round, len,
				         matches);
			}
			accepted += matches;
			free(pkt.data);
		}
		free(steps.steps);
	}
	assert_in_range(accepted, 100000, 700000);
}

static void test_invalid_programs_are_refused(void **state)
{
	static const struct bpf_insn invalid[] = {
		BPF_STMT(0xff, 0),
		BPF_STMT(BPF_ST, WPL_FILTER_SCRATCH_WORDS),
		BPF_STMT(BPF_JMP | BPF_JA, 1),
		BPF_STMT(BPF_JMP | BPF_JA, -5),
		BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1),
	};

	(void)state;
	for (size_t i = 0; i < sizeof(invalid) / sizeof(invalid[0]); i++) {
		struct bpf_insn insns[] = {invalid[i], BPF_STMT(BPF_RET | BPF_K, 1)};
		struct bpf_program bpf = {2, insns};
		struct wpl_filter_steps steps = {0};
		struct wpl_filter_program program;

		assert_int_equal(wpl_filter_steps_add(&steps, &bpf, &program), -EINVAL);
		free(steps.steps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_programs_give_libpcaps_verdicts),
		cmocka_unit_test(test_invalid_programs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
