/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/sampler.h"

#include <pthread.h>

#include "base/map.h"
#include "symbols/sample.h"

/* The kernel numbers its events from 1 up, and has a few thousand. */
#define EVENT_ID 65000

struct tc_sampler {
	struct tc_sampler_options options;
	struct tc_layout layout;
	pthread_mutex_t lock; /* of the next three; it is taken before that of the names */
	struct tc_sampling *sampling;
	struct tc_own_buffer *own;
	struct tc_buf record;
	pthread_mutex_t tasks_lock; /* of `listed`; it is taken after that of the names */
	struct tc_map listed;
	bool only_listed; /* those are the tasks to sample, not those to leave out */
};

static bool is_sampled(struct tc_sampler *s, int32_t pid)
{
	bool listed;

	pthread_mutex_lock(&s->tasks_lock);
	listed = tc_map_get(&s->listed, pid);
	pthread_mutex_unlock(&s->tasks_lock);
	return listed == s->only_listed;
}

static struct tc_error *take_sample(void *context, const struct tc_taken_sample *taken)
{
	struct tc_sampler *s = context;
	struct tc_taken_sample sample = *taken;
	uint64_t frames[TC_MAX_UNWOUND];

	if (!is_sampled(s, sample.pid))
		return NULL;
	if (s->options.code)
		TC_TRY(tc_user_code_use_sample(s->options.code, &sample, frames));
	s->record.len = 0;
	tc_sample_encode(&(struct tc_cpu_sample){ .pid = sample.pid,
						  .period = sample.period,
						  .kernel = sample.kernel,
						  .user = sample.user,
						  .nr_kernel = sample.nr_kernel,
						  .nr_user = sample.nr_user },
			 EVENT_ID, &s->layout, &s->record);
	TC_TRY(tc_buf_error(&s->record));
	return tc_own_buffer_add(s->own, sample.cpu, sample.time, s->record.data, s->record.len);
}

static void lose(void *context, uint32_t cpu, uint64_t count)
{
	tc_own_buffer_lose(((struct tc_sampler *)context)->own, cpu, count);
}

struct tc_error *tc_sampler_new(const struct tc_sampler_options *options, struct tc_meta *meta,
				const char *clock, struct tc_sampler **out)
{
	const struct tc_plan_buffer *plan = options->plan;
	TC_AUTO_FREE char *format = tc_sample_format(EVENT_ID);
	struct tc_sampler *s = *out = malloc(sizeof(*s));
	const struct tc_sampling_options sampling = { .rate = plan->sample_rate,
						      .user_state = plan->unwind_dwarf,
						      .least_kb = plan->size_kb,
						      .cpumask = plan->cpumask,
						      .clock = options->clock,
						      .take = take_sample,
						      .lose = lose,
						      .context = s };

	TC_TRY_ALLOC(s);
	*s = (struct tc_sampler){ .options = *options,
				  .layout = meta->layout,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .tasks_lock = PTHREAD_MUTEX_INITIALIZER,
				  .only_listed = plan->nr_pids || plan->follow_command };
	TC_TRY_ALLOC(format);
	for (size_t i = 0; i < plan->nr_pids; i++)
		TC_TRY_ALLOC(tc_map_put(&s->listed, plan->pids[i], s));
	if (plan->follow_command)
		TC_TRY_ALLOC(tc_map_put(&s->listed, options->command_pid ?: getpid(), s));
	TC_TRY(tc_own_buffer_new(meta, TC_SAMPLE_INSTANCE, clock, plan->size_kb, &s->own));
	TC_TRY(tc_meta_add_format(meta, TC_SAMPLE_SYSTEM, format, strlen(format)));
	return tc_sampling_open(&sampling, &s->sampling);
}

void tc_sampler_free(struct tc_sampler *s)
{
	if (!s)
		return;
	tc_sampling_free(s->sampling);
	tc_own_buffer_free(s->own);
	tc_buf_free(&s->record);
	tc_map_free(&s->listed, NULL);
	free(s);
}

static struct tc_error *list_threads(struct tc_sampler *s, const struct tc_strings *thread_ids)
{
	bool added = true;

	pthread_mutex_lock(&s->tasks_lock);
	for (size_t i = 0; i < thread_ids->count; i++)
		added &= tc_map_put(&s->listed, strtoul(thread_ids->items[i], NULL, 10), s);
	pthread_mutex_unlock(&s->tasks_lock);
	return added ? NULL : tc_error_nomem();
}

struct tc_error *tc_sampler_hide(struct tc_sampler *s, const struct tc_strings *thread_ids)
{
	return s->only_listed ? NULL : list_threads(s, thread_ids);
}

struct tc_error *tc_sampler_admit(struct tc_sampler *s, const struct tc_strings *thread_ids)
{
	return s->only_listed ? list_threads(s, thread_ids) : NULL;
}

struct tc_error *tc_sampler_learn(struct tc_sampler *s, const struct tc_task_news *news)
{
	bool added = true;

	if (news->kind != TC_NEWS_FORK || !s->only_listed)
		return NULL;
	/* A pid stays listed until it is given out again: its last samples come after its exit. */
	pthread_mutex_lock(&s->tasks_lock);
	if (s->options.plan->follow_children && tc_map_get(&s->listed, news->parent))
		added = tc_map_put(&s->listed, news->pid, s);
	else
		tc_map_remove(&s->listed, news->pid);
	pthread_mutex_unlock(&s->tasks_lock);
	return added ? NULL : tc_error_nomem();
}

struct tc_error *tc_sampler_switch(struct tc_sampler *s, bool on)
{
	return tc_sampling_switch(s->sampling, on);
}

int tc_sampler_fd(const struct tc_sampler *s)
{
	return tc_sampling_fd(s->sampling);
}

static struct tc_error *read_locked(struct tc_sampler *s, enum tc_reach reach, struct tc_sink *sink)
{
	tc_sampling_mark(s->sampling);
	TC_TRY(tc_names_catch_up(s->options.names));
	TC_TRY(tc_sampling_read(s->sampling));
	if (reach == TC_REACH_END)
		tc_sampling_settle(s->sampling);
	return sink ? tc_own_buffer_read(s->own, reach, sink) : NULL;
}

struct tc_error *tc_sampler_read(struct tc_sampler *s, enum tc_reach reach, struct tc_sink *sink)
{
	struct tc_error *err;

	pthread_mutex_lock(&s->lock);
	err = read_locked(s, reach, sink);
	pthread_mutex_unlock(&s->lock);
	return err;
}

const struct tc_own_buffer *tc_sampler_buffer(const struct tc_sampler *s)
{
	return s->own;
}
