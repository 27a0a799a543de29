/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The files of tracefs, for the top buffer or one instance. This module is the only user of
 * libtracefs, and its first call may mount tracefs. Errors name the file, and the config option
 * behind one that this kernel lacks.
 */
#pragma once

#include "base/buf.h"

/* Where tracefs is, mounting it if need be; borrowed. Without rights to it, the error says so. */
struct tc_error *tc_tracefs_root(const char **path);

/* Everywhere, `instance` is "" for the top buffer. The caller frees the path. */
struct tc_error *tc_tracefs_path(const char *instance, const char *file, char **path);
bool tc_tracefs_exists(const char *instance, const char *file);
/* O_CLOEXEC is added. */
struct tc_error *tc_tracefs_open(const char *instance, const char *file, int flags, int *fd);
/* Appends the whole file. */
struct tc_error *tc_tracefs_read(const char *instance, const char *file, struct tc_buf *out);
/* The whole file without white space at its end. The caller frees it. */
struct tc_error *tc_tracefs_read_text(const char *instance, const char *file, char **text);
/* Like the shell's > and >>. A refusal carries the kernel's own words from error_log. */
struct tc_error *tc_tracefs_write(const char *instance, const char *file, const char *text);
struct tc_error *tc_tracefs_append(const char *instance, const char *file, const char *text);

struct tc_error *tc_tracefs_instances(struct tc_strings *names);
struct tc_error *tc_tracefs_make_instance(const char *name);
struct tc_error *tc_tracefs_remove_instance(const char *name);
