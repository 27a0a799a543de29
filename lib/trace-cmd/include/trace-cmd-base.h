/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the calls that only this libtracecmd has share: errors, messages and sized structs.
 *
 * A struct that starts with `size` can gain members at its end. Zero it and set `size`, as in
 * `struct tracecmd_info info = { .size = sizeof(info) };`. Zero is always the default, and a NULL
 * pointer to options gives all the defaults. Nothing in options is used after the call returns,
 * except for functions and their contexts.
 */
#ifndef TRACE_CMD_BASE_H
#define TRACE_CMD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Defined only by this implementation. It rises when calls or members are added. */
#define TRACECMD_API_LEVEL 3

/* clang-format off */
#ifdef __cplusplus
#define TRACECMD_BEGIN_DECLS extern "C" { _Pragma("GCC visibility push(default)")
#define TRACECMD_END_DECLS _Pragma("GCC visibility pop") }
#else
#define TRACECMD_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define TRACECMD_END_DECLS _Pragma("GCC visibility pop")
#endif
/* clang-format on */

TRACECMD_BEGIN_DECLS

/* tracecmd_error_message(3). A call returns NULL for success, or an error that the caller frees. */
struct tracecmd_error;

/* Treat a code that is not listed here like TRACECMD_EFAILED. */
enum tracecmd_errc {
	TRACECMD_OK = 0,
	TRACECMD_ESYSTEM = 1, /* a system call failed: see tracecmd_error_errno() */
	TRACECMD_ENOMEM = 2,
	TRACECMD_EUSAGE = 3, /* a bad argument, name, filter or query */
	TRACECMD_EFORMAT = 4, /* not a trace */
	TRACECMD_ECORRUPT = 5, /* the input is damaged, and the work could not be done */
	TRACECMD_EDAMAGED = 6, /* the input is damaged, and all that was intact was used */
	TRACECMD_EUNSUPPORTED = 7, /* this kernel, build or file lacks what was asked for */
	TRACECMD_ELIMIT = 8,
	TRACECMD_EFAILED = 9,
	TRACECMD_ECANCELLED = 10, /* the caller's `cancelled` function asked for it */
};

/* All of these accept NULL. The message lasts as long as the error, and may have several lines. */
enum tracecmd_errc tracecmd_error_code(const struct tracecmd_error *error);
int tracecmd_error_errno(const struct tracecmd_error *error);
const char *tracecmd_error_message(const struct tracecmd_error *error);
void tracecmd_error_free(struct tracecmd_error *error);

enum tracecmd_log_level { TRACECMD_LOG_WARNING, TRACECMD_LOG_INFO, TRACECMD_LOG_DEBUG };

/* Hears of what does not stop the work. It may be called from any thread. */
typedef void tracecmd_log_fn(void *context, enum tracecmd_log_level level, const char *text);

/* A count of lost events, when the kernel knew only that there were some. */
#define TRACECMD_LOST_UNKNOWN (-1)

TRACECMD_END_DECLS

#endif
