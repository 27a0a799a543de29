/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How far the metadata had come when a sink began, so that end() can save only what is new. */
#pragma once

#include "dat/meta.h"

struct tc_meta_mark {
	size_t nr_options, nr_formats, part_sizes[TC_NR_PARTS];
};

static inline struct tc_meta_mark tc_meta_mark(const struct tc_meta *meta)
{
	struct tc_meta_mark mark = { meta->nr_options, meta->nr_formats, { 0 } };

	for (int part = 0; part < TC_NR_PARTS; part++)
		mark.part_sizes[part] = meta->parts[part].size;
	return mark;
}

/* Task names and printk formats are read anew at the end. The large parts only ever grow. */
static inline bool tc_meta_part_is_newer(const struct tc_meta *meta, enum tc_part part,
					 const struct tc_meta_mark *mark)
{
	return part == TC_PART_CMDLINES || part == TC_PART_PRINTK ||
	       meta->parts[part].size != mark->part_sizes[part];
}
