/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A list of the open flows. The state is copied in large pieces, twice: for the links, which tell
 * the entries that are in a table, and for those entries. The data path goes on meanwhile, so a
 * flow that begins or ends just then may be missed.
 */
#include "flow_list.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "flow_image.h"
#include "text/parse.h"

#define PIECE_FLOWS 8192u
#define DEFAULT_SHOWN 20u
#define MAX_SHOWN 100000u
/* In place of an entry's link. */
#define IN_A_TABLE UINT32_MAX
#define NS_PER_S 1000000000u

struct listing {
	struct wpl_build build; /* of the site at hand */
	const struct wpl_flow_image *image;
	struct wpl_prefix prefix; /* version 0: any */
	uint64_t now_ns;          /* 0: unknown */
	uint32_t n_used;          /* entries that have ever held a flow */
	uint32_t *links;
	struct wpl_flow *piece;
	/* Room for twice `limit`, cut back to the largest when it fills. */
	struct wpl_flow *kept;
	uint32_t n_kept;
	uint32_t limit;
	uint32_t n_found;
};

static int read_request(struct listing *listing, const char *request)
{
	char *copy = strdup(request), *cursor = copy;
	uint64_t limit = DEFAULT_SHOWN;
	struct wpl_why why;
	bool sound = true;

	if (!copy)
		return -ENOMEM;
	for (char *word; sound && (word = wpl_next_word(&cursor));)
		sound = strpbrk(word, ".:")
		                ? wpl_parse_prefix(word, &listing->prefix, &why)
		                : wpl_parse_number(word, "count", MAX_SHOWN, &limit, &why);
	free(copy);
	listing->limit = (uint32_t)limit;
	return sound ? 0
	             : wpl_build_error(&listing->build, NULL, 0,
	                               "%s; flows are listed by [COUNT] [ADDRESS[/LENGTH]]",
	                               why.text);
}

static int read_state(const struct listing *listing, uint64_t offset, void *to, size_t bytes)
{
	return wpl_build_read_state(&listing->build, WPL_SHARED_STATE, offset, to, bytes);
}

static int each_entry(struct listing *listing,
                      void (*take)(struct listing *, uint32_t index, const struct wpl_flow *))
{
	for (uint32_t first = 0; first < listing->n_used; first += PIECE_FLOWS) {
		uint32_t count = wpl_min(listing->n_used - first, PIECE_FLOWS);
		int error = read_state(listing,
		                       listing->image->flows_at + first * sizeof(struct wpl_flow),
		                       listing->piece, count * sizeof(struct wpl_flow));

		if (error)
			return error;
		for (uint32_t i = 0; i < count; i++)
			take(listing, first + i, &listing->piece[i]);
	}
	return 0;
}

static void take_link(struct listing *listing, uint32_t index, const struct wpl_flow *flow)
{
	listing->links[index] = flow->next;
}

/* A marked entry ends a walk, so links that were read at different times cannot make it circle. */
static int mark_tables(struct listing *listing)
{
	const struct wpl_flow_image *image = listing->image;
	uint32_t *buckets = calloc(image->n_buckets, sizeof(*buckets));
	int error = buckets ? 0 : -ENOMEM;

	for (uint32_t table = 0; !error && table <= listing->build.lanes; table++) {
		error = read_state(listing,
		                   image->tables_at + table * image->table_bytes +
		                           sizeof(struct wpl_flow_table),
		                   buckets, image->n_buckets * sizeof(*buckets));
		for (uint32_t i = 0; !error && i < image->n_buckets; i++) {
			for (uint32_t number = buckets[i]; number && number <= listing->n_used;) {
				uint32_t *link = &listing->links[number - 1];

				number = *link;
				*link = IN_A_TABLE;
			}
		}
	}
	free(buckets);
	return error;
}

static bool is_asked_for(const struct wpl_prefix *prefix, const struct wpl_flow *flow)
{
	uint32_t differs[2] = {0, 0};

	if (!prefix->ip_version)
		return true;
	for (uint32_t end = 0; end < 2; end++)
		for (uint32_t i = 0; i < 4; i++)
			differs[end] |= (flow->addr[end][i] ^ prefix->words[i]) &
			                wpl_prefix_mask(prefix, i);
	return prefix->ip_version == (flow->scope & WPL_SCOPE_IPV6 ? 6 : 4) &&
	       (!differs[0] || !differs[1]);
}

static bool has_expired(const struct listing *listing, const struct wpl_flow *flow)
{
	const uint64_t *timeouts =
		listing->image->timeouts_ns[wpl_flow_kind_of(wpl_flow_proto(flow))];

	return listing->now_ns > flow->last_time + timeouts[flow->state];
}

