/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/kinds.h"

#include <arpa/inet.h>
#include <inttypes.h>

#define MINOR_BITS 20
#define MAJOR_AND_MINOR "((unsigned int) ((REC->@) >> 20)), ((unsigned int) ((REC->@) & 0xfffff))"

static const struct tc_field_kind kinds[] = {
	{ "int", TC_SYNTAX_DECIMAL, "int", 4, true, "%d", "REC->@" },
	{ "int3", TC_SYNTAX_PADDED, "int", 4, true, "%03d", "REC->@" },
	{ "pid", TC_SYNTAX_DECIMAL, "pid_t", 4, true, "%d", "REC->@" },
	{ "uint", TC_SYNTAX_DECIMAL, "unsigned int", 4, false, "%u", "REC->@" },
	{ "long", TC_SYNTAX_DECIMAL, "long", 8, true, "%ld", "REC->@" },
	{ "u64", TC_SYNTAX_DECIMAL, "u64", 8, false, "%llu", "REC->@" },
	{ "hex", TC_SYNTAX_HEX, "unsigned long long", 8, false, "%llx", "REC->@" },
	{ "signed_hex", TC_SYNTAX_HEX, "long", 8, true, "%lx", "REC->@" },
	{ "choice", TC_SYNTAX_CHOICE, "int", 4, true, "%s", NULL },
	{ "flags", TC_SYNTAX_FLAGS, "unsigned int", 4, false, "%s", NULL },
	{ "octal", TC_SYNTAX_OCTAL, "unsigned int", 4, false, "%o", "REC->@" },
	{ "raw", TC_SYNTAX_RAW, "long", 8, true, "%ld", "REC->@" },
	{ "ptr", TC_SYNTAX_POINTER, "void *", 8, false, "%016llx", "REC->@" },
	{ "seconds", TC_SYNTAX_SECONDS, "u64", 8, false, "%llu.%09llu",
	  "REC->@ / 1000000000, REC->@ % 1000000000" },
	{ "ioprio", TC_SYNTAX_IO_PRIORITY, "unsigned short", 2, false, "%s,%u,%u",
	  "__print_symbolic(REC->@ >> 13, { 0, \"none\" }, { 1, \"rt\" }, { 2, \"be\" }, "
	  "{ 3, \"idle\" }, { 7, \"invalid\" }), (REC->@ >> 3) & 0x3ff, REC->@ & 7" },
	{ "ipv4", TC_SYNTAX_INTERNET, "__u8", 4, false, "%pI4", "REC->@" },
	{ "ipv6", TC_SYNTAX_INTERNET, "__u8", 16, false, "%pI6c", "REC->@" },
	{ "state", TC_SYNTAX_STATE, "long", 8, true, "%s%s", NULL },
	{ "dev", TC_SYNTAX_DEVICE, "dev_t", 4, false, "%d,%d", MAJOR_AND_MINOR },
	{ "fs_dev", TC_SYNTAX_DEVICE, "dev_t", 4, false, "%d:%d", MAJOR_AND_MINOR },
	{ "symbol", TC_SYNTAX_SYMBOL, "unsigned long", 8, false, "%ps", "(void *)REC->@" },
	{ "site", TC_SYNTAX_SYMBOL, "unsigned long", 8, false, "%pS", "(void *)REC->@" },
	{ "arguments", TC_SYNTAX_ARGUMENTS, "unsigned long", 8, false,
	  "%lx, %lx, %lx, %lx, %lx, %lx",
	  "REC->@[0], REC->@[1], REC->@[2], REC->@[3], REC->@[4], REC->@[5]" },
	{ "printk", TC_SYNTAX_PRINTK, "const char *", 8, false, "%s", "REC->@" },
	{ "chars", TC_SYNTAX_CHARS, "char", 1, false, "%s", "REC->@" },
	/* The name of the task whose pid is in the same event. */
	{ "comm", TC_SYNTAX_CHARS, "char", 1, false, "%s", "REC->@" },
	{ "string", TC_SYNTAX_STRING, NULL, 4, false, "%s", "__get_str(@)" },
	{ "line", TC_SYNTAX_TAIL, "char", 1, false, "%s", "REC->@" },
	{ "printk_text", TC_SYNTAX_TAIL, "u32", 4, false, "", NULL },
};

