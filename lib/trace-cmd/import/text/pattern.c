/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/pattern.h"

#include "import/text/pairs.h"

/* Tries at the ends of texts, for one body. No real one comes near it. */
#define MAX_TRIES 256
#define MAX_SAFE_DIGITS 9

/* The word before the "=" that `text` ends with. */
static struct tc_blob last_key(struct tc_blob text)
{
	const char *equals = text.data + text.size - 1, *start = equals;

	while (start > tc_chars(text) && tc_is_word(start[-1]))
		start--;
	return tc_text_between(start, equals);
}

static void set_name(struct tc_step *step, struct tc_blob name)
{
	snprintf(step->name, sizeof(step->name), "%.*s", (int)name.size, tc_chars(name));
}

static void compile_step(const char **at, struct tc_step *step)
{
	step->kind = tc_field_kind(tc_take_word(at));
	step->conversion = tc_text_of(step->kind->conversion);
	if (**at == '%') {
		step->conversion = (struct tc_blob){ *at, strcspn(*at, " }") };
		*at += step->conversion.size;
		step->width = (int)strtol(step->conversion.data + 1, NULL, 10);
	}
	if (tc_take_char(at, ' ')) {
		if (tc_take_char(at, '+'))
			step->alias = last_key(step->before);
		set_name(step, tc_take_word(at));
	} else {
		set_name(step, last_key(step->before));
	}
	step->words = *at;
	*at += strcspn(*at, "}") + 1;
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

/* What reads the value of a field of this kind when the event's print format is not used. */
static const struct tc_field_kind *raw_kind(const struct tc_field_kind *known, struct tc_blob value)
{
	const struct tc_field_kind *raw = tc_field_kind(tc_text_of("raw"));
	const char *p = value.data;
	uint64_t number;

	if (!known)
		return tc_take_value(&p, raw, NULL, &number) && p == value.data + value.size ?
			       raw :
			       tc_field_kind(tc_text_of("string"));
	if (known->syntax == TC_SYNTAX_POINTER)
		return tc_field_kind(tc_text_of("symbol"));
	return known->syntax >= TC_SYNTAX_SYMBOL ? known : raw;
}

bool tc_pattern_of_keys(const char *body, tc_kind_finder *find, const void *context,
			struct tc_pattern *pattern)
{
	struct tc_pairs pairs;

	tc_pairs_split(body, "=", &pairs);
	*pattern = (struct tc_pattern){ .only_reads = true, .after = tc_text_of("") };
	if (pairs.lead.size || pairs.count > TC_MAX_STEPS)
		return false;
	for (const struct tc_pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
		struct tc_step *step = &pattern->steps[pattern->nr_steps++];

		if (pair->key.size >= TC_MAX_FIELD_NAME || pair->closer.size ||
		    tc_starts_with(pair->key.data, "common_"))
			return false;
		*step = (struct tc_step){ .before = pair->label, .same_as = -1 };
		set_name(step, pair->key);
		step->kind = raw_kind(find(context, step->name), pair->value);
		for (const struct tc_step *other = pattern->steps; other < step; other++) {
			if (tc_streq(other->name, step->name))
				return false;
		}
	}
	return true;
}

/* Most are a few bytes long, or differ at once, so a call would cost more. */
static inline bool take_text(const char **at, struct tc_blob text)
{
	const char *p = *at;

	for (size_t i = 0; i < text.size; i++) {
		if (p[i] != tc_chars(text)[i])
			return false;
	}
	*at = p + text.size;
	return true;
}

/* The commonest value is a decimal number that fits any field. */
static inline bool take_value(const char **at, const struct tc_step *step, uint64_t *value)
{
	const char *p = *at;
	uint32_t number = 0;

	if (step->kind->syntax == TC_SYNTAX_DECIMAL) {
		for (; tc_is_digit(*p); p++)
			number = number * 10 + (uint32_t)(*p - '0');
	}
	if (p == *at || p - *at > MAX_SAFE_DIGITS || *p == 'x')
		return tc_take_value(at, step->kind, step->words, value);
	*at = p;
	*value = number;
	return true;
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
	m->match->extra = *p ? tc_text_of(p) : tc_text_between(p, p);
	return !*p ||
	       (m->with_extra && tc_take_char(&p, ' ') && tc_take_word(&p).size && *p == '=');
}

static bool match_from(struct matcher *m, size_t index, const char *p);

static bool match_text(struct matcher *m, size_t index, const char *start)
{
	const struct tc_step *step = &m->pattern->steps[index];
	struct tc_blob next = index + 1 < m->pattern->nr_steps ? step[1].before : m->pattern->after;
	size_t limit = step->kind->syntax == TC_SYNTAX_CHARS ? TC_MAX_CHARS : SIZE_MAX;

	for (const char *end = start; m->tries++ < MAX_TRIES; end++) {
		end = strchr(end, next.size ? *tc_chars(next) : '\0');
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
		if (step->width > 0)
			tc_take_blanks(&p);
		if (step->kind->syntax >= TC_SYNTAX_CHARS)
			return match_text(m, index, p);
		start = p;
		if (!take_value(&p, step, &numbers[index]) ||
		    (step->same_as >= 0 && numbers[step->same_as] != numbers[index]))
			return false;
		m->match->texts[index] = tc_text_between(start, p);
		while (p - start < -step->width && *p == ' ')
			p++;
	}
	return match_end(m, p);
}

bool tc_pattern_match(const struct tc_pattern *pattern, const char *body, bool with_extra,
		      struct tc_match *match)
{
	struct matcher matcher = { pattern, match, with_extra, 0 };

	return match_from(&matcher, 0, body);
}
