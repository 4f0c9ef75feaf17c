/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports and lcores are placed on described machines. */
#include <string.h>

#include "core/placement.h"
#include "support/rig.h"

/* A digit for each node, or '?'. */
static uint32_t read_nodes(const char *text, int *nodes)
{
	uint32_t count = 0;

	for (; text[count]; count++)
		nodes[count] = text[count] == '?' ? -1 : text[count] - '0';
	return count;
}

static struct wpl_topology paired(const char *gpus, const char *ports, const char *lcores)
{
	struct wpl_topology topology = {.most_sites = WPL_MAX_SITES};

	topology.n_gpus = read_nodes(gpus, topology.gpu_nodes);
	topology.n_ports = read_nodes(ports, topology.port_nodes);
	topology.n_lcores = read_nodes(lcores, topology.lcore_nodes);
	for (uint32_t i = 0; i < topology.n_ports; i++)
		topology.peers[i] = (uint8_t)((i ^ 1) < topology.n_ports ? i ^ 1 : i);
	return topology;
}

/* The GPU of each port, and of each lcore. */
static void expect(struct wpl_topology topology, const char *ports, const char *lcores)
{
	struct wpl_placement placement;
	char of_ports[WPL_MAX_PORTS + 1] = "", of_lcores[RTE_MAX_LCORE + 1] = "";

	wpl_placement_plan(&topology, &placement);
	for (uint32_t i = 0; i < topology.n_ports; i++)
		of_ports[i] = (char)('0' + placement.gpu_of_site[placement.site_of_port[i]]);
	for (uint32_t i = 0; i < topology.n_lcores; i++)
		of_lcores[i] = (char)('0' + placement.gpu_of_site[placement.site_of_lcore[i]]);
	assert_string_equal(of_ports, ports);
	assert_string_equal(of_lcores, lcores);
}

static void each_node_serves_its_own(void **state)
{
	(void)state;
	expect(paired("01", "0011", "000111"), "0011", "000111");
	expect(paired("10", "0011", "0101"), "1100", "1010");
	expect(paired("0011", "1100", "0011"), "2200", "0022");
	expect(paired("0123", "33112200", "0123"), "33112200", "0123");
}

static void a_gpu_is_taken_only_for_being_nearer(void **state)
{
	(void)state;
	expect(paired("01", "11", "0011"), "11", "1111");
	expect(paired("01", "????", "0011"), "0000", "0000");
	expect(paired("01", "??11", "0011"), "1111", "1111");
	expect(paired("01", "2211", "12"), "1111", "11");
	expect(paired("00", "0000", "00"), "0000", "00");
	expect(paired("??", "0011", "01"), "0000", "00");
	expect(paired("01", "", "01"), "", "00");
}

static void listed_gpus_take_turns(void **state)
{
	struct wpl_topology topology = paired("00", "000000", "00000");

	(void)state;
	topology.spread = true;
	expect(topology, "001100", "01010");
	topology = paired("001", "11110000", "0011");
	topology.spread = true;
	expect(topology, "22220011", "0122");
}

static void peers_stay_together(void **state)
{
	struct wpl_topology topology = paired("01", "0111", "01");

	(void)state;
	expect(topology, "0011", "01");
	memcpy(topology.peers, (uint8_t[]){1, 2, 3, 0}, 4);
	expect(topology, "1111", "11");
	memcpy(topology.peers, (uint8_t[]){0, 1, 2, 3}, 4);
	expect(topology, "0111", "01");
}

static void too_few_lcores_mean_fewer_gpus(void **state)
{
	struct wpl_topology topology = paired("01", "001111", "0011");

	(void)state;
	expect(paired("01", "001111", "0"), "111111", "1");
	expect(paired("01", "0011", "0000"), "0011", "0011");
	expect(paired("01", "0011", "0222"), "0011", "0101");
	topology.most_sites = 1;
	expect(topology, "111111", "1111");
}

static void every_site_of_any_machine_can_work(void **state)
{
	uint64_t random = rig_seed();

	(void)state;
	for (int round = 0; round < 3000; round++) {
		struct wpl_topology topology = {
			.n_gpus = 1 + rig_random(&random) % 8,
			.spread = rig_random(&random) % 2,
			.most_sites = rig_random(&random) % 9,
			.n_ports = 1 + rig_random(&random) % (round % 100 ? 12 : WPL_MAX_PORTS),
			.n_lcores = 1 + rig_random(&random) % 12,
		};
		struct wpl_placement placement;
		uint32_t with_port = 0, with_lcore = 0;

		for (uint32_t i = 0; i < topology.n_gpus; i++)
			topology.gpu_nodes[i] = (int)(rig_random(&random) % 5) - 1;
		for (uint32_t i = 0; i < topology.n_lcores; i++)
			topology.lcore_nodes[i] = (int)(rig_random(&random) % 4);
		for (uint32_t i = 0; i < topology.n_ports; i++) {
			topology.port_nodes[i] = (int)(rig_random(&random) % 5) - 1;
			topology.peers[i] =
				(uint8_t)(rig_random(&random) % 2
			                          ? i
			                          : rig_random(&random) % topology.n_ports);
		}
		wpl_placement_plan(&topology, &placement);
		assert_in_range(placement.n_sites, 1,
		                topology.most_sites ? topology.most_sites : 1);
		for (uint32_t i = 0; i < topology.n_ports; i++) {
			assert_int_equal(placement.site_of_port[i],
			                 placement.site_of_port[topology.peers[i]]);
			with_port |= 1u << placement.site_of_port[i];
		}
		for (uint32_t i = 0; i < topology.n_lcores; i++)
			with_lcore |= 1u << placement.site_of_lcore[i];
		assert_int_equal(with_port, (1u << placement.n_sites) - 1);
		assert_int_equal(with_lcore, with_port);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_node_serves_its_own),
		cmocka_unit_test(a_gpu_is_taken_only_for_being_nearer),
		cmocka_unit_test(listed_gpus_take_turns),
		cmocka_unit_test(peers_stay_together),
		cmocka_unit_test(too_few_lcores_mean_fewer_gpus),
		cmocka_unit_test(every_site_of_any_machine_can_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
