/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/meta.h"

static struct tc_blob meta_part(void *context, enum tc_part part,
				struct tc_onlooker *onlooker TC_UNUSED)
{
	const struct tc_meta *meta = context;

	return meta->parts[part];
}

struct tc_error *tc_meta_schema(const struct tc_meta *meta, const struct tc_log *log,
				struct tc_schema **out)
{
	struct tc_schema_source source = {
		.layout = meta->layout,
		.formats = meta->formats,
		.nr_formats = meta->nr_formats,
		.part = meta_part,
		.context = (void *)meta,
		.log = log,
	};

	return tc_schema_new(&source, out);
}
