/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/critical-path.h"

#include "analyze/guest.h"

#define MAX_DEPTH 64U

_Static_assert(sizeof(struct tc_activity) == 8 * sizeof(void *) + 24, "it has no padding");

/* What is found for the moment before `now` has held since `since`. */
struct moment {
	uint64_t now, since;
};

struct walk {
	struct tc_path_finder *finder;
	struct moment at;
	struct tc_records *out;
	struct tc_path_step open[MAX_DEPTH]; /* the waits of the chain, and then its segment */
	size_t nr_open;
};

static bool is_after(struct moment *at, uint64_t time)
{
	if (time >= at->now)
		return false;
	at->since = TC_MAX(at->since, time);
	return true;
}

static bool is_in(struct moment *at, const struct tc_span *span)
{
	return span->comm && !is_after(at, span->end) && is_after(at, span->start);
}

static const struct tc_span *run_of(const struct tc_sched_history *history, struct moment *at,
				    int32_t pid)
{
	size_t count, likely = tc_history_task(history, pid)->cpu;
	const struct tc_cpu_history *cpus = tc_history_cpus(history, &count);

	for (size_t i = 0; i < count; i++) {
		const struct tc_span *run = &cpus[(likely + i) % count].run;

		if (run->pid == pid && is_in(at, run))
			return run;
	}
	return NULL;
}

/* The innermost interrupt on a CPU, or else its run, or NULL. */
static const struct tc_span *holder_of(const struct tc_sched_history *history, struct moment *at,
				       size_t number)
{
	size_t count;
	const struct tc_cpu_history *cpu = tc_history_cpus(history, &count) + number;

	if (number >= count || !is_in(at, &cpu->run))
		return NULL;
	/* A softirq that was preempted is still open, in another task. */
	for (size_t depth = TC_HISTORY_NESTING; depth--;) {
		if (cpu->interrupts[depth].pid == cpu->run.pid &&
		    is_in(at, &cpu->interrupts[depth]))
			return &cpu->interrupts[depth];
	}
	return &cpu->run;
}

/* The wakeup or preemption that a runnable task is in. It is taken to move only at the end. */
static const struct tc_span *queueing_of(const struct tc_task_history *task, struct moment *at)
{
	if (is_in(at, &task->wakeup.span))
		return &task->wakeup.span;
	return task->absence.span.kind == TC_SPAN_PREEMPT && is_in(at, &task->absence.span) ?
		       &task->absence.span :
		       NULL;
}

static enum tc_blocker gap_in(const struct tc_sched_history *history)
{
	return tc_history_has_loss(history) ? TC_BLOCKER_LOST : TC_BLOCKER_UNKNOWN;
}

static void blame_holder(struct walk *w, struct tc_activity *a, const struct tc_span *holder)
{
	if (!holder) {
		a->blocker = gap_in(w->finder->history);
	} else if (holder->kind == TC_SPAN_RUN) {
		a->blocker = holder->pid ? TC_BLOCKER_TASK : TC_BLOCKER_IDLE;
		a->blocker_name = holder->comm;
		a->blocker_number = holder->pid;
	} else {
		a->blocker = holder->kind == TC_SPAN_IRQ ? TC_BLOCKER_IRQ : TC_BLOCKER_SOFTIRQ;
		a->blocker_name = holder->name;
		a->blocker_number = holder->kind == TC_SPAN_IRQ ? (int32_t)holder->number : -1;
	}
}

static const struct tc_task_history *vcpu_of(const struct walk *w, size_t cpu)
{
	return tc_history_task(w->finder->host, w->finder->vcpus[cpu]);
}

/* The run that keeps a queued task of the host waiting, or NULL. */
static const struct tc_span *host_run_before(struct walk *w, const struct tc_span *queueing)
{
	size_t count;
	const struct tc_span *run =
		&tc_history_cpus(w->finder->host, &count)[queueing->start_cpu].run;

	return is_in(&w->at, run) ? run : NULL;
}

static void blame_host(struct tc_activity *a, const struct tc_span *queueing,
		       const struct tc_span *run)
{
	a->host_state = TC_STEP_RUNNABLE;
	a->host_cpu = queueing->start_cpu;
	if (run) {
		a->host_comm = run->comm;
		a->host_pid = run->pid;
	}
}

