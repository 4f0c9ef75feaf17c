/* SPDX-License-Identifier: BSD-3-Clause */

/* The catalog, with the loop of the cpu engine. */
#include "modules.h"

#include "cpu/catalog.h"
