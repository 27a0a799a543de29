/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/conversion.h"

static bool take(struct tc_scan *s, char c)
{
	if (s->at == s->end || *s->at != c)
		return false;
	s->at++;
	return true;
}

static int16_t take_count(struct tc_scan *s, int16_t none)
{
	int count = 0;

	if (s->at == s->end || !tc_is_digit(*s->at))
		return none;
	for (; s->at < s->end && tc_is_digit(*s->at); s->at++)
		count = TC_MIN(count * 10 + (*s->at - '0'), TC_MAX_WIDTH);
	return count;
}

static uint8_t take_size(struct tc_scan *s, unsigned int long_size)
{
	if (take(s, 'h'))
		return take(s, 'h') ? 1 : 2;
	if (take(s, 'l'))
		return take(s, 'l') ? 8 : long_size;
	if (take(s, 'L') || take(s, 'j') || take(s, 'q'))
		return 8;
	return take(s, 'z') || take(s, 'Z') || take(s, 't') ? long_size : 4;
}

static void take_layout(struct tc_scan *s, struct tc_conversion *out)
{
	static const char flags[] = "-+ #0";

	for (; s->at < s->end && tc_is_one_of(*s->at, flags); s->at++)
		out->flags |= 1 << (strchr(flags, *s->at) - flags);
	if (take(s, '*'))
		out->flags |= TC_CONVERSION_WIDTH_ARGUMENT;
	else
		out->width = take_count(s, -1);
	if (!take(s, '.'))
		return;
	if (take(s, '*'))
		out->flags |= TC_CONVERSION_PRECISION_ARGUMENT;
	else
		out->precision = take_count(s, 0);
}

static void take_extension(struct tc_scan *s, struct tc_conversion *out)
{
	for (size_t i = 0; s->at < s->end && (tc_is_letter(*s->at) || tc_is_digit(*s->at));
	     s->at++) {
		if (i + 1 < sizeof(out->extension))
			out->extension[i++] = *s->at;
	}
}

bool tc_conversion_next(struct tc_scan *format, unsigned int long_size, struct tc_scan *literal,
			struct tc_conversion *out)
{
	*out = (struct tc_conversion){ .width = -1, .precision = -1 };
	*literal = tc_scan_until(format, '%');
	if (literal->end == format->end)
		return true;
	if (take(format, '%')) {
		literal->end++;
		return true;
	}
	take_layout(format, out);
	out->type.size = take_size(format, long_size);
	if (format->at == format->end)
		return false;
	out->letter = *format->at == 'i' ? 'd' : *format->at;
	format->at++;
	out->type.is_signed = out->letter == 'd';
	if (out->letter == 'c')
		out->type.size = 1;
	if (out->letter == 'p' || out->letter == 's')
		out->type.size = long_size;
	if (out->letter == 'p')
		take_extension(format, out);
	return tc_is_one_of(out->letter, "duxXocsp");
}

enum tc_pointer_use tc_conversion_pointer_use(const struct tc_conversion *conversion)
{
	const char *extension = conversion->extension;

	if (tc_is_one_of(*extension, "MmUhbEa") || tc_starts_with(extension, "NF") ||
	    tc_starts_with(extension, "4cc") || tc_starts_with(extension, "tT") ||
	    (tc_is_one_of(*extension, "Ii") && tc_is_one_of(extension[1], "46S")))
		return TC_POINTER_BYTES;
	if (tc_is_one_of(*extension, "RrVdDgGCOtAN4Iiku") || tc_starts_with(extension, "fw"))
		return TC_POINTER_OBJECT;
	return TC_POINTER_VALUE;
}
