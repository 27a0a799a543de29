/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/renderer.h"

#include "base/escape.h"
#include "base/regexp.h"
#include "render/twins.h"

/* TC_RELEASE() of the traced kernel. A file that does not say is taken for a recent one. */
static unsigned int kernel_release(struct tc_file *file)
{
	const struct tc_option *uname = tc_meta_option(tc_file_meta(file), TC_OPTION_UNAME);
	unsigned int release = tc_kernel_release(uname ? uname->payload.data : NULL);

	return release ? release : UINT32_MAX;
}

static char interrupts_letter(unsigned int flags, bool bh_off, bool unsupported)
{
	if (flags & TC_FLAG_IRQS_OFF)
		return bh_off ? 'D' : 'd';
	return bh_off ? 'b' : unsupported ? 'X' : '.';
}

static char resched_letter(unsigned int flags, bool lazy)
{
	bool needed = flags & TC_FLAG_RESCHED;

	if (!lazy)
		return needed ? 'N' : '.';
	if (flags & TC_FLAG_PREEMPT)
		return needed ? 'B' : 'L';
	return needed ? 'b' : 'l';
}

static char context_letter(unsigned int flags)
{
	if (flags & TC_FLAG_NMI)
		return flags & TC_FLAG_HARDIRQ ? 'Z' : 'z';
	if (flags & TC_FLAG_HARDIRQ)
		return flags & TC_FLAG_SOFTIRQ ? 'H' : 'h';
	return flags & TC_FLAG_SOFTIRQ ? 's' : '.';
}

/* Lazy rescheduling had the top bit in real-time kernels before 5.17, and has bit 1 since 6.12. */
static void set_flag_letters(struct tc_render_input *input)
{
	unsigned int release = kernel_release(input->file);
	unsigned int bh_off = release >= TC_RELEASE(5, 17) ? TC_FLAG_BH_OFF : 0;
	unsigned int unsupported = release < TC_RELEASE(6, 12) ? TC_FLAG_LAZY : 0;
	unsigned int lazy = (TC_FLAG_BH_OFF | TC_FLAG_LAZY) ^ bh_off ^ unsupported;

	for (unsigned int flags = 0; flags < TC_ARRAY_SIZE(input->flag_letters); flags++) {
		char *letters = input->flag_letters[flags];

		letters[0] = interrupts_letter(flags, flags & bh_off, flags & unsupported);
		letters[1] = resched_letter(flags, flags & lazy);
		letters[2] = context_letter(flags);
	}
}

static struct tc_error *init_input(struct tc_render_input *input, struct tc_file *file,
				   const struct tc_formatter_options *options, bool first)
{
	struct tc_schema *schema = tc_file_schema(file);
	const struct tc_plugin_options plugin_options = {
		.local_only = options->local_plugins,
		.settings = options->plugin_settings,
		/* Every file loads the same plugins. */
		.ctx = first ? options->ctx : NULL,
	};

	input->file = file;
	input->settings = tc_twin_settings_from(options->plugin_settings);
	set_flag_letters(input);
	input->styles = calloc(tc_schema_nr_events(schema) + 1, sizeof(*input->styles));
	TC_TRY_ALLOC(input->styles);
	if (!options->no_plugins)
		TC_TRY(tc_bridge_new(file, &plugin_options, &input->bridge));
	input->labels = (struct tc_labels){ schema, input->bridge, .latency = options->latency };
	return NULL;
}

static void free_input(struct tc_render_input *input)
{
	for (size_t i = 0; input->styles && i < tc_schema_nr_events(tc_file_schema(input->file));
	     i++)
		tc_style_free(input->styles[i]);
	free(input->styles);
	tc_style_free(input->unknown_style);
	tc_call_stacks_free(input->call_stacks);
	tc_task_states_free(input->task_states);
	tc_bridge_free(input->bridge);
	tc_labels_free(&input->labels);
	if (input->btf)
		tc_btf_free(input->btf);
}

