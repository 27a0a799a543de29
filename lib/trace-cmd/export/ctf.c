/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * CTF 1.8: for each input a folder with its metadata, and a stream for each CPU of each buffer.
 * Numbers are little-endian and packed. ctf-metadata.c describes the bytes that are written here.
 */
#include <inttypes.h>

#include "base/escape.h"
#include "export/ctf-metadata.h"
#include "export/folder.h"

#define SWAP TC_HOST_BIG_ENDIAN
#define MAGIC 0xc1fc1fc1
#define PACKET_SIZE ((size_t)256 << 10)
/* With very many CPUs packets are smaller, so that all open ones fit in this. */
#define PACKET_BUDGET ((size_t)16 << 20)
#define EVENT_TS_OFFSET 4
/* Readers count nanoseconds in signed numbers, and keep the largest for themselves. */
#define MAX_TS ((uint64_t)INT64_MAX - 1024)

struct ctf_stream {
	struct tc_folder_file *file;
	const struct tc_source *source;
	uint32_t cpu;
	struct tc_buf events; /* of the open packet */
	uint64_t begin, end; /* its times */
	uint64_t discarded; /* since the start */
};

struct ctf_exporter {
	struct tc_exporter base;
	struct ctf_stream *streams; /* by lane */
	size_t packet_size;
	uint64_t moved; /* events whose time had to change */
};

static struct tc_error *ctf_begin(struct tc_exporter *e)
{
	struct ctf_exporter *ctf = (struct ctf_exporter *)e;

	ctf->streams = calloc(e->trace->nr_lanes + 1, sizeof(*ctf->streams));
	TC_TRY_ALLOC(ctf->streams);
	ctf->packet_size = TC_MIN(PACKET_SIZE, PACKET_BUDGET / (e->trace->nr_lanes + 1));
	return NULL;
}

/* It needs room for eight bytes. */
static inline char *store(char *to, size_t width, uint64_t v)
{
	tc_store64(to, v, SWAP);
	return to + width;
}

static inline void put_number(struct tc_buf *out, size_t width, uint64_t v)
{
	char *to = tc_buf_reserve(out, 8);

	if (to)
		tc_export_pause(out, store(to, width, v));
}

static void put_text(struct tc_buf *out, struct tc_blob text)
{
	if (TC_UNLIKELY(!tc_export_put_plain(out, text)))
		tc_escape_utf8(out, text.data, text.size);
	tc_buf_putc(out, '\0');
}

static void put_array(struct tc_buf *out, const struct tc_event_column *column,
		      struct tc_datum array)
{
	size_t count = array.size / column->width;
	size_t fixed = tc_ctf_fixed_length(column);

	if (!fixed)
		put_number(out, 4, count);
	for (size_t i = 0; i < (fixed ? fixed : count); i++)
		put_number(out, column->width, i < count ? tc_column_element(column, array, i) : 0);
}

static __attribute__((noinline)) void put_value(struct tc_export_job *job,
						const struct tc_event_columns *columns,
						const struct tc_event_column *column,
						const struct tc_row *row)
{
	struct tc_datum value = tc_column_value(&job->reader, columns, column, row);

	if (column->kind == TC_COLUMN_NUMBER)
		put_number(&job->out, column->width, value.number);
	else if (tc_column_is_text(column))
		put_text(&job->out, tc_datum_blob(value));
	else
		put_array(&job->out, column, value);
}

static inline void put_row(struct tc_export_job *job, struct tc_direct_names *names,
			   const struct tc_export_type *type, const struct tc_row *row)
{
	const struct tc_event_columns *columns = &type->columns;
	const size_t count = columns->count,
		     room = TC_EXPORT_COMMON_ROOM + count * TC_DIRECT_NAME_SIZE;
	struct tc_buf *out = &job->out;
	size_t length;
	char *to;

	TC_EXPORT_RESUME(to, out, room);
	to = store(store(store(to, 4, type->index), 8, row->ts), 4, row->pid);
	length = tc_direct_copy_comm(to, names, row);
	if (TC_LIKELY(length != TC_NOT_PLAIN)) {
		to += length + 1;
	} else {
		put_text(tc_export_pause(out, to),
			 (struct tc_blob){ row->comm, strlen(row->comm) });
		TC_EXPORT_RESUME(to, out, room);
	}
	to = store(store(to, 1, tc_export_flags(row)), 1, tc_export_preempt_count(row));
	for (size_t i = 0; i < count; i++) {
		const struct tc_direct *direct = &type->direct[i];

		if (tc_direct_is_in(direct, row) && direct->mask) {
			to = store(to, columns->items[i].width, tc_direct_number(direct, row));
		} else if (tc_direct_is_in(direct, row) &&
			   (length = tc_direct_copy_name(to, row->data + direct->offset)) !=
				   TC_NOT_PLAIN) {
			to += length + 1;
		} else {
			tc_export_pause(out, to);
			put_value(job, columns, &columns->items[i], row);
			TC_EXPORT_RESUME(to, out, room);
		}
	}
	tc_export_pause(out, to);
}

static void ctf_format(const struct tc_exporter *e TC_UNUSED, struct tc_export_job *job)
{
	struct tc_direct_names names = { 0 };

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		put_row(job, &names, job->types[i], &job->batch->rows[i]);
		job->ends[i] = job->out.len;
	}
}

/* Writes the open packet, even an empty one. The next begins where it ended. */
static struct tc_error *close_packet(struct tc_exporter *e, struct ctf_stream *stream)
{
	const struct tc_source *source = stream->source;
	TC_AUTO_BUF header = { 0 };
	size_t sizes_at;

