/* SPDX-License-Identifier: BSD-3-Clause */

/* From a rule's options to its program: what it reads, when it may run, and how it is found. */
#include "ids_rules.h"
#include "modules/flow/apps.h"

/* Literals shorter than this occur in most payloads. */
#define RARE_BYTES 4u
#define FEW_PORTS 1024u
#define HANDFUL_OF_PORTS 6u
#define SHORT_PACKET_BYTES 32u
#define NEAR_BYTES 256u

struct program {
	struct wpl_ids_op ops[WPL_IDS_MAX_OPS];
	uint32_t count;
};

static bool reads_bytes(const struct wpl_ids_op *op)
{
	return op->code >= WPL_IDS_OP_TRANSFORM && op->code <= WPL_IDS_OP_BASE64;
}

static uint32_t source_of(const struct wpl_ids_draft *draft, const struct wpl_ids_step *step)
{
	return draft->clauses[step->clause].source;
}

static bool moves_cursor(const struct wpl_ids_op *op)
{
	if (op->code == WPL_IDS_OP_CONTENT || op->code == WPL_IDS_OP_REGEX)
		return !(op->flags & WPL_IDS_NOT);
	return op->code >= WPL_IDS_OP_BYTE_JUMP && op->code <= WPL_IDS_OP_BYTE_MATH;
}

/* ---- What the rule reads ---- */

static void study_check(struct wpl_ids_entry *entry, const struct wpl_ids_op *op)
{
	struct wpl_ids_rule *rule = &entry->rule;

	if (op->slot >= WPL_IDS_TCP_FLAGS && op->slot <= WPL_IDS_TCP_MSS)
		rule->traits |= WPL_IDS_TCP;
	if (op->slot >= WPL_IDS_ICMP_TYPE && op->slot <= WPL_IDS_ICMP_SEQ)
		rule->traits |= WPL_IDS_ICMP;
	if (op->slot < WPL_IDS_APP && op->slot != WPL_IDS_IP_PROTO)
		rule->flags |= WPL_IDS_ON_PACKET;
	if (op->slot >= WPL_IDS_APP && op->slot <= WPL_IDS_SERVER_BYTES)
		rule->flags |=
			op->slot != WPL_IDS_APP || (op->flags & WPL_IDS_NOT) ? WPL_IDS_FICKLE : 0;
	if (op->slot == WPL_IDS_IP_PROTO && !op->flags && op->data == op->size &&
	    wpl_ids_is_rare(op->data))
		rule->traits |= WPL_IDS_RARE_PROTO;
	if (op->slot == WPL_IDS_DSIZE && !op->flags && op->data)
		entry->needs_payload = true;
}

static bool is_fickle(const struct wpl_ids_step *step)
{
	const struct wpl_ids_op *op = &step->op;

	if (op->code == WPL_IDS_OP_BYTE_TEST && op->size)
		return false; /* negated or not, it fails until its bytes are there */
	return step->fickle || (!op->size && (op->flags & WPL_IDS_TEXT)) ||
	       (op->flags & (WPL_IDS_NOT | WPL_IDS_ENDS | WPL_IDS_FROM_END)) ||
	       op->code == WPL_IDS_OP_LENGTH || op->code == WPL_IDS_OP_TRANSFORM;
}

/* `placed` tells whether an earlier op has moved the cursor. */
static bool is_anchored(const struct wpl_ids_step *step, bool placed)
{
	const struct wpl_ids_op *op = &step->op;

	if (placed && (op->flags & WPL_IDS_RELATIVE))
		return op->flags & WPL_IDS_FROM_START;
	if (op->code == WPL_IDS_OP_CONTENT)
		return (op->flags & (WPL_IDS_LIMITED | WPL_IDS_NOT)) == WPL_IDS_LIMITED;
	return step->anchored ||
	       (op->code >= WPL_IDS_OP_BYTE_TEST && op->code <= WPL_IDS_OP_BASE64);
}

