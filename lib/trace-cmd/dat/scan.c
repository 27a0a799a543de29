/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Questions that take reading one CPU's pages, without a merge. */
#include "dat/file-private.h"

/* The time of the first, or the last, event of the page at `start`. */
static struct tc_stamp scan_page(const struct tc_chunk *chunk, const struct tc_layout *layout,
				 size_t start, bool last)
{
	struct tc_stamp stamp = { 0 };
	struct tc_record record;
	struct tc_page page;

	tc_page_open(&page, layout, chunk->data + start);
	while ((last || !stamp.found) && tc_page_next_inline(&page, &record))
		stamp = (struct tc_stamp){ true, record.ts };
	if (page.fault)
		tc_chunk_note_fault(chunk, &page);
	return stamp;
}

struct tc_error *tc_file_event_after(struct tc_file *file, size_t buffer, uint32_t cpu,
				     uint64_t position, struct tc_stamp *out)
{
	size_t count = tc_file_nr_chunks(file, buffer, cpu);
	struct tc_layout layout = tc_file_buffer_layout(file, buffer);

	*out = (struct tc_stamp){ 0 };
	for (size_t i = count ? tc_file_chunk_at(file, buffer, cpu, position) : 0;
	     i < count && !out->found; i++) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		TC_TRY(tc_file_load_chunk(file, buffer, cpu, i, &chunk));
		for (size_t at = 0; at < chunk->size && !out->found; at += layout.page_size) {
			if (tc_chunk_position(chunk) + at >= position)
				*out = scan_page(chunk, &layout, at, false);
		}
	}
	return NULL;
}

struct tc_error *tc_file_event_before(struct tc_file *file, size_t buffer, uint32_t cpu,
				      uint64_t position, struct tc_stamp *out)
{
	struct tc_layout layout = tc_file_buffer_layout(file, buffer);

	*out = (struct tc_stamp){ 0 };
	if (!tc_file_nr_chunks(file, buffer, cpu))
		return NULL;
	for (size_t i = tc_file_chunk_at(file, buffer, cpu, position) + 1; i && !out->found; i--) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		TC_TRY(tc_file_load_chunk(file, buffer, cpu, i - 1, &chunk));
		for (size_t at = chunk->size; at && !out->found;) {
			at -= layout.page_size;
			if (tc_chunk_position(chunk) + at < position)
				*out = scan_page(chunk, &layout, at, true);
		}
	}
	return NULL;
}

struct tc_error *tc_file_first_event(struct tc_file *file, size_t buffer, uint32_t cpu,
				     struct tc_stamp *out)
{
	return tc_file_event_after(file, buffer, cpu, 0, out);
}

struct tc_error *tc_file_last_event(struct tc_file *file, size_t buffer, uint32_t cpu,
				    struct tc_stamp *out)
{
	return tc_file_event_before(file, buffer, cpu, UINT64_MAX, out);
}

struct tc_error *tc_file_chunk_stamp(struct tc_file *file, size_t buffer, uint32_t cpu,
				     size_t index, struct tc_stamp *out)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	TC_AUTO(tc_chunk) *chunk = NULL;
	TC_AUTO(tc_error) *err = NULL;
	uint8_t bytes[8] = { 0 };

	*out = (struct tc_stamp){ 0 };
	if (!data || index >= data->nr_chunks)
		return NULL;
	if (data->indexed) {
		*out = (struct tc_stamp){ true, data->chunks[index].first_ts };
	} else if (data->compressed) {
		TC_TRY(tc_file_load_chunk(file, buffer, cpu, index, &chunk));
		if (chunk->data)
			*out = (struct tc_stamp){ true, tc_load64(chunk->data, file->swap) };
	} else {
		err = tc_input_read(&file->input,
				    data->offset + (uint64_t)index * file->buffers[buffer].slice,
				    bytes, sizeof(bytes));
		*out = (struct tc_stamp){ !err, tc_load64(bytes, file->swap) };
	}
	return NULL;
}

/* Reading goes by the index alone, but other programs go by the headers. */
static void compare_with_index(struct tc_file *file, const struct tc_chunk_entry *indexed,
			       const struct tc_chunk *chunk, uint32_t page_size)
{
	struct tc_chunk_entry header;

	if (!tc_file_probe_chunk(file, indexed->offset, page_size, &header) ||
	    header.stored_size != indexed->stored_size || header.size != indexed->size ||
	    tc_load64(chunk->data, file->swap) != indexed->first_ts)
		tc_file_note(file, NULL, "the chunk at %#" PRIx64 " differs from the time index",
			     indexed->offset);
}

static struct tc_error *verify_chunk(struct tc_file *file, size_t buffer, uint32_t cpu,
				     size_t index, uint64_t *done)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	struct tc_layout layout = tc_file_buffer_layout(file, buffer);
	TC_AUTO(tc_chunk) *chunk = NULL;

	TC_TRY(tc_file_load_chunk(file, buffer, cpu, index, &chunk));
	for (size_t at = 0; at < chunk->size; at += layout.page_size)
		scan_page(chunk, &layout, at, true);
	if (data->indexed && chunk->data)
		compare_with_index(file, &data->chunks[index], chunk, layout.page_size);
	*done += chunk->size;
	return NULL;
}

static struct tc_error *verify_metadata(struct tc_file *file)
{
	for (int part = 0; part < TC_NR_PARTS; part++)
		tc_file_part(file, part);
	for (size_t i = 0; i < file->nr_buffers; i++)
		tc_file_latency_text(file, i);
	for (size_t i = 0; i < file->outline.nr_sections; i++) {
		const struct tc_outline_section *section = &file->outline.sections[i];
		TC_AUTO_BUF strings = { 0 };

		if (section->id == TC_OPTION_STRINGS)
			TC_TRY(tc_file_tolerate(
				file, NULL,
				tc_error_wrap(tc_file_read_section(file, section, &strings),
					      "the strings")));
	}
	return NULL;
}

struct tc_error *tc_file_verify(struct tc_file *file)
{
	uint64_t total = 1, done = 0;

	TC_TRY(tc_error_wrap(verify_metadata(file), "%s", file->name));
	for (size_t buffer = 0; buffer < file->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < file->buffers[buffer].nr_cpus; cpu++)
			total += tc_file_cpu_size(file, buffer, cpu);
	}
	for (size_t buffer = 0; buffer < file->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < file->buffers[buffer].nr_cpus; cpu++) {
			for (size_t i = 0; i < tc_file_nr_chunks(file, buffer, cpu); i++) {
				TC_TRY(verify_chunk(file, buffer, cpu, i, &done));
				TC_TRY(tc_context_progress(file->ctx,
							   (double)done / (double)total));
			}
		}
	}
	return NULL;
}
