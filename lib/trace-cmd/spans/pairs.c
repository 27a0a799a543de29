/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pairs of any two events. */
#include "spans/engine.h"

#include "base/suggest.h"
#include "stream/filter.h"

#define CONDITION " if "

/* The same in every pass, unlike the pointer of a text. NULL stands for the CPU. */
static uint64_t digest_of(const struct tc_spans *e, const struct tc_field *field)
{
	struct tc_blob text;

	if (!field)
		return e->cpu->number;
	if (!tc_field_is_text(field))
		return tc_field_number(field, e->row->data, e->row->size);
	text = tc_field_string(field, e->row->data, e->row->size);
	return tc_hash_bytes(text.data, text.size);
}

static union tc_span_value value_of(struct tc_spans *e, const struct tc_field *field)
{
	struct tc_blob text;

	if (!tc_field_is_text(field))
		return (union tc_span_value){ .number = digest_of(e, field) };
	text = tc_field_string(field, e->row->data, e->row->size);
	return (union tc_span_value){ .text = tc_spans_intern(e, text.data, text.size) };
}

/* False if the side's condition leaves the event out. */
static bool find_key(struct tc_spans *e, size_t side, uint64_t *key)
{
	const struct tc_span_end *end = &e->options.between[side];
	uint64_t digests[TC_SPAN_MAX_KEYS] = { 0 };

	e->counts.events[TC_SPAN_PAIR]++;
	if (e->conditions[side]) {
		struct tc_row row = *e->row;

		row.comm = e->task->who.comm;
		if (!tc_filter_matches(e->conditions[side], e->cpu->machine->source->schema, &row))
			return false;
	}
	for (size_t i = 0; i < end->nr_fields; i++)
		digests[i] = digest_of(e, end->fields[i]);
	*key = end->nr_fields == 1 ? digests[0] : tc_hash_bytes(digests, sizeof(digests));
	return true;
}

static bool is_in_range(const struct tc_spans *e)
{
	return e->now >= e->from && e->now <= e->to;
}

/* Of two with one key, the earlier is given up. */
void tc_spans_pair_start(struct tc_spans *e)
{
	const struct tc_span_end *end = &e->options.between[0];
	struct pendings *pairs = &e->cpu->machine->pairs;
	struct span_pending *pending;
	uint64_t key;

	if (!find_key(e, 0, &key))
		return;
	pending = tc_map_get(&pairs->lists, key);
	e->counts.clashes.reopened += pending && watch_holds(e, &pending->begun) && is_in_range(e);
	pending = tc_pendings_replace(e, pairs, key, TC_SPAN_PAIR);
	if (!pending)
		return;
	for (size_t i = 0; i < end->nr_shared; i++)
		pending->shared[i] = digest_of(e, end->shared[i]);
	if (tc_field_is_text(end->by))
		pending->text = value_of(e, end->by).text;
	else if (end->by)
		pending->value = digest_of(e, end->by);
}

void tc_spans_pair_end(struct tc_spans *e)
{
	const struct tc_span_end *end = &e->options.between[1];
	TC_AUTO_FREE struct span_pending *pending = NULL;
	struct tc_span *span;
	uint64_t key;

	if (!find_key(e, 1, &key))
		return;
	pending = tc_pendings_take_first(e, &e->cpu->machine->pairs, key);
	span = tc_pending_draft(e, pending, TC_SPAN_PAIR);
	if (!span)
		return;
	for (size_t i = 0; i < end->nr_fields; i++)
		span->pair.key[i] = value_of(e, end->fields[i]);
	for (size_t i = 0; i < end->nr_shared && is_in_range(e); i++)
		e->counts.clashes.differing[i] += pending->shared[i] !=
						  digest_of(e, end->shared[i]);
	if (end->by)
		span->pair.by = value_of(e, end->by);
	else if (tc_field_is_text(e->options.between[0].by))
		span->pair.by.text = pending->text ? pending->text : "";
	else
		span->pair.by.number = pending->value;
	tc_spans_add(e, span, pending->who.selected);
}

static struct tc_error *parse_condition(const struct tc_span_end *end, struct tc_filter **out)
{
	TC_AUTO_FREE char *text =
		tc_format("%s/%s: %s", end->event->system, end->event->name, end->condition);

	TC_TRY_ALLOC(text);
	return tc_filter_parse(text, out);
}

struct tc_error *tc_spans_bind_conditions(struct tc_spans *e)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(e->filters); i++) {
		const struct tc_span_end *end = &e->options.between[i];

		if (!end->condition)
			continue;
		TC_TRY(parse_condition(end, &e->filters[i]));
		TC_TRY(tc_filter_bind(e->filters[i], end->event, &e->conditions[i]));
	}
	return NULL;
}

void tc_spans_free_conditions(struct tc_spans *e)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(e->filters); i++) {
		free(e->conditions[i]);
		if (e->filters[i])
			tc_filter_free(e->filters[i]);
	}
}

static struct tc_error *unknown_event(struct tc_schema *schema, const char *name)
{
	struct tc_suggest nearest = { .wanted = name };

	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const char *system, *candidate;

