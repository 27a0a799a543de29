/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/inferred.h"

#include "import/text/pairs.h"

#define MAX_FIELDS TC_MAX_PAIRS
#define MAX_UNIT 16
#define MAX_SITES 2

/* The ways to print a number, in order of preference. */
enum style {
	STYLE_SIGNED = 1 << 0,
	STYLE_UNSIGNED = 1 << 1,
	STYLE_LOWER = 1 << 2, /* 0x1f */
	STYLE_UPPER = 1 << 3, /* 0x1F */
	STYLE_BARE = 1 << 4, /* a pointer: 8 or 16 digits, without 0x */
	STYLE_DUMPED = 1 << 5, /* 0x1f (31), by the option `fields`; it prints as signed */
};

struct number {
	unsigned int styles; /* that would print it */
	size_t digits;
	bool padded, negative;
	struct tc_blob unit; /* what follows it */
};

struct field {
	/* As the first body with this key had them. */
	char *copy;
	struct tc_blob label, key, closer, unit;

	uint64_t count; /* of bodies that have it */
	uint64_t turn; /* the last body that had it */
	unsigned int styles;
	size_t width, fewest_digits; /* the width is that of the padded numbers */
	bool negative;

	char *name;
	uint32_t offset;
};

struct tc_inferred {
	const char *joint;
	struct field *fields;
	size_t nr_fields;
	uint64_t count, turn;
	char *lead; /* of the first body */
	bool lead_varies, irregular;
	bool is_dumped; /* a value was like "0x1f (31)", so one like "(31)" is a number too */
	size_t nr_sites; /* that every body starts with */
	uint32_t site_offsets[MAX_SITES];
	uint32_t text_offset; /* of the whole body or of the lead, if there is such a field */
};

struct tc_error *tc_inferred_new(const char *joint, struct tc_inferred **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->joint = joint;
	return NULL;
}

void tc_inferred_free(struct tc_inferred *inferred)
{
	for (size_t i = 0; i < inferred->nr_fields; i++) {
		free(inferred->fields[i].copy);
		free(inferred->fields[i].name);
	}
	free(inferred->fields);
	free(inferred->lead);
	free(inferred);
}

/* " [ns]", "%" or "ms"; but not the rest of "3d", "1.5" or "8 of 10". */
static bool is_unit(struct tc_blob text)
{
	if (!text.size)
		return true;
	if (tc_is_word(*tc_chars(text)))
		return tc_text_is(text, "ns") || tc_text_is(text, "us") || tc_text_is(text, "ms");
	for (size_t i = 0; i < text.size; i++) {
		if (tc_is_digit(tc_chars(text)[i]))
			return false;
	}
	return text.size <= MAX_UNIT && tc_draft_can_print(text);
}

static unsigned int decimal_styles(const char *p)
{
	const char *again = p;
	uint64_t value;
	int64_t number;
	unsigned int styles = tc_take_dec(&p, &value) ? STYLE_UNSIGNED : 0;

	return tc_take_signed(&again, &number) ? styles | STYLE_SIGNED : styles;
}

static struct number read_number(struct tc_blob value)
{
	const char *p = value.data, *end = p + value.size, *digits, *whole = p;
	uint64_t dumped;
	struct number n = { .negative = value.size && *p == '-' };
	bool prefixed = value.size > 2 && tc_take_literal(&p, "0x"), lower = false, upper = false;

	p += n.negative;
	if (tc_take_dumped(&whole, &dumped) && whole == end)
		return (struct number){ .styles = STYLE_DUMPED, .unit = { end, 0 } };
	for (digits = p; p < end && tc_hex_value(*p) >= 0; p++) {
		lower |= *p >= 'a';
		upper |= *p >= 'A' && *p <= 'F';
	}
	n.digits = p - digits;
	n.padded = n.digits > 1 && *digits == '0';
	n.unit = tc_text_between(p, end);
	if (!n.digits || !is_unit(n.unit) || (n.negative && *digits == '0'))
		return n;
	if (prefixed) {
		if (n.digits <= 16)
			n.styles = (upper ? 0 : STYLE_LOWER) | (lower ? 0 : STYLE_UPPER);
		return n;
	}
	if (!upper && !n.negative && (n.digits == 8 || n.digits == 16))
		n.styles = STYLE_BARE;
	/* Decimal numbers are seldom padded so far, and hexadecimal ones often. */
	if (!lower && !upper && !(n.padded && n.digits >= 8))
		n.styles |= decimal_styles(value.data);
	return n;
}

static void learn_value(struct field *field, struct tc_blob value)
{
	struct number n = field->styles ? read_number(value) : (struct number){ 0 };

	field->styles &= n.styles;
	if (!field->styles)
		return;
	field->fewest_digits = TC_MIN(field->fewest_digits, n.digits);
	field->negative |= n.negative;
	if (n.padded && !field->width)
		field->width = n.digits;
	if (!tc_text_equal(n.unit, field->unit) || (n.padded && n.digits != field->width) ||
	    field->fewest_digits < field->width || (field->negative && field->width))
		field->styles = 0;
}

