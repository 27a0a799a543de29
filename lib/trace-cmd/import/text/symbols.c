/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/symbols.h"

#include <inttypes.h>

#define FIRST_ADDRESS UINT64_C(0xfffe000000000000)
/* The room of one symbol, for offsets into it. */
#define SYMBOL_SIZE (UINT64_C(1) << 20)

/* The name of an address that the text gave as a number. */
static const char unnamed[] = "";

void tc_import_symbols_free(struct tc_import_symbols *symbols)
{
	tc_intern_free(&symbols->names);
	tc_map_free(&symbols->by_name, NULL);
	tc_map_free(&symbols->by_address, NULL);
	tc_buf_free(&symbols->made_up);
	tc_buf_free(&symbols->key);
}

static const char *intern_name(struct tc_import_symbols *symbols,
			       const struct tc_symbol_text *symbol)
{
	struct tc_buf *key = &symbols->key;
	const char *name;

	key->len = 0;
	tc_buf_text(key, symbol->name);
	for (size_t i = 0; i < key->len; i++) {
		if ((uint8_t)key->data[i] <= ' ')
			key->data[i] = '_';
	}
	if (symbol->module.size) {
		tc_buf_puts(key, "\t[");
		tc_buf_text(key, symbol->module);
		tc_buf_putc(key, ']');
	}
	name = key->failed ? NULL : tc_intern(&symbols->names, key->data, key->len);
	symbols->failed |= !name;
	return name ? name : unnamed;
}

/* `text` is followed by something that is no digit. */
static bool is_address(struct tc_blob text, uint64_t *address)
{
	const char *p = text.data;

	/* Without 0x, only the width tells "c644ae30" from a function called "add". */
	return (tc_is_digit(*p) || text.size == 8 || text.size == 16) && tc_take_hex(&p, address) &&
	       p == text.data + text.size;
}

static void name_address(struct tc_import_symbols *symbols, uint64_t address, const char *name)
{
	symbols->failed |= !tc_map_put(&symbols->by_address, address, (void *)name);
}

uint64_t tc_import_symbols_address(struct tc_import_symbols *symbols,
				   const struct tc_symbol_text *symbol)
{
	const char *name;
	uintptr_t place;
	uint64_t address;

	if (is_address(symbol->name, &address)) {
		if (address && !tc_map_get(&symbols->by_address, address))
			name_address(symbols, address, unnamed);
		return address;
	}
	name = intern_name(symbols, symbol);
	place = (uintptr_t)tc_map_get(&symbols->by_name, (uintptr_t)name);
	if (!place) {
		place = symbols->by_name.count + 1;
		symbols->failed |= !tc_map_put(&symbols->by_name, (uintptr_t)name, (void *)place);
		tc_buf_printf(&symbols->made_up, "%" PRIx64 " t %s\n",
			      FIRST_ADDRESS + place * SYMBOL_SIZE, name);
	}
	return FIRST_ADDRESS + place * SYMBOL_SIZE +
	       (symbol->offset < SYMBOL_SIZE ? symbol->offset : 0);
}

/* `report` prints "name (address)": the address is kept, unless it has had another name. */
static bool keep_address(struct tc_import_symbols *symbols, const struct tc_symbol_text *symbol,
			 const char *p, uint64_t *address)
{
	const char *name, *known;

	if (!tc_take_literal(&p, " (") || !tc_take_hex(&p, address) || *p != ')' || !*address ||
	    *address >> 48 == FIRST_ADDRESS >> 48)
		return false;
	name = intern_name(symbols, symbol);
	known = tc_map_get(&symbols->by_address, *address);
	if (known && known != unnamed)
		return known == name;
	name_address(symbols, *address, name);
	return true;
}

uint64_t tc_import_symbols_frame(struct tc_import_symbols *symbols, struct tc_blob frame, bool user)
{
	const char *p = frame.data, *end = p + frame.size;
	struct tc_symbol_text symbol;
	uint64_t address;

	if (tc_take_char(&p, '<') && tc_take_hex(&p, &address) && *p == '>')
		return address;
	if (user && is_address(frame, &address))
		return address;
	p = frame.data;
	if (!tc_take_symbol(&p, &symbol) || (p != end && *p != ' '))
		symbol = (struct tc_symbol_text){ .name = frame };
	else if (keep_address(symbols, &symbol, p, &address))
		return address;
	return tc_import_symbols_address(symbols, &symbol);
}

struct tc_error *tc_import_symbols_list(const struct tc_import_symbols *symbols,
					struct tc_buf *kallsyms)
{
	bool has_real = kallsyms->len > 0;

	TC_TRY_ALLOC(!symbols->failed && !symbols->made_up.failed);
	if (has_real && kallsyms->data[kallsyms->len - 1] != '\n')
		tc_buf_putc(kallsyms, '\n');
	/* Readers end a symbol where the next one starts. */
	if (symbols->made_up.len) {
		tc_buf_add(kallsyms, symbols->made_up.data, symbols->made_up.len);
		tc_buf_printf(kallsyms, "%" PRIx64 " t __end_of_imported_symbols\n",
			      FIRST_ADDRESS + (symbols->by_name.count + 1) * SYMBOL_SIZE);
	}
	/* A bare address is its own name, or it would take that of the symbol below it. */
	tc_map_for_each (entry, &symbols->by_address) {
		if (entry->value != unnamed)
			tc_buf_printf(kallsyms, "%016" PRIx64 " t %s\n", entry->key,
				      (const char *)entry->value);
		else if (!has_real)
			tc_buf_printf(kallsyms, "%016" PRIx64 " t %#" PRIx64 "\n", entry->key,
				      entry->key);
	}
	return tc_buf_error(kallsyms);
}
