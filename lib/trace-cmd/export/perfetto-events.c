/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rows as Perfetto's ftrace messages. */
#include "export/perfetto.h"
#include "schema/text.h"
#include "spans/task-state.h"

enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_LOST_EVENTS };
enum { EVENT_TIMESTAMP = 1, EVENT_PID, EVENT_GENERIC = 327 };
enum { GENERIC_NAME = 1, GENERIC_FIELD };
enum { FIELD_NAME = 1, FIELD_STRING = 3, FIELD_INT, FIELD_UINT };
enum { INTERNED_KERNEL_SYMBOLS = 26, SYMBOL_ID = 1, SYMBOL_NAME };
enum { MESSAGE_PRINT = 3, MESSAGE_SWITCH = 4, MESSAGE_WAKING = 20 };
enum { STATE_SLEEPING = 0x1, STATE_DEAD = 0x10, STATE_IDLE = 0x80, STATE_PREEMPTED = 0x100 };

struct native_event {
	const char *system, *name;
	uint32_t message;
	enum perfetto_role role;
	/* Numbered from 1. A $ marks text, and a ? one that some kernels lack. */
	const char *fields[MAX_NATIVE_FIELDS];
};

#define WAKE_FIELDS "$comm", "pid", "prio", "?success", "?target_cpu"

static const struct native_event natives[NR_NATIVE_EVENTS] = {
	{ "ftrace", "print", MESSAGE_PRINT, ROLE_MARKER, { "?ip", "$buf" } },
	{ "sched",
	  "sched_switch",
	  MESSAGE_SWITCH,
	  ROLE_SWITCH,
	  { "$prev_comm", "prev_pid", "prev_prio", "prev_state", "$next_comm", "next_pid",
	    "next_prio" } },
	{ "sched", "sched_wakeup", 17, ROLE_WAKEUP, { WAKE_FIELDS } },
	{ "sched", "sched_waking", MESSAGE_WAKING, ROLE_WAKING, { WAKE_FIELDS } },
	{ "sched", "sched_wakeup_new", 114, ROLE_OTHER, { WAKE_FIELDS } },
	{ "sched", "sched_process_exit", 238, ROLE_OTHER, { "$comm", "pid", "?tgid", "prio" } },
	{ "sched", "sched_process_free", 240, ROLE_OTHER, { "$comm", "pid", "prio" } },
	{ "task",
	  "task_newtask",
	  235,
	  ROLE_NEW_TASK,
	  { "pid", "$comm", "clone_flags", "?oom_score_adj" } },
	{ "task",
	  "task_rename",
	  236,
	  ROLE_OTHER,
	  { "pid", "$oldcomm", "$newcomm", "?oom_score_adj" } },
	{ "power", "cpu_frequency", 11, ROLE_OTHER, { "state", "cpu_id" } },
	{ "power", "cpu_idle", 13, ROLE_OTHER, { "state", "cpu_id" } },
	{ "irq", "softirq_entry", 24, ROLE_OTHER, { "vec" } },
	{ "irq", "softirq_exit", 25, ROLE_OTHER, { "vec" } },
	{ "irq", "softirq_raise", 26, ROLE_OTHER, { "vec" } },
	{ "irq", "irq_handler_entry", 36, ROLE_OTHER, { "irq", "$name" } },
	{ "irq", "irq_handler_exit", 37, ROLE_OTHER, { "irq", "ret" } },
	{ "workqueue", "workqueue_execute_end", 57, ROLE_WORK, { "work", "?function" } },
	{ "workqueue", "workqueue_execute_start", 58, ROLE_WORK, { "work", "function" } },
};

static bool bind_fields(const struct native_event *native, const struct tc_event *event,
			const struct tc_field **fields)
{
	for (size_t i = 0; i < MAX_NATIVE_FIELDS; i++) {
		const char *name = native->fields[i];
		uint16_t wanted = name && *name == '$' ? TC_FIELD_STRING | TC_FIELD_ARRAY : 0;

		fields[i] = name ? tc_event_field(event, name + strspn(name, "$?")) : NULL;
		if (fields[i] && (fields[i]->flags & (TC_FIELD_STRING | TC_FIELD_ARRAY)) != wanted)
			fields[i] = NULL;
		if (name && !fields[i] && *name != '?')
			return false;
	}
	return true;
}

