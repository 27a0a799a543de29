/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Saves the snapshots that a recording's triggers take. A snapshot swaps the ring with a spare one,
 * so the next would put this one back to be overwritten: they are emptied as they come. Every call
 * is thread-safe.
 */
#pragma once

#include "capture/cpu-reader.h"
#include "capture/user-code.h"
#include "dat/spool.h"

struct tc_snapshots;

/* For these buffers of `meta`, which is copied. The files are the first free OUTPUT.snapshot.N.
 * `tap`, if there is one, is borrowed and sees their pages. */
struct tc_error *tc_snapshots_new(const struct tc_meta *meta, const struct tc_strings *instances,
				  const struct tc_spool_options *options,
				  struct tc_address_tap *tap, struct tc_snapshots **out);
void tc_snapshots_free(struct tc_snapshots *snapshots);

/* Moves what they hold into a spool. */
struct tc_error *tc_snapshots_drain(struct tc_snapshots *snapshots);
/*
 * Makes a file of what was drained since the last call, with these task names and the tables of
 * `code`, unless that is NULL. If there was anything, `notice` says where it is, and the caller
 * frees it.
 */
struct tc_error *tc_snapshots_save(struct tc_snapshots *snapshots, struct tc_blob names,
				   struct tc_user_code *code, char **notice);
