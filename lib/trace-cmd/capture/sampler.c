/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/sampler.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "ring/encode.h"
#include "ring/page.h"
#include "symbols/sample.h"

/* The kernel numbers its events from 1 up, and has a few thousand. */
#define EVENT_ID 65000
/* As for a ring buffer of ftrace. */
#define DEFAULT_SIZE_KB 1408

struct lane {
	struct tc_ring_encoder encoder;
	struct tc_buf pages;
	int64_t overwritten; /* lost before the first of `pages` */
	atomic_uint_least64_t kept, lost, bytes;
};

struct tc_sampler {
	struct tc_sampler_options options;
	size_t buffer, room;
	uint32_t nr_cpus;
	pthread_mutex_t lock; /* of the next three; it is taken before that of the names */
	struct tc_sampling *sampling;
	struct lane *lanes;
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

/* Of whole pages. `lost` grows by the losses that they tell of. */
static uint64_t count_samples(const struct lane *lane, size_t size, int64_t *lost)
{
	uint64_t count = 0;

	for (size_t at = 0; at < size; at += lane->encoder.layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &lane->encoder.layout, lane->pages.data + at);
		*lost += TC_MAX(page.lost, 0);
		while (tc_page_next_inline(&page, &record))
			count++;
	}
	return count;
}

static size_t closed_size(const struct lane *lane)
{
	return lane->pages.len - (lane->encoder.used ? lane->encoder.layout.page_size : 0);
}

static void drop_pages(struct lane *lane, size_t size)
{
	lane->pages.len -= size;
	memmove(lane->pages.data, lane->pages.data + size, lane->pages.len);
}

/* An eighth at a time, so that the rest is seldom moved. */
static void make_room(const struct tc_sampler *s, struct lane *lane)
{
	size_t size = TC_ROUND_UP(s->room / 8, (size_t)lane->encoder.layout.page_size);
	uint64_t count;

	if (closed_size(lane) < s->room + size)
		return;
	count = count_samples(lane, size, &lane->overwritten);
	lane->overwritten += (int64_t)count;
	lane->lost += count;
	drop_pages(lane, size);
}

static struct tc_error *take_sample(void *context, const struct tc_taken_sample *taken)
{
	struct tc_sampler *s = context;
	struct tc_taken_sample sample = *taken;
	struct lane *lane = &s->lanes[sample.cpu];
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
			 EVENT_ID, &lane->encoder.layout, &s->record);
	TC_TRY(tc_buf_error(&s->record));
	make_room(s, lane);
	return tc_ring_add(&lane->encoder, &lane->pages, TC_MAX(sample.time, lane->encoder.ts),
			   s->record.data, s->record.len);
}

static void lose(void *context, uint32_t cpu, uint64_t count)
{
	struct lane *lane = &((struct tc_sampler *)context)->lanes[cpu];

	lane->lost += count;
	tc_ring_add_lost(&lane->encoder, (int64_t)count);
}

static struct tc_error *describe(struct tc_sampler *s, struct tc_meta *meta, const char *clock)
{
	TC_AUTO_FREE char *format = tc_sample_format(EVENT_ID);

	TC_TRY_ALLOC(format);
	s->buffer = meta->nr_buffers;
	TC_TRY(tc_meta_add_format(meta, TC_SAMPLE_SYSTEM, format, strlen(format)));
	return tc_meta_add_buffer(meta, TC_SAMPLE_INSTANCE, clock, meta->layout.page_size,
				  meta->nr_cpus);
}

