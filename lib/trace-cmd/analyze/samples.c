/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/samples.h"

#include "symbols/sample.h"
#include "symbols/spaces.h"

#define CACHE_BITS 15

/* The name that a user address had when it was last seen. */
struct cached_name {
	uint64_t address;
	struct tc_space_view view;
	const char *name;
};

struct tc_sample_input {
	const struct tc_field *period;
	struct tc_map known; /* for tc_frame_intern() */
	struct cached_name *cache;
};

struct tc_error *tc_sample_reader_init(struct tc_sample_reader *reader,
				       const struct tc_trace *trace)
{
	reader->trace = trace;
	reader->events = calloc(trace->nr_files, sizeof(*reader->events));
	reader->inputs = calloc(trace->nr_files, sizeof(*reader->inputs));
	TC_TRY_ALLOC(reader->events && reader->inputs);
	for (size_t i = 0; i < trace->nr_files; i++) {
		const struct tc_event *event = tc_schema_find(tc_file_schema(trace->files[i]),
							      TC_SAMPLE_SYSTEM, TC_SAMPLE_EVENT);

		reader->inputs[i].period = event ? tc_event_field(event, "period") : NULL;
		if (reader->inputs[i].period)
			reader->events[reader->nr_events++] = event;
	}
	return NULL;
}

void tc_sample_reader_free(struct tc_sample_reader *reader)
{
	for (size_t i = 0; reader->inputs && i < reader->trace->nr_files; i++) {
		tc_map_free(&reader->inputs[i].known, NULL);
		free(reader->inputs[i].cache);
	}
	free(reader->inputs);
	free(reader->events);
	free(reader->frames);
	tc_intern_free(&reader->names);
	tc_paths_free(&reader->paths);
}

static struct tc_error *add_frame(struct tc_sample_reader *reader, const char *name)
{
	TC_TRY_ALLOC(name);
	if (reader->nr_frames < TC_MAX_FRAMES)
		reader->frames[reader->nr_frames++] = name;
	return NULL;
}

/* With source lines, an address may stand for several inlined functions. Those are not cached. */
static struct tc_error *add_address(struct tc_sample_reader *reader, struct tc_sample_input *input,
				    const struct tc_frame_scope *scope, struct tc_frame frame,
				    struct tc_space_view view)
{
	/* As a return address it has another slot. */
	uint64_t hash = (frame.address + (uintptr_t)view.space) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_name *slot = &input->cache[hash >> (64 - CACHE_BITS) ^ frame.is_return];
	const char *name = NULL;
	unsigned int levels;

	if (frame.user && slot->name && slot->address == frame.address &&
	    slot->view.space == view.space && slot->view.nr_mappings == view.nr_mappings)
		return add_frame(reader, slot->name);
	levels = tc_frame_levels(scope, frame);
	for (unsigned int level = 0; level < levels; level++) {
		frame.level = level;
		name = tc_frame_intern(scope, frame, &reader->names, &input->known);
		TC_TRY(add_frame(reader, name));
	}
	if (frame.user && levels == 1)
		*slot = (struct cached_name){ frame.address, view, name };
	return NULL;
}

struct tc_error *tc_sample_read(struct tc_sample_reader *reader, const struct tc_row *row)
{
	struct tc_sample_input *input = &reader->inputs[reader->trace->sources[row->source].input];
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);
	struct tc_frame_scope scope = tc_row_scope(reader->trace, row);
	struct tc_space_view view =
		tc_user_names_view(tc_schema_user_names(scope.schema), scope.pid, scope.ts);

	if (!input->cache)
		TC_TRY_ALLOC(input->cache = calloc(1U << CACHE_BITS, sizeof(*input->cache)));
	if (!reader->frames)
		TC_TRY_ALLOC(reader->frames = calloc(TC_MAX_FRAMES, sizeof(*reader->frames)));
	reader->period = tc_field_number(input->period, row->data, row->size);
	reader->nr_frames = 0;
	reader->nr_kernel = frames.nr_kernel;
	for (size_t i = 0; i < frames.count; i++)
		TC_TRY(add_address(reader, input, &scope, tc_frames_get(&frames, i), view));
	return reader->nr_frames ? NULL : add_frame(reader, "[no stack]");
}

struct tc_path *tc_sample_path(struct tc_sample_reader *reader)
{
	struct tc_path *path = NULL;

	for (size_t i = reader->nr_frames; i--;) {
		path = tc_paths_child(&reader->paths, path, reader->frames[i]);
		if (!path)
			break;
	}
	return path;
}

const char *tc_sample_task(struct tc_sample_reader *reader, const struct tc_row *row)
{
	return tc_intern(&reader->names, row->comm, strlen(row->comm));
}
