/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "schema/text.h"
#include "symbols/rooted.h"

#define MAX_FOLDERS 256

struct folder {
	int fd;
	char path[32];
};

static void free_folder(void *folder)
{
	close(((struct folder *)folder)->fd);
	free(folder);
}

void tc_held_folders_free(struct tc_held_folders *held)
{
	tc_map_free(&held->by_inode, free_folder);
}

/* A lasting path for a folder of the process, or NULL. */
static const char *hold(struct tc_held_folders *held, int32_t pid, const char *name)
{
	TC_AUTO_FREE char *path = tc_format("/proc/%d/root/%s", pid, name);
	TC_AUTO_CLOSE int fd = path ? open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) :
				      -1;
	struct folder *folder;
	struct stat about;
	uint64_t key;

	if (fd < 0 || fstat(fd, &about) < 0)
		return NULL;
	key = tc_hash_bytes((uint64_t[]){ about.st_dev, about.st_ino }, 2 * sizeof(uint64_t));
	folder = tc_map_get(&held->by_inode, key);
	if (folder)
		return folder->path;
	folder = held->by_inode.count < MAX_FOLDERS ? malloc(sizeof(*folder)) : NULL;
	if (!folder || !tc_map_put(&held->by_inode, key, folder)) {
		free(folder);
		return NULL;
	}
	folder->fd = tc_take_fd(&fd);
	snprintf(folder->path, sizeof(folder->path), "/proc/self/fd/%d", folder->fd);
	return folder->path;
}

/* All processes of one word size have the same, so ours will do. */
static struct tc_error *open_vdso(const struct tc_mapping_note *note, struct tc_binary **out)
{
	TC_AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	uintptr_t ours = getauxval(AT_SYSINFO_EHDR);

	if (fd < 0 || !ours || (note->start > UINT32_MAX) != (sizeof(ours) > 4))
		return tc_error_new(TC_EUNSUPPORTED, "[vdso]: not the same as this program's");
	TC_TRY(tc_write_all(fd, (const void *)ours, note->size, "[vdso]"));
	return tc_binary_open_fd(tc_take_fd(&fd), NULL, "[vdso]", out);
}

/* Opens `where` under `top` as the binary `path`, if it is the one that was mapped. */
static struct tc_error *try_file(const char *top, const char *where, const char *root,
				 const char *path, const struct tc_mapping_note *note,
				 struct tc_binary **out)
{
	TC_AUTO(tc_binary) *binary = NULL;
	struct stat about;
	bool same;
	int fd = -1;

	TC_TRY(tc_error_wrap(tc_open_rooted(top, where, &fd), "%s", path));
	same = !note->inode || (fstat(fd, &about) == 0 && about.st_ino == note->inode);
	TC_TRY(tc_binary_open_fd(fd, root, path, &binary));
	if (note->build_id.size ? !tc_build_id_equal(&note->build_id, tc_binary_build_id(binary)) :
				  !same)
		return tc_error_new(TC_EFAILED, "%s: it was replaced while it ran", path);
	*out = TC_TAKE(binary);
	return NULL;
}

struct tc_error *tc_running_binary(struct tc_held_folders *held, const struct tc_mapping_note *note,
				   const char *path, struct tc_binary **out)
{
	const char *root = hold(held, note->pid, ".");
	struct tc_mapping_note direct = *note;
	char link[96], target[PATH_MAX] = "";

	if (tc_streq(path, "[vdso]"))
		return open_vdso(note, out);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, note->pid,
		 note->start, note->start + note->size);
	/* The link is surer than the inode, which overlayfs and btrfs report in two ways. */
	direct.inode = 0;
	if (readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, path))
		tc_error_free(try_file(NULL, link, root, path, &direct, out));
	if (!*out && root)
		tc_error_free(try_file(root, path, root, path, note, out));
	return *out ? NULL : try_file(NULL, path, NULL, path, note, out);
}

const char *tc_running_tmp(struct tc_held_folders *held, int32_t pid, int32_t *own_pid)
{
	TC_AUTO_FREE char *path = tc_format("/proc/%d/status", pid);
	TC_AUTO_BUF status = { 0 };
	const char *ids;

	*own_pid = pid;
	if (path)
		tc_error_free(tc_read_file(path, &status));
	ids = strstr(tc_buf_str(&status), "\nNSpid:");
	for (char *at = ids ? (char *)ids + strlen("\nNSpid:") : NULL; at && *at == '\t';)
		*own_pid = (int32_t)strtol(at + 1, &at, 10);
	return hold(held, pid, "tmp") ?: "/tmp";
}

static struct tc_error *scan_threads(struct tc_collector *collector, uint64_t ts, int32_t pid)
{
	struct tc_error *err = NULL;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return NULL;
	for (const struct dirent *entry; !err && (entry = readdir(tasks));) {
		int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0 && tid != pid)
			err = tc_collector_fork(collector, ts, pid, tid, 0);
	}
	closedir(tasks);
	return err;
}

/* The lines of /proc/PID/maps are "START-END RIGHTS OFFSET DEVICE INODE FILE". */
struct tc_error *tc_collector_scan(struct tc_collector *collector, uint64_t ts, int32_t pid)
{
	TC_AUTO_BUF maps = { 0 };
	struct tc_scan rest;
	char name[32];

	snprintf(name, sizeof(name), "/proc/%d/maps", pid);
	tc_error_free(tc_read_file(name, &maps));
	TC_TRY(tc_buf_error(&maps));
	if (!maps.len)
		return NULL;
	for (rest = tc_scan_of((struct tc_blob){ maps.data, maps.len }); tc_scan_left(rest);) {
		struct tc_scan line = tc_scan_until(&rest, '\n'), rights;
		struct tc_mapping_note note = { .ts = ts, .pid = pid };
		TC_AUTO_FREE char *path = NULL;
		uint64_t end;

		if (!tc_scan_number(&line, 16, &note.start) || !tc_scan_accept(&line, "-") ||
		    !tc_scan_number(&line, 16, &end))
			continue;
		rights = tc_scan_word(&line);
		if (!memchr(rights.at, 'x', tc_scan_left(rights)) ||
		    !tc_scan_number(&line, 16, &note.offset))
			continue;
		tc_scan_word(&line);
		tc_scan_number(&line, 10, &note.inode);
		line = tc_scan_trim(line);
		note.size = end - note.start;
		note.path = path = strndup(line.at, tc_scan_left(line));
		TC_TRY_ALLOC(path);
		TC_TRY(tc_collector_map(collector, &note));
	}
	return scan_threads(collector, ts, pid);
}
