/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives a parsed filter its meaning for an event type, and applies it. */
#include <fnmatch.h>
#include <inttypes.h>

#include "base/suggest.h"
#include "stream/filter-tree.h"

#define MAX_LISTED_FIELDS 60

enum type {
	TYPE_ABSENT, /* it rests on a field that the event lacks, or on operands that do not fit */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_TEXT,
};

struct binding {
	enum type type;
	const struct tc_field *field;
	bool on_text, is_unsigned; /* how an operator treats its operands */
};

struct tc_bound_filter {
	const struct tc_filter *filter;
	struct binding nodes[];
};

static bool name_matches(const struct tc_name_pattern *pattern, const char *name)
{
	if (!pattern->text)
		return true;
	if (pattern->regex && regexec(pattern->regex, name, 0, NULL, 0) == 0)
		return true;
	return fnmatch(pattern->text, name, FNM_CASEFOLD) == 0;
}

static bool pattern_matches(const struct tc_event_pattern *pattern, const char *system,
			    const char *name)
{
	if (pattern->either)
		return name_matches(&pattern->event, name) || name_matches(&pattern->event, system);
	return name_matches(&pattern->system, system) && name_matches(&pattern->event, name);
}

bool tc_filter_covers(const struct tc_filter *filter, const char *system, const char *name)
{
	for (size_t i = 0; i < filter->nr_patterns; i++) {
		if (pattern_matches(&filter->patterns[i], system, name))
			return true;
	}
	return false;
}

bool tc_filter_needs_names(const struct tc_filter *filter)
{
	for (size_t i = 0; i < filter->nr_nodes; i++) {
		if (filter->nodes[i].op == TC_FILTER_COMM)
			return true;
	}
	return false;
}

static enum type field_type(const struct tc_field *field)
{
	if (!field)
		return TYPE_ABSENT;
	if (field->flags & TC_FIELD_ARRAY)
		return field->flags & TC_FIELD_STRING || field->element_size == 1 ? TYPE_TEXT :
										    TYPE_ABSENT;
	return field->size == 8 && !(field->flags & TC_FIELD_SIGNED) ? TYPE_UNSIGNED : TYPE_SIGNED;
}

/* An address is compared with text by the name of its symbol. */
static bool has_text(const struct binding *b)
{
	return b->type == TYPE_TEXT || (b->type != TYPE_ABSENT && b->field && b->field->size >= 4);
}

static struct binding bind_operator(enum tc_filter_op op, const struct binding *left,
				    const struct binding *right)
{
	struct binding b = {
		.on_text = left->type == TYPE_TEXT || right->type == TYPE_TEXT,
		.is_unsigned = left->type == TYPE_UNSIGNED || right->type == TYPE_UNSIGNED,
	};
	bool takes_text = op == TC_FILTER_EQUAL || op == TC_FILTER_NOT_EQUAL ||
			  (op >= TC_FILTER_REGEX && op <= TC_FILTER_GLOB);

	if (left->type == TYPE_ABSENT || right->type == TYPE_ABSENT ||
	    (b.on_text && !(takes_text && has_text(left) && has_text(right))))
		b.type = TYPE_ABSENT;
	else
		b.type = b.is_unsigned && !tc_filter_op_compares(op) ? TYPE_UNSIGNED : TYPE_SIGNED;
	return b;
}

static struct binding bind_node(const struct tc_filter_node *node, const struct binding *nodes,
				const struct tc_event *event)
{
	const struct tc_field *field;

	switch (node->op) {
	case TC_FILTER_NUMBER:
		return (struct binding){ .type = node->is_unsigned ? TYPE_UNSIGNED : TYPE_SIGNED };
	case TC_FILTER_TEXT:
	case TC_FILTER_COMM:
		return (struct binding){ .type = TYPE_TEXT };
	case TC_FILTER_FIELD:
		field = tc_event_field(event, node->text);
		return (struct binding){ .type = field_type(field), .field = field };
	case TC_FILTER_CPU:
	case TC_FILTER_NOT:
	case TC_FILTER_OR:
	case TC_FILTER_AND:
		return (struct binding){ .type = TYPE_SIGNED };
	default:
		return bind_operator(node->op, &nodes[node->left], &nodes[node->right]);
	}
}

