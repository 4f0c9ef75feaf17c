/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef CAPTURE_ERROR_H
#define CAPTURE_ERROR_H

#include "capture.h"

/* Word the error as "PATH: message", and return `status`. */
enum capture_status capture_fail(struct capture_error *error, enum capture_status status,
                                 const char *path, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* After a failed system call: "PATH: cannot VERB: cause", with the remedy where there is one. */
enum capture_status capture_cannot(struct capture_error *error, enum capture_status status,
                                   const char *path, const char *verb, int cause);

enum capture_status capture_no_memory(struct capture_error *error, const char *path);

#endif
