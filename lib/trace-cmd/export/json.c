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
	size_t room; /* for a line whose columns are all direct */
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
	type->room = TC_EXPORT_COMMON_ROOM + text.len;
	for (size_t i = 0; i < columns->count; i++) {
		text.len = 0;
		tc_buf_printf(&text, "%s\"%s\":", i ? "," : "", columns->items[i].name);
		TC_TRY_ALLOC(type->pieces[i + 1] = tc_piece_new(&text));
		type->room += text.len + TC_DIGITS_MAX;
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

static __attribute__((noinline)) void put_value(struct tc_export_job *job,
						const struct tc_event_columns *columns,
						const struct tc_event_column *column,
						const struct tc_row *row)
{
	struct tc_datum value = tc_column_value(&job->reader, columns, column, row);
	struct tc_buf *out = &job->out;

	if (value.type == TC_DATUM_NULL)
		ADD_LITERAL(out, "null");
	else if (column->kind == TC_COLUMN_NUMBER)
		tc_export_add_integer(out, value.number, column->is_signed);
	else if (value.type == TC_DATUM_BLOB)
		tc_column_put_array(out, column, value, ',', column->is_signed);
	else if (column->kind == TC_COLUMN_SYMBOLS)
		put_list(out, tc_datum_blob(value), column->separator);
	else
		put_text(out, tc_datum_blob(value));
}

static inline char *put_common(char *to, const struct tc_row *row, int32_t tgid)
{
	to = tc_put_long_number(TC_PUT_LITERAL(to, "{\"ts\":"), row->ts);
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"cpu\":"), row->cpu);
	to = tc_put_number(TC_PUT_LITERAL(to, ",\"pid\":"), row->pid);
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"flags\":"), tc_export_flags(row));
	to = tc_put_short_number(TC_PUT_LITERAL(to, ",\"preempt_count\":"),
				 tc_export_preempt_count(row));
	if (TC_UNLIKELY(tc_export_lost(row)))
		to = tc_put_sdec(TC_PUT_LITERAL(to, ",\"lost\":"), tc_export_lost(row));
	if (tgid != TC_NO_PROCESS)
		to = tc_put_number(TC_PUT_LITERAL(to, ",\"tgid\":"), tgid);
	return TC_PUT_LITERAL(to, ",\"comm\":");
}

/* Around a name that was copied to one past `to`. */
static inline char *put_quotes(char *to, size_t length)
{
	to[0] = to[length + 1] = '"';
	return to + length + 2;
}

static inline void put_row(const struct json_exporter *json, struct tc_export_job *job,
			   struct tc_direct_names *names, const struct json_type *type,
			   const struct tc_row *row)
{
	const struct tc_event_columns *columns = &type->base.columns;
	const struct tc_buf *origin = &json->origins[row->source];
	struct tc_buf *out = &job->out;
	size_t length;
	char *to;

	TC_EXPORT_RESUME(to, out, type->room);
	to = put_common(to, row, tc_trace_tgid(json->base.trace, row->source, row->pid));
	length = tc_direct_copy_comm(to + 1, names, row);
	if (TC_LIKELY(length != TC_NOT_PLAIN && !origin->len)) {
		to = put_quotes(to, length);
	} else {
		put_text(tc_export_pause(out, to),
			 (struct tc_blob){ row->comm, strlen(row->comm) });
		tc_buf_add(out, origin->data, origin->len);
		TC_EXPORT_RESUME(to, out, type->room);
	}
	to = tc_put_piece(to, type->pieces[0]);
	for (size_t i = 0, count = columns->count; i < count; i++) {
		const struct tc_direct *direct = &type->base.direct[i];

		to = tc_put_piece(to, type->pieces[i + 1]);
		if (tc_direct_is_in(direct, row) && direct->mask) {
			to = tc_export_put_integer(to, (int64_t)tc_direct_number(direct, row),
						   columns->items[i].is_signed);
		} else if (tc_direct_is_in(direct, row) &&
			   (length = tc_direct_copy_name(to + 1, row->data + direct->offset)) !=
				   TC_NOT_PLAIN) {
			to = put_quotes(to, length);
		} else {
			tc_export_pause(out, to);
			put_value(job, columns, &columns->items[i], row);
			TC_EXPORT_RESUME(to, out, type->room);
		}
	}
	tc_export_pause(out, TC_PUT_LITERAL(to, "}}\n"));
}

static void json_format(const struct tc_exporter *e, struct tc_export_job *job)
{
	struct tc_direct_names names = { 0 };

	for (size_t i = 0; i < job->batch->nr_rows; i++)
		put_row((const struct json_exporter *)e, job, &names,
			(const struct json_type *)job->types[i], &job->batch->rows[i]);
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
