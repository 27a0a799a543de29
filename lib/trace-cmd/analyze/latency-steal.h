/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When the virtual CPU of each worst case was off the host's CPU, and what ran there instead. */
#pragma once

#include "table/table.h"

/* Its owner is a struct tc_latency that has a host. */
extern const struct tc_table tc_latency_steal;
