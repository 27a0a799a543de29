/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A struct tracecmd_selection, checked and copied into the terms of a stream. */
#pragma once

#include "api/input.h"
#include "stream/stream.h"

struct tc_api_selection {
	struct tc_selection rows;
	uint64_t start, end; /* as they were given */
	struct tc_strings filter_texts;
	const struct tc_event **events;
	size_t nr_events;
	const struct tc_source *only_source;
};

/* `selection` may be NULL. `out` starts zeroed, and is to be freed even on failure. */
struct tc_error *tc_api_selection_import(struct tracecmd_input *handle,
					 const struct tracecmd_selection *selection,
					 struct tc_api_selection *out);
void tc_api_selection_free(struct tc_api_selection *selection);
#define TC_AUTO_SELECTION __attribute__((cleanup(tc_api_selection_free))) struct tc_api_selection

/* Leaves out what is before `ts` too, in place of any earlier such time. */
void tc_api_selection_start_at(struct tc_api_selection *selection, uint64_t ts);
/* They borrow `selection`. */
struct tc_stream_options tc_api_stream_options(const struct tc_api_selection *selection);
