/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/format.h"
#include "schema/types.h"
#include "support/generator-state.h"

#define COMMON_FIELDS                                                                              \
	"unsigned short common_type; unsigned char common_flags;"                                  \
	"unsigned char common_preempt_count; int common_pid"

struct format_text {
	struct tc_buf fields;
	struct tc_buf conversions, arguments; /* of a print format that shows every field */
	uint32_t offset;
};

static void add_conversion(struct format_text *f, const char *name, const char *declaration,
			   struct tc_int_type type)
{
	bool is_array = strchr(declaration, '['), is_dynamic = strstr(declaration, "_loc ");
	bool is_text = strstr(declaration, "char") && !strstr(declaration, "signed");
	const char *rel = strstr(declaration, "__rel_loc") ? "rel_" : "";

	tc_buf_printf(&f->conversions, "%s%s=%%", f->conversions.len ? " " : "", name);
	if (is_array)
		tc_buf_putc(&f->conversions, 's');
	else
		tc_buf_printf(&f->conversions, "%s%c", type.size == 8 ? "ll" : "",
			      type.is_signed ? 'd' : 'u');

	if (!is_array || (is_text && !is_dynamic))
		tc_buf_printf(&f->arguments, ", REC->%s", name);
	else if (is_text)
		tc_buf_printf(&f->arguments, ", __get_%sstr(%s)", rel, name);
	else if (is_dynamic)
		tc_buf_printf(
			&f->arguments,
			", __print_hex(__get_%sdynamic_array(%s), __get_%sdynamic_array_len(%s))",
			rel, name, rel, name);
	else
		tc_buf_printf(&f->arguments, ", __print_hex(REC->%s, %ld)", name,
			      type.size * strtol(strchr(declaration, '[') + 1, NULL, 0));
}

static void add_field(struct generator *g, struct format_text *f, const char *declaration)
{
	struct tc_scan type_text = { declaration, declaration + strlen(declaration) };
	bool dynamic = tc_scan_accept(&type_text, "__data_loc") ||
		       tc_scan_accept(&type_text, "__rel_loc");
	const char *bracket = strchr(declaration, '[');
	const char *end = bracket && !dynamic ? bracket : type_text.end, *start = end;
	TC_AUTO_FREE char *name = NULL;
	struct tc_int_type type;
	uint32_t size;

	while (start > type_text.at && tc_is_word(start[-1]))
		start--;
	name = strndup(start, end - start);
	generator_need(name);
	type_text.end = bracket && dynamic ? bracket : start;
	type = tc_int_type_parse(type_text, g->meta->layout.long_size);
	if (!type.size || !*name)
		generator_fail(g, "cannot lay out the field '%s'", declaration);
	size = dynamic ? 4 : type.size;
	f->offset = TC_ROUND_UP(f->offset, size);
	if (bracket && !dynamic)
		size *= strtoul(bracket + 1, NULL, 0);
	/* The kernel's plain char is unsigned. */
	if (tc_scan_is(tc_scan_trim(type_text), "char"))
		type.is_signed = false;
	tc_buf_printf(&f->fields, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", declaration,
		      f->offset, size, type.is_signed);
	f->offset += size;
	if (!tc_starts_with(name, "common_"))
		add_conversion(f, name, declaration, type);
}

static void add_fields(struct generator *g, struct format_text *f, const char *declarations)
{
	struct tc_scan rest = { declarations, declarations + strlen(declarations) };

	while (tc_scan_left(rest)) {
		struct tc_scan one = tc_scan_trim(tc_scan_until(&rest, ';'));
		TC_AUTO_FREE char *declaration = strndup(one.at, tc_scan_left(one));

		generator_need(declaration);
		if (*declaration)
			add_field(g, f, declaration);
	}
	tc_buf_putc(&f->fields, '\n');
}

void generator_define_event(struct generator *g, const char *full_name, const char *fields,
			    const char *print_fmt)
{
	const char *slash = strchr(full_name, '/');
	TC_AUTO_FREE char *system = NULL;
	struct format_text f = { 0 };

	if (!slash)
		generator_fail(g, "'%s' is not SYSTEM/NAME", full_name);
	system = strndup(full_name, slash - full_name);
	generator_need(system);
	tc_buf_printf(&f.fields, "name: %s\nID: %u\nformat:\n", slash + 1, g->next_id);
	add_fields(g, &f, COMMON_FIELDS);
	add_fields(g, &f, fields);
	if (print_fmt)
		tc_buf_printf(&f.fields, "print fmt: %s\n", print_fmt);
	else
		tc_buf_printf(&f.fields, "print fmt: \"%s\"%s\n", tc_buf_str(&f.conversions),
			      tc_buf_str(&f.arguments));
	generator_check(g, tc_buf_error(&f.fields));
	generator_add_format(g, system, (struct tc_blob){ f.fields.data, f.fields.len });
	tc_buf_free(&f.fields);
	tc_buf_free(&f.conversions);
	tc_buf_free(&f.arguments);
}

/* A broken format gives an event with the fields that could be read, or none. */
void generator_add_format(struct generator *g, const char *system, struct tc_blob text)
{
	struct tc_scan scan = tc_scan_of(text), name;
	struct tc_event *event;
	uint32_t id;

	generator_check(g, tc_meta_add_format(g->meta, system, text.data, text.size));
	if (!tc_format_scan_head(&scan, &name, &id))
		return;
	event = calloc(1, sizeof(*event));
	generator_need(event && TC_PUSH(g->events, g->nr_events));
	g->events[g->nr_events - 1] = event;
	g->next_id = TC_MAX(g->next_id, id + 1);
	event->id = id;
	event->system = tc_intern(&g->names, system, strlen(system));
	event->name = tc_intern(&g->names, name.at, tc_scan_left(name));
	generator_need(event->system && event->name);
	/* Readers give the id after this one to the blk tracer, which has no format. */
	g->next_id += tc_streq(event->name, "user_stack");
	event->text = text;
	tc_error_free(tc_format_parse(event, &g->meta->layout));
	event->text = event->print_fmt = (struct tc_blob){ 0 };
}

static bool is_named(const char *wanted, const char *system, size_t system_length, const char *name)
{
	if (!strncmp(wanted, system, system_length) && wanted[system_length] == '/')
		wanted += system_length + 1;
	return tc_streq(wanted, name);
}

const struct tc_event *generator_find_event(struct generator *g, const char *name)
{
	for (size_t i = 0; i < g->nr_events; i++) {
		const struct tc_event *event = g->events[i];

		if (is_named(name, event->system, strlen(event->system), event->name))
			return event;
	}
	for (const struct known_event *known = known_events; known->name; known++) {
		size_t length = strcspn(known->name, "/");

		if (is_named(name, known->name, length, known->name + length + 1)) {
			generator_define_event(g, known->name, known->fields, known->print_fmt);
			return g->events[g->nr_events - 1];
		}
	}
	generator_fail(g, "the event '%s' is unknown", name);
}

void generator_free_events(struct generator *g)
{
	for (size_t i = 0; i < g->nr_events; i++) {
		tc_format_release(g->events[i]);
		free(g->events[i]);
	}
	free(g->events);
}
