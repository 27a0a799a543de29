/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Symbols and layouts from the kernel's own file, for a core that lacks them. */
#include "import/vmcore/vmcore.h"

#if TC_HAVE_ELF

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/program.h"

/* The sources whose types are needed. Reading those of all would take minutes. */
static const char *const sources[] = {
	"kernel/trace/trace", "kernel/trace/ring_buffer.c", "kernel/printk/printk", "kernel/module",
	"kernel/sched/",      "kernel/time/jiffies.c",
};

struct dwarf_types {
	struct tc_structs base;
	Dwarf *dwarf;
	Dwarf_Die *dies; /* structs and enumerations */
	size_t nr_dies;
};

static bool is_named(Dwarf_Die *die, const char *name)
{
	return dwarf_diename(die) && tc_streq(dwarf_diename(die), name);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool next_struct(struct tc_structs *base, const char *name, size_t *index,
			struct tc_member *out)
{
	const struct dwarf_types *types = (const struct dwarf_types *)base;

	while (*index < types->nr_dies) {
		Dwarf_Die *die = &types->dies[(*index)++];

		if (dwarf_tag(die) == DW_TAG_structure_type && is_named(die, name)) {
			*out = (struct tc_member){ .size = number_of(die, DW_AT_byte_size),
						   .type = dwarf_dieoffset(die) };
			return true;
		}
	}
	return false;
}

static uint64_t bit_offset_of(const struct dwarf_types *types, Dwarf_Die *member)
{
	uint64_t start = 8 * number_of(member, DW_AT_data_member_location);
	uint64_t from_top = number_of(member, DW_AT_bit_offset);

	if (!dwarf_hasattr(member, DW_AT_bit_offset))
		return start + number_of(member, DW_AT_data_bit_offset);
	/* Before DWARF 5, a bit field's place counts from the highest bit of its word. */
	if (elf_getident(dwarf_getelf(types->dwarf), NULL)[EI_DATA] == ELFDATA2MSB)
		return start + from_top;
	return start + 8 * number_of(member, DW_AT_byte_size) - from_top -
	       number_of(member, DW_AT_bit_size);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static bool search(const struct dwarf_types *types, Dwarf_Off offset, const char *name, int depth,
		   struct tc_member *out)
{
	Dwarf_Die outer, member, type;
	Dwarf_Attribute attribute;

	if (depth > TC_MAX_TYPE_DEPTH || !dwarf_offdie(types->dwarf, offset, &outer) ||
	    dwarf_peel_type(&outer, &outer) || dwarf_child(&outer, &member))
		return false;
	do {
		Dwarf_Word size = 0;

		if (!dwarf_formref_die(dwarf_attr(&member, DW_AT_type, &attribute), &type))
			continue;
		if (is_named(&member, name)) {
			dwarf_aggregate_size(&type, &size);
			*out = (struct tc_member){ 0, size, number_of(&member, DW_AT_bit_size),
						   dwarf_dieoffset(&type) };
		} else if (dwarf_diename(&member) ||
			   !search(types, dwarf_dieoffset(&type), name, depth + 1, out)) {
			continue;
		}
		out->bit_offset += bit_offset_of(types, &member);
		return true;
	} while (dwarf_siblingof(&member, &member) == 0);
	return false;
}

static bool find_member(struct tc_structs *base, uint64_t type, const char *name,
			struct tc_member *out)
{
	return search((const struct dwarf_types *)base, type, name, 0, out);
}

static bool find_enumerator(struct tc_structs *base, const char *name, uint64_t *out)
{
	const struct dwarf_types *types = (const struct dwarf_types *)base;

	for (Dwarf_Die *die = types->dies, item; die < types->dies + types->nr_dies; die++) {
		if (dwarf_tag(die) != DW_TAG_enumeration_type || dwarf_child(die, &item))
			continue;
		do {
			if (is_named(&item, name)) {
				*out = number_of(&item, DW_AT_const_value);
				return true;
			}
		} while (dwarf_siblingof(&item, &item) == 0);
	}
	return false;
}

static void free_types(struct tc_structs *base)
{
	free(((struct dwarf_types *)base)->dies);
	free(base);
}

static struct tc_error *index_unit(struct dwarf_types *types, Dwarf_Die *unit)
{
	const char *name = dwarf_diename(unit);
	bool wanted = false;
	Dwarf_Die die;

	for (size_t i = 0; name && i < TC_ARRAY_SIZE(sources); i++)
		wanted |= strstr(name, sources[i]) != NULL;
	if (!wanted || dwarf_child(unit, &die))
		return NULL;
	do {
		int tag = dwarf_tag(&die);

		if ((tag != DW_TAG_structure_type && tag != DW_TAG_enumeration_type) ||
		    dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		TC_TRY_ALLOC(TC_PUSH(types->dies, types->nr_dies));
		types->dies[types->nr_dies - 1] = die;
	} while (dwarf_siblingof(&die, &die) == 0);
	return NULL;
}

static struct tc_error *read_types(struct tc_vmcore *vm, const struct tc_program *program)
{
	Dwarf *dwarf = tc_binary_dwarf(program->binary);
	struct dwarf_types *types;
	Dwarf_CU *unit = NULL;
	Elf_Data *data;
	GElf_Shdr btf;
	Dwarf_Die die;

	if (!dwarf && tc_program_section(program, ".BTF", &btf) &&
	    (data = elf_getdata_rawchunk(program->elf, (int64_t)btf.sh_offset, btf.sh_size,
					 ELF_T_BYTE)))
		return tc_structs_of_btf(data->d_buf, data->d_size, &vm->types);
	if (!dwarf)
		return tc_error_new(TC_EUNSUPPORTED, "%s has neither DWARF nor BTF",
				    tc_binary_path(program->binary));
	types = calloc(1, sizeof(*types));
	TC_TRY_ALLOC(types);
	*types = (struct dwarf_types){
		{ next_struct, find_member, find_enumerator, .free = free_types }, .dwarf = dwarf
	};
	vm->types = &types->base;
	while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		TC_TRY(tc_context_check(vm->ctx));
		TC_TRY(index_unit(types, &die));
	}
	return NULL;
}

static void add_symbols(struct tc_vmcore *vm, const struct tc_program *program,
			const GElf_Shdr *table)
{
	Elf_Data *data = elf_getdata(gelf_offscn(program->elf, table->sh_offset), NULL);
	uint64_t shift, base = 0;
	GElf_Sym symbol;

	tc_memory_info_address(vm->memory, "KERNELOFFSET", &shift);
	tc_program_variable(program, (struct tc_blob){ "_stext", 6 }, &base);
	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(program->elf, table->sh_link, symbol.st_name);
		bool is_data = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT;
		bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

		if (!name || !*name || *name == '$' || *name == '.' || symbol.st_shndx == SHN_ABS ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;
		/* Per-CPU variables may count from 0, and then do not move with the kernel. */
		tc_vmcore_add_symbol(vm, symbol.st_value + (symbol.st_value < base / 2 ? 0 : shift),
				     "TtDd"[2 * is_data + is_local], name, NULL);
	}
}

struct tc_error *tc_vmcore_read_vmlinux(struct tc_vmcore *vm, const char *path)
{
	TC_AUTO_FREE char *wanted = tc_memory_info(vm->memory, "BUILD-ID");
	TC_AUTO_PROGRAM program = { 0 };
	struct tc_build_id_text id;
	GElf_Shdr table;

	TC_TRY(tc_program_open(path, &program));
	id = tc_build_id_text(tc_binary_build_id(program.binary));
	if (wanted && !tc_starts_with(wanted, id.text))
		return tc_error_new(TC_EUSAGE,
				    "%s is of another kernel: its build id is %s, not %s", path,
				    id.text, wanted);
	if (!tc_program_section(&program, ".symtab", &table))
		return tc_error_new(TC_EUNSUPPORTED, "%s has no symbols", path);
	add_symbols(vm, &program, &table);
	TC_TRY(read_types(vm, &program));
	vm->vmlinux = TC_TAKE(program.binary);
	return NULL;
}

#else

struct tc_error *tc_vmcore_read_vmlinux(struct tc_vmcore *vm, const char *path)
{
	return tc_binary_open(NULL, path, &vm->vmlinux);
}

#endif
