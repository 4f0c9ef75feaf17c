/* SPDX-License-Identifier: BSD-3-Clause */

#include "probe_dp.h"

#include "catalog.cuh"
