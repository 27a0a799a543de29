/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Notices what happens to the buffers of a recording behind its back: tracing is stopped, a setting
 * is changed, the events are cleared or taken. Every call is thread-safe.
 */
#pragma once

#include "base/error.h"

struct tc_watch;

/* It is told each notice as a sentence for the user. */
typedef struct tc_error *(*tc_watch_listener)(void *context, const char *notice);

struct tc_error *tc_watch_new(tc_watch_listener listener, void *context, struct tc_watch **out);
void tc_watch_free(struct tc_watch *watch);

/* Notes a buffer's settings. Call it once they are all made, with tracing still off. */
struct tc_error *tc_watch_add(struct tc_watch *watch, const char *instance);
/* Call it right after turning tracing on. */
struct tc_error *tc_watch_start(struct tc_watch *watch);
/* Readable when a check is due at once. What the kernel does itself shows only in a check. */
int tc_watch_fd(const struct tc_watch *watch);
/* Looks at what is cheap to read. */
struct tc_error *tc_watch_check(struct tc_watch *watch);
/* Looks at all the settings. */
struct tc_error *tc_watch_check_all(struct tc_watch *watch);
/* Call it right before turning tracing off: from then on, that is no news. */
struct tc_error *tc_watch_stop(struct tc_watch *watch);
