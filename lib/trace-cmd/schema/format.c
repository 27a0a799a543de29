/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/format.h"

#include "schema/types.h"

/* No record is longer than a sub-buffer. */
#define MAX_RECORD_SIZE (16U << 20)

bool tc_format_scan_head(struct tc_scan *text, struct tc_scan *name, uint32_t *id)
{
	uint64_t number;

	if (!tc_scan_accept(text, "name:"))
		return false;
	*name = tc_scan_trim(tc_scan_until(text, '\n'));
	if (name->at == name->end || !tc_scan_accept(text, "ID:") ||
	    !tc_scan_number(text, 10, &number) || number > INT32_MAX)
		return false;
	*id = number;
	return true;
}

/* A declaration in its parts: "char name[16]", or "__data_loc char[] name". */
struct declaration {
	struct tc_scan type, name, bounds;
};

static bool split_declaration(struct tc_scan text, struct declaration *out)
{
	const char *end = text.end, *start;

	while (end > text.at && end[-1] == ']') {
		unsigned int depth = 0;

		do {
			end--;
			depth += (*end == ']') - (*end == '[');
		} while (depth && end > text.at);
	}
	out->bounds = (struct tc_scan){ end, text.end };
	end = tc_scan_trim((struct tc_scan){ text.at, end }).end;
	for (start = end; start > text.at && tc_is_word(start[-1]);)
		start--;
	out->name = (struct tc_scan){ start, end };
	out->type = tc_scan_trim((struct tc_scan){ text.at, start });
	return start < end && out->type.at < out->type.end;
}

static uint32_t element_size(const struct tc_field *field, struct tc_scan element,
			     struct tc_scan bounds, unsigned int long_size)
{
	uint64_t count;
	uint32_t size;

	if (field->size && !(field->flags & TC_FIELD_DYNAMIC) && tc_scan_accept(&bounds, "[") &&
	    tc_scan_number(&bounds, 10, &count) && tc_scan_is(bounds, "]") && count &&
	    field->size % count == 0)
		return field->size / count;
	size = tc_int_type_parse(element, long_size).size;
	return size ? size : 1;
}

static void classify(struct tc_field *field, const struct declaration *d, unsigned int long_size)
{
	struct tc_scan rest = d->type, element;

	if (tc_scan_accept(&rest, "__data_loc"))
		field->flags |= TC_FIELD_DYNAMIC | TC_FIELD_ARRAY;
	else if (tc_scan_accept(&rest, "__rel_loc"))
		field->flags |= TC_FIELD_DYNAMIC | TC_FIELD_RELATIVE | TC_FIELD_ARRAY;
	element = tc_scan_until(&rest, '[');
	if (!field->size || d->bounds.at < d->bounds.end || element.end < d->type.end)
		field->flags |= TC_FIELD_ARRAY;
	if (memchr(element.at, '*', tc_scan_left(element)))
		field->flags |= TC_FIELD_POINTER;
	field->element_size = field->size;
	if (!(field->flags & TC_FIELD_ARRAY))
		return;
	field->element_size = element_size(field, element, d->bounds, long_size);
	tc_scan_accept(&element, "const ");
	if (tc_scan_is(tc_scan_trim(element), "char") && field->element_size == 1)
		field->flags |= TC_FIELD_STRING;
}

static bool scan_property(struct tc_scan *line, const char *key, uint64_t *value)
{
	return tc_scan_accept(line, key) && tc_scan_number(line, 10, value) &&
	       tc_scan_accept(line, ";");
}

/* `line` is what follows "field:". */
static struct tc_error *parse_field(struct tc_scan line, const struct tc_layout *layout,
				    struct tc_field *field)
{
	uint64_t offset, size, is_signed;
	struct declaration d;