		tc_schema_event_names(schema, i, &system, &candidate);
		tc_suggest_offer(&nearest, candidate);
	}
	return tc_error_hint(
		tc_suggest_hint(&nearest,
				tc_error_new(TC_EUSAGE, "the trace has no event '%s'", name)),
		"if the name is right, record it with: trace-cmd record -e %s", name);
}

static struct tc_error *unknown_field(const struct tc_event *event, const char *name)
{
	TC_AUTO_BUF list = { 0 };

	for (uint32_t i = event->nr_common; i < event->nr_fields; i++)
		tc_buf_printf(&list, "%s, ", event->fields[i].name);
	return tc_error_hint(tc_error_new(TC_EUSAGE, "%s has no field '%s'", event->name, name),
			     "its fields are %scommon_pid and common_cpu", tc_buf_str(&list));
}

static bool is_array(const struct tc_field *field)
{
	return (field->flags & (TC_FIELD_ARRAY | TC_FIELD_STRING)) == TC_FIELD_ARRAY;
}

static struct tc_error *find_field(const struct tc_event *event, const char *name,
				   const struct tc_field **out)
{
	*out = tc_event_field(event, name);
	if (!*out)
		return tc_streq(name, "common_cpu") ? NULL : unknown_field(event, name);
	if (is_array(*out))
		return tc_error_new(TC_EUSAGE, "%s.%s is an array, not a number or a text",
				    event->name, name);
	return NULL;
}

static struct tc_error *parse_end(struct tc_schema *schema, const char *text,
				  struct tc_span_end *out)
{
	const char *condition = strstr(text, CONDITION);
	TC_AUTO_FREE char *copy = condition ? strndup(text, condition - text) : strdup(text);
	TC_AUTO(tc_filter) *filter = NULL;
	TC_AUTO_STRINGS fields = { 0 };
	char *name, *dot;

	TC_TRY_ALLOC(copy);
	dot = strrchr(copy, '.');
	TC_TRY_ALLOC(!dot || tc_strings_split(&fields, dot + 1, ", "));
	if (!dot || !fields.count)
		return tc_error_new(TC_EUSAGE, "'%s' is not EVENT.field, such as sched_waking.pid",
				    text);
	if (fields.count > TC_SPAN_MAX_KEYS)
		return tc_error_new(TC_EUSAGE, "a key has at most %d fields", TC_SPAN_MAX_KEYS);
	*dot = '\0';
	name = strpbrk(copy, ":/.");
	if (name)
		*name++ = '\0';
	*out = (struct tc_span_end){ .event = tc_schema_find(schema, name ? copy : NULL,
							     name ? name : copy) };
	if (!out->event)
		return unknown_event(schema, name ? name : copy);
	for (size_t i = 0; i < fields.count; i++)
		TC_TRY(find_field(out->event, fields.items[i], &out->fields[out->nr_fields++]));
	if (!condition)
		return NULL;
	out->condition = condition + strlen(CONDITION);
	TC_TRY(parse_condition(out, &filter));
	return tc_filter_check(filter, &schema, 1, NULL);
}

static bool is_in_key(const struct tc_span_end *end, const struct tc_field *field)
{
	for (size_t i = 0; i < end->nr_fields; i++) {
		if (end->fields[i] == field)
			return true;
	}
	return false;
}

static void find_shared(struct tc_span_end ends[2], bool texts)
{
	const struct tc_event *first = ends[0].event;

	for (uint32_t i = first->nr_common; i < first->nr_fields; i++) {
		const struct tc_field *one = &first->fields[i];
		const struct tc_field *other = tc_event_field(ends[1].event, one->name);

		if (!other || one == other || is_array(one) || is_array(other) ||
		    tc_field_is_text(one) != texts || tc_field_is_text(other) != texts ||
		    is_in_key(&ends[0], one) || is_in_key(&ends[1], other) ||
		    ends->nr_shared == TC_SPAN_MAX_SHARED)
			continue;
		ends[0].shared[ends[0].nr_shared++] = one;
		ends[1].shared[ends[1].nr_shared++] = other;
	}
}

struct tc_error *tc_span_ends_parse(struct tc_schema *schema, const char *first, const char *second,
				    struct tc_span_end out[2])
{
	TC_TRY(parse_end(schema, first, &out[0]));
	TC_TRY(parse_end(schema, second, &out[1]));
	if (out[0].nr_fields != out[1].nr_fields)
		return tc_error_new(TC_EUSAGE, "the two keys have different numbers of fields");
	for (size_t i = 0; i < out->nr_fields; i++) {
		if (tc_field_is_text(out[0].fields[i]) != tc_field_is_text(out[1].fields[i]))
			return tc_error_new(TC_EUSAGE,
					    "one field is a text and the other a number");
	}
	find_shared(out, false);
	find_shared(out, true);
	return NULL;
}

struct tc_error *tc_span_ends_group(struct tc_span_end ends[2], const char *text)
{
	const char *dot = strrchr(text, '.'), *name = dot ? dot + 1 : text;

	for (struct tc_span_end *end = ends; end < ends + 2; end++) {
		const char *event = end->event->name;

		if (dot && ((size_t)(dot - text) != strlen(event) || !tc_starts_with(text, event)))
			continue;
		if (tc_event_field(end->event, name))
			return find_field(end->event, name, &end->by);
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not task, comm, name, cpu, or a field of %s or %s",
			    text, ends[0].event->name, ends[1].event->name);
}