	put_number(&header, 4, MAGIC);
	put_number(&header, 4, 0);
	put_number(&header, 8, source->first_lane + stream->cpu);
	put_number(&header, 8, stream->begin);
	put_number(&header, 8, stream->end);
	sizes_at = header.len;
	tc_buf_fill(&header, 0, 16);
	put_number(&header, 8, stream->discarded);
	put_number(&header, 4, stream->cpu);
	if (tc_file_meta(source->file)->nr_buffers > 1)
		put_text(&header,
			 (struct tc_blob){ source->buffer->name, strlen(source->buffer->name) });
	TC_TRY_ALLOC(!header.failed && !stream->events.failed);
	/* The size of the contents and that of the packet, in bits. */
	for (size_t at = sizes_at; at < sizes_at + 16; at += 8)
		tc_store64(header.data + at, 8 * (header.len + stream->events.len), SWAP);
	TC_TRY(tc_folder_write(e->folder, stream->file, header.data, header.len));
	TC_TRY(tc_folder_write(e->folder, stream->file, stream->events.data, stream->events.len));
	stream->events.len = 0;
	stream->begin = stream->end;
	return NULL;
}

/* Several inputs get a folder each. */
static struct tc_error *add_file(struct tc_exporter *e, uint32_t input, const char *name,
				 struct tc_folder_file **out)
{
	TC_AUTO_FREE char *path =
		e->trace->nr_files > 1 ? tc_format("input%u/%s", input + 1, name) : strdup(name);

	TC_TRY_ALLOC(path);
	return tc_folder_add(e->folder, path, out);
}

static struct tc_error *open_stream(struct tc_exporter *e, struct ctf_stream *stream,
				    const struct tc_row *row)
{
	char name[48];

	stream->source = &e->trace->sources[row->source];
	stream->cpu = row->cpu;
	stream->begin = stream->end = TC_MIN(row->ts, MAX_TS);
	snprintf(name, sizeof(name), "channel%u_%u", stream->source->buffer_index, row->cpu);
	return add_file(e, stream->source->input, name, &stream->file);
}

/*
 * A reader sees a loss as a rise in the count between the ends of two packets, so the gap gets an
 * empty packet of its own. CTF has no way to say that a count is unknown.
 */
static struct tc_error *add_loss(struct tc_exporter *e, struct ctf_stream *stream, uint64_t until,
				 int64_t count)
{
	TC_TRY(close_packet(e, stream));
	stream->end = until;
	stream->discarded += count > 0 ? count : 1;
	return close_packet(e, stream);
}

static struct tc_error *ctf_commit(struct tc_exporter *e, const struct tc_export_job *job)
{
	struct ctf_exporter *ctf = (struct ctf_exporter *)e;

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		const struct tc_row *row = &job->batch->rows[i];
		struct ctf_stream *stream =
			&ctf->streams[e->trace->sources[row->source].first_lane + row->cpu];
		struct tc_blob event = tc_export_row_bytes(job, i);
		uint64_t ts = TC_MIN(TC_MAX(row->ts, stream->end), MAX_TS);

		if (TC_UNLIKELY(!stream->file))
			TC_TRY(open_stream(e, stream, row));
		if (TC_UNLIKELY(tc_export_lost(row)))
			TC_TRY(add_loss(e, stream, ts, tc_export_lost(row)));
		if (TC_UNLIKELY(ts != row->ts)) {
			tc_store64((char *)event.data + EVENT_TS_OFFSET, ts, SWAP);
			ctf->moved++;
		}
		tc_buf_add(&stream->events, event.data, event.size);
		stream->end = ts;
		if (stream->events.len >= ctf->packet_size)
			TC_TRY(close_packet(e, stream));
	}
	return NULL;
}

static struct tc_error *ctf_finish(struct tc_exporter *e)
{
	struct ctf_exporter *ctf = (struct ctf_exporter *)e;

	for (size_t i = 0; i < e->trace->nr_lanes; i++) {
		if (ctf->streams[i].events.len || ctf->streams[i].events.failed)
			TC_TRY(close_packet(e, &ctf->streams[i]));
	}
	for (size_t input = 0; input < e->trace->nr_files; input++) {
		TC_AUTO_BUF text = { 0 };
		struct tc_folder_file *file;

		TC_TRY(tc_ctf_metadata(e, input, &text));
		TC_TRY(add_file(e, input, "metadata", &file));
		TC_TRY(tc_folder_write(e->folder, file, text.data, text.len));
	}
	if (ctf->moved)
		tc_log(e->options->ctx, TC_LOG_WARNING,
		       "%" PRIu64 " events had a time that goes back or is out of range, which CTF "
		       "does not allow: each got the nearest one that it does",
		       ctf->moved);
	return NULL;
}

static void ctf_release(struct tc_exporter *e)
{
	struct ctf_exporter *ctf = (struct ctf_exporter *)e;

	for (size_t i = 0; ctf->streams && i < e->trace->nr_lanes; i++)
		tc_buf_free(&ctf->streams[i].events);
	free(ctf->streams);
}

const struct tc_export_ops tc_export_ctf = {
	.exporter_size = sizeof(struct ctf_exporter),
	.type_size = sizeof(struct tc_export_type),
	.job_size = sizeof(struct tc_export_job),
	.makes_folder = true,
	.begin = ctf_begin,
	.format = ctf_format,
	.commit = ctf_commit,
	.finish = ctf_finish,
	.release = ctf_release,
};
