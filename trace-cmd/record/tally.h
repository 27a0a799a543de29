/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a recording kept and lost, in words. */
#pragma once

#include "record/args.h"

/* Over all buffers and CPUs. */
struct tc_cpu_counts tally_total(struct tc_session *session);
/* A line for each CPU that lost events, and `advice`. With -q, a warning. */
void tally_say_losses(const struct record_args *args, struct tc_session *session,
		      const char *advice);
/* "PLACE: 12 events kept, none lost, 1.4 MiB", without the size if it is 0. */
void tally_say_total(const struct record_args *args, struct tc_session *session, const char *place,
		     uint64_t file_size);
/* Warns of each folder of pages that a dead recording left where this one spools. */
void tally_warn_of_spools(const char *output, const char *temp_dir);
