/* SPDX-License-Identifier: BSD-3-Clause */

#include "apps.h"

#include <pthread.h>
#include <string.h>
#include <strings.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *names[WPL_MAX_APPS] = {
	[WPL_APP_UNKNOWN] = "unknown", [WPL_APP_FAILED] = "failed", [WPL_APP_HTTP] = "http",
	[WPL_APP_TLS] = "tls",         [WPL_APP_DNS] = "dns",       [WPL_APP_SSH] = "ssh",
	[WPL_APP_SMTP] = "smtp",       [WPL_APP_FTP] = "ftp",       [WPL_APP_SMB] = "smb",
};

uint16_t wpl_app_id(const char *name)
{
	uint32_t id = 0;

	pthread_mutex_lock(&lock);
	while (id < WPL_MAX_APPS && names[id] && strcmp(names[id], name) != 0)
		id++;
	if (id < WPL_MAX_APPS && !names[id])
		__atomic_store_n(&names[id], strdup(name), __ATOMIC_RELEASE);
	if (id == WPL_MAX_APPS || !names[id])
		id = WPL_APP_UNKNOWN;
	pthread_mutex_unlock(&lock);
	return (uint16_t)id;
}

const char *wpl_app_usual_name(const char *name)
{
	if (!strcasecmp(name, "ssl"))
		return "tls";
	return strcasecmp(name, "vnc") != 0 ? name : "rfb";
}

const char *wpl_app_name(uint32_t id)
{
	return id < WPL_MAX_APPS ? __atomic_load_n(&names[id], __ATOMIC_ACQUIRE) : NULL;
}
