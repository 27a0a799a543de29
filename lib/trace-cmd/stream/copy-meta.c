/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/copy-meta.h"

/* Among the statistics, this and a name and two newlines open those of an instance. */
#define STATS_HEADING "\nBuffer: "

static size_t find_buffer(const struct tc_meta *meta, const char *name, size_t length)
{
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (strlen(meta->buffers[i].name) == length &&
		    memcmp(meta->buffers[i].name, name, length) == 0)
			return i;
	}
	return TC_BUFFER_DROPPED;
}

static struct tc_error *no_such_instance(struct tc_file *file, const char *name)
{
	const struct tc_meta *meta = tc_file_meta(file);
	struct tc_error *err =
		tc_error_new(TC_EUSAGE, "%s has no instance '%s'", tc_file_name(file), name);
	TC_AUTO_BUF names = { 0 };

	for (size_t i = 1; i < meta->nr_buffers; i++)
		tc_buf_printf(&names, "%s%s", i > 1 ? ", " : "", meta->buffers[i].name);
	return tc_error_hint(err, "its instances: %s", names.len ? tc_buf_str(&names) : "none");
}

static struct tc_error *keep_buffer(struct tc_file *file, size_t index, const char *name,
				    size_t *places, struct tc_meta *to)
{
	const struct tc_buffer *buffer = &tc_file_meta(file)->buffers[index];
	struct tc_blob text = tc_file_latency_text(file, index);

	TC_TRY(tc_meta_add_buffer(to, name, buffer->clock, buffer->page_size, buffer->nr_cpus));
	places[index] = *name ? to->nr_buffers - 1 : 0;
	if (!buffer->is_latency)
		return NULL;
	return tc_meta_set_latency_text(to, places[index], text.data, text.size);
}

static struct tc_error *keep_buffers(struct tc_file *file, const struct tc_copy_options *options,
				     size_t *places, struct tc_meta *to)
{
	const struct tc_meta *from = tc_file_meta(file);

	TC_TRY(tc_meta_add_buffer(to, "", from->buffers->clock, from->buffers->page_size,
				  from->buffers->nr_cpus));
	for (size_t i = 0; i < from->nr_buffers; i++) {
		places[i] = TC_BUFFER_DROPPED;
		if (!options->nr_buffers)
			TC_TRY(keep_buffer(file, i, from->buffers[i].name, places, to));
	}
	for (size_t i = 0; i < options->nr_buffers; i++) {
		const struct tc_copy_buffer *wish = &options->buffers[i];
		size_t index = find_buffer(from, wish->from, strlen(wish->from));

		if (index == TC_BUFFER_DROPPED)
			return no_such_instance(file, wish->from);
		if (places[index] != TC_BUFFER_DROPPED)
			return tc_error_new(TC_EUSAGE, "the buffer '%s' is asked for twice",
					    index ? wish->from : "top");
		for (size_t j = 0; j < i; j++) {
			if (tc_streq(options->buffers[j].to, wish->to))
				return tc_error_new(TC_EUSAGE, "two buffers cannot both be '%s'",
						    *wish->to ? wish->to : "top");
		}
		TC_TRY(keep_buffer(file, index, wish->to, places, to));
	}
	return NULL;
}

/* Gives the buffer `place` of the copy the statistics that it had under its old name. */
static struct tc_error *move_statistics(const struct tc_meta *from, const size_t *places,
					size_t place, struct tc_meta *to)
{
	TC_AUTO_FREE char *heading = tc_format(STATS_HEADING "%s\n\n", to->buffers[place].name);
	size_t owner = 0;
	bool opened = place == 0;

	TC_TRY_ALLOC(heading);
	for (size_t i = 0; i < from->nr_options; i++) {
		const char *text = from->options[i].payload.data;

		if (from->options[i].id != TC_OPTION_CPUSTAT)
			continue;
		if (tc_starts_with(text, STATS_HEADING)) {
			text += strlen(STATS_HEADING);
			owner = find_buffer(from, text, strcspn(text, "\n"));
			text += strcspn(text, "\n");
			text += strspn(text, "\n");
		}
		if (!*text || owner == TC_BUFFER_DROPPED || places[owner] != place)
			continue;
		if (!opened)
			TC_TRY(tc_meta_add_text_option(to, TC_OPTION_CPUSTAT, heading));
		opened = true;
		TC_TRY(tc_meta_add_text_option(to, TC_OPTION_CPUSTAT, text));
	}
	return NULL;
}

