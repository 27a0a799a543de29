/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/vmcore/memory.h"

#include <inttypes.h>
#include <libkdumpfile/kdumpfile.h>

#include "base/io.h"
#include "base/shared-library.h"

#define FUNCTIONS(X)                                                                               \
	X(kdump_new)                                                                               \
	X(kdump_free)                                                                              \
	X(kdump_get_err)                                                                           \
	X(kdump_open_fdset)                                                                        \
	X(kdump_get_attr)                                                                          \
	X(kdump_set_attr)                                                                          \
	X(kdump_read)                                                                              \
	X(kdump_vmcoreinfo_line)
TC_SHARED_LIBRARY(kdump, "libkdumpfile.so." TC_KDUMPFILE_ABI, "libkdumpfile" TC_KDUMPFILE_ABI,
		  FUNCTIONS)

#define FLAT_HEADER_SIZE 4096U
#define FLAT_END UINT64_MAX
#define MAX_FLAT_OFFSET (UINT64_C(1) << 47)
#define COPY_SIZE ((size_t)256 << 10)
#define MAX_PAGE_SIZE (256U << 10)

struct kdump_memory {
	struct tc_memory base;
	kdump_ctx_t *dump;
	int laid_out; /* the copy of a flattened core, or -1 */
};

static struct tc_error *copy_range(const struct tc_input *input, uint64_t from, uint64_t size,
				   int fd, uint64_t to, char *block)
{
	for (uint64_t done = 0; done < size; done += COPY_SIZE) {
		size_t count = TC_MIN(size - done, COPY_SIZE);

		TC_TRY(tc_input_read(input, from + done, block, count));
		TC_TRY(tc_pwrite_all(fd, block, count, to + done, "a temporary file"));
	}
	return NULL;
}

/* After its header, the file has pieces of the real one, each behind its offset and its size. */
static struct tc_error *lay_out(const struct tc_input *input, const struct tc_context *ctx, int fd)
{
	TC_AUTO_FREE char *block = malloc(COPY_SIZE);
	uint8_t head[16];

	TC_TRY_ALLOC(block);
	for (uint64_t at = FLAT_HEADER_SIZE; tc_input_left(input, at) >= sizeof(head);) {
		uint64_t offset, size;

		TC_TRY(tc_context_check(ctx));
		TC_TRY(tc_input_read(input, at, head, sizeof(head)));
		at += sizeof(head);
		offset = tc_load64(head, !TC_HOST_BIG_ENDIAN);
		size = TC_MIN(tc_load64(head + 8, !TC_HOST_BIG_ENDIAN), tc_input_left(input, at));
		/* Whatever lay past a damaged piece is then missed where it is needed. */
		if (offset == FLAT_END || offset > MAX_FLAT_OFFSET || !size)
			break;
		TC_TRY(copy_range(input, at, size, fd, offset, block));
		at += size;
	}
	return NULL;
}

static uint64_t attribute(struct kdump_memory *memory, const char *key)
{
	kdump_attr_t value;

	return kdump.kdump_get_attr(memory->dump, key, &value) == KDUMP_OK ? value.val.number : 0;
}

static struct tc_error *open_dump(struct kdump_memory *memory, int fd)
{
	/* A mapped file that is cut short gives a signal, and its pages count as our memory. */
	const kdump_attr_t unmapped = { KDUMP_NUMBER, { .number = KDUMP_MMAP_NEVER } };
	const kdump_attr_t linux_rules = { KDUMP_STRING, { .string = "linux" } };
	uint64_t long_size, page_size;

	memory->dump = kdump.kdump_new();
	TC_TRY_ALLOC(memory->dump);
	if (kdump.kdump_set_attr(memory->dump, KDUMP_ATTR_FILE_MMAP_POLICY, &unmapped) ||
	    kdump.kdump_open_fdset(memory->dump, 1, &fd) ||
	    kdump.kdump_set_attr(memory->dump, KDUMP_ATTR_OSTYPE, &linux_rules))
		return tc_error_new(TC_ECORRUPT, "cannot read the core's headers: %s",
				    kdump.kdump_get_err(memory->dump));
	long_size = attribute(memory, KDUMP_ATTR_PTR_SIZE);
	page_size = attribute(memory, KDUMP_ATTR_PAGE_SIZE);
	if ((long_size != 4 && long_size != 8) || page_size < 4096 || page_size > MAX_PAGE_SIZE ||
	    page_size & (page_size - 1))
		return tc_error_new(TC_ECORRUPT,
				    "the core claims pointers of %" PRIu64
				    " bytes and pages of %" PRIu64,
				    long_size, page_size);
	memory->base.layout = (struct tc_layout){
		.big_endian = attribute(memory, KDUMP_ATTR_BYTE_ORDER) == KDUMP_BIG_ENDIAN,
		.long_size = long_size,
		.page_size = page_size,
	};
	return NULL;
}

struct tc_error *tc_memory_open(const struct tc_input *input, const char *output,
				const struct tc_context *ctx, struct tc_memory **out)
{
	char start[sizeof(TC_FLAT_CORE_MAGIC)];
	struct kdump_memory *memory;

	TC_TRY(tc_error_wrap(kdump_load(), "cannot read a crash core"));
	memory = calloc(1, sizeof(*memory));
	TC_TRY_ALLOC(memory);
	*out = &memory->base;
	memory->laid_out = -1;
	TC_TRY(tc_input_read(input, 0, start, sizeof(start)));
	if (memcmp(start, TC_FLAT_CORE_MAGIC, sizeof(start)) != 0)
		return open_dump(memory, input->fd);
	TC_TRY(tc_scratch_open(output, &memory->laid_out));
	TC_TRY(lay_out(input, ctx, memory->laid_out));
	return open_dump(memory, memory->laid_out);
}

void tc_memory_close(struct tc_memory *base)
{
	struct kdump_memory *memory = (struct kdump_memory *)base;

	if (!memory)
		return;
	if (memory->dump)
		kdump.kdump_free(memory->dump);
	tc_auto_close(&memory->laid_out);
	free(memory);
}

char *tc_memory_info(struct tc_memory *base, const char *key)
{
	struct kdump_memory *memory = (struct kdump_memory *)base;
	char *value = NULL;

	return kdump.kdump_vmcoreinfo_line(memory->dump, key, &value) == KDUMP_OK ? value : NULL;
}

static const char *fault_of(kdump_status status)
{
	switch (status) {
	case KDUMP_ERR_NODATA:
		return "is not in the core";
	case KDUMP_ERR_EOF:
		return "lies past the end of the core";
	case KDUMP_ERR_ADDRXLAT:
		return "is not mapped";
	case KDUMP_ERR_CORRUPT:
		return "is damaged in the core";
	default:
		return "cannot be read";
	}
}

size_t tc_memory_read(struct tc_memory *base, uint64_t address, void *to, size_t size)
{
	struct kdump_memory *memory = (struct kdump_memory *)base;

	base->fault = fault_of(kdump.kdump_read(memory->dump, KDUMP_KVADDR, address, to, &size));
	return size;
}