const struct tc_field_kind *tc_field_kind(struct tc_blob name)
{
	const struct tc_field_kind *kind = kinds;

	while (!tc_text_is(name, kind->name))
		kind++;
	return kind;
}

static bool take_decimal(const char **at, const struct tc_field_kind *kind, uint64_t *value)
{
	const char *start = *at;
	int64_t number;

	if (!kind->is_signed)
		return tc_take_dec(at, value) && (kind->size == 8 || *value <= UINT32_MAX);
	if (!tc_take_signed(at, &number) || (kind->size == 4 && number != (int32_t)number))
		return false;
	*value = (uint64_t)number;
	return kind->syntax != TC_SYNTAX_PADDED || *at - start >= 3;
}

/* Steps to the next of "WORD WORD=7 WORD", which count on from `*value`. */
static bool next_word(const char **words, struct tc_blob *word, uint64_t *value)
{
	if (!tc_take_char(words, ' '))
		return false;
	*word = (struct tc_blob){ *words, strcspn(*words, " =}") };
	*words += word->size;
	++*value;
	return !tc_take_char(words, '=') || tc_take_dec(words, value);
}

/* The kernel prints a value that has no word in hexadecimal. */
static bool take_choice(const char **at, const char *words, const char *stops, uint64_t *value)
{
	struct tc_blob found = { *at, strcspn(*at, stops) }, word;

	for (*value = UINT64_MAX; next_word(&words, &word, value);) {
		if (tc_text_equal(found, word)) {
			*at += word.size;
			return true;
		}
	}
	return tc_starts_with(*at, "0x") && tc_take_hex(at, value);
}

static bool take_flags(const char **at, const char *words, uint64_t *value)
{
	for (uint64_t bits; tc_is_word(**at); tc_take_char(at, '|')) {
		bool is_number = tc_is_digit(**at);

		if (!take_choice(at, words, "| )", &bits))
			return false;
		*value |= is_number ? bits : UINT64_C(1) << bits;
	}
	return true;
}

/* "be,0,4": the class, the hint and the level. */
static bool take_io_priority(const char **at, uint64_t *value)
{
	uint64_t class, hint, level;

	if (!take_choice(at, " none rt be idle invalid=7", ",", &class) || !tc_take_char(at, ',') ||
	    !tc_take_dec(at, &hint) || !tc_take_char(at, ',') || !tc_take_dec(at, &level))
		return false;
	*value = class << 13 | hint << 3 | level;
	return class < 8 && hint < 1024 && level < 8;
}

/* The kernel has no hash for a pointer until it has gathered randomness. */
static bool take_pointer(const char **at, uint64_t *value)
{
	return tc_take_hex(at, value) || tc_take_literal(at, "(null)") ||
	       tc_take_literal(at, "(nil)") || tc_take_literal(at, "(____ptrval____)") ||
	       tc_take_literal(at, "(ptrval)");
}

static bool take_raw(const char **at, uint64_t *value)
{
	if (tc_starts_with(*at, "0x"))
		return tc_take_hex(at, value);
	return tc_take_dec(at, value) || tc_take_signed(at, (int64_t *)value);
}

/* The option `fields` puts the address after it, in decimal and perhaps cut to 32 bits. */
static bool take_symbol(const char **at)
{
	struct tc_symbol_text symbol;
	const char *start = *at, *p;
	int64_t address;

	if (!tc_take_symbol(at, &symbol))
		return false;
	p = *at;
	if (memmem(start, p - start, "0x", 2) && tc_take_literal(&p, " (-") &&
	    tc_take_signed(&p, &address) && tc_take_char(&p, ')'))
		*at = p;
	return true;
}

bool tc_take_internet(const char **at, size_t size, uint8_t bytes[TC_MAX_ADDRESS_SIZE])
{
	size_t length = strspn(*at, "0123456789abcdef:.");
	char text[INET6_ADDRSTRLEN] = "";

	if (length >= sizeof(text))
		return false;
	memcpy(text, *at, length);
	*at += length;
	return inet_pton(size == sizeof(struct in_addr) ? AF_INET : AF_INET6, text, bytes) == 1;
}

