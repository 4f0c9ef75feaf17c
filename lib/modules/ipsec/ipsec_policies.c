/* SPDX-License-Identifier: BSD-3-Clause */

/* Policies and routes, as entries of the classifiers. */
#include <errno.h>

#include "ipsec_tables.h"

/* A range of protocols makes at most 14 aligned blocks; the rest is in spell_policy(). */
#define MAX_ENTRIES (2 * (2 * 14 + 1))
#define NAME_MASK (UINT64_MAX << WPL_IPSEC_NAME_SHIFT)

struct entries {
	struct wpl_classifier_rule list[MAX_ENTRIES];
	uint32_t count;
};

static const struct wpl_range any_port = {0, UINT16_MAX};

static void set_address(struct wpl_classifier_rule *entry, const struct wpl_prefix *prefix,
                        bool is_dst)
{
	uint32_t n_words = prefix->ip_version == 6 ? 4 : 1;

	for (uint32_t word = 0; word < n_words; word++) {
		uint32_t half = is_dst * n_words + word, shift = half % 2 ? 0 : 32;

		entry->value[1 + half / 2] |= (uint64_t)prefix->words[word] << shift;
		entry->mask[1 + half / 2] |= (uint64_t)wpl_prefix_mask(prefix, word) << shift;
	}
}

static struct wpl_classifier_rule showing(struct wpl_classifier_rule entry,
                                          enum wpl_ipsec_shows shows)
{
	entry.value[0] |= (uint64_t)shows << WPL_IPSEC_SHOWS_SHIFT;
	entry.mask[0] |= (uint64_t)3 << WPL_IPSEC_SHOWS_SHIFT;
	return entry;
}

/*
 * A fragment that hides what a policy asks for must not escape it by a bypass further down. So a
 * policy that protects or discards also takes the packets that it might have matched.
 */
static void spell_policy(const struct wpl_ipsec_sp_rule *rule, uint32_t number, struct entries *out)
{
	struct wpl_classifier_rule base = {
		.rank = (uint64_t)(INT32_MAX - rule->priority) << 32 | WPL_IPSEC_RANK_ANY_SA |
	                number,
		.range = {any_port, any_port},
	};
	bool has_ports = memcmp(rule->ports, base.range, sizeof(base.range)) != 0;
	bool takes_doubts = rule->action != WPL_IPSEC_BYPASS;

	out->count = 0;
	set_address(&base, &rule->prefixes[0], false);
	set_address(&base, &rule->prefixes[1], true);
	for (uint32_t low = rule->protos.low, size; low <= rule->protos.high; low += size) {
		struct wpl_classifier_rule entry = base;

		for (size = 256; low % size || low + size - 1 > rule->protos.high;)
			size /= 2;
		entry.value[0] = (uint64_t)low << WPL_IPSEC_PROTO_SHIFT;
		entry.mask[0] = (uint64_t)(256 - size) << WPL_IPSEC_PROTO_SHIFT;
		if (has_ports && takes_doubts)
			out->list[out->count++] = showing(entry, WPL_IPSEC_HIDES_PORTS);
		memcpy(entry.range, rule->ports, sizeof(entry.range));
		out->list[out->count++] = has_ports ? showing(entry, WPL_IPSEC_PORTS) : entry;
	}
	if (takes_doubts && rule->ip_version == 6 && (has_ports || rule->protos.high < UINT8_MAX))
		out->list[out->count++] = showing(base, WPL_IPSEC_HIDES_PROTO);
	if (rule->outbound || rule->action != WPL_IPSEC_PROTECT)
		return;

	/* Among equal priorities, a decrypted packet gets the policy of its own SA. */
	for (uint32_t i = 0, count = out->count; i < count; i++) {
		struct wpl_classifier_rule *own = &out->list[out->count++];

		*own = out->list[i];
		own->rank &= ~(uint64_t)WPL_IPSEC_RANK_ANY_SA;
		own->value[0] |= (uint64_t)rule->name << WPL_IPSEC_NAME_SHIFT;
		own->mask[0] |= NAME_MASK;
	}
}

static uint32_t classifier_of(const struct wpl_ipsec_sp_rule *rule)
{
	return (rule->outbound ? WPL_IPSEC_OUTBOUND : WPL_IPSEC_INBOUND) + (rule->ip_version == 6);
}

