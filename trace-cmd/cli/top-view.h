/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How `top` shows an interval: on the screen, where keys change the view, or printed. */
#pragma once

#include "analyze/top.h"

struct cli_top_view {
	struct tc_analysis *analysis;
	size_t list; /* TC_TOP_TASKS, or one of those after it */
	enum tc_top_order sort;
	bool is_replay, at_end;
	bool has_interval;
	bool help, paused;
	size_t first_row;
	char notice[512]; /* for the last line, until the next key */
};

/* What a key leaves to the command. */
enum cli_top_action { CLI_TOP_NOTHING, CLI_TOP_QUIT, CLI_TOP_SAVE, CLI_TOP_NEXT };

/* By the name of its table. Any other is TC_EUSAGE. */
struct tc_error *cli_top_find_list(const char *name, size_t *out);
enum cli_top_action cli_top_press(struct cli_top_view *view, int key);
struct tc_error *cli_top_draw(struct cli_top_view *view);
/* Text holds the view's list. JSON is one line, which may hold them all. */
struct tc_error *cli_top_print(struct cli_top_view *view, bool json, bool all_lists);