static void look_at_host(struct walk *w, struct tc_activity *a)
{
	const struct tc_task_history *vcpu = vcpu_of(w, a->cpu);
	const struct tc_span *queueing = queueing_of(vcpu, &w->at);

	if (queueing)
		blame_host(a, queueing, host_run_before(w, queueing));
	else if (is_in(&w->at, &vcpu->absence.span))
		a->host_state = TC_STEP_BLOCKED;
}

/* An interrupt cannot end a sleep while another task of the host keeps its virtual CPU waiting. */
static void look_at_host_of_waker(struct walk *w, struct tc_activity *a,
				  const struct tc_waker *waker)
{
	const struct tc_span *queueing = queueing_of(vcpu_of(w, waker->cpu), &w->at);
	const struct tc_span *run = queueing ? host_run_before(w, queueing) : NULL;

	if (run && run->pid)
		blame_host(a, queueing, run);
}

static void blame_waker(struct walk *w, struct tc_activity *a, const struct tc_episode *wait)
{
	const struct tc_waker *waker = tc_span_waker(&wait->span);
	const struct tc_waking *waking = &wait->waking;

	a->state = TC_STEP_BLOCKED;
	if (!waker) {
		a->blocker = TC_BLOCKER_UNKNOWN;
	} else if (is_after(&w->at, waking->at)) {
		a->blocker = TC_BLOCKER_WAKEUP;
	} else if (waker->context == TC_CONTEXT_TASK && waker->pid) {
		a->blocker = TC_BLOCKER_TASK;
		a->blocker_name = waker->comm;
		a->blocker_number = waker->pid;
	} else if (waking->request) {
		a->blocker = is_after(&w->at, waking->issued) ? TC_BLOCKER_DISK :
								TC_BLOCKER_DISK_QUEUE;
		a->blocker_name = waking->request;
	} else if (waking->timer) {
		a->blocker = TC_BLOCKER_TIMER;
		a->blocker_name = waking->timer;
	} else {
		a->blocker = waker->context == TC_CONTEXT_SOFTIRQ ? TC_BLOCKER_SOFTIRQ :
								    TC_BLOCKER_IRQ;
		a->blocker_name = waker->interrupt;
	}
	if (w->finder->host && waker && a->blocker != TC_BLOCKER_TASK &&
	    a->blocker != TC_BLOCKER_WAKEUP)
		look_at_host_of_waker(w, a, waker);
}

/* A task that is woken was asleep since before the trace, or unborn, if nothing is lost between. */
static bool awaits_first_wakeup(const struct tc_sched_history *history,
				const struct tc_task_history *task, struct moment *at)
{
	const struct tc_span *wakeup = &task->wakeup.span;

	return wakeup->comm && wakeup->start >= at->now &&
	       wakeup->start <= tc_history_next_loss(history) &&
	       (!task->ran_until || task->ran_until > wakeup->start ||
		is_after(at, task->ran_until));
}

/* `a` has the task's pid, and the name that its wakee knew. */
static void find_activity(struct walk *w, struct tc_activity *a)
{
	const struct tc_sched_history *history = w->finder->history;
	const struct tc_task_history *task = tc_history_task(history, a->pid);
	const struct tc_span *absence = &task->absence.span, *span;
	bool absent = is_in(&w->at, absence);

	a->comm = task->comm ?: a->comm;
	if (absent) {
		a->stack = absence->path;
		a->letters = absence->sched.state;
	}
	if ((span = queueing_of(task, &w->at))) {
		a->state = TC_STEP_RUNNABLE;
		a->cpu = span->start_cpu;
		blame_holder(w, a, holder_of(history, &w->at, a->cpu));
	} else if (absent) {
		blame_waker(w, a, &task->absence);
	} else if ((span = run_of(history, &w->at, a->pid))) {
		const struct tc_span *holder = holder_of(history, &w->at, span->cpu);

		a->state = holder == span ? TC_STEP_RUNNING : TC_STEP_INTERRUPTED;
		a->comm = span->comm;
		a->cpu = span->cpu;
		if (holder != span)
			blame_holder(w, a, holder);
	} else if (awaits_first_wakeup(history, task, &w->at)) {
		blame_waker(w, a, &task->wakeup);
	} else {
		a->blocker = gap_in(history);
	}
	if (is_in(&w->at, &task->lock)) {
		a->lock = task->lock.name;
		a->lock_type = task->lock.lock.type;
		a->stack = a->stack ?: task->lock.path;
	}
	if (is_in(&w->at, &task->work))
		a->work = task->work.name;
}

