/* SPDX-License-Identifier: BSD-3-Clause */

/* The filter's interpreter. It gives the verdicts of libpcap's; see filter_image.h. */
#ifndef WPL_FILTER_DP_H
#define WPL_FILTER_DP_H

#include "dp/stage.h"
#include "filter_image.h"

struct wpl_filter_registers {
	uint32_t a;
	uint32_t x;
	uint32_t loops;
};

/* False if the bytes were not captured, which rejects the packet. */
WPL_DP bool wpl_filter_load(struct wpl_pkt *pkt, uint64_t offset, uint32_t bytes, uint32_t *value)
{
	uint32_t at = (uint32_t)offset;

	/* Loading a whole word makes all sizes one path. */
	if (WPL_LIKELY(offset + 4 <= pkt->len)) {
		wpl_pkt_need(pkt, at + 4);
		*value = wpl_be32(pkt->data + at) >> (32 - 8 * bytes);
		return true;
	}
	if (offset + bytes > pkt->len)
		return false;
	wpl_pkt_need(pkt, at + bytes);
	*value = bytes == 1 ? pkt->data[at] : wpl_be16(pkt->data + at);
	return true;
}

WPL_DP uint32_t wpl_filter_branch(const struct wpl_filter_step *step, bool holds)
{
	return holds ? step->if_true : step->if_false;
}

WPL_DP uint32_t wpl_filter_test(const struct wpl_filter_step *step, uint32_t a)
{
	return wpl_filter_branch(step, (a & step->mask) - step->low <= step->span);
}

/* Take a step that does not read the packet, and return its target. */
WPL_DP uint32_t wpl_filter_compute(const struct wpl_filter_step *step, const struct wpl_pkt *pkt,
                                   struct wpl_filter_registers *reg, uint32_t *scratch)
{
	uint32_t operand = step->k + step->adds_x * reg->x;

	switch (step->action) {
	case WPL_FILTER_SET_A:
		reg->a = operand;
		break;
	case WPL_FILTER_SET_X:
		reg->x = operand;
		break;
	case WPL_FILTER_A_TO_X:
		reg->x = reg->a;
		break;
	case WPL_FILTER_LENGTH_TO_A:
		reg->a = pkt->wire_len;
		break;
	case WPL_FILTER_LENGTH_TO_X:
		reg->x = pkt->wire_len;
		break;
	case WPL_FILTER_SCRATCH_TO_A:
		reg->a = scratch[step->k];
		break;
	case WPL_FILTER_SCRATCH_TO_X:
		reg->x = scratch[step->k];
		break;
	case WPL_FILTER_A_TO_SCRATCH:
		scratch[step->k] = reg->a;
		break;
	case WPL_FILTER_X_TO_SCRATCH:
		scratch[step->k] = reg->x;
		break;
	case WPL_FILTER_ADD:
		reg->a += operand;
		break;
	case WPL_FILTER_SUBTRACT:
		reg->a -= operand;
		break;
	case WPL_FILTER_MULTIPLY:
		reg->a *= operand;
		break;
	case WPL_FILTER_DIVIDE:
	case WPL_FILTER_MODULO:
		if (operand == 0)
			return WPL_FILTER_REJECT;
		reg->a = step->action == WPL_FILTER_DIVIDE ? reg->a / operand : reg->a % operand;
		break;
	case WPL_FILTER_AND:
		reg->a &= operand;
		break;
	case WPL_FILTER_OR:
		reg->a |= operand;
		break;
	case WPL_FILTER_XOR:
		reg->a ^= operand;
		break;
	case WPL_FILTER_SHIFT_LEFT:
		reg->a = operand < 32 ? reg->a << operand : 0;
		break;
	case WPL_FILTER_SHIFT_RIGHT:
		reg->a = operand < 32 ? reg->a >> operand : 0;
		break;
	case WPL_FILTER_NEGATE:
		reg->a = 0u - reg->a;
		break;
	case WPL_FILTER_IF_EQUAL:
		return wpl_filter_branch(step, reg->a == reg->x);
	case WPL_FILTER_IF_ABOVE:
		return wpl_filter_branch(step, reg->a > reg->x);
	case WPL_FILTER_IF_NOT_BELOW:
		return wpl_filter_branch(step, reg->a >= reg->x);
	case WPL_FILTER_IF_ANY_BIT:
		return wpl_filter_branch(step, (reg->a & reg->x) != 0);
	case WPL_FILTER_LOOP:
		if (++reg->loops > WPL_FILTER_MAX_LOOPS(pkt->len))
			return WPL_FILTER_FAULT;
		return step->if_true;
	default:
		break;
	}
	return wpl_filter_test(step, reg->a);
}

