/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the tracepoint and CPU samples of a perf.data into records. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "base/units.h"
#include "import/perf/code.h"
#include "import/perf/formats.h"

#define KERNEL_MAP "[kernel.kallsyms]"
#define MAX_ANCHOR 32
#define BUILD_ID_SIZE 20U
/* PERF_RECORD_MISC_MMAP_BUILD_ID, which is new in Linux 5.12. */
#define MISC_MMAP_BUILD_ID (1U << 14)

enum entry_kind { ENTRY_SAMPLE, ENTRY_CPU_SAMPLE, ENTRY_NAME, ENTRY_FORK, ENTRY_MAP, ENTRY_LOST };

/*
 * What waits in the sorter. After it come a sample's call chain and record, a task's name, the pid
 * whose mappings a new task inherits, or a struct tc_mapping_note and its path.
 */
struct entry {
	enum entry_kind kind;
	uint32_t cpu;
	int32_t pid, tid;
	/* The bytes of the call chain, the period, 1 for an exec, the parent's tid, or the lost. */
	uint64_t number;
};

/* Why a sample gave no event. */
enum skip { SKIP_OTHER, SKIP_BARE, SKIP_DAMAGED, NR_SKIPS };

struct importer {
	struct tc_output *out;
	struct tc_perf_file file;
	struct tc_perf_formats formats;
	struct tc_perf_code code;
	struct tc_buf scratch;
	struct tc_map names; /* from a tid to its name at the moment */
	uint8_t has_format[(UINT16_MAX + 1) / 8], has_events[(UINT16_MAX + 1) / 8];

	uint64_t kept, skipped[NR_SKIPS], lost_in_totals;
	uint64_t missing; /* PERF_SAMPLE_ bits that a kept sample lacked */
	int32_t clock;
	uint32_t nr_cpus;
	size_t longest;
	/* A symbol of the traced kernel, and where it was loaded. */
	char anchor[MAX_ANCHOR];
	uint64_t anchor_address;
};

static void importer_free(struct importer *p)
{
	tc_perf_file_free(&p->file);
	tc_perf_code_free(&p->code);
	free(p->formats.formats);
	tc_buf_free(&p->scratch);
	tc_map_free(&p->names, NULL);
}

static struct tc_error *add_entry(struct importer *p, enum entry_kind kind,
				  const struct tc_perf_sample *sample, uint64_t number,
				  struct tc_blob tail)
{
	struct entry entry = { kind, sample->cpu, sample->pid, sample->tid, number };

	if (kind == ENTRY_SAMPLE || kind == ENTRY_CPU_SAMPLE || kind == ENTRY_LOST)
		p->nr_cpus = TC_MAX(p->nr_cpus, sample->cpu + 1);
	return tc_output_sort(p->out, sample->time, (struct tc_blob){ &entry, sizeof(entry) },
			      tail);
}

static bool is_usable(const struct importer *p, const struct tc_perf_sample *sample, enum skip *why)
{
	const struct tc_perf_attr *attr = sample->attr;

	*why = SKIP_DAMAGED;
	if (attr && tc_perf_is_cpu_time(&p->file, attr))
		return sample->cpu < TC_MAX_CPUS;
	if (attr && attr->type != PERF_TYPE_TRACEPOINT)
		*why = SKIP_OTHER;
	else if (attr && !(attr->sample_type & PERF_SAMPLE_RAW))
		*why = SKIP_BARE;
	else if (!attr || sample->raw.size < TC_COMMON_SIZE || sample->cpu >= TC_MAX_CPUS ||
		 tc_load16(sample->raw.data, p->file.swap) != attr->config)
		*why = SKIP_DAMAGED;
	else
		return true;
	return false;
}

static struct tc_error *add_sample(struct importer *p, uint16_t misc, struct tc_cursor *c)
{
	struct tc_perf_sample sample;
	enum skip why;