/* NULL when out of memory. */
static struct field *add_field(struct tc_inferred *inferred, const struct tc_pair *pair)
{
	struct tc_blob unit = read_number(pair->value).unit;
	struct field *field = TC_PUSH(inferred->fields, inferred->nr_fields);
	const char *start = pair->label.data;

	if (!field)
		return NULL;
	field->copy = strndup(start, tc_chars(pair->closer) + pair->closer.size - start);
	if (!field->copy)
		return NULL;
	field->label = (struct tc_blob){ field->copy, pair->label.size };
	field->key =
		(struct tc_blob){ field->copy + (tc_chars(pair->key) - start), pair->key.size };
	field->unit = (struct tc_blob){ field->copy + (tc_chars(unit) - start), unit.size };
	field->closer = tc_text_of(field->copy + (tc_chars(pair->closer) - start));
	field->styles = ~0U;
	field->fewest_digits = SIZE_MAX;
	return field;
}

/* A key that a body repeats is another field each time. */
static struct field *claim_field(struct tc_inferred *inferred, struct tc_blob key)
{
	for (struct field *f = inferred->fields; f && f < inferred->fields + inferred->nr_fields;
	     f++) {
		if (f->turn != inferred->turn && tc_text_equal(f->key, key)) {
			f->turn = inferred->turn;
			return f;
		}
	}
	return NULL;
}

/* A probe's body starts with "(function+0x0/0x9)", or on return "(caller+0x4/0x9 <- function)". */
static size_t read_sites(const char *p, struct tc_symbol_text sites[MAX_SITES])
{
	const char *start = p;

	if (!tc_take_char(&p, '(') || !tc_take_symbol(&p, &sites[0]) ||
	    !memmem(start, p - start, "0x", 2))
		return 0;
	if (*p == ')')
		return 1;
	return tc_take_literal(&p, " <- ") && tc_take_symbol(&p, &sites[1]) && *p == ')' ? 2 : 0;
}

struct tc_error *tc_inferred_learn(struct tc_inferred *inferred, const char *body)
{
	struct tc_symbol_text sites[MAX_SITES];
	size_t nr_sites = read_sites(body, sites);
	struct tc_pairs pairs;

	inferred->nr_sites = !inferred->count || inferred->nr_sites == nr_sites ? nr_sites : 0;
	tc_pairs_split(body, inferred->joint, &pairs);
	inferred->turn++;
	if (!inferred->count++)
		TC_TRY_ALLOC(inferred->lead = strndup(pairs.lead.data, pairs.lead.size));
	else if (pairs.count != inferred->nr_fields)
		inferred->irregular = true;
	inferred->lead_varies |= !tc_text_is(pairs.lead, inferred->lead);
	for (size_t i = 0; i < pairs.count; i++) {
		const struct tc_pair *pair = &pairs.items[i];
		struct field *field = claim_field(inferred, pair->key);

		if (!field && inferred->nr_fields == MAX_FIELDS) {
			inferred->irregular = true;
			continue;
		}
		field = field ? field : add_field(inferred, pair);
		TC_TRY_ALLOC(field);
		field->turn = inferred->turn;
		field->count++;
		learn_value(field, pair->value);
		inferred->is_dumped |= field->styles == STYLE_DUMPED &&
				       *tc_chars(pair->value) == '0';
		if (field != &inferred->fields[i] || !tc_text_equal(pair->label, field->label) ||
		    !tc_text_equal(pair->closer, field->closer))
			inferred->irregular = true;
	}
	return NULL;
}

static bool is_taken(const struct tc_inferred *inferred, const char *name, const char *reserved)
{
	for (size_t i = 0; i < inferred->nr_fields && inferred->fields[i].name; i++) {
		if (tc_streq(inferred->fields[i].name, name))
			return true;
	}
	return reserved && tc_streq(name, reserved);
}

static char *choose_name(const struct tc_inferred *inferred, struct tc_blob key,
			 const char *reserved)
{
	const char *mark = tc_starts_with(key.data, "common_") ? "_" : "";
	char *name = tc_format("%s%.*s", mark, (int)key.size, tc_chars(key));

	for (unsigned int n = 2; name && is_taken(inferred, name, reserved); n++) {
		free(name);
		name = tc_format("%s%.*s_%u", mark, (int)key.size, tc_chars(key), n);
	}
	return name;
}

