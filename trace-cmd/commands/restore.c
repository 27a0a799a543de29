/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glob.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/units.h"
#include "cli/cat.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "dat/spool.h"
#include "dat/writer.h"
#include "kernel/events.h"
#include "kernel/metadata.h"
#include "kernel/tracefs.h"
#include "record/cpu-files.h"

struct restore_args {
	const char *input, *output, *copy, *symbols;
	bool partial;
};

/* In nanoseconds; 0 for a file that is not there. */
static uint64_t modified(const char *path)
{
	struct stat about;

	return stat(path, &about) < 0 ?
		       0 :
		       about.st_mtim.tv_sec * TC_NSEC_PER_SEC + about.st_mtim.tv_nsec;
}

static int newest_first(const void *a, const void *b)
{
	uint64_t first = modified(*(char *const *)a), second = modified(*(char *const *)b);

	return (first < second) - (first > second);
}

/* The recording's own output, unless a later one has taken that name. */
static struct tc_error *choose_output(const char *folder, char **output)
{
	TC_AUTO_FREE char *intended = NULL;

	TC_TRY(tc_spool_intended_output(folder, &intended));
	if (modified(intended) < modified(folder)) {
		*output = TC_TAKE(intended);
		return NULL;
	}
	for (unsigned int number = 1; !*output || modified(*output); number++) {
		free(*output);
		*output = tc_format("%s.restored.%u", intended, number);
		TC_TRY_ALLOC(*output);
	}
	return NULL;
}

static struct tc_error *recover(const char *folder, const char *output)
{
	TC_AUTO_FREE char *chosen = NULL;
	TC_AUTO_FREE char *line = NULL;
	struct tc_spool_totals totals = { 0 };

	if (!output)
		TC_TRY(choose_output(folder, &chosen));
	TC_TRY(tc_spool_recover(folder, output ? output : chosen, &cli_context, &totals));
	line = tc_format("%s: restored from %s, %s\n", output ? output : chosen, folder,
			 tc_show_size(totals.file_bytes).text);
	return line ? cat_text(line, strlen(line)) : tc_error_nomem();
}

static struct tc_error *recover_all(const struct restore_args *args, struct tc_strings *folders)
{
	size_t failed = 0, not_whole = 0;

	if (args->input || args->copy || args->symbols)
		return tc_error_new(TC_EUSAGE,
				    "-i, -t and -k are for CPU files: %s has its own metadata",
				    folders->items[0]);
	if (args->output && folders->count > 1)
		return tc_error_new(TC_EUSAGE, "-o names one file: say whether it is for %s or %s",
				    folders->items[0], folders->items[1]);
	if (folders->count == 1)
		return recover(folders->items[0], args->output);
	qsort(folders->items, folders->count, sizeof(*folders->items), newest_first);
	for (size_t i = 0; i < folders->count; i++) {
		struct tc_error *err = recover(folders->items[i], NULL);

		failed += err && err->code != TC_EDAMAGED;
		not_whole += cli_report_error(err) != 0;
	}
	if (!not_whole)
		return NULL;
	return tc_error_new(failed ? TC_EFAILED : TC_EDAMAGED,
			    "%zu of the %zu recordings could not be restored whole", not_whole,
			    folders->count);
}

static struct tc_error *describe_machine(const struct restore_args *args, struct tc_meta **meta)
{
	TC_AUTO_STRINGS buffers = { 0 };
	TC_AUTO_STRINGS events = { 0 };
	TC_AUTO_BUF symbols = { 0 };

	if (args->copy)
		TC_TRY(tc_tracefs_use_copy(args->copy));
	TC_TRY_ALLOC(tc_strings_add(&buffers, ""));
	TC_TRY(tc_metadata_new(&buffers, meta));
	/* The copy is of another machine. */
	if (args->copy)
		tc_meta_remove_options(*meta, TC_OPTION_UNAME);
	TC_TRY(tc_events_available(&events));
	TC_TRY(tc_metadata_add_formats(*meta, &events));
	TC_TRY(tc_metadata_read_part(*meta, TC_PART_CMDLINES));
	if (!args->symbols)
		return args->copy ? NULL : tc_metadata_read_part(*meta, TC_PART_KALLSYMS);
	TC_TRY(tc_read_file(args->symbols, &symbols));
	return tc_meta_set_part(*meta, TC_PART_KALLSYMS, symbols.data, symbols.len);
}

static struct tc_error *write_partial(const struct restore_args *args)
{
	TC_AUTO(tc_outfile) *file = NULL;
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO_BUF head = { 0 };

