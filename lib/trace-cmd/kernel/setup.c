/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>

#include "kernel/events.h"
#include "kernel/features.h"
#include "kernel/osnoise.h"
#include "kernel/persistent.h"
#include "kernel/setup-private.h"
#include "kernel/tracefs.h"

#define FTRACE_ENABLED "/proc/sys/kernel/ftrace_enabled"

static struct tc_error *check_tracer(const struct tc_setup_buffer *buffer)
{
	const char *tracer = buffer->plan->tracer;
	TC_AUTO_STRINGS tracers = { 0 };
	TC_AUTO_FREE char *text = NULL;

	if (!tracer)
		return NULL;
	TC_TRY(tc_tracefs_read_text("", "available_tracers", &text));
	TC_TRY_ALLOC(tc_strings_split(&tracers, text, " "));
	return tc_strings_has(&tracers, tracer) ?
		       NULL :
		       tc_feature_missing(TC_FEATURE_TRACER, tracer, &tracers);
}

static struct tc_error *check_probes(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	buffer->probes = calloc(buffer->plan->nr_probes + 1, sizeof(*buffer->probes));
	TC_TRY_ALLOC(buffer->probes);
	for (size_t i = 0; i < buffer->plan->nr_probes; i++) {
		struct tc_probe *probe = &buffer->probes[i];

		TC_TRY(tc_probe_resolve(&buffer->plan->probes[i], &setup->events,
					setup->options.ctx, probe));
		TC_TRY(tc_tracefs_require("", probe->file));
	}
	return NULL;
}

static struct tc_error *take_buffer(struct tc_setup *setup, size_t index)
{
	struct tc_setup_buffer *buffer = &setup->buffers[index];

	buffer->plan = &setup->plan->buffers[index];
	buffer->name = buffer->plan->name;
	buffer->recorded = tc_plan_records(setup->plan, buffer->plan);
	buffer->reset = buffer->recorded && !setup->plan->no_reset;
	if (buffer->plan->remove)
		TC_TRY(tc_tracefs_check_instance(buffer->name));
	if (buffer->plan->remove || (buffer->recorded && !setup->options.settings_only))
		TC_TRY(tc_journal_claim(setup->journal, buffer->name));
	buffer->exists = tc_tracefs_exists(buffer->name, "");
	if (buffer->reset && !setup->plan->force && tc_holds_earlier_boot(buffer->name))
		return tc_error_hint(
			tc_error_new(TC_EFAILED,
				     "the instance %s holds the events of an earlier boot",
				     buffer->name),
			"Save them with 'trace-cmd extract --persistent', or discard them with --force.");
	return check_probes(setup, buffer);
}

static bool is_configured(const struct tc_setup_buffer *buffer)
{
	return buffer->recorded || (buffer->plan->used && !buffer->plan->remove);
}

static struct tc_error *expect_synthetic(struct tc_setup *setup, const char *definition)
{
	TC_AUTO_FREE char *event =
		tc_format("synthetic:%.*s", (int)strcspn(definition, " "), definition);

	TC_TRY(tc_tracefs_require("", "synthetic_events"));
	return event && tc_strings_add(&setup->events, event) ? NULL : tc_error_nomem();
}

static struct tc_error *define_synthetic(struct tc_setup *setup, const char *definition)
{
	TC_AUTO_FREE char *removal = tc_format("!%s", definition);

	TC_TRY_ALLOC(removal);
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ "", "synthetic_events", definition,
						      .undo = removal, .append = true });
}

struct tc_error *tc_setup_new(const struct tc_plan *plan, const struct tc_setup_options *options,
			      struct tc_journal *journal, struct tc_setup **out)
{
	TC_AUTO(tc_setup) *setup = calloc(1, sizeof(*setup));

	TC_TRY_ALLOC(setup);
	*setup = (struct tc_setup){ .plan = plan, .options = *options, .journal = journal };
	setup->buffers = calloc(plan->nr_buffers, sizeof(*setup->buffers));
	TC_TRY_ALLOC(setup->buffers);
	TC_TRY(tc_osnoise_check(plan));
	TC_TRY(tc_events_available(&setup->events));
	for (size_t i = 0; i < plan->nr_buffers; i++)
		TC_TRY(take_buffer(setup, i));
	for (size_t i = 0; i < plan->synthetic_events.count; i++)
		TC_TRY(expect_synthetic(setup, plan->synthetic_events.items[i]));
	tc_strings_sort(&setup->events);
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		struct tc_setup_buffer *buffer = &setup->buffers[i];

		if (!is_configured(buffer))
			continue;
		TC_TRY(check_tracer(buffer));
		TC_TRY(tc_setup_check_settings(setup, buffer));
		TC_TRY(tc_setup_check_events(setup, buffer));
		TC_TRY(tc_setup_check_functions(setup, buffer));
	}
	*out = TC_TAKE(setup);
	return NULL;
}

