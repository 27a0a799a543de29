/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/arguments.h"

#include "support/check.h"

static const uint64_t registers[] = { 0xffff8000, 0x1ffffffff, 0x100000080, 1, 0x40 };

static void assert_arguments(const struct tc_btf *btf, uint32_t function, size_t count,
			     const char *wanted)
{
	TC_AUTO_BUF out = { 0 };

	tc_btf_print_arguments(btf, function, registers, count, &out);
	cr_assert_str_eq(tc_buf_str(&out), wanted);
}

Test(arguments, without_btf_they_are_bare)
{
	cr_assert_eq(tc_btf_function(NULL, "f", 1), 0);
	assert_arguments(NULL, 0, 2, "(0xffff8000, 0x1ffffffff)");
}

#if TC_HAVE_BPF
#include <bpf/btf.h>

static struct tc_btf *make_btf(void)
{
	struct btf *types = btf__new_empty();
	int integer = btf__add_int(types, "int", 4, BTF_INT_SIGNED);
	int flags = btf__add_typedef(types, "gfp_t", btf__add_int(types, "unsigned int", 4, 0));
	int file = btf__add_ptr(types, btf__add_const(types, btf__add_struct(types, "file", 8)));
	int mode = btf__add_enum(types, "mode", 4), callback, prototype;
	struct tc_btf *btf;
	struct tc_blob raw;
	uint32_t size;

	btf__add_enum_value(types, "FAST", 1);
	callback = btf__add_func_proto(types, 0);
	btf__add_func_param(types, NULL, integer);
	callback = btf__add_ptr(types, callback);
	prototype = btf__add_func_proto(types, integer);
	btf__add_func_param(types, "file", file);
	btf__add_func_param(types, "fd", integer);
	btf__add_func_param(types, "gfp", flags);
	btf__add_func_param(types, "mode", mode);
	btf__add_func_param(types, "done", callback);
	btf__add_func(types, "open", BTF_FUNC_GLOBAL, prototype);
	btf__add_func(types, "idle", BTF_FUNC_GLOBAL, btf__add_func_proto(types, 0));
	raw.data = btf__raw_data(types, &size);
	raw.size = size;
	assert_ok(tc_btf_new(raw, &btf));
	btf__free(types);
	return btf;
}

Test(arguments, btf_gives_names_and_types)
{
	TC_AUTO(tc_btf) *btf = make_btf();
	uint32_t function = tc_btf_function(btf, "opened", 4);
	TC_AUTO_BUF out = { 0 };

	assert_arguments(btf, function, 5,
			 "(file=0xffff8000, fd=-1, gfp=0x80, mode=1 [FAST], done=0x40)");
	assert_arguments(btf, function, 1, "(file=0xffff8000, ...)");
	assert_arguments(btf, tc_btf_function(btf, "idle", 4), 5, "()");
	cr_assert_eq(tc_btf_function(btf, "file", 4), 0);
	tc_btf_print_parameters(btf, function, &out);
	tc_btf_print_parameters(btf, tc_btf_function(btf, "idle", 4), &out);
	cr_assert_str_eq(tc_buf_str(&out), "(const struct file *file, int fd, gfp_t gfp, "
					   "enum mode mode, void (*done)(int))(void)");
}

Test(arguments, other_bytes_are_refused)
{
	struct tc_btf *btf;

	assert_fails(tc_btf_new((struct tc_blob){ registers, sizeof(registers) }, &btf),
		     TC_ECORRUPT, "not valid");
}
#endif
