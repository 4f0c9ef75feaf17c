/* SPDX-License-Identifier: BSD-3-Clause */

/* IPsec's descriptor, with its edits, its events and its report. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "eve/eve.h"
#include "ipsec_tables.h"

/*
 * A tunnel's packets are steered by its ends, and those that go into it by their own addresses. So
 * each direction of a connection would be tracked in a lane of its own, and get wrong verdicts.
 */
static int check_lanes(const struct wpl_build *build, const struct wpl_ipsec_tables *tables,
                       const struct wpl_esp_terms *terms)
{
	if (terms->outbound || !terms->tunnel || !tables->image->outside_ports ||
	    build->lanes == 1 || !wpl_build_stage(build, "flow"))
		return 0;
	return wpl_build_error(build, NULL, 0,
	                       "'sa in %u' ends a tunnel, whose connections can be tracked only in "
	                       "one lane: use --rxq 1, or leave out the stages that need flows",
	                       terms->spi);
}

static int start(const struct wpl_build *build, struct wpl_compiled *stage)
{
	const struct wpl_ipsec_tables *tables = stage->host;
	int error = 0;

	for (uint32_t slot = 0; slot < tables->engine->n_slots && !error; slot++)
		if (tables->tenants[slot])
			error = check_lanes(build, tables,
			                    &wpl_ipsec_sa(tables->image, slot)->terms);
	return error;
}

static int edit_sa(const struct wpl_build *build, struct wpl_ipsec_tables *tables,
                   const struct wpl_ipsec_rule *rule)
{
	const struct wpl_esp_terms *terms = &rule->sa.terms;
	uint32_t slot = wpl_ipsec_slot_of(tables, terms);
	int error;

	if (rule->deletes && slot == WPL_NONE)
		return wpl_build_error(build, NULL, 0, "there is no 'sa %s %u'",
		                       terms->outbound ? "out" : "in", terms->spi);
	if (rule->deletes) {
		wpl_ipsec_sa_remove(tables, slot);
		return 0;
	}
	error = check_lanes(build, tables, terms);
	if (error)
		return error;
	error = wpl_ipsec_sa_add(tables, tables, &rule->sa);
	if (error)
		wpl_build_error(build, NULL, 0, "no room for SA %u: %s", terms->spi,
		                error == -ENOSPC ? "delete one, or raise ipsec.max_sas"
		                                 : "out of memory");
	else
		wpl_ipsec_warn_if_weak(build, NULL, terms);
	return error;
}

static int edit_policy(const struct wpl_build *build, struct wpl_ipsec_tables *tables,
                       const struct wpl_ipsec_rule *rule)
{
	int error = rule->deletes ? wpl_ipsec_policy_remove(tables, &rule->sp)
	                          : wpl_ipsec_policy_insert(tables, &rule->sp);

	if (error == -ENOENT)
		return wpl_build_error(build, NULL, 0, "there is no such policy");
	if (error)
		wpl_build_error(
			build, NULL, 0,
			"no room for the policy: delete one, or raise ipsec.spare_policies");
	return error;
}

static int apply_rule(const struct wpl_build *build, struct wpl_ipsec_tables *tables,
                      const struct wpl_ipsec_rule *rule)
{
	switch (rule->kind) {
	case WPL_IPSEC_SA:
		return edit_sa(build, tables, rule);
	case WPL_IPSEC_SP:
		return edit_policy(build, tables, rule);
	default:
		return wpl_build_error(build, NULL, 0,
		                       "rt and neigh change only when the file is loaded");
	}
}

static int edit(const struct wpl_build *build, struct wpl_compiled *stage, const char *command,
                struct wpl_edit *changes)
{
	struct wpl_ipsec_tables *tables = stage->host;
	char *text = strdup(command);
	struct wpl_ipsec_rule rule;
	struct wpl_why why;
	int error;

	if (!text) {
		wpl_build_error(build, NULL, 0, "out of memory");
		return -ENOMEM;
	}
	for (char *at = text; (at = strpbrk(at, "\t\r\n"));)
		*at = ' ';
	tables->edit = changes;
	error = wpl_ipsec_parse(text, 0, &rule, &why)
	                ? apply_rule(build, tables, &rule)
	                : wpl_build_error(build, NULL, 0, "%s", why.text);
	tables->edit = NULL;
	explicit_bzero(&rule, sizeof(rule));
	explicit_bzero(text, strlen(command));
	free(text);
	return error;
}

static void edited(struct wpl_compiled *stage)
{
	wpl_ipsec_release_retired(stage->host);
}

