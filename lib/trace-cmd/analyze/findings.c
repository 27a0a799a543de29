/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/findings.h"

#include <inttypes.h>

#include "analyze/summary.h"
#include "base/escape.h"
#include "base/units.h"

#define STORM_COUNT 5000U
#define STORM_NS (TC_STORM_WINDOW_NS / 2)
#define HOT_LOCK_NS 10000000U
#define HOT_LOCK_WAITS 10U
#define HOT_LOCK_SHARE 10U /* one part in this many of the trace's duration */
#define MAX_LOCKS 8192U
#define NS_PER_S 1000000000U

struct lock {
	uint64_t time, count;
	struct tc_span longest;
};

struct finding {
	const char *kind, *unit, *name;
	uint64_t figure, time;
	const struct tc_span *task; /* or NULL */
	uint32_t cpu;
	bool placed; /* it has a time and a CPU */
	struct tc_buf text, command;
};

#define AUTO_FINDING __attribute__((cleanup(free_finding))) struct finding

static void free_finding(struct finding *f)
{
	tc_buf_free(&f->text);
	tc_buf_free(&f->command);
}

void tc_findings_free(struct tc_findings *findings)
{
	tc_map_free(&findings->locks, free);
}

void tc_findings_add_wait(struct tc_findings *findings, const struct tc_span *wait)
{
	struct tc_span *list = findings->starved;
	size_t i = 0;

	while (i < TC_FINDINGS_OF_A_KIND - 1 && list[i].duration && list[i].task != wait->task)
		i++;
	if (wait->duration <= list[i].duration)
		return;
	for (; i && list[i - 1].duration < wait->duration; i--)
		list[i] = list[i - 1];
	list[i] = *wait;
}

static int hotter_first(const void *a, const void *b)
{
	const struct lock *one = *(struct lock *const *)a, *other = *(struct lock *const *)b;

	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	return one->longest.lock.address < other->longest.lock.address ? -1 : 1;
}

/* Free the array. NULL without memory. */
static struct lock **rank_locks(const struct tc_findings *findings)
{
	struct lock **locks = calloc(findings->locks.count + 1, sizeof(*locks));
	size_t count = 0;

	if (!locks)
		return NULL;
	tc_map_for_each (entry, &findings->locks)
		locks[count++] = entry->value;
	qsort(locks, count, sizeof(*locks), hotter_first);
	return locks;
}

struct tc_error *tc_findings_add_lock(struct tc_findings *findings, const struct tc_span *wait)
{
	struct lock *lock = tc_map_get(&findings->locks, wait->lock.address);

	/* Idle threads wait on futexes too. */
	if (wait->lock.type && strstr(wait->lock.type, "futex"))
		return NULL;
	if (!lock && findings->locks.count == MAX_LOCKS) {
		TC_AUTO_FREE struct lock **locks = rank_locks(findings);

		TC_TRY_ALLOC(locks);
		for (size_t i = MAX_LOCKS / 2; i < MAX_LOCKS; i++)
			free(tc_map_remove(&findings->locks, locks[i]->longest.lock.address));
	}
	if (!lock) {
		TC_AUTO_FREE struct lock *made = calloc(1, sizeof(*made));

		TC_TRY_ALLOC(made && tc_map_put(&findings->locks, wait->lock.address, made));
		lock = TC_TAKE(made);
	}
	if (!lock->count++ || wait->duration > lock->longest.duration)
		lock->longest = *wait;
	lock->time += wait->duration;
	return NULL;
}

/* 1 or more is a storm. */
static double force_of(const struct tc_storm *storm)
{
	uint64_t half = STORM_NS;

	return TC_MAX((double)storm->count / STORM_COUNT, (double)storm->time / (double)half);
}

void tc_storm_turn(struct tc_storm *now, struct tc_storm *worst, uint64_t start)
{
	if (force_of(now) > force_of(worst))
		*worst = *now;
	*now = (struct tc_storm){ .start = start };
}

static void put_range(struct tc_buf *out, uint64_t from, uint64_t to)
{
	tc_buf_printf(out, " --from %" PRIu64 ".%09" PRIu64 " --to %" PRIu64 ".%09" PRIu64,
		      from / NS_PER_S, from % NS_PER_S, to / NS_PER_S, to % NS_PER_S);
}

static struct tc_error *add(const struct tc_summary *s, struct finding *f,
			    struct tc_table_cursor *cursor)
{
	const char *file = tc_file_name(s->base.trace->files[0]);
	const struct tc_source *only = s->base.spans.only_source;

	if (only) {
		tc_buf_puts(&f->command, " -B");
		tc_escape_shell_word(&f->command, only->buffer->name);
	}
	tc_buf_puts(&f->command, " -i");
	tc_escape_shell_word(&f->command, file);
	TC_TRY_ALLOC(!f->text.failed && !f->command.failed);
	return TC_TABLE_ADD(cursor, tc_datum_name(f->kind), tc_datum_uint(f->figure),
			    tc_datum_name(f->unit), tc_datum_name(f->name),
			    TC_DATUM_IF(f->task, tc_datum_name(f->task->comm)),
			    TC_DATUM_IF(f->task, tc_datum_int(f->task->pid)),
			    TC_DATUM_IF(f->placed, tc_datum_uint(f->cpu)),
			    TC_DATUM_IF(f->placed, tc_datum_uint(f->time)),
			    tc_datum_bytes(TC_DATUM_TEXT, f->text.data, f->text.len),
			    tc_datum_bytes(TC_DATUM_TEXT, f->command.data, f->command.len));
}

