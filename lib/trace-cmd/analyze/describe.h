/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Spans in words, and what to say when a trace has none. The texts are not escaped. */
#pragma once

#include "base/buf.h"
#include "spans/spans.h"

/* Appends a span's name as a table shows it: "irq 19 eth0", "softirq NET_RX", "vfs_read". */
void tc_describe_name(struct tc_buf *out, const struct tc_span *span);
/* Appends "bash-7", or "<idle>". */
void tc_describe_task(struct tc_buf *out, const char *comm, int32_t pid);
/* Appends "bash-7 on CPU 1", or "softirq TIMER on CPU 1". */
void tc_describe_waker(struct tc_buf *out, const struct tc_waker *waker);

/* Whether `name` matches one of `globs`. NULL or an empty list matches any. */
bool tc_name_is_wanted(const struct tc_strings *globs, const char *name);

/*
 * TC_EUNSUPPORTED: "FILE has no WHAT", and the command that would record it. The file's damage,
 * if any, is named too, since it may be the cause.
 */
struct tc_error *tc_error_lacks_events(struct tc_trace *trace,
				       const struct tc_span_options *options, const char *what,
				       const char *record_line) TC_ERROR_RESULT;

/* Whether its calls may be those of programs, and not only the kernel's. */
bool tc_trace_has_return_probes(const struct tc_trace *trace);
