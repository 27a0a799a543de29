/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/print.h"

struct tc_error *tc_print_context_new(struct tc_schema *schema, struct tc_print_context **out)
{
	const struct tc_layout *layout = tc_schema_layout(schema);
	struct tc_print_context *context = calloc(1, sizeof(*context));

	TC_TRY_ALLOC(context);
	context->schema = schema;
	context->long_size = layout->long_size;
	context->swap = tc_layout_swap(layout);
	context->big_endian = layout->big_endian;
	*out = context;
	return NULL;
}

void tc_print_context_free(struct tc_print_context *context)
{
	if (!context)
		return;
	tc_map_free(&context->bprint_formats, free);
	tc_map_free(&context->field_plans, tc_print_free_field_plan);
	free(context->task_texts);
	free(context);
}

static size_t cache_index(uint64_t address, unsigned int bits)
{
	return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

const struct tc_symbol *tc_print_symbol(struct tc_print_context *context, uint64_t address)
{
	return tc_symbol_cache_find(&context->symbols, context->schema, address);
}

struct tc_frame_scope tc_print_scope(struct tc_print_context *context, int32_t pid, uint64_t ts)
{
	return (struct tc_frame_scope){ context->schema, pid, ts, &context->symbols };
}

struct tc_blob tc_print_constant_string(struct tc_print_context *context, uint64_t address)
{
	struct tc_cached_string *cached =
		&context->strings[cache_index(address, TC_STRING_CACHE_BITS)];

	if (TC_UNLIKELY(cached->address != address)) {
		const char *text = tc_schema_printk(context->schema, address);

		*cached = (struct tc_cached_string){ address, { text, text ? strlen(text) : 0 } };
	}
	return cached->text;
}
