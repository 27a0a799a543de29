/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The numbered files of one recording, OUTPUT.N: their names, how many stay, and the command that
 * gets each. No file is overwritten. One thread at a time.
 */
#pragma once

#include "dat/spool.h"

struct tc_series;

#define TC_UNCOUNTED UINT64_MAX

/* A file that is complete. */
struct tc_saved {
	const char *path;
	uint64_t events; /* or TC_UNCOUNTED */
	uint64_t bytes;
	const char *reason; /* what triggered it, as text from the trace; or NULL */
};

/* Zeroed sets no limit. */
struct tc_series_options {
	uint64_t keep_files, keep_bytes; /* the oldest files beyond these are deleted */
	uint64_t max_files; /* the recording ends after so many */
	const char *command; /* for the shell, which gets each file's name as an argument */
};

typedef void tc_saved_fn(void *user, const struct tc_saved *saved);

/*
 * Fails unless files can be made: better now than when the moment has come. With a limit on what
 * is kept, it takes over the files that were written under this name with such a limit.
 */
struct tc_error *tc_series_new(const struct tc_series_options *options,
			       const struct tc_spool_options *file, tc_saved_fn *tell, void *user,
			       struct tc_series **out);
void tc_series_free(struct tc_series *series);
TC_DEFINE_AUTO(tc_series, tc_series_free)

/* Gives the options for the next file. The caller frees `path`, which is their output. */
struct tc_error *tc_series_next(struct tc_series *series, struct tc_spool_options *file,
				char **path);
/* Adds to a file's metadata what lets a later recording delete it, if there is such a limit. */
struct tc_error *tc_series_label(const struct tc_series *series, const char *path,
				 struct tc_meta *meta);
/* Tells of a file, deletes old ones, and starts the command if none runs. */
struct tc_error *tc_series_add(struct tc_series *series, const struct tc_saved *saved);
/* How many more files may be added. */
uint64_t tc_series_room(const struct tc_series *series);
/* Starts the next command if the last has ended. With `wait`, until all have. */
void tc_series_run_commands(struct tc_series *series, bool wait);
