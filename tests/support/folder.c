/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/folder.h"

#include <dirent.h>
#include <err.h>
#include <ftw.h>
#include <limits.h>

#include "base/util.h"

static char path[PATH_MAX];

void folder_enter(void)
{
	snprintf(path, sizeof(path), "%s/trace-cmd-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(path) || chdir(path) < 0)
		err(1, "%s", path);
}

static int remove_one(const char *name, const struct stat *status TC_UNUSED, int kind TC_UNUSED,
		      struct FTW *place TC_UNUSED)
{
	return remove(name);
}

void folder_leave(void)
{
	if (chdir("/") < 0 || nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS) < 0)
		err(1, "%s", path);
}

const char *folder_listing(void)
{
	static char *listing;
	TC_AUTO_STRINGS names = { 0 };
	DIR *entries = opendir(".");

	if (!entries)
		err(1, "%s", path);
	for (struct dirent *entry; (entry = readdir(entries));) {
		if (!tc_streq(entry->d_name, ".") && !tc_streq(entry->d_name, ".."))
			tc_strings_add(&names, entry->d_name);
	}
	closedir(entries);
	tc_strings_sort(&names);
	free(listing);
	listing = tc_strings_join(&names, " ");
	return listing;
}
