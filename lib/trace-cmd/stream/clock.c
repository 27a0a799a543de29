/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/clock.h"

#include "base/cursor.h"

#define SAMPLE_BYTES 24

/* (a * b) >> shift, without losing the top of the product. */
static uint64_t multiply_shift(uint64_t a, uint64_t b, uint64_t shift)
{
	uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
	uint64_t first = a_high * b_low + (a_low * b_low >> 32);
	uint64_t second = a_low * b_high + (uint32_t)first;
	uint64_t high = a_high * b_high + (first >> 32) + (second >> 32), low = a * b;

	if (shift >= 64)
		return shift < 128 ? high >> (shift - 64) : 0;
	return shift ? high << (64 - shift) | low >> shift : low;
}

static int64_t interpolate(const struct tc_shift_sample *a, const struct tc_shift_sample *b,
			   uint64_t ts)
{
	int64_t span = (int64_t)(b->time - a->time), since = (int64_t)(ts - a->time);
	int64_t drift = (int64_t)((uint64_t)b->offset - a->offset), product;
	long double wide;

	if (span <= 0)
		return 0;
	if (!__builtin_mul_overflow(since, drift, &product) &&
	    !__builtin_add_overflow(product, span / 2, &product))
		return product / span;
	wide = (long double)since * drift / span;
	return wide > -0x1p63L && wide < 0x1p63L ? (int64_t)wide : 0;
}

static uint64_t shift_time(const struct tc_shift_cpu *cpu, bool smooth, uint64_t ts)
{
	const struct tc_shift_sample *a = cpu->samples;
	uint64_t shifted;

	if (cpu->count < 2)
		return cpu->count ? ts + a->offset : ts;
	/* The first of the two samples around `ts`, or of the nearest two. */
	for (size_t count = cpu->count - 1; count > 1; count -= count / 2) {
		if (a[count / 2].time <= ts)
			a += count / 2;
	}
	shifted = multiply_shift(ts, a->scale, a->fraction_bits) + a->offset;
	return smooth ? shifted + interpolate(a, a + 1, ts) : shifted;
}

uint64_t tc_clock_correct(const struct tc_clock *clock, uint32_t cpu, uint64_t ts)
{
	if (cpu < clock->nr_shifts)
		ts = shift_time(&clock->shifts[cpu], clock->interpolate, ts);
	if (clock->ns_per_tick != 0) {
		double ns = (double)ts * clock->ns_per_tick;

		ts = ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
	} else if (clock->multiplier) {
		ts = multiply_shift(ts, clock->multiplier, clock->shift);
	}
	return ts + clock->offset;
}

