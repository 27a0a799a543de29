/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/formatter.h"

#include <inttypes.h>

#include "render/piece.h"
#include "support/check.h"
#include "support/generator.h"

Test(line, numbers_are_those_of_printf)
{
	for (int64_t step = 1, value = -20; value < INT64_C(3000000000); value += step) {
		char mine[TC_DIGITS_MAX + 1], wanted[TC_DIGITS_MAX + 1];

		*tc_put_number(mine, value) = '\0';
		snprintf(wanted, sizeof(wanted), "%" PRId64, value);
		if (!tc_streq(mine, wanted))
			cr_assert_fail("%s for %s", mine, wanted);
		step = value < 20000 ? 1 : value / 9973;
	}
}

struct fixture {
	struct generator *generator;
	struct tc_trace *trace;
	struct tc_stream *stream;
	struct tc_batch *batch;
	struct tc_formatter *formatter;
	struct tc_buf text;
};

static void close_fixture(struct fixture *f)
{
	tc_buf_free(&f->text);
	tc_formatter_free(f->formatter);
	tc_batch_free(f->batch);
	tc_stream_free(f->stream);
	tc_trace_close(f->trace);
	generator_free(f->generator);
}

#define FIXTURE __attribute__((cleanup(close_fixture))) struct fixture

static struct fixture open_fixture(const char *script)
{
	struct fixture f = { .generator = generator_new(NULL) };

	generator_run(f.generator, "%s", script);
	assert_ok(tc_trace_open_path(generator_file(f.generator, TC_FILE_FORMAT_DEFAULT), NULL,
				     &f.trace));
	assert_ok(tc_stream_new(f.trace, NULL, &f.stream));
	assert_ok(tc_stream_next(f.stream, &f.batch));
	assert_ok(tc_formatter_new(f.trace, NULL, &f.formatter));
	return f;
}

Test(formatter, a_line_is_escaped_and_a_body_is_not)
{
	FIXTURE f = open_fixture("lost 0 3\n1.5 0 7 print ip=@mark buf=\"a\\x1bb\\n\"");

	assert_ok(tc_formatter_body(f.formatter, f.batch->rows, &f.text));
	cr_expect_str_eq(tc_buf_str(&f.text), "mark: a\033b");
	f.text.len = 0;
	f.batch->rows[0].comm = "given";
	assert_ok(tc_formatter_line(f.formatter, f.batch->rows, NULL, &f.text));
	cr_expect_str_eq(tc_buf_str(&f.text), "CPU:0 [3 EVENTS DROPPED]\n"
					      "           given-7     [000]     1.500000: "
					      "print:                mark: a\\x1bb\n");
}

Test(formatter, only_its_own_exit_makes_an_entry_a_leaf)
{
	FIXTURE f = open_fixture("1.0 0 7 funcgraph_entry func=@f\n"
				 "1.1 0 7 funcgraph_exit func=@g\n"
				 "1.2 0 7 funcgraph_exit func=@f calltime=5 rettime=1505");
	const struct tc_row *rows = f.batch->rows;
	bool folded;

	assert_ok(tc_formatter_leaf(f.formatter, rows, rows + 1, &f.text, &folded));
	cr_expect(!folded);
	cr_expect_str_eq(tc_buf_str(&f.text), "             |  f() {");
	f.text.len = 0;
	assert_ok(tc_formatter_leaf(f.formatter, rows, rows + 2, &f.text, &folded));
	cr_expect(folded);
	cr_expect_str_eq(tc_buf_str(&f.text), "  1.500 us   |  f();");
}

Test(formatter, task_names_of_every_length_are_whole)
{
	FIXTURE f = open_fixture("1.0 0 7 sched_wakeup pid=9 prio=1");
	const struct tc_field *comm = tc_event_field(f.batch->rows->event, "comm");
	struct tc_row row = f.batch->rows[0];
	uint8_t data[64];

	cr_assert_leq(row.size, sizeof(data));
	row.data = memcpy(data, row.data, row.size);
	assert_ok(tc_formatter_body(f.formatter, &row, &f.text));
	if (tc_starts_with(tc_buf_str(&f.text), "comm="))
		cr_skip_test("libtraceevent's sched_switch plugin is not installed");
	for (int length = 0; length <= 16; length++) {
		char wanted[64];

		memcpy(data + comm->offset, "\x01\x80\x01-456789\x01\xff-def", comm->size);
		snprintf(wanted, sizeof(wanted), "%.*s:9 [1] CPU:000", length,
			 (char *)data + comm->offset);
		if (length < 16)
			data[comm->offset + length] = '\0';
		f.text.len = 0;
		assert_ok(tc_formatter_body(f.formatter, &row, &f.text));
		cr_expect_str_eq(tc_buf_str(&f.text), wanted);
	}
}
