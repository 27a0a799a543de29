/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/parser.h"

/* The longest real formats have some 20,000 bytes. */
#define MAX_TEXT_SIZE (256U << 10)
#define MAX_NESTING 400U
#define BLOCK_SIZE 8192U

struct tc_print_block {
	struct tc_print_block *next;
	size_t used, size;
	uint64_t data[];
};

static void stop(struct tc_parser *p, struct tc_error *err)
{
	p->err = tc_error_first(p->err, err);
	p->lexer.rest.at = p->lexer.rest.end;
	tc_lexer_advance(&p->lexer);
}

struct tc_expr *tc_parser_fail(struct tc_parser *p, const char *fmt, ...)
{
	size_t column = p->lexer.text.at - tc_scan_of(p->event->print_fmt).at + 1;
	va_list args;

	if (p->err)
		return &p->dummy;
	va_start(args, fmt);
	stop(p, tc_error_wrap(tc_error_vnew(TC_EFORMAT, fmt, args), "print format, column %zu",
			      column));
	va_end(args);
	return &p->dummy;
}

void tc_parser_expect(struct tc_parser *p, const char *token)
{
	if (!tc_lexer_accept(&p->lexer, token))
		tc_parser_fail(p, "expected '%s'", token);
}

void *tc_parser_alloc(struct tc_parser *p, size_t size)
{
	struct tc_print_block *block = p->fmt->memory;

	size = TC_ROUND_UP(size, sizeof(*block->data));
	if (!block || block->size - block->used < size) {
		block = calloc(1, sizeof(*block) + TC_MAX(size, BLOCK_SIZE) + TC_PRINT_FMT_PADDING);
		if (!block) {
			stop(p, tc_error_nomem());
			return NULL;
		}
		block->next = p->fmt->memory;
		block->size = TC_MAX(size, BLOCK_SIZE);
		p->fmt->memory = block;
	}
	block->used += size;
	return (char *)block->data + block->used - size;
}

struct tc_blob tc_parser_keep(struct tc_parser *p, const void *text, size_t size)
{
	char *copy = tc_parser_alloc(p, size + 1);

	if (!copy)
		return (struct tc_blob){ "", 0 };
	if (size)
		memcpy(copy, text, size);
	return (struct tc_blob){ copy, size };
}

bool tc_parser_descend(struct tc_parser *p)
{
	if (p->nesting == MAX_NESTING)
		tc_parser_fail(p, "it is nested too deeply");
	p->nesting += !p->err;
	return !p->err;
}

/* Old kernels do not escape the quotes within a format: ""%s" %x", REC->name, REC->flags. */
static struct tc_scan take_unescaped_format(struct tc_parser *p)
{
	struct tc_scan all = tc_scan_of(p->event->print_fmt);
	const char *last = memmem(all.at + 1, tc_scan_left(all) - 1, "\", ", 3);

	last = last ? last : all.end - 1;
	if (last == all.at || *last != '"') {
		tc_parser_fail(p, "expected a comma after the format");
		return (struct tc_scan){ all.at, all.at };
	}
	p->fmt->is_plain = false;
	p->lexer.rest.at = last + 1;
	tc_lexer_advance(&p->lexer);
	return (struct tc_scan){ all.at, last + 1 };
}

static struct tc_scan parse_format_string(struct tc_parser *p)
{
	TC_AUTO_BUF text = { 0 };
	const char *unquoted;

	if (p->lexer.token != TC_TOKEN_STRING)
		tc_parser_fail(p, "expected a string");
	for (; p->lexer.token == TC_TOKEN_STRING; tc_lexer_advance(&p->lexer))
		tc_token_unquote(p->lexer.text, &text);
	if (p->lexer.token != TC_TOKEN_END && !tc_lexer_is(&p->lexer, ",")) {
		text.len = 0;
		tc_token_unquote(take_unescaped_format(p), &text);
	}
	unquoted = tc_buf_str(&text);
	if (text.failed)
		stop(p, tc_error_nomem());
	return tc_scan_of(tc_parser_keep(p, unquoted, strlen(unquoted)));
}

static struct tc_expr *next_argument(struct tc_parser *p)
{
	if (p->lexer.token == TC_TOKEN_END)
		return tc_parser_fail(p, "there are more conversions than arguments");
	tc_parser_expect(p, ",");
	/* The variables of one argument are not needed in the next. */
	p->nr_locals = 0;
	return tc_parse_argument(p);
}