/* Returns its length. Only events that are missing or out of order make a circle. */
static size_t find_chain(struct walk *w, int32_t pid, struct tc_activity *chain)
{
	const char *comm = "<...>";

	for (size_t depth = 0;; depth++) {
		struct tc_activity *a = &chain[depth];
		bool circle = false;

		*a = (struct tc_activity){ comm,	  .pid = pid,	  .blocker_number = -1,
					   .cpu = -1,	  .host_cpu = -1, .host_pid = -1,
					   .depth = depth };
		find_activity(w, a);
		if (w->finder->host && a->cpu >= 0)
			look_at_host(w, a);
		if (a->state != TC_STEP_BLOCKED || a->blocker != TC_BLOCKER_TASK)
			return depth + 1;
		pid = a->blocker_number;
		comm = a->blocker_name;
		for (size_t i = 0; i <= depth; i++)
			circle |= chain[i].pid == pid;
		if (circle || depth + 1 == MAX_DEPTH)
			return depth + 1;
	}
}

static struct tc_error *close_steps(struct walk *w, size_t keep)
{
	while (w->nr_open > keep) {
		struct tc_path_step *step = &w->open[--w->nr_open];

		step->time = step->end - step->start;
		TC_TRY(tc_records_add(w->out, step));
	}
	return NULL;
}

static struct tc_error *extend(struct walk *w, const struct tc_activity *chain, size_t length)
{
	size_t same = 0;

	while (same < TC_MIN(length, w->nr_open) &&
	       (same + 1 == length) == (same + 1 == w->nr_open) &&
	       memcmp(&chain[same], &w->open[same].activity, sizeof(*chain)) == 0)
		same++;
	TC_TRY(close_steps(w, same));
	for (size_t i = 0; i < length; i++) {
		if (i >= same)
			w->open[i] = (struct tc_path_step){ chain[i], .end = w->at.now,
							    .kind = i + 1 < length ?
									    TC_STEP_WAIT :
									    TC_STEP_SEGMENT };
		w->open[i].start = w->at.since;
		w->open[i].count += same < length;
	}
	w->nr_open = length;
	return NULL;
}

struct tc_error *tc_critical_path(struct tc_path_finder *finder, const struct tc_delay *delay,
				  struct tc_records *out)
{
	struct walk w = { finder, .out = out };
	struct tc_activity chain[MAX_DEPTH];

	tc_history_rewind(finder->history, delay);
	if (finder->host)
		tc_history_rewind(finder->host, delay);
	for (uint64_t now = delay->end; now > delay->start; now = w.at.since) {
		w.at = (struct moment){ now, delay->start };
		TC_TRY(tc_history_seek(finder->history, now, &w.at.since));
		if (finder->host)
			TC_TRY(tc_history_seek(finder->host, now, &w.at.since));
		TC_TRY(extend(&w, chain, find_chain(&w, delay->pid, chain)));
	}
	return close_steps(&w, 0);
}

struct tc_error *tc_path_finder_init(struct tc_path_finder *finder,
				     const struct tc_analysis *analysis,
				     const struct tc_delay *delays, size_t count)
{
	struct tc_span_options scope = { .pool = analysis->spans.pool };
	TC_AUTO_FREE struct tc_delay *on_host = NULL;
	size_t nr_cpus;

	TC_TRY(tc_history_read(analysis->trace, &analysis->spans, delays, count, &finder->history));
	if (!analysis->host)
		return NULL;
	tc_history_cpus(finder->history, &nr_cpus);
	finder->vcpus = calloc(nr_cpus + 1, sizeof(*finder->vcpus));
	on_host = calloc(count, sizeof(*on_host));
	TC_TRY_ALLOC(finder->vcpus && on_host);
	for (size_t cpu = 0; cpu < nr_cpus; cpu++) {
		if (!tc_guest_vcpu_task(analysis->host, analysis->trace, cpu, &finder->vcpus[cpu]))
			finder->vcpus[cpu] = -1;
	}
	for (size_t i = 0; i < count; i++)
		on_host[i] = (struct tc_delay){ delays[i].start, delays[i].end, -1 };
	scope.only_clock_of = tc_spans_default_clock(analysis->host);
	return tc_history_read(analysis->host, &scope, on_host, count, &finder->host);
}

