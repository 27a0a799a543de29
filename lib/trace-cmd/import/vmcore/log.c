/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A dead kernel's log, as events of an instance of their own. */
#include <inttypes.h>

#include "import/draft.h"
#include "import/vmcore/vmcore.h"

#define LOG_SYSTEM "trace_cmd"
#define LOG_EVENT "kmsg"
#define LOG_INSTANCE "kmsg"
#define MAX_RING_BITS 31
#define MAX_LINE 2048U
/* A line's caller is a pid, or this and the CPU of an interrupt. */
#define CALLER_IS_CPU 0x80000000U
#define FIXED_SIZE 16U

/* In the top two bits of a descriptor's id. */
enum { COMMITTED = 1, FINALIZED };

struct printk_ring {
	uint64_t descs, infos, text;
	uint64_t count, text_size, id_mask;
};

void tc_kernel_log_free(struct tc_kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(log->lines[i].text);
	free(log->lines);
}

static void add_lines(struct tc_vmcore *vm, struct tc_kernel_log *log, struct tc_log_line line,
		      char *text)
{
	for (char *rest = text, *part; (part = strsep(&rest, "\n"));) {
		line.text = strdup(part);
		if (!line.text || !TC_PUSH(log->lines, log->count)) {
			free(line.text);
			tc_vmcore_check(vm, tc_error_nomem());
			return;
		}
		log->lines[log->count - 1] = line;
	}
}

static void read_record(struct tc_vmcore *vm, const struct printk_ring *ring, uint64_t id,
			struct tc_kernel_log *log)
{
	uint64_t desc = ring->descs + id % ring->count * tc_vmcore_size(vm, "prb_desc");
	uint64_t info = ring->infos + id % ring->count * tc_vmcore_size(vm, "printk_info");
	uint64_t state_var = tc_vmcore_get(vm, desc, "prb_desc.state_var");
	uint64_t begin = tc_vmcore_get(vm, desc, "prb_desc.text_blk_lpos.begin");
	uint64_t next = tc_vmcore_get(vm, desc, "prb_desc.text_blk_lpos.next");
	uint64_t state = state_var / (ring->id_mask + 1), length, start = begin % ring->text_size;
	struct tc_log_line line = {
		.ts = tc_vmcore_get(vm, info, "printk_info.ts_nsec"),
		.caller = tc_vmcore_get(vm, info, "printk_info.caller_id"),
		.level = tc_vmcore_get(vm, info, "printk_info.level"),
	};
	char text[MAX_LINE + 1] = "";

	/* An odd position stands for no text. */
	if ((state_var & ring->id_mask) != id || (state != COMMITTED && state != FINALIZED) ||
	    begin & 1)
		return;
	length = tc_vmcore_get(vm, info, "printk_info.text_len");
	/* Text that would not fit at the end of the ring is at its start, and follows its id. */
	if (start + ((next - begin) & ring->id_mask) > ring->text_size)
		start = 0;
	if (tc_vmcore_read(vm, ring->text + start + vm->layout.long_size, text,
			   TC_MIN(length, MAX_LINE)))
		add_lines(vm, log, line, text);
}

void tc_vmcore_read_log(struct tc_vmcore *vm, struct tc_kernel_log *log)
{
	uint64_t prb = tc_vmcore_pointer(vm, tc_vmcore_symbol(vm, "prb"));
	uint64_t count_bits = tc_vmcore_get(vm, prb, "printk_ringbuffer.desc_ring.count_bits");
	uint64_t size_bits = tc_vmcore_get(vm, prb, "printk_ringbuffer.text_data_ring.size_bits");
	uint64_t head = tc_vmcore_get(vm, prb, "printk_ringbuffer.desc_ring.head_id");
	uint64_t tail = tc_vmcore_get(vm, prb, "printk_ringbuffer.desc_ring.tail_id"), missed = 0;
	struct printk_ring ring = {
		.descs = tc_vmcore_get(vm, prb, "printk_ringbuffer.desc_ring.descs"),
		.infos = tc_vmcore_get(vm, prb, "printk_ringbuffer.desc_ring.infos"),
		.text = tc_vmcore_get(vm, prb, "printk_ringbuffer.text_data_ring.data"),
		.count = UINT64_C(1) << TC_MIN(count_bits, MAX_RING_BITS),
		.text_size = UINT64_C(1) << TC_MIN(size_bits, MAX_RING_BITS),
		.id_mask = UINT64_MAX >> (66 - 8 * vm->layout.long_size),
	};
	uint64_t count = ((head - tail) & ring.id_mask) + 1;

	if (size_bits > MAX_RING_BITS || count > TC_MIN(ring.count, TC_VMCORE_MAX_LIST))
		tc_vmcore_fail(vm, "its ring has an impossible size");
	if (tc_vmcore_missed(vm, "the kernel's log"))
		return;
	for (uint64_t i = 0; i < count && tc_vmcore_check(vm, tc_context_check(vm->ctx)); i++) {
		read_record(vm, &ring, (tail + i) & ring.id_mask, log);
		/* Only the first is told. */
		missed += missed ? tc_vmcore_passed_over(vm) :
				   tc_vmcore_missed(vm, "lines of the kernel's log");
	}
	for (const struct tc_log_line *line = log->lines; line < log->lines + log->count; line++) {
		if (!log->panic && tc_starts_with(line->text, TC_PANIC_PREFIX))
			log->panic = line;
	}
}

