/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "base/buf.h"
#include "schema/symbols.h"
#include "support/check.h"
#include "support/random.h"

#define COUNT 60000

/* In order at first and shuffled after, as with modules, and with many names for one address. */
Test(symbol_order, is_by_address_and_then_by_line_with_one_thread_or_two)
{
	struct random dice = { 1 };
	TC_AUTO_BUF text = { 0 };

	for (uint64_t i = 0; i < COUNT; i++)
		tc_buf_printf(&text, "ffffffff8%07" PRIx64 " T f%05" PRIu64 "\n",
			      i < COUNT / 2 ? i : random_next(&dice) % COUNT, i);
	for (int two_threads = 0; two_threads < 2; two_threads++) {
		struct tc_symbol before = { .name = "" }, symbol;
		struct tc_symbols symbols;
		bool ordered = true;

		cr_assert(tc_symbols_parse(&symbols, (struct tc_blob){ text.data, text.len },
					   two_threads));
		cr_assert_eq(symbols.count, COUNT);
		for (size_t i = 0; i < COUNT; i++, before = symbol) {
			tc_symbols_get(&symbols, i, &symbol);
			ordered &= symbol.address > before.address ||
				   (symbol.address == before.address && symbol.name > before.name);
		}
		cr_assert(ordered);
		tc_symbols_free(&symbols);
	}
}
