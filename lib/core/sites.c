/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/sites.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include <rte_ethdev.h>

#include "core/gpu_pool.h"
#include "core/ports.h"

#define MAX_GPU 63u

/* The machine as wpl_placement_plan() takes it, and CUDA's number for each of its GPUs. */
struct survey {
	struct wpl_topology topology;
	uint32_t gpus[WPL_MAX_SITES];
};

int wpl_parse_gpus(const char *text, uint32_t gpus[WPL_MAX_SITES])
{
	uint32_t count = 0;

	if (!strcasecmp(text, "auto"))
		return 0;
	while (count < WPL_MAX_SITES && isdigit((unsigned char)*text)) {
		char *end;
		unsigned long gpu = strtoul(text, &end, 10);

		if (gpu > MAX_GPU || (*end && *end != ','))
			return -1;
		gpus[count++] = (uint32_t)gpu;
		if (!*end)
			return (int)count;
		text = end + 1 + strspn(end + 1, " \t");
	}
	return -1;
}

static uint32_t list_named_gpus(const struct wpl_engine *engine, uint32_t *gpus)
{
	const char *text = engine->texts[WPL_SET_GPU_DEVICE];

	return text ? (uint32_t)wpl_parse_gpus(text, gpus) : 0;
}

uint32_t wpl_sites_of_pool(const struct wpl_engine *engine)
{
	uint32_t gpus[WPL_MAX_SITES];

	return wpl_max(wpl_min(list_named_gpus(engine, gpus), engine->opts.max_gpus), 1);
}

static bool describe(const struct wpl_engine *engine, uint32_t gpu, struct wpl_gpu_info *info)
{
	*info = (struct wpl_gpu_info){.size = sizeof(*info)};
	return engine->kind != WPL_ENGINE_CPU && !wpl_gpu_describe(gpu, info, NULL, 0);
}

/* Those that drive a display serve only if there is no other. Without any, GPU 0 tells why. */
static uint32_t list_usable_gpus(const struct wpl_engine *engine, uint32_t *gpus)
{
	struct wpl_gpu_info info;
	uint32_t count = 0;

	gpus[0] = 0;
	for (uint32_t round = 0; round < 2 && !count; round++)
		for (uint32_t gpu = 0; gpu < WPL_MAX_SITES; gpu++)
			if (describe(engine, gpu, &info) && (round || !info.watchdog))
				gpus[count++] = gpu;
	return wpl_max(count, 1);
}

/* A pool in a GPU's memory leaves no choice. */
static int obey_pools(struct wpl_engine *engine, struct survey *survey)
{
	for (uint32_t i = 0; i < engine->n_pools; i++) {
		uint32_t gpu, at = 0;

		if (!wpl_gpu_pool_locate(engine->pools[i], &gpu))
			continue;
		if (engine->kind == WPL_ENGINE_AUTO)
			engine->kind = gpu == WPL_HOST_TWIN ? WPL_ENGINE_CPU : WPL_ENGINE_AUTO;
		while (at < survey->topology.n_gpus && survey->gpus[at] != gpu)
			at++;
		if (engine->kind == WPL_ENGINE_CPU ? gpu != WPL_HOST_TWIN
		                                   : at == survey->topology.n_gpus)
			return wpl_fail(-EINVAL,
			                "pool %s was made for another device than this engine's: "
			                "correct the engine or gpu.device",
			                engine->pools[i]->name);
		survey->gpus[0] = gpu == WPL_HOST_TWIN ? 0 : gpu;
		survey->topology.n_gpus = 1;
		engine->has_gpu_pool = true;
	}
	return 0;
}

/* A stage whose table all ports share, or NULL. */
static const char *find_single_stage(const struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->n_places; i++)
		if (engine->places[i].module->edit || engine->places[i].module->tend)
			return engine->places[i].module->name;
	return NULL;
}

static int survey_gpus(struct wpl_engine *engine, struct survey *survey)
{
	struct wpl_topology *topology = &survey->topology;
	struct wpl_gpu_info info;
	int error;

	topology->n_gpus = list_named_gpus(engine, survey->gpus);
	topology->spread = topology->n_gpus;
	if (!topology->n_gpus)
		topology->n_gpus = list_usable_gpus(engine, survey->gpus);
	error = obey_pools(engine, survey);
	for (uint32_t i = 0; i < topology->n_gpus; i++)
		topology->gpu_nodes[i] =
			describe(engine, survey->gpus[i], &info) ? info.numa_node : -1;
	topology->most_sites = engine->opts.max_gpus;
	return error;
}

