/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/escape.h"
#include "base/io.h"
#include "base/units.h"
#include "import/import.h"

#define MAX_THREADS 1024
#define PROGRESS_DELAY (500 * TC_NSEC_PER_MSEC)
#define PROGRESS_INTERVAL (100 * TC_NSEC_PER_MSEC)

static const char *const level_names[] = { "none", "critical", "error", "warning",
					   "info", "debug",    "all" };
enum { LEVEL_WARNING = 3, LEVEL_INFO };

static unsigned int verbosity = LEVEL_WARNING;
static volatile sig_atomic_t caught;
static atomic_uint nr_warnings;
static bool status_shown; /* under the lock of stderr */

struct tc_error *cli_set_verbosity(void *args TC_UNUSED, const char *level)
{
	if (!level)
		level = level_names[LEVEL_INFO];
	for (unsigned int i = 0; i < TC_ARRAY_SIZE(level_names); i++) {
		if ((*level && tc_starts_with(level_names[i], level)) ||
		    (level[0] == (char)('0' + i) && !level[1])) {
			verbosity = i;
			return NULL;
		}
	}
	return tc_error_new(
		TC_EUSAGE,
		"'%s' is not none, critical, error, warning, info, debug, all, or 0 to 6", level);
}

void cli_status_clear(void)
{
	flockfile(stderr);
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
	funlockfile(stderr);
}

static void print_message(const char *kind, const char *text)
{
	TC_AUTO_BUF line = { 0 };

	tc_buf_printf(&line, "trace-cmd: %s", kind);
	for (;;) {
		size_t length = strcspn(text, "\n");

		tc_escape_terminal(&line, text, length, false);
		if (!text[length])
			break;
		tc_buf_puts(&line, "\n  ");
		text += length + 1;
	}
	flockfile(stderr);
	cli_status_clear();
	fprintf(stderr, "%s\n", line.failed ? "trace-cmd: out of memory" : tc_buf_str(&line));
	funlockfile(stderr);
}

static void write_log(void *context TC_UNUSED, enum tc_log_level level, const char *text)
{
	nr_warnings += level == TC_LOG_WARNING;
	if (LEVEL_WARNING + level <= verbosity)
		print_message(level == TC_LOG_WARNING ? "warning: " : "", text);
}

struct tc_context cli_context = { .log = write_log, .import_core = tc_import_core };

unsigned int cli_nr_warnings(void)
{
	return nr_warnings;
}

void cli_warn(const char *fmt, ...)
{
	TC_AUTO(tc_error) *warning = NULL;
	va_list args;

	va_start(args, fmt);
	warning = tc_error_vnew(TC_EFAILED, fmt, args);
	va_end(args);
	write_log(NULL, TC_LOG_WARNING, warning->text);
}

/* Nothing more is said, so that a full pipe cannot hold up the end. */
static void catch_signal(int number)
{
	int saved = errno, nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	caught = number;
	if (nowhere >= 0)
		dup2(nowhere, STDERR_FILENO);
	errno = saved;
}

static bool was_signalled(void *user TC_UNUSED)
{
	return caught;
}

void cli_defer_signals(void)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction old, action = { .sa_handler = catch_signal, .sa_flags = SA_RESETHAND };

	cli_context.cancelled = was_signalled;
	for (size_t i = 0; i < TC_ARRAY_SIZE(fatal); i++) {
		if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}

int cli_report_error(struct tc_error *err)
{
	int status;

	if (caught)
		raise(caught);
	cli_status_clear();
	if (!err)
		return 0;
	status = err->code == TC_EUSAGE ? 2 : err->code == TC_EDAMAGED ? 3 : 1;
	print_message("", err->text);
	tc_error_free(err);
	return status;
}

void cli_status(const char *fmt, ...)
{
	char text[160];
	va_list args;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	flockfile(stderr);
	fprintf(stderr, "\r%s\033[K", text);
	status_shown = true;
	funlockfile(stderr);
}

static void show_progress(void *what, double fraction)
{
	static uint64_t due;
	uint64_t now = tc_now();

	if (!due)
		due = now + PROGRESS_DELAY;
	if (now < due)
		return;
	due = now + PROGRESS_INTERVAL;
	cli_status("%s %.0f%%", (const char *)what, 100 * fraction);
}

void cli_show_progress(const char *what)
{
	cli_context.progress = show_progress;
	cli_context.user = (void *)what;
}

struct tc_error *cli_set_threads(void *args TC_UNUSED, const char *text)
{
	int64_t threads;

	TC_TRY(tc_parse_int(text, 1, MAX_THREADS, &threads));
	cli_context.threads = threads;
	return NULL;
}

struct tc_error *cli_flush(void)
{
	errno = EIO;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return NULL;
	clearerr(stdout);
	return tc_error_errno(errno, "standard output: cannot write");
}

struct tc_error *cli_write(struct tc_buf *text)
{
	size_t size = text->len;

	text->len = 0;
	TC_TRY(tc_buf_error(text));
	TC_TRY(cli_flush());
	return tc_write_all(STDOUT_FILENO, text->data, size, "standard output");
}
