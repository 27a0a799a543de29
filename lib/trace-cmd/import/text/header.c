/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/header.h"

#include "dat/meta.h"

/* What follows `mark`, or NULL. */
static const char *after(const char *line, const char *mark)
{
	const char *found = strstr(line, mark);

	return found ? found + strlen(mark) : NULL;
}

static bool take_cpus(const char **at, struct tc_text_header *header)
{
	uint64_t count;

	if (!tc_take_dec(at, &count) || count > TC_MAX_CPUS)
		return false;
	header->nr_cpus = TC_MAX(header->nr_cpus, count);
	return true;
}

static void read_comment(struct tc_text_header *header, const char *line)
{
	const char *p = after(line, "#P:");
	uint64_t held, written;

	header->is_kernel |= tc_starts_with(line, "# tracer: ");
	if (p)
		take_cpus(&p, header);
	p = after(line, "entries-written: ");
	p = p ? p : after(line, " us, #");
	if (p && tc_take_dec(&p, &held) && tc_take_char(&p, '/') && tc_take_dec(&p, &written) &&
	    written > held)
		header->overwritten += written - held;
	p = after(line, " latency trace v");
	p = p ? after(p, " on ") : NULL;
	if (p)
		snprintf(header->release, sizeof(header->release), "%.*s", (int)strcspn(p, " "), p);
}

/* With several inputs, `report` puts a file's name first. */
static bool read_report_line(struct tc_text_header *header, const char *line)
{
	const char *space = strchr(line, ' '), *p = space && space[-1] == ':' ? space : line;
	uint64_t number;

	tc_take_blanks(&p);
	if (tc_take_literal(&p, "cpus=")) {
		if (!take_cpus(&p, header) || *p)
			return false;
		header->is_report = true;
		return true;
	}
	if (tc_take_literal(&p, "version = "))
		return tc_take_dec(&p, &number) && !*p;
	if (tc_take_literal(&p, "CPU:"))
		return tc_take_dec(&p, &number) && tc_streq(p, " [SUBBUFFER START]");
	return tc_take_literal(&p, "CPU ") && tc_take_dec(&p, &number) && tc_streq(p, " is empty");
}

bool tc_text_header_read(struct tc_text_header *header, const char *line)
{
	size_t dashes;

	tc_take_blanks(&line);
	dashes = strspn(line, "-");
	if (*line == '#')
		read_comment(header, line);
	else if (tc_streq(line, "Dumping ftrace buffer:"))
		header->is_dump = true;
	else if (tc_streq(line, "TRACE:") || tc_streq(line, "capturing trace... done"))
		header->is_android = true;
	else
		return (dashes >= 30 && !line[dashes]) || tc_streq(line, "(ftrace buffer empty)") ||
		       read_report_line(header, line);
	return true;
}
