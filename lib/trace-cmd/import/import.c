/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "codec/wrapper.h"
#include "import/ctf/ctf.h"
#include "import/output.h"
#include "import/perf/file.h"
#include "schema/syscalls.h"

#define SORT_MEMORY ((size_t)16 << 20)
#define COPY_SIZE ((size_t)256 << 10)
#define SNIFF_SIZE 32

void tc_import_result_free(struct tc_import_result *result)
{
	for (size_t i = 0; i < result->nr_shown; i++)
		free(result->shown[i].text);
	free(result->shown);
	*result = (struct tc_import_result){ 0 };
}

/* Unpacked text is large, so the copy goes where there is room for the output. */
static struct tc_error *unpack(int fd, const char *output, const struct tc_context *ctx,
			       struct tc_input *input)
{
	TC_AUTO(tc_unwrapper) *source = NULL;
	TC_AUTO_FREE char *block = malloc(COPY_SIZE);

	TC_TRY_ALLOC(block);
	TC_TRY(tc_scratch_open(output, &input->fd));
	TC_TRY(tc_unwrapper_new(fd, ctx, &source));
	for (size_t got = COPY_SIZE; got == COPY_SIZE && !input->flaw; input->size += got) {
		input->flaw = tc_unwrapper_read(source, block, COPY_SIZE, &got);
		TC_TRY(tc_scratch_hint(output,
				       tc_write_all(input->fd, block, got, "a temporary file")));
	}
	if (input->flaw && (input->flaw->code != TC_ECORRUPT || !input->size))
		return TC_TAKE(input->flaw);
	return NULL;
}

static struct tc_error *open_input(int fd, const char *output, const struct tc_context *ctx,
				   struct tc_input *input)
{
	uint8_t start[SNIFF_SIZE] = { 0 };
	struct stat status, old;

	if (fstat(fd, &status) < 0)
		return tc_error_errno(errno, "cannot read");
	if (isatty(fd))
		return tc_error_new(TC_EUSAGE, "it is a terminal, not a trace");
	if (S_ISREG(status.st_mode) && stat(output, &old) == 0 && old.st_dev == status.st_dev &&
	    old.st_ino == status.st_ino)
		return tc_error_new(TC_EUSAGE, "the output would replace it; name another with -o");
	/* The kernel's own `trace` file claims to be empty. */
	if (!S_ISREG(status.st_mode) || !status.st_size || lseek(fd, 0, SEEK_CUR) != 0 ||
	    pread(fd, start, sizeof(start), 0) < 0 || tc_is_wrapped(start, sizeof(start)))
		return unpack(fd, output, ctx, input);
	input->size = status.st_size;
	input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return input->fd < 0 ? tc_error_errno(errno, "cannot read") : NULL;
}

static struct tc_error *import_input(struct tc_input *input, struct tc_output *out)
{
	char start[SNIFF_SIZE] = { 0 };
	struct tc_error *err;

	if (!input->size)
		return tc_error_new(TC_EFORMAT, "the file is empty");
	TC_TRY(tc_input_read(input, 0, start, TC_MIN(input->size, sizeof(start))));
	if (memcmp(start, TC_FILE_MAGIC, TC_FILE_MAGIC_LENGTH) == 0)
		return tc_error_hint(
			tc_error_new(TC_EFORMAT, "it is a trace.dat file already"),
			"'trace-cmd report' reads it, and 'trace-cmd convert' rewrites it");
	if (tc_is_core(start, sizeof(start)))
		err = tc_import_vmcore(input, out);
	else if (out->options->vmlinux)
		return tc_error_new(TC_EUSAGE,
				    "a vmlinux serves only a crash core, which this is not");
	else if (tc_perf_has_magic(start))
		err = tc_import_perf(input, out);
	else
		err = tc_import_text(input, out);
	if (!input->flaw || (err && err->code != TC_EDAMAGED && err->code != TC_ECORRUPT))
		return err;
	/* A wrapper that ends early is the cause of whatever else is wrong. */
	input->flaw->code = err ? err->code : TC_EDAMAGED;
	return tc_error_first(TC_TAKE(input->flaw), err);
}

static struct tc_error *import_fd(int fd, const char *name, const char *output,
				  const struct tc_import_options *options,
				  struct tc_import_result *result)
{
	__attribute__((cleanup(tc_input_close))) struct tc_input input = { .fd = -1 };
	__attribute__((cleanup(tc_output_free))) struct tc_output out = {
		.input_name = name,
		.path = output,
		.options = options,
		.result = result,
	};
	struct stat status;
	bool is_folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);

	if (options->date && !is_folder)
		return tc_error_new(TC_EUSAGE,
				    "--date serves only a folder of CTF, which this is not");
	if (options->vmlinux && is_folder)
		return tc_error_new(TC_EUSAGE,
				    "a vmlinux serves only a crash core, which this is not");
	TC_TRY(is_folder ? NULL : open_input(fd, output, options->writer.ctx, &input));
	if (options->kallsyms)
		TC_TRY(tc_read_file(options->kallsyms, &out.kallsyms));
	TC_TRY(tc_sorter_new(output, SORT_MEMORY, &out.sorter));
	return is_folder ? tc_import_ctf(name, &out) : import_input(&input, &out);
}

struct tc_error *tc_import(const char *path, const char *output,
			   const struct tc_import_options *options, struct tc_import_result *result)
{
	const char *name = tc_streq(path, "-") ? "standard input" : path;
	TC_AUTO_CLOSE int fd = -1;

	*result = (struct tc_import_result){ 0 };
	if (options->machine && tc_arch_parse(options->machine) == TC_ARCH_UNKNOWN)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "unknown machine '%s'",
						  options->machine),
				     "give it as uname -m prints it, such as x86_64 or aarch64");
	fd = tc_streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				   open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return tc_error_errno(errno, "%s: cannot open", name);
	return tc_error_wrap(import_fd(fd, name, output, options, result), "%s", name);
}

struct tc_error *tc_import_core(int fd, const struct tc_context *ctx, int *out)
{
	/* A core holds secrets, so what is made of it lies in a folder that others cannot read. */
	TC_AUTO_FREE char *folder = tc_format("%s/trace-cmd-XXXXXX", tc_scratch_folder(NULL));
	TC_AUTO_FREE char *path = NULL;
	struct tc_context quiet = *ctx;
	struct tc_import_options options = { .writer = { { 7, TC_CODEC_ZSTD }, &quiet } };
	struct tc_import_result result = { 0 };
	struct tc_error *err;

	TC_TRY_ALLOC(folder);
	if (!mkdtemp(folder))
		return tc_scratch_hint(NULL, tc_error_errno(errno, "%s: cannot create", folder));
	quiet.log = NULL;
	path = tc_format("%s/trace.dat", folder);
	err = path ? import_fd(fd, "", path, &options, &result) : tc_error_nomem();
	if (err && err->code == TC_EDAMAGED)
		tc_error_free(TC_TAKE(err));
	if (path && !err && (*out = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		err = tc_error_errno(errno, "%s: cannot open", path);
	if (path)
		unlink(path);
	rmdir(folder);
	tc_import_result_free(&result);
	return err;
}
