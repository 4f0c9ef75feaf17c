/* SPDX-License-Identifier: BSD-3-Clause */

/* From a file and the tunables to an image. */
#include <errno.h>
#include <stdlib.h>

#include "cipher/keys.h"
#include "esp_work.h"
#include "ipsec_tables.h"
#include "text/reader.h"

#define MIN_AUTO_SLOTS 4096u
#define MAX_LINES 1000000u
/* In the classifiers. One policy with odd ranges of protocols makes up to 58. */
#define MAX_ENTRIES 4000000u
#define LIVE_MTU 1500u
/* A policy with ports makes four entries inbound. */
#define ENTRIES_PER_POLICY 4u
#define INSERT_TABLES 64u

struct file {
	const struct wpl_build *build;
	const char *path;
	struct wpl_ipsec_rule *rules;
	uint32_t n_rules;
	uint32_t room;
	uint32_t counts[WPL_IPSEC_NEIGH + 1];
};

#define EACH_RULE(file, wanted, rule)                                                              \
	for (const struct wpl_ipsec_rule *rule = (file)->rules; /* NOLINT(bugprone-macro-*) */     \
	     (rule) < (file)->rules + (file)->n_rules; (rule)++)                                   \
		if ((rule)->kind == (wanted))

static void free_rules(const struct file *file)
{
	if (file->rules)
		explicit_bzero(file->rules, file->room * sizeof(*file->rules));
	free(file->rules);
}

/* Not by realloc(), which would leave keys behind. */
static bool make_room(struct file *file)
{
	uint32_t room = 2 * file->room + 64;
	struct wpl_ipsec_rule *rules;

	if (file->n_rules < file->room)
		return true;
	rules = calloc(room, sizeof(*rules));
	if (!rules)
		return false;
	if (file->rules)
		memcpy(rules, file->rules, file->n_rules * sizeof(*rules));
	free_rules(file);
	file->rules = rules;
	file->room = room;
	return true;
}

static int read_line(struct file *file, char *text, uint32_t line)
{
	struct wpl_ipsec_rule *rule;
	struct wpl_why why;

	if (!make_room(file))
		return -ENOMEM;
	rule = &file->rules[file->n_rules++];
	if (!wpl_ipsec_parse(text, line, rule, &why))
		return wpl_build_error(file->build, file->path, line, "%s", why.text);
	if (rule->deletes)
		return wpl_build_error(file->build, file->path, line,
		                       "'delete' is for edits: in a file, leave the line out");
	file->counts[rule->kind]++;
	return 0;
}

static int read_file(struct file *file)
{
	struct wpl_text *text = wpl_text_open(file->path, WPL_COMMENTS_ANYWHERE);
	int error = text && make_room(file) ? 0 : -ENOMEM;

	if (text)
		wpl_text_limit(text, MAX_LINES, "policies, SAs and routes");
	for (char *line; !error && (line = wpl_text_next(text));)
		error = read_line(file, line, wpl_text_line(text));
	if (!error && wpl_text_error(text))
		error = wpl_build_error(file->build, file->path, wpl_text_line(text), "%s",
		                        wpl_text_error(text));
	wpl_text_close(text);
	return error;
}

static int join_engine(const struct file *file, struct wpl_ipsec_tables *tables,
                       const struct wpl_ipsec_tables *earlier)
{
	uint64_t n_slots = wpl_build_setting(file->build, "ipsec.max_sas");
	struct wpl_ipsec_engine *engine = earlier ? earlier->engine : NULL;

	if (engine) {
		tables->engine = engine;
		engine->users++;
		return 0;
	}
	if (n_slots == WPL_SETTING_AUTO) /* room for all to be rekeyed at once */
		n_slots = wpl_max(MIN_AUTO_SLOTS, 2 * file->counts[WPL_IPSEC_SA]);
	engine = tables->engine = calloc(1, sizeof(*engine) + n_slots * sizeof(uint32_t));
	if (!engine)
		return -ENOMEM;
	engine->users = 1;
	engine->n_slots = (uint32_t)n_slots;
	while (n_slots)
		engine->free_slots[engine->n_free++] = (uint32_t)--n_slots;
	return wpl_ipsec_take_ivs(file->build, &engine->iv_base);
}

