/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/typed.h"

#include "import/text/pattern.h"

#define MIN_CHARS 16U
#define EXTRA "extra"
/* Any address serves for the one printk format. */
#define PRINTK_ADDRESS 0x1000

/* From the lowest bit up. The first that has every letter of the input numbers its states. */
static const char *const state_tables[] = {
	"SDTtXZPI", /* since Linux 4.14 */
	"SDTtZXxKWPNn", /* before */
};
/* libtraceevent's plugin prints these, whatever the kernel meant. */
static const char plugin_state_table[] = "SDTtZXxWH";

struct field {
	const struct tc_step *step;
	bool used;
	size_t longest;
	uint32_t offset;
};

struct layout {
	struct tc_pattern pattern;
	struct field *fields[TC_MAX_STEPS];
	int pid_steps[TC_MAX_STEPS]; /* for a task's name, or -1 */
	bool seen;
};

struct tc_typed {
	struct field fields[TC_MAX_KNOWN_FIELDS + TC_MAX_STEPS];
	size_t nr_fields;
	bool has_extra;
	uint64_t states; /* all that were seen */

	const struct layout *printing;
	const char *state_table;
	uint32_t extra_offset;

	char *keys; /* the body from which the last layout was made, if one was */
	size_t nr_layouts;
	struct layout layouts[]; /* with room for that one */
};

static struct field *field_of(struct tc_typed *typed, const struct tc_step *step)
{
	for (size_t i = 0; i < typed->nr_fields; i++) {
		if (tc_streq(typed->fields[i].step->name, step->name))
			return &typed->fields[i];
	}
	typed->fields[typed->nr_fields].step = step;
	return &typed->fields[typed->nr_fields++];
}

/* prev_comm goes with prev_pid, and a name without such a pid with the plain one. */
static int find_pid_step(const struct tc_pattern *pattern, const struct tc_step *comm)
{
	const char *bar = strchr(comm->name, '_');
	size_t stem = bar ? (size_t)(bar + 1 - comm->name) : 0;

	for (size_t i = 0; tc_streq(comm->kind->name, "comm") && i < pattern->nr_steps; i++) {
		const char *name = pattern->steps[i].name;

		if (strncmp(name, comm->name, stem) == 0 && tc_streq(name + stem, "pid"))
			return (int)i;
	}
	return -1;
}

/* The layout after the last has its pattern. */
static void add_layout(struct tc_typed *typed)
{
	struct layout *layout = &typed->layouts[typed->nr_layouts++];
	const struct tc_pattern *pattern = &layout->pattern;

	for (size_t step = 0; step < pattern->nr_steps; step++) {
		layout->fields[step] = field_of(typed, &pattern->steps[step]);
		layout->pid_steps[step] = find_pid_step(pattern, &pattern->steps[step]);
	}
}

struct tc_error *tc_typed_new(const struct tc_known_event *known, struct tc_typed **out)
{
	struct tc_typed *typed;
	size_t count = 0;

	while (count < TC_MAX_PATTERNS && known->patterns[count])
		count++;
	typed = calloc(1, sizeof(*typed) + (count + 1) * sizeof(*typed->layouts));
	TC_TRY_ALLOC(typed);
	for (size_t i = 0; i < count; i++) {
		tc_pattern_compile(known->patterns[i], &typed->layouts[i].pattern);
		add_layout(typed);
	}
	*out = typed;
	return NULL;
}

void tc_typed_free(struct tc_typed *typed)
{
	if (typed)
		free(typed->keys);
	free(typed);
}

static const struct tc_field_kind *find_kind(const void *context, const char *name)
{
	const struct tc_typed *typed = context;

	for (size_t i = 0; i < typed->nr_fields; i++) {
		if (tc_streq(typed->fields[i].step->name, name))
			return typed->fields[i].step->kind;
	}
	return NULL;
}

static bool has_fields_of(const struct tc_pattern *pattern, const struct tc_pattern *other)
{
	for (size_t i = 0; i < other->nr_steps; i++) {
		size_t step = 0;

		while (step < pattern->nr_steps &&
		       !tc_streq(pattern->steps[step].name, other->steps[i].name))
			step++;
		if (step == pattern->nr_steps)
			return false;
	}
	return true;
}

