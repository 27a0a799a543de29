/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/inputs.h"

#include <sys/stat.h>

#include "analyze/guest.h"
#include "analyze/kept.h"
#include "cli/output.h"
#include "sql/query.h"
#include "stream/absent.h"
#include "table/gathering.h"

struct asking {
	const struct cli_question *q;
	struct cli_analysis baseline;
	struct tc_analysis *before;
	struct tc_gathering *gathered; /* NULL if each file is printed by itself */
	size_t nr_printed;
	bool passed_over; /* the present file */
};

static void end_asking(struct asking *a)
{
	tc_gathering_free(a->gathered);
	tc_analysis_free(a->before);
	cli_analysis_close(&a->baseline);
}

struct tc_error *cli_add_inputs(struct cli_analysis_args *args, int argc, char **argv)
{
	size_t piped = 0;

	for (int i = 0; i < argc; i++)
		TC_TRY_ALLOC(tc_strings_add(&args->inputs, argv[i]));
	if (!args->inputs.count)
		TC_TRY_ALLOC(tc_strings_add(&args->inputs, "trace.dat"));
	for (size_t i = 0; i < args->inputs.count; i++)
		piped += tc_streq(args->inputs.items[i], "-");
	return piped > 1 ? tc_error_new(TC_EUSAGE, "standard input can be read only once") : NULL;
}

/* A failure comes before damage, and so gives the exit status. */
static struct tc_error *join(struct tc_error *old, struct tc_error *new)
{
	if (old && new && old->code == TC_EDAMAGED &&new->code != TC_EDAMAGED)
		return tc_error_join(new, old);
	return tc_error_join(old, new);
}

struct tc_error *cli_for_each_input(const struct tc_strings *paths,
				    struct tc_error *(*each)(void *context, const char *path),
				    void *context)
{
	struct tc_error *all = NULL;

	for (size_t i = 0; i < paths->count; i++) {
		struct tc_error *err = each(context, paths->items[i]);
		/* A question that the first file refuses is taken to be wrong. */
		bool ends = err && ((err->code == TC_EUSAGE && !i) || err->code == TC_ENOMEM ||
				    err->code == TC_ECANCELLED);

		if (err && paths->count > 1 && !strstr(err->text, paths->items[i]))
			err = tc_error_wrap(err, "%s", paths->items[i]);
		all = join(all, err);
		if (ends)
			break;
	}
	return all;
}

/* An input that cannot be opened is reported in its own turn. */
static struct tc_trace *open_quietly(const char *path)
{
	static const struct tc_context quiet;
	struct tc_trace *trace = NULL;
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		tc_error_free(tc_trace_open_path(path, &quiet, &trace));
	return trace;
}

static struct tc_trace *open_host(const struct tc_strings *paths, const struct tc_trace *guest)
{
	for (size_t i = 0; i < paths->count && tc_trace_may_be_guest(guest); i++) {
		TC_AUTO(tc_trace) *trace = open_quietly(paths->items[i]);

		if (trace && tc_trace_is_host_of(trace, guest))
			return TC_TAKE(trace);
	}
	return NULL;
}

/* A host's file that lacks the tasks asked about is there for the sake of its guest's. */
static bool only_serves_a_guest(const struct cli_question *q, const struct tc_trace *host)
{
	const struct tc_strings *paths = &q->args->inputs;

	if (!q->type->uses_host || !tc_selection_met_none(&q->args->selection) ||
	    !tc_meta_option(tc_file_meta(host->files[0]), TC_OPTION_GUEST))
		return false;
	for (size_t i = 0; i < paths->count; i++) {
		TC_AUTO(tc_trace) *trace = open_quietly(paths->items[i]);

		if (trace && tc_trace_is_host_of(host, trace))
			return true;
	}
	return false;
}

/* With `passed_over`, a file that only serves a guest sets that, and does not fail. */
static struct tc_error *measure(const struct cli_question *q, struct cli_analysis *input,
				struct tc_trace *host, bool *passed_over, struct tc_analysis **out)
{
	TC_AUTO(tc_error) *err = NULL;

	TC_TRY(tc_analysis_new(q->type, input->trace, &input->spans, q->options, out));
	(*out)->host = host;
	err = tc_analysis_run(*out);
	if (err && err->code == TC_EFAILED && passed_over && only_serves_a_guest(q, input->trace)) {
		*passed_over = true;
		return NULL;
	}
	TC_TRY(cli_analysis_explain(input, TC_TAKE(err)));
	if ((*out)->engine)
		cli_warn_of_repeats((*out)->engine);
	if (q->check)
		q->check(q, *out);
	return NULL;
}

static const char *only_table(const struct cli_question *q)
{
	return q->tables->table ?: q->tables->format == CLI_TABLE_CSV ? q->main_table : NULL;
}

