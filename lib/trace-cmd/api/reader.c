/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rows in batches, from a stream. */
#include "api/events.h"
#include "api/selection.h"

struct tracecmd_reader {
	struct tc_api_file *file;
	struct tc_api_selection selection;
	enum tc_naming naming;
	struct tc_stream *stream; /* NULL after a seek that failed, or a cancelled read */
	struct tc_batch *batch;
	size_t delivered; /* rows of the batch */
};

TC_DEFINE_AUTO(tracecmd_reader, tracecmd_reader_free)

static void end_stream(struct tracecmd_reader *reader)
{
	tc_batch_auto(&reader->batch);
	tc_stream_auto(&reader->stream);
	reader->batch = NULL;
	reader->stream = NULL;
}

static struct tc_error *start_stream(struct tracecmd_reader *reader)
{
	struct tc_stream_options options = tc_api_stream_options(&reader->selection);

	options.naming = reader->naming;
	return tc_stream_new(reader->file->trace, &options, &reader->stream);
}

/* `reader` starts zeroed, and is to be released even on failure. */
static struct tc_error *reader_init(struct tracecmd_reader *reader, struct tracecmd_input *handle,
				    const struct tracecmd_selection *selection,
				    enum tc_naming naming)
{
	reader->file = tc_api_file_get(handle->file);
	reader->naming = naming;
	TC_TRY(tc_api_selection_import(handle, selection, &reader->selection));
	return start_stream(reader);
}

static void reader_release(struct tracecmd_reader *reader)
{
	end_stream(reader);
	tc_api_selection_free(&reader->selection);
	tc_api_file_put(reader->file);
}

struct tracecmd_error *tracecmd_reader_new(struct tracecmd_input *handle,
					   const struct tracecmd_selection *selection,
					   struct tracecmd_reader **reader)
{
	TC_AUTO(tracecmd_reader) *made = NULL;

	TC_API_REQUIRE(handle && reader);
	*reader = NULL;
	made = calloc(1, sizeof(*made));
	TC_API_TRY(made ? reader_init(made, handle, selection, TC_NAMING_SAVED) : tc_error_nomem());
	*reader = TC_TAKE(made);
	return NULL;
}

void tracecmd_reader_free(struct tracecmd_reader *reader)
{
	if (reader)
		reader_release(reader);
	free(reader);
}

static struct tc_error *next_batch(struct tracecmd_reader *reader)
{
	struct tc_error *err;

	tc_batch_auto(&reader->batch);
	reader->batch = NULL;
	reader->delivered = 0;
	if (!reader->stream)
		return tc_error_new(
			TC_EUSAGE,
			"the reader has no position, since a seek failed or a read was cancelled");
	err = tc_stream_next(reader->stream, &reader->batch);
	/* To go on would skip the rows that were dropped. */
	if (err && err->code == TC_ECANCELLED)
		end_stream(reader);
	return err;
}

struct tracecmd_error *tracecmd_reader_read(struct tracecmd_reader *reader,
					    struct tracecmd_row *rows, size_t row_size,
					    size_t capacity, size_t *count)
{
	const struct tc_row *next;
	size_t n;

	TC_API_REQUIRE(reader && rows && capacity && count);
	*count = 0;
	TC_API_REQUIRE(row_size >= TC_API_MIN_ROW_SIZE);
	if (!reader->batch || reader->delivered == reader->batch->nr_rows)
		TC_API_TRY(next_batch(reader));
	if (!reader->batch)
		return NULL;

	next = reader->batch->rows + reader->delivered;
	n = TC_MIN(capacity, reader->batch->nr_rows - reader->delivered);
	for (size_t i = 0; i < n; i++)
		tc_api_export_row((char *)rows + i * row_size, row_size, &next[i]);
	reader->delivered += n;
	*count = n;
	return NULL;
}

struct tracecmd_error *tracecmd_reader_seek(struct tracecmd_reader *reader, uint64_t ts)
{
	TC_API_REQUIRE(reader);
	end_stream(reader);
	tc_api_selection_start_at(&reader->selection, ts);
	return tc_api_error(start_stream(reader));
}

struct tracecmd_error *tracecmd_input_count(struct tracecmd_input *handle,
					    const struct tracecmd_selection *selection,
					    struct tracecmd_counts *counts)
{
	__attribute__((cleanup(reader_release))) struct tracecmd_reader reader = { 0 };
	struct tracecmd_counts sums = { 0 };

	TC_API_REQUIRE(handle && counts);
	TC_API_TRY(reader_init(&reader, handle, selection, TC_NAMING_NONE));
	for (;;) {
		TC_API_TRY(next_batch(&reader));
		if (!reader.batch)
			break;
		sums.events += reader.batch->nr_rows;
		for (size_t i = 0; i < reader.batch->nr_rows; i++) {
			int64_t lost = reader.batch->rows[i].lost;

			sums.lost += TC_MAX(lost, 0);
			sums.uncounted_losses += lost < 0;
		}
	}
	return tc_api_error(tc_api_export(counts, &sums, sizeof(sums), "tracecmd_counts"));
}
