/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the instances that trace-cmd made, and left, from those of other programs. */
#pragma once

#include "base/util.h"

void tc_instance_mark(const char *name);
/* Whether it had the mark, which goes. */
bool tc_instance_take_mark(const char *name);
