/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For a build that cannot load BPF. There is never an object to call the others on. */
#include "kernel/bpf-private.h"

#if !TC_LOADS_BPF

struct tc_error *tc_bpf_open(const struct tc_plan_bpf *plan TC_UNUSED,
			     const struct tc_context *ctx TC_UNUSED, struct tc_bpf **out TC_UNUSED,
			     struct tc_bpf_traits *traits TC_UNUSED)
{
	return tc_error_new(TC_EUNSUPPORTED,
			    "this build lacks libbpf or libelf, so it cannot load BPF");
}

void tc_bpf_free(struct tc_bpf *bpf TC_UNUSED)
{
}

struct tc_error *tc_bpf_load(struct tc_bpf *bpf TC_UNUSED, const int32_t *traced TC_UNUSED,
			     size_t nr_traced TC_UNUSED, struct tc_meta *meta TC_UNUSED)
{
	return NULL;
}

struct tc_error *tc_bpf_attach(struct tc_bpf *bpf TC_UNUSED)
{
	return NULL;
}

void tc_bpf_detach(struct tc_bpf *bpf TC_UNUSED)
{
}

int tc_bpf_fd(const struct tc_bpf *bpf TC_UNUSED)
{
	return -1;
}

struct tc_error *tc_bpf_read(struct tc_bpf *bpf TC_UNUSED, struct tc_buf *records TC_UNUSED)
{
	return NULL;
}

struct tc_error *tc_bpf_count_dropped(const struct tc_bpf *bpf TC_UNUSED,
				      uint64_t *counts TC_UNUSED)
{
	return NULL;
}

struct tc_error *tc_bpf_save(const struct tc_bpf *bpf TC_UNUSED, struct tc_meta *meta TC_UNUSED)
{
	return NULL;
}

#endif
