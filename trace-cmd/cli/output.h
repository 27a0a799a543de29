/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What commands say: messages on standard error, progress, and results on standard output. */
#pragma once

#include "base/buf.h"

/* Prints the library's warnings, and with --verbose its other messages, escaped. */
extern struct tc_context cli_context;

struct tc_error *cli_set_verbosity(void *args, const char *level);
struct tc_error *cli_set_threads(void *args, const char *text);
void cli_warn(const char *fmt, ...) TC_PRINTF(1, 2);
/* So far, whether they were shown or not. */
unsigned int cli_nr_warnings(void);
/* Prints and frees `err`, and returns the exit status for it: 0 for NULL. */
int cli_report_error(struct tc_error *err);

/* Rewrites one line of standard error, if that is a terminal. Other messages erase it first. */
void cli_status(const char *fmt, ...) TC_PRINTF(1, 2);
void cli_status_clear(void);
/* From now on, work that goes on for a while gets a status line, "WHAT 42%". */
void cli_show_progress(const char *what);

/*
 * For work whose unfinished output has a name. From now on SIGINT, SIGTERM and SIGHUP cancel the
 * context, and end the program only in cli_report_error(), or when sent again.
 */
void cli_defer_signals(void);

/* Writes `text` to standard output, after what stdio holds, and empties it. */
struct tc_error *cli_write(struct tc_buf *text);
/* Fails if anything that was printed through stdio could not be written. */
struct tc_error *cli_flush(void);
