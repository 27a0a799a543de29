/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Changes ftrace for good, and reads nothing: for start, set and record --persistent. */
#pragma once

#include "cli/record-args.h"

/* Runs `argv` if there is one, and with `wait` waits for it. A failure leaves nothing changed. */
struct tc_error *starting_run(struct record_args *args, char **argv, bool wait);
/* The same, in the persistent buffer. */
struct tc_error *starting_run_persistent(struct record_args *args, char **argv);
