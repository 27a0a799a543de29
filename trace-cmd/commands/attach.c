/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "dat/writer.h"
#include "net/timeline.h"
#include "stream/stream.h"

#define NO_THREAD (-1)
#define NO_ID UINT32_MAX

struct attach_args {
	struct tc_strings shifts;
	int64_t nr_cpus;
	const char *name;
};

static const struct cli_option attach_options[] = {
	CLI_LIST(struct attach_args, shifts, 's', "shift", "OFFSET[,SCALE,FRACTION[,TIME]]",
		 "how the next guest CPU's time becomes the host's; the last serves the rest"),
	CLI_INT(struct attach_args, nr_cpus, 'c', "cpus", "N", 1, TC_MAX_CPUS,
		"the guest's CPUs (default: as its file says)"),
	CLI_STR(struct attach_args, name, 0, "name", "NAME",
		"the guest's name (default: from its file's name)"),
	CLI_END,
};

/* One of the two files, and what is to replace it. */
struct side {
	const char *path;
	struct tc_trace *trace;
	struct tc_meta *meta;
	struct tc_writer *writer;
};

/* A thread of the host, and the id by which KVM knows the guest CPU that it runs. */
struct thread {
	int32_t pid;
	uint32_t vcpu_id;
};

struct attachment {
	struct side host, guest;
	struct thread *threads;
	size_t nr_threads;
	uint32_t nr_cpus;
	int32_t *pids; /* by guest CPU */
	struct tc_time_shift shift;
};

static void side_free(struct side *side)
{
	tc_writer_free(side->writer);
	tc_meta_free(side->meta);
	if (side->trace)
		tc_trace_close(side->trace);
}

static void attachment_free(struct attachment *a)
{
	side_free(&a->host);
	side_free(&a->guest);
	free(a->threads);
	free(a->pids);
	tc_time_shift_free(&a->shift);
}

static struct tc_error *parse_threads(struct attachment *a, int argc, char **argv)
{
	TC_AUTO_STRINGS words = { 0 };

	for (int i = 0; i < argc; i++)
		TC_TRY_ALLOC(tc_strings_split(&words, argv[i], ","));
	for (size_t i = 0; i < words.count; i++) {
		int64_t pid;

		TC_TRY(tc_error_wrap(tc_parse_int(words.items[i], 1, INT32_MAX, &pid), "VCPU_PID"));
		TC_TRY_ALLOC(TC_PUSH(a->threads, a->nr_threads));
		a->threads[i] = (struct thread){ (int32_t)pid, NO_ID };
	}
	return a->nr_threads ? NULL : tc_error_new(TC_EUSAGE, "attach: no VCPU_PID was given");
}

static struct tc_error *parse_shift(const char *text, struct tc_shift_sample *sample)
{
	static const int64_t least[] = { INT64_MIN, 1, 0, 0 };
	static const int64_t most[] = { INT64_MAX, INT64_MAX, 63, INT64_MAX };
	int64_t values[] = { 0, 1, 0, 0 };
	TC_AUTO_STRINGS words = { 0 };

	TC_TRY_ALLOC(tc_strings_split(&words, text, ","));
	if (!words.count || words.count > TC_ARRAY_SIZE(values) || strstr(text, ",,") ||
	    text[0] == ',')
		return tc_error_new(TC_EUSAGE, "it is not OFFSET[,SCALE,FRACTION[,TIME]]");
	for (size_t i = 0; i < words.count; i++)
		TC_TRY(tc_parse_int(words.items[i], least[i], most[i], &values[i]));
	*sample = (struct tc_shift_sample){ values[3], values[0], values[1], values[2] };
	/* KVM's way to say 1 would overflow the product in older readers. */
	if (sample->scale == UINT64_C(1) << sample->fraction_bits)
		*sample = (struct tc_shift_sample){ sample->time, sample->offset, 1, 0 };
	return NULL;
}

static struct tc_error *parse_shifts(struct attachment *a, const struct tc_strings *shifts)
{
	if (shifts->count > a->nr_cpus)
		return tc_error_new(TC_EUSAGE, "attach: -s is given %zu times for %u CPUs",
				    shifts->count, a->nr_cpus);
	TC_TRY(tc_time_shift_init(&a->shift, a->nr_cpus));
	for (uint32_t cpu = 0; shifts->count && cpu < a->nr_cpus; cpu++) {
		const char *text = shifts->items[TC_MIN(cpu, shifts->count - 1)];
		struct tc_shift_sample sample = { 0 };

		TC_TRY(tc_error_wrap(parse_shift(text, &sample), "attach: -s %s", text));
		TC_TRY(tc_time_shift_add(&a->shift, cpu, &sample));
		/* Readers scale only when there are two samples. */
		sample.time++;
		if (sample.scale != 1 || sample.fraction_bits)
			TC_TRY(tc_time_shift_add(&a->shift, cpu, &sample));
	}
	return NULL;
}

