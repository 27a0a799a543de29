/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/meta.h"

static struct tc_blob meta_part(void *context, enum tc_part part,
				struct tc_observer *observer TC_UNUSED)
{
	const struct tc_meta *meta = context;

	return meta->parts[part];
}

struct tc_error *tc_meta_schema(const struct tc_meta *meta, const struct tc_context *ctx,
				struct tc_schema **out)
{
	const struct tc_option *uname = tc_meta_option(meta, TC_OPTION_UNAME);
	TC_AUTO(tc_schema) *schema = NULL;
	struct tc_schema_source source = {
		.layout = meta->layout,
		.formats = meta->formats,
		.nr_formats = meta->nr_formats,
		.part = meta_part,
		.context = (void *)meta,
		.ctx = ctx,
	};

	TC_TRY(tc_schema_new(&source, &schema));
	TC_TRY(tc_schema_set_uname(schema, uname ? uname->payload.data : NULL));
	*out = TC_TAKE(schema);
	return NULL;
}
