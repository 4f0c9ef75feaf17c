/* SPDX-License-Identifier: BSD-3-Clause */

/* What the program asks of NICs, on mock ones: no virtual port has an RSS key or an MTU. */
#include <errno.h>
#include <string.h>

#include <ethdev_driver.h>
#include <rte_malloc.h>
#include <rte_thash.h>

#include "eal.h"
#include "ports.h"
#include "support/rig.h"

#define ENGINE_MBUFS 1024
#define MAX_RETA 512
#define ALL_RSS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

struct nic {
	/* What it offers. */
	uint64_t rss;
	uint8_t key_bytes;
	uint16_t reta_size;
	bool fixed_key;
	bool fixed_reta;
	bool scatters;
	bool splits;

	/* What it was told. */
	struct rte_eth_conf conf;
	_Alignas(uint32_t) uint8_t key[64];
	uint16_t reta[MAX_RETA];
	bool promiscuous;
	struct rte_eth_rxseg_split parts[2];
};

static struct nic nics[2];
static struct options options;
static struct ports ports;

static struct nic *nic_of(const struct rte_eth_dev *dev)
{
	return &nics[dev->data->port_id];
}

static int succeed(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct nic *nic = nic_of(dev);

	info->max_rx_queues = info->max_tx_queues = 16;
	info->max_rx_pktlen = 9728;
	info->max_mtu = 9728 - 26;
	info->max_mac_addrs = 1;
	info->flow_type_rss_offloads = nic->rss;
	info->hash_key_size = nic->key_bytes;
	info->reta_size = nic->reta_size;
	info->rx_offload_capa = nic->scatters ? RTE_ETH_RX_OFFLOAD_SCATTER : 0;
	if (nic->splits) {
		info->rx_offload_capa |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
		info->rx_seg_capa = (struct rte_eth_rxseg_capa){.multi_pools = 1, .max_nseg = 2};
	}
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	return 0;
}

static int configure(struct rte_eth_dev *dev)
{
	const struct rte_eth_rss_conf *rss = &dev->data->dev_conf.rx_adv_conf.rss_conf;
	const struct nic *nic = nic_of(dev);

	return rss->rss_key != NULL && (nic->fixed_key || rss->rss_key_len != nic->key_bytes)
	               ? -EINVAL
	               : 0;
}

/* As real drivers do, it reads the key only now. */
static int start(struct rte_eth_dev *dev)
{
	const struct rte_eth_rss_conf *rss = &dev->data->dev_conf.rx_adv_conf.rss_conf;
	struct nic *nic = nic_of(dev);

	nic->conf = dev->data->dev_conf;
	if (rss->rss_key != NULL)
		memcpy(nic->key, rss->rss_key, rss->rss_key_len);
	for (uint16_t i = 0; i < nic->reta_size; i++)
		nic->reta[i] = i % dev->data->nb_rx_queues;
	return 0;
}

static int update_reta(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *table,
                       uint16_t size)
{
	struct nic *nic = nic_of(dev);

	if (nic->fixed_reta || size != nic->reta_size)
		return -EINVAL;
	for (uint16_t i = 0; i < size; i++)
		if (table[i / 64].mask >> i % 64 & 1)
			nic->reta[i] = table[i / 64].reta[i % 64];
	return 0;
}

static int be_promiscuous(struct rte_eth_dev *dev)
{
	nic_of(dev)->promiscuous = true;
	return 0;
}

static int update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

static int set_up_rx(struct rte_eth_dev *dev, uint16_t queue, uint16_t count __rte_unused,
                     unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf,
                     struct rte_mempool *pool)
{
	nic_of(dev)->parts[0].mp = pool;
	for (uint16_t i = 0; i < conf->rx_nseg; i++)
		nic_of(dev)->parts[i] = conf->rx_seg[i].split;
	dev->data->rx_queues[queue] = dev;
	return 0;
}

static int set_up_tx(struct rte_eth_dev *dev, uint16_t queue, uint16_t count __rte_unused,
                     unsigned int socket __rte_unused,
                     const struct rte_eth_txconf *conf __rte_unused)
{
	dev->data->tx_queues[queue] = dev;
	return 0;
}

static void plug_in(const char *name)
{
	static const struct eth_dev_ops ops = {
		.dev_configure = configure,
		.dev_start = start,
		.dev_stop = succeed,
		.dev_close = succeed,
		.link_update = update_link,
		.dev_infos_get = get_info,
		.promiscuous_enable = be_promiscuous,
		.reta_update = update_reta,
		.rx_queue_setup = set_up_rx,
		.tx_queue_setup = set_up_tx,
	};
	static const struct rte_driver driver = {.name = "net_mock"};
	static struct rte_device device = {.name = "mock", .driver = &driver};
	struct rte_eth_dev *dev = must(rte_eth_dev_allocate(name));

	dev->data->mac_addrs = must(rte_zmalloc(NULL, sizeof(struct rte_ether_addr), 0));
	dev->data->numa_node = SOCKET_ID_ANY;
	dev->device = &device;
	dev->dev_ops = &ops;
	rte_eth_dev_probing_finish(dev);
}

static int set_up(void **state __rte_unused)
{
	nics[0] = (struct nic){.rss = ALL_RSS, .key_bytes = 40, .reta_size = 128, .scatters = true};
	nics[1] = (struct nic){.rss = ALL_RSS, .key_bytes = 52, .reta_size = 512, .scatters = true};
	memset(&ports, 0, sizeof(ports));
	options_init(&options);
	options.rxq = 3;
	plug_in("first");
	plug_in("second");
	return 0;
}

