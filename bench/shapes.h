/* SPDX-License-Identifier: BSD-3-Clause */

/* Invented traffic of one frame size: an ordinary shape, and those that are hard on a module. */
#ifndef BENCH_SHAPES_H
#define BENCH_SHAPES_H

#include "sweep.h"

#define FULL_FRAME 1514u

/* Write `count` frames of `size` bytes. `count` is a multiple of 128. */
typedef void shape_fn(struct frames *frames, uint32_t count, uint32_t size);

/* TCP connections of 32 segments, up to 4,096 side by side, met in midstream. They carry noise. */
shape_fn shape_ordinary;
/* IPv6 with as many extension headers as fit. */
shape_fn shape_extension_headers;
/* Datagrams in 64 fragments, the last first. */
shape_fn shape_fragments;
/* A SYN between new hosts, from a new MAC address. */
shape_fn shape_strangers;
/* UDP flows in three IP tunnels. */
shape_fn shape_tunnels;
/* Connections whose 127 segments come last first. */
shape_fn shape_reversed;
/* One connection. */
shape_fn shape_one_flow;
/* HTTP: as many requests as fit in each segment. */
shape_fn shape_tiny_requests;
/* HTTP: in each segment a response that inflates to a megabyte. */
shape_fn shape_bombs;
/* Connections that carry runs of the letter "a", each before a "b". */
shape_fn shape_one_letter;
/* ESP from 192.0.2.2 to 192.0.2.1 with the SPI 1000, and noise for a payload. */
shape_fn shape_forged_esp;

/* Make traffic that is new on every pass. Every size takes as many mbufs as full frames would. */
void shape_traffic(struct traffic *traffic, const char *name, shape_fn *shape, uint32_t size,
                   const struct options *options);

/* The EAL memory for that. */
uint64_t shape_memory(const struct options *options);

#endif
