/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/io.h"
#include "base/map.h"
#include "kernel/tracefs.h"

#define PID_BITS 23
/* How long the guardian of a dead recorder may take to let go. */
#define GUARDIAN_TRIES 500
#define GUARDIAN_PAUSE_MS 20

struct tc_error *tc_lock_open(int *fd)
{
	return tc_tracefs_open("", "tracing_on", O_RDWR, fd);
}

/* Empty if the process has ended. */
static void read_command_line(long long pid, struct tc_buf *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%lld/cmdline", pid);
	tc_error_free(tc_read_file(path, out));
	out->len = out->len ? TC_MIN(out->len - 1, 200U) : 0;
	for (size_t i = 0; i < out->len; i++) {
		if (!out->data[i])
			out->data[i] = ' ';
	}
}

struct tc_error *tc_lock_claim(int fd, const char *instance)
{
	const struct flock wanted = {
		.l_type = F_WRLCK,
		.l_start = (off_t)(tc_hash_bytes(instance, strlen(instance)) >>
				   (PID_BITS + 2) << PID_BITS),
		.l_len = getpid(),
	};
	TC_AUTO_BUF owner = { 0 };
	struct flock held = wanted;

	for (int tries = 0; !owner.len && tries < GUARDIAN_TRIES; tries++) {
		if (fcntl(fd, F_OFD_SETLK, &wanted) == 0)
			return NULL;
		if (errno == EINVAL) /* Before Linux 3.15 there are no such locks. */
			return NULL;
		held = wanted;
		if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_OFD_GETLK, &held) < 0)
			return tc_error_errno(errno, "cannot lock the buffer");
		if (held.l_type != F_UNLCK)
			read_command_line(held.l_len, &owner);
		poll(NULL, 0, GUARDIAN_PAUSE_MS);
	}
	return tc_error_hint(tc_error_new(TC_EFAILED, "%s%s is being recorded by process %lld (%s)",
					  *instance ? "the instance " : "the top buffer", instance,
					  (long long)held.l_len,
					  owner.len ? tc_buf_str(&owner) : "ending"),
			     "to trace beside it, use an instance: record --private, or -B");
}
