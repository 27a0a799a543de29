/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides what each event type means to the profile. */
#include "analyze/legacy/profile-state.h"
#include "base/suggest.h"

static const struct {
	const char *system, *start, *end, *field;
	bool interrupt;
} standard_pairs[] = {
	{ "irq", "irq_handler_entry", "irq_handler_exit", "irq", true },
	{ "irq", "softirq_entry", "softirq_exit", "vec", true },
	{ "irq", "softirq_raise", "softirq_entry", "vec", true },
	{ "ftrace", "funcgraph_entry", "funcgraph_exit", "func", false },
	{ "raw_syscalls", "sys_enter", "sys_exit", "id", false },
};

static struct tc_error *add_pair(struct tc_profile_input *input, const struct tc_profile_pair *pair)
{
	TC_TRY_ALLOC(TC_PUSH(input->pairs, input->nr_pairs));
	input->pairs[input->nr_pairs - 1] = *pair;
	return NULL;
}

static struct tc_error *add_standard_pairs(struct tc_profile_input *input, bool global_irqs)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(standard_pairs); i++) {
		const char *system = standard_pairs[i].system;
		struct tc_profile_pair pair = {
			.start = tc_schema_find(input->schema, system, standard_pairs[i].start),
			.end = tc_schema_find(input->schema, system, standard_pairs[i].end),
			.global = standard_pairs[i].interrupt && global_irqs,
			.pinned = standard_pairs[i].interrupt,
			.nests = tc_streq(system, "ftrace"),
		};

		if (!pair.start || !pair.end)
			continue;
		pair.start_match = tc_event_field(pair.start, standard_pairs[i].field);
		pair.end_match = tc_event_field(pair.end, standard_pairs[i].field);
		TC_TRY(add_pair(input, &pair));
	}
	return NULL;
}

static struct tc_error *find_field(const struct tc_event *event, const char *name,
				   const struct tc_field **out)
{
	struct tc_suggest nearest = { .wanted = name };

	*out = tc_event_field(event, name);
	if (*out && ((*out)->flags & TC_FIELD_ARRAY))
		return tc_error_new(TC_EUSAGE, "the field '%s' of %s is not a number", name,
				    event->name);
	if (*out)
		return NULL;
	for (uint32_t i = 0; i < event->nr_fields; i++)
		tc_suggest_offer(&nearest, event->fields[i].name);
	return tc_suggest_hint(&nearest,
			       tc_error_new(TC_EUSAGE, "%s has no field '%s'", event->name, name));
}

static struct tc_error *add_hook(struct tc_profile_input *input, const char *text)
{
	__attribute__((cleanup(tc_hook_free))) struct tc_hook hook = { 0 };
	struct tc_profile_pair pair = { .nests = true };
	struct tc_error *err;

	TC_TRY(tc_hook_parse(text, &hook));
	pair.start = tc_schema_find(input->schema, hook.start_system, hook.start_event);
	pair.end = tc_schema_find(input->schema, hook.end_system, hook.end_event);
	if (!pair.start || !pair.end)
		return tc_error_new(TC_EUSAGE, "the hook '%s': the trace has no event '%s'", text,
				    pair.start ? hook.end_event : hook.start_event);
	err = tc_error_first(find_field(pair.start, hook.start_match, &pair.start_match),
			     find_field(pair.end, hook.end_match, &pair.end_match));
	if (!err && hook.pid)
		err = find_field(pair.start, hook.pid, &pair.pid);
	TC_TRY(tc_error_wrap(err, "the hook '%s'", text));
	pair.global = hook.global;
	pair.pinned = hook.pinned;
	/* A hook that the file has may be given again, and one may restate a standard pair. */
	for (size_t i = 0; i < input->nr_pairs; i++) {
		if (input->pairs[i].start == pair.start && input->pairs[i].end == pair.end) {
			input->pairs[i] = pair;
			return NULL;
		}
	}
	return add_pair(input, &pair);
}

static struct tc_error *add_saved_hooks(struct tc_profile_input *input, struct tc_file *file,
					const struct tc_context *ctx)
{
	const struct tc_meta *meta = tc_file_meta(file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		TC_AUTO(tc_error) *err = NULL;

		if (meta->options[i].id == TC_OPTION_HOOK)
			err = add_hook(input, meta->options[i].payload.data);
		if (err && err->code != TC_EUSAGE)
			return TC_TAKE(err);
		if (err)
			tc_log(ctx, TC_LOG_WARNING, "%s: %s", tc_file_name(file), err->text);
	}
	return NULL;
}

/* It must fit at least one input. */
static struct tc_error *add_given_hook(struct tc_profile *profile, const char *text)
{
	TC_AUTO(tc_error) *misfit = NULL;
	bool fits = false;

	for (size_t i = 0; i < profile->base.trace->nr_files; i++) {
		struct tc_error *err = add_hook(&profile->inputs[i], text);

		if (err && err->code != TC_EUSAGE)
			return err;
		fits |= !err;
		misfit = tc_error_first(misfit, err);
	}
	return fits ? NULL : TC_TAKE(misfit);
}

