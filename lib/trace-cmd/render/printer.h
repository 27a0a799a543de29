/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's `print fmt`, compiled into a list of operations that prints what the kernel would. */
#pragma once

#include "base/buf.h"
#include "symbols/stack.h"

/* Immutable, so any number of threads may run one. */
struct tc_printer;
/* The caches of one thread for one schema: symbols, and compiled bprint formats. */
struct tc_print_context;

/*
 * A format that cannot be compiled gives an error that says why; use tc_print_fields() then. The
 * code is TC_EUNSUPPORTED if it calls a function that is unknown here, which a plugin may define.
 * The printer serves the schema's relocations too.
 */
struct tc_error *tc_printer_compile(struct tc_schema *schema, const struct tc_event *event,
				    struct tc_printer **out);
void tc_printer_free(struct tc_printer *printer);
TC_DEFINE_AUTO(tc_printer, tc_printer_free)

struct tc_error *tc_print_context_new(struct tc_schema *schema, struct tc_print_context **out);
void tc_print_context_free(struct tc_print_context *context);
TC_DEFINE_AUTO(tc_print_context, tc_print_context_free)

/* tc_schema_symbol() through the context's cache. NULL if none; valid until the next call. */
const struct tc_symbol *tc_print_symbol(struct tc_print_context *context, uint64_t address);
/* For naming the frames of a record through that cache. */
struct tc_frame_scope tc_print_scope(struct tc_print_context *context, int32_t pid, uint64_t ts);

/*
 * Appends the text of one record, not escaped. Returns NULL, or a static text that says why this
 * record cannot be printed (too short, a division by zero), having appended nothing.
 */
const char *tc_printer_run(const struct tc_printer *printer, struct tc_print_context *context,
			   const uint8_t *data, uint32_t size, struct tc_buf *out);

/* Appends " name=value" for each field, as `report -R` shows them, not escaped. */
void tc_print_fields(struct tc_print_context *context, const struct tc_event *event,
		     const uint8_t *data, uint32_t size, struct tc_buf *out);
