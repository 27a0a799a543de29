/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the programs that only look from those that can act. What is not listed here can act. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <gelf.h>

/* They read, or write only to the program's own memory and maps, or to a trace. */
/* clang-format off */
#define HARMLESS(X) \
	X(map_lookup_elem) X(map_update_elem) X(map_delete_elem) X(map_push_elem) \
	X(map_pop_elem) X(map_peek_elem) X(map_lookup_percpu_elem) X(for_each_map_elem) \
	X(probe_read) X(probe_read_str) X(probe_read_user) X(probe_read_kernel) \
	X(probe_read_user_str) X(probe_read_kernel_str) X(copy_from_user) X(copy_from_user_task) \
	X(ktime_get_ns) X(ktime_get_boot_ns) X(ktime_get_coarse_ns) X(ktime_get_tai_ns) \
	X(jiffies64) X(trace_printk) X(trace_vprintk) X(snprintf) X(snprintf_btf) X(strtol) \
	X(strtoul) X(strncmp) X(get_prandom_u32) X(get_smp_processor_id) X(get_numa_node_id) \
	X(tail_call) X(loop) X(get_current_pid_tgid) X(get_ns_current_pid_tgid) \
	X(get_current_uid_gid) X(get_current_comm) X(get_current_task) X(get_current_task_btf) \
	X(get_current_cgroup_id) X(get_current_ancestor_cgroup_id) X(current_task_under_cgroup) \
	X(task_pt_regs) X(find_vma) X(d_path) X(get_stackid) X(get_stack) X(get_task_stack) \
	X(get_branch_snapshot) X(get_func_ip) X(get_func_arg) X(get_func_ret) \
	X(get_func_arg_cnt) X(get_attach_cookie) X(get_socket_cookie) X(perf_event_read) \
	X(perf_event_read_value) X(perf_event_output) X(spin_lock) X(spin_unlock) X(per_cpu_ptr) \
	X(this_cpu_ptr) X(ringbuf_output) X(ringbuf_reserve) X(ringbuf_submit) \
	X(ringbuf_discard) X(ringbuf_query) X(ringbuf_reserve_dynptr) X(ringbuf_submit_dynptr) \
	X(ringbuf_discard_dynptr) X(dynptr_from_mem) X(dynptr_read) X(dynptr_write) \
	X(dynptr_data) X(task_storage_get) X(task_storage_delete) X(sk_storage_get) \
	X(sk_storage_delete) X(sock_from_file) X(skc_to_tcp_sock) X(skc_to_tcp6_sock) \
	X(skc_to_tcp_timewait_sock) X(skc_to_tcp_request_sock) X(skc_to_udp6_sock) \
	X(skc_to_unix_sock)
/* clang-format on */

#define HELPER_IS_HARMLESS(name) [BPF_FUNC_##name] = true,
#define HELPER_NAME(name) [BPF_FUNC_##name] = "bpf_" #name

static const bool harmless_helpers[__BPF_FUNC_MAX_ID] = { HARMLESS(HELPER_IS_HARMLESS) };
static const char *const helper_names[__BPF_FUNC_MAX_ID] = { __BPF_FUNC_MAPPER(HELPER_NAME) };

static const char *const harmless_kfuncs[] = {
	"bpf_cast_to_kern_ctx", "bpf_rdonly_cast",	"bpf_rcu_read_lock", "bpf_rcu_read_unlock",
	"bpf_task_acquire",	"bpf_task_release",	"bpf_task_from_pid", "bpf_iter_num_new",
	"bpf_iter_num_next",	"bpf_iter_num_destroy",
};

struct inspection {
	const struct tc_bpf_file *file;
	char power[160]; /* the first thing that can change the system, or "" */
	bool prints;
};

#define NOTE_POWER(in, ...)                                                                        \
	(void)(*(in)->power || snprintf((in)->power, sizeof((in)->power), __VA_ARGS__))

static struct tc_error *inspect_type(struct inspection *in, const struct bpf_program *program)
{
	enum bpf_attach_type attach = bpf_program__expected_attach_type(program);
	enum bpf_prog_type type = bpf_program__type(program);
	bool is_tracing = type == BPF_PROG_TYPE_TRACING;
	const char *name = bpf_program__name(program),
		   *section = bpf_program__section_name(program);

