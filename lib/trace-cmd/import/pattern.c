/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/pattern.h"

#define MINOR_BITS 20
/* Tries at the ends of texts, for one body. No real one comes near it. */
#define MAX_TRIES 256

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
	{ "state", TC_SYNTAX_STATE, "long", 8, true, "%s%s", NULL },
	{ "dev", TC_SYNTAX_DEVICE, "dev_t", 4, false, "%d,%d",
	  "((unsigned int) ((REC->@) >> 20)), ((unsigned int) ((REC->@) & 0xfffff))" },
	{ "symbol", TC_SYNTAX_SYMBOL, "unsigned long", 8, false, "%ps", "(void *)REC->@" },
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

static void compile_step(const char **at, struct tc_step *step)
{
	struct tc_text kind = tc_take_word(at), name;

	for (step->kind = kinds; !tc_text_is(kind, step->kind->name);)
		step->kind++;
	if (tc_take_char(at, ' ')) {
		name = tc_take_word(at);
	} else {
		const char *equals = step->before.start + step->before.length - 1, *start = equals;

		while (start > step->before.start && tc_is_word(start[-1]))
			start--;
		name = tc_text_between(start, equals);
	}
	snprintf(step->name, sizeof(step->name), "%.*s", (int)name.length, name.start);
	step->choices = (struct tc_text){ *at, strcspn(*at, "}") };
	*at += step->choices.length + 1;
}

void tc_pattern_compile(const char *text, struct tc_pattern *pattern)
{
	*pattern = (struct tc_pattern){ .only_reads = tc_take_char(&text, '~') };
	for (const char *brace; (brace = strchr(text, '{')); pattern->nr_steps++) {
		struct tc_step *step = &pattern->steps[pattern->nr_steps];

		step->before = tc_text_between(text, brace);
		text = brace + 1;
		compile_step(&text, step);
		step->same_as = -1;
		for (size_t i = 0; i < pattern->nr_steps; i++) {
			if (tc_streq(pattern->steps[i].name, step->name))
				step->same_as = (int)i;
		}
	}
	pattern->after = tc_text_of(text);
}

static bool take_text(const char **at, struct tc_text text)
{
	if (strncmp(*at, text.start, text.length) != 0)
		return false;
	*at += text.length;
	return true;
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

static bool take_choice(const char **at, const char *choices, uint64_t *value)
{
	struct tc_text word = tc_take_word(at);

	for (*value = 0; tc_take_char(&choices, ' '); ++*value) {
		if (tc_text_equal(word, tc_take_word(&choices)))
			return true;
	}
	return false;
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

static bool take_device(const char **at, uint64_t *value)
{
	uint64_t major, minor;

	if (!tc_take_dec(at, &major) || !tc_take_char(at, ',') || !tc_take_dec(at, &minor))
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

static bool take_value(const char **at, const struct tc_step *step, uint64_t *value)
{
	uint64_t arguments[TC_SYSCALL_ARGUMENTS];
	struct tc_symbol_text symbol;

	*value = 0;
	switch (step->kind->syntax) {
	case TC_SYNTAX_DECIMAL:
	case TC_SYNTAX_PADDED:
		return take_decimal(at, step->kind, value);
	case TC_SYNTAX_HEX:
		return tc_take_hex(at, value);
	case TC_SYNTAX_CHOICE:
		return take_choice(at, step->choices.start, value);
	case TC_SYNTAX_STATE:
		return take_state(at, value);
	case TC_SYNTAX_DEVICE:
		return take_device(at, value);
	case TC_SYNTAX_SYMBOL:
		return tc_take_symbol(at, &symbol);
	case TC_SYNTAX_ARGUMENTS:
		return tc_take_arguments(at, arguments);
	default:
		return true;
	}
}

struct matcher {
	const struct tc_pattern *pattern;
	struct tc_match *match;
	bool with_extra;
	unsigned int tries;
};

static bool match_end(const struct matcher *m, const char *p)
{
	if (!take_text(&p, m->pattern->after))
		return false;
	m->match->extra = tc_text_of(p);
	return !*p ||
	       (m->with_extra && tc_take_char(&p, ' ') && tc_take_word(&p).length && *p == '=');
}

static bool match_from(struct matcher *m, size_t index, const char *p);

static bool match_text(struct matcher *m, size_t index, const char *start)
{
	const struct tc_step *step = &m->pattern->steps[index];
	struct tc_text next = index + 1 < m->pattern->nr_steps ? step[1].before : m->pattern->after;
	size_t limit = step->kind->syntax == TC_SYNTAX_CHARS ? TC_MAX_CHARS : SIZE_MAX;

	for (const char *end = start; m->tries++ < MAX_TRIES; end++) {
		end = strchr(end, next.length ? *next.start : '\0');
		if (!end || (size_t)(end - start) > limit)
			return false;
		m->match->texts[index] = tc_text_between(start, end);
		if (match_from(m, index + 1, end))
			return true;
		if (!*end)
			return false;
	}
	return false;
}

static bool match_from(struct matcher *m, size_t index, const char *p)
{
	for (; index < m->pattern->nr_steps; index++) {
		const struct tc_step *step = &m->pattern->steps[index];
		uint64_t *numbers = m->match->numbers;
		const char *start;

		if (!take_text(&p, step->before))
			return false;
		if (step->kind->syntax >= TC_SYNTAX_CHARS)
			return match_text(m, index, p);
		start = p;
		if (!take_value(&p, step, &numbers[index]) ||
		    (step->same_as >= 0 && numbers[step->same_as] != numbers[index]))
			return false;
		m->match->texts[index] = tc_text_between(start, p);
	}
	return match_end(m, p);
}

bool tc_pattern_match(const struct tc_pattern *pattern, const char *body, bool with_extra,
		      struct tc_match *match)
{
	struct matcher matcher = { pattern, match, with_extra, 0 };

	return match_from(&matcher, 0, body);
}
