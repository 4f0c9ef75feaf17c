/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of value that options take, as `store` functions for the option table. */
#ifndef APP_OPTION_VALUES_H
#define APP_OPTION_VALUES_H

#include "options.h"

enum status store_flag(const struct option_use *use, void *field);      /* bool */
enum status store_text(const struct option_use *use, void *field);      /* const char * */
enum status store_number(const struct option_use *use, void *field);    /* uint32_t */
enum status store_choice(const struct option_use *use, void *field);    /* uint32_t: which one */
enum status store_engine(const struct option_use *use, void *field);    /* const char * */
enum status store_portmask(const struct option_use *use, void *field);  /* struct port_list */
enum status store_portlist(const struct option_use *use, void *field);  /* struct port_list */
enum status store_eth_peer(const struct option_use *use, void *field);  /* struct eth_peer[] */
enum status check_key_value(const struct option_use *use, void *field); /* nothing */

#endif
