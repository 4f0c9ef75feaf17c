/* SPDX-License-Identifier: BSD-3-Clause */

/* The dump stage's descriptor, and the files that it writes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_common.h>

#include "dump_image.h"

/* Files kept open, each in the place that its flow's identifier gives. */
#define OPEN_FILES 128u
#define ADDRESS_BYTES 40
#define NAME_BYTES 160

struct dump {
	int folder;
	int error; /* the first */
	char *path;
	struct {
		char name[NAME_BYTES];
		int fd;
	} files[OPEN_FILES];
};

/* An IPv6 address is written in full and with dots, since many tools mistake a colon. */
static void name_address(char text[ADDRESS_BYTES], const uint32_t words[4], uint32_t version)
{
	if (version == 4)
		snprintf(text, ADDRESS_BYTES, "%u.%u.%u.%u", words[0] >> 24, words[0] >> 16 & 0xff,
		         words[0] >> 8 & 0xff, words[0] & 0xff);
	for (uint32_t i = 0; version == 6 && i < 4; i++)
		text += sprintf(text, "%s%04x.%04x", i ? "." : "", words[i] >> 16,
		                words[i] & 0xffff);
}

static int open_stream(struct dump *dump, const struct wpl_dump_record *record, bool back,
                       int flags)
{
	const struct wpl_tuple *tuple = &record->tuple;
	uint16_t ports[2] = {tuple->sport, tuple->dport};
	typeof(&dump->files[0]) file =
		&dump->files[(record->flow_id / 2 + ports[back]) % OPEN_FILES];
	char ends[2][ADDRESS_BYTES], name[NAME_BYTES];

	name_address(ends[0], tuple->src, tuple->ip_version);
	name_address(ends[1], tuple->dst, tuple->ip_version);
	snprintf(name, sizeof(name), "%s_%u-%s_%u-%" PRIu64, ends[back], ports[back], ends[!back],
	         ports[!back], record->flow_id);
	if (file->fd >= 0 && !flags && !strcmp(file->name, name))
		return file->fd;
	if (file->fd >= 0 && close(file->fd) && !dump->error)
		dump->error = errno;
	memcpy(file->name, name, sizeof(name));
	file->fd =
		openat(dump->folder, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
	if (file->fd < 0 && !dump->error)
		dump->error = errno;
	return file->fd;
}

static void format_event(const struct wpl_compiled *stage, const struct wpl_event *event, FILE *out)
{
	const uint8_t *bytes = (const uint8_t *)event->body + sizeof(struct wpl_dump_record);
	size_t left = event->body_bytes - sizeof(struct wpl_dump_record);
	struct dump *dump = stage->host;
	struct wpl_dump_record record;
	int fd;

	(void)out;
	memcpy(&record, event->body, sizeof(record));
	if (record.opens)
		open_stream(dump, &record, true, O_TRUNC);
	fd = open_stream(dump, &record, false, record.opens ? O_TRUNC : 0);
	while (fd >= 0 && left && !dump->error) {
		ssize_t written = write(fd, bytes, left);

		if (written < 0 && errno != EINTR)
			dump->error = errno;
		bytes += RTE_MAX(written, 0);
		left -= (size_t)RTE_MAX(written, 0);
	}
}

/* The only request is "check": whether every byte so far has been written. */
static int report(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	const struct dump *dump = stage->host;

	(void)out;
	if (strcmp(request, "check") != 0)
		return wpl_build_error(build, NULL, 0,
		                       "the dump stage has no report '%s': ask for 'check'",
		                       request);
	if (!dump->error)
		return 0;
	wpl_build_error(build, dump->path, 0, "cannot write the streams: %s",
	                strerror(dump->error));
	return -EIO;
}

static void release(void *host)
{
	struct dump *dump = host;

	for (uint32_t i = 0; i < OPEN_FILES; i++)
		if (dump->files[i].fd >= 0)
			close(dump->files[i].fd);
	if (dump->folder >= 0)
		close(dump->folder);
	free(dump->path);
	free(dump);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct dump *dump;

	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "the dump stage takes one folder");
	out->host = dump = calloc(1, sizeof(*dump));
	if (!dump)
		return -ENOMEM;
	for (uint32_t i = 0; i < OPEN_FILES; i++)
		dump->files[i].fd = -1;
	dump->folder = -1;
	dump->path = strdup(build->args[0]);
	if (!dump->path)
		return -ENOMEM;
	if (!mkdir(dump->path, 0777) || errno == EEXIST)
		dump->folder = open(dump->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dump->folder < 0 || faccessat(dump->folder, ".", W_OK, AT_EACCESS))
		return wpl_build_error(build, dump->path, 0,
		                       "%s: name a folder that can be made or written to",
		                       strerror(errno));
	out->fetch_bytes = WPL_FETCH_ALL;
	out->wants = WPL_WANT_STREAMS | WPL_WANT_HISTORY;
	return wpl_build_need(build, "flow");
}

const struct wpl_module wpl_dump_module = {
	.name = "dump",
	.rank = WPL_RANK_FLOW + 1,
	.flags = WPL_MODULE_DECODES,
	.compile = compile,
	.release = release,
	.format_event = format_event,
	.report = report,
};
