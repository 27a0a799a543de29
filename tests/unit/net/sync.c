/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/sync.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/pool.h"
#include "stream/trace.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/generator.h"

#define CPUS 2
#define HOST_ID 77
#define OFFSET INT64_C(5000000000000)

/* True time moves on by a step at each reading, so results do not depend on the machine's load. */
#define STEP 1000
static atomic_uint_fast64_t true_time = 1000000000;

struct fake_clock {
	struct tc_stamper stamper;
	bool guest;
	uint64_t times[1024];
};

/* Far ahead of the host's, and 100 ppm fast. */
static uint64_t guest_time(uint64_t host)
{
	return OFFSET + host + host / 10000;
}

static void fake_stamp(struct tc_stamper *stamper, uint32_t slot)
{
	struct fake_clock *clock = TC_CONTAINER_OF(stamper, struct fake_clock, stamper);
	uint64_t now = atomic_fetch_add(&true_time, STEP) + STEP;

	clock->times[slot] = clock->guest ? guest_time(now) : now;
}

static struct tc_error *fake_collect(struct tc_stamper *stamper, uint64_t *times, size_t count)
{
	struct fake_clock *clock = TC_CONTAINER_OF(stamper, struct fake_clock, stamper);

	memcpy(times, clock->times, count * sizeof(*times));
	memset(clock->times, 0, sizeof(clock->times));
	return NULL;
}

struct end {
	int fd;
	struct fake_clock clock;
	struct tc_sync_options options;
	struct tc_sync *sync;
};

static atomic_int warnings;

static void count_warning(void *context TC_UNUSED, enum tc_log_level level TC_UNUSED,
			  const char *text)
{
	warnings += tc_starts_with(text, "time sync ended early");
}

static void *start_end(void *argument)
{
	struct end *end = argument;

	assert_ok(tc_sync_start(end->fd, &end->options, &end->sync));
	return NULL;
}

