/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where arguments are, on both kinds of machine. */
#include <elf.h>

#include "support/check.h"
#include "symbols/usdt-argument.h"

static void assert_spelt(const struct tc_operand *operand, const char *fetch)
{
	TC_AUTO_BUF text = { 0 };

	tc_operand_spell(operand, &text);
	cr_assert_str_eq(tc_buf_str(&text), fetch);
}

Test(operands, calling_conventions)
{
	static const char *const x86[] = { "%di", "%si",     "%dx",	 "%cx",	     "%r8",
					   "%r9", "+8(%sp)", "+16(%sp)", "+24(%sp)", "+32(%sp)" };
	static const char *const arm[] = { "%x0", "%x1", "%x2", "%x3",	   "%x4",
					   "%x5", "%x6", "%x7", "+0(%sp)", "+8(%sp)" };
	struct tc_operand operand;

	for (unsigned int i = 0; i < TC_ARRAY_SIZE(x86); i++) {
		cr_assert(tc_operand_argument(EM_X86_64, i, &operand));
		assert_spelt(&operand, x86[i]);
		cr_assert(tc_operand_argument(EM_AARCH64, i, &operand));
		assert_spelt(&operand, arm[i]);
	}
	cr_assert_not(tc_operand_argument(EM_S390, 0, &operand));
}

Test(operands, usdt_notes)
{
	static const struct {
		unsigned int machine;
		const char *text, *fetch;
	} cases[] = {
		{ EM_X86_64, "-4@%r8d", "%r8:s32" },
		{ EM_X86_64, "8@-24(%rbp)", "-24(%bp):u64" },
		{ EM_X86_64, "-2@$-5", "\\-5:s16" },
		{ EM_X86_64, "8@(%rax,%rdx,8)", NULL },
		{ EM_X86_64, "8f@%xmm0", NULL },
		{ EM_AARCH64, "-4@x3", "%x3:s32" },
		{ EM_AARCH64, "8@[sp, 16]", "+16(%sp):u64" },
		{ EM_AARCH64, "1@[x29]", "+0(%x29):u8" },
		{ EM_AARCH64, "4@7", "\\7:u32" },
		{ EM_AARCH64, "8@[x0, x1]", NULL },
		{ EM_AARCH64, "8@[x1, #:lo12:]", NULL },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		struct tc_operand operand;
		struct tc_blob symbol;

		cr_assert_eq(tc_usdt_parse(cases[i].machine, cases[i].text, &operand, &symbol),
			     !!cases[i].fetch, "%s", cases[i].text);
		if (cases[i].fetch)
			assert_spelt(&operand, cases[i].fetch);
	}
}

Test(operands, an_arm64_note_names_a_variable)
{
	struct tc_operand operand;
	struct tc_blob symbol;

	cr_assert(tc_usdt_parse(EM_AARCH64, "-8@[x1, #:lo12:stock+16]", &operand, &symbol));
	cr_assert(operand.kind == TC_IN_IMAGE && operand.offset == 16);
	cr_assert(symbol.size == 5 && memcmp(symbol.data, "stock", 5) == 0);
}
