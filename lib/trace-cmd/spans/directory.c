/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/directory.h"

#include <zlib.h>

#include "base/endian.h"
#include "base/io.h"
#include "dat/outline.h"
#include "spans/transfer.h"

#define MAGIC "TCSPANS1"
#define MAGIC_SIZE 8
#define TRAILER_SIZE (4 + 4 + MAGIC_SIZE)
#define LITTLE TC_HOST_BIG_ENDIAN /* whether to swap */
/* Checkpoints take one part in so many of the trace's bytes, at most. */
#define SHARE 100
/* And little of a pass's time: so many rows lie between two, and more for each byte saved. */
#define MIN_ROWS 16384
#define ROWS_PER_BYTE 2
#define MAX_SLICE_SIZE (10 * sizeof(struct tc_slice) / sizeof(uint64_t))

static bool quietly(struct tc_error *err)
{
	bool done = !err;

	tc_error_free(err);
	return done;
}

static uint32_t crc_of(const struct tc_buf *bytes)
{
	return crc32_z(0, (const Bytef *)bytes->data, bytes->len);
}

static void transfer_slice(struct tc_transfer *t, struct tc_slice *slice, uint64_t limit)
{
	TRANSFER_UP_TO(t, slice->offset, limit);
	TRANSFER_UP_TO(t, slice->size, limit - slice->offset);
	TRANSFER(t, slice->crc);
	TRANSFER(t, slice->first_row);
	TRANSFER(t, slice->first_ts);
	TRANSFER(t, slice->reached);
	for (size_t i = 0; i < TC_NR_SPAN_KINDS; i++) {
		uint64_t age = slice->reached - slice->earliest[i];

		slice->earliest[i] = slice->reached - TRANSFER(t, age);
	}
}

static void transfer_directory(struct tc_transfer *t, struct tc_directory *d, uint64_t limit)
{
	TRANSFER(t, d->key);
	TRANSFER(t, d->tracked);
	TRANSFER(t, d->shaping);
	TRANSFER(t, d->paths);
	TRANSFER_UP_TO(t, d->nr_slices, t->out ? 0 : (t->end - t->in) / TC_NR_SPAN_KINDS);
	d->slices = t->out ? d->slices : calloc(d->nr_slices + 1, sizeof(*d->slices));
	t->failed |= !d->slices || !d->nr_slices;
	for (size_t i = 0; i <= d->nr_slices && !t->failed; i++) {
		transfer_slice(t, &d->slices[i], limit);
		tc_transfer_require(t, i ? d->slices[i].first_row >= d->slices[i - 1].first_row :
					   !d->slices->first_row);
	}
}

static bool fetch(int fd, uint64_t offset, uint64_t size, uint64_t crc, struct tc_buf *out)
{
	if (size > TC_MAX_PART_SIZE || !tc_buf_reserve(out, size) ||
	    !quietly(tc_pread_all(fd, out->data, size, offset, "checkpoints")))
		return false;
	out->len = size;
	return crc_of(out) == crc;
}

struct tc_directory *tc_directory_read(int fd, uint64_t base, uint64_t size)
{
	TC_AUTO(tc_directory) *d = calloc(1, sizeof(*d));
	TC_AUTO_TRANSFER t = { 0 };
	uint8_t trailer[TRAILER_SIZE];
	TC_AUTO_BUF list = { 0 };
	uint32_t list_size;

	if (!d) {
		close(fd);
		return NULL;
	}
	*d = (struct tc_directory){ .fd = fd, .base = base };
	if (size < TRAILER_SIZE)
		return NULL;
	size -= TRAILER_SIZE;
	if (!quietly(tc_pread_all(fd, trailer, TRAILER_SIZE, base + size, "checkpoints")) ||
	    memcmp(trailer + 8, MAGIC, MAGIC_SIZE) != 0)
		return NULL;
	list_size = tc_load32(trailer, LITTLE);
	if (list_size > size ||
	    !fetch(fd, base + size - list_size, list_size, tc_load32(trailer + 4, LITTLE), &list))
		return NULL;
	t.in = (const uint8_t *)list.data;
	t.end = t.in + list.len;
	transfer_directory(&t, d, size - list_size);
	return t.failed ? NULL : TC_TAKE(d);
}

void tc_directory_free(struct tc_directory *directory)
{
	if (!directory)
		return;
	close(directory->fd);
	free(directory->path);
	free(directory->slices);
	free(directory);
}

bool tc_directory_fetch(const struct tc_directory *directory, size_t slice, struct tc_buf *out)
{
	const struct tc_slice *s = &directory->slices[slice];

	if (fetch(directory->fd, directory->base + s->offset, s->size, s->crc, out))
		return true;
	/* So that the next reader builds it anew. */
	if (directory->path)
		unlink(directory->path);
	return false;
}

static void write_bytes(struct tc_checkpointer *c, const struct tc_buf *bytes)
{
	c->failed =
		c->failed || bytes->failed ||
		!quietly(tc_write_all(c->directory->fd, bytes->data, bytes->len, "checkpoints"));
	c->size += bytes->len;
}

