/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arguments of a USDT probe, which its note gives as assembler operands: "-4@%edi 8@8(%rsp)".
 */
#pragma once

#include "symbols/operand.h"

/* Adds each argument's text. */
bool tc_usdt_split(const char *arguments, struct tc_strings *out);
/*
 * False for what the kernel cannot fetch. For an operand that is TC_IN_IMAGE, `symbol` is the name,
 * within `text`, that its offset counts from.
 */
bool tc_usdt_parse(unsigned int machine, const char *text, struct tc_operand *out,
		   struct tc_blob *symbol);