/* Numbers and ranges, with commas or spaces between them. */
static bool parse_ports(const char *list, uint64_t *ports)
{
	char *copy = strdup(list), *rest = copy, *word;
	bool sound = copy != NULL;
	struct wpl_why why;

	while (sound && strcmp(list, "none") != 0 && (word = strsep(&rest, ", "))) {
		uint16_t low = 1, high = 0;

		if (*word)
			sound = wpl_parse_port_range(word, '-', &low, &high, &why) &&
			        high < WPL_MAX_PORTS;
		for (; sound && low <= high; low++)
			*ports |= (uint64_t)1 << low;
	}
	free(copy);
	return sound && (*ports || !strcmp(list, "none"));
}

static int apply_settings(const struct wpl_build *build, struct wpl_ipsec_image *header)
{
	const char *outside = wpl_build_text(build, "ipsec.outside_ports");
	uint64_t mtu = wpl_build_setting(build, "ipsec.mtu");

	if (!parse_ports(outside, &header->outside_ports))
		return wpl_build_error(
			build, NULL, 0,
			"ipsec.outside_ports: %s is not a list of ports below %u, such "
			"as 1 or 0,2-3",
			wpl_quote(outside).text, WPL_MAX_PORTS);
	if (mtu == WPL_SETTING_AUTO)
		mtu = build->ordered ? UINT16_MAX : LIVE_MTU;
	header->mtu = (uint32_t)mtu;
	header->window = (uint32_t)wpl_build_setting(build, "ipsec.replay_window");
	header->window_words = header->window / 32 + 2;
	header->state_bytes =
		(uint32_t)sizeof(struct wpl_esp_state) + (header->window_words + 7) / 8 * 64;
	header->udp_port = (uint16_t)wpl_build_setting(build, "ipsec.udp_port");
	header->passes_other_frames = wpl_build_setting(build, "ipsec.other_frames");
	return 0;
}

static int check_entries(const struct file *file, const struct wpl_ipsec_tables *tables,
                         uint32_t line)
{
	uint32_t entries = 0;

	for (uint32_t i = 0; i < WPL_IPSEC_N_CLASSIFIERS; i++)
		entries += wpl_classifier_added(tables->classifiers[i]);
	if (entries <= MAX_ENTRIES)
		return 0;
	return wpl_build_error(file->build, file->path, line,
	                       "the policies make more than %u table entries, which is the limit; "
	                       "avoid ranges of protocols",
	                       MAX_ENTRIES);
}

static int plan_rules(const struct file *file, struct wpl_ipsec_tables *tables, uint32_t spare)
{
	uint32_t n_routes = 0;
	int error = 0;

	for (uint32_t i = 0; i < WPL_IPSEC_N_CLASSIFIERS; i++) {
		tables->classifiers[i] = wpl_classifier_create(WPL_IPSEC_WORDS(i % 2), 0);
		if (!tables->classifiers[i])
			return -ENOMEM;
	}
	tables->n_policies = file->counts[WPL_IPSEC_SP] + spare;
	tables->policies = calloc(tables->n_policies + 1, sizeof(*tables->policies));
	if (!tables->policies)
		return -ENOMEM;
	EACH_RULE(file, WPL_IPSEC_SP, rule)
	{
		memcpy(&tables->policies[tables->n_file_policies], &rule->sp, sizeof(rule->sp));
		error = error ? error : wpl_ipsec_policy_plan(tables, tables->n_file_policies++);
		error = error ? error : check_entries(file, tables, rule->sp.line);
	}
	EACH_RULE(file, WPL_IPSEC_RT, rule)
	error = error ? error : wpl_ipsec_route_plan(tables, &rule->rt, n_routes++);
	return error;
}

/* Room at the end of the image, and its offset. */
static uint64_t append(struct wpl_compiled *out, size_t bytes)
{
	size_t at = out->image_bytes;

	out->image_bytes += (bytes + 127) / 128 * 128;
	return at;
}

static int lay_out(const struct file *file, struct wpl_ipsec_tables *tables,
                   struct wpl_ipsec_image *header, struct wpl_compiled *out)
{
	uint32_t spare = (uint32_t)wpl_build_setting(file->build, "ipsec.spare_policies");
	int error = plan_rules(file, tables, spare);