static void survey_ports(const struct wpl_engine *engine, struct wpl_topology *topology)
{
	/* The application's own packets come from where its pool is. */
	topology->n_ports = wpl_max(engine->n_attached, 1);
	topology->port_nodes[0] = engine->pools[0]->socket_id;
	for (uint32_t i = 0; i < engine->n_attached; i++) {
		topology->port_nodes[i] = rte_eth_dev_socket_id(engine->attached[i]);
		topology->peers[i] = (uint8_t)i;
		for (uint32_t peer = 0; peer < engine->n_attached; peer++)
			if (engine->attached[peer] == engine->ports[engine->attached[i]]->opts.peer)
				topology->peers[i] = (uint8_t)peer;
	}
}

static struct wpl_rules *borrow(struct wpl_rules *origin)
{
	struct wpl_rules *rules = malloc(sizeof(*rules));

	if (!rules)
		return NULL;
	*rules = *origin;
	rules->origin = origin;
	rules->users = 1;
	rules->image_dev = NULL;
	rules->hits_dev = NULL;
	origin->users++;
	return rules;
}

/* All that the application has told the engine, but its ports. */
static int copy_site(struct wpl_engine *engine, struct wpl_engine *last)
{
	struct wpl_engine_opts opts = engine->opts;
	struct wpl_engine *site;
	int error;

	opts.size = sizeof(opts);
	opts.engine = wpl_engine_name(engine);
	error = wpl_engine_create(&opts, &site);
	if (error)
		return error;
	site->first_site = engine;
	site->first_lane = last->first_lane + opts.lanes;
	memcpy(site->values, engine->values, sizeof(site->values));
	memcpy(site->needs, engine->needs, sizeof(site->needs));
	memcpy(site->pools, engine->pools, sizeof(site->pools));
	site->n_pools = engine->n_pools;
	site->observing = engine->observing;
	for (uint32_t i = 0; !error && i < engine->n_settings; i++)
		if (engine->texts[i] && !(site->texts[i] = strdup(engine->texts[i])))
			error = wpl_fail(-ENOMEM, "out of memory");
	while (!error && site->n_places < engine->n_places) {
		struct wpl_place *place = &site->places[site->n_places];

		*place = engine->places[site->n_places];
		place->rules = borrow(place->rules);
		if (place->rules)
			site->n_places++;
		else
			error = wpl_fail(-ENOMEM, "out of memory");
	}
	/* Release: the reader of events, who holds no lock, then sees the site. */
	__atomic_store_n(&last->next_site, site, __ATOMIC_RELEASE);
	return error;
}

static void give_port(struct wpl_engine *site, struct wpl_port *port)
{
	site->ports[port->opts.port] = port;
	site->attached[site->n_attached++] = port->opts.port;
}

/* Those on the GPU's node come first, as the engine may not need them all. */
static void give_lcores(struct wpl_engine *site, uint32_t index,
                        const struct wpl_topology *topology, const struct wpl_placement *placement,
                        const unsigned int *lcores)
{
	int node = topology->gpu_nodes[placement->gpu_of_site[index]];

	site->n_lcores = 0;
	for (uint32_t far = 0; far < 2; far++)
		for (uint32_t i = 0; i < topology->n_lcores; i++)
			if (placement->site_of_lcore[i] == index &&
			    wpl_nodes_differ(topology->lcore_nodes[i], node) == far)
				site->lcores[site->n_lcores++] = lcores[i];
}

static void share_out(struct wpl_engine *engine, const struct survey *survey,
                      const struct wpl_placement *placement, const unsigned int *lcores)
{
	struct wpl_port *ports[WPL_MAX_PORTS];
	uint32_t n_ports = engine->n_attached, index = 0;

	for (uint32_t i = 0; i < n_ports; i++) {
		ports[i] = engine->ports[engine->attached[i]];
		engine->ports[engine->attached[i]] = NULL;
	}
	engine->n_attached = 0;
	WPL_EACH_SITE(engine, site) {
		site->gpu = survey->gpus[placement->gpu_of_site[index]];
		site->gpu_sharers = 0;
		for (uint32_t other = 0; other < placement->n_sites; other++)
			site->gpu_sharers +=
				survey->gpus[placement->gpu_of_site[other]] == site->gpu;
		for (uint32_t i = 0; i < n_ports; i++)
			if (placement->site_of_port[i] == index)
				give_port(site, ports[i]);
		give_lcores(site, index++, &survey->topology, placement, lcores);
	}
}

