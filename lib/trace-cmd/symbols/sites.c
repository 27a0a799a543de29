/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/sites.h"

#include <ctype.h>

/* The kernel's limits. */
#define MAX_ARGUMENTS 128
#define MAX_NAME_LENGTH 32

void tc_sites_free(struct tc_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++) {
		free(sites->items[i].name);
		tc_buf_free(&sites->items[i].fetches[TC_SITE_ENTRY]);
		tc_buf_free(&sites->items[i].fetches[TC_SITE_RETURN]);
		tc_buf_free(&sites->items[i].types);
	}
	free(sites->items);
	*sites = (struct tc_sites){ 0 };
}

struct tc_error *tc_sites_add(struct tc_sites *sites, const char *name, uint64_t offset,
			      struct tc_site **out)
{
	if (sites->count == TC_MAX_SITES)
		return tc_error_new(TC_ELIMIT, "it matches more than the limit of %d places",
				    TC_MAX_SITES);
	*out = TC_PUSH(sites->items, sites->count);
	TC_TRY_ALLOC(*out);
	(*out)->offset = offset;
	(*out)->name = strdup(name);
	return (*out)->name ? NULL : tc_error_nomem();
}

unsigned int tc_argument_number(const char *value)
{
	unsigned long number;
	char *end;

	if (!tc_starts_with(value, "$arg") || !isdigit((unsigned char)value[4]))
		return 0;
	number = strtoul(value + 4, &end, 10);
	return *end || number > MAX_ARGUMENTS ? 0 : number;
}

struct tc_error *tc_find_by_convention(void *user, enum tc_site_end end, const char *value,
				       struct tc_operand *out)
{
	unsigned int number = tc_argument_number(value);

	if (end == TC_SITE_RETURN) {
		*out = (struct tc_operand){ .base = "$retval" };
		if (tc_streq(value, "retval"))
			return NULL;
		return tc_error_hint(tc_error_new(TC_EUSAGE,
						  "it is gone when the function returns"),
				     "FUNCTION%%span records both the arguments and $retval");
	}
	if (!number)
		return tc_error_new(TC_EUSAGE, "a name is known only at a function or a line");
	if (!tc_operand_argument(*(unsigned int *)user, number - 1, out))
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
						  "arguments are known only on x86-64 and arm64"),
				     "name the register instead");
	return NULL;
}

/* "$arg1" gives arg1, and "req->size" req_size. */
static void add_name(struct tc_buf *out, const char *value)
{
	size_t start = out->len;

	for (; *value && out->len - start < MAX_NAME_LENGTH; value++) {
		if (*value != '$' && *value != '-')
			tc_buf_putc(out, isalnum((unsigned char)*value) ? *value : '_');
	}
}

struct tc_error *tc_site_fetch(struct tc_site *site, enum tc_site_end end, const char *argument,
			       tc_value_finder *find, void *user)
{
	TC_AUTO_FREE char *copy = strdup(argument);
	struct tc_buf *out = &site->fetches[end];
	const char *name, *value;
	struct tc_operand operand = { 0 };
	char *type = copy;

	TC_TRY_ALLOC(copy);
	name = strchr(copy, '=') ? strsep(&type, "=") : NULL;
	value = strsep(&type, ":");
	tc_buf_putc(out, ' ');
	if (!tc_argument_number(value) && !isalpha((unsigned char)*value) && *value != '_') {
		tc_buf_puts(out, argument);
		return tc_buf_error(out);
	}
	TC_TRY(tc_error_wrap(find(user, end, value, &operand), "%s", value));
	operand.type = type ? type : operand.type;
	if (name)
		tc_buf_puts(out, name);
	else
		add_name(out, value);
	tc_buf_putc(out, '=');
	tc_operand_spell(&operand, out);
	tc_buf_printf(&site->types, " %s:%s", value, operand.type ? operand.type : "x64");
	return tc_error_first(tc_buf_error(out), tc_buf_error(&site->types));
}

struct tc_error *tc_site_fetch_all(struct tc_site *site, const struct tc_site_query *query,
				   tc_value_finder *find, void *user)
{
	for (enum tc_site_end end = 0; end < TC_NR_SITE_ENDS; end++) {
		for (size_t i = 0; i < query->arguments[end].count; i++)
			TC_TRY(tc_site_fetch(site, end, query->arguments[end].items[i], find,
					     user));
	}
	return NULL;
}
