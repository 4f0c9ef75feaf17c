/* SPDX-License-Identifier: BSD-3-Clause */

/* wpl_literals_sift() for x86, with a position in each lane of a vector. */
#ifndef WPL_LITERALS_AVX2_H
#define WPL_LITERALS_AVX2_H

#include "literals_match.h"

#if !WPL_ON_GPU && defined(__x86_64__)
#define WPL_LITERALS_AVX2 1

#include <immintrin.h>

#define WPL_AVX2 static inline __attribute__((target("avx2")))

/* For each lane, the bit of `words` that the lowest 5 bits of `bits` name, as its sign. */
WPL_AVX2 __m256i wpl_literals_avx2_bit(__m256i words, __m256i bits)
{
	return _mm256_sllv_epi32(words, _mm256_andnot_si256(bits, _mm256_set1_epi32(31)));
}

/* Plain loads: the gather instruction is microcoded, or slowed on purpose, on many processors. */
WPL_AVX2 __m256i wpl_literals_avx2_gather(const void *table, __m256i indices)
{
	const int *words = table;
	uint32_t at[8];

	_mm256_storeu_si256((__m256i *)at, indices);
	__asm__("" : "+m"(at)); /* loads are cheaper than extracting the lanes */
	return _mm256_setr_epi32(words[at[0]], words[at[1]], words[at[2]], words[at[3]],
	                         words[at[4]], words[at[5]], words[at[6]], words[at[7]]);
}

WPL_AVX2 uint32_t wpl_literals_avx2_signs(__m256i lanes)
{
	return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

WPL_AVX2 uint32_t wpl_literals_avx2_has(__m256i words, __m256i hashes, int width)
{
	int shift = WPL_LITERAL_BITS_AT(width);

	return wpl_literals_avx2_signs(
		wpl_literals_avx2_bit(words, _mm256_srli_epi32(hashes, shift)) &
		wpl_literals_avx2_bit(words, _mm256_srli_epi32(hashes, shift + 5)) &
		wpl_literals_avx2_bit(words, _mm256_srli_epi32(hashes, shift + 10)));
}

WPL_AVX2 __m256i wpl_literals_avx2_mix(__m256i windows, uint32_t factor)
{
	return _mm256_mullo_epi32(windows | _mm256_set1_epi32(WPL_LITERAL_CASE_BITS),
	                          _mm256_set1_epi32((int)factor));
}

/* Sift from cursor->base on, until a step has candidates or fewer than 16 bytes are left. */
static __attribute__((target("avx2"), unused)) void
wpl_literals_sift_avx2(const struct wpl_literal_search *search, struct wpl_literal_cursor *cursor,
                       uint32_t end)
{
	const struct wpl_literal_set *set = search->set;
	const __m256i spread = _mm256_setr_epi8(0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5, 3, 4, 5, 6, 4,
	                                        5, 6, 7, 5, 6, 7, 8, 6, 7, 8, 9, 7, 8, 9, 10);
	const __m256i shift = _mm256_set1_epi32((int)set->filter_shift);
	uint32_t base = cursor->base;
	uint32_t found = 0;

	for (; base < end && search->len - base >= 16; base += WPL_LITERALS_STEP) {
		__m256i bytes = _mm256_broadcastsi128_si256(
			_mm_loadu_si128((const __m128i *)(search->data + base)));
		__m256i low = _mm256_shuffle_epi8(bytes, spread);

		if (set->key_widths & (4 | 8)) {
			__m256i high = _mm256_shuffle_epi8(_mm256_srli_si256(bytes, 4), spread);
			__m256i four = wpl_literals_avx2_mix(low, WPL_LITERAL_MIX);
			__m256i eight =
				_mm256_add_epi32(wpl_literals_avx2_mix(low, WPL_LITERAL_MIX_LOW),
			                         wpl_literals_avx2_mix(high, WPL_LITERAL_MIX_HIGH));
			__m256i words =
				wpl_literals_avx2_gather(wpl_literals_table(set, set->filter),
			                                 _mm256_srlv_epi32(four, shift));

			found = wpl_literals_avx2_has(words, four, 4) << 16 |
			        wpl_literals_avx2_has(words, eight, 8) << 24;
		}
		if (wpl_literals_has_short(set, search->offset + base)) {
			__m256i words = wpl_literals_avx2_gather(
				wpl_literals_pairs(set, set, search->offset + base),
				_mm256_srli_epi32(_mm256_slli_epi32(low, 16), 16 + 5));

			found |= wpl_literals_short_candidates(
				set, wpl_literals_avx2_signs(wpl_literals_avx2_bit(words, low)));
		}
		if (found)
			break;
	}
	cursor->base = base;
	cursor->candidates = found;
}

#endif

#endif
