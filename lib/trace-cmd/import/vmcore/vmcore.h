/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A dead kernel, as the files of this folder share it. Its objects are read by the names of their
 * members. The first failure sticks, and reads then give zeros: read a group of values, and call
 * tc_vmcore_missed() before using any.
 */
#pragma once

#include "dat/file.h"
#include "import/output.h"
#include "import/vmcore/memory.h"
#include "import/vmcore/types.h"
#include "schema/enumerators.h"
#include "symbols/binary.h"

/* Limits, well above real kernels. */
#define TC_VMCORE_MAX_LIST (16U << 20)
#define TC_VMCORE_MAX_TEXT (256U << 10)

#define TC_VMCORE_FAULT_SIZE 160

struct tc_vmcore {
	struct tc_output *out;
	const struct tc_context *ctx;
	struct tc_memory *memory;
	struct tc_structs *types;
	struct tc_binary *vmlinux;
	struct tc_layout layout;
	bool swap;

	char fault[TC_VMCORE_FAULT_SIZE]; /* why a read failed; empty if none has */
	struct tc_strings missing;
	size_t nr_missing; /* also those past the few that are kept */
	struct tc_error *err; /* a failure that is not the core's: it ends the work */
	struct tc_buf text; /* of tc_vmcore_text() */

	struct tc_map events; /* from an id to its struct event_type */
	uint64_t common_fields; /* the head of their list */
	struct tc_enumerators *enumerators;
	uint64_t tick; /* ns, or 0 */
	uint64_t cpu_offsets; /* the address of __per_cpu_offset, once it is needed */
	uint64_t last_event; /* its time */
	bool wants_btf; /* some event has function arguments */
};

/* objects.c */
void tc_vmcore_fail(struct tc_vmcore *vm, const char *fmt, ...) TC_PRINTF(2, 3);
/* Whether a read has failed. If so it notes what that costs, and reading may go on. */
bool tc_vmcore_missed(struct tc_vmcore *vm, const char *fmt, ...) TC_PRINTF(2, 3);
/* The same for what is not worth a word. */
bool tc_vmcore_passed_over(struct tc_vmcore *vm);
/* Keeps the first error. True while there is none. */
bool tc_vmcore_check(struct tc_vmcore *vm, struct tc_error *err);
/* Adds a TC_OPTION_NOTICE, and tells the user. */
void tc_vmcore_notice(struct tc_vmcore *vm, const char *fmt, ...) TC_PRINTF(2, 3);

bool tc_vmcore_read(struct tc_vmcore *vm, uint64_t address, void *to, size_t size);
uint64_t tc_vmcore_number(struct tc_vmcore *vm, uint64_t address, size_t size);
uint64_t tc_vmcore_pointer(struct tc_vmcore *vm, uint64_t address);
/* The string at `address`, until the next call. */
const char *tc_vmcore_text(struct tc_vmcore *vm, uint64_t address);

/* These take a path of tc_structs_find(). */
bool tc_vmcore_has(struct tc_vmcore *vm, const char *path);
uint64_t tc_vmcore_offset(struct tc_vmcore *vm, const char *path);
uint64_t tc_vmcore_size(struct tc_vmcore *vm, const char *path);
/* A number or a pointer in the struct at `object`. */
uint64_t tc_vmcore_get(struct tc_vmcore *vm, uint64_t object, const char *path);
/* The text of a member that is an array of char, or a pointer to one; until the next call. */
const char *tc_vmcore_get_chars(struct tc_vmcore *vm, uint64_t object, const char *path);
const char *tc_vmcore_get_text(struct tc_vmcore *vm, uint64_t object, const char *path);

struct tc_objects {
	uint64_t *items;
	size_t count;
	size_t before_break; /* in a list that is broken, how many come before that */
};

static inline void tc_objects_free(struct tc_objects *objects)
{
	free(objects->items);
}
#define TC_AUTO_OBJECTS __attribute__((cleanup(tc_objects_free))) struct tc_objects

/*
 * The objects on the list at `head`, whose list_head is `link`. One that breaks is read from both
 * ends, and fails unless that gives all of it.
 */
struct tc_objects tc_vmcore_list(struct tc_vmcore *vm, uint64_t head, const char *link);

/* kallsyms.c */
struct tc_error *tc_vmcore_read_kallsyms(struct tc_vmcore *vm);
void tc_vmcore_read_modules(struct tc_vmcore *vm);
void tc_vmcore_add_symbol(struct tc_vmcore *vm, uint64_t address, char type, const char *name,
			  const char *module);
/* Of the core kernel. It fails if there is none. */
uint64_t tc_vmcore_symbol(struct tc_vmcore *vm, const char *name);
/* The address of this CPU's copy of the per-CPU variable at `variable`. */
uint64_t tc_vmcore_per_cpu(struct tc_vmcore *vm, uint64_t variable, uint32_t cpu);

/* vmlinux.c: its symbols and types, instead of the core's. */
struct tc_error *tc_vmcore_read_vmlinux(struct tc_vmcore *vm, const char *path);

/* formats.c */
void tc_vmcore_find_events(struct tc_vmcore *vm);
/* Gives the file the format of this id, once. */
void tc_vmcore_use_event(struct tc_vmcore *vm, uint16_t id);
void tc_vmcore_read_printk_formats(struct tc_vmcore *vm);

/* ring.c */
struct tc_dead_ring {
	char *name;
	char *title; /* for messages */
	char *clock;
	uint32_t page_size;
	uint64_t address; /* of the struct trace_buffer */
	size_t buffer; /* in the file */
	bool was_dumped; /* the kernel printed its events as it died, and so consumed them */
};

/* Writes the events of one CPU, and appends the text of its `stats` file. */
void tc_vmcore_copy_ring(struct tc_vmcore *vm, const struct tc_dead_ring *ring, uint32_t cpu,
			 struct tc_buf *stats);

/* log.c */
#define TC_PANIC_PREFIX "Kernel panic - not syncing: "

struct tc_kernel_log {
	struct tc_log_line {
		uint64_t ts;
		uint32_t caller;
		uint8_t level;
		char *text;
	} * lines;
	size_t count;
	const struct tc_log_line *panic; /* or NULL */
};

void tc_vmcore_read_log(struct tc_vmcore *vm, struct tc_kernel_log *log);
/* After the rings. The kernel keeps no task's CPU with a line, so all go on `cpu`. */
struct tc_error *tc_vmcore_write_log(struct tc_vmcore *vm, const struct tc_kernel_log *log,
				     const char *clock, uint32_t cpu);
void tc_kernel_log_free(struct tc_kernel_log *log);

/* tasks.c */
void tc_vmcore_read_task_names(struct tc_vmcore *vm);
void tc_vmcore_tell_running_tasks(struct tc_vmcore *vm);
