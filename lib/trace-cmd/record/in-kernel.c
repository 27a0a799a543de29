/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/in-kernel.h"

#include <inttypes.h>

#include "kernel/events.h"
#include "kernel/histogram.h"
#include "kernel/tracefs.h"
#include "schema/syscalls.h"
#include "spans/labels.h"

/* The kernel allocates a whole table at once, and never frees an entry. */
#define SIZE ":size=8192"
/* Less 1, since the kernel's log2 rounds up and our buckets round down. */
#define NOW "=common_timestamp-1"
#define SINCE "=common_timestamp-$"
/* Remainders keep the keys few. A lock and the one that is nested in it still differ. */
#define REQUEST "keys=dev,sector-sector/2039*2039"
#define LOCK "keys=common_pid,lock_addr-lock_addr/13*13"
#define MAX_STEPS 6

enum { BY_PID = 1 << 0, BY_COMM = 1 << 1 };

/* A trigger. A variable that is read in an expression is thereby unset. */
struct step {
	const char *event, *text;
	const char *condition;
	unsigned int selects; /* which of the selection it tests */
	const char *start, *arguments; /* if it ends a span: the event that began it */
};

/* clang-format off */
static const struct recipe {
	const char *kind;
	const char *fields; /* of the synthetic event, after `lat` */
	const char *pid; /* the field to select by */
	const char *task_keys, *name_keys; /* NULL where it has no such rows */
	enum tc_latency_by named_by;
	struct step steps[MAX_STEPS];
} recipes[] = {
	{ "wakeup", "pid_t tid; char task[16]", "pid", "tid,task", NULL, TC_BY_TASK, {
		{ "sched:sched_wakeup", "keys=pid:woken" NOW, NULL, BY_PID | BY_COMM, NULL, NULL },
		{ "sched:sched_wakeup_new", "keys=pid:born" NOW, NULL, BY_PID | BY_COMM, NULL, NULL },
		/* A task that was woken while it still ran has not waited. */
		{ "sched:sched_switch", "keys=prev_pid:ran" SINCE "woken", NULL, 0, NULL, NULL },
		{ "sched:sched_switch", "keys=next_pid:lat" SINCE "woken", NULL, 0,
		  "sched.sched_wakeup", "$lat,next_pid,next_comm" },
		{ "sched:sched_switch", "keys=next_pid:first" SINCE "born", NULL, 0,
		  "sched.sched_wakeup_new", "$first,next_pid,next_comm" } } },
	{ "syscall", "long nr", "common_pid", "common_pid.execname", "nr", TC_BY_NAME, {
		{ "raw_syscalls:sys_enter", "keys=common_pid:entered" NOW ",call=id", NULL, BY_PID,
		  NULL, NULL },
		/* Or the next task with this pid would end the call. */
		{ "sched:sched_process_exit", "keys=common_pid:gone" SINCE "entered", NULL, 0, NULL,
		  NULL },
		{ "raw_syscalls:sys_exit", "keys=common_pid:lat" SINCE "entered", NULL, BY_COMM,
		  "raw_syscalls.sys_enter", "$lat,$call" } } },
	{ "block", "u32 device; char op[]", "common_pid", NULL, "device,op", TC_BY_NAME, {
		{ "block:block_rq_issue", REQUEST ":issued" NOW, "nr_sector > 0", BY_PID | BY_COMM,
		  NULL, NULL },
		{ "block:block_rq_complete", REQUEST ":lat" SINCE "issued", "nr_sector > 0", 0,
		  "block.block_rq_issue", "$lat,dev,rwbs" } } },
	/* A mutex begins again whenever it goes to spin (33) or to sleep (32), and a sleep wins. */
	{ "lock", "u32 type", "common_pid", "common_pid.execname", "type", TC_BY_TYPE, {
		{ "lock:contention_begin", LOCK ":begun" NOW ",how=flags", "flags != 32",
		  BY_PID | BY_COMM, NULL, NULL },
		{ "lock:contention_begin", LOCK ":slept" NOW ",mutex=flags", "flags == 32",
		  BY_PID | BY_COMM, NULL, NULL },
		{ "lock:contention_end", LOCK ":asleep" SINCE "slept,spun" SINCE "begun", NULL, 0,
		  "lock.contention_begin", "$asleep,$mutex" },
		{ "lock:contention_end", LOCK ":lat" SINCE "begun", NULL, 0,
		  "lock.contention_begin", "$lat,$how" } } },
};
/* clang-format on */

/* An entry of the histogram, as it was last read. */
struct tally {
	uint64_t count, sum;
};

struct tc_in_kernel {
	const struct recipe *recipe;
	enum tc_latency_by by;
	char name[32], event[48]; /* the synthetic one, without and with its system */
	struct tc_intern keys;
	struct tc_map tallies; /* by the address of their keys */
	uint64_t dropped;
};

void tc_in_kernel_free(struct tc_in_kernel *k)
{
	if (!k)
		return;
	tc_intern_free(&k->keys);
	tc_map_free(&k->tallies, free);
	free(k);
}

