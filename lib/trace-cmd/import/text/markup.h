/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the trace in a page that systrace wrote; most of such a page is a viewer's code. */
#pragma once

#include "import/text/scan.h"

/* Zeroed is the state before any HTML. */
enum tc_markup {
	TC_MARKUP_NONE,
	TC_MARKUP_PAGE,
	TC_MARKUP_ELEMENT, /* in <script class="trace-data"> */
	TC_MARKUP_STRING, /* in the JavaScript string of the first versions */
};

bool tc_markup_starts(const char *line);
/* The part of a page's line that is trace text; it may be empty. Moves the state on. */
struct tc_blob tc_markup_filter(enum tc_markup *state, struct tc_blob line);
