/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An input is read as a typed probe, as the arguments in a USDT note, and as a loader's cache. */
#include <elf.h>

#include "kernel/probe-spec.h"
#include "symbols/find-program.h"
#include "symbols/usdt-argument.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_probe(enum tc_probe_kind kind, const char *text, unsigned int machine)
{
	__attribute__((cleanup(tc_probe_spec_free))) struct tc_probe_spec spec = { 0 };
	__attribute__((cleanup(tc_sites_free))) struct tc_sites sites = { 0 };
	TC_AUTO(tc_error) *err = tc_probe_spec_parse(kind, text, &spec);
	struct tc_site_query query = { 0 };
	struct tc_site *site;

	if (!err)
		err = tc_sites_add(&sites, spec.place, 0, &site);
	if (err)
		return;
	memcpy(query.arguments, spec.arguments, sizeof(query.arguments));
	tc_error_free(tc_site_fetch_all(site, &query, tc_find_by_convention, &machine));
}

static void read_note(const char *text, unsigned int machine)
{
	TC_AUTO_STRINGS arguments = { 0 };

	tc_usdt_split(text, &arguments);
	for (size_t i = 0; i < arguments.count; i++) {
		TC_AUTO_BUF fetch = { 0 };
		struct tc_operand operand;
		struct tc_blob symbol;

		if (!tc_usdt_parse(machine, arguments.items[i], &operand, &symbol))
			continue;
		tc_operand_spell(&operand, &fetch);
		/* A note must not add an argument, or a line, to what the kernel is told. */
		if (strpbrk(tc_buf_str(&fetch), " \t\n#"))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	TC_AUTO_STRINGS paths = { 0 };

	if (!text)
		return 0;
	for (enum tc_probe_kind kind = 0; kind <= TC_PROBE_USDT; kind++)
		read_probe(kind, text, kind % 2 ? EM_AARCH64 : EM_X86_64);
	read_note(text, EM_X86_64);
	read_note(text, EM_AARCH64);
	tc_error_free(tc_loader_cache_search((struct tc_blob){ data, size }, "libc", &paths));
	return 0;
}
