/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prints the file and the name of each task in the summaries of several traces. */
#include <err.h>
#include <stdio.h>
#include <trace-cmd.h>

static void check(struct tracecmd_error *error)
{
	if (error)
		errx(1, "%s", tracecmd_error_message(error));
}

int main(int argc, char **argv)
{
	struct tracecmd_analysis *all = NULL, *one;
	struct tracecmd_input *input;
	struct tracecmd_query *tasks;
	bool found;

	for (int i = 1; i < argc; i++) {
		check(tracecmd_input_open(argv[i], NULL, &input));
		check(tracecmd_analysis_new(input, "summary", NULL, NULL, &one));
		check(tracecmd_analysis_gather(&all, one));
		tracecmd_analysis_free(one);
		tracecmd_close(input);
	}
	check(tracecmd_analysis_table(all, NULL, &tasks));
	tracecmd_analysis_free(all);
	for (check(tracecmd_query_next(tasks, &found)); found;
	     check(tracecmd_query_next(tasks, &found)))
		printf("%s %s\n", (const char *)tracecmd_query_value(tasks, 0)->bytes,
		       (const char *)tracecmd_query_value(tasks, 1)->bytes);
	tracecmd_query_free(tasks);
	return 0;
}
