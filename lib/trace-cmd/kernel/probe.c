/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/probe.h"

#include <ctype.h>
#include <inttypes.h>

#include "kernel/probe-spec.h"
#include "symbols/find-program.h"

/* With a number and RETURN_SUFFIX, a name stays within the kernel's 63 characters. */
#define MAX_STEM 44
#define RETURN_SUFFIX "_return"

/* One probe on its way. */
struct job {
	enum tc_probe_kind kind;
	struct tc_probe_spec spec;
	char *path; /* of a uprobe's file */
	const char *literal; /* the place, if it goes to the kernel as it was typed */
	struct tc_sites sites;
	struct tc_strings *taken;
	struct tc_probe *out;
};

static void free_job(struct job *job)
{
	tc_probe_spec_free(&job->spec);
	tc_sites_free(&job->sites);
	free(job->path);
}

/* The kernel knows its own functions and their arguments. */
static struct tc_error *add_kernel_site(struct job *job)
{
	const char *colon = strrchr(job->spec.place, ':');
	struct tc_site *site;

	job->literal = job->spec.place;
	TC_TRY(tc_sites_add(&job->sites, colon ? colon + 1 : job->spec.place, 0, &site));
	for (enum tc_site_end end = 0; end < TC_NR_SITE_ENDS; end++) {
		for (size_t i = 0; i < job->spec.arguments[end].count; i++)
			tc_buf_printf(&site->fetches[end], " %s",
				      job->spec.arguments[end].items[i]);
		TC_TRY(tc_buf_error(&site->fetches[end]));
	}
	return NULL;
}

/* Either side may hold colons. The file is the longest start that exists, or else the shortest. */
static char *cut_file(char *place)
{
	char *colon = NULL;

	for (char *at = place + strlen(place); at > place; at--) {
		if (*at != ':')
			continue;
		if (colon)
			*colon = ':';
		colon = at;
		*colon = '\0';
		if (access(place, F_OK) == 0)
			break;
	}
	return colon ? colon + 1 : NULL;
}

static struct tc_error *add_user_sites(struct job *job, const struct tc_context *ctx)
{
	char *place = cut_file(job->spec.place), *plus = place ? strrchr(place, '+') : NULL;
	struct tc_site_query query = { .place = place,
				       .returns = job->spec.types[TC_SITE_RETURN],
				       .ctx = ctx };
	unsigned int machine = tc_host_machine();
	struct tc_site *site;

	if (!place || !*place)
		return tc_error_new(TC_EUSAGE, "%s",
				    job->kind == TC_PROBE_USDT ?
					    "a USDT probe is FILE:PROVIDER:NAME" :
					    "a uprobe's place is PATH:SYMBOL, PATH:SOURCE:LINE or "
					    "PATH:OFFSET");
	TC_TRY(tc_find_program(job->spec.place, &job->path));
	if (strpbrk(job->path, " \t\n\v\f\r#"))
		return tc_error_new(TC_EUSAGE, "the kernel takes no path with a blank or a #: %s",
				    job->path);
	query.path = job->path;
	memcpy(query.arguments, job->spec.arguments, sizeof(query.arguments));
	if (job->kind == TC_PROBE_USDT)
		return tc_sites_of_usdt(&query, &job->sites);
	if (isdigit((unsigned char)*place) && !strchr(place, ':')) {
		job->literal = place;
		TC_TRY(tc_sites_add(&job->sites, place, 0, &site));
		return tc_site_fetch_all(site, &query, tc_find_by_convention, &machine);
	}
	if (plus && isdigit((unsigned char)plus[1]) && !strchr(plus, ':')) {
		*plus = '\0';
		query.past = plus + 1;
	}
	return tc_sites_of_code(&query, &job->sites);
}

static bool is_span(const struct job *job)
{
	return job->spec.types[TC_SITE_ENTRY] && job->spec.types[TC_SITE_RETURN];
}

