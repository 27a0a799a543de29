/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parser of an event's format file. Other modules get their events from the schema. */
#pragma once

#include "base/error.h"
#include "ring/layout.h"
#include "schema/event.h"
#include "schema/text.h"

#define TC_MAX_FIELDS 1024U

/* Takes the lines with the name and the id from the start of a format file. */
bool tc_format_scan_head(struct tc_scan *text, struct tc_scan *name, uint32_t *id);

/* Completes `event`, whose names and text are set. On failure too, call tc_format_release(). */
struct tc_error *tc_format_parse(struct tc_event *event, const struct tc_layout *layout);
void tc_format_release(struct tc_event *event);
