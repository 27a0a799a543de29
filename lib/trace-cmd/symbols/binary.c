/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <pthread.h>

#include "symbols/binary-private.h"
#include "symbols/rooted.h"

/* The kernel loads no program with more. */
#define MAX_SEGMENTS 2048U

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static struct tc_error *read_headers(struct tc_binary *binary)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const void *id = NULL;
	ssize_t id_size;
	size_t count;

	pthread_once(&once, start_libelf);
	if (fstat(binary->fd, &binary->opened) < 0)
		return tc_error_errno(errno, "cannot be read");
	/* Not mapped, since a file that is cut short under a mapping kills its reader. */
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
		return tc_error_new(TC_EFORMAT, "not an ELF program or library");
	if (elf_getphdrnum(binary->elf, &count) < 0)
		return tc_error_new(TC_ECORRUPT, "its segments: %s", elf_errmsg(-1));
	for (int i = 0; i < (int)TC_MIN(count, MAX_SEGMENTS); i++) {
		GElf_Phdr header, *segment;

		if (!gelf_getphdr(binary->elf, i, &header) || header.p_type != PT_LOAD)
			continue;
		segment = TC_PUSH(binary->segments, binary->nr_segments);
		TC_TRY_ALLOC(segment);
		*segment = header;
	}
	id_size = dwelf_elf_gnu_build_id(binary->elf, &id);
	binary->build_id = tc_build_id_of(id, TC_MAX(id_size, 0));
	return NULL;
}

struct tc_error *tc_binary_open_fd(int fd, const char *root, const char *path,
				   struct tc_binary **out)
{
	TC_AUTO_CLOSE int owned = fd;
	TC_AUTO(tc_binary) *binary = calloc(1, sizeof(*binary));

	TC_TRY_ALLOC(binary);
	binary->fd = tc_take_fd(&owned);
	binary->path = strdup(path);
	binary->root = root ? strdup(root) : NULL;
	TC_TRY_ALLOC(binary->path && (binary->root || !root));
	TC_TRY(tc_error_wrap(read_headers(binary), "%s%s", root ? root : "", path));
	*out = TC_TAKE(binary);
	return NULL;
}

struct tc_error *tc_binary_open(const char *root, const char *path, struct tc_binary **out)
{
	int fd = -1;

	TC_TRY(tc_error_wrap(tc_open_rooted(root, path, &fd), "%s%s", root ? root : "", path));
	return tc_binary_open_fd(fd, root, path, out);
}

void tc_binary_close(struct tc_binary *binary)
{
	if (!binary)
		return;
	dwarf_end(binary->dwarf);
	tc_binary_close(binary->shared);
	tc_binary_close(binary->debug);
	elf_end(binary->elf);
	close(binary->fd);
	tc_intern_free(&binary->names);
	free(binary->units);
	free(binary->symbols);
	free(binary->segments);
	free(binary->root);
	free(binary->path);
	free(binary);
}

const char *tc_binary_path(const struct tc_binary *binary)
{
	return binary->path;
}

const struct tc_build_id *tc_binary_build_id(const struct tc_binary *binary)
{
	return &binary->build_id;
}

struct Elf *tc_binary_elf(struct tc_binary *binary)
{
	return binary->elf;
}

bool tc_binary_address(const struct tc_binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const GElf_Phdr *segment = &binary->segments[i];

		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool tc_binary_offset(const struct tc_binary *binary, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const GElf_Phdr *segment = &binary->segments[i];

		if (address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

uint64_t tc_binary_base(const struct tc_binary *binary)
{
	return binary->nr_segments ? binary->segments->p_vaddr - binary->segments->p_offset : 0;
}

bool tc_binary_changed(const struct tc_binary *binary)
{
	struct stat now;

	return fstat(binary->fd, &now) < 0 || now.st_size != binary->opened.st_size ||
	       now.st_mtim.tv_sec != binary->opened.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != binary->opened.st_mtim.tv_nsec;
}

Elf_Scn *tc_binary_section(const struct tc_binary *binary, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names) < 0)
		return NULL;
	while ((section = elf_nextscn(binary->elf, section))) {
		const char *its = gelf_getshdr(section, header) ?
					  elf_strptr(binary->elf, names, header->sh_name) :
					  NULL;

		if (its && tc_streq(its, name))
			return section;
	}
	return NULL;
}
