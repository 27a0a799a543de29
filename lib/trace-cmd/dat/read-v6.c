/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Version 6: blocks in a fixed order, then options, then a table of CPUs or a latency text. */
#include "dat/file-private.h"

#define LABEL_SIZE 10
#define MAX_CLOCK_TEXT 4096

enum label { LABEL_OPTIONS, LABEL_LATENCY, LABEL_FLYRECORD, LABEL_NONE };

static enum label read_label(struct tc_window *w)
{
	static const char labels[][LABEL_SIZE] = { "options  ", "latency  ", "flyrecord" };
	uint64_t offset = tc_window_offset(w);
	const char *text = tc_window_take(w, LABEL_SIZE, "the kind of data");

	for (size_t i = 0; text && i < TC_ARRAY_SIZE(labels); i++) {
		if (memcmp(text, labels[i], LABEL_SIZE) == 0)
			return i;
	}
	tc_cursor_fail(&w->c, "neither options nor data start at %#" PRIx64, offset);
	return LABEL_NONE;
}

static struct tc_error *skip_part(struct tc_file *file, struct tc_window *w, enum tc_part part)
{
	struct tc_lazy *lazy = &file->parts[part];

	lazy->size = tc_window_number(w, tc_part_prefix(part), tc_part_name(part));
	lazy->offset = tc_window_offset(w);
	if (!tc_window_check(w, lazy->size, tc_part_name(part)))
		return tc_window_error(w);
	lazy->pending = true;
	tc_window_seek(w, lazy->offset + lazy->size);
	return NULL;
}

static struct tc_error *read_options(struct tc_file *file, struct tc_window *w)
{
	uint16_t id;

	file->outline.has_options = true;
	while ((id = tc_window_number(w, 2, "an option's id")) != TC_OPTION_DONE)
		TC_TRY(tc_read_option(file, w, id));
	return tc_window_error(w);
}

/* With the TRACECLOCK option, the text of trace_clock follows each table. */
static struct tc_error *read_clock(struct tc_file *file, struct tc_window *w, size_t buffer,
				   struct tc_outline_table *table)
{
	struct tc_blob text = { 0 }, name;
	char *clock;

	if (!tc_meta_option(file->meta, TC_OPTION_TRACECLOCK))
		return NULL;
	text.size = tc_window_number(w, 8, "the clock");
	if (text.size > MAX_CLOCK_TEXT)
		tc_cursor_fail(&w->c, "the clock's text has an impossible size");
	text.data = tc_window_take(w, text.size, "the clock");
	TC_TRY(tc_window_error(w));
	name = tc_selected_clock(text);
	clock = strndup(name.data, name.size);
	TC_TRY_ALLOC(clock);
	free(file->meta->buffers[buffer].clock);
	file->meta->buffers[buffer].clock = clock;
	table->clock_text = strndup(text.data, text.size);
	TC_TRY_ALLOC(table->clock_text);
	return NULL;
}

static struct tc_error *read_table(struct tc_file *file, struct tc_window *w, size_t buffer,
				   struct tc_outline_table *table)
{
	for (uint32_t cpu = 0; cpu < file->buffers[buffer].nr_cpus; cpu++) {
		struct tc_outline_cpu place;

		place.offset = tc_window_number(w, 8, "the table of CPUs");
		place.size = tc_window_number(w, 8, "the table of CPUs");
		TC_TRY(tc_window_error(w));
		TC_TRY(tc_file_place_cpu(file, buffer, cpu, place, false));
		TC_TRY_ALLOC(TC_PUSH(table->cpus, table->nr_cpus));
		table->cpus[cpu] = place;
	}
	return tc_file_note_damage(file, read_clock(file, w, buffer, table));
}

static struct tc_error *read_data(struct tc_file *file, struct tc_window *w, enum label label,
				  size_t buffer)
{
	uint64_t offset = tc_window_offset(w);
	struct tc_outline_table *table;

	if (label == LABEL_OPTIONS)
		tc_cursor_fail(&w->c, "options stand where the data should, before %#" PRIx64,
			       offset);
	TC_TRY(tc_window_error(w));
	table = TC_PUSH(file->outline.tables, file->outline.nr_tables);
	TC_TRY_ALLOC(table);
	if (label == LABEL_FLYRECORD)
		return read_table(file, w, buffer, table);
	table->is_latency = file->meta->buffers[buffer].is_latency = true;
	file->buffers[buffer].latency = (struct tc_lazy){
		.pending = true,
		.offset = offset,
		.size = tc_input_left(&file->input, offset),
	};
	return NULL;
}

