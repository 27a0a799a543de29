/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The extensions of %p. Three keep libtraceevent's form, which scripts know: a plain %p is the
 * address (the kernel shows a hash of it), and %ps and %pS leave out the size and the module.
 */
#include "render/print.h"

#include <time.h>

#include "schema/syscalls.h"

#define MAX_ERRNO 4095
#define MAX_HEX_BYTES 64

static void print_raw_address(uint64_t address, unsigned int digits, struct tc_buf *out)
{
	tc_buf_add(out, "0x", 2);
	tc_print_hex(address, digits, out);
}

static void print_symbol(const struct tc_symbol *symbol, uint64_t address, bool offset,
			 struct tc_buf *out)
{
	if (!symbol) {
		print_raw_address(address, 0, out);
		return;
	}
	tc_buf_add(out, symbol->name, symbol->name_length);
	if (offset) {
		tc_buf_putc(out, '+');
		print_raw_address(address - symbol->address, 0, out);
	}
}

void tc_print_address(struct tc_print_context *context, uint64_t address, bool offset,
		      struct tc_buf *out)
{
	print_symbol(tc_print_symbol(context, address), address, offset, out);
}

static void print_error(int64_t error, struct tc_buf *out)
{
	const char *name = tc_errno_name(-error);

	if (name) {
		tc_buf_putc(out, '-');
		tc_buf_puts(out, name);
	} else {
		tc_buf_sdec(out, error);
	}
}

void tc_print_pointer(struct tc_print_context *context, const struct tc_conversion *conversion,
		      uint64_t address, struct tc_buf *out)
{
	int64_t error = tc_sign_extend(address, context->long_size);
	char extension = *conversion->extension;
	size_t start = out->len;

	address = tc_int_convert(address, conversion->type);
	if (extension == 's' || extension == 'f') {
		tc_print_address(context, address, false, out);
	} else if (extension == 'S' || extension == 'F') {
		tc_print_address(context, address, true, out);
	} else if (extension == 'B') {
		/* A return address can lie just past the function that made the call. */
		print_symbol(tc_print_symbol(context, address - 1), address, true, out);
	} else if (extension == 'x' || extension == 'K') {
		struct tc_conversion hex = *conversion;

		hex.letter = 'x';
		if (hex.width < 0) {
			hex.width = 2 * context->long_size;
			hex.flags |= TC_CONVERSION_ZEROS;
		}
		tc_print_number(&hex, address, out);
		return;
	} else if (extension == 'e' && error < 0 && error >= -MAX_ERRNO) {
		print_error(error, out);
	} else if (address) {
		print_raw_address(address, 0, out);
	} else {
		tc_buf_puts(out, "(nil)");
	}
	if (conversion->width > 0 || conversion->precision >= 0)
		tc_print_fit(conversion, start, out);
}

/* A bitmap is an array of longs. Bits beyond its bytes are 0. */
static bool has_bit(const struct tc_print_context *context, struct tc_blob bytes, size_t bit)
{
	size_t at = context->big_endian ? bit / 8 ^ (context->long_size - 1) : bit / 8;

	return at < bytes.size && ((const uint8_t *)bytes.data)[at] >> bit % 8 & 1;
}

void tc_print_bitmap(const struct tc_print_context *context, struct tc_blob bytes, size_t nr_bits,
		     struct tc_buf *out)
{
	while (nr_bits) {
		unsigned int chunk_bits = (nr_bits - 1) % 32 + 1;
		uint32_t chunk = 0;

		for (unsigned int i = 0; i < chunk_bits; i++)
			chunk = chunk << 1 | has_bit(context, bytes, --nr_bits);
		tc_print_hex(chunk, (chunk_bits + 3) / 4, out);
		tc_buf_puts(out, nr_bits ? "," : "");
	}
}

static void print_bit_list(const struct tc_print_context *context, struct tc_blob bytes,
			   size_t nr_bits, struct tc_buf *out)
{
	const char *separator = "";

	for (size_t bit = 0; bit < nr_bits; bit++) {
		size_t first = bit;

		if (!has_bit(context, bytes, bit))
			continue;
		while (bit + 1 < nr_bits && has_bit(context, bytes, bit + 1))
			bit++;
		tc_buf_puts(out, separator);
		tc_buf_udec(out, first);
		if (bit > first) {
			tc_buf_putc(out, '-');
			tc_buf_udec(out, bit);
		}
		separator = ",";
	}
}

