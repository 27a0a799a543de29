/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The twin of plugin_function, and the handler that is used without that plugin. */
#include "render/twins.h"

#define INDENT_WIDTH 3
#define NAME_CACHE_BITS 16
#define MAX_ARGUMENTS 16

enum { IP, PARENT_IP, ARGUMENTS };

/* The functions that were last seen at each depth of one CPU. */
struct call_stack {
	const char **names;
	size_t size;
};

struct cached_name {
	uint64_t address;
	const struct tc_print_context *context; /* instances may have different symbols */
	const char *name; /* NULL if the address is in no function */
	uint32_t length;
};

/* Functions are told apart by their names, which are interned. */
struct tc_call_stacks {
	struct call_stack by_cpu[TC_MAX_CPUS];
	struct tc_intern names;
	struct cached_name cache[1 << NAME_CACHE_BITS];
	bool failed;
};

struct tc_twin_settings tc_twin_settings_from(const struct tc_strings *settings)
{
	return (struct tc_twin_settings){
		.parent = tc_plugin_switch(settings, "ftrace", "parent", false),
		.indent = tc_plugin_switch(settings, "ftrace", "indent", true),
		.offset = tc_plugin_switch(settings, "ftrace", "offset", false),
		.tail = tc_plugin_switch(settings, "fgraph", "tailprint", false),
		.depth = tc_plugin_switch(settings, "fgraph", "depth", false),
		.skip_value = tc_plugin_switch(settings, "fgraph", "retval-skip", false),
		.decimal_value = tc_plugin_switch(settings, "fgraph", "retval-dec", false),
		.hex_value = tc_plugin_switch(settings, "fgraph", "retval-hex", false),
	};
}

void tc_call_stacks_free(struct tc_call_stacks *stacks)
{
	if (!stacks)
		return;
	for (size_t cpu = 0; cpu < TC_MAX_CPUS; cpu++)
		free(stacks->by_cpu[cpu].names);
	tc_intern_free(&stacks->names);
	free(stacks);
}

static inline const struct cached_name *find_name(struct tc_call_stacks *stacks,
						  struct tc_print_context *context,
						  uint64_t address)
{
	struct cached_name *cached =
		&stacks->cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - NAME_CACHE_BITS)];

	if (TC_UNLIKELY(cached->address != address || cached->context != context)) {
		const struct tc_symbol *symbol = tc_print_symbol(context, address);

		*cached = (struct cached_name){ address, context, NULL, 0 };
		if (symbol) {
			cached->name = tc_intern(&stacks->names, symbol->name, symbol->name_length);
			cached->length = symbol->name_length;
			stacks->failed |= !cached->name;
		}
	}
	return cached;
}

/* `depth` is at most the stack's size. */
static inline bool set_level(struct call_stack *stack, size_t depth, const char *name)
{
	if (!name)
		return true;
	if (depth == stack->size && !TC_PUSH(stack->names, stack->size))
		return false;
	stack->names[depth] = name;
	return true;
}

/* The records hold no depth: a call is taken to be one level below where its caller last was. */
static bool guess_indent(struct tc_print_context *context, const struct tc_row *row,
			 struct tc_note *note)
{
	struct tc_render_input *input = note->style->input;
	struct tc_call_stacks *stacks = input->call_stacks;
	const struct cached_name *callee;
	const char *parent, *child;
	struct call_stack *stack;

	if (!input->settings.indent)
		return true;
	if (TC_UNLIKELY(!stacks))
		stacks = input->call_stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return false;
	parent = find_name(stacks, context, tc_twin_unsigned(note, row, PARENT_IP))->name;
	callee = find_name(stacks, context, tc_twin_unsigned(note, row, IP));
	note->function.name = child = callee->name;
	note->function.name_length = callee->length;
	if (!parent || stacks->failed)
		return !stacks->failed;
	stack = &stacks->by_cpu[row->cpu % TC_MAX_CPUS];
	for (size_t depth = 0; depth < stack->size; depth++) {
		if (stack->names[depth] == parent) {
			note->function.indent = depth;
			return set_level(stack, depth + 1, child);
		}
	}
	return set_level(stack, 0, parent) && set_level(stack, 1, child);
}

bool tc_twin_print_arguments(const struct tc_row *row, const struct tc_note *note,
			     const struct tc_field *arguments, const struct tc_symbol *function,
			     struct tc_buf *out)
{
	const struct tc_btf *btf = note->style->input->btf;
	struct tc_blob bytes = tc_field_bytes(arguments, row->data, row->size);
	size_t size = arguments->element_size, count = size ? bytes.size / size : 0;
	uint64_t values[MAX_ARGUMENTS];
	uint32_t id;

