/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/plain.h"

#define VECTORS_AT_ONCE 8U

static bool are_plain(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if ((text[i] < ' ' || text[i] > '~') && text[i] != '\n' && text[i] != '\t')
			return false;
	}
	return true;
}

/* Adding one makes DEL and all past it negative, or zero. */
#define RETURN_WHETHER_PLAIN(text, size, width)                                                    \
	do {                                                                                       \
		typedef uint8_t bytes __attribute__((vector_size(width)));                         \
		typedef int8_t signed_bytes __attribute__((vector_size(width)));                   \
		typedef uint64_t words __attribute__((vector_size(width)));                        \
		const size_t step = VECTORS_AT_ONCE * sizeof(bytes);                               \
                                                                                                   \
		for (; (size) >= step; (text) += step, (size) -= step) {                           \
			signed_bytes plain = ~(signed_bytes){ 0 };                                 \
			uint64_t all = UINT64_MAX;                                                 \
                                                                                                   \
			_Pragma("GCC unroll 8") for (size_t at = 0; at < step;                     \
						     at += sizeof(bytes))                          \
			{                                                                          \
				bytes c;                                                           \
                                                                                                   \
				memcpy(&c, (text) + at, sizeof(c));                                \
				plain &= ((signed_bytes)(c + 1) > ' ') | ((bytes)(c - '\t') <= 1); \
			}                                                                          \
			for (size_t i = 0; i < sizeof(words) / sizeof(all); i++)                   \
				all &= ((words)plain)[i];                                          \
			if (TC_UNLIKELY(all != UINT64_MAX))                                        \
				return false;                                                      \
		}                                                                                  \
		return are_plain(text, size);                                                      \
	} while (0)

bool tc_is_plain_text_portably(const char *text, size_t size)
{
	RETURN_WHETHER_PLAIN(text, size, 16);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool is_plain_by_avx2(const char *text, size_t size)
{
	RETURN_WHETHER_PLAIN(text, size, 32);
}
#endif

bool tc_is_plain_text(const char *text, size_t size)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return is_plain_by_avx2(text, size);
#endif
	return tc_is_plain_text_portably(text, size);
}
