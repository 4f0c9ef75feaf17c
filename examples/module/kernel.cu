/* SPDX-License-Identifier: BSD-3-Clause */

/* The persistent kernel of the same modules. */
#include "modules.h"

#include "catalog.cuh"
