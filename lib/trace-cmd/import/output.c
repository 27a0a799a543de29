/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/output.h"

#include "import/draft.h"
#include "ring/encode.h"

#define MIN_PAGE_SIZE 4096U
#define PROGRESS_INTERVAL 4096U
/* The kernel's formats declare this many, however many a record holds. */
#define DECLARED_FRAMES 8U

void tc_output_free(struct tc_output *out)
{
	if (out->writer)
		tc_writer_free(out->writer);
	if (out->meta)
		tc_meta_free(out->meta);
	if (out->sorter)
		tc_sorter_free(out->sorter);
	tc_map_free(&out->tasks, NULL);
	tc_intern_free(&out->names);
	tc_buf_free(&out->kallsyms);
	tc_buf_free(&out->record);
}

void tc_output_warn(const struct tc_output *out, const char *fmt, ...)
{
	TC_AUTO(tc_error) *note = NULL;
	va_list args;

	va_start(args, fmt);
	note = tc_error_vnew(TC_EFAILED, fmt, args);
	va_end(args);
	tc_log(out->options->writer.ctx, TC_LOG_WARNING, "%s: %s", out->input_name, note->text);
}

struct tc_error *tc_output_progress(const struct tc_output *out, double fraction)
{
	return tc_context_progress(out->options->writer.ctx, fraction / 2);
}

struct tc_error *tc_output_sort(struct tc_output *out, uint64_t ts, struct tc_blob head,
				struct tc_blob tail)
{
	out->nr_sorted++;
	return tc_sorter_add(out->sorter, ts, head, tail);
}

struct drain {
	struct tc_output *out;
	tc_sorter_visit *visit;
	void *context;
};

static struct tc_error *visit_with_progress(void *context, uint64_t ts, struct tc_blob item)
{
	const struct drain *drain = context;
	struct tc_output *out = drain->out;

	if (++out->nr_drained % PROGRESS_INTERVAL == 0)
		TC_TRY(tc_output_progress(out,
					  1 + (double)out->nr_drained / (double)out->nr_sorted));
	return drain->visit(drain->context, ts, item);
}

struct tc_error *tc_output_drain(struct tc_output *out, tc_sorter_visit *visit, void *context)
{
	struct drain drain = { out, visit, context };

	return tc_sorter_drain(out->sorter, visit_with_progress, &drain);
}

struct tc_error *tc_output_start(struct tc_output *out, struct tc_layout layout, size_t longest,
				 uint32_t nr_cpus, const char *clock)
{
	layout.page_size = MIN_PAGE_SIZE;
	/* A page may also hold a count of lost events. */
	while (tc_ring_max_payload(&layout) < longest + sizeof(uint64_t))
		layout.page_size *= 2;
	out->swap = tc_layout_swap(&layout);
	out->common_size = TC_COMMON_SIZE + (out->has_tgid ? sizeof(int32_t) : 0);
	out->result->cpus = nr_cpus;
	TC_TRY(tc_meta_new(&layout, nr_cpus, &out->meta));
	TC_TRY(tc_meta_set_default_headers(out->meta));
	TC_TRY(tc_meta_add_buffer(out->meta, "", clock, layout.page_size, nr_cpus));
	if (*clock) {
		TC_AUTO_FREE char *choice = tc_format("[%s]\n", clock);

		TC_TRY_ALLOC(choice);
		TC_TRY(tc_meta_add_text_option(out->meta, TC_OPTION_TRACECLOCK, choice));
	}
	return tc_writer_new(out->path, out->meta, &out->options->writer, &out->writer);
}

struct tc_error *tc_output_record(struct tc_output *out, size_t buffer, uint32_t cpu, uint64_t ts,
				  struct tc_blob record)
{
	out->result->events++;
	return tc_writer_add_record(out->writer, buffer, cpu, ts, record.data, record.size);
}

static struct tc_error *add_stack_format(struct tc_output *out, bool user)
{
	TC_AUTO_DRAFT draft = { .out = out };