static int by_time(const void *a, const void *b)
{
	const struct tc_shift_sample *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

static void sort_samples(struct tc_shift_cpu *cpu)
{
	size_t kept = 0;

	qsort(cpu->samples, cpu->count, sizeof(*cpu->samples), by_time);
	for (size_t i = 0; i < cpu->count; i++) {
		if (!kept || cpu->samples[i].time != cpu->samples[kept - 1].time)
			cpu->samples[kept++] = cpu->samples[i];
	}
	cpu->count = kept;
}

static struct tc_error *read_samples(struct tc_cursor *c, struct tc_shift_cpu *cpu)
{
	size_t count = tc_cursor_u32(c, "the count of samples");
	const uint8_t *table = tc_cursor_take(c, (uint64_t)count * SAMPLE_BYTES, "the samples");

	TC_TRY(TC_TAKE(c->err));
	cpu->samples = calloc(count + 1, sizeof(*cpu->samples));
	TC_TRY_ALLOC(cpu->samples);
	for (; cpu->count < count; table += 8)
		cpu->samples[cpu->count++] = (struct tc_shift_sample){
			.time = tc_load64(table, c->swap),
			.offset = (int64_t)tc_load64(table + 8 * count, c->swap),
			.scale = tc_load64(table + 16 * count, c->swap),
		};
	return NULL;
}

static struct tc_error *read_time_shift(struct tc_clock *clock, struct tc_cursor *c)
{
	uint32_t nr_cpus;

	tc_cursor_u64(c, "the peer");
	clock->interpolate = tc_cursor_u32(c, "the flags") & TC_SHIFT_INTERPOLATE;
	nr_cpus = tc_cursor_u32(c, "the count of CPUs");
	while (clock->nr_shifts < nr_cpus) {
		struct tc_shift_cpu *cpu = TC_PUSH(clock->shifts, clock->nr_shifts);

		TC_TRY_ALLOC(cpu);
		TC_TRY(read_samples(c, cpu));
	}
	for (struct tc_shift_cpu *cpu = clock->shifts; nr_cpus--; cpu++) {
		/* Older files end before the fractions. */
		for (size_t i = 0; i < cpu->count && tc_cursor_left(c) >= 8; i++)
			cpu->samples[i].fraction_bits = tc_cursor_u64(c, "a fraction");
		sort_samples(cpu);
	}
	return TC_TAKE(c->err);
}

static struct tc_error *read_tsc2nsec(struct tc_clock *clock, struct tc_cursor *c)
{
	uint32_t multiplier = tc_cursor_u32(c, "the multiplier");

	clock->shift = tc_cursor_u32(c, "the shift");
	clock->multiplier = c->err ? 0 : multiplier;
	return TC_TAKE(c->err);
}

static bool blob_is(struct tc_blob blob, const char *text)
{
	return blob.size == strlen(text) && memcmp(blob.data, text, blob.size) == 0;
}

/* A server that stores a peer's data names its own clock in BUFFER, so the option comes first. */
static struct tc_blob clock_name(const struct tc_meta *meta, size_t buffer)
{
	const struct tc_option *option = tc_meta_option(meta, TC_OPTION_TRACECLOCK);
	const char *own = meta->buffers[buffer].clock;

	if (!buffer || !*own) {
		if (option && tc_selected_clock(option->payload).size)
			return tc_selected_clock(option->payload);
		own = meta->buffers[0].clock;
	}
	return (struct tc_blob){ own, strlen(own) };
}

static bool counts_ns(struct tc_blob name)
{
	static const char *const names[] = { "",	 "local", "global", "perf",    "mono",
					     "mono_raw", "boot",  "tai",    "tsc2nsec" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (blob_is(name, names[i]))
			return true;
	}
	return false;
}

static struct tc_error *apply_option(struct tc_clock *clock, const struct tc_option *option,
				     bool swap, const struct tc_clock_options *options)
{
	struct tc_cursor c = { option->payload.data, option->payload.size, .swap = swap };

	if (option->id == TC_OPTION_DATE && !options->no_date)
		clock->offset += strtoull(option->payload.data, NULL, 0) * TC_NSEC_PER_USEC;
	else if (option->id == TC_OPTION_OFFSET)
		clock->offset += strtoull(option->payload.data, NULL, 0);
	else if (option->id == TC_OPTION_TSC2NSEC)
		return tc_error_wrap(read_tsc2nsec(clock, &c), "the TSC2NSEC option");
	else if (option->id == TC_OPTION_TIME_SHIFT) {
		struct tc_error *err;

		tc_clock_free(clock);
		err = read_time_shift(clock, &c);
		if (err)
			tc_clock_free(clock);
		return tc_error_wrap(err, "the TIME_SHIFT option");
	}
	return NULL;
}

struct tc_error *tc_clock_init(struct tc_clock *clock, struct tc_file *file, size_t buffer,
			       const struct tc_clock_options *options)
{
	const struct tc_meta *meta = tc_file_meta(file);

	*clock = (struct tc_clock){ .offset = options->offset };
	for (size_t i = 0; i < meta->nr_options; i++) {
		struct tc_error *err = apply_option(clock, &meta->options[i],
						    tc_layout_swap(&meta->layout), options);

		TC_TRY(tc_file_note_damage(file, tc_error_wrap(err, "times are not corrected")));
	}
	if (options->ticks_per_second)
		clock->ns_per_tick = (double)TC_NSEC_PER_SEC / (double)options->ticks_per_second;
	clock->in_ns = counts_ns(clock_name(meta, buffer)) || clock->multiplier ||
		       options->ticks_per_second;
	if (options->raw) {
		tc_clock_free(clock);
		*clock = (struct tc_clock){ .in_ns = clock->in_ns };
	}
	return NULL;
}

void tc_clock_free(struct tc_clock *clock)
{
	for (size_t i = 0; i < clock->nr_shifts; i++)
		free(clock->shifts[i].samples);
	free(TC_TAKE(clock->shifts));
	clock->nr_shifts = 0;
}

static bool is_past(const struct tc_clock *clock, uint32_t cpu, uint64_t raw, uint64_t ts)
{
	return (int64_t)(tc_clock_correct(clock, cpu, raw) - ts) > 0;
}

uint64_t tc_clock_uncorrect(const struct tc_clock *clock, uint32_t cpu, uint64_t ts)
{
	uint64_t step = 1, raw = 0;

	if (tc_clock_only_adds(clock))
		return ts - clock->offset;
	while (step < UINT64_C(1) << 63 && !is_past(clock, cpu, step, ts))
		step *= 2;
	for (; step; step /= 2)
		raw += is_past(clock, cpu, raw + step, ts) ? 0 : step;
	return raw;
}
