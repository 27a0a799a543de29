/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the CTF traces in a folder, and decodes what is intact of each. */
#pragma once

#include "base/buf.h"

struct tc_ctf_reading {
	const struct tc_context *ctx;
	int fd; /* for tc_ctf_decode() */
	/* Takes the messages in `fd`. With `after_gap`, they follow a damaged part of one stream.
	 */
	struct tc_error *(*take)(struct tc_ctf_reading *reading, bool after_gap);
	struct tc_error *damage; /* a line for each part that was left out; the caller's to free */
	unsigned int nr_damaged;
};

/* Adds the folders with a file `metadata`, from `root` on down, in the order of their names. */
struct tc_error *tc_ctf_find(const char *root, struct tc_strings *traces);
/* Messages name its files under `shown`, which is "" or ends with a slash. */
struct tc_error *tc_ctf_read(struct tc_ctf_reading *reading, const char *trace, const char *shown);
