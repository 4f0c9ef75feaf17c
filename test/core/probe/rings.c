/* SPDX-License-Identifier: BSD-3-Clause */

#include "rings.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "support/handover.h"

struct rte_ring *to_port[RING_PORTS], *from_port[RING_PORTS];

int rings_create(void **state)
{
	struct rte_mempool *pool = rig_pool(1, RTE_MBUF_DEFAULT_BUF_SIZE);
	const struct rte_eth_conf conf = {0};
	char name[16];
	int error = 0;

	(void)state;
	for (uint16_t port = 0; !error && port < RING_PORTS; port++) {
		snprintf(name, sizeof(name), "to%u", port);
		to_port[port] = rte_ring_create(name, RING_PACKETS, 0, 0);
		snprintf(name, sizeof(name), "from%u", port);
		from_port[port] = rte_ring_create(name, RING_PACKETS, 0, RING_F_SP_ENQ);
		error = rte_eth_from_rings(name, &to_port[port], 1, &from_port[port], 1, 0) !=
		                port ||
		        rte_eth_dev_configure(port, 1, 1, &conf) ||
		        rte_eth_rx_queue_setup(port, 0, 0, 0, NULL, pool) ||
		        rte_eth_tx_queue_setup(port, 0, 0, 0, NULL) || rte_eth_dev_start(port);
		handover_show_port(port, &to_port[port], &from_port[port]);
	}
	return error;
}

void rings_attach_pair(struct wpl_engine *engine)
{
	for (uint16_t port = 0; port < 2; port++) {
		struct wpl_port_opts attach = {.size = sizeof(attach), .port = port, .peer = !port};

		rig_ok(engine, wpl_engine_attach_port(engine, &attach));
	}
}

static struct rte_mbuf *fill_from_pool(struct rig *rig, const uint8_t *bytes, uint32_t len)
{
	return rig_mbuf(rig->pool, bytes, len);
}

struct rte_mbuf *(*rings_fill)(struct rig *rig, const uint8_t *bytes,
                               uint32_t len) = fill_from_pool;

void rings_offer(struct rig *rig, const struct traffic *traffic)
{
	for (const struct rig_packet *packet = traffic->packets;
	     packet < traffic->packets + traffic->count; packet++) {
		struct rte_mbuf *mbuf = rings_fill(rig, packet->bytes, packet->len);

		assert_non_null(mbuf);
		assert_int_equal(rte_ring_enqueue(to_port[packet->port], mbuf), 0);
	}
}

void rings_await(const struct rte_ring *ring, uint32_t count)
{
	for (time_t deadline = time(NULL) + 30; rte_ring_count(ring) != count; usleep(200))
		assert_true(time(NULL) < deadline);
}

void rings_run(struct rig *rig, const struct traffic *traffic)
{
	rig_start(rig);
	rings_offer(rig, traffic);
	for (uint32_t port = 0; port < RING_PORTS; port++)
		rings_await(to_port[port], 0);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	assert_int_equal(rig_counter(rig->engine, "received"), traffic->count);
}

uint32_t rings_take(struct rig *rig, uint16_t port)
{
	struct wpl_result result = {.port = port};
	uint32_t count = 0;

	for (; !rte_ring_dequeue(from_port[port], (void **)&result.mbuf); count++)
		rig_keep(rig, &result);
	return count;
}

void add_ip_packet(struct traffic *traffic, uint32_t pair, bool back)
{
	uint32_t index = traffic->count;
	uint8_t *bytes = traffic_add(traffic, index % 500 ? 80 : 9000, 0x45, PROBE_PLAIN, 0);

	memcpy(bytes + 12, (uint8_t[]){8, 0, 0x45, 0, 0, 66, index >> 8, index & 0xff}, 8);
	memcpy(bytes + (back ? 30 : 26), (uint8_t[]){192, 0, 2, pair}, 4);
	memcpy(bytes + (back ? 26 : 30), (uint8_t[]){198, 51, 100, pair * 7}, 4);
	traffic->packets[index].port = back;
}
