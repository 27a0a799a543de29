/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each long call is cancelled at its first check, then at its second, and so on until it ends. */
#include "common.h"
#include "support/folder.h"

struct watcher {
	int checks_left; /* -1 for no end */
	double fraction;
};

static bool cancelled(void *context)
{
	struct watcher *watcher = context;

	if (watcher->checks_left > 0)
		return !watcher->checks_left--;
	return !watcher->checks_left;
}

static void progress(void *context, double fraction)
{
	cr_assert(fraction >= 0 && fraction <= 1);
	((struct watcher *)context)->fraction = fraction;
}

static struct tracecmd_error *count(struct tracecmd_input *input, const char *unused TC_UNUSED)
{
	struct tracecmd_counts counts = { .size = sizeof(counts) };

	return tracecmd_input_count(input, NULL, &counts);
}

static struct tracecmd_error *query(struct tracecmd_input *input, const char *sql)
{
	struct tracecmd_query *made;
	struct tracecmd_error *error = tracecmd_query_new(input, sql, NULL, &made);

	for (bool found = true; !error && found;)
		error = tracecmd_query_next(made, &found);
	tracecmd_query_free(made);
	return error;
}

static struct tracecmd_error *analyze(struct tracecmd_input *input, const char *name)
{
	struct tracecmd_analysis *made;
	struct tracecmd_error *error = tracecmd_analysis_new(input, name, NULL, NULL, &made);

	tracecmd_analysis_free(made);
	return error;
}

static struct tracecmd_error *copy(struct tracecmd_input *input, const char *path)
{
	return tracecmd_input_copy(input, path, NULL, NULL);
}

static struct tracecmd_error *export(struct tracecmd_input *input, const char *path)
{
	return tracecmd_input_export(input, path, NULL, NULL, NULL);
}

static struct tracecmd_input *open_watched(struct watcher *watcher)
{
	const struct tracecmd_input_options options = { .size = sizeof(options),
							.progress = progress,
							.progress_context = watcher,
							.cancelled = cancelled,
							.cancel_context = watcher };
	TC_AUTO(generator) *g = ticks(3000);
	struct tracecmd_input *input;

	must(tracecmd_input_open(generator_file(g, PLAIN), &options, &input));
	return input;
}

Test(cancel, leaves_nothing_behind, .init = folder_enter, .fini = folder_leave)
{
	static const struct {
		struct tracecmd_error *(*run)(struct tracecmd_input *input, const char *argument);
		const char *argument;
	} calls[] = {
		{ count, "" },
		{ query, "SELECT count(*) FROM tick a JOIN tick b ON a.n = b.n" },
		{ query, "SELECT cpu, count(*) FROM tick GROUP BY cpu" },
		{ query, "SELECT * FROM summary_events" },
		{ analyze, "summary" },
		{ copy, "copy.dat" },
		{ export, "out.json" },
		{ export, "out.csv" },
		{ export, "out.ctf" },
		{ export, "out.pftrace" },
	};
	struct watcher watcher = { -1, 0 };
	TC_AUTO(tracecmd_input) *input = open_watched(&watcher);

	for (size_t i = 0; i < TC_ARRAY_SIZE(calls); i++) {
		TC_AUTO_FREE char *before = strdup(folder_listing());
		int checks = 0;

		for (;; checks++) {
			struct tracecmd_error *error;

			watcher = (struct watcher){ checks, 0 };
			error = calls[i].run(input, calls[i].argument);
			if (!error)
				break;
			fails(error, TRACECMD_ECANCELLED, "cancelled");
			cr_assert_str_eq(folder_listing(), before);
		}
		cr_assert(checks > 1 && watcher.fraction > 0.5, "%s", calls[i].argument);
	}
}

Test(cancel, a_reader_skips_no_rows)
{
	struct watcher watcher = { -1, 0 };
	TC_AUTO(tracecmd_input) *input = open_watched(&watcher);
	TC_AUTO(tracecmd_reader) *reader = NULL;
	struct tracecmd_row row;
	size_t count;

	must(tracecmd_reader_new(input, NULL, &reader));
	watcher.checks_left = 0;
	fails(tracecmd_reader_read(reader, &row, sizeof(row), 1, &count), TRACECMD_ECANCELLED, "");
	watcher.checks_left = -1;
	fails(tracecmd_reader_read(reader, &row, sizeof(row), 1, &count), TRACECMD_EUSAGE,
	      "cancel");
	must(tracecmd_reader_seek(reader, 0));
	must(tracecmd_reader_read(reader, &row, sizeof(row), 1, &count));
	cr_assert(count == 1 && row.ts == START);
}
