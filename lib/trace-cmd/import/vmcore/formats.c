/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The format files and printk_formats that a dead kernel's tracefs would have shown. */
#include <inttypes.h>

#include "import/vmcore/vmcore.h"
#include "schema/ticks.h"

#define MAX_PRINTK_FORMATS (1U << 20)

struct event_type {
	uint64_t call; /* its struct trace_event_call */
	uint64_t tracepoint_flag;
	bool used;
};

static void put_field(struct tc_vmcore *vm, uint64_t field, struct tc_buf *text)
{
	TC_AUTO_FREE char *type = strdup(tc_vmcore_get_text(vm, field, "ftrace_event_field.type"));
	const char *name = tc_vmcore_get_text(vm, field, "ftrace_event_field.name"), *dimension;

	if (!tc_vmcore_check(vm, type ? NULL : tc_error_nomem()) || !type)
		return;
	dimension = tc_starts_with(type, "__data_loc") ? strchr(type, 0) : strchrnul(type, '[');
	vm->wants_btf |= tc_streq(name, "args") && tc_starts_with(tc_buf_str(text), "name: func");
	tc_buf_printf(text, "\tfield:%.*s %s", (int)(dimension - type), type, name);
	/* With a length of 0, this prints "[]". */
	if (*dimension && tc_vmcore_has(vm, "ftrace_event_field.len"))
		tc_buf_printf(text, "[%.0d]",
			      (int)tc_vmcore_get(vm, field, "ftrace_event_field.len"));
	else
		tc_buf_puts(text, dimension);
	tc_buf_printf(text, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n",
		      (uint32_t)tc_vmcore_get(vm, field, "ftrace_event_field.offset"),
		      (uint32_t)tc_vmcore_get(vm, field, "ftrace_event_field.size"),
		      tc_vmcore_get(vm, field, "ftrace_event_field.is_signed") != 0);
}

static void put_fields(struct tc_vmcore *vm, uint64_t head, struct tc_buf *text)
{
	TC_AUTO_OBJECTS fields = tc_vmcore_list(vm, head, "ftrace_event_field.link");

	for (size_t i = fields.count; i-- && !*vm->fault && text->len < TC_VMCORE_MAX_TEXT;)
		put_field(vm, fields.items[i], text);
	tc_buf_putc(text, '\n');
}

/* Two classes keep their fields with each event, and have a function to say where. */
static uint64_t fields_of(struct tc_vmcore *vm, uint64_t call, uint64_t class, const char *system)
{
	if (!tc_vmcore_get(vm, class, "trace_event_class.get_fields"))
		return class + tc_vmcore_offset(vm, "trace_event_class.fields");
	return tc_vmcore_get(vm, call, "trace_event_call.data") +
	       tc_vmcore_offset(vm, tc_streq(system, "syscalls") ? "syscall_metadata.enter_fields" :
								   "user_event.fields");
}

static const char *name_of(struct tc_vmcore *vm, const struct event_type *type)
{
	if (tc_vmcore_get(vm, type->call, "trace_event_call.flags") & type->tracepoint_flag)
		return tc_vmcore_get_text(vm, tc_vmcore_get(vm, type->call, "trace_event_call.tp"),
					  "tracepoint.name");
	return tc_vmcore_get_text(vm, type->call, "trace_event_call.name");
}

static struct tc_error *add_format(struct tc_vmcore *vm, const struct event_type *type, uint16_t id)
{
	uint64_t class = tc_vmcore_get(vm, type->call, "trace_event_call.class");
	TC_AUTO_FREE char *system =
		strdup(tc_vmcore_get_text(vm, class, "trace_event_class.system"));
	TC_AUTO_BUF text = { 0 };

	TC_TRY_ALLOC(system);
	tc_buf_printf(&text, "name: %s\nID: %u\nformat:\n", name_of(vm, type), id);
	TC_TRY(tc_buf_error(&text));
	put_fields(vm, vm->common_fields, &text);
	put_fields(vm, fields_of(vm, type->call, class, system), &text);
	tc_buf_printf(&text, "print fmt: %s\n",
		      tc_vmcore_get_text(vm, type->call, "trace_event_call.print_fmt"));
	if (tc_vmcore_missed(vm, "the format of the event with id %u", id))
		return NULL;
	TC_TRY(tc_spell_out_ticks(&text, vm->tick));
	if (vm->enumerators)
		TC_TRY(tc_enumerators_resolve(vm->enumerators, &vm->layout, &text));
	return tc_meta_add_format(vm->out->meta, system, text.data, text.len);
}

