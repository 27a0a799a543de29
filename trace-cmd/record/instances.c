/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/instances.h"

#include <limits.h>
#include <sys/stat.h>

#include "kernel/tracefs.h"

#define MARK_FOLDER "/run/trace-cmd"

const struct cli_option instance_options[] = {
	CLI_LIST(struct instance_args, names, 'B', NULL, "INSTANCE",
		 "work on this instance instead of the top buffer"),
	CLI_FLAG(struct instance_args, all, 'a', NULL, "work on every instance instead"),
	CLI_FLAG(struct instance_args, top, 't', NULL, "with -B or -a, on the top buffer too"),
	CLI_END
};

struct tc_error *instances_resolve(const struct instance_args *args, struct tc_strings *out)
{
	const char *root;

	TC_TRY(tc_tracefs_root(&root));
	if (args->top || (!args->all && !args->names.count))
		TC_TRY_ALLOC(tc_strings_add(out, ""));
	if (args->all)
		TC_TRY(tc_tracefs_instances(out));
	for (size_t i = 0; i < args->names.count; i++) {
		TC_TRY(tc_tracefs_check_name(args->names.items[i]));
		TC_TRY(tc_tracefs_check_instance(args->names.items[i]));
		if (!tc_strings_has(out, args->names.items[i]))
			TC_TRY_ALLOC(tc_strings_add(out, args->names.items[i]));
	}
	return NULL;
}

struct tc_error *instances_write(const struct instance_args *args, const char *file,
				 const char *text)
{
	TC_AUTO_STRINGS names = { 0 };
	struct tc_error *err = NULL;

	TC_TRY(instances_resolve(args, &names));
	for (size_t i = 0; i < names.count; i++)
		err = tc_error_first(err, tc_tracefs_write(names.items[i], file, text));
	return err;
}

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

void instance_mark_bare(const char *name)
{
	struct mark mark = describe(name);

	mkdir(MARK_FOLDER, 0755);
	unlink(mark.path);
	/* Without the mark, the instance merely needs `reset -d`. */
	if (symlink(mark.identity, mark.path) < 0)
		rmdir(MARK_FOLDER);
}

bool instance_take_mark(const char *name)
{
	struct mark mark = describe(name);
	char found[sizeof(mark.identity)] = "";

	if (readlink(mark.path, found, sizeof(found) - 1) < 0)
		return false;
	unlink(mark.path);
	rmdir(MARK_FOLDER);
	return tc_streq(found, mark.identity);
}
