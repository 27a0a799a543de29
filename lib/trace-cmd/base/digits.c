/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/digits.h"

/* clang-format off */
#define TEN(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
#define HUNDRED(d) \
	TEN(d "0") TEN(d "1") TEN(d "2") TEN(d "3") TEN(d "4") \
	TEN(d "5") TEN(d "6") TEN(d "7") TEN(d "8") TEN(d "9")
#define THOUSAND(d) \
	HUNDRED(d "0") HUNDRED(d "1") HUNDRED(d "2") HUNDRED(d "3") HUNDRED(d "4") \
	HUNDRED(d "5") HUNDRED(d "6") HUNDRED(d "7") HUNDRED(d "8") HUNDRED(d "9")

const char tc_digit_pairs[200] = HUNDRED("");
const char tc_digit_quads[40000] =
	THOUSAND("0") THOUSAND("1") THOUSAND("2") THOUSAND("3") THOUSAND("4")
	THOUSAND("5") THOUSAND("6") THOUSAND("7") THOUSAND("8") THOUSAND("9");
/* clang-format on */

const uint64_t tc_powers_of_ten[20] = {
	1ULL,
	10ULL,
	100ULL,
	1000ULL,
	10000ULL,
	100000ULL,
	1000000ULL,
	10000000ULL,
	100000000ULL,
	1000000000ULL,
	10000000000ULL,
	100000000000ULL,
	1000000000000ULL,
	10000000000000ULL,
	100000000000000ULL,
	1000000000000000ULL,
	10000000000000000ULL,
	100000000000000000ULL,
	1000000000000000000ULL,
	10000000000000000000ULL,
};
