/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

/* A negative offset writes at the file's position. */
static struct tc_error *write_at(int fd, const char *data, size_t size, off_t offset,
				 const char *name)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = offset < 0 ? write(fd, data + done, size - done) :
					 pwrite(fd, data + done, size - done, offset + (off_t)done);

		if (n > 0)
			done += n;
		else if (n == 0 || errno != EINTR)
			return tc_error_errno(n ? errno : EIO, "%s: cannot write", name);
	}
	return NULL;
}

struct tc_error *tc_write_all(int fd, const void *data, size_t size, const char *name)
{
	return write_at(fd, data, size, -1, name);
}

struct tc_error *tc_pwrite_all(int fd, const void *data, size_t size, uint64_t offset,
			       const char *name)
{
	return write_at(fd, data, size, (off_t)offset, name);
}

struct tc_error *tc_copy_all(int fd, int from, const char *name)
{
	off_t done = 0;
	ssize_t n;

	while ((n = sendfile(fd, from, &done, INT32_MAX)) > 0)
		continue;
	return n ? tc_error_errno(errno, "%s: cannot write", name) : NULL;
}

struct tc_error *tc_pread_all(int fd, void *data, size_t size, uint64_t offset, const char *name)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (n > 0)
			done += n;
		else if (n == 0)
			return tc_error_new(TC_ECORRUPT,
					    "%s: need %zu bytes at %#" PRIx64 ", have %zu", name,
					    size, offset, done);
		else if (errno != EINTR)
			return tc_error_errno(errno, "%s: cannot read at %#" PRIx64, name, offset);
	}
	return NULL;
}

struct tc_error *tc_read_rest(int fd, struct tc_buf *out, const char *name)
{
	for (;;) {
		char *to = tc_buf_reserve(out, 4096);
		ssize_t n;

		TC_TRY_ALLOC(to);
		/* Some tracefs files allocate a buffer as large as the read. */
		n = read(fd, to, TC_MIN(out->cap - out->len - 1, (size_t)1 << 20));
		if (n == 0)
			return NULL;
		if (n > 0)
			out->len += n;
		else if (errno != EINTR)
			return tc_error_errno(errno, "%s: cannot read", name);
	}
}

struct tc_error *tc_read_file(const char *path, struct tc_buf *out)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? tc_error_errno(errno, "%s", path) : tc_read_rest(fd, out, path);
}

const char *tc_scratch_folder(const char *output)
{
	const char *temp = secure_getenv("TMPDIR");
	struct stat old;

	if (output && !tc_streq(output, "-") && (stat(output, &old) < 0 || S_ISREG(old.st_mode)))
		return NULL;
	return temp && *temp ? temp : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int open_scratch_in(const char *folder)
{
	TC_AUTO_FREE char *path = tc_format("%s/.trace-cmd-XXXXXX", folder);
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	/* Not every file system has files without names. */
	if (fd < 0 && path && (fd = mkostemp(path, O_CLOEXEC)) >= 0)
		unlink(path);
	return fd;
}

struct tc_error *tc_scratch_open(const char *output, int *fd)
{
	const char *elsewhere = tc_scratch_folder(output);
	TC_AUTO_FREE char *target = NULL;
	struct stat old;

	*fd = -1;
	if (output && (!*output || (stat(output, &old) == 0 && S_ISDIR(old.st_mode))))
		return tc_error_errno(*output ? EISDIR : ENOENT, "%s: cannot create", output);
	if (output && !elsewhere)
		TC_TRY_ALLOC(target = realpath(output, NULL) ?: strdup(output));
	*fd = open_scratch_in(target ? dirname(target) : elsewhere);
	if (*fd >= 0)
		return NULL;
	if (target)
		return tc_error_errno(errno, "%s: cannot create", output);
	return tc_scratch_hint(output, tc_error_errno(errno, "%s: cannot create a temporary file",
						      elsewhere));
}

struct tc_error *tc_scratch_hint(const char *output, struct tc_error *err)
{
	if (!err || !tc_scratch_folder(output))
		return err;
	return tc_error_hint(err, "TMPDIR names the folder for temporary files");
}

static struct tc_error *sync_fd(int fd, const char *name)
{
	if (fsync(fd) == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS)
		return NULL;
	return tc_error_errno(errno, "%s: cannot write", name);
}

struct tc_error *tc_write_back(int fd, const struct tc_context *ctx, const char *name)
{
	const off_t slice = 4 << 20;
	struct stat status;

	for (off_t at = 0; fstat(fd, &status) == 0 && at < status.st_size; at += slice) {
		sync_file_range(fd, at, 2 * slice, SYNC_FILE_RANGE_WRITE);
		if (sync_file_range(fd, at, slice, SYNC_FILE_RANGE_WRITE_AND_WAIT) < 0 &&
		    (errno == EIO || errno == ENOSPC || errno == EDQUOT))
			return tc_error_errno(errno, "%s: cannot write", name);
		TC_TRY(tc_context_check(ctx));
	}
	return NULL;
}

struct tc_error *tc_sync_path(const char *path)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* A folder may take files without letting itself be read. */
	if (fd < 0)
		return errno == EACCES ? NULL : tc_error_errno(errno, "%s: cannot sync", path);
	return sync_fd(fd, path);
}