static struct tc_error *add_starved(const struct tc_summary *s, struct tc_table_cursor *cursor)
{
	for (size_t i = 0; i < TC_FINDINGS_OF_A_KIND && s->findings.starved[i].duration; i++) {
		const struct tc_span *wait = &s->findings.starved[i];
		AUTO_FINDING f = { "starved",	"ns", NULL,	 wait->duration,
				   wait->start, wait, wait->cpu, .placed = true };

		tc_buf_printf(&f.text,
			      "Starved task: %s (%d) was runnable for %s before it got CPU %u",
			      wait->comm, wait->pid, tc_show_duration(wait->duration).text,
			      wait->cpu);
		tc_buf_printf(&f.command, "trace-cmd latency %s --pid %d",
			      tc_span_kind_name(wait->kind), wait->pid);
		TC_TRY(add(s, &f, cursor));
	}
	return NULL;
}

static int stronger_first(const void *a, const void *b)
{
	const struct tc_storm *one = a, *other = b;

	if (force_of(one) != force_of(other))
		return force_of(one) > force_of(other) ? -1 : 1;
	return one->cpu < other->cpu ? -1 : 1;
}

static struct tc_error *add_storms(const struct tc_summary *s, struct tc_table_cursor *cursor)
{
	TC_AUTO_FREE struct tc_storm *storms = calloc(s->nr_cpus + 1, sizeof(*storms));

	TC_TRY_ALLOC(storms);
	for (uint32_t i = 0; i < s->nr_cpus; i++) {
		struct tc_storm last = s->cpus[i].storm;

		storms[i] = s->cpus[i].worst_storm;
		tc_storm_turn(&last, &storms[i], 0);
		storms[i].cpu = i;
	}
	qsort(storms, s->nr_cpus, sizeof(*storms), stronger_first);
	for (size_t i = 0; i < TC_FINDINGS_OF_A_KIND && force_of(&storms[i]) >= 1; i++) {
		const struct tc_storm *storm = &storms[i];
		bool many = storm->count >= STORM_COUNT;
		AUTO_FINDING f = { "irq_storm",	 many ? "count" : "ns",
				   storm->name,	 many ? storm->count : storm->time,
				   storm->start, NULL,
				   storm->cpu,	 .placed = true };

		tc_buf_printf(&f.text,
			      "Interrupt storm: CPU %u spent %s of 100 ms in softirqs and %s "
			      "interrupts, such as %s",
			      storm->cpu, tc_show_duration(storm->time).text,
			      tc_show_count(storm->count).text, storm->name);
		tc_buf_printf(&f.command, "trace-cmd latency irq --cpu %u", storm->cpu);
		put_range(&f.command, storm->start,
			  storm->start + TC_MAX(storm->time, TC_STORM_WINDOW_NS));
		TC_TRY(add(s, &f, cursor));
	}
	return NULL;
}

static struct tc_error *add_locks(const struct tc_summary *s, struct tc_table_cursor *cursor)
{
	TC_AUTO_FREE struct lock **locks = rank_locks(&s->findings);
	uint64_t least = TC_MAX(s->duration / HOT_LOCK_SHARE, HOT_LOCK_NS);

	TC_TRY_ALLOC(locks);
	for (size_t i = 0, told = 0;
	     told < TC_FINDINGS_OF_A_KIND && locks[i] && locks[i]->time >= least; i++) {
		const struct tc_span *wait = &locks[i]->longest;
		AUTO_FINDING f = { "hot_lock",	"ns", wait->name, locks[i]->time,
				   wait->start, wait, wait->cpu,  .placed = true };

		if (locks[i]->count < HOT_LOCK_WAITS)
			continue;
		tc_buf_printf(&f.text, "Hot lock: %s waits for %s took %s, and the longest %s",
			      tc_show_count(locks[i]->count).text, wait->name,
			      tc_show_duration(locks[i]->time).text,
			      tc_show_duration(wait->duration).text);
		tc_buf_puts(&f.command, "trace-cmd latency lock");
		TC_TRY(add(s, &f, cursor));
		told++;
	}
	return NULL;
}

static struct tc_error *add_losses(const struct tc_summary *s, struct tc_table_cursor *cursor)
{
	bool whole = !s->from && s->to == UINT64_MAX;
	uint64_t counted = whole ? tc_summary_kernel_losses(s) : 0;
	AUTO_FINDING f = { "lost_events",
			   "count",
			   .figure = TC_MAX(s->lost, counted),
			   .time = s->findings.first_loss,
			   .cpu = s->findings.first_loss_cpu,
			   .placed = s->nr_losses };

	if (!s->nr_losses && !counted)
		return NULL;
	tc_buf_printf(&f.text, "Lost events: %s%s; a larger buffer (record -b) keeps more",
		      f.figure && s->nr_uncounted_losses && counted <= s->lost ? "more than " : "",
		      f.figure ? tc_show_count(f.figure).text : "an unknown number");
	tc_buf_puts(&f.command, counted > s->lost ? "trace-cmd report --stat" :
						    "trace-cmd summary --table cpus");
	return add(s, &f, cursor);
}

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;

	if (tc_span_options_source(&s->base.spans, s->base.trace)->in_ns) {
		TC_TRY(add_starved(s, cursor));
		TC_TRY(add_storms(s, cursor));
		TC_TRY(add_locks(s, cursor));
	}
	return add_losses(s, cursor);
}

static const struct tc_column columns[] = {
	TC_TEXT("kind"),      TC_UINT("figure", COUNT), TC_TEXT("unit"),
	TC_TEXT("name"),      TC_TEXT("comm"),		TC_INT("pid"),
	TC_UINT("cpu", NONE), TC_UINT("time", TIME),	TC_TEXT("text"),
	TC_TEXT("command"),
};

const struct tc_table tc_findings_table = { "findings", TC_COLUMNS(columns), fill };
