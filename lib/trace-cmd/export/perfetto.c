/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Perfetto exporter's pass over the rows, in order: all that depends on earlier events. */
#include "export/perfetto.h"

#include "schema/text.h"

enum { SYSTEM_UTSNAME = 1, UTSNAME_SYSNAME = 1, UTSNAME_RELEASE = 3, UTSNAME_MACHINE };
enum { STATE_CLEARED = 1, CLONES_THREAD = 0x10000 };

/* One CPU of one input. */
struct cpu {
	struct perfetto_run run;
	/* Of the buffers that have the same event, only the first may speak: its source, plus 1. */
	uint16_t owners[NR_NATIVE_EVENTS];
	uint16_t switch_owner;
};

struct machine {
	struct cpu *cpus;
	bool has_waking;
};

struct perfetto_exporter {
	struct tc_exporter base;
	struct machine *machines; /* by input */
	struct perfetto_tracks *tracks;
	struct perfetto_markers *markers;
	struct tc_spans *spans; /* NULL until an event needs it */
	uint64_t last_ts;
};

static bool has_modern_states(struct tc_scan release)
{
	uint64_t major, minor;

	return tc_scan_number(&release, 10, &major) && tc_scan_accept(&release, ".") &&
	       tc_scan_number(&release, 10, &minor) && (major > 4 || (major == 4 && minor >= 14));
}

static void put_word(struct tc_buf *out, uint32_t field, struct tc_scan word)
{
	tc_perfetto_put_text(out, field, (struct tc_blob){ word.at, tc_scan_left(word) });
}

