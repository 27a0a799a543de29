/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/legacy/hist.h"

static const char *const event_names[] = {
	"kmalloc", "kmalloc_node",    "kmem_cache_alloc", "kmem_cache_alloc_node",
	"kfree",   "kmem_cache_free",
};
#define NR_EVENTS TC_ARRAY_SIZE(event_names)

struct amount {
	uint64_t allocated, requested;
};

struct caller {
	const char *name;
	struct amount now, total, peak;
};

/* An allocation that has not been freed. */
struct block {
	struct caller *caller;
	struct amount size;
};

struct mem {
	struct tc_analysis base;
	const struct tc_event *events[NR_EVENTS];
	/* `allocated` is NULL for an event that frees. */
	struct fields {
		const struct tc_field *site, *pointer, *allocated, *requested;
	} fields[NR_EVENTS];
	size_t nr_events;
	struct tc_intern names;
	struct tc_buf text;
	struct tc_map sites, callers, blocks; /* by call site, by name and by pointer */
};

static void clear(struct tc_analysis *analysis)
{
	struct mem *m = (struct mem *)analysis;

	tc_buf_free(&m->text);
	tc_intern_free(&m->names);
	tc_map_free(&m->sites, NULL);
	tc_map_free(&m->callers, free);
	tc_map_free(&m->blocks, free);
}

static int64_t waste(const struct caller *caller)
{
	return (int64_t)(caller->now.allocated - caller->now.requested);
}

static struct tc_error *caller_named(struct mem *m, const char *text, size_t length,
				     struct caller **out)
{
	const char *name = tc_intern(&m->names, text, length);
	TC_AUTO_FREE struct caller *caller = NULL;

	TC_TRY_ALLOC(name);
	*out = tc_map_get(&m->callers, (uintptr_t)name);
	if (*out)
		return NULL;
	caller = calloc(1, sizeof(*caller));
	TC_TRY_ALLOC(caller && tc_map_put(&m->callers, (uintptr_t)name, caller));
	caller->name = name;
	*out = TC_TAKE(caller);
	return NULL;
}

static struct tc_error *caller_at(struct mem *m, const struct tc_row *row, uint64_t site,
				  struct caller **out)
{
	struct tc_frame_scope scope = tc_row_scope(m->base.trace, row);
	struct tc_buf *text = &m->text;

	*out = tc_map_get(&m->sites, site);
	if (*out)
		return NULL;
	text->len = 0;
	tc_frame_put_name(&scope, (struct tc_frame){ .address = site }, text);
	TC_TRY(tc_buf_error(text));
	TC_TRY(caller_named(m, text->data, text->len, out));
	TC_TRY_ALLOC(tc_map_put(&m->sites, site, *out));
	return NULL;
}

/* In a trace that was imported from text, the site is "NAME+OFFSET" and the pointer may be text. */
static bool is_text(const struct tc_field *field)
{
	return field && (field->flags & TC_FIELD_STRING);
}

static struct tc_error *find_caller(struct mem *m, const struct tc_field *site,
				    const struct tc_row *row, struct caller **out)
{
	struct tc_blob text;
	const char *plus;

	if (!is_text(site))
		return caller_at(m, row, tc_field_number(site, row->data, row->size), out);
	text = tc_field_string(site, row->data, row->size);
	plus = memchr(text.data, '+', text.size);
	return caller_named(m, text.data,
			    plus ? (size_t)(plus - (const char *)text.data) : text.size, out);
}

static uint64_t pointer_of(const struct tc_field *field, const struct tc_row *row)
{
	char digits[24] = "";
	struct tc_blob text;

	if (!is_text(field))
		return tc_field_number(field, row->data, row->size);
	text = tc_field_string(field, row->data, row->size);
	memcpy(digits, text.data, TC_MIN(text.size, sizeof(digits) - 1));
	return strtoull(digits, NULL, 16);
}

static void charge(const struct block *block)
{
	struct caller *caller = block->caller;

	caller->now.allocated += block->size.allocated;
	caller->now.requested += block->size.requested;
	caller->total.allocated += block->size.allocated;
	caller->total.requested += block->size.requested;
	caller->peak.allocated = TC_MAX(caller->peak.allocated, caller->now.allocated);
	caller->peak.requested = TC_MAX(caller->peak.requested, caller->now.requested);
}

