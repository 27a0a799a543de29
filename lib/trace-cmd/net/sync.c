/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/sync.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/pool.h"
#include "base/units.h"

enum { COMMAND_EXCHANGE = 1, COMMAND_STOP };

/* On a slow path or with many CPUs, fewer probes keep a round well inside the timeout. */
#define EXCHANGE_BUDGET (250 * TC_NSEC_PER_MSEC)
#define ROUND_BUDGET (4 * TC_NSEC_PER_SEC)

struct tc_sync {
	struct tc_sync_options options;
	struct tc_exchange exchange;
	struct tc_time_shift shift;
	size_t rounds; /* that the driver completed */
	pthread_t thread;
	bool running;
	atomic_bool broken_off;
	int stop; /* an eventfd: the last round is due */
	int progress; /* an eventfd: the first round is over */
};

/* Waits for `limit` ns (0: for ever) or a word from the peer. True if the last round is due. */
static bool pause_for(const struct tc_sync *sync, uint64_t limit)
{
	int ready = -1;
	TC_AUTO(tc_error) *err = NULL;

	if (tc_link_pending(sync->exchange.link))
		return false;
	err = tc_wait_readable((int[]){ sync->stop, tc_link_fd(sync->exchange.link) }, 2, limit,
			       &TC_WAIT_LIMITS_DEFAULT, &ready);
	return !err && ready == 0;
}

static struct tc_error *command(struct tc_sync *sync, uint32_t id, const void *payload, size_t size)
{
	return tc_sync_message_send(
		sync->exchange.link,
		&(struct tc_sync_message){ TC_SYNC_NONE, id, { payload, size } });
}

static struct tc_error *drive_round(struct tc_sync *sync)
{
	for (uint32_t cpu = 0; cpu < sync->options.nr_cpus; cpu++) {
		struct tc_shift_sample sample = { 0 };

		TC_TRY(command(sync, COMMAND_EXCHANGE, &(uint16_t){ cpu }, sizeof(uint16_t)));
		TC_TRY(sync->options.protocol == TC_SYNC_KVM ?
			       tc_kvm_drive(&sync->exchange, cpu, &sample) :
			       tc_ptp_drive(&sync->exchange, &sample));
		if (sample.time)
			TC_TRY(tc_time_shift_add(&sync->shift, cpu, &sample));
	}
	sync->rounds++;
	return NULL;
}

static struct tc_error *drive(struct tc_sync *sync)
{
	TC_TRY(drive_round(sync));
	eventfd_write(sync->progress, 1);
	for (bool last = false; !last;) {
		last = pause_for(sync, sync->options.interval);
		TC_TRY(drive_round(sync));
	}
	return command(sync, COMMAND_STOP, NULL, 0);
}

/* A CPU that is offline, or not ours to use, gets the sample of whichever the thread is on. */
static void move_to(uint16_t cpu, uint32_t nr_cpus)
{
	cpu_set_t set[TC_MAX_CPUS / CPU_SETSIZE] = { 0 };

	/* The number is in the driver's byte order. */
	if (cpu >= nr_cpus)
		cpu = __builtin_bswap16(cpu);
	CPU_SET_S(cpu, sizeof(set), set);
	sched_setaffinity(0, sizeof(set), set);
}

static struct tc_error *follow(struct tc_sync *sync)
{
	uint32_t nr_cpus = sync->options.nr_cpus;

	for (uint64_t done = 0;; done++) {
		struct tc_sync_message message;

		/* Between rounds, it is the recording's own connection that has the timeout. */
		if (done >= nr_cpus) {
			eventfd_write(sync->progress, 1);
			pause_for(sync, 0);
		}
		TC_TRY(tc_sync_message_receive(sync->exchange.link, TC_SYNC_NONE, &message));
		if (message.id == COMMAND_STOP)
			return NULL;
		TC_TRY(tc_sync_message_check(&message, COMMAND_EXCHANGE, 0));
		if (message.payload.size >= sizeof(uint16_t))
			move_to(tc_load16(message.payload.data, false), nr_cpus);
		TC_TRY(sync->options.protocol == TC_SYNC_KVM ? tc_kvm_follow(&sync->exchange) :
							       tc_ptp_follow(&sync->exchange));
	}
}

