/* SPDX-License-Identifier: BSD-3-Clause */

/* Compiles a flow's actions to steps. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "openflow_actions.h"
#include "openflow_flow.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

struct compiler {
	const struct wpl_openflow_ports *ports;
	struct wpl_openflow_command *command;
	struct wpl_why *why;
	uint32_t n_useful; /* steps up to the last whose effect can be seen */
	uint32_t pushes;
	uint32_t reason; /* to drop under, if nothing is sent */
	bool rewritten;
};

static bool append(struct compiler *compiler, struct wpl_openflow_step step)
{
	struct wpl_openflow_command *command = compiler->command;

	if (command->n_steps == WPL_OF_MAX_STEPS - 1)
		return wpl_refuse(compiler->why, "too many actions in one flow");
	command->steps[command->n_steps++] = step;
	if (wpl_openflow_is_output(step) || step.kind == WPL_OF_DEC_TTL)
		compiler->n_useful = command->n_steps;
	compiler->rewritten |= !wpl_openflow_is_output(step);
	return true;
}

static bool send_to_numbered(struct compiler *compiler, uint32_t port)
{
	struct wpl_openflow_command *command = compiler->command;
	struct wpl_openflow_step *last = command->steps + command->n_steps - (command->n_steps > 0);
	uint64_t bit = (uint64_t)1 << port;
	struct wpl_openflow_step step = {WPL_OF_OUTPUT, 0, 0, (uint32_t)bit, (uint32_t)(bit >> 32)};

	command->named_ports |= bit;
	if (!command->n_steps || last->kind != WPL_OF_OUTPUT || last->value & step.value ||
	    last->mask & step.mask)
		return append(compiler, step);
	last->value |= step.value;
	last->mask |= step.mask;
	return true;
}

static bool send_to(struct compiler *compiler, uint32_t port)
{
	if (compiler->reason == WPL_OF_DROPPED)
		compiler->reason = WPL_OF_NO_PORT;
	switch (port) {
	case WPL_OF_PORT_IN_PORT:
		return append(compiler, (struct wpl_openflow_step){.kind = WPL_OF_IN_PORT});
	case WPL_OF_PORT_FLOOD:
	case WPL_OF_PORT_ALL:
		return append(compiler, (struct wpl_openflow_step){.kind = WPL_OF_FLOOD});
	case WPL_OF_PORT_NORMAL:
		compiler->command->terms.learning =
			compiler->rewritten ? WPL_OF_LEARNS_REWRITTEN : WPL_OF_LEARNS_PLAINLY;
		return append(compiler, (struct wpl_openflow_step){.kind = WPL_OF_NORMAL});
	case WPL_OF_PORT_CONTROLLER:
		compiler->reason = WPL_OF_CONTROLLER;
		return true;
	case WPL_OF_PORT_LOCAL:
		compiler->reason = WPL_OF_LOCAL;
		return true;
	case WPL_OF_PORT_NONE:
		return true;
	case WPL_OF_PORT_TABLE:
		return wpl_refuse(compiler->why,
		                  "the port TABLE is not supported: it is a resubmit");
	default:
		return send_to_numbered(compiler, port);
	}
}

static bool output(struct compiler *compiler, char *word)
{
	uint32_t port;

	if (strpbrk(word, "[=") && *word != '"')
		return wpl_refuse(compiler->why, "output to %s is not supported: name one port",
		                  wpl_quote(word).text);
	return wpl_openflow_parse_port(compiler->ports, word, &port, compiler->why) &&
	       send_to(compiler, port);
}

/* There is one queue, so the queue's number makes no difference. */
static bool enqueue(struct compiler *compiler, char *text)
{
	char *queue = strrchr(text, ':') ? strrchr(text, ':') : strpbrk(text, "q,");
	uint64_t number;

	if (!queue)
		return wpl_refuse(compiler->why, "write enqueue:PORT:QUEUE");
	*queue++ = 0;
	return wpl_openflow_parse_number(queue, "queue", UINT32_MAX, &number, compiler->why) &&
	       output(compiler, text);
}

/* A step for each word of the header that has some of these bits, the lowest first. */
static bool set_in(struct compiler *compiler, uint8_t kind, uint32_t end,
                   struct wpl_openflow_bits bits)
{
	uint32_t shift = (32 - end % 32) % 32;

