/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For commands that work through libtracecmd's public calls. */
#pragma once

#include "api/boundary.h"

TC_DEFINE_AUTO(tracecmd_input, tracecmd_close)

/* It has the log and the threads of cli_context. */
struct tc_error *cli_open_input(const char *path, struct tracecmd_input **out);
