/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Makes a trace from the script on standard input (see support/generator.h):
 * generate [-b] [-o] [-l LONG_SIZE] [-p PAGE_SIZE] [-v VERSION] [-c COMPRESSION] FILE
 * -b is for a big-endian kernel, and -o for the records of those before 2.6.31.
 */
#include <err.h>

#include "base/io.h"
#include "support/generator.h"

static void check(const struct tc_error *error)
{
	if (error)
		errx(1, "%s", error->text);
}

int main(int argc, char **argv)
{
	struct tc_layout layout = { .long_size = 8, .page_size = 4096 };
	struct tc_file_format format = TC_FILE_FORMAT_DEFAULT;
	TC_AUTO(generator) *g = NULL;
	TC_AUTO_BUF script = { 0 };

	for (int option; (option = getopt(argc, argv, "bol:p:v:c:")) != -1;) {
		if (option == 'b')
			layout.big_endian = true;
		else if (option == 'o')
			layout.old_records = true;
		else if (option == 'l')
			layout.long_size = strtoul(optarg, NULL, 0);
		else if (option == 'p')
			layout.page_size = strtoul(optarg, NULL, 0);
		else if (option == 'v')
			format.version = strtoul(optarg, NULL, 0);
		else if (option == 'c')
			check(tc_codec_parse(optarg, &format.codec));
		else
			return 2;
	}
	if (optind + 1 != argc)
		errx(2, "name one file to write");
	if (format.version == 6)
		format.codec = TC_CODEC_NONE;
	check(tc_read_rest(STDIN_FILENO, &script, "standard input"));
	g = generator_new(&layout);
	generator_run(g, "%s", tc_buf_str(&script));
	generator_write(g, argv[optind], format);
	return 0;
}