	if (!count)
		return false;
	count = TC_MIN(count, MAX_ARGUMENTS);
	for (size_t i = 0; i < count; i++)
		values[i] = tc_load((const uint8_t *)bytes.data + i * size, size, arguments->swap);
	id = function ? tc_btf_function(btf, function->name, function->name_length) : 0;
	tc_btf_print_arguments(btf, id, values, count, out);
	return true;
}

static inline void put_symbol(const struct tc_symbol *symbol, uint64_t address, bool offset,
			      struct tc_buf *out)
{
	tc_buf_add(out, symbol->name, symbol->name_length);
	if (offset) {
		tc_buf_puts(out, "+0x");
		tc_buf_hex(out, address - symbol->address);
		tc_buf_putc(out, ' ');
	}
}

static inline const struct tc_symbol *put_function(struct tc_print_context *context,
						   uint64_t address, bool offset,
						   struct tc_buf *out)
{
	const struct tc_symbol *symbol = tc_print_symbol(context, address);

	if (TC_UNLIKELY(!symbol)) {
		tc_buf_puts(out, "0x");
		tc_buf_hex(out, address);
		return NULL;
	}
	put_symbol(symbol, address, offset, out);
	return symbol;
}

static inline void put_call(struct tc_print_context *context, const struct tc_row *row,
			    const struct tc_note *note, bool offsets, bool parent,
			    struct tc_buf *out)
{
	const struct tc_field *arguments = note->style->fields[ARGUMENTS];
	const struct tc_symbol *symbol =
		put_function(context, tc_twin_unsigned(note, row, IP), offsets, out);

	if (arguments)
		tc_twin_print_arguments(row, note, arguments, symbol, out);
	if (parent) {
		tc_buf_puts(out, " <-- ");
		put_function(context, tc_twin_unsigned(note, row, PARENT_IP), offsets, out);
	}
}

static void print_function(struct tc_print_context *context, const struct tc_row *row,
			   const struct tc_note *note, struct tc_buf *out)
{
	const struct tc_twin_settings *settings = &note->style->input->settings;

	tc_buf_fill(out, ' ', INDENT_WIDTH * note->function.indent);
	if (note->function.name && !settings->offset && !settings->parent &&
	    !note->style->fields[ARGUMENTS])
		tc_buf_add(out, note->function.name, note->function.name_length);
	else
		put_call(context, row, note, settings->offset, settings->parent, out);
}

static void print_with_parent(struct tc_print_context *context, const struct tc_row *row,
			      const struct tc_note *note, struct tc_buf *out)
{
	put_call(context, row, note, false, true, out);
}

/* Like the plugin, it goes past a 0 and the stated depth, up to a -1 or the record's end. */
static void print_stack(struct tc_print_context *context, const struct tc_row *row,
			const struct tc_note *note, struct tc_buf *out)
{
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);
	struct tc_frame_scope scope = tc_print_scope(context, row->pid, row->raw_ts);

	tc_buf_puts(out, "<stack trace >\n");
	frames.nr_kernel = frames.nr_slots;
	for (size_t i = 0; i < frames.nr_slots; i++) {
		struct tc_frame frame = tc_frames_get(&frames, i);
		struct tc_symbol symbol;
		bool named;

		if ((uint32_t)frame.address == UINT32_MAX)
			break;
		named = tc_frame_symbol(&scope, frame, &symbol);
		tc_buf_puts(out, "=> ");
		if (named) {
			put_symbol(&symbol, frame.address, note->style->input->settings.offset,
				   out);
			tc_buf_puts(out, " (");
		}
		tc_buf_hex(out, frame.address);
		tc_buf_puts(out, named ? ")\n" : "\n");
	}
}

const struct tc_twin tc_function_twins[] = {
	{ .plugin = "function",
	  .system = "ftrace",
	  .name = "function",
	  .fields = { "ip", "parent_ip", "?args" },
	  .prepare = guess_indent,
	  .print = print_function },
	{ .plugin = "function",
	  .system = "ftrace",
	  .name = "kernel_stack",
	  .fields = { "caller" },
	  .print = print_stack },
	{ .system = "ftrace",
	  .name = "function",
	  .fields = { "ip", "parent_ip", "?args" },
	  .print = print_with_parent },
	{ 0 },
};