static struct tc_bound_filter *bind_all(const struct tc_filter *filter,
					const struct tc_event *event)
{
	struct tc_bound_filter *bound =
		calloc(1, sizeof(*bound) + filter->nr_nodes * sizeof(*bound->nodes));

	if (!bound)
		return NULL;
	bound->filter = filter;
	for (size_t i = 0; i < filter->nr_nodes; i++)
		bound->nodes[i] = bind_node(&filter->nodes[i], bound->nodes, event);
	return bound;
}

struct tc_error *tc_filter_bind(const struct tc_filter *filter, const struct tc_event *event,
				struct tc_bound_filter **out)
{
	*out = bind_all(filter, event);
	TC_TRY_ALLOC(*out);
	return NULL;
}

struct subject {
	const struct tc_bound_filter *bound;
	struct tc_schema *schema;
	const struct tc_row *row;
};

static struct tc_blob text_of(const struct subject *s, size_t index, char number[static 24])
{
	const struct tc_filter_node *node = &s->bound->filter->nodes[index];
	const struct binding *b = &s->bound->nodes[index];
	struct tc_symbol symbol;
	uint64_t address;

	if (!b->field) {
		const char *text = node->op == TC_FILTER_COMM ? s->row->comm : node->text;

		return (struct tc_blob){ text, strlen(text) };
	}
	if (b->type == TYPE_TEXT)
		return tc_field_string(b->field, s->row->data, s->row->size);
	address = tc_field_number(b->field, s->row->data, s->row->size);
	if (tc_schema_symbol(s->schema, address, &symbol))
		return (struct tc_blob){ symbol.name, symbol.name_length };
	return (struct tc_blob){ number, snprintf(number, 24, "0x%" PRIx64, address) };
}

static bool compare_texts(const struct subject *s, const struct tc_filter_node *node)
{
	char numbers[2][24];
	struct tc_blob left = text_of(s, node->left, numbers[0]);
	struct tc_blob right = text_of(s, node->right, numbers[1]);
	TC_AUTO_FREE char *whole = NULL;

	if (node->op == TC_FILTER_EQUAL || node->op == TC_FILTER_NOT_EQUAL)
		return (left.size == right.size && memcmp(left.data, right.data, left.size) == 0) ==
		       (node->op == TC_FILTER_EQUAL);
	whole = strndup(left.data, left.size);
	if (!whole)
		return false;
	if (node->op == TC_FILTER_GLOB)
		return fnmatch(right.data, whole, 0) == 0;
	return (regexec(node->regex, whole, 0, NULL, 0) == 0) == (node->op == TC_FILTER_REGEX);
}

static uint64_t divide(enum tc_filter_op op, bool is_unsigned, uint64_t a, uint64_t b)
{
	if (!b)
		return 0;
	if (is_unsigned)
		return op == TC_FILTER_DIVIDE ? a / b : a % b;
	if ((int64_t)b == -1)
		return op == TC_FILTER_DIVIDE ? -a : 0;
	return op == TC_FILTER_DIVIDE ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b;
}

static uint64_t calculate(enum tc_filter_op op, bool is_unsigned, uint64_t a, uint64_t b)
{
	bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;

	switch (op) {
	case TC_FILTER_EQUAL:
		return a == b;
	case TC_FILTER_NOT_EQUAL:
		return a != b;
	case TC_FILTER_LESS:
		return less;
	case TC_FILTER_LESS_EQUAL:
		return less || a == b;
	case TC_FILTER_GREATER:
		return !less && a != b;
	case TC_FILTER_GREATER_EQUAL:
		return !less;
	case TC_FILTER_BIT_OR:
		return a | b;
	case TC_FILTER_BIT_XOR:
		return a ^ b;
	case TC_FILTER_BIT_AND:
		return a & b;
	case TC_FILTER_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case TC_FILTER_SHIFT_RIGHT:
		if (is_unsigned)
			return b < 64 ? a >> b : 0;
		return (int64_t)a >> TC_MIN(b, 63);
	case TC_FILTER_ADD:
		return a + b;
	case TC_FILTER_SUBTRACT:
		return a - b;
	case TC_FILTER_MULTIPLY:
		return a * b;
	default:
		return divide(op, is_unsigned, a, b);
	}
}

