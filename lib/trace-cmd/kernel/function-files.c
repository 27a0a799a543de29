/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/function-files.h"

#include <fnmatch.h>
#include <limits.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "kernel/tracefs.h"
#include "symbols/source-functions.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define IN_TREE "kernel/"

struct job {
	const struct tc_functions *functions;
	const struct tc_file_filter *filter;
	struct utsname machine;
	struct tc_source_query query;
	char *glob, *vmlinux;
	char tag[80]; /* what follows a function of the file at hand: "" or " [MODULE]" */
	bool *chosen, found;
};

static void free_job(struct job *job)
{
	free(job->query.top);
	free(job->glob);
	free(job->vmlinux);
}

/* The first function with the name that `line` starts with, or `count`. */
static size_t find_name(const struct job *job, const char *line,
			const struct tc_source_function *functions, size_t count)
{
	size_t length = strcspn(line, " "), low = 0;

	if (!tc_streq(line + length, job->tag))
		return count;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strncmp(functions[middle].name, line, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count || strncmp(functions[low].name, line, length) != 0)
		return count;
	return functions[low].name[length] ? count : low;
}

/* Both lists have namesakes by address, which tells them apart if all of them can be traced. */
static struct tc_error *choose(void *user, const struct tc_source_function *functions, size_t count)
{
	struct job *job = user;
	const struct tc_strings *lines = &job->functions->lines;
	TC_AUTO_FREE struct {
		size_t listed, seen;
	} *tallies = calloc(count + 1, sizeof(*tallies));

	TC_TRY_ALLOC(tallies);
	if (job->filter->module && !*job->tag)
		return NULL;
	for (size_t i = 0; i < lines->count; i++)
		tallies[find_name(job, lines->items[i], functions, count)].listed++;
	for (size_t i = 0; i < lines->count; i++) {
		size_t first = find_name(job, lines->items[i], functions, count), end = first;
		bool wanted = false;

		while (end < count && tc_streq(functions[end].name, functions[first].name))
			wanted |= functions[end++].wanted;
		if (wanted && tallies[first].listed == end - first)
			wanted = functions[first + tallies[first].seen++].wanted;
		job->chosen[i] |= wanted;
		job->found |= wanted;
	}
	return NULL;
}

static struct tc_error *search_file(struct job *job, const char *path, const char *notes_path)
{
	TC_AUTO_BUF notes = { 0 };

	if (access(notes_path, R_OK) == 0)
		TC_TRY(tc_read_file(notes_path, &notes));
	job->query.notes = (struct tc_blob){ notes.data, notes.len };
	return tc_source_functions(path, &job->query);
}

static struct tc_error *say_what_to_install(const struct job *job, struct tc_error *err)
{
	const char *release = job->machine.release;

	return tc_error_hint(
		err,
		"install linux-image-%s-dbg (Debian), linux-image-%s-dbgsym (Ubuntu) or "
		"kernel-debuginfo (Fedora, RHEL), or give --vmlinux FILE",
		release, release);
}

static struct tc_error *find_vmlinux(struct job *job)
{
	static const char *const places[][2] = {
		{ DEBUG_FOLDER "/boot/vmlinux-", "" },
		{ DEBUG_FOLDER "/lib/modules/", "/vmlinux" },
		{ DEBUG_FOLDER "/usr/lib/modules/", "/vmlinux.debug" },
		{ "/lib/modules/", "/build/vmlinux" },
	};

	if (job->filter->vmlinux) {
		job->vmlinux = strdup(job->filter->vmlinux);
		return job->vmlinux ? NULL : tc_error_nomem();
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(places); i++) {
		job->vmlinux =
			tc_format("%s%s%s", places[i][0], job->machine.release, places[i][1]);
		TC_TRY_ALLOC(job->vmlinux);
		if (access(job->vmlinux, F_OK) == 0)
			return NULL;
		free(TC_TAKE(job->vmlinux));
	}
	return say_what_to_install(job, tc_error_new(TC_EUNSUPPORTED,
						     "the kernel's debug information is not here"));
}

