/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A folder with a CSV file for each event type, and one for the losses if there are any. */
#include <inttypes.h>

#include "base/digits.h"
#include "base/escape.h"
#include "export/exporter.h"
#include "export/folder.h"
#include "stream/processes.h"

#define LOST_FILE "lost-events.csv"

struct csv_type {
	struct tc_export_type base;
	struct tc_folder_file *file; /* shared by the inputs that have the same columns */
	char *heading;
	bool has_tgid;
};

struct csv_exporter {
	struct tc_exporter base;
	struct tc_folder_file *losses;
};

static bool has_instances(const struct tc_trace *trace)
{
	return trace->nr_sources > trace->nr_files;
}

static inline bool may_be_formula(char first)
{
	return first == '=' || first == '+' || first == '-' || first == '@' || first == ' ';
}

static void put_text(struct tc_buf *out, struct tc_blob text)
{
	if (TC_UNLIKELY((text.size && may_be_formula(*(const char *)text.data)) ||
			!tc_export_put_plain(out, text)))
		tc_escape_csv(out, text.data, text.size);
}

static void put_name(struct tc_buf *out, const char *name)
{
	tc_buf_putc(out, ',');
	put_text(out, (struct tc_blob){ name, strlen(name) });
}

static void put_place_heading(struct tc_buf *out, const struct tc_trace *trace)
{
	tc_buf_printf(out, "common_ts,common_cpu%s%s", trace->nr_files > 1 ? ",common_input" : "",
		      has_instances(trace) ? ",common_instance" : "");
}

static TC_ALWAYS_INLINE void put_place(struct tc_buf *out, const struct tc_trace *trace,
				       const struct tc_row *row)
{
	char *to = tc_buf_reserve(out, 2 * TC_DIGITS_MAX);

	if (!to)
		return;
	to = TC_PUT_LITERAL(tc_put_long_number(to, row->ts), ",");
	out->len = tc_put_short_number(to, row->cpu) - out->data;
	if (trace->nr_files > 1)
		put_name(out, tc_file_name(trace->sources[row->source].file));
	if (has_instances(trace))
		put_name(out, trace->sources[row->source].buffer->name);
}

static struct tc_error *add_file(struct tc_exporter *e, struct csv_type *type)
{
	TC_AUTO_FREE char *name = tc_format("%s.csv", type->base.name);

	for (unsigned int n = 2;
	     name && (tc_folder_has(e->folder, name) || !strcasecmp(name, LOST_FILE)); n++) {
		free(name);
		name = tc_format("%s.%u.csv", type->base.name, n);
	}
	TC_TRY_ALLOC(name);
	TC_TRY(tc_folder_add(e->folder, name, &type->file));
	return tc_folder_write(e->folder, type->file, type->heading, strlen(type->heading));
}

static struct tc_error *csv_add_type(struct tc_exporter *e, struct tc_export_type *base)
{
	struct csv_type *type = (struct csv_type *)base;
	struct tc_buf heading = { 0 };

	put_place_heading(&heading, e->trace);
	tc_buf_puts(&heading, ",common_pid,common_comm,common_flags,common_preempt_count");
	for (size_t i = 0; i < base->columns.count; i++)
		put_name(&heading, base->columns.items[i].name);
	type->has_tgid = tc_processes_known(e->trace->sources[base->input].processes);
	tc_buf_puts(&heading, type->has_tgid ? ",common_tgid\n" : "\n");
	type->heading = tc_buf_take(&heading);
	TC_TRY_ALLOC(type->heading);
	for (size_t i = 0; i < base->index; i++) {
		const struct csv_type *other = (const struct csv_type *)e->types[i];

		if (tc_streq(other->base.name, base->name) &&
		    tc_streq(other->base.system, base->system) &&
		    tc_streq(other->heading, type->heading)) {
			type->file = other->file;
			return NULL;
		}
	}
	return add_file(e, type);
}

static __attribute__((noinline)) void put_value(struct tc_export_job *job,
						const struct tc_event_columns *columns,
						const struct tc_event_column *column,
						const struct tc_row *row)
{
	struct tc_datum value = tc_column_value(&job->reader, columns, column, row);
	struct tc_buf *out = &job->out;

	if (value.type == TC_DATUM_INT)
		tc_export_add_integer(out, value.number, column->is_signed);
	/* The brackets also keep "-1 2" from being a formula. */
	else if (value.type == TC_DATUM_BLOB)
		tc_column_put_array(out, column, value, ' ', column->is_signed);
	else
		put_text(out, tc_datum_blob(value));
}