static uint16_t modern_state(const char *letters)
{
	static const char modern[] = "SDTtXZPI";
	const char *found = strchr(modern, *letters);

	if (found)
		return 1 << (found - modern);
	return *letters == 'R' ? STATE_PREEMPTED :
	       *letters == 'x' ? STATE_DEAD :
	       *letters == 'N' ? STATE_IDLE :
				 0;
}

static bool makes_spans(const struct tc_event *event)
{
	return tc_starts_with(event->name, "sys_enter") || tc_streq(event->system, "irq_vectors") ||
	       tc_streq(event->system, "ipi") || tc_streq(event->system, "powerpc") ||
	       tc_event_field(event, "__probe_ip") || tc_event_field(event, "__probe_func");
}

void tc_perfetto_describe_type(struct perfetto_type *type)
{
	const struct tc_event *event = type->base.columns.event;

	if (!event)
		return;
	if (tc_starts_with(event->name, "funcgraph_") ||
	    tc_streq(event->name, "fgraph_retaddr_entry"))
		type->role = ROLE_CALL;
	else if (makes_spans(event))
		type->role = ROLE_SPAN;
	else if (tc_perfetto_is_kernel_marker(event->system, event->name))
		type->role = ROLE_KERNEL_MARKER;
	for (size_t i = 0; i < NR_NATIVE_EVENTS && !type->native; i++) {
		if (tc_streq(natives[i].system, event->system) &&
		    tc_streq(natives[i].name, event->name) &&
		    bind_fields(&natives[i], event, type->fields)) {
			type->native = &natives[i];
			type->native_index = i;
			type->role = natives[i].role;
		}
	}
	/* A marker's text is trimmed. */
	for (size_t i = 0; i < MAX_NATIVE_FIELDS; i++)
		type->direct[i] =
			tc_direct_of(type->role == ROLE_MARKER ? NULL : type->fields[i],
				     type->fields[i] && type->fields[i]->flags & TC_FIELD_STRING);
	for (int bit = 0; type->role == ROLE_SWITCH && bit < NR_STATE_BITS; bit++)
		type->states[bit] = modern_state(tc_task_state_letters(event, 1U << bit).text);
}

/* Only a task's state differs from what the record has. */
static inline uint64_t translate(const struct perfetto_type *type, size_t place, uint64_t state)
{
	uint64_t modern = 0;

	if (place != SWITCH_PREV_STATE || type->role != ROLE_SWITCH)
		return state;
	for (state &= (1U << NR_STATE_BITS) - 1; state; state &= state - 1)
		modern |= type->states[__builtin_ctzll(state)];
	return modern & STATE_IDLE ? STATE_IDLE : modern & 0xff ? modern & 0xff : modern;
}

/* Perfetto passes over the blanks around a marker in text, but here only over a final newline. */
static struct tc_blob without_blanks(struct tc_blob text)
{
	struct tc_scan all = tc_scan_of(text), trimmed = tc_scan_trim(all);

	trimmed.end += trimmed.end < all.end && *trimmed.end == '\n';
	return (struct tc_blob){ trimmed.at, tc_scan_left(trimmed) };
}

static __attribute__((noinline)) void put_field(struct tc_buf *out,
						const struct perfetto_type *type, size_t place,
						const struct tc_row *row)
{
	const struct tc_field *field = type->fields[place];
	struct tc_blob text;
	uint64_t v;

	if (field->flags & TC_FIELD_STRING) {
		text = tc_row_string(row, field);
		tc_perfetto_put_text(out, place + 1,
				     type->role == ROLE_MARKER ? without_blanks(text) : text);
	} else {
		v = tc_field_number(field, row->data, row->size);
		tc_pb_number(out, place + 1, translate(type, place, v));
	}
}

