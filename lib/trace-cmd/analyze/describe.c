/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/describe.h"

#include <fnmatch.h>

void tc_describe_name(struct tc_buf *out, const struct tc_span *span)
{
	if (TC_SPAN_BIT(span->kind) & TC_SPANS_INTERRUPT)
		tc_buf_printf(out, "%s ", tc_span_kind_name(span->kind));
	if (span->kind == TC_SPAN_OSNOISE && span->name != span->type)
		tc_buf_printf(out, "%s ", span->type);
	if (span->kind == TC_SPAN_IRQ && span->number != -1) {
		tc_buf_sdec(out, span->number);
		tc_buf_putc(out, ' ');
	}
	tc_buf_puts(out, span->name);
}

void tc_describe_task(struct tc_buf *out, const char *comm, int32_t pid)
{
	tc_buf_puts(out, comm);
	if (pid)
		tc_buf_printf(out, "-%d", pid);
}

void tc_describe_waker(struct tc_buf *out, const struct tc_waker *waker)
{
	bool hard = waker->context == TC_CONTEXT_IRQ;

	if (waker->context == TC_CONTEXT_TASK)
		tc_describe_task(out, waker->comm, waker->pid);
	else if (waker->interrupt)
		tc_buf_printf(out, "%s %s", hard ? "irq" : "softirq", waker->interrupt);
	else
		tc_buf_puts(out, hard ? "an interrupt" : "a softirq");
	tc_buf_printf(out, " on CPU %u", waker->cpu);
}

bool tc_name_is_wanted(const struct tc_strings *globs, const char *name)
{
	for (size_t i = 0; globs && i < globs->count; i++) {
		if (fnmatch(globs->items[i], name, 0) == 0)
			return true;
	}
	return !globs || !globs->count;
}

struct tc_error *tc_error_lacks_events(struct tc_trace *trace,
				       const struct tc_span_options *options, const char *what,
				       const char *record_line)
{
	const struct tc_selection *selection = options->selection;
	bool ranged = selection && !options->clip && (selection->from.set || selection->to.set);
	TC_AUTO(tc_error) *damage = tc_trace_damage(trace);
	struct tc_error *err;

	err = tc_error_new(TC_EUNSUPPORTED, "%s has no %s%s%s", tc_file_name(trace->files[0]), what,
			   options->only_source ? " in that instance" : "",
			   ranged ? " in that time range" : "");
	err = tc_error_hint(err, "to get them: %s", record_line);
	return damage ? tc_error_hint(err, "the file is damaged: %s", damage->text) : err;
}

bool tc_trace_has_return_probes(const struct tc_trace *trace)
{
	struct tc_schema *schema = trace->sources->schema;

	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const char *system, *name;
		const struct tc_event *event;

		tc_schema_event_names(schema, i, &system, &name);
		event = strstr(name, "_return") ? tc_schema_event_at(schema, i) : NULL;
		if (event && tc_event_field(event, "__probe_func"))
			return true;
	}
	return false;
}
