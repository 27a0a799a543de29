/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/journal.h"

#include "base/escape.h"
#include "kernel/instance-mark.h"
#include "kernel/lock.h"
#include "kernel/tracefs.h"
#include "kernel/undo.h"

struct tc_journal {
	struct tc_buf *script;
	struct tc_undo *undo; /* NULL when dry */
	struct tc_strings made; /* instances */
	int lock_fd;
};

struct tc_error *tc_journal_new(struct tc_buf *script, struct tc_journal **out)
{
	TC_AUTO(tc_journal) *journal = calloc(1, sizeof(*journal));

	TC_TRY_ALLOC(journal);
	journal->script = script;
	journal->lock_fd = -1;
	if (!script) {
		TC_TRY(tc_lock_open(&journal->lock_fd));
		TC_TRY(tc_undo_new(journal->lock_fd, &journal->undo));
	}
	*out = TC_TAKE(journal);
	return NULL;
}

void tc_journal_free(struct tc_journal *journal)
{
	if (!journal)
		return;
	tc_undo_free(journal->undo);
	tc_auto_close(&journal->lock_fd);
	tc_strings_free(&journal->made);
	free(journal);
}

struct tc_error *tc_journal_claim(struct tc_journal *journal, const char *instance)
{
	return journal->script ? NULL : tc_lock_claim(journal->lock_fd, instance);
}

static struct tc_error *print_command(struct tc_buf *script, const char *command, const char *path)
{
	tc_buf_puts(script, command);
	tc_escape_shell_word(script, path);
	tc_buf_putc(script, '\n');
	return tc_buf_error(script);
}

static struct tc_error *print_change(struct tc_buf *script, const struct tc_change *change,
				     const char *path)
{
	const char *text = change->shown ? change->shown : change->text;

	tc_buf_puts(script, "echo");
	if (*text)
		tc_escape_shell_word(script, text);
	return print_command(script, change->append ? " >>" : " >", path);
}

struct tc_error *tc_journal_change(struct tc_journal *journal, const struct tc_change *change)
{
	bool logged = change->undo && (change->always || change->ordered ||
				       !tc_strings_has(&journal->made, change->instance));
	TC_AUTO_FREE char *path = NULL;
	struct tc_error *err;

	TC_TRY(tc_tracefs_path(change->instance, change->file, &path));
	if (journal->script)
		return change->text ? print_change(journal->script, change, path) : NULL;
	if (logged)
		TC_TRY(tc_undo_add(journal->undo, change->append ? TC_UNDO_APPEND : TC_UNDO_WRITE,
				   path, change->undo, change->always));
	if (!change->text)
		return NULL;
	if (!change->append)
		return tc_tracefs_write(change->instance, change->file, change->text);
	/* A trigger or probe that could not be added may be someone else's, and must stay. */
	err = tc_tracefs_append(change->instance, change->file, change->text);
	if (err && logged)
		tc_undo_cancel(journal->undo);
	return err;
}

bool tc_journal_imagines(const struct tc_journal *journal, const char *instance, const char *file)
{
	return journal->script && !tc_tracefs_exists(instance, file) &&
	       (tc_starts_with(file, "events/") ||
		(tc_strings_has(&journal->made, instance) && tc_tracefs_exists("", file)));
}

struct tc_error *tc_journal_set(struct tc_journal *journal, const char *instance, const char *file,
				const char *value)
{
	TC_AUTO_FREE char *before = NULL;

	if (!tc_journal_imagines(journal, instance, file)) {
		TC_TRY(tc_tracefs_read_text(instance, file, &before));
		if (tc_streq(before, value))
			return NULL;
	}
	return tc_journal_change(journal,
				 &(struct tc_change){ instance, file, value, .undo = before });
}

struct tc_error *tc_journal_make_instance(struct tc_journal *journal, const char *name)
{
	TC_AUTO_FREE char *path = NULL;
	struct tc_error *err;

	TC_TRY(tc_tracefs_path(name, "", &path));
	TC_TRY_ALLOC(tc_strings_add(&journal->made, name));
	if (journal->script)
		return print_command(journal->script, "mkdir", path);
	TC_TRY(tc_undo_add(journal->undo, TC_UNDO_RMDIR, path, "", false));
	err = tc_tracefs_make_instance(name);
	if (err)
		tc_undo_cancel(journal->undo);
	return err;
}

struct tc_error *tc_journal_remove_instance(struct tc_journal *journal, const char *name)
{
	TC_AUTO_FREE char *path = NULL;

	if (!journal->script)
		return tc_tracefs_remove_instance(name);
	TC_TRY(tc_tracefs_path(name, "", &path));
	return print_command(journal->script, "rmdir", path);
}

void tc_journal_keep(struct tc_journal *journal)
{
	if (!journal->undo)
		return;
	tc_undo_keep(journal->undo);
	for (size_t i = 0; i < journal->made.count; i++)
		tc_instance_mark(journal->made.items[i]);
}

struct tc_error *tc_journal_undo(struct tc_journal *journal)
{
	return journal->undo ? tc_undo_replay(journal->undo) : NULL;
}