void tc_setup_free(struct tc_setup *setup)
{
	if (!setup)
		return;
	for (size_t i = 0; setup->buffers && i < setup->plan->nr_buffers; i++) {
		struct tc_setup_buffer *buffer = &setup->buffers[i];

		for (size_t j = 0; buffer->probes && j < buffer->plan->nr_probes; j++)
			tc_probe_free(&buffer->probes[j]);
		for (size_t j = 0; j < TC_NR_LISTS; j++) {
			tc_buf_free(&buffer->lists[j].text);
			tc_buf_free(&buffer->lists[j].shown);
			tc_strings_free(&buffer->lists[j].commands);
		}
		free(buffer->probes);
		free(buffer->events);
	}
	free(setup->buffers);
	tc_strings_free(&setup->events);
	tc_strings_free(&setup->gathered.snapshots);
	tc_strings_free(&setup->gathered.histograms);
	tc_functions_free(&setup->functions);
	free(setup);
}

const struct tc_gathered *tc_setup_gathered(const struct tc_setup *setup)
{
	return &setup->gathered;
}

struct tc_error *tc_setup_expect_snapshot(struct tc_setup *setup, const char *instance,
					  bool by_trigger)
{
	TC_AUTO_CLOSE int fd = -1;
	char start[256] = "";

	tc_error_free(tc_tracefs_open(instance, "snapshot", O_RDONLY, &fd));
	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0 || !strstr(start, "Snapshot is freed"))
		return NULL;
	if (by_trigger)
		TC_TRY_ALLOC(tc_strings_add(&setup->gathered.snapshots, instance));
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ instance, "snapshot", .undo = "0" });
}

static struct tc_error *define_event(struct tc_setup *setup, const char *file,
				     const struct tc_probe_event *event)
{
	for (size_t i = 0; i < event->definitions.count; i++) {
		struct tc_change change = { "", file, event->definitions.items[i],
					    .undo = i ? NULL : event->removal, .append = true };

		TC_TRY(tc_journal_change(setup->journal, &change));
	}
	return NULL;
}

static struct tc_error *define_probes(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	for (size_t i = 0; i < buffer->plan->nr_probes; i++) {
		const struct tc_probe *probe = &buffer->probes[i];

		for (size_t j = 0; j < probe->nr_events; j++)
			TC_TRY(define_event(setup, probe->file, &probe->events[j]));
	}
	return NULL;
}

static struct tc_error *apply_buffer(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	if (!buffer->exists)
		TC_TRY(tc_journal_make_instance(setup->journal, buffer->name));
	if (buffer->recorded && !setup->options.settings_only)
		TC_TRY(tc_journal_set(setup->journal, buffer->name, "tracing_on", "0"));
	/* Undone last, so the earlier tracer comes back only after its filters. */
	if (buffer->exists && (buffer->reset || buffer->plan->tracer))
		TC_TRY(tc_journal_set(setup->journal, buffer->name, "current_tracer", "nop"));
	TC_TRY(tc_setup_apply_functions(setup, buffer));
	TC_TRY(tc_setup_apply_settings(setup, buffer));
	return tc_setup_apply_events(setup, buffer);
}

struct tc_error *tc_setup_apply(struct tc_setup *setup)
{
	const struct tc_plan *plan = setup->plan;
	char size[32];

	/* First, because only the kernel can check a probe, and a refusal must cost nothing. */
	for (size_t i = 0; i < plan->nr_buffers; i++)
		TC_TRY(define_probes(setup, &setup->buffers[i]));
	for (size_t i = 0; i < plan->synthetic_events.count; i++)
		TC_TRY(define_synthetic(setup, plan->synthetic_events.items[i]));
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (is_configured(&setup->buffers[i]))
			TC_TRY(apply_buffer(setup, &setup->buffers[i]));
	}
	TC_TRY(tc_osnoise_apply(plan, setup->journal));
	if (plan->cmdlines_size) {
		snprintf(size, sizeof(size), "%llu", (unsigned long long)plan->cmdlines_size);
		TC_TRY(tc_journal_set(setup->journal, "", "saved_cmdlines_size", size));
	}
	if (plan->no_ftrace && tc_tracefs_exists("", FTRACE_ENABLED))
		TC_TRY(tc_journal_set(setup->journal, "", FTRACE_ENABLED, "0"));
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (plan->buffers[i].remove)
			TC_TRY(tc_journal_remove_instance(setup->journal, plan->buffers[i].name));
	}
	return NULL;
}

