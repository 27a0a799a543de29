/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the files of a process that runs here, wherever its root is, through /proc. */
#pragma once

#include "base/map.h"
#include "symbols/collector.h"

/* Folders that are held open, and so outlive their mount namespace. Zeroed is empty. */
struct tc_held_folders {
	struct tc_map by_inode;
};

void tc_held_folders_free(struct tc_held_folders *held);

/*
 * The binary that is mapped, or [vdso]. An error with the code TC_EFAILED means that another file
 * has taken its place.
 */
struct tc_error *tc_running_binary(struct tc_held_folders *held, const struct tc_mapping_note *note,
				   const char *path, struct tc_binary **out);
/* The process's /tmp, valid as long as `held`, and the id that it knows itself by. */
const char *tc_running_tmp(struct tc_held_folders *held, int32_t pid, int32_t *own_pid);
