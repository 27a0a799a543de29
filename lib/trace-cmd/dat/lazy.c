/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads blocks of metadata. The large ones wait until they are wanted, as most never are. */
#include "dat/file-private.h"

static struct tc_error *reserve(struct tc_buf *out, uint64_t size, char **to)
{
	if (size > TC_MAX_PART_SIZE - TC_MIN(out->len, TC_MAX_PART_SIZE))
		return tc_error_new(TC_ELIMIT, "%" PRIu64 " bytes, but the limit is %u",
				    out->len + size, TC_MAX_PART_SIZE);
	/* Faulting in the symbols page by page would be a quarter of a small report's time. */
	if (!out->data && (out->data = tc_alloc_large(size + 1)))
		out->cap = size + 1;
	*to = tc_buf_reserve(out, size);
	TC_TRY_ALLOC(*to);
	return NULL;
}

static struct tc_error *read_sizes(const struct tc_file *file, uint64_t offset,
				   uint32_t *stored_size, uint32_t *size)
{
	uint8_t header[TC_CHUNK_HEADER_BYTES];

	TC_TRY(tc_input_read(&file->input, offset, header, sizeof(header)));
	*stored_size = tc_load32(header, file->swap);
	*size = tc_load32(header + 4, file->swap);
	return NULL;
}

bool tc_file_frame_sizes(const struct tc_file *file, const struct tc_outline_section *section,
			 uint32_t *stored_size, uint32_t *size)
{
	TC_AUTO(tc_error) *err = NULL;

	if (!(section->flags & TC_SECTION_IS_COMPRESSED) || section->id == TC_OPTION_BUFFER ||
	    section->id == TC_OPTION_BUFFER_TEXT)
		return false;
	err = read_sizes(file, section->offset + TC_SECTION_HEADER_BYTES, stored_size, size);
	return !err;
}

/* Reads the frame at `*offset`, which must lie before `end`, and moves past it. */
static struct tc_error *read_frame(struct tc_file *file, uint64_t *offset, uint64_t end,
				   struct tc_buf *out, struct tc_observer *observer)
{
	uint64_t frame = *offset + TC_CHUNK_HEADER_BYTES;
	uint32_t stored_size = 0, size = 0;
	char *to = NULL;

	TC_TRY(read_sizes(file, *offset, &stored_size, &size));
	*offset = frame + stored_size;
	if (*offset > end)
		return tc_error_new(TC_ECORRUPT, "the frame at %#" PRIx64 " runs past its section",
				    frame);
	if (!stored_size && !size)
		return NULL;
	TC_TRY(reserve(out, size, &to));
	TC_TRY(tc_file_expand(file, frame, stored_size, to, size, observer));
	out->len += size;
	return NULL;
}

static struct tc_error *read_stored(struct tc_file *file, enum tc_storage storage, uint64_t offset,
				    uint64_t size, struct tc_buf *out, struct tc_observer *observer)
{
	uint64_t left = tc_input_left(&file->input, offset);
	uint8_t count[4];
	char *to = NULL;

	if (storage == TC_STORED_PLAIN) {
		TC_TRY(reserve(out, TC_MIN(size, left), &to));
		TC_TRY(tc_input_read(&file->input, offset, to, TC_MIN(size, left)));
		out->len += TC_MIN(size, left);
		return size > left ? tc_input_read(&file->input, file->input.size, count, 1) : NULL;
	}
	if (storage == TC_STORED_FRAME)
		return read_frame(file, &offset, offset + TC_MIN(size, TC_MAX_FILE_SIZE), out,
				  observer);
	TC_TRY(tc_input_read(&file->input, offset, count, sizeof(count)));
	offset += sizeof(count);
	for (uint32_t i = tc_load32(count, file->swap); i; i--)
		TC_TRY(read_frame(file, &offset, UINT64_MAX, out, NULL));
	return NULL;
}

struct tc_error *tc_file_read_stored(struct tc_file *file, enum tc_storage storage, uint64_t offset,
				     uint64_t size, struct tc_buf *out)
{
	return read_stored(file, storage, offset, size, out, NULL);
}

