/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/plan.h"

#include "kernel/tracefs.h"

static struct tc_error *add_buffer(struct tc_plan *plan, const char *name)
{
	TC_AUTO_FREE char *copy = strdup(name);
	struct tc_plan_buffer *buffer = copy ? TC_PUSH(plan->buffers, plan->nr_buffers) : NULL;

	TC_TRY_ALLOC(buffer);
	buffer->name = TC_TAKE(copy);
	return NULL;
}

struct tc_error *tc_plan_new(struct tc_plan **out)
{
	TC_AUTO(tc_plan) *plan = calloc(1, sizeof(*plan));

	TC_TRY_ALLOC(plan);
	TC_TRY(add_buffer(plan, ""));
	*out = TC_TAKE(plan);
	return NULL;
}

static void free_buffer(struct tc_plan_buffer *buffer)
{
	for (size_t i = 0; i < buffer->nr_events; i++) {
		free(buffer->events[i].pattern);
		free(buffer->events[i].filter);
		tc_strings_free(&buffer->events[i].triggers);
	}
	for (size_t i = 0; i < buffer->nr_probes; i++) {
		free(buffer->probes[i].spec);
		free(buffer->probes[i].filter);
		tc_strings_free(&buffer->probes[i].triggers);
	}
	tc_strings_free(&buffer->functions);
	tc_strings_free(&buffer->notrace);
	tc_strings_free(&buffer->graph_functions);
	tc_strings_free(&buffer->options);
	free(buffer->name);
	free(buffer->tracer);
	free(buffer->clock);
	free(buffer->cpumask);
	free(buffer->events);
	free(buffer->probes);
	free(buffer->module);
	free(buffer->pids);
	tc_strings_free(&buffer->processes);
	tc_strings_free(&buffer->cgroups);
	free(buffer->max_graph_depth);
}

void tc_plan_free(struct tc_plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->nr_buffers; i++)
		free_buffer(&plan->buffers[i]);
	free(plan->buffers);
	tc_strings_free(&plan->synthetic_events);
	free(plan->vmlinux);
	free(plan->osnoise.cpus);
	tc_strings_free(&plan->bpf.files);
	tc_strings_free(&plan->bpf.settings);
	free(plan);
}

struct tc_error *tc_plan_buffer(struct tc_plan *plan, const char *name, struct tc_plan_buffer **out)
{
	size_t i = 0;

	while (i < plan->nr_buffers && !tc_streq(plan->buffers[i].name, name))
		i++;
	if (i == plan->nr_buffers) {
		TC_TRY(tc_tracefs_check_name(name));
		TC_TRY(add_buffer(plan, name));
	}
	*out = &plan->buffers[i];
	return NULL;
}

struct tc_error *tc_plan_move_top(struct tc_plan *plan, const char *name)
{
	struct tc_plan_buffer top = plan->buffers[0], *instance;
	size_t count = plan->nr_buffers;

	TC_TRY(tc_plan_buffer(plan, name, &instance));
	if (plan->nr_buffers == count)
		return tc_error_new(TC_EUSAGE, "the instance %s is in the plan already", name);
	plan->buffers[0] = (struct tc_plan_buffer){ .name = top.name };
	top.name = instance->name;
	*instance = top;
	plan->bpf.buffer = plan->bpf.buffer ?: count;
	return NULL;
}

struct tc_error *tc_plan_add_event(struct tc_plan_buffer *buffer, const char *pattern,
				   struct tc_plan_event **out)
{
	TC_AUTO_FREE char *copy = strdup(pattern);
	struct tc_plan_event *event = copy ? TC_PUSH(buffer->events, buffer->nr_events) : NULL;

	TC_TRY_ALLOC(event);
	event->pattern = TC_TAKE(copy);
	if (out)
		*out = event;
	return NULL;
}

struct tc_error *tc_plan_set(char **setting, const char *text)
{
	char *copy = strdup(text);

	TC_TRY_ALLOC(copy);
	free(*setting);
	*setting = copy;
	return NULL;
}

struct tc_error *tc_plan_add_pid(struct tc_plan_buffer *buffer, int32_t pid)
{
	int32_t *slot = TC_PUSH(buffer->pids, buffer->nr_pids);

	TC_TRY_ALLOC(slot);
	*slot = pid;
	return NULL;
}

struct tc_error *tc_plan_add_probe(struct tc_plan_buffer *buffer, enum tc_probe_kind kind,
				   const char *spec, struct tc_plan_probe **out)
{
	TC_AUTO_FREE char *copy = strdup(spec);
	struct tc_plan_probe *probe = copy ? TC_PUSH(buffer->probes, buffer->nr_probes) : NULL;

	TC_TRY_ALLOC(probe);
	probe->kind = kind;
	probe->spec = TC_TAKE(copy);
	if (out)
		*out = probe;
	return NULL;
}

bool tc_plan_traces(const struct tc_plan_buffer *buffer)
{
	return buffer->tracer || buffer->nr_events || buffer->nr_probes || buffer->sample_rate;
}

bool tc_plan_records(const struct tc_plan *plan, const struct tc_plan_buffer *buffer)
{
	return !buffer->remove &&
	       (*buffer->name || buffer->wanted || plan->nr_buffers == 1 || tc_plan_traces(buffer));
}

const struct tc_plan_buffer *tc_plan_sampled(const struct tc_plan *plan)
{
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (plan->buffers[i].sample_rate)
			return &plan->buffers[i];
	}
	return NULL;
}

const char *tc_plan_clock(const struct tc_plan *plan, const struct tc_plan_buffer *buffer)
{
	const char *clock = buffer->clock;

	for (size_t i = 0; !clock && i < plan->nr_buffers; i++)
		clock = plan->buffers[i].clock;
	return clock;
}

bool tc_is_latency_tracer(const char *tracer)
{
	return tracer && (tc_starts_with(tracer, "wakeup") || tc_streq(tracer, "irqsoff") ||
			  tc_streq(tracer, "preemptoff") || tc_streq(tracer, "preemptirqsoff"));
}
