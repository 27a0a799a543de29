/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* In a build without elfutils, each of these fails as opening a binary does. */
#include "symbols/binary.h"
#include "symbols/sites.h"
#include "symbols/source-functions.h"

struct tc_error *tc_sites_of_code(const struct tc_site_query *query, struct tc_sites *out TC_UNUSED)
{
	return tc_binary_open(NULL, query->path, NULL);
}

struct tc_error *tc_sites_of_usdt(const struct tc_site_query *query, struct tc_sites *out TC_UNUSED)
{
	return tc_binary_open(NULL, query->path, NULL);
}

struct tc_error *tc_usdt_list(const char *path, struct tc_strings *lines TC_UNUSED)
{
	return tc_binary_open(NULL, path, NULL);
}

struct tc_error *tc_source_functions(const char *path, struct tc_source_query *query TC_UNUSED)
{
	return tc_binary_open(NULL, path, NULL);
}
