/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

#define MAX_BYTES (UINT64_C(1) << 30)
#define WORTH_CACHING (4U << 20) /* bytes of events */
#define MAX_FILES 1000
#define SUFFIX ".checkpoints"

struct cached_file {
	const char *path;
	struct stat status;
};

bool tc_cache_suits(const struct tc_trace *trace)
{
	uint64_t size = 0;

	for (size_t i = 0; i < trace->nr_sources; i++) {
		const struct tc_source *source = &trace->sources[i];

		for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++)
			size += tc_file_cpu_size(source->file, source->buffer_index, cpu);
	}
	return size >= WORTH_CACHING;
}

/* NULL if there is none. The XDG specification has a relative path ignored. */
static char *path_of(uint64_t name)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");

	if (cache && *cache == '/')
		return tc_format("%s/trace-cmd/%016" PRIx64 SUFFIX, cache, name);
	if (home && *home == '/')
		return tc_format("%s/.cache/trace-cmd/%016" PRIx64 SUFFIX, home, name);
	return NULL;
}

int tc_cache_open(uint64_t name, char **path, uint64_t *size)
{
	TC_AUTO_CLOSE int fd = -1;
	struct stat status;

	*path = path_of(name);
	if (*path)
		fd = open(*path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid())
		return -1;
	futimens(fd, NULL);
	*size = status.st_size;
	return tc_take_fd(&fd);
}

/* Makes the folder of `path`. Under sudo, root must leave nothing in the user's home. */
static bool make_parent(const char *path)
{
	TC_AUTO_FREE char *copy = strdup(path);
	const char *folder = copy ? dirname(copy) : NULL;
	struct stat status;

	if (!folder || tc_streq(folder, path))
		return false;
	if (stat(folder, &status) == 0)
		return status.st_uid == geteuid() || status.st_mode & S_IWOTH;
	return make_parent(folder) && mkdir(folder, 0700) == 0;
}

bool tc_cache_is_writable(void)
{
	TC_AUTO_FREE char *path = path_of(0);

	return path && make_parent(path) && access(dirname(path), W_OK) == 0;
}

struct tc_outfile *tc_cache_create(uint64_t name)
{
	TC_AUTO_FREE char *path = path_of(name);
	struct tc_outfile *file = NULL;

	if (!path || !make_parent(path))
		return NULL;
	/* What is there is of no use, and may be a link or a pipe. */
	unlink(path);
	tc_error_free(tc_outfile_open(path, &file));
	if (file)
		fchmod(file->fd, 0600);
	return file;
}

static int newest_first(const void *a, const void *b)
{
	const struct timespec *one = &((const struct cached_file *)a)->status.st_mtim;
	const struct timespec *other = &((const struct cached_file *)b)->status.st_mtim;

	if (one->tv_sec != other->tv_sec)
		return one->tv_sec > other->tv_sec ? -1 : 1;
	return (one->tv_nsec < other->tv_nsec) - (one->tv_nsec > other->tv_nsec);
}

static void trim(const glob_t *found)
{
	TC_AUTO_FREE struct cached_file *files = calloc(found->gl_pathc, sizeof(*files));
	uint64_t bytes = 0;
	size_t kept = 0;

	if (!files)
		return;
	for (size_t i = 0; i < found->gl_pathc; i++) {
		files[i].path = found->gl_pathv[i];
		lstat(files[i].path, &files[i].status);
	}
	qsort(files, found->gl_pathc, sizeof(*files), newest_first);
	for (size_t i = 0; i < found->gl_pathc; i++) {
		if (kept == MAX_FILES || bytes + files[i].status.st_size > MAX_BYTES) {
			unlink(files[i].path);
			continue;
		}
		bytes += files[i].status.st_size;
		kept++;
	}
}

void tc_cache_commit(struct tc_outfile *file)
{
	TC_AUTO_BUF pattern = { 0 };
	glob_t found = { 0 };

	for (const char *c = file->path; c < tc_base_name(file->path); c++) {
		if (strchr("\\*?[", *c))
			tc_buf_putc(&pattern, '\\');
		tc_buf_putc(&pattern, *c);
	}
	tc_buf_puts(&pattern, "*" SUFFIX);
	tc_error_free(tc_outfile_commit_unsynced(file));
	if (glob(tc_buf_str(&pattern), GLOB_NOSORT, NULL, &found) == 0)
		trim(&found);
	globfree(&found);
}