TC_DEFINE_AUTO(tc_in_kernel, tc_in_kernel_free)

static const char *keys_of(const struct recipe *recipe, enum tc_latency_by by)
{
	if (by == TC_BY_TASK || by == TC_BY_COMM)
		return recipe->task_keys;
	if (by == TC_BY_CPU)
		return "common_cpu";
	return by == recipe->named_by ? recipe->name_keys : NULL;
}

static struct tc_error *choose(struct tc_in_kernel *k, struct tc_latency_options *options)
{
	TC_AUTO_BUF known = { 0 };

	for (size_t i = 0; options->kind && i < TC_ARRAY_SIZE(recipes); i++) {
		if (tc_streq(recipes[i].kind, options->kind))
			k->recipe = &recipes[i];
	}
	if (!k->recipe)
		return tc_error_new(TC_EUSAGE,
				    "--in-kernel is for wakeup, syscall, block and lock");
	options->by = options->by ?: tc_latency_bys[k->recipe->named_by];
	if (options->names.count && !tc_streq(options->by, "name"))
		return tc_error_new(TC_EUSAGE,
				    "with --in-kernel, --name needs rows that are by name");
	for (k->by = TC_BY_TASK; k->by < TC_BY_FIELD; k->by++) {
		if (!keys_of(k->recipe, k->by))
			continue;
		if (tc_streq(options->by, tc_latency_bys[k->by]))
			return NULL;
		tc_buf_printf(&known, "%s%s", known.len ? ", " : "", tc_latency_bys[k->by]);
	}
	return tc_error_hint(tc_error_new(TC_EUSAGE, "the kernel cannot group %s by %s",
					  options->kind, options->by),
			     "with --in-kernel, --by takes %s", tc_buf_str(&known));
}

static void put_tasks(struct tc_buf *out, const struct recipe *recipe,
		      const struct tc_selection *selection, unsigned int selects)
{
	/* A task need only be one of them, so one trigger must test them all. */
	if (selection->nr_pids && selection->comms.count)
		selects = selects & BY_PID ? BY_PID | BY_COMM : 0;
	for (size_t i = 0; selects & BY_PID && i < selection->nr_pids; i++)
		tc_buf_printf(out, "%s%s == %d", out->len ? " || " : "", recipe->pid,
			      selection->pids[i]);
	for (size_t i = 0; selects & BY_COMM && i < selection->comms.count; i++)
		tc_buf_printf(out, "%scomm ~ \"%s\"", out->len ? " || " : "",
			      selection->comms.items[i]);
}

/* The event is not enabled: it runs only for the sake of its triggers. */
static struct tc_error *add_trigger(struct tc_plan *plan, const char *event, struct tc_buf *text)
{
	struct tc_plan_event *added;

	TC_TRY(tc_plan_add_event(plan->buffers, event, &added));
	added->exclude = true;
	TC_TRY_ALLOC(tc_strings_add(&added->triggers, tc_buf_str(text)));
	return tc_buf_error(text);
}

static struct tc_error *add_step(const struct tc_in_kernel *k, const struct step *step,
				 const struct tc_selection *selection, struct tc_plan *plan)
{
	TC_AUTO_BUF text = { 0 };
	TC_AUTO_BUF tasks = { 0 };

	tc_buf_printf(&text, "hist:%s" SIZE, step->text);
	if (step->start)
		tc_buf_printf(&text, ":onmatch(%s).trace(%s,%s)", step->start, k->name,
			      step->arguments);
	put_tasks(&tasks, k->recipe, selection, step->selects);
	if (step->condition)
		tc_buf_printf(&text, " if %s", step->condition);
	if (tasks.len)
		tc_buf_printf(&text, " %s (%s)", step->condition ? "&&" : "if", tc_buf_str(&tasks));
	return tc_buf_error(&tasks) ?: add_trigger(plan, step->event, &text);
}

struct tc_error *tc_in_kernel_new(struct tc_plan *plan, struct tc_latency_options *options,
				  const struct tc_selection *selection, struct tc_in_kernel **out)
{
	TC_AUTO(tc_in_kernel) *k = calloc(1, sizeof(*k));
	TC_AUTO_BUF text = { 0 };

	TC_TRY_ALLOC(k);
	TC_TRY(choose(k, options));
	if (selection->processes.count)
		return tc_error_new(TC_EUSAGE,
				    "--in-kernel selects by --pid or --comm, not by --process");
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (strpbrk(selection->comms.items[i], "\"\n"))
			return tc_error_new(TC_EUSAGE, "the kernel cannot select a name that has a "
						       "double quote or a newline");
	}
	snprintf(k->name, sizeof(k->name), "trace_cmd_%d", getpid());
	snprintf(k->event, sizeof(k->event), "synthetic:%s", k->name);
	tc_buf_printf(&text, "%s u64 lat; %s", k->name, k->recipe->fields);
	TC_TRY_ALLOC(tc_strings_add(&plan->synthetic_events, tc_buf_str(&text)));
	text.len = 0;
	tc_buf_printf(&text, "hist:keys=lat.log2,%s:vals=lat" SIZE, keys_of(k->recipe, k->by));
	for (size_t i = 0; i < selection->nr_cpus; i++)
		tc_buf_printf(&text, " %s CPU == %u", i ? "||" : "if", selection->cpus[i]);
	TC_TRY(add_trigger(plan, k->event, &text));
	for (const struct step *step = k->recipe->steps; step->event; step++)
		TC_TRY(add_step(k, step, selection, plan));
	*out = TC_TAKE(k);
	return NULL;
}