/* Adds a layout for a body that lists its fields by name, if it has enough to be printed. */
static struct tc_error *add_keyed_layout(struct tc_typed *typed, const char *body)
{
	struct tc_pattern *pattern = &typed->layouts[typed->nr_layouts].pattern;
	TC_AUTO_FREE char *keys = strdup(body);
	struct tc_match match;

	TC_TRY_ALLOC(keys);
	if (!tc_pattern_of_keys(keys, find_kind, typed, pattern) ||
	    !tc_pattern_match(pattern, body, false, &match))
		return NULL;
	for (size_t i = 0; i < typed->nr_layouts; i++) {
		const struct tc_pattern *other = &typed->layouts[i].pattern;

		if (!other->only_reads && has_fields_of(pattern, other)) {
			typed->keys = TC_TAKE(keys);
			add_layout(typed);
			break;
		}
	}
	return NULL;
}

static inline bool fits_layout(const struct layout *layout, const char *body, bool with_extra,
			       struct tc_match *match)
{
	struct tc_blob start = layout->pattern.steps[0].before;

	/* The first letter rules out most. */
	if (layout->pattern.nr_steps && start.size && *body != *tc_chars(start))
		return false;
	return tc_pattern_match(&layout->pattern, body, with_extra, match);
}

static const struct layout *find_layout(const struct tc_typed *typed, const char *body,
					struct tc_match *match)
{
	if (typed->printing && fits_layout(typed->printing, body, false, match))
		return typed->printing;
	for (int with_extra = 0; with_extra < 2; with_extra++) {
		for (size_t i = 0; i < typed->nr_layouts; i++) {
			if (fits_layout(&typed->layouts[i], body, with_extra, match))
				return &typed->layouts[i];
		}
	}
	return NULL;
}

struct tc_error *tc_typed_learn(struct tc_typed *typed, const char *body, bool *fits)
{
	struct tc_match match;
	const struct layout *layout = find_layout(typed, body, &match);

	if (!layout && !typed->keys) {
		TC_TRY(add_keyed_layout(typed, body));
		layout = find_layout(typed, body, &match);
	}
	*fits = layout != NULL;
	if (!layout)
		return NULL;
	typed->layouts[layout - typed->layouts].seen = true;
	typed->has_extra |= match.extra.size > 0;
	for (size_t i = 0; i < layout->pattern.nr_steps; i++) {
		struct field *field = layout->fields[i];

		field->used = true;
		field->longest = TC_MAX(field->longest, match.texts[i].size);
		if (layout->pattern.steps[i].kind->syntax == TC_SYNTAX_STATE)
			typed->states |= match.numbers[i];
	}
	return NULL;
}

enum tc_fit tc_typed_fit(const struct tc_typed *typed, const char *body)
{
	struct tc_match match;
	const struct layout *layout = find_layout(typed, body, &match);
	const struct tc_pattern *pattern = layout ? &layout->pattern : NULL;

	if (!pattern)
		return TC_FIT_NONE;
	if (pattern->after.size ||
	    pattern->steps[pattern->nr_steps - 1].kind->syntax < TC_SYNTAX_CHARS)
		return TC_FIT_WHOLE;
	return TC_FIT_OPEN;
}

static bool has_all_fields(const struct layout *layout)
{
	for (size_t i = 0; i < layout->pattern.nr_steps; i++) {
		if (!layout->fields[i]->used)
			return false;
	}
	return true;
}

static const struct layout *choose_printing(const struct tc_typed *typed)
{
	const struct layout *first = typed->layouts, *end = first + typed->nr_layouts;

	for (const struct layout *layout = end; layout-- > first;) {
		if (layout->seen && !layout->pattern.only_reads)
			return layout;
	}
	for (const struct layout *layout = first; layout < end; layout++) {
		if (!layout->pattern.only_reads && has_all_fields(layout))
			return layout;
	}
	return first;
}

/* The number for `state` in `table`, or -1 if that lacks one of its letters. */
static int64_t renumber_state(uint64_t state, const char *table)
{
	int64_t number = state & TC_STATE_PREEMPTED ? 1 << strlen(table) : 0;

	for (state &= TC_STATE_PREEMPTED - 1; state; state &= state - 1) {
		const char *letter = strchr(table, TC_STATE_LETTERS[__builtin_ctzll(state)]);

		if (!letter)
			return -1;
		number |= 1 << (letter - table);
	}
	return number;
}

