/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/meta.h"

static void blob_free(struct tc_blob blob)
{
	free((void *)blob.data);
}

/* Replaces `blob` by a copy of the bytes, with an uncounted NUL after them. */
static struct tc_error *blob_set(struct tc_blob *blob, const void *data, size_t size)
{
	char *copy = malloc(size + 1);

	TC_TRY_ALLOC(copy);
	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	blob_free(*blob);
	*blob = (struct tc_blob){ copy, size };
	return NULL;
}

struct tc_error *tc_meta_new(const struct tc_layout *layout, uint32_t nr_cpus, struct tc_meta **out)
{
	TC_AUTO(tc_meta) *meta = calloc(1, sizeof(*meta));

	TC_TRY_ALLOC(meta);
	meta->layout = *layout;
	meta->user_long_size = layout->long_size;
	meta->nr_cpus = nr_cpus;
	TC_TRY_ALLOC(TC_PUSH(meta->buffers, meta->nr_buffers));
	TC_TRY(tc_meta_add_buffer(meta, "", "", layout->page_size, nr_cpus));
	*out = TC_TAKE(meta);
	return NULL;
}

static struct tc_error *copy_buffers(struct tc_meta *to, const struct tc_meta *from)
{
	for (size_t i = 0; i < from->nr_buffers; i++) {
		const struct tc_buffer *b = &from->buffers[i];

		TC_TRY(tc_meta_add_buffer(to, b->name, b->clock, b->page_size, b->nr_cpus));
		if (b->is_latency)
			TC_TRY(tc_meta_set_latency_text(to, to->nr_buffers - 1,
							b->latency_text.data,
							b->latency_text.size));
	}
	return NULL;
}

struct tc_error *tc_meta_copy(const struct tc_meta *meta, struct tc_meta **out)
{
	TC_AUTO(tc_meta) *copy = NULL;

	TC_TRY(tc_meta_new(&meta->layout, meta->nr_cpus, &copy));
	copy->user_long_size = meta->user_long_size;
	for (int part = 0; part < TC_NR_PARTS; part++) {
		struct tc_blob blob = meta->parts[part];

		if (blob.data)
			TC_TRY(tc_meta_set_part(copy, part, blob.data, blob.size));
	}
	for (size_t i = 0; i < meta->nr_formats; i++) {
		const struct tc_format_text *f = &meta->formats[i];

		TC_TRY(tc_meta_add_format(copy, f->system, f->text.data, f->text.size));
	}
	for (size_t i = 0; i < meta->nr_options; i++) {
		const struct tc_option *o = &meta->options[i];

		TC_TRY(tc_meta_add_option(copy, o->id, o->payload.data, o->payload.size));
	}
	TC_TRY(copy_buffers(copy, meta));
	*out = TC_TAKE(copy);
	return NULL;
}

void tc_meta_free(struct tc_meta *meta)
{
	if (!meta)
		return;
	for (int part = 0; part < TC_NR_PARTS; part++)
		blob_free(meta->parts[part]);
	for (size_t i = 0; i < meta->nr_formats; i++) {
		free((void *)meta->formats[i].system);
		blob_free(meta->formats[i].text);
	}
	for (size_t i = 0; i < meta->nr_options; i++)
		blob_free(meta->options[i].payload);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		free(meta->buffers[i].name);
		free(meta->buffers[i].clock);
		blob_free(meta->buffers[i].latency_text);
	}
	free(meta->formats);
	free(meta->options);
	free(meta->buffers);
	free(meta);
}

struct tc_error *tc_meta_set_part(struct tc_meta *meta, enum tc_part part, const void *data,
				  size_t size)
{
	return blob_set(&meta->parts[part], data, size);
}

struct tc_error *tc_meta_set_default_headers(struct tc_meta *meta)
{
	static const char event[] = "# compressed entry header\n"
				    "\ttype_len    :    5 bits\n"
				    "\ttime_delta  :   27 bits\n"
				    "\tarray       :   32 bits\n"
				    "\n"
				    "\tpadding     : type == 29\n"
				    "\ttime_extend : type == 30\n"
				    "\ttime_stamp : type == 31\n"
				    "\tdata max type_len  == 28\n";
	uint32_t header = tc_layout_page_header(&meta->layout);
	TC_AUTO_FREE char *page =
		tc_format("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			  "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
			  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			  "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
			  meta->layout.long_size, header, meta->layout.page_size - header);

