/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A dead kernel's symbols, from the compressed tables that VMCOREINFO points to. */
#include <ctype.h>
#include <inttypes.h>

#include "import/vmcore/vmcore.h"

#define NR_TOKENS 256
#define MAX_TOKEN 64
#define MAX_SYMBOLS (8U << 20)
#define MAX_NAME 1024U
#define MAX_SYMBOL_TEXT (256U << 20)

/* What an entry of kallsyms_offsets counts from has changed over the years. */
enum base { FROM_BASE, FROM_BASE_IF_NEGATIVE, FROM_ITSELF, NR_BASES };

struct kallsyms {
	char tokens[NR_TOKENS][MAX_TOKEN];
	uint64_t names, offsets, base;
	uint32_t count;
};

void tc_vmcore_add_symbol(struct tc_vmcore *vm, uint64_t address, char type, const char *name,
			  const char *module)
{
	struct tc_buf *text = &vm->out->kallsyms;

	if (text->len > MAX_SYMBOL_TEXT)
		tc_vmcore_fail(vm, "the symbols pass the limit of %u MiB", MAX_SYMBOL_TEXT >> 20);
	if (*vm->fault || !*name || strpbrk(name, " \t\n"))
		return;
	tc_buf_printf(text, "%0*" PRIx64 " %c %s", 2 * vm->layout.long_size, address,
		      isgraph((unsigned char)type) ? type : '?', name);
	if (module)
		tc_buf_printf(text, "\t[%s]", module);
	tc_buf_putc(text, '\n');
}

uint64_t tc_vmcore_symbol(struct tc_vmcore *vm, const char *name)
{
	const struct tc_buf *text = &vm->out->kallsyms;
	size_t before = 2 * (size_t)vm->layout.long_size + 2, length;
	uint64_t address = 0;
	char wanted[80];

	length = snprintf(wanted, sizeof(wanted), " %s\n", name);
	for (const char *at = text->data;
	     at && (at = memmem(at, text->data + text->len - at, wanted, length)); at += length) {
		bool is_global = isupper((unsigned char)at[-1]);

		if (!address || is_global)
			address = strtoull(at - before, NULL, 16);
		if (is_global)
			break;
	}
	if (!address)
		tc_vmcore_fail(vm, "the kernel has no symbol %s", name);
	return address;
}

uint64_t tc_vmcore_per_cpu(struct tc_vmcore *vm, uint64_t variable, uint32_t cpu)
{
	if (!vm->cpu_offsets && !*vm->fault) {
		vm->cpu_offsets = tc_vmcore_symbol(vm, "__per_cpu_offset");
		/* A kernel for one CPU has no copies. */
		if (tc_vmcore_passed_over(vm))
			vm->cpu_offsets = UINT64_MAX;
	}
	if (vm->cpu_offsets != UINT64_MAX)
		variable += tc_vmcore_pointer(vm, vm->cpu_offsets +
							  (uint64_t)cpu * vm->layout.long_size);
	return variable & UINT64_MAX >> (64 - 8 * vm->layout.long_size);
}

static uint64_t table_address(struct tc_vmcore *vm, const char *key)
{
	uint64_t address;

	if (!tc_memory_info_address(vm->memory, key, &address))
		tc_vmcore_fail(vm, "VMCOREINFO has no %s", key);
	return address;
}

static void find_tables(struct tc_vmcore *vm, struct kallsyms *k)
{
	uint64_t tokens = table_address(vm, "SYMBOL(kallsyms_token_table)");
	uint64_t index = table_address(vm, "SYMBOL(kallsyms_token_index)"), base;

	k->names = table_address(vm, "SYMBOL(kallsyms_names)");
	k->offsets = table_address(vm, "SYMBOL(kallsyms_offsets)");
	k->count = tc_vmcore_number(vm, table_address(vm, "SYMBOL(kallsyms_num_syms)"), 4);
	if (k->count > MAX_SYMBOLS)
		tc_vmcore_fail(vm, "it claims %u symbols", k->count);
	if (tc_memory_info_address(vm->memory, "SYMBOL(kallsyms_relative_base)", &base))
		k->base = tc_vmcore_pointer(vm, base);
	for (uint64_t i = 0; i < NR_TOKENS; i++)
		snprintf(k->tokens[i], MAX_TOKEN, "%s",
			 tc_vmcore_text(vm, tokens + tc_vmcore_number(vm, index + 2 * i, 2)));
}

/* A name is a count of one or two bytes, and as many tokens. Its first letter is its type. */
static void next_name(struct tc_vmcore *vm, const struct kallsyms *k, uint64_t *at,
		      struct tc_buf *name)
{
	size_t count = tc_vmcore_number(vm, (*at)++, 1);
	uint8_t tokens[MAX_NAME];

	if (count & 0x80)
		count = (count & 0x7f) | tc_vmcore_number(vm, (*at)++, 1) << 7;
	if (!count || count > MAX_NAME)
		tc_vmcore_fail(vm, "the name at %#" PRIx64 " has an impossible length", *at);
	name->len = 0;
	if (*vm->fault || !tc_vmcore_read(vm, *at, tokens, count))
		return;
	for (size_t i = 0; i < count; i++)
		tc_buf_puts(name, k->tokens[tokens[i]]);
	*at += count;
}

