/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/perf/code.h"

#include <linux/perf_event.h>

#include "import/draft.h"
#include "symbols/sample.h"

/* Above these bits, a hardware event names one of a hybrid CPU's kinds of core. */
#define EVENT_MASK UINT32_MAX

void tc_perf_code_free(struct tc_perf_code *code)
{
	tc_collector_free(code->collector);
	tc_map_free(&code->processes, NULL);
	tc_map_free(&code->renamed, NULL);
}

static bool is_clock(const struct tc_perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_cycles(const struct tc_perf_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       ((attr->config & EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES ||
		(attr->config & EVENT_MASK) == PERF_COUNT_HW_REF_CPU_CYCLES);
}

/* Two measures would count the time twice, so the first is taken. */
bool tc_perf_is_cpu_time(const struct tc_perf_file *file, const struct tc_perf_attr *attr)
{
	const struct tc_perf_attr *first = file->attrs;

	if (!is_clock(attr) && !is_cycles(attr))
		return false;
	while (!is_clock(first) && !is_cycles(first))
		first++;
	return attr->type == first->type && !((attr->config ^ first->config) & EVENT_MASK);
}

void tc_perf_chain_half(const struct tc_perf_file *file, struct tc_blob chain, bool user,
			struct tc_stack *out)
{
	uint64_t context = PERF_CONTEXT_KERNEL;
	uint64_t wanted = user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;

	out->user = user;
	out->count = 0;
	for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
		uint64_t address = tc_load64((const uint8_t *)chain.data + at, file->swap);

		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == wanted && address && out->count < TC_IMPORT_MAX_FRAMES)
			out->frames[out->count++] = address;
	}
}

