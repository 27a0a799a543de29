/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrow's C stream interface. Each array owns its buffers, so it may outlive its stream. */
#include "api/arrow.h"

#include <errno.h>

#include "base/escape.h"

#define MAX_BUFFERS 3

static const char *const formats[] = {
	[TC_DATUM_INT] = "l",  [TC_DATUM_UINT] = "L", [TC_DATUM_REAL] = "g",
	[TC_DATUM_TEXT] = "u", [TC_DATUM_BLOB] = "z",
};

struct tc_error *tc_arrow_add_column(struct tc_arrow_source *source, const char *name,
				     enum tc_datum_type type)
{
	struct tc_arrow_column *column = TC_PUSH(source->columns, source->nr_columns);

	TC_TRY_ALLOC(column);
	*column = (struct tc_arrow_column){ .name = name, .type = type };
	return NULL;
}

void tc_arrow_source_free(struct tc_arrow_source *source)
{
	if (!source)
		return;
	for (size_t i = 0; i < source->nr_columns; i++) {
		tc_buf_free(&source->columns[i].values);
		tc_buf_free(&source->columns[i].ends);
		tc_buf_free(&source->columns[i].nulls);
	}
	free(source->columns);
	tc_error_free(source->err);
	source->free(source);
}

static void extend_nulls(struct tc_arrow_column *column, size_t nr_rows)
{
	tc_buf_fill(&column->nulls, 0, (nr_rows + 7) / 8 - column->nulls.len);
}

static void put_end(struct tc_arrow_column *column)
{
	uint32_t end = column->values.len;

	tc_buf_add(&column->ends, &end, sizeof(end));
}

void tc_arrow_put(struct tc_arrow_column *column, size_t row, struct tc_datum value)
{
	if (value.type == TC_DATUM_NULL) {
		value = (struct tc_datum){ .number = 0 };
		column->nr_nulls++;
		extend_nulls(column, row + 1);
		if (!column->nulls.failed)
			((uint8_t *)column->nulls.data)[row / 8] |= 1U << row % 8;
	}
	if (!tc_arrow_has_ends(column)) {
		tc_buf_add(&column->values, &value.number, sizeof(value.number));
		return;
	}
	if (value.type != TC_DATUM_NULL)
		tc_buf_add(&column->values, value.bytes, tc_datum_size(&value));
	put_end(column);
}

static bool is_ascii(const struct tc_buf *text)
{
	uint64_t seen = 0, word;
	size_t at = 0;

	for (; at + sizeof(word) <= text->len; at += sizeof(word)) {
		memcpy(&word, text->data + at, sizeof(word));
		seen |= word;
	}
	for (; at < text->len; at++)
		seen |= (uint8_t)text->data[at];
	return !(seen & UINT64_C(0x8080808080808080));
}

static void make_utf8(struct tc_arrow_column *column, size_t nr_rows)
{
	TC_AUTO_BUF raw = column->values;
	uint32_t *ends = (uint32_t *)column->ends.data, start = 0;

	column->values = (struct tc_buf){ 0 };
	for (size_t i = 1; i <= nr_rows; i++) {
		tc_escape_utf8(&column->values, raw.data + start, ends[i] - start);
		start = ends[i];
		ends[i] = column->values.len;
	}
}

/* A consumer may have moved a child away, and left it marked as released. */
static void release_array(struct ArrowArray *array)
{
	for (int64_t i = 0; i < array->n_children; i++) {
		if (array->children[i]->release)
			array->children[i]->release(array->children[i]);
		free(array->children[i]);
	}
	for (int64_t i = 0; i < array->n_buffers; i++)
		free((void *)array->buffers[i]);
	free(array->children);
	free(array->buffers);
	array->release = NULL;
}

static struct tc_error *start_array(struct ArrowArray *array, size_t nr_rows)
{
	*array = (struct ArrowArray){ .length = (int64_t)nr_rows, .release = release_array };
	TC_TRY_ALLOC(array->buffers = calloc(MAX_BUFFERS, sizeof(*array->buffers)));
	return NULL;
}

/* The next batch is likely to be of this one's size. */
static void move_buffer(struct tc_buf *from, struct ArrowArray *to, bool more)
{
	size_t size = from->len;

	to->buffers[to->n_buffers++] = from->data;
	*from = (struct tc_buf){ 0 };
	if (more && size)
		tc_buf_reserve(from, size + size / 4);
}

