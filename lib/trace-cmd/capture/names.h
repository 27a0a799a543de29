/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The names of tasks. The kernel keeps only the latest few, so they are gathered while recording.
 * Every call is thread-safe.
 */
#pragma once

#include "base/buf.h"

struct tc_names;

struct tc_error *tc_names_new(struct tc_names **out);
void tc_names_free(struct tc_names *names);

/* Takes in what the kernel has saved now. While its list is being read, it saves no name. */
struct tc_error *tc_names_gather(struct tc_names *names);
/* Appends them as saved_cmdlines would. With `only_news`, nothing unless they changed since. */
struct tc_error *tc_names_spell(struct tc_names *names, bool only_news, struct tc_buf *out);
/* Copies a name of at most `size` bytes. One that is not known yet is asked of /proc. */
bool tc_names_find(struct tc_names *names, int32_t pid, char *name, size_t size);
