/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Changes to tracefs that can be taken back: each goes into the undo log before it is made. A dry
 * journal makes none, and prints them as shell commands. One thread at a time.
 */
#pragma once

#include "base/buf.h"

struct tc_journal;

/* One write. */
struct tc_change {
	const char *instance, *file, *text;
	const char *undo; /* the text that takes it back, written the same way; NULL for none */
	const char *shown; /* what a dry run prints, if `text` is a faster way to say it */
	bool append;
	bool ordered; /* it is undone in its turn, even in an instance that is to be removed */
	bool always; /* it only serves the recorder, so it is undone even when the rest is kept */
};

/* With a `script`, which is borrowed, the journal is dry. */
struct tc_error *tc_journal_new(struct tc_buf *script, struct tc_journal **out);
/* Undoes what is left. */
void tc_journal_free(struct tc_journal *journal);
TC_DEFINE_AUTO(tc_journal, tc_journal_free)

/* Refuses other recorders this buffer, until the journal is freed or its guardian is done. */
struct tc_error *tc_journal_claim(struct tc_journal *journal, const char *instance);
/* A NULL `text` writes nothing now, and only logs the undo. */
struct tc_error *tc_journal_change(struct tc_journal *journal, const struct tc_change *change);
/* Sets a file that reads back what was written to it, unless it holds the value already. */
struct tc_error *tc_journal_set(struct tc_journal *journal, const char *instance, const char *file,
				const char *value);
/* Changes inside the new instance are not logged, since they go with it. */
struct tc_error *tc_journal_make_instance(struct tc_journal *journal, const char *name);
/* This cannot be undone. */
struct tc_error *tc_journal_remove_instance(struct tc_journal *journal, const char *name);
/* Whether a file that is missing would exist by now, were the journal not dry. */
bool tc_journal_imagines(const struct tc_journal *journal, const char *instance, const char *file);

/* The changes so far stay. */
void tc_journal_keep(struct tc_journal *journal);
struct tc_error *tc_journal_undo(struct tc_journal *journal);
