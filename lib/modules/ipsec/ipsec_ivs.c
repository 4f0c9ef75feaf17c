/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Where an engine's IVs begin. It counts up from there, so two engines must begin far apart: at
 * random places, or for certain, each in the next span that a file hands out.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "ipsec_tables.h"

#define N_SPANS (1u << (64 - WPL_ESP_IV_SPAN_BITS))

/* The file's name must last as well as its contents. */
static bool sync_folder(const char *path)
{
	const char *slash = strrchr(path, '/');
	char *folder = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
	int file = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	bool synced = file >= 0 && !fsync(file);

	if (file >= 0)
		close(file);
	free(folder);
	return synced;
}

/* The file holds how many spans are used. That is on the disk before the next one is. */
static int take_span(const struct wpl_build *build, const char *path, int file, uint64_t *span)
{
	char text[32] = {0};
	ssize_t bytes = flock(file, LOCK_EX) ? -1 : read(file, text, sizeof(text) - 1);
	struct wpl_why why;
	int len;

	if (bytes < 0)
		return wpl_build_error(build, path, 0, "cannot read the file: %s", strerror(errno));
	text[strcspn(text, "\r\n")] = '\0';
	*span = 0;
	if (bytes && !wpl_parse_number(text, "count", UINT32_MAX, span, &why))
		return wpl_build_error(build, path, 1,
		                       "ipsec.iv_file must hold only its count of starts");
	if (*span >= N_SPANS)
		return wpl_build_error(
			build, path, 1,
			"all IVs are used up: change every key, then delete this file");
	len = snprintf(text, sizeof(text), "%" PRIu64 "\n", *span + 1);
	if (pwrite(file, text, (size_t)len, 0) != len || fsync(file) || !sync_folder(path))
		return wpl_build_error(build, path, 0, "cannot write the file: %s",
		                       strerror(errno));
	return 0;
}

int wpl_ipsec_take_ivs(const struct wpl_build *build, uint64_t *base)
{
	const char *path = wpl_build_text(build, "ipsec.iv_file");
	int file, error;

	if (!strcmp(path, "none")) {
		if (getrandom(base, sizeof(*base), 0) == sizeof(*base))
			return 0;
		return wpl_build_error(build, NULL, 0, "no random bytes for IPsec's IVs: %s",
		                       strerror(errno));
	}
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (file < 0)
		return wpl_build_error(build, path, 0, "cannot open the file: %s", strerror(errno));
	error = take_span(build, path, file, base);
	close(file);
	if (!error)
		*base <<= WPL_ESP_IV_SPAN_BITS;
	return error;
}