static const char *choose_state_table(const struct tc_typed *typed)
{
	if (!typed->printing->seen && renumber_state(typed->states, plugin_state_table) >= 0)
		return plugin_state_table;
	for (size_t i = 0; i < TC_ARRAY_SIZE(state_tables); i++) {
		if (renumber_state(typed->states, state_tables[i]) >= 0)
			return state_tables[i];
	}
	return TC_STATE_LETTERS;
}

static uint32_t declare_field(struct tc_draft *draft, const struct field *field, const char *name)
{
	const struct tc_field_kind *kind = field->step->kind;

	switch (kind->syntax) {
	case TC_SYNTAX_CHARS:
		return tc_draft_array(draft, kind->type, name, 1,
				      TC_MAX(field->longest + 1, MIN_CHARS));
	case TC_SYNTAX_STRING:
		return tc_draft_string(draft, name);
	case TC_SYNTAX_ARGUMENTS:
		return tc_draft_array(draft, kind->type, name, kind->size, TC_SYSCALL_ARGUMENTS);
	case TC_SYNTAX_INTERNET:
		return tc_draft_array(draft, kind->type, name, 1, kind->size);
	case TC_SYNTAX_TAIL:
		return tc_draft_array(draft, kind->type, name, kind->size, 0);
	default:
		return tc_draft_number(draft, kind->type, name, kind->size, kind->is_signed);
	}
}

static void declare_with_alias(const struct tc_typed *typed, struct field *field,
			       struct tc_draft *draft)
{
	struct tc_blob alias = field->step->alias;
	char name[TC_MAX_FIELD_NAME];

	field->offset = declare_field(draft, field, field->step->name);
	if (!alias.size)
		return;
	snprintf(name, sizeof(name), "%.*s", (int)alias.size, tc_chars(alias));
	if (find_kind(typed, name))
		return;
	/* Both names are of the same bytes. */
	draft->size = field->offset;
	declare_field(draft, field, name);
}

static void print_state(struct tc_buf *out, const char *name, const char *table)
{
	unsigned int preempted = 1U << strlen(table);

	tc_buf_printf(out, ", REC->%s & %#x ? __print_flags(REC->%s & %#x, \"|\"", name,
		      preempted - 1, name, preempted - 1);
	for (unsigned int i = 0; table[i]; i++)
		tc_buf_printf(out, ", { %#x, \"%c\" }", 1U << i, table[i]);
	tc_buf_printf(out, ") : \"R\", REC->%s & %#x ? \"+\" : \"\"", name, preempted);
}

static void print_step(const struct tc_typed *typed, const struct tc_step *step,
		       struct tc_draft *draft)
{
	tc_draft_print(draft, step->before);
	tc_buf_text(&draft->format, step->conversion);
	if (step->kind->syntax == TC_SYNTAX_STATE)
		print_state(&draft->arguments, step->name, typed->state_table);
	tc_print_arguments(&draft->arguments, step->kind, step->words, step->name);
}

struct tc_error *tc_typed_declare(struct tc_typed *typed, struct tc_draft *draft)
{
	const struct layout *printing = typed->printing = choose_printing(typed);

	typed->state_table = choose_state_table(typed);
	for (size_t i = 0; i < printing->pattern.nr_steps; i++) {
		const struct tc_step *step = &printing->pattern.steps[i];
		char printk[32];

		printing->fields[i]->used = true;
		print_step(typed, step, draft);
		if (step->kind->syntax != TC_SYNTAX_PRINTK)
			continue;
		snprintf(printk, sizeof(printk), "%#x : \"%%s\\n\"\n", PRINTK_ADDRESS);
		TC_TRY(tc_meta_set_part(draft->out->meta, TC_PART_PRINTK, printk, strlen(printk)));
	}
	tc_draft_print(draft, printing->pattern.after);
	for (size_t i = 0; i < typed->nr_fields; i++) {
		if (typed->fields[i].used)
			declare_with_alias(typed, &typed->fields[i], draft);
	}
	if (typed->has_extra) {
		typed->extra_offset = tc_draft_string(draft, EXTRA);
		tc_draft_print_string(draft, EXTRA);
	}
	return NULL;
}

