/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a recording for a command, and says how it goes and what it kept and lost. */
#pragma once

#include "cli/record-args.h"
#include "record/recorder.h"

/* Runs `argv`, or for --dry-run prints what it would change. `consumer` may be NULL. */
struct tc_error *recording_run(struct record_args *args, char **argv, struct tc_consumer *consumer);
/* A line for each CPU that lost events, and `advice`. With -q, a warning. */
void recording_say_losses(const struct record_args *args, struct tc_session *session,
			  const char *advice);
/* "PLACE: 12 events kept, none lost, 1.4 MiB", without the size if it is 0. */
void recording_say_total(const struct record_args *args, struct tc_session *session,
			 const char *place, uint64_t file_size);
/* Warns of each folder of pages that a dead recording left where this one spools. */
void recording_warn_of_spools(const char *output, const char *temp_dir);
