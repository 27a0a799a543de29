/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/series.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "dat/file.h"

#define MAX_WAITING 1000U
#define MAX_DIGITS 18U

struct series_file {
	uint64_t number;
	struct stat identity;
};

struct tc_series {
	struct tc_series_options options;
	struct tc_spool_options file;
	tc_saved_fn *tell;
	void *user;
	uint64_t number, nr_added;
	struct series_file *kept; /* the oldest first; only with a limit */
	size_t nr_kept;
	uint64_t kept_bytes;
	struct tc_strings waiting; /* for the command; it has the first if `child` is set */
	pid_t child;
};

static bool has_limit(const struct tc_series *s)
{
	return s->options.keep_files || s->options.keep_bytes;
}

static char *path_of(const struct tc_series *s, uint64_t number)
{
	return tc_format("%s.%" PRIu64, s->file.output, number);
}

static uint64_t number_of(const char *path)
{
	return strtoull(strrchr(path, '.') + 1, NULL, 10);
}

static struct tc_error *remember(struct tc_series *s, const char *path)
{
	struct series_file *file;
	struct stat identity;

	if (lstat(path, &identity) < 0)
		return NULL;
	TC_TRY_ALLOC(file = TC_PUSH(s->kept, s->nr_kept));
	*file = (struct series_file){ number_of(path), identity };
	s->kept_bytes += identity.st_size;
	return NULL;
}

/* The label holds the file's own name, so a copy under another one is nobody's to delete. */
static bool is_labelled(const char *path)
{
	TC_AUTO(tc_file) *file = NULL;
	TC_AUTO(tc_error) *err = NULL;
	const struct tc_option *label;
	struct stat about;

	if (lstat(path, &about) < 0 || !S_ISREG(about.st_mode) ||
	    (err = tc_file_open(path, NULL, &file)))
		return false;
	label = tc_meta_option(tc_file_meta(file), TC_OPTION_SERIES);
	return label && tc_streq(label->payload.data, tc_base_name(path));
}

static int by_number(const void *a, const void *b)
{
	const struct series_file *one = a, *other = b;

	return (one->number > other->number) - (one->number < other->number);
}

static struct tc_error *take_over(struct tc_series *s, const char *name)
{
	const char *base = tc_base_name(s->file.output), *digits;
	TC_AUTO_FREE char *path = NULL;

	if (!tc_starts_with(name, base) || name[strlen(base)] != '.')
		return NULL;
	digits = name + strlen(base) + 1;
	if (*digits < '1' || digits[strspn(digits, "0123456789")] || strlen(digits) > MAX_DIGITS)
		return NULL;
	TC_TRY_ALLOC(path = path_of(s, number_of(name)));
	if (!is_labelled(path))
		return NULL;
	s->number = TC_MAX(s->number, number_of(name));
	return remember(s, path);
}

static struct tc_error *take_over_all(struct tc_series *s)
{
	TC_AUTO_FREE char *copy = strdup(s->file.output);
	struct tc_error *err = NULL;
	const struct dirent *entry;
	const char *name;
	DIR *folder;

	TC_TRY_ALLOC(copy);
	name = dirname(copy);
	if (!(folder = opendir(name)))
		return tc_error_errno(errno, "%s: cannot list", name);
	while (!err && (entry = readdir(folder)))
		err = take_over(s, entry->d_name);
	closedir(folder);
	if (s->nr_kept)
		qsort(s->kept, s->nr_kept, sizeof(*s->kept), by_number);
	return err;
}

struct tc_error *tc_series_new(const struct tc_series_options *options,
			       const struct tc_spool_options *file, tc_saved_fn *tell, void *user,
			       struct tc_series **out)
{
	TC_AUTO(tc_series) *s = malloc(sizeof(*s));
	TC_AUTO(tc_outfile) *trial = NULL;
	TC_AUTO_FREE char *path = NULL;

	TC_TRY_ALLOC(s);
	*s = (struct tc_series){ *options, *file, tell, .user = user };
	TC_TRY_ALLOC(path = path_of(s, 0));
	TC_TRY(tc_outfile_open(path, &trial));
	TC_TRY(has_limit(s) ? take_over_all(s) : NULL);
	*out = TC_TAKE(s);
	return NULL;
}

void tc_series_free(struct tc_series *s)
{
	if (!s)
		return;
	tc_strings_free(&s->waiting);
	free(s->kept);
	free(s);
}

/* The spool of a recording that died has a claim on its name. */
static bool is_taken(const struct tc_series *s, const char *path)
{
	TC_AUTO_FREE char *spool =
		s->file.temp_dir ? tc_format("%s/%s.spool", s->file.temp_dir, tc_base_name(path)) :
				   tc_format("%s.spool", path);
	struct stat about;

	return lstat(path, &about) == 0 || (spool && lstat(spool, &about) == 0);
}