static void study_reads(struct wpl_ids_draft *draft)
{
	struct wpl_ids_entry *entry = &draft->entry;
	struct wpl_ids_rule *rule = &entry->rule;
	bool placed = false, plain = true, late = false, awaits = false;

	for (const struct wpl_ids_step *step = draft->steps; step < draft->steps + draft->n_steps;
	     step++) {
		const struct wpl_ids_op *op = &step->op;
		uint32_t source = source_of(draft, step);

		if (op->code <= WPL_IDS_OP_BITS)
			study_check(entry, op);
		awaits |= op->code == WPL_IDS_OP_FLOWBIT && !(op->flags & WPL_IDS_NOT);
		if (!reads_bytes(op))
			continue;
		rule->flags |= is_fickle(step) ? WPL_IDS_FICKLE : 0;
		plain &= op->code == WPL_IDS_OP_CONTENT && !is_fickle(step);
		if (source < WPL_IDS_RAW) {
			late |= wpl_buffers[source].phase;
		} else if (source == WPL_IDS_RAW) {
			rule->flags |= WPL_IDS_READS_RAW |
			               (is_anchored(step, placed) ? WPL_IDS_ANCHORED : 0);
			placed |= moves_cursor(op);
			entry->needs_payload = true;
		}
	}
	rule->flags |= plain ? WPL_IDS_PLAIN : 0;
	if (draft->proto)
		rule->flags = (rule->flags & ~WPL_IDS_ON_PACKET) | WPL_IDS_ON_UNIT;
	else if (!(rule->flags & WPL_IDS_READS_RAW))
		rule->flags |= WPL_IDS_ON_PACKET;
	/* Bytes of the stream, or a flowbit, may come only with the body or the certificates. */
	awaits = (awaits || entry->needs_payload) &&
	         (draft->proto == WPL_PROTO_HTTP || draft->proto == WPL_PROTO_TLS);
	entry->phases = late ? 2 : awaits ? 3 : 1;
	rule->flags |= awaits ? WPL_IDS_BOTH_PHASES : 0;
}

static void study_marks(struct wpl_ids_draft *draft)
{
	struct wpl_ids_entry *entry = &draft->entry;
	bool reads = false, writes = false, addresses_only = !draft->has_flow && !entry->screen.app;

	for (uint32_t i = 0; i < draft->n_steps; i++) {
		const struct wpl_ids_op *op = &draft->steps[i].op;

		reads |= op->code == WPL_IDS_OP_FLOWBIT || op->code == WPL_IDS_OP_FLOWINT ||
		         op->code == WPL_IDS_OP_XBIT;
		writes |= op->code == WPL_IDS_OP_SET_FLOWBIT ||
		          op->code == WPL_IDS_OP_SET_FLOWINT || op->code == WPL_IDS_OP_SET_XBIT;
		addresses_only &=
			op->code >= WPL_IDS_OP_XBIT ||
			(op->code == WPL_IDS_OP_SET_FLOWBIT && op->compare == WPL_IDS_SET);
	}
	entry->flow_order = writes ? reads : reads ? 2 : 3;
	/* As in Suricata, a rule on addresses and ports alone is tried once in each direction. */
	if (addresses_only && !entry->rule.n_services)
		entry->rule.traits |= WPL_IDS_FIRST;
}

