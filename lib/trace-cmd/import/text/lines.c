/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/lines.h"

#include <zlib.h>

#include "base/endian.h"
#include "import/text/scan.h"

#define BLOCK_SIZE 65536U
#define ESCAPE '\033'

struct tc_lines {
	const struct tc_input *input;
	uint64_t offset;
	uint8_t raw[BLOCK_SIZE];

	unsigned int unit; /* the bytes of a code unit: 1, 2 or 4 */
	bool swap;
	uint32_t high_surrogate;

	bool deflated;
	z_stream inflater;
	const char *damage;

	struct tc_buf text; /* one block, in UTF-8 */
	bool is_plain; /* it is known to be ASCII, without escapes */
	size_t pos;
	struct tc_buf line;
	uint64_t number;
};

/* Trace text is nearly all ASCII, so the places of its zero bytes tell as much as a mark does. */
static void detect_encoding(struct tc_lines *lines, size_t size)
{
	size_t zeros[4] = { 0 }, units = size / 4;
	bool zero[4];

	for (size_t i = 0; i < units * 4; i++)
		zeros[i % 4] += !lines->raw[i];
	for (size_t i = 0; i < 4; i++)
		zero[i] = zeros[i] > units / 2;
	lines->unit = 1;
	if (zero[1] && zero[2] && zero[0] != zero[3])
		lines->unit = 4;
	else if (zero[0] == zero[2] && zero[1] == zero[3] && zero[0] != zero[1])
		lines->unit = 2;
	lines->swap = zero[0] != TC_HOST_BIG_ENDIAN;
}