static uint64_t address_of(struct tc_vmcore *vm, const struct kallsyms *k, enum base base,
			   uint32_t index)
{
	uint64_t entry = k->offsets + 4 * (uint64_t)index;
	int32_t offset = (int32_t)tc_vmcore_number(vm, entry, 4);

	if (base == FROM_ITSELF)
		return entry + offset;
	if (base == FROM_BASE)
		return k->base + (uint32_t)offset;
	return offset < 0 ? k->base - 1 - offset : (uint64_t)offset;
}

/* VMCOREINFO has the address of _stext, and so tells which it is. */
static enum base find_base(struct tc_vmcore *vm, const struct kallsyms *k, struct tc_buf *name)
{
	uint64_t known = table_address(vm, "SYMBOL(_stext)"), at = k->names;

	for (uint32_t i = 0; i < k->count && !*vm->fault; i++) {
		next_name(vm, k, &at, name);
		if (!name->len || !tc_streq(tc_buf_str(name) + 1, "_stext"))
			continue;
		for (enum base base = 0; base < NR_BASES; base++) {
			if (address_of(vm, k, base, i) == known)
				return base;
		}
		break;
	}
	tc_vmcore_fail(vm, "they do not agree with VMCOREINFO on where _stext is");
	return FROM_BASE;
}

struct tc_error *tc_vmcore_read_kallsyms(struct tc_vmcore *vm)
{
	TC_AUTO_FREE struct kallsyms *k = calloc(1, sizeof(*k));
	TC_AUTO_BUF name = { 0 };
	uint64_t address, before = 0;
	uint32_t unsorted = 0;
	enum base base;

	TC_TRY_ALLOC(k);
	find_tables(vm, k);
	base = find_base(vm, k, &name);
	if (*vm->fault)
		return tc_error_new(TC_ECORRUPT, "cannot read the kernel's symbols: %s", vm->fault);
	for (uint32_t i = 0; i < k->count && !*vm->fault; i++) {
		if (i % 4096 == 0)
			TC_TRY(tc_context_check(vm->ctx));
		next_name(vm, k, &k->names, &name);
		address = address_of(vm, k, base, i);
		/* The table is sorted, which shows damage. */
		unsorted += address < before;
		if (name.len && address >= before)
			tc_vmcore_add_symbol(vm, address, *name.data, tc_buf_str(&name) + 1, NULL);
		before = address;
	}
	if (unsorted)
		tc_vmcore_fail(vm, "%u are out of order", unsorted);
	tc_vmcore_missed(vm, "some of the kernel's symbols");
	return tc_buf_error(&name);
}

static void read_module(struct tc_vmcore *vm, uint64_t module, const char *name)
{
	bool wide = vm->layout.long_size == 8;
	uint64_t tables = tc_vmcore_get(vm, module, "module.kallsyms");
	uint64_t symbols = tc_vmcore_get(vm, tables, "mod_kallsyms.symtab");
	uint64_t count = tc_vmcore_get(vm, tables, "mod_kallsyms.num_symtab");
	uint64_t names = tc_vmcore_get(vm, tables, "mod_kallsyms.strtab");
	uint64_t types = tc_vmcore_get(vm, tables, "mod_kallsyms.typetab");
	uint64_t size = tc_vmcore_size(vm, wide ? "elf64_sym" : "elf32_sym");

	if (count > MAX_SYMBOLS)
		tc_vmcore_fail(vm, "it claims %" PRIu64, count);
	for (uint64_t i = 1; i < count && !*vm->fault; i++) {
		uint64_t symbol = symbols + i * size;
		uint64_t address = tc_vmcore_get(
			vm, symbol, wide ? "elf64_sym.st_value" : "elf32_sym.st_value");
		uint64_t offset =
			tc_vmcore_get(vm, symbol, wide ? "elf64_sym.st_name" : "elf32_sym.st_name");
		char type = (char)tc_vmcore_number(vm, types + i, 1);
		const char *text = tc_vmcore_text(vm, names + offset);

		/* The assembler's own labels name nothing. */
		if (*text != '$' && !tc_starts_with(text, ".L"))
			tc_vmcore_add_symbol(vm, address, type, text, name);
	}
}

void tc_vmcore_read_modules(struct tc_vmcore *vm)
{
	TC_AUTO_OBJECTS modules = { 0 };

	if (!tc_vmcore_has(vm, "module.kallsyms"))
		return;
	modules = tc_vmcore_list(vm, tc_vmcore_symbol(vm, "modules"), "module.list");
	tc_vmcore_missed(vm, "some modules' symbols");
	for (size_t i = 0; i < modules.count && tc_vmcore_check(vm, tc_context_check(vm->ctx));
	     i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s",
			 tc_vmcore_get_chars(vm, modules.items[i], "module.name"));
		name[strcspn(name, "\n")] = 0;
		read_module(vm, modules.items[i], name);
		tc_vmcore_missed(vm, "symbols of the module %s", name);
	}
}
