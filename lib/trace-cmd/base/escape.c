/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/escape.h"

#include "base/digits.h"

#define REPLACEMENT "\xef\xbf\xbd"

size_t tc_utf8_length(const char *text, size_t size)
{
	const uint8_t *p = (const uint8_t *)text;
	size_t length;

	if (!size || p[0] < 0x80)
		return size ? 1 : 0;
	length = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
	if (p[0] < 0xc2 || p[0] > 0xf4 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
	}
	/* Overlong forms, surrogates, and values past U+10FFFF. */
	if ((p[0] == 0xe0 && p[1] < 0xa0) || (p[0] == 0xed && p[1] > 0x9f) ||
	    (p[0] == 0xf0 && p[1] < 0x90) || (p[0] == 0xf4 && p[1] > 0x8f))
		return 0;
	return length;
}

/* The length of the character at `text` if it is valid and no control, or 0. */
static size_t printable_length(const char *text, size_t size)
{
	uint8_t c = text[0];

	if (c < 0x80)
		return c >= ' ' && c != 0x7f;
	if (c == 0xc2 && size > 1 && (uint8_t)text[1] < 0xa0)
		return 0;
	return tc_utf8_length(text, size);
}

/* Appends the printable characters that start `text`, up to one of `stops`. Returns their size. */
static inline size_t copy_plain(struct tc_buf *out, const char *text, size_t size,
				const char *stops)
{
	size_t at = 0;

	while (at < size) {
		size_t n = printable_length(text + at, size - at);

		for (const char *stop = stops; *stop; stop++)
			n = text[at] == *stop ? 0 : n;
		if (!n)
			break;
		at += n;
	}
	tc_buf_add(out, text, at);
	return at;
}

static void put_code(struct tc_buf *out, const char *prefix, uint8_t code)
{
	char digits[2];

	tc_put_hex_fixed(digits, code, sizeof(digits));
	tc_buf_puts(out, prefix);
	tc_buf_add(out, digits, sizeof(digits));
}

void tc_escape_terminal(struct tc_buf *out, const char *text, size_t size, bool lines)
{
	for (size_t at = 0; (at += copy_plain(out, text + at, size - at, "")) < size; at++) {
		if (text[at] == '\t' || (lines && text[at] == '\n'))
			tc_buf_putc(out, text[at]);
		else
			put_code(out, "\\x", text[at]);
	}
}

void tc_escape_utf8(struct tc_buf *out, const char *text, size_t size)
{
	for (size_t at = 0; (at += copy_plain(out, text + at, size - at, "")) < size;) {
		size_t n = tc_utf8_length(text + at, size - at);

		if (n)
			tc_buf_add(out, text + at, n);
		else
			tc_buf_puts(out, REPLACEMENT);
		at += n ? n : 1;
	}
}

void tc_escape_json(struct tc_buf *out, const char *text, size_t size)
{
	tc_buf_putc(out, '"');
	for (size_t at = 0; (at += copy_plain(out, text + at, size - at, "\"\\")) < size; at++) {
		char c = text[at];
		size_t n = tc_utf8_length(text + at, size - at);

		if (c == '"' || c == '\\' || c == '\n' || c == '\t') {
			tc_buf_putc(out, '\\');
			tc_buf_putc(out, (char)(c == '\n' ? 'n' : c == '\t' ? 't' : c));
		} else if (n) {
			/* A control: in C1's two bytes, the second is the code point. */
			at += n - 1;
			put_code(out, "\\u00", text[at]);
		} else {
			tc_buf_puts(out, REPLACEMENT);
		}
	}
	tc_buf_putc(out, '"');
}

static bool is_formula(const char *text, size_t size)
{
	size_t at = 0;

	while (at < size && text[at] == ' ')
		at++;
	return at < size && text[at] && strchr("=+-@\t\r\n", text[at]);
}

void tc_escape_csv(struct tc_buf *out, const char *text, size_t size)
{
	bool quoted = false;

	/* Spreadsheets in many locales also split cells at semicolons and tabs. */
	for (size_t i = 0; i < size; i++)
		quoted |= text[i] == '"' || text[i] == ',' || text[i] == ';' || text[i] == '\n' ||
			  text[i] == '\t';
	if (quoted)
		tc_buf_putc(out, '"');
	if (is_formula(text, size))
		tc_buf_putc(out, '\'');
	for (size_t at = 0; (at += copy_plain(out, text + at, size - at, "\"")) < size; at++) {
		if (text[at] == '"')
			tc_buf_puts(out, "\"\"");
		else
			tc_escape_terminal(out, text + at, 1, true);
	}
	if (quoted)
		tc_buf_putc(out, '"');
}

void tc_escape_xml(struct tc_buf *out, const char *text, size_t size)
{
	/* 0xef starts U+FFFE and U+FFFF, which XML forbids. */
	static const char stops[] = "<>&\"'\xef";

	for (size_t at = 0; (at += copy_plain(out, text + at, size - at, stops)) < size; at++) {
		const uint8_t *p = (const uint8_t *)text + at;

		if (*p == 0xef && tc_utf8_length(text + at, size - at)) {
			tc_buf_add(out, p[1] == 0xbf && p[2] >= 0xbe ? REPLACEMENT : text + at, 3);
			at += 2;
		} else if (*p == '<' || *p == '>' || *p == '&' || *p == '"' || *p == '\'') {
			put_code(out, "&#x", *p);
			tc_buf_putc(out, ';');
		} else {
			tc_escape_terminal(out, text + at, 1, false);
		}
	}
}

void tc_escape_printk(struct tc_buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\n\t\"\\", *text))
			tc_buf_putc(out, '\\');
		tc_buf_putc(out, *text == '\n' ? 'n' : *text == '\t' ? 't' : *text);
	}
}

void tc_escape_shell_word(struct tc_buf *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-./:,";
	bool quoted = !*word || word[strspn(word, plain)];

	tc_buf_puts(out, quoted ? " '" : " ");
	for (; *word; word++) {
		if (*word == '\'')
			tc_buf_puts(out, "'\\''");
		else
			tc_buf_putc(out, *word);
	}
	tc_buf_puts(out, quoted ? "'" : "");
}
