/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How user addresses are named. */
#pragma once

#include "cli/cli.h"

/* --symfs and --lines, which go to cli_context. */
extern const struct cli_option cli_symbol_options[];
