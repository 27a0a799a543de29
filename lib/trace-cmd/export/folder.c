/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/io.h"

/* Lists what an export made, so that the next can tell that it replaces nothing else. */
#define MANIFEST ".trace-cmd-export"
#define FILE_BUFFER ((size_t)256 << 10)
#define SEND_SIZE ((size_t)4 << 20)
#define TOTAL_BUFFER ((size_t)16 << 20)

struct tc_folder_file {
	const char *name;
	struct tc_buf pending;
	uint64_t unsent; /* bytes that were written, and not yet set on their way to the disk */
};

struct tc_folder {
	char *path; /* for messages */
	char *target, *temp;
	struct tc_strings names; /* of files and folders */
	struct tc_folder_file **files;
	size_t nr_files;
	size_t pending; /* bytes, over all files */
	const struct tc_context *ctx;
};

/*
 * Goes through all that is in `root`, and stops at the first entry that is not among the sorted
 * `names`, which it returns. Without `names`, it removes everything.
 */
static char *walk(const char *root, const struct tc_strings *names)
{
	FTS *tree = fts_open((char *[]){ (char *)root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	char *stranger = NULL;

	for (FTSENT *entry; tree && !stranger && (entry = fts_read(tree));) {
		const char *name = entry->fts_path + strlen(root) + (entry->fts_level > 0);

		if (!names && entry->fts_info != FTS_D)
			remove(entry->fts_path);
		else if (names && entry->fts_level && !tc_strings_search(names, name))
			stranger = strdup(name);
	}
	if (tree)
		fts_close(tree);
	return stranger;
}

static struct tc_error *check_replaceable(const struct tc_folder *folder)
{
	TC_AUTO_FREE char *manifest = tc_format("%s/" MANIFEST, folder->target);
	TC_AUTO_FREE char *stranger = NULL;
	TC_AUTO_STRINGS names = { 0 };
	TC_AUTO_BUF text = { 0 };
	struct stat old;

	TC_TRY_ALLOC(manifest);
	if (stat(folder->target, &old) < 0)
		return NULL;
	if (!S_ISDIR(old.st_mode))
		return tc_error_new(TC_EFAILED, "%s: it is a file, and this format makes a folder",
				    folder->path);
	if (access(folder->target, R_OK | W_OK | X_OK) < 0)
		return tc_error_errno(errno, "%s: cannot replace", folder->path);
	tc_error_free(tc_read_file(manifest, &text));
	TC_TRY_ALLOC(tc_strings_split(&names, tc_buf_str(&text), "\n"));
	tc_strings_sort(&names);
	stranger = walk(folder->target, &names);
	if (!stranger)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EFAILED, "%s: the folder has %s, which no export made",
					  folder->path, stranger),
			     "name a new or empty folder");
}

/* An empty folder with a new name beside the target. */
static struct tc_error *make_sibling(const struct tc_folder *folder, char **out)
{
	for (unsigned int attempt = 0;; attempt++) {
		TC_AUTO_FREE char *path =
			tc_format("%s.%d-%u.tmp", folder->target, getpid(), attempt);

		TC_TRY_ALLOC(path);
		if (mkdir(path, 0777) == 0) {
			*out = TC_TAKE(path);
			return NULL;
		}
		if (errno != EEXIST)
			return tc_error_errno(errno, "%s: cannot create", folder->path);
	}
}

/* Some file systems have no modes to set. */
static void copy_mode(const struct tc_folder *folder, mode_t also)
{
	struct stat old;

	if (stat(folder->target, &old) == 0)
		chmod(folder->temp, (old.st_mode & ALLPERMS) | also);
}

static struct tc_error *open_folder(struct tc_folder *folder, const char *path)
{
	TC_AUTO_FREE char *here = realpath(".", NULL);
	size_t length = strlen(path);
	char *temp;

	while (length > 1 && path[length - 1] == '/')
		length--;
	folder->path = strdup(path);
	folder->target = realpath(path, NULL) ?: strndup(path, length);
	TC_TRY_ALLOC(folder->path && folder->target);
	if (!length || tc_streq(path, "-") || (here && tc_streq(here, folder->target)))
		return tc_error_new(TC_EUSAGE, "this format makes a folder, which cannot be '%s'",
				    path);
	TC_TRY(check_replaceable(folder));
	TC_TRY(make_sibling(folder, &temp));
	folder->temp = temp;
	copy_mode(folder, S_IRWXU);
	return NULL;
}

struct tc_error *tc_folder_open(const char *path, const struct tc_context *ctx,
				struct tc_folder **out)
{
	struct tc_folder *folder = calloc(1, sizeof(*folder));
	struct tc_error *err;

	TC_TRY_ALLOC(folder);
	folder->ctx = ctx;
	err = open_folder(folder, path);
	if (err)
		tc_folder_free(folder);
	else
		*out = folder;
	return err;
}

void tc_folder_free(struct tc_folder *folder)
{
	if (!folder)
		return;
	if (folder->temp)
		walk(folder->temp, NULL);
	for (size_t i = 0; i < folder->nr_files; i++) {
		tc_buf_free(&folder->files[i]->pending);
		free(folder->files[i]);
	}
	tc_strings_free(&folder->names);
	free(folder->files);
	free(folder->temp);
	free(folder->target);
	free(folder->path);
	free(folder);
}

bool tc_folder_has(const struct tc_folder *folder, const char *name)
{
	/* Some file systems take no notice of case. */
	for (size_t i = 0; i < folder->names.count; i++) {
		if (strcasecmp(folder->names.items[i], name) == 0)
			return true;
	}
	return false;
}

