/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/persistent.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "kernel/cpus.h"
#include "kernel/tracefs.h"

#define DEFAULT_SIZE_KB 2048
#define FIRST_RELEASE "6.12"

bool tc_is_persistent(const char *instance)
{
	return *instance && tc_tracefs_exists(instance, "last_boot_info");
}

static bool has_entries(const char *instance)
{
	for (uint32_t cpu = 0, count = tc_kernel_cpus(); cpu < count; cpu++) {
		TC_AUTO_FREE char *stats = NULL;

		tc_error_free(
			tc_tracefs_read_text(instance, tc_cpu_file(cpu, "stats").text, &stats));
		if (stats && tc_cpu_stat(stats, "entries"))
			return true;
	}
	return false;
}

bool tc_holds_earlier_boot(const char *instance)
{
	TC_AUTO_FREE char *info = NULL;

	if (!tc_is_persistent(instance) || !has_entries(instance))
		return false;
	tc_error_free(tc_tracefs_read_text(instance, "last_boot_info", &info));
	if (!info || !strstr(info, "text delta:"))
		return info && strstr(info, "[kernel]");
	if (!strstr(info, "text delta:\t0\n"))
		return true;
	/* Linux 6.12 says only how far it has moved. If not at all, what would have written them?
	 */
	return tc_tracefs_holds(instance, "events/enable", "0") &&
	       tc_tracefs_holds(instance, "current_tracer", "nop");
}

static struct tc_error *explain_absence(uint64_t size_kb)
{
	uint64_t total_mb = TC_ROUND_UP(size_kb * tc_kernel_cpus(), 1024) / 1024;
	TC_AUTO_FREE char *given = NULL;
	struct utsname machine = { 0 };
	struct tc_error *err = tc_error_new(TC_EUNSUPPORTED, "there is no persistent buffer");

	uname(&machine);
	if (strverscmp(machine.release, FIRST_RELEASE) < 0)
		return tc_error_hint(err,
				     "It needs Linux " FIRST_RELEASE " or later, and this is %s.",
				     machine.release);
	tc_error_free(tc_tracefs_read_text("", "/proc/cmdline", &given));
	if (given && strstr(given, "trace_instance=") &&
	    strchr(strstr(given, "trace_instance="), '@'))
		err = tc_error_hint(
			err,
			"The kernel did not make the one that its command line asks for: see dmesg.");
	return tc_error_hint(err,
			     "Add this to the kernel's command line, and reboot:\n"
			     "  reserve_mem=%" PRIu64
			     "M:2M:trace trace_instance=persistent^traceoff@trace",
			     total_mb);
}

struct tc_error *tc_persistent_instances(uint64_t size_kb, struct tc_strings *names)
{
	TC_AUTO_STRINGS all = { 0 };
	bool found = false;

	TC_TRY(tc_tracefs_instances(&all));
	for (size_t i = 0; i < all.count; i++) {
		if (!tc_is_persistent(all.items[i]))
			continue;
		TC_TRY_ALLOC(tc_strings_add(names, all.items[i]));
		found = true;
	}
	return found ? NULL : explain_absence(size_kb ? size_kb : DEFAULT_SIZE_KB);
}
