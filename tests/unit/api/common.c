/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common.h"

void must(struct tracecmd_error *error)
{
	if (error)
		cr_assert_fail("%s", tracecmd_error_message(error));
}

void fails(struct tracecmd_error *error, enum tracecmd_errc code, const char *words)
{
	cr_assert_eq(tracecmd_error_code(error), code, "%s", tracecmd_error_message(error));
	cr_assert(strstr(tracecmd_error_message(error), words), "%s",
		  tracecmd_error_message(error));
	tracecmd_error_free(error);
}

struct generator *ticks(unsigned int count)
{
	struct generator *g = generator_new(NULL);
	uint32_t payload[32] = { 0 };
	struct tc_blob first;

	generator_run(g, "cpus 3\ntask 7 even\ntask 8 odd\n"
			 "event test/tick \"u32 n; u8 filling[116]\" \"\\\"n=%%u\\\", REC->n\"");
	first = generator_payload(g, 7, "tick");
	memcpy(payload, first.data, 8);
	for (unsigned int i = 0; i < count; i++) {
		tc_store32(&payload[1], 7 + i % 2, TC_HOST_BIG_ENDIAN);
		tc_store32(&payload[2], i, TC_HOST_BIG_ENDIAN);
		generator_add_record(g, i % 3, START + (uint64_t)i * STEP, payload,
				     sizeof(payload));
	}
	return g;
}

struct tracecmd_input *open_generated(struct generator *g, struct tc_file_format format)
{
	struct tracecmd_input *input;

	must(tracecmd_input_open(generator_file(g, format), NULL, &input));
	return input;
}

unsigned int tick_of(const struct tep_record *record)
{
	return record ? tc_load32((const char *)record->data + 8, TC_HOST_BIG_ENDIAN) : UINT32_MAX;
}

const char *rest_of(struct tracecmd_reader *reader)
{
	static char text[256];
	struct tracecmd_row rows[3];
	size_t count, length = 0;

	do {
		must(tracecmd_reader_read(reader, rows, sizeof(rows[0]), 3, &count));
		for (size_t i = 0; i < count && length < sizeof(text) - 16; i++) {
			const struct tracecmd_field *n = tracecmd_event_field(rows[i].event, "n");

			length += sprintf(text + length, " %d",
					  (int)tracecmd_row_number(&rows[i], n));
		}
	} while (count);
	return length ? text + 1 : "";
}

const char *selected(struct tracecmd_input *input, struct tracecmd_selection selection)
{
	TC_AUTO(tracecmd_reader) *reader = NULL;

	selection.size = sizeof(selection);
	must(tracecmd_reader_new(input, &selection, &reader));
	return rest_of(reader);
}
