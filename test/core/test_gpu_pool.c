/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets in GPU memory, from ports that put them there by copy. */
#include <errno.h>

#include <rte_mbuf.h>

#include <warpline/gpu_pool.h>

#include "probe/rings.h"

#define PACKETS 1200
#define HEADER_BYTES 96u

static const char *engine_name;
static struct rte_mempool *gpu_pool;

static int create_pool(void **state)
{
	struct wpl_gpu_pool_opts opts = {
		.size = sizeof(opts),
		.name = "on_gpu",
		.mbufs = 4 * PACKETS,
		.for_cpu_engine = !strcmp(engine_name, "cpu"),
	};

	return rings_create(state) || wpl_gpu_pool_create(&opts, &gpu_pool);
}

static int free_pool(void **state)
{
	(void)state;
	wpl_gpu_pool_free(gpu_pool);
	return 0;
}

static struct rte_mbuf *fill_whole(struct rig *rig, const uint8_t *bytes, uint32_t len)
{
	(void)rig;
	return rig_mbuf(gpu_pool, bytes, len);
}

static struct rte_mbuf *fill_split(struct rig *rig, const uint8_t *bytes, uint32_t len)
{
	struct rte_mbuf *head = rig_mbuf(rig->pool, bytes, RTE_MIN(len, HEADER_BYTES));

	if (len > HEADER_BYTES)
		assert_int_equal(rte_pktmbuf_chain(head, rig_mbuf(gpu_pool, bytes + HEADER_BYTES,
		                                                  len - HEADER_BYTES)),
		                 0);
	return head;
}

/* An mbuf of the host's pool that points into the GPU's. */
static struct rte_mbuf *fill_clone(struct rig *rig, const uint8_t *bytes, uint32_t len)
{
	struct rte_mbuf *original = rig_mbuf(gpu_pool, bytes, len);
	struct rte_mbuf *clone = rte_pktmbuf_clone(original, rig->pool);

	rte_pktmbuf_free(original);
	return clone;
}

static struct rte_mbuf *(*const fills[])(struct rig *, const uint8_t *,
                                         uint32_t) = {fill_whole, fill_split, fill_clone};

/* Ports 0 and 1 are peers. Port 2 gives what it sends new addresses. */
static struct rig *gpu_rig(uint32_t lanes, const char *stage)
{
	struct rig *rig = rig_create_with(
		(struct wpl_engine_opts){.lanes = lanes, .catalog = &probe_catalog}, NULL);

	rig->workers = 2;
	rig_ok(rig->engine, wpl_engine_add_pool(rig->engine, gpu_pool));
	rig_load(rig->engine, stage, NULL);
	for (uint16_t port = 0; port < RING_PORTS; port++) {
		struct wpl_port_opts attach = {
			.size = sizeof(attach),
			.port = port,
			.peer = port ^ 1,
			.rewrite_macs = port == 2,
			.src_mac = {2, 2, 2, 2, 2, 2},
			.dst_mac = {4, 4, 4, 4, 4, 4},
		};

		rig_ok(rig->engine, wpl_engine_attach_port(rig->engine, &attach));
	}
	return rig;
}

static void finish(struct rig *rig, struct traffic *traffic)
{
	traffic_destroy(traffic);
	rig_destroy(rig);
	assert_int_equal(rte_mempool_in_use_count(gpu_pool), 0);
}

static void packets_are_read_and_changed_where_they_lie(void **state)
{
	(void)state;
	for (size_t fill = 0; fill < RTE_DIM(fills); fill++) {
		struct rig *rig = gpu_rig(1, "reshape");
		struct traffic traffic = traffic_create(PACKETS);

		rings_fill = fills[fill];
		for (uint32_t i = 0; i < PACKETS; i++)
			traffic_add(&traffic, i % 100 ? 60 + traffic_below(&traffic, 1455) : 5000,
			            0, i % 2 ? PROBE_INVERT : PROBE_PLAIN, 0);
		rings_run(rig, &traffic);
		assert_int_equal(rings_take(rig, 1), PACKETS);
		for (uint32_t i = 0; i < PACKETS; i++) {
			const struct rig_packet *packet = &traffic.packets[i];

			((uint8_t *)packet->bytes)[packet->len - 1] ^= i % 2 ? 0xff : 0;
			check_bytes(&rig->outputs[i], packet->bytes, packet->len);
		}
		assert_int_equal(rig_counter(rig->engine, "rx.copied"),
		                 fills[fill] == fill_clone ? PACKETS : 0);
		finish(rig, &traffic);
	}
}