/* Put an end's ports into the screen, and return how many they are. */
static uint32_t screen_ports(struct wpl_ids_draft *draft, uint32_t end)
{
	const struct wpl_ids_vector *image = &draft->compiler->image;
	uint32_t offset = image->failed ? 0 : draft->entry.rule.ports[end];
	const struct wpl_ids_ranges *set = (const void *)((const char *)image->data + offset);
	const uint32_t *words = (const uint32_t *)(set + 1);
	struct wpl_ids_screen *screen = &draft->entry.screen;
	uint32_t count = 0;

	if (!offset)
		return UINT16_MAX + 1;
	screen->ports[end][0] = (uint16_t)words[0];
	screen->ports[end][1] = (uint16_t)words[2 * set->n_short - 1];
	screen->barred[end] = UINT32_MAX;
	for (const uint32_t *range = words; range < words + (size_t)2 * set->n_short; range += 2) {
		count += range[1] - range[0] + 1;
		for (uint32_t port = range[0]; port <= wpl_min(range[1], range[0] + 31); port++)
			screen->barred[end] &= ~(1u << port % 32);
	}
	return count;
}

static bool settle_traits(struct wpl_ids_draft *draft)
{
	struct wpl_ids_rule *rule = &draft->entry.rule;
	uint16_t app = draft->entry.screen.app;

	if (draft->directions != (WPL_BUF_TO_SERVER | WPL_BUF_TO_CLIENT))
		rule->traits |= (draft->directions & WPL_BUF_TO_SERVER ? 0 : WPL_IDS_TO_CLIENT) |
		                (draft->directions & WPL_BUF_TO_CLIENT ? 0 : WPL_IDS_TO_SERVER);
	if ((rule->traits & WPL_IDS_TO_SERVER) && (rule->traits & WPL_IDS_TO_CLIENT))
		return wpl_refuse(&draft->why,
		                  "its flow and its buffers are of opposite directions");
	if ((rule->ports[0] || rule->ports[1]) && !rule->n_services)
		rule->traits |= WPL_IDS_PORTS;
	if (app == WPL_APP_HTTP || app == WPL_APP_TLS || app == WPL_APP_SMTP ||
	    app == WPL_APP_FTP || app == WPL_APP_SSH)
		rule->traits |= WPL_IDS_TCP;
	if (__builtin_popcount(rule->traits & (WPL_IDS_TCP | WPL_IDS_UDP | WPL_IDS_ICMP)) > 1)
		return wpl_refuse(&draft->why, "a keyword does not go with the rule's protocol");
	if ((rule->traits & WPL_IDS_STREAM) && (rule->flags & WPL_IDS_ON_PACKET)) {
		if (rule->flags & WPL_IDS_READS_RAW)
			return wpl_refuse(&draft->why,
			                  "it asks for both the stream and a single packet");
		rule->traits &= ~WPL_IDS_STREAM;
		draft->entry.needs_payload = true;
	}
	if (draft->proto == WPL_PROTO_HTTP && !app && !draft->serves_files && rule->n_services)
		return wpl_refuse(&draft->why, "file data is read from http and smtp only");
	return true;
}

/* ---- How it is found ---- */

/* These hold one of a few values in nearly all traffic. */
static bool is_dull(uint32_t source)
{
	return source == WPL_BUF_HTTP_METHOD || source == WPL_BUF_HTTP_STAT_CODE ||
	       source == WPL_BUF_HTTP_STAT_MSG || source == WPL_BUF_HTTP_PROTOCOL ||
	       source == WPL_BUF_HTTP_HEADER_NAMES || source == WPL_BUF_HTTP_CONTENT_TYPE ||
	       source == WPL_BUF_HTTP_CONNECTION ||
	       (source >= WPL_BUF_HTTP_ACCEPT && source <= WPL_BUF_HTTP_ACCEPT_LANG);
}

