/* SPDX-License-Identifier: BSD-3-Clause */

#include "error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum capture_status capture_fail(struct capture_error *error, enum capture_status status,
                                 const char *path, const char *format, ...)
{
	/* However long the path, what is wrong with it must still fit. */
	int used = snprintf(error->message, sizeof(error->message), "%.700s: ", path);
	va_list args;

	va_start(args, format);
	vsnprintf(error->message + used, sizeof(error->message) - (size_t)used, format, args);
	va_end(args);
	return status;
}

static const char *remedy(int cause)
{
	switch (cause) {
	case ENOENT:
	case ENOTDIR:
		return "; check the path";
	case EISDIR:
		return "; name a file";
	case EACCES:
	case EPERM:
		return "; check the permissions of the file and its folders";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
	case EROFS:
		return "; make room, or write somewhere else";
	default:
		return "";
	}
}

enum capture_status capture_cannot(struct capture_error *error, enum capture_status status,
                                   const char *path, const char *verb, int cause)
{
	return capture_fail(error, status, path, "cannot %s: %s%s", verb, strerror(cause),
	                    remedy(cause));
}

enum capture_status capture_no_memory(struct capture_error *error, const char *path)
{
	return capture_fail(error, CAPTURE_FAILED, path, "out of memory");
}
