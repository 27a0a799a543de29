/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/probe.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/units.h"
#include "kernel/elf-symbol.h"

#define BLANKS " \t"
#define RETURN_SUFFIX "%return"

/* "[TYPE[:[GROUP/]NAME]] PLACE [ARGUMENT]...", in pieces of one string. */
struct spec {
	const char *type, *group, *name;
	char *place;
	const char *arguments;
};

static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS);

	*rest = word + strcspn(word, BLANKS);
	if (**rest)
		*(*rest)++ = '\0';
	return word;
}

/* "p", "r" or "r10", alone or before a colon. */
static bool is_head(const char *word)
{
	if (*word != 'p' && *word != 'r')
		return false;
	word += 1 + strspn(word + 1, "0123456789");
	return !*word || *word == ':';
}

static struct tc_error *parse(enum tc_probe_kind kind, char *text, struct spec *spec)
{
	char *word = next_word(&text);

	*spec = (struct spec){ .type = kind == TC_PROBE_KRETPROBE ? "r" : "p",
			       .group = kind == TC_PROBE_UPROBE ? "uprobes" : "kprobes" };
	if (is_head(word)) {
		const char *type = strsep(&word, ":");

		if (kind == TC_PROBE_KRETPROBE && *type == 'p')
			return tc_error_new(TC_EUSAGE, "a return probe starts with r, not p");
		spec->type = type;
		if (word && strchr(word, '/'))
			spec->group = strsep(&word, "/");
		spec->name = word && *word ? word : NULL;
		word = next_word(&text);
	}
	spec->place = word;
	spec->arguments = text;
	return *word ? NULL : tc_error_new(TC_EUSAGE, "it names no place to probe");
}

/* From the function: vfs_read for an entry, and vfs_read_return for a return. */
static void derive_name(const struct spec *spec, char *name, size_t size)
{
	const char *colon = strrchr(spec->place, ':'), *function = colon ? colon + 1 : spec->place;
	bool returns = *spec->type == 'r' || strstr(function, RETURN_SUFFIX);

	snprintf(name, size, "%s%.*s%s", isdigit((unsigned char)*function) ? "at_" : "",
		 (int)TC_MIN(strcspn(function, "%("), 44U), function, returns ? "_return" : "");
	for (; *name; name++)
		*name = isalnum((unsigned char)*name) ? *name : '_';
}

static struct tc_error *choose_event(const struct spec *spec, const struct tc_strings *taken,
				     char **event)
{
	char derived[64];

	derive_name(spec, derived, sizeof(derived));
	*event = tc_format("%s:%s", spec->group, spec->name ? spec->name : derived);
	for (unsigned int number = 2; *event && tc_strings_has(taken, *event); number++) {
		/* The kernel would add this place to the other probe, and later remove both. */
		if (spec->name)
			return tc_error_new(TC_EUSAGE, "there is an event %s already", *event);
		free(*event);
		*event = tc_format("%s:%s_%u", spec->group, derived, number);
	}
	return *event ? NULL : tc_error_nomem();
}

/* PATH:SYMBOL[+OFFSET][%return] becomes /WHOLE/PATH:0xOFFSET[%return]. */
static struct tc_error *resolve_user_place(char *place, char **resolved)
{
	char *function = strrchr(place, ':'), whole[PATH_MAX];
	TC_AUTO_FREE char *symbol = NULL;
	const char *suffix;
	int64_t extra = 0;
	uint64_t offset = 0;

	if (!function || !function[1])
		return tc_error_new(TC_EUSAGE, "a uprobe's place is PATH:SYMBOL or PATH:OFFSET");
	*function++ = '\0';
	if (!realpath(place, whole))
		return tc_error_errno(errno, "%s", place);
	if (isdigit((unsigned char)*function)) {
		*resolved = tc_format("%s:%s", whole, function);
		return *resolved ? NULL : tc_error_nomem();
	}
	suffix = function + strcspn(function, "%(");
	symbol = strndup(function, suffix - function);
	TC_TRY_ALLOC(symbol);
	if (strchr(symbol, '+')) {
		TC_TRY(tc_parse_int(strchr(symbol, '+') + 1, 0, INT32_MAX, &extra));
		symbol[strcspn(symbol, "+")] = '\0';
	}
	TC_TRY(tc_elf_function_offset(whole, symbol, &offset));
	*resolved = tc_format("%s:%#" PRIx64 "%s", whole, offset + extra, suffix);
	return *resolved ? NULL : tc_error_nomem();
}

static struct tc_error *resolve(const struct tc_plan_probe *probe, const struct tc_strings *taken,
				struct tc_probe *out)
{
	TC_AUTO_FREE char *text = strdup(probe->spec);
	TC_AUTO_FREE char *place = NULL;
	const char *name;
	struct spec spec;

	TC_TRY_ALLOC(text);
	if (strpbrk(text, "\n#"))
		return tc_error_new(TC_EUSAGE, "a probe is one line, without comments");
	TC_TRY(parse(probe->kind, text, &spec));
	TC_TRY(choose_event(&spec, taken, &out->event));
	if (probe->kind == TC_PROBE_UPROBE)
		TC_TRY(resolve_user_place(spec.place, &place));
	name = out->event + strlen(spec.group) + 1;
	out->definition = tc_format("%s:%s/%s %s%s%s", spec.type, spec.group, name,
				    place ? place : spec.place, *spec.arguments ? " " : "",
				    spec.arguments);
	out->removal = tc_format("-:%s/%s", spec.group, name);
	return out->definition && out->removal ? NULL : tc_error_nomem();
}

struct tc_error *tc_probe_resolve(const struct tc_plan_probe *probe, const struct tc_strings *taken,
				  struct tc_probe *out)
{
	*out = (struct tc_probe){
		.file = probe->kind == TC_PROBE_UPROBE ? "uprobe_events" : "kprobe_events",
	};
	return tc_error_wrap(resolve(probe, taken, out), "probe '%s'", probe->spec);
}

void tc_probe_free(struct tc_probe *probe)
{
	free(probe->event);
	free(probe->definition);
	free(probe->removal);
}
