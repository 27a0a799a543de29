/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/ticks.h"

#include "schema/lexer.h"

struct tc_error *tc_spell_out_ticks(struct tc_buf *format, uint64_t tick)
{
	static const char function[] = "jiffies_to_msecs(";
	const char *from = tc_buf_str(format), *call = strstr(from, function);
	const char *end = from + format->len;
	TC_AUTO_BUF edited = { 0 };
	long hz;

	if (!call || !tick || tick > TC_NSEC_PER_SEC)
		return tc_buf_error(format);
	hz = (long)((TC_NSEC_PER_SEC + tick / 2) / tick);
	for (; call; call = strstr(from, function)) {
		const char *argument = call + strlen(function) - 1;
		struct tc_lexer lexer = { .rest = { argument, end } };

		tc_lexer_advance(&lexer);
		tc_lexer_skip_group(&lexer);
		tc_buf_add(&edited, from, call - from);
		for (from = lexer.text.at; tc_is_blank(from[-1]);)
			from--;
		tc_buf_printf(&edited, "(((%.*s * 1000ULL) + %ld) / %ld)", (int)(from - argument),
			      argument, hz - 1, hz);
	}
	tc_buf_add(&edited, from, end - from);
	format->len = 0;
	tc_buf_add(format, edited.data, edited.len);
	return tc_error_first(tc_buf_error(&edited), tc_buf_error(format));
}
