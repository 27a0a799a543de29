/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/syscall.h"

#include "import/text/pattern.h"

/* Tries at the ends of quoted texts, for one body. */
#define MAX_TRIES 64
#define ACCESS_MODES 3

/* As in asm-generic/fcntl.h. Since Linux 6.19, openat shows them by name. */
static const struct {
	const char *name;
	unsigned int value;
} open_flags[] = {
	{ "O_WRONLY", 01 },	   { "O_RDWR", 02 },	       { "O_CREAT", 0100 },
	{ "O_EXCL", 0200 },	   { "O_NOCTTY", 0400 },       { "O_TRUNC", 01000 },
	{ "O_APPEND", 02000 },	   { "O_NONBLOCK", 04000 },    { "O_DSYNC", 010000 },
	{ "O_DIRECT", 040000 },	   { "O_LARGEFILE", 0100000 }, { "O_DIRECTORY", 0200000 },
	{ "O_NOFOLLOW", 0400000 }, { "O_NOATIME", 01000000 },  { "O_CLOEXEC", 02000000 },
};

/* The texts point into the body, and have no start if they are absent. */
struct argument {
	struct tc_blob name;
	uint64_t value;
	struct tc_blob string; /* between its quotes */
	struct tc_blob bytes; /* "68:69" */
	struct tc_blob shown; /* all that follows the value, if it has bytes */
};

struct call {
	struct argument arguments[TC_SYSCALL_ARGUMENTS];
	size_t count;
	bool is_open; /* it has named flags, an octal mode if any, and decimal for the rest */
	unsigned int tries;
};

struct field {
	char name[TC_MAX_FIELD_NAME];
	bool has_string, has_bytes;
	uint32_t offset, data_offset, shown_offset;
};

struct tc_syscall_entry {
	struct field fields[TC_SYSCALL_ARGUMENTS];
	size_t count;
	bool learnt, is_open;
};

struct tc_error *tc_syscall_entry_new(struct tc_syscall_entry **out)
{
	TC_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	return NULL;
}

void tc_syscall_entry_free(struct tc_syscall_entry *entry)
{
	free(entry);
}

static bool take_open_flags(const char **at, uint64_t *value)
{
	*value = 0;
	do {
		uint64_t bits = 0;

		if (tc_starts_with(*at, "O_")) {
			struct tc_blob name = tc_take_word(at);

			for (size_t i = 0; i < TC_ARRAY_SIZE(open_flags); i++)
				bits |= tc_text_is(name, open_flags[i].name) ? open_flags[i].value :
									       0;
			if (!bits && !tc_text_is(name, "O_RDONLY"))
				return false;
		} else if (!tc_take_hex(at, &bits)) {
			return false;
		}
		*value |= bits;
	} while (tc_take_char(at, '|'));
	return true;
}

static bool take_number(const char **at, const struct call *call, struct argument *argument)
{
	if (!call->is_open || tc_starts_with(*at, "0x"))
		return tc_take_hex(at, &argument->value);
	if (tc_text_is(argument->name, "flags"))
		return tc_starts_with(*at, "O_") && take_open_flags(at, &argument->value);
	if (tc_text_is(argument->name, "mode"))
		return tc_take_octal(at, &argument->value);
	return tc_take_dec(at, &argument->value);
}

/* " (68:69)" or " (68:69, ...)". */
static bool take_bytes(const char **at, struct argument *argument)
{
	const char *start = *at;

	while (tc_hex_value(**at) >= 0 && tc_hex_value((*at)[1]) >= 0) {
		*at += 2;
		if (!tc_take_char(at, ':'))
			break;
	}
	argument->bytes = tc_text_between(start, *at);
	tc_take_literal(at, ", ...");
	return tc_take_char(at, ')');
}

static bool parse_from(struct call *call, size_t index, const char *p);

/* `p` is at the end of the argument `index`. */
static bool parse_rest(struct call *call, size_t index, const char *p)
{
	struct argument *argument = &call->arguments[index];

	if (argument->bytes.data)
		argument->shown = tc_text_between(argument->bytes.data - strlen(" ("), p);
	call->count = index + 1;
	return !*p || (tc_take_literal(&p, ", ") && parse_from(call, index + 1, p));
}

/* Nothing in the text is escaped. It is as long as its bytes, or as short as lets the rest fit. */
static bool parse_quoted(struct call *call, size_t index, const char *start)
{
	struct argument *argument = &call->arguments[index];
	const char *end = start + strnlen(start, (argument->bytes.size + 1) / 3);

	for (; (end = strchr(end, '"')); end++) {
		const char *rest = end + 1;

		tc_take_literal(&rest, "...");
		if (*rest && !tc_starts_with(rest, ", "))
			continue;
		if (call->tries++ >= MAX_TRIES)
			return false;
		if (!argument->bytes.data)
			argument->string = tc_text_between(start, end);
		if (parse_rest(call, index, rest))
			return true;
	}
	return false;
}

static bool parse_from(struct call *call, size_t index, const char *p)
{
	struct argument *argument = &call->arguments[index];

	if (index == TC_SYSCALL_ARGUMENTS || tc_is_digit(*p) || tc_starts_with(p, "common_") ||
	    tc_starts_with(p, "__"))
		return false;
	*argument = (struct argument){ .name = tc_take_word(&p) };
	for (size_t i = 0; i < index; i++) {
		if (tc_text_equal(call->arguments[i].name, argument->name))
			return false;
	}
	if (!argument->name.size || argument->name.size >= TC_MAX_FIELD_NAME ||
	    !tc_take_literal(&p, ": ") || !take_number(&p, call, argument) ||
	    (tc_take_literal(&p, " (") && !take_bytes(&p, argument)))
		return false;
	return tc_take_literal(&p, " \"") ? parse_quoted(call, index, p) :
					    parse_rest(call, index, p);
}