static void write_identity(FILE *out, uint32_t spi, uint32_t name, bool outbound)
{
	fprintf(out, "\"direction\":\"%s\",\"spi\":%u,\"for\":%u", outbound ? "out" : "in", spi,
	        name);
}

static void format_event(const struct wpl_compiled *stage, const struct wpl_event *event, FILE *out)
{
	static const char *const notices[WPL_ESP_N_NOTICES] = {
		"soft_seconds", "soft_bytes",   "soft_packets", "hard_seconds",
		"hard_bytes",   "hard_packets", "sequence_low", "sequence_exhausted",
	};
	const struct wpl_esp_event *body = event->body;
	struct wpl_tuple tuple = {.ip_version = body->tunnel, .proto = WPL_IP_ESP};

	(void)stage;
	memcpy(tuple.src, body->src, sizeof(tuple.src));
	memcpy(tuple.dst, body->dst, sizeof(tuple.dst));
	wpl_eve_begin(out, event, "ipsec", 0, body->tunnel ? &tuple : NULL);
	fprintf(out, ",\"ipsec\":{\"event\":\"%s\",", notices[body->notice]);
	write_identity(out, body->spi, body->name, body->outbound);
	fprintf(out, ",\"packets\":%" PRIu64 ",\"bytes\":%" PRIu64 "}}", body->packets,
	        body->bytes);
}

static int report_sa(const struct wpl_build *build, const struct wpl_ipsec_tables *tables,
                     uint32_t slot, FILE *out)
{
	const struct wpl_esp_sa *sa = wpl_ipsec_sa(tables->image, slot);
	struct wpl_esp_state state;
	int error = wpl_build_read_state(build, WPL_SHARED_STATE,
	                                 wpl_ipsec_state_at(tables->image, slot), &state,
	                                 sizeof(state));

	if (error)
		return error;
	if (state.serial != sa->serial)
		state = (struct wpl_esp_state){.highest = sa->terms.used_sequence};
	fputc('{', out);
	write_identity(out, sa->terms.spi, sa->terms.name, sa->terms.outbound);
	fprintf(out,
	        ",\"cipher\":\"%s\",\"packets\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"seq\":%" PRIu64
	        "}\n",
	        wpl_ipsec_cipher_name(&sa->keys->secret), state.packets, state.bytes,
	        state.highest + (sa->terms.outbound ? state.packets : 0));
	return 0;
}

static int report(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	const struct wpl_ipsec_tables *tables = stage->host;
	int error = 0;

	if (request && *request && strcmp(request, "sas") != 0)
		return wpl_build_error(build, NULL, 0, "the ipsec stage reports only 'sas'");
	for (uint32_t slot = 0; slot < tables->engine->n_slots && !error; slot++)
		if (tables->tenants[slot])
			error = report_sa(build, tables, slot, out);
	return error;
}

#define DEFINE(id, name, drops, help) {name, help, drops},
static const struct wpl_counter_def counters[] = {WPL_IPSEC_COUNTERS(DEFINE)};
#undef DEFINE

/* clang-format off */
static const struct wpl_setting settings[] = {
	{"ipsec.outside_ports", "1", "the ports that get inbound processing: 1, 0,2-3 or none", WPL_SETTING_TEXT, 0, 0},
	{"ipsec.mtu", "auto", "the longest protected datagram; auto: 1500 live, any offline", NULL, 256, UINT16_MAX},
	{"ipsec.replay_window", "4096", "how far out of order ESP may come; 0: no replay check", NULL, 0, 4096},
	{"ipsec.udp_port", "4500", "the port to which ESP in UDP comes", NULL, 1, UINT16_MAX},
	{"ipsec.other_frames", "drop", "what becomes of frames that are neither IP nor ARP", "drop|forward", 0, 0},
	{"ipsec.max_sas", "auto", "room for SAs; auto: twice the file's, and at least 4096", NULL, 1, 1u << 20},
	{"ipsec.spare_policies", "1024", "room for policies that are added while running", NULL, 0, 1u << 20},
	{"ipsec.iv_file", "none", "a file that gives each start its own IVs; none: begin at random", WPL_SETTING_TEXT, 0, 0},
};
/* clang-format on */

const struct wpl_module wpl_ipsec_module = {
	.name = "ipsec",
	.rank = WPL_RANK_IPSEC_IN,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_REWRITES | WPL_MODULE_TICKS |
                 WPL_MODULE_READS_FILES,
	.counters = counters,
	.n_counters = WPL_IPSEC_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(*settings),
	.sized_by = "ipsec.max_sas",
	.compile = wpl_ipsec_compile,
	.start = start,
	.release = wpl_ipsec_release,
	.edit = edit,
	.edited = edited,
	.format_event = format_event,
	.report = report,
};