static struct tc_error *move_column(struct tc_arrow_column *column, size_t nr_rows, bool more,
				    struct ArrowArray *out)
{
	TC_TRY(start_array(out, nr_rows));
	TC_TRY(tc_buf_error(&column->values) ?: tc_buf_error(&column->ends));
	if (column->type == TC_DATUM_TEXT && !is_ascii(&column->values))
		make_utf8(column, nr_rows);
	if (column->values.len > INT32_MAX)
		return tc_error_new(TC_ELIMIT, "a value of %s is too large for Arrow",
				    column->name);
	/* Even a buffer without bytes needs an address. */
	tc_buf_reserve(&column->values, 1);
	if (column->nr_nulls)
		extend_nulls(column, nr_rows);
	TC_TRY(tc_buf_error(&column->values) ?: tc_buf_error(&column->nulls));
	for (size_t i = 0; i < column->nulls.len; i++)
		column->nulls.data[i] = (char)~column->nulls.data[i];
	out->null_count = (int64_t)column->nr_nulls;
	column->nr_nulls = 0;
	move_buffer(&column->nulls, out, false);
	if (tc_arrow_has_ends(column))
		move_buffer(&column->ends, out, more);
	move_buffer(&column->values, out, more);
	return NULL;
}

static bool is_full(const struct tc_arrow_source *source)
{
	size_t bytes = 0;

	for (size_t i = 0; i < source->nr_columns; i++)
		bytes += source->columns[i].values.len;
	return source->nr_rows >= TC_ARROW_BATCH_ROWS || bytes >= TC_ARROW_BATCH_BYTES;
}

static struct tc_error *make_batch(struct tc_arrow_source *source, struct ArrowArray *out)
{
	if (source->at_end)
		return NULL;
	source->nr_rows = 0;
	for (size_t i = 0; i < source->nr_columns; i++) {
		if (tc_arrow_has_ends(&source->columns[i]))
			put_end(&source->columns[i]);
	}
	while (!source->at_end && !is_full(source))
		TC_TRY(source->fill(source));
	if (!source->nr_rows)
		return NULL;
	TC_TRY(start_array(out, source->nr_rows));
	out->n_buffers = 1;
	TC_TRY_ALLOC(out->children = calloc(source->nr_columns + 1, sizeof(struct ArrowArray *)));
	for (size_t i = 0; i < source->nr_columns; i++) {
		TC_TRY_ALLOC(out->children[i] = calloc(1, sizeof(struct ArrowArray)));
		out->n_children++;
		TC_TRY(move_column(&source->columns[i], source->nr_rows, !source->at_end,
				   out->children[i]));
	}
	return NULL;
}

static int status_of(const struct tc_error *err)
{
	if (!err)
		return 0;
	return err->code == TC_ENOMEM ? ENOMEM : err->code == TC_EUSAGE ? EINVAL : EIO;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
	struct tc_arrow_source *source = stream->private_data;

	*out = (struct ArrowArray){ 0 };
	if (!source->err)
		source->err = make_batch(source, out);
	if (source->err && out->release)
		out->release(out);
	return status_of(source->err);
}

static void release_schema(struct ArrowSchema *schema)
{
	for (struct ArrowSchema **child = schema->children; child && *child; child++) {
		if ((*child)->release)
			(*child)->release(*child);
		free(*child);
	}
	free(schema->children);
	free(schema->private_data);
	schema->release = NULL;
}

static struct tc_error *make_schema(const struct tc_arrow_source *source, struct ArrowSchema *out)
{
	TC_TRY_ALLOC(out->children = calloc(source->nr_columns + 1, sizeof(struct ArrowSchema *)));
	for (size_t i = 0; i < source->nr_columns; i++) {
		const struct tc_arrow_column *column = &source->columns[i];
		TC_AUTO_BUF name = { 0 };
		struct ArrowSchema *child = calloc(1, sizeof(*child));

		TC_TRY_ALLOC(child);
		out->children[out->n_children++] = child;
		tc_escape_utf8(&name, column->name, strlen(column->name));
		*child = (struct ArrowSchema){ .format = formats[column->type],
					       .flags = ARROW_FLAG_NULLABLE,
					       .release = release_schema,
					       .private_data = tc_buf_take(&name) };
		TC_TRY_ALLOC(child->name = child->private_data);
	}
	return NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
	struct tc_arrow_source *source = stream->private_data;
	struct tc_error *err;

	*out = (struct ArrowSchema){ .format = "+s", .name = "", .release = release_schema };
	err = make_schema(source, out);
	if (!err)
		return 0;
	release_schema(out);
	source->err = tc_error_first(source->err, err);
	return status_of(source->err);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
	const struct tc_arrow_source *source = stream->private_data;

	return source->err ? tracecmd_error_message(tc_api_error(source->err)) : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
	tc_arrow_source_free(stream->private_data);
	stream->release = NULL;
}

void tc_arrow_export(struct tc_arrow_source *source, struct ArrowArrayStream *stream)
{
	*stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release_stream,
					     source };
}
