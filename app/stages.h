/* SPDX-License-Identifier: BSD-3-Clause */

/* An engine's stages, with the options that they came from. */
#ifndef APP_STAGES_H
#define APP_STAGES_H

#include "options.h"

struct stage {
	char *name;
	char *source; /* its files or expressions; empty if it has none */
	uint32_t rules;
	uint64_t image_bytes;
	uint64_t state_bytes;
};

/* They may outlive the engine. */
struct stages {
	struct stage *list;
	uint32_t count;
};

struct stages stages_read(const struct options *options, struct wpl_engine *engine);
void stages_show(const struct stages *stages, FILE *file);
void stages_free(struct stages *stages);

#endif