static void print_field(const struct field *field, struct tc_draft *draft)
{
	static const char conversions[] = "duxXxd";

	tc_draft_print(draft, field->label);
	if (field->styles) {
		tc_buf_puts(&draft->format,
			    field->styles & (STYLE_LOWER | STYLE_UPPER) ? "0x%" : "%");
		if (field->width)
			tc_buf_printf(&draft->format, "0%zu", field->width);
		tc_buf_printf(&draft->format, "ll%c", conversions[__builtin_ctz(field->styles)]);
		tc_buf_printf(&draft->arguments, ", REC->%s", field->name);
		tc_draft_print(draft, field->unit);
	} else {
		tc_draft_print_string(draft, field->name);
	}
	tc_draft_print(draft, field->closer);
}

/* Settles each field's style, and returns the name of the field for text, or NULL for none. */
static const char *settle(struct tc_inferred *inferred)
{
	for (size_t i = 0; i < inferred->nr_fields; i++) {
		struct field *field = &inferred->fields[i];

		if (!inferred->is_dumped)
			field->styles &= ~(unsigned int)STYLE_DUMPED;
		/* A number has no way to be absent. */
		field->styles = field->count < inferred->count ? 0 : field->styles & -field->styles;
		if (!tc_draft_can_print(field->label) || !tc_draft_can_print(field->closer))
			inferred->irregular = true;
	}
	if (!inferred->nr_fields)
		inferred->irregular = true;
	if (inferred->irregular)
		return "text";
	return inferred->lead_varies || !tc_draft_can_print(tc_text_of(inferred->lead)) ? "prefix" :
											  NULL;
}

struct tc_error *tc_inferred_declare(struct tc_inferred *inferred, struct tc_draft *draft)
{
	static const char *const site_names[][MAX_SITES] = { { "__probe_ip" },
							     { "__probe_ret_ip", "__probe_func" } };
	const char *text_name = settle(inferred);

	if (text_name) {
		inferred->text_offset = tc_draft_string(draft, text_name);
		tc_draft_print_string(draft, text_name);
	} else {
		tc_draft_print(draft, tc_text_of(inferred->lead));
	}
	for (size_t i = 0; i < inferred->nr_fields; i++) {
		struct field *field = &inferred->fields[i];
		bool is_signed = field->styles & (STYLE_SIGNED | STYLE_DUMPED);

		TC_TRY_ALLOC(field->name = choose_name(inferred, field->key, text_name));
		field->offset = field->styles ? tc_draft_number(draft, is_signed ? "s64" : "u64",
								field->name, 8, is_signed) :
						tc_draft_string(draft, field->name);
		if (!inferred->irregular)
			print_field(field, draft);
	}
	for (size_t i = 0; i < inferred->nr_sites; i++) {
		const char *name = site_names[inferred->nr_sites - 1][i];

		if (!is_taken(inferred, name, NULL))
			inferred->site_offsets[i] =
				tc_draft_number(draft, "unsigned long", name, 8, false);
	}
	return NULL;
}

static uint64_t number_of(const struct field *field, const char *text)
{
	uint64_t value = 0;
	int64_t number = 0;

	if (field->styles == STYLE_SIGNED && tc_take_signed(&text, &number))
		return (uint64_t)number;
	if (field->styles == STYLE_UNSIGNED)
		tc_take_dec(&text, &value);
	else if (field->styles == STYLE_DUMPED)
		tc_take_dumped(&text, &value);
	else
		tc_take_hex(&text, &value);
	return value;
}

void tc_inferred_encode(struct tc_inferred *inferred, const char *body, struct tc_output *out,
			struct tc_import_symbols *symbols)
{
	struct tc_symbol_text sites[MAX_SITES];
	struct tc_pairs pairs;

	for (size_t i = inferred->nr_sites ? read_sites(body, sites) : 0; i--;) {
		if (inferred->site_offsets[i])
			tc_record_set_number(out, inferred->site_offsets[i], 8,
					     tc_import_symbols_address(symbols, &sites[i]));
	}
	tc_pairs_split(body, inferred->joint, &pairs);
	inferred->turn++;
	if (inferred->text_offset)
		tc_record_set_string(out, inferred->text_offset,
				     inferred->irregular ? tc_text_of(body) : pairs.lead);
	for (size_t i = 0; i < pairs.count; i++) {
		const struct field *field = claim_field(inferred, pairs.items[i].key);
		struct tc_blob value = pairs.items[i].value;

		if (field && field->styles)
			tc_record_set_number(out, field->offset, 8, number_of(field, value.data));
		else if (field)
			tc_record_set_string(out, field->offset, value);
	}
	for (size_t i = 0; i < inferred->nr_fields; i++) {
		if (inferred->fields[i].turn != inferred->turn)
			tc_record_set_string(out, inferred->fields[i].offset, tc_text_of(""));
	}
}

size_t tc_inferred_size(const struct tc_inferred *inferred, size_t longest)
{
	/* Each field may need padding and a NUL, and the text may be there twice. */
	return (inferred->nr_fields + 1) * 2 * sizeof(uint64_t) + 2 * longest;
}
