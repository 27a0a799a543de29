/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/usdt-argument.h"

#include <ctype.h>
#include <elf.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

bool tc_usdt_split(const char *arguments, struct tc_strings *out)
{
	while (*(arguments += strspn(arguments, " "))) {
		size_t length = strcspn(arguments, " [");

		/* Arm has a space within brackets. */
		if (arguments[length] == '[')
			length += strcspn(arguments + length, "]");
		length += strcspn(arguments + length, " ");
		if (!tc_strings_add_n(out, arguments, length))
			return false;
		arguments += length;
	}
	return true;
}

static bool take(const char **at, const char *literal)
{
	bool found = tc_starts_with(*at, literal);

	*at += found ? strlen(literal) : 0;
	return found;
}

/* Adds the number, if one is next, to `sum`. */
static bool take_number(const char **at, uint64_t *sum)
{
	char *end;

	if (!isdigit((unsigned char)(*at)[**at == '-' || **at == '+']))
		return false;
	*sum += strtoull(*at, &end, 0);
	*at = end;
	return true;
}

static bool take_register(unsigned int machine, const char **at, struct tc_operand *out)
{
	size_t length = strspn(*at, NAME_CHARACTERS);
	char name[8] = "";

	if (length >= sizeof(name))
		return false;
	memcpy(name, *at, length);
	*at += length;
	return tc_operand_named_register(machine, name, out);
}

/* name or name+4, at `offset` more. */
static bool take_symbol(const char **at, uint64_t offset, struct tc_operand *out,
			struct tc_blob *symbol)
{
	*symbol = (struct tc_blob){ *at, strspn(*at, NAME_CHARACTERS) };
	*at += symbol->size;
	take_number(at, &offset);
	*out = (struct tc_operand){ TC_IN_IMAGE, .offset = (int64_t)offset };
	return symbol->size;
}

/* $5, %rax, -8(%rbp), or 4+name(%rip) and name+4, with or without the register. */
static bool take_x86(const char **at, struct tc_operand *out, struct tc_blob *symbol)
{
	uint64_t number = 0;

	if (take(at, "%"))
		return take_register(EM_X86_64, at, out);
	if (take(at, "$")) {
		bool found = take_number(at, &number);

		tc_operand_constant((int64_t)number, out);
		return found;
	}
	if (take_number(at, &number))
		take(at, "+");
	if (take(at, "(%"))
		return take_register(EM_X86_64, at, out) && take(at, ")") &&
		       tc_operand_follow(out, (int64_t)number);
	if (!take_symbol(at, number, out, symbol))
		return false;
	take(at, "(%rip)");
	return true;
}

/* 5, x0, [sp], [sp, 16], or [x1, #:lo12:name], where the register has the name's page. */
static bool take_arm64(const char **at, struct tc_operand *out, struct tc_blob *symbol)
{
	uint64_t number = 0;

	take(at, "#");
	if (take_number(at, &number)) {
		tc_operand_constant((int64_t)number, out);
		return true;
	}
	if (!take(at, "["))
		return take_register(EM_AARCH64, at, out);
	if (!take_register(EM_AARCH64, at, out))
		return false;
	if (take(at, ",")) {
		*at += strspn(*at, " #");
		if (take(at, ":lo12:"))
			return take_symbol(at, 0, out, symbol) && take(at, "]");
		take_number(at, &number);
	}
	return take(at, "]") && tc_operand_follow(out, (int64_t)number);
}

bool tc_usdt_parse(unsigned int machine, const char *text, struct tc_operand *out,
		   struct tc_blob *symbol)
{
	bool is_signed = false;
	uint64_t size = 8;

	/* A floating-point one has an f after its size. The oldest notes give no size. */
	if (strchr(text, '@')) {
		is_signed = take(&text, "-");
		size = 0;
		if (!take_number(&text, &size) || !take(&text, "@"))
			return false;
	}
	if (machine == EM_X86_64 ? !take_x86(&text, out, symbol) :
				   machine != EM_AARCH64 || !take_arm64(&text, out, symbol))
		return false;
	out->type = tc_integer_type(size, is_signed);
	return out->type && !*text;
}
