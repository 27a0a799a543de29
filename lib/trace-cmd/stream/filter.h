/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The filters of report's -F: "EVENT[,EVENT]...[: CONDITION]". One thread at a time.
 *
 * The language is libtraceevent's, but not its parser, which crashes on unfinished conditions,
 * reads "a == -1" as a subtraction and cannot say where a mistake is.
 */
#pragma once

#include "stream/stream.h"

struct tc_filter;

/* A mistake is TC_EUSAGE, with the place marked. */
struct tc_error *tc_filter_parse(const char *text, struct tc_filter **out);
void tc_filter_free(struct tc_filter *filter);
TC_DEFINE_AUTO(tc_filter, tc_filter_free)

/*
 * TC_EUSAGE unless each event that it names is in a schema, and each field in one of those. A
 * missing field is only a warning beside a sound alternative, as in a filter for several kernels.
 */
struct tc_error *tc_filter_check(const struct tc_filter *filter, struct tc_schema *const *schemas,
				 size_t count, const struct tc_context *ctx);
bool tc_filter_covers(const struct tc_filter *filter, const char *system, const char *name);
/* Whether it reads a row's `comm`. */
bool tc_filter_needs_names(const struct tc_filter *filter);

/* A filter, for one event type. A comparison with a field that the type lacks is false. */
struct tc_bound_filter;

/* Free the result with free(), before the filter. */
struct tc_error *tc_filter_bind(const struct tc_filter *filter, const struct tc_event *event,
				struct tc_bound_filter **out);
/* `schema` names the addresses that are compared with text. */
bool tc_filter_matches(const struct tc_bound_filter *bound, struct tc_schema *schema,
		       const struct tc_row *row);
/* Appends the condition as it stands for this event type. */
void tc_filter_describe(const struct tc_bound_filter *bound, struct tc_buf *out);
