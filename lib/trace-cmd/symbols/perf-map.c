/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/perf-map.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/io.h"
#include "schema/text.h"
#include "symbols/rooted.h"

#define MAX_SIZE (1U << 30)

bool tc_range_names_add(struct tc_range_names *list, uint64_t start, uint64_t size,
			const char *name)
{
	const char **slot = tc_ranges_add(&list->ranges, start, size) ?
				    TC_PUSH(list->names, list->count) :
				    NULL;

	if (slot)
		*slot = name;
	return slot;
}

const char *tc_range_names_find(const struct tc_range_names *list, uint64_t address,
				uint64_t *start)
{
	size_t found = tc_ranges_find(&list->ranges, address, list->count);

	if (found == TC_NO_RANGE)
		return NULL;
	*start = list->ranges.items[found].start;
	return list->names[found];
}

void tc_range_names_free(struct tc_range_names *list)
{
	tc_ranges_free(&list->ranges);
	tc_buf_free(&list->text);
	free(list->names);
	*list = (struct tc_range_names){ 0 };
}

static bool scan_hex(struct tc_scan *line, uint64_t *out)
{
	tc_scan_accept(line, "0x");
	return tc_scan_number(line, 16, out) && tc_scan_left(*line) &&
	       (*line->at == ' ' || *line->at == '\t');
}

struct tc_error *tc_perf_map_parse(struct tc_range_names *list)
{
	char *text = list->text.data;
	size_t at = list->text.len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	while (at < list->text.len) {
		char *end = memchr(text + at, '\n', list->text.len - at) ?: text + list->text.len;
		struct tc_scan line = { text + at, end };
		uint64_t start, size;

		at = end + 1 - text;
		line = tc_scan_trim(line);
		if (!scan_hex(&line, &start) || !scan_hex(&line, &size))
			continue;
		line = tc_scan_trim(line);
		text[line.end - text] = '\0';
		if (*line.at)
			TC_TRY_ALLOC(tc_range_names_add(list, start, size, line.at));
	}
	TC_TRY_ALLOC(tc_ranges_finish(&list->ranges));
	return NULL;
}

static struct tc_error *read_map(const char *root, const char *path, struct tc_range_names *list)
{
	TC_AUTO_CLOSE int fd = -1;
	struct stat about;

	TC_TRY(tc_open_rooted(root, path, &fd));
	if (fstat(fd, &about) < 0)
		return tc_error_errno(errno, "cannot be read");
	if (about.st_size > MAX_SIZE)
		return tc_error_new(TC_ELIMIT, "a perf map may have 1 GiB at most");
	if ((size_t)about.st_size == list->text.len)
		return NULL;
	tc_range_names_free(list);
	TC_TRY_ALLOC(tc_buf_reserve(&list->text, about.st_size));
	TC_TRY(tc_pread_all(fd, list->text.data, about.st_size, 0, "its text"));
	list->text.len = about.st_size;
	return tc_perf_map_parse(list);
}

struct tc_error *tc_perf_map_read(const char *root, const char *path, struct tc_range_names *list)
{
	return tc_error_wrap(read_map(root, path, list), "%s%s", root ? root : "", path);
}