struct tc_error *tc_sampler_new(const struct tc_sampler_options *options, struct tc_meta *meta,
				const char *clock, struct tc_sampler **out)
{
	const struct tc_plan_buffer *plan = options->plan;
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
				  .room = (plan->size_kb ?: DEFAULT_SIZE_KB) << 10,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .tasks_lock = PTHREAD_MUTEX_INITIALIZER,
				  .only_listed = plan->nr_pids || plan->follow_command };
	s->lanes = calloc(meta->nr_cpus, sizeof(*s->lanes));
	TC_TRY_ALLOC(s->lanes);
	while (s->nr_cpus < meta->nr_cpus)
		s->lanes[s->nr_cpus++].encoder.layout = meta->layout;
	for (size_t i = 0; i < plan->nr_pids; i++)
		TC_TRY_ALLOC(tc_map_put(&s->listed, plan->pids[i], s));
	if (plan->follow_command)
		TC_TRY_ALLOC(tc_map_put(&s->listed, options->command_pid ?: getpid(), s));
	TC_TRY(describe(s, meta, clock));
	return tc_sampling_open(&sampling, &s->sampling);
}

void tc_sampler_free(struct tc_sampler *s)
{
	if (!s)
		return;
	tc_sampling_free(s->sampling);
	for (uint32_t cpu = 0; cpu < s->nr_cpus; cpu++)
		tc_buf_free(&s->lanes[cpu].pages);
	free(s->lanes);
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

static struct tc_error *tell_of_overwritten(const struct tc_sampler *s, uint32_t cpu,
					    struct tc_sink *sink)
{
	struct lane *lane = &s->lanes[cpu];
	struct tc_ring_encoder encoder = { .layout = lane->encoder.layout };
	TC_AUTO_BUF empty = { 0 };
	struct tc_page first;

	tc_page_open(&first, &encoder.layout, lane->pages.data);
	tc_ring_add_lost(&encoder, lane->overwritten);
	lane->overwritten = 0;
	TC_TRY(tc_ring_add_empty_page(&encoder, &empty, first.ts));
	return sink->pages(sink, s->buffer, cpu, empty.data, empty.len);
}

static struct tc_error *hand_over(const struct tc_sampler *s, uint32_t cpu, enum tc_reach reach,
				  struct tc_sink *sink)
{
	struct lane *lane = &s->lanes[cpu];
	size_t size;

	if (reach >= TC_REACH_NOW)
		tc_ring_close_page(&lane->encoder, &lane->pages);
	size = closed_size(lane);
	if (!size)
		return NULL;
	if (lane->overwritten)
		TC_TRY(tell_of_overwritten(s, cpu, sink));
	TC_TRY(sink->pages(sink, s->buffer, cpu, lane->pages.data, size));
	lane->kept += count_samples(lane, size, &(int64_t){ 0 });
	lane->bytes += size;
	drop_pages(lane, size);
	return NULL;
}

static struct tc_error *read_locked(struct tc_sampler *s, enum tc_reach reach, struct tc_sink *sink)
{
	tc_sampling_mark(s->sampling);
	TC_TRY(tc_names_catch_up(s->options.names));
	TC_TRY(tc_sampling_read(s->sampling));
	if (reach == TC_REACH_END)
		tc_sampling_settle(s->sampling);
	for (uint32_t cpu = 0; sink && cpu < s->nr_cpus; cpu++)
		TC_TRY(hand_over(s, cpu, reach, sink));
	return NULL;
}

struct tc_error *tc_sampler_read(struct tc_sampler *s, enum tc_reach reach, struct tc_sink *sink)
{
	struct tc_error *err;

	pthread_mutex_lock(&s->lock);
	err = read_locked(s, reach, sink);
	pthread_mutex_unlock(&s->lock);
	return err;
}

struct tc_cpu_counts tc_sampler_counts(struct tc_sampler *s, uint32_t cpu)
{
	struct lane *lane = &s->lanes[cpu];

	return (struct tc_cpu_counts){ lane->kept, lane->lost, lane->bytes };
}

uint64_t tc_sampler_lost_last(struct tc_sampler *s)
{
	uint64_t lost = 0;

	pthread_mutex_lock(&s->lock);
	for (uint32_t cpu = 0; cpu < s->nr_cpus; cpu++)
		lost += (uint64_t)s->lanes[cpu].encoder.lost;
	pthread_mutex_unlock(&s->lock);
	return lost;
}