/* The driver, and then the follower. */
static void start_pair(struct end ends[2], enum tc_sync_protocol protocol,
		       const struct tc_guest *guest)
{
	static const struct tc_context ctx = { .log = count_warning };
	pthread_t thread;
	int fds[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
	for (int i = 0; i < 2; i++) {
		ends[i] =
			(struct end){ fds[i], .clock = { { fake_stamp, fake_collect, NULL }, i } };
		ends[i].options = (struct tc_sync_options){ protocol,
							    !i,
							    CPUS,
							    0,
							    &ends[i].clock.stamper,
							    guest,
							    TC_WAIT_LIMITS_DEFAULT,
							    &ctx,
							    NULL };
	}
	assert_ok(tc_thread_start(&thread, start_end, &ends[1]));
	start_end(&ends[0]);
	pthread_join(thread, NULL);
}

/* A guest's trace with the driver's samples, as a reader sees it. */
static struct tc_trace *finish_pair(struct end ends[2])
{
	TC_AUTO(generator) *g = generator_new(NULL);
	struct tc_trace_input input = { 0 };
	struct tc_trace *trace;

	generator_run(g, "cpus %d", CPUS);
	for (int i = 0; i < 2; i++)
		tc_sync_finish(ends[i].sync, true);
	assert_ok(tc_sync_save(ends[0].sync, HOST_ID, generator_meta(g)));
	for (int i = 0; i < 2; i++)
		tc_sync_free(ends[i].sync);
	assert_ok(tc_file_from_meta(generator_meta(g), "guest", NULL, &input.file));
	assert_ok(tc_trace_open(&input, 1, NULL, &trace));
	return trace;
}

static int64_t error_at(const struct tc_trace *trace, uint32_t cpu, uint64_t guest, uint64_t host)
{
	return llabs((int64_t)(tc_clock_correct(trace->sources[0].clock, cpu, guest) - host));
}

Test(ptp, an_offset_and_100_ppm_of_drift_are_taken_out)
{
	TC_AUTO(tc_trace) *trace = NULL;
	struct end ends[2];

	start_pair(ends, TC_SYNC_PTP, NULL);
	true_time += 600 * TC_NSEC_PER_SEC;
	trace = finish_pair(ends);
	for (uint64_t t = TC_NSEC_PER_SEC; t < true_time; t += 7 * TC_NSEC_PER_SEC) {
		for (uint32_t cpu = 0; cpu < CPUS; cpu++)
			cr_assert_leq(error_at(trace, cpu, guest_time(t), t), 2);
	}
	cr_assert_eq(warnings, 0);
}

Test(ptp, a_follower_that_dies_leaves_the_first_samples)
{
	TC_AUTO(tc_trace) *trace = NULL;
	struct end ends[2];

	start_pair(ends, TC_SYNC_PTP, NULL);
	tc_sync_free(TC_TAKE(ends[1].sync));
	trace = finish_pair(ends);
	cr_assert_leq(error_at(trace, 1, guest_time(true_time), true_time), STEP);
	cr_assert_eq(warnings, 1);
}

static void put_ptp(struct tc_link *link, uint32_t id, const void *payload, size_t size)
{
	const struct tc_sync_message message = { TC_SYNC_PTP, id, { payload, size } };

	assert_ok(tc_sync_message_send(link, &message));
}

Test(ptp, junk_in_the_unused_slots_of_the_results_is_passed_over)
{
	enum { START = 1, PROBE, RESULTS, ESTIMATE, PROBES = 8 };
	struct fake_clock clock = { .stamper = { fake_stamp, fake_collect, NULL } };
	struct tc_sync_message message = { 0 };
	TC_AUTO(tc_link) *driver = NULL;
	TC_AUTO(tc_link) *follower = NULL;
	TC_AUTO_BUF results = { 0 };
	int fds[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
	assert_ok(tc_link_new(fds[0], &TC_WAIT_LIMITS_DEFAULT, &driver));
	assert_ok(tc_link_new(fds[1], &TC_WAIT_LIMITS_DEFAULT, &follower));
	put_ptp(driver, START, "", 0);
	tc_put_be32(&results, 1);
	tc_put_be32(&results, PROBES);
	for (uint32_t i = 0; i < PROBES; i++) {
		put_ptp(driver, PROBE, "1234", 4);
		tc_put_be64(&results, OFFSET + true_time + (4 * i + 3) * STEP / 2);
		tc_put_be32(&results, i + 1);
	}
	tc_put_be64(&results, 12345);
	tc_put_be32(&results, 1);
	put_ptp(driver, RESULTS, results.data, results.len);
	assert_ok(tc_ptp_follow(&(struct tc_exchange){ follower, .stamper = &clock.stamper }));
	while (message.id != ESTIMATE)
		assert_ok(tc_sync_message_receive(driver, TC_SYNC_PTP, &message));
	cr_assert_eq(tc_load64((const char *)message.payload.data + 8, TC_NET_SWAP), OFFSET);
}

/* With the fastest round trip alone, the estimate would be 5040 or 4960. */
Test(ptp, each_way_uses_its_own_fastest_probe)
{
	const uint64_t trips[] = { 100, 200, 300, 400, 0, 0, 700, 701 };
	const uint64_t arrivals[] = { 5110, 5390, 1, 0 };
	struct tc_shift_sample sample;

	cr_assert(tc_ptp_estimate(trips, arrivals, 4, &sample));
	cr_assert(sample.offset == 5000 && sample.time == 250);
	cr_assert_not(tc_ptp_estimate(trips + 4, arrivals + 2, 2, &sample));
	cr_assert_eq(sample.time, 0);
}

Test(shift, a_long_recording_keeps_samples_from_all_of_it)
{
	__attribute__((cleanup(tc_time_shift_free))) struct tc_time_shift shift = { 0 };
	const struct tc_shift_cpu *cpu;

	assert_ok(tc_time_shift_init(&shift, 1));
	for (uint64_t t = 1; t <= 18000; t++)
		assert_ok(tc_time_shift_add(&shift, 0, &(struct tc_shift_sample){ .time = t }));
	cpu = shift.cpus;
	cr_assert(cpu->count == 16384 && cpu->samples[0].time == 1);
	cr_assert_eq(cpu->samples[cpu->count - 1].time, 18000);
	for (size_t i = 1; i < cpu->count; i++)
		cr_assert_leq(cpu->samples[i].time - cpu->samples[i - 1].time, 2);
}

static void put_file(const char *path, const char *data, size_t size)
{
	TC_AUTO_FREE char *folder = strdup(path);
	TC_AUTO(tc_outfile) *file = NULL;

	for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		mkdir(folder, 0755);
		*slash = '/';
	}
	assert_ok(tc_outfile_open(path, &file));
	assert_ok(tc_write_all(file->fd, data, size, path));
	assert_ok(tc_outfile_commit(file));
}

#define PUT(path, text) put_file(path, text, sizeof(text) - 1)

static const struct tc_host_folders folders = { "proc", "kvm" };

/* Guest 5 has a gap in its APIC ids, and its second CPU counts at 0.8 of the host's rate. */
static void make_host(void)
{
	folder_enter();
	PUT("proc/10/cmdline", "sudo\0qemu\0-name\0web\0-device\0vhost-vsock-pci,guest-cid=5\0");
	PUT("proc/10/comm", "sudo\n");
	PUT("proc/20/cmdline", "qemu\0-name\0guest=web,debug-threads=on\0-device\0"
			       "{\"driver\":\"vhost-vsock-pci\",\"guest-cid\":5}\0");
	PUT("proc/20/task/20/comm", "qemu-system-x86\n");
	PUT("proc/20/task/21/comm", "CPU 0/KVM\n");
	PUT("kvm/20-14/vcpu0/tsc-offset", "-63430235715905\n");
	PUT("kvm/20-14/vcpu0/tsc-scaling-ratio", "281474976710656\n");
	PUT("kvm/20-14/vcpu0/tsc-scaling-ratio-frac-bits", "48\n");
	PUT("kvm/20-14/vcpu10/tsc-offset", "-40000000000000\n");
	PUT("kvm/20-14/vcpu10/tsc-scaling-ratio", "225179981368525\n");
	PUT("kvm/20-14/vcpu10/tsc-scaling-ratio-frac-bits", "48\n");
	PUT("kvm/20-14/vcpu10/pid", "22\n");
	PUT("proc/30/cmdline", "qemu\0-name\0emulated\0-device\0vhost-vsock-pci,guest-cid=55\0");
	PUT("proc/30/comm", "qemu-system-arm\n");
}

TestSuite(kvm, .init = make_host, .fini = folder_leave);

Test(kvm, guests_are_found_by_name_and_by_context_id)
{
	TC_AUTO(tc_guest) *web = NULL;
	TC_AUTO(tc_guest) *emulated = NULL;
	TC_AUTO(tc_guest) *none = NULL;

	assert_ok(tc_guest_find(&folders, "web", 0, &web));
	cr_assert(web->cid == 5 && tc_streq(web->process, "proc/20") && tc_guest_has_tsc(web));
	assert_ok(tc_guest_find(&folders, NULL, 55, &emulated));
	cr_assert(tc_streq(emulated->name, "emulated") && !tc_guest_has_tsc(emulated));
	assert_ok(tc_guest_find(&folders, "we", 5, &none));
	cr_assert_null(none);
}

Test(kvm, the_guest_option_lists_the_threads)
{
	static const char wanted[] = "web\0\x09\0\0\0\0\0\0\0\3\0\0\0"
				     "\0\0\0\0\x15\0\0\0\1\0\0\0\x16\0\0\0\2\0\0\0\xff\xff\xff\xff";
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tc_guest) *guest = NULL;
	const struct tc_option *option;

	assert_ok(tc_guest_find(&folders, NULL, 5, &guest));
	assert_ok(tc_guest_describe(guest, "web", 9, 3, generator_meta(g)));
	option = tc_meta_option(generator_meta(g), TC_OPTION_GUEST);
	cr_assert_eq(option->payload.size, sizeof(wanted) - 1);
	cr_assert_arr_eq(option->payload.data, wanted, sizeof(wanted) - 1);
}

