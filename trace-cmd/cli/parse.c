/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <getopt.h>

#include "base/buf.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/output.h"

/* getopt_long() returns a row's index plus this for its long name. */
#define FIRST_LONG 256

static const struct cli_option common_options[] = {
	CLI_SET(cli_set_verbosity, NULL, 0, "verbose", "[LEVEL]",
		"messages to show: none, critical, error, warning, info, debug or all"),
	CLI_CALL(NULL, 'h', "help", NULL, "show this help"), CLI_END
};

/* The value that an option holds so far. */
struct setting {
	const struct cli_option *row;
	size_t scope;
	const char *value;
};

/* Warnings wait for the end of the line, where --verbose may yet turn them off. */
struct repeats {
	struct setting *settings;
	size_t count;
	struct tc_strings warnings;
};

static void free_repeats(struct repeats *repeats)
{
	free(repeats->settings);
	tc_strings_free(&repeats->warnings);
}

static bool is_taken(const struct cli_option *rows, size_t count, char letter, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (name ? rows[i].name && tc_streq(rows[i].name, name) : rows[i].letter == letter)
			return true;
	}
	return false;
}

/* The first row to claim a letter or a name keeps it, so a command can override a shared table. */
static struct tc_error *add_rows(const struct cli_option *table, size_t base,
				 struct cli_option **rows, size_t *count)
{
	for (; table && table->kind != CLI_KIND_END; table++) {
		struct cli_option row = *table, *slot;

		row.offset += base;
		if (row.kind == CLI_KIND_INCLUDE) {
			TC_TRY(add_rows(row.table, row.offset, rows, count));
			continue;
		}
		if (is_taken(*rows, *count, row.letter, NULL))
			row.letter = 0;
		if (row.name && is_taken(*rows, *count, 0, row.name))
			row.name = NULL;
		if (!row.letter && !row.name)
			continue;
		slot = TC_PUSH(*rows, *count);
		TC_TRY_ALLOC(slot);
		*slot = row;
	}
	return NULL;
}

struct tc_error *cli_flatten(const struct cli_command *command, struct cli_option **rows,
			     size_t *count)
{
	*rows = NULL;
	*count = 0;
	TC_TRY(add_rows(command->options, 0, rows, count));
	return add_rows(common_options, 0, rows, count);
}

static struct tc_error *apply(const struct cli_option *row, const char *value,
			      struct cli_parsed *out)
{
	void *member = (char *)out->args + row->offset;
	bool taken = false;

	if (out->command->intercept)
		TC_TRY(out->command->intercept(out->args, row, value, &taken));
	if (taken)
		return NULL;
	switch (row->kind) {
	case CLI_KIND_FLAG:
		*(bool *)member = true;
		return NULL;
	case CLI_KIND_STR:
		*(const char **)member = value ? value : "";
		return NULL;
	case CLI_KIND_INT:
		return tc_parse_int(value, row->min, row->max, member);
	case CLI_KIND_DURATION:
		return tc_parse_duration(value, member);
	case CLI_KIND_LIST:
		return tc_strings_add(member, value) ? NULL : tc_error_nomem();
	default:
		out->help |= !row->call;
		return row->call ? row->call(member, value) : NULL;
	}
}

static struct tc_error *add_operand(struct cli_parsed *out, char *text)
{
	if (out->command->operand)
		return out->command->operand(out->args, text);
	if (!out->command->operands)
		return tc_error_new(TC_EUSAGE, "unexpected argument '%s'", text);
	out->operands[out->nr_operands++] = text;
	return NULL;
}

static const struct cli_option *find_row(const struct cli_option *rows, size_t count, int key)
{
	for (size_t i = 0; key && i < count; i++) {
		if (key == rows[i].letter || key == FIRST_LONG + (int)i)
			return &rows[i];
	}
	return NULL;
}

static struct tc_error *name_option(struct tc_error *err, const struct cli_option *row, int key)
{
	return key < FIRST_LONG ? tc_error_wrap(err, "-%c", key) :
				  tc_error_wrap(err, "--%s", row->name);
}

/* Two rows may be spellings of one option. */
static struct setting *find_setting(const struct repeats *repeats, const struct setting *like)
{
	for (size_t i = 0; i < repeats->count; i++) {
		struct setting *setting = &repeats->settings[i];

		if (setting->row->offset == like->row->offset &&
		    setting->row->call == like->row->call && setting->scope == like->scope)
			return setting;
	}
	return NULL;
}

static struct tc_error *check_repeat(struct repeats *repeats, const struct cli_option *row, int key,
				     const char *value, const void *args)
{
	struct setting now = { row, .value = value ? value : "" }, *earlier;
	TC_AUTO(tc_error) *warning = NULL;

	if (row->repeat == CLI_REPEAT_ADDS)
		return NULL;
	if (row->scope)
		now.scope = row->scope((const char *)args + row->offset);
	earlier = find_setting(repeats, &now);
	if (!earlier) {
		TC_TRY_ALLOC(earlier = TC_PUSH(repeats->settings, repeats->count));
	} else if (!tc_streq(earlier->value, now.value)) {
		if (row->repeat == CLI_REPEAT_REFUSED)
			return name_option(
				tc_error_new(TC_EUSAGE,
					     "only one can be given, not both '%s' and '%s'",
					     earlier->value, now.value),
				row, key);
		warning = name_option(tc_error_new(TC_EUSAGE, "given again, so '%s' replaces '%s'",
						   now.value, earlier->value),
				      row, key);
		TC_TRY_ALLOC(tc_strings_add(&repeats->warnings, warning->text));
	}
	*earlier = now;
	return NULL;
}

