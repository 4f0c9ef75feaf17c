/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every option, for the command line, the configuration file and --help alike.
 * A new stage is one more row with `.stage`.
 */
#include <stddef.h>

#include "option_values.h"
#include "options.h"

#define STORE(function, field) .store = (function), .offset = offsetof(struct options, field)
#define NUMBER(field, low, high) STORE(store_number, field), .min = (low), .max = (high)

#define INPUT_FILE (OPTION_PATH | OPTION_INPUT)

/* clang-format off */
const struct option_def option_table[] = {
	{.heading = "Stages",
	 .name = "filter", .value = "EXPR", .stage = "filter",
	 .help = "drop what does not match this tcpdump expression"},
	{.name = "firewall", .value = "FILE", .stage = "firewall", .traits = INPUT_FILE,
	 .help = "allow and drop rules; the first match wins"},
	{.name = "openflow", .value = "FILE", .stage = "openflow", .traits = INPUT_FILE,
	 .help = "switch by flows as ovs-ofctl writes them"},
	{.name = "l2", .value = "FILE", .stage = "l2", .traits = INPUT_FILE,
	 .help = "switch by destination address; lines of MAC PORT"},
	{.name = "ipsec", .value = "FILE", .stage = "ipsec", .traits = INPUT_FILE,
	 .help = "ESP policies, SAs and routes, as for ipsec-secgw"},

	{.heading = "Captures",
	 .name = "read", .value = "FILE", .traits = INPUT_FILE | OPTION_REPEATS,
	 .help = "pcap or pcapng, gzipped or not, or a folder; repeatable"},
	{.name = "write", .value = "FILE", STORE(store_text, write),
	 .traits = OPTION_PATH | OPTION_OFFLINE_ONLY,
	 .help = "the forwarded packets, as pcap"},
	{.name = "in-port", .value = "N", NUMBER(in_port, 0, WPL_MAX_PORTS - 1),
	 .traits = OPTION_OFFLINE_ONLY,
	 .help = "the port that the packets count as arriving on (0)"},

	{.heading = "Outputs",
	 .name = "events", .value = "FILE", STORE(store_text, events), .traits = OPTION_PATH,
	 .help = "events, as EVE JSON lines (offline: standard output)"},
	{.name = "trace", .value = "FILE", STORE(store_text, trace), .traits = OPTION_PATH,
	 .help = "a JSON line for each packet: its verdict, and why"},
	{.name = "stats", .value = "FILE", STORE(store_text, stats), .traits = OPTION_PATH,
	 .help = "all counters at exit, as one JSON object"},
	{.name = "rule-hits", .value = "FILE", STORE(store_text, rule_hits), .traits = OPTION_PATH,
	 .help = "a JSON line for each rule at exit: packets it decided"},

	{.heading = "Engine",
	 .name = "engine", .value = "auto|gpu|cpu", STORE(store_engine, engine),
	 .help = "a named engine never falls back (auto)"},
	{.name = "schedule", .value = "auto|none|sort|bins:N", .tunable = "schedule",
	 .help = "how a burst is ordered for the warps (auto)"},
	{.name = "set", .value = "KEY=VALUE", .store = check_key_value, .traits = OPTION_REPEATS,
	 .help = "a tunable from the list below; repeatable"},
	{.name = "rxq", .value = "N", NUMBER(rxq, 1, WPL_MAX_LANES),
	 .help = "lanes, each with an rx queue of every port (1)"},
	{.name = "nb-cores", .value = "N", NUMBER(nb_cores, 0, 1024),
	 .help = "worker lcores to use (live: all; offline: a few)"},

	{.heading = "Live ports, as in dpdk-testpmd",
	 .name = "interactive", .letter = 'i', STORE(store_flag, interactive),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "give a prompt, and wait for 'start'"},
	{.name = "auto-start", .letter = 'a', STORE(store_flag, auto_start),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "with -i, start at once"},
	{.name = "stats-period", .value = "SECONDS", NUMBER(stats_period_s, 0, 86400),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "without -i, show port statistics this often"},
	{.name = "forward-mode", .value = "io|mac|rxonly", STORE(store_choice, forward_mode),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "keep the MACs; rewrite them; never transmit (io)"},
	{.name = "portmask", .value = "HEX", STORE(store_portmask, ports),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "the ports to use (all)"},
	{.name = "portlist", .value = "LIST", STORE(store_portlist, ports),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "the same, in the order to pair them: 0,2,1,3"},
	{.name = "port-topology", .value = "paired|chained|loop", STORE(store_choice, topology),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "where a port's packets leave (paired)"},
	{.name = "eth-peer", .value = "PORT,MAC", STORE(store_eth_peer, eth_peers),
	 .traits = OPTION_LIVE_ONLY | OPTION_REPEATS,
	 .help = "the destination in mac mode (02:00:00:00:00:PORT)"},
	{.name = "txq", .value = "N", NUMBER(txq, 1, 1024), .traits = OPTION_LIVE_ONLY,
	 .help = "tx queues of each port (one for each lane)"},
	{.name = "rxd", .value = "N", NUMBER(rxd, 0, UINT16_MAX), .traits = OPTION_LIVE_ONLY,
	 .help = "descriptors of an rx queue (1024)"},
	{.name = "txd", .value = "N", NUMBER(txd, 0, UINT16_MAX), .traits = OPTION_LIVE_ONLY,
	 .help = "descriptors of a tx queue (1024)"},
	{.name = "burst", .value = "N", .tunable = "port.burst", .traits = OPTION_LIVE_ONLY,
	 .help = "packets in one rx or tx call"},
	{.name = "max-pkt-len", .value = "BYTES", NUMBER(max_pkt_len, 64, UINT16_MAX),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "the longest frame, with its CRC (1518)"},
	{.name = "mbuf-size", .value = "BYTES", NUMBER(mbuf_size, 256, UINT16_MAX),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "an mbuf's buffer, with its headroom (2176)"},
	{.name = "mbcache", .value = "N", NUMBER(mbcache, 0, 512), .traits = OPTION_LIVE_ONLY,
	 .help = "mbufs cached by each lcore (250)"},
	{.name = "total-num-mbufs", .value = "N", NUMBER(total_mbufs, 1025, INT32_MAX),
	 .traits = OPTION_LIVE_ONLY,
	 .help = "mbufs in each pool (what queues and lanes can hold)"},
	{.name = "socket-num", .value = "N", NUMBER(socket, 0, 255), .traits = OPTION_LIVE_ONLY,
	 .help = "the NUMA node for all memory (each port's own)"},
	{.name = "rss-ip", .traits = OPTION_LIVE_ONLY,
	 .help = "RSS over the addresses alone (always so)"},

	{.heading = "General",
	 .name = "config", .value = "FILE", STORE(store_text, config),
	 .traits = INPUT_FILE | OPTION_NOT_IN_CONFIG,
	 .help = "options and tunables as INI; the command line wins"},
	{.name = "check", STORE(store_flag, check),
	 .help = "load everything, report, and exit"},
	{.name = "strict",
	 .help = "a rule that cannot be loaded is an error (always so)"},
	{.name = "doctor", STORE(store_flag, doctor),
	 .help = "report what this machine lacks, and the remedies"},
	{.name = "help", .letter = 'h', STORE(store_flag, help),
	 .help = "show this text"},
	{.name = "version", STORE(store_flag, version),
	 .help = "show the version"},
	{0},
};
/* clang-format on */
