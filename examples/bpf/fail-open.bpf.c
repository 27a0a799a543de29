/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Fails the command's opens of one file. Give its whole path, without symbolic links.
 *
 *	trace-cmd record --destructive --bpf fail-open.bpf.o \
 *		--bpf-set path=/etc/passwd --bpf-set error=EIO id
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "records.bpf.h"
#include "traced.bpf.h"

const volatile char path[256];
const volatile int error = 5; /* EIO */

struct fault {
	TRACE_HEAD;
	int error;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
	__type(value, struct fault);
} faults SEC(".maps");

/* libbpf finds where the running kernel has the member. */
struct path {
	void *dentry;
};

struct file {
	struct path f_path;
} __attribute__((preserve_access_index));

static __always_inline int is_chosen(struct file *file)
{
	char name[sizeof(path)] = "";

	return bpf_d_path(&file->f_path, name, sizeof(name)) > 0 &&
	       bpf_strncmp(name, sizeof(name), (const char *)path) == 0;
}

SEC("lsm/file_open")
int BPF_PROG(fail_open, struct file *file, int verdict)
{
	struct fault *fault;
	long zero = 0;

	if (verdict || !trace_is_traced() || !is_chosen(file))
		return verdict;
	fault = trace_reserve(&faults, sizeof(*fault));
	if (fault) {
		fault->error = error;
		bpf_ringbuf_submit(fault, 0);
	}
	/* Older verifiers can follow a subtraction, but not a negation. */
	barrier_var(zero);
	return zero - error;
}

char LICENSE[] SEC("license") = "GPL";
