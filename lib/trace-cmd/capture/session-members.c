/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ftrace has no filter for a cgroup, so the tasks that enter one are looked for. */
#include "capture/session-private.h"
#include "kernel/members.h"

#define LOOK_INTERVAL (20 * TC_NSEC_PER_MSEC)
/* A large cgroup is read less often: the pause is at least so many times the reading. */
#define PAUSE_FACTOR 20

/* `known` has the ids of the last look, and gets those of this one. */
static struct tc_error *admit_new(struct tc_session *s, const struct tc_plan_buffer *buffer,
				  struct tc_strings *known, uint64_t *reading)
{
	TC_AUTO_STRINGS earlier = *known;
	TC_AUTO_STRINGS fresh = { 0 };
	uint64_t start = tc_now();

	*known = (struct tc_strings){ 0 };
	TC_TRY(tc_members_list(buffer, known));
	*reading += tc_now() - start;
	for (size_t i = 0; i < known->count; i++) {
		if (tc_strings_search(&earlier, known->items[i]))
			continue;
		TC_TRY_ALLOC(tc_strings_add(&fresh, known->items[i]));
		TC_TRY(tc_names_add(s->names, (int32_t)strtol(known->items[i], NULL, 10)));
	}
	if (!fresh.count)
		return NULL;
	/* The news of its birth, if read later, would take a task off the sampler's list. */
	TC_TRY(tc_names_catch_up(s->names));
	if (s->sampler && buffer->sample_rate)
		TC_TRY(tc_sampler_admit(s->sampler, &fresh));
	return tc_members_admit(buffer, &fresh);
}

static struct tc_error *watch_cgroups(struct tc_workers *workers, void *argument)
{
	struct tc_session *s = argument;
	TC_AUTO_FREE struct tc_strings *known = calloc(s->plan->nr_buffers, sizeof(*known));
	struct tc_error *err = NULL;
	uint64_t reading = 0;

	TC_TRY_ALLOC(known);
	while (!err &&
	       tc_workers_wait(workers, -1, TC_MAX(LOOK_INTERVAL, PAUSE_FACTOR * reading)) !=
		       TC_WAKE_STOP) {
		reading = 0;
		for (size_t i = 0; !err && i < s->plan->nr_buffers; i++) {
			if (s->plan->buffers[i].cgroups.count)
				err = admit_new(s, &s->plan->buffers[i], &known[i], &reading);
		}
	}
	for (size_t i = 0; i < s->plan->nr_buffers; i++)
		tc_strings_free(&known[i]);
	return err;
}

struct tc_error *tc_session_follow_members(struct tc_session *s)
{
	bool has_cgroups = false;
	uint64_t reading = 0;

	for (size_t i = 0; i < s->plan->nr_buffers; i++) {
		TC_AUTO_STRINGS known = { 0 };

		if (tc_members_wanted(&s->plan->buffers[i]))
			TC_TRY(admit_new(s, &s->plan->buffers[i], &known, &reading));
		has_cgroups |= s->plan->buffers[i].cgroups.count > 0;
	}
	return has_cgroups ? tc_workers_start(s->workers, "trace-cmd-group", 0, watch_cgroups, s) :
			     NULL;
}

int32_t tc_session_task_process(struct tc_session *s, int32_t pid)
{
	return tc_names_find_process(s->names, pid);
}
