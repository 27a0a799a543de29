/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Linux 6.12 gives the distances: "text delta:\tN" and "data delta:\tN". Since 6.15 it gives where
 * things were: "ADDRESS\t[kernel]" for _text, then "ADDRESS\tNAME" for each module.
 */
#include "schema/relocation.h"

#define MAX_MODULES 4096U

struct tc_moved_module {
	uint64_t start, size, delta;
};

static uint64_t scan_delta(struct tc_scan line)
{
	bool negative = tc_scan_accept(&line, "-");
	uint64_t distance = 0;

	tc_scan_number(&line, 10, &distance);
	return negative ? -distance : distance;
}

/* Lines of /proc/modules are "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static bool find_module(struct tc_scan modules, struct tc_scan name, uint64_t *address,
			uint64_t *size)
{
	while (modules.at < modules.end) {
		struct tc_scan line = tc_scan_until(&modules, '\n'), word = tc_scan_word(&line);

		if (tc_scan_left(word) != tc_scan_left(name) ||
		    memcmp(word.at, name.at, tc_scan_left(name)) != 0 ||
		    !tc_scan_number(&line, 10, size))
			continue;
		for (int i = 0; i < 3; i++)
			tc_scan_word(&line);
		return tc_scan_number(&line, 16, address) && *address;
	}
	return false;
}

static struct tc_error *add_module(struct tc_relocation *out, struct tc_scan name, uint64_t start,
				   struct tc_blob modules)
{
	uint64_t now, size;

	if (!find_module(tc_scan_of(modules), name, &now, &size))
		return NULL;
	TC_TRY_ALLOC(TC_PUSH(out->modules, out->nr_modules));
	out->modules[out->nr_modules - 1] = (struct tc_moved_module){ start, size, now - start };
	return NULL;
}

struct tc_error *tc_relocation_parse(struct tc_relocation *out, struct tc_blob last_boot_info,
				     struct tc_blob modules, const struct tc_symbols *symbols)
{
	struct tc_scan rest = tc_scan_of(last_boot_info);
	uint64_t start, text = tc_symbols_address(symbols, "_text");

	text = text ? text : tc_symbols_address(symbols, "_stext");
	rest.end = rest.at + strnlen(rest.at, tc_scan_left(rest));
	for (unsigned int lines = 0; rest.at < rest.end && lines <= MAX_MODULES; lines++) {
		struct tc_scan line = tc_scan_until(&rest, '\n');

		if (tc_scan_accept(&line, "text delta:"))
			out->text_delta = scan_delta(line);
		else if (tc_scan_accept(&line, "data delta:"))
			out->data_delta = scan_delta(line);
		else if (!tc_scan_number(&line, 16, &start))
			continue;
		else if (!tc_scan_accept(&line, "[kernel]"))
			TC_TRY(add_module(out, tc_scan_word(&line), start, modules));
		else if (text)
			out->text_delta = out->data_delta = text - start;
	}
	return NULL;
}

void tc_relocation_free(struct tc_relocation *relocation)
{
	free(relocation->modules);
}

uint64_t tc_relocation_apply(const struct tc_relocation *relocation, uint64_t address, bool is_data)
{
	const struct tc_moved_module *nearest = NULL;

	/* A module's size counts its data too, so it can reach over the next module's code. */
	for (size_t i = 0; i < relocation->nr_modules; i++) {
		const struct tc_moved_module *module = &relocation->modules[i];

		if (address - module->start < module->size &&
		    (!nearest || module->start > nearest->start))
			nearest = module;
	}
	if (nearest)
		return address + nearest->delta;
	return address + (is_data ? relocation->data_delta : relocation->text_delta);
}