static struct tc_error *check_paths(char *const paths[2])
{
	struct stat found[2];

	for (int i = 0; i < 2; i++) {
		if (stat(paths[i], &found[i]) < 0)
			return tc_error_errno(errno, "%s", paths[i]);
		if (!S_ISREG(found[i].st_mode))
			return tc_error_new(TC_EUSAGE, "%s: only a regular file can be changed",
					    paths[i]);
	}
	if (found[0].st_dev == found[1].st_dev && found[0].st_ino == found[1].st_ino)
		return tc_error_new(TC_EUSAGE, "attach: %s cannot be its own guest", paths[0]);
	return NULL;
}

/* A file that has no trace id gets one, since that is how the two name each other. */
static struct tc_error *open_side(struct side *side, const char *path)
{
	uint64_t id;

	side->path = path;
	TC_TRY(tc_trace_open_path(path, &cli_context, &side->trace));
	TC_TRY(tc_file_copy_meta(side->trace->files[0], &side->meta));
	if (tc_meta_trace_id(side->meta))
		return NULL;
	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		return tc_error_errno(errno, "cannot make a trace id");
	tc_meta_remove_options(side->meta, TC_OPTION_TRACEID);
	return tc_meta_add_option(side->meta, TC_OPTION_TRACEID, &id, sizeof(id));
}

/* Returns how many threads it learnt of. */
static size_t note_entries(struct attachment *a, const struct tc_batch *batch,
			   const struct tc_field *field)
{
	size_t learnt = 0;

	for (const struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows; row++) {
		for (struct thread *t = a->threads; t < a->threads + a->nr_threads; t++) {
			if (t->pid == row->pid && t->vcpu_id == NO_ID) {
				t->vcpu_id = tc_field_number(field, row->data, row->size);
				learnt++;
			}
		}
	}
	return learnt;
}

/* Counts in `known` the threads that the host's kvm_entry events show to run a guest CPU. */
static struct tc_error *learn_vcpu_ids(struct attachment *a, size_t *known)
{
	struct tc_trace *trace = a->host.trace;
	const struct tc_event *entry = tc_schema_find(trace->sources[0].schema, "kvm", "kvm_entry");
	const struct tc_field *field = entry ? tc_event_field(entry, "vcpu_id") : NULL;
	const struct tc_stream_options options = { .events = &entry, .nr_events = 1 };
	TC_AUTO(tc_stream) *stream = NULL;

	if (!field)
		return NULL;
	TC_TRY(tc_stream_new(trace, &options, &stream));
	while (*known < TC_MIN(a->nr_threads, a->nr_cpus)) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(stream, &batch));
		if (!batch)
			break;
		*known += note_entries(a, batch, field);
	}
	return NULL;
}

static int by_vcpu_id(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return (a->vcpu_id > b->vcpu_id) - (a->vcpu_id < b->vcpu_id);
}

static void place(struct attachment *a, uint32_t cpu, int32_t pid)
{
	if (cpu < a->nr_cpus)
		a->pids[cpu] = pid;
}

/*
 * KVM's ids may have gaps, so when all are known it is their order that counts. Threads that were
 * not seen fill the other CPUs in the order given, unless there are more of them than would fit.
 */
static struct tc_error *place_threads(struct attachment *a)
{
	size_t known = 0;
	uint32_t rank = 0, vacant = 0;

	TC_TRY(learn_vcpu_ids(a, &known));
	if (!known && a->nr_threads > a->nr_cpus)
		return tc_error_new(TC_EUSAGE, "attach: %zu threads cannot run %u guest CPUs",
				    a->nr_threads, a->nr_cpus);
	a->pids = calloc(a->nr_cpus + 1, sizeof(*a->pids));
	TC_TRY_ALLOC(a->pids);
	for (uint32_t cpu = 0; cpu < a->nr_cpus; cpu++)
		a->pids[cpu] = NO_THREAD;
	if (known >= a->nr_cpus)
		qsort(a->threads, a->nr_threads, sizeof(*a->threads), by_vcpu_id);
	for (const struct thread *t = a->threads; t < a->threads + a->nr_threads; t++)
		place(a, known >= a->nr_cpus ? rank++ : t->vcpu_id, t->pid);
	for (size_t i = 0; a->nr_threads <= a->nr_cpus && i < a->nr_threads; i++) {
		while (vacant < a->nr_cpus && a->pids[vacant] != NO_THREAD)
			vacant++;
		if (a->threads[i].vcpu_id == NO_ID)
			place(a, vacant, a->threads[i].pid);
	}
	return NULL;
}

