/* SPDX-License-Identifier: BSD-3-Clause */

/* SAs in an image: their slots, their keys in the kernel's form, and the indexes that find them. */
#include <errno.h>
#include <stdlib.h>

#include <openssl/crypto.h>

#include "cipher/keys.h"
#include "ipsec_tables.h"

void wpl_ipsec_touch(const struct wpl_ipsec_tables *tables, const void *bytes, size_t count)
{
	if (tables->edit)
		wpl_edit_touch(tables->edit,
		               (size_t)((const uint8_t *)bytes - (const uint8_t *)tables->image),
		               count);
}

static void put_entry(const struct wpl_ipsec_tables *tables, const struct wpl_ipsec_entry *place,
                      struct wpl_ipsec_entry entry)
{
	*(struct wpl_ipsec_entry *)place = entry;
	wpl_ipsec_touch(tables, place, sizeof(entry));
}

static void index_set(const struct wpl_ipsec_tables *tables, enum wpl_ipsec_index index,
                      uint32_t number, uint32_t slot)
{
	put_entry(tables, wpl_ipsec_probe(tables->image, index, number),
	          (struct wpl_ipsec_entry){number, slot});
}

/* Entries behind the hole move up, unless that would put them before their home. */
static void index_remove(const struct wpl_ipsec_tables *tables, enum wpl_ipsec_index index,
                         uint32_t number)
{
	const struct wpl_ipsec_image *image = tables->image;
	const struct wpl_ipsec_entry *entries = wpl_ipsec_index(image, index);
	uint32_t mask = (1u << image->index_bits) - 1;
	uint32_t hole = (uint32_t)(wpl_ipsec_probe(image, index, number) - entries);

	for (uint32_t at = (hole + 1) & mask; entries[at].number; at = (at + 1) & mask) {
		if (((at - wpl_ipsec_home(image, entries[at].number)) & mask) <
		    ((at - hole) & mask))
			continue;
		put_entry(tables, &entries[hole], entries[at]);
		hole = at;
	}
	put_entry(tables, &entries[hole], (struct wpl_ipsec_entry){0, 0});
}

static enum wpl_ipsec_index spi_index(const struct wpl_esp_terms *terms)
{
	return terms->outbound ? WPL_IPSEC_BY_OUTBOUND_SPI : WPL_IPSEC_BY_INBOUND_SPI;
}

uint32_t wpl_ipsec_slot_of(const struct wpl_ipsec_tables *tables, const struct wpl_esp_terms *terms)
{
	return wpl_ipsec_find(tables->image, spi_index(terms), terms->spi);
}

static void leave_name(struct wpl_ipsec_tables *tables, uint32_t name, uint32_t slot)
{
	uint32_t newest = wpl_ipsec_find(tables->image, WPL_IPSEC_BY_OUTBOUND_NAME, name);
	uint32_t *link = &newest;

	while (*link != slot)
		link = &tables->older[*link];
	*link = tables->older[slot];
	if (newest == WPL_NONE)
		index_remove(tables, WPL_IPSEC_BY_OUTBOUND_NAME, name);
	else
		index_set(tables, WPL_IPSEC_BY_OUTBOUND_NAME, name, newest);
}

static void release(struct wpl_ipsec_engine *engine, struct wpl_ipsec_tenant *tenant)
{
	if (--tenant->users)
		return;
	engine->free_slots[engine->n_free++] = tenant->slot;
	wpl_esp_keys_wipe(&tenant->keys);
	free(tenant);
}

/* Take the SA out of the image. The caller gets the image's hold on it. */
static struct wpl_ipsec_tenant *vacate(struct wpl_ipsec_tables *tables, uint32_t slot)
{
	struct wpl_esp_sa *sa = (struct wpl_esp_sa *)wpl_ipsec_sa(tables->image, slot);
	struct wpl_ipsec_tenant *tenant = tables->tenants[slot];

	index_remove(tables, spi_index(&sa->terms), sa->terms.spi);
	if (sa->terms.outbound)
		leave_name(tables, sa->terms.name, slot);
	explicit_bzero(sa, sizeof(*sa));
	wpl_ipsec_touch(tables, sa, sizeof(*sa));
	tables->tenants[slot] = NULL;
	return tenant;
}

void wpl_ipsec_sa_remove(struct wpl_ipsec_tables *tables, uint32_t slot)
{
	struct wpl_ipsec_tenant *tenant = vacate(tables, slot);

	tenant->next_retired = tables->retired;
	tables->retired = tenant;
}

void wpl_ipsec_release_retired(struct wpl_ipsec_tables *tables)
{
	while (tables->retired) {
		struct wpl_ipsec_tenant *tenant = tables->retired;

		tables->retired = tenant->next_retired;
		release(tables->engine, tenant);
	}
}

