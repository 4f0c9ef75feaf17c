/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BENCH_IPSEC_PEER_IPSEC_MB_H
#define BENCH_IPSEC_PEER_IPSEC_MB_H

#include "shuttle.h"

/*
 * Intel's multi-buffer library over the same mbufs, on results->cores lcores: only AES-128-GCM, or
 * AES-128-CBC with HMAC-SHA-256, with no headers, policies or windows. The results come with their
 * names and `seconds` set.
 */
void peer_ipsec_mb(const struct traffic *traffic, uint32_t n_keys, bool cbc, uint32_t runs,
                   struct result results[N_DIRECTIONS]);

#endif