static void put_native(struct tc_buf *out, const struct perfetto_type *type, uint32_t message,
		       const struct tc_row *row)
{
	const size_t room = MAX_NATIVE_FIELDS * (2 + TC_DIRECT_NAME_SIZE);
	size_t start = tc_pb_begin(out, message), length;
	char *to;

	TC_EXPORT_RESUME(to, out, room);
	for (size_t i = 0; i < MAX_NATIVE_FIELDS; i++) {
		const struct tc_direct *direct = &type->direct[i];

		if (tc_direct_is_in(direct, row) && direct->mask) {
			*to = (char)((i + 1) << 3 | TC_PB_VARINT);
			to = tc_pb_varint(to + 1,
					  translate(type, i, tc_direct_number(direct, row)));
		} else if (tc_direct_is_in(direct, row) &&
			   (length = tc_direct_copy_name(to + 2, row->data + direct->offset)) !=
				   TC_NOT_PLAIN) {
			to[0] = (char)((i + 1) << 3 | TC_PB_BYTES);
			to[1] = (char)length;
			to += 2 + length;
		} else if (type->fields[i]) {
			put_field(tc_export_pause(out, to), type, i, row);
			TC_EXPORT_RESUME(to, out, room);
		}
	}
	tc_pb_end(tc_export_pause(out, to), start);
}

static void put_generic_value(struct tc_export_job *job, const struct tc_event_columns *columns,
			      const struct tc_event_column *column, const struct tc_row *row)
{
	struct tc_buf *out = &job->out;
	struct tc_datum value = tc_column_value(&job->reader, columns, column, row);
	size_t start;

	if (column->kind == TC_COLUMN_NUMBER) {
		tc_pb_number(out, column->is_signed ? FIELD_INT : FIELD_UINT, value.number);
	} else if (tc_column_is_text(column)) {
		tc_perfetto_put_text(out, FIELD_STRING, tc_datum_blob(value));
	} else {
		start = tc_pb_begin(out, FIELD_STRING);
		tc_column_put_array(out, column, value, ' ', column->is_signed);
		tc_pb_end(out, start);
	}
}

static void put_generic(struct tc_export_job *job, const struct tc_export_type *type,
			const struct tc_row *row)
{
	const struct tc_event_columns *columns = &type->columns;
	struct tc_buf *out = &job->out;
	size_t start = tc_pb_begin(out, EVENT_GENERIC);

	tc_perfetto_put_name(out, GENERIC_NAME, type->name);
	for (size_t i = 0; i < columns->count; i++) {
		size_t field = tc_pb_begin(out, GENERIC_FIELD);

		tc_perfetto_put_name(out, FIELD_NAME, columns->items[i].name);
		put_generic_value(job, columns, &columns->items[i], row);
		tc_pb_end(out, field);
	}
	tc_pb_end(out, start);
}

/* In Perfetto's message a work's function is a key to a table of names; ours is its address. */
static void intern_function(struct perfetto_job *job, const struct perfetto_type *type,
			    const struct tc_row *row)
{
	struct tc_event_column column = { .field = type->fields[WORK_FUNCTION],
					  .kind = TC_COLUMN_SYMBOL };
	struct tc_blob name = { 0 };
	size_t start;

	if (column.field)
		name = tc_datum_blob(
			tc_column_value(&job->base.reader, &type->base.columns, &column, row));
	if (!name.data)
		return;
	start = tc_pb_begin(&job->symbols, INTERNED_KERNEL_SYMBOLS);
	tc_pb_number(&job->symbols, SYMBOL_ID, tc_field_number(column.field, row->data, row->size));
	tc_perfetto_put_text(&job->symbols, SYMBOL_NAME, name);
	tc_pb_end(&job->symbols, start);
}

/* The message has a place for common_flags, but Perfetto 47 takes that for a second event. */
static inline size_t begin_event(struct tc_buf *out, uint64_t ts, int32_t pid)
{
	size_t event = tc_pb_begin(out, BUNDLE_EVENT);

	tc_pb_number(out, EVENT_TIMESTAMP, ts);
	tc_pb_number(out, EVENT_PID, (uint32_t)pid);
	return event;
}

static void put_row(struct perfetto_job *job, const struct perfetto_type *type,
		    const struct tc_row *row)
{
	struct tc_buf *out = &job->base.out;
	size_t event = begin_event(out, row->ts, row->pid);

	if (type->native && !(row->flags & ROW_GENERIC))
		put_native(out, type, type->native->message, row);
	else
		put_generic(&job->base, &type->base, row);
	tc_pb_end(out, event);
	if (type->role == ROLE_WORK)
		intern_function(job, type, row);
	if (row->flags & ROW_ALSO_WAKING) {
		event = begin_event(out, row->ts, row->pid);
		put_native(out, type, MESSAGE_WAKING, row);
		tc_pb_end(out, event);
	}
}

