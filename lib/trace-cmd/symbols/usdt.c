/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probes that <sys/sdt.h> leaves in a program: a note for each site. */
#include <fnmatch.h>

#include "base/cursor.h"
#include "symbols/program.h"
#include "symbols/usdt-argument.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

struct note {
	const struct tc_program *program;
	char *name; /* PROVIDER:NAME */
	uint64_t address, semaphore;
	uint64_t offset; /* of `address` */
	struct tc_strings arguments;
};

struct notes {
	struct note *items;
	size_t count;
};

static void free_notes(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++) {
		free(notes->items[i].name);
		tc_strings_free(&notes->items[i].arguments);
	}
	free(notes->items);
}

static uint64_t take_address(const struct tc_program *program, struct tc_cursor *c)
{
	return gelf_getclass(program->elf) == ELFCLASS64 ? tc_cursor_u64(c, "address") :
							   tc_cursor_u32(c, "address");
}

/* `base` is where .stapsdt.base is now, or 0: a tool that moves a binary leaves its notes alone. */
static struct tc_error *add_note(const struct tc_program *program, struct tc_cursor c,
				 uint64_t base, struct notes *notes)
{
	uint64_t address = take_address(program, &c), linked_base = take_address(program, &c);
	uint64_t semaphore = take_address(program, &c), moved = base ? base - linked_base : 0;
	const char *provider = tc_cursor_str(&c, "provider"), *name = tc_cursor_str(&c, "name");
	const char *arguments = tc_cursor_str(&c, "arguments");
	struct note *note;
	uint64_t offset;

	TC_TRY(tc_error_wrap(c.err, "a USDT note"));
	if (!tc_program_offset(program, address + moved, PF_X, &offset))
		return NULL;
	note = TC_PUSH(notes->items, notes->count);
	TC_TRY_ALLOC(note);
	*note = (struct note){ program, tc_format("%s:%s", provider, name), address + moved,
			       semaphore ? semaphore + moved : 0, .offset = offset };
	TC_TRY_ALLOC(note->name && tc_usdt_split(arguments, &note->arguments));
	return NULL;
}

static struct tc_error *read_notes(const struct tc_program *program, struct notes *notes)
{
	GElf_Shdr header;
	uint64_t base = tc_program_section(program, ".stapsdt.base", &header) ? header.sh_addr : 0;
	size_t name, body, next;
	GElf_Nhdr note;
	Elf_Data *data;

	if (!tc_program_section(program, ".note.stapsdt", &header))
		return NULL;
	data = elf_getdata_rawchunk(program->elf, (int64_t)header.sh_offset, header.sh_size,
				    ELF_T_NHDR);
	if (!data)
		return tc_error_new(TC_ECORRUPT, "the USDT notes: %s", elf_errmsg(-1));
	for (size_t at = 0; at < data->d_size; at = next) {
		const uint8_t *bytes = data->d_buf;

		next = gelf_getnote(data, at, &note, &name, &body);
		if (!next)
			return tc_error_new(TC_ECORRUPT, "the USDT note at %#zx is cut short",
					    (size_t)header.sh_offset + at);
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    memcmp(bytes + name, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0)
			TC_TRY(add_note(program,
					(struct tc_cursor){ bytes + body, note.n_descsz,
							    .base = header.sh_offset + body },
					base, notes));
	}
	return NULL;
}

static struct tc_error *find_argument(void *user, enum tc_site_end end TC_UNUSED, const char *value,
				      struct tc_operand *out)
{
	const struct note *note = user;
	unsigned int number = tc_argument_number(value);
	struct tc_blob symbol = { 0 };
	uint64_t address;
	const char *text;

	if (!number || number > note->arguments.count)
		return tc_error_new(TC_EUSAGE, "the probe has %zu arguments, from $arg1 on",
				    note->arguments.count);
	text = note->arguments.items[number - 1];
	if (!tc_usdt_parse(note->program->machine, text, out, &symbol))
		return tc_error_new(TC_EUNSUPPORTED, "the kernel cannot fetch '%s'", text);
	if (out->kind != TC_IN_IMAGE)
		return NULL;
	if (!tc_program_variable(note->program, symbol, &address))
		return tc_error_new(TC_EUNSUPPORTED, "no one symbol says where '%s' is", text);
	out->offset = (int64_t)(out->offset + address - note->address + note->offset);
	return NULL;
}