static uint64_t evaluate(const struct subject *s, size_t index)
{
	const struct tc_filter_node *node = &s->bound->filter->nodes[index];
	const struct binding *b = &s->bound->nodes[index];
	char number[24];

	if (b->type == TYPE_ABSENT)
		return false;
	if (b->type == TYPE_TEXT)
		return text_of(s, index, number).size != 0;
	switch (node->op) {
	case TC_FILTER_NUMBER:
		return node->number;
	case TC_FILTER_FIELD:
		return tc_field_number(b->field, s->row->data, s->row->size);
	case TC_FILTER_CPU:
		return s->row->cpu;
	case TC_FILTER_NOT:
		return !evaluate(s, node->left);
	case TC_FILTER_OR:
		return evaluate(s, node->left) || evaluate(s, node->right);
	case TC_FILTER_AND:
		return evaluate(s, node->left) && evaluate(s, node->right);
	default:
		if (b->on_text)
			return compare_texts(s, node);
		return calculate(node->op, b->is_unsigned, evaluate(s, node->left),
				 evaluate(s, node->right));
	}
}

bool tc_filter_matches(const struct tc_bound_filter *bound, struct tc_schema *schema,
		       const struct tc_row *row)
{
	size_t count = bound->filter->nr_nodes;

	return !count || evaluate(&(struct subject){ bound, schema, row }, count - 1);
}

static void describe(const struct tc_bound_filter *bound, size_t index, bool enclose,
		     struct tc_buf *out)
{
	const struct tc_filter_node *node = &bound->filter->nodes[index];
	bool logic = node->op == TC_FILTER_OR || node->op == TC_FILTER_AND;

	tc_buf_puts(out, enclose ? "(" : "");
	if (bound->nodes[index].type == TYPE_ABSENT) {
		tc_buf_puts(out, "FALSE");
	} else if (node->op == TC_FILTER_NUMBER) {
		(node->is_unsigned ? tc_buf_udec(out, node->number) :
				     tc_buf_sdec(out, node->number));
	} else if (node->op < TC_FILTER_NOT) {
		tc_buf_printf(out, node->op == TC_FILTER_TEXT ? "\"%s\"" : "%s", node->text);
	} else if (node->op == TC_FILTER_NOT) {
		tc_buf_putc(out, '!');
		describe(bound, node->left, true, out);
	} else {
		describe(bound, node->left,
			 logic || bound->filter->nodes[node->left].op >= TC_FILTER_NOT, out);
		tc_buf_printf(out, " %s ", tc_filter_op_text(node->op));
		describe(bound, node->right,
			 logic || bound->filter->nodes[node->right].op >= TC_FILTER_NOT, out);
	}
	tc_buf_puts(out, enclose ? ")" : "");
}

void tc_filter_describe(const struct tc_bound_filter *bound, struct tc_buf *out)
{
	if (bound->filter->nr_nodes)
		describe(bound, bound->filter->nr_nodes - 1, false, out);
	else
		tc_buf_puts(out, "TRUE");
}

static struct tc_error *check_pattern(const struct tc_filter *filter,
				      const struct tc_event_pattern *pattern,
				      struct tc_schema *const *schemas, size_t count)
{
	struct tc_suggest nearest = { .wanted = pattern->event.text ? pattern->event.text :
								      pattern->system.text };
	const char *text = filter->text + pattern->at, *system, *name;
	struct tc_error *err;

	for (int suggesting = 0; suggesting < 2; suggesting++) {
		for (size_t i = 0; i < count; i++) {
			for (size_t j = 0; j < tc_schema_nr_events(schemas[i]); j++) {
				tc_schema_event_names(schemas[i], j, &system, &name);
				if (suggesting) {
					tc_suggest_offer(&nearest, name);
					tc_suggest_offer(&nearest, system);
				} else if (pattern_matches(pattern, system, name)) {
					return NULL;
				}
			}
		}
	}
	err = tc_filter_error(filter, pattern->at, "the trace has no event '%.*s'",
			      (int)strcspn(text, ",:"), text);
	if (strpbrk(nearest.wanted, "=<>"))
		return tc_error_hint(err,
				     "a filter is 'EVENT: CONDITION'; '.*' stands for every event");
	return tc_streq(nearest.best, nearest.wanted) ? err : tc_suggest_hint(&nearest, err);
}

/* What the events that a filter covers make of its condition. */
struct survey {
	const struct tc_filter *filter;
	bool *usable; /* for each node: in some event */
	size_t nr_usable;
	struct tc_strings fields;
};

