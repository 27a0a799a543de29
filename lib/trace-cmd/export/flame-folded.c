/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/escape.h"
#include "base/io.h"
#include "export/flame.h"

#define WRITE_SIZE (64U << 10)

struct tc_error *tc_flame_write_folded(const struct tc_result *result, int fd, const char *name)
{
	TC_AUTO_CURSOR stacks = { 0 };
	TC_AUTO_BUF out = { 0 };

	TC_TRY(tc_result_find(result, "stacks", &stacks.table));
	while (tc_table_next(&stacks)) {
		struct tc_datum stack = tc_table_get(&stacks, "stack");
		struct tc_datum before = tc_table_get(&stacks, "baseline");
		struct tc_datum file = tc_table_get(&stacks, "file");

		if (file.type != TC_DATUM_NULL) {
			tc_escape_terminal(&out, file.bytes, tc_datum_size(&file), false);
			tc_buf_putc(&out, ';');
		}
		tc_escape_terminal(&out, stack.bytes, stack.size, false);
		tc_buf_putc(&out, ' ');
		if (before.type != TC_DATUM_NULL) {
			tc_buf_udec(&out, before.unsigned_number);
			tc_buf_putc(&out, ' ');
		}
		tc_buf_udec(&out, tc_table_get(&stacks, "weight").unsigned_number);
		tc_buf_putc(&out, '\n');
		TC_TRY(tc_buf_error(&out));
		if (out.len >= WRITE_SIZE) {
			TC_TRY(tc_write_all(fd, out.data, out.len, name));
			out.len = 0;
		}
	}
	return stacks.err ? TC_TAKE(stacks.err) : tc_write_all(fd, out.data, out.len, name);
}