static int compare_sizes(const void *a, const void *b)
{
	const struct wpl_flow *left = a, *right = b;
	uint64_t one = left->sides[0].bytes + left->sides[1].bytes;
	uint64_t other = right->sides[0].bytes + right->sides[1].bytes;

	return (one < other) - (one > other);
}

static void keep_largest(struct listing *listing)
{
	qsort(listing->kept, listing->n_kept, sizeof(*listing->kept), compare_sizes);
	listing->n_kept = wpl_min(listing->n_kept, listing->limit);
}

static void take_flow(struct listing *listing, uint32_t index, const struct wpl_flow *flow)
{
	if (listing->links[index] != IN_A_TABLE || flow->state >= WPL_N_FLOW_STATES ||
	    has_expired(listing, flow) || !is_asked_for(&listing->prefix, flow))
		return;
	listing->n_found++;
	listing->kept[listing->n_kept++] = *flow;
	if (listing->n_kept > 2 * listing->limit)
		keep_largest(listing);
}

static void write_end(FILE *out, const struct wpl_flow *flow, uint32_t end)
{
	uint32_t proto = wpl_flow_proto(flow), words_be[4];
	bool ipv6 = flow->scope & WPL_SCOPE_IPV6;
	char address[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN + 8];

	for (uint32_t i = 0; i < 4; i++)
		words_be[i] = htonl(flow->addr[end][i]);
	inet_ntop(ipv6 ? AF_INET6 : AF_INET, words_be, address, sizeof(address));
	if (proto == WPL_IP_TCP || proto == WPL_IP_UDP || proto == WPL_IP_SCTP)
		snprintf(text, sizeof(text), ipv6 ? "[%s]:%u" : "%s:%u", address, flow->port[end]);
	else
		snprintf(text, sizeof(text), "%s", address);
	fprintf(out, "%-21s ", text);
}

static void write_flow(FILE *out, const struct wpl_flow *flow)
{
	static const char *const states[WPL_N_FLOW_STATES] = {"new", "established", "closed"};
	static const char *const protos[256] = {
		[WPL_IP_TCP] = "tcp",   [WPL_IP_UDP] = "udp",      [WPL_IP_SCTP] = "sctp",
		[WPL_IP_ICMP] = "icmp", [WPL_IP_ICMPV6] = "icmp6",
	};
	const char *app = flow->app != WPL_APP_UNKNOWN ? wpl_app_name(flow->app) : NULL;

	if (protos[wpl_flow_proto(flow)])
		fprintf(out, "%-5s ", protos[wpl_flow_proto(flow)]);
	else
		fprintf(out, "%-5u ", wpl_flow_proto(flow));
	write_end(out, flow, 0);
	write_end(out, flow, 1);
	fprintf(out, "%-11s %-8s %9" PRIu64 " %12" PRIu64 "\n", states[flow->state],
	        app ? app : "-", flow->sides[0].packets + flow->sides[1].packets,
	        flow->sides[0].bytes + flow->sides[1].bytes);
}

static int gather_site(struct listing *listing)
{
	struct wpl_flow_shared shared;
	int error = read_state(listing, 0, &shared, sizeof(shared));

	if (error)
		return error;
	listing->n_used = wpl_min(shared.flows.fresh.value, listing->image->n_flows);
	listing->links = calloc(listing->n_used + 1, sizeof(*listing->links));
	error = listing->links ? each_entry(listing, take_link) : -ENOMEM;
	if (!error)
		error = mark_tables(listing);
	if (!error)
		error = each_entry(listing, take_flow);
	free(listing->links);
	return error;
}

static int gather(struct listing *listing)
{
	int error;

	listing->piece = calloc(PIECE_FLOWS, sizeof(*listing->piece));
	listing->kept = calloc(2 * listing->limit + 1, sizeof(*listing->kept));
	if (!listing->piece || !listing->kept)
		return -ENOMEM;
	do
		error = gather_site(listing);
	while (!error && wpl_build_next_site(&listing->build));
	keep_largest(listing);
	return error;
}

int wpl_flow_list(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	struct listing listing = {.build = *build, .image = stage->image};
	struct timespec now;
	int error = read_request(&listing, request);

	if (build->wall_clock && !clock_gettime(CLOCK_REALTIME, &now))
		listing.now_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
	if (!error)
		error = gather(&listing);
	if (!error && listing.n_kept)
		fprintf(out, "%-5s %-21s %-21s %-11s %-8s %9s %12s\n", "proto", "client", "server",
		        "state", "app", "packets", "bytes");
	for (uint32_t i = 0; !error && i < listing.n_kept; i++)
		write_flow(out, &listing.kept[i]);
	if (!error)
		fprintf(out, "%u of %u flow%s\n", listing.n_kept, listing.n_found,
		        listing.n_found == 1 ? "" : "s");
	if (error == -ENOMEM)
		wpl_build_error(build, NULL, 0, "out of memory");
	free(listing.piece);
	free(listing.kept);
	return error;
}