/* vfs_read for an entry, and vfs_read_return for a return; `number` tells namesakes apart. */
static char *event_name(const struct job *job, const struct tc_site *site, enum tc_site_end end,
			unsigned int number)
{
	const char *suffix = end == TC_SITE_RETURN ? RETURN_SUFFIX : "";
	char stem[MAX_STEM + sizeof("at_")], numbered[16] = "";

	if (job->spec.name)
		return tc_format("%s:%s%s", job->spec.group, job->spec.name,
				 is_span(job) ? suffix : "");
	snprintf(stem, sizeof(stem), "%s%.*s", isdigit((unsigned char)*site->name) ? "at_" : "",
		 MAX_STEM, site->name);
	for (char *at = stem; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	if (number > 1)
		snprintf(numbered, sizeof(numbered), "_%u", number);
	/* Readers know the end of a span by its entry's whole name. */
	return tc_format("%s:%s%s%s", job->spec.group, stem, is_span(job) ? numbered : suffix,
			 is_span(job) ? suffix : numbered);
}

static struct tc_error *choose_number(const struct job *job, const struct tc_site *site,
				      unsigned int *number)
{
	for (*number = 1;; ++*number) {
		bool is_free = true;

		for (enum tc_site_end end = 0; end < TC_NR_SITE_ENDS; end++) {
			TC_AUTO_FREE char *name = event_name(job, site, end, *number);

			TC_TRY_ALLOC(name);
			if (!job->spec.types[end] || !tc_strings_has(job->taken, name))
				continue;
			/* The kernel would add this place to the other probe, and remove both. */
			if (job->spec.name)
				return tc_error_new(TC_EUSAGE, "there is an event %s already",
						    name);
			is_free = false;
		}
		if (is_free)
			return NULL;
	}
}

static bool share_event(const struct job *job, struct tc_site *a, struct tc_site *b)
{
	return (job->spec.name || tc_streq(a->name, b->name)) &&
	       tc_streq(tc_buf_str(&a->types), tc_buf_str(&b->types));
}

static struct tc_error *define(const struct job *job, struct tc_site *site, enum tc_site_end end,
			       struct tc_probe_event *event)
{
	TC_AUTO_BUF line = { 0 };

	tc_buf_printf(&line, "%s%s ", job->spec.types[end], event->removal + 1);
	if (job->path)
		tc_buf_printf(&line, "%s:", job->path);
	if (job->literal)
		tc_buf_puts(&line, job->literal);
	else
		tc_buf_printf(&line, "%#" PRIx64, site->offset);
	tc_buf_puts(&line, job->spec.suffix);
	if (job->spec.counter)
		tc_buf_printf(&line, "(%s)", job->spec.counter);
	else if (site->semaphore)
		tc_buf_printf(&line, "(%#" PRIx64 ")", site->semaphore);
	tc_buf_puts(&line, tc_buf_str(&site->fetches[end]));
	TC_TRY_ALLOC(tc_strings_add(&event->definitions, tc_buf_str(&line)));
	return tc_buf_error(&line);
}

/* For `first`, and the later sites that can share it. */
static struct tc_error *add_event(struct job *job, struct tc_site *first, enum tc_site_end end,
				  unsigned int number)
{
	struct tc_probe_event *event = TC_PUSH(job->out->events, job->out->nr_events);

	TC_TRY_ALLOC(event);
	event->ends_span = end == TC_SITE_RETURN && is_span(job);
	event->name = event_name(job, first, end, number);
	TC_TRY_ALLOC(event->name && tc_strings_add(job->taken, event->name));
	event->removal =
		tc_format("-:%s/%s", job->spec.group, event->name + strlen(job->spec.group) + 1);
	TC_TRY_ALLOC(event->removal);
	for (struct tc_site *site = first; site < job->sites.items + job->sites.count; site++) {
		if (share_event(job, first, site))
			TC_TRY(define(job, site, end, event));
	}
	return NULL;
}

static struct tc_error *add_events(struct job *job, struct tc_site *site)
{
	struct tc_site *first = job->sites.items;
	unsigned int number;

	for (struct tc_site *earlier = first; earlier < site; earlier++) {
		if (share_event(job, earlier, site))
			return NULL;
	}
	if (job->spec.name && site != first)
		return tc_error_hint(tc_error_new(TC_EUSAGE,
						  "one event cannot have both%s (%s) and%s (%s)",
						  tc_buf_str(&first->types), first->name,
						  tc_buf_str(&site->types), site->name),
				     "give each argument a type, or leave out the event's name");
	TC_TRY(choose_number(job, site, &number));
	for (enum tc_site_end end = 0; end < TC_NR_SITE_ENDS; end++) {
		if (job->spec.types[end])
			TC_TRY(add_event(job, site, end, number));
	}
	return NULL;
}

static struct tc_error *resolve(struct job *job, const char *text, const struct tc_context *ctx)
{
	TC_TRY(tc_probe_spec_parse(job->kind, text, &job->spec));
	TC_TRY(tc_probe_is_user(job->kind) ? add_user_sites(job, ctx) : add_kernel_site(job));
	for (size_t i = 0; i < job->sites.count; i++)
		TC_TRY(add_events(job, &job->sites.items[i]));
	return NULL;
}

struct tc_error *tc_probe_resolve(const struct tc_plan_probe *probe, struct tc_strings *taken,
				  const struct tc_context *ctx, struct tc_probe *out)
{
	__attribute__((cleanup(free_job))) struct job job = { probe->kind, .taken = taken,
							      .out = out };

	*out = (struct tc_probe){
		.file = tc_probe_is_user(probe->kind) ? "uprobe_events" : "kprobe_events",
	};
	return tc_error_wrap(resolve(&job, probe->spec, ctx), "probe '%s'", probe->spec);
}

void tc_probe_free(struct tc_probe *probe)
{
	for (size_t i = 0; i < probe->nr_events; i++) {
		free(probe->events[i].name);
		free(probe->events[i].removal);
		tc_strings_free(&probe->events[i].definitions);
	}
	free(probe->events);
}
