/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rte_version.h>

#include "command_line.h"
#include "commands.h"
#include "signals.h"

/* A file opened later must not take the place of a closed stream. Writes to these still fail. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return;
}

static enum status run(const struct options *options)
{
	if (options->help)
		return run_help();
	if (options->version) {
		printf("warpline %s (%s)\n", wpl_version(), rte_version());
		return STATUS_OK;
	}
	if (options->doctor)
		return run_doctor();
	if (options->check)
		return run_check(options);

	signals_catch();
	return options_offline(options) ? run_offline(options) : run_live(options);
}

int main(int argc, char **argv)
{
	struct options options;

	fill_closed_streams();
	options_init(&options);
	enum status status = command_line_read(&options, argc, argv);

	if (status == STATUS_OK)
		status = run(&options);
	options_free(&options);

	if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout)))
		status =
			fail(STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
	return (int)status;
}