void tc_vmcore_use_event(struct tc_vmcore *vm, uint16_t id)
{
	struct event_type *type = tc_map_get(&vm->events, id);

	if (type && !type->used) {
		type->used = true;
		vm->out->result->event_types++;
		tc_vmcore_check(vm, add_format(vm, type, id));
	}
}

/* The clock source that counts ticks knows how long one is. */
static void find_tick(struct tc_vmcore *vm)
{
	uint64_t source = tc_vmcore_symbol(vm, "clocksource_jiffies");

	vm->tick = tc_vmcore_get(vm, source, "clocksource.mult") >>
		   tc_vmcore_get(vm, source, "clocksource.shift") % 32;
	tc_vmcore_passed_over(vm);
}

void tc_vmcore_find_events(struct tc_vmcore *vm)
{
	TC_AUTO_OBJECTS calls = { 0 };
	uint64_t flag = 0;

	find_tick(vm);
	if (!vm->types->enumerator(vm->types, "TRACE_EVENT_FL_TRACEPOINT", &flag))
		tc_vmcore_fail(vm, "this kernel's types have no TRACE_EVENT_FL_TRACEPOINT");
	vm->common_fields = tc_vmcore_symbol(vm, "ftrace_common_fields");
	calls = tc_vmcore_list(vm, tc_vmcore_symbol(vm, "ftrace_events"), "trace_event_call.list");
	tc_vmcore_missed(vm, "some events' formats");
	for (size_t i = 0; i < calls.count && !vm->err; i++) {
		uint16_t id = tc_vmcore_get(vm, calls.items[i], "trace_event_call.event.type");
		struct event_type *type;

		if (tc_vmcore_missed(vm, "an event's format") || tc_map_get(&vm->events, id))
			continue;
		type = malloc(sizeof(*type));
		if (!type || !tc_map_put(&vm->events, id, type)) {
			free(type);
			tc_vmcore_check(vm, tc_error_nomem());
			return;
		}
		*type = (struct event_type){ calls.items[i], flag, false };
	}
}

static void put_printk_format(struct tc_vmcore *vm, uint64_t address, struct tc_buf *out)
{
	static const char special[] = "\n\t\"", letters[] = "nt\"";
	const char *text = address ? tc_vmcore_text(vm, address) : NULL;

	if (tc_vmcore_missed(vm, "a format of trace_printk") || !text)
		return;
	tc_buf_printf(out, "0x%" PRIx64 " : \"", address);
	for (; *text; text++) {
		const char *found = strchr(special, *text);

		if (found)
			tc_buf_printf(out, "\\%c", letters[found - special]);
		else
			tc_buf_putc(out, *text);
	}
	tc_buf_puts(out, "\"\n");
}

static void put_section(struct tc_vmcore *vm, const char *start, const char *stop,
			struct tc_buf *out)
{
	uint64_t at = tc_vmcore_symbol(vm, start), end = tc_vmcore_symbol(vm, stop);

	if (end - at > (uint64_t)MAX_PRINTK_FORMATS * vm->layout.long_size)
		tc_vmcore_fail(vm, "%s has an impossible size", start);
	if (tc_vmcore_missed(vm, "the formats of trace_printk"))
		return;
	for (; at < end && out->len < TC_MAX_PART_SIZE / 16; at += vm->layout.long_size)
		put_printk_format(vm, tc_vmcore_pointer(vm, at), out);
}

void tc_vmcore_read_printk_formats(struct tc_vmcore *vm)
{
	TC_AUTO_OBJECTS of_modules = { 0 };
	TC_AUTO_BUF text = { 0 };

	put_section(vm, "__start___trace_bprintk_fmt", "__stop___trace_bprintk_fmt", &text);
	put_section(vm, "__start___tracepoint_str", "__stop___tracepoint_str", &text);
	if (tc_vmcore_has(vm, "trace_bprintk_fmt"))
		of_modules = tc_vmcore_list(vm, tc_vmcore_symbol(vm, "trace_bprintk_fmt_list"),
					    "trace_bprintk_fmt.list");
	tc_vmcore_missed(vm, "modules' formats of trace_printk");
	for (size_t i = 0; i < of_modules.count; i++)
		put_printk_format(
			vm, tc_vmcore_get(vm, of_modules.items[i], "trace_bprintk_fmt.fmt"), &text);
	if (tc_vmcore_check(vm, tc_buf_error(&text)))
		tc_vmcore_check(vm, tc_meta_set_part(vm->out->meta, TC_PART_PRINTK, text.data,
						     text.len));
}
