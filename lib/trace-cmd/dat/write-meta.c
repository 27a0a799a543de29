/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/write-meta.h"

#include "base/map.h"

static struct tc_error *put_sized(struct tc_buf *out, size_t width, struct tc_blob blob, bool swap)
{
	if (width == 4 && blob.size > UINT32_MAX)
		return tc_error_new(TC_ELIMIT, "a block of metadata is over 4 GiB");
	tc_buf_number(out, width, blob.size, swap);
	tc_buf_add(out, blob.data, blob.size);
	return tc_buf_error(out);
}

static struct tc_error *put_headers(const struct tc_meta *meta, bool swap, struct tc_buf *out)
{
	tc_buf_add(out, "header_page", sizeof("header_page"));
	TC_TRY(put_sized(out, 8, meta->parts[TC_PART_HEADER_PAGE], swap));
	tc_buf_add(out, "header_event", sizeof("header_event"));
	return put_sized(out, 8, meta->parts[TC_PART_HEADER_EVENT], swap);
}

static bool is_ftrace(const struct tc_format_text *format)
{
	return tc_streq(format->system, "ftrace");
}

static struct tc_error *put_ftrace_formats(const struct tc_meta *meta, bool swap,
					   struct tc_buf *out)
{
	size_t count = 0;

	for (size_t i = 0; i < meta->nr_formats; i++)
		count += is_ftrace(&meta->formats[i]);
	tc_buf_number(out, 4, count, swap);
	for (size_t i = 0; i < meta->nr_formats; i++) {
		if (is_ftrace(&meta->formats[i]))
			TC_TRY(put_sized(out, 8, meta->formats[i].text, swap));
	}
	return tc_buf_error(out);
}

/* The formats of one system form a list, whose first member counts them. */
struct member {
	struct member *next, *last;
	size_t count;
};

static bool group_by_system(const struct tc_meta *meta, struct member *members, size_t *nr_systems)
{
	struct tc_intern names = { 0 };
	struct tc_map firsts = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < meta->nr_formats; i++) {
		const char *system = meta->formats[i].system;
		uintptr_t key = (uintptr_t)tc_intern(&names, system, strlen(system));
		struct member *first = tc_map_get(&firsts, key);

		if (is_ftrace(&meta->formats[i]))
			continue;
		if (first) {
			first->last->next = &members[i];
		} else {
			first = &members[i];
			ok = key && tc_map_put(&firsts, key, first);
		}
		first->last = &members[i];
		first->count++;
	}
	*nr_systems = firsts.count;
	tc_map_free(&firsts, NULL);
	tc_intern_free(&names);
	return ok;
}

static struct tc_error *put_event_formats(const struct tc_meta *meta, bool swap, struct tc_buf *out)
{
	TC_AUTO_FREE struct member *members = calloc(meta->nr_formats + 1, sizeof(*members));
	size_t nr_systems;

	TC_TRY_ALLOC(members && group_by_system(meta, members, &nr_systems));
	tc_buf_number(out, 4, nr_systems, swap);
	for (size_t i = 0; i < meta->nr_formats; i++) {
		if (!members[i].count)
			continue;
		tc_buf_add(out, meta->formats[i].system, strlen(meta->formats[i].system) + 1);
		tc_buf_number(out, 4, members[i].count, swap);
		for (const struct member *m = &members[i]; m; m = m->next)
			TC_TRY(put_sized(out, 8, meta->formats[m - members].text, swap));
	}
	return tc_buf_error(out);
}

struct tc_error *tc_meta_section_encode(const struct tc_meta *meta, enum tc_meta_section section,
					struct tc_buf *out)
{
	bool swap = tc_layout_swap(&meta->layout);
	struct tc_blob bare;

	switch (section) {
	case TC_META_HEADERS:
		return put_headers(meta, swap, out);
	case TC_META_FTRACE_FORMATS:
		return put_ftrace_formats(meta, swap, out);
	case TC_META_EVENT_FORMATS:
		return put_event_formats(meta, swap, out);
	case TC_META_KALLSYMS:
		return put_sized(out, 4, meta->parts[TC_PART_KALLSYMS], swap);
	case TC_META_PRINTK:
		return put_sized(out, 4, meta->parts[TC_PART_PRINTK], swap);
	case TC_META_CMDLINES:
		return put_sized(out, 8, meta->parts[TC_PART_CMDLINES], swap);
	default:
		bare = meta->parts[section == TC_META_BTF ? TC_PART_BTF : TC_PART_MODULES];
		tc_buf_add(out, bare.data, bare.size);
		return tc_buf_error(out);
	}
}

enum tc_meta_section tc_meta_section_of(enum tc_part part)
{
	static const enum tc_meta_section sections[TC_NR_PARTS] = {
		[TC_PART_HEADER_PAGE] = TC_META_HEADERS, [TC_PART_HEADER_EVENT] = TC_META_HEADERS,
		[TC_PART_KALLSYMS] = TC_META_KALLSYMS,	 [TC_PART_PRINTK] = TC_META_PRINTK,
		[TC_PART_CMDLINES] = TC_META_CMDLINES,	 [TC_PART_BTF] = TC_META_BTF,
		[TC_PART_MODULES] = TC_META_MODULES,
	};

	return sections[part];
}

struct tc_error *tc_block_compress(struct tc_coder *coder, const void *data, size_t size, bool swap,
				   struct tc_buf *out)
{
	size_t start = out->len;

	if (size > INT32_MAX)
		return tc_error_new(TC_ELIMIT, "a block of over 2 GiB cannot be compressed");
	tc_buf_number(out, 4, 0, swap);
	tc_buf_number(out, 4, size, swap);
	TC_TRY(tc_buf_error(out));
	TC_TRY(tc_coder_compress(coder, data, size, out));
	tc_store32(out->data + start, out->len - start - TC_BLOCK_HEADER_SIZE, swap);
	return NULL;
}

struct tc_error *tc_meta_sections_fill(struct tc_meta_sections *sections,
				       const struct tc_meta *meta, enum tc_codec codec)
{
	TC_AUTO(tc_coder) *coder = NULL;

	TC_TRY(tc_coder_new(codec, &coder));
	for (int i = 0; i < TC_NR_META_SECTIONS; i++) {
		TC_AUTO_BUF plain = { 0 };
		TC_AUTO_BUF block = { 0 };
		struct tc_buf *body = codec == TC_CODEC_NONE ? &plain : &block;

		if (sections->bodies[i].len)
			continue;
		TC_TRY(tc_meta_section_encode(meta, i, &plain));
		if (body == &block && plain.len)
			TC_TRY(tc_block_compress(coder, plain.data, plain.len,
						 tc_layout_swap(&meta->layout), &block));
		tc_buf_free(&sections->bodies[i]);
		sections->bodies[i] = *body;
		*body = (struct tc_buf){ 0 };
	}
	return NULL;
}

void tc_meta_sections_free(struct tc_meta_sections *sections)
{
	for (int i = 0; i < TC_NR_META_SECTIONS; i++)
		tc_buf_free(&sections->bodies[i]);
}
