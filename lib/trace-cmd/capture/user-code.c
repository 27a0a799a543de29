/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/user-code.h"

#include <pthread.h>

#include "kernel/tracefs.h"

/* A machine that keeps losing records is not made busier still. */
#define SCAN_INTERVAL TC_NSEC_PER_SEC

struct table {
	uint16_t id;
	struct tc_buf payload;
};

struct tc_user_code {
	pthread_mutex_t lock;
	struct tc_user_code_options options;
	struct tc_collector *collector;
	struct tc_unwinder *unwinder;
	struct tc_clock_pair earlier, later; /* with `other_clock` */
	uint64_t ts; /* of the latest news, on the trace's clock */
	uint64_t lost, scanned_at;
	bool scan_due;
	struct table *kept;
	size_t nr_kept;
};

struct tc_error *tc_user_code_new(const struct tc_user_code_options *options,
				  struct tc_user_code **out)
{
	struct tc_user_code *code = *out = malloc(sizeof(*code));

	TC_TRY_ALLOC(code);
	*code = (struct tc_user_code){ PTHREAD_MUTEX_INITIALIZER, *options, .scan_due = true };
	TC_TRY(tc_collector_new(&(struct tc_collector_options){ .live = true, .ctx = options->ctx },
				&code->collector));
	if (options->other_clock)
		TC_TRY(tc_clock_read_pair(options->other_clock, &code->later));
	return options->unwind ? tc_unwinder_new(code->collector, &code->unwinder) : NULL;
}

void tc_user_code_free(struct tc_user_code *code)
{
	if (!code)
		return;
	tc_unwinder_free(code->unwinder);
	tc_collector_free(code->collector);
	for (size_t i = 0; i < code->nr_kept; i++)
		tc_buf_free(&code->kept[i].payload);
	free(code->kept);
	free(code);
}

static struct tc_error *unlock(struct tc_user_code *code, struct tc_error *err)
{
	pthread_mutex_unlock(&code->lock);
	return err;
}

static struct tc_error *scan(struct tc_user_code *code)
{
	TC_AUTO_STRINGS names = { 0 };

	if (!code->scan_due || (code->scanned_at && tc_now() - code->scanned_at < SCAN_INTERVAL))
		return NULL;
	TC_TRY(tc_tracefs_list("", "/proc", &names));
	for (size_t i = 0; i < names.count; i++) {
		int32_t pid = (int32_t)strtol(names.items[i], NULL, 10);

		TC_TRY(pid > 0 ? tc_collector_scan(code->collector, code->ts, pid) : NULL);
	}
	code->scan_due = false;
	code->scanned_at = tc_now();
	return NULL;
}

struct tc_error *tc_user_code_scan_if_due(struct tc_user_code *code)
{
	pthread_mutex_lock(&code->lock);
	return unlock(code, scan(code));
}

/* Another clock is read beside CLOCK_MONOTONIC as news come in, and is taken to run evenly between.
 */
static struct tc_error *advance(struct tc_user_code *code, uint64_t time)
{
	const struct tc_clock_pair *a = &code->earlier, *b = &code->later;

	if (code->options.other_clock && time > b->monotonic) {
		code->earlier = code->later;
		TC_TRY(tc_clock_read_pair(code->options.other_clock, &code->later));
	}
	if (code->options.other_clock && (time <= a->monotonic || !a->monotonic || b->ts < a->ts))
		time = a->ts;
	else if (code->options.other_clock)
		time = a->ts + (uint64_t)((double)(time - a->monotonic) * (double)(b->ts - a->ts) /
					  (double)(b->monotonic - a->monotonic));
	code->ts = TC_MAX(code->ts, time);
	return NULL;
}

static struct tc_error *learn(struct tc_user_code *code, const struct tc_task_news *news)
{
	const struct tc_code_range *range = &news->code;

	TC_TRY(advance(code, news->time));
	code->lost += news->lost;
	code->scan_due |= news->kind == TC_NEWS_LOST;
	if (news->pid <= 0)
		return NULL;
	switch (news->kind) {
	case TC_NEWS_FORK:
		return tc_collector_fork(code->collector, code->ts, news->tgid, news->pid,
					 news->parent_tgid);
	case TC_NEWS_EXEC:
		return tc_collector_exec(code->collector, code->ts, news->tgid);
	case TC_NEWS_MAP:
		return tc_collector_map(code->collector,
					&(struct tc_mapping_note){ .ts = code->ts,
								   .pid = news->tgid,
								   .start = range->start,
								   .size = range->size,
								   .offset = range->offset,
								   .path = range->path,
								   .inode = range->inode });
	case TC_NEWS_EXIT:
		return tc_collector_exit(code->collector, code->ts, news->pid);
	default:
		return NULL;
	}
}

struct tc_error *tc_user_code_learn(struct tc_user_code *code, const struct tc_task_news *news)
{
	pthread_mutex_lock(&code->lock);
	return unlock(code, learn(code, news));
}

uint64_t tc_user_code_lost(struct tc_user_code *code)
{
	uint64_t lost;

	pthread_mutex_lock(&code->lock);
	lost = code->lost;
	pthread_mutex_unlock(&code->lock);
	return lost;
}

struct tc_error *tc_user_code_use(struct tc_user_code *code, const struct tc_used_address *used,
				  size_t count)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&code->lock);
	for (size_t i = 0; !err && i < count; i++)
		err = tc_collector_use(code->collector, used[i].ts, used[i].pid, used[i].address,
				       used[i].is_return);
	return unlock(code, err);
}

struct tc_error *tc_user_code_use_sample(struct tc_user_code *code, struct tc_taken_sample *sample,
					 uint64_t frames[TC_MAX_UNWOUND])
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&code->lock);
	if (code->unwinder) {
		sample->nr_user = tc_unwind(code->unwinder, sample, frames);
		sample->user = frames;
	}
	for (size_t i = 0; !err && i < sample->nr_user; i++)
		err = tc_collector_use(code->collector, sample->time, sample->pid, sample->user[i],
				       i > 0);
	return unlock(code, err);
}

static struct tc_error *pass_on(struct tc_user_code *code, uint16_t id, struct tc_buf *payload,
				struct tc_sink *sink, bool keep)
{
	struct table *table;

	if (payload->len && sink)
		TC_TRY(sink->option(sink, id, payload->data, payload->len));
	if (!payload->len || !keep)
		return NULL;
	table = TC_PUSH(code->kept, code->nr_kept);
	TC_TRY_ALLOC(table);
	*table = (struct table){ id, *payload };
	*payload = (struct tc_buf){ 0 };
	return NULL;
}

struct tc_error *tc_user_code_flush(struct tc_user_code *code, struct tc_sink *sink, bool keep)
{
	TC_AUTO_BUF mappings = { 0 };
	TC_AUTO_BUF names = { 0 };
	struct tc_error *err;

	pthread_mutex_lock(&code->lock);
	err = tc_collector_flush(code->collector, &mappings, &names);
	err = err ?: pass_on(code, TC_OPTION_MAPPINGS, &mappings, sink, keep);
	return unlock(code, err ?: pass_on(code, TC_OPTION_USER_NAMES, &names, sink, keep));
}

struct tc_error *tc_user_code_add_tables(struct tc_user_code *code, struct tc_meta *meta)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&code->lock);
	for (size_t i = 0; !err && i < code->nr_kept; i++)
		err = tc_meta_add_option(meta, code->kept[i].id, code->kept[i].payload.data,
					 code->kept[i].payload.len);
	return unlock(code, err);
}
