/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a kernel needs in order to have each optional part of ftrace. */
#pragma once

#include "base/error.h"

enum tc_feature_kind {
	TC_FEATURE_FILE,
	TC_FEATURE_TRACER,
	TC_FEATURE_OPTION,
	TC_FEATURE_EVENT,
	TC_FEATURE_CLOCK,
};

/* A config option or a release, as static text; NULL if the name is not a known feature's. */
const char *tc_feature_need(enum tc_feature_kind kind, const char *name);
/*
 * The error for a name that is not among those that this kernel has: TC_EUNSUPPORTED with what
 * it needs for a known feature, and otherwise TC_EUSAGE with the nearest of the names.
 */
struct tc_error *tc_feature_missing(enum tc_feature_kind kind, const char *name,
				    const struct tc_strings *available) TC_ERROR_RESULT;
