/* SPDX-License-Identifier: BSD-3-Clause */

#include "modules.h"

#include "catalog.cuh"
