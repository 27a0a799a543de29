/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The entry of one system call, "fd: 3, buf: ...": it learns, then declares, then encodes. */
#pragma once

#include "import/draft.h"

struct tc_syscall_entry;

struct tc_error *tc_syscall_entry_new(struct tc_syscall_entry **out);
void tc_syscall_entry_free(struct tc_syscall_entry *entry);

/* False if the body is no list of arguments, or names others than the first did. */
bool tc_syscall_entry_learn(struct tc_syscall_entry *entry, const char *body);
void tc_syscall_entry_declare(struct tc_syscall_entry *entry, struct tc_draft *draft);
/* Fills in `out->record`, or returns false as for learning. It may take twice the body's size. */
bool tc_syscall_entry_encode(const struct tc_syscall_entry *entry, const char *body,
			     struct tc_output *out);
