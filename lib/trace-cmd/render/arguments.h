/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Kernel functions' parameters, from BTF. Immutable, so any number of threads may use it. */
#pragma once

#include "base/buf.h"

struct tc_btf;

/* The bytes are copied. TC_EUNSUPPORTED in a build without libbpf. */
struct tc_error *tc_btf_new(struct tc_blob data, struct tc_btf **out);
void tc_btf_free(struct tc_btf *btf);
TC_DEFINE_AUTO(tc_btf, tc_btf_free)

/* A function's id, or 0, as for a NULL `btf`. It is a hash lookup: `name` need not be terminated.
 */
uint32_t tc_btf_function(const struct tc_btf *btf, const char *name, size_t length);

/*
 * Appends "(name=value, ...)" as the kernel shows the registers that a function was called with.
 * For function 0 the values are in hexadecimal, without names, and `btf` may be NULL.
 */
void tc_btf_print_arguments(const struct tc_btf *btf, uint32_t function, const uint64_t *values,
			    size_t nr_values, struct tc_buf *out);
/* Appends "(struct file *file, int flags)". The function must not be 0. */
void tc_btf_print_parameters(const struct tc_btf *btf, uint32_t function, struct tc_buf *out);