/* Its text is an instance's name, a colon, and what the kernel said. */
static struct tc_error *move_boot_info(const struct tc_meta *from, const size_t *places,
				       const char *text, struct tc_meta *to)
{
	size_t length = strcspn(text, ":"), owner = find_buffer(from, text, length);
	TC_AUTO_FREE char *moved = NULL;

	if (owner == TC_BUFFER_DROPPED || places[owner] == TC_BUFFER_DROPPED)
		return NULL;
	moved = tc_format("%s%s", to->buffers[places[owner]].name, text + length);
	TC_TRY_ALLOC(moved);
	return tc_meta_add_text_option(to, TC_OPTION_LAST_BOOT_INFO, moved);
}

/* Brings the options that speak of buffers in line with those that the copy has. */
static struct tc_error *move_options(const struct tc_meta *from, const size_t *places,
				     struct tc_meta *to)
{
	tc_meta_remove_options(to, TC_OPTION_CPUSTAT);
	tc_meta_remove_options(to, TC_OPTION_LAST_BOOT_INFO);
	for (size_t place = 0; place < to->nr_buffers; place++)
		TC_TRY(move_statistics(from, places, place, to));
	for (size_t i = 0; i < from->nr_options; i++) {
		if (from->options[i].id == TC_OPTION_LAST_BOOT_INFO)
			TC_TRY(move_boot_info(from, places, from->options[i].payload.data, to));
	}
	if (!tc_streq(to->buffers->clock, from->buffers->clock)) {
		/* The writer fills an empty one in from the top buffer. */
		tc_meta_remove_options(to, TC_OPTION_TRACECLOCK);
		TC_TRY(tc_meta_add_option(to, TC_OPTION_TRACECLOCK, NULL, 0));
	}
	if (to->layout.page_size != from->layout.page_size)
		TC_TRY(tc_meta_set_default_headers(to));
	return NULL;
}

struct tc_error *tc_copy_meta(struct tc_file *file, const struct tc_copy_options *options,
			      size_t *places, struct tc_meta **out)
{
	const struct tc_meta *from = tc_file_meta(file);
	TC_AUTO(tc_meta) *to = NULL;

	TC_TRY(tc_meta_new(&from->layout, from->nr_cpus, &to));
	to->user_long_size = from->user_long_size;
	TC_TRY(keep_buffers(file, options, places, to));
	for (int part = 0; part < TC_NR_PARTS; part++) {
		struct tc_blob blob;

		if (options->trim &&
		    (part == TC_PART_KALLSYMS || part == TC_PART_PRINTK || part == TC_PART_BTF))
			continue;
		blob = tc_file_part(file, part);
		TC_TRY(tc_meta_set_part(to, part, blob.data, blob.size));
	}
	for (size_t i = 0; !options->trim && i < from->nr_formats; i++)
		TC_TRY(tc_meta_add_format(to, from->formats[i].system, from->formats[i].text.data,
					  from->formats[i].text.size));
	for (size_t i = 0; i < from->nr_options; i++)
		TC_TRY(tc_meta_add_option(to, from->options[i].id, from->options[i].payload.data,
					  from->options[i].payload.size));
	if (options->nr_buffers)
		TC_TRY(move_options(from, places, to));
	*out = TC_TAKE(to);
	return NULL;
}
