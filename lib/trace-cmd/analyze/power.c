/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/power.h"

#include "analyze/summary.h"

#define NO_STATE UINT32_MAX /* the kernel's PWR_EVENT_EXIT */
#define MAX_RESIDENCIES (1U << 20)

struct residency {
	uint32_t cpu, state;
	uint64_t time, entries;
};

struct tc_power_cpu {
	struct residency *now; /* NULL if it is not idle, or that is unknown */
	uint64_t since;
};

void tc_power_init(struct tc_power *power, const struct tc_summary *summary)
{
	static const char *const names[] = { "cpu_idle", "cpu_frequency" };
	struct tc_schema *schema =
		tc_span_options_source(&summary->base.spans, summary->base.trace)->schema;

	for (size_t i = 0; i < TC_NR_POWER_KINDS; i++) {
		const struct tc_event *event = tc_schema_find(schema, "power", names[i]);
		struct tc_power_kind *kind = &power->kinds[i];

		*kind = (struct tc_power_kind){ .summary = summary };
		if (event && (kind->state = tc_event_field(event, "state")) &&
		    (kind->cpu = tc_event_field(event, "cpu_id")))
			kind->event = event;
	}
}

void tc_power_free(struct tc_power *power)
{
	for (size_t i = 0; i < TC_NR_POWER_KINDS; i++) {
		free(TC_TAKE(power->kinds[i].cpus));
		tc_map_free(&power->kinds[i].residencies, free);
	}
}

static uint64_t time_until(const struct tc_summary *s, const struct tc_power_cpu *cpu, uint64_t end)
{
	return end - TC_MIN(TC_MAX(cpu->since, s->from), end);
}

static struct tc_error *change_state(struct tc_power_kind *kind, const struct tc_row *row)
{
	const struct tc_summary *s = kind->summary;
	uint64_t number = tc_field_number(kind->cpu, row->data, row->size);
	uint32_t state = tc_field_number(kind->state, row->data, row->size);
	uint64_t key = number << 32 | state;
	struct tc_power_cpu *cpu;
	struct residency *next;

	if (number >= s->nr_cpus ||
	    !tc_span_options_read(&s->base.spans, &s->base.trace->sources[row->source]))
		return NULL;
	if (!kind->cpus)
		TC_TRY_ALLOC(kind->cpus = calloc(s->nr_cpus, sizeof(*kind->cpus)));
	cpu = &kind->cpus[number];
	if (cpu->now)
		cpu->now->time += time_until(s, cpu, row->ts);
	next = tc_map_get(&kind->residencies, key);
	if (!next && state != NO_STATE) {
		TC_AUTO_FREE struct residency *made = calloc(1, sizeof(*made));

		if (kind->residencies.count == MAX_RESIDENCIES)
			return tc_error_new(TC_ELIMIT,
					    "%s gives more than %u pairs of CPU and state",
					    kind->event->name, MAX_RESIDENCIES);
		TC_TRY_ALLOC(made && tc_map_put(&kind->residencies, key, made));
		next = TC_TAKE(made);
		*next = (struct residency){ .cpu = number, .state = state };
	}
	if (next && next != cpu->now && row->ts >= s->from)
		next->entries++;
	*cpu = (struct tc_power_cpu){ next, row->ts };
	return NULL;
}

/* A CPU tells of its own idle states, but of any CPU's frequency. */
static void forget_states(struct tc_power *power, uint16_t cpu)
{
	struct tc_power_kind *frequency = &power->kinds[TC_POWER_FREQUENCY];

	if (power->kinds[TC_POWER_IDLE].cpus)
		power->kinds[TC_POWER_IDLE].cpus[cpu].now = NULL;
	for (uint32_t i = 0; frequency->cpus && i < frequency->summary->nr_cpus; i++)
		frequency->cpus[i].now = NULL;
}

