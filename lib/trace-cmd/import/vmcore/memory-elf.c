/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * memory.h without libkdumpfile, of which Debian has no static build: just enough
 * for /proc/vmcore. That is an ELF core of a little-endian x86-64 or arm64 kernel.
 */
#include <elf.h>

#include "import/vmcore/memory.h"

#define MAX_NOTES (16U << 20)
#define MAX_SEGMENTS 65534U
#define NR_CACHED 64U
#define CACHED_SIZE 4096U
#define X86_KERNEL_MAP UINT64_C(0xffffffff80000000)
#define X86_LARGE_PAGE 0x80U
#define ARM_TABLE 2U
#define PRESENT 1U

struct elf_memory {
	struct tc_memory base;
	const struct tc_input *input;
	Elf64_Phdr *segments;
	size_t nr_segments;
	char *info; /* VMCOREINFO, between newlines */

	bool is_arm;
	unsigned int page_shift, address_bits;
	uint64_t root, frame_mask; /* of the kernel's page tables */
	struct {
		uint64_t address;
		bool is_filled;
		uint8_t bytes[CACHED_SIZE];
	} cache[NR_CACHED];
};

static struct tc_error *find_info(struct elf_memory *m, const Elf64_Phdr *segment)
{
	static const char owner[] = "VMCOREINFO";
	size_t size = TC_MIN(segment->p_filesz, MAX_NOTES);
	TC_AUTO_FREE char *notes = malloc(size + 1);
	Elf64_Nhdr note;

	TC_TRY_ALLOC(notes);
	TC_TRY(tc_input_read(m->input, segment->p_offset, notes, size));
	for (uint64_t at = 0, text; !m->info && at + sizeof(note) <= size;
	     at = text + TC_ROUND_UP((uint64_t)note.n_descsz, 4)) {
		memcpy(&note, notes + at, sizeof(note));
		text = at + sizeof(note) + TC_ROUND_UP((uint64_t)note.n_namesz, 4);
		if (text + note.n_descsz <= size && note.n_namesz == sizeof(owner) &&
		    memcmp(notes + at + sizeof(note), owner, sizeof(owner)) == 0)
			TC_TRY_ALLOC(
				m->info = tc_format("\n%.*s\n", (int)note.n_descsz, notes + text));
	}
	return NULL;
}

static uint64_t number(struct elf_memory *m, const char *key, int base)
{
	TC_AUTO_FREE char *value = tc_memory_info(&m->base, key);

	return value ? strtoull(value, NULL, base) : 0;
}

static struct tc_error *find_page_tables(struct elf_memory *m)
{
	uint64_t page_size = number(m, "PAGESIZE", 0);

	m->page_shift = m->is_arm && page_size ? __builtin_ctzll(page_size) : 12;
	if (m->is_arm) {
		m->root = number(m, "SYMBOL(swapper_pg_dir)", 16) -
			  number(m, "NUMBER(kimage_voffset)", 0);
		/* With 64 KiB pages, the top table keeps its size on a CPU of fewer bits. */
		m->address_bits = m->page_shift == 16 ? number(m, "NUMBER(VA_BITS)", 0) :
							64 - number(m, "NUMBER(TCR_EL1_T1SZ)", 0);
		m->frame_mask = (UINT64_C(1) << 48) - 1;
	} else {
		m->root = number(m, "SYMBOL(init_top_pgt)", 16) - X86_KERNEL_MAP +
			  number(m, "NUMBER(phys_base)", 0);
		m->address_bits = number(m, "NUMBER(pgtable_l5_enabled)", 0) ? 57 : 48;
		m->frame_mask = ((UINT64_C(1) << 52) - 1) & ~number(m, "NUMBER(sme_mask)", 0);
	}
	if (m->info && (m->page_shift < 12 || m->page_shift > 16 || m->address_bits < 32 ||
			m->address_bits > 57))
		return tc_error_new(TC_ECORRUPT, "VMCOREINFO does not describe the page tables");
	m->base.layout =
		(struct tc_layout){ .long_size = 8, .page_size = 1U << m->page_shift % 32 };
	return NULL;
}

