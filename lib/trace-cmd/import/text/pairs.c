/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/pairs.h"

#define MAX_KEY 48

static bool is_separator(char c)
{
	return tc_is_blank(c) || c == ',' || c == ';';
}

static bool is_opener(char c)
{
	return c == '(' || c == '[' || c == '{';
}

/* Finds the next key from `from` on, and sets the pair's key and label. */
static bool find_key(const char *from, bool at_start, const char *joint, struct tc_pair *pair)
{
	for (const char *end = from; (end = strchr(end, *joint)); end++) {
		const char *key = end, *label, *value = end;

		while (key > from && tc_is_word(key[-1]))
			key--;
		if (key == end || tc_is_digit(*key) || end - key > MAX_KEY ||
		    !tc_take_literal(&value, joint) || *value == '=')
			continue;
		label = key - (key > from && is_opener(key[-1]));
		while (label > from && is_separator(label[-1]))
			label--;
		if (label == key && !(at_start && key == from))
			continue;
		pair->key = tc_text_between(key, end);
		pair->label = tc_text_between(label, value);
		return true;
	}
	return false;
}

static const char *find_unopened_bracket(const char *p, const char *end)
{
	for (size_t depth = 0; p < end; p++) {
		if (is_opener(*p))
			depth++;
		else if ((*p == ')' || *p == ']' || *p == '}') && !depth--)
			break;
	}
	return p;
}

void tc_pairs_split(const char *body, const char *joint, struct tc_pairs *pairs)
{
	struct tc_pair next;
	bool more = find_key(body, true, joint, &next);

	pairs->lead = more ? tc_text_between(body, next.label.data) : tc_text_of(body);
	for (pairs->count = 0; more;) {
		struct tc_pair *pair = &pairs->items[pairs->count++];
		const char *start = next.label.data + next.label.size, *end;
		const char *closer = *start == '"' ? strchr(start + 1, '"') : NULL;

		*pair = next;
		if (closer) {
			pair->label.size++;
			start++;
		}
		more = pairs->count < TC_MAX_PAIRS &&
		       find_key(closer ? closer : start, false, joint, &next);
		end = more ? next.label.data : start + strlen(start);
		closer = closer ? closer : find_unopened_bracket(start, end);
		pair->value = tc_text_between(start, closer);
		pair->closer = tc_text_between(closer, end);
	}
}
