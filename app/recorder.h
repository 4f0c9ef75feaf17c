/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * --write on live ports. The lanes copy packets into memory, and the main lcore writes them, so a
 * slow disk costs the capture packets but never holds up the ports.
 */
#ifndef APP_RECORDER_H
#define APP_RECORDER_H

#include "options.h"

struct recorder;

/* Without --write, `*recorder` is NULL, which the other calls take. */
enum status recorder_open(const struct options *options, struct recorder **recorder);

/* Keep the forwarded ones among these. Each lane calls it from one thread. */
void recorder_take(struct recorder *recorder, uint32_t lane, const struct wpl_result *results,
                   uint32_t count);

/* Write what the lanes have kept. A failure is reported once. */
enum status recorder_write(struct recorder *recorder);

/* Packets that are missing from the file for lack of room. */
uint64_t recorder_lost(const struct recorder *recorder);

enum status recorder_close(struct recorder *recorder);

#endif
