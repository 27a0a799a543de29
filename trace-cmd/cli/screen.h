/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The whole terminal, through ncurses. There is one screen. While it is open, warnings wait for its
 * end, and any signal that can be caught and would end the program restores the terminal first.
 */
#pragma once

#include "base/error.h"

/* Other keys are their characters. */
enum cli_key {
	CLI_KEY_NONE = -1,
	CLI_KEY_GONE = -2, /* the terminal has hung up */
	CLI_KEY_RESIZE = -3,
	CLI_KEY_UP = -4,
	CLI_KEY_DOWN = -5,
	CLI_KEY_PAGE_UP = -6,
	CLI_KEY_PAGE_DOWN = -7,
	CLI_KEY_HOME = -8,
};

enum cli_emphasis { CLI_PLAIN, CLI_BOLD, CLI_REVERSE };

/* Whether this build has ncurses, and standard input and output are a terminal that can draw. */
bool cli_screen_is_possible(void);
struct tc_error *cli_screen_open(void);
/* Harmless if it is not open. */
void cli_screen_close(void);
/* Waits at most so long for a key. */
int cli_screen_key(uint64_t ns);
int cli_screen_height(void);
/* Draw from the top down: it clears all that is below. The text is escaped. */
void cli_screen_line(int line, enum cli_emphasis emphasis, const char *text);
void cli_screen_show(void);
