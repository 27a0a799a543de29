/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "analyze/legacy/hist.h"
#include "base/escape.h"
#include "base/map.h"

#define NAME_WIDTH 32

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
	struct tc_schema *schema;
	const struct tc_event *events[NR_EVENTS];
	/* `allocated` is NULL for an event that frees. */
	struct fields {
		const struct tc_field *site, *pointer, *allocated, *requested;
	} fields[NR_EVENTS];
	size_t nr_events;
	struct tc_intern names;
	struct tc_map sites, callers, blocks; /* by call site, by name and by pointer */
};

static void mem_free(struct mem *m)
{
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

static struct tc_error *caller_at(struct mem *m, uint64_t site, struct caller **out)
{
	struct tc_symbol symbol;
	char number[24];

	*out = tc_map_get(&m->sites, site);
	if (*out)
		return NULL;
	if (tc_schema_symbol(m->schema, site, &symbol))
		TC_TRY(caller_named(m, symbol.name, symbol.name_length, out));
	else
		TC_TRY(caller_named(m, number, snprintf(number, sizeof(number), "0x%" PRIx64, site),
				    out));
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
		return caller_at(m, tc_field_number(site, row->data, row->size), out);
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

static struct tc_error *add_rows(void *context, const struct tc_row *rows, size_t count)
{
	struct mem *m = context;

	for (const struct tc_row *row = rows; row < rows + count; row++) {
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

static struct tc_error *print(const struct mem *m, struct tc_buf *out)
{
	TC_AUTO_FREE struct caller *callers = calloc(m->callers.count + 1, sizeof(*callers));
	size_t count = 0;

	TC_TRY_ALLOC(callers);
	tc_map_for_each (entry, &m->callers)
		callers[count++] = *(struct caller *)entry->value;
	qsort(callers, count, sizeof(*callers), by_waste);
	tc_buf_puts(out, "                Function            \tWaste\tAlloc\treq\t\t"
			 "TotAlloc     TotReq\t\tMaxAlloc     MaxReq\tMaxWaste\n"
			 "                --------            \t-----\t-----\t---\t\t"
			 "--------     ------\t\t--------     ------\t--------\n");
	for (const struct caller *c = callers; c < callers + count; c++) {
		tc_buf_fill(out, ' ', NAME_WIDTH - TC_MIN(strlen(c->name), NAME_WIDTH));
		tc_escape_terminal(out, c->name, strlen(c->name), false);
		tc_buf_printf(out, "\t%" PRId64 "\t%" PRIu64 "\t%" PRIu64, waste(c),
			      c->now.allocated, c->now.requested);
		tc_buf_printf(out, "\t\t%8" PRIu64 "   %8" PRIu64, c->total.allocated,
			      c->total.requested);
		tc_buf_printf(out, "\t\t%8" PRIu64 "   %8" PRIu64, c->peak.allocated,
			      c->peak.requested);
		tc_buf_printf(out, "\t%" PRId64 "\n",
			      (int64_t)(c->peak.allocated - c->peak.requested));
	}
	return tc_buf_error(out);
}

struct tc_error *tc_mem(struct tc_trace *trace, const struct tc_selection *selection, bool *found,
			struct tc_buf *out)
{
	__attribute__((cleanup(mem_free))) struct mem m = { .schema = trace->sources[0].schema };
	struct tc_stream_options options = { .selection = selection, .events = m.events };
	TC_AUTO(tc_stream) *stream = NULL;

	for (size_t i = 0; i < NR_EVENTS; i++) {
		const struct tc_event *event = tc_schema_find(m.schema, NULL, event_names[i]);

		if (!event)
			continue;
		m.fields[m.nr_events] = (struct fields){
			tc_event_field(event, "call_site"),
			tc_event_field(event, "ptr"),
			tc_event_field(event, "bytes_alloc"),
			tc_event_field(event, "bytes_req"),
		};
		m.events[m.nr_events++] = event;
	}
	options.nr_events = m.nr_events;
	TC_TRY(tc_stream_new(trace, &options, &stream));
	TC_TRY(tc_stream_drain(stream, add_rows, &m));
	*found = m.callers.count;
	return print(&m, out);
}
