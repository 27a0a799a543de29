/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* JSON Lines: one object for each event. */
#include "base/digits.h"
#include "base/escape.h"
#include "export/exporter.h"
#include "stream/processes.h"

#define ADD_LITERAL(out, text) tc_buf_add(out, text, sizeof(text) - 1)

/* The text that is the same in every line of a type. */
struct json_type {
	struct tc_export_type base;
	struct tc_piece **pieces; /* the members that name the event, and then each column's key */
};

struct json_exporter {
	struct tc_exporter base;
	struct tc_buf *origins; /* for each source, the members that name it */
};

static void put_member(struct tc_buf *out, const char *key, const char *value)
{
	tc_buf_printf(out, ",\"%s\":", key);
	tc_escape_json(out, value, strlen(value));
}

static struct tc_error *json_begin(struct tc_exporter *e)
{
	struct json_exporter *json = (struct json_exporter *)e;

	json->origins = calloc(e->trace->nr_sources + 1, sizeof(*json->origins));
	TC_TRY_ALLOC(json->origins);
	for (size_t i = 0; i < e->trace->nr_sources; i++) {
		const struct tc_source *source = &e->trace->sources[i];

		if (e->trace->nr_files > 1)
			put_member(&json->origins[i], "input", tc_file_name(source->file));
		if (*source->buffer->name)
			put_member(&json->origins[i], "instance", source->buffer->name);
		TC_TRY(tc_buf_error(&json->origins[i]));
	}
	return NULL;
}

static struct tc_error *json_add_type(struct tc_exporter *e TC_UNUSED, struct tc_export_type *base)
{
	struct json_type *type = (struct json_type *)base;
	const struct tc_event_columns *columns = &base->columns;
	TC_AUTO_BUF text = { 0 };

	type->pieces = calloc(columns->count + 1, sizeof(*type->pieces));
	TC_TRY_ALLOC(type->pieces);
	put_member(&text, "system", columns->event ? columns->event->system : base->system);
	put_member(&text, "event", columns->event ? columns->event->name : base->name);
	tc_buf_puts(&text, ",\"fields\":{");
	TC_TRY_ALLOC(type->pieces[0] = tc_piece_new(&text));
	for (size_t i = 0; i < columns->count; i++) {
		text.len = 0;
		tc_buf_printf(&text, "%s\"%s\":", i ? "," : "", columns->items[i].name);
		TC_TRY_ALLOC(type->pieces[i + 1] = tc_piece_new(&text));
	}
	return NULL;
}

static TC_ALWAYS_INLINE void put_text(struct tc_buf *out, struct tc_blob text)
{
	char *to = tc_buf_reserve(out, text.size + 2);

	if (TC_LIKELY(to && tc_export_copy_plain(to + 1, text))) {
		to[0] = to[text.size + 1] = '"';
		out->len += text.size + 2;
	} else {
		tc_escape_json(out, text.data, text.size);
	}
}

static void put_list(struct tc_buf *out, struct tc_blob text, char separator)
{
	const char *at = text.data, *end = at + text.size;

	tc_buf_putc(out, '[');
	while (at < end) {
		const char *stop = memchr(at, separator, end - at);

		put_text(out, (struct tc_blob){ at, (stop ? stop : end) - at });
		if (!stop)
			break;
		tc_buf_putc(out, ',');
		at = stop + 1;
	}
	tc_buf_putc(out, ']');
}

static inline void put_value(struct tc_export_job *job, const struct tc_piece *key,
			     const struct tc_event_columns *columns,
			     const struct tc_event_column *column, const struct tc_row *row)
{
	struct tc_buf *out = &job->out;
	char *to = tc_buf_reserve(out, key->length + TC_PIECE_BLOCK + TC_DIGITS_MAX);
	struct tc_datum value;

	if (TC_UNLIKELY(!to))
		return;
	to = tc_put_piece(to, key);
	if (tc_column_has_number(column, row)) {
		uint64_t number = tc_field_number(column->field, row->data, row->size);

		out->len =
			tc_export_put_integer(to, (int64_t)number, column->is_signed) - out->data;
		return;
	}
	out->len = to - out->data;
	value = tc_column_value(&job->reader, columns, column, row);
	if (value.type == TC_DATUM_NULL)
		ADD_LITERAL(out, "null");
	else if (value.type == TC_DATUM_BLOB)
		tc_column_put_array(out, column, value, ',', column->is_signed);
	else if (column->kind == TC_COLUMN_SYMBOLS)
		put_list(out, tc_datum_blob(value), column->separator);
	else
		put_text(out, tc_datum_blob(value));
}

static void put_common(struct tc_buf *out, const struct tc_row *row, int32_t tgid)
{
	char *to = tc_buf_reserve(out, 256);

	if (!to)
		return;
	to = tc_put_long_number(TC_PUT_LITERAL(to, "{\"ts\":"), row->ts);
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"cpu\":"), row->cpu);
	to = tc_put_number(TC_PUT_LITERAL(to, ",\"pid\":"), row->pid);
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"flags\":"), tc_export_flags(row));
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"preempt_count\":"),
				 tc_export_preempt_count(row));
	if (tc_export_lost(row))
		to = tc_put_sdec(TC_PUT_LITERAL(to, ",\"lost\":"), tc_export_lost(row));
	if (tgid != TC_NO_PROCESS)
		to = tc_put_number(TC_PUT_LITERAL(to, ",\"tgid\":"), tgid);
	out->len = TC_PUT_LITERAL(to, ",\"comm\":") - out->data;
	put_text(out, (struct tc_blob){ row->comm, strlen(row->comm) });
}

static void json_format(const struct tc_exporter *e, struct tc_export_job *job)
{
	const struct tc_buf *origins = ((const struct json_exporter *)e)->origins;
	struct tc_buf *out = &job->out;

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		const struct json_type *type = (const struct json_type *)job->types[i];
		const struct tc_event_columns *columns = &type->base.columns;
		const struct tc_row *row = &job->batch->rows[i];

		put_common(out, row, tc_trace_tgid(e->trace, row->source, row->pid));
		tc_buf_add(out, origins[row->source].data, origins[row->source].len);
		tc_buf_add(out, type->pieces[0]->text, type->pieces[0]->length);
		for (size_t j = 0; j < columns->count; j++)
			put_value(job, type->pieces[j + 1], columns, &columns->items[j], row);
		ADD_LITERAL(out, "}}\n");
	}
}

static void json_release_type(struct tc_export_type *base)
{
	struct json_type *type = (struct json_type *)base;

	for (size_t i = 0; type->pieces && i <= base->columns.count; i++)
		free(type->pieces[i]);
	free(type->pieces);
}

static void json_release(struct tc_exporter *e)
{
	struct json_exporter *json = (struct json_exporter *)e;

	for (size_t i = 0; json->origins && i < e->trace->nr_sources; i++)
		tc_buf_free(&json->origins[i]);
	free(json->origins);
}

const struct tc_export_ops tc_export_json = {
	.exporter_size = sizeof(struct json_exporter),
	.type_size = sizeof(struct json_type),
	.job_size = sizeof(struct tc_export_job),
	.begin = json_begin,
	.add_type = json_add_type,
	.format = json_format,
	.release_type = json_release_type,
	.release = json_release,
};