	p->out->result->samples++;
	tc_perf_read_sample(&p->file, c, &sample);
	/* The next record does not depend on this one's insides. */
	if (c->err) {
		tc_error_free(TC_TAKE(c->err));
		sample.attr = NULL;
	}
	if (!is_usable(p, &sample, &why)) {
		p->skipped[why]++;
		return NULL;
	}
	p->kept++;
	p->missing |= ~sample.attr->sample_type;
	p->clock = sample.attr->clock;
	p->longest = TC_MAX(p->longest, sample.raw.size);
	/* A CPU sample has two words more than a stack. */
	p->longest =
		TC_MAX(p->longest, tc_output_stack_size(sample.chain.size / sizeof(uint64_t) + 2));
	p->scratch.len = 0;
	if (sample.attr->type != PERF_TYPE_TRACEPOINT) {
		tc_perf_code_count(&p->code, &sample, misc, &p->scratch);
		TC_TRY(tc_buf_error(&p->scratch));
		return add_entry(p, ENTRY_CPU_SAMPLE, &sample, sample.period,
				 (struct tc_blob){ p->scratch.data, p->scratch.len });
	}
	tc_buf_add(&p->scratch, sample.chain.data, sample.chain.size);
	tc_buf_add(&p->scratch, sample.raw.data, sample.raw.size);
	TC_TRY(tc_buf_error(&p->scratch));
	return add_entry(p, ENTRY_SAMPLE, &sample, sample.chain.size,
			 (struct tc_blob){ p->scratch.data, p->scratch.len });
}

static struct tc_error *add_mapping(struct importer *p, uint32_t type, uint16_t misc,
				    struct tc_cursor *c)
{
	struct tc_mapping_note note = { 0 };
	struct tc_perf_sample sample;
	const char *name;

