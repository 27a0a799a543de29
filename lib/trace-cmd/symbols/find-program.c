/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/find-program.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/io.h"

#define LOADER_CACHE "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_HEADER_REST 24
#define LIBRARY_FILES "{/usr/local,/usr,}/{lib,lib64,lib/*-linux-*}/*.so*"

static bool is_file(const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

/* "libc" and "libc.so" mean libc.so.6, and the first also libc-2.31.so. */
static bool means(const char *name, const char *file)
{
	const char *rest;

	if (!tc_starts_with(file, name))
		return false;
	rest = file + strlen(name);
	return !*rest || tc_starts_with(rest, ".so") || (*rest == '.' && strstr(name, ".so")) ||
	       (*rest == '-' && isdigit((unsigned char)rest[1]));
}

static const char *cache_string(struct tc_cursor *c, const char *what)
{
	struct tc_cursor strings = { c->data, .size = c->size };
	const char *text;

	tc_cursor_take(&strings, tc_cursor_u32(c, what), what);
	text = tc_cursor_str(&strings, what);
	c->err = tc_error_first(c->err, strings.err);
	return text;
}

struct tc_error *tc_loader_cache_search(struct tc_blob cache, const char *name,
					struct tc_strings *paths)
{
	/* A table in an older format may come first. Offsets count from the newer one. */
	const uint8_t *start =
		cache.size ? memmem(cache.data, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC)) :
			     NULL;
	struct tc_cursor c = { .data = start };
	uint32_t count;

	if (!start)
		return NULL;
	c.size = cache.size - (start - (const uint8_t *)cache.data);
	tc_cursor_take(&c, strlen(CACHE_MAGIC), "magic");
	count = tc_cursor_u32(&c, "count");
	tc_cursor_take(&c, CACHE_HEADER_REST, "header");
	for (uint32_t i = 0; i < count && !c.err; i++) {
		const char *file, *path;

		tc_cursor_u32(&c, "flags");
		file = cache_string(&c, "name");
		path = cache_string(&c, "path");
		tc_cursor_take(&c, 12, "capabilities");
		if (!c.err && means(name, file))
			TC_TRY_ALLOC(tc_strings_add(paths, path));
	}
	return c.err;
}

static struct tc_error *search_folders(const char *name, struct tc_strings *paths)
{
	bool added = true;
	glob_t found;

	if (glob(LIBRARY_FILES, GLOB_BRACE, NULL, &found))
		return NULL;
	for (size_t i = 0; added && i < found.gl_pathc; i++) {
		if (means(name, tc_base_name(found.gl_pathv[i])))
			added = tc_strings_add(paths, found.gl_pathv[i]);
	}
	globfree(&found);
	return added ? NULL : tc_error_nomem();
}

/* The class and the machine, or 0 for what is no ELF file, such as a linker's script. */
static uint32_t architecture_of(const char *path)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf32_Ehdr header;

	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;
	return header.e_machine << 8 | header.e_ident[EI_CLASS];
}

/* Adds, once each, the files among `paths` that a program like this one could load. */
static struct tc_error *keep_native(const struct tc_strings *paths, struct tc_strings *out)
{
	uint32_t own = architecture_of("/proc/self/exe");

	for (size_t i = 0; i < paths->count; i++) {
		TC_AUTO_FREE char *whole = realpath(paths->items[i], NULL);

		if (whole && architecture_of(whole) == own && !tc_strings_has(out, whole))
			TC_TRY_ALLOC(tc_strings_add(out, whole));
	}
	return NULL;
}

static struct tc_error *find_library(const char *name, char **path)
{
	TC_AUTO_STRINGS paths = { 0 };
	TC_AUTO_STRINGS found = { 0 };
	TC_AUTO_FREE char *choices = NULL;
	TC_AUTO_BUF cache = { 0 };

	if (is_file(LOADER_CACHE))
		TC_TRY(tc_read_file(LOADER_CACHE, &cache));
	TC_TRY(tc_error_wrap(tc_loader_cache_search((struct tc_blob){ cache.data, cache.len }, name,
						    &paths),
			     LOADER_CACHE));
	if (!paths.count)
		TC_TRY(search_folders(name, &paths));
	TC_TRY(keep_native(&paths, &found));
	if (!found.count)
		return tc_error_errno(
			ENOENT, "%s: not in this folder, in PATH or among the libraries", name);
	choices = tc_strings_join(&found, " or ");
	TC_TRY_ALLOC(choices);
	if (found.count > 1)
		return tc_error_new(TC_EUSAGE, "%s may be %s: give its path", name, choices);
	*path = TC_TAKE(choices);
	return NULL;
}

static struct tc_error *whole_path(const char *name, char **path)
{
	/* /proc/PID/root may lead into another mount namespace, which no other path names. */
	if (fnmatch("/proc/[0-9]*/root/*", name, 0) == 0)
		*path = strdup(name);
	else
		*path = realpath(name, NULL);
	return *path ? NULL : tc_error_errno(errno, "%s", name);
}

struct tc_error *tc_find_program(const char *name, char **path)
{
	const char *folders = getenv("PATH");
	TC_AUTO_STRINGS list = { 0 };

	if (!*name || strchr(name, '/') || is_file(name))
		return whole_path(name, path);
	TC_TRY_ALLOC(tc_strings_split(&list, folders ? folders : "", ":"));
	for (size_t i = 0; i < list.count; i++) {
		TC_AUTO_FREE char *candidate = tc_format("%s/%s", list.items[i], name);

		TC_TRY_ALLOC(candidate);
		if (is_file(candidate) && access(candidate, X_OK) == 0)
			return whole_path(candidate, path);
	}
	return find_library(name, path);
}