struct tc_error *tc_sync_parent(const char *path)
{
	TC_AUTO_FREE char *copy = strdup(path);

	TC_TRY_ALLOC(copy);
	return tc_sync_path(dirname(copy));
}

void tc_sync_start_path(const char *path)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void tc_raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A file without a name goes when its writer dies. It is named through /proc, where that works. */
static int open_unnamed(const char *target, mode_t mode)
{
	TC_AUTO_FREE char *copy = strdup(target);

	if (!copy || access("/proc/self/fd", X_OK) < 0)
		return -1;
	return open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
}

/* Gives the file a temporary name, creating it with `mode` unless it is open already. */
static struct tc_error *name_temp(struct tc_outfile *file, mode_t mode)
{
	char unnamed[32];

	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d", file->fd);
	for (unsigned int attempt = 0; !file->temp; attempt++) {
		TC_AUTO_FREE char *temp =
			tc_format("%s.%d-%u.tmp", file->target, getpid(), attempt);
		int result;

		TC_TRY_ALLOC(temp);
		if (file->fd >= 0)
			result = linkat(AT_FDCWD, unnamed, AT_FDCWD, temp, AT_SYMLINK_FOLLOW);
		else
			result = file->fd = open(temp, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (result >= 0)
			file->temp = TC_TAKE(temp);
		else if (errno != EEXIST)
			return tc_error_errno(errno, "%s: cannot create", file->path);
	}
	return NULL;
}

static struct tc_error *open_temp(struct tc_outfile *file, const struct stat *old)
{
	mode_t mode = old ? old->st_mode & 0777 : 0666;

	/* Through a symbolic link, it is the file behind it that is replaced. */
	file->target = old ? realpath(file->path, NULL) : strdup(file->path);
	if (!file->target)
		return tc_error_errno(errno, "%s", file->path);
	file->fd = open_unnamed(file->target, mode);
	if (file->fd < 0)
		TC_TRY(name_temp(file, mode));
	/* The umask is for new files. Some file systems have no modes to set. */
	if (old)
		fchmod(file->fd, mode);
	return NULL;
}

struct tc_error *tc_outfile_open(const char *path, struct tc_outfile **out)
{
	TC_AUTO(tc_outfile) *file = calloc(1, sizeof(*file));
	bool standard = tc_streq(path, "-");
	struct stat old;
	bool exists = !standard && stat(path, &old) == 0;

	TC_TRY_ALLOC(file);
	file->fd = -1;
	file->path = strdup(standard ? "standard output" : path);
	TC_TRY_ALLOC(file->path);
	if (standard)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (exists && !S_ISREG(old.st_mode))
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		TC_TRY(open_temp(file, exists ? &old : NULL));
	if (file->fd < 0)
		return tc_error_errno(errno, "%s: cannot create", file->path);
	*out = TC_TAKE(file);
	return NULL;
}

static struct tc_error *close_outfile(struct tc_outfile *file, bool sync)
{
	if (file->fd < 0)
		return NULL;
	/* The long wait comes while there is no name that an interruption would leave behind. */
	if (file->target && sync)
		TC_TRY(tc_write_back(file->fd, file->ctx, file->path));
	if (file->target)
		TC_TRY(name_temp(file, 0));
	if (file->target && sync)
		TC_TRY(sync_fd(file->fd, file->path));
	return close(tc_take_fd(&file->fd)) < 0 ?
		       tc_error_errno(errno, "%s: cannot write", file->path) :
		       NULL;
}

struct tc_error *tc_outfile_close(struct tc_outfile *file)
{
	return close_outfile(file, true);
}

struct tc_error *tc_outfile_commit_unsynced(struct tc_outfile *file)
{
	TC_TRY(close_outfile(file, false));
	if (file->temp && rename(file->temp, file->target) < 0)
		return tc_error_errno(errno, "%s: cannot replace", file->path);
	free(TC_TAKE(file->temp));
	return NULL;
}

struct tc_error *tc_outfile_commit(struct tc_outfile *file)
{
	TC_TRY(tc_outfile_close(file));
	TC_TRY(tc_outfile_commit_unsynced(file));
	return file->target ? tc_sync_parent(file->target) : NULL;
}

void tc_outfile_free(struct tc_outfile *file)
{
	if (!file)
		return;
	tc_auto_close(&file->fd);
	if (file->temp)
		unlink(file->temp);
	free(file->temp);
	free(file->target);
	free(file->path);
	free(file);
}