static void put_utf8(struct tc_buf *out, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	tc_buf_putc(out, (char)(leads[more] | code >> 6 * more));
	while (more--)
		tc_buf_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Not iconv(): it loads these encodings from modules, which a static program does not have. */
static void decode_units(struct tc_lines *lines, size_t size)
{
	for (size_t i = 0; i + lines->unit <= size; i += lines->unit) {
		uint32_t code = tc_load(lines->raw + i, lines->unit, lines->swap);
		uint32_t high = lines->high_surrogate;

		lines->high_surrogate = code >> 10 == 0xd800 >> 10 ? code : 0;
		if (high && code >> 10 == 0xdc00 >> 10)
			code = 0x10000 + ((high & 0x3ff) << 10 | (code & 0x3ff));
		else if (code > 0x10ffff || code >> 11 == 0xd800 >> 11)
			code = 0xfffd;
		if (!lines->high_surrogate)
			put_utf8(&lines->text, code);
	}
}

static struct tc_error *read_block(struct tc_lines *lines, size_t *size)
{
	*size = TC_MIN(tc_input_left(lines->input, lines->offset), BLOCK_SIZE);
	TC_TRY(tc_input_read(lines->input, lines->offset, lines->raw, *size));
	lines->offset += *size;
	return NULL;
}

static struct tc_error *inflate_block(struct tc_lines *lines)
{
	z_stream *z = &lines->inflater;
	char *to = tc_buf_reserve(&lines->text, BLOCK_SIZE);
	int status = Z_OK;

	TC_TRY_ALLOC(to);
	z->next_out = (Bytef *)to;
	z->avail_out = BLOCK_SIZE;
	while (!lines->damage && status == Z_OK && z->avail_out) {
		if (!z->avail_in) {
			size_t size;

			TC_TRY(read_block(lines, &size));
			z->next_in = lines->raw;
			z->avail_in = size;
		}
		status = inflate(z, Z_NO_FLUSH);
	}
	TC_TRY_ALLOC(status != Z_MEM_ERROR);
	if (status == Z_BUF_ERROR)
		lines->damage = "the compressed trace is cut short";
	else if (status != Z_OK && status != Z_STREAM_END)
		lines->damage = "the compressed trace is damaged";
	lines->text.len = BLOCK_SIZE - z->avail_out;
	return NULL;
}

/* Sets how much of the first block is plain text: `atrace -z` deflates all after "TRACE:". */
static struct tc_error *find_deflated(const struct tc_lines *lines, size_t size, size_t *plain)
{
	static const char mark[] = "TRACE:", start[] = "\n\x78\x9c";
	const uint8_t *found = memmem(lines->raw, size, mark, strlen(mark));
	const uint8_t *end = lines->raw + size, *p = found ? found + strlen(mark) : end;

	while (p < end && *p == '\r')
		p++;
	if ((size_t)(end - p) < strlen(start) || memcmp(p, start, strlen(start)) != 0)
		return NULL;
	if (p[-1] == '\r')
		return tc_error_hint(tc_error_new(TC_EFORMAT,
						  "the compressed trace is damaged: its line ends "
						  "were changed, as adb shell does"),
				     "capture it again with adb exec-out");
	*plain = p + 1 - lines->raw;
	return NULL;
}

static bool is_plain(const void *text, size_t size)
{
	const uint8_t *bytes = text;
	uint64_t bits = 0;
	size_t i = 0;

	for (; i + sizeof(bits) <= size; i += sizeof(bits))
		bits |= tc_load64(bytes + i, false);
	for (; i < size; i++)
		bits |= bytes[i];
	return !(bits & UINT64_C(0x8080808080808080)) && !memchr(text, ESCAPE, size);
}

/* Replaces `text` by the next block, which is empty only at the end. */
static struct tc_error *refill(struct tc_lines *lines)
{
	bool first = !lines->offset;
	size_t size, plain;

	lines->text.len = lines->pos = 0;
	lines->is_plain = false;
	if (lines->deflated)
		return inflate_block(lines);
	TC_TRY(read_block(lines, &size));
	if (first)
		detect_encoding(lines, size);
	if (lines->unit > 1) {
		decode_units(lines, size);
		if (size && !lines->text.len)
			tc_buf_putc(&lines->text, '\0');
		return tc_buf_error(&lines->text);
	}
	plain = size;
	if (first)
		TC_TRY(find_deflated(lines, size, &plain));
	if (plain < size) {
		TC_TRY_ALLOC(inflateInit(&lines->inflater) == Z_OK);
		lines->deflated = true;
		lines->inflater.next_in = lines->raw + plain;
		lines->inflater.avail_in = size - plain;
	}
	tc_buf_add(&lines->text, lines->raw, plain);
	lines->is_plain = is_plain(lines->raw, plain);
	return tc_buf_error(&lines->text);
}

/* The next byte without taking it, or EOF. */
static inline struct tc_error *peek(struct tc_lines *lines, int *c)
{
	if (lines->pos == lines->text.len)
		TC_TRY(refill(lines));
	*c = lines->pos < lines->text.len ? (uint8_t)lines->text.data[lines->pos] : EOF;
	return NULL;
}

/* Each terminal on the way may have added a CR, before the LF or after it. */
static struct tc_error *skip_line_ending(struct tc_lines *lines)
{
	bool had_feed = false;

	for (;; lines->pos++) {
		int c;

		TC_TRY(peek(lines, &c));
		if (c == '\n' && !had_feed)
			had_feed = true;
		else if (c != '\r')
			return NULL;
	}
}

/* Returns the end of the escape sequence at `p`. */
static const char *skip_escape(const char *p)
{
	p++;
	if (tc_take_char(&p, ']')) {
		p += strcspn(p, "\a\033");
		return p + (*p == '\a');
	}
	if (tc_take_char(&p, '[')) {
		while (*p >= 0x20 && *p < 0x40)
			p++;
	}
	while (*p >= 0x20 && *p < 0x30)
		p++;
	return p + (*p >= 0x30 && *p < 0x7f);
}

static void clean_line(struct tc_buf *line)
{
	static const char no_break[] = "\xc2\xa0";
	const char *p = line->data, *space = strstr(p, no_break), *body = strstr(p, ": ");
	/* Browsers and mailers keep columns aligned with these. In a body they are data. */
	bool aligned = space && (!body || space < body);
	char *to = line->data;

	while (*p) {
		if (*p == ESCAPE)
			p = skip_escape(p);
		else if (aligned && tc_take_literal(&p, no_break))
			*to++ = ' ';
		else if (to != line->data || !tc_take_literal(&p, "\xef\xbb\xbf"))
			*to++ = *p++;
	}
	line->len = to - line->data;
}

/* Appends up to a line ending, a NUL or the end of the block. Returns whether all was ASCII. */
static bool take_run(struct tc_lines *lines, struct tc_line *line)
{
	const char *start = tc_buf_str(&lines->text) + lines->pos;
	size_t length = strcspn(start, "\r\n"), room = TC_MAX_LINE - lines->line.len;

	line->too_long |= length > room;
	tc_buf_add(&lines->line, start, TC_MIN(length, room));
	lines->pos += length ? length : 1;
	return lines->is_plain || is_plain(start, length);
}

/* A terminal shows the key that stopped `cat trace_pipe` wherever the output had got to. */
static bool drop_echoed_keys(struct tc_buf *text)
{
	size_t length = text->len;

	while (text->len >= 2 && text->data[text->len - 2] == '^' &&
	       strchr("CZ\\", text->data[text->len - 1]))
		text->len -= 2;
	return text->len < length;
}

struct tc_error *tc_lines_next(struct tc_lines *lines, struct tc_line *line)
{
	struct tc_buf *text = &lines->line;
	bool plain = true;
	int c;

	*line = (struct tc_line){ 0 };
	text->len = 0;
	for (;;) {
		TC_TRY(peek(lines, &c));
		if (c == EOF || c == '\r' || c == '\n')
			break;
		plain &= take_run(lines, line);
		TC_TRY(tc_buf_error(&lines->text));
	}
	if (c == EOF && !text->len)
		return tc_buf_error(text);
	TC_TRY(skip_line_ending(lines));
	tc_buf_str(text);
	TC_TRY(tc_buf_error(text));
	if (!plain)
		clean_line(text);
	while (text->len &&
	       (tc_is_blank(text->data[text->len - 1]) || text->data[text->len - 1] == '\032'))
		text->len--;
	line->interrupted = drop_echoed_keys(text);
	line->text = tc_buf_str(text);
	line->length = text->len;
	line->number = ++lines->number;
	line->unterminated = c == EOF;
	return NULL;
}

struct tc_error *tc_lines_open(const struct tc_input *input, struct tc_lines **out)
{
	struct tc_lines *lines = calloc(1, sizeof(*lines));

	TC_TRY_ALLOC(lines);
	lines->input = input;
	*out = lines;
	return NULL;
}

void tc_lines_free(struct tc_lines *lines)
{
	if (lines->deflated)
		inflateEnd(&lines->inflater);
	tc_buf_free(&lines->text);
	tc_buf_free(&lines->line);
	free(lines);
}

double tc_lines_progress(const struct tc_lines *lines)
{
	return (double)lines->offset / (double)TC_MAX(lines->input->size, 1);
}

const char *tc_lines_damage(const struct tc_lines *lines)
{
	return lines->damage;
}
