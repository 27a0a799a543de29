/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace with a section of checkpoints. Each is loaded whatever its checksum says, and the engine
 * reads on from it.
 */
#include <sys/mman.h>

#include "base/io.h"
#include "dat/index.h"
#include "spans/directory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct tc_error *read_on(struct tc_trace *trace, struct tc_blob checkpoint)
{
	struct tc_span_options options = { .kinds = TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1,
					   .paths = true,
					   .keep_broken_runs = true };
	const struct tc_span_batch *batch;
	TC_AUTO(tc_spans) *engine = NULL;

	TC_TRY(tc_spans_new(trace, &options, &engine));
	TC_TRY(tc_spans_restore(engine, checkpoint));
	do {
		TC_TRY(tc_spans_next(engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++) {
			if (!batch->spans[i].comm || !batch->spans[i].name)
				abort();
		}
	} while (batch);
	return NULL;
}

static struct tc_error *load_each(int fd, const uint8_t *data, size_t size)
{
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_directory) *d = NULL;
	uint64_t offset, length;
	int section;

	TC_TRY(tc_write_all(fd, data, size, "input"));
	lseek(fd, 0, SEEK_SET);
	TC_TRY(tc_file_open_fd(fd, "input", NULL, &input.file));
	TC_TRY(tc_trace_open(&input, 1, NULL, &trace));
	section = tc_file_open_checkpoints(trace->files[0], &offset, &length);
	d = section < 0 ? NULL : tc_directory_read(section, offset, length);
	for (size_t i = 1; d && i < d->nr_slices && offset + length <= size; i++)
		tc_error_free(read_on(trace, (struct tc_blob){ data + offset + d->slices[i].offset,
							       d->slices[i].size }));
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	tc_error_free(load_each(fd, data, size));
	return 0;
}
