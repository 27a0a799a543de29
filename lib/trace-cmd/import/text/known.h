/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events whose real fields are known, and the ways in which their bodies have been printed. */
#pragma once

#include "base/util.h"

#define TC_MAX_PATTERNS 12
/* In all of one event's patterns together. */
#define TC_MAX_KNOWN_FIELDS 24

/*
 * A pattern is literal text and fields. A field is {KIND NAME}, or {KIND} after "NAME="; kinds.c
 * lists the kinds. {KIND +NAME} after "KEY=" has both names, and {KIND%5u NAME} prints with that
 * conversion. {choice NAME WORD...} is a number that prints as one of the words, which count from 0
 * or from a WORD=NUMBER; {flags NAME WORD...} has a word for each bit.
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

/* Those beyond the scheduler, interrupts, system calls, block requests and tracers. */
extern const struct tc_known_event tc_known_subsystem_events[];
extern const size_t tc_nr_known_subsystem_events;

/* NULL after the last. */
const struct tc_known_event *tc_known_event_at(size_t index);
/* Whether it is one of tc_known_subsystem_events. */
bool tc_known_event_is_of_subsystem(const struct tc_known_event *event);
/* By name, or NULL. */
const struct tc_known_event *tc_known_event(const char *name);
