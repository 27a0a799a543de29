/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The histograms of `hist` triggers, as tables. One thread at a time. */
#pragma once

#include "table/table.h"

struct tc_histogram;

/* Zeroed is empty. */
struct tc_histograms {
	struct tc_histogram **items;
	size_t count;
};

/* Adds those in the text of the hist file at `path`. Text of an unknown form is TC_ECORRUPT. */
struct tc_error *tc_histograms_parse(struct tc_histograms *set, const char *path, const char *text);
struct tc_error *tc_histograms_read(struct tc_histograms *set, const char *path);
void tc_histograms_free(struct tc_histograms *set);
#define TC_AUTO_HISTOGRAMS __attribute__((cleanup(tc_histograms_free))) struct tc_histograms

/* Named hist_EVENT, hist_EVENT_2 and so on. Its columns are the keys, and then the values. */
const struct tc_table *tc_histogram_table(const struct tc_histogram *histogram);
/* The events that did not count, since the kernel's table was full. */
uint64_t tc_histogram_dropped(const struct tc_histogram *histogram);
/* Adds the table of each, and last `hists`, which lists them. They borrow from the set. */
struct tc_error *tc_histograms_result(struct tc_histograms *set, struct tc_result *out);