void tc_path_finder_free(struct tc_path_finder *finder)
{
	tc_history_free(finder->history);
	tc_history_free(finder->host);
	free(finder->vcpus);
	*finder = (struct tc_path_finder){ 0 };
}

static int longest_first(const void *a, const void *b)
{
	uint64_t one = *(const uint64_t *)a, other = *(const uint64_t *)b;

	return (one < other) - (one > other);
}

/* The shortest time among the `top` longest segments, and how many of those have it. */
static struct tc_error *find_cut(struct tc_records *path, size_t top, uint64_t *cut, size_t *ties)
{
	TC_AUTO_FREE uint64_t *times = calloc(2 * top, sizeof(*times));
	struct tc_path_step step;
	size_t count = 0;

	TC_TRY_ALLOC(times);
	for (size_t i = 0; i < path->count; i++) {
		TC_TRY(tc_records_get(path, i, &step));
		if (step.kind == TC_STEP_SEGMENT)
			times[count++] = step.time;
		if (count == 2 * top || i + 1 == path->count) {
			qsort(times, count, sizeof(*times), longest_first);
			count = TC_MIN(count, top);
		}
	}
	*cut = times[top - 1];
	while (count && times[--count] == *cut)
		++*ties;
	return NULL;
}

static struct tc_error *add_rest(struct tc_path_step *rest, struct tc_records *out)
{
	if (rest->count)
		TC_TRY(tc_records_add(out, rest));
	rest->count = 0;
	return NULL;
}

/* A wait parts the rest, of which `before` segments came earlier. */
static struct tc_error *add_wait(const struct tc_path_step *wait, uint64_t before,
				 struct tc_path_step *rest, struct tc_records *out)
{
	struct tc_path_step earlier = *rest;

	earlier.count = before;
	earlier.end = rest->start = wait->start;
	earlier.time = earlier.end - earlier.start;
	rest->count -= before;
	rest->time = rest->end - rest->start;
	rest->activity.depth = wait->activity.depth + 1;
	TC_TRY(add_rest(&earlier, out));
	return tc_records_add(out, wait);
}

struct tc_error *tc_critical_path_outline(struct tc_records *path, size_t top,
					  struct tc_records *out)
{
	struct tc_path_step waits[MAX_DEPTH] = { 0 }, step, rest = { .kind = TC_STEP_REST };
	size_t ties = 0, told = 0;
	uint64_t cut = 0, before[MAX_DEPTH] = { 0 };

	if (top && top < path->count)
		TC_TRY(find_cut(path, top, &cut, &ties));
	for (size_t i = path->count; i--;) {
		size_t depth;

		TC_TRY(tc_records_get(path, i, &step));
		depth = step.activity.depth;
		told = TC_MIN(told, depth);
		if (step.kind == TC_STEP_WAIT) {
			waits[depth] = step;
			before[depth] = rest.count;
		} else if (step.time > cut || (step.time == cut && ties)) {
			ties -= step.time == cut;
			for (uint64_t done = 0; told < depth; done = before[told++])
				TC_TRY(add_wait(&waits[told], before[told] - done, &rest, out));
			TC_TRY(add_rest(&rest, out));
			TC_TRY(tc_records_add(out, &step));
		} else {
			rest.activity.depth = rest.count ? TC_MIN(rest.activity.depth, told) : told;
			rest.start = rest.count++ ? rest.start : step.start;
			rest.end = step.end;
			rest.time = rest.end - rest.start;
		}
	}
	return add_rest(&rest, out);
}
