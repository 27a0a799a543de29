/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/elf-symbol.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/endian.h"
#include "base/suggest.h"

#define VERSION_HIDDEN 0x8000

struct image {
	const uint8_t *data;
	size_t size;
	bool wide;
};

/* 0 outside the file. */
static uint64_t load(const struct image *image, uint64_t at, size_t size)
{
	return at < image->size && size <= image->size - at ?
		       tc_load(image->data + at, size, false) :
		       0;
}

#define LOAD_AS(image, at, type, member)                                                           \
	load(image, (at) + offsetof(type, member), sizeof(((type *)NULL)->member))
/* A member of the Elf32 or Elf64 struct at `at`. */
#define GET(image, at, type, member)                                                               \
	((image)->wide ? LOAD_AS(image, at, Elf64_##type, member) :                                \
			 LOAD_AS(image, at, Elf32_##type, member))

static uint64_t section(const struct image *image, uint64_t index)
{
	return GET(image, 0, Ehdr, e_shoff) + index * GET(image, 0, Ehdr, e_shentsize);
}

static const char *string_at(const struct image *image, uint64_t at)
{
	return at < image->size && memchr(image->data + at, 0, image->size - at) ?
		       (const char *)image->data + at :
		       "";
}

/* Whether a dynamic symbol is one of the older versions, which new programs do not call. */
static bool is_superseded(const struct image *image, uint64_t table, uint64_t symbol)
{
	for (uint64_t i = 0; i < GET(image, 0, Ehdr, e_shnum); i++) {
		uint64_t at = section(image, i);

		if (GET(image, at, Shdr, sh_type) == SHT_GNU_versym &&
		    GET(image, at, Shdr, sh_link) == table)
			return load(image, GET(image, at, Shdr, sh_offset) + 2 * symbol, 2) &
			       VERSION_HIDDEN;
	}
	return false;
}

/* Where the symbol's entry lies in the file, or 0. */
static uint64_t search_table(const struct image *image, uint64_t table, struct tc_suggest *nearest)
{
	uint64_t header = section(image, table), start = GET(image, header, Shdr, sh_offset);
	uint64_t entry_size = image->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint64_t count = TC_MIN(GET(image, header, Shdr, sh_size), image->size) / entry_size;
	uint64_t names =
		GET(image, section(image, GET(image, header, Shdr, sh_link)), Shdr, sh_offset);
	uint64_t found = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint64_t at = start + i * entry_size,
			 type = ELF64_ST_TYPE(GET(image, at, Sym, st_info));
		const char *name = string_at(image, names + GET(image, at, Sym, st_name));

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
		    GET(image, at, Sym, st_shndx) == SHN_UNDEF)
			continue;
		if (!tc_streq(name, nearest->wanted))
			tc_suggest_offer(nearest, name);
		else if (!found || !is_superseded(image, table, i))
			found = at;
	}
	return found;
}

static struct tc_error *locate(const struct image *image, uint64_t symbol, const char *name,
			       uint64_t *offset)
{
	uint64_t home = section(image, GET(image, symbol, Sym, st_shndx));
	uint64_t address = GET(image, symbol, Sym, st_value);

	if (ELF64_ST_TYPE(GET(image, symbol, Sym, st_info)) == STT_GNU_IFUNC)
		return tc_error_new(TC_EUSAGE,
				    "'%s' only picks one of several functions at load time: probe "
				    "the one that it picks",
				    name);
	*offset = address - GET(image, home, Shdr, sh_addr) + GET(image, home, Shdr, sh_offset);
	return NULL;
}

static struct tc_error *search(const struct image *image, const char *name, uint64_t *offset)
{
	struct tc_suggest nearest = { .wanted = name };

	for (uint64_t i = 0; i < GET(image, 0, Ehdr, e_shnum); i++) {
		uint64_t type = GET(image, section(image, i), Shdr, sh_type), symbol;

		if (type != SHT_SYMTAB && type != SHT_DYNSYM)
			continue;
		symbol = search_table(image, i, &nearest);
		if (symbol)
			return locate(image, symbol, name, offset);
	}
	return tc_error_hint(tc_suggest_hint(&nearest,
					     tc_error_new(TC_EUSAGE, "has no function '%s'", name)),
			     "in a stripped file, give an offset instead: PATH:0x1234");
}

struct tc_error *tc_elf_function_offset(const char *path, const char *name, uint64_t *offset)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct tc_error *err;
	struct stat about;
	uint8_t *data;

	if (fd < 0 || fstat(fd, &about) < 0)
		return tc_error_errno(errno, "%s", path);
	if (!S_ISREG(about.st_mode) || about.st_size < EI_NIDENT)
		return tc_error_new(TC_EUSAGE, "%s: not an ELF program or library", path);
	data = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return tc_error_errno(errno, "%s", path);
	if (memcmp(data, ELFMAG, SELFMAG) != 0)
		err = tc_error_new(TC_EUSAGE, "not an ELF program or library");
	else
		err = search(&(struct image){ data, about.st_size, data[EI_CLASS] == ELFCLASS64 },
			     name, offset);
	munmap(data, about.st_size);
	return tc_error_wrap(err, "%s", path);
}
