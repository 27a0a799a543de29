/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/events.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/suggest.h"
#include "kernel/features.h"
#include "kernel/tracefs.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static struct tc_error *read_sorted(const char *instance, const char *file,
				    struct tc_strings *events)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines(instance, file, &lines));
	tc_strings_sort(&lines);
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];

		/* Leaves out doubles, and what waits for a module: "*:*:mod:NAME". */
		if (strchr(line, ':') && !strstr(line, ":mod:") &&
		    (i == 0 || !tc_streq(line, lines.items[i - 1])))
			TC_TRY_ALLOC(tc_strings_add(events, line));
	}
	return NULL;
}

struct tc_error *tc_events_systems(struct tc_strings *systems)
{
	TC_AUTO_STRINGS names = { 0 };

	TC_TRY(tc_tracefs_list("", "events", &names));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!tc_streq(name, "enable") && !tc_starts_with(name, "header_"))
			TC_TRY_ALLOC(tc_strings_add(systems, name));
	}
	return NULL;
}

struct tc_error *tc_events_available(struct tc_strings *events)
{
	TC_AUTO_STRINGS systems = { 0 };

	if (tc_tracefs_exists("", "available_events"))
		return read_sorted("", "available_events", events);
	/* A copy of tracefs may have only the folders. */
	TC_TRY(tc_events_systems(&systems));
	for (size_t i = 0; i < systems.count; i++) {
		if (!tc_streq(systems.items[i], TC_TRACER_SYSTEM))
			TC_TRY(tc_events_of_system(systems.items[i], events));
	}
	tc_strings_sort(events);
	return NULL;
}

struct tc_error *tc_events_of_system(const char *system, struct tc_strings *events)
{
	TC_AUTO_FREE char *folder = tc_format("events/%s", system);
	TC_AUTO_STRINGS names = { 0 };

	TC_TRY_ALLOC(folder);
	TC_TRY(tc_tracefs_list("", folder, &names));
	for (size_t i = 0; i < names.count; i++) {
		TC_AUTO_FREE char *event = tc_format("%s:%s", system, names.items[i]);

		TC_TRY_ALLOC(event);
		if (tc_tracefs_exists("", tc_event_file(event, "format").text))
			TC_TRY_ALLOC(tc_strings_add(events, event));
	}
	return NULL;
}

struct tc_error *tc_events_active(const char *instance, struct tc_strings *events)
{
	return read_sorted(instance, "set_event", events);
}

struct tc_error *tc_events_enabled(const char *instance, struct tc_strings *events)
{
	TC_AUTO_STRINGS active = { 0 };

	TC_TRY(tc_events_active(instance, &active));
	for (size_t i = 0; i < active.count; i++) {
		TC_AUTO_FREE char *state = NULL;

		TC_TRY(tc_tracefs_read_text(instance, tc_event_file(active.items[i], "enable").text,
					    &state));
		if (*state == '1')
			TC_TRY_ALLOC(tc_strings_add(events, active.items[i]));
	}
	return NULL;
}

bool tc_event_matches(const char *pattern, const char *event)
{
	int event_split = (int)strcspn(event, ":"), split = (int)strcspn(pattern, ":/");
	const char *name = event + event_split + 1;
	char system[256], wanted[256];

	if (tc_streq(pattern, "all"))
		return true;
	snprintf(system, sizeof(system), "%.*s", event_split, event);
	if (!pattern[split])
		return !fnmatch(pattern, system, 0) || !fnmatch(pattern, name, 0);
	snprintf(wanted, sizeof(wanted), "%.*s", split, pattern);
	pattern += split + 1;
	return (!*wanted || !fnmatch(wanted, system, 0)) &&
	       (!*pattern || !fnmatch(pattern, name, 0));
}

struct tc_error *tc_event_missing(const char *pattern, const struct tc_strings *events)
{
	TC_AUTO_STRINGS names = { 0 };

	if (strpbrk(pattern, ":/"))
		return tc_feature_missing(TC_FEATURE_EVENT, pattern, events);
	for (size_t i = 0; i < events->count; i++)
		TC_TRY_ALLOC(tc_strings_split(&names, events->items[i], ":"));
	return tc_feature_missing(TC_FEATURE_EVENT, pattern, &names);
}

