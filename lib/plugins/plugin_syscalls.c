/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* With -O syscalls:decode, names raw system calls and the errors that calls return. */
#include <event-parse.h>
#include <libaudit.h>
#include <stdint.h>

#define MAX_ERRNO 4095
#define MAX_SYSCALL 1024

enum { DECODE, ARCH };

static struct tep_plugin_option options[] = {
	[DECODE] = { .name = "decode",
		     .plugin_alias = "syscalls",
		     .description = "Name raw system calls, and the errors that calls return" },
	[ARCH] = { .name = "arch",
		   .plugin_alias = "syscalls",
		   .description = "The traced machine, as uname -m names it",
		   .value = "" },
	{ 0 }
};

/* Each file may be of another machine, so a handler's context points at its own. */
static int machines[64];

static const char *error_name(long long result)
{
	/* Only a tracer sees these: the kernel restarts the call, or makes it EINTR. */
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };

	if (result >= 0 || result < -MAX_ERRNO)
		return NULL;
	if (-result >= 512 && -result - 512 < (long long)(sizeof(restarts) / sizeof(restarts[0])))
		return restarts[-result - 512];
	return audit_errno_to_name((int)-result);
}

static bool read_signed(struct tep_record *record, struct tep_event *event, const char *name,
			long long *out)
{
	struct tep_format_field *field = tep_find_field(event, name);
	unsigned long long value;

	if (!field || field->offset < 0 || field->offset > record->size - field->size ||
	    tep_read_number_field(field, record->data, &value) < 0)
		return false;
	*out = field->size == 4 ? (int32_t)value : (long long)value;
	return true;
}

static void print_name(struct trace_seq *s, long long number, const int *machine)
{
	const char *name = NULL;

	if (machine && number >= 0 && number <= INT32_MAX)
		name = audit_syscall_to_name((int)number, *machine);
	if (name)
		trace_seq_puts(s, name);
	else
		trace_seq_printf(s, "NR %lld", number);
}

/* "openat (ffffff9c, 55d0, 0, 0, 0, 0)" */
static int print_enter(struct trace_seq *s, struct tep_record *record, struct tep_event *event,
		       void *machine)
{
	struct tep_format_field *args = tep_find_field(event, "args");
	int size = tep_get_long_size(event->tep);
	long long number;

	if (!args || args->offset < 0 || args->offset > record->size - args->size || size <= 0 ||
	    !read_signed(record, event, "id", &number))
		return 1;
	print_name(s, number, machine);
	trace_seq_puts(s, " (");
	for (int at = 0; at + size <= args->size; at += size)
		trace_seq_printf(s, "%s%llx", at ? ", " : "",
				 tep_read_number(event->tep,
						 (char *)record->data + args->offset + at, size));
	trace_seq_putc(s, ')');
	return 0;
}

/* "openat = -2 (ENOENT)" */
static int print_exit(struct trace_seq *s, struct tep_record *record, struct tep_event *event,
		      void *machine)
{
	long long number, result;

	if (!read_signed(record, event, "id", &number) ||
	    !read_signed(record, event, "ret", &result))
		return 1;
	print_name(s, number, machine);
	trace_seq_printf(s, " = %lld", result);
	if (error_name(result))
		trace_seq_printf(s, " (%s)", error_name(result));
	return 0;
}

/* "-2 (ENOENT)", for the exit event of one call. Other results keep the event's own text. */
static int print_result(struct trace_seq *s, struct tep_record *record, struct tep_event *event,
			void *machine __maybe_unused)
{
	long long result;

	if (!read_signed(record, event, "ret", &result) || !error_name(result))
		return 1;
	trace_seq_printf(s, "%lld (%s)", result, error_name(result));
	return 0;
}

/* NULL if it is unknown. Without the option, a trace that could be of this machine is. */
static int *traced_machine(struct tep_handle *tep)
{
	const char *arch = options[ARCH].value;
	int machine = -1;

	/* RISC-V has the kernel's generic table, as 64-bit Arm does. */
	if (arch && *arch)
		machine = audit_name_to_machine(strncmp(arch, "riscv", 5) == 0 ? "aarch64" : arch);
	else if (tep_get_long_size(tep) == sizeof(long) &&
		 tep_is_file_bigendian(tep) == tep_is_bigendian())
		machine = audit_detect_machine();
	if (machine < 0 || machine >= (int)(sizeof(machines) / sizeof(machines[0])))
		return NULL;
	machines[machine] = machine;
	return &machines[machine];
}

static void handle_result(struct tep_handle *tep, const char *call)
{
	char name[80];

	snprintf(name, sizeof(name), "sys_exit_%s", call);
	tep_register_event_handler(tep, -1, "syscalls", name, print_result, NULL);
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep);
int TEP_PLUGIN_UNLOADER(struct tep_handle *tep);

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	/* Events are named after the kernel's functions, and these differ from their calls. */
	static const char *const renamed[] = { "newstat",  "newfstat",	  "newlstat", "newfstatat",
					       "newuname", "sendfile64",  "umount",   "pread64",
					       "pwrite64", "fadvise64_64" };
	int *machine;

	tep_plugin_add_options("syscalls", options);
	if (!options[DECODE].set)
		return 0;
	machine = traced_machine(tep);
	tep_register_event_handler(tep, -1, "raw_syscalls", "sys_enter", print_enter, machine);
	tep_register_event_handler(tep, -1, "raw_syscalls", "sys_exit", print_exit, machine);
	for (int number = 0; number < MAX_SYSCALL; number++) {
		const char *call = audit_syscall_to_name(number, machine ? *machine : MACH_86_64);

		if (call)
			handle_result(tep, call);
	}
	for (size_t i = 0; i < sizeof(renamed) / sizeof(renamed[0]); i++)
		handle_result(tep, renamed[i]);
	return 0;
}

int TEP_PLUGIN_UNLOADER(struct tep_handle *tep)
{
	for (int i = 0; i < tep_get_events_count(tep); i++) {
		struct tep_event *event = tep_get_event(tep, i);

		if (event->handler == print_enter || event->handler == print_exit ||
		    event->handler == print_result)
			tep_unregister_event_handler(tep, event->id, NULL, NULL, event->handler,
						     event->context);
	}
	tep_plugin_remove_options(options);
	return 0;
}