static void encode_arguments(struct tc_output *out, uint32_t offset, const char *text)
{
	uint64_t values[TC_SYSCALL_ARGUMENTS] = { 0 };

	tc_take_arguments(&text, values);
	for (size_t i = 0; i < TC_SYSCALL_ARGUMENTS; i++)
		tc_record_set_number(out, offset + i * sizeof(*values), sizeof(*values), values[i]);
}

static void encode_step(const struct tc_typed *typed, const struct tc_field_kind *kind,
			const struct field *field, struct tc_blob text, uint64_t number,
			struct tc_output *out, struct tc_import_symbols *symbols)
{
	uint32_t offset = field->offset;
	uint8_t address[TC_MAX_ADDRESS_SIZE];
	struct tc_symbol_text symbol;

	switch (kind->syntax) {
	case TC_SYNTAX_CHARS:
		memcpy(out->record.data + offset, text.data, text.size);
		return;
	case TC_SYNTAX_STRING:
		tc_record_set_string(out, offset, text);
		return;
	case TC_SYNTAX_TAIL:
		tc_buf_text(&out->record, text);
		/* The kernel ends a marker with a newline; a printk's format has its own. */
		tc_buf_puts(&out->record, kind->arguments ? "\n" : "");
		tc_buf_putc(&out->record, '\0');
		return;
	case TC_SYNTAX_ARGUMENTS:
		encode_arguments(out, offset, text.data);
		return;
	case TC_SYNTAX_INTERNET:
		if (tc_take_internet(&(const char *){ text.data }, kind->size, address))
			memcpy(out->record.data + offset, address, kind->size);
		return;
	case TC_SYNTAX_SYMBOL:
		/* A pointer to data needs no name. */
		if ((!number || field->step->kind->syntax == TC_SYNTAX_SYMBOL) &&
		    tc_take_symbol(&(const char *){ text.data }, &symbol))
			number = tc_import_symbols_address(symbols, &symbol);
		break;
	case TC_SYNTAX_STATE:
		number = renumber_state(number, typed->state_table);
		break;
	case TC_SYNTAX_PRINTK:
		number = PRINTK_ADDRESS;
		break;
	default:
		break;
	}
	tc_record_set_number(out, offset, field->step->kind->size, number);
}

/* libtraceevent prints a string that was never set as the start of the record. */
static void fill_missing_strings(const struct tc_typed *typed, struct tc_output *out)
{
	for (const struct field *f = typed->fields; f < typed->fields + typed->nr_fields; f++) {
		if (f->used && f->step->kind->syntax == TC_SYNTAX_STRING &&
		    !tc_load32(out->record.data + f->offset, false))
			tc_record_set_string(out, f->offset, tc_text_of(""));
	}
}

/* Whether the fields have room for what a pattern found that did not get to learn from it. */
static bool has_room(const struct layout *layout, const struct tc_match *match)
{
	for (size_t i = 0; i < layout->pattern.nr_steps; i++) {
		if (layout->pattern.steps[i].kind->syntax == TC_SYNTAX_CHARS &&
		    match->texts[i].size >= TC_MAX(layout->fields[i]->longest + 1, MIN_CHARS))
			return false;
	}
	return true;
}

struct tc_error *tc_typed_encode(const struct tc_typed *typed, const char *body,
				 struct tc_output *out, struct tc_import_symbols *symbols,
				 const struct tc_task_sink *tasks, bool *fits)
{
	struct tc_match match = { 0 };
	const struct layout *layout = find_layout(typed, body, &match);

	*fits = layout && has_room(layout, &match);
	if (!*fits)
		return NULL;
	for (size_t i = 0; i < layout->pattern.nr_steps; i++) {
		encode_step(typed, layout->pattern.steps[i].kind, layout->fields[i], match.texts[i],
			    match.numbers[i], out, symbols);
		if (layout->pid_steps[i] >= 0)
			TC_TRY(tasks->name(tasks->context,
					   (int32_t)match.numbers[layout->pid_steps[i]],
					   match.texts[i]));
	}
	fill_missing_strings(typed, out);
	if (typed->has_extra)
		tc_record_set_string(out, typed->extra_offset, match.extra);
	return NULL;
}
