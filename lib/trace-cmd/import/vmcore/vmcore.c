/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a trace.dat of the ring buffers and the log in a kernel's crash core. */
#include "import/vmcore/vmcore.h"

#include <bpf/btf.h>
#include <inttypes.h>

#define MAX_BTF_SIZE (64U << 20)
#define MAX_CLOCK_WORDS 64
#define MAX_SUBBUF_ORDER 8
#define VMLINUX_HINT "--vmlinux of 'trace-cmd import' takes the kernel's debug file instead"

struct recovery {
	struct tc_vmcore vm;
	struct tc_kernel_log log;
	struct tc_dead_ring *rings; /* the top one is first */
	size_t nr_rings;
	uint64_t clocks; /* the address of trace_clocks */
	bool was_dumped;
};

static void release(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;

	for (size_t i = 0; i < r->nr_rings; i++) {
		free(r->rings[i].name);
		free(r->rings[i].title);
		free(r->rings[i].clock);
	}
	free(r->rings);
	tc_kernel_log_free(&r->log);
	tc_map_free(&vm->events, free);
	tc_enumerators_free(vm->enumerators);
	tc_structs_free(vm->types);
	if (vm->vmlinux)
		tc_binary_close(vm->vmlinux);
	tc_memory_close(vm->memory);
	tc_strings_free(&vm->missing);
	tc_buf_free(&vm->text);
	tc_error_free(vm->err);
}

static struct tc_error *read_btf(struct tc_vmcore *vm)
{
	uint64_t start = tc_vmcore_symbol(vm, "__start_BTF");
	uint64_t size = tc_vmcore_symbol(vm, "__stop_BTF") - start;
	TC_AUTO_FREE void *bytes = NULL;

	if (!size || size > MAX_BTF_SIZE)
		tc_vmcore_fail(vm, "it has an impossible size");
	if (!*vm->fault)
		TC_TRY_ALLOC(bytes = malloc(size));
	if (!bytes || !tc_vmcore_read(vm, start, bytes, size))
		return tc_error_new(TC_ECORRUPT, "cannot read the kernel's BTF: %s", vm->fault);
	return tc_structs_of_btf(bytes, size, &vm->types);
}

static struct tc_error *open_kernel(struct tc_vmcore *vm, const struct tc_input *input)
{
	const char *vmlinux = vm->out->options->vmlinux;
	TC_AUTO_FREE char *release = NULL;

	TC_TRY(tc_memory_open(input, vm->out->path, vm->ctx, &vm->memory));
	vm->layout = vm->memory->layout;
	vm->swap = tc_layout_swap(&vm->layout);
	release = tc_memory_info(vm->memory, "OSRELEASE");
	if (!release)
		return tc_error_hint(
			tc_error_new(
				TC_EFORMAT,
				"the core has no VMCOREINFO: it is a program's, or was taken without that"),
			"QEMU adds it if it has -device vmcoreinfo, and the guest has loaded qemu_fw_cfg");
	if (vm->out->options->kallsyms)
		return tc_error_new(TC_EUSAGE,
				    "a crash core has its own symbols, or else takes a vmlinux");
	if (vmlinux) {
		TC_TRY(tc_vmcore_read_vmlinux(vm, vmlinux));
	} else {
		TC_TRY(tc_error_hint(tc_vmcore_read_kallsyms(vm), VMLINUX_HINT));
		TC_TRY(tc_error_hint(read_btf(vm), VMLINUX_HINT));
	}
	if (vm->types->btf)
		TC_TRY(tc_enumerators_of_btf(vm->types->btf, &vm->enumerators));
	return tc_buf_error(&vm->out->kallsyms);
}

/* In the kernel's table of clocks, each one's name follows its function. */
static const char *clock_of(struct recovery *r, uint64_t ring)
{
	struct tc_vmcore *vm = &r->vm;
	uint64_t function = tc_vmcore_get(vm, ring, "trace_buffer.clock");
	uint64_t step = vm->layout.long_size;

	for (uint64_t at = r->clocks; at < r->clocks + MAX_CLOCK_WORDS * step; at += step) {
		if (function && tc_vmcore_pointer(vm, at) == function)
			return tc_vmcore_text(vm, tc_vmcore_pointer(vm, at + step));
	}
	tc_vmcore_fail(vm, "it is none that the kernel has");
	return "";
}

static bool has_ring(const struct recovery *r, const char *name)
{
	for (size_t i = 0; i < r->nr_rings; i++) {
		if (tc_streq(r->rings[i].name, name))
			return true;
	}
	return false;
}