struct tc_error *tc_event_pattern_compile(const char *text, bool whole, regex_t *out)
{
	TC_AUTO_FREE char *pattern = tc_format(whole ? "^%s$" : "%s", text);
	struct tc_regex_fault fault;

	TC_TRY_ALLOC(pattern);
	fault = tc_regex_compile(out, pattern, REG_ICASE);
	if (!*fault.why)
		return NULL;
	return tc_error_new(TC_EUSAGE, "'%s' is not a regular expression: %s", text, fault.why);
}

static bool matches_any_event(const struct tc_trace *trace, const regex_t *pattern)
{
	for (size_t i = 0; i < trace->nr_files; i++) {
		const struct tc_schema *schema = tc_file_schema(trace->files[i]);
		const char *system, *name;

		for (size_t index = 0; index < tc_schema_nr_events(schema); index++) {
			tc_schema_event_names(schema, index, &system, &name);
			if (tc_event_pattern_matches(pattern, system, name))
				return true;
		}
	}
	return false;
}

static struct tc_error *compile_patterns(const struct tc_renderer *renderer,
					 const struct tc_strings *texts,
					 struct tc_event_patterns *out)
{
	if (!texts || !texts->count)
		return NULL;
	out->items = calloc(texts->count, sizeof(*out->items));
	TC_TRY_ALLOC(out->items);
	for (; out->count < texts->count; out->count++)
		TC_TRY(tc_event_pattern_compile(texts->items[out->count], true,
						&out->items[out->count]));
	for (size_t i = 0; i < out->count; i++) {
		if (!matches_any_event(renderer->trace, &out->items[i]))
			tc_log(renderer->options.ctx, TC_LOG_WARNING,
			       "no event type of the trace matches '%s'", texts->items[i]);
	}
	return NULL;
}

static void free_patterns(struct tc_event_patterns *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		regfree(&patterns->items[i]);
	free(patterns->items);
}

static bool is_in_another_file(const struct tc_trace *trace, const struct tc_source *instance)
{
	for (size_t i = trace->nr_files; trace->nr_files > 1 && i < trace->nr_sources; i++) {
		if (trace->sources[i].input != instance->input &&
		    tc_streq(trace->sources[i].buffer->name, instance->buffer->name))
			return true;
	}
	return false;
}

/* The name of a file or an instance; "file.dat:instance" only if it takes both to tell. */
static void put_source_name(const struct tc_trace *trace, const struct tc_source *source,
			    struct tc_buf *out)
{
	const char *path = tc_file_name(source->file), *slash = strrchr(path, '/');
	const char *file = slash ? slash + 1 : path, *instance = source->buffer->name;

	if (*instance ? is_in_another_file(trace, source) : trace->nr_files > 1) {
		tc_escape_terminal(out, file, strlen(file), false);
		tc_buf_puts(out, *instance ? ":" : "");
	}
	tc_escape_terminal(out, instance, strlen(instance), false);
}

/* The longest name among all the files, and the instances of the first `nr_inputs`. */
static size_t name_width(const struct tc_trace *trace, size_t nr_inputs)
{
	TC_AUTO_BUF name = { 0 };
	size_t width = 0;

	for (size_t i = 0; i < trace->nr_sources; i++) {
		name.len = 0;
		if (i < trace->nr_files || trace->sources[i].input < nr_inputs)
			put_source_name(trace, &trace->sources[i], &name);
		width = TC_MAX(width, name.len);
	}
	return width;
}

static void put_source_label(const struct tc_trace *trace, const struct tc_source *source,
			     size_t width, struct tc_buf *out)
{
	TC_AUTO_BUF name = { 0 };

	if (!width)
		return;
	put_source_name(trace, source, &name);
	tc_buf_fill(out, ' ', width - TC_MIN(width, name.len));
	tc_buf_add(out, name.data, name.len);
	tc_buf_puts(out, name.len ? ": " : "  ");
	out->failed |= name.failed;
}

