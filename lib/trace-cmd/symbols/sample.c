/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/sample.h"

#include "ring/encode.h"
#include "symbols/stack.h"

#define FIXED_SIZE 32

char *tc_sample_format(uint16_t id)
{
	return tc_format("name: " TC_SAMPLE_EVENT "\nID: %u\nformat:\n" TC_COMMON_FIELDS "\n"
			 "\tfield:u64 period;\toffset:8;\tsize:8;\tsigned:0;\n"
			 "\tfield:u64 ip;\toffset:16;\tsize:8;\tsigned:0;\n"
			 "\tfield:u32 kernel_frames;\toffset:24;\tsize:4;\tsigned:0;\n"
			 "\tfield:u32 size;\toffset:28;\tsize:4;\tsigned:0;\n"
			 "\tfield:u64 caller[];\toffset:32;\tsize:0;\tsigned:0;\n\n"
			 "print fmt: \"period=%%llu ip=0x%%llx\", REC->period, REC->ip\n",
			 id);
}

void tc_sample_encode(const struct tc_cpu_sample *sample, uint16_t id,
		      const struct tc_layout *layout, struct tc_buf *out)
{
	size_t room = TC_MIN((tc_ring_max_payload(layout) - FIXED_SIZE) / 8, TC_MAX_FRAMES);
	size_t nr_kernel = TC_MIN(sample->nr_kernel, room);
	size_t nr_user = TC_MIN(sample->nr_user, room - nr_kernel);
	bool swap = tc_layout_swap(layout);

	tc_buf_number(out, 2, id, swap);
	tc_buf_number(out, 1, sample->flags, swap);
	tc_buf_number(out, 1, 0, swap);
	tc_buf_number(out, 4, (uint32_t)sample->pid, swap);
	tc_buf_number(out, 8, sample->period, swap);
	tc_buf_number(out, 8, nr_kernel ? *sample->kernel : nr_user ? *sample->user : 0, swap);
	tc_buf_number(out, 4, nr_kernel, swap);
	tc_buf_number(out, 4, nr_kernel + nr_user, swap);
	for (size_t i = 0; i < nr_kernel; i++)
		tc_buf_number(out, 8, sample->kernel[i], swap);
	for (size_t i = 0; i < nr_user; i++)
		tc_buf_number(out, 8, sample->user[i], swap);
}
