/* SPDX-License-Identifier: BSD-3-Clause */

#include "metrics.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <microhttpd.h>

#include "metrics_text.h"
#include "option_values.h"

#define MAX_CLIENTS 128u
/* So that one host cannot take them all. */
#define MAX_CLIENTS_OF_A_HOST 32u
#define IDLE_S 10u
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct metrics {
	int socket;
	struct MHD_Daemon *daemon;
};

/* HOST:PORT or [HOST]:PORT. Returns the port, or NULL. */
static const char *split(const char *address, char host[NI_MAXHOST])
{
	const char *colon = strrchr(address, ':'), *port = colon != NULL ? colon + 1 : "";
	size_t digits = strspn(port, "0123456789");

	if (colon == NULL || digits == 0 || digits > 5 || port[digits] != '\0' ||
	    strtoul(port, NULL, 10) > 65535)
		return NULL;

	bool bracketed = address[0] == '[' && colon[-1] == ']';
	int len = (int)(colon - address) - (bracketed ? 2 : 0);

	snprintf(host, NI_MAXHOST, "%.*s", len, address + bracketed);
	return len > 0 && (bracketed || strchr(host, ':') == NULL) ? port : NULL;
}

enum status metrics_store(const struct option_use *use, void *field)
{
	char host[NI_MAXHOST];

	if (split(use->value, host) == NULL)
		return fail_at(STATUS_BAD_INPUT, use->origin,
		               "--metrics takes an address and a port, such as 127.0.0.1:9100, "
		               "[::1]:9100 or, for every IPv4 address, 0.0.0.0:9100; not '%s'",
		               use->value);
	return store_text(use, field);
}

/* An IPv6 socket would otherwise take IPv4 too. Returns it, or -1 with errno set. */
static int listen_at(const struct addrinfo *where)
{
	int fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0)
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    (where->ai_family != AF_INET6 ||
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on)) == 0) &&
	    bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, MAX_CLIENTS) == 0)
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

enum status metrics_open(const char *address, struct metrics **metrics)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *found;
	char host[NI_MAXHOST];

	*metrics = NULL;
	if (address == NULL)
		return STATUS_OK;

	const char *port = split(address, host);
	int error = getaddrinfo(host, port, &hints, &found), fd = -1;

	if (error != 0)
		return fail(STATUS_BAD_INPUT, "--metrics %s: %s", address, gai_strerror(error));
	for (const struct addrinfo *where = found; where != NULL && fd < 0; where = where->ai_next)
		fd = listen_at(where);
	error = errno;
	freeaddrinfo(found);
	if (fd < 0)
		return fail(STATUS_FAILED, "--metrics %s: cannot listen there: %s", address,
		            strerror(error));
	*metrics = must(calloc(1, sizeof(**metrics)));
	(*metrics)->socket = fd;
	return STATUS_OK;
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int code, const char *type,
                             const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = MHD_queue_response(connection, code, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result reply_with_metrics(struct MHD_Connection *connection)
{
	struct snapshot *snapshot = snapshot_take();
	char *text;
	size_t size;

	if (snapshot == NULL)
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
		             "Not running.\n");

	FILE *out = must(open_memstream(&text, &size));

	metrics_text_write(snapshot, out);
	snapshot_give_back(snapshot);
	fclose(out);

	enum MHD_Result result = reply(connection, MHD_HTTP_OK,
	                               "text/plain; version=0.0.4; charset=utf-8", must(text));

	free(text);
	return result;
}

/* Answering before any body is read also closes the connection, so none is ever read. */
static enum MHD_Result on_request(void *user __rte_unused, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version __rte_unused, const char *body __rte_unused,
                                  size_t *body_bytes __rte_unused, void **context __rte_unused)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
		             "This server is read-only.\n");
	if (strcmp(path, "/metrics") != 0)
		return reply(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT, "See /metrics.\n");
	return reply_with_metrics(connection);
}

/* With the port that the system chose for port 0. */
static void announce(int fd)
{
	struct sockaddr_storage address = {0};
	socklen_t bytes = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (getsockname(fd, (struct sockaddr *)&address, &bytes) == 0 &&
	    getnameinfo((struct sockaddr *)&address, bytes, host, sizeof(host), port, sizeof(port),
	                NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		note(address.ss_family == AF_INET6 ? "metrics at http://[%s]:%s/metrics"
		                                   : "metrics at http://%s:%s/metrics",
		     host, port);
}

enum status metrics_start(struct metrics *metrics)
{
	if (metrics == NULL)
		return STATUS_OK;
	metrics->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, NULL,
		MHD_OPTION_LISTEN_SOCKET, metrics->socket, MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CLIENTS_OF_A_HOST,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S, MHD_OPTION_END);
	if (metrics->daemon == NULL)
		return fail(STATUS_FAILED, "cannot start the metrics server: %s", strerror(errno));
	announce(metrics->socket);
	return STATUS_OK;
}

void metrics_close(struct metrics *metrics)
{
	if (metrics == NULL)
		return;
	if (metrics->daemon != NULL)
		MHD_stop_daemon(metrics->daemon); /* which closes the socket */
	else
		close(metrics->socket);
	free(metrics);
}