struct tc_error *tc_file_read_section(struct tc_file *file,
				      const struct tc_outline_section *section, struct tc_buf *out)
{
	bool compressed = section->flags & TC_SECTION_IS_COMPRESSED;

	return tc_file_read_stored(file, compressed ? TC_STORED_FRAME : TC_STORED_PLAIN,
				   section->offset + TC_SECTION_HEADER_BYTES, section->size, out);
}

/* Passes on the contents of a block, without the length that comes before them. */
struct unprefixer {
	struct tc_observer base, *next;
	unsigned int prefix;
	bool swap;
};

static void show_contents(struct tc_observer *base, struct tc_blob so_far)
{
	const struct unprefixer *u = TC_CONTAINER_OF(base, struct unprefixer, base);
	size_t size = so_far.size - TC_MIN(so_far.size, u->prefix);

	if (size && u->prefix)
		size = TC_MIN(size, tc_load(so_far.data, u->prefix, u->swap));
	u->next->see(u->next, (struct tc_blob){ (const char *)so_far.data + u->prefix, size });
}

static struct tc_error *load_lazy(struct tc_file *file, struct tc_lazy *lazy,
				  struct tc_observer *observer)
{
	struct unprefixer unprefixer = { { show_contents }, observer, lazy->prefix, file->swap };
	struct tc_buf *bytes = &lazy->bytes;
	struct tc_error *err = read_stored(file, lazy->storage, lazy->offset, lazy->size, bytes,
					   observer ? &unprefixer.base : NULL);
	uint64_t size;

	if (!bytes->data && !lazy->prefix)
		return err;
	if (!bytes->data || bytes->len < lazy->prefix)
		return err ? err : tc_error_new(TC_ECORRUPT, "its length is missing");
	size = bytes->len - lazy->prefix;
	if (lazy->prefix) {
		uint64_t claimed = tc_load(bytes->data, lazy->prefix, file->swap);

		if (claimed > size && !err)
			err = tc_error_new(TC_ECORRUPT,
					   "it claims %" PRIu64 " bytes, but has %" PRIu64, claimed,
					   size);
		size = TC_MIN(size, claimed);
	}
	/* A buffer always has room for one more byte. */
	bytes->data[lazy->prefix + size] = '\0';
	lazy->contents = (struct tc_blob){ bytes->data + lazy->prefix, size };
	return err;
}

static struct tc_blob get_lazy(struct tc_file *file, struct tc_lazy *lazy, pthread_mutex_t *lock,
			       const char *what, struct tc_observer *observer)
{
	pthread_mutex_lock(lock);
	if (lazy->pending) {
		TC_AUTO(tc_error) *err = load_lazy(file, lazy, observer);

		if (err)
			tc_file_note(file, NULL, "%s: %s", what, err->text);
		lazy->pending = false;
	}
	pthread_mutex_unlock(lock);
	return lazy->contents.data ? lazy->contents : (struct tc_blob){ "", 0 };
}

struct tc_blob tc_file_part_shown(void *context, enum tc_part part, struct tc_observer *observer)
{
	struct tc_file *file = context;

	if (file->meta->parts[part].data)
		return file->meta->parts[part];
	return get_lazy(file, &file->parts[part], &file->part_locks[part], tc_part_name(part),
			observer);
}

struct tc_blob tc_file_part(struct tc_file *file, enum tc_part part)
{
	return tc_file_part_shown(file, part, NULL);
}

struct tc_blob tc_file_latency_text(struct tc_file *file, size_t buffer)
{
	if (buffer < file->nr_buffers)
		return get_lazy(file, &file->buffers[buffer].latency, &file->latency_lock,
				"the latency text", NULL);
	if (buffer < file->meta->nr_buffers && file->meta->buffers[buffer].latency_text.data)
		return file->meta->buffers[buffer].latency_text;
	return (struct tc_blob){ "", 0 };
}
