/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/workers.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/pool.h"

struct member {
	struct member *next;
	struct tc_workers *workers;
	pthread_t thread;
	struct tc_error *(*run)(struct tc_workers *workers, void *argument);
	void *argument;
};

struct tc_workers {
	struct member *members;
	int stop_fd, alarm_fd;
	atomic_bool stopping;
};

struct tc_error *tc_workers_new(struct tc_workers **out)
{
	struct tc_workers *workers = calloc(1, sizeof(*workers));

	TC_TRY_ALLOC(workers);
	*out = workers;
	workers->stop_fd = eventfd(0, EFD_CLOEXEC);
	workers->alarm_fd = eventfd(0, EFD_CLOEXEC);
	if (workers->stop_fd < 0 || workers->alarm_fd < 0)
		return tc_error_errno(errno, "cannot start the readers");
	return NULL;
}

void tc_workers_free(struct tc_workers *workers)
{
	if (!workers)
		return;
	tc_error_free(tc_workers_stop(workers));
	tc_auto_close(&workers->stop_fd);
	tc_auto_close(&workers->alarm_fd);
	free(workers);
}

static void *work(void *argument)
{
	const struct member *member = argument;
	struct tc_error *err = member->run(member->workers, member->argument);

	if (err)
		eventfd_write(member->workers->alarm_fd, 1);
	return err;
}

struct tc_error *tc_workers_start(struct tc_workers *workers, const char *name, int priority,
				  struct tc_error *(*run)(struct tc_workers *workers,
							  void *argument),
				  void *argument)
{
	TC_AUTO_FREE struct member *member = malloc(sizeof(*member));
	int failure;

	TC_TRY_ALLOC(member);
	*member = (struct member){ workers->members, workers, .run = run, .argument = argument };
	TC_TRY(tc_thread_start(&member->thread, work, member));
	workers->members = TC_TAKE(member);
	pthread_setname_np(workers->members->thread, name);
	if (!priority)
		return NULL;
	failure = pthread_setschedparam(workers->members->thread, SCHED_FIFO,
					&(struct sched_param){ .sched_priority = priority });
	return failure ?
		       tc_error_errno(failure, "cannot give the readers the real-time priority %d",
				      priority) :
		       NULL;
}

int tc_workers_alarm_fd(const struct tc_workers *workers)
{
	return workers->alarm_fd;
}

struct tc_error *tc_workers_stop(struct tc_workers *workers)
{
	struct tc_error *err = NULL;

	workers->stopping = true;
	eventfd_write(workers->stop_fd, 1);
	while (workers->members) {
		TC_AUTO_FREE struct member *member = workers->members;
		void *result = NULL;

		workers->members = member->next;
		pthread_join(member->thread, &result);
		err = tc_error_first(err, result);
	}
	return err;
}

enum tc_wake tc_workers_wait(struct tc_workers *workers, int fd, uint64_t timeout_ns)
{
	struct pollfd watched[] = { { workers->stop_fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
	struct timespec timeout = { (time_t)(timeout_ns / TC_NSEC_PER_SEC),
				    (long)(timeout_ns % TC_NSEC_PER_SEC) };

	if (timeout_ns)
		ppoll(watched, TC_ARRAY_SIZE(watched), &timeout, NULL);
	/* A buffer that cannot be polled, as for a CPU that is offline, is read by the clock. */
	if (watched[1].revents && !(watched[1].revents & POLLIN))
		ppoll(watched, 1, &timeout, NULL);
	return workers->stopping	   ? TC_WAKE_STOP :
	       watched[1].revents & POLLIN ? TC_WAKE_READY :
					     TC_WAKE_TIMEOUT;
}