	if (error)
		return error;
	append(out, sizeof(*header));
	for (uint32_t i = 0; i < WPL_IPSEC_N_CLASSIFIERS && !error; i++) {
		struct wpl_classifier_room room = {0, 0};
		size_t bytes = 0;

		if (i < WPL_IPSEC_ROUTES && spare)
			room = (struct wpl_classifier_room){ENTRIES_PER_POLICY * spare,
			                                    INSERT_TABLES};
		error = wpl_classifier_plan(tables->classifiers[i], room, &bytes);
		header->classifiers_at[i] = append(out, bytes);
	}
	header->n_slots = tables->engine->n_slots;
	while ((uint64_t)1 << header->index_bits < (uint64_t)2 * header->n_slots)
		header->index_bits++;
	header->indexes_at = append(out, WPL_IPSEC_N_INDEXES * sizeof(struct wpl_ipsec_entry)
	                                         << header->index_bits);
	header->policies_at = append(out, tables->n_policies * sizeof(struct wpl_ipsec_policy));
	header->sas_at = append(out, header->n_slots * sizeof(struct wpl_esp_sa));
	if (error == -E2BIG)
		return wpl_build_error(file->build, file->path, 0,
		                       "the policies' tables would pass 8 GiB");
	return error;
}

static int make_image(const struct file *file, struct wpl_ipsec_tables *tables,
                      const struct wpl_ipsec_image *header, struct wpl_compiled *out)
{
	struct wpl_ipsec_image *image = aligned_alloc(128, out->image_bytes);

	out->image = tables->image = image;
	out->rule_lines = calloc(tables->n_file_policies + 1, sizeof(*out->rule_lines));
	tables->tenants = calloc(header->n_slots, sizeof(struct wpl_ipsec_tenant *));
	tables->older = calloc(header->n_slots, sizeof(*tables->older));
	if (!image || !out->rule_lines || !tables->tenants || !tables->older)
		return -ENOMEM;
	memset(image, 0, out->image_bytes);
	*image = *header;
	image->iv_base = tables->engine->iv_base;
	image->routes = file->counts[WPL_IPSEC_RT];
	image->neighbours = file->counts[WPL_IPSEC_NEIGH];
	for (uint32_t inverse = 0; inverse < 2; inverse++)
		memcpy(image->aes_tables[inverse], wpl_aes_table(inverse),
		       sizeof(image->aes_tables[0]));
	for (uint32_t i = 0; i < WPL_IPSEC_N_CLASSIFIERS; i++)
		wpl_classifier_write(tables->classifiers[i],
		                     (uint8_t *)image + image->classifiers_at[i]);
	for (; out->n_rules < tables->n_file_policies; out->n_rules++) {
		wpl_ipsec_policy_write(tables, out->n_rules);
		out->rule_lines[out->n_rules] = tables->policies[out->n_rules].line;
	}
	EACH_RULE(file, WPL_IPSEC_NEIGH, rule)
	image->neighbour[rule->neigh.port] = rule->neigh.neighbour;
	return 0;
}

static int add_sa(const struct file *file, struct wpl_ipsec_tables *tables,
                  const struct wpl_ipsec_tables *earlier, const struct wpl_ipsec_sa_rule *sa)
{
	uint32_t twin = wpl_ipsec_slot_of(tables, &sa->terms);
	int error;

	if (twin != WPL_NONE)
		return wpl_build_error(file->build, file->path, sa->terms.line,
		                       "line %u already has an SA with SPI %u in this direction",
		                       wpl_ipsec_sa(tables->image, twin)->terms.line,
		                       sa->terms.spi);
	error = wpl_ipsec_sa_add(tables, earlier, sa);
	if (error == -ENOSPC)
		return wpl_build_error(
			file->build, file->path, sa->terms.line,
			"no room for more than %u SAs, those being replaced included: "
			"raise ipsec.max_sas",
			tables->engine->n_slots);
	return error;
}

void wpl_ipsec_warn_if_weak(const struct wpl_build *build, const char *path,
                            const struct wpl_esp_terms *terms)
{
	const char *lack = terms->cipher != WPL_ESP_NULL ? "does not authenticate"
	                   : terms->icv_bytes            ? "does not encrypt"
	                                                 : "neither encrypts nor authenticates";

	if (terms->cipher != WPL_ESP_NULL && terms->icv_bytes)
		return;
	if (path)
		wpl_build_log(build, WPL_LOG_WARNING, "%s:%u: with a null algorithm, SA %u %s",
		              path, terms->line, terms->spi, lack);
	else
		wpl_build_log(build, WPL_LOG_WARNING, "with a null algorithm, SA %u %s", terms->spi,
		              lack);
}