/* The flags of %pE choose among white space, special characters, NUL, octal and hexadecimal. */
static void print_escaped_byte(uint8_t c, const char *flags, struct tc_buf *out)
{
	static const char spaces[] = "\f\n\r\t\v", specials[] = "\\\a\033\"";
	bool all = !flags[0] || strchr(flags, 'a');
	bool printable = (c >= ' ' && c <= '~') || c >= 0xa0;

	if (printable && (!flags[0] || strchr(flags, 'p')))
		tc_buf_putc(out, (char)c);
	else if ((all || strchr(flags, 's')) && tc_is_one_of((char)c, spaces))
		tc_buf_printf(out, "\\%c", "fnrtv"[strchr(spaces, c) - spaces]);
	else if ((all || strchr(flags, 'c')) && tc_is_one_of((char)c, specials))
		tc_buf_printf(out, "\\%c", "\\ae\""[strchr(specials, c) - specials]);
	else if ((all || strchr(flags, 'n')) && !c)
		tc_buf_puts(out, "\\0");
	else if (all || strchr(flags, 'o'))
		tc_buf_printf(out, "\\%03o", c);
	else if (strchr(flags, 'h'))
		tc_buf_printf(out, "\\x%02x", c);
	else
		tc_buf_add(out, &c, c != 0);
}

/* Those whose width is a count. False if there are too few bytes. */
static bool print_counted(const struct tc_print_context *context,
			  const struct tc_conversion *conversion, struct tc_blob bytes,
			  struct tc_buf *out)
{
	const char *extension = conversion->extension;
	size_t count = conversion->width < 0 ? *extension != 'b' : conversion->width;
	const uint8_t *data = bytes.data;

	if (*extension == 'b') {
		(extension[1] == 'l' ? print_bit_list : tc_print_bitmap)(context, bytes, count,
									 out);
		return true;
	}
	if (*extension == 'h')
		count = TC_MIN(count, MAX_HEX_BYTES);
	if (count > bytes.size)
		return false;
	if (*extension == 'h') {
		char style = extension[1];

		tc_print_hex_bytes(data, count,
				   style == 'C' ? ':' :
				   style == 'D' ? '-' :
				   style == 'N' ? 0 :
						  ' ',
				   out);
		return true;
	}
	for (size_t i = 0; i < count; i++)
		print_escaped_byte(data[i], extension + 1, out);
	return true;
}

static void print_uuid(const uint8_t *bytes, char style, struct tc_buf *out)
{
	static const uint8_t little_endian[] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	const char *digits = tc_is_one_of(style, "BL") ? "0123456789ABCDEF" : "0123456789abcdef";

	for (size_t i = 0; i < 16; i++) {
		uint8_t byte = bytes[i < 8 && tc_is_one_of(style, "lL") ? little_endian[i] : i];

		if (i >= 4 && i <= 10 && i % 2 == 0)
			tc_buf_putc(out, '-');
		tc_buf_putc(out, digits[byte >> 4]);
		tc_buf_putc(out, digits[byte & 15]);
	}
}

static void print_fourcc(uint32_t code, struct tc_buf *out)
{
	for (unsigned int shift = 0; shift < 32; shift += 8) {
		uint8_t c = (code & INT32_MAX) >> shift;

		tc_buf_putc(out, c >= ' ' && c <= '~' ? (char)c : '.');
	}
	tc_buf_printf(out, " %s-endian (0x%08x)", code >> 31 ? "big" : "little", code);
}

/* %ptT, then d or t for only the date or the time, and s for a space between them. */
static void print_time(time_t seconds, const char *flags, struct tc_buf *out)
{
	struct tm t = { 0 };

	gmtime_r(&seconds, &t);
	if (*flags != 't')
		tc_buf_printf(out, "%04ld-%02d-%02d", t.tm_year + 1900L, t.tm_mon + 1, t.tm_mday);
	if (!tc_is_one_of(*flags, "dt"))
		tc_buf_putc(out, strchr(flags, 's') ? ' ' : 'T');
	if (*flags != 'd')
		tc_buf_printf(out, "%02d:%02d:%02d", t.tm_hour, t.tm_min, t.tm_sec);
}

/* Those that show one object. False if there are too few bytes. */
static bool print_object(const struct tc_print_context *context, const char *extension,
			 struct tc_blob bytes, struct tc_buf *out)
{
	size_t size = TC_MIN(bytes.size, *extension == '4' ? 4 : 8);
	uint64_t number = tc_load(bytes.data, size, context->swap);

	if (*extension == 'U' && bytes.size >= 16)
		print_uuid(bytes.data, extension[1], out);
	else if (*extension == '4' && size == 4)
		print_fourcc(number, out);
	else if (*extension == 't' && size == 8)
		print_time((time_t)number, extension + 2, out);
	else if (tc_is_one_of(*extension, "aN") && (size == 4 || size == 8))
		print_raw_address(number, 2 * size, out);
	else
		return tc_is_one_of(*extension, "MmIi") &&
		       tc_print_network_address(context, extension, bytes, out);
	return true;
}

void tc_print_pointed(struct tc_print_context *context, const struct tc_conversion *conversion,
		      struct tc_blob bytes, struct tc_buf *out)
{
	size_t start = out->len;
	bool enough;

	if (tc_is_one_of(*conversion->extension, "bhE")) {
		enough = print_counted(context, conversion, bytes, out);
	} else {
		enough = print_object(context, conversion->extension, bytes, out);
		tc_print_fit(conversion, start, out);
	}
	if (!enough)
		context->failure = TC_PRINT_OUT_OF_BOUNDS;
}