	bits.value <<= shift;
	bits.mask <<= shift;
	for (uint32_t word = (end - 1) / 32; bits.mask; word--, bits.value >>= 32, bits.mask >>= 32)
		if ((uint32_t)bits.mask &&
		    !append(compiler,
		            (struct wpl_openflow_step){kind, (uint8_t)(4 * word), 0,
		                                       (uint32_t)bits.value, (uint32_t)bits.mask}))
			return false;
	return true;
}

static bool set_tag(struct compiler *compiler, uint32_t value, uint32_t mask)
{
	return append(compiler, (struct wpl_openflow_step){WPL_OF_SET_TCI, 0, 0, value, mask});
}

static bool set(struct compiler *compiler, const struct wpl_openflow_field *field,
                struct wpl_openflow_bits bits)
{
	uint32_t shift = field->place - WPL_OF_AT_TCI;

	if (field->homes[0].kind == WPL_OF_END)
		return wpl_refuse(compiler->why, "%s cannot be set", field->name);
	/* Only the whole control word can take a tag away. */
	if (field->homes[0].kind == WPL_OF_SET_TCI && field->width < 16)
		return set_tag(compiler, (uint32_t)bits.value << shift | WPL_OF_TAGGED,
		               (uint32_t)bits.mask << shift | WPL_OF_TAGGED);
	for (uint32_t i = 0; i < 2 && field->homes[i].kind != WPL_OF_END; i++)
		if (!set_in(compiler, field->homes[i].kind, field->homes[i].end, bits))
			return false;
	return true;
}

static bool set_to(struct compiler *compiler, const char *name, char *value)
{
	const struct wpl_openflow_field *field = wpl_openflow_field(name);
	struct wpl_openflow_bits bits = {0, 0};

	if (!field)
		return wpl_refuse(compiler->why, "the field %s is unknown or not supported",
		                  wpl_quote(name).text);
	return (field->format == WPL_OF_PORT ||
	        wpl_openflow_parse_bits(field, value, &bits, compiler->why)) &&
	       set(compiler, field, bits);
}

/* The name behind the arrow, with NXM_OF_ETH_SRC made eth_src; or NULL. */
static char *cut_target(char *text)
{
	char *target = strstr(text, "->");

	if (!target)
		return NULL;
	*target = 0;
	target = wpl_lower(target + strlen("->"));
	if (strncmp(target, "nxm_of_", 7) != 0 && strncmp(target, "nxm_nx_", 7) != 0 &&
	    strncmp(target, "oxm_of_", 7) != 0)
		return target;
	return target + 7;
}

static bool set_field(struct compiler *compiler, char *text)
{
	char *target = cut_target(text);

	return target ? set_to(compiler, target, text)
	              : wpl_refuse(compiler->why, "write set_field:VALUE->FIELD");
}

/* "]", "BIT]" or "FIRST..LAST]". */
static bool parse_span(char *text, uint32_t width, uint64_t *first, uint64_t *last,
                       struct wpl_why *why)
{
	char *end = strchr(text, ']'), *dots = strstr(text, "..");

	if (!end || end[1])
		return wpl_refuse(why, "write FIELD[] or FIELD[FIRST..LAST]");
	*end = 0;
	if (dots)
		*dots = 0;
	if (end == text)
		return true;
	return wpl_parse_number(text, "bit", width - 1, first, why) &&
	       wpl_parse_number(dots ? dots + 2 : text, "bit", width - 1, last, why) &&
	       (*first <= *last || wpl_refuse(why, "the first bit is behind the last"));
}

/* This is how OpenFlow 1.0 shows most of set_field. */
static bool load(struct compiler *compiler, char *text)
{
	char *target = cut_target(text), *span = target ? strchr(target, '[') : NULL;
	const struct wpl_openflow_field *field;
	struct wpl_openflow_bits bits;
	uint64_t first = 0, last, value;

	if (!target)
		return wpl_refuse(compiler->why, "write load:VALUE->FIELD[FIRST..LAST]");
	if (span)
		*span++ = 0;
	field = wpl_openflow_field(target);
	if (!field)
		return set_to(compiler, target, text);
	last = field->width - 1;
	if (span && !parse_span(span, field->width, &first, &last, compiler->why))
		return false;
	bits.mask = ~(__uint128_t)0 >> (127 - (last - first));
	if (!wpl_openflow_parse_number(text, field->name, (uint64_t)bits.mask, &value,
	                               compiler->why))
		return false;
	bits.mask = bits.mask << first & ~(__uint128_t)(field->format == WPL_OF_TOS ? 3 : 0);
	bits.value = (__uint128_t)value << first & bits.mask;
	return set(compiler, field, bits);
}

