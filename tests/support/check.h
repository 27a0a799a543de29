/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Criterion assertions on the library's errors. */
#pragma once

#include <criterion/criterion.h>

#include "base/error.h"

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		const struct tc_error *failure_ = (call);                                          \
		if (failure_)                                                                      \
			cr_assert_fail("%s: %s", #call, failure_->text);                           \
	} while (0)

/* The call fails with this code, and with a text that holds `part`. */
#define assert_fails(call, wanted_code, part)                                                      \
	do {                                                                                       \
		TC_AUTO(tc_error) *failure_ = (call);                                              \
		cr_assert_not_null(failure_, "%s did not fail", #call);                            \
		cr_assert(failure_->code == (wanted_code) && strstr(failure_->text, part),         \
			  "%s: code %d: %s", #call, failure_->code, failure_->text);               \
	} while (0)
