/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Any word of a record that could be an address counts as one. That keeps a few symbols too many,
 * but needs no knowledge of print formats, plugins or the packed arguments of trace_printk().
 */
#include "base/map.h"
#include "schema/format.h"
#include "stream/copy-meta.h"

#define NR_IDS 65536
#define RECENT_BITS 14

enum { ID_USED = 1, ID_HAS_TEXT_OFFSETS = 2 };

struct tc_usage {
	struct tc_file *file;
	struct tc_schema *schema;
	struct tc_layout layout;
	struct tc_map symbols, strings; /* sets of addresses */
	struct tc_map names; /* hashes of the words in print formats */
	uint64_t text_start; /* what some events count their offsets from */
	bool has_arguments;
	uint8_t ids[NR_IDS];
	uint64_t recent[1 << RECENT_BITS]; /* words that need no second look */
};

struct tc_error *tc_usage_new(struct tc_file *file, struct tc_usage **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->file = file;
	(*out)->schema = tc_file_schema(file);
	(*out)->layout = tc_file_meta(file)->layout;
	/* An empty slot holds 0, which must not pass for having been seen. */
	(*out)->recent[0] = 1;
	return NULL;
}

void tc_usage_free(struct tc_usage *usage)
{
	if (!usage)
		return;
	tc_map_free(&usage->symbols, NULL);
	tc_map_free(&usage->strings, NULL);
	tc_map_free(&usage->names, NULL);
	free(usage);
}

static uint64_t name_key(struct tc_scan name)
{
	return tc_hash_bytes(name.at, tc_scan_left(name));
}

static bool use_address(struct tc_usage *u, uint64_t address)
{
	uint64_t *recent = &u->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
	struct tc_symbol symbol;

	if (*recent == address)
		return true;
	*recent = address;
	if (tc_schema_printk(u->schema, address) && !tc_map_put(&u->strings, address, u))
		return false;
	/* The next symbol too, since it says where this one ends. */
	return !tc_schema_symbol(u->schema, address, &symbol) ||
	       (tc_map_put(&u->symbols, symbol.address, u) &&
		tc_map_put(&u->symbols, symbol.address + symbol.size, u));
}

/* A print format may name kernel variables, and count offsets from the start of the text. */
static bool use_event(struct tc_usage *u, const struct tc_row *row)
{
	const struct tc_event *event = row->event;
	struct tc_scan text = tc_scan_of(event ? event->print_fmt : (struct tc_blob){ 0 });

	u->ids[row->id] = ID_USED;
	if (event && tc_streq(event->system, "ftrace") && tc_event_field(event, "args"))
		u->has_arguments = true;
	while (text.at < text.end) {
		struct tc_scan word = { text.at, text.at };

		while (word.end < text.end && tc_is_word(*word.end))
			word.end++;
		text.at = word.end + (word.end == word.at);
		if (tc_scan_left(word) && !tc_map_put(&u->names, name_key(word), u))
			return false;
		if (tc_scan_is(word, "_stext")) {
			u->ids[row->id] |= ID_HAS_TEXT_OFFSETS;
			u->text_start = tc_schema_symbol_address(u->schema, "_stext");
		}
	}
	return true;
}

struct tc_error *tc_usage_add(struct tc_usage *u, const struct tc_row *row)
{
	bool swap = tc_layout_swap(&u->layout);

	if (!u->ids[row->id])
		TC_TRY_ALLOC(use_event(u, row));
	for (uint32_t at = 8; at + u->layout.long_size <= row->size; at += 4)
		TC_TRY_ALLOC(use_address(u, tc_load(row->data + at, u->layout.long_size, swap)));
	for (uint32_t at = 8; u->ids[row->id] & ID_HAS_TEXT_OFFSETS && at + 4 <= row->size; at += 4)
		TC_TRY_ALLOC(
			use_address(u, u->text_start + (int32_t)tc_load32(row->data + at, swap)));
	return NULL;
}

static bool line_is_used(const struct tc_usage *u, enum tc_part part, struct tc_scan line)
{
	uint64_t address;

	if (!tc_scan_number(&line, 16, &address))
		return false;
	if (part == TC_PART_PRINTK)
		return tc_map_get(&u->strings, address);
	tc_scan_word(&line); /* the symbol's type */
	return tc_map_get(&u->symbols, address) ||
	       tc_map_get(&u->names, name_key(tc_scan_word(&line)));
}

static struct tc_error *fill_lines(struct tc_usage *u, enum tc_part part, struct tc_meta *meta)
{
	struct tc_blob whole = tc_file_part(u->file, part);
	struct tc_scan text = tc_scan_of(whole);
	TC_AUTO_BUF kept = { 0 };

	/* The records of a persistent buffer hold the addresses of another boot. */
	if (tc_meta_option(meta, TC_OPTION_LAST_BOOT_INFO))
		return tc_meta_set_part(meta, part, whole.data, whole.size);
	while (tc_scan_left(text)) {
		struct tc_scan line = tc_scan_until(&text, '\n');

		if (line_is_used(u, part, line)) {
			tc_buf_add(&kept, line.at, tc_scan_left(line));
			tc_buf_putc(&kept, '\n');
		}
	}
	TC_TRY(tc_buf_error(&kept));
	return tc_meta_set_part(meta, part, kept.data, kept.len);
}

struct tc_error *tc_usage_fill(struct tc_usage *u, struct tc_meta *meta)
{
	const struct tc_meta *from = tc_file_meta(u->file);
	struct tc_blob btf;

	for (size_t i = 0; i < from->nr_formats; i++) {
		const struct tc_format_text *format = &from->formats[i];
		struct tc_scan text = tc_scan_of(format->text), name;
		uint32_t id;

		/* The tracers' formats are few, and readers need some to print others. */
		if (tc_streq(format->system, "ftrace") ||
		    (tc_format_scan_head(&text, &name, &id) && id < NR_IDS && u->ids[id]))
			TC_TRY(tc_meta_add_format(meta, format->system, format->text.data,
						  format->text.size));
	}
	TC_TRY(fill_lines(u, TC_PART_KALLSYMS, meta));
	TC_TRY(fill_lines(u, TC_PART_PRINTK, meta));
	if (!u->has_arguments)
		return NULL;
	btf = tc_file_part(u->file, TC_PART_BTF);
	return tc_meta_set_part(meta, TC_PART_BTF, btf.data, btf.size);
}
