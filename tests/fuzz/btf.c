/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The BTF of a BPF object. Each type is tried as that of a record, whose bytes are the input. */
#include "schema/btf.h"
#include "kernel/bpf-private.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#if TC_LOADS_BPF
static void try_type(const struct btf *btf, uint32_t id, const uint8_t *data, size_t size)
{
	struct tc_bpf_ring ring = { .name = strdup("ring"),
				    .max_size = 4072,
				    .type = { btf, id, (uint32_t)TC_MIN(size, 512) } };
	TC_AUTO_BUF out = { 0 };
	TC_AUTO(tc_error) *err = tc_bpf_ring_describe(&ring, &out);

	if (!err && tc_bpf_ring_encode(&ring, data, size, &out).size > ring.max_size)
		abort();
	tc_bpf_ring_release(&ring);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct btf *btf = NULL;
	TC_AUTO(tc_error) *err = tc_btf_parse((struct tc_blob){ data, size }, "BTF", &btf);

	libbpf_set_print(NULL);
	for (uint32_t id = 0; !err && id < btf__type_cnt(btf); id++)
		try_type(btf, id, data, size);
	btf__free(btf);
	return 0;
}
#else
int LLVMFuzzerTestOneInput(const uint8_t *data TC_UNUSED, size_t size TC_UNUSED)
{
	return 0;
}
#endif
