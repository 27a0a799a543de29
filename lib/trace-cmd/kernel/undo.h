/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The undo log: what puts tracefs back, newest first. It lies in memory shared with a guardian
 * process, which replays what is left of it if the owner dies. One thread at a time.
 */
#pragma once

#include "base/error.h"

enum tc_undo_kind { TC_UNDO_WRITE, TC_UNDO_APPEND, TC_UNDO_RMDIR };

struct tc_undo;

/* Forks the guardian. It holds `lock_fd` (or -1) open until it is done, and no other file. */
struct tc_error *tc_undo_new(int lock_fd, struct tc_undo **out);
/* Replays what is left, and ends the guardian. */
void tc_undo_free(struct tc_undo *undo);
TC_DEFINE_AUTO(tc_undo, tc_undo_free)

/* Call it before making the change. An `always` entry outlives tc_undo_keep(). */
struct tc_error *tc_undo_add(struct tc_undo *undo, enum tc_undo_kind kind, const char *path,
			     const char *text, bool always);
/* Drops the newest entry, because the kernel refused its change. */
void tc_undo_cancel(struct tc_undo *undo);
/* Drops the entries so far, so that their changes stay. */
void tc_undo_keep(struct tc_undo *undo);
/* A failure does not stop the rest. The error has a line for each. */
struct tc_error *tc_undo_replay(struct tc_undo *undo);
