/* SPDX-License-Identifier: BSD-3-Clause */

#include "seek_dp.h"

#include "catalog.cuh"