static int tear_down(void **state __rte_unused)
{
	ports_close(&ports);
	return 0;
}

static void open_ports(void)
{
	assert_int_equal(ports_open(&ports, &options, ENGINE_MBUFS), STATUS_OK);
}

static uint16_t queue_for(const struct nic *nic, const uint32_t *from, const uint32_t *to,
                          size_t words)
{
	uint32_t tuple[8];

	memcpy(tuple, from, words * sizeof(*tuple));
	memcpy(tuple + words, to, words * sizeof(*tuple));
	return nic->reta[rte_softrss(tuple, 2 * words, nic->key) % nic->reta_size];
}

static void both_directions_meet_in_one_lane(void **state __rte_unused)
{
	uint32_t packets_of_lane[3] = {0};

	open_ports();
	for (int i = 0; i < 2; i++) {
		assert_true(ports.list[i].symmetric_rss);
		assert_true(nics[i].promiscuous);
		assert_int_equal(nics[i].conf.rxmode.mq_mode, RTE_ETH_MQ_RX_RSS);
		assert_int_equal(nics[i].conf.rx_adv_conf.rss_conf.rss_hf, RTE_ETH_RSS_IP);
	}
	for (uint32_t i = 0; i < 3000; i++) {
		const uint32_t client[4] = {i * 2654435761u, i, 7, i * i};
		const uint32_t server[4] = {0xc0000250, 1, i % 5, 3};
		size_t words = i % 2 ? 4 : 1;
		uint16_t lane = queue_for(&nics[0], client, server, words);

		assert_int_equal(queue_for(&nics[1], server, client, words), lane);
		assert_in_range(lane, 0, 2);
		packets_of_lane[lane]++;
	}
	for (int lane = 0; lane < 3; lane++)
		assert_in_range(packets_of_lane[lane], 800, 1200);
}

static void assert_second_is_not_trusted(void)
{
	open_ports();
	assert_true(ports.list[0].symmetric_rss);
	assert_false(ports.list[1].symmetric_rss);
}

static void a_fixed_key_is_not_trusted(void **state __rte_unused)
{
	nics[1].fixed_key = true;
	assert_second_is_not_trusted();
}

static void a_fixed_table_is_not_trusted(void **state __rte_unused)
{
	nics[1].fixed_reta = true;
	assert_second_is_not_trusted();
}

static void a_hash_by_transport_is_not_trusted(void **state __rte_unused)
{
	nics[1].rss &= ~RTE_ETH_RSS_IPV4;
	assert_second_is_not_trusted();
}

static void jumbo_frames_are_scattered(void **state __rte_unused)
{
	options.max_pkt_len = 9026;
	open_ports();
	assert_int_equal(nics[1].conf.rxmode.mtu, 9000);
	assert_int_equal(nics[1].conf.rxmode.offloads, RTE_ETH_RX_OFFLOAD_SCATTER);
	assert_int_equal(nics[1].conf.txmode.offloads, RTE_ETH_TX_OFFLOAD_MULTI_SEGS);
	assert_int_equal(rte_pktmbuf_data_room_size(ports.list[1].pool), RTE_MBUF_DEFAULT_BUF_SIZE);
	/* Five segments a frame, and six rx and six tx queues. */
	assert_true(ports.list[1].pool->size >= ENGINE_MBUFS * 5 + 12 * 1024);
}

static void jumbo_frames_fit_where_a_port_cannot_scatter(void **state __rte_unused)
{
	options.max_pkt_len = 9026;
	nics[1].scatters = false;
	open_ports();
	assert_int_equal(nics[0].conf.rxmode.offloads, 0);
	assert_true(rte_pktmbuf_data_room_size(ports.list[0].pool) >= 9026 + RTE_PKTMBUF_HEADROOM);
}

static void headers_stay_on_the_host_where_a_port_can_split(void **state __rte_unused)
{
	options.engine = "cpu";
	options.pool_memory = POOL_GPU;
	options.header_bytes = 96;
	nics[0].splits = true;
	open_ports();
	assert_true(nics[0].conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT);
	assert_ptr_equal(nics[0].parts[0].mp, ports.list[0].pool);
	assert_int_equal(nics[0].parts[0].length, 96);
	assert_ptr_equal(nics[0].parts[1].mp, ports.gpu_pool);
	assert_ptr_equal(nics[1].parts[0].mp, ports.gpu_pool);
	/* The second sends what the first has split. */
	assert_int_equal(nics[1].conf.txmode.offloads, RTE_ETH_TX_OFFLOAD_MULTI_SEGS);
}

#define CASE(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(both_directions_meet_in_one_lane),
		CASE(a_fixed_key_is_not_trusted),
		CASE(a_fixed_table_is_not_trusted),
		CASE(a_hash_by_transport_is_not_trusted),
		CASE(headers_stay_on_the_host_where_a_port_can_split),
		CASE(jumbo_frames_are_scattered),
		CASE(jumbo_frames_fit_where_a_port_cannot_scatter),
	};

	if (eal_start_private(0) != STATUS_OK)
		return 1;

	int failures = cmocka_run_group_tests(cases, NULL, NULL);

	rte_eal_cleanup();
	return failures;
}