struct tc_error *tc_folder_add(struct tc_folder *folder, const char *name,
			       struct tc_folder_file **out)
{
	TC_AUTO_FREE struct tc_folder_file *file = calloc(1, sizeof(*file));
	const char *slash = strchr(name, '/');

	if (slash) {
		TC_AUTO_FREE char *path =
			tc_format("%s/%.*s", folder->temp, (int)(slash - name), name);

		TC_TRY_ALLOC(path);
		if (mkdir(path, 0777) == 0)
			TC_TRY_ALLOC(tc_strings_add_n(&folder->names, name, slash - name));
		else if (errno != EEXIST)
			return tc_error_errno(errno, "%s: cannot create", folder->path);
	}
	TC_TRY_ALLOC(file && tc_strings_add(&folder->names, name) &&
		     TC_PUSH(folder->files, folder->nr_files));
	file->name = folder->names.items[folder->names.count - 1];
	*out = folder->files[folder->nr_files - 1] = TC_TAKE(file);
	return NULL;
}

/* Writes what is pending, and then `more`. */
static struct tc_error *flush(struct tc_folder *folder, struct tc_folder_file *file,
			      struct tc_blob more)
{
	TC_AUTO_FREE char *path = tc_format("%s/%s", folder->temp, file->name);
	TC_AUTO_CLOSE int fd = -1;

	TC_TRY_ALLOC(path && !file->pending.failed);
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0)
		return tc_error_errno(errno, "%s: cannot create %s", folder->path, file->name);
	TC_TRY(tc_write_all(fd, file->pending.data, file->pending.len, folder->path));
	TC_TRY(tc_write_all(fd, more.data, more.size, folder->path));
	file->unsent += file->pending.len + more.size;
	/* The disk can work meanwhile, rather than in the final sync. */
	if (file->unsent >= SEND_SIZE) {
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
		file->unsent = 0;
	}
	if (close(tc_take_fd(&fd)) < 0)
		return tc_error_errno(errno, "%s: cannot write", folder->path);
	folder->pending -= file->pending.len;
	tc_buf_free(&file->pending);
	return NULL;
}

struct tc_error *tc_folder_write(struct tc_folder *folder, struct tc_folder_file *file,
				 const void *data, size_t size)
{
	if (TC_UNLIKELY(size >= FILE_BUFFER / 4 || file->pending.len + size >= FILE_BUFFER ||
			file->pending.failed))
		return flush(folder, file, (struct tc_blob){ data, size });
	tc_buf_add(&file->pending, data, size);
	folder->pending += size;
	for (size_t i = 0, over = folder->pending > TOTAL_BUFFER; over && i < folder->nr_files;
	     i++) {
		if (folder->files[i]->pending.len)
			TC_TRY(flush(folder, folder->files[i], (struct tc_blob){ 0 }));
	}
	return NULL;
}

/* Afterwards `temp` is the old folder, if there was one, for tc_folder_free() to remove. */
static struct tc_error *put_in_place(struct tc_folder *folder)
{
	TC_AUTO_FREE char *aside = NULL;
	struct tc_error *err;

	if (rename(folder->temp, folder->target) == 0) {
		free(TC_TAKE(folder->temp));
		return NULL;
	}
	if (errno != ENOTEMPTY && errno != EEXIST)
		return tc_error_errno(errno, "%s: cannot replace", folder->path);
	TC_TRY(check_replaceable(folder));
	if (renameat2(AT_FDCWD, folder->temp, AT_FDCWD, folder->target, RENAME_EXCHANGE) == 0)
		return NULL;
	/* Not every file system can do that. */
	TC_TRY(make_sibling(folder, &aside));
	if (rename(folder->target, aside) == 0 && rename(folder->temp, folder->target) == 0) {
		free(folder->temp);
		folder->temp = TC_TAKE(aside);
		return NULL;
	}
	err = tc_error_errno(errno, "%s: cannot replace", folder->path);
	if (rmdir(aside) < 0)
		rename(aside, folder->target);
	return err;
}

static struct tc_error *sync_contents(const struct tc_folder *folder)
{
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < folder->names.count; i++) {
			TC_AUTO_FREE char *path =
				tc_format("%s/%s", folder->temp, folder->names.items[i]);
			TC_AUTO_CLOSE int fd = path && !pass ? open(path, O_RDONLY | O_CLOEXEC) :
							       -1;

			TC_TRY_ALLOC(path);
			TC_TRY(tc_context_check(folder->ctx));
			TC_TRY(pass ? tc_sync_path(path) :
				      tc_write_back(fd, folder->ctx, folder->path));
		}
	}
	return tc_sync_path(folder->temp);
}

struct tc_error *tc_folder_commit(struct tc_folder *folder)
{
	TC_AUTO_FREE char *listing = NULL;
	struct tc_folder_file *manifest;

	TC_TRY(tc_folder_add(folder, MANIFEST, &manifest));
	listing = tc_strings_join(&folder->names, "\n");
	TC_TRY_ALLOC(listing);
	TC_TRY(tc_folder_write(folder, manifest, listing, strlen(listing)));
	for (size_t i = 0; i < folder->nr_files; i++)
		TC_TRY(flush(folder, folder->files[i], (struct tc_blob){ 0 }));
	copy_mode(folder, 0);
	TC_TRY(sync_contents(folder));
	TC_TRY(put_in_place(folder));
	return tc_sync_parent(folder->target);
}
