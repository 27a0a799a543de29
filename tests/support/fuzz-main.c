/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands in for libFuzzer: gives each file that is named to the target, and prints how many. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct stat status;
	uint8_t *data;

	if (!file || fstat(fileno(file), &status) < 0)
		err(1, "%s", path);
	/* Of exactly its size, so that the sanitizer sees any read beyond it. */
	data = malloc(status.st_size);
	if (!data || fread(data, 1, status.st_size, file) != (size_t)status.st_size)
		errx(1, "%s: cannot read it", path);
	fclose(file);
	fprintf(stderr, "%s\n", path);
	LLVMFuzzerTestOneInput(data, status.st_size);
	free(data);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	printf("%d inputs\n", argc - 1);
	return 0;
}
