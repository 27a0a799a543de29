/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions of a binary. */
#include "base/buf.h"
#include "symbols/binary-private.h"

#define VERSION_HIDDEN 0x8000
#define PLT_ENTRY_SIZE 16
/* How far back to look for a function that holds smaller ones. */
#define MAX_NESTED 16
#define MAX_NAME (64U << 10)

struct table {
	Elf *elf;
	Elf_Data *entries;
	size_t strings;
};

static bool open_table(Elf *elf, Elf_Scn *section, struct table *out)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return false;
	*out = (struct table){ elf, elf_getdata(section, NULL), header.sh_link };
	return out->entries;
}

static const char *name_of(const struct table *table, const GElf_Sym *entry)
{
	const char *name = elf_strptr(table->elf, table->strings, entry->st_name);

	return name && *name && strnlen(name, MAX_NAME) < MAX_NAME ? name : NULL;
}

static void add(struct tc_binary *binary, struct tc_binary_symbol symbol)
{
	struct tc_binary_symbol *slot = symbol.name ? TC_PUSH(binary->symbols, binary->nr_symbols) :
						      NULL;

	if (slot)
		*slot = symbol;
}

static void add_entry(struct tc_binary *binary, const struct table *table, const GElf_Sym *entry,
		      bool hidden, uint64_t address_mask)
{
	unsigned int type = GELF_ST_TYPE(entry->st_info);
	const char *name, *version;
	GElf_Shdr home;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx == SHN_UNDEF ||
	    !gelf_getshdr(elf_getscn(table->elf, entry->st_shndx), &home) ||
	    entry->st_value - home.sh_addr >= home.sh_size)
		return;
	name = name_of(table, entry);
	/* Assembly code has labels without a type. "$x" and ".L1" are the assembler's own. */
	if (!name ||
	    (type == STT_NOTYPE && (!(home.sh_flags & SHF_EXECINSTR) || strchr("$.", *name))))
		return;
	version = strchr(name, '@');
	add(binary,
	    (struct tc_binary_symbol){
		    .address = entry->st_value & address_mask,
		    .size = entry->st_size ? entry->st_size :
					     home.sh_addr + home.sh_size - entry->st_value,
		    .name = version ? tc_intern(&binary->names, name, version - name) : name,
		    .binding = GELF_ST_BIND(entry->st_info),
		    .is_indirect = type == STT_GNU_IFUNC,
		    .is_superseded = hidden || (version && version[1] != '@'),
		    .is_label = !entry->st_size,
	    });
}

static Elf_Scn *section_of_type(Elf *elf, uint32_t type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	}
	return section;
}

