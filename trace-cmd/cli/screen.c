/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/screen.h"

#if TC_HAVE_NCURSES
#define NCURSES_NOMACROS
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "base/escape.h"
#include "base/shared-library.h"
#include "cli/output.h"

#define ESCAPE_DELAY_MS 25
#define MAX_HELD_MESSAGES 100U

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
	X(newterm) X(delscreen) X(newwin) X(endwin) X(tigetstr) X(cbreak) X(noecho) X(keypad)      \
	X(nodelay) X(set_escdelay) X(curs_set) X(wgetch) X(getmaxy) X(wmove) X(wclrtobot)          \
	X(waddstr) X(wchgat) X(wrefresh)
/* clang-format on */
TC_SHARED_LIBRARY(curses, "libncursesw.so.6", "libncursesw6", FUNCTIONS)

struct held_message {
	enum tc_log_level level;
	char *text;
};

static struct {
	SCREEN *terminal;
	WINDOW *window;
	/* What a signal handler needs, since it cannot call ncurses. */
	struct termios modes;
	char farewell[256];
	volatile sig_atomic_t is_open;
	/* Under the lock of stderr. */
	struct held_message held[MAX_HELD_MESSAGES];
	size_t nr_held;
	typeof(cli_context.log) log;
} screen;

bool cli_screen_is_possible(void)
{
	const char *type = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	       !tc_streq(type, "dumb");
}

static void restore_and_die(int number)
{
	if (screen.is_open) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &screen.modes);
		(void)!write(STDOUT_FILENO, screen.farewell, strlen(screen.farewell));
	}
	raise(number);
}

/* Ncurses sees to SIGTSTP and SIGWINCH, and leaves alone a signal that has a handler. */
static void catch_fatal_signals(void)
{
	const struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (int n = 1; n <= SIGRTMAX; n++) {
		bool is_fatal = n != SIGCHLD && n != SIGCONT && n != SIGURG && n != SIGWINCH &&
				n != SIGTSTP && n != SIGTTIN && n != SIGTTOU;

		if (is_fatal && sigaction(n, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(n, &action, NULL);
	}
}

/* Plain text, a cursor, the usual keys and the usual screen; without the delays, "$<5>". */
static void compose_farewell(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	size_t length = 0;

	for (size_t i = 0; i < TC_ARRAY_SIZE(capabilities); i++) {
		const char *text = curses.tigetstr(capabilities[i]);

		for (; text && *text && length + 1 < sizeof(screen.farewell); text++) {
			if (tc_starts_with(text, "$<") && strchr(text, '>'))
				text = strchr(text, '>');
			else
				screen.farewell[length++] = *text;
		}
	}
}

static void hold_message(void *context, enum tc_log_level level, const char *text)
{
	flockfile(stderr);
	if (!screen.is_open)
		screen.log(context, level, text);
	else if (screen.nr_held < MAX_HELD_MESSAGES)
		screen.held[screen.nr_held++] = (struct held_message){ level, strdup(text) };
	funlockfile(stderr);
}

struct tc_error *cli_screen_open(void)
{
	TC_TRY(curses_load());
	setlocale(LC_CTYPE, "");
	tcgetattr(STDOUT_FILENO, &screen.modes);
	catch_fatal_signals();
	screen.terminal = curses.newterm(NULL, stdout, stdin);
	if (!screen.terminal)
		return tc_error_new(TC_EUNSUPPORTED, "terminfo does not know the terminal '%s'",
				    getenv("TERM"));
	compose_farewell();
	screen.is_open = true;
	if (isatty(STDERR_FILENO)) {
		screen.log = cli_context.log;
		cli_context.log = hold_message;
	}
	TC_TRY_ALLOC(screen.window = curses.newwin(0, 0, 0, 0));
	curses.cbreak();
	curses.noecho();
	curses.curs_set(0);
	curses.set_escdelay(ESCAPE_DELAY_MS);
	curses.keypad(screen.window, true);
	curses.nodelay(screen.window, true);
	return NULL;
}

void cli_screen_close(void)
{
	if (!screen.is_open)
		return;
	curses.endwin();
	curses.delscreen(screen.terminal);
	/* The handlers of ncurses would take the terminal again. */
	signal(SIGTSTP, SIG_DFL);
	flockfile(stderr);
	screen.is_open = false;
	for (struct held_message *m = screen.held; m < screen.held + screen.nr_held; m++) {
		if (m->text)
			screen.log(NULL, m->level, m->text);
		free(m->text);
	}
	screen.nr_held = 0;
	funlockfile(stderr);
}

int cli_screen_key(uint64_t ns)
{
	static const int keys[][2] = {
		{ ERR, CLI_KEY_NONE },		{ KEY_RESIZE, CLI_KEY_RESIZE },
		{ KEY_UP, CLI_KEY_UP },		{ KEY_DOWN, CLI_KEY_DOWN },
		{ KEY_PPAGE, CLI_KEY_PAGE_UP }, { KEY_NPAGE, CLI_KEY_PAGE_DOWN },
		{ KEY_HOME, CLI_KEY_HOME },
	};
	const struct timespec wait = { (time_t)(ns / TC_NSEC_PER_SEC),
				       (long)(ns % TC_NSEC_PER_SEC) };
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	int key = curses.wgetch(screen.window);

	if (key == ERR) {
		ppoll(&input, 1, &wait, NULL);
		if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
			return CLI_KEY_GONE;
		key = curses.wgetch(screen.window);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(keys); i++) {
		if (key == keys[i][0])
			return keys[i][1];
	}
	return key;
}

int cli_screen_height(void)
{
	return curses.getmaxy(screen.window);
}

void cli_screen_line(int line, enum cli_emphasis emphasis, const char *text)
{
	static const attr_t attributes[] = { A_NORMAL, A_BOLD, A_REVERSE };
	TC_AUTO_BUF escaped = { 0 };

	if (curses.wmove(screen.window, line, 0) == ERR)
		return;
	tc_escape_terminal(&escaped, text, strlen(text), false);
	curses.wclrtobot(screen.window);
	curses.waddstr(screen.window, tc_buf_str(&escaped));
	if (curses.wmove(screen.window, line + 1, 0) != ERR)
		curses.wclrtobot(screen.window);
	curses.wmove(screen.window, line, 0);
	curses.wchgat(screen.window, -1, attributes[emphasis], 0, NULL);
}

void cli_screen_show(void)
{
	curses.wrefresh(screen.window);
}

#else

bool cli_screen_is_possible(void)
{
	return false;
}

struct tc_error *cli_screen_open(void)
{
	return tc_error_new(TC_EUNSUPPORTED, "this trace-cmd was built without ncurses");
}

void cli_screen_close(void)
{
}

int cli_screen_key(uint64_t ns TC_UNUSED)
{
	return CLI_KEY_GONE;
}

int cli_screen_height(void)
{
	return 0;
}

void cli_screen_line(int line TC_UNUSED, enum cli_emphasis emphasis TC_UNUSED,
		     const char *text TC_UNUSED)
{
}

void cli_screen_show(void)
{
}

#endif
