/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/scan.h"

#include "base/digits.h"

bool tc_take_dec(const char **at, uint64_t *value)
{
	const char *p = *at;
	uint64_t v = 0;

	if (!tc_is_digit(*p))
		return false;
	for (; tc_is_digit(*p); p++) {
		if (TC_LIKELY(v < UINT64_MAX / 10))
			v = v * 10 + (uint64_t)(*p - '0');
		else if (__builtin_mul_overflow(v, 10, &v) ||
			 __builtin_add_overflow(v, *p - '0', &v))
			return false;
	}
	*at = p;
	*value = v;
	return true;
}

bool tc_take_signed(const char **at, int64_t *value)
{
	const char *p = *at;
	bool negative = tc_take_char(&p, '-');
	uint64_t v;

	if (!tc_take_dec(&p, &v) || v > (uint64_t)INT64_MAX + negative)
		return false;
	*at = p;
	*value = (int64_t)(negative ? -v : v);
	return true;
}

bool tc_take_hex(const char **at, uint64_t *value)
{
	const char *p = *at;
	uint64_t v = 0;

	tc_take_literal(&p, "0x");
	if (tc_hex_value(*p) < 0)
		return false;
	for (int digit; (digit = tc_hex_value(*p)) >= 0; p++) {
		if (v >> 60)
			return false;
		v = v << 4 | (unsigned int)digit;
	}
	*at = p;
	*value = v;
	return true;
}

bool tc_take_octal(const char **at, uint64_t *value)
{
	size_t length = strspn(*at, "01234567");

	if (!length || length > 64 / 3)
		return false;
	for (*value = 0; length--; ++*at)
		*value = *value * 8 + (uint64_t)(**at - '0');
	return true;
}

bool tc_take_dumped(const char **at, uint64_t *value)
{
	const char *p = *at;
	uint64_t v;
	int64_t decimal;

	if (p[0] == '0' && p[1] == 'x') {
		/* The kernel cuts the decimal form of a pointer to 32 bits. */
		if (!tc_take_hex(&p, &v) || !tc_take_literal(&p, " (") ||
		    !tc_take_signed(&p, &decimal) || (uint32_t)decimal != (uint32_t)v)
			return false;
		v = v >> 32 ? v : (uint64_t)decimal;
	} else {
		if (p[0] == '\'' && p[1] && p[2] == '\'')
			p += 3;
		if (!tc_take_char(&p, '(') ||
		    !(tc_starts_with(p, "0x") ? tc_take_hex(&p, &v) : tc_take_dec(&p, &v)))
			return false;
	}
	if (!tc_take_char(&p, ')'))
		return false;
	*at = p;
	*value = v;
	return true;
}

bool tc_take_fixed(const char **at, unsigned int decimals, uint64_t *value)
{
	const char *p = *at;
	uint64_t whole, fraction = 0;

	if (!tc_take_dec(&p, &whole))
		return false;
	if (*p == '.' && tc_is_digit(p[1])) {
		const char *start = ++p;

		if (!tc_take_dec(&p, &fraction) || p - start > decimals)
			return false;
		fraction *= tc_powers_of_ten[decimals - (p - start)];
	}
	if (__builtin_mul_overflow(whole, tc_powers_of_ten[decimals], &whole) ||
	    __builtin_add_overflow(whole, fraction, value))
		return false;
	*at = p;
	return true;
}

static void scan_module(const char **at, struct tc_symbol_text *symbol)
{
	const char *p = *at;
	struct tc_blob module;

	if (!tc_take_literal(&p, " ["))
		return;
	module = tc_take_word(&p);
	if (module.size && tc_take_char(&p, ']')) {
		symbol->module = module;
		*at = p;
	}
}

bool tc_take_symbol(const char **at, struct tc_symbol_text *symbol)
{
	const char *p = *at;
	uint64_t size;

	*symbol = (struct tc_symbol_text){ 0 };
	if (tc_take_literal(&p, TC_UNKNOWN_SYMBOL) ||
	    tc_take_literal(&p, "[unknown/kretprobe'd]")) {
		symbol->name = tc_text_between(*at, p);
		*at = p;
		return true;
	}
	/* PowerPC's entry points start with a dot. */
	if (!tc_is_word(p[*p == '.']))
		return false;
	while (tc_is_word(*p) || *p == '.' || *p == '$')
		p++;
	symbol->name = tc_text_between(*at, p);
	if (tc_starts_with(p, "+0x")) {
		p++;
		if (!tc_take_hex(&p, &symbol->offset))
			return false;
		if (tc_take_char(&p, '/') && !tc_take_hex(&p, &size))
			return false;
	}
	scan_module(&p, symbol);
	*at = p;
	/* The option sym-addr adds this. */
	if (tc_take_literal(&p, " <") && tc_take_hex(&p, &size) && tc_take_char(&p, '>'))
		*at = p;
	return true;
}