static void put_bundle(const struct tc_trace *trace, struct perfetto_job *job, uint32_t first)
{
	const struct tc_row *rows = job->base.batch->rows;
	struct tc_buf *out = &job->base.out;
	size_t packet = tc_perfetto_begin_packet(out, trace->sources[rows[first].source].input);
	size_t bundle = tc_pb_begin(out, PACKET_FTRACE_EVENTS);
	bool lost = false;

	job->symbols.len = 0;
	tc_pb_number(out, BUNDLE_CPU, rows[first].cpu);
	for (uint32_t next = first + 1; next; next = job->next_rows[next - 1]) {
		const struct perfetto_type *type = (const void *)job->base.types[next - 1];

		lost |= tc_export_lost(&rows[next - 1]) != 0;
		if (type->role != ROLE_CALL && !(rows[next - 1].flags & TC_ROW_HIDDEN))
			put_row(job, type, &rows[next - 1]);
	}
	if (lost)
		tc_pb_number(out, BUNDLE_LOST_EVENTS, 1);
	tc_pb_end(out, bundle);
	if (job->symbols.len) {
		tc_pb_tagged(out, PACKET_INTERNED_DATA, TC_PB_BYTES, job->symbols.len);
		tc_buf_add(out, job->symbols.data, job->symbols.len);
	}
	out->failed |= job->symbols.failed;
	tc_pb_end(out, packet);
}

void tc_perfetto_put_events(const struct tc_trace *trace, struct perfetto_job *job)
{
	const struct tc_batch *batch = job->base.batch;

	for (size_t i = batch->nr_rows; i-- > 0;) {
		const struct tc_row *row = &batch->rows[i];
		uint32_t *first =
			&job->first_rows[trace->sources[row->source].first_lane + row->cpu];

		job->next_rows[i] = *first;
		*first = i + 1;
	}
	for (size_t i = 0; i < batch->nr_rows; i++) {
		const struct tc_row *row = &batch->rows[i];
		uint32_t *first =
			&job->first_rows[trace->sources[row->source].first_lane + row->cpu];

		if (*first)
			put_bundle(trace, job, i);
		*first = 0;
	}
}

void tc_perfetto_put_marker(struct tc_buf *out, const struct tc_trace *trace,
			    const struct tc_row *row, struct tc_blob text)
{
	size_t packet = tc_perfetto_begin_packet(out, trace->sources[row->source].input);
	size_t bundle = tc_pb_begin(out, PACKET_FTRACE_EVENTS), event, message;

	tc_pb_number(out, BUNDLE_CPU, row->cpu);
	event = begin_event(out, row->ts, row->pid);
	message = tc_pb_begin(out, MESSAGE_PRINT);
	tc_perfetto_put_text(out, MARKER_TEXT + 1, text);
	tc_pb_end(out, message);
	tc_pb_end(out, event);
	tc_pb_end(out, bundle);
	tc_pb_end(out, packet);
}

void tc_perfetto_cancel_run(struct tc_buf *out, uint32_t input, uint32_t cpu,
			    const struct perfetto_run *run)
{
	enum { PREV_COMM = 1, PREV_PID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_PID };
	size_t packet = tc_perfetto_begin_packet(out, input);
	size_t bundle = tc_pb_begin(out, PACKET_FTRACE_EVENTS), event, message;

	tc_pb_number(out, BUNDLE_CPU, cpu);
	event = begin_event(out, run->start, run->pid);
	message = tc_pb_begin(out, MESSAGE_SWITCH);
	tc_perfetto_put_text(out, PREV_COMM,
			     (struct tc_blob){ run->comm, strnlen(run->comm, sizeof(run->comm)) });
	tc_pb_number(out, PREV_PID, run->pid);
	tc_pb_number(out, PREV_PRIO, run->prio);
	tc_pb_number(out, PREV_STATE, STATE_SLEEPING);
	tc_perfetto_put_name(out, NEXT_COMM, "swapper");
	tc_pb_number(out, NEXT_PID, 0);
	tc_pb_end(out, message);
	tc_pb_end(out, event);
	tc_pb_end(out, bundle);
	tc_pb_end(out, packet);
}
