/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole reads and writes, and output files that appear by rename. `name` is for messages. */
#pragma once

#include "base/buf.h"

struct tc_error *tc_write_all(int fd, const void *data, size_t size, const char *name);
struct tc_error *tc_pwrite_all(int fd, const void *data, size_t size, uint64_t offset,
			       const char *name);
/* Writes the whole of the regular file `from`. */
struct tc_error *tc_copy_all(int fd, int from, const char *name);
/* Ending early is TC_ECORRUPT. */
struct tc_error *tc_pread_all(int fd, void *data, size_t size, uint64_t offset, const char *name);
/* These append up to the end of the file, whatever size it claims to have. */
struct tc_error *tc_read_rest(int fd, struct tc_buf *out, const char *name);
struct tc_error *tc_read_file(const char *path, struct tc_buf *out);

/*
 * A nameless file for work on the way to `output`. It lies beside that, since that is where there
 * is room. If the output is NULL or not a regular file, it is in $TMPDIR, or else in /var/tmp, or
 * last in /tmp, which is often memory. Fails if the output could not be created.
 */
struct tc_error *tc_scratch_open(const char *output, int *fd);
/* The folder for such work, or NULL for beside the output. */
const char *tc_scratch_folder(const char *output);

/* Adds to a failure of such work what the user can set, if that would help. NULL stays NULL. */
struct tc_error *tc_scratch_hint(const char *output, struct tc_error *err);

/* Waits until a file or folder is on its disk, where the file system can tell. */
struct tc_error *tc_sync_path(const char *path);
/* Has the disk take a file's data, a slice at a time. A sync is then quick. */
struct tc_error *tc_write_back(int fd, const struct tc_context *ctx, const char *name);
/* A sync of the folder that holds `path`, and so for its name. */
struct tc_error *tc_sync_parent(const char *path);
/* Sets a file on its way there. Several files are synced sooner if all were started first. */
void tc_sync_start_path(const char *path);

/* Raises the soft limit on open files to the hard one. */
void tc_raise_file_limit(void);

/*
 * An output file, written beside its path without a name. Until it is committed, whatever
 * was at the path stays as it was. A path that is not a regular file (a device, a pipe, or "-"
 * for standard output) is written in place, and may not be seekable.
 */
struct tc_outfile {
	int fd;
	char *path;
	char *target; /* NULL when written in place */
	char *temp; /* NULL while it has no name */
	const struct tc_context *ctx; /* optional: it can cancel the wait for the disk */
};

struct tc_error *tc_outfile_open(const char *path, struct tc_outfile **out);
/* Optional: waits for the disk and closes the file, which then has a temporary name. */
struct tc_error *tc_outfile_close(struct tc_outfile *file);
/* Once it returns, the file and its name outlive a loss of power, unless it is written in place. */
struct tc_error *tc_outfile_commit(struct tc_outfile *file);
/* The same, without waiting for the disk. */
struct tc_error *tc_outfile_commit_unsynced(struct tc_outfile *file);
/* Removes what was written, unless it was committed. */
void tc_outfile_free(struct tc_outfile *file);
TC_DEFINE_AUTO(tc_outfile, tc_outfile_free)