static struct tc_error *fetch_every_argument(const struct tc_site_query *query, struct note *note,
					     struct tc_site *site)
{
	for (size_t i = 1; i <= note->arguments.count; i++) {
		TC_AUTO(tc_error) *err = NULL;
		struct tc_operand operand;
		char value[32];

		snprintf(value, sizeof(value), "$arg%zu", i);
		err = find_argument(note, TC_SITE_ENTRY, value, &operand);
		if (err)
			tc_log(query->ctx, TC_LOG_WARNING, "%s: %s is left out: %s", note->name,
			       value, err->text);
		else
			TC_TRY(tc_site_fetch(site, TC_SITE_ENTRY, value, find_argument, note));
	}
	return NULL;
}

static struct tc_error *add_site(const struct tc_site_query *query, struct note *note,
				 struct tc_sites *sites)
{
	struct tc_site *site;

	TC_TRY(tc_sites_add(sites, note->name, note->offset, &site));
	if (note->semaphore &&
	    !tc_program_offset(note->program, note->semaphore, PF_W, &site->semaphore))
		return tc_error_new(TC_ECORRUPT, "its semaphore is not in the file's data");
	if (query->arguments[TC_SITE_ENTRY].count)
		return tc_site_fetch_all(site, query, find_argument, note);
	return fetch_every_argument(query, note, site);
}

struct tc_error *tc_sites_of_usdt(const struct tc_site_query *query, struct tc_sites *out)
{
	TC_AUTO_PROGRAM program = { 0 };
	__attribute__((cleanup(free_notes))) struct notes notes = { 0 };
	struct tc_nearest nearest = { .wanted = query->place };

	TC_TRY(tc_program_open(query->path, &program));
	TC_TRY(tc_error_wrap(read_notes(&program, &notes), "%s", query->path));
	for (size_t i = 0; i < notes.count; i++) {
		struct note *note = &notes.items[i];
		const char *name = strchr(query->place, ':') ? note->name :
							       strchr(note->name, ':') + 1;

		if (fnmatch(query->place, name, 0) == 0)
			TC_TRY(tc_error_wrap(add_site(query, note, out), "%s", note->name));
		tc_nearest_offer(&nearest, note->name);
	}
	if (out->count)
		return NULL;
	if (!notes.count)
		return tc_error_new(TC_EUSAGE, "%s has no USDT probes", query->path);
	return tc_error_hint(tc_nearest_hint(&nearest,
					     tc_error_new(TC_EUSAGE, "%s has no USDT probe '%s'",
							  query->path, query->place)),
			     "'trace-cmd list --usdt %s' lists them", query->path);
}

static void describe(const struct note *note, struct tc_buf *line)
{
	tc_buf_puts(line, note->name);
	for (size_t i = 0; i < note->arguments.count; i++) {
		struct tc_operand operand;
		struct tc_blob symbol;
		bool known = tc_usdt_parse(note->program->machine, note->arguments.items[i],
					   &operand, &symbol);

		tc_buf_printf(line, " arg%zu:%s", i + 1, known ? operand.type : "?");
	}
}

struct tc_error *tc_usdt_list(const char *path, struct tc_strings *lines)
{
	TC_AUTO_PROGRAM program = { 0 };
	__attribute__((cleanup(free_notes))) struct notes notes = { 0 };
	TC_AUTO_STRINGS all = { 0 };

	TC_TRY(tc_program_open(path, &program));
	TC_TRY(tc_error_wrap(read_notes(&program, &notes), "%s", path));
	for (size_t i = 0; i < notes.count; i++) {
		TC_AUTO_BUF line = { 0 };

		describe(&notes.items[i], &line);
		TC_TRY_ALLOC(tc_strings_add(&all, tc_buf_str(&line)) && !line.failed);
	}
	tc_strings_sort(&all);
	for (size_t i = 0; i < all.count; i++) {
		if (!i || !tc_streq(all.items[i], all.items[i - 1]))
			TC_TRY_ALLOC(tc_strings_add(lines, all.items[i]));
	}
	return NULL;
}