struct tc_error *tc_series_next(struct tc_series *s, struct tc_spool_options *file, char **path)
{
	*path = NULL;
	do {
		free(*path);
		TC_TRY_ALLOC(*path = path_of(s, ++s->number));
	} while (is_taken(s, *path));
	*file = s->file;
	file->output = *path;
	return NULL;
}

struct tc_error *tc_series_label(const struct tc_series *s, const char *path, struct tc_meta *meta)
{
	return has_limit(s) ? tc_meta_add_text_option(meta, TC_OPTION_SERIES, tc_base_name(path)) :
			      NULL;
}

static bool is_unchanged(const char *path, const struct stat *then)
{
	struct stat now;

	return lstat(path, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void forget_waiting(struct tc_series *s, size_t index)
{
	char **item = &s->waiting.items[index];

	free(*item);
	memmove(item, item + 1, (--s->waiting.count - index) * sizeof(*item));
	s->waiting.items[s->waiting.count] = NULL;
}

static void skip_next_command(struct tc_series *s)
{
	tc_log(s->file.ctx, TC_LOG_WARNING,
	       "%s: the command is not run for it, being too far behind",
	       s->waiting.items[!!s->child]);
	forget_waiting(s, !!s->child);
}

/* Files that someone has moved away or replaced are no longer ours, and take no room. */
static void forget_changed(struct tc_series *s)
{
	size_t count = 0;

	for (size_t i = 0; i < s->nr_kept; i++) {
		TC_AUTO_FREE char *path = path_of(s, s->kept[i].number);

		if (!path || is_unchanged(path, &s->kept[i].identity))
			s->kept[count++] = s->kept[i];
		else
			s->kept_bytes -= s->kept[i].identity.st_size;
	}
	s->nr_kept = count;
}

static bool holds_too_much(const struct tc_series *s)
{
	return s->nr_kept > (s->options.keep_files ?: UINT64_MAX) ||
	       (s->nr_kept > 1 && s->kept_bytes > (s->options.keep_bytes ?: UINT64_MAX));
}

static struct tc_error *prune(struct tc_series *s)
{
	if (holds_too_much(s))
		forget_changed(s);
	while (holds_too_much(s)) {
		TC_AUTO_FREE char *path = path_of(s, s->kept->number);

		TC_TRY_ALLOC(path);
		if (unlink(path) < 0)
			tc_log(s->file.ctx, TC_LOG_WARNING, "%s: cannot delete: %s", path,
			       strerror(errno));
		if (s->waiting.count > !!s->child && tc_streq(s->waiting.items[!!s->child], path))
			skip_next_command(s);
		s->kept_bytes -= s->kept->identity.st_size;
		memmove(s->kept, s->kept + 1, --s->nr_kept * sizeof(*s->kept));
	}
	return NULL;
}

struct tc_error *tc_series_add(struct tc_series *s, const struct tc_saved *saved)
{
	s->nr_added++;
	s->tell(s->user, saved);
	TC_TRY(has_limit(s) ? remember(s, saved->path) : NULL);
	TC_TRY_ALLOC(!s->options.command || tc_strings_add(&s->waiting, saved->path));
	if (s->waiting.count > MAX_WAITING)
		skip_next_command(s);
	tc_series_run_commands(s, false);
	return prune(s);
}

uint64_t tc_series_room(const struct tc_series *s)
{
	uint64_t most = s->options.max_files ?: UINT64_MAX;

	return most - TC_MIN(s->nr_added, most);
}

/* The name is never a part of the script. Returns an errno. */
static int spawn(struct tc_series *s, char *path)
{
	const char *command = s->options.command;
	bool placed = strstr(command, "$1") || strstr(command, "${1") || strstr(command, "$@");
	TC_AUTO_FREE char *script = tc_format("%s%s", command, placed ? "" : " \"$1\"");
	char *argv[] = { (char *)"sh", (char *)"-c", script, (char *)"sh", path, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int failure;

	if (!script)
		return ENOMEM;
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	failure = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0) ?:
			  posix_spawn(&s->child, "/bin/sh", &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

void tc_series_run_commands(struct tc_series *s, bool wait)
{
	while (s->waiting.count) {
		char *path = s->waiting.items[0];
		int failure = s->child ? 0 : spawn(s, path), status = 0;

		if (failure)
			tc_log(s->file.ctx, TC_LOG_WARNING, "%s: cannot run the command: %s", path,
			       strerror(failure));
		else if (!waitpid(s->child, &status, wait ? 0 : WNOHANG))
			return;
		if (WIFSIGNALED(status))
			tc_log(s->file.ctx, TC_LOG_WARNING, "%s: the command ended by a signal: %s",
			       path, strsignal(WTERMSIG(status)));
		else if (status)
			tc_log(s->file.ctx, TC_LOG_WARNING, "%s: the command exited with status %d",
			       path, WEXITSTATUS(status));
		s->child = 0;
		forget_waiting(s, 0);
	}
}
