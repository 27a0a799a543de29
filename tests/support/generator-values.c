/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <inttypes.h>

#include "base/escape.h"
#include "schema/text.h"
#include "support/generator-state.h"

/* Where made-up addresses lie, from the start of the kernel's text. */
#define SYMBOL_SIZE 0x1000U
#define TEXT_SIZE 0x8000000U
#define STRING_SIZE 0x100U

static uint64_t text_start(const struct generator *g)
{
	return g->meta->layout.long_size == 8 ? UINT64_C(0xffffffff81000000) : 0xc1000000;
}

static uint64_t *find_address(struct generator *g, const struct tc_map *map, const char *name)
{
	return tc_map_get(map, (uintptr_t)tc_intern(&g->names, name, strlen(name)));
}

static void remember(struct generator *g, struct tc_map *map, const char *name, uint64_t address)
{
	uint64_t *value = find_address(g, map, name);

	if (!value)
		value = malloc(sizeof(*value));
	if (value)
		*value = address;
	generator_need(value &&
		       tc_map_put(map, (uintptr_t)tc_intern(&g->names, name, strlen(name)), value));
}

void generator_add_symbol(struct generator *g, uint64_t address, const char *name,
			  const char *module)
{
	struct tc_buf *text = &g->parts[TC_PART_KALLSYMS];

	remember(g, &g->symbols, name, address);
	tc_buf_printf(text, "%0*" PRIx64 " T %s", 2 * g->meta->layout.long_size, address, name);
	if (module)
		tc_buf_printf(text, "\t[%s]", module);
	tc_buf_putc(text, '\n');
	g->changed[TC_PART_KALLSYMS] = true;
}

void generator_add_string(struct generator *g, uint64_t address, const char *text)
{
	struct tc_buf *out = &g->parts[TC_PART_PRINTK];

	remember(g, &g->strings, text, address);
	tc_buf_printf(out, "0x%" PRIx64 " : \"", address);
	tc_escape_printk(out, text);
	tc_buf_puts(out, "\"\n");
	g->changed[TC_PART_PRINTK] = true;
}

static uint64_t symbol_address(struct generator *g, const char *text)
{
	size_t length = strcspn(text, "+");
	TC_AUTO_FREE char *name = strndup(text, length);

	generator_need(name);
	if (!find_address(g, &g->symbols, name)) {
		/* Without a symbol after it, the last would hold no address but its first. */
		if (!find_address(g, &g->symbols, "_etext"))
			generator_add_symbol(g, text_start(g) + TEXT_SIZE, "_etext", NULL);
		generator_add_symbol(g, text_start(g) + g->symbols.count * SYMBOL_SIZE, name, NULL);
	}
	return *find_address(g, &g->symbols, name) +
	       (text[length] ? strtoull(text + length + 1, NULL, 0) : 0);
}

uint64_t generator_number(struct generator *g, const char *text)
{
	uint64_t value;
	char *end;

	if (*text == '@')
		return symbol_address(g, text + 1);
	if (*text == '&') {
		uint64_t fresh = text_start(g) + 2 * TEXT_SIZE + g->strings.count * STRING_SIZE;

		if (!find_address(g, &g->strings, text + 1))
			generator_add_string(g, fresh, text + 1);
		return *find_address(g, &g->strings, text + 1);
	}
	errno = 0;
	value = strtoull(text, &end, strstr(text, "0x") ? 16 : 10);
	if (errno || end == text || *end)
		generator_fail(g, "'%s' is not a number", text);
	return value;
}

static void put_number(struct generator *g, struct tc_scan text, size_t size, struct tc_buf *out)
{
	TC_AUTO_FREE char *copy = strndup(text.at, tc_scan_left(text));

	generator_need(copy);
	tc_buf_number(out, size, generator_number(g, copy), tc_layout_swap(&g->meta->layout));
}

static void put_hex(struct generator *g, struct tc_scan digits, struct tc_buf *out)
{
	for (; tc_scan_left(digits); digits.at += 2) {
		struct tc_scan pair = { digits.at, digits.at + 2 };
		uint64_t byte;

		if (tc_scan_left(digits) < 2 || !tc_scan_number(&pair, 16, &byte) ||
		    tc_scan_left(pair))
			generator_fail(g, "expected pairs of hexadecimal digits");
		tc_buf_putc(out, (char)byte);
	}
}

