/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The virtual machines of this host, from their processes and KVM's debugfs. */
#pragma once

#include "net/timeline.h"

/* Where the host's side of a guest's FIFOs is, with the guest's name and a CPU, and the guest's. */
#define TC_FIFO_FOLDER "/var/lib/trace-cmd/virt"
#define TC_FIFO_NAME "trace-pipe-cpu"
#define TC_VIRTIO_PORTS "/dev/virtio-ports"

struct tc_host_folders {
	const char *proc, *kvm;
};

#define TC_HOST_FOLDERS_DEFAULT ((struct tc_host_folders){ "/proc", "/sys/kernel/debug/kvm" })

struct tc_guest {
	uint32_t cid;
	char *name; /* "" if it has none */
	char *process; /* its folder in /proc */
	char *kvm; /* its folder in debugfs, or NULL */
};

/* Finds the guest with this name or, if that is NULL, this context ID. `out` is NULL if none. */
struct tc_error *tc_guest_find(const struct tc_host_folders *folders, const char *name,
			       uint32_t cid, struct tc_guest **out);
void tc_guest_free(struct tc_guest *guest);
TC_DEFINE_AUTO(tc_guest, tc_guest_free)

/* Adds the guest's GUEST option to `host`. `guest` may be NULL: its threads are then unknown. */
struct tc_error *tc_guest_describe(const struct tc_guest *guest, const char *name,
				   uint64_t trace_id, uint32_t nr_cpus, struct tc_meta *host);
/* Whether KVM tells how the guest's TSC follows from the host's. `guest` may be NULL. */
bool tc_guest_has_tsc(const struct tc_guest *guest);
/* What turns the TSC of one of its CPUs back into the host's. It leaves the sample's `time`. */
struct tc_error *tc_guest_read_tsc(const struct tc_guest *guest, uint32_t cpu,
				   struct tc_shift_sample *sample);
