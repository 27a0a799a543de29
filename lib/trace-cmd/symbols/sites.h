/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the instructions of a program that a probe means, and its arguments at each. */
#pragma once

#include "symbols/operand.h"

/* The kernel takes tens of milliseconds to remove each. */
#define TC_MAX_SITES 500

enum tc_site_end { TC_SITE_ENTRY, TC_SITE_RETURN, TC_NR_SITE_ENDS };

struct tc_site_query {
	const char *path;
	const char *place; /* FUNCTION, a glob, SOURCE:LINE; or PROVIDER:NAME */
	const char *past; /* the OFFSET of FUNCTION+OFFSET, or NULL */
	bool returns; /* a return is probed, so each site must be a function's start */
	struct tc_strings arguments[TC_NR_SITE_ENDS]; /* [NAME=]VALUE[:TYPE] */
	const struct tc_context *ctx;
};

struct tc_site {
	char *name; /* to name its event after */
	uint64_t offset, semaphore; /* in the file; 0 for no semaphore */
	struct tc_buf fetches[TC_NR_SITE_ENDS]; /* in the kernel's syntax, each after a space */
	struct tc_buf types; /* sites can share an event if these are equal */
};

/* Zeroed is empty. Free it even after a failure. */
struct tc_sites {
	struct tc_site *items;
	size_t count;
};

void tc_sites_free(struct tc_sites *sites);
/* TC_ELIMIT past TC_MAX_SITES. `out` lasts until another is added. */
struct tc_error *tc_sites_add(struct tc_sites *sites, const char *name, uint64_t offset,
			      struct tc_site **out);

/* Where a site has a VALUE that the kernel does not know: `$argN`, or a name. */
typedef struct tc_error *tc_value_finder(void *user, enum tc_site_end end, const char *value,
					 struct tc_operand *out);
/* Adds one argument to the site's fetches. Those in the kernel's syntax go as they are. */
struct tc_error *tc_site_fetch(struct tc_site *site, enum tc_site_end end, const char *argument,
			       tc_value_finder *find, void *user);
struct tc_error *tc_site_fetch_all(struct tc_site *site, const struct tc_site_query *query,
				   tc_value_finder *find, void *user);
/* N for "$argN", otherwise 0. */
unsigned int tc_argument_number(const char *value);
/* A finder that knows only `$argN`, by the calling convention. `user` points to the machine. */
struct tc_error *tc_find_by_convention(void *user, enum tc_site_end end, const char *value,
				       struct tc_operand *out);

/* These need elfutils. A name that is not found is TC_EUSAGE, with the nearest ones. */
struct tc_error *tc_sites_of_code(const struct tc_site_query *query, struct tc_sites *out);
struct tc_error *tc_sites_of_usdt(const struct tc_site_query *query, struct tc_sites *out);
/* Adds a line for each USDT probe: "PROVIDER:NAME arg1:TYPE ...". */
struct tc_error *tc_usdt_list(const char *path, struct tc_strings *lines);