	TC_TRY(describe_machine(args, &meta));
	TC_TRY(tc_writer_encode_head(meta, (struct tc_file_format){ 7, TC_CODEC_NONE }, &head));
	TC_TRY(tc_outfile_open(args->output ? args->output : "trace-partial.dat", &file));
	TC_TRY(tc_write_all(file->fd, head.data, head.len, file->path));
	return tc_outfile_commit(file);
}

static struct tc_error *join(const struct restore_args *args, const struct tc_strings *paths)
{
	struct tc_file_format format = TC_FILE_FORMAT_DEFAULT;
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO_BUF head = { 0 };

	if (args->input && (args->copy || args->symbols))
		return tc_error_new(TC_EUSAGE, "-i cannot go with -t or -k");
	if (args->input) {
		TC_TRY(tc_read_file(args->input, &head));
		TC_TRY(tc_error_wrap(tc_file_parse_head(head.data, head.len, &meta, &format), "%s",
				     args->input));
	} else {
		TC_TRY(describe_machine(args, &meta));
	}
	return tc_cpu_files_join(paths, meta, format, args->output ?: "trace.dat", &cli_context);
}

static struct tc_error *find_cpu_files(struct tc_strings *paths)
{
	glob_t found = { 0 };
	bool added = true;

	glob("trace.dat*.cpu[0-9]*", 0, NULL, &found);
	for (size_t i = 0; added && i < found.gl_pathc; i++)
		added = tc_strings_add(paths, found.gl_pathv[i]);
	globfree(&found);
	return added ? NULL : tc_error_nomem();
}

/* A folder is a spool, or else a place to look for spools, as after --temp. */
static struct tc_error *sort_operand(const char *path, struct tc_strings *folders,
				     struct tc_strings *files)
{
	TC_AUTO_FREE char *output = NULL;
	TC_AUTO(tc_error) *not_spool = NULL;
	size_t before = folders->count;
	struct stat about;

	if (stat(path, &about) < 0 || !S_ISDIR(about.st_mode))
		return tc_strings_add(files, path) ? NULL : tc_error_nomem();
	not_spool = tc_spool_intended_output(path, &output);
	if (!not_spool)
		return tc_strings_add(folders, path) ? NULL : tc_error_nomem();
	TC_TRY(tc_spool_find_abandoned(path, folders));
	return folders->count > before ? NULL : TC_TAKE(not_spool);
}

static struct tc_error *restore_run(void *context, int argc, char **argv)
{
	const struct restore_args *args = context;
	TC_AUTO_STRINGS folders = { 0 };
	TC_AUTO_STRINGS files = { 0 };

	if (args->partial && (argc || args->input))
		return tc_error_new(
			TC_EUSAGE,
			"-c only saves this machine's metadata: it takes no -i or files");
	if (args->partial)
		return write_partial(args);
	for (int i = 0; i < argc; i++)
		TC_TRY(sort_operand(argv[i], &folders, &files));
	if (!argc)
		TC_TRY(tc_spool_find_abandoned(".", &folders));
	if (!argc && !folders.count)
		TC_TRY(find_cpu_files(&files));
	if (folders.count && files.count)
		return tc_error_new(TC_EUSAGE, "give either spool folders or CPU files");
	if (!folders.count && !files.count)
		return tc_error_hint(tc_error_new(TC_EFAILED,
						  "no unfinished recording is in this folder"),
				     "run it where the output, or --temp, was to be");
	return folders.count ? recover_all(args, &folders) : join(args, &files);
}

static const struct cli_option restore_options[] = {
	CLI_STR(struct restore_args, output, 'o', NULL, "FILE", "the file to write"),
	CLI_FLAG(struct restore_args, partial, 'c', NULL,
		 "only save this machine's metadata, for -i on another"),
	CLI_STR(struct restore_args, input, 'i', NULL, "FILE", "take the metadata that -c saved"),
	CLI_ONCE(struct restore_args, copy, 't', NULL, "DIR",
		 "take the metadata from a copy of tracefs"),
	CLI_ONCE(struct restore_args, symbols, 'k', NULL, "FILE",
		 "take the symbols from a copy of kallsyms"),
	CLI_END
};

CLI_COMMAND(cmd_restore) = {
	.name = "restore",
	.summary = "make the file of a recording that did not finish",
	.operands = "[SPOOL... | CPU-FILE...]",
	.group = CLI_GROUP_FILES,
	.options = restore_options,
	.args_size = sizeof(struct restore_args),
	.run = restore_run,
};
