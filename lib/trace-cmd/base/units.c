/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/digits.h"

struct tc_error *tc_parse_int(const char *text, int64_t min, int64_t max, int64_t *out)
{
	const char *digits = text + (*text == '-' || *text == '+');
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (end == text || *end)
		return tc_error_new(TC_EUSAGE, "'%s' is not a whole number", text);
	if (errno || value < min || value > max)
		return tc_error_new(TC_EUSAGE, "%s is not between %" PRId64 " and %" PRId64, text,
				    min, max);
	*out = value;
	return NULL;
}

static uint64_t unit_size(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", TC_NSEC_PER_SEC },	 { "s", TC_NSEC_PER_SEC },
		{ "ms", TC_NSEC_PER_MSEC },	 { "us", TC_NSEC_PER_USEC },
		{ "µs", TC_NSEC_PER_USEC },	 { "ns", 1 },
		{ "m", 60 * TC_NSEC_PER_SEC },	 { "min", 60 * TC_NSEC_PER_SEC },
		{ "h", 3600 * TC_NSEC_PER_SEC },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(units); i++) {
		if (tc_streq(name, units[i].name))
			return units[i].ns;
	}
	return 0;
}

struct tc_error *tc_parse_duration(const char *text, uint64_t *ns)
{
	size_t whole = strspn(text, "0123456789");
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, "0123456789");
	uint64_t unit = unit_size(fraction + places), total = 0, part = 0;
	bool overflow = false;

	if (!unit || whole + places == 0)
		return tc_error_new(TC_EUSAGE, "'%s' is not a time such as 1.5s, 20ms or 100us",
				    text);
	for (size_t i = 0; i < whole; i++)
		overflow |= __builtin_mul_overflow(total, 10, &total) ||
			    __builtin_add_overflow(total, (text[i] - '0') * unit, &total);
	while (places--)
		part = (part + (fraction[places] - '0') * unit) / 10;
	if (overflow || __builtin_add_overflow(total, part, ns))
		return tc_error_new(TC_EUSAGE, "%s is too long a time", text);
	return NULL;
}

struct tc_error *tc_parse_size(const char *text, uint64_t *bytes)
{
	static const char letters[] = "BKMGT";
	size_t length = strspn(text, "0123456789.");
	const char *unit = text[length] ? strchr(letters, toupper((unsigned char)text[length])) :
					  NULL;
	const char *rest = text + length + !!unit;
	char *end;
	double value = strtod(text, &end);

	if (!length || end != text + length || !unit ||
	    (*rest && (unit == letters || !(tc_streq(rest, "B") || tc_streq(rest, "iB")))))
		return tc_error_new(TC_EUSAGE, "'%s' is not a size such as 500K, 100M or 2G", text);
	value *= (double)(UINT64_C(1) << 10 * (unit - letters));
	if (value >= 0x1p62)
		return tc_error_new(TC_EUSAGE, "%s is too large a size", text);
	*bytes = (uint64_t)value;
	return NULL;
}

struct tc_shown tc_show_duration(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	struct tc_shown shown;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < TC_ARRAY_SIZE(names); unit++)
		value /= 1000;
	snprintf(shown.text, sizeof(shown.text), "%.*f %s",
		 !unit || value >= 99.95 ? 0 :
		 value >= 9.995		 ? 1 :
					   2,
		 value, names[unit]);
	return shown;
}

struct tc_shown tc_show_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes;
	struct tc_shown shown;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < TC_ARRAY_SIZE(names); unit++)
		value /= 1024;
	snprintf(shown.text, sizeof(shown.text), "%.*f %s", unit ? 1 : 0, value, names[unit]);
	return shown;
}

struct tc_shown tc_show_count(uint64_t n)
{
	char digits[TC_DIGITS_MAX];
	size_t length = tc_put_udec(digits, n) - digits, at = 0;
	struct tc_shown shown = { { 0 } };

	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			shown.text[at++] = ',';
		shown.text[at++] = digits[i];
	}
	return shown;
}