static struct tc_error *add_ring(struct recovery *r, const char *name, uint64_t address,
				 bool was_dumped)
{
	struct tc_vmcore *vm = &r->vm;
	bool is_taken = has_ring(r, name);
	struct tc_dead_ring *ring = TC_PUSH(r->rings, r->nr_rings);
	uint64_t order = 0;
	const char *clock;

	TC_TRY_ALLOC(ring);
	/* No real instance has a slash in its name. */
	ring->name = is_taken ? tc_format("%s/%zu", name, r->nr_rings) : strdup(name);
	ring->title = r->nr_rings > 1 ? tc_format("the instance %s", name) :
					strdup("the top buffer");
	TC_TRY_ALLOC(ring->name && ring->title);
	if (tc_vmcore_has(vm, "trace_buffer.subbuf_order"))
		order = tc_vmcore_get(vm, address, "trace_buffer.subbuf_order");
	if (order > MAX_SUBBUF_ORDER || !address)
		tc_vmcore_fail(vm, "%#" PRIx64 " is no ring buffer", address);
	if (tc_vmcore_missed(vm, "%s: all events", ring->title))
		address = order = 0;
	ring->address = address;
	ring->was_dumped = was_dumped;
	ring->page_size = TC_MIN(vm->layout.page_size << order, TC_MAX_PAGE_SIZE);
	clock = address ? clock_of(r, address) : "local";
	ring->clock = strdup(tc_vmcore_missed(vm, "%s: the clock", ring->title) ? "local" : clock);
	TC_TRY_ALLOC(ring->clock);
	return NULL;
}

static struct tc_error *add_instance(struct recovery *r, uint64_t array, const char *name)
{
	struct tc_vmcore *vm = &r->vm;
	TC_AUTO_FREE char *snapshot = tc_format("%s%ssnapshot", name, *name ? "." : "");
	const char *spare = tc_vmcore_has(vm, "trace_array.max_buffer") ?
				    "trace_array.max_buffer.buffer" :
				    "trace_array.snapshot_buffer.buffer";

	TC_TRY_ALLOC(snapshot);
	TC_TRY(add_ring(r, name, tc_vmcore_get(vm, array, "trace_array.array_buffer.buffer"),
			r->was_dumped));
	if (!tc_vmcore_has(vm, spare) ||
	    !tc_vmcore_get(vm, array, "trace_array.allocated_snapshot")) {
		tc_vmcore_passed_over(vm);
		return NULL;
	}
	return add_ring(r, snapshot, tc_vmcore_get(vm, array, spare), false);
}

static struct tc_error *find_rings(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;
	TC_AUTO_OBJECTS arrays = { 0 };
	uint64_t top;

	r->clocks = tc_vmcore_symbol(vm, "trace_clocks");
	tc_vmcore_passed_over(vm);
	top = tc_vmcore_symbol(vm, "global_trace");
	TC_TRY(add_instance(r, top, ""));
	arrays =
		tc_vmcore_list(vm, tc_vmcore_symbol(vm, "ftrace_trace_arrays"), "trace_array.list");
	tc_vmcore_missed(vm, "some instances");
	for (size_t i = arrays.count; i-- && r->nr_rings < TC_MAX_BUFFERS - 2;) {
		TC_AUTO_FREE char *name = NULL;

		if (arrays.items[i] == top)
			continue;
		name = strdup(tc_vmcore_get_text(vm, arrays.items[i], "trace_array.name"));
		TC_TRY_ALLOC(name);
		tc_vmcore_missed(vm, "an instance's name");
		TC_TRY(add_instance(r, arrays.items[i], name));
	}
	return NULL;
}

static struct tc_error *start_file(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;
	uint64_t nr_cpus = tc_vmcore_get(vm, r->rings->address, "trace_buffer.cpus");
	struct tc_layout layout = vm->layout;
	char parts[3][80];
	uint64_t names;

	if (tc_vmcore_passed_over(vm) || !nr_cpus || nr_cpus > TC_MAX_CPUS)
		nr_cpus = tc_vmcore_number(vm, tc_vmcore_symbol(vm, "nr_cpu_ids"), 4);
	if (!nr_cpus || nr_cpus > TC_MAX_CPUS)
		return tc_error_hint(
			tc_error_new(TC_ECORRUPT, "the kernel's symbols lead to no ring buffer: %s",
				     vm->missing.count ? vm->missing.items[0] : "they are damaged"),
			VMLINUX_HINT);
	layout.page_size = r->rings->page_size;
	TC_TRY(tc_output_start(vm->out, layout, 0, nr_cpus, r->rings->clock));
	names = tc_vmcore_symbol(vm, "init_uts_ns");
	for (size_t i = 0; i < TC_ARRAY_SIZE(parts); i++) {
		static const char *const paths[] = { "uts_namespace.name.nodename",
						     "uts_namespace.name.release",
						     "uts_namespace.name.machine" };

		snprintf(parts[i], sizeof(parts[i]), "%s",
			 tc_vmcore_get_chars(vm, names, paths[i]));
	}
	if (tc_vmcore_missed(vm, "the machine's name"))
		return NULL;
	return tc_output_set_uname(vm->out, parts[0], parts[1], parts[2]);
}

