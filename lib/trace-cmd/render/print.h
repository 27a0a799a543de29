/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared by the files behind printer.h. */
#pragma once

#include "base/digits.h"
#include "base/map.h"
#include "render/printer.h"
#include "schema/print-fmt.h"

#define TC_STRING_CACHE_BITS 8

struct tc_cached_string {
	uint64_t address;
	struct tc_blob text;
};

struct tc_print_context {
	struct tc_schema *schema;
	uint8_t long_size;
	bool swap, big_endian;
	struct tc_map bprint_formats; /* by address */
	struct tc_map field_plans; /* by event */
	struct tc_task_text *task_texts; /* a cache of the scheduler's twins, or NULL */

	/* The record in hand. */
	const uint8_t *data;
	uint32_t size;
	const char *failure;
	uint64_t locals[TC_MAX_LOCALS];

	/* Zeroed entries are right as they are: nothing has the address 0. */
	struct tc_cached_string strings[1 << TC_STRING_CACHE_BITS];
	struct tc_symbol_cache symbols;
};

#define TC_PRINT_TOO_SHORT "the record is shorter than its format says"
#define TC_PRINT_OUT_OF_BOUNDS "the format reads beyond the end of a field"

/* print-context.c */
/* The constant string at an address; its `data` is NULL if the trace does not have it. */
struct tc_blob tc_print_constant_string(struct tc_print_context *context, uint64_t address);

/* print-value.c: these set `failure` in the context, and carry on with something harmless. */
uint64_t tc_print_evaluate(struct tc_print_context *context, const struct tc_expr *e);
struct tc_blob tc_print_evaluate_bytes(struct tc_print_context *context, const struct tc_expr *e);
/* Appends an argument of %s. */
void tc_print_text(struct tc_print_context *context, const struct tc_expr *e, struct tc_buf *out);
/* Appends a conversion, without the literal text before it. */
void tc_print_piece(struct tc_print_context *context, const struct tc_print_piece *piece,
		    struct tc_buf *out);

/* print-helpers.c: appends a TC_EXPR_TEXT that a helper of the kernel's writes. */
void tc_print_helper(struct tc_print_context *context, const struct tc_expr *e, struct tc_buf *out);
/* Appends `68:69) "hi"` for the bytes that a record has of a buffer of `size`. */
void tc_print_user_data(struct tc_print_context *context, const struct tc_expr *data,
			const struct tc_field *size, struct tc_buf *out);

/* print-number.c */
/* These take the value of a * in a conversion. */
void tc_print_set_width(struct tc_conversion *conversion, int32_t width);
void tc_print_set_precision(struct tc_conversion *conversion, int32_t precision);
/* Appends %d, %u, %x, %X, %o or %c. */
void tc_print_number(const struct tc_conversion *conversion, uint64_t value, struct tc_buf *out);
/* Cuts what was appended since `start` to the precision, and pads it to the width. */
void tc_print_fit(const struct tc_conversion *conversion, size_t start, struct tc_buf *out);
/* At least `digits` of them. */
void tc_print_hex(uint64_t value, unsigned int digits, struct tc_buf *out);
/* Two digits for each byte, with `separator` between them unless it is 0. */
void tc_print_hex_bytes(const uint8_t *bytes, size_t count, char separator, struct tc_buf *out);

/* print-pointer.c: the extensions of %p, for TC_POINTER_VALUE and TC_POINTER_BYTES. */
void tc_print_pointer(struct tc_print_context *context, const struct tc_conversion *conversion,
		      uint64_t address, struct tc_buf *out);
void tc_print_pointed(struct tc_print_context *context, const struct tc_conversion *conversion,
		      struct tc_blob bytes, struct tc_buf *out);
/* As %ps, or with `offset` as %pS. */
void tc_print_address(struct tc_print_context *context, uint64_t address, bool offset,
		      struct tc_buf *out);
/* As %*pb. */
void tc_print_bitmap(const struct tc_print_context *context, struct tc_blob bytes, size_t nr_bits,
		     struct tc_buf *out);

/* print-network.c: %pM, %pI and their kin. False if there are too few bytes. */
bool tc_print_network_address(const struct tc_print_context *context, const char *extension,
			      struct tc_blob bytes, struct tc_buf *out);

/* bprint.c: appends the printk format at `address`, with the arguments packed in `bytes`. */
void tc_print_bprint(struct tc_print_context *context, uint64_t address, struct tc_blob bytes,
		     struct tc_buf *out);

/* print-fields.c */
void tc_print_free_field_plan(void *plan);

/* The conversions that nearly all numbers have, and that have a quick way of their own. */
enum tc_quick { TC_QUICK_NONE, TC_QUICK_SIGNED, TC_QUICK_UNSIGNED, TC_QUICK_HEX };

/* What tc_put_quick() may write over. */
#define TC_QUICK_ROOM 24

struct tc_quick_number {
	uint8_t style;
	uint8_t digits; /* at least so many */
};

struct tc_quick_number tc_print_quick(const struct tc_conversion *conversion);

/* The eight digits of `v`, in the order of memory. */
static inline uint64_t tc_hex_digits(uint32_t v)
{
	const uint64_t each = UINT64_C(0x0101010101010101);
	uint64_t x = v;

	x = (x | x << 16) & UINT64_C(0x0000ffff0000ffff);
	x = (x | x << 8) & UINT64_C(0x00ff00ff00ff00ff);
	x = (x | x << 4) & 15 * each;
	x += '0' * each + ((x + 6 * each) >> 4 & each) * ('a' - '0' - 10);
	return TC_HOST_BIG_ENDIAN ? x : __builtin_bswap64(x);
}

/* At least `digits` of them, which is 16 at most. It may write over 16 bytes. */
static inline char *tc_put_quick_hex(char *to, uint64_t v, unsigned int digits)
{
	unsigned int length = TC_MAX(tc_hex_length(v), digits);

	v <<= 64 - 4 * length;
	tc_store64(to, tc_hex_digits(v >> 32), false);
	if (length > 8)
		tc_store64(to + 8, tc_hex_digits(v), false);
	return to + length;
}

/* `v` has been converted to the conversion's type. */
static inline char *tc_put_quick(char *to, struct tc_quick_number quick, uint64_t v)
{
	unsigned int digits = quick.digits;

	if (quick.style == TC_QUICK_HEX)
		return tc_put_quick_hex(to, v, digits);
	if (quick.style == TC_QUICK_SIGNED && (int64_t)v < 0) {
		*to++ = '-';
		v = -v;
		digits -= digits > 0;
	}
	if (v < 10 && digits <= 1) {
		*to = (char)('0' + v);
		return to + 1;
	}
	return tc_put_dec_fixed(to, v, TC_MAX(tc_dec_length(v), digits));
}

/* Copies text that can be read, into room that can be written, TC_PRINT_FMT_PADDING further. */
static inline char *tc_put_padded(char *to, const char *text, size_t length)
{
	memcpy(to, text, 16);
	for (size_t done = 16; done < length; done += 16)
		memcpy(to + done, text + done, 16);
	return to + length;
}

static inline void tc_print_padded(struct tc_blob text, struct tc_buf *out)
{
	char *to = tc_buf_reserve(out, text.size + TC_PRINT_FMT_PADDING);

	if (TC_LIKELY(to))
		out->len = tc_put_padded(to, text.data, text.size) - out->data;
}