static struct tc_error *print(const struct cli_question *q, const struct tc_result *result,
			      const char *heading, bool gap, bool gathered)
{
	TC_AUTO(cli_tables) *t = NULL;
	struct tc_error *err;

	TC_TRY(cli_tables_new(q->tables, q->main_table, q->sql ? NULL : result, &t));
	if (gap)
		cli_say(t, "%s", "");
	if (heading)
		cli_say(t, "==> %s <==", heading);
	if (q->sql)
		err = cli_print_table(t, result->tables, &(struct cli_style){ .lines = true });
	else
		err = gathered ? cli_print_result(t, result, NULL, 0) : q->print(q, t, result);
	return tc_error_first(err, cli_tables_finish(t));
}

static struct tc_error *answer(struct asking *a, const char *path, const struct tc_result *result)
{
	const struct cli_question *q = a->q;
	const char *only = only_table(q);
	const struct tc_table *table;
	bool known = false;

	if (!a->gathered)
		return print(q, result, q->args->inputs.count > 1 ? path : NULL, a->nr_printed++,
			     false);
	/* A table that only some traces have is no mistake. */
	for (size_t i = 0; only && q->type->tables[i]; i++)
		known |= tc_streq(only, q->type->tables[i]->name);
	if (only && !known)
		TC_TRY(tc_result_find(result, only, &table));
	a->nr_printed++;
	return tc_gathering_add(a->gathered, path, result, only);
}

static struct tc_error *ask_sql(struct asking *a, const char *path, struct cli_analysis *input)
{
	TC_AUTO(tc_query) *query = NULL;
	struct tc_table table;

	TC_TRY(tc_query_new(input->trace, a->q->sql, &input->spans, &query));
	table = *tc_query_table(query);
	table.name = "query";
	return answer(a, path, &(struct tc_result){ .tables = &table, .nr_tables = 1 });
}

/* 0 if the answer is not to be kept. */
static uint64_t key_of(const struct cli_question *q, const struct tc_trace *trace)
{
	const struct tc_selection *selection = &q->args->selection;

	if (!q->kept_as || q->baseline || q->args->instance || selection->from.set ||
	    selection->to.set || selection->nr_cpus || tc_selection_nr_tasks(selection) ||
	    selection->nr_filters)
		return 0;
	return tc_kept_key(trace, q->kept_as);
}

static struct tc_error *ask_analysis(struct asking *a, const char *path, struct cli_analysis *input)
{
	const struct cli_question *q = a->q;
	TC_AUTO(tc_trace) *host = q->type->uses_host ? open_host(&q->args->inputs, input->trace) :
						       NULL;
	TC_AUTO(tc_analysis) *analysis = NULL;
	__attribute__((cleanup(tc_kept_free))) struct tc_kept kept = { 0 };
	unsigned int nr_warnings = cli_nr_warnings();
	uint64_t key = key_of(q, input->trace);
	TC_AUTO_RESULT result = { 0 };

	if (key && tc_kept_load(key, &kept))
		return answer(a, path, &kept.result);
	TC_TRY(measure(q, input, host, &a->passed_over, &analysis));
	if (a->passed_over)
		return NULL;
	TC_TRY(tc_analysis_result(analysis, a->before, &result));
	/* A kept answer would tell of no damage or warning, nor of binaries that have changed. */
	if (key && key == key_of(q, input->trace) && nr_warnings == cli_nr_warnings() &&
	    tc_file_is_intact(input->trace->files[0]) && !tc_result_table(&result, "functions"))
		tc_kept_save(key, &result);
	return answer(a, path, &result);
}

static struct tc_error *ask_one(void *asking, const char *path)
{
	struct asking *a = asking;
	CLI_AUTO_ANALYSIS input = { 0 };

	a->passed_over = false;
	/* A task that was met in one trace may be missing from the next. */
	TC_TRY(tc_selection_watch(&a->q->args->selection));
	TC_TRY(cli_analysis_open(a->q->args, path, &input));
	TC_TRY(a->q->sql ? ask_sql(a, path, &input) : ask_analysis(a, path, &input));
	return a->passed_over ? NULL : cli_analysis_finish(&input);
}

struct tc_error *cli_ask(const struct cli_question *q)
{
	__attribute__((cleanup(end_asking))) struct asking a = { .q = q };
	bool prose = !q->sql && q->tables->format == CLI_TABLE_TEXT && !q->tables->table;
	struct tc_error *err;

	if (q->baseline) {
		TC_TRY(cli_analysis_open(q->args, q->baseline, &a.baseline));
		TC_TRY(measure(q, &a.baseline, NULL, NULL, &a.before));
	}
	if (q->args->inputs.count > 1 && !prose)
		TC_TRY(tc_gathering_new(&a.gathered));
	err = cli_for_each_input(&q->args->inputs, ask_one, &a);
	if (a.gathered && a.nr_printed && (!q->sql || tc_gathering_result(a.gathered)->nr_tables))
		err = join(err, print(q, tc_gathering_result(a.gathered), NULL, false, true));
	if (!a.before || !a.nr_printed)
		return err;
	return join(err,
		    tc_selection_watch(&q->args->selection) ?: cli_analysis_finish(&a.baseline));
}