	tc_perf_read_trailer(&p->file, c, &sample);
	note.pid = (int32_t)tc_cursor_u32(c, "a mapping's pid");
	tc_cursor_u32(c, "a mapping's tid");
	note.start = tc_cursor_u64(c, "a mapping's address");
	note.size = tc_cursor_u64(c, "a mapping's size");
	note.offset = tc_cursor_u64(c, "a mapping's offset");
	if (type == PERF_RECORD_MMAP2) {
		const uint8_t *file = tc_cursor_take(c, 4 + BUILD_ID_SIZE, "a mapping's file");

		if (file && misc & MISC_MMAP_BUILD_ID)
			note.build_id = tc_build_id_of(file + 4, TC_MIN(*file, BUILD_ID_SIZE));
		else if (file)
			note.inode = tc_load64(file + 8, c->swap);
		tc_cursor_u64(c, "a mapping's protection");
	}
	name = tc_cursor_str(c, "a mapping's name");
	/* perf describes the kernel as a mapping named after one of its symbols. */
	if (tc_take_literal(&name, KERNEL_MAP)) {
		snprintf(p->anchor, sizeof(p->anchor), "%s", name);
		p->anchor_address = note.offset;
		return NULL;
	}
	if (c->err || misc & PERF_RECORD_MISC_MMAP_DATA ||
	    (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return NULL;
	p->scratch.len = 0;
	tc_buf_add(&p->scratch, &note, sizeof(note));
	tc_buf_puts(&p->scratch, name);
	TC_TRY(tc_buf_error(&p->scratch));
	return add_entry(p, ENTRY_MAP, &sample, 0,
			 (struct tc_blob){ p->scratch.data, p->scratch.len });
}

static struct tc_error *add_loss(struct importer *p, struct tc_cursor *c)
{
	struct tc_perf_sample sample;
	uint64_t count;

	tc_perf_read_trailer(&p->file, c, &sample);
	tc_cursor_take(c, 8, "a record");
	count = tc_cursor_u64(c, "a count of lost records");
	if (sample.cpu >= TC_MAX_CPUS || count > INT64_MAX)
		tc_cursor_fail(c, "its CPU or its count of lost records is out of range");
	return c->err ? NULL : add_entry(p, ENTRY_LOST, &sample, count, (struct tc_blob){ 0 });
}

static struct tc_error *add_name(struct importer *p, uint16_t misc, struct tc_cursor *c)
{
	struct tc_perf_sample sample;
	const char *name;

	tc_perf_read_trailer(&p->file, c, &sample);
	sample.pid = (int32_t)tc_cursor_u32(c, "a pid");
	sample.tid = (int32_t)tc_cursor_u32(c, "a tid");
	name = tc_cursor_str(c, "a task's name");
	if (c->err)
		return NULL;
	if (sample.time)
		TC_TRY(tc_perf_code_expect_rename(&p->code, sample.tid));
	return add_entry(p, ENTRY_NAME, &sample, !!(misc & PERF_RECORD_MISC_COMM_EXEC),
			 tc_text_of(name));
}

static struct tc_error *add_fork(struct importer *p, uint16_t misc, struct tc_cursor *c)
{
	struct tc_perf_sample sample;
	uint32_t parent, parent_tid;

	tc_perf_read_trailer(&p->file, c, &sample);
	sample.pid = (int32_t)tc_cursor_u32(c, "a pid");
	parent = tc_cursor_u32(c, "a parent's pid");
	sample.tid = (int32_t)tc_cursor_u32(c, "a tid");
	parent_tid = tc_cursor_u32(c, "a parent's tid");
	/* So perf marks the forks that it makes up for the tasks that it finds running. */
	if (misc & PERF_RECORD_MISC_FORK_EXEC)
		parent = 0;
	return c->err ? NULL :
			add_entry(p, ENTRY_FORK, &sample, parent_tid,
				  (struct tc_blob){ &parent, sizeof(parent) });
}

static struct tc_error *read_record(void *context, uint32_t type, uint16_t misc,
				    struct tc_cursor *c, double fraction)
{
	struct importer *p = context;

	TC_TRY(tc_output_progress(p->out, fraction));
	switch (type) {
	case PERF_RECORD_SAMPLE:
		return add_sample(p, misc, c);
	case PERF_RECORD_COMM:
		return add_name(p, misc, c);
	case PERF_RECORD_FORK:
		return add_fork(p, misc, c);
	case PERF_RECORD_LOST:
		return add_loss(p, c);
	case PERF_RECORD_LOST_SAMPLES:
		p->lost_in_totals += tc_cursor_u64(c, "a count of lost samples");
		return NULL;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return add_mapping(p, type, misc, c);
	default:
		return NULL;
	}
}

static bool test_and_set(uint8_t *bits, uint16_t id)
{
	bool was_set = bits[id / 8] >> id % 8 & 1;

	bits[id / 8] |= 1U << id % 8;
	return was_set;
}

static struct tc_error *write_stack(struct importer *p, const struct entry *entry, uint64_t ts,
				    bool user)
{
	const uint8_t *record = (const uint8_t *)(entry + 1) + entry->number;
	struct tc_stack stack;

	tc_perf_chain_half(&p->file, (struct tc_blob){ entry + 1, entry->number }, user, &stack);
	if (!stack.count)
		return NULL;
	stack.tgid = entry->pid;
	p->code.has_kernel_frames |= !user;
	if (user)
		TC_TRY(tc_perf_code_use(&p->code, ts,
					(int32_t)tc_load32(record + TC_COMMON_PID, p->file.swap),
					&stack));
	return tc_output_stack(p->out, 0, entry->cpu, ts, record, &stack);
}

static struct tc_error *write_sample(struct importer *p, const struct entry *entry, uint64_t ts,
				     size_t size)
{
	const uint8_t *record = (const uint8_t *)(entry + 1) + entry->number;
	const char *name = tc_map_get(&p->names, (uint32_t)entry->tid);
	uint16_t id = tc_load16(record, p->file.swap);

	if (!(p->has_format[id / 8] >> id % 8 & 1)) {
		p->skipped[SKIP_DAMAGED]++;
		return NULL;
	}
	p->out->result->event_types += !test_and_set(p->has_events, id);
	/* In a pid namespace, the record's pid is not the sample's. */
	if (name)
		TC_TRY(tc_output_name_task(p->out,
					   (int32_t)tc_load32(record + TC_COMMON_PID, p->file.swap),
					   tc_text_of(name)));
	TC_TRY(tc_output_record(p->out, 0, entry->cpu, ts,
				(struct tc_blob){ record, size - entry->number }));
	TC_TRY(write_stack(p, entry, ts, false));
	return write_stack(p, entry, ts, true);
}

static struct tc_error *write_cpu_sample(struct importer *p, const struct entry *entry, uint64_t ts,
					 size_t size)
{
	const struct tc_perf_sample sample = { .pid = entry->pid,
					       .tid = entry->tid,
					       .time = ts,
					       .period = entry->number,
					       .cpu = entry->cpu,
					       .chain = { entry + 1, size } };

	return tc_perf_code_write(&p->code, &sample, tc_map_get(&p->names, (uint32_t)entry->tid));
}

static struct tc_error *write_mapping(struct importer *p, const struct entry *entry, uint64_t ts)
{
	struct tc_mapping_note note;

	memcpy(&note, entry + 1, sizeof(note));
	note.ts = ts;
	note.path = (const char *)(entry + 1) + sizeof(note);
	if (!note.build_id.size)
		note.build_id = tc_perf_build_id(&p->file, note.path);
	return tc_collector_map(p->code.collector, &note);
}

static struct tc_error *write_entry(void *context, uint64_t ts, struct tc_blob item)
{
	struct importer *p = context;
	const struct entry *entry = item.data;
	size_t size = item.size - sizeof(*entry);
	const char *name;

	switch (entry->kind) {
	case ENTRY_SAMPLE:
		return write_sample(p, entry, ts, size);
	case ENTRY_CPU_SAMPLE:
		return write_cpu_sample(p, entry, ts, size);
	case ENTRY_MAP:
		return write_mapping(p, entry, ts);
	case ENTRY_LOST:
		p->out->result->lost += entry->number;
		return tc_writer_add_lost(p->out->writer,
					  p->kept > p->code.nr_samples ? 0 : p->code.buffer,
					  entry->cpu, (int64_t)entry->number);
	case ENTRY_NAME:
		if (entry->number)
			TC_TRY(tc_collector_exec(p->code.collector, ts, entry->pid));
		TC_TRY_ALLOC(name = tc_intern(&p->out->names, entry + 1, size));
		break;
	default:
		TC_TRY(tc_perf_code_fork(&p->code, ts, entry->pid, entry->tid,
					 (int32_t)tc_load32(entry + 1, false)));
		name = tc_map_get(&p->names, entry->number);
		break;
	}
	TC_TRY_ALLOC(!name || tc_map_put(&p->names, (uint32_t)entry->tid, (void *)name));
	return NULL;
}

static const char *clock_name(int32_t clock)
{
	switch (clock) {
	case CLOCK_MONOTONIC:
		return "mono";
	case CLOCK_MONOTONIC_RAW:
		return "mono_raw";
	case CLOCK_BOOTTIME:
		return "boot";
	case CLOCK_TAI:
		return "tai";
	default:
		return "perf";
	}
}

static struct tc_error *add_formats(struct importer *p)
{
	const struct tc_perf_formats *from = &p->formats;
	struct tc_meta *meta = p->out->meta;
	TC_AUTO(tc_schema) *schema = NULL;
	const struct tc_text_entry *tasks;
	size_t nr_tasks;

	for (size_t i = 0; i < from->nr_formats; i++)
		TC_TRY(tc_meta_add_format(meta, from->formats[i].system, from->formats[i].text.data,
					  from->formats[i].text.size));
	TC_TRY(tc_meta_set_part(meta, TC_PART_PRINTK, from->printk.data, from->printk.size));
	TC_TRY(tc_meta_set_part(meta, TC_PART_CMDLINES, from->cmdlines.data, from->cmdlines.size));
	TC_TRY(tc_meta_schema(meta, NULL, &schema));
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const struct tc_event *event = tc_schema_event_at(schema, i);

		if (event && event->id <= UINT16_MAX) {
			test_and_set(p->has_format, event->id);
			p->out->last_id = TC_MAX(p->out->last_id, event->id);
		}
	}
	/* They are ftrace's, and may be stale: perf's own records replace them. */
	tasks = tc_schema_tasks(schema, &nr_tasks);
	for (size_t i = 0; i < nr_tasks; i++)
		TC_TRY(tc_output_name_task(p->out, (int32_t)tasks[i].key,
					   tc_text_of(tasks[i].text)));
	return NULL;
}

/* perf.data holds no symbols. This machine's serve if it runs that kernel, at that address. */
static bool borrow_symbols(const struct importer *p, struct tc_buf *kallsyms)
{
	TC_AUTO(tc_error) *err = NULL;
	struct utsname here;
	char line[MAX_ANCHOR + 32];

	if (!p->anchor_address || !p->file.release || uname(&here) < 0 ||
	    !tc_streq(here.release, p->file.release))
		return false;
	err = tc_read_file("/proc/kallsyms", kallsyms);
	snprintf(line, sizeof(line), "%" PRIx64 " T %s\n", p->anchor_address, p->anchor);
	if (!err && strstr(tc_buf_str(kallsyms), line))
		return true;
	tc_buf_free(kallsyms);
	return false;
}

static void add_symbols(struct importer *p)
{
	struct tc_buf *kallsyms = &p->out->kallsyms;

	if (!kallsyms->len)
		tc_buf_add(kallsyms, p->formats.kallsyms.data, p->formats.kallsyms.size);
	if (!kallsyms->len && !borrow_symbols(p, kallsyms) && p->code.has_kernel_frames)
		tc_output_warn(p->out, "its stacks have addresses but no names; give --kallsyms a "
				       "copy of the traced machine's /proc/kallsyms");
}

static void warn(const struct importer *p)
{
	const struct tc_output *out = p->out;

	if (p->skipped[SKIP_OTHER])
		tc_output_warn(
			out,
			"samples that are not of CPU time and not of tracepoints were left out: %s",
			tc_show_count(p->skipped[SKIP_OTHER]).text);
	if (p->skipped[SKIP_BARE])
		tc_output_warn(out,
			       "samples without their fields (perf record -R) were left out: %s",
			       tc_show_count(p->skipped[SKIP_BARE]).text);
	if (p->missing & PERF_SAMPLE_CPU)
		tc_output_warn(out,
			       "samples without a CPU (perf record --sample-cpu) are on CPU 0");
	if (p->missing & PERF_SAMPLE_TIME)
		tc_output_warn(out, "samples without a time (perf record -T) are at time 0");
	/* Newer releases of perf end with totals, which repeat what the kernel said. */
	if (p->lost_in_totals > out->result->lost)
		tc_output_warn(out, "perf lost samples at times that it does not give: %s",
			       tc_show_count(p->lost_in_totals - out->result->lost).text);
}

static struct tc_error *write_file(struct importer *p)
{
	struct tc_output *out = p->out;
	const struct tc_buf *data = &p->file.tracing_data;

