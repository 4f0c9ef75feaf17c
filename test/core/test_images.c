/* SPDX-License-Identifier: BSD-3-Clause */

/* Images on the host have the alignment that their headers are declared with. */
#include "core/engine.h"
#include "core/image.h"
#include "support/rig.h"

/* malloc() gives it by chance one time in eight. */
#define ROUNDS 8

static void images_are_aligned(void **state)
{
	static const char *const stages[][2] = {
		{"firewall", "allow tcp from any to any\n"},
		{"l2", "02:00:00:00:00:01 0\n"},
		{"openflow", "actions=drop\n"},
		{"ipsec", "sp ipv4 out esp bypass\n"},
		{"chain", "if tcp"},
	};

	(void)state;
	for (size_t i = 0; i < RTE_DIM(stages); i++) {
		const char *stage = stages[i][0], *text = stages[i][1];
		struct wpl_engine *engine = rig_engine((struct wpl_engine_opts){.engine = "cpu"});

		for (uint32_t round = 0; round < ROUNDS; round++) {
			rig_load(engine, stage, strcmp(stage, "chain") ? rig_file(text) : text);
			if ((uintptr_t)wpl_find_place(engine, stage)->rules->compiled.image %
			    WPL_IMAGE_ALIGN)
				fail_msg("the %s stage's image is not aligned", stage);
		}
		wpl_engine_destroy(engine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(images_are_aligned)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
