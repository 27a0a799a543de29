/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What gives records their meaning: event formats, kernel symbols, printk formats and saved task
 * names. Each is parsed on first use. Every call is thread-safe, and what it returns lives as
 * long as the schema.
 */
#pragma once

#include "base/error.h"
#include "ring/layout.h"
#include "schema/event.h"

/* The blocks of a trace's metadata, each as the kernel's file had it. */
enum tc_part {
	TC_PART_HEADER_PAGE,
	TC_PART_HEADER_EVENT,
	TC_PART_KALLSYMS,
	TC_PART_PRINTK,
	TC_PART_CMDLINES,
	TC_PART_BTF,
	TC_PART_MODULES,
	TC_NR_PARTS,
};

/* One format file. Those of the tracers have the system "ftrace". */
struct tc_format_text {
	const char *system;
	struct tc_blob text;
};

struct tc_user_names;

/* All of it is borrowed for the schema's life. */
struct tc_schema_source {
	struct tc_layout layout;
	const struct tc_format_text *formats;
	size_t nr_formats;
	/*
	 * Empty if the part is absent or unreadable; the source keeps track of the latter. It may
	 * show a slow part to `observer`, unless that is NULL.
	 */
	struct tc_blob (*part)(void *context, enum tc_part part, struct tc_observer *observer);
	void *context;
	const struct tc_context *ctx;
	struct tc_user_names *user_names; /* or NULL */
};

struct tc_schema;

struct tc_error *tc_schema_new(const struct tc_schema_source *source, struct tc_schema **out);
void tc_schema_free(struct tc_schema *schema);
TC_DEFINE_AUTO(tc_schema, tc_schema_free)

/*
 * The schema for a persistent buffer, whose addresses are those of an earlier boot: the same
 * events, with symbols and printk formats moved as the text of its last_boot_info says. `out`
 * belongs to `schema`, and is `schema` itself if nothing moved.
 */
struct tc_error *tc_schema_relocate(struct tc_schema *schema, struct tc_blob last_boot_info,
				    struct tc_schema **out);

#define TC_RELEASE(major, minor) ((unsigned int)(major) << 8 | (unsigned int)(minor))
/* TC_RELEASE() of the kernel in the text of a uname option, or 0 if it has none or is NULL. */
unsigned int tc_kernel_release(const char *uname);

/* Says which kernel it is, for records that have no format file. Call it before any lookup. */
struct tc_error *tc_schema_set_uname(struct tc_schema *schema, const char *uname);

const struct tc_layout *tc_schema_layout(const struct tc_schema *schema);
/* What names user addresses and knows each thread's process. NULL if the trace has no mappings. */
struct tc_user_names *tc_schema_user_names(const struct tc_schema *schema);
struct tc_blob tc_schema_part(struct tc_schema *schema, enum tc_part part);

/* These return NULL for an event that is unknown, or whose fields cannot be parsed. */
size_t tc_schema_nr_events(const struct tc_schema *schema);
const struct tc_event *tc_schema_event_at(struct tc_schema *schema, size_t index);
const struct tc_event *tc_schema_event(struct tc_schema *schema, uint32_t id);
/* A NULL `system` matches any. */
const struct tc_event *tc_schema_find(struct tc_schema *schema, const char *system,
				      const char *name);
/* An event's names, without the cost of parsing it. */
void tc_schema_event_names(const struct tc_schema *schema, size_t index, const char **system,
			   const char **name);
/* Why tc_schema_event_at() gives NULL for this index, or NULL if it does not. */
struct tc_error *tc_schema_event_error(struct tc_schema *schema, size_t index);

struct tc_symbol {
	uint64_t address;
	uint64_t size; /* up to the next symbol; 0 for the last */
	const char *name, *module; /* not terminated; `module` is NULL in the core kernel */
	uint32_t name_length, module_length;
};

/* Loads the symbols now instead of on first use, with the help of one more thread. */
void tc_schema_load_symbols(struct tc_schema *schema);
/* The symbol that holds `address`. Hot paths should keep a cache of their own in front of it. */
bool tc_schema_symbol(struct tc_schema *schema, uint64_t address, struct tc_symbol *out);
/* The printk format or constant string at `address`, unescaped, or NULL. */
const char *tc_schema_printk(struct tc_schema *schema, uint64_t address);
/* The name that the file saved for `pid`, or NULL. */
const char *tc_schema_task(struct tc_schema *schema, int32_t pid);
/* A live trace has saved none, and asks this instead. Its names must outlive the schema. */
typedef const char *tc_task_finder(void *user, int32_t pid);
void tc_schema_find_tasks_by(struct tc_schema *schema, tc_task_finder *find, void *user);

struct tc_text_entry {
	uint64_t key;
	const char *text;
};

/* Whole tables, in the order of their addresses or pids. Symbols are not relocated here. */
const struct tc_text_entry *tc_schema_printks(struct tc_schema *schema, size_t *count);
const struct tc_text_entry *tc_schema_tasks(struct tc_schema *schema, size_t *count);
size_t tc_schema_nr_symbols(struct tc_schema *schema);
void tc_schema_symbol_at(struct tc_schema *schema, size_t index, struct tc_symbol *out);
/* The address of a symbol of the core kernel, or 0. It searches the whole table. */
uint64_t tc_schema_symbol_address(struct tc_schema *schema, const char *name);

/* A terminated copy of a text, such as a symbol's name, made once. NULL when out of memory. */
const char *tc_schema_intern(struct tc_schema *schema, const char *text, size_t length);
