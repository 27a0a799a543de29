/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tracefs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <tracefs.h>

#include "base/io.h"
#include "base/suggest.h"
#include "kernel/features.h"

static pthread_mutex_t root_lock = PTHREAD_MUTEX_INITIALIZER;
static char root[PATH_MAX];

static struct tc_error *explain_rights(struct tc_error *err)
{
	if (!err || (err->errnum != EACCES && err->errnum != EPERM))
		return err;
	if (geteuid() == 0)
		return tc_error_hint(err, "the kernel is locked down, or this is a container "
					  "without the right to trace");
	return tc_error_hint(err, "tracing needs root: use sudo, or join the group that owns "
				  "tracefs (mount -o gid=GROUP)");
}

static struct tc_error *find_root(void)
{
	const char *found;
	char probe[PATH_MAX];

	tracefs_set_loglevel(TEP_LOG_NONE);
	errno = 0;
	found = tracefs_tracing_dir();
	if (!found && (errno == ENODEV || access("/sys/kernel/tracing", F_OK) < 0) &&
	    errno != EACCES)
		return tc_error_new(TC_EUNSUPPORTED,
				    "this kernel has no tracefs: it needs CONFIG_FTRACE");
	if (!found)
		return explain_rights(
			tc_error_errno(EPERM, "tracefs is not mounted, and cannot be mounted"));
	snprintf(probe, sizeof(probe), "%s/tracing_on", found);
	if (access(probe, R_OK) < 0)
		return explain_rights(tc_error_errno(errno, "cannot use tracefs at %s", found));
	snprintf(root, sizeof(root), "%s", found);
	return NULL;
}

struct tc_error *tc_tracefs_root(const char **path)
{
	struct tc_error *err;

	pthread_mutex_lock(&root_lock);
	err = *root ? NULL : find_root();
	pthread_mutex_unlock(&root_lock);
	*path = root;
	return err;
}

struct tc_error *tc_tracefs_use_copy(const char *dir)
{
	char whole[PATH_MAX];

	if (!realpath(dir, whole))
		return tc_error_errno(errno, "%s", dir);
	tracefs_set_loglevel(TEP_LOG_NONE);
	TC_TRY_ALLOC(tracefs_set_tracing_dir(whole) == 0);
	pthread_mutex_lock(&root_lock);
	memcpy(root, whole, strlen(whole) + 1);
	pthread_mutex_unlock(&root_lock);
	return NULL;
}

bool tc_tracefs_shares_pids(void)
{
	const ino_t first_namespace = 0xeffffffcU; /* the kernel's PROC_PID_INIT_INO */
	struct stat ours;

	return stat("/proc/self/ns/pid", &ours) < 0 || ours.st_ino == first_namespace;
}

struct tc_error *tc_tracefs_path(const char *instance, const char *file, char **path)
{
	const char *top;

	if (*file == '/') {
		*path = strdup(file);
	} else {
		TC_TRY(tc_tracefs_root(&top));
		*path = tc_format("%s%s%s%s%s", top, *instance ? "/instances/" : "", instance,
				  *file ? "/" : "", file);
	}
	return *path ? NULL : tc_error_nomem();
}

bool tc_tracefs_exists(const char *instance, const char *file)
{
	TC_AUTO_FREE char *path = NULL;
	TC_AUTO(tc_error) *err = tc_tracefs_path(instance, file, &path);

	return !err && access(path, F_OK) == 0;
}

static struct tc_error *file_error(int errnum, const char *path, const char *file)
{
	const char *need = errnum == ENOENT ? tc_feature_need(TC_FEATURE_FILE, file) : NULL;

	if (need)
		return tc_error_new(TC_EUNSUPPORTED, "this kernel has no %s: it needs %s", path,
				    need);
	return explain_rights(tc_error_errno(errnum, "%s", path));
}

struct tc_error *tc_tracefs_require(const char *instance, const char *file)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_path(instance, file, &path));
	return access(path, F_OK) == 0 ? NULL : file_error(errno, path, file);
}