/* Ends the present slice, and begins one at `checkpoint`. */
static void add_slice(struct tc_spans *e, const struct tc_buf *checkpoint)
{
	struct tc_checkpointer *c = e->checkpointer;
	struct tc_directory *d = c->directory;
	struct tc_slice *slice = TC_PUSH(d->slices, d->nr_slices);

	c->failed |= !slice;
	if (!slice)
		return;
	for (size_t i = 0; i < TC_NR_SPAN_KINDS; i++) {
		if (slice > d->slices)
			slice[-1].earliest[i] = TC_MIN(e->earliest[i], c->earliest_row);
		e->earliest[i] = UINT64_MAX;
	}
	if (slice > d->slices)
		slice[-1].reached = e->reached;
	c->earliest_row = UINT64_MAX;
	*slice = (struct tc_slice){ c->size, checkpoint->len, crc_of(checkpoint), e->nr_rows,
				    .first_ts = UINT64_MAX };
	write_bytes(c, checkpoint);
}

struct tc_error *tc_checkpointer_start(struct tc_spans *e, int fd, uint64_t key)
{
	struct tc_checkpointer *c = calloc(1, sizeof(*c));
	struct tc_directory *d = c ? malloc(sizeof(*d)) : NULL;

	if (!d) {
		free(c);
		close(fd);
		return tc_error_nomem();
	}
	*d = (struct tc_directory){ fd, .key = key, .tracked = e->tracked,
				    .paths = e->options.paths };
	*c = (struct tc_checkpointer){ d, .next_row = MIN_ROWS };
	for (size_t i = 0; i < e->trace->nr_files; i++)
		c->trace_size += tc_file_outline(e->trace->files[i])->size;
	e->checkpointer = c;
	add_slice(e, &(struct tc_buf){ 0 });
	return NULL;
}

static void try_checkpoint(struct tc_spans *e)
{
	struct tc_checkpointer *c = e->checkpointer;
	uint64_t read = (uint64_t)(tc_ahead_place(e->stream).progress * (double)c->trace_size),
		 spent;
	TC_AUTO_BUF bytes = { 0 };
	TC_AUTO_TRANSFER t = { e, .out = &bytes };

	if (!e->options.dense_checkpoints && (e->nr_rows < c->next_row || read < c->next_byte))
		return;
	tc_transfer_state(&t);
	c->failed |= t.failed || !quietly(tc_ahead_tell(e->stream, &bytes));
	spent = c->size + bytes.len + (c->directory->nr_slices + 2) * MAX_SLICE_SIZE;
	c->next_row = e->nr_rows + TC_MAX(MIN_ROWS, ROWS_PER_BYTE * bytes.len);
	/* The state may be growing, so the next try waits until there is room to spare. */
	c->next_byte = (spent + bytes.len / 2) * SHARE;
	if (spent * SHARE > read && !e->options.dense_checkpoints)
		return;
	c->next_byte += bytes.len * SHARE;
	add_slice(e, &bytes);
}

void tc_checkpointer_see(struct tc_spans *e, const struct tc_batch *batch)
{
	const struct tc_row *row, *end = batch->rows + batch->nr_rows;
	struct tc_checkpointer *c = e->checkpointer;
	uint64_t earliest = c->earliest_row, reached = e->reached;
	struct tc_slice *slice;

	if (c->failed)
		return;
	slice = &c->directory->slices[c->directory->nr_slices - 1];
	for (row = batch->rows; row < end && slice->first_ts == UINT64_MAX; row++) {
		if (e->lanes[e->trace->sources[row->source].first_lane + row->cpu].cpu)
			slice->first_ts = row->ts;
	}
	for (row = batch->rows; row < end; row++) {
		earliest = TC_MIN(earliest, row->ts);
		reached = TC_MAX(reached, row->ts);
	}
	c->earliest_row = earliest;
	e->reached = reached;
	if (!tc_ahead_place(e->stream).at_end)
		try_checkpoint(e);
}

struct tc_directory *tc_checkpointer_finish(struct tc_spans *e)
{
	struct tc_checkpointer *c = e->checkpointer;
	struct tc_directory *d = c->directory;
	TC_AUTO_BUF bytes = { 0 };
	TC_AUTO_TRANSFER t = { e, .out = &bytes };
	uint32_t crc;

	tc_transfer_counts(&t);
	add_slice(e, &bytes);
	if (c->failed)
		return NULL;
	d->nr_slices--;
	d->shaping = e->counts.limit ? e->tracked : e->shaping;
	bytes.len = 0;
	transfer_directory(&t, d, UINT64_MAX);
	crc = crc_of(&bytes);
	tc_buf_number(&bytes, 4, bytes.len, LITTLE);
	tc_buf_number(&bytes, 4, crc, LITTLE);
	tc_buf_add(&bytes, MAGIC, MAGIC_SIZE);
	write_bytes(c, &bytes);
	return c->failed || t.failed ? NULL : TC_TAKE(c->directory);
}

void tc_checkpointer_free(struct tc_checkpointer *checkpointer)
{
	if (checkpointer)
		tc_directory_free(checkpointer->directory);
	free(checkpointer);
}
