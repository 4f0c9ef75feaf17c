/* SPDX-License-Identifier: BSD-3-Clause */

/* The captures that --read names, as an engine's input. */
#ifndef APP_CAPTURES_H
#define APP_CAPTURES_H

#include "capture/reader.h"
#include "capture/writer.h"
#include "options.h"

enum status captures_open(const struct options *options, struct capture_reader **reader);

/* After CAPTURE_LINK: compile the engine's stages for the new link. */
enum status captures_add_link(const struct capture_reader *reader, struct wpl_engine *engine);

/* Report an error of a capture reader or writer. */
enum status capture_failure(enum capture_status status, const struct capture_error *error);

/* The file of --write. `*writer` is NULL without that option, and after a failure. */
enum status captures_create(const struct options *options, struct capture_writer **writer);

#endif