	if (!split_declaration(tc_scan_trim(tc_scan_until(&line, ';')), &d))
		return tc_error_new(TC_ECORRUPT, "expected a type and a name");
	if (!scan_property(&line, "offset:", &offset) || !scan_property(&line, "size:", &size))
		return tc_error_new(TC_ECORRUPT, "expected an offset and a size");
	if (offset > MAX_RECORD_SIZE || size > MAX_RECORD_SIZE)
		return tc_error_new(TC_ECORRUPT, "it lies beyond any record");
	/* Kernels before 2.6.32 do not say. */
	if (!scan_property(&line, "signed:", &is_signed))
		is_signed = tc_int_type_parse(d.type, layout->long_size).is_signed;
	*field = (struct tc_field){
		.name = strndup(d.name.at, tc_scan_left(d.name)),
		.type = tc_format("%.*s%.*s", (int)tc_scan_left(d.type), d.type.at,
				  (int)tc_scan_left(d.bounds), d.bounds.at),
		.offset = offset,
		.size = size,
		.flags = is_signed ? TC_FIELD_SIGNED : 0,
		.swap = tc_layout_swap(layout),
	};
	TC_TRY_ALLOC(field->name && field->type);
	classify(field, &d, layout->long_size);
	if (field->flags & TC_FIELD_DYNAMIC && size != 4 && size != 2)
		return tc_error_new(TC_ECORRUPT, "the location of dynamic data must have 4 bytes");
	return NULL;
}

static struct tc_error *add_field(struct tc_event *event, struct tc_scan line,
				  const struct tc_layout *layout)
{
	struct tc_field *fields = (struct tc_field *)event->fields, *field;

	if (event->nr_fields == TC_MAX_FIELDS)
		return tc_error_new(TC_ELIMIT, "an event may have %u fields", TC_MAX_FIELDS);
	field = TC_PUSH(fields, event->nr_fields);
	TC_TRY_ALLOC(field);
	event->fields = fields;
	TC_TRY(parse_field(line, layout, field));
	/* The kernel declares eight callers, and stores as many as there are. */
	if (tc_streq(event->system, "ftrace") && tc_streq(event->name, "kernel_stack") &&
	    tc_streq(field->name, "caller") && field->flags & TC_FIELD_ARRAY &&
	    !(field->flags & TC_FIELD_DYNAMIC))
		field->size = 0;
	if (event->nr_common + 1 == event->nr_fields && tc_starts_with(field->name, "common_"))
		event->nr_common++;
	event->min_size = TC_MAX(event->min_size, field->offset + field->size);
	return NULL;
}

static void find_stack(struct tc_event *event, const struct tc_layout *layout)
{
	const struct tc_field *callers = tc_event_field(event, "caller");

	event->stack.user = tc_streq(event->name, "user_stack");
	if (tc_streq(event->system, "trace_cmd") && tc_streq(event->name, "cpu_sample"))
		event->stack.kernel_depth = tc_event_field(event, "kernel_frames");
	if (!callers || !(event->stack.user || event->stack.kernel_depth ||
			  tc_streq(event->name, "kernel_stack")))
		return;
	event->stack.process = tc_event_field(event, "tgid");
	event->stack.callers = callers;
	event->stack.depth = tc_event_field(event, "size");
	event->stack.width = callers->element_size == 4 || callers->element_size == 8 ?
				     callers->element_size :
				     layout->long_size;
}

struct tc_error *tc_format_parse(struct tc_event *event, const struct tc_layout *layout)
{
	struct tc_scan text = tc_scan_of(event->text), name;
	uint32_t id;

	text.end = text.at + strnlen(text.at, tc_scan_left(text));
	if (!tc_format_scan_head(&text, &name, &id))
		return tc_error_new(TC_ECORRUPT, "the format lacks its name or its id");
	if (!tc_scan_accept(&text, "format:"))
		return tc_error_new(TC_ECORRUPT, "expected \"format:\" after the id");
	while (tc_scan_accept(&text, "field:") || tc_scan_accept(&text, "field special:")) {
		unsigned int number = event->nr_fields + 1;

		TC_TRY(tc_error_wrap(add_field(event, tc_scan_until(&text, '\n'), layout),
				     "field %u", number));
	}
	find_stack(event, layout);
	if (!event->nr_fields)
		return tc_error_new(TC_ECORRUPT, "the format has no fields");
	text = tc_scan_trim(text);
	if (text.at < text.end && !tc_scan_accept(&text, "print fmt:"))
		return tc_error_new(TC_ECORRUPT,
				    "expected a field or \"print fmt:\" after field %u",
				    event->nr_fields);
	text = tc_scan_trim(text);
	event->print_fmt = (struct tc_blob){ text.at, tc_scan_left(text) };
	return NULL;
}

void tc_format_release(struct tc_event *event)
{
	for (uint32_t i = 0; i < event->nr_fields; i++) {
		free((char *)event->fields[i].name);
		free((char *)event->fields[i].type);
	}
	free((struct tc_field *)event->fields);
}
