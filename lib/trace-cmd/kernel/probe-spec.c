/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/probe-spec.h"

#include <ctype.h>

#define BLANKS " \t"
/* Tells the reader which entry a return belongs to, even if others are missing. */
#define STACK_ARGUMENT "probe_sp=$stack"

/* Quotes keep blanks in a word, as in 'get(int, char)', and are dropped. NULL if one is open. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS), *to = word, *at = word, quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote ^= *at;
		else
			*to++ = *at;
	}
	*rest = at + !!*at;
	*to = '\0';
	return quote ? NULL : word;
}

/* "p", "r" or "r10", alone or before a colon. */
static bool is_head(const char *word)
{
	if (*word != 'p' && *word != 'r')
		return false;
	word += 1 + strspn(word + 1, "0123456789");
	return !*word || *word == ':';
}

static bool cut_suffix(char *place, const char *suffix)
{
	char *last = strrchr(place, '%');

	if (!last || !tc_streq(last, suffix))
		return false;
	*last = '\0';
	return true;
}

static char *cut_counter(char *place)
{
	char *open = strrchr(place, '('), *close = open ? strchr(open, ')') : NULL;

	if (!close || close[1] || !isdigit((unsigned char)open[1]))
		return NULL;
	*open = *close = '\0';
	return open + 1;
}

/* What mentions the result is fetched at the return, where a bare $retval gets a name. */
static struct tc_error *share_arguments(bool user, const char *text, struct tc_probe_spec *spec)
{
	TC_AUTO_STRINGS words = { 0 };

	TC_TRY_ALLOC(tc_strings_split(&words, text, BLANKS));
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i], *result = strstr(word, "$retval");
		TC_AUTO_FREE char *named = NULL;

		if (result && user && (result == word || result[-1] == '='))
			named = tc_format("%.*s%s", (int)(result - word), word, result + 1);
		else
			named = tc_format("%s%s", result == word ? "retval=" : "", word);
		TC_TRY_ALLOC(
			named &&
			tc_strings_add(&spec->arguments[result ? TC_SITE_RETURN : TC_SITE_ENTRY],
				       named));
	}
	TC_TRY_ALLOC(tc_strings_add(&spec->arguments[TC_SITE_ENTRY], STACK_ARGUMENT) &&
		     tc_strings_add(&spec->arguments[TC_SITE_RETURN], STACK_ARGUMENT));
	return NULL;
}

static struct tc_error *choose_ends(enum tc_probe_kind kind, const char *type,
				    const char *arguments, struct tc_probe_spec *spec)
{
	enum tc_site_end end;

	if (cut_suffix(spec->place, "%span")) {
		spec->types[TC_SITE_ENTRY] = "p";
		spec->types[TC_SITE_RETURN] = *type == 'r' ? type : "r";
		return share_arguments(tc_probe_is_user(kind), arguments, spec);
	}
	spec->suffix = cut_suffix(spec->place, "%return") ? "%return" : "";
	end = *type == 'r' || *spec->suffix ? TC_SITE_RETURN : TC_SITE_ENTRY;
	spec->types[end] = type;
	TC_TRY_ALLOC(tc_strings_split(&spec->arguments[end], arguments, BLANKS));
	return NULL;
}

struct tc_error *tc_probe_spec_parse(enum tc_probe_kind kind, const char *text,
				     struct tc_probe_spec *out)
{
	const char *type = kind == TC_PROBE_KRETPROBE ? "r" : "p";
	char *rest = strdup(text), *word;

	*out = (struct tc_probe_spec){ .text = rest,
				       .suffix = "",
				       .group = kind == TC_PROBE_USDT	? "usdt" :
						kind == TC_PROBE_UPROBE ? "uprobes" :
									  "kprobes" };
	TC_TRY_ALLOC(rest);
	if (strpbrk(rest, "\n#"))
		return tc_error_new(TC_EUSAGE, "a probe is one line, without comments");
	word = next_word(&rest);
	if (word && is_head(word)) {
		type = strsep(&word, ":");
		if (kind == TC_PROBE_KRETPROBE && *type == 'p')
			return tc_error_new(TC_EUSAGE, "a return probe starts with r, not p");
		if (word && strchr(word, '/'))
			out->group = strsep(&word, "/");
		out->name = word && *word ? word : NULL;
		word = next_word(&rest);
	}
	if (!word)
		return tc_error_new(TC_EUSAGE, "a quote is not closed");
	if (!*word)
		return tc_error_new(TC_EUSAGE, "it names no place to probe");
	out->place = word;
	out->counter = kind == TC_PROBE_UPROBE ? cut_counter(word) : NULL;
	TC_TRY(choose_ends(kind, type, rest, out));
	if (kind == TC_PROBE_USDT && out->types[TC_SITE_RETURN])
		return tc_error_new(TC_EUSAGE, "a USDT probe is no function, and has no return");
	return NULL;
}

void tc_probe_spec_free(struct tc_probe_spec *spec)
{
	tc_strings_free(&spec->arguments[TC_SITE_ENTRY]);
	tc_strings_free(&spec->arguments[TC_SITE_RETURN]);
	free(spec->text);
}