	TC_TRY_ALLOC(page);
	/* An empty header_page is what marks the old records. */
	TC_TRY(tc_meta_set_part(meta, TC_PART_HEADER_PAGE, page,
				meta->layout.old_records ? 0 : strlen(page)));
	return tc_meta_set_part(meta, TC_PART_HEADER_EVENT, event, strlen(event));
}

struct tc_error *tc_meta_add_format(struct tc_meta *meta, const char *system, const void *text,
				    size_t size)
{
	TC_AUTO_FREE char *name = strdup(system);
	struct tc_format_text *format = name ? TC_PUSH(meta->formats, meta->nr_formats) : NULL;
	struct tc_error *err;

	TC_TRY_ALLOC(format);
	err = blob_set(&format->text, text, size);
	if (err)
		meta->nr_formats--;
	else
		format->system = TC_TAKE(name);
	return err;
}

struct tc_error *tc_meta_add_option(struct tc_meta *meta, uint16_t id, const void *payload,
				    size_t size)
{
	struct tc_option *option = TC_PUSH(meta->options, meta->nr_options);
	struct tc_error *err;

	TC_TRY_ALLOC(option);
	option->id = id;
	err = blob_set(&option->payload, payload, size);
	if (err)
		meta->nr_options--;
	return err;
}

struct tc_error *tc_meta_add_text_option(struct tc_meta *meta, uint16_t id, const char *text)
{
	return tc_meta_add_option(meta, id, text, strlen(text) + 1);
}

void tc_meta_remove_options(struct tc_meta *meta, uint16_t id)
{
	size_t kept = 0;

	for (size_t i = 0; i < meta->nr_options; i++) {
		if (meta->options[i].id == id)
			blob_free(meta->options[i].payload);
		else
			meta->options[kept++] = meta->options[i];
	}
	meta->nr_options = kept;
}

const struct tc_option *tc_meta_option(const struct tc_meta *meta, uint16_t id)
{
	for (size_t i = 0; i < meta->nr_options; i++) {
		if (meta->options[i].id == id)
			return &meta->options[i];
	}
	return NULL;
}

struct tc_error *tc_meta_add_buffer(struct tc_meta *meta, const char *name, const char *clock,
				    uint32_t page_size, uint32_t nr_cpus)
{
	TC_AUTO_FREE char *own_name = strdup(name);
	TC_AUTO_FREE char *own_clock = strdup(clock ? clock : "");
	bool top = !*name;
	struct tc_buffer *buffer;

	TC_TRY_ALLOC(own_name && own_clock);
	if (nr_cpus > TC_MAX_CPUS)
		return tc_error_new(TC_ELIMIT, "%u CPUs, but the limit is %u", nr_cpus,
				    TC_MAX_CPUS);
	if (page_size > TC_MAX_PAGE_SIZE)
		return tc_error_new(TC_ELIMIT, "pages of %u bytes, but the limit is %u", page_size,
				    TC_MAX_PAGE_SIZE);
	if (!top && meta->nr_buffers == TC_MAX_BUFFERS)
		return tc_error_new(TC_ELIMIT, "more than %u buffers", TC_MAX_BUFFERS);
	buffer = top ? meta->buffers : TC_PUSH(meta->buffers, meta->nr_buffers);
	TC_TRY_ALLOC(buffer);
	free(buffer->name);
	free(buffer->clock);
	buffer->name = TC_TAKE(own_name);
	buffer->clock = TC_TAKE(own_clock);
	buffer->page_size = page_size;
	buffer->nr_cpus = nr_cpus;
	if (top)
		meta->layout.page_size = page_size;
	return NULL;
}

struct tc_error *tc_meta_set_latency_text(struct tc_meta *meta, size_t buffer, const void *text,
					  size_t size)
{
	TC_TRY(blob_set(&meta->buffers[buffer].latency_text, text, size));
	meta->buffers[buffer].is_latency = true;
	return NULL;
}
