/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of a set-up, with their filters and triggers. */
#include "kernel/events.h"
#include "kernel/setup-private.h"
#include "kernel/tracefs.h"

static struct tc_error *check_unmatched(const struct tc_setup *setup,
					const struct tc_plan_event *wanted)
{
	TC_AUTO_STRINGS built_in = { 0 };

	/* Scripts name the tracers' own events, such as ftrace:print, which are always on. */
	TC_TRY(tc_events_of_system(TC_TRACER_SYSTEM, &built_in));
	for (size_t i = 0; i < built_in.count && !wanted->filter && !wanted->triggers.count; i++) {
		if (tc_event_matches(wanted->pattern, built_in.items[i]))
			return NULL;
	}
	if (!wanted->optional && !setup->plan->ignore_missing)
		return tc_event_missing(wanted->pattern, &setup->events);
	tc_log(setup->options.ctx, TC_LOG_INFO, "no event matches '%s'", wanted->pattern);
	return NULL;
}

/* Of several events, a filter goes to those that have its fields, and at least one must. */
static struct tc_error *check_event(const struct tc_setup *setup, struct tc_setup_buffer *buffer,
				    const struct tc_plan_event *wanted)
{
	TC_AUTO(tc_error) *misfit = NULL;
	bool matched = false, filtered = false;

	for (size_t i = 0; i < setup->events.count; i++) {
		struct tc_error *err;

		if (!tc_event_matches(wanted->pattern, setup->events.items[i]))
			continue;
		matched = true;
		buffer->events[i].state = wanted->exclude ? TC_EVENT_OFF : TC_EVENT_ON;
		if (!wanted->filter)
			continue;
		err = tc_event_check_filter(setup->events.items[i], wanted->filter);
		if (!err)
			buffer->events[i].filter = wanted->filter;
		filtered |= !err;
		misfit = tc_error_first(misfit, err);
	}
	if (!matched)
		return check_unmatched(setup, wanted);
	if (wanted->filter && !filtered)
		return tc_error_wrap(TC_TAKE(misfit), "filter '%s'", wanted->filter);
	return NULL;
}

struct tc_error *tc_setup_check_events(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;

	buffer->events = calloc(setup->events.count + 1, sizeof(*buffer->events));
	TC_TRY_ALLOC(buffer->events);
	for (size_t i = 0; i < plan->nr_probes; i++) {
		for (size_t j = 0; j < buffer->probes[i].nr_events; j++) {
			const struct tc_probe_event *made = &buffer->probes[i].events[j];
			struct tc_plan_event event = {
				.pattern = made->name,
				.filter = made->ends_span ? NULL : plan->probes[i].filter,
			};

			TC_TRY(check_event(setup, buffer, &event));
		}
	}
	for (size_t i = 0; i < plan->nr_events; i++)
		TC_TRY(check_event(setup, buffer, &plan->events[i]));
	return NULL;
}

static struct tc_error *set_filter(struct tc_setup *setup, const struct tc_setup_buffer *buffer,
				   const char *event, const char *filter)
{
	struct tc_event_path file = tc_event_file(event, "filter");
	TC_AUTO_FREE char *before = NULL;
	struct tc_error *err;

	if (buffer->exists && !tc_journal_imagines(setup->journal, buffer->name, file.text))
		TC_TRY(tc_event_filter(buffer->name, event, &before));
	if (!filter && !before)
		return NULL;
	err = tc_journal_change(setup->journal,
				&(struct tc_change){ buffer->name, file.text, filter ? filter : "0",
						     .undo = before ? before : "0" });
	if (err && err->errnum)
		err->code = TC_EUSAGE;
	return err;
}

static struct tc_error *expect_histogram(struct tc_setup *setup, const char *instance,
					 const char *event)
{
	struct tc_event_path file = tc_event_file(event, "hist");
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_require(instance, file.text));
	TC_TRY(tc_tracefs_path(instance, file.text, &path));
	if (!tc_strings_has(&setup->gathered.histograms, path))
		TC_TRY_ALLOC(tc_strings_add(&setup->gathered.histograms, path));
	return NULL;
}

