/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Formats and the tables beside them, through our printer and through the gate to libtraceevent.
 * An input is a byte that picks the layout, a format file, a NUL, a text that serves as kallsyms,
 * printk formats, task names and modules, a NUL, and a record (which is also tried as BTF).
 */
#include <sanitizer/lsan_interface.h>

#include "render/arguments.h"
#include "render/printer.h"
#include "schema/syscalls.h"
#include "schema/tep.h"
#include "schema/text.h"

/* A build without the sanitizer has neither. */
#pragma weak __lsan_disable
#pragma weak __lsan_enable

/* libtraceevent gets records as `report` hands them over: followed by zeros. */
#define MAX_RECORD_SIZE (64U << 10)
#define PADDING (192U << 10)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A copy of exactly its size, so that the sanitizer sees any read beyond it. */
static struct tc_blob copy(struct tc_scan text)
{
	size_t size = tc_scan_left(text);

	return (struct tc_blob){ memcpy(malloc(size), text.at, size), size };
}

static struct tc_blob get_part(void *tables, enum tc_part part TC_UNUSED,
			       struct tc_observer *observer TC_UNUSED)
{
	return *(struct tc_blob *)tables;
}

static void run_printer(struct tc_schema *schema, const struct tc_event *event,
			struct tc_blob record)
{
	TC_AUTO(tc_print_context) *context = NULL;
	TC_AUTO(tc_printer) *printer = NULL;
	TC_AUTO_BUF out = { 0 };

	if (tc_print_context_new(schema, &context))
		abort();
	tc_error_free(tc_printer_compile(schema, event, &printer));
	if (printer && tc_printer_run(printer, context, record.data, record.size, &out) && out.len)
		abort();
	tc_print_fields(context, event, record.data, record.size, &out);
}

static void run_libtraceevent(struct tc_schema *schema, const struct tc_event *event,
			      struct tc_blob record)
{
	static uint8_t padded[MAX_RECORD_SIZE + PADDING];
	struct tep_record wrapped = { .data = padded, .size = (int)record.size };
	TC_AUTO(tep_handle) *tep = NULL;
	struct tep_event *parsed = NULL;
	struct trace_seq text;

	if (tc_tep_new(schema, &tep))
		abort();
	tc_error_free(tc_tep_fill(tep, schema, TC_TEP_ALL));
	tc_error_free(tc_tep_add_event(tep, event, &parsed));
	memcpy(padded, record.data, record.size);
	tc_store16(padded, event->id, tc_layout_swap(tc_schema_layout(schema)));
	if (parsed && tc_event_record_is_whole(event, padded, record.size)) {
		trace_seq_init(&text);
		tep_print_event(tep, &text, &wrapped, "%s", TEP_PRINT_INFO);
		tep_print_fields(&text, padded, wrapped.size, parsed);
		trace_seq_destroy(&text);
	}
	memset(padded, 0, TC_MAX(record.size, 2));
}

static void run_btf(struct tc_blob bytes)
{
	static const uint64_t values[] = { 1, UINT64_MAX, 3 };
	TC_AUTO(tc_btf) *btf = NULL;
	TC_AUTO_BUF out = { 0 };
	uint32_t function;

	tc_error_free(tc_btf_new(bytes, &btf));
	function = tc_btf_function(btf, "f", 1);
	tc_btf_print_arguments(btf, function, values, TC_ARRAY_SIZE(values), &out);
	if (function)
		tc_btf_print_parameters(btf, function, &out);
}

static void run(struct tc_schema *schema, struct tc_blob tables, struct tc_blob record)
{
	const struct tc_event *event = tc_schema_event_at(schema, 0);
	struct tc_schema *moved;

	run_btf(record);
	tc_schema_arch(schema, NULL);
	tc_error_free(tc_schema_event_error(schema, 0));
	tc_error_free(tc_schema_relocate(schema, tables, &moved));
	if (!event)
		return;
	run_printer(moved, event, record);
	/* It leaks when it fails to parse a format, which is not ours to mend. */
	if (__lsan_disable)
		__lsan_disable();
	run_libtraceevent(schema, event, record);
	if (__lsan_enable)
		__lsan_enable();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tc_scan rest = tc_scan_of((struct tc_blob){ data, TC_MIN(size, MAX_RECORD_SIZE) });
	uint8_t choice = size ? *rest.at++ : 0;
	struct tc_format_text format = { choice & 4 ? "ftrace" : "test",
					 copy(tc_scan_until(&rest, '\0')) };
	struct tc_blob tables = copy(tc_scan_until(&rest, '\0')), record = copy(rest);
	const struct tc_schema_source source = {
		.layout = { .big_endian = choice & 1,
			    .long_size = choice & 2 ? 4 : 8,
			    .page_size = 4096 },
		.formats = &format,
		.nr_formats = 1,
		.part = get_part,
		.context = &tables,
	};
	struct tc_schema *schema;

	if (tc_schema_new(&source, &schema))
		abort();
	run(schema, tables, record);
	tc_schema_free(schema);
	free((void *)format.text.data);
	free((void *)tables.data);
	free((void *)record.data);
	return 0;
}
