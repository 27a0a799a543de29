/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/trace.h"

#include <inttypes.h>

#include "stream/clock.h"
#include "stream/processes.h"

/* A row numbers its source in 16 bits. */
#define MAX_SOURCES 65536U

/* The trace, with the clocks that its sources point to. */
struct owner {
	struct tc_trace trace;
	struct tc_clock *clocks;
};

/* A persistent buffer's option is "NAME:" and the text of its last_boot_info. */
static struct tc_error *relocate(struct tc_source *source)
{
	const struct tc_meta *meta = tc_file_meta(source->file);
	size_t length = strlen(source->buffer->name);

	for (size_t i = 0; i < meta->nr_options; i++) {
		const char *text = meta->options[i].payload.data;

		if (meta->options[i].id == TC_OPTION_LAST_BOOT_INFO &&
		    tc_starts_with(text, source->buffer->name) && text[length] == ':') {
			text += length + 1;
			return tc_schema_relocate(source->schema,
						  (struct tc_blob){ text, strlen(text) },
						  &source->schema);
		}
	}
	return NULL;
}

static struct tc_error *add_source(struct owner *owner, uint32_t input, uint32_t buffer,
				   const struct tc_clock_options *options)
{
	struct tc_trace *trace = &owner->trace;
	struct tc_file *file = trace->files[input];
	const struct tc_meta *meta = tc_file_meta(file);
	uint32_t index = trace->nr_sources++;
	struct tc_source *source = &trace->sources[index];

	*source = (struct tc_source){
		.file = file,
		.schema = tc_file_schema(file),
		.buffer = &meta->buffers[buffer],
		.clock = &owner->clocks[index],
		.layout = meta->layout,
		.index = index,
		.input = input,
		.buffer_index = buffer,
		.first_lane = trace->nr_lanes,
	};
	source->layout.page_size = source->buffer->page_size;
	trace->nr_lanes += source->buffer->nr_cpus;
	TC_TRY(tc_clock_init(&owner->clocks[index], file, buffer, options));
	source->in_ns = source->clock->in_ns;
	return relocate(source);
}

static struct tc_error *add_sources(struct owner *owner, const struct tc_trace_input *inputs)
{
	struct tc_trace *trace = &owner->trace;
	size_t count = 0;

	for (size_t i = 0; i < trace->nr_files; i++)
		count += tc_file_meta(trace->files[i])->nr_buffers;
	if (count > MAX_SOURCES)
		return tc_error_new(TC_ELIMIT, "the inputs have more than %u buffers", MAX_SOURCES);
	trace->sources = calloc(count + 1, sizeof(*trace->sources));
	owner->clocks = calloc(count + 1, sizeof(*owner->clocks));
	TC_TRY_ALLOC(trace->sources && owner->clocks);
	for (size_t i = 0; i < trace->nr_files; i++)
		TC_TRY(add_source(owner, i, 0, &inputs[i].clock));
	for (size_t i = 0; i < trace->nr_files; i++) {
		for (size_t buffer = 1; buffer < tc_file_meta(trace->files[i])->nr_buffers;
		     buffer++)
			TC_TRY(add_source(owner, i, buffer, &inputs[i].clock));
	}
	return NULL;
}

typedef struct tc_error *stamp_reader(struct tc_file *file, size_t buffer, uint32_t cpu,
				      struct tc_stamp *out);

/* The earliest, or the latest, of the corrected times that `read` gives for the CPUs. */
static struct tc_error *extreme(struct tc_trace *trace, stamp_reader *read, bool latest,
				uint64_t *out)
{
	bool found = false;

	*out = 0;
	for (size_t i = 0; i < trace->nr_sources; i++) {
		const struct tc_source *source = &trace->sources[i];

		for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++) {
			struct tc_stamp stamp;
			uint64_t ts;

			TC_TRY(read(source->file, source->buffer_index, cpu, &stamp));
			ts = tc_clock_correct(source->clock, cpu, stamp.ts);
			if (stamp.found && (!found || (latest ? ts > *out : ts < *out)))
				*out = ts;
			found |= stamp.found;
		}
	}
	return NULL;
}

static struct tc_error *align(struct owner *owner, const struct tc_trace_input *inputs)
{
	struct tc_trace *trace = &owner->trace;
	uint64_t start;

	TC_TRY(extreme(trace, tc_file_first_event, false, &start));
	for (size_t i = 0; i < trace->nr_sources; i++) {
		if (!inputs[trace->sources[i].input].clock.raw)
			owner->clocks[i].offset -= start;
	}
	return NULL;
}