/* The literal that must occur in the untransformed buffer if this content is to match. */
static struct wpl_ids_pattern pattern_of(const struct wpl_ids_draft *draft,
                                         const struct wpl_ids_step *step)
{
	const struct wpl_ids_op *op = &step->op;
	struct wpl_ids_pattern pattern = {op->data, op->size, 0, 0, !!(op->flags & WPL_IDS_NOCASE)};
	const uint8_t *image = draft->compiler->image.data;

	if (op->code != WPL_IDS_OP_CONTENT || (op->flags & WPL_IDS_NOT) ||
	    source_of(draft, step) == WPL_IDS_DECODED)
		return (struct wpl_ids_pattern){0};
	if (!(op->flags & WPL_IDS_RELATIVE) && !op->varies) {
		pattern.offset = (uint32_t)op->offset;
		pattern.depth = op->flags & WPL_IDS_LIMITED ? (uint32_t)op->limit : 0;
	}
	for (const struct wpl_ids_step *other = draft->steps; other < step; other++) {
		if (other->op.code != WPL_IDS_OP_TRANSFORM || other->clause != step->clause)
			continue;
		pattern.offset = pattern.depth = 0;
		if (other->op.slot > WPL_IDS_HEADER_LOWERCASE) {
			pattern.len = 0;
		} else if (other->op.slot != WPL_IDS_DOTPREFIX) {
			pattern.nocase = true;
		} else if (pattern.len && image[pattern.text] == '.') {
			pattern.text++;
			pattern.len--;
		}
	}
	return pattern;
}

/* A server's bytes are many, and scanned as a stream: such rules must not have that repeated. */
static bool reads_server_packets(const struct wpl_ids_rule *rule)
{
	return (rule->flags & WPL_IDS_ON_PACKET) &&
	       (rule->traits & (WPL_IDS_TCP | WPL_IDS_TO_SERVER)) == WPL_IDS_TCP;
}

/*
 * Roughly, how seldom the literal occurs. The rule's author knows best, unless that choice costs a
 * scan of its own.
 */
static uint32_t rarity(const struct wpl_ids_draft *draft, const struct wpl_ids_step *step,
                       const struct wpl_ids_pattern *pattern)
{
	const uint8_t *text = (const uint8_t *)draft->compiler->image.data + pattern->text;
	uint32_t source = source_of(draft, step), score = 0;
	bool seen[256] = {0};

	for (uint32_t i = 0; i < pattern->len && i < 40; i++) {
		score += !seen[text[i]] && text[i] ? 8 : 2;
		seen[text[i]] = true;
	}
	if (pattern->depth && pattern->depth < 2 * pattern->len + 8)
		score += 12;
	if (is_dull(source) || (source == WPL_IDS_RAW && draft->proto))
		score = score / 8 + 1;
	if (source == WPL_IDS_RAW && draft->proto)
		return score;
	if (reads_server_packets(&draft->entry.rule) && pattern->len > 1 && pattern->depth &&
	    (uint64_t)pattern->offset + pattern->depth <= NEAR_BYTES)
		score += 2000;
	return score + (step->fast && (pattern->len >= RARE_BYTES || pattern->depth) ? 1000 : 0);
}

static void choose_pattern(struct wpl_ids_draft *draft)
{
	struct wpl_ids_entry *entry = &draft->entry;
	uint32_t best = 0;

	entry->source = WPL_IDS_RAW;
	for (const struct wpl_ids_step *step = draft->steps; step < draft->steps + draft->n_steps;
	     step++) {
		struct wpl_ids_pattern pattern = pattern_of(draft, step);

		if (!best && reads_bytes(&step->op) && source_of(draft, step) < WPL_IDS_RAW)
			entry->source = (uint8_t)source_of(draft, step);
		if (pattern.len && rarity(draft, step, &pattern) > best) {
			best = rarity(draft, step, &pattern);
			entry->pattern = pattern;
			entry->source = (uint8_t)source_of(draft, step);
		}
	}
}

