/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For a reader that decodes a whole column of events at a time. */
#pragma once

#include "sql/table.h"

/* The rows of the current batch of a scan of `events`, or of an event type's table. */
const struct tc_row *tc_sql_event_rows(struct tc_sql_scan *scan);
