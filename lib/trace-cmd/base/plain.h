/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether a text is all printable ASCII, tabs and newlines, and so needs no escaping. */
#pragma once

#include "base/util.h"

/* With the widest vectors that this processor has. */
bool tc_is_plain_text(const char *text, size_t size);
/* With those that every one has. */
bool tc_is_plain_text_portably(const char *text, size_t size);
