/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A compiled regular expression, as both compilers see it.
 *
 * Every program has code for a backtracking machine, which tries alternatives in PCRE2's order and
 * so finds the same match. A repeat of one byte set is one instruction and at most one entry on the
 * stack, and a choice that the next byte settles takes no entry at all.
 *
 * Where it is small, the program also has an automaton, which says in one pass whether there is a
 * match; the machine then runs only to learn where. For an expression that is not regular, the
 * automaton accepts too much, and serves to turn subjects away.
 */
#ifndef WPL_REGEX_PROGRAM_H
#define WPL_REGEX_PROGRAM_H

#include "dp/team.h"

#define WPL_REGEX_ALIGN 16u
#define WPL_REGEX_UNBOUNDED UINT32_MAX
#define WPL_REGEX_TEXT_BYTES 8u

#ifdef __CUDACC__
#define WPL_REGEX_INLINE static __host__ __device__ __forceinline__
#else
#define WPL_REGEX_INLINE static inline
#endif

struct wpl_byte_set {
	uint32_t words[8];
};

/* What lies on one side of a position. */
enum wpl_regex_side {
	WPL_SIDE_EDGE,
	WPL_SIDE_NEWLINE,
	WPL_SIDE_WORD,
	WPL_SIDE_OTHER,
	WPL_SIDE_LAST_NEWLINE, /* only after it: a newline that ends the subject */
	WPL_N_SIDES
};

/* An assertion is its truth table: this bit is set if it holds between these sides. */
#define WPL_REGEX_BETWEEN(before, after) (1u << ((before)*WPL_N_SIDES + (after)))

enum wpl_regex_op {
	WPL_RE_TEXT,       /* `count` bytes, from the lowest of x and y; `mode`: ignoring case */
	WPL_RE_SPAN,       /* x to y bytes of `set`, by `mode`; what follows begins with `other` */
	WPL_RE_SPLIT,      /* go to x, which begins with `set`; else to y, with `other` */
	WPL_RE_JUMP,       /* to x */
	WPL_RE_ASSERT,     /* the truth table x */
	WPL_RE_SAVE,       /* the position, into register `count` */
	WPL_RE_CAPTURE,    /* register `count` and the position, into the two after it */
	WPL_RE_REFERENCE,  /* the text between those two; `mode`: ignoring case */
	WPL_RE_IF_STALLED, /* go to x if the position is that in register `count` */
	WPL_RE_MARK,       /* the stack's height and the position, into `count` and the next */
	WPL_RE_CUT,        /* forget the choices since that mark; `mode`: and go back to it */
	WPL_RE_BACK,       /* by x bytes */
	WPL_RE_FAIL,
	WPL_RE_MATCH,
};

enum wpl_regex_greed {
	WPL_REGEX_GREEDY,
	WPL_REGEX_LAZY,
	WPL_REGEX_POSSESSIVE,
};

struct wpl_regex_instruction {
	uint8_t op;
	uint8_t mode;
	uint16_t count;
	uint16_t set; /* set 0 has every byte */
	uint16_t other;
	uint32_t x;
	uint32_t y;
} __attribute__((aligned(WPL_REGEX_ALIGN)));

/* Neither is ever left. */
#define WPL_REGEX_DFA_DEAD 0u
#define WPL_REGEX_DFA_MATCH 1u
#define WPL_REGEX_DFA_STATES 256u

/* A row of `columns` bytes for each state follows it. The last column is the end of the subject. */
struct wpl_regex_dfa {
	uint8_t column_of[256];
	uint8_t start[WPL_SIDE_LAST_NEWLINE]; /* by what precedes the search */
	uint16_t columns;
	uint16_t last_newline; /* its column */
	uint32_t exact;        /* else a match is only possible */
};

/* The code follows it. Offsets count bytes from its start. */
struct wpl_regex {
	uint32_t bytes;      /* in all, a multiple of WPL_REGEX_ALIGN */
	uint32_t min_length; /* of a match */
	uint32_t sets;       /* struct wpl_byte_set[] */
	uint32_t dfa;        /* struct wpl_regex_dfa, or 0 */
	uint32_t registers;
	uint32_t anchored; /* a match can begin only where the search does */
	uint32_t first;    /* the set that a match begins with */
	uint32_t unused;
};

WPL_REGEX_INLINE bool wpl_byte_set_has(const struct wpl_byte_set *set, uint32_t byte)
{
	return set->words[byte / 32] >> byte % 32 & 1;
}

WPL_REGEX_INLINE bool wpl_regex_is_letter(uint32_t byte)
{
	return (byte | 0x20) - 'a' < 26;
}

WPL_REGEX_INLINE uint32_t wpl_regex_lower(uint32_t byte)
{
	return byte - 'A' < 26 ? byte | 0x20 : byte;
}

WPL_REGEX_INLINE uint32_t wpl_regex_side_of(uint32_t byte)
{
	if (wpl_regex_is_letter(byte) || byte - '0' < 10 || byte == '_')
		return WPL_SIDE_WORD;
	return byte == '\n' ? WPL_SIDE_NEWLINE : WPL_SIDE_OTHER;
}

#endif
