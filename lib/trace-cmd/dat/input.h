/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The bytes of a trace file, at any offset. They are read, not mapped: memory use then does not
 * grow with the file, and a file that shrinks meanwhile is an error instead of a signal.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

#define TC_FILE_MAGIC "\x17\x08\x44tracing"
#define TC_FILE_MAGIC_LENGTH 10
#define TC_FLAT_CORE_MAGIC "makedumpfile"

struct tc_input {
	int fd; /* or -1 */
	uint8_t *memory; /* instead of a descriptor */
	uint64_t size;
	struct tc_error *flaw; /* why a wrapper could not be undone to its end, or NULL */
	struct timespec modified; /* when it was opened; 0 for a copy */
};

/*
 * A pipe, or data in a gzip, xz or zstd wrapper, is first copied to a nameless temporary file.
 * So is the trace in a crash core, if the context can import one.
 * What is not a trace file is TC_EFORMAT. `fd` stays the caller's. Close `in` even on failure.
 */
struct tc_error *tc_input_open(struct tc_input *in, int fd, const struct tc_context *ctx);
struct tc_error *tc_input_from_memory(struct tc_input *in, const void *data, size_t size);
void tc_input_close(struct tc_input *in);
/* Thread-safe. Bytes beyond the end are TC_ECORRUPT. */
struct tc_error *tc_input_read(const struct tc_input *in, uint64_t offset, void *to, size_t size);
/* Something has written to the file since it was opened. */
bool tc_input_has_changed(const struct tc_input *in);

static inline uint64_t tc_input_left(const struct tc_input *in, uint64_t offset)
{
	return offset < in->size ? in->size - offset : 0;
}

/* Whether data that starts with these bytes is a crash core, in ELF or of makedumpfile. */
bool tc_is_core(const void *start, size_t size);
/* Explains why data that starts with these bytes is not a trace file; NULL if it may be one. */
struct tc_error *tc_input_check_start(const void *start, size_t size);

/*
 * A cursor that moves through an input. Without one, it covers just the memory that the cursor
 * was given. What the cursor returned is valid until the next call on the window.
 */
struct tc_window {
	struct tc_cursor c;
	const struct tc_input *input;
	struct tc_buf bytes;
};

/* Frees the cursor's error too. */
void tc_window_free(struct tc_window *w);
#define TC_AUTO_WINDOW __attribute__((cleanup(tc_window_free))) struct tc_window

static inline uint64_t tc_window_offset(const struct tc_window *w)
{
	return w->c.base + w->c.pos;
}

/* Only for a window with an input. */
void tc_window_seek(struct tc_window *w, uint64_t offset);
/* Returns the cursor, with the next `n` bytes in it, or as many as there are. */
struct tc_cursor *tc_window_need(struct tc_window *w, size_t n);
/* Fails the cursor unless `n` bytes are left, and are within the limit for metadata. */
bool tc_window_check(struct tc_window *w, uint64_t n, const char *what);
const void *tc_window_take(struct tc_window *w, uint64_t n, const char *what);
/* A number of 1, 2, 4 or 8 bytes. */
uint64_t tc_window_number(struct tc_window *w, size_t size, const char *what);
const char *tc_window_str(struct tc_window *w, const char *what);
/* Hands over the cursor's error. */
struct tc_error *tc_window_error(struct tc_window *w);