/* trace-vm.dat and vm.dat are both the guest vm. */
static char *name_from_path(const char *path)
{
	const char *base = tc_base_name(path);
	const char *dot = strrchr(base, '.');

	if (tc_starts_with(base, "trace-"))
		base += strlen("trace-");
	return strndup(base, dot && dot > base ? (size_t)(dot - base) : strlen(base));
}

static struct tc_error *link_sides(struct attachment *a, const struct attach_args *args)
{
	TC_AUTO_FREE char *name = args->name ? strdup(args->name) : name_from_path(a->guest.path);
	struct tc_meta *host = a->host.meta, *guest = a->guest.meta;

	TC_TRY_ALLOC(name);
	if (args->shifts.count) {
		tc_meta_remove_options(guest, TC_OPTION_TIME_SHIFT);
		TC_TRY(tc_meta_add_time_shift(guest, tc_meta_trace_id(host), &a->shift));
		tc_meta_drop_conversions(guest);
		TC_TRY(tc_meta_copy_conversions(guest, host));
	} else if (!tc_meta_option(guest, TC_OPTION_TIME_SHIFT)) {
		cli_warn("without -s, the guest's times stay its own");
	}
	tc_meta_remove_guest(host, tc_meta_trace_id(guest));
	return tc_meta_add_guest(host, name, tc_meta_trace_id(guest), a->pids, a->nr_cpus);
}

static struct tc_error *copy_cpu(struct side *side, size_t buffer, uint32_t cpu)
{
	struct tc_file *file = side->trace->files[0];

	for (size_t i = 0; i < tc_file_nr_chunks(file, buffer, cpu); i++) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		TC_TRY(tc_file_load_chunk(file, buffer, cpu, i, &chunk));
		if (chunk->data)
			TC_TRY(tc_writer_add_pages(side->writer, buffer, cpu, chunk->data,
						   chunk->size));
	}
	return NULL;
}

/* Rewriting a damaged file would lose for good what is left of its damaged parts. */
static struct tc_error *copy_side(struct side *side)
{
	const struct tc_writer_options options = { .format = tc_file_format(side->trace->files[0]),
						   .ctx = &cli_context };
	TC_AUTO(tc_error) *damage = NULL;

	TC_TRY(tc_writer_new(side->path, side->meta, &options, &side->writer));
	for (size_t buffer = 0; buffer < side->meta->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < side->meta->buffers[buffer].nr_cpus; cpu++)
			TC_TRY(copy_cpu(side, buffer, cpu));
	}
	if (tc_file_is_intact(side->trace->files[0]))
		return NULL;
	damage = tc_trace_damage(side->trace);
	return tc_error_hint(tc_error_new(TC_ECORRUPT, "%s", damage->text),
			     "nothing was changed; 'trace-cmd convert' makes a sound copy");
}

static struct tc_error *count_cpus(struct attachment *a, const struct attach_args *args)
{
	uint32_t in_file = a->guest.meta->nr_cpus;

	a->nr_cpus = args->nr_cpus ? args->nr_cpus : TC_MAX(in_file, 1);
	if (a->nr_cpus >= in_file)
		return NULL;
	return tc_error_new(TC_EUSAGE, "attach: %s has %u CPUs, more than -c says", a->guest.path,
			    in_file);
}

static struct tc_error *attach_run(void *parsed, int argc, char **argv)
{
	__attribute__((cleanup(attachment_free))) struct attachment a = { 0 };
	const struct attach_args *args = parsed;

	if (argc < 3)
		return tc_error_new(TC_EUSAGE, "attach: give HOST_FILE, GUEST_FILE and VCPU_PID");
	TC_TRY(parse_threads(&a, argc - 2, argv + 2));
	TC_TRY(check_paths(argv));
	TC_TRY(open_side(&a.host, argv[0]));
	TC_TRY(open_side(&a.guest, argv[1]));
	TC_TRY(count_cpus(&a, args));
	TC_TRY(parse_shifts(&a, &args->shifts));
	TC_TRY(place_threads(&a));
	TC_TRY(link_sides(&a, args));
	TC_TRY(copy_side(&a.host));
	TC_TRY(copy_side(&a.guest));
	TC_TRY(tc_writer_finish(a.host.writer));
	TC_TRY(tc_error_hint(tc_writer_finish(a.guest.writer),
			     "only %s was changed; it is safe to run attach again", argv[0]));
	return tc_error_hint(tc_error_join(tc_trace_damage(a.host.trace),
					   tc_trace_damage(a.guest.trace)),
			     "the files were attached");
}

CLI_COMMAND(cmd_attach) = {
	.name = "attach",
	.summary = "join a host's and a guest's files that were recorded apart",
	.operands = "HOST_FILE GUEST_FILE VCPU_PID[,VCPU_PID]...",
	.group = CLI_GROUP_REMOTE,
	.options = attach_options,
	CLI_DEFAULTS(struct attach_args, .nr_cpus = 0),
	.run = attach_run,
};
