/* SPDX-License-Identifier: BSD-3-Clause */

/* What the user asked for, from the command line and the configuration file. */
#ifndef APP_OPTIONS_H
#define APP_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include <warpline/warpline.h>

#include "report.h"

#define OPTION_UNSET UINT32_MAX

/* In the order of their options' choices. */
enum topology {
	TOPOLOGY_PAIRED,
	TOPOLOGY_CHAINED,
	TOPOLOGY_LOOP,
};

enum forward_mode {
	FORWARD_IO,
	FORWARD_MAC,
	FORWARD_RXONLY,
};

enum pool_memory {
	POOL_NATIVE,
	POOL_GPU,
};

struct port_list {
	uint16_t ports[WPL_MAX_PORTS];
	uint32_t count;
};

struct eth_peer {
	bool given;
	uint8_t mac[6];
};

/* One use of an option. */
struct option_use {
	const struct option_def *def;
	char *value;  /* NULL for a flag */
	char *origin; /* "FILE:LINE"; NULL on the command line */
};

struct options {
	/* In the order given, those of the command line first. */
	struct option_use *uses;
	uint32_t n_uses;

	/* What stood before "--", without the program's name. */
	char **eal_args;
	int n_eal_args;

	bool help;
	bool version;
	bool check;
	bool doctor;
	const char *config;
	const char *engine;

	const char *write;
	const char *events;
	uint32_t event_types; /* enum event_type */
	const char *trace;
	const char *stats;
	const char *rule_hits;
	const char *monitor;
	const char *dump_flows;
	const char *metrics;
	const char *pidfile;
	bool append;
	bool top;
	uint32_t snap_len;
	uint32_t in_port;

	bool profile;
	bool interactive;
	bool auto_start;
	uint32_t stats_period_s;
	struct port_list ports; /* empty: all */
	uint32_t topology;      /* enum topology */
	uint32_t forward_mode;  /* enum forward_mode */
	uint32_t nb_cores;      /* or OPTION_UNSET */
	uint32_t socket;        /* or OPTION_UNSET */
	uint32_t mbcache;
	uint32_t pool_memory; /* enum pool_memory */
	/* Zero where not given. */
	uint32_t rxq;
	uint32_t txq;
	uint32_t rxd;
	uint32_t txd;
	uint32_t max_pkt_len;
	uint32_t mbuf_size;
	uint32_t total_mbufs;
	uint32_t header_bytes;
	struct eth_peer eth_peers[WPL_MAX_PORTS];
};

enum option_traits {
	OPTION_REPEATS = 1 << 0,
	/* The value names a file, so in a configuration file it is relative to that file. */
	OPTION_PATH = 1 << 1,
	/* The run reads that file, so no output may be written over it. */
	OPTION_INPUT = 1 << 2,
	OPTION_LIVE_ONLY = 1 << 3,
	OPTION_OFFLINE_ONLY = 1 << 4,
	OPTION_NOT_IN_CONFIG = 1 << 5,
	/* It turns its stage on, but keeps its value from it. */
	OPTION_NO_ARGUMENT = 1 << 8,
};

/* A row of the option table. */
struct option_def {
	const char *name;
	const char *value; /* how --help shows the value, or its choices; NULL for a flag */
	const char *help;
	const char *heading; /* --help prints it above this row */
	/* The option's values are this stage's arguments. */
	const char *stage;
	/* The option sets this tunable: a flag to true, and one that repeats to its values as
	 * lines. */
	const char *tunable;
	/* Checks a value, and stores it at `offset` in struct options. */
	enum status (*store)(const struct option_use *use, void *field);
	size_t offset;
	uint32_t min;
	uint32_t max;
	unsigned int traits;
	char letter;
};

/* Ends with a row without a name. Stages are loaded in this order. */
extern const struct option_def option_table[];

const struct option_def *option_find(const char *name);

/* For a known option that warpline does not have, the rest of a message after its name. Or NULL. */
const char *option_refusal(const char *name);

void options_init(struct options *options);
void options_free(struct options *options);

/* Check and record one use. `value` and `origin` are copied. */
enum status options_add(struct options *options, const struct option_def *def, const char *value,
                        const char *origin);

/* The option's first use, or NULL. */
const struct option_use *options_first(const struct options *options, const struct option_def *def);

/* All the values of an option, in an array that the caller frees. */
const char **options_values(const struct options *options, const struct option_def *def,
                            uint32_t *count);

bool options_offline(const struct options *options);

/* The most that --write keeps of a packet. */
uint32_t options_snap_len(const struct options *options);

/* Of a live run. */
uint32_t options_lanes(const struct options *options);

/* The most GPUs of a live run. Each has those lanes. */
#define MAX_GPUS 8u

#endif
