/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An output that is a folder of files, which appears by rename. Any number of files can grow at
 * once, with one descriptor and bounded memory. Not thread-safe.
 */
#pragma once

#include "base/buf.h"

struct tc_folder;
struct tc_folder_file;

/* Fails if something is at `path` that tc_folder_commit() would not replace. */
struct tc_error *tc_folder_open(const char *path, const struct tc_context *ctx,
				struct tc_folder **out);
/* Removes what was written, unless it was committed. */
void tc_folder_free(struct tc_folder *folder);

/* `name` may have one folder before it: "a/b". The file belongs to the folder. */
struct tc_error *tc_folder_add(struct tc_folder *folder, const char *name,
			       struct tc_folder_file **out);
bool tc_folder_has(const struct tc_folder *folder, const char *name);
struct tc_error *tc_folder_write(struct tc_folder *folder, struct tc_folder_file *file,
				 const void *data, size_t size);
/* Replaces an empty folder, or one that an earlier commit made and that has gained no files, and
 * keeps its mode. Once it returns, the folder outlives a loss of power. */
struct tc_error *tc_folder_commit(struct tc_folder *folder);
