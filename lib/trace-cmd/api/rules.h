/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a handle's walks do with each record before their own callback: filters and followers. */
#pragma once

#include "api/input.h"

bool tc_api_has_followers(const struct tracecmd_input *handle);

/*
 * Calls the followers of a handle that has rules, and says if the record passes its filters.
 * Returns what a follower gave to stop the walk, -1 on failure, or 0.
 */
int tc_api_apply_rules(struct tracecmd_input *handle, struct tep_record *record, int cpu,
		       bool *passes);
