/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/sampling.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "kernel/cpus.h"
#include "kernel/perf-rings.h"
#include "kernel/tracefs.h"

#define MAX_RATE_FILE "/proc/sys/kernel/perf_event_max_sample_rate"
#define USER_STACK_SIZE (16U << 10)
/* A ring holds a quarter of a second of samples, within these bounds. */
#define MIN_RING_SIZE (256U << 10)
#define MAX_RING_SIZE (8U << 20)
#define MAX_SIZE_OF_RINGS (256U << 20)
#define TYPICAL_SAMPLE_SIZE 256U
/* PERF_FORMAT_LOST, of Linux 6.0. */
#define FORMAT_LOST (1U << 4)

/* The registers that are sampled, as perf's bits, and the place of each DWARF number among them. */
#if defined(__x86_64__)
#define REGISTER_MASK UINT64_C(0xff01ff)
enum { NR_SAMPLED = 17, SAMPLED_SP = 7, SAMPLED_PC = 8 };
static const uint8_t places[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 };
#elif defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff)
enum { NR_SAMPLED = 33, SAMPLED_SP = 31, SAMPLED_PC = 32 };
static const uint8_t places[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
#else
#define REGISTER_MASK 0
enum { NR_SAMPLED, SAMPLED_SP = 0, SAMPLED_PC = 0 };
static const uint8_t places[1];
#endif

struct sample_body {
	int32_t tgid, pid;
	uint64_t time, nr_entries;
	uint64_t entries[];
};

struct losses {
	uint64_t told; /* by LOST records */
	uint64_t throttled_at; /* or 0 */
};

struct tc_sampling {
	struct tc_sampling_options options;
	uint64_t period;
	struct tc_perf_rings *rings;
	struct losses *cpus;
};

static struct tc_error *check_limits(const struct tc_sampling_options *options)
{
	TC_AUTO_FREE char *most = NULL;

	if (options->user_state && !NR_SAMPLED)
		return tc_error_new(TC_EUNSUPPORTED, "--unwind dwarf is only for x86-64 and arm64");
	tc_error_free(tc_tracefs_read_text("", MAX_RATE_FILE, &most));
	if (!most || options->rate <= strtoul(most, NULL, 10))
		return NULL;
	return tc_error_hint(tc_error_new(TC_ELIMIT,
					  "the kernel allows %s samples a second, not %u", most,
					  options->rate),
			     "give --sample=%s, or raise " MAX_RATE_FILE, most);
}

static size_t ring_size(const struct tc_sampling_options *options, uint32_t nr_cpus)
{
	size_t each = TYPICAL_SAMPLE_SIZE + (options->user_state ? USER_STACK_SIZE : 0);
	size_t size = MIN_RING_SIZE;

	while (size < each * options->rate / 4 &&
	       size * 2 <= TC_MIN(MAX_RING_SIZE, MAX_SIZE_OF_RINGS / nr_cpus))
		size *= 2;
	while (size >> 10 < TC_MIN(options->least_kb, MAX_SIZE_OF_RINGS >> 10))
		size *= 2;
	return size;
}

/* `mask` is as tc_cpumask_spell() gives it. */
static bool has_cpu(const char *mask, uint32_t cpu)
{
	char digit[] = { mask[strlen(mask) - 1 - cpu / 4 - cpu / 32], '\0' };

	return strtoul(digit, NULL, 16) >> cpu % 4 & 1;
}

static struct tc_error *open_rings(struct tc_sampling *s, uint32_t nr_cpus, uint64_t read_format)
{
	const struct tc_sampling_options *options = &s->options;
	size_t size = ring_size(options, nr_cpus);
	TC_AUTO_FREE char *mask = NULL;
	/* Not cycles: a count of those is no length of time on a CPU that idles or changes speed.
	 */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = s->period,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
		.read_format = read_format,
		.disabled = 1,
		.exclude_idle = 1,
		.watermark = 1,
		.wakeup_watermark = TC_MIN(size, MAX_RING_SIZE) / 8,
		.use_clockid = options->clock.has_id,
		.clockid = options->clock.id,
	};

	if (options->user_state) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.exclude_callchain_user = 1;
		attr.sample_regs_user = REGISTER_MASK;
		attr.sample_stack_user = USER_STACK_SIZE;
	}
	TC_TRY(tc_cpumask_spell(options->cpumask ?: "-1", nr_cpus, &mask));
	tc_perf_rings_free(TC_TAKE(s->rings));
	TC_TRY(tc_perf_rings_new(&s->rings));
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++)
		TC_TRY(has_cpu(mask, cpu) ? tc_perf_rings_add(s->rings, &attr, cpu, size) : NULL);
	return NULL;
}

struct tc_error *tc_sampling_open(const struct tc_sampling_options *options,
				  struct tc_sampling **out)
{
	TC_AUTO(tc_sampling) *s = calloc(1, sizeof(*s));
	uint32_t nr_cpus = tc_kernel_cpus();
	struct tc_error *err;