static void make_screen(struct wpl_ids_draft *draft)
{
	struct wpl_ids_entry *entry = &draft->entry;
	struct wpl_ids_screen *screen = &entry->screen;
	bool loose = (entry->rule.flags & WPL_IDS_EITHER_WAY) || entry->rule.n_services;
	uint32_t span = UINT16_MAX;
	bool needs_bit = false;

	screen->traits = entry->rule.traits;
	screen->lengths[1] = screen->ports[0][1] = screen->ports[1][1] = UINT16_MAX;
	for (uint32_t end = 0; end < 2 && !loose; end++) {
		uint32_t count = screen_ports(draft, end);

		/* The screen tells a handful apart wherever they lie. */
		span = wpl_min(span, count <= HANDFUL_OF_PORTS ? count
		                                               : (uint32_t)screen->ports[end][1] -
		                                                         screen->ports[end][0]);
	}
	for (const struct wpl_ids_step *step = draft->steps; step < draft->steps + draft->n_steps;
	     step++) {
		const struct wpl_ids_op *op = &step->op;

		needs_bit |= op->code == WPL_IDS_OP_FLOWBIT && !op->flags;
		if (!op->flags &&
		    (draft->proto ? op->code == WPL_IDS_OP_LENGTH && entry->source != WPL_IDS_RAW &&
		                            source_of(draft, step) == entry->source &&
		                            !wpl_buffers[entry->source].multiple &&
		                            !draft->clauses[step->clause].transformed
		                  : op->code == WPL_IDS_OP_FIELD && op->slot == WPL_IDS_DSIZE)) {
			screen->lengths[0] = (uint16_t)wpl_min(op->data, UINT16_MAX);
			screen->lengths[1] = (uint16_t)wpl_min(op->size, UINT16_MAX);
		}
	}
	if (draft->proto || entry->pattern.depth)
		return;
	/* A rare port says more than a common literal. */
	if (reads_server_packets(&entry->rule)
	            ? span < FEW_PORTS || needs_bit || screen->lengths[1] < SHORT_PACKET_BYTES
	            : span < FEW_PORTS && entry->pattern.len < RARE_BYTES - 1)
		entry->pattern.len = 0;
	if ((entry->rule.flags & WPL_IDS_ON_PACKET) && screen->lengths[1] < UINT16_MAX) {
		entry->pattern.offset = 0;
		entry->pattern.depth = screen->lengths[1];
	}
}

/* ---- The program ---- */

/*
 * An op that finds nothing ends the search, if a later match of an earlier op could only leave it
 * less to look at: it is not relative, or it has no limit and nothing before it has jumped.
 */
static void plan_backtracking(struct wpl_ids_op *ops, uint32_t count)
{
	bool monotone = true, stores = false, followed = false;

	for (struct wpl_ids_op *op = ops; op < ops + count; op++) {
		bool open_ended = op->code == WPL_IDS_OP_CONTENT &&
		                  !(op->flags & (WPL_IDS_LIMITED | WPL_IDS_NOT));
		bool relative = op->flags & WPL_IDS_RELATIVE;

		/* An op that leaves the cursor alone is passed again whenever an earlier one moves
		 * it. */
		if (!stores && moves_cursor(op) && (!relative || (open_ended && monotone)))
			op->flags |= WPL_IDS_CUT;
		if (moves_cursor(op))
			monotone = op->code == WPL_IDS_OP_CONTENT && (monotone || !relative);
		stores |= op->code == WPL_IDS_OP_BYTE_STORE || op->code == WPL_IDS_OP_BYTE_MATH;
	}
	for (struct wpl_ids_op *op = ops + count; op-- > ops;) {
		if (moves_cursor(op)) {
			op->flags |= followed ? WPL_IDS_FOLLOWED : 0;
			followed = false;
		}
		followed |= op->flags & WPL_IDS_RELATIVE;
	}
}

static void add_clause(const struct wpl_ids_draft *draft, uint32_t clause, struct program *program)
{
	struct wpl_ids_op *head = &program->ops[program->count];

	*head = (struct wpl_ids_op){.code = WPL_IDS_OP_BUFFER,
	                            .slot = draft->clauses[clause].source};
	for (uint32_t i = 0; i < draft->n_steps; i++)
		if (reads_bytes(&draft->steps[i].op) && draft->steps[i].clause == clause)
			head[++head->size] = draft->steps[i].op;
	plan_backtracking(head + 1, head->size);
	program->count += head->size ? head->size + 1 : 0;
}

