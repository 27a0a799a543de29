/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/unwind.h"

#if TC_HAVE_ELF
#include <elfutils/libdwfl.h>

/* Each holds the parsed call frame information of one process. */
#define MAX_PROCESSES 64

struct process {
	int32_t tgid;
	uint64_t last_used;
	Dwfl *dwfl;
	bool attached;
};

struct tc_unwinder {
	struct tc_collector *collector;
	struct process processes[MAX_PROCESSES];
	uint64_t uses;
	/* Of the walk that is under way. */
	const struct tc_taken_sample *sample;
	Dwfl *dwfl;
	uint64_t *frames;
	size_t count;
	bool stale; /* `dwfl` has a module where another is mapped by now */
};

/* A module's user data is the ELF handle, of which it takes a reference. */
static int find_elf(Dwfl_Module *module TC_UNUSED, void **user, const char *name TC_UNUSED,
		    Dwarf_Addr base TC_UNUSED, char **path TC_UNUSED, Elf **elf)
{
	*elf = elf_begin(-1, ELF_C_READ, *user);
	return -1;
}

/* libdw's own search may ask a server. */
static int find_no_debuginfo(Dwfl_Module *module TC_UNUSED, void **user TC_UNUSED,
			     const char *name TC_UNUSED, Dwarf_Addr base TC_UNUSED,
			     const char *path TC_UNUSED, const char *link TC_UNUSED,
			     GElf_Word crc TC_UNUSED, char **found TC_UNUSED)
{
	return -1;
}

static pid_t next_thread(Dwfl *dwfl TC_UNUSED, void *context, void **thread_context)
{
	const struct tc_unwinder *u = context;

	if (*thread_context)
		return 0;
	*thread_context = context;
	return u->sample->pid;
}

/*
 * arm64 code can sign a return address in its upper bits, and libdw takes that for the address.
 * Other pointers come back as they are, and a walk uses nothing but pointers.
 */
static Dwarf_Word without_signature(Dwarf_Word word)
{
#if defined(__aarch64__)
	register Dwarf_Word link __asm__("x30") = word;

	/* XPACLRI, which does nothing on a CPU that cannot sign. */
	__asm__("hint #7" : "+r"(link));
	word = link;
#endif
	return word;
}

static bool read_stack(Dwfl *dwfl TC_UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct tc_user_state *state = &((struct tc_unwinder *)context)->sample->state;
	uint64_t at = address - state->stack_address;

	if (at >= state->stack.size || state->stack.size - at < sizeof(*word))
		return false;
	memcpy(word, (const char *)state->stack.data + at, sizeof(*word));
	*word = without_signature(*word);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct tc_user_state *state = &((struct tc_unwinder *)context)->sample->state;
	Dwarf_Word registers[TC_ARRAY_SIZE(state->registers)];

	for (size_t i = 0; i < state->nr_registers; i++)
		registers[i] = without_signature(state->registers[i]);
	dwfl_thread_state_register_pc(thread, state->pc);
	return dwfl_thread_state_registers(thread, 0, state->nr_registers, registers);
}

/* The addresses that its segments were linked for, from where libdw takes them to start. */
static bool find_extent(Elf *elf, uint64_t *start, uint64_t *end)
{
	GElf_Phdr segment;

	*end = 0;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!*end)
			*start = segment.p_vaddr & -segment.p_align;
		*end = TC_MAX(*end, segment.p_vaddr + segment.p_memsz);
	}
	return *end;
}

