/* SPDX-License-Identifier: BSD-3-Clause */

/* Options that are refused by name, and not taken for typing mistakes. */
#include <string.h>

#include "options.h"

/* clang-format off */
static const char *const reserved_options[] = {"metrics", NULL};

static const char *const testpmd_options[] = {
	"bitrate-stats", "cmdline-file", "coremask", "disable-crc-strip", "disable-device-start",
	"disable-flow-flush", "disable-link-check", "disable-rss", "display-xstats",
	"enable-drop-en", "enable-hw-qinq-strip", "enable-hw-vlan", "enable-hw-vlan-extend",
	"enable-hw-vlan-filter", "enable-hw-vlan-strip", "enable-lro", "enable-rx-cksum",
	"enable-rx-timestamp", "enable-scatter", "eth-link-speed", "eth-peers-configfile",
	"flow-isolate-all", "flowgen-clones", "flowgen-flows", "geneve-parsed-port", "hairpin-mode",
	"hairpinq", "hot-plug", "latencystats", "mask-event", "max-lro-pkt-size", "mlockall",
	"mp-anon", "multi-rx-mempool", "nb-ports", "no-flush-rx", "no-iova-contig",
	"no-lsc-interrupt", "no-mlockall", "no-numa", "no-rmv-interrupt", "noisy-forward-mode",
	"noisy-lkup-memory", "noisy-lkup-num-reads", "noisy-lkup-num-reads-writes",
	"noisy-lkup-num-writes", "noisy-tx-sw-buffer-flushtime", "noisy-tx-sw-buffer-size",
	"num-procs", "numa", "port-numa-config", "print-event", "proc-id", "record-burst-stats",
	"record-core-cycles", "ring-numa-config", "rss-level-inner", "rss-level-outer", "rss-udp",
	"rx-mq-mode", "rx-offloads", "rxfreet", "rxhdrs", "rxht", "rxoffs", "rxpt",
	"rxq-share", "rxwt", "tx-first", "tx-ip", "tx-offloads", "tx-udp", "txfreet", "txht",
	"txonly-multi-flow", "txpkts", "txpt", "txrst", "txwt", "vxlan-gpe-port", NULL,
};
/* clang-format on */

static bool is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

const char *option_refusal(const char *name)
{
	if (is_among(name, reserved_options))
		return "is for a function that this version of warpline does not have; leave it "
		       "out";
	if (is_among(name, testpmd_options))
		return "is an option of dpdk-testpmd that warpline does not have; leave it out";
	return NULL;
}