static struct tc_error *survey_event(struct survey *s, const struct tc_event *event)
{
	TC_AUTO_FREE struct tc_bound_filter *bound = bind_all(s->filter, event);

	TC_TRY_ALLOC(bound);
	for (size_t i = 0; i < s->filter->nr_nodes; i++) {
		s->nr_usable += !s->usable[i] && bound->nodes[i].type != TYPE_ABSENT;
		s->usable[i] |= bound->nodes[i].type != TYPE_ABSENT;
	}
	for (uint32_t i = 0; i < event->nr_fields && s->fields.count <= MAX_LISTED_FIELDS; i++) {
		if (!tc_strings_has(&s->fields, event->fields[i].name))
			TC_TRY_ALLOC(tc_strings_add(&s->fields, event->fields[i].name));
	}
	return NULL;
}

static struct tc_error *survey_schema(struct survey *s, struct tc_schema *schema)
{
	for (size_t i = 0; i < tc_schema_nr_events(schema) && s->nr_usable < s->filter->nr_nodes;
	     i++) {
		const char *system, *name;

		tc_schema_event_names(schema, i, &system, &name);
		if (tc_filter_covers(s->filter, system, name) && tc_schema_event_at(schema, i))
			TC_TRY(survey_event(s, tc_schema_event_at(schema, i)));
	}
	return NULL;
}

static struct tc_error *explain(const struct survey *s, const struct tc_filter_node *node)
{
	TC_AUTO_BUF list = { 0 };
	struct tc_error *err;

	if (node->op != TC_FILTER_FIELD)
		return tc_filter_error(
			s->filter, node->at,
			"'%s' cannot join these two: text goes with '==', '!=', '~', '=~' or "
			"'!~' and a quoted text, and both must be in one event",
			tc_filter_op_text(node->op) ? tc_filter_op_text(node->op) : "!");
	if (tc_strings_has(&s->fields, node->text))
		return tc_filter_error(s->filter, node->at,
				       "'%s' is an array, which cannot be compared", node->text);
	for (size_t i = 0; i < TC_MIN(s->fields.count, MAX_LISTED_FIELDS); i++)
		tc_buf_printf(&list, "%s, ", s->fields.items[i]);
	err = tc_filter_error(s->filter, node->at, "there is no field '%s'", node->text);
	err = tc_suggest_from(err, node->text, &s->fields);
	return tc_error_hint(err, "the fields are: %s%sCPU, COMM", tc_buf_str(&list),
			     s->fields.count > MAX_LISTED_FIELDS ? "..., " : "");
}

/* Whether the condition has an alternative in which every part is usable. It changes `usable`. */
static bool has_sound_alternative(const struct tc_filter *filter, bool *usable)
{
	for (size_t i = 0; i < filter->nr_nodes; i++) {
		const struct tc_filter_node *node = &filter->nodes[i];

		if (node->op == TC_FILTER_NOT)
			usable[i] = usable[node->left];
		else if (node->op == TC_FILTER_OR)
			usable[i] = usable[node->left] || usable[node->right];
		else if (node->op > TC_FILTER_OR)
			usable[i] &= usable[node->left] && usable[node->right];
	}
	return usable[filter->nr_nodes - 1];
}

struct tc_error *tc_filter_check(const struct tc_filter *filter, struct tc_schema *const *schemas,
				 size_t count, const struct tc_context *ctx)
{
	TC_AUTO_FREE bool *usable = calloc(filter->nr_nodes + 1, sizeof(*usable));
	struct survey s = { .filter = filter, .usable = usable };
	struct tc_error *err = NULL;

	TC_TRY_ALLOC(usable);
	for (size_t i = 0; i < filter->nr_patterns; i++)
		TC_TRY(check_pattern(filter, &filter->patterns[i], schemas, count));
	for (size_t i = 0; i < count && !err; i++)
		err = survey_schema(&s, schemas[i]);
	/* Without a field, no covered event had a format that parses, and nothing can be said. */
	for (size_t i = 0; i < filter->nr_nodes && s.fields.count && !err; i++) {
		if (!usable[i])
			err = explain(&s, &filter->nodes[i]);
	}
	if (err && err->code == TC_EUSAGE && has_sound_alternative(filter, usable)) {
		tc_log(ctx, TC_LOG_WARNING, "%s", err->text);
		tc_error_free(TC_TAKE(err));
	}
	tc_strings_free(&s.fields);
	return err;
}
