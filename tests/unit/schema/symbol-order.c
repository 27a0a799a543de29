/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "base/buf.h"
#include "schema/symbols.h"
#include "support/check.h"
#include "support/random.h"

#define COUNT 60000

/* In order at first and shuffled after, as with modules, and with many names for one address. */
static void make_text(struct tc_buf *text, uint64_t seed)
{
	struct random dice = { seed };

	text->len = 0;
	for (uint64_t i = 0; i < COUNT; i++)
		tc_buf_printf(text, "ffffffff8%07" PRIx64 " T f%05" PRIu64 "\n",
			      i < COUNT / 2 ? i : random_next(&dice) % COUNT, i);
}

static void show(struct tc_symbol_reader *reader, const struct tc_buf *text, size_t steps)
{
	for (size_t step = 1; step <= steps; step++)
		reader->observer.see(&reader->observer,
				     (struct tc_blob){ text->data, text->len * step / steps });
}

static void assert_finished_in_order(struct tc_symbol_reader *reader, const struct tc_buf *text)
{
	struct tc_symbol before = { .name = "" }, symbol;
	struct tc_symbols symbols;
	bool right = true;

	cr_assert(tc_symbol_reader_finish(reader, (struct tc_blob){ text->data, text->len },
					  &symbols));
	cr_assert_eq(symbols.count, COUNT);
	for (size_t i = 0; i < COUNT; i++, before = symbol) {
		tc_symbols_get(&symbols, i, &symbol);
		right &= symbol.address == strtoull(symbol.name - 19, NULL, 16);
		right &= symbol.address > before.address ||
			 (symbol.address == before.address && symbol.name > before.name);
	}
	cr_assert(right);
	tc_symbols_free(&symbols);
}

Test(symbol_order, is_by_address_and_then_by_line_however_the_text_arrives)
{
	TC_AUTO_BUF text = { 0 };
	struct tc_symbol_reader reader;

	make_text(&text, 1);
	for (int two_threads = 0; two_threads < 2; two_threads++) {
		for (size_t steps = 0; steps < 22; steps += 7) {
			tc_symbol_reader_start(&reader, two_threads);
			show(&reader, &text, steps);
			assert_finished_in_order(&reader, &text);
		}
	}
}

Test(symbol_order, forgets_a_text_that_was_taken_back)
{
	TC_AUTO_BUF text = { 0 };
	struct tc_symbol_reader reader;
	struct tc_symbols symbols;

	make_text(&text, 1);
	tc_symbol_reader_start(&reader, true);
	show(&reader, &text, 7);
	reader.observer.see(&reader.observer, (struct tc_blob){ text.data, 0 });
	make_text(&text, 2);
	assert_finished_in_order(&reader, &text);

	tc_symbol_reader_start(&reader, true);
	show(&reader, &text, 7);
	cr_assert(tc_symbol_reader_finish(&reader, (struct tc_blob){ "", 0 }, &symbols));
	cr_assert_eq(symbols.count, 0);
	tc_symbols_free(&symbols);
}