static void *run(void *argument)
{
	struct tc_sync *sync = argument;
	TC_AUTO(tc_error) *err = sync->options.drive ? drive(sync) : follow(sync);

	if (err && !sync->broken_off)
		tc_log(sync->options.ctx, TC_LOG_WARNING, "time sync ended early: %s", err->text);
	if (err)
		shutdown(tc_link_fd(sync->exchange.link), SHUT_RDWR);
	eventfd_write(sync->progress, 1);
	return NULL;
}

struct tc_error *tc_sync_start(int fd, const struct tc_sync_options *options, struct tc_sync **out)
{
	TC_AUTO(tc_tls) *tls = options->tls;
	TC_AUTO(tc_link) *link = NULL;
	TC_AUTO(tc_sync) *sync = NULL;
	eventfd_t ignored;

	TC_TRY(tc_link_new(fd, &options->limits, &link));
	tc_link_set_tls(link, TC_TAKE(tls));
	sync = malloc(sizeof(*sync));
	TC_TRY_ALLOC(sync);
	*sync = (struct tc_sync){
		.options = *options,
		.exchange = { TC_TAKE(link), options->stamper, options->guest,
			      TC_MIN(EXCHANGE_BUDGET, ROUND_BUDGET / TC_MAX(options->nr_cpus, 1)),
			      0, 0 },
		.shift.interpolate = options->protocol == TC_SYNC_PTP,
		.stop = eventfd(0, EFD_CLOEXEC),
		.progress = eventfd(0, EFD_CLOEXEC),
	};
	if (sync->stop < 0 || sync->progress < 0)
		return tc_error_errno(errno, "cannot start time sync");
	TC_TRY(tc_time_shift_init(&sync->shift, options->nr_cpus));
	TC_TRY(tc_thread_start(&sync->thread, run, sync));
	sync->running = true;
	while (eventfd_read(sync->progress, &ignored) < 0 && errno == EINTR)
		continue;
	*out = TC_TAKE(sync);
	return NULL;
}

void tc_sync_stop(struct tc_sync *sync)
{
	if (sync)
		eventfd_write(sync->stop, 1);
}

void tc_sync_finish(struct tc_sync *sync, bool order)
{
	struct timespec deadline;

	if (!sync || !sync->running)
		return;
	sync->running = false;
	if (order) {
		tc_sync_stop(sync);
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += (time_t)(2 * (sync->options.limits.timeout + ROUND_BUDGET) /
					    TC_NSEC_PER_SEC);
		if (pthread_timedjoin_np(sync->thread, NULL, &deadline) == 0)
			return;
	}
	sync->broken_off = !order;
	shutdown(tc_link_fd(sync->exchange.link), SHUT_RDWR);
	tc_sync_stop(sync);
	pthread_join(sync->thread, NULL);
}

struct tc_error *tc_sync_save(const struct tc_sync *sync, uint64_t driver_id,
			      struct tc_meta *follower)
{
	char text[96];

	if (!sync)
		return NULL;
	TC_TRY(tc_meta_add_time_shift(follower, driver_id, &sync->shift));
	if (!tc_meta_option(follower, TC_OPTION_TIME_SHIFT))
		return NULL;
	snprintf(text, sizeof(text), "sync error at most %s (%s, %zu round%s)",
		 tc_show_duration(sync->exchange.error).text,
		 tc_sync_protocol_name(sync->options.protocol), sync->rounds,
		 sync->rounds == 1 ? "" : "s");
	return tc_meta_add_text_option(follower, TC_OPTION_SYNC_ERROR, text);
}

void tc_sync_free(struct tc_sync *sync)
{
	if (!sync)
		return;
	tc_sync_finish(sync, false);
	tc_link_free(sync->exchange.link);
	tc_time_shift_free(&sync->shift);
	tc_auto_close(&sync->stop);
	tc_auto_close(&sync->progress);
	free(sync);
}
