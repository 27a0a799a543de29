/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's format file, written anew for libtraceevent. */
#pragma once

#include "base/buf.h"
#include "ring/layout.h"
#include "schema/event.h"

/* Appends the text. Returns false if it shows just the fields, in place of the print format. */
bool tc_tep_format(const struct tc_event *event, const struct tc_layout *layout,
		   struct tc_buf *out);
