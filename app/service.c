/* SPDX-License-Identifier: BSD-3-Clause */

#include "service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static enum status cannot(const char *path, const char *verb)
{
	return fail_at(STATUS_BAD_INPUT, path, "cannot %s the pid file: %s", verb, strerror(errno));
}

static enum status take_over(const char *path, int fd)
{
	char old[24] = "";
	struct stat info;

	if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || read(fd, old, sizeof(old) - 1) < 0 ||
	    info.st_size >= (off_t)sizeof(old) || old[strspn(old, "0123456789\n")] != '\0')
		return fail_at(STATUS_BAD_INPUT, path,
		               "exists and is no pid file; give --pidfile another name");
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		return errno != EWOULDBLOCK ? cannot(path, "lock")
		                            : fail_at(STATUS_FAILED, path,
		                                      "warpline already runs as process %.*s; stop "
		                                      "that, or give "
		                                      "--pidfile another name",
		                                      (int)strcspn(old, "\n"), old);
	if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0 ||
	    dprintf(fd, "%d\n", (int)getpid()) < 0)
		return cannot(path, "write");
	return STATUS_OK;
}

enum status pidfile_create(struct pidfile *pidfile, const char *path)
{
	if (path == NULL)
		return STATUS_OK;

	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
	enum status status = fd < 0 ? cannot(path, "create") : take_over(path, fd);

	if (status == STATUS_OK)
		*pidfile = (struct pidfile){path, fd};
	else if (fd >= 0)
		close(fd);
	return status;
}

void pidfile_remove(struct pidfile *pidfile)
{
	if (pidfile->path == NULL)
		return;
	unlink(pidfile->path);
	close(pidfile->fd);
	pidfile->path = NULL;
}

void service_notify(const char *state)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t len = name != NULL ? strlen(name) : 0;

	if (len == 0 || len >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, name, len);
	if (name[0] == '@')
		address.sun_path[0] = '\0';

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
	                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len)) < 0)
		note("warning: cannot notify %s: %s", name, strerror(errno));
	if (fd >= 0)
		close(fd);
}
