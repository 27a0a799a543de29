/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A folder with a CSV file for each event type, and one for the losses if there are any. */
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

static TC_ALWAYS_INLINE void put_text(struct tc_buf *out, struct tc_blob text)
{
	char first = text.size ? *(const char *)text.data : 'a';
	bool may_be_formula = first == '=' || first == '+' || first == '-' || first == '@' ||
			      first == ' ';

	tc_buf_putc(out, ',');
	if (TC_UNLIKELY(may_be_formula || !tc_export_put_plain(out, text)))
		tc_escape_csv(out, text.data, text.size);
}

static void put_name(struct tc_buf *out, const char *name)
{
	put_text(out, (struct tc_blob){ name, strlen(name) });
}

static void put_place_heading(struct tc_buf *out, const struct tc_trace *trace)
{
	tc_buf_printf(out, "common_ts,common_cpu%s%s", trace->nr_files > 1 ? ",common_input" : "",
		      has_instances(trace) ? ",common_instance" : "");
}

static inline void put_place(struct tc_buf *out, const struct tc_trace *trace,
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

static TC_ALWAYS_INLINE void put_number(struct tc_buf *out, uint64_t v, bool is_signed)
{
	char *to = tc_buf_reserve(out, 1 + TC_DIGITS_MAX);

	if (!to)
		return;
	*to++ = ',';
	out->len = tc_export_put_integer(to, (int64_t)v, is_signed) - out->data;
}

static inline void put_value(struct tc_export_job *job, const struct tc_event_columns *columns,
			     const struct tc_event_column *column, const struct tc_row *row)
{
	struct tc_buf *out = &job->out;
	struct tc_datum value;

	if (tc_column_has_number(column, row)) {
		put_number(out, tc_field_number(column->field, row->data, row->size),
			   column->is_signed);
		return;
	}
	value = tc_column_value(&job->reader, columns, column, row);
	if (value.type == TC_DATUM_BLOB) {
		/* The brackets also keep "-1 2" from being a formula. */
		tc_buf_putc(out, ',');
		tc_column_put_array(out, column, value, ' ', column->is_signed);
	} else {
		put_text(out, tc_datum_blob(value));
	}
}

static inline void put_flags(struct tc_buf *out, const struct tc_row *row)
{
	char *to = tc_buf_reserve(out, 2 * TC_DIGITS_MAX);

	if (!to)
		return;
	to = tc_put_short_number(TC_PUT_LITERAL(to, ","), tc_export_flags(row));
	to = tc_put_short_number(TC_PUT_LITERAL(to, ","), tc_export_preempt_count(row));
	out->len = to - out->data;
}

static void put_tgid(struct tc_buf *out, int32_t tgid)
{
	if (tgid == TC_NO_PROCESS)
		tc_buf_putc(out, ',');
	else
		put_number(out, tgid, true);
}

static void csv_format(const struct tc_exporter *e, struct tc_export_job *job)
{
	struct tc_buf *out = &job->out;

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		const struct tc_event_columns *columns = &job->types[i]->columns;
		const struct tc_row *row = &job->batch->rows[i];

		put_place(out, e->trace, row);
		put_number(out, row->pid, true);
		put_name(out, row->comm);
		put_flags(out, row);
		for (size_t j = 0; j < columns->count; j++)
			put_value(job, columns, &columns->items[j], row);
		if (((const struct csv_type *)job->types[i])->has_tgid)
			put_tgid(out, tc_trace_tgid(e->trace, row->source, row->pid));
		tc_buf_putc(out, '\n');
		job->ends[i] = out->len;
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
	put_number(&text, tc_export_lost(row), true);
	tc_buf_putc(&text, '\n');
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
