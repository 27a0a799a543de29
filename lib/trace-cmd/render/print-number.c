/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel's printf differs from the C library's: %#x gives 0x0 for 0, a precision of 0 still
 * gives a digit, and a precision does not cancel the flag 0.
 */
#include "render/print.h"

void tc_print_set_width(struct tc_conversion *conversion, int32_t width)
{
	if (width < 0)
		conversion->flags |= TC_CONVERSION_LEFT;
	conversion->width = TC_MIN(llabs(width), TC_MAX_WIDTH);
}

void tc_print_set_precision(struct tc_conversion *conversion, int32_t precision)
{
	conversion->precision = precision < 0 ? 0 : TC_MIN(precision, TC_MAX_WIDTH);
}

struct tc_quick_number tc_print_quick(const struct tc_conversion *conversion)
{
	struct tc_quick_number quick = { TC_QUICK_NONE, TC_MAX(conversion->width, 0) };

	if (conversion->precision >= 0 || conversion->width > 16 ||
	    conversion->flags != (conversion->width < 0 ? 0 : TC_CONVERSION_ZEROS))
		return quick;
	if (conversion->letter == 'd')
		quick.style = TC_QUICK_SIGNED;
	else if (conversion->letter == 'u')
		quick.style = TC_QUICK_UNSIGNED;
	else if (conversion->letter == 'x')
		quick.style = TC_QUICK_HEX;
	return quick;
}

static size_t put_digits(char *to, char letter, uint64_t v)
{
	size_t length;

	if (letter == 'o') {
		length = (66 - __builtin_clzll(v | 1)) / 3;
		for (size_t i = length; i--; v >>= 3)
			to[i] = (char)('0' + (v & 7));
		return length;
	}
	length = (letter == 'd' || letter == 'u' ? tc_put_udec(to, v) : tc_put_hex(to, v)) - to;
	for (size_t i = 0; letter == 'X' && i < length; i++)
		to[i] = to[i] > '9' ? (char)(to[i] - 'a' + 'A') : to[i];
	return length;
}

static const char *number_prefix(const struct tc_conversion *conversion, uint64_t value)
{
	if (conversion->letter == 'd') {
		if ((int64_t)value < 0)
			return "-";
		if (conversion->flags & TC_CONVERSION_PLUS)
			return "+";
		return conversion->flags & TC_CONVERSION_SPACE ? " " : "";
	}
	if (!(conversion->flags & TC_CONVERSION_PREFIX) || conversion->letter == 'u')
		return "";
	if (conversion->letter == 'o')
		return value ? "0" : "";
	return conversion->letter == 'x' ? "0x" : "0X";
}

static void print_char(const struct tc_conversion *conversion, char c, struct tc_buf *out)
{
	struct tc_conversion padding = *conversion;
	size_t start = out->len;

	padding.precision = -1;
	/* The kernel writes a NUL too, which no reader of its text ever sees. */
	if (c)
		tc_buf_putc(out, c);
	tc_print_fit(&padding, start, out);
}

void tc_print_number(const struct tc_conversion *conversion, uint64_t value, struct tc_buf *out)
{
	bool left = conversion->flags & TC_CONVERSION_LEFT;
	int length, zeros, spaces;
	const char *prefix;
	char digits[24];

	if (conversion->letter == 'c') {
		print_char(conversion, (char)value, out);
		return;
	}
	value = tc_int_convert(value, conversion->type);
	prefix = number_prefix(conversion, value);
	length = put_digits(digits, conversion->letter, *prefix == '-' ? -value : value);
	zeros = TC_MAX(conversion->precision - length, 0);
	spaces = TC_MAX(conversion->width - (int)strlen(prefix) - zeros - length, 0);
	if (conversion->flags & TC_CONVERSION_ZEROS && !left) {
		zeros += spaces;
		spaces = 0;
	}
	if (spaces && !left)
		tc_buf_fill(out, ' ', spaces);
	tc_buf_puts(out, prefix);
	tc_buf_fill(out, '0', zeros);
	tc_buf_add(out, digits, length);
	if (spaces && left)
		tc_buf_fill(out, ' ', spaces);
}

void tc_print_fit(const struct tc_conversion *conversion, size_t start, struct tc_buf *out)
{
	size_t length = out->len - start, spaces;

	if (conversion->precision >= 0 && length > (size_t)conversion->precision) {
		length = conversion->precision;
		out->len = start + length;
	}
	if (conversion->width <= 0 || length >= (size_t)conversion->width)
		return;
	spaces = conversion->width - length;
	tc_buf_fill(out, ' ', spaces);
	if (conversion->flags & TC_CONVERSION_LEFT || out->failed)
		return;
	memmove(out->data + start + spaces, out->data + start, length);
	memset(out->data + start, ' ', spaces);
}

void tc_print_hex(uint64_t value, unsigned int digits, struct tc_buf *out)
{
	char *to = tc_buf_reserve(out, TC_QUICK_ROOM);

	if (to)
		out->len = tc_put_quick_hex(to, value, digits) - out->data;
}

void tc_print_hex_bytes(const uint8_t *bytes, size_t count, char separator, struct tc_buf *out)
{
	char *to = tc_buf_reserve(out, 3 * count);

	if (!to)
		return;
	for (size_t i = 0; i < count; i++) {
		if (i && separator)
			*to++ = separator;
		to = tc_put_hex_fixed(to, bytes[i], 2);
	}
	out->len = to - out->data;
}
