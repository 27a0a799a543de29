/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

#include "base/io.h"
#include "cli/cli.h"
#include "net/tls.h"

static struct tc_error *keygen_run(void *args TC_UNUSED, int argc, char **argv)
{
	unsigned char secret[TC_SHARED_KEY_SIZE];
	TC_AUTO_BUF text = { 0 };
	TC_AUTO_CLOSE int fd = -1;
	struct tc_error *err;

	if (argc != 1)
		return tc_error_new(TC_EUSAGE, "keygen: name one file to make");
	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return tc_error_errno(errno, "cannot get random bytes");
	for (size_t i = 0; i < sizeof(secret); i++)
		tc_buf_printf(&text, "%02x", secret[i]);
	tc_buf_putc(&text, '\n');
	TC_TRY(tc_buf_error(&text));
	fd = open(argv[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return tc_error_errno(errno, "%s", argv[0]);
	err = tc_write_all(fd, text.data, text.len, argv[0]) ?: tc_sync_path(argv[0]);
	if (err)
		unlink(argv[0]);
	return err;
}

CLI_COMMAND(cmd_keygen) = {
	.name = "keygen",
	.summary = "make a key for listen, agent and their clients",
	.operands = "FILE",
	.group = CLI_GROUP_REMOTE,
	.options = (const struct cli_option[]){ CLI_END },
	.run = keygen_run,
};
