/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/live-query.h"

#include "base/io.h"
#include "kernel/events.h"
#include "kernel/metadata.h"
#include "record/span-plan.h"
#include "sql/needs.h"

static const struct tc_context quiet;

/* Of the kernel's thousands of formats, only those of the events that the SQL may name. */
static struct tc_error *open_formats(const char *sql, struct tc_trace **out)
{
	TC_AUTO_STRINGS all = { 0 };
	TC_AUTO_STRINGS named = { 0 };
	TC_AUTO(tc_meta) *meta = NULL;
	struct tc_trace_input input = { 0 };

	TC_TRY(tc_events_available(&all));
	for (size_t i = 0; i < all.count; i++) {
		if (strcasestr(sql, strchrnul(all.items[i], ':') + 1))
			TC_TRY_ALLOC(tc_strings_add(&named, all.items[i]));
	}
	TC_TRY(tc_metadata_new(&(struct tc_strings){ 0 }, &meta));
	TC_TRY(tc_metadata_add_formats(meta, &named));
	TC_TRY(tc_file_from_meta(meta, "the kernel", &quiet, &input.file));
	return tc_trace_open(&input, 1, NULL, out);
}

/* Whether something else may read the event too, and must see all of it. */
static bool is_shared(const struct tc_plan_buffer *buffer, const char *event)
{
	for (size_t i = 0; i < buffer->nr_events; i++) {
		if (tc_event_matches(buffer->events[i].pattern, event))
			return true;
	}
	return false;
}

static struct tc_error *add_events(struct tc_plan_buffer *buffer, const struct tc_sql_needs *needs,
				   bool filtered)
{
	for (size_t i = 0; i < needs->nr_events; i++) {
		const struct tc_sql_need *need = &needs->events[i];
		struct tc_plan_event *event;

		if (tc_starts_with(need->event, TC_TRACER_SYSTEM ":"))
			return tc_error_new(TC_EUSAGE,
					    "%s cannot be turned on for a query: record it",
					    need->event);
		if (!need->filter != !filtered)
			continue;
		if (filtered && is_shared(buffer, need->event))
			continue;
		TC_TRY(tc_plan_add_event(buffer, need->event, &event));
		if (filtered && !needs->any_event && !needs->any_span)
			TC_TRY(tc_plan_set(&event->filter, need->filter));
	}
	return NULL;
}

struct tc_error *tc_plan_add_query(struct tc_plan_buffer *buffer, const char *sql, bool *symbols)
{
	__attribute__((cleanup(tc_sql_needs_free))) struct tc_sql_needs needs = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;

	TC_TRY(open_formats(sql, &trace));
	TC_TRY(tc_query_needs(trace, sql, &needs));
	/* By the text, since SELECT * reads the column too. */
	buffer->stacks = strcasestr(sql, "stack");
	*symbols = needs.derived || needs.any_span || buffer->stacks || strcasestr(sql, "ksym");
	for (size_t i = 0; i < needs.kinds.count; i++) {
		TC_TRY(tc_plan_add_spans(buffer, needs.kinds.items[i]));
		*symbols |= tc_spans_need_symbols(needs.kinds.items[i]);
	}
	TC_TRY(add_events(buffer, &needs, false));
	TC_TRY(add_events(buffer, &needs, true));
	if (tc_plan_traces(buffer))
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUSAGE, "the query does not say what to trace"),
			     "read an event's own table, or add WHERE name = 'EVENT' to events, "
			     "WHERE kind = 'KIND' to spans, or -e EVENT");
}

static struct tc_error *start(struct tc_excerpt *excerpt, struct tc_session *session)
{
	const struct tc_writer_options options = { .format = { 7, TC_CODEC_NONE },
						   .ctx = &quiet,
						   .into = &excerpt->file };

	if (excerpt->writer)
		return NULL;
	TC_TRY(tc_meta_copy(tc_session_meta(session), &excerpt->meta));
	excerpt->file.path = (char *)"a temporary file";
	TC_TRY(tc_scratch_open(NULL, &excerpt->file.fd));
	return tc_writer_new("-", excerpt->meta, &options, &excerpt->writer);
}

struct tc_error *tc_excerpt_add(struct tc_excerpt *excerpt, struct tc_session *session,
				size_t buffer, uint32_t cpu, const void *pages, size_t size)
{
	TC_TRY(start(excerpt, session));
	return tc_writer_add_pages(excerpt->writer, buffer, cpu, pages, size);
}

struct tc_error *tc_excerpt_cut(struct tc_excerpt *excerpt, struct tc_session *session, bool ended,
				struct tc_trace **out)
{
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_meta) *complete = NULL;
	struct tc_meta first;

	TC_TRY(start(excerpt, session));
	TC_TRY(ended ? tc_meta_copy(tc_session_meta(session), &complete) :
		       tc_session_meta_now(session, &complete));
	/* The writer holds the address of the first. */
	first = *excerpt->meta;
	*excerpt->meta = *complete;
	*complete = first;
	TC_TRY(ended ? NULL : tc_session_forget_tasks(session, &(uint64_t){ 0 }));
	TC_TRY(tc_scratch_hint(NULL, tc_writer_finish(excerpt->writer)));
	lseek(excerpt->file.fd, 0, SEEK_SET);
	TC_TRY(tc_file_open_fd(excerpt->file.fd, "the kernel", &quiet, &input.file));
	tc_excerpt_free(excerpt);
	return tc_trace_open(&input, 1, NULL, out);
}

void tc_excerpt_free(struct tc_excerpt *excerpt)
{
	tc_writer_free(excerpt->writer);
	tc_meta_free(excerpt->meta);
	if (excerpt->file.path)
		tc_auto_close(&excerpt->file.fd);
	*excerpt = (struct tc_excerpt){ 0 };
}
