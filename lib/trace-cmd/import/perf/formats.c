/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/perf/formats.h"

#include "dat/input.h"

static struct tc_blob take_block(struct tc_cursor *c, size_t length_size, const char *what)
{
	uint64_t size = length_size == 4 ? tc_cursor_u32(c, what) : tc_cursor_u64(c, what);
	const void *data = tc_cursor_take(c, size, what);

	return (struct tc_blob){ data, data ? size : 0 };
}

static struct tc_error *take_system(struct tc_cursor *c, const char *system,
				    struct tc_perf_formats *out)
{
	for (uint32_t left = tc_cursor_u32(c, "the number of formats"); left && !c->err; left--) {
		struct tc_format_text *format = TC_PUSH(out->formats, out->nr_formats);

		TC_TRY_ALLOC(format);
		*format = (struct tc_format_text){ system, take_block(c, 8, "a format") };
	}
	return NULL;
}

/* The header gives the size of perf's own long; the page's `commit` has the kernel's. */
static uint8_t kernel_long_size(struct tc_blob header_page, uint8_t fallback)
{
	static const char narrow[] = "commit;\toffset:8;\tsize:4;";

	if (!header_page.size)
		return fallback == 4 ? 4 : 8;
	return memmem(header_page.data, header_page.size, narrow, sizeof(narrow) - 1) ? 4 : 8;
}

/* It is laid out like the start of a version 6 trace.dat, which perf and trace-cmd began with. */
static struct tc_error *take_all(struct tc_cursor *c, struct tc_perf_formats *out)
{
	const void *magic = tc_cursor_take(c, TC_FILE_MAGIC_LENGTH, "the magic number");
	const char *version = tc_cursor_str(c, "the version");
	uint8_t long_size;

	if (magic && memcmp(magic, TC_FILE_MAGIC, TC_FILE_MAGIC_LENGTH) != 0)
		tc_cursor_fail(c, "they do not start with the magic number");
	out->layout.big_endian = tc_cursor_u8(c, "the byte order");
	c->swap = tc_layout_swap(&out->layout);
	long_size = tc_cursor_u8(c, "the size of a long");
	tc_cursor_u32(c, "the page size");
	tc_cursor_str(c, "header_page");
	out->layout.long_size = kernel_long_size(take_block(c, 8, "header_page"), long_size);
	tc_cursor_str(c, "header_event");
	take_block(c, 8, "header_event");
	TC_TRY(take_system(c, "ftrace", out));
	for (uint32_t left = tc_cursor_u32(c, "the number of systems"); left && !c->err; left--)
		TC_TRY(take_system(c, tc_cursor_str(c, "a system's name"), out));
	out->kallsyms = take_block(c, 4, "kallsyms");
	out->printk = take_block(c, 4, "the printk formats");
	if (!tc_streq(version, "0.5"))
		out->cmdlines = take_block(c, 8, "the names of tasks");
	return NULL;
}

struct tc_error *tc_perf_formats_parse(struct tc_blob data, struct tc_perf_formats *out)
{
	struct tc_cursor c = { .data = data.data, .size = data.size };
	struct tc_error *err = take_all(&c, out);

	return tc_error_wrap(tc_error_first(c.err, err), "its event formats");
}
