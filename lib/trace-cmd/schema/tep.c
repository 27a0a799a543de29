/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/tep.h"

#include <pthread.h>

#include "base/escape.h"
#include "schema/tep-format.h"

/* A bit of tep_event.flags that libtraceevent does not use. */
#define SHOWS_ONLY_FIELDS 0x40000000

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void tc_tep_lock(void)
{
	pthread_mutex_lock(&lock);
}

void tc_tep_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static char *resolve_symbol(void *schema, unsigned long long *address, char **module)
{
	struct tc_symbol symbol;

	if (!tc_schema_symbol(schema, *address, &symbol))
		return NULL;
	*address = symbol.address;
	*module = symbol.module ?
			  (char *)tc_schema_intern(schema, symbol.module, symbol.module_length) :
			  NULL;
	return (char *)tc_schema_intern(schema, symbol.name, symbol.name_length);
}

/* The sizes come from the layout, since the trace's own header_page is not to be trusted. */
static struct tc_error *describe_pages(struct tep_handle *tep, const struct tc_layout *layout)
{
	uint32_t header = tc_layout_page_header(layout);
	TC_AUTO_FREE char *text =
		tc_format("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			  "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
			  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			  "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
			  layout->long_size, header, layout->page_size - header);

	TC_TRY_ALLOC(text);
	tc_tep_lock();
	tep_parse_header_page(tep, text, layout->old_records ? 0 : strlen(text), layout->long_size);
	tc_tep_unlock();
	return NULL;
}

struct tc_error *tc_tep_new(struct tc_schema *schema, struct tep_handle **out)
{
	const struct tc_layout *layout = tc_schema_layout(schema);
	TC_AUTO(tep_handle) *tep = tep_alloc();

	TC_TRY_ALLOC(tep);
	tep_set_file_bigendian(tep, layout->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(tep, TC_HOST_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, layout->long_size);
	tep_set_page_size(tep, layout->page_size);
	TC_TRY(describe_pages(tep, layout));
	TC_TRY_ALLOC(tep_set_function_resolver(tep, resolve_symbol, schema) == 0);
	*out = TC_TAKE(tep);
	return NULL;
}

static bool has_number(const struct tc_event *event, const char *name)
{
	const struct tc_field *field = tc_event_field(event, name);

	return field && field - event->fields >= event->nr_common &&
	       !(field->flags & TC_FIELD_ARRAY) && (field->size == 4 || field->size == 8);
}

/* It finds the id of every record by one event's common_type, and has its own code for bprint. */
static bool has_expected_fields(const struct tc_event *event)
{
	const struct tc_field *first = event->fields, *last = first + event->nr_fields - 1;

	if (!tc_streq(first->name, "common_type") || first->offset || first->size > 2 ||
	    first->flags & TC_FIELD_ARRAY)
		return false;
	return !tc_streq(event->system, "ftrace") || !tc_streq(event->name, "bprint") ||
	       (has_number(event, "ip") && has_number(event, "fmt") && tc_streq(last->name, "buf"));
}

static struct tc_error *parse_event(struct tep_handle *tep, const struct tc_event *event,
				    struct tep_event **out)
{
	const struct tc_layout layout = { .big_endian = tep_is_file_bigendian(tep),
					  .long_size = tep_get_long_size(tep) };
	TC_AUTO_BUF text = { 0 };
	enum tep_errno failure;
	bool is_whole;