struct tc_error *tc_memory_open(const struct tc_input *input, const char *output TC_UNUSED,
				const struct tc_context *ctx TC_UNUSED, struct tc_memory **out)
{
	struct elf_memory *m = calloc(1, sizeof(*m));
	Elf64_Ehdr head;

	TC_TRY_ALLOC(m);
	*out = &m->base;
	m->input = input;
	TC_TRY(tc_input_read(input, 0, &head, sizeof(head)));
	if (TC_HOST_BIG_ENDIAN || memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 ||
	    head.e_ident[EI_CLASS] != ELFCLASS64 || head.e_phnum > MAX_SEGMENTS ||
	    (head.e_machine != EM_X86_64 && head.e_machine != EM_AARCH64))
		return tc_error_hint(
			tc_error_new(TC_EUNSUPPORTED,
				     "this build reads only ELF cores of x86-64 and arm64"),
			"for others, build it with the package libkdumpfile-dev");
	m->is_arm = head.e_machine == EM_AARCH64;
	m->nr_segments = head.e_phnum;
	m->segments = calloc(m->nr_segments + 1, sizeof(*m->segments));
	TC_TRY_ALLOC(m->segments);
	TC_TRY(tc_error_wrap(tc_input_read(input, head.e_phoff, m->segments,
					   m->nr_segments * sizeof(*m->segments)),
			     "cannot read the core's headers"));
	for (size_t i = 0; i < m->nr_segments; i++) {
		if (m->segments[i].p_type == PT_NOTE)
			TC_TRY(tc_error_wrap(find_info(m, &m->segments[i]),
					     "cannot read the core's headers"));
	}
	return find_page_tables(m);
}

void tc_memory_close(struct tc_memory *base)
{
	struct elf_memory *m = (struct elf_memory *)base;

	if (!m)
		return;
	free(m->segments);
	free(m->info);
	free(m);
}

char *tc_memory_info(struct tc_memory *base, const char *key)
{
	struct elf_memory *m = (struct elf_memory *)base;
	TC_AUTO_FREE char *start = tc_format("\n%s=", key);
	const char *at = start && m->info ? strstr(m->info, start) : NULL;

	return at ? strndup(at + strlen(start), strcspn(at + strlen(start), "\n")) : NULL;
}

static bool read_physical(struct elf_memory *m, uint64_t address, void *to, size_t size)
{
	for (const Elf64_Phdr *s = m->segments; s < m->segments + m->nr_segments; s++) {
		TC_AUTO(tc_error) *err = NULL;

		if (s->p_type != PT_LOAD || s->p_filesz < size ||
		    address - s->p_paddr > s->p_filesz - size)
			continue;
		err = tc_input_read(m->input, s->p_offset + (address - s->p_paddr), to, size);
		m->base.fault = "lies past the end of the core";
		return !err;
	}
	m->base.fault = "is not in the core";
	return false;
}

static bool read_page(struct elf_memory *m, uint64_t address, uint8_t *to)
{
	unsigned int step = m->page_shift - 3;
	unsigned int shift = m->page_shift + (m->address_bits - m->page_shift - 1) / step * step;
	uint64_t inside = address & UINT64_MAX >> (64 - m->address_bits), table = m->root, entry;

	for (;; shift -= step) {
		if (!read_physical(m, table + 8 * (inside >> shift), &entry, sizeof(entry)))
			return false;
		m->base.fault = "is not mapped";
		if (!(entry & PRESENT) || ~address >> m->address_bits)
			return false;
		inside &= (UINT64_C(1) << shift) - 1;
		table = entry & m->frame_mask & UINT64_MAX << m->page_shift;
		if (shift == m->page_shift ||
		    (m->is_arm ? !(entry & ARM_TABLE) : entry & X86_LARGE_PAGE))
			return read_physical(m, (table & UINT64_MAX << shift) + inside, to,
					     CACHED_SIZE);
	}
}

size_t tc_memory_read(struct tc_memory *base, uint64_t address, void *to, size_t size)
{
	struct elf_memory *m = (struct elf_memory *)base;
	size_t done = 0;

	while (done < size) {
		uint64_t offset = (address + done) % CACHED_SIZE, page = address + done - offset;
		typeof(*m->cache) *slot = &m->cache[page / CACHED_SIZE % NR_CACHED];
		size_t count = TC_MIN(size - done, CACHED_SIZE - offset);

		if (!slot->is_filled || slot->address != page) {
			slot->address = page;
			slot->is_filled = read_page(m, page, slot->bytes);
		}
		if (!slot->is_filled)
			break;
		memcpy((char *)to + done, slot->bytes + offset, count);
		done += count;
	}
	return done;
}
