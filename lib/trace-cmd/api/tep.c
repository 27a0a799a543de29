/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The libtraceevent handle of a file, with the printers for the function tracers. */
#include "api/records.h"
#include "render/formatter.h"
#include "render/plugins.h"

struct tc_api_tep {
	struct tc_api_file *file;
	struct tep_handle *tep;
	struct tc_plugins *plugins;
	struct tc_formatter *formatter; /* made when a function is first printed */
	struct tc_buf text;
};

TC_DEFINE_AUTO(tc_api_tep, tc_api_tep_free)

void tc_api_tep_free(struct tc_api_tep *tep)
{
	if (!tep)
		return;
	tc_tep_lock();
	tc_formatter_free(tep->formatter);
	tc_plugins_free(tep->plugins);
	tep_handle_auto(&tep->tep);
	tc_tep_unlock();
	tc_buf_free(&tep->text);
	free(tep);
}

/* What follows `record`, if the handle is just past it and no other CPU has anything earlier. */
static struct tc_error *peek_after(struct tracecmd_input *handle, const struct tep_record *record,
				   struct tc_row *row, bool *found)
{
	struct tc_cpu_cursor *own = &handle->cursors->cpus[record->cpu];
	const struct tc_record *next;

	if (!own->position ||
	    own->page.offset + own->records[own->position - 1].offset != record->offset)
		return NULL;
	TC_TRY(tc_cpu_cursor_peek(own, TC_FORWARD, &next));
	if (!next || !tc_row_init(row, handle->source, own->cpu, next->ts, next->data, next->size))
		return NULL;
	row->lost = own->position ? 0 : own->lost;
	for (uint32_t cpu = 0; cpu < handle->cursors->count; cpu++) {
		struct tc_cpu_cursor *other = &handle->cursors->cpus[cpu];

		TC_TRY(tc_cpu_cursor_peek(other, TC_FORWARD, &next));
		if (next && tc_cpu_cursor_time(other, next->ts) < row->ts + (cpu < own->cpu))
			return NULL;
	}
	*found = true;
	return NULL;
}

/* Programs count on a call without children printing as one line, which uses up its exit. */
static struct tc_error *format_function(struct tc_api_tep *tep, const struct tep_record *record,
					bool may_fold)
{
	struct tracecmd_input *handle = tc_api_handle_of(tep->file, record);
	const struct tc_formatter_options options = {
		.local_plugins = tep->file->flags & TRACECMD_INPUT_NO_SYSTEM_PLUGINS,
	};
	bool found = false, folded;
	struct tc_row row, next;

	if (!tep->formatter)
		TC_TRY(tc_formatter_new(tep->file->trace, &options, &tep->formatter));
	if (!tc_api_record_row(handle ? handle->source : tep->file->trace->sources, record, &row))
		return tc_error_new(TC_EUSAGE, "the trace has no CPU %d", record->cpu);
	if (may_fold && handle && handle->cursors)
		TC_TRY(peek_after(handle, record, &next, &found));
	if (!found)
		return tc_formatter_body(tep->formatter, &row, &tep->text);
	TC_TRY(tc_formatter_leaf(tep->formatter, &row, &next, &tep->text, &folded));
	handle->cursors->cpus[record->cpu].position += folded;
	handle->cursors->moves += folded;
	return NULL;
}

static int print_function(struct trace_seq *out, struct tep_record *record, struct tep_event *event,
			  void *context)
{
	struct tc_api_tep *tep = context;
	struct tc_error *err;

	tep->text.len = 0;
	err = format_function(tep, record, strstr(event->name, "_entry"));
	if (err) {
		tc_api_fail(&tep->file->ctx, err);
		return 1; /* asks for the event's own format */
	}
	trace_seq_puts(out, tc_buf_str(&tep->text));
	return 0;
}

static void add_printers(struct tc_api_tep *tep)
{
	static const char *const names[] = { "function", "funcgraph_entry", "funcgraph_exit",
					     "funcgraph_retaddr_entry" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		const struct tep_event *event =
			tep_find_event_by_name(tep->tep, "ftrace", names[i]);

		if (event && !event->handler)
			tep_register_event_handler(tep->tep, event->id, NULL, NULL, print_function,
						   tep);
	}
}

static struct tc_error *make_tep(struct tc_api_file *file)
{
	const struct tc_source *top = file->trace->sources;
	const struct tc_plugin_options options = {
		.local_only = file->flags & TRACECMD_INPUT_NO_SYSTEM_PLUGINS,
		.ctx = &file->ctx.ctx,
	};
	bool with_plugins = !(file->flags & TRACECMD_INPUT_NO_PLUGINS);
	TC_AUTO(tc_api_tep) *tep = calloc(1, sizeof(*tep));

	TC_TRY_ALLOC(tep);
	tep->file = file;
	TC_TRY(tc_tep_new(top->schema, &tep->tep));
	tep_set_cpus(tep->tep, tc_file_meta(top->file)->nr_cpus);
	if (with_plugins)
		TC_TRY(tc_plugins_load(tep->tep, &options, &tep->plugins));
	else
		tep_set_flag(tep->tep, TEP_DISABLE_PLUGINS);
	TC_TRY(tc_tep_fill(tep->tep, top->schema, TC_TEP_ALL));
	if (with_plugins)
		add_printers(tep);
	file->tep = TC_TAKE(tep);
	return NULL;
}

struct tep_handle *tracecmd_get_tep(struct tracecmd_input *handle)
{
	struct tc_error *err = NULL;

	if (TC_UNLIKELY(!handle->file->tep)) {
		tc_tep_lock();
		if (!handle->file->tep)
			err = make_tep(handle->file);
		tc_tep_unlock();
	}
	if (!err)
		return handle->file->tep->tep;
	tc_api_input_fail(handle, err);
	return NULL;
}
