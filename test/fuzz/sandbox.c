/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stand-ins for calls of the C library. libpcap would look up every name that a mutation puts into
 * an expression, and keys from the kernel would make each run different.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <netinet/ether.h>
#include <string.h>
#include <sys/random.h>

int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
	typeof(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
	struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};

	numeric.ai_flags |= AI_NUMERICHOST | AI_NUMERICSERV;
	return real(node, service, &numeric, found);
}

struct hostent *gethostbyname(const char *name)
{
	(void)name;
	return NULL;
}

int getnetbyname_r(const char *name, struct netent *entry, char *room, size_t room_bytes,
                   struct netent **found, int *error)
{
	(void)name, (void)entry, (void)room, (void)room_bytes;
	*found = NULL;
	*error = HOST_NOT_FOUND;
	return 0;
}

int ether_hostton(const char *name, struct ether_addr *address)
{
	(void)name, (void)address;
	return -1;
}

ssize_t getrandom(void *to, size_t bytes, unsigned int flags)
{
	(void)flags;
	memset(to, 0x5b, bytes);
	return (ssize_t)bytes;
}