/* gpuvis once used the id of CPUCOUNT for a text of its own. */
static uint32_t instance_cpus(const struct tc_file *file, size_t buffer_option)
{
	for (size_t i = buffer_option + 1; i < file->outline.nr_options; i++) {
		const struct tc_outline_option *option = &file->outline.options[i];

		if (option->id == TC_OPTION_BUFFER)
			break;
		if (option->id == TC_OPTION_CPUCOUNT && option->payload.size == 4)
			return tc_load32(option->payload.data, file->swap);
	}
	return file->meta->nr_cpus;
}

static struct tc_error *read_instance(struct tc_file *file, struct tc_window *w, size_t option)
{
	struct tc_cursor c = tc_option_cursor(file, &file->outline.options[option]);
	uint64_t offset = tc_cursor_u64(&c, "an instance's offset");
	const char *name = tc_cursor_str(&c, "an instance's name");
	size_t buffer;

	if (!*name)
		tc_cursor_fail(&c, "an instance has no name");
	TC_TRY(c.err);
	/* Release 3.1.6 leaves such an option behind when it splits a file. */
	if (!offset) {
		tc_log(file->ctx, TC_LOG_WARNING,
		       "%s: the instance '%s' is listed, but was not saved", file->name, name);
		return NULL;
	}
	TC_TRY(tc_file_add_buffer(file, name, "", file->meta->layout.page_size,
				  instance_cpus(file, option), &buffer));
	tc_window_seek(w, offset);
	return tc_error_wrap(read_data(file, w, read_label(w), buffer),
			     "instance '%s': all its events are missing", name);
}

static struct tc_error *read_metadata(struct tc_file *file, struct tc_window *w)
{
	size_t top;

	TC_TRY(tc_read_header_info(file, w));
	TC_TRY(tc_read_ftrace_formats(file, w));
	TC_TRY(tc_read_event_formats(file, w));
	TC_TRY(skip_part(file, w, TC_PART_KALLSYMS));
	TC_TRY(skip_part(file, w, TC_PART_PRINTK));
	TC_TRY(skip_part(file, w, TC_PART_CMDLINES));
	/* Peers of the first protocol stop here. */
	if (file->head_only && tc_window_offset(w) == file->input.size)
		return NULL;
	file->meta->nr_cpus = tc_window_number(w, 4, "the count of CPUs");
	TC_TRY(tc_window_error(w));
	return tc_file_add_buffer(file, "", "", file->meta->layout.page_size, file->meta->nr_cpus,
				  &top);
}

/* Other writers leave out the padding when no data follows it, so this need not be damage. */
static void warn_if_it_ends_early(const struct tc_file *file)
{
	const struct tc_outline_table *table = file->outline.tables;

	for (size_t i = 0; i < table->nr_cpus; i++) {
		if (table->cpus[i].size || table->cpus[i].offset <= file->input.size)
			return;
	}
	if (table->nr_cpus && file->nr_buffers == 1 && !file->nr_losses)
		tc_log(file->ctx, TC_LOG_WARNING,
		       "%s: no events: the file ends at %#" PRIx64
		       ", before its CPU data at %#" PRIx64
		       "; nothing was recorded, or it was cut short",
		       file->name, file->input.size, table->cpus[0].offset);
}

struct tc_error *tc_read_v6(struct tc_file *file, struct tc_window *w)
{
	enum label label;

	TC_TRY(read_metadata(file, w));
	if (file->head_only && tc_window_offset(w) == file->input.size)
		return NULL;
	label = read_label(w);
	if (label == LABEL_OPTIONS) {
		TC_TRY(read_options(file, w));
		if (file->head_only && tc_window_offset(w) == file->input.size)
			return NULL;
		label = read_label(w);
	}
	TC_TRY(read_data(file, w, label, 0));
	for (size_t i = 0; i < file->outline.nr_options && !file->head_only; i++) {
		if (file->outline.options[i].id == TC_OPTION_BUFFER)
			TC_TRY(tc_file_note_damage(file, read_instance(file, w, i)));
	}
	warn_if_it_ends_early(file);
	return NULL;
}
