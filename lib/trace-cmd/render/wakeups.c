/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/wakeups.h"

#include <inttypes.h>

#define LOWEST_REAL_TIME_PRIORITY 99

struct wakeup_event {
	const struct tc_event *event;
	const struct tc_field *pid, *success;
};

struct input_events {
	struct wakeup_event wakeups[2];
	const struct tc_event *sched_switch;
	const struct tc_field *next_pid, *next_prio;
};

struct extreme {
	uint64_t latency, ts;
};

struct totals {
	uint64_t count, sum;
	struct extreme longest, shortest;
};

struct tc_wakeups {
	const struct tc_trace *trace;
	struct tc_map woken; /* from input and pid to the time */
	struct totals all, real_time;
	struct input_events inputs[];
};

static const struct tc_field *field_of(const struct tc_event *event, const char *name)
{
	return event ? tc_event_field(event, name) : NULL;
}

static struct wakeup_event find_wakeup(struct tc_schema *schema, const char *name)
{
	const struct tc_event *event = tc_schema_find(schema, "sched", name);

	return (struct wakeup_event){ event, field_of(event, "pid"), field_of(event, "success") };
}

struct tc_error *tc_wakeups_new(const struct tc_trace *trace, struct tc_wakeups **out)
{
	struct tc_wakeups *wakeups =
		calloc(1, sizeof(*wakeups) + trace->nr_files * sizeof(wakeups->inputs[0]));

	TC_TRY_ALLOC(wakeups);
	wakeups->trace = trace;
	for (size_t i = 0; i < trace->nr_files; i++) {
		struct tc_schema *schema = tc_file_schema(trace->files[i]);
		const struct tc_event *event = tc_schema_find(schema, "sched", "sched_switch");

		wakeups->inputs[i] = (struct input_events){
			.wakeups = { find_wakeup(schema, "sched_wakeup"),
				     find_wakeup(schema, "sched_wakeup_new") },
			.sched_switch = event,
			.next_pid = field_of(event, "next_pid"),
			.next_prio = field_of(event, "next_prio"),
		};
	}
	*out = wakeups;
	return NULL;
}

void tc_wakeups_free(struct tc_wakeups *wakeups)
{
	if (wakeups)
		tc_map_free(&wakeups->woken, free);
	free(wakeups);
}

static uint64_t task_key(uint32_t input, const struct tc_field *pid, const struct tc_row *row)
{
	return (uint64_t)input << 32 | (uint32_t)tc_field_number(pid, row->data, row->size);
}

static struct tc_error *see_wakeup(struct tc_wakeups *wakeups, uint64_t key, uint64_t ts)
{
	uint64_t *woken = tc_map_get(&wakeups->woken, key);

	if (!woken) {
		TC_AUTO_FREE uint64_t *added = malloc(sizeof(*added));

		TC_TRY_ALLOC(added && tc_map_put(&wakeups->woken, key, added));
		woken = TC_TAKE(added);
	}
	*woken = ts;
	return NULL;
}

static void count(struct totals *totals, struct extreme sample)
{
	if (!totals->count || sample.latency > totals->longest.latency)
		totals->longest = sample;
	if (!totals->count || sample.latency < totals->shortest.latency)
		totals->shortest = sample;
	totals->count++;
	totals->sum += sample.latency;
}

static void see_switch(struct tc_wakeups *wakeups, uint32_t input, const struct tc_row *row,
		       struct tc_note *note)
{
	const struct input_events *events = &wakeups->inputs[input];
	TC_AUTO_FREE uint64_t *woken =
		tc_map_remove(&wakeups->woken, task_key(input, events->next_pid, row));
	int32_t priority = (int32_t)tc_field_number(events->next_prio, row->data, row->size);

	if (!woken || *woken > row->ts)
		return;
	note->has_wakeup_latency = true;
	note->wakeup_latency = row->ts - *woken;
	count(&wakeups->all, (struct extreme){ note->wakeup_latency, row->ts });
	if (events->next_prio && priority <= LOWEST_REAL_TIME_PRIORITY)
		count(&wakeups->real_time, (struct extreme){ note->wakeup_latency, row->ts });
}

struct tc_error *tc_wakeups_see(struct tc_wakeups *wakeups, const struct tc_row *row,
				struct tc_note *note)
{
	uint32_t input = wakeups->trace->sources[row->source].input;
	const struct input_events *events = &wakeups->inputs[input];

	if (!row->event)
		return NULL;
	if (row->event == events->sched_switch)
		see_switch(wakeups, input, row, note);
	for (size_t i = 0; i < TC_ARRAY_SIZE(events->wakeups); i++) {
		const struct wakeup_event *wakeup = &events->wakeups[i];

		if (row->event == wakeup->event &&
		    (!wakeup->success || tc_field_number(wakeup->success, row->data, row->size)))
			return see_wakeup(wakeups, task_key(input, wakeup->pid, row), row->ts);
	}
	return NULL;
}

static void put_latency(struct tc_buf *out, const char *label, uint64_t ns)
{
	tc_buf_printf(out, "%s: %" PRIu64 ".%03" PRIu64 " usecs", label, ns / TC_NSEC_PER_USEC,
		      ns % TC_NSEC_PER_USEC);
}

static void put_extreme(struct tc_buf *out, const char *label, struct extreme extreme)
{
	uint64_t us = (extreme.ts + TC_NSEC_PER_USEC / 2) / TC_NSEC_PER_USEC;

	put_latency(out, label, extreme.latency);
	tc_buf_printf(out, " at timestamp: %" PRIu64 ".%06" PRIu64 "\n", us / 1000000,
		      us % 1000000);
}

static void put_totals(struct tc_buf *out, const char *heading, const struct totals *totals)
{
	if (!totals->count)
		return;
	tc_buf_puts(out, heading);
	put_latency(out, "\nAverage wakeup latency", totals->sum / totals->count);
	put_extreme(out, "\nMaximum Latency", totals->longest);
	put_extreme(out, "Minimum Latency", totals->shortest);
	tc_buf_putc(out, '\n');
}

void tc_wakeups_summarize(const struct tc_wakeups *wakeups, struct tc_buf *out)
{
	put_totals(out, "", &wakeups->all);
	put_totals(out, "RT task timings:\n", &wakeups->real_time);
}
