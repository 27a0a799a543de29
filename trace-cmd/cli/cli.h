/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A command is a table of options and a function. The table drives parsing, help and completion. */
#pragma once

#include "base/error.h"

enum cli_kind {
	CLI_KIND_END,
	CLI_KIND_FLAG,
	CLI_KIND_STR,
	CLI_KIND_INT,
	CLI_KIND_DURATION,
	CLI_KIND_LIST,
	CLI_KIND_CALL,
	CLI_KIND_INCLUDE,
};

/* What it means when an option comes again with another value. */
enum cli_repeat {
	CLI_REPEAT_ADDS, /* nothing is dropped: a list, or a callback that adds or refuses */
	CLI_REPEAT_REPLACES, /* the last value wins, with a warning */
	CLI_REPEAT_REFUSED, /* to drop either would give a wrong result */
};

struct cli_option {
	enum cli_kind kind;
	char letter; /* or 0 */
	const char *name; /* the long name, or NULL */
	/*
	 * The value's name in the help, or NULL if it takes none. In brackets it is optional, and
	 * must be attached (-x1, --name=1). The name also picks the completion: FILE, DIR, EVENT,
	 * TRACER, FUNCTION, CLOCK, OPTION, INSTANCE, PRESET, or words joined by |.
	 */
	const char *value;
	const char *help;
	size_t offset;
	int64_t min, max;
	/* `value` is NULL if there is none, and lasts as long as argv. */
	struct tc_error *(*call)(void *args, const char *value);
	const struct cli_option *table;
	enum cli_repeat repeat;
	/* Optional: numbers the instance or input that the option has just been applied to. */
	size_t (*scope)(const void *args);
};

/* offsetof(), which also checks the member's type. */
#define CLI_OFFSET(args, member, ...)                                                              \
	_Generic(((args *)NULL)->member, __VA_ARGS__ : offsetof(args, member))
#define CLI_ROW(kind_, letter_, name_, value_, help_, ...)                                         \
	{                                                                                          \
		.kind = CLI_KIND_##kind_, .letter = (letter_), .name = (name_), .value = (value_), \
		.help = (help_), __VA_ARGS__                                                       \
	}

/* The member is a bool, a const char *, an int64_t, a uint64_t of ns, a struct tc_strings. */
#define CLI_FLAG(args, member, letter, name, help)                                                 \
	CLI_ROW(FLAG, letter, name, NULL, help, .offset = CLI_OFFSET(args, member, bool))
#define CLI_STR(args, member, letter, name, value, help)                                           \
	CLI_ROW(STR, letter, name, value, help, .offset = CLI_OFFSET(args, member, const char *),  \
		.repeat = (letter) == 'i' ? CLI_REPEAT_REFUSED : CLI_REPEAT_REPLACES)
/* A CLI_STR that names what to read, and so takes no second value. -i is always one. */
#define CLI_ONCE(args, member, letter, name, value, help)                                          \
	CLI_ROW(STR, letter, name, value, help, .offset = CLI_OFFSET(args, member, const char *),  \
		.repeat = CLI_REPEAT_REFUSED)
#define CLI_INT(args, member, letter, name, value, min_, max_, help)                               \
	CLI_ROW(INT, letter, name, value, help, .offset = CLI_OFFSET(args, member, int64_t),       \
		.min = (min_), .max = (max_), .repeat = CLI_REPEAT_REPLACES)
#define CLI_DURATION(args, member, letter, name, value, help)                                      \
	CLI_ROW(DURATION, letter, name, value, help, .offset = CLI_OFFSET(args, member, uint64_t), \
		.repeat = CLI_REPEAT_REPLACES)
#define CLI_LIST(args, member, letter, name, value, help)                                          \
	CLI_ROW(LIST, letter, name, value, help,                                                   \
		.offset = CLI_OFFSET(args, member, struct tc_strings))
/* For options that depend on their order. The callback gets the struct that its table describes. */
#define CLI_CALL(call_, letter, name, value, help)                                                 \
	CLI_ROW(CALL, letter, name, value, help, .call = (call_))
/* A CLI_CALL that keeps only its last value: one for each `scope`, or with NULL one in all. */
#define CLI_SET(call_, scope_, letter, name, value, help)                                          \
	CLI_ROW(CALL, letter, name, value, help, .call = (call_), .scope = (scope_),               \
		.repeat = CLI_REPEAT_REPLACES)
/* The rows of another table, which describes the struct `member`, or this same struct. */
#define CLI_INCLUDE(args, member, table_)                                                          \
	CLI_ROW(INCLUDE, 0, NULL, NULL, NULL, .offset = offsetof(args, member), .table = (table_))
#define CLI_INCLUDE_HERE(table_) CLI_ROW(INCLUDE, 0, NULL, NULL, NULL, .table = (table_))
#define CLI_END                                                                                    \
	{                                                                                          \
		.kind = CLI_KIND_END                                                               \
	}

/* The headings of the list of commands, in order. */
enum cli_group {
	CLI_GROUP_RECORD,
	CLI_GROUP_READ,
	CLI_GROUP_ANALYZE,
	CLI_GROUP_FILES,
	CLI_GROUP_REMOTE,
	CLI_GROUP_HIDDEN,
};

struct cli_command {
	const char *name;
	const char *summary;
	const char *operands; /* for the help: "[FILE]..."; NULL if it takes none */
	enum cli_group group;
	const struct cli_option *options; /* every command also has --help and --verbose */
	/* The first operand ends the options: it starts a program to run. */
	bool runs_program;
	/* Optional: gets each operand in its place among the options, instead of `run`. */
	struct tc_error *(*operand)(void *args, const char *text);
	/* Optional: sees each option first, and sets `taken` to keep it from its row. */
	struct tc_error *(*intercept)(void *args, const struct cli_option *row, const char *value,
				      bool *taken);
	const void *defaults;
	size_t args_size;
	/* Optional: called on the defaults before parsing. */
	struct tc_error *(*init)(void *args);
	/* `argv` holds the operands, then NULL. TC_EUSAGE exits with 2, TC_EDAMAGED 3, others 1. */
	struct tc_error *(*run)(void *args, int argc, char **argv);
	/* Optional: frees what callbacks put in `args`. CLI_LIST members are freed without it. */
	void (*cleanup)(void *args);
};

#define CLI_DEFAULTS(args, ...) .defaults = &(const args){ __VA_ARGS__ }, .args_size = sizeof(args)

/* Defines a command and adds it to the program: CLI_COMMAND(cmd_report) = { ... }; */
#define CLI_COMMAND(symbol)                                                                        \
	static const struct cli_command symbol;                                                    \
	__attribute__((used, section("cli_entries"))) static const struct cli_command              \
		*const symbol##_entry = &(symbol);                                                 \
	static const struct cli_command symbol

/* The commands, in no useful order. */
const struct cli_command *const *cli_commands(size_t *count);
const struct cli_command *cli_find_command(const char *name);

/* The outcome of parsing a command line. */
struct cli_parsed {
	const struct cli_command *command;
	void *args;
	char **operands;
	int nr_operands;
	bool help;
};

/* `argv` holds only the arguments, and must outlive `out`, which is to be freed even on failure. */
struct tc_error *cli_parse(const struct cli_command *command, int argc, char **argv,
			   struct cli_parsed *out);
void cli_parsed_free(struct cli_parsed *parsed);
/* A command's rows without includes, `offset` counted from its whole struct. Free the array. */
struct tc_error *cli_flatten(const struct cli_command *command, struct cli_option **rows,
			     size_t *count);

struct tc_error *cli_print_help(const struct cli_command *command);
void cli_print_commands(void);