/*
 * The log's clock is local_clock(), and the trace's "local" is the counter under it. x86 has an
 * offset between them, which each tick sets anew where the counter is not stable.
 */
static uint64_t local_clock_lead(struct tc_vmcore *vm, uint32_t cpu)
{
	uint64_t key = tc_vmcore_symbol(vm, "__sched_clock_stable"), data, lead;

	if (tc_vmcore_get(vm, key, "static_key.enabled")) {
		lead = tc_vmcore_number(vm, tc_vmcore_symbol(vm, "__sched_clock_offset"), 8);
	} else {
		data = tc_vmcore_per_cpu(vm, tc_vmcore_symbol(vm, "sched_clock_data"), cpu);
		lead = tc_vmcore_get(vm, data, "sched_clock_data.tick_gtod") -
		       tc_vmcore_get(vm, data, "sched_clock_data.tick_raw") +
		       tc_vmcore_number(vm, tc_vmcore_symbol(vm, "__gtod_offset"), 8);
	}
	return tc_vmcore_passed_over(vm) ? 0 : lead;
}

/* What to take from a line's time, to have it on the trace's clock. */
static uint64_t lead_of(struct tc_vmcore *vm, const struct tc_kernel_log *log, const char *clock,
			uint32_t cpu)
{
	const struct tc_log_line *mark = log->panic ? log->panic : &log->lines[log->count - 1];

	if (tc_streq(clock, "local"))
		return local_clock_lead(vm, cpu);
	if (tc_streq(clock, "global") || tc_streq(clock, "perf") || !vm->last_event)
		return 0;
	tc_vmcore_notice(
		vm,
		"the log's times are not on the clock %s: its %s is put just after the last event",
		clock, log->panic ? "panic" : "last line");
	return mark->ts - vm->last_event - 1;
}

static struct tc_error *add_format(struct tc_vmcore *vm, uint16_t *id)
{
	TC_AUTO_DRAFT draft = { .out = vm->out };

	tc_map_for_each (entry, &vm->events)
		vm->out->last_id = TC_MAX(vm->out->last_id, entry->key);
	vm->out->result->event_types++;
	tc_draft_number(&draft, "unsigned int", "level", 4, false);
	tc_draft_string(&draft, "msg");
	tc_buf_puts(&draft.format, "%s");
	tc_buf_puts(&draft.arguments, ", __get_str(msg)");
	return tc_draft_add(&draft, LOG_SYSTEM, LOG_EVENT, id);
}

static void encode(struct tc_vmcore *vm, uint16_t id, const struct tc_log_line *line)
{
	struct tc_buf *record = &vm->out->record;
	bool in_interrupt = line->caller & CALLER_IS_CPU;
	size_t size = strlen(line->text) + 1;

	record->len = 0;
	tc_buf_number(record, 2, id, vm->swap);
	tc_buf_number(record, 1, in_interrupt ? TC_FLAG_HARDIRQ : 0, vm->swap);
	tc_buf_number(record, 1, 0, vm->swap);
	tc_buf_number(record, 4, in_interrupt ? 0 : line->caller, vm->swap);
	tc_buf_number(record, 4, line->level, vm->swap);
	tc_buf_number(record, 4, size << 16 | FIXED_SIZE, vm->swap);
	tc_buf_add(record, line->text, size);
}

struct tc_error *tc_vmcore_write_log(struct tc_vmcore *vm, const struct tc_kernel_log *log,
				     const char *clock, uint32_t cpu)
{
	struct tc_output *out = vm->out;
	size_t buffer = out->meta->nr_buffers;
	const char *name = LOG_INSTANCE;
	uint64_t lead, last = 1;
	uint16_t id;

	if (!log->count)
		return NULL;
	for (size_t i = 0; i < buffer; i++)
		name = tc_streq(out->meta->buffers[i].name, LOG_INSTANCE) ? LOG_INSTANCE "/log" :
									    name;
	lead = lead_of(vm, log, clock, cpu);
	TC_TRY(add_format(vm, &id));
	TC_TRY(tc_meta_add_buffer(out->meta, name, clock, out->meta->layout.page_size,
				  out->meta->nr_cpus));
	for (const struct tc_log_line *line = log->lines; line < log->lines + log->count; line++) {
		/* The log's own order counts, and nothing comes before the clock's start. */
		if ((int64_t)(line->ts - lead) > (int64_t)last)
			last = line->ts - lead;
		encode(vm, id, line);
		TC_TRY(tc_buf_error(&out->record));
		TC_TRY(tc_output_record(out, buffer, cpu, last,
					(struct tc_blob){ out->record.data, out->record.len }));
	}
	return NULL;
}