static struct tc_error *bad_option(const struct cli_option *rows, size_t count, const char *word)
{
	const struct cli_option *row = find_row(rows, count, optopt);
	TC_AUTO_FREE char *typed = strndup(word, strcspn(word, "="));
	struct tc_suggest nearest = { .wanted = typed };

	if (row)
		return name_option(tc_error_new(TC_EUSAGE, "%s%s",
						row->value ? "needs a value, " : "takes no value",
						row->value ? row->value : ""),
				   row, optopt);
	if (optopt)
		return tc_error_new(TC_EUSAGE, "unknown option -%c", optopt);
	TC_TRY_ALLOC(typed);
	for (size_t i = 0; i < count; i++) {
		TC_AUTO_FREE char *name = rows[i].name ? tc_format("--%s", rows[i].name) : NULL;

		if (name)
			tc_suggest_offer(&nearest, name);
	}
	return tc_suggest_hint(&nearest,
			       tc_error_new(TC_EUSAGE, "unknown or ambiguous option %s", typed));
}

static void describe(const struct cli_option *rows, size_t count, struct tc_buf *letters,
		     struct option *names)
{
	for (size_t i = 0; i < count; i++) {
		const char *value = rows[i].value;
		int takes = !value	  ? no_argument :
			    *value == '[' ? optional_argument :
					    required_argument;

		if (rows[i].letter) {
			tc_buf_putc(letters, rows[i].letter);
			tc_buf_fill(letters, ':', takes);
		}
		if (rows[i].name)
			*names++ =
				(struct option){ rows[i].name, takes, NULL, FIRST_LONG + (int)i };
	}
}

static struct tc_error *scan(const struct cli_option *rows, size_t count, int argc, char **argv,
			     struct cli_parsed *out)
{
	TC_AUTO_FREE struct option *names = calloc(count + 1, sizeof(*names));
	TC_AUTO_BUF letters = { 0 };
	__attribute__((cleanup(free_repeats))) struct repeats repeats = { 0 };
	int key;

	TC_TRY_ALLOC(names);
	tc_buf_puts(&letters, out->command->runs_program ? "+:" : "-:");
	describe(rows, count, &letters, names);
	TC_TRY(tc_buf_error(&letters));
	optind = 0;
	while (!out->help &&
	       (key = getopt_long(argc, argv, tc_buf_str(&letters), names, NULL)) != -1) {
		const struct cli_option *row = find_row(rows, count, key);

		if (key == 1) {
			TC_TRY(add_operand(out, optarg));
			continue;
		}
		if (!row)
			return bad_option(rows, count, argv[optind - 1]);
		TC_TRY(name_option(apply(row, optarg, out), row, key));
		TC_TRY(check_repeat(&repeats, row, key, optarg, out->args));
	}
	for (int i = optind; !out->help && i < argc; i++)
		TC_TRY(add_operand(out, argv[i]));
	for (size_t i = 0; i < repeats.warnings.count; i++)
		cli_warn("%s", repeats.warnings.items[i]);
	return NULL;
}

struct tc_error *cli_parse(const struct cli_command *command, int argc, char **argv,
			   struct cli_parsed *out)
{
	static char program[] = "trace-cmd";
	TC_AUTO_FREE char **words = calloc(argc + 2, sizeof(*words));
	TC_AUTO_FREE struct cli_option *rows = NULL;
	size_t count;

	*out = (struct cli_parsed){
		.command = command,
		.args = calloc(1, command->args_size + 1),
		.operands = calloc(argc + 1, sizeof(*out->operands)),
	};
	TC_TRY_ALLOC(words && out->args && out->operands);
	words[0] = program;
	for (int i = 0; i < argc; i++)
		words[i + 1] = argv[i];
	if (command->defaults)
		memcpy(out->args, command->defaults, command->args_size);
	if (command->init)
		TC_TRY(command->init(out->args));
	TC_TRY(cli_flatten(command, &rows, &count));
	return scan(rows, count, argc + 1, words, out);
}

static void free_lists(const struct cli_option *table, char *args)
{
	for (; table && table->kind != CLI_KIND_END; table++) {
		if (table->kind == CLI_KIND_INCLUDE)
			free_lists(table->table, args + table->offset);
		else if (table->kind == CLI_KIND_LIST)
			tc_strings_free((struct tc_strings *)(args + table->offset));
	}
}

void cli_parsed_free(struct cli_parsed *parsed)
{
	if (parsed->args) {
		if (parsed->command->cleanup)
			parsed->command->cleanup(parsed->args);
		free_lists(parsed->command->options, parsed->args);
	}
	free(parsed->args);
	free(parsed->operands);
	*parsed = (struct cli_parsed){ 0 };
}
