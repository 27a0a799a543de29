/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/instance-mark.h"

#include <limits.h>
#include <sys/stat.h>

#include "kernel/tracefs.h"

#define MARK_FOLDER "/run/trace-cmd"

/* A mark is a symbolic link to the instance's inode number, which a namesake will not have. */
struct mark {
	char path[PATH_MAX];
	char identity[32];
};

static struct mark describe(const char *name)
{
	TC_AUTO_FREE char *folder = NULL;
	TC_AUTO(tc_error) *err = tc_tracefs_path(name, "", &folder);
	struct stat about = { 0 };
	struct mark mark;

	if (!err)
		stat(folder, &about);
	snprintf(mark.path, sizeof(mark.path), MARK_FOLDER "/%s", name);
	snprintf(mark.identity, sizeof(mark.identity), "%llu", (unsigned long long)about.st_ino);
	return mark;
}

void tc_instance_mark(const char *name)
{
	struct mark mark = describe(name);

	mkdir(MARK_FOLDER, 0755);
	unlink(mark.path);
	/* Without the mark, the instance merely needs `reset -d`. */
	if (symlink(mark.identity, mark.path) < 0)
		rmdir(MARK_FOLDER);
}

bool tc_instance_take_mark(const char *name)
{
	struct mark mark = describe(name);
	char found[sizeof(mark.identity)] = "";

	if (readlink(mark.path, found, sizeof(found) - 1) < 0)
		return false;
	unlink(mark.path);
	rmdir(MARK_FOLDER);
	return tc_streq(found, mark.identity);
}
