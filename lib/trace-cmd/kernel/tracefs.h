/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The files of tracefs, for the top buffer or one instance. This module is the only user of
 * libtracefs, and its first call may mount tracefs. Errors name the file, and the config option
 * behind one that this kernel lacks.
 */
#pragma once

#include "base/buf.h"

#define TC_STACK_TRACER_SWITCH "/proc/sys/kernel/stack_tracer_enabled"

/* Where tracefs is, mounting it if need be; borrowed. Without rights to it, the error says so. */
struct tc_error *tc_tracefs_root(const char **path);
/* Uses a copy of a tracefs tree from now on, in the whole process. Nothing is mounted then. */
struct tc_error *tc_tracefs_use_copy(const char *dir);
/* False in a pid namespace, as in a container, where tasks have other numbers than in tracefs. */
bool tc_tracefs_shares_pids(void);

/*
 * Everywhere, `instance` is "" for the top buffer, and a `file` that starts with a slash is a whole
 * path, such as a sysctl's. The caller frees the path.
 */
struct tc_error *tc_tracefs_path(const char *instance, const char *file, char **path);
bool tc_tracefs_exists(const char *instance, const char *file);
/* TC_EUNSUPPORTED, naming the config option, unless the file exists. */
struct tc_error *tc_tracefs_require(const char *instance, const char *file);
/* O_CLOEXEC is added. */
struct tc_error *tc_tracefs_open(const char *instance, const char *file, int flags, int *fd);
/* Appends the whole file. */
struct tc_error *tc_tracefs_read(const char *instance, const char *file, struct tc_buf *out);
/* The whole file without white space at its end. The caller frees it. */
struct tc_error *tc_tracefs_read_text(const char *instance, const char *file, char **text);
/* Adds the lines that are not comments or "no pid". A file that this kernel lacks has none. */
struct tc_error *tc_tracefs_read_lines(const char *instance, const char *file,
				       struct tc_strings *lines);
/* Whether the file can be read and holds just this text. */
bool tc_tracefs_holds(const char *instance, const char *file, const char *text);
/* Adds the names in a folder, in the kernel's order. A folder that this kernel lacks has none. */
struct tc_error *tc_tracefs_list(const char *instance, const char *folder,
				 struct tc_strings *names);

/* Like the shell's echo with > and >>. A refusal carries the kernel's words from error_log. */
struct tc_error *tc_tracefs_write(const char *instance, const char *file, const char *text);
struct tc_error *tc_tracefs_append(const char *instance, const char *file, const char *text);
/*
 * What both do, safe after fork(): returns the first errno, or 0. `text` is whole lines, and one
 * that is refused does not stop the rest.
 */
int tc_tracefs_put(const char *path, bool append, const char *text);

/* Adds all that -O takes: NAME and noNAME for each option. */
struct tc_error *tc_tracefs_option_words(const char *instance, struct tc_strings *words);
/* Adds each option as -O would set it to what it is: NAME or noNAME. */
struct tc_error *tc_tracefs_options(const char *instance, struct tc_strings *options);

struct tc_error *tc_tracefs_instances(struct tc_strings *names);
/* TC_EUSAGE unless the name could be an instance's. */
struct tc_error *tc_tracefs_check_name(const char *name);
/* TC_EUSAGE, with the nearest name, unless the instance exists. "" always does. */
struct tc_error *tc_tracefs_check_instance(const char *name);
struct tc_error *tc_tracefs_make_instance(const char *name);
struct tc_error *tc_tracefs_remove_instance(const char *name);