static bool take_state(const char **at, uint64_t *value)
{
	static const char letters[] = TC_STATE_LETTERS;

	*value = 0;
	if (!tc_take_char(at, 'R')) {
		do {
			const char *letter = **at ? strchr(letters, **at) : NULL;

			if (!letter)
				return false;
			*value |= 1U << (letter - letters);
			++*at;
		} while (tc_take_char(at, '|'));
	}
	if (tc_take_char(at, '+'))
		*value |= TC_STATE_PREEMPTED;
	return true;
}

static bool take_device(const char **at, char separator, uint64_t *value)
{
	uint64_t major, minor;

	if (!tc_take_dec(at, &major) || !tc_take_char(at, separator) || !tc_take_dec(at, &minor))
		return false;
	*value = major << MINOR_BITS | minor;
	return !(major >> (32 - MINOR_BITS)) && !(minor >> MINOR_BITS);
}

bool tc_take_arguments(const char **at, uint64_t values[TC_SYSCALL_ARGUMENTS])
{
	for (size_t i = 0; i < TC_SYSCALL_ARGUMENTS; i++) {
		if ((i && !tc_take_literal(at, ", ")) || !tc_take_hex(at, &values[i]))
			return false;
	}
	return true;
}

bool tc_take_value(const char **at, const struct tc_field_kind *kind, const char *words,
		   uint64_t *value)
{
	uint64_t arguments[TC_SYSCALL_ARGUMENTS];
	uint8_t address[TC_MAX_ADDRESS_SIZE];

	*value = 0;
	switch (kind->syntax) {
	case TC_SYNTAX_DECIMAL:
	case TC_SYNTAX_PADDED:
		return tc_take_dumped(at, value) || take_decimal(at, kind, value);
	case TC_SYNTAX_HEX:
		return tc_take_dumped(at, value) || tc_take_hex(at, value);
	case TC_SYNTAX_OCTAL:
		return tc_take_octal(at, value);
	case TC_SYNTAX_RAW:
		return tc_take_dumped(at, value) || take_raw(at, value);
	case TC_SYNTAX_POINTER:
		return tc_take_dumped(at, value) || take_pointer(at, value);
	case TC_SYNTAX_SECONDS:
		return tc_take_fixed(at, 9, value);
	case TC_SYNTAX_CHOICE:
		return tc_take_dumped(at, value) || take_choice(at, words, " ,:])", value);
	case TC_SYNTAX_FLAGS:
		return take_flags(at, words, value);
	case TC_SYNTAX_STATE:
		return take_state(at, value);
	case TC_SYNTAX_DEVICE:
		return take_device(at, kind->conversion[strlen("%d")], value);
	case TC_SYNTAX_IO_PRIORITY:
		return take_io_priority(at, value);
	case TC_SYNTAX_SYMBOL:
		return tc_take_dumped(at, value) || take_symbol(at);
	case TC_SYNTAX_ARGUMENTS:
		return tc_take_arguments(at, arguments);
	case TC_SYNTAX_INTERNET:
		return tc_take_internet(at, kind->size, address);
	default:
		return true;
	}
}

static void print_words(struct tc_buf *out, bool are_flags, const char *words, const char *name)
{
	struct tc_blob word;

	if (are_flags)
		tc_buf_printf(out, ", __print_flags(REC->%s, \"|\"", name);
	else
		tc_buf_printf(out, ", __print_symbolic(REC->%s", name);
	for (uint64_t value = UINT64_MAX; next_word(&words, &word, &value);)
		tc_buf_printf(out, ", { %" PRIu64 ", \"%.*s\" }",
			      are_flags ? UINT64_C(1) << value : value, (int)word.size,
			      tc_chars(word));
	tc_buf_putc(out, ')');
}

void tc_print_arguments(struct tc_buf *out, const struct tc_field_kind *kind, const char *words,
			const char *name)
{
	if (kind->syntax == TC_SYNTAX_CHOICE || kind->syntax == TC_SYNTAX_FLAGS)
		print_words(out, kind->syntax == TC_SYNTAX_FLAGS, words, name);
	if (!kind->arguments)
		return;
	tc_buf_puts(out, ", ");
	for (const char *p = kind->arguments; *p; p++) {
		if (*p == '@')
			tc_buf_puts(out, name);
		else
			tc_buf_putc(out, *p);
	}
}