/* Returns WPL_FILTER_ACCEPT, _REJECT or _FAULT. Every step but a counted loop leads forwards. */
WPL_DP uint32_t wpl_filter_interpret(const struct wpl_filter_program *program,
                                     const struct wpl_filter_step *steps, struct wpl_pkt *pkt)
{
	struct wpl_filter_registers reg = {0, 0, 0};
	/* On the GPU this is local memory, which only programs that use it ever touch. */
	uint32_t scratch[WPL_FILTER_SCRATCH_WORDS];
	uint32_t target = program->entry;

	if (WPL_UNLIKELY(program->uses_scratch)) {
		for (uint32_t word = 0; word < WPL_FILTER_SCRATCH_WORDS; word++)
			scratch[word] = 0;
	}
	while (target < WPL_FILTER_FAULT) {
#if WPL_ON_GPU
		/* Two wide loads side by side, not a chain of narrow ones. */
		const struct wpl_filter_step whole = steps[target];
		const struct wpl_filter_step *step = &whole;
#else
		const struct wpl_filter_step *step = &steps[target];
#endif
		uint32_t value;

		if (step->action == WPL_FILTER_NOTHING) {
			target = wpl_filter_test(step, reg.a);
		} else if (step->action > WPL_FILTER_LOAD_IP_LENGTH) {
			target = wpl_filter_compute(step, pkt, &reg, scratch);
		} else if (wpl_filter_load(pkt, (uint64_t)step->k + (step->adds_x ? reg.x : 0),
		                           step->bytes, &value)) {
			if (step->action == WPL_FILTER_LOAD)
				reg.a = value & step->keep;
			else
				reg.x = (value & 15) * 4;
			target = wpl_filter_test(step, reg.a);
		} else {
			target = WPL_FILTER_REJECT;
		}
	}
	return target;
}

WPL_DP uint32_t wpl_filter_packet(const struct wpl_filter_image *image, struct wpl_pkt *pkt)
{
	const struct wpl_filter_program *programs = (const struct wpl_filter_program *)(image + 1);
	const void *steps = (const uint8_t *)image + image->steps_offset;
	uint32_t index = 0;

	while (index < image->n_programs && programs[index].link != pkt->link)
		index++;
	if (WPL_UNLIKELY(index == image->n_programs))
		return WPL_FILTER_FAULT;
	return wpl_filter_interpret(&programs[index], (const struct wpl_filter_step *)steps, pkt);
}

WPL_DP void wpl_filter_run(const struct wpl_ctx *ctx)
{
	const struct wpl_filter_image *image = (const struct wpl_filter_image *)wpl_image(ctx);

	WPL_EACH_PACKET(ctx, pkt) {
		uint32_t verdict = wpl_filter_packet(image, pkt);

		if (verdict == WPL_FILTER_ACCEPT)
			wpl_decide(ctx, pkt, 0);
		else if (verdict == WPL_FILTER_REJECT)
			wpl_drop(ctx, pkt, WPL_FILTER_NO_MATCH, 0);
		else
			wpl_fault(ctx, pkt, WPL_FILTER_GAVE_UP);
	}
}

#endif
