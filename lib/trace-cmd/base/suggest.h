/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the name that a misspelt one most likely meant. */
#pragma once

#include "base/error.h"

/* Start with { .wanted = name }, then offer every candidate. */
struct tc_suggest {
	const char *wanted;
	char best[128]; /* empty while nothing is near enough */
	size_t distance;
};

void tc_suggest_offer(struct tc_suggest *s, const char *candidate);
/* Adds "did you mean ...?" to `err` if a candidate was near enough. */
struct tc_error *tc_suggest_hint(const struct tc_suggest *s, struct tc_error *err);
/* Both steps, over a list. */
struct tc_error *tc_suggest_from(struct tc_error *err, const char *wanted,
				 const struct tc_strings *candidates);
