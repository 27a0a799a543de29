/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files of viewer/, which viewer/embed.py turns into C at build time. */
#pragma once

#include <stddef.h>

struct tc_viewer_file {
	const char *name; /* such as "index.html" */
	const char *media_type;
	const char *data;
	size_t size;
};

/* What a server offers. The last has no name. */
extern const struct tc_viewer_file tc_viewer_files[];

/* The page as one file: the head, then its data as JSON with no literal '<', then the tail. */
extern const char tc_viewer_page_head[], tc_viewer_page_tail[];

/* The script of a flame graph in SVG. */
extern const char tc_viewer_flame_script[];