int wpl_sites_create(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores)
{
	const char *single = find_single_stage(engine);
	struct survey survey = {.topology.n_lcores = n_lcores};
	struct wpl_engine *last = engine;
	struct wpl_placement placement;
	int error = survey_gpus(engine, &survey);

	if (error)
		return error;
	survey_ports(engine, &survey.topology);
	for (uint32_t i = 0; i < n_lcores; i++)
		survey.topology.lcore_nodes[i] = (int)rte_lcore_to_socket_id(lcores[i]);
	wpl_placement_plan(&survey.topology, &placement);
	if (placement.n_sites > 1 && single) {
		wpl_log(engine, WPL_LOG_INFO,
		        "using one GPU, as all ports share the tables of the %s stage", single);
		survey.topology.most_sites = 1;
		wpl_placement_plan(&survey.topology, &placement);
	} else if (survey.topology.spread && placement.n_sites < survey.topology.n_gpus) {
		wpl_log(engine, WPL_LOG_WARNING,
		        "using %u of the %u GPUs of gpu.device: each needs an lcore, and ports of "
		        "its own that no other is nearer to",
		        placement.n_sites, survey.topology.n_gpus);
	}
	for (uint32_t i = 1; !error && i < placement.n_sites; i++, last = last->next_site)
		error = copy_site(engine, last);
	if (!error)
		share_out(engine, &survey, &placement, lcores);
	return error;
}

void wpl_site_announce(const struct wpl_engine *site)
{
	int node = site->device->numa_node;
	char ports[WPL_MAX_PORTS * sizeof(",63")] = "";
	uint32_t n_far = 0;

	for (uint32_t i = 0; i < site->n_attached; i++) {
		int own = rte_eth_dev_socket_id(site->attached[i]);

		snprintf(ports + strlen(ports), sizeof(",63"), ",%u",
		         site->attached[i] % WPL_MAX_PORTS);
		if (wpl_nodes_differ(own, node))
			wpl_log(site, WPL_LOG_WARNING,
			        "port %u is on NUMA node %d and its GPU on node %d, which costs "
			        "speed: put it, its peer and the GPU on one node",
			        site->attached[i], own, node);
	}
	for (uint32_t i = 0; i < site->n_lcores; i++)
		n_far += wpl_nodes_differ((int)rte_lcore_to_socket_id(site->lcores[i]), node);
	if (site->n_attached && n_far)
		wpl_log(site, WPL_LOG_WARNING,
		        "%u of the lcores of GPU %u are not on its NUMA node, %d: choose others "
		        "with the EAL's -l",
		        n_far, site->gpu, node);
	if (site->next_site || site->first_site != site)
		wpl_log(site, WPL_LOG_INFO, "site %u: %s, ports %s, %u lcore%s",
		        site->first_lane / site->opts.lanes, site->device->name, ports + 1,
		        site->n_lcores, site->n_lcores == 1 ? "" : "s");
}

void wpl_sites_destroy(struct wpl_engine *engine)
{
	while (engine->next_site) {
		struct wpl_engine *site = engine->next_site;

		engine->next_site = site->next_site;
		for (uint32_t i = 0; i < site->n_attached; i++)
			give_port(engine, site->ports[site->attached[i]]);
		site->n_attached = 0;
		wpl_site_free(site);
	}
}

/* Give a site the first one's rules. `old` gets those that they replace. */
static int follow(struct wpl_engine *site, struct wpl_rules **old)
{
	for (uint32_t i = 0; site != site->first_site && i < site->n_places; i++) {
		struct wpl_rules *origin = site->first_site->places[i].rules, *fresh;

		if (site->places[i].rules->origin == origin)
			continue;
		fresh = borrow(origin);
		if (!fresh)
			return wpl_fail(-ENOMEM, "out of memory");
		old[i] = site->places[i].rules;
		site->places[i].rules = fresh;
	}
	return 0;
}

int wpl_sites_publish(struct wpl_engine *engine)
{
	struct wpl_rules *old[WPL_MAX_SITES][WPL_MAX_STAGES] = {{NULL}};
	struct wpl_chain *chains[WPL_MAX_SITES] = {NULL};
	uint32_t index = 0;
	int error = 0;

	WPL_EACH_SITE(engine, site) {
		error = error ? error : follow(site, old[index]);
		error = error ? error : wpl_chain_build(site, &chains[index]);
		index++;
	}
	index = 0;
	WPL_EACH_SITE(engine, site) {
		if (!error)
			wpl_chain_switch(site, chains[index]);
		for (uint32_t i = 0; i < site->n_places; i++) {
			struct wpl_rules *spare = old[index][i];

			if (spare && error) {
				spare = site->places[i].rules;
				site->places[i].rules = old[index][i];
			}
			wpl_rules_release(site, spare);
		}
		index++;
	}
	return error;
}

bool wpl_build_next_site(struct wpl_build *build)
{
	if (!build->engine->next_site)
		return false;
	build->engine = build->engine->next_site;
	return true;
}
