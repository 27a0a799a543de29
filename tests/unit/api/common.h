/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the tests of the public calls share. */
#pragma once

#include <criterion/criterion.h>
#include <trace-cmd.h>

#include "support/generator.h"

#define PLAIN ((struct tc_file_format){ 7, TC_CODEC_NONE })
#define START 1000000000ULL
#define STEP 1000

TC_DEFINE_AUTO(tracecmd_input, tracecmd_close)
TC_DEFINE_AUTO(tracecmd_reader, tracecmd_reader_free)
TC_DEFINE_AUTO(tracecmd_formatter, tracecmd_formatter_free)
TC_DEFINE_AUTO(tracecmd_writer, tracecmd_writer_free)
TC_DEFINE_AUTO(tep_record, tracecmd_free_record)

void must(struct tracecmd_error *error);
/* Checks the code, and that the message has `words`. */
void fails(struct tracecmd_error *error, enum tracecmd_errc code, const char *words);

/* Event i is a `tick` with n=i, at START + i * STEP on CPU i % 3, in task 7 + i % 2. */
struct generator *ticks(unsigned int count);
struct tracecmd_input *open_generated(struct generator *g, struct tc_file_format format);
unsigned int tick_of(const struct tep_record *record);
/* The n of each tick that is left, like "0 1 2". The text lasts until the next call. */
const char *rest_of(struct tracecmd_reader *reader);
const char *selected(struct tracecmd_input *input, struct tracecmd_selection selection);