void wpl_ipsec_release_all(struct wpl_ipsec_tables *tables)
{
	wpl_ipsec_release_retired(tables);
	for (uint32_t slot = 0; tables->tenants && slot < tables->engine->n_slots; slot++)
		if (tables->tenants[slot])
			release(tables->engine, tables->tenants[slot]);
}

static struct wpl_ipsec_tenant *create_tenant(struct wpl_ipsec_engine *engine,
                                              const struct wpl_ipsec_sa_rule *rule)
{
	struct wpl_ipsec_tenant *tenant = calloc(1, sizeof(*tenant));

	if (!tenant)
		return NULL;
	tenant->keys.secret = rule->secret;
	tenant->used_sequence = rule->terms.used_sequence;
	tenant->slot = engine->free_slots[--engine->n_free];
	/* Neither a fresh state's zero nor the mark of a busy one. */
	tenant->serial = engine->serial = engine->serial % (UINT32_MAX - 1) + 1;
	return tenant;
}

static void prepare_keys(struct wpl_esp_sa *sa, const struct wpl_esp_secret *secret)
{
	if (secret->cipher != WPL_ESP_NULL)
		wpl_aes_key_expand(&sa->aes, secret->cipher_key, secret->cipher_key_bytes,
		                   secret->cipher == WPL_ESP_CBC && !secret->outbound);
	sa->salt = wpl_be32(secret->cipher_key + secret->cipher_key_bytes);
	if (secret->cipher == WPL_ESP_GCM)
		wpl_gcm_key_derive(&sa->auth.gcm, &sa->aes);
	else if (secret->auth_key_bytes)
		wpl_hmac_key_derive(&sa->auth.hmac, secret->auth_key, secret->auth_key_bytes,
		                    secret->auth_key_bytes == 32);
}

static void occupy(struct wpl_ipsec_tables *tables, struct wpl_ipsec_tenant *tenant,
                   const struct wpl_esp_terms *terms)
{
	struct wpl_ipsec_image *image = tables->image;
	struct wpl_esp_sa *sa = (struct wpl_esp_sa *)wpl_ipsec_sa(image, tenant->slot);

	tables->tenants[tenant->slot] = tenant;
	sa->terms = *terms;
	sa->terms.used_sequence = tenant->used_sequence; /* its counts go on from there */
	sa->serial = tenant->serial;
	sa->keys = &tenant->keys;
	prepare_keys(sa, &tenant->keys.secret);
	wpl_ipsec_touch(tables, sa, sizeof(*sa));

	index_set(tables, spi_index(terms), terms->spi, tenant->slot);
	if (terms->outbound) {
		tables->older[tenant->slot] =
			wpl_ipsec_find(image, WPL_IPSEC_BY_OUTBOUND_NAME, terms->name);
		index_set(tables, WPL_IPSEC_BY_OUTBOUND_NAME, terms->name, tenant->slot);
	}
	if (terms->limits[WPL_ESP_SOFT + WPL_ESP_SECONDS] ||
	    terms->limits[WPL_ESP_HARD + WPL_ESP_SECONDS]) {
		image->has_time_limits = true;
		wpl_ipsec_touch(tables, &image->has_time_limits, sizeof(image->has_time_limits));
	}
}

static struct wpl_ipsec_tenant *find_same(const struct wpl_ipsec_tables *tables,
                                          const struct wpl_ipsec_sa_rule *rule)
{
	uint32_t slot = tables ? wpl_ipsec_slot_of(tables, &rule->terms) : WPL_NONE;

	if (slot == WPL_NONE ||
	    CRYPTO_memcmp(&tables->tenants[slot]->keys.secret, &rule->secret, sizeof(rule->secret)))
		return NULL;
	return tables->tenants[slot];
}

int wpl_ipsec_sa_add(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_tables *earlier,
                     const struct wpl_ipsec_sa_rule *rule)
{
	struct wpl_ipsec_tenant *tenant = find_same(earlier, rule);
	uint32_t taken = wpl_ipsec_slot_of(tables, &rule->terms);

	if (!tenant && !tables->engine->n_free)
		return -ENOSPC;
	if (!tenant)
		tenant = create_tenant(tables->engine, rule);
	if (!tenant)
		return -ENOMEM;
	if (taken == tenant->slot) {
		vacate(tables, taken);
	} else {
		tenant->users++;
		if (taken != WPL_NONE)
			wpl_ipsec_sa_remove(tables, taken);
	}
	occupy(tables, tenant, &rule->terms);
	return 0;
}