static struct tc_error *copy_rings(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;
	struct tc_meta *meta = vm->out->meta;
	TC_AUTO_BUF stats = { 0 };

	for (struct tc_dead_ring *ring = r->rings; ring < r->rings + r->nr_rings; ring++) {
		if (!ring->address)
			continue;
		if (*ring->name) {
			ring->buffer = meta->nr_buffers;
			TC_TRY(tc_meta_add_buffer(meta, ring->name, ring->clock, ring->page_size,
						  meta->nr_cpus));
			stats.len = 0;
			tc_buf_printf(&stats, "\nBuffer: %s\n\n", ring->name);
			TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_CPUSTAT,
						       tc_buf_str(&stats)));
		}
		for (uint32_t cpu = 0; cpu < meta->nr_cpus && !vm->err; cpu++) {
			stats.len = 0;
			tc_vmcore_copy_ring(vm, ring, cpu, &stats);
			TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_CPUSTAT,
						       tc_buf_str(&stats)));
		}
		TC_TRY(tc_output_progress(vm->out, 2.0 * (double)(ring - r->rings + 1) /
							   (double)r->nr_rings));
	}
	return tc_error_first(TC_TAKE(vm->err), tc_buf_error(&stats));
}

/* Returns the CPU that panicked, or 0. */
static uint32_t tell_of_end(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;
	uint64_t cpu = tc_vmcore_number(vm, tc_vmcore_symbol(vm, "panic_cpu"), 4);
	bool known = !tc_vmcore_passed_over(vm) && cpu < vm->out->meta->nr_cpus;
	const char *cause = r->log.panic ? r->log.panic->text + strlen(TC_PANIC_PREFIX) : NULL;

	if (known)
		tc_vmcore_notice(vm, "the kernel panicked on CPU %u%s%s", (uint32_t)cpu,
				 cause ? ": " : "", cause ? cause : "");
	else if (cause)
		tc_vmcore_notice(vm, "the kernel panicked: %s", cause);
	tc_vmcore_tell_running_tasks(vm);
	if (!vm->out->result->events && !vm->nr_missing)
		tc_vmcore_notice(
			vm,
			"tracing was off, so there is only the kernel's log; to trace from boot, "
			"give the kernel trace_event=sched,irq trace_buf_size=4M");
	return known ? cpu : 0;
}

static struct tc_error *finish_file(struct tc_vmcore *vm)
{
	struct tc_meta *meta = vm->out->meta;
	struct tc_error *damage = NULL;
	uint32_t size;

	if (vm->wants_btf && vm->types->btf) {
		const void *bytes = btf__raw_data(vm->types->btf, &size);

		TC_TRY_ALLOC(bytes);
		TC_TRY(tc_meta_set_part(meta, TC_PART_BTF, bytes, size));
	}
	if (vm->nr_missing > vm->missing.count) {
		TC_AUTO_FREE char *more =
			tc_format("%zu more things", vm->nr_missing - vm->missing.count);

		TC_TRY_ALLOC(more && tc_strings_add(&vm->missing, more));
	}
	for (size_t i = 0; i < vm->missing.count; i++) {
		TC_AUTO_FREE char *line =
			tc_format("missing from the core: %s", vm->missing.items[i]);

		TC_TRY_ALLOC(line);
		TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_INCOMPLETE, line));
	}
	/* The kdump kernel has little memory, and the writer is about to need some. */
	tc_enumerators_free(TC_TAKE(vm->enumerators));
	tc_structs_free(TC_TAKE(vm->types));
	tc_memory_close(TC_TAKE(vm->memory));
	TC_TRY(tc_error_first(TC_TAKE(vm->err), tc_output_finish(vm->out)));
	if (vm->nr_missing)
		damage = tc_error_new(TC_EDAMAGED, "the core is damaged or filtered, and lacks:");
	for (size_t i = 0; i < vm->missing.count; i++)
		damage = tc_error_hint(damage, "  %s", vm->missing.items[i]);
	return damage;
}

/* Whether the kernel was set to print its rings as it died, which consumes them. */
static bool was_dumped(struct recovery *r)
{
	struct tc_vmcore *vm = &r->vm;
	uint64_t setting = tc_vmcore_number(vm, tc_vmcore_symbol(vm, "ftrace_dump_on_oops"), 1);

	/* It was a number before it became a text. */
	return !tc_vmcore_passed_over(vm) && setting && setting != '0';
}

struct tc_error *tc_import_vmcore(const struct tc_input *input, struct tc_output *out)
{
	__attribute__((cleanup(release))) struct recovery r = {
		.vm = { .out = out, .ctx = out->options->writer.ctx },
	};
	struct tc_vmcore *vm = &r.vm;

	out->result->kind = "a crash core";
	TC_TRY(open_kernel(vm, input));
	tc_vmcore_read_log(vm, &r.log);
	r.was_dumped = was_dumped(&r);
	TC_TRY(find_rings(&r));
	TC_TRY(start_file(&r));
	tc_vmcore_find_events(vm);
	TC_TRY(copy_rings(&r));
	TC_TRY(tc_vmcore_write_log(vm, &r.log, r.rings->clock, tell_of_end(&r)));
	tc_vmcore_read_printk_formats(vm);
	tc_vmcore_read_task_names(vm);
	tc_vmcore_read_modules(vm);
	TC_TRY(TC_TAKE(vm->err));
	return finish_file(vm);
}
