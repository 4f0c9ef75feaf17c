/* SPDX-License-Identifier: BSD-3-Clause */

/* What reading and writing have to know about link types. */
#ifndef CAPTURE_LINK_H
#define CAPTURE_LINK_H

#include <stdbool.h>

#include "capture.h"

/* The link of a file that gives this link type, and is or is not in the other byte order. */
uint32_t capture_link_of(uint32_t type, bool swapped);

/* "113 (LINUX_SLL)". */
struct capture_link_name {
	char text[64];
};

struct capture_link_name capture_link_name(uint32_t link);

/*
 * Some link headers (USB, pflog, nflog, CAN) have fields in their file's byte order. Bring those of
 * a packet from a file in the other order into ours, in place. False if memory ran out.
 */
bool capture_link_unswap(uint32_t link, uint8_t *data, uint32_t len, uint32_t wire_len);

#endif
