/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/io.h"
#include "cli/cli.h"
#include "net/guests.h"
#include "net/message.h"

struct setup_args {
	int64_t nr_cpus;
	const char *mode, *group;
	bool attach;
};

static const struct cli_option setup_options[] = {
	CLI_INT(struct setup_args, nr_cpus, 'c', "cpus", "N", 1, TC_NET_MAX_CPUS,
		"the guest's CPUs (default: ask virsh)"),
	CLI_STR(struct setup_args, mode, 'p', "permissions", "MODE",
		"the FIFOs' permissions, in octal (default: 0660)"),
	CLI_STR(struct setup_args, group, 'g', "group", "GROUP", "the group to own the FIFOs"),
	CLI_FLAG(struct setup_args, attach, 'a', "attach", "add the FIFOs to the libvirt domain"),
	CLI_END,
};

struct owner {
	mode_t mode;
	gid_t group; /* -1 leaves it */
};

static struct tc_error *parse_owner(const struct setup_args *args, struct owner *owner)
{
	const struct group *group = args->group ? getgrnam(args->group) : NULL;
	char *end;
	unsigned long mode = strtoul(args->mode, &end, 8);

	if (end == args->mode || *end || mode > 0777)
		return tc_error_new(TC_EUSAGE, "'%s' is not an octal mode up to 0777", args->mode);
	if (args->group && !group)
		return tc_error_new(TC_EUSAGE, "there is no group '%s'", args->group);
	*owner = (struct owner){ mode, group ? group->gr_gid : (gid_t)-1 };
	return NULL;
}

/* `argv` starts with "virsh". Its input and output are files, so neither side can block. */
static struct tc_error *virsh(const char *const argv[], const char *input, struct tc_buf *output)
{
	TC_AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC);
	TC_AUTO_CLOSE int out = memfd_create("output", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	int errnum, status;
	pid_t pid;

	if (in < 0 || out < 0)
		return tc_error_errno(errno, "cannot run virsh");
	TC_TRY(tc_pwrite_all(in, input, strlen(input), 0, "the input of virsh"));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	errnum = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return tc_error_errno(errnum, "cannot run virsh");
	if (waitpid(pid, &status, 0) < 0 || status)
		return tc_error_new(TC_EFAILED, "'virsh %s' failed", argv[1]);
	lseek(out, 0, SEEK_SET);
	return tc_read_rest(out, output, "the output of virsh");
}

static struct tc_error *count_cpus(const char *guest, int64_t *count)
{
	const char *const argv[] = { "virsh", "vcpucount", "--maximum", "--config", guest, NULL };
	TC_AUTO_BUF output = { 0 };

	TC_TRY(virsh(argv, "", &output));
	*count = strtol(tc_buf_str(&output), NULL, 10);
	if (*count < 1 || *count > TC_NET_MAX_CPUS)
		return tc_error_new(TC_EFAILED, "virsh gave no CPU count from 1 to %u",
				    TC_NET_MAX_CPUS);
	return NULL;
}

static struct tc_error *set_owner(const char *path, gid_t group, mode_t mode)
{
	if (chown(path, -1, group) < 0 || chmod(path, mode) < 0)
		return tc_error_errno(errno, "%s: cannot set its group and permissions", path);
	return NULL;
}

/* The emulator runs as another user, and has to get through the folders above. */
static struct tc_error *make_folders(char *path, const struct owner *owner)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		if (mkdir(path, 0755) == 0)
			chmod(path, 0755);
		*slash = '/';
	}
	if (mkdir(path, 0750) < 0 && errno != EEXIST)
		return tc_error_errno(errno, "%s: cannot create", path);
	return set_owner(path, owner->group, owner->mode & S_IRWXO ? 0755 : 0750);
}

static struct tc_error *make_fifo(const char *folder, int64_t cpu, const char *direction,
				  const struct owner *owner)
{
	TC_AUTO_FREE char *path =
		tc_format("%s/" TC_FIFO_NAME "%d.%s", folder, (int)cpu, direction);
	struct stat found;

	TC_TRY_ALLOC(path);
	if (mkfifo(path, 0600) < 0 && errno != EEXIST)
		return tc_error_errno(errno, "%s: cannot create", path);
	if (lstat(path, &found) < 0 || !S_ISFIFO(found.st_mode))
		return tc_error_new(TC_EFAILED, "%s: is there already, and is no FIFO", path);
	return set_owner(path, owner->group, owner->mode);
}

static struct tc_error *attach_channels(const char *guest, const char *folder, int64_t nr_cpus)
{
	const char *const dump[] = { "virsh", "dumpxml", "--inactive", guest, NULL };
	const char *const attach[] = { "virsh", "attach-device",   "--config",
				       guest,	"/proc/self/fd/0", NULL };
	TC_AUTO_BUF domain = { 0 };

	TC_TRY(virsh(dump, "", &domain));
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		TC_AUTO_FREE char *name = tc_format("name='" TC_FIFO_NAME "%d'", cpu);
		TC_AUTO_BUF xml = { 0 };
		TC_AUTO_BUF said = { 0 };

		TC_TRY_ALLOC(name);
		if (strstr(tc_buf_str(&domain), name))
			continue;
		tc_buf_puts(&xml, "<channel type='pipe'>\n  <source path='");
		tc_escape_xml(&xml, folder, strlen(folder));
		tc_buf_printf(&xml,
			      "/" TC_FIFO_NAME "%d'/>\n  <target type='virtio' %s/>\n</channel>\n",
			      cpu, name);
		TC_TRY(tc_buf_error(&xml));
		TC_TRY(virsh(attach, tc_buf_str(&xml), &said));
	}
	return NULL;
}

static struct tc_error *setup_run(void *parsed, int argc, char **argv)
{
	struct setup_args *args = parsed;
	TC_AUTO_FREE char *folder = NULL;
	const char *guest = argv[0];
	struct owner owner = { 0 };

	if (argc != 1)
		return tc_error_new(TC_EUSAGE, "setup-guest: give the name of one guest");
	if (strchr("-.", guest[0]) || strchr(guest, '/'))
		return tc_error_new(TC_EUSAGE, "setup-guest: '%s' cannot name a guest", guest);
	TC_TRY(parse_owner(args, &owner));
	if (!args->nr_cpus)
		TC_TRY(tc_error_hint(count_cpus(guest, &args->nr_cpus),
				     "without libvirt, give the number of CPUs with -c"));
	folder = tc_format(TC_FIFO_FOLDER "/%s", guest);
	TC_TRY_ALLOC(folder);
	TC_TRY(make_folders(folder, &owner));
	for (int64_t cpu = 0; cpu < args->nr_cpus; cpu++) {
		TC_TRY(make_fifo(folder, cpu, "in", &owner));
		TC_TRY(make_fifo(folder, cpu, "out", &owner));
	}
	return args->attach ? attach_channels(guest, folder, args->nr_cpus) : NULL;
}

CLI_COMMAND(cmd_setup_guest) = {
	.name = "setup-guest",
	.summary = "make the FIFOs through which a guest sends its events",
	.operands = "GUEST",
	.group = CLI_GROUP_REMOTE,
	.options = setup_options,
	CLI_DEFAULTS(struct setup_args, .mode = "0660"),
	.run = setup_run,
};
