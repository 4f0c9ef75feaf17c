/* SPDX-License-Identifier: BSD-3-Clause */

/* The names of application protocols. A name keeps its number for the life of the process. */
#ifndef WPL_FLOW_APPS_H
#define WPL_FLOW_APPS_H

#include <stdint.h>

#define WPL_MAX_APPS 4096u

enum wpl_app {
	WPL_APP_UNKNOWN, /* no name yet */
	WPL_APP_FAILED,  /* and there will be none */
	WPL_APP_HTTP,
	WPL_APP_TLS,
	WPL_APP_DNS,
	WPL_APP_SSH,
	WPL_APP_SMTP,
	WPL_APP_FTP,
	WPL_APP_SMB,
	WPL_N_KNOWN_APPS
};

#ifndef __CUDACC__

/* The name's number, new if need be; WPL_APP_UNKNOWN if there is no room for it. */
uint16_t wpl_app_id(const char *name);
/* Suricata's word for the protocol, where l7-filter has another; else `name`. */
const char *wpl_app_usual_name(const char *name);
/* NULL for a number that no name has. */
const char *wpl_app_name(uint32_t id);

#endif

#endif
