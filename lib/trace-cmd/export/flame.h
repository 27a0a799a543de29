/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The result of tc_flame_analysis as a file. `name` is for messages. */
#pragma once

#include "table/table.h"

/* Writes a line for each path, "task;outer;inner WEIGHT", or "... BASELINE WEIGHT". */
struct tc_error *tc_flame_write_folded(const struct tc_result *result, int fd, const char *name);
/* Writes one SVG file that needs no other, with zoom and search. */
struct tc_error *tc_flame_write_svg(const struct tc_result *result, const char *title, int fd,
				    const char *name);