	tc_draft_number(&draft, user ? "unsigned int" : "int", user ? "tgid" : "size", 4, !user);
	tc_draft_array(&draft, "unsigned long", "caller", out->meta->layout.long_size,
		       DECLARED_FRAMES);
	for (unsigned int i = 0; i < DECLARED_FRAMES; i++) {
		tc_buf_puts(&draft.format, "\\t=> %ps\\n");
		tc_buf_printf(&draft.arguments, ", (void *)REC->caller[%u]", i);
	}
	out->result->event_types++;
	return tc_draft_add(&draft, "ftrace", user ? "user_stack" : "kernel_stack",
			    &out->stack_ids[user]);
}

size_t tc_output_stack_size(size_t count)
{
	return (2 + TC_MAX(count, DECLARED_FRAMES)) * sizeof(uint64_t);
}

struct tc_error *tc_output_stack(struct tc_output *out, size_t buffer, uint32_t cpu, uint64_t ts,
				 const void *common, const struct tc_stack *stack)
{
	struct tc_buf *record = &out->record;
	size_t long_size = out->meta->layout.long_size;

	if (!out->stack_ids[stack->user])
		TC_TRY(add_stack_format(out, stack->user));
	record->len = 0;
	tc_buf_number(record, 2, out->stack_ids[stack->user], out->swap);
	tc_buf_add(record, (const char *)common + 2, out->common_size - 2);
	tc_buf_number(record, 4, stack->user ? (uint32_t)stack->tgid : stack->count, out->swap);
	tc_buf_fill(record, 0, TC_ROUND_UP(record->len, long_size) - record->len);
	for (uint32_t i = 0; i < stack->count; i++)
		tc_buf_number(record, long_size, stack->frames[i], out->swap);
	if (stack->user && stack->count < DECLARED_FRAMES)
		tc_buf_fill(record, 0, (DECLARED_FRAMES - stack->count) * long_size);
	TC_TRY(tc_buf_error(record));
	return tc_output_record(out, buffer, cpu, ts,
				(struct tc_blob){ record->data, record->len });
}

struct tc_error *tc_output_name_task(struct tc_output *out, int32_t pid, struct tc_blob name)
{
	const char *saved = tc_map_get(&out->tasks, (uint32_t)pid);

	/* The list of names has a line for each. */
	if (pid <= 0 || !name.size || (saved && tc_text_is(name, saved)) ||
	    memchr(name.data, '\n', name.size))
		return NULL;
	saved = tc_intern(&out->names, name.data, name.size);
	TC_TRY_ALLOC(saved && tc_map_put(&out->tasks, (uint32_t)pid, (void *)saved));
	return NULL;
}

struct tc_error *tc_output_set_uname(struct tc_output *out, const char *host, const char *release,
				     const char *machine)
{
	TC_AUTO_FREE char *uname = NULL;

	machine = out->options->machine ? out->options->machine : machine;
	if (!host && !release && !machine)
		return NULL;
	uname = tc_format("Linux %s %s %s", host ? host : "unknown", release ? release : "unknown",
			  machine ? machine : "unknown");
	TC_TRY_ALLOC(uname);
	return tc_meta_add_text_option(out->meta, TC_OPTION_UNAME, uname);
}

struct tc_error *tc_output_finish(struct tc_output *out)
{
	TC_AUTO_BUF list = { 0 };

	tc_map_for_each (entry, &out->tasks)
		tc_buf_printf(&list, "%u %s\n", (uint32_t)entry->key, (const char *)entry->value);
	TC_TRY(tc_buf_error(&list));
	TC_TRY(tc_meta_set_part(out->meta, TC_PART_CMDLINES, tc_buf_str(&list), list.len));
	TC_TRY(tc_buf_error(&out->kallsyms));
	TC_TRY(tc_meta_set_part(out->meta, TC_PART_KALLSYMS, out->kallsyms.data,
				out->kallsyms.len));
	return tc_writer_finish(out->writer);
}