/* Perfetto reads task states by the release, and ours are always those of 4.14 and later. */
static void put_system(struct tc_buf *out, uint32_t input, const struct tc_meta *meta)
{
	const struct tc_option *uname = tc_meta_option(meta, TC_OPTION_UNAME);
	const char *text = uname ? uname->payload.data : "";
	struct tc_scan words = { text, text + strlen(text) }, release;
	size_t packet = tc_perfetto_begin_packet(out, input), system, name;

	tc_pb_number(out, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
	system = tc_pb_begin(out, PACKET_SYSTEM_INFO);
	name = tc_pb_begin(out, SYSTEM_UTSNAME);
	tc_perfetto_put_name(out, UTSNAME_SYSNAME, "Linux");
	tc_scan_word(&words);
	tc_scan_word(&words);
	release = tc_scan_word(&words);
	if (has_modern_states(release))
		put_word(out, UTSNAME_RELEASE, release);
	else
		tc_perfetto_put_name(out, UTSNAME_RELEASE, "4.14.0-compatible");
	release = tc_scan_word(&words);
	if (tc_scan_left(release))
		put_word(out, UTSNAME_MACHINE, release);
	tc_pb_end(out, name);
	tc_pb_end(out, system);
	tc_pb_end(out, packet);
}

static struct tc_error *write_packets(struct tc_exporter *e, const struct tc_buf *packets)
{
	TC_TRY(tc_buf_error(packets));
	return tc_write_all(e->file->fd, packets->data, packets->len, e->file->path);
}

static struct tc_error *perfetto_begin(struct tc_exporter *e)
{
	struct perfetto_exporter *p = (struct perfetto_exporter *)e;
	TC_AUTO_BUF packets = { 0 };

	p->tracks = tc_perfetto_tracks_new(e->trace);
	p->markers = tc_perfetto_markers_new(e->trace, e->options->selection);
	p->machines = calloc(e->trace->nr_files + 1, sizeof(*p->machines));
	TC_TRY_ALLOC(p->tracks && p->markers && p->machines);
	for (size_t input = 0; input < e->trace->nr_files; input++) {
		const struct tc_meta *meta = tc_file_meta(e->trace->files[input]);
		uint32_t nr_cpus = 1;

		for (size_t i = 0; i < meta->nr_buffers; i++)
			nr_cpus = TC_MAX(nr_cpus, meta->buffers[i].nr_cpus);
		p->machines[input].cpus = calloc(nr_cpus, sizeof(struct cpu));
		TC_TRY_ALLOC(p->machines[input].cpus);
		put_system(&packets, input, meta);
	}
	return write_packets(e, &packets);
}

static struct tc_error *perfetto_add_type(struct tc_exporter *e, struct tc_export_type *base)
{
	static const struct tc_span_options options = {
		.kinds = TC_SPAN_BIT(TC_SPAN_CALL) | TC_SPAN_BIT(TC_SPAN_SYSCALL) |
			 TC_SPAN_BIT(TC_SPAN_IRQ),
	};
	struct perfetto_exporter *p = (struct perfetto_exporter *)e;
	struct perfetto_type *type = (struct perfetto_type *)base;

	tc_perfetto_describe_type(type);
	if (p->spans || (type->role != ROLE_CALL && type->role != ROLE_SPAN))
		return NULL;
	return tc_spans_new(e->trace, &options, &p->spans);
}

static int32_t number_at(const struct perfetto_type *type, size_t place, const struct tc_row *row)
{
	return (int32_t)tc_field_number(type->fields[place], row->data, row->size);
}

/* Perfetto would stretch a run whose end is not in the trace over what is missing. */
static void cancel_run(struct perfetto_job *job, struct cpu *cpu, uint32_t input, uint32_t number)
{
	if (cpu->run.pid)
		tc_perfetto_cancel_run(&job->packets, input, number, &cpu->run);
	cpu->run.pid = 0;
}

static void on_switch(struct perfetto_job *job, struct cpu *cpu, const struct perfetto_type *type,
		      const struct tc_row *row)
{
	struct tc_blob comm = tc_field_bytes(type->fields[SWITCH_NEXT_COMM], row->data, row->size);

	if (TC_UNLIKELY(cpu->run.pid != number_at(type, SWITCH_PREV_PID, row)))
		cancel_run(job, cpu, type->base.input, row->cpu);
	cpu->switch_owner = row->source + 1;
	cpu->run = (struct perfetto_run){
		.start = row->ts,
		.pid = number_at(type, SWITCH_NEXT_PID, row),
		.prio = number_at(type, SWITCH_NEXT_PRIO, row),
	};
	memcpy(cpu->run.comm, comm.data, TC_MIN(comm.size, sizeof(cpu->run.comm)));
}

static struct tc_error *on_marker(struct perfetto_exporter *p, struct perfetto_job *job,
				  const struct perfetto_type *type, struct perfetto_task *task,
				  struct tc_row *row)
{
	struct perfetto_marker marker;

	TC_TRY(tc_perfetto_read_marker(p->markers, row, &task->tgid, &job->packets, &marker));
	if (type->role == ROLE_KERNEL_MARKER) {
		if (marker.takes_effect)
			tc_perfetto_put_marker(&job->packets, p->base.trace, row, marker.text);
		return NULL;
	}
	if (!marker.takes_effect)
		row->flags |= ROW_GENERIC;
	if (!marker.is_atrace && row->pid > 0)
		tc_perfetto_add_marker(p->tracks, row, marker.text, &job->packets);
	return NULL;
}

static struct tc_error *on_new_task(struct perfetto_exporter *p, const struct perfetto_type *type,
				    const struct perfetto_task *parent, const struct tc_row *row)
{
	int32_t pid = number_at(type, NEW_TASK_PID, row);
	struct perfetto_task *child = tc_perfetto_task(p->tracks, type->base.input, pid);

	TC_TRY_ALLOC(child);
	child->tgid = number_at(type, NEW_TASK_FLAGS, row) & CLONES_THREAD ? parent->tgid : pid;
	child->announced = true;
	return NULL;
}

static struct tc_error *prepare_row(struct perfetto_exporter *p, struct perfetto_job *job,
				    const struct perfetto_type *type, struct tc_row *row)
{
	struct perfetto_task *task = tc_perfetto_task(p->tracks, type->base.input, row->pid);
	struct machine *machine = &p->machines[type->base.input];
	struct cpu *cpu = &machine->cpus[row->cpu];
	uint16_t *owner = &cpu->owners[type->native_index];

	TC_TRY_ALLOC(task);
	task->comm = row->comm;
	if (TC_UNLIKELY(tc_export_lost(row))) {
		tc_perfetto_add_loss(p->tracks, row, &job->packets);
		if (cpu->switch_owner == row->source + 1)
			cancel_run(job, cpu, type->base.input, row->cpu);
	}
	if (type->role == ROLE_MARKER || type->role == ROLE_KERNEL_MARKER)
		return on_marker(p, job, type, task, row);
	if (!type->native)
		return NULL;
	*owner = *owner ? *owner : row->source + 1;
	if (*owner != row->source + 1) {
		row->flags |= ROW_GENERIC;
	} else if (type->role == ROLE_SWITCH) {
		task->announced = true;
		on_switch(job, cpu, type, row);
	} else if (type->role == ROLE_WAKING) {
		machine->has_waking = true;
	} else if (type->role == ROLE_WAKEUP && !machine->has_waking) {
		row->flags |= ROW_ALSO_WAKING;
	} else if (type->role == ROLE_NEW_TASK) {
		return on_new_task(p, type, task, row);
	}
	return NULL;
}

static void add_spans(struct perfetto_exporter *p, const struct tc_span_batch *found,
		      struct perfetto_job *job)
{
	for (size_t i = 0; i < found->nr_spans; i++)
		tc_perfetto_add_span(p->tracks, &found->spans[i], job);
}

static struct tc_error *perfetto_prepare(struct tc_exporter *e, struct tc_export_job *base)
{
	struct perfetto_exporter *p = (struct perfetto_exporter *)e;
	struct perfetto_job *job = (struct perfetto_job *)base;
	const struct tc_span_batch *found;
	struct tc_batch *batch = base->batch;

	free(job->next_rows);
	job->next_rows = malloc(batch->nr_rows * sizeof(*job->next_rows));
	if (!job->first_rows)
		job->first_rows = calloc(e->trace->nr_lanes, sizeof(*job->first_rows));
	TC_TRY_ALLOC(job->next_rows && job->first_rows);
	job->packets.len = 0;
	job->edges.count = 0;
	for (size_t i = 0; i < batch->nr_rows; i++) {
		if (!(batch->rows[i].flags & TC_ROW_HIDDEN))
			TC_TRY(prepare_row(p, job, (const void *)base->types[i], &batch->rows[i]));
	}
	p->last_ts = batch->rows[batch->nr_rows - 1].ts;
	if (p->spans) {
		TC_TRY(tc_spans_feed(p->spans, batch->rows, batch->nr_rows, &found));
		add_spans(p, found, job);
	}
	return tc_buf_error(&job->packets);
}

static void perfetto_format(const struct tc_exporter *e, struct tc_export_job *base)
{
	struct perfetto_job *job = (struct perfetto_job *)base;

	tc_perfetto_put_events(e->trace, job);
	tc_buf_add(&base->out, job->packets.data, job->packets.len);
	tc_perfetto_put_edges(&job->edges, &base->out);
}

static void perfetto_release_job(struct tc_export_job *base)
{
	struct perfetto_job *job = (struct perfetto_job *)base;

	tc_buf_free(&job->packets);
	tc_buf_free(&job->symbols);
	free(job->edges.items);
	free(job->next_rows);
	free(job->first_rows);
}

static struct tc_error *perfetto_finish(struct tc_exporter *e)
{
	struct perfetto_exporter *p = (struct perfetto_exporter *)e;
	const struct tc_span_batch *found;
	struct perfetto_job last = { 0 };
	struct tc_error *err;

	if (p->spans) {
		TC_TRY(tc_spans_finish(p->spans, &found));
		add_spans(p, found, &last);
		tc_spans_warn_of_limit(p->spans);
	}
	tc_perfetto_finish_tracks(p->tracks, p->last_ts, &last);
	tc_perfetto_put_edges(&last.edges, &last.packets);
	err = tc_perfetto_finish_markers(p->markers, &last.packets);
	if (!err)
		err = write_packets(e, &last.packets);
	perfetto_release_job(&last.base);
	return err;
}

static void perfetto_release(struct tc_exporter *e)
{
	struct perfetto_exporter *p = (struct perfetto_exporter *)e;

	for (size_t i = 0; p->machines && i < e->trace->nr_files; i++)
		free(p->machines[i].cpus);
	free(p->machines);
	tc_perfetto_tracks_free(p->tracks);
	tc_perfetto_markers_free(p->markers);
	if (p->spans)
		tc_spans_free(p->spans);
}

const struct tc_export_ops tc_export_perfetto = {
	.exporter_size = sizeof(struct perfetto_exporter),
	.type_size = sizeof(struct perfetto_type),
	.job_size = sizeof(struct perfetto_job),
	.mark_gaps = true,
	.begin = perfetto_begin,
	.add_type = perfetto_add_type,
	.prepare = perfetto_prepare,
	.format = perfetto_format,
	.finish = perfetto_finish,
	.release_job = perfetto_release_job,
	.release = perfetto_release,
};
