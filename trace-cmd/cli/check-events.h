/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The work of `check-events`, and of `report --check-events`. */
#pragma once

#include "render/plugins.h"
#include "stream/trace.h"

/* Lists the formats that cannot be printed, and fails if there are any. NULL loads no plugins. */
struct tc_error *check_events(struct tc_trace *trace, const struct tc_plugin_options *plugins);
