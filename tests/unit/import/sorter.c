/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/sorter.h"

#include "support/check.h"
#include "support/folder.h"
#include "support/random.h"

#define COUNT 5000
#define LONGEST 70000

TestSuite(sorter, .init = folder_enter, .fini = folder_leave);

struct seen {
	uint64_t count, ts, serial;
};

/* Now and then, more than the sorter reads at once. */
static size_t length_of(uint64_t serial)
{
	return serial % 1000 == 999 ? LONGEST : serial % 50;
}

static struct tc_error *check_item(void *context, uint64_t ts, struct tc_blob item)
{
	struct seen *seen = context;
	const uint64_t *serial = item.data;

	cr_assert(!seen->count || ts > seen->ts || (ts == seen->ts && *serial > seen->serial));
	cr_assert_eq(item.size, sizeof(*serial) + length_of(*serial));
	cr_assert_eq(strlen((const char *)(serial + 1)), length_of(*serial));
	*seen = (struct seen){ seen->count + 1, ts, *serial };
	return NULL;
}

static void sort(size_t memory, uint64_t step, uint64_t jitter)
{
	static char filler[LONGEST];
	TC_AUTO(tc_sorter) *sorter = NULL;
	struct random random = { memory };
	struct seen seen = { 0 };

	memset(filler, 'x', sizeof(filler));
	assert_ok(tc_sorter_new("out", memory, &sorter));
	for (uint64_t serial = 0; serial < COUNT; serial++)
		assert_ok(tc_sorter_add(sorter, serial * step + random_below(&random, jitter),
					(struct tc_blob){ &serial, sizeof(serial) },
					(struct tc_blob){ filler, length_of(serial) }));
	cr_assert_str_empty(folder_listing());
	assert_ok(tc_sorter_drain(sorter, check_item, &seen));
	cr_assert_eq(seen.count, COUNT);
}

Test(sorter, is_stable_whatever_fits_in_memory)
{
	static const size_t memories[] = { 1, 1000, 100000, 10000000 };

	for (size_t i = 0; i < TC_ARRAY_SIZE(memories); i++) {
		sort(memories[i], 0, 40);
		sort(memories[i], 1, 1);
		sort(memories[i], 1, 30);
	}
}

Test(sorter, needs_a_folder)
{
	TC_AUTO(tc_sorter) *sorter = NULL;

	assert_fails(tc_sorter_new("no/out", 1, &sorter), TC_ESYSTEM, "no/out: cannot create");
}
