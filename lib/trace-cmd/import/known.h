/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events whose real fields are known, and the ways in which their bodies have been printed. */
#pragma once

#include "base/util.h"

#define TC_MAX_PATTERNS 12
/* In all of one event's patterns together. */
#define TC_MAX_KNOWN_FIELDS 12

/*
 * A pattern is literal text and fields. A field is {KIND NAME}, or {KIND} after "NAME=", or
 * {choice NAME WORD...} for a number that prints as one of the words; pattern.c lists the kinds.
 *
 * The first pattern that fits a body reads it. Of those that were needed, the last one becomes the
 * print format. One that starts with ~ only reads: the first other pattern that has no more
 * fields prints in its place.
 */
struct tc_known_event {
	const char *system;
	const char *names; /* between spaces; one that ends in * is a prefix */
	const char *patterns[TC_MAX_PATTERNS];
};

const struct tc_known_event *tc_known_events(size_t *count);
/* By name, or NULL. */
const struct tc_known_event *tc_known_event(const char *name);