static int compare_names(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static int warn_of_missing_sas(const struct file *file)
{
	uint64_t *names = calloc(file->counts[WPL_IPSEC_SA] + 1, sizeof(*names));
	size_t count = 0;

	if (!names)
		return -ENOMEM;
	EACH_RULE(file, WPL_IPSEC_SA, rule)
	names[count++] = (uint64_t)rule->sa.terms.outbound << 32 | rule->sa.terms.name;
	qsort(names, count, sizeof(*names), compare_names);
	EACH_RULE(file, WPL_IPSEC_SP, rule)
	{
		uint64_t name = (uint64_t)rule->sp.outbound << 32 | rule->sp.name;

		if (rule->sp.name && !bsearch(&name, names, count, sizeof(*names), compare_names))
			wpl_build_log(
				file->build, WPL_LOG_WARNING,
				"%s:%u: there is no 'sa %s %u'; until one is added, this policy's "
				"packets are dropped",
				file->path, rule->sp.line, rule->sp.outbound ? "out" : "in",
				rule->sp.name);
	}
	free(names);
	return 0;
}

static int add_sas(const struct file *file, struct wpl_ipsec_tables *tables,
                   const struct wpl_ipsec_tables *earlier)
{
	EACH_RULE(file, WPL_IPSEC_SA, rule)
	{
		int error = add_sa(file, tables, earlier, &rule->sa);

		if (error)
			return error;
		wpl_ipsec_warn_if_weak(file->build, file->path, &rule->sa.terms);
		if (rule->sa.skipped[0])
			wpl_build_log(file->build, WPL_LOG_INFO,
			              "%s:%u: skipped%s: the engine does this work itself",
			              file->path, rule->sa.terms.line, rule->sa.skipped);
	}
	return warn_of_missing_sas(file);
}

static int build_image(const struct file *file, struct wpl_ipsec_tables *tables,
                       struct wpl_compiled *out)
{
	const struct wpl_compiled *loaded = wpl_build_stage(file->build, "ipsec");
	const struct wpl_ipsec_tables *earlier = loaded ? loaded->host : NULL;
	struct wpl_ipsec_image header;
	int error;

	memset(&header, 0, sizeof(header));
	error = apply_settings(file->build, &header);
	if (!error)
		error = join_engine(file, tables, earlier);
	if (!error)
		error = lay_out(file, tables, &header, out);
	if (!error)
		error = make_image(file, tables, &header, out);
	out->shared_state_bytes = wpl_ipsec_state_at(&header, header.n_slots);
	return error ? error : add_sas(file, tables, earlier);
}

int wpl_ipsec_compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct file file = {.build = build};
	int error;

	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "the ipsec stage takes one file, not %u",
		                       build->n_args);
	file.path = build->args[0];
	out->secret = true;
	out->fetch_bytes = WPL_FETCH_ALL;
	out->late_rank = WPL_RANK_IPSEC_OUT;
	out->wants = WPL_WANT_NO_COPIES;
	out->lane_state_bytes = sizeof(struct wpl_esp_assemblies);
	out->scratch_bytes = WPL_ESP_SCRATCH_BYTES;
	out->fast_bytes = sizeof(struct wpl_esp_bench);
	out->host = calloc(1, sizeof(struct wpl_ipsec_tables));
	error = out->host ? read_file(&file) : -ENOMEM;
	if (!error)
		error = build_image(&file, out->host, out);
	free_rules(&file);
	return error;
}

void wpl_ipsec_release(void *host)
{
	struct wpl_ipsec_tables *tables = host;

	wpl_ipsec_release_all(tables);
	if (tables->engine && !--tables->engine->users)
		free(tables->engine);
	for (uint32_t i = 0; i < WPL_IPSEC_N_CLASSIFIERS; i++)
		wpl_classifier_destroy(tables->classifiers[i]);
	free(tables->policies);
	free(tables->tenants);
	free(tables->older);
	free(tables);
}