	TC_TRY_ALLOC(s);
	TC_TRY(check_limits(options));
	s->options = *options;
	s->period = TC_NSEC_PER_SEC / options->rate;
	s->cpus = calloc(nr_cpus, sizeof(*s->cpus));
	TC_TRY_ALLOC(s->cpus);
	err = open_rings(s, nr_cpus, FORMAT_LOST);
	if (err && err->errnum == EINVAL) {
		tc_error_free(err);
		err = open_rings(s, nr_cpus, 0);
	}
	TC_TRY(err);
	*out = TC_TAKE(s);
	return NULL;
}

void tc_sampling_free(struct tc_sampling *s)
{
	if (!s)
		return;
	tc_perf_rings_free(s->rings);
	free(s->cpus);
	free(s);
}

struct tc_error *tc_sampling_switch(struct tc_sampling *s, bool on)
{
	for (size_t i = 0; i < s->rings->count; i++) {
		if (ioctl(s->rings->items[i].fd,
			  on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0)
			return tc_error_errno(errno, "cannot turn sampling %s", on ? "on" : "off");
	}
	return NULL;
}

int tc_sampling_fd(const struct tc_sampling *s)
{
	return s->rings->epoll;
}

void tc_sampling_mark(struct tc_sampling *s)
{
	tc_perf_rings_mark(s->rings);
}

/* Each half starts with a marker. */
static void split_chain(const struct sample_body *body, struct tc_taken_sample *sample)
{
	size_t *count = NULL;

	for (const uint64_t *at = body->entries; at < body->entries + body->nr_entries; at++) {
		if (*at == PERF_CONTEXT_KERNEL) {
			sample->kernel = at + 1;
			count = &sample->nr_kernel;
		} else if (*at == PERF_CONTEXT_USER) {
			sample->user = at + 1;
			count = &sample->nr_user;
		} else if (*at >= PERF_CONTEXT_MAX || !*at) {
			count = NULL;
		} else if (count) {
			++*count;
		}
	}
}

/* The ABI, the registers, the room for the stack, the stack, and how much of that room it fills. */
static void decode_state(const uint64_t *words, struct tc_user_state *state)
{
	const uint64_t *registers = words + 1, *stack = registers + NR_SAMPLED + 1;
	uint64_t room;

	if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	state->pc = registers[SAMPLED_PC];
	room = stack[-1];
	if (words[0] != PERF_SAMPLE_REGS_ABI_64 || !room)
		return;
	state->nr_registers = TC_ARRAY_SIZE(places);
	for (size_t i = 0; i < TC_ARRAY_SIZE(places); i++)
		state->registers[i] = registers[places[i]];
	state->stack_address = registers[SAMPLED_SP];
	state->stack = (struct tc_blob){ stack, TC_MIN(stack[room / 8], room) };
}

static struct tc_error *take_sample(const struct tc_sampling *s, uint32_t cpu,
				    const struct sample_body *body)
{
	struct tc_taken_sample sample = { cpu, body->pid, body->tgid, body->time,
					  .period = s->period };

	/* A task in its last instructions has no pid any more. */
	if (sample.pid <= 0)
		return NULL;
	split_chain(body, &sample);
	if (s->options.user_state)
		decode_state(body->entries + body->nr_entries, &sample.state);
	return s->options.take(s->options.context, &sample);
}

static struct tc_error *take_record(void *context, uint32_t cpu,
				    const struct perf_event_header *header, struct tc_blob body)
{
	struct tc_sampling *s = context;
	struct losses *losses = &s->cpus[cpu];
	const uint64_t *words = body.data;
	uint64_t lost = 0;

	if (header->type == PERF_RECORD_SAMPLE)
		return take_sample(s, cpu, body.data);
	if (header->type == PERF_RECORD_LOST) {
		lost = words[1];
		losses->told += lost;
	} else if (header->type == PERF_RECORD_THROTTLE) {
		losses->throttled_at = words[0];
	} else if (header->type == PERF_RECORD_UNTHROTTLE) {
		if (losses->throttled_at && words[0] > losses->throttled_at)
			lost = (words[0] - losses->throttled_at + s->period / 2) / s->period;
		losses->throttled_at = 0;
	}
	if (lost)
		s->options.lose(s->options.context, cpu, lost);
	return NULL;
}

struct tc_error *tc_sampling_read(struct tc_sampling *s)
{
	return tc_perf_rings_read(s->rings, take_record, s);
}

void tc_sampling_settle(struct tc_sampling *s)
{
	for (size_t i = 0; i < s->rings->count; i++) {
		const struct tc_perf_ring *ring = &s->rings->items[i];
		uint64_t *told = &s->cpus[ring->cpu].told;
		struct {
			uint64_t value, lost;
		} counts;

		if (read(ring->fd, &counts, sizeof(counts)) != sizeof(counts) ||
		    counts.lost <= *told)
			continue;
		s->options.lose(s->options.context, ring->cpu, counts.lost - *told);
		*told = counts.lost;
	}
}