static struct tc_error *add_trigger(struct tc_setup *setup, const char *instance, const char *event,
				    const char *trigger)
{
	struct tc_event_path file = tc_event_file(event, "trigger");
	TC_AUTO_FREE char *removal = tc_format("!%s", trigger);
	TC_AUTO_STRINGS present = { 0 };
	/* The kernel warns if one goes before another that reads its variables. */
	bool is_histogram = tc_starts_with(trigger, "hist");

	TC_TRY_ALLOC(removal);
	TC_TRY(tc_event_triggers(instance, event, &present));
	if (tc_strings_has(&present, trigger))
		return NULL;
	if (is_histogram && tc_tracefs_exists(instance, file.text))
		TC_TRY(expect_histogram(setup, instance, event));
	if (*trigger != '!' && strstr(trigger, "snapshot"))
		TC_TRY(tc_setup_expect_snapshot(setup, instance, true));
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ instance, file.text, trigger,
						      .undo = *trigger == '!' ? trigger + 1 :
										removal,
						      .append = true, .ordered = is_histogram });
}

static struct tc_error *add_triggers(struct tc_setup *setup, const char *instance,
				     const char *pattern, const struct tc_strings *triggers)
{
	for (size_t i = 0; triggers->count && i < setup->events.count; i++) {
		const char *event = setup->events.items[i];

		for (size_t j = 0; j < triggers->count && tc_event_matches(pattern, event); j++)
			TC_TRY(add_trigger(setup, instance, event, triggers->items[j]));
	}
	return NULL;
}

static bool all_set(const bool *flags, size_t first, size_t end)
{
	return first < end && !memchr(flags + first, false, end - first);
}

/* Flips the marked events, with one write for all events or for a whole system where it can. */
static struct tc_error *flip(struct tc_setup *setup, const char *instance, const bool *marked,
			     bool on)
{
	const struct tc_strings *events = &setup->events;
	struct tc_event_path file = { "events/enable" };
	struct tc_change change = { instance, file.text, on ? "1" : "0", .undo = on ? "0" : "1" };

	if (all_set(marked, 0, events->count))
		return tc_journal_change(setup->journal, &change);
	for (size_t i = 0, end; i < events->count; i = end) {
		end = tc_events_system_end(events, i);
		/* Another program may add to a system of probes at any time. */
		if (all_set(marked, i, end) && !strstr(events->items[i], "probes:") &&
		    !tc_starts_with(events->items[i], "usdt:")) {
			snprintf(file.text, sizeof(file.text), "events/%.*s/enable",
				 (int)strcspn(events->items[i], ":"), events->items[i]);
			TC_TRY(tc_journal_change(setup->journal, &change));
			continue;
		}
		for (size_t j = i; j < end; j++) {
			file = tc_event_file(events->items[j], "enable");
			if (marked[j])
				TC_TRY(tc_journal_change(setup->journal, &change));
		}
	}
	return NULL;
}

static struct tc_error *switch_events(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	size_t count = setup->events.count;
	TC_AUTO_FREE bool *start = calloc(count + 1, sizeof(bool));
	TC_AUTO_FREE bool *stop = calloc(count + 1, sizeof(bool));
	TC_AUTO_STRINGS enabled = { 0 };

	TC_TRY_ALLOC(start && stop);
	if (buffer->exists)
		TC_TRY(tc_events_enabled(buffer->name, &enabled));
	for (size_t i = 0; i < count; i++) {
		bool was_on = tc_strings_search(&enabled, setup->events.items[i]);
		bool on = buffer->events[i].state == TC_EVENT_LEAVE ?
				  was_on && !buffer->reset :
				  buffer->events[i].state == TC_EVENT_ON;

		start[i] = on && !was_on;
		stop[i] = was_on && !on;
	}
	TC_TRY(flip(setup, buffer->name, stop, false));
	return flip(setup, buffer->name, start, true);
}

struct tc_error *tc_setup_apply_events(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;

	for (size_t i = 0; i < setup->events.count; i++) {
		const struct tc_event_wish *wish = &buffer->events[i];

		if (wish->filter || (wish->state == TC_EVENT_ON && buffer->reset))
			TC_TRY(set_filter(setup, buffer, setup->events.items[i], wish->filter));
	}
	for (size_t i = 0; i < plan->nr_probes; i++) {
		for (size_t j = 0; j < buffer->probes[i].nr_events; j++) {
			const struct tc_probe_event *made = &buffer->probes[i].events[j];

			if (!made->ends_span)
				TC_TRY(add_triggers(setup, buffer->name, made->name,
						    &plan->probes[i].triggers));
		}
	}
	for (size_t i = 0; i < plan->nr_events; i++)
		TC_TRY(add_triggers(setup, buffer->name, plan->events[i].pattern,
				    &plan->events[i].triggers));
	return switch_events(setup, buffer);
}