size_t tc_events_system_end(const struct tc_strings *events, size_t first)
{
	const char *event = events->items[first];
	size_t length = strcspn(event, ":") + 1, end = first + 1;

	while (end < events->count && !strncmp(events->items[end], event, length))
		end++;
	return end;
}

struct tc_event_path tc_event_file(const char *event, const char *file)
{
	int split = (int)strcspn(event, ":");
	struct tc_event_path path;

	snprintf(path.text, sizeof(path.text), "events/%.*s/%s/%s", split, event,
		 event + split + (event[split] != 0), file);
	return path;
}

struct tc_error *tc_event_filter(const char *instance, const char *event, char **filter)
{
	TC_AUTO_FREE char *text = NULL;

	TC_TRY(tc_tracefs_read_text(instance, tc_event_file(event, "filter").text, &text));
	/* The kernel goes on showing a filter that it refused. */
	*filter = tc_streq(text, "none") || strstr(text, "\nparse_error:") ? NULL : TC_TAKE(text);
	return NULL;
}

static void cut_out(char *text, const char *part, size_t keep)
{
	char *found = strstr(text, part);
	const char *rest = found ? found + strlen(part) : NULL;

	if (found)
		memmove(found + keep, rest, strlen(rest) + 1);
}

void tc_trigger_respell(char *shown)
{
	cut_out(shown, " [active]", 0);
	cut_out(shown, " [paused]", 0);
	cut_out(shown, ":unlimited", 0);
	cut_out(shown, ":count=", 1);
}

struct tc_error *tc_event_triggers(const char *instance, const char *event,
				   struct tc_strings *triggers)
{
	size_t first = triggers->count;

	TC_TRY(tc_tracefs_read_lines(instance, tc_event_file(event, "trigger").text, triggers));
	for (size_t i = first; i < triggers->count; i++)
		tc_trigger_respell(triggers->items[i]);
	return NULL;
}

/* From the lines "\tfield:TYPE NAME[SIZE];\toffset:...". */
static struct tc_error *read_field_names(const char *event, struct tc_strings *names)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines("", tc_event_file(event, "format").text, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		char *line = lines.items[i];
		const char *name;

		if (!tc_starts_with(line, "\tfield:"))
			continue;
		line[strcspn(line, ";")] = '\0';
		if (line[strlen(line) - 1] == ']' && strchr(line, '['))
			*strchr(line, '[') = '\0';
		name = line + strlen(line);
		while (strchr(WORD_CHARACTERS, name[-1]))
			name--;
		TC_TRY_ALLOC(tc_strings_add(names, name));
	}
	return NULL;
}

static struct tc_error *check_field(const char *event, const char *name, size_t length,
				    const struct tc_strings *fields)
{
	static const char *const everywhere[] = {
		"CPU",	"cpu",	       "common_cpu", "COMM",
		"comm", "common_comm", "STACKTRACE", "stacktrace"
	};
	TC_AUTO_FREE char *field = strndup(name, length);
	TC_AUTO_BUF list = { 0 };

	TC_TRY_ALLOC(field);
	for (size_t i = 0; i < TC_ARRAY_SIZE(everywhere); i++) {
		if (tc_streq(field, everywhere[i]))
			return NULL;
	}
	if (tc_strings_has(fields, field))
		return NULL;
	for (size_t i = 0; i < fields->count; i++)
		tc_buf_printf(&list, " %s", fields->items[i]);
	return tc_error_hint(
		tc_suggest_from(tc_error_new(TC_EUSAGE, "%s has no field '%s'", event, field),
				field, fields),
		"its fields are:%s", tc_buf_str(&list));
}

struct tc_error *tc_event_check_filter(const char *event, const char *filter)
{
	TC_AUTO_STRINGS fields = { 0 };
	bool expects_field = true;

	TC_TRY(read_field_names(event, &fields));
	/* Only the word that starts a comparison is a field. The kernel judges the rest. */
	for (const char *at = filter; fields.count && *at; at++) {
		if (*at == '"' || *at == '\'') {
			at = strchr(at + 1, *at);
			if (!at)
				break;
		} else if (tc_starts_with(at, "&&") || tc_starts_with(at, "||")) {
			expects_field = true;
		} else if (expects_field && strchr(WORD_CHARACTERS, *at)) {
			if (!isdigit((unsigned char)*at))
				TC_TRY(check_field(event, at, strspn(at, WORD_CHARACTERS),
						   &fields));
			expects_field = false;
		}
	}
	return NULL;
}
