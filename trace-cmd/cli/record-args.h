/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The command line that record, stream, profile, start and set share, in tables to pick from. */
#pragma once

#include "capture/session.h"
#include "cli/flight-options.h"
#include "cli/shared-options.h"
#include "record/remote.h"

struct record_args {
	struct tc_plan *plan;
	/* Where the order of the options has got to. */
	size_t buffer;
	struct tc_strings *last_triggers; /* of the last event or probe; NULL before any */
	char **last_filter;
	bool negate; /* after -v */
	bool for_agent; /* after -A */

	/* The last option that is about reading the buffers, and not about what to trace. */
	const char *reading_name;
	char reading_letter;

	bool persistent;
	bool settings_only; /* the command is `set` */
	bool live; /* the events go to a consumer, not a file */
	bool follow_command, follow_children, private_buffer;
	bool dry_run, quiet, to_stderr;
	const char *user;

	struct tc_session_options session;
	int64_t priority;
	uint64_t duration; /* ns; 0 for no limit */

	const char *output, *temp_dir;
	struct cli_format_args format;
	int64_t max_kb;
	bool flight, daemonize;
	struct cli_flight_args series;

	const char *unwind;
	bool destructive;

	bool profile, only_named, global_irqs, by_comm;
	struct tc_strings hooks;

	struct tc_remote_options remote;
};

/* What to trace. An agent takes these from its client. */
extern const struct cli_option record_plan_options[];
/* The same, where it concerns this machine's files and programs. */
extern const struct cli_option record_local_options[];
/* How to read the buffers. An agent takes these too. */
extern const struct cli_option record_reader_options[];
/* For commands that run until they are stopped, and then restore the kernel. */
extern const struct cli_option record_lifetime_options[];
extern const struct cli_option record_sample_options[];
extern const struct cli_option record_bpf_options[];
extern const struct cli_option record_profile_options[];
extern const struct cli_option record_remote_options[];

/* For a command's `init`, `cleanup` and, with the remote options, `intercept`. */
struct tc_error *record_args_init(void *context);
/* The scope of an option that each agent has for itself: 0 for this machine. */
size_t record_args_machine(const void *context);
void record_args_cleanup(void *context);
struct tc_error *record_args_intercept(void *context, const struct cli_option *row,
				       const char *value, bool *taken);

/* After parsing: settles what does not depend on the order of the options. */
struct tc_error *record_args_finish(struct record_args *args, bool has_command);
/*
 * For an agent: takes only the options that set up ftrace, none that names a program, a path or
 * another machine. `options` gets its defaults too. The words must outlive both results.
 */
struct tc_error *record_parse_remote(int argc, char **argv, struct tc_plan **plan,
				     struct tc_session_options *options);

/* A line of progress, on standard output unless -q or --stderr was given. */
void record_say(const struct record_args *args, const char *fmt, ...) TC_PRINTF(2, 3);
/* Names the tracers that the plan starts. */
void record_say_tracers(const struct record_args *args);
