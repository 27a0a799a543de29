/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/util.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <time.h>

void *tc_array_grow(void *array, size_t count, size_t element_size)
{
	if (!array || (count & (count - 1)) == 0) {
		array = reallocarray(array, count ? count * 2 : 1, element_size);
		if (!array)
			return NULL;
	}
	memset((char *)array + count * element_size, 0, element_size);
	return array;
}

void *tc_alloc_large(size_t size)
{
	const size_t huge_page = 2 << 20;
	void *block;

	if (size < huge_page)
		return malloc(size);
	if (posix_memalign(&block, huge_page, size) != 0)
		return NULL;
	madvise(block, size, MADV_HUGEPAGE);
	return block;
}

char *tc_format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	return text;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * TC_NSEC_PER_SEC + now.tv_nsec;
}

uint64_t tc_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t tc_thread_cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool tc_strings_add_n(struct tc_strings *list, const char *text, size_t length)
{
	char *copy = strndup(text, length);
	char **slot = copy ? TC_PUSH(list->items, list->count) : NULL;

	if (!slot) {
		free(copy);
		return false;
	}
	*slot = copy;
	return true;
}

bool tc_strings_add(struct tc_strings *list, const char *text)
{
	return tc_strings_add_n(list, text, strlen(text));
}

bool tc_strings_split(struct tc_strings *list, const char *text, const char *separators)
{
	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		size_t length = strcspn(text, separators);

		if (!tc_strings_add_n(list, text, length))
			return false;
		text += length;
	}
	return true;
}

bool tc_strings_has(const struct tc_strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++) {
		if (tc_streq(list->items[i], text))
			return true;
	}
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void tc_strings_sort(struct tc_strings *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_strings);
}

bool tc_strings_search(const struct tc_strings *list, const char *text)
{
	return list->count &&
	       bsearch(&text, list->items, list->count, sizeof(*list->items), compare_strings);
}

char *tc_strings_join(const struct tc_strings *list, const char *separator)
{
	size_t size = 1;
	char *text, *end;

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->items[i]) + strlen(separator);
	end = text = calloc(1, size);
	for (size_t i = 0; text && i < list->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
	return text;
}

void tc_strings_free(struct tc_strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct tc_strings){ 0 };
}

/* Inlined under UBSan, it makes gcc 12 warn that callers pass NULL to %s. */
const char *tc_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
