/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* For kernels before 5.6, which cannot resolve a path within a folder. */
static int open_if_inside(const char *root, const char *path, int flags)
{
	TC_AUTO_FREE char *joined = tc_format("%s/%s", root, path);
	TC_AUTO_FREE char *top = realpath(root, NULL);
	TC_AUTO_FREE char *real = top && joined ? realpath(joined, NULL) : NULL;

	if (!real)
		return -1;
	if (tc_streq(top, "/") || (tc_starts_with(real, top) && real[strlen(top)] == '/'))
		return open(joined, flags);
	errno = EXDEV;
	return -1;
}

static struct tc_error *open_checked(const char *root, const char *path, int flags, int *out)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	TC_AUTO_CLOSE int top = root ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	TC_AUTO_CLOSE int fd = -1;
	struct stat about;

	if (!root) {
		fd = open(path, flags | O_CLOEXEC);
	} else if (top >= 0) {
		fd = (int)syscall(SYS_openat2, top, path, &how, sizeof(how));
		if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
			fd = open_if_inside(root, path, flags | O_CLOEXEC);
	}
	if (fd < 0 || fstat(fd, &about) < 0)
		return tc_error_errno(errno, "cannot be opened");
	if (!S_ISREG(about.st_mode))
		return tc_error_new(TC_EFORMAT, "not a regular file");
	if (!about.st_size)
		return tc_error_new(TC_EFORMAT, "an empty file");
	*out = tc_take_fd(&fd);
	return NULL;
}

struct tc_error *tc_open_rooted(const char *root, const char *path, int *fd)
{
	TC_AUTO_CLOSE int looked_at = -1;

	/* Merely opening a device can set it going. */
	TC_TRY(open_checked(root, path, O_PATH, &looked_at));
	return open_checked(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, fd);
}

struct tc_error *tc_check_root(const char *root)
{
	TC_AUTO_CLOSE int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? tc_error_errno(errno, "%s", root) : NULL;
}
