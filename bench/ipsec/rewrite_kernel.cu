/* SPDX-License-Identifier: BSD-3-Clause */

#include "rewrite_dp.h"

#include "catalog.cuh"
