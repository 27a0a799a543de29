/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files of raw pages, NAME.cpuN, that other implementations leave when a recording fails. */
#pragma once

#include "dat/meta.h"

/*
 * Makes a trace of them. `meta` gains their CPUs and instances. A file's name gives its CPU, or
 * else its place in the list does. Part of a page at the end of one is TC_EDAMAGED.
 */
struct tc_error *tc_cpu_files_join(const struct tc_strings *paths, struct tc_meta *meta,
				   struct tc_file_format format, const char *output,
				   const struct tc_context *ctx);