void tc_perf_code_count(struct tc_perf_code *code, const struct tc_perf_sample *sample,
			uint16_t misc, struct tc_buf *chain)
{
	const struct tc_perf_attr *attr = sample->attr;
	unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool timed = !is_clock(attr) && attr->frequency;

	code->nr_samples++;
	code->counts += (double)sample->period;
	code->time += timed ? (double)TC_NSEC_PER_SEC / (double)attr->frequency :
			      (double)sample->period;
	code->lacks_time |= !timed && !is_clock(attr);
	code->has_copied_stacks |= !!(attr->sample_type & PERF_SAMPLE_STACK_USER);
	tc_buf_add(chain, sample->chain.data, sample->chain.size);
	if (sample->chain.size > sizeof(uint64_t) ||
	    (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
		return;
	tc_buf_number(chain, 8,
		      mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL,
		      code->file->swap);
	tc_buf_number(chain, 8, sample->ip, code->file->swap);
}

struct tc_error *tc_perf_code_expect_rename(struct tc_perf_code *code, int32_t tid)
{
	return tc_map_put(&code->renamed, (uint32_t)tid, code) ? NULL : tc_error_nomem();
}

struct tc_error *tc_perf_code_start(struct tc_perf_code *code)
{
	struct tc_output *out = code->out;
	const struct tc_context *ctx = out->options->writer.ctx;
	const struct tc_collector_options options = { .symfs = ctx ? ctx->symfs : NULL,
						      .swap = out->swap,
						      .ctx = ctx };
	TC_AUTO_FREE char *format = NULL;

	TC_TRY(tc_collector_new(&options, &code->collector));
	if (!code->nr_samples)
		return NULL;
	if (out->last_id >= UINT16_MAX)
		return tc_error_new(TC_ELIMIT, "no event id is left for " TC_SAMPLE_EVENT);
	code->sample_id = ++out->last_id;
	code->buffer = out->meta->nr_buffers;
	out->result->event_types++;
	TC_TRY_ALLOC(format = tc_sample_format(code->sample_id));
	TC_TRY(tc_meta_add_format(out->meta, TC_SAMPLE_SYSTEM, format, strlen(format)));
	return tc_meta_add_buffer(out->meta, TC_SAMPLE_INSTANCE, out->meta->buffers->clock,
				  out->meta->layout.page_size, out->meta->nr_cpus);
}

struct tc_error *tc_perf_code_fork(struct tc_perf_code *code, uint64_t ts, int32_t pid, int32_t tid,
				   int32_t parent)
{
	if (pid <= 0 || tid <= 0)
		return NULL;
	TC_TRY_ALLOC(tc_map_put(&code->processes, (uint32_t)tid, (void *)(uintptr_t)pid));
	return tc_collector_fork(code->collector, ts, pid, tid, parent);
}

struct tc_error *tc_perf_code_use(struct tc_perf_code *code, uint64_t ts, int32_t tid,
				  const struct tc_stack *stack)
{
	int32_t pid = stack->tgid;

	/* perf need not have told of a thread that was running when it began. */
	if (tid != pid && (uintptr_t)tc_map_get(&code->processes, (uint32_t)tid) != (uintptr_t)pid)
		TC_TRY(tc_perf_code_fork(code, ts, pid, tid, 0));
	for (uint32_t i = 0; i < stack->count; i++)
		TC_TRY(tc_collector_use(code->collector, ts, tid, stack->frames[i], i > 0));
	return NULL;
}

/* The file saves one name for each thread, so the earlier ones need an event. */
static struct tc_error *write_rename(struct tc_perf_code *code, const struct tc_perf_sample *sample,
				     const char *name)
{
	const void *last = tc_map_get(&code->renamed, (uint32_t)sample->tid);
	struct tc_output *out = code->out;
	struct tc_buf *record = &out->record;

	if (!last || last == name)
		return NULL;
	TC_TRY_ALLOC(tc_map_put(&code->renamed, (uint32_t)sample->tid, (void *)name));
	if (!code->rename_id) {
		TC_AUTO_DRAFT draft = { .out = out };

		tc_draft_number(&draft, "pid_t", "pid", 4, true);
		tc_draft_string(&draft, "newcomm");
		tc_buf_puts(&draft.format, "pid=%d newcomm=");
		tc_buf_puts(&draft.arguments, ", REC->pid");
		tc_draft_print_string(&draft, "newcomm");
		TC_TRY(tc_draft_add(&draft, "task", "task_rename", &code->rename_id));
		out->result->event_types++;
	}
	record->len = 0;
	tc_buf_fill(record, 0, TC_COMMON_SIZE + 8);
	TC_TRY(tc_buf_error(record));
	tc_record_set_number(out, 0, 2, code->rename_id);
	tc_record_set_number(out, TC_COMMON_PID, 4, (uint32_t)sample->tid);
	tc_record_set_number(out, TC_COMMON_SIZE, 4, (uint32_t)sample->tid);
	tc_record_set_string(out, TC_COMMON_SIZE + 4, (struct tc_blob){ name, strnlen(name, 255) });
	TC_TRY(tc_buf_error(record));
	return tc_output_record(out, code->buffer, sample->cpu, sample->time,
				(struct tc_blob){ record->data, record->len });
}

/* Cycles keep their proportions, and are scaled to the time that their frequency implies. */
static uint64_t time_of(const struct tc_perf_code *code, uint64_t period)
{
	double time = code->counts > 0 ? (double)period * (code->time / code->counts) : 0;

	return time < (double)INT64_MAX ? TC_MAX((uint64_t)(time + 0.5), 1) : INT64_MAX;
}

struct tc_error *tc_perf_code_write(struct tc_perf_code *code, const struct tc_perf_sample *sample,
				    const char *name)
{
	struct tc_output *out = code->out;
	struct tc_stack kernel, user;

	if (name) {
		TC_TRY(tc_output_name_task(out, sample->tid, tc_text_of(name)));
		TC_TRY(write_rename(code, sample, name));
	}
	tc_perf_chain_half(code->file, sample->chain, false, &kernel);
	tc_perf_chain_half(code->file, sample->chain, true, &user);
	user.tgid = sample->pid;
	TC_TRY(tc_perf_code_use(code, sample->time, sample->tid, &user));
	code->has_kernel_frames |= kernel.count > 0;
	out->record.len = 0;
	tc_sample_encode(&(struct tc_cpu_sample){ .pid = sample->tid,
						  .period = time_of(code, sample->period),
						  .kernel = kernel.frames,
						  .user = user.frames,
						  .nr_kernel = kernel.count,
						  .nr_user = user.count },
			 code->sample_id, &out->meta->layout, &out->record);
	TC_TRY(tc_buf_error(&out->record));
	return tc_output_record(out, code->buffer, sample->cpu, sample->time,
				(struct tc_blob){ out->record.data, out->record.len });
}

struct tc_error *tc_perf_code_finish(struct tc_perf_code *code)
{
	struct tc_meta *meta = code->out->meta;
	TC_AUTO_BUF mappings = { 0 };
	TC_AUTO_BUF names = { 0 };

	if (code->lacks_time)
		tc_output_warn(code->out, "its samples have no frequency (perf record -F), so each "
					  "cycle counts as a nanosecond");
	if (code->has_copied_stacks)
		tc_output_warn(code->out,
			       "the user stacks of --call-graph dwarf are not unwound; "
			       "'trace-cmd record --sample --unwind dwarf' records them whole");
	TC_TRY(tc_collector_flush(code->collector, &mappings, &names));
	if (mappings.len)
		TC_TRY(tc_meta_add_option(meta, TC_OPTION_MAPPINGS, mappings.data, mappings.len));
	return names.len ? tc_meta_add_option(meta, TC_OPTION_USER_NAMES, names.data, names.len) :
			   NULL;
}