static struct tc_error *add_row(struct mem *m, const struct fields *f, const struct tc_row *row)
{
	uint64_t pointer = pointer_of(f->pointer, row);
	/* An address that is handed out again was freed, even if no event said so. */
	TC_AUTO_FREE struct block *block = tc_map_remove(&m->blocks, pointer);

	if (block) {
		block->caller->now.allocated -= block->size.allocated;
		block->caller->now.requested -= block->size.requested;
	}
	if (!f->allocated || !pointer)
		return NULL;
	if (!block)
		block = malloc(sizeof(*block));
	TC_TRY_ALLOC(block);
	block->size.allocated = tc_field_number(f->allocated, row->data, row->size);
	block->size.requested = tc_field_number(f->requested, row->data, row->size);
	TC_TRY(find_caller(m, f->site, row, &block->caller));
	TC_TRY_ALLOC(tc_map_put(&m->blocks, pointer, block));
	charge(TC_TAKE(block));
	return NULL;
}

static struct tc_error *feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	struct mem *m = (struct mem *)analysis;

	for (const struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows; row++) {
		for (size_t i = 0; i < m->nr_events; i++) {
			if (row->event == m->events[i])
				TC_TRY(add_row(m, &m->fields[i], row));
		}
	}
	return NULL;
}

static int by_waste(const void *a, const void *b)
{
	const struct caller *x = a, *y = b;

	if (waste(x) != waste(y))
		return waste(x) > waste(y) ? -1 : 1;
	return strcmp(x->name, y->name);
}

static struct tc_error *fill_functions(void *owner, struct tc_table_cursor *cursor)
{
	const struct mem *m = owner;
	TC_AUTO_FREE struct caller *callers = calloc(m->callers.count + 1, sizeof(*callers));
	size_t count = 0;

	TC_TRY_ALLOC(callers);
	tc_map_for_each (entry, &m->callers)
		callers[count++] = *(struct caller *)entry->value;
	qsort(callers, count, sizeof(*callers), by_waste);
	for (const struct caller *c = callers; c < callers + count; c++)
		TC_TRY(TC_TABLE_ADD(
			cursor, tc_datum_name(c->name), tc_datum_int(waste(c)),
			tc_datum_uint(c->now.allocated), tc_datum_uint(c->now.requested),
			tc_datum_uint(c->total.allocated), tc_datum_uint(c->total.requested),
			tc_datum_uint(c->peak.allocated), tc_datum_uint(c->peak.requested),
			tc_datum_int((int64_t)(c->peak.allocated - c->peak.requested))));
	return NULL;
}

static const struct tc_column columns[] = {
	TC_TEXT("function"),
	{ "waste", TC_DATUM_INT, .unit = TC_UNIT_BYTES },
	TC_UINT("allocated", BYTES),
	TC_UINT("requested", BYTES),
	TC_UINT("total_allocated", BYTES),
	TC_UINT("total_requested", BYTES),
	TC_UINT("peak_allocated", BYTES),
	TC_UINT("peak_requested", BYTES),
	{ "peak_waste", TC_DATUM_INT, .unit = TC_UNIT_BYTES },
};

static const struct tc_table *const tables[] = {
	&(const struct tc_table){ "functions", TC_COLUMNS(columns), .fill = fill_functions },
	NULL,
};

static struct tc_error *result(struct tc_analysis *analysis, struct tc_result *out)
{
	return tc_result_add(out, tables[0], analysis, 0);
}

static struct tc_error *start(struct tc_analysis *analysis, const void *options TC_UNUSED)
{
	struct mem *m = (struct mem *)analysis;

	for (size_t i = 0; i < NR_EVENTS; i++) {
		const struct tc_event *event =
			tc_schema_find(analysis->trace->sources[0].schema, NULL, event_names[i]);

		if (!event)
			continue;
		m->fields[m->nr_events] = (struct fields){
			tc_event_field(event, "call_site"),
			tc_event_field(event, "ptr"),
			tc_event_field(event, "bytes_alloc"),
			tc_event_field(event, "bytes_req"),
		};
		m->events[m->nr_events++] = event;
	}
	analysis->stream.events = m->events;
	analysis->stream.nr_events = m->nr_events;
	return NULL;
}

const struct tc_analysis_type tc_mem_analysis = {
	.name = "mem",
	.size = sizeof(struct mem),
	.tables = tables,
	.start = start,
	.feed = feed,
	.result = result,
	.clear = clear,
};