int wpl_ipsec_policy_plan(struct wpl_ipsec_tables *tables, uint32_t number)
{
	const struct wpl_ipsec_sp_rule *rule = &tables->policies[number];
	struct entries entries;
	int error = 0;

	spell_policy(rule, number, &entries);
	for (uint32_t i = 0; i < entries.count && !error; i++)
		error = wpl_classifier_add(tables->classifiers[classifier_of(rule)],
		                           &entries.list[i]);
	return error;
}

/* The longest prefix wins, and of two equal ones the later. */
int wpl_ipsec_route_plan(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_rt_rule *route,
                         uint32_t number)
{
	struct wpl_classifier_rule entry = {
		.rank = (uint64_t)(128 - route->prefix.length) << 48 | (uint64_t)~number << 8 |
	                route->port,
		.range = {any_port, any_port},
	};

	set_address(&entry, &route->prefix, true);
	return wpl_classifier_add(
		tables->classifiers[WPL_IPSEC_ROUTES + (route->prefix.ip_version == 6)], &entry);
}

void wpl_ipsec_policy_write(struct wpl_ipsec_tables *tables, uint32_t number)
{
	const struct wpl_ipsec_sp_rule *rule = &tables->policies[number];
	struct wpl_ipsec_policy *policy = (struct wpl_ipsec_policy *)wpl_ipsec_part(
						  tables->image, tables->image->policies_at) +
	                                  number;

	*policy = (struct wpl_ipsec_policy){rule->name, rule->line, rule->action};
	wpl_ipsec_touch(tables, policy, sizeof(*policy));
}

struct watch {
	const struct wpl_ipsec_tables *tables;
	uint32_t which;
};

static void on_touch(void *user, size_t offset, size_t bytes)
{
	const struct watch *watch = user;
	const struct wpl_ipsec_image *image = watch->tables->image;

	wpl_ipsec_touch(watch->tables,
	                wpl_ipsec_part(image, image->classifiers_at[watch->which] + offset), bytes);
}

/* Insert all of a policy's entries or none; or remove them. */
static int change(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_sp_rule *rule,
                  uint32_t number, bool inserts)
{
	struct watch watch = {tables, classifier_of(rule)};
	struct wpl_classifier_watcher watcher = {on_touch, &watch};
	struct wpl_classifier *classifier = tables->classifiers[watch.which];
	struct entries entries;
	uint32_t present;
	int error = 0;

	spell_policy(rule, number, &entries);
	for (present = inserts ? 0 : entries.count; present < entries.count; present++) {
		error = wpl_classifier_insert(classifier, &entries.list[present], &watcher);
		if (error)
			break;
	}
	while ((error || !inserts) && present)
		wpl_classifier_remove(classifier, &entries.list[--present], &watcher);
	return error;
}

static uint32_t find_policy(const struct wpl_ipsec_tables *tables,
                            const struct wpl_ipsec_sp_rule *rule)
{
	for (uint32_t number = 0; number < tables->n_policies; number++)
		if (!memcmp(&tables->policies[number], rule,
		            offsetof(struct wpl_ipsec_sp_rule, line)))
			return number;
	return WPL_NONE;
}

int wpl_ipsec_policy_insert(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_sp_rule *rule)
{
	uint32_t number = tables->n_file_policies;
	int error;

	if (find_policy(tables, rule) != WPL_NONE)
		return 0;
	while (number < tables->n_policies && tables->policies[number].ip_version)
		number++;
	if (number == tables->n_policies)
		return -ENOSPC;
	error = change(tables, rule, number, true);
	if (error)
		return error;
	memcpy(&tables->policies[number], rule, sizeof(*rule));
	wpl_ipsec_policy_write(tables, number);
	return 0;
}

int wpl_ipsec_policy_remove(struct wpl_ipsec_tables *tables, const struct wpl_ipsec_sp_rule *rule)
{
	int error = -ENOENT;

	/* A file may have it twice. */
	for (uint32_t number; (number = find_policy(tables, rule)) != WPL_NONE;) {
		error = change(tables, rule, number, false);
		tables->policies[number].ip_version = 0;
	}
	return error;
}
