/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* CTF's names as ftrace has them. Each result takes up to TC_CTF_NAME_SIZE bytes. */
#pragma once

#include "import/ctf/decode.h"

#define TC_CTF_NAME_SIZE 232

/* A C identifier: a short `prefix`, and `length` bytes of any text. */
void tc_ctf_identifier(char *to, const char *prefix, const char *from, size_t length);
void tc_ctf_name_event(const char *name, const struct tc_ctf_origin *origin, char *system_out,
		       char *name_out);