static void floods_are_copied_out_and_addresses_written_in(void **state)
{
	(void)state;
	for (size_t fill = 0; fill < RTE_DIM(fills); fill++) {
		struct rig *rig = gpu_rig(1, "reshape");
		struct traffic traffic = traffic_create(100);

		rings_fill = fills[fill];
		for (uint32_t i = 0; i < 100; i++)
			traffic_add(&traffic, 60 + 50 * i, 0, PROBE_PORTS, 0x06);
		rings_run(rig, &traffic);
		assert_int_equal(rings_take(rig, 1), 100);
		assert_int_equal(rings_take(rig, 2), 100);
		for (uint32_t i = 0; i < 100; i++) {
			const struct rig_packet *packet = &traffic.packets[i];

			check_bytes(&rig->outputs[i], packet->bytes, packet->len);
			memset((uint8_t *)packet->bytes, 4, 6);
			memset((uint8_t *)packet->bytes + 6, 2, 6);
			check_bytes(&rig->outputs[100 + i], packet->bytes, packet->len);
		}
		finish(rig, &traffic);
	}
}

static void software_steering_keeps_each_flow_in_order(void **state)
{
	(void)state;
	for (size_t fill = 0; fill < RTE_DIM(fills); fill++) {
		struct rig *rig = gpu_rig(2, "count");
		struct traffic traffic = traffic_create(PACKETS);
		uint32_t next[16] = {0};

		rings_fill = fills[fill];
		for (uint32_t i = 0; i < PACKETS; i++)
			add_ip_packet(&traffic, traffic_below(&traffic, RTE_DIM(next)), false);
		rings_run(rig, &traffic);
		assert_int_equal(rings_take(rig, 1), PACKETS);
		for (const struct rig_output *output = rig->outputs;
		     output < rig->outputs + PACKETS; output++) {
			uint32_t index = output->bytes[18] << 8 | output->bytes[19];

			check_bytes(output, traffic.packets[index].bytes,
			            traffic.packets[index].len);
			assert_true(index >= next[output->bytes[29]]);
			next[output->bytes[29]] = index + 1;
		}
		finish(rig, &traffic);
	}
}

static void misuse_is_refused(void **state)
{
	struct wpl_engine *engine = rig_engine((struct wpl_engine_opts){0});
	struct wpl_gpu_pool_opts opts = {
		.size = sizeof(opts), .name = "none", .gpu = 63, .mbufs = 8};
	struct rte_mbuf *mbuf = rig_mbuf(gpu_pool, (const uint8_t *)"12345678", 8);
	struct rte_mempool *pool;
	char bytes[4];

	(void)state;
	assert_int_equal(wpl_engine_add_pool(engine, gpu_pool), -EINVAL);
	assert_non_null(strstr(wpl_engine_error(engine), "host memory"));
	assert_int_equal(wpl_gpu_pool_create(&opts, &pool), -ENODEV);
	assert_int_equal(wpl_gpu_pool_create(NULL, &pool), -EINVAL);
	assert_int_equal(wpl_gpu_pool_map(NULL, 0), -EINVAL);
	assert_int_equal(wpl_gpu_pool_map(gpu_pool, 40), -ENODEV);
	/* A ring would follow the pointer. */
	assert_int_equal(wpl_gpu_pool_map(gpu_pool, 0), strcmp(engine_name, "cpu") ? -ENOTSUP : 0);
	assert_int_equal(wpl_mbuf_read(mbuf, 5, 4, bytes), -EINVAL);
	assert_int_equal(wpl_mbuf_read(mbuf, UINT32_MAX, 4, bytes), -EINVAL);
	assert_int_equal(wpl_mbuf_read(mbuf, 4, 4, bytes), 0);
	assert_memory_equal(bytes, "5678", 4);
	rte_pktmbuf_free(mbuf);
	wpl_engine_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_are_read_and_changed_where_they_lie),
		cmocka_unit_test(floods_are_copied_out_and_addresses_written_in),
		cmocka_unit_test(software_steering_keeps_each_flow_in_order),
		cmocka_unit_test(misuse_is_refused),
	};

	engine_name = rig_init();
	return cmocka_run_group_tests_name(engine_name, tests, create_pool, free_pool);
}