Test(kvm, the_offset_and_the_scaling_are_undone)
{
	const uint64_t host = 64640563036870;
	TC_AUTO(tc_guest) *guest = NULL;
	TC_AUTO(tc_trace) *trace = NULL;
	struct end ends[2];

	assert_ok(tc_guest_find(&folders, NULL, 5, &guest));
	start_pair(ends, TC_SYNC_KVM, guest);
	trace = finish_pair(ends);
	cr_assert_eq(error_at(trace, 0, host - 63430235715905, host), 0);
	cr_assert_leq(error_at(trace, 1, host / 5 * 4 - 40000000000000, host), 2);
	cr_assert_eq(warnings, 0);
}

Test(kvm, a_cpu_that_kvm_does_not_know_is_an_error)
{
	TC_AUTO(tc_guest) *guest = NULL;
	struct tc_shift_sample sample = { 0 };

	assert_ok(tc_guest_find(&folders, NULL, 5, &guest));
	assert_fails(tc_guest_read_tsc(guest, 2, &sample), TC_EUNSUPPORTED, "no tsc-offset");
	PUT("kvm/20-14/vcpu0/tsc-scaling-ratio", "0\n");
	assert_fails(tc_guest_read_tsc(guest, 0, &sample), TC_ECORRUPT, "impossible");
}
