/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Instances in memory that the kernel's command line reserves, which outlives a warm reboot. */
#pragma once

#include "base/error.h"

bool tc_is_persistent(const char *instance);
/* Whether it is persistent, and has events that were written before this boot. */
bool tc_holds_earlier_boot(const char *instance);
/*
 * Adds the names of all. Without any, the error gives the parameters for one with `size_kb` for
 * each CPU, or a usual size for 0.
 */
struct tc_error *tc_persistent_instances(uint64_t size_kb, struct tc_strings *names);