static bool push_vlan(struct compiler *compiler, char *text)
{
	uint64_t type;

	if (!wpl_openflow_parse_number(text, "push_vlan", UINT16_MAX, &type, compiler->why))
		return false;
	if (type != WPL_ETHER_VLAN && type != WPL_ETHER_QINQ)
		return wpl_refuse(compiler->why, "push_vlan takes 0x8100 or 0x88a8");
	if (++compiler->pushes > WPL_OF_MAX_PUSHES)
		return wpl_refuse(compiler->why, "a flow may push at most %u tags",
		                  WPL_OF_MAX_PUSHES);
	return append(compiler,
	              (struct wpl_openflow_step){WPL_OF_PUSH_TAG, 0, 0,
	                                         (uint32_t)type << 16 | WPL_OF_TAGGED, UINT32_MAX});
}

/* clang-format off */
static const struct {
	const char *name;
	bool (*compile)(struct compiler *compiler, char *argument);
} with_argument[] = {
	{"output", output}, {"set_field", set_field}, {"load", load}, {"push_vlan", push_vlan},
	{"enqueue", enqueue},
};

/* An action, and the field that it sets. */
static const char *const setters[][2] = {
	{"mod_dl_src", "dl_src"}, {"mod_dl_dst", "dl_dst"}, {"mod_nw_src", "nw_src"},
	{"mod_nw_dst", "nw_dst"}, {"mod_nw_tos", "nw_tos"}, {"mod_nw_ecn", "nw_ecn"},
	{"mod_nw_ttl", "nw_ttl"}, {"mod_tp_src", "tp_src"}, {"mod_tp_dst", "tp_dst"},
	{"mod_vlan_vid", "dl_vlan"}, {"set_vlan_vid", "dl_vlan"},
	{"mod_vlan_pcp", "dl_vlan_pcp"}, {"set_vlan_pcp", "dl_vlan_pcp"},
};
/* clang-format on */

static bool refuse_action(const struct compiler *compiler, const char *name)
{
	if (!strcasecmp(name, "resubmit") || !strcasecmp(name, "goto_table"))
		return wpl_refuse(
			compiler->why,
			"the action %s is not supported: there is only table 0, and one lookup",
			wpl_quote(name).text);
	return wpl_refuse(compiler->why, "the action %s is unknown or not supported",
	                  wpl_quote(name).text);
}

static bool compile_action(struct compiler *compiler, char *name, char *argument)
{
	uint32_t port;

	for (size_t i = 0; i < COUNT(with_argument); i++)
		if (!strcasecmp(name, with_argument[i].name))
			return with_argument[i].compile(compiler, argument);
	for (size_t i = 0; i < COUNT(setters); i++)
		if (!strcasecmp(name, setters[i][0]))
			return set_to(compiler, setters[i][1], argument);
	if (!strcasecmp(name, "controller"))
		return send_to(compiler, WPL_OF_PORT_CONTROLLER);
	if (!strcasecmp(name, "dec_ttl"))
		return append(compiler, (struct wpl_openflow_step){.kind = WPL_OF_DEC_TTL});
	if (!strcasecmp(name, "note"))
		return true;
	if (*argument)
		return refuse_action(compiler, name);
	if (!strcasecmp(name, "strip_vlan") || !strcasecmp(name, "pop_vlan"))
		return set_tag(compiler, 0, UINT16_MAX);
	if (wpl_openflow_parse_port(compiler->ports, name, &port, compiler->why))
		return send_to(compiler, port);
	return isalpha((unsigned char)*name) && refuse_action(compiler, name);
}

bool wpl_openflow_parse_actions(const struct wpl_openflow_ports *ports, char *text,
                                struct wpl_openflow_command *command, struct wpl_why *why)
{
	struct compiler compiler = {
		.ports = ports, .command = command, .why = why, .reason = WPL_OF_DROPPED};
	uint32_t n_actions = 0;
	bool drops = false;
	char *name, *argument;

	for (; (name = wpl_openflow_next_item(&text, &argument)); n_actions++) {
		if (!strcasecmp(name, "drop") && !*argument)
			drops = true;
		else if (!compile_action(&compiler, name, argument))
			return false;
	}
	if (drops && n_actions > 1)
		return wpl_refuse(why, "drop must be the flow's only action");
	command->n_steps = compiler.n_useful;
	if (compiler.reason != WPL_OF_NO_PORT || !command->n_steps)
		command->steps[command->n_steps++] =
			(struct wpl_openflow_step){.kind = WPL_OF_END, .value = compiler.reason};
	return true;
}
