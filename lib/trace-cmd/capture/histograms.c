/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/histograms.h"

#include "base/units.h"
#include "kernel/histogram.h"
#include "table/stored.h"

struct tc_error *tc_store_histograms(const struct tc_strings *paths, struct tc_meta *meta,
				     const struct tc_context *ctx)
{
	TC_AUTO_HISTOGRAMS set = { 0 };
	TC_AUTO_RESULT result = { 0 };

	for (size_t i = 0; i < paths->count; i++) {
		TC_AUTO(tc_error) *err = tc_histograms_read(&set, paths->items[i]);

		if (err)
			tc_log(ctx, TC_LOG_WARNING, "a histogram is not saved: %s", err->text);
	}
	for (size_t i = 0; i < set.count; i++) {
		if (tc_histogram_dropped(set.items[i]))
			tc_log(ctx, TC_LOG_WARNING,
			       "%s was full, and lacks %s events: raise its trigger's size=",
			       tc_histogram_table(set.items[i])->name,
			       tc_show_count(tc_histogram_dropped(set.items[i])).text);
	}
	TC_TRY(set.count ? tc_histograms_result(&set, &result) : NULL);
	for (size_t i = 0; i < result.nr_tables; i++)
		TC_TRY(tc_stored_save(meta, result.tables[i].name, &result.tables[i]));
	return NULL;
}
