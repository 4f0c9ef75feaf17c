/* SPDX-License-Identifier: BSD-3-Clause */

#include "signals.h"

#include <signal.h>
#include <stdatomic.h>

#include "clock.h"

/* A signal this long after the first ends a stuck run. Supervisors often send two at once. */
#define PATIENCE_MS 2000

static _Atomic uint64_t asked_at_ms;
static atomic_uint requests;

static void on_stop(int number)
{
	uint64_t now_ms = clock_ms() | 1;
	uint64_t first_ms = 0;

	if (!atomic_compare_exchange_strong(&asked_at_ms, &first_ms, now_ms) &&
	    now_ms >= first_ms + PATIENCE_MS) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void signals_catch(void)
{
	struct sigaction action = {.sa_handler = on_stop, .sa_flags = SA_RESTART};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

bool signals_stop_asked(void)
{
	return atomic_load_explicit(&asked_at_ms, memory_order_relaxed) != 0;
}

static void on_request(int number)
{
	atomic_fetch_or(&requests, (number != SIGUSR1 ? SIGNAL_RELOAD : 0) |
	                                   (number != SIGUSR2 ? SIGNAL_REOPEN : 0));
}

void signals_catch_requests(void)
{
	struct sigaction action = {.sa_handler = on_request, .sa_flags = SA_RESTART};

	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
}

unsigned int signals_take_requests(void)
{
	return atomic_exchange(&requests, 0);
}
