/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SQL over a live recording. Each interval's pages become a nameless trace, which it then reads. */
#pragma once

#include "base/io.h"
#include "dat/writer.h"
#include "record/live.h"

/*
 * Adds to `buffer` what the query reads, with kernel filters where they can change no answer.
 * Bad SQL is TC_EUSAGE. `symbols` tells whether it may show the kernel's.
 */
struct tc_error *tc_plan_add_query(struct tc_plan_buffer *buffer, const char *sql, bool *symbols);

/* The pages of a session since the last cut. Zeroed is empty. */
struct tc_excerpt {
	struct tc_meta *meta;
	struct tc_writer *writer;
	struct tc_outfile file;
};

struct tc_error *tc_excerpt_add(struct tc_excerpt *excerpt, struct tc_session *session,
				size_t buffer, uint32_t cpu, const void *pages, size_t size);
/* Opens them as a trace, which logs nothing, and starts anew. The session may have `ended`. */
struct tc_error *tc_excerpt_cut(struct tc_excerpt *excerpt, struct tc_session *session, bool ended,
				struct tc_trace **out);
void tc_excerpt_free(struct tc_excerpt *excerpt);
