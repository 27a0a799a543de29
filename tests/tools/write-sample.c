/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* write-sample FILE VERSION COMPRESSION little|big LONG_SIZE: uses every call of the writer API. */
#include <endian.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <trace-cmd.h>

#define ID 700
/* The same in either byte order, since libtraceevent 1.7 does not swap pointers to strings. */
#define GREETING 0x90000090

static const char format[] =
	"name: note\nID: 700\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:u32 ip;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:int value;\toffset:12;\tsize:4;\tsigned:1;\n"
	"\tfield:const char * text;\toffset:16;\tsize:%d;\tsigned:0;\n\n"
	"print fmt: \"%%ps: %%s value=%%d\", REC->ip, REC->text, REC->value\n";

static struct tracecmd_writer_options options = { .size = sizeof(options) };
static struct tracecmd_writer *writer;

static void must(struct tracecmd_error *error)
{
	if (error)
		errx(1, "%s", tracecmd_error_message(error));
}

static void note(uint32_t buffer, uint32_t cpu, uint64_t ts, int pid, uint32_t ip, int value)
{
	bool big = options.byte_order == TRACECMD_BIG_ENDIAN;
	uint32_t words[6] = { big ? ID << 16 : ID, pid, ip, value };

	words[big && options.long_size == 8 ? 5 : 4] = GREETING;
	for (size_t i = 0; i < 6; i++)
		words[i] = big ? htobe32(words[i]) : htole32(words[i]);
	must(tracecmd_writer_add_record(writer, buffer, cpu, ts, words, 16 + options.long_size));
}

int main(int argc, char **argv)
{
	char text[sizeof(format)];
	uint32_t side;

	if (argc != 6)
		return 2;
	options.file_version = atoi(argv[2]);
	options.compression = argv[3];
	options.byte_order = strcmp(argv[4], "big") ? TRACECMD_LITTLE_ENDIAN : TRACECMD_BIG_ENDIAN;
	options.long_size = atoi(argv[5]);
	must(tracecmd_writer_new(argv[1], &options, &writer));
	note(0, 0, 1000000001, 42, 0x1004, -5);
	must(tracecmd_writer_add_instance(writer, "side", &side));
	must(tracecmd_writer_add_lost(writer, 0, 2, 17));
	note(0, 2, 3000000000, 42, 0x1000, 3);
	note(side, 1, 2000000000, 43, 0x2008, 2);
	note(0, 0, 5000000000000, 42, 0x1fff, 4);

	snprintf(text, sizeof(text), format, (int)options.long_size);
	must(tracecmd_writer_add_format(writer, "sample", text, strlen(text)));
	must(tracecmd_writer_add_task(writer, 42, "two words"));
	must(tracecmd_writer_add_symbol(writer, 0x2000, "mod_init", "mod"));
	must(tracecmd_writer_add_symbol(writer, 0x1000, "do_work", NULL));
	must(tracecmd_writer_add_symbol(writer, 0x3000, "_end", NULL));
	must(tracecmd_writer_add_string(writer, GREETING, "hello"));
	must(tracecmd_writer_finish(writer));
	tracecmd_writer_free(writer);
	return 0;
}