struct tc_error *tc_tracefs_open(const char *instance, const char *file, int flags, int *fd)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_path(instance, file, &path));
	*fd = open(path, flags | O_CLOEXEC);
	return *fd >= 0 ? NULL : file_error(errno, path, file);
}

struct tc_error *tc_tracefs_read(const char *instance, const char *file, struct tc_buf *out)
{
	TC_AUTO_CLOSE int fd = -1;

	TC_TRY(tc_tracefs_open(instance, file, O_RDONLY, &fd));
	return tc_read_rest(fd, out, file);
}

struct tc_error *tc_tracefs_read_text(const char *instance, const char *file, char **text)
{
	TC_AUTO_BUF whole = { 0 };

	TC_TRY(tc_tracefs_read(instance, file, &whole));
	while (whole.len && isspace((unsigned char)whole.data[whole.len - 1]))
		whole.len--;
	*text = strdup(tc_buf_str(&whole));
	return *text ? NULL : tc_error_nomem();
}

struct tc_error *tc_tracefs_read_lines(const char *instance, const char *file,
				       struct tc_strings *lines)
{
	TC_AUTO_FREE char *text = NULL;
	struct tc_error *err = tc_tracefs_read_text(instance, file, &text);
	char *rest = text;

	if (err && (err->code == TC_EUNSUPPORTED || err->errnum == ENOENT)) {
		tc_error_free(err);
		return NULL;
	}
	TC_TRY(err);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (*line && *line != '#' && !tc_streq(line, "no pid"))
			TC_TRY_ALLOC(tc_strings_add(lines, line));
	}
	return NULL;
}

bool tc_tracefs_holds(const char *instance, const char *file, const char *text)
{
	TC_AUTO_FREE char *held = NULL;
	TC_AUTO(tc_error) *err = tc_tracefs_read_text(instance, file, &held);

	return !err && tc_streq(held, text);
}

struct tc_error *tc_tracefs_list(const char *instance, const char *folder, struct tc_strings *names)
{
	TC_AUTO_FREE char *path = NULL;
	const struct dirent *entry;
	bool added = true;
	DIR *dir;

	TC_TRY(tc_tracefs_path(instance, folder, &path));
	dir = opendir(path);
	if (!dir)
		return errno == ENOENT || errno == ENOTDIR ? NULL : file_error(errno, path, folder);
	while (added && (entry = readdir(dir))) {
		if (!tc_streq(entry->d_name, ".") && !tc_streq(entry->d_name, ".."))
			added = tc_strings_add(names, entry->d_name);
	}
	closedir(dir);
	return added ? NULL : tc_error_nomem();
}

int tc_tracefs_put(const char *path, bool append, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | (append ? O_APPEND : O_TRUNC)), failure = 0;
	const char *end = text + strlen(text);

	if (fd < 0)
		return errno;
	/* A list of functions is taken one word to a write. */
	while (text < end) {
		ssize_t taken = write(fd, text, end - text);

		if (taken > 0) {
			text += taken;
		} else if (taken == 0 || errno != EINTR) {
			failure = failure ? failure : taken ? errno : EIO;
			text = strchrnul(text, '\n') + 1;
		}
	}
	close(fd);
	return failure;
}

/* Adds the last entry of error_log, if it quotes a part of `text`. */
static struct tc_error *add_kernel_words(struct tc_error *err, const char *instance,
					 const char *text)
{
	TC_AUTO_STRINGS ctx = { 0 };
	const char *reason, *command;

	tc_error_free(tc_tracefs_read_lines(instance, "error_log", &ctx));
	if (ctx.count < 3)
		return err;
	reason = strstr(ctx.items[ctx.count - 3], "error: ");
	command = strstr(ctx.items[ctx.count - 2], "Command: ");
	if (!reason || !command || !strstr(text, command + strlen("Command: ")))
		return err;
	for (const char *later; (later = strstr(reason + 1, "error: "));)
		reason = later;
	return tc_error_hint(err, "the kernel says: %s\n%s\n%s", reason + strlen("error: "),
			     ctx.items[ctx.count - 2], ctx.items[ctx.count - 1]);
}

