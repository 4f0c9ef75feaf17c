/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The filter: a tcpdump expression, which libpcap compiles to classic BPF for each link type.
 *
 * The BPF is recast as steps that all have one shape: an action, then a range test that picks the
 * next step. A load, its mask and its comparison are one step, every comparison with a constant is
 * the same test, and returns and plain jumps vanish into the targets. The threads of a warp thus
 * run the same instructions even when they stand at different steps, and the warp takes as long as
 * its longest path, where stepping at the lowest program counter would take the union of all paths.
 *
 * A step takes 32 bytes. The image is never written, and the stage has no state.
 */
#ifndef WPL_FILTER_IMAGE_H
#define WPL_FILTER_IMAGE_H

#include <stdint.h>

enum wpl_filter_counter {
	WPL_FILTER_NO_MATCH,
	WPL_FILTER_GAVE_UP,
};

/* Targets beyond all steps. */
#define WPL_FILTER_FAULT (UINT32_MAX - 2)
#define WPL_FILTER_REJECT (UINT32_MAX - 1)
#define WPL_FILTER_ACCEPT UINT32_MAX

/*
 * Only `protochain` jumps backwards, once for each header. It knows two kinds of header, which
 * begin at multiples of 4 bytes, so with more jumps than this it has met one twice and never ends.
 */
#define WPL_FILTER_MAX_LOOPS(len) ((len) / 2 + 4)
#define WPL_FILTER_SCRATCH_WORDS 16u

/* A and X are BPF's registers. The operand is k, plus X if the step says so. */
enum wpl_filter_action {
	WPL_FILTER_LOAD, /* A = `bytes` of the packet at the operand, masked by `keep` */
	WPL_FILTER_NOTHING,
	WPL_FILTER_LOAD_IP_LENGTH, /* X = 4 * the low half of the byte at the operand */
	WPL_FILTER_SET_A,
	WPL_FILTER_SET_X,
	WPL_FILTER_A_TO_X,
	WPL_FILTER_LENGTH_TO_A,
	WPL_FILTER_LENGTH_TO_X,
	WPL_FILTER_SCRATCH_TO_A,
	WPL_FILTER_SCRATCH_TO_X,
	WPL_FILTER_A_TO_SCRATCH,
	WPL_FILTER_X_TO_SCRATCH,
	WPL_FILTER_ADD,
	WPL_FILTER_SUBTRACT,
	WPL_FILTER_MULTIPLY,
	WPL_FILTER_DIVIDE,
	WPL_FILTER_MODULO,
	WPL_FILTER_AND,
	WPL_FILTER_OR,
	WPL_FILTER_XOR,
	WPL_FILTER_SHIFT_LEFT,
	WPL_FILTER_SHIFT_RIGHT,
	WPL_FILTER_NEGATE,
	/* These compare A with X, and choose the target themselves. */
	WPL_FILTER_IF_EQUAL,
	WPL_FILTER_IF_ABOVE,
	WPL_FILTER_IF_NOT_BELOW,
	WPL_FILTER_IF_ANY_BIT,
	WPL_FILTER_LOOP, /* the one step whose targets may lie behind it */
};

struct __attribute__((aligned(16))) wpl_filter_step {
	uint8_t action;
	uint8_t bytes;
	uint16_t adds_x; /* 0 or 1 */
	uint32_t k;
	uint32_t keep;
	/* The test: (A & mask) - low <= span. */
	uint32_t mask;
	uint32_t low;
	uint32_t span;
	uint32_t if_true;
	uint32_t if_false;
};

struct wpl_filter_program {
	uint32_t link;
	uint32_t entry; /* a target */
	uint32_t uses_scratch;
};

/* The programs follow this header, one for each link. */
struct wpl_filter_image {
	uint32_t n_programs;
	uint32_t steps_offset; /* of all programs' steps, which the targets number */
};

#endif
