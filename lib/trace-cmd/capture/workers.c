/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/workers.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/pool.h"

struct member {
	struct member *next;
	struct tc_crew *crew;
	pthread_t thread;
	struct tc_error *(*run)(struct tc_crew *crew, void *argument);
	void *argument;
};

struct tc_crew {
	struct member *members;
	int stop_fd, alarm_fd;
	atomic_bool stopping;
};

struct tc_error *tc_crew_new(struct tc_crew **out)
{
	struct tc_crew *crew = calloc(1, sizeof(*crew));

	TC_TRY_ALLOC(crew);
	*out = crew;
	crew->stop_fd = eventfd(0, EFD_CLOEXEC);
	crew->alarm_fd = eventfd(0, EFD_CLOEXEC);
	if (crew->stop_fd < 0 || crew->alarm_fd < 0)
		return tc_error_errno(errno, "cannot start the readers");
	return NULL;
}

void tc_crew_free(struct tc_crew *crew)
{
	if (!crew)
		return;
	tc_error_free(tc_crew_stop(crew));
	tc_auto_close(&crew->stop_fd);
	tc_auto_close(&crew->alarm_fd);
	free(crew);
}

static void *work(void *argument)
{
	const struct member *member = argument;
	struct tc_error *err = member->run(member->crew, member->argument);

	if (err)
		eventfd_write(member->crew->alarm_fd, 1);
	return err;
}

struct tc_error *tc_crew_start(struct tc_crew *crew, const char *name, int priority,
			       struct tc_error *(*run)(struct tc_crew *crew, void *argument),
			       void *argument)
{
	TC_AUTO_FREE struct member *member = malloc(sizeof(*member));
	int failure;

	TC_TRY_ALLOC(member);
	*member = (struct member){ crew->members, crew, .run = run, .argument = argument };
	TC_TRY(tc_thread_start(&member->thread, work, member));
	crew->members = TC_TAKE(member);
	pthread_setname_np(crew->members->thread, name);
	if (!priority)
		return NULL;
	failure = pthread_setschedparam(crew->members->thread, SCHED_FIFO,
					&(struct sched_param){ .sched_priority = priority });
	return failure ?
		       tc_error_errno(failure, "cannot give the readers the real-time priority %d",
				      priority) :
		       NULL;
}

int tc_crew_alarm_fd(const struct tc_crew *crew)
{
	return crew->alarm_fd;
}

struct tc_error *tc_crew_stop(struct tc_crew *crew)
{
	struct tc_error *err = NULL;

	crew->stopping = true;
	eventfd_write(crew->stop_fd, 1);
	while (crew->members) {
		TC_AUTO_FREE struct member *member = crew->members;
		void *result = NULL;

		crew->members = member->next;
		pthread_join(member->thread, &result);
		err = tc_error_first(err, result);
	}
	return err;
}

enum tc_wake tc_crew_wait(struct tc_crew *crew, int fd, uint64_t timeout_ns)
{
	struct pollfd watched[] = { { crew->stop_fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
	struct timespec timeout = { (time_t)(timeout_ns / TC_NSEC_PER_SEC),
				    (long)(timeout_ns % TC_NSEC_PER_SEC) };

	if (timeout_ns)
		ppoll(watched, TC_ARRAY_SIZE(watched), &timeout, NULL);
	/* A buffer that cannot be polled, as for a CPU that is offline, is read by the clock. */
	if (watched[1].revents && !(watched[1].revents & POLLIN))
		ppoll(watched, 1, &timeout, NULL);
	return crew->stopping		   ? TC_WAKE_STOP :
	       watched[1].revents & POLLIN ? TC_WAKE_READY :
					     TC_WAKE_TIMEOUT;
}