static struct tc_error *feed(struct tc_power *power, const struct tc_row *rows, size_t nr_rows,
			     uint64_t from)
{
	struct tc_power_kind *idle = &power->kinds[TC_POWER_IDLE];
	struct tc_power_kind *frequency = &power->kinds[TC_POWER_FREQUENCY];
	const struct tc_event *one = idle->event, *other = frequency->event;

	for (size_t i = 0; (one || other) && i < nr_rows; i++) {
		const struct tc_row *row = &rows[i];
		bool tells;

		if (TC_LIKELY(row->event != one && row->event != other && !row->lost))
			continue;
		tells = row->event == one || row->event == other;
		if (row->ts < from || row->ts > idle->summary->to)
			continue;
		if (row->lost)
			forget_states(power, row->cpu);
		if (tells && row->event)
			TC_TRY(change_state(row->event == one ? idle : frequency, row));
	}
	return NULL;
}

struct tc_error *tc_power_feed(struct tc_power *power, const struct tc_row *rows, size_t nr_rows)
{
	return feed(power, rows, nr_rows, power->kinds->summary->from);
}

static struct tc_error *feed_all(void *power, const struct tc_row *rows, size_t nr_rows)
{
	return feed(power, rows, nr_rows, 0);
}

/* The states at the start of a time range were set before it, perhaps long before. */
static struct tc_error *read_from_start(struct tc_power *power, const struct tc_summary *s)
{
	const struct tc_selection range = { .to = { .set = true, .value = s->to } };
	const struct tc_stream_options options = { &range, .only_source = s->base.spans.only_source,
						   .quiet = true, .pool = s->base.spans.pool };
	TC_AUTO(tc_stream) *stream = NULL;

	tc_power_free(power);
	TC_TRY(tc_stream_new(s->base.trace, &options, &stream));
	return tc_stream_drain(stream, feed_all, power);
}

static int by_cpu_and_state(const void *a, const void *b)
{
	const struct residency *one = a, *other = b;

	if (one->cpu != other->cpu)
		return one->cpu < other->cpu ? -1 : 1;
	return (one->state > other->state) - (one->state < other->state);
}

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_power_kind *kind = owner;
	const struct tc_summary *s = kind->summary;
	TC_AUTO_FREE struct residency *rows = calloc(kind->residencies.count + 1, sizeof(*rows));
	size_t count = 0;

	TC_TRY_ALLOC(rows);
	tc_map_for_each (entry, &kind->residencies) {
		struct residency row = *(struct residency *)entry->value;

		if (kind->cpus[row.cpu].now == entry->value)
			row.time += time_until(s, &kind->cpus[row.cpu], s->start + s->duration);
		if ((row.time || row.entries) && tc_summary_has_cpu(s, row.cpu))
			rows[count++] = row;
	}
	qsort(rows, count, sizeof(*rows), by_cpu_and_state);
	for (const struct residency *row = rows; row < rows + count; row++)
		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_uint(row->cpu), tc_datum_uint(row->state),
				    tc_datum_uint(row->time),
				    tc_datum_percent(row->time, s->duration),
				    tc_datum_uint(row->entries)));
	return NULL;
}

#define COLUMNS(state)                                                                             \
	TC_UINT("cpu", NONE), TC_UINT(state, NONE), TC_UINT("time", DURATION),                     \
		TC_PERCENT("percent"), TC_UINT("entries", COUNT)

static const struct tc_column idle_columns[] = { COLUMNS("state") };
static const struct tc_column frequency_columns[] = { COLUMNS("khz") };

const struct tc_table tc_power_tables[] = {
	[TC_POWER_IDLE] = { "idle_states", TC_COLUMNS(idle_columns), fill },
	[TC_POWER_FREQUENCY] = { "frequencies", TC_COLUMNS(frequency_columns), fill },
};

struct tc_error *tc_power_add_tables(struct tc_power *power, struct tc_result *out)
{
	const struct tc_summary *s = power->kinds->summary;

	if (s->from && s->base.was_run &&
	    (power->kinds[TC_POWER_IDLE].cpus || power->kinds[TC_POWER_FREQUENCY].cpus))
		TC_TRY(read_from_start(power, s));
	for (size_t i = 0; i < TC_NR_POWER_KINDS; i++) {
		if (power->kinds[i].cpus)
			TC_TRY(tc_result_add(out, &tc_power_tables[i], &power->kinds[i], 0));
	}
	return NULL;
}