/* Whether a name that was copied to `to` can stay as it is. */
static inline bool is_plain(const char *to, size_t length)
{
	return TC_LIKELY(length != TC_NOT_PLAIN && !may_be_formula(*to));
}

static inline void put_row(const struct tc_trace *trace, struct tc_export_job *job,
			   struct tc_direct_names *names, const struct csv_type *type,
			   const struct tc_row *row)
{
	const struct tc_event_columns *columns = &type->base.columns;
	const size_t count = columns->count,
		     room = TC_EXPORT_COMMON_ROOM + count * (1 + TC_DIGITS_MAX);
	int32_t tgid = type->has_tgid ? tc_trace_tgid(trace, row->source, row->pid) : TC_NO_PROCESS;
	struct tc_buf *out = &job->out;
	size_t length;
	char *to;

	put_place(out, trace, row);
	TC_EXPORT_RESUME(to, out, room);
	to = TC_PUT_LITERAL(tc_put_number(TC_PUT_LITERAL(to, ","), row->pid), ",");
	length = tc_direct_copy_comm(to, names, row);
	if (is_plain(to, length)) {
		to += length;
	} else {
		put_text(tc_export_pause(out, to),
			 (struct tc_blob){ row->comm, strlen(row->comm) });
		TC_EXPORT_RESUME(to, out, room);
	}
	to = tc_put_short_number(TC_PUT_LITERAL(to, ","), tc_export_flags(row));
	to = tc_put_short_number(TC_PUT_LITERAL(to, ","), tc_export_preempt_count(row));
	for (size_t i = 0; i < count; i++) {
		const struct tc_direct *direct = &type->base.direct[i];

		*to++ = ',';
		if (tc_direct_is_in(direct, row) && direct->mask) {
			to = tc_export_put_integer(to, (int64_t)tc_direct_number(direct, row),
						   columns->items[i].is_signed);
		} else if (tc_direct_is_in(direct, row) &&
			   is_plain(to,
				    length = tc_direct_copy_name(to, row->data + direct->offset))) {
			to += length;
		} else {
			tc_export_pause(out, to);
			put_value(job, columns, &columns->items[i], row);
			TC_EXPORT_RESUME(to, out, room);
		}
	}
	if (type->has_tgid)
		*to++ = ',';
	if (tgid != TC_NO_PROCESS)
		to = tc_put_number(to, tgid);
	tc_export_pause(out, TC_PUT_LITERAL(to, "\n"));
}

static void csv_format(const struct tc_exporter *e, struct tc_export_job *job)
{
	struct tc_direct_names names = { 0 };

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		put_row(e->trace, job, &names, (const struct csv_type *)job->types[i],
			&job->batch->rows[i]);
		job->ends[i] = job->out.len;
	}
}

static struct tc_error *write_loss(struct csv_exporter *csv, const struct tc_row *row)
{
	struct tc_exporter *e = &csv->base;
	TC_AUTO_BUF text = { 0 };

	if (!csv->losses) {
		TC_TRY(tc_folder_add(e->folder, LOST_FILE, &csv->losses));
		put_place_heading(&text, e->trace);
		tc_buf_puts(&text, ",lost\n");
	}
	put_place(&text, e->trace, row);
	tc_buf_printf(&text, ",%" PRId64 "\n", tc_export_lost(row));
	TC_TRY(tc_buf_error(&text));
	return tc_folder_write(e->folder, csv->losses, text.data, text.len);
}

static struct tc_error *csv_commit(struct tc_exporter *e, const struct tc_export_job *job)
{
	size_t start = 0, count = job->batch->nr_rows;

	for (size_t i = 0; i < count; i++) {
		const struct csv_type *type = (const struct csv_type *)job->types[i];

		if (TC_UNLIKELY(tc_export_lost(&job->batch->rows[i])))
			TC_TRY(write_loss((struct csv_exporter *)e, &job->batch->rows[i]));
		if (i + 1 < count && job->types[i + 1] == job->types[i])
			continue;
		TC_TRY(tc_folder_write(e->folder, type->file, job->out.data + start,
				       job->ends[i] - start));
		start = job->ends[i];
	}
	return NULL;
}

static void csv_release_type(struct tc_export_type *type)
{
	free(((struct csv_type *)type)->heading);
}

const struct tc_export_ops tc_export_csv = {
	.exporter_size = sizeof(struct csv_exporter),
	.type_size = sizeof(struct csv_type),
	.job_size = sizeof(struct tc_export_job),
	.makes_folder = true,
	.add_type = csv_add_type,
	.format = csv_format,
	.commit = csv_commit,
	.release_type = csv_release_type,
};