/* The short buffers go first, unless one clause hands something on to another. */
static void add_clauses(const struct wpl_ids_draft *draft, struct program *program)
{
	bool in_order = draft->n_variables;

	for (uint32_t i = 0; i < draft->n_clauses; i++)
		in_order |= draft->clauses[i].source == WPL_IDS_DECODED;
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 0; i < draft->n_clauses; i++) {
			uint32_t source = draft->clauses[i].source;

			if (pass ==
			    (in_order || source >= WPL_IDS_RAW || wpl_buffers[source].phase))
				add_clause(draft, i, program);
		}
}

static uint8_t add_ops(const struct wpl_ids_draft *draft, uint32_t first, uint32_t last,
                       struct program *program)
{
	for (uint32_t i = 0; i < draft->n_steps; i++)
		if (draft->steps[i].op.code >= first && draft->steps[i].op.code <= last)
			program->ops[program->count++] = draft->steps[i].op;
	return (uint8_t)program->count;
}

/* Tell the compiler what the accepted rule needs of the stage. */
static void announce(const struct wpl_ids_draft *draft, const struct program *program)
{
	struct wpl_ids_compiler *compiler = draft->compiler;
	const struct wpl_ids_rule *rule = &draft->entry.rule;
	bool drops = compiler->prevents && rule->action == WPL_IDS_DROP;

	for (const struct wpl_ids_op *op = program->ops; op < program->ops + program->count; op++) {
		if (op->code == WPL_IDS_OP_BUFFER && op->slot < WPL_IDS_RAW)
			compiler->buffers |= WPL_BUF_BIT(op->slot);
		else if (op->code == WPL_IDS_OP_SET_FLOWBIT || op->code == WPL_IDS_OP_SET_FLOWINT)
			wpl_ids_map_set(&compiler->marks_written, &op->data, sizeof(op->data), 1);
		else if (op->code == WPL_IDS_OP_XBIT)
			compiler->verdicts_need_gates |= drops || rule->action == WPL_IDS_PASS ||
			                                 rule->effects != rule->gates;
		else if (op->code == WPL_IDS_OP_THRESHOLD)
			compiler->verdicts_need_gates |= drops && op->compare != WPL_IDS_LIMIT;
	}
}

bool wpl_ids_finish(struct wpl_ids_draft *draft)
{
	struct wpl_ids_rule *rule = &draft->entry.rule;
	const struct wpl_ids_label *label = &draft->entry.label;
	struct program program;

	if (draft->compiler->image.failed)
		return wpl_refuse(&draft->why, "out of memory");
	if (draft->sticky_unused && !draft->snort3)
		return wpl_refuse(&draft->why, "a buffer is named, and nothing is sought in it");
	study_reads(draft);
	study_marks(draft);
	if (!settle_traits(draft))
		return false;
	choose_pattern(draft);
	make_screen(draft);

	program.count = 0;
	rule->clauses = add_ops(draft, WPL_IDS_OP_FIELD, WPL_IDS_OP_FLOWINT, &program);
	add_clauses(draft, &program);
	rule->effects = (uint8_t)program.count;
	rule->gates = add_ops(draft, WPL_IDS_OP_SET_FLOWBIT, WPL_IDS_OP_SET_FLOWINT, &program);
	for (uint32_t code = WPL_IDS_OP_XBIT; code <= WPL_IDS_OP_THRESHOLD; code++)
		rule->n_ops = add_ops(draft, code, code, &program);
	rule->ops = wpl_ids_append(&draft->compiler->image, program.ops,
	                           program.count * sizeof(program.ops[0]), sizeof(program.ops[0]));
	rule->id = label->sid ^ (label->gid - 1) * 0x9e3779b1u;
	announce(draft, &program);
	return true;
}