	if (!has_expected_fields(event))
		return tc_error_new(TC_EFORMAT, "%s:%s lacks fields that libtraceevent relies on",
				    event->system, event->name);
	is_whole = tc_tep_format(event, &layout, &text);
	TC_TRY(tc_buf_error(&text));
	tc_tep_lock();
	failure = tep_parse_format(tep, out, text.data, text.len, event->system);
	/* An event whose print format fails is still added, to show its fields. */
	*out = tep_find_event(tep, event->id);
	tc_tep_unlock();
	if (!*out)
		return tc_error_new(failure == TEP_ERRNO__MEM_ALLOC_FAILED ? TC_ENOMEM : TC_EFORMAT,
				    "libtraceevent refuses the format of %s:%s", event->system,
				    event->name);
	if (!is_whole)
		(*out)->flags |= SHOWS_ONLY_FIELDS;
	return NULL;
}

struct tc_error *tc_tep_add_event(struct tep_handle *tep, const struct tc_event *event,
				  struct tep_event **out)
{
	struct tep_event *added = tep_get_events_count(tep) ? tep_find_event(tep, event->id) : NULL;

	if (!added)
		TC_TRY(parse_event(tep, event, &added));
	if (out)
		*out = added;
	return NULL;
}

bool tc_tep_can_print(const struct tep_event *event)
{
	return !(event->flags & (TEP_EVENT_FL_FAILED | SHOWS_ONLY_FIELDS));
}

static struct tc_error *fill_events(struct tep_handle *tep, struct tc_schema *schema)
{
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const struct tc_event *event = tc_schema_event_at(schema, i);
		struct tc_error *err = event ? tc_tep_add_event(tep, event, NULL) : NULL;

		if (err && err->code == TC_ENOMEM)
			return err;
		tc_error_free(err);
	}
	return NULL;
}

static struct tc_error *fill_symbols(struct tep_handle *tep, struct tc_schema *schema)
{
	TC_AUTO_BUF name = { 0 };
	TC_AUTO_BUF module = { 0 };

	for (size_t i = 0; i < tc_schema_nr_symbols(schema); i++) {
		struct tc_symbol symbol;

		tc_schema_symbol_at(schema, i, &symbol);
		name.len = module.len = 0;
		tc_buf_add(&name, symbol.name, symbol.name_length);
		tc_buf_add(&module, symbol.module, symbol.module_length);
		TC_TRY_ALLOC(tep_register_function(tep, (char *)tc_buf_str(&name), symbol.address,
						   symbol.module ? (char *)tc_buf_str(&module) :
								   NULL) == 0);
	}
	tep_reset_function_resolver(tep);
	return NULL;
}

/* It takes the text as the kernel's file has it, and drops a final "\n" without a look at the size.
 */
static struct tc_error *fill_printk(struct tep_handle *tep, struct tc_schema *schema)
{
	TC_AUTO_BUF quoted = { 0 };
	size_t count;
	const struct tc_text_entry *entries = tc_schema_printks(schema, &count);

	for (size_t i = 0; i < count; i++) {
		quoted.len = 0;
		tc_buf_putc(&quoted, '"');
		tc_escape_printk(&quoted, entries[i].text);
		tc_buf_puts(&quoted, quoted.len < 3 ? "\\n\"" : "\"");
		tc_buf_str(&quoted);
		TC_TRY(tc_buf_error(&quoted));
		TC_TRY_ALLOC(tep_register_print_string(tep, quoted.data, entries[i].key) == 0);
	}
	return NULL;
}

static struct tc_error *fill_tasks(struct tep_handle *tep, struct tc_schema *schema)
{
	size_t count;
	const struct tc_text_entry *entries = tc_schema_tasks(schema, &count);

	for (size_t i = 0; i < count; i++) {
		/* It fails for a pid that it has already, which does no harm. */
		tep_register_comm(tep, entries[i].text, (int)entries[i].key);
	}
	return NULL;
}

struct tc_error *tc_tep_fill(struct tep_handle *tep, struct tc_schema *schema,
			     unsigned int contents)
{
	if (contents & TC_TEP_EVENTS)
		TC_TRY(fill_events(tep, schema));
	if (contents & TC_TEP_SYMBOLS)
		TC_TRY(fill_symbols(tep, schema));
	if (contents & TC_TEP_PRINTK)
		TC_TRY(fill_printk(tep, schema));
	return contents & TC_TEP_TASKS ? fill_tasks(tep, schema) : NULL;
}
