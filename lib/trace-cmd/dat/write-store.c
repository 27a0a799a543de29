/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/write-store.h"

#include <errno.h>
#include <fcntl.h>

/* The most that is copied before its room in the scratch file is given back. */
#define MAX_RUN (16U << 20)
#define BOUNCE_SIZE (256U << 10)

static uint64_t cpu_key(size_t buffer, uint32_t cpu)
{
	return (uint64_t)buffer << 32 | cpu;
}

struct tc_error *tc_chunk_store_open(struct tc_chunk_store *store, const char *output)
{
	*store = (struct tc_chunk_store){ .output = output,
					  .name = tc_scratch_folder(output) ?: output };
	return tc_scratch_open(output, &store->scratch);
}

static void free_cpu(void *value)
{
	struct tc_stored_cpu *cpu = value;

	free(cpu->chunks);
	free(cpu);
}

void tc_chunk_store_close(struct tc_chunk_store *store)
{
	tc_auto_close(&store->scratch);
	tc_strings_free(&store->paths);
	tc_map_free(&store->cpus, free_cpu);
}

const struct tc_stored_cpu *tc_chunk_store_cpu(const struct tc_chunk_store *store, size_t buffer,
					       uint32_t cpu)
{
	static const struct tc_stored_cpu empty;
	const struct tc_stored_cpu *found = tc_map_get(&store->cpus, cpu_key(buffer, cpu));

	return found ? found : &empty;
}

static struct tc_error *push_chunk(struct tc_chunk_store *store, uint64_t key,
				   struct tc_stored_chunk chunk)
{
	struct tc_stored_cpu *cpu = tc_map_get(&store->cpus, key);

	if (!cpu) {
		TC_AUTO_FREE struct tc_stored_cpu *fresh = calloc(1, sizeof(*fresh));

		TC_TRY_ALLOC(fresh && tc_map_put(&store->cpus, key, fresh));
		cpu = TC_TAKE(fresh);
	}
	TC_TRY_ALLOC(TC_PUSH(cpu->chunks, cpu->nr_chunks));
	cpu->chunks[cpu->nr_chunks - 1] = chunk;
	cpu->length += chunk.length;
	cpu->size += chunk.size;
	return NULL;
}

struct tc_error *tc_chunk_store_add(struct tc_chunk_store *store, size_t buffer, uint32_t cpu,
				    struct tc_stored_chunk chunk, const void *data)
{
	chunk.file = 0;
	chunk.offset = store->scratch_size;
	TC_TRY(tc_scratch_hint(store->output, tc_pwrite_all(store->scratch, data, chunk.length,
							    chunk.offset, store->name)));
	store->scratch_size += chunk.length;
	return push_chunk(store, cpu_key(buffer, cpu), chunk);
}

struct tc_error *tc_chunk_store_adopt(struct tc_chunk_store *store, size_t buffer, uint32_t cpu,
				      struct tc_stored_chunk chunk, const char *path)
{
	struct tc_strings *paths = &store->paths;

	if (!paths->count || !tc_streq(paths->items[paths->count - 1], path))
		TC_TRY_ALLOC(tc_strings_add(paths, path));
	chunk.file = paths->count;
	return push_chunk(store, cpu_key(buffer, cpu), chunk);
}

void tc_chunk_store_rotate(struct tc_chunk_store *store, size_t buffer, uint32_t cpu)
{
	const struct tc_stored_cpu *stored = tc_chunk_store_cpu(store, buffer, cpu);
	struct tc_stored_chunk last = stored->chunks[stored->nr_chunks - 1];

	memmove(stored->chunks + 1, stored->chunks, (stored->nr_chunks - 1) * sizeof(last));
	stored->chunks[0] = last;
}

struct copy {
	const struct tc_outfile *out;
	uint32_t step, gap; /* through memory, `gap` zeros follow each `step` bytes */
	struct tc_buf bounce;
	bool through_memory;
	int fd;
	const char *name;
};

static struct tc_error *copy_run(struct copy *copy, uint64_t start, uint64_t length)
{
	off64_t from = (off64_t)start, end = (off64_t)(start + length);

	/* Whatever stops the kernel's copy, plain reads and writes get past it or explain it. */
	while (from < end && !copy->through_memory)
		copy->through_memory =
			copy_file_range(copy->fd, &from, copy->out->fd, NULL, end - from, 0) <= 0;
	while (from < end) {
		size_t n = TC_MIN((uint64_t)(end - from), copy->step);
		char *bytes = tc_buf_reserve(&copy->bounce, n + copy->gap);

		TC_TRY_ALLOC(bytes);
		TC_TRY(tc_pread_all(copy->fd, bytes, n, from, copy->name));
		memset(bytes + n, 0, copy->gap);
		TC_TRY(tc_write_all(copy->out->fd, bytes, n + copy->gap, copy->out->path));
		from += (off64_t)n;
	}
	return NULL;
}

/* Copies the chunks from `*next` on that lie in the same file, and advances `*next`. */
static struct tc_error *copy_from_file(struct tc_chunk_store *store, struct copy *copy,
				       const struct tc_stored_chunk **next,
				       const struct tc_stored_chunk *end)
{
	const struct tc_stored_chunk *chunk = *next;
	uint32_t file = chunk->file;
	TC_AUTO_CLOSE int adopted = -1;

	copy->name = file ? store->paths.items[file - 1] : store->name;
	if (file)
		adopted = open(copy->name, O_RDONLY | O_CLOEXEC);
	copy->fd = file ? adopted : store->scratch;
	if (copy->fd < 0)
		return tc_error_errno(errno, "%s", copy->name);
	while (chunk < end && chunk->file == file) {
		uint64_t start = chunk->offset, length = 0;

		for (; chunk < end && chunk->file == file && chunk->offset == start + length &&
		       length < MAX_RUN;
		     chunk++)
			length += chunk->length;
		TC_TRY(tc_context_check(copy->out->ctx));
		TC_TRY(copy_run(copy, start, length));
		/* So that the disk need not hold the data twice. It is fine if this fails. */
		if (!file && store->scratch_size > MAX_RUN)
			(void)!fallocate(store->scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
					 (off_t)start, (off_t)length);
	}
	*next = chunk;
	return NULL;
}

struct tc_error *tc_chunk_store_copy(struct tc_chunk_store *store, const struct tc_stored_cpu *cpu,
				     uint32_t page_size, uint32_t gap, const struct tc_outfile *out)
{
	struct copy copy = {
		.out = out,
		.step = gap ? page_size : BOUNCE_SIZE,
		.gap = gap,
		.through_memory = gap != 0,
	};
	const struct tc_stored_chunk *next = cpu->chunks;
	struct tc_error *err = NULL;

	while (!err && next && next < cpu->chunks + cpu->nr_chunks)
		err = copy_from_file(store, &copy, &next, cpu->chunks + cpu->nr_chunks);
	tc_buf_free(&copy.bounce);
	return err;
}
