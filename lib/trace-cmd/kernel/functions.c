/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/functions.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#include "base/regexp.h"
#include "base/suggest.h"
#include "kernel/tracefs.h"

struct function {
	char name[512];
	const char *module; /* "" in the core kernel */
};

static bool takes_positions(void)
{
	struct utsname machine;
	char *rest;
	long major;

	if (uname(&machine) < 0)
		return false;
	major = strtol(machine.release, &rest, 10);
	return major > 5 || (major == 5 && *rest && strtol(rest + 1, NULL, 10) >= 1);
}

struct tc_error *tc_functions_load(struct tc_functions *functions)
{
	if (functions->lines.count)
		return NULL;
	functions->by_position = takes_positions();
	TC_TRY(tc_tracefs_require("", "available_filter_functions"));
	return tc_tracefs_read_lines("", "available_filter_functions", &functions->lines);
}

void tc_functions_free(struct tc_functions *functions)
{
	tc_strings_free(&functions->lines);
}

/* False for the lines that only hold the place of a function that cannot be traced. */
static bool split(const char *line, struct function *out)
{
	size_t length = strnlen(line, sizeof(out->name) - 1);
	char *space;

	memcpy(out->name, line, length);
	out->name[length] = '\0';
	out->module = "";
	space = strchr(out->name, ' ');
	if (space && space[1] == '[') {
		out->name[length - 1] = *space = '\0';
		out->module = space + 2;
	}
	return !tc_starts_with(line, "__ftrace_invalid_address__");
}

bool tc_function_pattern_is_glob(const char *pattern)
{
	return !strpbrk(pattern, "^$[]()|+{}\\");
}

static struct tc_error *no_match(const struct tc_functions *functions, const char *pattern,
				 const char *module)
{
	struct tc_suggest nearest = { .wanted = pattern };
	struct function function;
	struct tc_error *err =
		tc_error_new(TC_EUSAGE, "no function that can be traced matches '%s'%s%s", pattern,
			     module ? " in the module " : "", module ? module : "");

	for (size_t i = 0; !module && i < functions->lines.count; i++) {
		if (split(functions->lines.items[i], &function))
			tc_suggest_offer(&nearest, function.name);
	}
	return tc_error_hint(tc_suggest_hint(&nearest, err),
			     "'trace-cmd list -f REGEX' searches the functions");
}

struct tc_error *tc_functions_match(const struct tc_functions *functions, const char *pattern,
				    const char *module, bool *chosen)
{
	bool glob = tc_function_pattern_is_glob(pattern), found = false;
	size_t literal = glob ? strcspn(pattern, "*?") : 0;
	TC_AUTO_FREE char *whole = tc_format("^(%s)$", pattern);
	struct function function;
	struct tc_regex_fault fault = { "" };
	regex_t regex;

	TC_TRY_ALLOC(whole);
	if (!glob)
		fault = tc_regex_compile(&regex, whole, REG_EXTENDED);
	if (*fault.why)
		return tc_error_new(TC_EUSAGE, "'%s' is not a valid regular expression: %s",
				    pattern, fault.why);
	for (size_t i = 0; i < functions->lines.count; i++) {
		const char *line = functions->lines.items[i];

		if (strncmp(line, pattern, literal) != 0 || !split(line, &function) ||
		    (module && (!*function.module || fnmatch(module, function.module, 0))))
			continue;
		if (glob ? !fnmatch(pattern, function.name, 0) :
			   !regexec(&regex, function.name, 0, NULL, 0))
			chosen[i] = found = true;
	}
	if (!glob)
		regfree(&regex);
	return found ? NULL : no_match(functions, pattern, module);
}

void tc_functions_find(const struct tc_functions *functions, struct tc_strings *shown, bool *chosen)
{
	tc_strings_sort(shown);
	for (size_t i = 0; i < functions->lines.count; i++)
		chosen[i] |= tc_strings_search(shown, functions->lines.items[i]);
}

void tc_functions_spell(const struct tc_functions *functions, const bool *chosen, bool names,
			struct tc_buf *out)
{
	struct function function;

	for (size_t i = 0; i < functions->lines.count; i++) {
		if (!chosen[i] || !split(functions->lines.items[i], &function))
			continue;
		if (out->len)
			tc_buf_putc(out, '\n');
		if (!names && functions->by_position)
			tc_buf_udec(out, i + 1);
		else
			tc_buf_puts(out, function.name);
	}
}