static bool add_table(struct tc_binary *binary, Elf *elf, uint32_t type, unsigned int machine)
{
	Elf_Data *versions =
		type == SHT_DYNSYM ? elf_getdata(section_of_type(elf, SHT_GNU_versym), NULL) : NULL;
	struct table table;
	GElf_Sym entry;

	if (!open_table(elf, section_of_type(elf, type), &table))
		return false;
	for (int i = 0; gelf_getsym(table.entries, i, &entry); i++) {
		GElf_Versym version = 0;

		if (versions)
			gelf_getversym(versions, i, &version);
		/* On Arm the lowest bit marks Thumb code. */
		add_entry(binary, &table, &entry, version & VERSION_HIDDEN,
			  machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX);
	}
	return true;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* The stubs end their section, and are in the order of the slots that they jump through. */
static void add_plt(struct tc_binary *binary)
{
	size_t word = gelf_getclass(binary->elf) == ELFCLASS64 ? 8 : 4;
	uint64_t first_slot = UINT64_MAX, count = 0, lead;
	TC_AUTO_BUF text = { 0 };
	GElf_Shdr header, plt;
	Elf_Scn *section = tc_binary_section(binary, word == 8 ? ".rela.plt" : ".rel.plt", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	struct table table;
	GElf_Rela slot;

	if (!data || !open_table(binary->elf, elf_getscn(binary->elf, header.sh_link), &table) ||
	    !(tc_binary_section(binary, ".plt.sec", &plt) ||
	      tc_binary_section(binary, ".plt", &plt)))
		return;
	for (; get_relocation(data, (int)count, &slot); count++)
		first_slot = TC_MIN(first_slot, slot.r_offset);
	lead = plt.sh_size - count * PLT_ENTRY_SIZE;
	if (lead != 0 && lead != 16 && lead != 32)
		return;
	for (int i = 0; get_relocation(data, i, &slot); i++) {
		uint64_t index = (slot.r_offset - first_slot) / word;
		GElf_Sym entry;
		const char *name =
			gelf_getsym(table.entries, (int)GELF_R_SYM(slot.r_info), &entry) ?
				name_of(&table, &entry) :
				NULL;

		if (!name || index >= count)
			continue;
		text.len = 0;
		tc_buf_printf(&text, "%s@plt", name);
		if (!text.failed)
			add(binary,
			    (struct tc_binary_symbol){
				    plt.sh_addr + lead + index * PLT_ENTRY_SIZE, PLT_ENTRY_SIZE,
				    tc_intern(&binary->names, text.data, text.len),
				    .is_plt = true });
	}
}

/* Lower is better. The order is perf's, so that both tools give a function the same name. */
static uint64_t rank(const struct tc_binary_symbol *symbol)
{
	uint64_t binding = symbol->binding == STB_WEAK ? 2 : symbol->binding != STB_GLOBAL;

	return (uint64_t)symbol->is_label << 62 | binding << 60 |
	       (uint64_t)strspn(symbol->name, "_") << 32 | (MAX_NAME + 8 - strlen(symbol->name));
}

static int by_address(const void *left, const void *right)
{
	const struct tc_binary_symbol *a = left, *b = right;
	int order;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (rank(a) != rank(b))
		return rank(a) < rank(b) ? -1 : 1;
	order = strcmp(a->name, b->name);
	return order ? order : a->is_superseded - b->is_superseded;
}

static void tidy(struct tc_binary *binary)
{
	struct tc_binary_symbol *all = binary->symbols;
	uint64_t next = UINT64_MAX, covered = 0;
	size_t kept = 0;

	if (!all)
		return;
	qsort(all, binary->nr_symbols, sizeof(*all), by_address);
	for (size_t i = 0; i < binary->nr_symbols; i++) {
		bool alias = kept && all[kept - 1].address == all[i].address;

		if (alias ? tc_streq(all[kept - 1].name, all[i].name) :
			    all[i].is_label && all[i].address < covered)
			continue;
		if (!all[i].is_label)
			covered = TC_MAX(covered, all[i].address + all[i].size);
		all[kept++] = all[i];
	}
	binary->nr_symbols = kept;
	while (kept--) {
		if (all[kept].is_label)
			all[kept].size = TC_MIN(all[kept].size, next - all[kept].address);
		if (kept && all[kept - 1].address != all[kept].address)
			next = all[kept].address;
	}
}

static void load(struct tc_binary *binary)
{
	GElf_Ehdr header;

	binary->has_symbols = true;
	if (tc_binary_changed(binary) || !gelf_getehdr(binary->elf, &header))
		return;
	if (!add_table(binary, binary->elf, SHT_SYMTAB, header.e_machine) &&
	    tc_binary_debug_file(binary))
		add_table(binary, binary->debug->elf, SHT_SYMTAB, header.e_machine);
	add_table(binary, binary->elf, SHT_DYNSYM, header.e_machine);
	if (header.e_machine == EM_X86_64 || header.e_machine == EM_386 ||
	    header.e_machine == EM_AARCH64 || header.e_machine == EM_RISCV)
		add_plt(binary);
	tidy(binary);
}

const struct tc_binary_symbol *tc_binary_symbols(struct tc_binary *binary, size_t *count)
{
	if (!binary->has_symbols)
		load(binary);
	*count = binary->nr_symbols;
	return binary->symbols;
}

/* How many start below `address`, or also at it. */
static size_t count_before(const struct tc_binary_symbol *all, size_t high, uint64_t address,
			   bool or_at)
{
	size_t low = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].address < address || (or_at && all[middle].address == address))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct tc_binary_symbol *tc_binary_symbol_at(struct tc_binary *binary, uint64_t address)
{
	size_t count;
	const struct tc_binary_symbol *all = tc_binary_symbols(binary, &count);

	count = count_before(all, count, address, true);
	for (int tries = 0; count && tries < MAX_NESTED; tries++) {
		count = count_before(all, count, all[count - 1].address, false);
		if (address - all[count].address < all[count].size)
			return &all[count];
	}
	return NULL;
}