static struct tc_error *start(struct tc_analysis *analysis, const void *given)
{
	const struct tc_profile_options *options = given;
	struct tc_profile *profile = (struct tc_profile *)analysis;
	struct tc_trace *trace = analysis->trace;

	profile->by_comm = options->by_comm;
	profile->inputs = calloc(trace->nr_files + 1, sizeof(*profile->inputs));
	profile->lanes = calloc(trace->nr_lanes + 1, sizeof(*profile->lanes));
	TC_TRY_ALLOC(profile->inputs && profile->lanes);
	for (size_t i = 0; i < trace->nr_files; i++) {
		profile->inputs[i].schema = tc_file_schema(trace->files[i]);
		TC_TRY(add_standard_pairs(&profile->inputs[i], options->global_irqs));
		TC_TRY(add_saved_hooks(&profile->inputs[i], trace->files[i], trace->ctx));
	}
	for (size_t i = 0; i < options->hooks.count; i++)
		TC_TRY(add_given_hook(profile, options->hooks.items[i]));
	return NULL;
}

static void clear(struct tc_analysis *analysis)
{
	struct tc_profile *profile = (struct tc_profile *)analysis;

	for (size_t i = 0; profile->inputs && i < profile->base.trace->nr_files; i++) {
		struct tc_profile_input *input = &profile->inputs[i];

		tc_tally_for_each (owner, &input->tally.root) {
			if (owner->key >> 32 == TC_OWNER_TASK)
				free(owner->data);
		}
		tc_tally_free(&input->tally);
		tc_tally_free(&input->groups);
		tc_intern_free(&input->functions);
		tc_map_free(&input->kinds, free);
		tc_map_free(&input->states, NULL);
		free(input->pairs);
	}
	while (profile->made) {
		struct tc_profile_open *open = profile->made;

		profile->made = open->next_made;
		tc_buf_free(&open->stack.frames);
		free(open);
	}
	for (uint32_t lane = 0; profile->lanes && lane < profile->base.trace->nr_lanes; lane++) {
		for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
			tc_buf_free(&profile->lanes[lane].targets[i].stack.frames);
	}
	tc_intern_free(&profile->names);
	free(profile->inputs);
	free(profile->lanes);
	free(profile->owners);
	free(profile->events);
}

static const struct tc_analysis_option options[] = {
	{ "global_irqs", TC_SETTING_FLAG, offsetof(struct tc_profile_options, global_irqs), NULL },
	{ "by_comm", TC_SETTING_FLAG, offsetof(struct tc_profile_options, by_comm), NULL },
	{ "hook", TC_SETTING_LIST, offsetof(struct tc_profile_options, hooks), NULL },
	{ 0 },
};

const struct tc_analysis_type tc_profile_analysis = {
	.name = "profile",
	.size = sizeof(struct tc_profile),
	.options = options,
	.defaults = &(const struct tc_profile_options){ 0 },
	.options_size = sizeof(struct tc_profile_options),
	.tables = tc_profile_tables,
	.start = start,
	.feed = tc_profile_feed,
	.finish = tc_profile_settle,
	.result = tc_profile_result,
	.clear = clear,
};

static struct tc_profile_kind classify(const struct tc_profile_input *input,
				       const struct tc_event *event)
{
	static const struct {
		const char *name;
		enum tc_profile_role role;
		const char *fields[5];
	} special[] = {
		{ "sched_switch",
		  TC_ROLE_SWITCH,
		  { "prev_pid", "prev_comm", "next_pid", "next_comm", "prev_state" } },
		{ "sched_wakeup", TC_ROLE_WAKEUP, { "pid", "success" } },
		{ "sched_process_exec", TC_ROLE_EXEC, { "old_pid" } },
		{ "kernel_stack", TC_ROLE_STACK, { NULL } },
		{ "user_stack", TC_ROLE_STACK, { NULL } },
	};
	struct tc_profile_kind kind = { .role = TC_ROLE_COUNTED };

	for (size_t i = 0; i < TC_ARRAY_SIZE(special); i++) {
		if (!tc_streq(event->name, special[i].name))
			continue;
		kind.role = special[i].role;
		for (size_t j = 0; j < TC_ARRAY_SIZE(kind.fields) && special[i].fields[j]; j++)
			kind.fields[j] = tc_event_field(event, special[i].fields[j]);
		return kind;
	}
	for (size_t i = 0; i < input->nr_pairs; i++) {
		if (input->pairs[i].start == event || input->pairs[i].end == event)
			kind.role = TC_ROLE_PAIRED;
	}
	if (event->nr_fields > event->nr_common &&
	    !(event->fields[event->nr_common].flags & TC_FIELD_ARRAY))
		kind.fields[0] = &event->fields[event->nr_common];
	return kind;
}

struct tc_error *tc_profile_kind_new(struct tc_profile_input *input, const struct tc_event *event,
				     struct tc_profile_kind **out)
{
	TC_AUTO_FREE struct tc_profile_kind *kind = malloc(sizeof(*kind));

	TC_TRY_ALLOC(kind && tc_map_put(&input->kinds, event->id, kind));
	*kind = classify(input, event);
	*out = TC_TAKE(kind);
	return NULL;
}
