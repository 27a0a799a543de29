/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/btf.h"

#if TC_HAVE_BPF

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>

struct tc_error *tc_btf_parse(struct tc_blob data, const char *what, struct btf **out)
{
	libbpf_print_fn_t print;
	struct btf *btf;
	int cause;

	if (!data.size || data.size > UINT32_MAX)
		return tc_error_new(TC_ECORRUPT, "BTF cannot have %zu bytes", data.size);
	print = libbpf_set_print(NULL);
	btf = btf__new(data.data, data.size);
	cause = errno;
	libbpf_set_print(print);
	if (!btf && cause == ENOMEM)
		return tc_error_nomem();
	/* libbpf takes a header of any length, even one that leaves the types unaligned. */
	if (!btf || (uintptr_t)btf__type_by_id(btf, 1) % sizeof(uint32_t)) {
		btf__free(btf);
		return tc_error_new(TC_ECORRUPT, "%s is not valid", what);
	}
	*out = btf;
	return NULL;
}

#endif
