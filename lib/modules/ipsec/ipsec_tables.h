/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The host's side of an image: what it takes to add and remove SAs and policies. The calls give 0
 * or a negative errno, and are serialised by the engine.
 */
#ifndef WPL_IPSEC_TABLES_H
#define WPL_IPSEC_TABLES_H

#include <warpline/module.h>

#include "ipsec_rules.h"

/*
 * What outlives a reload: the engine's IVs, and its slots. Bursts on an old image and a new one run
 * side by side, so a slot is free only when no image has its SA.
 */
struct wpl_ipsec_engine {
	uint64_t iv_base;
	uint32_t users;
	uint32_t serial;
	uint32_t n_slots;
	uint32_t n_free;
	uint32_t free_slots[];
};

/* An SA, which the images that have it share, and with it its state. */
struct wpl_ipsec_tenant {
	struct wpl_esp_keys keys;
	uint64_t used_sequence;
	uint32_t slot;
	uint32_t serial;
	uint32_t users;
	struct wpl_ipsec_tenant *next_retired;
};

struct wpl_ipsec_tables {
	struct wpl_ipsec_engine *engine;
	struct wpl_ipsec_image *image;
	struct wpl_edit *edit;             /* the one in progress, or NULL */
	struct wpl_ipsec_tenant **tenants; /* by slot */
	uint32_t *older; /* by slot: the next outbound SA of its name, or WPL_NONE */
	struct wpl_ipsec_tenant *retired; /* removed, but in use until the edit takes effect */
	struct wpl_classifier *classifiers[WPL_IPSEC_N_CLASSIFIERS];
	struct wpl_ipsec_sp_rule *policies; /* by number: the file's, then room for edits */
	uint32_t n_file_policies;
	uint32_t n_policies;
};

/* These bytes of the image have been changed. */
void wpl_ipsec_touch(const struct wpl_ipsec_tables *tables, const void *bytes, size_t count);

/* The slot of an SA, or WPL_NONE. */
uint32_t wpl_ipsec_slot_of(const struct wpl_ipsec_tables *tables,
                           const struct wpl_esp_terms *terms);

/*
 * Add an SA, in place of any with its direction and SPI. If `earlier`, which may be `tables` or
 * NULL, has that SA with the same keys, it goes on with its state. -ENOSPC if no slot is free.
 */
int wpl_ipsec_sa_add(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_tables *earlier,
                     const struct wpl_ipsec_sa_rule *rule);
void wpl_ipsec_sa_remove(struct wpl_ipsec_tables *tables, uint32_t slot);

/* Let go of the SAs that were removed; or of all, when the image is freed. */
void wpl_ipsec_release_retired(struct wpl_ipsec_tables *tables);
void wpl_ipsec_release_all(struct wpl_ipsec_tables *tables);

/* Before the classifiers are planned. */
int wpl_ipsec_policy_plan(struct wpl_ipsec_tables *tables, uint32_t number);
int wpl_ipsec_route_plan(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_rt_rule *route,
                         uint32_t number);

/* Once the image exists. */
void wpl_ipsec_policy_write(struct wpl_ipsec_tables *tables, uint32_t number);
int wpl_ipsec_policy_insert(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_sp_rule *rule);
int wpl_ipsec_policy_remove(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_sp_rule *rule);

/* The module's `compile` and `release`. */
int wpl_ipsec_compile(const struct wpl_build *build, struct wpl_compiled *out);
void wpl_ipsec_release(void *host);

/* Warn of an SA that protects less than it seems to. `path` may be NULL. */
void wpl_ipsec_warn_if_weak(const struct wpl_build *build, const char *path,
                            const struct wpl_esp_terms *terms);

/* Where the engine's IVs begin. Gives the result of wpl_build_error() on failure. */
int wpl_ipsec_take_ivs(const struct wpl_build *build, uint64_t *base);

#endif
