/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The user's folder of checkpoints. No failure here is an error. */
#pragma once

#include "base/io.h"
#include "stream/trace.h"

/* A shorter trace is read from its start in a few milliseconds. */
bool tc_cache_suits(const struct tc_trace *trace);

/* The file of this name, open for reading, or -1. The caller frees `path` in either case. */
int tc_cache_open(uint64_t name, char **path, uint64_t *size);
/* It makes the folder, if it can. */
bool tc_cache_is_writable(void);
/* NULL if the folder cannot be written. */
struct tc_outfile *tc_cache_create(uint64_t name);
/* Gives the file its name, and removes the least recently used to stay within the limit. */
void tc_cache_commit(struct tc_outfile *file);
