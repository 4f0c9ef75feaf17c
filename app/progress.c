/* SPDX-License-Identifier: BSD-3-Clause */

#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock.h"
#include "report.h"

#define REDRAW_MS 100

static const char full_bar[] = "########################";
#define BAR_WIDTH ((int)sizeof(full_bar) - 1)

void progress_start(struct progress *progress, bool stdout_in_use)
{
	const char *terminal = getenv("TERM");

	*progress = (struct progress){
		.enabled = isatty(STDERR_FILENO) && !(stdout_in_use && isatty(STDOUT_FILENO)) &&
	                   (terminal == NULL || strcmp(terminal, "dumb") != 0),
		.started_ms = clock_ms(),
	};
}

/* A line that wraps could not be drawn over. */
static void show_fitted(char *line)
{
	struct winsize window;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
	    strlen(line) >= window.ws_col)
		line[window.ws_col - 1] = '\0';
	report_transient(line);
}

void progress_update(struct progress *progress, const struct capture_reader *reader,
                     uint64_t packets)
{
	uint64_t now_ms = progress->enabled ? clock_ms() : 0;

	if (!progress->enabled || now_ms < progress->next_ms)
		return;
	progress->next_ms = now_ms + REDRAW_MS;

	struct capture_progress read = capture_reader_progress(reader);
	double megabytes = (double)read.bytes_read / 1e6;
	double seconds = (double)MAX(now_ms - progress->started_ms, REDRAW_MS) / 1e3;
	char bar[BAR_WIDTH + 16] = "";
	char line[160];

	if (read.bytes_total != 0) {
		double share = MIN((double)read.bytes_read / (double)read.bytes_total, 1.0);

		snprintf(bar, sizeof(bar), "[%-*.*s] %3d%%  ", BAR_WIDTH, (int)(share * BAR_WIDTH),
		         full_bar, (int)(share * 100));
	}
	snprintf(line, sizeof(line), "%s%" PRIu64 " packets  %.1f MB  %.1f MB/s", bar, packets,
	         megabytes, megabytes / seconds);
	show_fitted(line);
}

void progress_end(void)
{
	report_transient("");
}