	if (type == BPF_PROG_TYPE_KPROBE || type == BPF_PROG_TYPE_TRACEPOINT ||
	    type == BPF_PROG_TYPE_RAW_TRACEPOINT ||
	    (is_tracing && (attach == BPF_TRACE_FENTRY || attach == BPF_TRACE_FEXIT ||
			    attach == BPF_TRACE_RAW_TP)))
		return NULL;
	if (!(type == BPF_PROG_TYPE_LSM && attach == BPF_LSM_MAC) &&
	    !(is_tracing && attach == BPF_MODIFY_RETURN) &&
	    type != BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE)
		return tc_error_hint(
			tc_error_new(
				TC_EUNSUPPORTED,
				"the program %s is in the section %s, which cannot be attached here",
				name, section),
			"trace-cmd-bpf(7) lists those that can");
	NOTE_POWER(in, "the program %s is in the section %s", name, section);
	return NULL;
}

static void inspect_code(struct inspection *in, const Elf_Data *code)
{
	struct bpf_insn insn;

	for (size_t at = 0; code->d_buf && at + sizeof(insn) <= code->d_size; at += sizeof(insn)) {
		bool is_known;

		memcpy(&insn, (const char *)code->d_buf + at, sizeof(insn));
		if (insn.code != (BPF_JMP | BPF_CALL) || insn.src_reg == BPF_PSEUDO_CALL)
			continue;
		is_known = !insn.src_reg && insn.imm >= 0 && insn.imm < __BPF_FUNC_MAX_ID;
		in->prints |= insn.imm == BPF_FUNC_trace_printk ||
			      insn.imm == BPF_FUNC_trace_vprintk;
		if (!is_known)
			NOTE_POWER(in, "it calls the kernel's function number %d", insn.imm);
		else if (!harmless_helpers[insn.imm])
			NOTE_POWER(in, "it calls %s()", helper_names[insn.imm]);
	}
}

/* A kfunc is a symbol that the object does not define, and that is not a variable. */
static void inspect_symbols(struct inspection *in, Elf *elf, Elf_Data *symbols, size_t strings)
{
	const struct btf *btf = bpf_object__btf(in->file->object);
	GElf_Sym symbol;

	for (int i = 1; btf && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);
		bool harmless = symbol.st_shndx != SHN_UNDEF || !name ||
				btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) < 0;

		for (size_t j = 0; !harmless && j < TC_ARRAY_SIZE(harmless_kfuncs); j++)
			harmless = tc_streq(name, harmless_kfuncs[j]);
		if (!harmless)
			NOTE_POWER(in, "it calls %s()", name);
	}
}

/* libbpf shows a program's subprograms only once it is loaded, so the file is read instead. */
static struct tc_error *inspect_sections(struct inspection *in)
{
	Elf *elf = elf_memory(in->file->image.data, in->file->image.len);
	bool whole = elf;

	for (Elf_Scn *section = NULL; whole && (section = elf_nextscn(elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Shdr header;

		whole = data && gelf_getshdr(section, &header);
		if (whole && header.sh_flags & SHF_EXECINSTR)
			inspect_code(in, data);
		else if (whole && header.sh_type == SHT_SYMTAB)
			inspect_symbols(in, elf, data, header.sh_link);
	}
	elf_end(elf);
	return whole ? NULL : tc_error_new(TC_EFORMAT, "%s", elf_errmsg(-1));
}

struct tc_error *tc_bpf_check(const struct tc_bpf_file *file, bool destructive, bool *prints)
{
	struct inspection in = { .file = file };
	struct bpf_program *program;

	if (!bpf_object__next_program(file->object, NULL))
		return tc_error_new(TC_EFORMAT, "it has no BPF program");
	bpf_object__for_each_program (program, file->object) {
		if (bpf_program__autoload(program))
			TC_TRY(inspect_type(&in, program));
	}
	TC_TRY(inspect_sections(&in));
	*prints |= in.prints;
	if (destructive || !*in.power)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUSAGE, "it may change the system: %s", in.power),
			     "--destructive allows that");
}

#endif
