/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A probe as it was typed: "[TYPE[:[GROUP/]NAME]] PLACE[%return|%span] [ARGUMENT]...". */
#pragma once

#include "kernel/plan.h"
#include "symbols/sites.h"

struct tc_probe_spec {
	const char
		*types[TC_NR_SITE_ENDS]; /* "p", "r" or "r10"; NULL for an end that is not probed */
	const char *group, *name; /* the name may be NULL */
	char *place; /* without its suffix */
	const char *suffix; /* "%return" if that was typed, or "" */
	char *counter; /* what a uprobe has in brackets at its end, or NULL */
	struct tc_strings arguments[TC_NR_SITE_ENDS];
	char *text; /* holds the pieces */
};

/* Free `out` even on failure. */
struct tc_error *tc_probe_spec_parse(enum tc_probe_kind kind, const char *text,
				     struct tc_probe_spec *out);
void tc_probe_spec_free(struct tc_probe_spec *spec);

static inline bool tc_probe_is_user(enum tc_probe_kind kind)
{
	return kind == TC_PROBE_UPROBE || kind == TC_PROBE_USDT;
}
