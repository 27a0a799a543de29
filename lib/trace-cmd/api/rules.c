/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/rules.h"

#include <errno.h>

#include "api/events.h"
#include "api/records.h"
#include "schema/tep.h"
#include "stream/select.h"

struct follower {
	struct tep_event *event; /* NULL for one that follows lost events */
	tracecmd_follow_fn *callback;
	void *data;
};

struct tracecmd_filter {
	struct tc_strings texts;
	struct tc_selection selection;
	struct tc_selector selector;
	struct tc_map rules; /* struct tc_rules, by event id */
	struct tc_tasks tasks;
	struct tc_history *histories; /* by CPU */
};

struct tc_api_rules {
	struct follower *followers;
	size_t nr_followers;
	struct tracecmd_filter filter;
};

static void free_event_rules(void *rules)
{
	tc_rules_free(rules);
	free(rules);
}

void tc_api_rules_free(struct tc_api_rules *rules)
{
	if (!rules)
		return;
	tc_map_free(&rules->filter.rules, free_event_rules);
	tc_selector_free(&rules->filter.selector);
	tc_selection_free(&rules->filter.selection);
	tc_strings_free(&rules->filter.texts);
	tc_tasks_free(&rules->filter.tasks);
	free(rules->filter.histories);
	free(rules->followers);
	free(rules);
}

static struct tc_error *need_rules(struct tracecmd_input *handle)
{
	if (!handle->rules)
		TC_TRY_ALLOC(handle->rules = calloc(1, sizeof(*handle->rules)));
	return NULL;
}

static struct tc_error *add_filter(struct tracecmd_input *handle, const char *text, bool negate)
{
	struct tracecmd_filter *filter;
	struct tc_selector selector;
	struct tc_filter_spec *spec;
	struct tc_error *err;

	TC_TRY(need_rules(handle));
	filter = &handle->rules->filter;
	filter->tasks.schema = handle->source->schema;
	if (!filter->histories)
		filter->histories = calloc(tc_api_nr_cpus(handle) + 1, sizeof(*filter->histories));
	TC_TRY_ALLOC(filter->histories && tc_strings_add(&filter->texts, text));
	TC_TRY_ALLOC(spec = TC_PUSH(filter->selection.filters, filter->selection.nr_filters));
	*spec = (struct tc_filter_spec){ filter->texts.items[filter->texts.count - 1], negate, -1 };

	err = tc_selector_init(&selector, &filter->selection, handle->file->trace);
	if (err) {
		tc_selector_free(&selector);
		filter->selection.nr_filters--;
		return err;
	}
	tc_map_free(&filter->rules, free_event_rules);
	tc_selector_free(&filter->selector);
	filter->selector = selector;
	return NULL;
}

struct tracecmd_filter *tracecmd_filter_add(struct tracecmd_input *handle, const char *filter,
					    bool negate)
{
	struct tc_error *err = add_filter(handle, filter ?: "", negate);

	if (!err)
		return &handle->rules->filter;
	tc_api_input_fail(handle, err);
	return NULL;
}

static struct tc_error *judge(struct tracecmd_input *handle, const struct tep_record *record,
			      bool *passes)
{
	struct tracecmd_filter *filter = &handle->rules->filter;
	struct tc_history *history = &filter->histories[record->cpu];
	struct tc_past past = { 0 };
	struct tc_rules *rules;
	struct tc_row row;
	uint64_t key;
	uint8_t flags;

	if (!tc_api_record_row(handle->source, record, &row))
		return tc_error_new(TC_EUSAGE, "a callback changed the CPU of its record");
	key = row.event ? row.event->id : UINT64_MAX;
	rules = tc_map_get(&filter->rules, key);
	if (!rules) {
		struct tc_error *err;

		TC_TRY_ALLOC(rules = malloc(sizeof(*rules)));
		err = tc_rules_init(rules, &filter->selector, 0, row.event);
		if (err || !tc_map_put(&filter->rules, key, rules)) {
			free_event_rules(rules);
			return err ?: tc_error_nomem();
		}
	}
	flags = row.event ? row.data[2] : 0;
	if (rules->is_stack)
		past = tc_history_owner(history, flags);
	past.verdict = tc_selector_judge(&filter->selector, rules, &filter->tasks,
					 handle->source->schema, &row, past.verdict);
	if (!rules->is_stack)
		tc_history_add(history, flags, past);
	*passes = past.verdict == TC_VERDICT_SHOWN;
	return NULL;
}

static struct tc_error *add_follower(struct tracecmd_input *handle, const struct follower *follower)
{
	struct follower *added;

	if (!follower->callback)
		return tc_error_new(TC_EUSAGE, "a follower needs a callback");
	TC_TRY(need_rules(handle));
	TC_TRY_ALLOC(added = TC_PUSH(handle->rules->followers, handle->rules->nr_followers));
	*added = *follower;
	return NULL;
}

/* libtraceevent notes the last event that it found, in a handle that threads may share. */
static struct tep_event *find_tep_event(struct tracecmd_input *handle, const struct tc_event *event)
{
	struct tep_handle *tep = event ? tracecmd_get_tep(handle) : NULL;
	struct tep_event *found;

	if (!tep)
		return NULL;
	tc_tep_lock();
	found = tep_find_event(tep, event->id);
	tc_tep_unlock();
	return found;
}

int tracecmd_follow_event(struct tracecmd_input *handle, const char *system, const char *event_name,
			  tracecmd_follow_fn *callback, void *data)
{
	const struct tc_event *event =
		event_name ? tc_schema_find(handle->source->schema, system, event_name) : NULL;
	struct follower follower = { find_tep_event(handle, event), callback, data };
	struct tc_error *err = follower.event ? add_follower(handle, &follower) :
						tc_error_new(TC_EUSAGE, "%s has no event type '%s'",
							     tc_file_name(handle->source->file),
							     event_name ?: "");

	return err ? tc_api_input_fail(handle, err) : 0;
}

int tracecmd_follow_missed_events(struct tracecmd_input *handle, tracecmd_follow_fn *callback,
				  void *data)
{
	struct tc_error *err = add_follower(handle, &(struct follower){ NULL, callback, data });

	return err ? tc_api_input_fail(handle, err) : 0;
}

bool tc_api_has_followers(const struct tracecmd_input *handle)
{
	return handle->rules && handle->rules->nr_followers;
}

/* A callback may add a follower, so the array is looked at anew each time. */
static int call_followers(struct tracecmd_input *handle, struct tep_record *record, int cpu,
			  bool of_losses)
{
	const struct tc_source *source = handle->source;
	int id = record->size < 2 ? -1 : tc_load16(record->data, tc_layout_swap(&source->layout));
	int result = 0;

	for (size_t i = 0; !result && i < handle->rules->nr_followers; i++) {
		struct follower follower = handle->rules->followers[i];

		if (of_losses ? follower.event != NULL :
				!follower.event || follower.event->id != id)
			continue;
		if (of_losses && id >= 0)
			follower.event =
				find_tep_event(handle, tc_schema_event(source->schema, id));
		result = follower.callback(handle, follower.event, record, cpu, follower.data);
	}
	return result;
}

int tc_api_apply_rules(struct tracecmd_input *handle, struct tep_record *record, int cpu,
		       bool *passes)
{
	int result = record->missed_events ? call_followers(handle, record, cpu, true) : 0;
	struct tc_error *err = NULL;

	*passes = true;
	if (!result && handle->rules->filter.selector.active)
		err = judge(handle, record, passes);
	if (err)
		return tc_api_input_fail(handle, err);
	return result || !*passes ? result : call_followers(handle, record, cpu, false);
}