static size_t item_size(struct generator *g, struct tc_scan kind)
{
	static const char *const kinds[] = { "u8", "u16", "u32", "u64" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(kinds); i++) {
		if (tc_scan_is(kind, kinds[i]))
			return 1U << i;
	}
	if (!tc_scan_is(kind, "long"))
		generator_fail(g, "'%.*s' is not a kind of item", (int)tc_scan_left(kind), kind.at);
	return g->meta->layout.long_size;
}

void generator_pack(struct generator *g, struct tc_blob items, bool aligned, struct tc_buf *out)
{
	struct tc_scan rest = tc_scan_of(items);

	while (tc_scan_left(rest)) {
		struct tc_scan kind = tc_scan_until(&rest, ':'), value;
		size_t size;

		if (tc_scan_is(kind, "text")) {
			tc_buf_add(out, rest.at, tc_scan_left(rest));
			break;
		}
		value = tc_scan_until(&rest, ',');
		if (tc_scan_is(kind, "str")) {
			tc_buf_add(out, value.at, tc_scan_left(value));
			tc_buf_putc(out, '\0');
		} else if (tc_scan_is(kind, "hex")) {
			put_hex(g, value, out);
		} else {
			size = item_size(g, kind);
			if (aligned)
				tc_buf_fill(out, 0, -out->len % TC_MIN(size, 4));
			put_number(g, value, size, out);
		}
	}
	generator_check(g, tc_buf_error(out));
}

static void encode_value(struct generator *g, const struct tc_field *field, struct tc_scan value,
			 struct tc_buf *out)
{
	if (tc_starts_with(value.at, "pack:")) {
		generator_pack(g, (struct tc_blob){ value.at + 5, tc_scan_left(value) - 5 }, true,
			       out);
	} else if (field->flags & TC_FIELD_STRING) {
		tc_buf_add(out, value.at, tc_scan_left(value));
		if (field->flags & TC_FIELD_DYNAMIC || out->len != field->size)
			tc_buf_putc(out, '\0');
	} else if (field->flags & TC_FIELD_ARRAY) {
		while (tc_scan_left(value))
			put_number(g, tc_scan_until(&value, ','), field->element_size, out);
	} else {
		put_number(g, value, field->size, out);
	}
}

static void set_field(struct generator *g, const struct tc_field *field, struct tc_scan value)
{
	struct tc_buf *payload = &g->payload;
	size_t at = field->offset;
	TC_AUTO_BUF bytes = { 0 };

	encode_value(g, field, value, &bytes);
	if (field->flags & TC_FIELD_DYNAMIC) {
		size_t base = field->flags & TC_FIELD_RELATIVE ? field->offset + field->size : 0;

		at = payload->len;
		tc_store(payload->data + field->offset, field->size, bytes.len << 16 | (at - base),
			 field->swap);
	} else if (field->size && bytes.len > field->size) {
		generator_fail(g, "the value is too long for '%s'", field->name);
	}
	if (at + bytes.len > payload->len)
		tc_buf_fill(payload, 0, at + bytes.len - payload->len);
	generator_need(!payload->failed && !bytes.failed);
	if (bytes.len)
		memcpy(payload->data + at, bytes.data, bytes.len);
}

void generator_fill(struct generator *g, int32_t pid, const struct tc_blob *words, size_t count)
{
	const struct tc_event *event = generator_find_event(g, words[0].data);
	bool swap = tc_layout_swap(&g->meta->layout);

	g->payload.len = 0;
	tc_buf_fill(&g->payload, 0, TC_MAX(event->min_size, 8));
	generator_check(g, tc_buf_error(&g->payload));
	tc_store16(g->payload.data, event->id, swap);
	tc_store32(g->payload.data + 4, pid, swap);
	for (size_t i = 1; i < count; i++) {
		struct tc_scan value = tc_scan_of(words[i]), key = tc_scan_until(&value, '=');
		TC_AUTO_FREE char *name = strndup(key.at, tc_scan_left(key));
		const struct tc_field *field = name ? tc_event_field(event, name) : NULL;

		if (!field)
			generator_fail(g, "%s has no field '%s'", event->name, name);
		set_field(g, field, value);
	}
	/* The kernel never leaves a string without its NUL, or a dynamic field without a place. */
	for (uint32_t i = 0; i < event->nr_fields; i++) {
		const struct tc_field *field = &event->fields[i];
		bool unset = field->flags & TC_FIELD_DYNAMIC ?
				     !tc_load(g->payload.data + field->offset, field->size, swap) :
				     !field->size && g->payload.len <= field->offset;

		if (unset)
			set_field(g, field, tc_scan_of((struct tc_blob){ 0 }));
	}
}