/* Tells libdw of the binary at `pc`, and returns it; or NULL. */
static Elf *report_module(struct tc_unwinder *u, uint64_t pc)
{
	uint64_t offset, linked, start = 0, end;
	struct tc_binary *binary =
		tc_collector_binary(u->collector, u->sample->time, u->sample->pid, pc, &offset);
	Elf *elf = binary ? tc_binary_elf(binary) : NULL;
	Dwfl_Module *module;
	Dwarf_Addr known, bias;
	void **user;

	if (!elf || !tc_binary_address(binary, offset, &linked) || !find_extent(elf, &start, &end))
		return NULL;
	start += pc - linked;
	end += pc - linked;
	module = dwfl_addrmodule(u->dwfl, pc);
	if (module)
		dwfl_module_info(module, &user, NULL, &known, NULL, NULL, NULL, NULL);
	/* libdw also gives the module before a gap. */
	if (!module || pc >= known) {
		module = dwfl_report_module(u->dwfl, tc_binary_path(binary), start, end);
		if (!module)
			return NULL;
		dwfl_module_info(module, &user, NULL, NULL, NULL, NULL, NULL, NULL);
		*user = *user ?: elf;
		u->stale = dwfl_addrmodule(u->dwfl, pc) != module;
	}
	dwfl_module_info(module, NULL, &known, NULL, NULL, NULL, NULL, NULL);
	u->stale |= *user != elf || known != start;
	return u->stale ? NULL : dwfl_module_getelf(module, &bias);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct tc_unwinder *u = context;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || !pc)
		return DWARF_CB_ABORT;
	u->frames[u->count++] = pc;
	return u->count < TC_MAX_UNWOUND && report_module(u, pc - (u->count > 1)) ? DWARF_CB_OK :
										    DWARF_CB_ABORT;
}

static void forget(struct process *process)
{
	dwfl_end(process->dwfl);
	*process = (struct process){ 0 };
}

static struct process *find_process(struct tc_unwinder *u, int32_t tgid)
{
	struct process *oldest = u->processes;

	for (struct process *process = oldest; process < u->processes + MAX_PROCESSES; process++) {
		if (process->tgid == tgid)
			return process;
		if (process->last_used < oldest->last_used)
			oldest = process;
	}
	forget(oldest);
	return oldest;
}

static void walk(struct tc_unwinder *u, struct process *process)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_stack,
						       .set_initial_registers = set_registers };
	Elf *elf;

	process->tgid = u->sample->tgid;
	process->last_used = ++u->uses;
	u->dwfl = process->dwfl = process->dwfl ?: dwfl_begin(&files);
	u->count = 0;
	u->stale = false;
	elf = u->dwfl ? report_module(u, u->sample->state.pc) : NULL;
	if (elf && !process->attached)
		process->attached = dwfl_attach_state(u->dwfl, elf, process->tgid, &threads, u);
	if (elf && process->attached)
		dwfl_getthread_frames(u->dwfl, u->sample->pid, take_frame, u);
}

size_t tc_unwind(struct tc_unwinder *u, const struct tc_taken_sample *sample,
		 uint64_t frames[TC_MAX_UNWOUND])
{
	struct process *process;

	frames[0] = sample->state.pc;
	if (!sample->state.nr_registers)
		return !!frames[0];
	u->sample = sample;
	u->frames = frames;
	process = find_process(u, sample->tgid);
	walk(u, process);
	if (u->stale) {
		forget(process);
		walk(u, process);
	}
	return TC_MAX(u->count, 1);
}

struct tc_error *tc_unwinder_new(struct tc_collector *collector, struct tc_unwinder **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->collector = collector;
	return NULL;
}

void tc_unwinder_free(struct tc_unwinder *u)
{
	for (size_t i = 0; u && i < MAX_PROCESSES; i++)
		forget(&u->processes[i]);
	free(u);
}
#else
struct tc_error *tc_unwinder_new(struct tc_collector *collector TC_UNUSED,
				 struct tc_unwinder **out TC_UNUSED)
{
	return tc_error_new(TC_EUNSUPPORTED, "--unwind dwarf needs libdw, which this build lacks");
}

void tc_unwinder_free(struct tc_unwinder *u TC_UNUSED)
{
}

size_t tc_unwind(struct tc_unwinder *u TC_UNUSED, const struct tc_taken_sample *sample TC_UNUSED,
		 uint64_t frames[TC_MAX_UNWOUND] TC_UNUSED)
{
	return 0;
}
#endif
