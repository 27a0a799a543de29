/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/input.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "codec/wrapper.h"
#include "dat/file.h"

#define SNIFF_SIZE 512
#define COPY_SIZE (256U << 10)
#define WINDOW_SIZE (64U << 10)
#define TEMPORARY "the temporary copy"

static bool looks_like_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ' ' && (!bytes[i] || !strchr("\t\n\r\f\033", bytes[i])))
			return false;
	}
	return true;
}

bool tc_is_core(const void *start, size_t size)
{
	static const char compressed[] = "KDUMP   ";
	const uint8_t *bytes = start;

	if (size < EI_NIDENT + sizeof(uint16_t))
		return false;
	if (memcmp(bytes, ELFMAG, SELFMAG) == 0)
		return tc_load16(bytes + EI_NIDENT,
				 (bytes[EI_DATA] == ELFDATA2MSB) != TC_HOST_BIG_ENDIAN) == ET_CORE;
	return memcmp(bytes, compressed, strlen(compressed)) == 0 ||
	       memcmp(bytes, TC_FLAT_CORE_MAGIC, sizeof(TC_FLAT_CORE_MAGIC)) == 0;
}

struct tc_error *tc_input_check_start(const void *start, size_t size)
{
	if (!size)
		return tc_error_new(TC_EFORMAT, "the file is empty");
	if (memcmp(start, TC_FILE_MAGIC, TC_MIN(size, TC_FILE_MAGIC_LENGTH)) == 0)
		return NULL;
	if (size >= 8 && (memcmp(start, "PERFILE2", 8) == 0 || memcmp(start, "2ELIFREP", 8) == 0))
		return tc_error_hint(tc_error_new(TC_EFORMAT,
						  "not a trace.dat file, but perf data"),
				     "run 'trace-cmd import' on it to make one");
	if (tc_is_core(start, size))
		return tc_error_hint(tc_error_new(TC_EFORMAT, "not a trace.dat file, but a core"),
				     "run 'trace-cmd import' on it to make one");
	if (looks_like_text(start, TC_MIN(size, SNIFF_SIZE)))
		return tc_error_hint(
			tc_error_new(TC_EFORMAT, "not a trace.dat file, but text"),
			"if it is a text trace, run 'trace-cmd import' on it to make one");
	return tc_error_hint(
		tc_error_new(TC_EFORMAT, "not a trace.dat file: it does not start as one does"),
		"if it is a text trace or a console log, run 'trace-cmd import' on it");
}

static struct tc_error *check_size(uint64_t size)
{
	if (size > TC_MAX_FILE_SIZE)
		return tc_error_new(TC_ELIMIT, "the file is larger than the limit of 1 TiB");
	return NULL;
}

/* A read-only system has no place for the copy but memory. */
static struct tc_error *open_temporary(int *fd)
{
	tc_error_free(tc_scratch_open(NULL, fd));
	if (*fd < 0)
		*fd = memfd_create("trace.dat", MFD_CLOEXEC);
	return *fd < 0 ? tc_error_errno(errno, "cannot make " TEMPORARY) : NULL;
}

static struct tc_error *append_to_copy(struct tc_input *in, const void *block, size_t size)
{
	if (!in->size) {
		TC_TRY(tc_input_check_start(block, size));
		TC_TRY(open_temporary(&in->fd));
	}
	in->size += size;
	TC_TRY(check_size(in->size));
	return tc_error_hint(tc_write_all(in->fd, block, size, TEMPORARY),
			     "TMPDIR names the folder for it");
}

static struct tc_error *copy_stream(struct tc_input *in, int fd, const struct tc_context *ctx)
{
	TC_AUTO(tc_unwrapper) *source = NULL;
	TC_AUTO_FREE uint8_t *block = malloc(COPY_SIZE);
	size_t got;

	TC_TRY_ALLOC(block);
	TC_TRY(tc_unwrapper_new(fd, ctx, &source));
	do {
		in->flaw = tc_unwrapper_read(source, block, COPY_SIZE, &got);
		if (in->flaw && (in->flaw->code != TC_ECORRUPT || !(in->size + got)))
			return TC_TAKE(in->flaw);
		TC_TRY(append_to_copy(in, block, got));
	} while (got == COPY_SIZE && !in->flaw);
	return NULL;
}

/* Whether it is a core, or a wrapper around one. */
static bool holds_core(int fd, const uint8_t *start, size_t size, const struct tc_context *ctx)
{
	TC_AUTO(tc_unwrapper) *source = NULL;
	TC_AUTO(tc_error) *err = NULL;
	uint8_t inner[SNIFF_SIZE];
	size_t got = 0;

	if (!tc_is_wrapped(start, size))
		return tc_is_core(start, size);
	lseek(fd, 0, SEEK_SET);
	err = tc_unwrapper_new(fd, ctx, &source);
	if (!err)
		err = tc_unwrapper_read(source, inner, sizeof(inner), &got);
	return tc_is_core(inner, got);
}

static struct tc_error *open_core(struct tc_input *in, int fd, const struct tc_context *ctx)
{
	struct stat status;

	lseek(fd, 0, SEEK_SET);
	TC_TRY(ctx->import_core(fd, ctx, &in->fd));
	if (fstat(in->fd, &status) < 0)
		return tc_error_errno(errno, "cannot read " TEMPORARY);
	in->size = status.st_size;
	return NULL;
}

struct tc_error *tc_input_open(struct tc_input *in, int fd, const struct tc_context *ctx)
{
	uint8_t start[SNIFF_SIZE];
	struct stat status;
	ssize_t got;