static struct tc_error *echo(const char *instance, const char *file, bool append, const char *text)
{
	TC_AUTO_FREE char *line = tc_format("%s%s", text, *text ? "\n" : "");
	TC_AUTO_FREE char *path = NULL;
	struct tc_error *err;
	int failure;

	TC_TRY_ALLOC(line);
	TC_TRY(tc_tracefs_path(instance, file, &path));
	failure = tc_tracefs_put(path, append, line);
	if (!failure)
		return NULL;
	if (access(path, W_OK) < 0)
		return file_error(errno, path, file);
	err = tc_error_errno(failure, "the kernel refused '%.*s' for %s",
			     (int)TC_MIN(strcspn(text, "\n"), 400U), text, path);
	if (failure == EBUSY)
		return tc_error_hint(err, "another program is using it, or reading this buffer");
	return add_kernel_words(err, instance, text);
}

struct tc_error *tc_tracefs_write(const char *instance, const char *file, const char *text)
{
	return echo(instance, file, false, text);
}

struct tc_error *tc_tracefs_append(const char *instance, const char *file, const char *text)
{
	return echo(instance, file, true, text);
}

struct tc_error *tc_tracefs_option_words(const char *instance, struct tc_strings *words)
{
	size_t first = words->count;

	TC_TRY(tc_tracefs_list(instance, "options", words));
	for (size_t i = first, end = words->count; i < end; i++) {
		TC_AUTO_FREE char *off = tc_format("no%s", words->items[i]);

		TC_TRY_ALLOC(off && tc_strings_add(words, off));
	}
	return NULL;
}

struct tc_error *tc_tracefs_options(const char *instance, struct tc_strings *options)
{
	TC_AUTO_STRINGS names = { 0 };
	char text[NAME_MAX + 16];

	TC_TRY(tc_tracefs_list(instance, "options", &names));
	for (size_t i = 0; i < names.count; i++) {
		bool off;

		snprintf(text, sizeof(text), "options/%s", names.items[i]);
		off = tc_tracefs_holds(instance, text, "0");
		snprintf(text, sizeof(text), "%s%s", off ? "no" : "", names.items[i]);
		TC_TRY_ALLOC(tc_strings_add(options, text));
	}
	return NULL;
}

struct tc_error *tc_tracefs_instances(struct tc_strings *names)
{
	return tc_tracefs_list("", "instances", names);
}

struct tc_error *tc_tracefs_check_name(const char *name)
{
	if (!*name || strpbrk(name, "/\n") || tc_streq(name, ".") || tc_streq(name, "..") ||
	    strlen(name) > NAME_MAX)
		return tc_error_new(TC_EUSAGE, "'%s' cannot be the name of an instance", name);
	return NULL;
}

struct tc_error *tc_tracefs_check_instance(const char *name)
{
	TC_AUTO_STRINGS names = { 0 };

	TC_TRY(tc_tracefs_instances(&names));
	if (!*name || tc_strings_has(&names, name))
		return NULL;
	return tc_suggest_from(tc_error_new(TC_EUSAGE, "there is no instance '%s'", name), name,
			       &names);
}

struct tc_error *tc_tracefs_make_instance(const char *name)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_check_name(name));
	TC_TRY(tc_tracefs_require("", "instances"));
	TC_TRY(tc_tracefs_path(name, "", &path));
	if (mkdir(path, 0750) < 0)
		return explain_rights(tc_error_errno(errno, "cannot make the instance %s", path));
	return NULL;
}

struct tc_error *tc_tracefs_remove_instance(const char *name)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_check_name(name));
	TC_TRY(tc_tracefs_path(name, "", &path));
	if (rmdir(path) < 0)
		return explain_rights(tc_error_errno(errno, "cannot remove the instance %s", path));
	return NULL;
}
