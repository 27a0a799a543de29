/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Makes traces with known contents, from a script. Any mistake prints a message and aborts.
 *
 *	struct generator *g = generator_new(NULL);
 *
 *	generator_run(g, "task 7 bash\n"
 *			 "1.5 0 7 sched_waking comm=sh pid=%d", pid);
 *	generator_write(g, path, TC_FILE_FORMAT_DEFAULT);
 *	generator_free(g);
 *
 * A script has one statement a line, and # starts a comment. A word may be in double quotes, with
 * the escapes \n, \t, \\, \" and \xNN.
 *
 *	TIME CPU PID EVENT [FIELD=VALUE]...	a record; the fields left out are zero or empty
 *	raw TIME CPU HEX			a record of exactly these bytes
 *	lost CPU [COUNT]			events were lost before this CPU's next record
 *	instance NAME [PAGE_SIZE [CLOCK]]	where the next records go; "" is the top buffer
 *	cpus COUNT				at least so many; otherwise the highest used, plus 1
 *	clock NAME				the trace clock; "local" to begin with
 *	task PID NAME				a saved task name
 *	symbol ADDRESS NAME [MODULE]
 *	printk ADDRESS TEXT
 *	option ID TEXT				an option that holds the text and a NUL
 *	option-bytes ID BYTES			an option that holds exactly the bytes
 *	part btf|modules|kallsyms|printk|cmdlines BYTES		appends to that part
 *	latency TEXT				makes the current buffer a latency tracer's text
 *	event SYSTEM/NAME FIELDS [PRINT_FMT]	a format, laid out as the kernel would, from C
 *						declarations: "int a; __data_loc char[] s; u8 b[4]"
 *	format SYSTEM TEXT			a format file as it is, even a broken one
 *
 * TIME is seconds if it has a point, and otherwise the clock's own units (nanoseconds). It must
 * not go back on one CPU. EVENT is NAME or SYSTEM/NAME: one that the script defined, or else one
 * of known-events.c, which is added to the trace when first used. The common_ fields can be set.
 *
 * VALUE is text for a char array, a number, or numbers joined by commas for other arrays. In
 * place of a number, @NAME or @NAME+OFFSET is the address of a symbol, which is made up if it is
 * new, and &TEXT is the address of a printk format or constant string. BYTES, and a VALUE that
 * starts with "pack:", are items joined by commas, in the trace's byte order, each aligned to its
 * size (4 at most) as bprint does it: u8:N u16:N u32:N u64:N long:N str:TEXT hex:DIGITS text:TEXT.
 * `str` adds a NUL, and `text` takes the rest of the word, commas and all. BYTES are not aligned.
 *
 *	2.0 0 7 function ip=@schedule parent_ip=@do_idle+0x10
 *	2.1 0 7 kernel_stack size=2 caller=@schedule,@do_idle
 *	2.2 0 7 bprint ip=@f fmt="&%d is %s\n" buf=pack:u32:5,str:five
 */
#pragma once

#include "dat/meta.h"

struct generator;

/* NULL is a little-endian, 64-bit kernel with 4 KiB pages. */
struct generator *generator_new(const struct tc_layout *layout);
void generator_free(struct generator *g);
TC_DEFINE_AUTO(generator, generator_free)

/* Runs the lines of a script. */
void generator_run(struct generator *g, const char *fmt, ...) TC_PRINTF(2, 3);
/* A record, in the current buffer, from a whole payload. */
void generator_add_record(struct generator *g, uint32_t cpu, uint64_t ts, const void *data,
			  size_t size);

/* The payload of "EVENT [FIELD=VALUE]...", without adding a record. Valid until the next call. */
struct tc_blob generator_payload(struct generator *g, int32_t pid, const char *fmt, ...)
	TC_PRINTF(3, 4);
/* The metadata so far, which the caller may change. tc_meta_schema() gives it a schema. */
struct tc_meta *generator_meta(struct generator *g);
/* Appends the ring-buffer pages of one CPU. */
void generator_pages(struct generator *g, size_t buffer, uint32_t cpu, struct tc_buf *out);

/* It can be called many times. */
void generator_write(struct generator *g, const char *path, struct tc_file_format format);
/* Writes a temporary file, which generator_free() removes, and returns its path. */
const char *generator_file(struct generator *g, struct tc_file_format format);
