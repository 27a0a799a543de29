/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/lines.h"

#include "base/endian.h"
#include "support/check.h"

#define BLOCK_SIZE 65536

/* Checks the lines that are not blank, each followed by a bar, and the number of the last. */
static void check_lines(struct tc_buf *bytes, const char *wanted, uint64_t last)
{
	const struct tc_input input = { .fd = -1,
					.memory = (uint8_t *)bytes->data,
					.size = bytes->len };
	TC_AUTO(tc_lines) *lines = NULL;
	TC_AUTO_BUF got = { 0 };
	struct tc_line line;
	uint64_t number = 0;

	assert_ok(tc_lines_open(&input, &lines));
	do {
		assert_ok(tc_lines_next(lines, &line));
		number = line.text ? line.number : number;
		if (line.length)
			tc_buf_printf(&got, "%s|", line.text);
	} while (line.text);
	cr_assert_str_eq(tc_buf_str(&got), wanted);
	cr_assert_eq(number, last);
}

Test(lines, endings_and_escapes_may_straddle_blocks)
{
	static const char text[] = "a\033[1;31mb\033[m \r\r\nc\0d\n\r\ne\rf";

	for (size_t before = BLOCK_SIZE - sizeof(text); before <= BLOCK_SIZE; before++) {
		TC_AUTO_BUF bytes = { 0 };

		tc_buf_fill(&bytes, '\n', before);
		tc_buf_add(&bytes, text, sizeof(text) - 1);
		check_lines(&bytes, "ab|cd|e|f|", before + 5);
	}
}

Test(lines, surrogates_may_straddle_blocks)
{
	static const uint16_t text[] = { 0xe9, 0xd83d, 0xde00, 0xdc00, '\r', '\n', 'z' };

	for (size_t i = 0; i < 2 * TC_ARRAY_SIZE(text); i++) {
		size_t before = BLOCK_SIZE / 2 - i / 2;
		TC_AUTO_BUF bytes = { 0 };

		for (size_t n = 0; n < before + TC_ARRAY_SIZE(text); n++)
			tc_buf_number(&bytes, 2, n < before ? '\n' : text[n - before], i % 2);
		check_lines(&bytes, "\xc3\xa9\xf0\x9f\x98\x80\xef\xbf\xbd|z|", before + 2);
	}
}

/* A log that was being written when its machine crashed may start or end so. */
Test(lines, a_run_of_zeros_is_no_encoding)
{
	TC_AUTO_BUF bytes = { 0 };

	tc_buf_fill(&bytes, '\0', 2 * BLOCK_SIZE);
	tc_buf_puts(&bytes, "text\n");
	tc_buf_fill(&bytes, '\0', 100);
	check_lines(&bytes, "text|", 1);
}
