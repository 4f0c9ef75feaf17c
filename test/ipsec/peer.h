/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The other end of IPv4 tunnels, written from the RFCs on OpenSSL's one-shot calls, and the packets
 * that go through them. Tunnel number N, which is its first SPI, carries UDP to 10.0.0.0 + N.
 */
#ifndef TEST_IPSEC_PEER_H
#define TEST_IPSEC_PEER_H

#include <stdio.h>

#include "support/samples.h"

#define INSIDE 0
#define OUTSIDE 1
#define PEER_ESP_AT 34
#define PEER_MAX_FRAME 9400
#define PEER_MIN_FRAME 42
#define PEER_N_SUITES 17

struct peer_sa {
	const char *cipher; /* as the file names them */
	const char *auth;   /* NULL with GCM */
	uint32_t spi;
	uint32_t tunnel;
	bool esn;
	uint8_t key[36];
	uint8_t auth_key[32];
};

struct frame {
	uint32_t len;
	uint8_t bytes[PEER_MAX_FRAME];
};

/* Suite 0 is AES-128-GCM. The others are every pairing of cipher and authentication. */
struct peer_sa peer_sa(uint32_t tunnel, uint32_t suite, uint64_t *random);

/* The `sa` line for a direction, without a newline, in a static buffer. */
const char *peer_line(const struct peer_sa *sa, const char *direction, const char *options);

/* Write the tunnel's policies and SAs for both directions. */
void peer_describe(FILE *out, const struct peer_sa *sa, const char *options);

void peer_plain(struct frame *frame, uint32_t tunnel, uint32_t len, uint64_t *random);

/* Ways to seal a packet that is authentic but wrong. */
enum peer_flaw {
	PEER_SOUND,
	PEER_PADDING_BYTE,
	PEER_PADDING_LENGTH,
	PEER_DUMMY,
	PEER_NOT_IP
};

void peer_seal(const struct peer_sa *sa, uint64_t sequence, enum peer_flaw flaw,
               const struct frame *plain, struct frame *sealed);

/* Fail the test unless `sealed` is `plain`, protected by this SA under this number. */
void peer_expect(const struct peer_sa *sa, uint64_t sequence, const struct rig_packet *plain,
                 const struct rig_output *sealed);

/* Add a frame that arrives on this port. */
struct rig_packet *frames_add(struct packets *list, const struct frame *frame, uint16_t port);

/* A rig with these tunnels loaded. */
struct rig *peer_rig(const struct wpl_catalog *catalog, const char *const *settings,
                     const struct peer_sa *sas, uint32_t n_sas, const char *options);
void peer_load(struct wpl_engine *engine, const struct peer_sa *sas, uint32_t n_sas,
               const char *options);

/* Fail the test unless the packet was dropped for this reason, or with NULL, forwarded. */
void expect_reason(const struct rig_output *output, const char *reason);

#endif
