/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small macros and helpers that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TC_ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define TC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TC_ROUND_UP(n, to) (((n) + (to)-1) / (to) * (to))
#define TC_CONTAINER_OF(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define TC_ALWAYS_INLINE inline __attribute__((always_inline))
#define TC_LIKELY(x) __builtin_expect(!!(x), 1)
#define TC_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define TC_PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#define TC_UNUSED __attribute__((unused))

#define TC_NSEC_PER_USEC UINT64_C(1000)
#define TC_NSEC_PER_MSEC UINT64_C(1000000)
#define TC_NSEC_PER_SEC UINT64_C(1000000000)

/* Borrowed bytes. */
struct tc_blob {
	const void *data;
	size_t size;
};

/*
 * Is shown the start of a block now and then while the rest is made. It may read those bytes
 * until it is shown fewer, which means that the work starts anew. The block may yet prove damaged.
 */
struct tc_observer {
	void (*see)(struct tc_observer *observer, struct tc_blob so_far);
};

/*
 * Scope cleanup. After TC_DEFINE_AUTO(tc_file, tc_file_close), a variable declared as
 * `TC_AUTO(tc_file) *file = NULL;` is closed on every return. TC_TAKE() moves it out.
 */
#define TC_DEFINE_AUTO(type, release)                                                              \
	static inline void type##_auto(struct type **p)                                            \
	{                                                                                          \
		if (*p)                                                                            \
			release(*p);                                                               \
	}
#define TC_AUTO(type) __attribute__((cleanup(type##_auto))) struct type
#define TC_AUTO_FREE __attribute__((cleanup(tc_auto_free)))
#define TC_AUTO_CLOSE __attribute__((cleanup(tc_auto_close)))
#define TC_AUTO_FCLOSE __attribute__((cleanup(tc_auto_fclose)))
#define TC_TAKE(p)                                                                                 \
	({                                                                                         \
		__typeof__(p) taken_ = (p);                                                        \
		(p) = NULL;                                                                        \
		taken_;                                                                            \
	})

static inline void tc_auto_free(void *p)
{
	free(*(void **)p);
}

static inline void tc_auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void tc_auto_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline int tc_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline bool tc_streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows the last slash. Unlike basename(), it is the same whichever headers are included. */
const char *tc_base_name(const char *path);

static inline bool tc_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/*
 * Appends a zeroed element to a heap array of `count` elements, raises `count` and returns the
 * element, or NULL when out of memory. The capacity is implied (the next power of two), so the
 * array must only ever be allocated by this macro. Pointers into it do not survive the call.
 */
#define TC_PUSH(array, count)                                                                      \
	({                                                                                         \
		void *grown_ = tc_array_grow((array), (count), sizeof(__typeof__(*(array))));      \
		if (grown_)                                                                        \
			(array) = grown_;                                                          \
		grown_ ? &(array)[(count)++] : NULL;                                               \
	})
void *tc_array_grow(void *array, size_t count, size_t element_size);

/*
 * malloc() for a block that is about to be filled. One of megabytes gets huge pages where the
 * system has them, since faulting it in page by page can cost more than filling it.
 */
void *tc_alloc_large(size_t size);

/* asprintf() that returns the text, or NULL when out of memory. */
char *tc_format(const char *fmt, ...) TC_PRINTF(1, 2);

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t tc_now(void);
uint64_t tc_thread_cpu_time(void);

/* A list of owned strings. Zeroed is empty. */
struct tc_strings {
	char **items;
	size_t count;
};

/* These copy the text, and return false when out of memory. */
bool tc_strings_add(struct tc_strings *list, const char *text);
bool tc_strings_add_n(struct tc_strings *list, const char *text, size_t length);
/* Adds each non-empty run of `text` between any of the `separators`. */
bool tc_strings_split(struct tc_strings *list, const char *text, const char *separators);
bool tc_strings_has(const struct tc_strings *list, const char *text);
void tc_strings_sort(struct tc_strings *list);
/* tc_strings_has(), for a sorted list. */
bool tc_strings_search(const struct tc_strings *list, const char *text);
/* The items with `separator` between them, or NULL when out of memory. The caller frees it. */
char *tc_strings_join(const struct tc_strings *list, const char *separator);
void tc_strings_free(struct tc_strings *list);
#define TC_AUTO_STRINGS __attribute__((cleanup(tc_strings_free))) struct tc_strings
