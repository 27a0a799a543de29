/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* record-itself stop|free|die FILE EVENT [INSTANCE]: records its own five syncs with the library.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <trace-cmd.h>

int main(int argc, char **argv)
{
	struct tracecmd_recording_totals totals = { .size = sizeof(totals) };
	struct tracecmd_recording_options options = {
		.size = sizeof(options),
		.instance = argc > 4 ? argv[4] : NULL,
		.clock = "mono",
		.pids = &(int32_t){ getpid() },
		.nr_pids = 1,
		.compression = "none",
	};
	struct tracecmd_recording *recording;
	struct tracecmd_error *error;

	if (argc < 4)
		return 2;
	error = tracecmd_recording_new(argv[2], &options, &recording);
	error = error ?: tracecmd_recording_add_event(recording, argv[3], "common_pid != 0");
	error = error ?: tracecmd_recording_start(recording);
	for (int i = 0; i < 5; i++)
		sync();
	if (!error && strcmp(argv[1], "die") == 0) {
		/* Long enough for the pages to be saved. */
		sleep(2);
		raise(SIGKILL);
	}
	if (!error && strcmp(argv[1], "stop") == 0)
		error = tracecmd_recording_stop(recording, &totals);
	tracecmd_recording_free(recording);
	if (error)
		errx(1, "%s", tracecmd_error_message(error));
	printf("%" PRIu64 " events, %" PRIu64 " lost\n", totals.events, totals.lost);
	return 0;
}
