/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/timeline.h"

#define MAX_SAMPLES 16384

struct tc_error *tc_time_shift_init(struct tc_time_shift *shift, uint32_t nr_cpus)
{
	shift->cpus = calloc(nr_cpus + 1, sizeof(*shift->cpus));
	TC_TRY_ALLOC(shift->cpus);
	shift->nr_cpus = nr_cpus;
	return NULL;
}

void tc_time_shift_free(struct tc_time_shift *shift)
{
	for (uint32_t cpu = 0; cpu < shift->nr_cpus; cpu++)
		free(shift->cpus[cpu].samples);
	free(shift->cpus);
	*shift = (struct tc_time_shift){ 0 };
}

/* Drops the sample that is closest to its neighbours in time, and never the first or last. */
static void thin_out(struct tc_shift_cpu *cpu)
{
	struct tc_shift_sample *s = cpu->samples;
	size_t victim = 1;

	for (size_t i = 2; i + 1 < cpu->count; i++) {
		if (s[i + 1].time - s[i - 1].time < s[victim + 1].time - s[victim - 1].time)
			victim = i;
	}
	memmove(&s[victim], &s[victim + 1], (--cpu->count - victim) * sizeof(*s));
}

struct tc_error *tc_time_shift_add(struct tc_time_shift *shift, uint32_t cpu,
				   const struct tc_shift_sample *sample)
{
	struct tc_shift_cpu *list = &shift->cpus[cpu];

	if (list->count == MAX_SAMPLES)
		thin_out(list);
	TC_TRY_ALLOC(TC_PUSH(list->samples, list->count));
	list->samples[list->count - 1] = *sample;
	return NULL;
}

const char *tc_meta_clock(const struct tc_meta *meta)
{
	const char *clock = meta->buffers[meta->nr_buffers > 1 && !meta->buffers[0].nr_cpus].clock;

	return clock[0] ? tc_clock_kernel_name(clock) : "local";
}

uint64_t tc_meta_trace_id(const struct tc_meta *meta)
{
	const struct tc_option *option = tc_meta_option(meta, TC_OPTION_TRACEID);

	if (!option || option->payload.size < 8)
		return 0;
	return tc_load64(option->payload.data, tc_layout_swap(&meta->layout));
}

static struct tc_error *add_option(struct tc_meta *meta, uint16_t id, const struct tc_buf *payload)
{
	TC_TRY(tc_buf_error(payload));
	return tc_meta_add_option(meta, id, payload->data, payload->len);
}

static void put_column(struct tc_buf *out, const struct tc_shift_cpu *cpu, size_t member, bool swap)
{
	for (size_t i = 0; i < cpu->count; i++)
		tc_buf_number(out, 8, tc_load64((const char *)&cpu->samples[i] + member, false),
			      swap);
}

struct tc_error *tc_meta_add_time_shift(struct tc_meta *guest, uint64_t host_id,
					const struct tc_time_shift *shift)
{
	bool swap = tc_layout_swap(&guest->layout);
	const struct tc_shift_cpu *spare = NULL;
	TC_AUTO_BUF payload = { 0 };
	TC_AUTO_BUF tail = { 0 };

	for (uint32_t i = 0; i < shift->nr_cpus && !spare; i++)
		spare = shift->cpus[i].count ? &shift->cpus[i] : NULL;
	if (!spare)
		return NULL;
	tc_buf_number(&payload, 8, host_id, swap);
	tc_buf_number(&payload, 4, shift->interpolate ? TC_SHIFT_INTERPOLATE : 0, swap);
	tc_buf_number(&payload, 4, shift->nr_cpus, swap);
	for (uint32_t i = 0; i < shift->nr_cpus; i++) {
		const struct tc_shift_cpu *cpu = shift->cpus[i].count ? &shift->cpus[i] : spare;

		tc_buf_number(&payload, 4, cpu->count, swap);
		put_column(&payload, cpu, offsetof(struct tc_shift_sample, time), swap);
		put_column(&payload, cpu, offsetof(struct tc_shift_sample, offset), swap);
		put_column(&payload, cpu, offsetof(struct tc_shift_sample, scale), swap);
		put_column(&tail, cpu, offsetof(struct tc_shift_sample, fraction_bits), swap);
	}
	TC_TRY(tc_buf_error(&tail));
	tc_buf_add(&payload, tail.data, tail.len);
	return add_option(guest, TC_OPTION_TIME_SHIFT, &payload);
}

struct tc_error *tc_meta_add_guest(struct tc_meta *host, const char *name, uint64_t guest_id,
				   const int32_t *pids, uint32_t nr_cpus)
{
	bool swap = tc_layout_swap(&host->layout);
	TC_AUTO_BUF payload = { 0 };

	tc_buf_add(&payload, name, strlen(name) + 1);
	tc_buf_number(&payload, 8, guest_id, swap);
	tc_buf_number(&payload, 4, nr_cpus, swap);
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		tc_buf_number(&payload, 4, cpu, swap);
		tc_buf_number(&payload, 4, (uint32_t)pids[cpu], swap);
	}
	return add_option(host, TC_OPTION_GUEST, &payload);
}

void tc_meta_remove_guest(struct tc_meta *host, uint64_t guest_id)
{
	for (size_t i = 0; i < host->nr_options; i++) {
		struct tc_option *option = &host->options[i];
		const char *name = option->payload.data;
		size_t at = option->id == TC_OPTION_GUEST ? strlen(name) + 1 : option->payload.size;

		/* The list never holds a DONE, so that can mark what is to go. */
		if (at + 8 <= option->payload.size &&
		    tc_load64(name + at, tc_layout_swap(&host->layout)) == guest_id)
			option->id = TC_OPTION_DONE;
	}
	tc_meta_remove_options(host, TC_OPTION_DONE);
}

void tc_meta_drop_conversions(struct tc_meta *guest)
{
	tc_meta_remove_options(guest, TC_OPTION_TSC2NSEC);
	tc_meta_remove_options(guest, TC_OPTION_DATE);
	tc_meta_remove_options(guest, TC_OPTION_OFFSET);
}

struct tc_error *tc_meta_copy_conversions(struct tc_meta *guest, const struct tc_meta *host)
{
	bool swap = host->layout.big_endian != guest->layout.big_endian;

	for (size_t i = 0; i < host->nr_options; i++) {
		const struct tc_option *option = &host->options[i];
		const uint8_t *data = option->payload.data;
		TC_AUTO_BUF payload = { 0 };

		if (option->id == TC_OPTION_TSC2NSEC && option->payload.size >= 16) {
			tc_buf_number(&payload, 4, tc_load32(data, false), swap);
			tc_buf_number(&payload, 4, tc_load32(data + 4, false), swap);
			tc_buf_number(&payload, 8, tc_load64(data + 8, false), swap);
		} else if (option->id == TC_OPTION_DATE || option->id == TC_OPTION_OFFSET) {
			tc_buf_add(&payload, data, option->payload.size);
		} else {
			continue;
		}
		TC_TRY(add_option(guest, option->id, &payload));
	}
	return NULL;
}
