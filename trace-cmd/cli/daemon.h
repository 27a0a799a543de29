/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* --daemonize: the command returns once it is recording, and goes on in the background. */
#pragma once

#include "base/error.h"

struct daemon;

/*
 * Returns only in the background process. The first one exits when that is ready, or with its
 * status if it ends first. Call it unthreaded.
 */
struct tc_error *daemon_start(struct daemon **out);
/* Lets the first process exit, and lets go of the terminal and of pipes. NULL does nothing. */
void daemon_ready(struct daemon *daemon);
/* Removes the pid file. */
void daemon_free(struct daemon *daemon);
TC_DEFINE_AUTO(daemon, daemon_free)