static struct tc_expr *fit_argument(struct tc_parser *p, const struct tc_conversion *conversion,
				    struct tc_expr *e)
{
	enum tc_pointer_use use = tc_conversion_pointer_use(conversion);
	const char *extension = conversion->extension;

	if (conversion->letter == 's' && e->kind != TC_EXPR_LIST)
		return e;
	if (use == TC_POINTER_OBJECT)
		return tc_expr_gap(p, TC_GAP_MEANING, "the kernel's own code for %p",
				   tc_scan_of((struct tc_blob){ extension, strlen(extension) }));
	return tc_expr_as(p, e, use == TC_POINTER_BYTES ? TC_EXPR_BYTES : TC_EXPR_NUMBER);
}

static void parse_piece(struct tc_parser *p, struct tc_scan *format, struct tc_print_piece *piece)
{
	struct tc_conversion *conversion = &piece->conversion;

	if (!tc_conversion_next(format, p->ulong.size, &piece->literal, conversion)) {
		stop(p, tc_error_new(TC_EFORMAT, "print format: unknown conversion \"%.*s\"",
				     (int)(format->at - piece->literal.end), piece->literal.end));
		return;
	}
	if (conversion->flags & TC_CONVERSION_WIDTH_ARGUMENT)
		piece->width = tc_expr_as(p, next_argument(p), TC_EXPR_NUMBER);
	if (conversion->flags & TC_CONVERSION_PRECISION_ARGUMENT)
		piece->precision = tc_expr_as(p, next_argument(p), TC_EXPR_NUMBER);
	if (conversion->letter)
		piece->value = fit_argument(p, conversion, next_argument(p));
}

struct tc_error *tc_print_fmt_parse(const struct tc_event *event, const struct tc_layout *layout,
				    struct tc_print_fmt **out)
{
	TC_AUTO(tc_print_fmt) *fmt = calloc(1, sizeof(*fmt));
	struct tc_parser p = {
		.lexer.rest = tc_scan_of(event->print_fmt),
		.event = event,
		.fmt = fmt,
		.ulong = { layout->long_size, false },
		.big_endian = layout->big_endian,
		.dummy = { .op = TC_OP_CONSTANT, .type = TC_TYPE_INT, .text = { "", 0 } },
	};
	struct tc_scan format;

	TC_TRY_ALLOC(fmt);
	if (event->print_fmt.size > MAX_TEXT_SIZE)
		return tc_error_new(TC_ELIMIT, "a print format may have %u bytes", MAX_TEXT_SIZE);
	fmt->is_plain = !memchr(p.lexer.rest.at, '\t', tc_scan_left(p.lexer.rest));
	tc_lexer_advance(&p.lexer);
	format = parse_format_string(&p);
	while (format.at < format.end && !p.err) {
		TC_TRY_ALLOC(TC_PUSH(fmt->pieces, fmt->nr_pieces));
		parse_piece(&p, &format, &fmt->pieces[fmt->nr_pieces - 1]);
	}
	/* As in C, surplus arguments are not printed. */
	while (p.lexer.token != TC_TOKEN_END)
		next_argument(&p);
	TC_TRY(p.err);
	*out = TC_TAKE(fmt);
	return NULL;
}

void tc_print_fmt_free(struct tc_print_fmt *fmt)
{
	if (!fmt)
		return;
	while (fmt->memory) {
		struct tc_print_block *block = fmt->memory;

		fmt->memory = block->next;
		free(block);
	}
	free(fmt->pieces);
	free(fmt->unknown_names);
	free(fmt);
}

static const struct tc_expr *worse(const struct tc_expr *worst, const struct tc_expr *e)
{
	return e && e->gap > (worst ? worst->gap : TC_GAP_NONE) ? e : worst;
}

const struct tc_expr *tc_print_fmt_gap(const struct tc_print_fmt *fmt)
{
	const struct tc_expr *worst = NULL;

	for (size_t i = 0; i < fmt->nr_pieces; i++) {
		const struct tc_print_piece *piece = &fmt->pieces[i];

		worst = worse(worse(worst, piece->width), piece->precision);
		/*
		 * The kernel shows a hash for a plain %p, which serves only to tell objects apart.
		 * One worked out from a stand-in, as for vmemmap_base, does that as well.
		 */
		if (piece->conversion.letter != 'p' || *piece->conversion.extension ||
		    piece->value->gap != TC_GAP_VALUE)
			worst = worse(worst, piece->value);
	}
	return worst;
}