/* `keys` are those of keys_of(). */
static void name_bin(const struct tc_in_kernel *k, const struct tc_analysis *analysis,
		     const struct tc_datum *keys, struct tc_latency_bin *bin, struct tc_shown *room)
{
	bin->name = room->text;
	if (k->by == TC_BY_CPU) {
		snprintf(room->text, sizeof(room->text), "CPU %" PRIu64, keys[0].unsigned_number);
	} else if (k->by == TC_BY_TYPE) {
		bin->name = tc_lock_type(keys[0].unsigned_number);
	} else if (k->by != TC_BY_NAME) {
		bin->pid = (int32_t)keys[0].number;
		bin->name = keys[1].type == TC_DATUM_TEXT && bin->pid ? keys[1].bytes : "<idle>";
	} else if (tc_streq(k->recipe->kind, "block")) {
		*room = tc_request_label((uint32_t)keys[0].number, tc_datum_blob(keys[1]));
	} else {
		*room = tc_syscall_label(analysis->trace->sources, keys[0].number);
	}
}

static struct tc_error *find_tally(struct tc_in_kernel *k, const struct tc_datum *keys,
				   size_t nr_keys, struct tally **out)
{
	TC_AUTO_FREE struct tally *fresh = NULL;
	TC_AUTO_BUF text = { 0 };
	const char *key;

	for (size_t i = 0; i < nr_keys; i++) {
		if (keys[i].type == TC_DATUM_TEXT)
			tc_buf_add(&text, keys[i].bytes, keys[i].size + 1);
		else
			tc_buf_number(&text, 8, keys[i].unsigned_number, false);
	}
	TC_TRY_ALLOC(!text.failed && (key = tc_intern(&k->keys, text.data, text.len)));
	*out = tc_map_get(&k->tallies, (uintptr_t)key);
	if (*out)
		return NULL;
	fresh = calloc(1, sizeof(*fresh));
	TC_TRY_ALLOC(fresh && tc_map_put(&k->tallies, (uintptr_t)key, fresh));
	*out = TC_TAKE(fresh);
	return NULL;
}

/* A row is the bucket, the other keys, the count and the sum. */
static struct tc_error *take_counts(struct tc_in_kernel *k, const struct tc_table *table,
				    struct tc_analysis *analysis)
{
	TC_AUTO_CURSOR c = { .table = table };
	size_t nr_keys = table->nr_columns - 2;

	while (tc_table_next(&c)) {
		struct tally now = { c.row[nr_keys].unsigned_number,
				     c.row[nr_keys + 1].unsigned_number };
		struct tc_latency_bin bin = { .bucket = c.row[0].unsigned_number };
		struct tally *before;
		struct tc_shown room;

		TC_TRY(find_tally(k, c.row, nr_keys, &before));
		if (now.count <= before->count)
			continue;
		bin.count = now.count - before->count;
		/* Each is one too long. */
		bin.total = now.sum - before->sum - bin.count;
		*before = now;
		/* The last bucket has only ends that were stamped before their starts. */
		if (!analysis || bin.bucket >= TC_NR_BUCKETS - 1)
			continue;
		name_bin(k, analysis, c.row + 1, &bin, &room);
		TC_TRY(tc_latency_add_bin(analysis, &bin));
	}
	return TC_TAKE(c.err);
}

static struct tc_error *read_event(struct tc_histograms *set, const char *instance,
				   const char *event)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_path(instance, tc_event_file(event, "hist").text, &path));
	return tc_histograms_read(set, path);
}

struct tc_error *tc_in_kernel_read(struct tc_in_kernel *k, const char *instance,
				   struct tc_analysis *analysis, uint64_t *lost)
{
	TC_AUTO_HISTOGRAMS set = { 0 };
	const struct step *steps = k->recipe->steps;
	uint64_t dropped = 0;

	TC_TRY(read_event(&set, instance, k->event));
	if (set.count != 1)
		return tc_error_new(TC_EFAILED, "another program changed the triggers of %s",
				    k->event);
	TC_TRY(take_counts(k, tc_histogram_table(set.items[0]), analysis));
	/* An end has no key that its start lacks, so only a table of starts can be the first full.
	 */
	for (const struct step *step = steps; strstr(step->text, NOW); step++) {
		if (step == steps || !tc_streq(step->event, step[-1].event))
			TC_TRY(read_event(&set, instance, step->event));
	}
	for (size_t i = 0; i < set.count; i++)
		dropped += tc_histogram_dropped(set.items[i]);
	*lost = dropped - TC_MIN(dropped, k->dropped);
	k->dropped = dropped;
	return NULL;
}
