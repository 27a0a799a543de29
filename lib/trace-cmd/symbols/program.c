/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/program.h"

#include "symbols/binary-private.h"

struct tc_error *tc_program_open(const char *path, struct tc_program *out)
{
	struct tc_error *err;
	GElf_Ehdr header;

	*out = (struct tc_program){ 0 };
	err = tc_binary_open(NULL, path, &out->binary);
	if (err && err->code == TC_EFORMAT)
		err->code = TC_EUSAGE;
	TC_TRY(err);
	out->elf = tc_binary_elf(out->binary);
	if (!gelf_getehdr(out->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return tc_error_new(TC_EUSAGE, "%s: not an ELF program or library", path);
	out->machine = header.e_machine;
	return NULL;
}

void tc_program_close(struct tc_program *program)
{
	tc_binary_close(TC_TAKE(program->binary));
}

bool tc_program_offset(const struct tc_program *program, uint64_t address, unsigned int flags,
		       uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			/* The linker gives address 0 to what it has thrown away. */
			return address;
		}
	}
	return false;
}

bool tc_program_section(const struct tc_program *program, const char *name, GElf_Shdr *out)
{
	return tc_binary_section(program->binary, name, out);
}

/* False if two of that name are in different places. */
static bool search_table(struct tc_binary *binary, const char *table, struct tc_blob name,
			 uint64_t *address)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *section = binary ? tc_binary_section(binary, table, &header) : NULL;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *found = elf_strptr(binary->elf, header.sh_link, entry.st_name);

		if (!found || entry.st_shndx == SHN_UNDEF ||
		    strncmp(found, name.data, name.size) != 0 || found[name.size])
			continue;
		if (*address && *address != entry.st_value)
			return false;
		*address = entry.st_value;
	}
	return true;
}

bool tc_program_variable(const struct tc_program *program, struct tc_blob name, uint64_t *address)
{
	*address = 0;
	return search_table(program->binary, ".dynsym", name, address) &&
	       search_table(program->binary, ".symtab", name, address) &&
	       search_table(tc_binary_debug_file(program->binary), ".symtab", name, address) &&
	       *address;
}

void tc_nearest_offer(struct tc_nearest *nearest, const char *candidate)
{
	struct tc_suggest offer = { .wanted = nearest->wanted };
	size_t length = strlen(candidate);

	tc_suggest_offer(&offer, candidate);
	/* A name that holds the wanted one, such as a method with its class, comes after typos. */
	if (!*offer.best && length < sizeof(offer.best) && strstr(candidate, nearest->wanted)) {
		memcpy(offer.best, candidate, length + 1);
		offer.distance = length;
	}
	for (size_t i = 0; *offer.best && i < TC_ARRAY_SIZE(nearest->found); i++) {
		struct tc_suggest held = nearest->found[i];

		if (tc_streq(held.best, offer.best))
			return;
		if (!*held.best || offer.distance < held.distance) {
			nearest->found[i] = offer;
			offer = held;
		}
	}
}

struct tc_error *tc_nearest_hint(const struct tc_nearest *nearest, struct tc_error *err)
{
	TC_AUTO_BUF names = { 0 };

	for (size_t i = 0; i < TC_ARRAY_SIZE(nearest->found) && *nearest->found[i].best; i++)
		tc_buf_printf(&names, "%s'%s'", i ? " or " : "", nearest->found[i].best);
	return names.len ? tc_error_hint(err, "did you mean %s?", tc_buf_str(&names)) : err;
}
