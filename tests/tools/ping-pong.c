/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload for a guest: ping-pong COUNT MICROSECONDS HOST_MARKER GUEST_MARKER
 * Two processes take turns over a socket, and write "ping N" and "pong N" to their trace_marker
 * files. Then one writes "before N", "between N" and "after N" to the two in quick succession, so
 * that "between" is truly in the middle. It pauses after each round.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static void mark(int fd, const char *word, long n)
{
	char text[48];
	int length = snprintf(text, sizeof(text), "%s %ld\n", word, n);

	if (write(fd, text, length) != length)
		err(1, "%s %ld", word, n);
}

int main(int argc, char **argv)
{
	int host, guest, ends[2];
	char turn = 0;

	if (argc != 5)
		errx(2, "usage: ping-pong COUNT MICROSECONDS HOST_MARKER GUEST_MARKER");
	host = open(argv[3], O_WRONLY);
	guest = open(argv[4], O_WRONLY);
	if (host < 0 || guest < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		err(1, "cannot start");
	if (fork() == 0) {
		close(ends[0]);
		for (long n = 0; read(ends[1], &turn, 1) == 1; n++) {
			mark(guest, "pong", n);
			if (write(ends[1], &turn, 1) != 1)
				break;
		}
		return 0;
	}
	for (long n = 0; n < atol(argv[1]); n++) {
		mark(host, "ping", n);
		if (write(ends[0], &turn, 1) != 1 || read(ends[0], &turn, 1) != 1)
			errx(1, "the other process has gone");
		mark(host, "before", n);
		mark(guest, "between", n);
		mark(host, "after", n);
		usleep(atol(argv[2]));
	}
	return 0;
}
