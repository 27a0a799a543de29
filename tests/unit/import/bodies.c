/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whatever fields are inferred, an event's format must print its bodies as they were. */
#include "dat/file.h"
#include "import/import.h"
#include "import/text/scan.h"
#include "render/printer.h"
#include "ring/page.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/random.h"

#define NR_TYPES 1500
#define BODIES_PER_TYPE 3
#define PICK(random, choices) (choices)[random_below(random, TC_ARRAY_SIZE(choices))]

TestSuite(bodies, .init = folder_enter, .fini = folder_leave);

static const char *const labels[] = {
	" a=", " a=", ",b=", ", text=",	     " (c=", " [d=", "; e=",	" f=\"",
	" 9=", "g==", " ",   " common_pid=", " %s ", "\\",   " prefix="
};
static const char *const values[] = {
	"0",
	"7",
	"-7",
	"-0",
	"007",
	"123",
	"-012",
	"0x0",
	"0x1f",
	"0x1F",
	"0x001",
	"0xaB",
	"0x",
	"00001234",
	"12345678",
	"deadbeef",
	"5ms",
	"5 [ns]",
	"6 [ns]",
	"9%",
	"1.5",
	"x y",
	"",
	"3)",
	"x]",
	"q\"",
	"(1)",
	"-",
	"1 2",
	"\xc3\xa9",
	"4\\",
	"-9223372036854775808",
	"18446744073709551615",
	"18446744073709551616",
	"0x10000000000000000",
};

/* The bodies of one type mostly share their shape, and often their values. */
static void add_body(struct tc_strings *bodies, struct random shape, struct random *noise)
{
	TC_AUTO_BUF body = { 0 };
	struct tc_blob text;

	for (uint64_t left = 1 + random_below(&shape, 4); left; left--) {
		const char *label = PICK(&shape, labels), *value = PICK(&shape, values);

		tc_buf_puts(&body, random_below(noise, 20) ? label : PICK(noise, labels));
		tc_buf_puts(&body, random_below(noise, 3) ? value : PICK(noise, values));
	}
	text = tc_text_trim(tc_text_of(tc_buf_str(&body)));
	cr_assert(tc_strings_add_n(bodies, text.data, text.size));
}

static void write_text(struct tc_strings *bodies)
{
	TC_AUTO_FCLOSE FILE *file = fopen("text", "w");
	struct random random = { 1 };

	cr_assert_not_null(file);
	for (int type = 0; type < NR_TYPES; type++) {
		struct random shape = { random_next(&random) };

		for (int i = 0; i < BODIES_PER_TYPE; i++) {
			add_body(bodies, shape, &random);
			fprintf(file, "sh-1 [000] 1.0: e%d: %s\n", type,
				bodies->items[bodies->count - 1]);
		}
	}
}

static void check_record(struct tc_schema *schema, const struct tc_record *record, const char *body)
{
	const struct tc_event *event =
		tc_schema_event(schema, tc_load16(record->data, TC_HOST_BIG_ENDIAN));
	TC_AUTO(tc_print_context) *context = NULL;
	TC_AUTO(tc_printer) *printer = NULL;
	TC_AUTO_BUF text = { 0 };

	cr_assert_not_null(event, "%s", body);
	assert_ok(tc_print_context_new(schema, &context));
	assert_ok(tc_printer_compile(schema, event, &printer));
	cr_assert_null(tc_printer_run(printer, context, record->data, record->size, &text));
	cr_assert_str_eq(tc_buf_str(&text), body, "'%s' became '%s'", body, text.data);
}

Test(bodies, come_back)
{
	const struct tc_import_options options = { .writer.format = TC_FILE_FORMAT_DEFAULT };
	TC_AUTO_STRINGS bodies = { 0 };
	TC_AUTO(tc_file) *file = NULL;
	struct tc_import_result result;
	const struct tc_layout *layout;
	size_t count = 0;

	write_text(&bodies);
	assert_ok(tc_import("text", "out", &options, &result));
	cr_assert_eq(result.event_types, NR_TYPES);
	assert_ok(tc_file_open("out", NULL, &file));
	layout = &tc_file_meta(file)->layout;
	for (size_t i = 0; i < tc_file_nr_chunks(file, 0, 0); i++) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		assert_ok(tc_file_load_chunk(file, 0, 0, i, &chunk));
		for (size_t at = 0; at < chunk->size; at += layout->page_size) {
			struct tc_record record;
			struct tc_page page;

			tc_page_open(&page, layout, chunk->data + at);
			while (tc_page_next(&page, &record) && count < bodies.count)
				check_record(tc_file_schema(file), &record, bodies.items[count++]);
		}
	}
	cr_assert_eq(count, bodies.count);
}