	*in = (struct tc_input){ .fd = -1 };
	if (fstat(fd, &status) < 0)
		return tc_error_errno(errno, "cannot read");
	if (S_ISDIR(status.st_mode))
		return tc_error_errno(EISDIR, "cannot read");
	/* Files in /proc and the like claim to be empty. */
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return copy_stream(in, fd, ctx);
	got = pread(fd, start, sizeof(start), 0);
	if (got < 0)
		return tc_error_errno(errno, "cannot read");
	if (ctx && ctx->import_core && holds_core(fd, start, got, ctx))
		return open_core(in, fd, ctx);
	if (tc_is_wrapped(start, got)) {
		lseek(fd, 0, SEEK_SET);
		return copy_stream(in, fd, ctx);
	}
	TC_TRY(tc_input_check_start(start, got));
	in->size = status.st_size;
	in->modified = status.st_mtim;
	in->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return in->fd < 0 ? tc_error_errno(errno, "cannot read") : check_size(in->size);
}

struct tc_error *tc_input_from_memory(struct tc_input *in, const void *data, size_t size)
{
	*in = (struct tc_input){ .fd = -1, .size = size };
	TC_TRY(tc_input_check_start(data, size));
	in->memory = malloc(size);
	TC_TRY_ALLOC(in->memory);
	memcpy(in->memory, data, size);
	return NULL;
}

void tc_input_close(struct tc_input *in)
{
	tc_auto_close(&in->fd);
	free(in->memory);
	tc_error_free(in->flaw);
	*in = (struct tc_input){ .fd = -1 };
}

struct tc_error *tc_input_read(const struct tc_input *in, uint64_t offset, void *to, size_t size)
{
	struct tc_error *err;

	if (size > tc_input_left(in, offset))
		return tc_error_new(TC_ECORRUPT, "the file is cut short at %#" PRIx64, in->size);
	if (!size)
		return NULL;
	if (in->memory) {
		memcpy(to, in->memory + offset, size);
		return NULL;
	}
	err = tc_pread_all(in->fd, to, size, offset, "the file");
	if (!err || err->code != TC_ECORRUPT)
		return err;
	tc_error_free(err);
	return tc_error_new(TC_ECORRUPT, "the file was truncated while it was read");
}

bool tc_input_has_changed(const struct tc_input *in)
{
	struct stat now;

	return in->modified.tv_sec && fstat(in->fd, &now) == 0 &&
	       ((uint64_t)now.st_size < in->size || now.st_mtim.tv_sec != in->modified.tv_sec ||
		now.st_mtim.tv_nsec != in->modified.tv_nsec);
}

void tc_window_free(struct tc_window *w)
{
	tc_error_free(TC_TAKE(w->c.err));
	tc_buf_free(&w->bytes);
}

void tc_window_seek(struct tc_window *w, uint64_t offset)
{
	if (offset >= w->c.base && offset - w->c.base <= w->c.size) {
		w->c.pos = offset - w->c.base;
		return;
	}
	w->c.base = offset;
	w->c.pos = w->c.size = 0;
}

struct tc_cursor *tc_window_need(struct tc_window *w, size_t n)
{
	uint64_t offset = tc_window_offset(w), left;
	size_t size;
	char *to;

	if (!w->input || w->c.err)
		return &w->c;
	left = tc_input_left(w->input, offset);
	if (tc_cursor_left(&w->c) >= TC_MIN(n, left) && w->c.data)
		return &w->c;
	size = TC_MIN(TC_MAX(n, WINDOW_SIZE), left);
	to = tc_buf_reserve(&w->bytes, size);
	w->c.err = to ? tc_input_read(w->input, offset, to, size) : tc_error_nomem();
	w->c.data = (const uint8_t *)to;
	w->c.base = offset;
	w->c.pos = 0;
	w->c.size = w->c.err ? 0 : size;
	return &w->c;
}

bool tc_window_check(struct tc_window *w, uint64_t n, const char *what)
{
	uint64_t offset = tc_window_offset(w);
	uint64_t left = w->input ? tc_input_left(w->input, offset) : tc_cursor_left(&w->c);

	if (n > left)
		tc_cursor_fail(&w->c,
			       "%s: need %" PRIu64 " bytes at %#" PRIx64 ", have %" PRIu64 "%s",
			       what, n, offset, left,
			       w->input ? ": the file is cut short or corrupt" : "");
	else if (n > TC_MAX_PART_SIZE && !w->c.err)
		w->c.err = tc_error_new(TC_ELIMIT, "%s: %" PRIu64 " bytes, but the limit is %u",
					what, n, TC_MAX_PART_SIZE);
	return !w->c.err;
}

const void *tc_window_take(struct tc_window *w, uint64_t n, const char *what)
{
	return tc_window_check(w, n, what) ? tc_cursor_take(tc_window_need(w, n), n, what) : NULL;
}

uint64_t tc_window_number(struct tc_window *w, size_t size, const char *what)
{
	const void *bytes = tc_window_take(w, size, what);

	return bytes ? tc_load(bytes, size, w->c.swap) : 0;
}

const char *tc_window_str(struct tc_window *w, const char *what)
{
	struct tc_cursor *c = tc_window_need(w, PATH_MAX);
	size_t left = tc_cursor_left(c);

	if (!c->err && left < PATH_MAX && (!left || !memchr(c->data + c->pos, 0, left)))
		tc_window_check(w, left + 1, what);
	return tc_cursor_str(c, what);
}

struct tc_error *tc_window_error(struct tc_window *w)
{
	return TC_TAKE(w->c.err);
}
