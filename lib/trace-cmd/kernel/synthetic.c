/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/synthetic.h"

#include <errno.h>
#include <tracefs.h>

#include "kernel/events.h"
#include "kernel/metadata.h"
#include "kernel/tracefs.h"
#include "schema/tep.h"

TC_DEFINE_AUTO(tracefs_synth, tracefs_synth_free)

/* Of the kernel's thousands of formats, only those of events that the SQL may name. */
static struct tc_error *read_formats(const char *sql, struct tc_meta **meta)
{
	const struct tc_layout layout = { .big_endian = TC_HOST_BIG_ENDIAN,
					  .long_size = sizeof(long),
					  .page_size = getpagesize() };
	TC_AUTO_STRINGS all = { 0 };
	TC_AUTO_STRINGS named = { 0 };

	TC_TRY(tc_events_available(&all));
	TC_TRY(tc_events_of_system(TC_TRACER_SYSTEM, &all));
	for (size_t i = 0; i < all.count; i++) {
		if (strstr(sql, strchrnul(all.items[i], ':') + 1))
			TC_TRY_ALLOC(tc_strings_add(&named, all.items[i]));
	}
	TC_TRY(tc_meta_new(&layout, 1, meta));
	return tc_metadata_add_formats(*meta, &named);
}

static struct tc_error *echo_commands(struct tracefs_synth *synth, struct trace_seq *commands)
{
	trace_seq_reset(commands);
	if (tracefs_synth_echo_cmd(commands, synth) < 0)
		return tc_error_new(
			TC_EUNSUPPORTED,
			"for a JOIN, libtracefs needs to reach a mounted tracefs that has "
			"synthetic events (CONFIG_SYNTH_EVENTS), even with a copy");
	trace_seq_terminate(commands);
	return NULL;
}

/*
 * libtracefs 1.6 keeps what is selected AS lat in a variable such as __lat_12345_4, and knows it by
 * that name alone. The commands show it.
 */
static char *find_variable(const char *commands, const char *name)
{
	TC_AUTO_FREE char *start = tc_format("__%s_", name);
	const char *at = commands;

	while (start && (at = strstr(at + 1, start))) {
		size_t length = strlen(start) + strspn(at + strlen(start), "0123456789_");

		if (strchr(":,", at[-1]) && at[length] == '=')
			return strndup(at, length);
	}
	return strdup(name);
}

static struct tc_error *add_saving(struct tracefs_synth *synth, enum tracefs_synth_handler when,
				   const char *variable, const char *list, int *result)
{
	TC_AUTO_STRINGS names = { 0 };
	TC_AUTO_FREE char **fields = NULL;

	TC_TRY_ALLOC(tc_strings_split(&names, list, ", "));
	if (!names.count)
		return tc_error_new(TC_EUSAGE, "there is no field to save");
	fields = calloc(names.count + 1, sizeof(*fields));
	TC_TRY_ALLOC(fields);
	memcpy(fields, names.items, names.count * sizeof(*fields));
	*result = tracefs_synth_save(synth, when, variable, fields);
	return NULL;
}

static struct tc_error *add_actions(struct tracefs_synth *synth,
				    const struct tc_synthetic_request *request,
				    const char *commands)
{
	const char *name = request->on_maximum ? request->on_maximum : request->on_change;
	enum tracefs_synth_handler when = request->on_maximum ? TRACEFS_SYNTH_HANDLE_MAX :
								TRACEFS_SYNTH_HANDLE_CHANGE;
	TC_AUTO_FREE char *variable = find_variable(commands, name);
	int result = 0;

	TC_TRY_ALLOC(variable);
	if (request->save)
		TC_TRY(add_saving(synth, when, variable, request->save, &result));
	/* Before the snapshot, so that the event is in it. */
	if (request->trace || (!request->snapshot && !request->save))
		result |= tracefs_synth_trace(synth, when, variable);
	if (request->snapshot)
		result |= tracefs_synth_snapshot(synth, when, variable);
	return result ? tc_error_new(TC_EUSAGE, "the statement selects nothing AS %s", name) : NULL;
}

static struct tc_error *refusal(const char *what)
{
	struct tc_error *err =
		tc_error_errno(errno ? errno : EINVAL, "the kernel refused the %s", what);
	TC_AUTO_FREE char *words = errno == EINVAL ? tracefs_error_last(NULL) : NULL;

	if (words)
		words[TC_MAX(strlen(words), 1U) - 1] = '\0';
	return words ? tc_error_hint(err, "%s", words) : err;
}

static struct tc_error *make_event(struct tracefs_synth *synth,
				   const struct tc_synthetic_request *request,
				   struct trace_seq *commands)
{
	TC_TRY(echo_commands(synth, commands));
	if (request->on_maximum || request->on_change) {
		TC_TRY(add_actions(synth, request, commands->buffer));
		TC_TRY(echo_commands(synth, commands));
	}
	if (!request->execute)
		return NULL;
	TC_TRY(tc_tracefs_require("", "synthetic_events"));
	return tracefs_synth_create(synth) < 0 ? refusal("synthetic event") : NULL;
}

static struct tc_error *make_histogram(struct tracefs_synth *synth,
				       const struct tc_synthetic_request *request,
				       struct trace_seq *commands)
{
	struct tracefs_hist *histogram;
	struct tc_error *err = NULL;

	if (request->on_maximum || request->on_change)
		return tc_error_new(TC_EUSAGE, "a maximum or a change needs a JOIN of two events");
	histogram = tracefs_synth_get_start_hist(synth);
	if (!histogram)
		return tc_error_new(TC_EUSAGE, "the statement selects no key for a histogram");
	tracefs_hist_echo_cmd(commands, NULL, histogram, TRACEFS_HIST_CMD_START);
	if (request->execute && tracefs_hist_start(NULL, histogram) < 0)
		err = refusal("histogram");
	tracefs_hist_free(histogram);
	return err;
}

struct tc_error *tc_synthetic_make(const struct tc_synthetic_request *request,
				   struct tc_buf *commands)
{
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO(tc_schema) *schema = NULL;
	TC_AUTO(tep_handle) *tep = NULL;
	TC_AUTO(tracefs_synth) *synth = NULL;
	TC_AUTO_FREE char *complaint = NULL;
	struct trace_seq text;
	struct tc_error *err;

	TC_TRY(read_formats(request->sql, &meta));
	TC_TRY(tc_meta_schema(meta, NULL, &schema));
	TC_TRY(tc_tep_new(schema, &tep));
	TC_TRY(tc_tep_fill(tep, schema, TC_TEP_EVENTS));
	synth = tracefs_sql(tep, request->name, request->sql, &complaint);
	if (!synth) {
		for (size_t end = complaint ? strlen(complaint) : 0;
		     end && complaint[end - 1] == '\n';)
			complaint[--end] = '\0';
		return tc_error_new(
			TC_EUSAGE, "cannot use the statement:\n%s",
			complaint ? complaint :
				    "it names a field that its event lacks, or is not a SELECT");
	}
	trace_seq_init(&text);
	err = tracefs_synth_complete(synth) ? make_event(synth, request, &text) :
					      make_histogram(synth, request, &text);
	tc_buf_add(commands, text.buffer, text.len);
	trace_seq_destroy(&text);
	return err ? err : tc_buf_error(commands);
}
