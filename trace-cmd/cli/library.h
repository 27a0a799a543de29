/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For commands that work through libtracecmd's public calls. */
#pragma once

#include "api/boundary.h"

TC_DEFINE_AUTO(tracecmd_input, tracecmd_close)

/* Its messages go to cli_context. `threads` is 0 for the default. */
struct tc_error *cli_open_input(const char *path, uint32_t threads, struct tracecmd_input **out);