/* In the build tree that holds vmlinux, or in a debug package. `stem` is like fs/ext4/ext4. */
static struct tc_error *search_module(struct job *job, const char *stem, const char *name)
{
	static const char *const folders[] = { DEBUG_FOLDER "/lib/modules",
					       DEBUG_FOLDER "/usr/lib/modules" };
	char path[PATH_MAX], notes[128];

	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	snprintf(job->tag, sizeof(job->tag), " [%s]", name);
	snprintf(path, sizeof(path), "%.*s%s.ko", (int)(tc_base_name(job->vmlinux) - job->vmlinux),
		 job->vmlinux, stem);
	for (size_t i = 0; i < 2 * TC_ARRAY_SIZE(folders) && access(path, F_OK) < 0; i++)
		snprintf(path, sizeof(path), "%s/%s/" IN_TREE "%s.ko%s", folders[i / 2],
			 job->machine.release, stem, i % 2 ? ".debug" : "");
	if (access(path, F_OK) < 0)
		return say_what_to_install(job,
					   tc_error_new(TC_EUNSUPPORTED, "it has no debug file"));
	return search_file(job, path, notes);
}

/* `line` is of modules.dep: "kernel/fs/ext4/ext4.ko.xz: ...". A module's source is in its folder.
 */
static void consider_module(struct job *job, char *line)
{
	char *suffix = strstr(line, ".ko"), name[64], loaded[128];
	size_t literal = strchr(job->glob, '/') ? strcspn(job->glob, "*?[\\") : 0;
	TC_AUTO(tc_error) *err = NULL;

	if (!suffix || !tc_starts_with(line, IN_TREE))
		return;
	*suffix = '\0';
	line += strlen(IN_TREE);
	snprintf(name, sizeof(name), "%s", tc_base_name(line));
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	snprintf(loaded, sizeof(loaded), "/sys/module/%s/initstate", name);
	if (strncmp(line, job->glob, TC_MIN(literal, (size_t)(tc_base_name(line) - line))) != 0 ||
	    (job->filter->module && fnmatch(job->filter->module, name, 0)) ||
	    access(loaded, F_OK) < 0)
		return;
	err = search_module(job, line, name);
	if (err)
		tc_log(job->filter->ctx, TC_LOG_WARNING, "the module %s is left out: %s", name,
		       err->text);
}

static struct tc_error *search_modules(struct job *job)
{
	TC_AUTO_FREE char *path = tc_format("/lib/modules/%s/modules.dep", job->machine.release);
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY_ALLOC(path);
	if (access(path, F_OK) == 0)
		TC_TRY(tc_tracefs_read_lines("", path, &lines));
	else if (access("/proc/modules", F_OK) == 0)
		tc_log(job->filter->ctx, TC_LOG_WARNING, "modules are left out: there is no %s",
		       path);
	for (size_t i = 0; i < lines.count; i++)
		consider_module(job, lines.items[i]);
	return NULL;
}

struct tc_error *tc_functions_match_file(const struct tc_functions *functions,
					 const struct tc_file_filter *filter, bool *chosen)
{
	__attribute__((cleanup(free_job))) struct job job = { functions, .filter = filter };
	const char *glob = filter->glob + (tc_starts_with(filter->glob, "./") ? 2 : 0);
	struct tc_error *err;

	if (!*glob)
		return tc_error_new(TC_EUSAGE, "it needs a source file, a folder or a glob");
	job.chosen = chosen;
	job.glob = tc_format("%s%s", glob, *tc_base_name(glob) ? "" : "*");
	TC_TRY_ALLOC(job.glob);
	job.query = (struct tc_source_query){ job.glob, .take = choose, .user = &job };
	uname(&job.machine);
	TC_TRY(find_vmlinux(&job));
	err = search_file(&job, job.vmlinux, "/sys/kernel/notes");
	if (err)
		return say_what_to_install(&job, err);
	TC_TRY(search_modules(&job));
	if (job.found)
		return NULL;
	return tc_error_hint(
		tc_error_new(TC_EUSAGE, "no function that can be traced is from there"),
		"a path starts at the top of the kernel's source, and a module must be "
		"loaded");
}
