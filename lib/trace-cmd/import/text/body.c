/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/body.h"

#define MARKER "tracing_mark_write"
#define MAX_NAME 128

/* "sys_read(fd: 3, ...)" or "sys_read -> 0x8". */
static bool identify_syscall(const char *p, struct tc_buf *scratch, struct tc_body *out)
{
	const char *last = p + strlen(p) - 1;
	struct tc_blob call;
	size_t length;
	bool is_exit;

	if (!tc_take_literal(&p, "sys_"))
		return false;
	call = tc_take_word(&p);
	is_exit = tc_take_literal(&p, " -> ");
	if (call.size > MAX_NAME || (!is_exit && (!tc_take_char(&p, '(') || *last != ')')))
		return false;
	scratch->len = 0;
	tc_buf_puts(scratch, is_exit ? "sys_exit_" : "sys_enter_");
	tc_buf_text(scratch, call);
	length = scratch->len;
	tc_buf_text(scratch, is_exit ? tc_text_of(p) : tc_text_between(p, last));
	tc_buf_str(scratch);
	if (scratch->failed)
		return false;
	*out = (struct tc_body){ .name = { scratch->data, length },
				 .text = scratch->data + length,
				 .is_whole = true };
	return true;
}

/* Since Linux 6.15 a function may be followed by its arguments, which are left out. */
static bool identify_call(const char *text, const char *rest, struct tc_buf *scratch,
			  struct tc_body *out)
{
	const char *parent = *rest == '(' ? strstr(rest, ") <-") : NULL;

	if (!parent)
		return false;
	scratch->len = 0;
	tc_buf_text(scratch, tc_text_between(text, rest));
	tc_buf_puts(scratch, parent + 1);
	*out = (struct tc_body){ .name = tc_text_of("function"),
				 .text = tc_buf_str(scratch),
				 .had_arguments = true };
	return true;
}

static bool is_name_end(const char *p)
{
	return *p == ':' && (!p[1] || tc_is_blank(p[1]));
}

void tc_body_identify(const char *text, struct tc_buf *scratch, struct tc_body *out)
{
	const char *p = text;
	struct tc_blob name = tc_take_word(&p);
	struct tc_symbol_text symbol;

	/* A number is the address that a trace_printk() was at, but 9p_client_req is an event. */
	if (name.size && name.size <= MAX_NAME && is_name_end(p) && !tc_text_is(name, MARKER) &&
	    !tc_starts_with(text, "0x") &&
	    (!tc_is_digit(*text) || strspn(text, "0123456789") < name.size)) {
		p++;
		tc_take_blanks(&p);
		*out = (struct tc_body){ .name = name, .text = p };
		return;
	}
	if (*text && identify_syscall(text, scratch, out))
		return;
	*out = (struct tc_body){ .name = tc_text_of(TC_UNNAMED_EVENT), .text = text };
	p = text;
	if (!tc_take_symbol(&p, &symbol) || identify_call(text, p, scratch, out))
		return;
	if (is_name_end(p))
		out->name = tc_text_of("print");
	else if (!*p || (tc_take_literal(&p, " <-") && tc_take_symbol(&p, &symbol) && !*p))
		out->name = tc_text_of("function");
}

void tc_body_identify_comment(struct tc_blob comment, struct tc_buf *scratch, struct tc_body *out)
{
	TC_AUTO_BUF copy = { 0 };
	const char *text;
	size_t length;

	/* The kernel leaves out where a marker or a trace_printk() came from. */
	tc_buf_puts(&copy, MARKER ": ");
	tc_buf_text(&copy, comment);
	text = tc_buf_str(&copy);
	tc_body_identify(copy.failed ? text : text + strlen(MARKER ": "), scratch, out);
	if (tc_text_is(out->name, TC_UNNAMED_EVENT) || tc_text_is(out->name, "function"))
		*out = (struct tc_body){ .name = tc_text_of("print"), .text = text };
	scratch->failed |= copy.failed;
	if (out->is_whole)
		return;
	length = out->name.size;
	scratch->len = 0;
	tc_buf_text(scratch, out->name);
	tc_buf_puts(scratch, out->text);
	text = tc_buf_str(scratch);
	length = scratch->failed ? 0 : length;
	*out = (struct tc_body){ .name = { text, length },
				 .text = text + length,
				 .is_whole = true };
}

bool tc_body_frame(const char *line, struct tc_blob *frame)
{
	tc_take_blanks(&line);
	if (!tc_take_literal(&line, "=> "))
		return false;
	*frame = tc_text_trim(tc_text_of(line));
	return true;
}

enum tc_stack_kind tc_body_perf_frame(const char *line, struct tc_blob *frame)
{
	const char *start, *object;
	uint64_t address;

	if (!tc_take_blanks(&line))
		return TC_STACK_NONE;
	start = line;
	object = tc_take_hex(&line, &address) && *line == ' ' ? strstr(line, " (") : NULL;
	if (!object || object[strlen(object) - 1] != ')')
		return TC_STACK_NONE;
	*frame = tc_text_trim(tc_text_between(line, object));
	if (!frame->size || tc_text_is(*frame, TC_UNKNOWN_SYMBOL))
		*frame = tc_text_between(start, line);
	return address >> 63 || tc_starts_with(object, " ([kernel.") ? TC_STACK_KERNEL :
								       TC_STACK_USER;
}

enum tc_stack_kind tc_body_stack(const char *text, struct tc_blob *frame)
{
	enum tc_stack_kind kind = TC_STACK_NONE;

	*frame = tc_text_of("");
	if (tc_take_literal(&text, "kernel_stack:"))
		kind = TC_STACK_KERNEL;
	else if (tc_take_literal(&text, "user_stack:"))
		kind = TC_STACK_USER;
	tc_take_blanks(&text);
	if (!kind && *text != '<')
		return TC_STACK_NONE;
	if (tc_streq(text, "<stack trace>") || tc_streq(text, "<stack trace >"))
		return kind ? kind : TC_STACK_KERNEL;
	if (tc_streq(text, "<user stack trace>"))
		return TC_STACK_USER;
	return kind && tc_body_frame(text, frame) ? kind : TC_STACK_NONE;
}
