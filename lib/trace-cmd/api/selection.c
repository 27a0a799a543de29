/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/selection.h"

#include "api/events.h"

static struct tc_error *add_filters(struct tc_api_selection *out, const char *const *texts,
				    bool negate)
{
	size_t first = out->filter_texts.count;

	TC_TRY(tc_api_copy_list(&out->filter_texts, texts));
	for (size_t i = first; i < out->filter_texts.count; i++) {
		struct tc_filter_spec *spec = TC_PUSH(out->rows.filters, out->rows.nr_filters);

		TC_TRY_ALLOC(spec);
		*spec = (struct tc_filter_spec){ out->filter_texts.items[i], negate, -1 };
	}
	return NULL;
}

static struct tc_error *add_events(struct tc_api_selection *out, const struct tc_source *source,
				   const char *const *names)
{
	for (; names && *names; names++) {
		const struct tc_event **event = TC_PUSH(out->events, out->nr_events);

		TC_TRY_ALLOC(event);
		TC_TRY(tc_api_find_event(source, *names, event));
	}
	return NULL;
}

static struct tc_error *copy_numbers(const void *numbers, size_t count, void **out)
{
	if (!count)
		return NULL;
	if (!numbers)
		return tc_error_new(TC_EUSAGE, "struct tracecmd_selection: a count has no array");
	TC_TRY_ALLOC(*out = calloc(count, sizeof(uint32_t)));
	memcpy(*out, numbers, count * sizeof(uint32_t));
	return NULL;
}

static struct tc_error *find_source(struct tracecmd_input *handle, const char *name,
				    const struct tc_source **out)
{
	const struct tc_trace *trace = handle->file->trace;

	if (!name) {
		*out = handle->source->buffer_index ? handle->source : NULL;
		return NULL;
	}
	for (size_t i = 0; i < trace->nr_sources; i++) {
		*out = &trace->sources[i];
		if (tc_streq((*out)->buffer->name, name))
			return NULL;
	}
	return tc_error_new(TC_EUSAGE, "%s has no instance '%s'",
			    tc_file_name(handle->source->file), name);
}

void tc_api_selection_start_at(struct tc_api_selection *selection, uint64_t ts)
{
	uint64_t first = TC_MAX(ts, selection->start), last = selection->end - 1;

	/* A stream refuses a range that ends before it starts. Here that is only empty. */
	if (first > last)
		first = last = UINT64_MAX;
	selection->rows.from = (struct tc_time_bound){ .set = first != 0, .value = first };
	selection->rows.to = (struct tc_time_bound){ .set = last != UINT64_MAX, .value = last };
}

struct tc_error *tc_api_selection_import(struct tracecmd_input *handle,
					 const struct tracecmd_selection *selection,
					 struct tc_api_selection *out)
{
	struct tracecmd_selection given;
	void *cpus = NULL, *pids = NULL;

	TC_TRY(tc_api_import(&given, sizeof(given), selection, "tracecmd_selection"));
	out->start = given.start;
	out->end = given.end;
	tc_api_selection_start_at(out, 0);
	TC_TRY(copy_numbers(given.cpus, given.nr_cpus, &cpus));
	out->rows.cpus = cpus;
	out->rows.nr_cpus = given.nr_cpus;
	TC_TRY(copy_numbers(given.pids, given.nr_pids, &pids));
	out->rows.pids = pids;
	out->rows.nr_pids = given.nr_pids;
	TC_TRY(tc_api_copy_list(&out->rows.comms, given.comms));
	TC_TRY(tc_api_copy_list(&out->rows.processes, given.processes));
	TC_TRY(add_filters(out, given.filters, false));
	TC_TRY(add_filters(out, given.excludes, true));
	TC_TRY(add_events(out, handle->source, given.events));
	return find_source(handle, given.instance, &out->only_source);
}

void tc_api_selection_free(struct tc_api_selection *selection)
{
	tc_selection_free(&selection->rows);
	tc_strings_free(&selection->filter_texts);
	free(selection->events);
}

struct tc_stream_options tc_api_stream_options(const struct tc_api_selection *selection)
{
	return (struct tc_stream_options){
		.selection = &selection->rows,
		.events = selection->events,
		.nr_events = selection->nr_events,
		.only_source = selection->only_source,
	};
}
