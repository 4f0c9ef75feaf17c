/* SPDX-License-Identifier: BSD-3-Clause */

/* The prompt of -i, on standard input, with DPDK's line editing, history and completion. */
#ifndef APP_PROMPT_H
#define APP_PROMPT_H

#include "forwarder.h"

struct prompt;

struct prompt *prompt_open(struct forwarder *forwarder);

/* Wait a while for input, and carry out what it completes. False after "quit" or its end. */
bool prompt_serve(struct prompt *prompt, int timeout_ms);

/* Restore the terminal. Returns the first failure of an engine that a command met. */
enum status prompt_close(struct prompt *prompt);

#endif
