/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seeded random numbers for property tests, the same on every machine. */
#pragma once

#include <stdint.h>

struct random {
	uint64_t state; /* the seed, to begin with */
};

uint64_t random_next(struct random *r);
uint64_t random_below(struct random *r, uint64_t limit);
