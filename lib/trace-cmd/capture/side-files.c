/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/side-files.h"

char *tc_side_file_path(const char *output, const char *kind)
{
	for (unsigned int number = 1;; number++) {
		char *path = tc_format("%s.%s.%u", output, kind, number);

		if (!path || access(path, F_OK) < 0)
			return path;
		free(path);
	}
}