static bool parse(const char *body, struct call *call)
{
	const char *quote = strrchr(body, '"');

	*call = (struct call){ .is_open = strstr(quote ? quote : body, ", flags: O_") != NULL };
	if (*body && !parse_from(call, 0, body))
		return false;
	/* The kernel leaves out a mode that the call ignores. */
	if (call->is_open && call->count && call->count < TC_SYSCALL_ARGUMENTS &&
	    tc_text_is(call->arguments[call->count - 1].name, "flags"))
		call->arguments[call->count++] = (struct argument){ .name = tc_text_of("mode") };
	return true;
}

static bool has_same_names(const struct tc_syscall_entry *entry, const struct call *call)
{
	for (size_t i = 0; i < call->count; i++) {
		if (!tc_text_is(call->arguments[i].name, entry->fields[i].name))
			return false;
	}
	return call->count == entry->count;
}

bool tc_syscall_entry_learn(struct tc_syscall_entry *entry, const char *body)
{
	struct call call;

	if (!parse(body, &call) || (entry->learnt && !has_same_names(entry, &call)))
		return false;
	entry->learnt = true;
	entry->count = call.count;
	entry->is_open |= call.is_open;
	for (size_t i = 0; i < call.count; i++) {
		const struct argument *argument = &call.arguments[i];
		struct field *field = &entry->fields[i];

		memcpy(field->name, argument->name.data, argument->name.size);
		field->has_string |= argument->string.data != NULL;
		field->has_bytes |= argument->bytes.data != NULL;
	}
	return true;
}

static void print_open_flags(struct tc_draft *draft)
{
	tc_buf_puts(&draft->format, "%s%s%s");
	tc_buf_printf(&draft->arguments,
		      ", REC->flags & %d ? \"\" : \"O_RDONLY\", REC->flags & %d ? \"\" : "
		      "(REC->flags ? \"|\" : \"\"), __print_flags(REC->flags, \"|\"",
		      ACCESS_MODES, ACCESS_MODES);
	for (size_t i = 0; i < TC_ARRAY_SIZE(open_flags); i++)
		tc_buf_printf(&draft->arguments, ", { %#x, \"%s\" }", open_flags[i].value,
			      open_flags[i].name);
	tc_buf_putc(&draft->arguments, ')');
}

/* The kernel keeps what it copied for the argument NAME in __NAME_val. */
static void declare_data(struct field *field, struct tc_draft *draft)
{
	char name[TC_MAX_FIELD_NAME + sizeof("___text")];

	snprintf(name, sizeof(name), "__%.*s_val", TC_MAX_FIELD_NAME, field->name);
	field->data_offset = tc_draft_string(draft, name);
	if (field->has_bytes) {
		snprintf(name, sizeof(name), "__%.*s_text", TC_MAX_FIELD_NAME, field->name);
		field->shown_offset = tc_draft_string(draft, name);
		tc_draft_print_string(draft, name);
		return;
	}
	tc_draft_print(draft, tc_text_of(" \""));
	tc_draft_print_string(draft, name);
	tc_draft_print(draft, tc_text_of("\""));
}

void tc_syscall_entry_declare(struct tc_syscall_entry *entry, struct tc_draft *draft)
{
	struct field *end = entry->fields + entry->count;

	for (struct field *field = entry->fields; field < end; field++)
		field->offset = tc_draft_number(draft, "u64", field->name, 8, false);
	for (struct field *field = entry->fields; field < end; field++) {
		bool is_mode = entry->is_open && tc_streq(field->name, "mode");

		tc_buf_printf(&draft->format, "%s%s: ", field > entry->fields ? ", " : "",
			      field->name);
		if (entry->is_open && tc_streq(field->name, "flags")) {
			print_open_flags(draft);
		} else {
			tc_buf_puts(&draft->format, is_mode ? "0%03llo" : "0x%08llx");
			tc_buf_printf(&draft->arguments, ", REC->%s", field->name);
		}
		if (field->has_string || field->has_bytes)
			declare_data(field, draft);
	}
}

static struct tc_blob or_empty(struct tc_blob text)
{
	return text.data ? text : tc_text_of("");
}

static void encode_bytes(struct tc_output *out, uint32_t offset, struct tc_blob bytes)
{
	size_t count = (bytes.size + 1) / 3;

	tc_record_set_number(out, offset, 4, count << 16 | out->record.len);
	for (const char *p = bytes.data; count--; p += 3)
		tc_buf_putc(&out->record, (char)(tc_hex_value(p[0]) * 16 + tc_hex_value(p[1])));
}

bool tc_syscall_entry_encode(const struct tc_syscall_entry *entry, const char *body,
			     struct tc_output *out)
{
	struct call call;

	if (!parse(body, &call) || !has_same_names(entry, &call))
		return false;
	for (size_t i = 0; i < call.count; i++) {
		const struct argument *argument = &call.arguments[i];
		const struct field *field = &entry->fields[i];

		tc_record_set_number(out, field->offset, 8, argument->value);
		if (argument->bytes.size)
			encode_bytes(out, field->data_offset, argument->bytes);
		else if (field->data_offset)
			tc_record_set_string(out, field->data_offset, or_empty(argument->string));
		if (field->shown_offset)
			tc_record_set_string(out, field->shown_offset, or_empty(argument->shown));
	}
	return true;
}