void tc_print_file_heading(const struct tc_trace *trace, size_t input, struct tc_buf *out)
{
	put_source_label(trace, &trace->sources[input], name_width(trace, input), out);
	tc_buf_printf(out, "cpus=%u\n", tc_file_meta(trace->files[input])->nr_cpus);
}

static struct tc_error *make_source_labels(struct tc_renderer *renderer)
{
	const struct tc_trace *trace = renderer->trace;
	size_t width = name_width(trace, trace->nr_files);

	renderer->source_labels = calloc(trace->nr_sources, sizeof(*renderer->source_labels));
	TC_TRY_ALLOC(renderer->source_labels);
	for (size_t i = 0; i < trace->nr_sources; i++) {
		TC_AUTO_BUF label = { 0 };

		put_source_label(trace, &trace->sources[i], width, &label);
		renderer->source_labels[i] = tc_piece_new(&label);
		TC_TRY_ALLOC(renderer->source_labels[i]);
	}
	return NULL;
}

struct tc_error *tc_renderer_new(struct tc_trace *trace, const struct tc_formatter_options *options,
				 struct tc_renderer **out)
{
	TC_AUTO(tc_renderer) *renderer = calloc(1, sizeof(*renderer));

	TC_TRY_ALLOC(renderer);
	renderer->trace = trace;
	if (options)
		renderer->options = *options;
	options = &renderer->options;
	TC_TRY(compile_patterns(renderer, options->raw_events, &renderer->raw_events));
	TC_TRY(compile_patterns(renderer, options->plain_events, &renderer->plain_events));
	TC_TRY(make_source_labels(renderer));
	TC_TRY(tc_print_contexts_init(&renderer->contexts, trace));
	renderer->inputs = calloc(trace->nr_files, sizeof(*renderer->inputs));
	TC_TRY_ALLOC(renderer->inputs);
	for (size_t i = 0; i < trace->nr_files; i++)
		TC_TRY(init_input(&renderer->inputs[i], trace->files[i], options, i == 0));
	TC_TRY(tc_plugins_check_settings(options->plugin_settings, options->ctx));
	*out = TC_TAKE(renderer);
	return NULL;
}

void tc_renderer_free(struct tc_renderer *renderer)
{
	if (!renderer)
		return;
	for (size_t i = 0; renderer->inputs && i < renderer->trace->nr_files; i++)
		free_input(&renderer->inputs[i]);
	free(renderer->inputs);
	for (size_t i = 0; renderer->source_labels && i < renderer->trace->nr_sources; i++)
		free(renderer->source_labels[i]);
	free(renderer->source_labels);
	free_patterns(&renderer->raw_events);
	free_patterns(&renderer->plain_events);
	tc_print_contexts_free(&renderer->contexts);
	free(renderer);
}

struct tc_error *tc_print_contexts_init(struct tc_print_contexts *contexts,
					const struct tc_trace *trace)
{
	contexts->by_source = calloc(trace->nr_sources, sizeof(*contexts->by_source));
	TC_TRY_ALLOC(contexts->by_source);
	for (size_t i = 0; i < trace->nr_sources; i++) {
		struct tc_schema *schema = trace->sources[i].schema;
		TC_AUTO(tc_print_context) *context = NULL;

		contexts->by_source[i] = tc_map_get(&contexts->by_schema, (uintptr_t)schema);
		if (contexts->by_source[i])
			continue;
		TC_TRY(tc_print_context_new(schema, &context));
		TC_TRY_ALLOC(tc_map_put(&contexts->by_schema, (uintptr_t)schema, context));
		contexts->by_source[i] = TC_TAKE(context);
	}
	return NULL;
}

static void free_context(void *context)
{
	tc_print_context_free(context);
}

void tc_print_contexts_free(struct tc_print_contexts *contexts)
{
	tc_map_free(&contexts->by_schema, free_context);
	free(contexts->by_source);
	contexts->by_source = NULL;
}