/* The files that the caller opened are taken over, and closed, even when something fails. */
static struct tc_trace *take_files(const struct tc_trace_input *inputs, size_t count)
{
	struct owner *owner = calloc(1, sizeof(*owner));
	struct tc_file **files = calloc(count + 1, sizeof(*files));

	if (!owner || !files) {
		for (size_t i = 0; i < count; i++)
			tc_file_close(inputs[i].file);
		free(owner);
		free(files);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		files[i] = inputs[i].file;
	owner->trace = (struct tc_trace){ .files = files, .nr_files = count };
	return &owner->trace;
}

/* A file's top buffer owns them. */
static struct tc_error *add_processes(struct tc_trace *trace)
{
	for (size_t i = 0; i < trace->nr_sources; i++) {
		struct tc_source *source = &trace->sources[i];

		source->processes = source->buffer_index ? trace->sources[source->input].processes :
							   tc_processes_new(trace, source->input);
		TC_TRY_ALLOC(source->processes);
	}
	return NULL;
}

struct tc_error *tc_trace_open(const struct tc_trace_input *inputs, size_t nr_inputs,
			       const struct tc_trace_options *options, struct tc_trace **out)
{
	TC_AUTO(tc_trace) *trace = take_files(inputs, nr_inputs);
	struct owner *owner;

	TC_TRY_ALLOC(trace);
	owner = TC_CONTAINER_OF(trace, struct owner, trace);
	for (size_t i = 0; i < nr_inputs; i++) {
		if (!trace->files[i])
			TC_TRY(tc_file_open(inputs[i].path, options ? options->ctx : NULL,
					    &trace->files[i]));
	}
	trace->ctx = nr_inputs ? tc_file_context(trace->files[0]) : NULL;
	TC_TRY(add_sources(owner, inputs));
	TC_TRY(add_processes(trace));
	if (options && options->align)
		TC_TRY(align(owner, inputs));
	*out = TC_TAKE(trace);
	return NULL;
}

struct tc_error *tc_trace_open_path(const char *path, const struct tc_context *ctx,
				    struct tc_trace **out)
{
	return tc_trace_open(&(struct tc_trace_input){ .path = path }, 1,
			     &(struct tc_trace_options){ .ctx = ctx }, out);
}

void tc_trace_close(struct tc_trace *trace)
{
	struct owner *owner;

	if (!trace)
		return;
	owner = TC_CONTAINER_OF(trace, struct owner, trace);
	for (size_t i = 0; i < trace->nr_sources; i++) {
		tc_clock_free(&owner->clocks[i]);
		if (!trace->sources[i].buffer_index)
			tc_processes_free(trace->sources[i].processes);
	}
	for (size_t i = 0; i < trace->nr_files; i++)
		tc_file_close(trace->files[i]);
	free(trace->files);
	free(trace->sources);
	free(owner->clocks);
	free(owner);
}

struct tc_error *tc_trace_time_range(struct tc_trace *trace, uint64_t *first, uint64_t *last)
{
	if (first)
		TC_TRY(extreme(trace, tc_file_first_event, false, first));
	return last ? extreme(trace, tc_file_last_event, true, last) : NULL;
}

struct one_input {
	const struct tc_trace *trace;
	uint32_t input;
};

static void print_time(const void *context, size_t buffer, uint32_t cpu, uint64_t ts,
		       struct tc_buf *out)
{
	const struct one_input *of = context;
	const struct tc_source *source = of->trace->sources;

	while (source->input != of->input || source->buffer_index != buffer)
		source++;
	ts = tc_clock_correct(source->clock, cpu, ts);
	if (source->in_ns)
		tc_buf_printf(out, "%" PRIu64 ".%09" PRIu64, ts / TC_NSEC_PER_SEC,
			      ts % TC_NSEC_PER_SEC);
	else
		tc_buf_udec(out, ts);
}

bool tc_trace_is_intact(const struct tc_trace *trace)
{
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (!tc_file_is_intact(trace->files[i]))
			return false;
	}
	return true;
}

struct tc_error *tc_trace_damage(struct tc_trace *trace)
{
	struct tc_error *all = NULL;

	for (uint32_t i = 0; i < trace->nr_files; i++) {
		struct tc_time_printer printer = { print_time, &(struct one_input){ trace, i } };

		all = tc_error_join(all, tc_file_damage_with(trace->files[i], &printer));
		all = tc_error_first(tc_processes_error(trace->sources[i].processes), all);
	}
	return all;
}
