/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two ways to name a place in a program's code. */
#pragma once

#include "symbols/variables.h"

struct tc_error *tc_sites_of_functions(const struct tc_program *program,
				       const struct tc_site_query *query, struct tc_sites *out);
struct tc_error *tc_sites_of_line(const struct tc_program *program,
				  const struct tc_site_query *query, const char *source, int line,
				  struct tc_sites *out);

/* Adds a site at the address of `scopes`, with the query's arguments. */
struct tc_error *tc_sites_add_code(struct tc_sites *sites, const struct tc_site_query *query,
				   const char *name, struct tc_scopes *scopes);
struct tc_error *tc_no_debug_information(const char *what);
