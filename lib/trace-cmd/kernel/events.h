/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's events, each named "SYSTEM:EVENT", and the state of their files. */
#pragma once

#include "base/buf.h"

/* Every event that can be enabled, sorted, so that a system's events are together. */
struct tc_error *tc_events_available(struct tc_strings *events);
/* The systems, with the tracers' own, in the kernel's order. */
struct tc_error *tc_events_systems(struct tc_strings *systems);
/* The events of one system, in the kernel's order. */
struct tc_error *tc_events_of_system(const char *system, struct tc_strings *events);
/* The tracers' events have formats, but cannot be enabled. */
#define TC_TRACER_SYSTEM "ftrace"
/* Those that are on, sorted. */
struct tc_error *tc_events_enabled(const char *instance, struct tc_strings *events);
/* Those, and any that are off but run for the sake of a trigger. */
struct tc_error *tc_events_active(const char *instance, struct tc_strings *events);

/* A pattern is SYSTEM:EVENT, SYSTEM/EVENT or either name alone, with globs, or "all". */
bool tc_event_matches(const char *pattern, const char *event);
/* The error for a pattern that matches none of `events`. */
struct tc_error *tc_event_missing(const char *pattern, const struct tc_strings *events);
/* The index after the last event that has the system of the one at `first`. */
size_t tc_events_system_end(const struct tc_strings *events, size_t first);

/* "events/SYSTEM/EVENT/FILE", by value. */
struct tc_event_path {
	char text[600];
};
struct tc_event_path tc_event_file(const char *event, const char *file);

/* The filter in force, or NULL if there is none. The caller frees it. */
struct tc_error *tc_event_filter(const char *instance, const char *event, char **filter);
/* Turns a trigger as the kernel shows it into what would be written, in place. */
void tc_trigger_respell(char *shown);
/* Adds the triggers, each as it would be written. */
struct tc_error *tc_event_triggers(const char *instance, const char *event,
				   struct tc_strings *triggers);
/* TC_EUSAGE, listing the event's fields, if `filter` compares one that the event lacks. */
struct tc_error *tc_event_check_filter(const char *event, const char *filter);