	if (!p->kept)
		return tc_error_hint(
			tc_error_new(
				TC_EFAILED,
				"none of its %s samples is of CPU time or holds a tracepoint's fields",
				tc_show_count(out->result->samples).text),
			"record some with 'perf record -e SYSTEM:EVENT' or 'perf record -g'");
	if (!data->len && p->kept > p->code.nr_samples)
		return tc_error_new(TC_ECORRUPT, "it has no event formats");
	p->formats.layout = (struct tc_layout){ .big_endian = p->file.swap != TC_HOST_BIG_ENDIAN,
						.long_size = 8 };
	if (data->len)
		TC_TRY(tc_perf_formats_parse((struct tc_blob){ data->data, data->len },
					     &p->formats));
	if (tc_layout_swap(&p->formats.layout) != p->file.swap)
		return tc_error_new(TC_ECORRUPT,
				    "its formats and its samples differ in byte order");
	TC_TRY(tc_output_start(out, p->formats.layout, p->longest,
			       TC_MAX(p->nr_cpus, p->file.nr_cpus), clock_name(p->clock)));
	TC_TRY(add_formats(p));
	TC_TRY(tc_perf_code_start(&p->code));
	TC_TRY(tc_output_drain(out, write_entry, p));
	TC_TRY(tc_perf_code_finish(&p->code));
	warn(p);
	add_symbols(p);
	TC_TRY(tc_output_set_uname(out, p->file.host, p->file.release, p->file.machine));
	return tc_output_finish(out);
}

struct tc_error *tc_import_perf(const struct tc_input *input, struct tc_output *out)
{
	__attribute__((cleanup(importer_free))) struct importer p = {
		.out = out, .code = { .out = out, .file = &p.file }
	};
	TC_AUTO(tc_error) *damage = tc_perf_file_read(input, &p.file, read_record, &p);

	out->result->kind = "perf.data";
	if (damage && (damage->code != TC_EDAMAGED || !p.kept)) {
		damage->code = damage->code == TC_EDAMAGED ? TC_ECORRUPT : damage->code;
		return TC_TAKE(damage);
	}
	TC_TRY(write_file(&p));
	for (size_t i = 0; i < NR_SKIPS; i++)
		out->result->unused_samples += p.skipped[i];
	if (!damage && p.skipped[SKIP_DAMAGED])
		return tc_error_new(TC_EDAMAGED, "damaged samples were left out: %s",
				    tc_show_count(p.skipped[SKIP_DAMAGED]).text);
	return TC_TAKE(damage);
}
