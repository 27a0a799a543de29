/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Decodes one CTF trace with libbabeltrace2, into a file of flat messages. The library prints, and
 * on bad input it can abort, loop or take all memory, so it runs in a process of its own.
 */
#pragma once

#include "base/error.h"

#define TC_CTF_MAX_COLUMNS 512U
/* Of all the text and arrays of one event: a record finds them by 16-bit offsets. */
#define TC_CTF_MAX_DATA 48000U
#define TC_CTF_MAX_FIXED_BYTES 64U

enum tc_ctf_message_kind {
	TC_CTF_TRACE, /* struct tc_ctf_origin */
	TC_CTF_TYPE, /* its name, then for each column a tc_ctf_shape, a name and labels */
	TC_CTF_EVENT, /* struct tc_ctf_event, the instance's name, and a value for each column */
	TC_CTF_LAST_LOSS, /* struct tc_ctf_event: events were lost after a stream's last one */
};

/* `size` bytes follow it. Numbers are in the host's order, and names end with a NUL. */
struct tc_ctf_message {
	uint32_t kind, size;
};

struct tc_ctf_origin {
	char host[72], release[72], machine[32];
	uint8_t clock_id[16]; /* zeros if it has none */
	int64_t clock_offset; /* ns from the epoch to the clock's zero */
	uint8_t has_clock, is_monotonic, is_kernel, is_lttng, is_exported;
};

enum tc_ctf_column_kind {
	TC_CTF_NUMBER, /* its value is 8 bytes */
	TC_CTF_NUMBERS, /* a 4-byte size, and that many bytes of elements */
	TC_CTF_TEXT, /* the same, without a NUL. Also all that ftrace has no type for. */
};

/* Labels are the pairs of a __print_symbolic(), each after ", ". */
struct tc_ctf_shape {
	uint8_t kind, width, is_signed, is_hex, is_context;
	uint8_t count; /* of an array that is short and always as long; or 0 */
};

struct tc_ctf_event {
	uint64_t ts; /* ns from the clock's zero */
	int64_t lost; /* before it: 0, a count or TC_LOST_UNKNOWN */
	uint32_t type; /* counts the TC_CTF_TYPE messages */
	uint32_t cpu;
	uint32_t is_cut, padding;
};

/* TC_EUNSUPPORTED, naming the package, without the library. */
struct tc_error *tc_ctf_load(void);
/* Replaces the contents of `fd`. If the trace is at fault the error is TC_ECORRUPT. */
struct tc_error *tc_ctf_decode(const char *folder, int fd, const struct tc_context *ctx);

/* What that process runs. It frees nothing. `alive` is called as the work advances. */
struct tc_error *tc_ctf_run_graph(const char *folder, int fd, void (*alive)(void));