static struct tc_error *start_tracer(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	const char *tracer = buffer->plan->tracer;
	struct tc_error *err;

	if (tc_streq(tracer, "nop"))
		return NULL;
	if (tc_starts_with(tracer, "function") && !setup->plan->no_ftrace &&
	    tc_tracefs_exists("", FTRACE_ENABLED))
		TC_TRY(tc_journal_set(setup->journal, "", FTRACE_ENABLED, "1"));
	if (tc_is_latency_tracer(tracer))
		TC_TRY(tc_setup_expect_snapshot(setup, buffer->name, false));
	/* These tracers all raise the maximum, which an earlier run may have left out of reach. */
	if (!tc_starts_with(tracer, "function") && buffer->exists &&
	    tc_tracefs_exists(buffer->name, "tracing_max_latency")) {
		TC_TRY(tc_journal_set(setup->journal, buffer->name, "tracing_max_latency", "0"));
		TC_TRY(tc_journal_change(setup->journal,
					 &(struct tc_change){ buffer->name, "tracing_max_latency",
							      .undo = "0" }));
	}
	err = tc_journal_change(setup->journal, &(struct tc_change){ buffer->name, "current_tracer",
								     tracer, .undo = "nop" });
	if (err && *buffer->name)
		return tc_error_hint(
			err, "this kernel may run the %s tracer only in the top buffer", tracer);
	return err;
}

struct tc_error *tc_setup_arm(struct tc_setup *setup)
{
	for (size_t i = 0; i < setup->plan->nr_buffers; i++) {
		const struct tc_setup_buffer *buffer = &setup->buffers[i];

		/* Only a write to this file makes Linux 6.12 forget the addresses of the last boot.
		 */
		if (buffer->reset && tc_is_persistent(buffer->name))
			TC_TRY(tc_journal_change(
				setup->journal, &(struct tc_change){ buffer->name, "current_tracer",
								     .text = "nop" }));
		if (buffer->plan->tracer)
			TC_TRY(start_tracer(setup, buffer));
		if (buffer->reset)
			TC_TRY(tc_journal_change(setup->journal,
						 &(struct tc_change){ buffer->name, "trace",
								      .text = "" }));
	}
	return NULL;
}

static struct tc_error *hide_in(struct tc_setup *setup, const char *instance, const char *file,
				const struct tc_strings *thread_ids,
				const struct tc_strings *replaced)
{
	TC_AUTO_STRINGS others = { 0 };
	TC_AUTO_STRINGS hidden = { 0 };
	TC_AUTO_FREE char *before = NULL;
	TC_AUTO_FREE char *after = NULL;

	if (!tc_tracefs_exists(instance, file))
		return NULL;
	TC_TRY(tc_tracefs_read_lines(instance, file, &others));
	before = tc_strings_join(&others, " ");
	for (size_t i = 0; i < others.count; i++) {
		if (!replaced || !tc_strings_has(replaced, others.items[i]))
			TC_TRY_ALLOC(tc_strings_add(&hidden, others.items[i]));
	}
	for (size_t i = 0; i < thread_ids->count; i++)
		TC_TRY_ALLOC(tc_strings_add(&hidden, thread_ids->items[i]));
	after = tc_strings_join(&hidden, " ");
	TC_TRY_ALLOC(before && after);
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ instance, file, after,
						      .undo = replaced ? NULL : before,
						      .always = true });
}

struct tc_error *tc_setup_hide_instead(struct tc_setup *setup, const struct tc_strings *thread_ids,
				       const struct tc_strings *replaced)
{
	/* In a container, the same numbers would hide the host's tasks. */
	if (!tc_tracefs_shares_pids())
		return NULL;
	for (size_t i = 0; thread_ids->count && i < setup->plan->nr_buffers; i++) {
		const struct tc_setup_buffer *buffer = &setup->buffers[i];

		/* Where only some tasks are traced, ours are out already. */
		if (!buffer->recorded || buffer->plan->nr_pids || buffer->plan->follow_command)
			continue;
		TC_TRY(hide_in(setup, buffer->name, "set_event_notrace_pid", thread_ids, replaced));
		if (buffer->plan->tracer && tc_starts_with(buffer->plan->tracer, "function"))
			TC_TRY(hide_in(setup, buffer->name, "set_ftrace_notrace_pid", thread_ids,
				       replaced));
	}
	return NULL;
}

struct tc_error *tc_setup_hide(struct tc_setup *setup, const struct tc_strings *thread_ids)
{
	return tc_setup_hide_instead(setup, thread_ids, NULL);
}

struct tc_error *tc_setup_switch(struct tc_setup *setup, bool on)
{
	struct tc_error *err = NULL;

	for (size_t i = 0; i < setup->plan->nr_buffers; i++) {
		struct tc_change change = { setup->buffers[i].name, "tracing_on", on ? "1" : "0",
					    .undo = on ? "0" : NULL };

		if (setup->buffers[i].recorded)
			err = tc_error_first(err, tc_journal_change(setup->journal, &change));
	}
	return err;
}
