/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/cpus.h"

#include <ctype.h>

#include "base/buf.h"
#include "kernel/tracefs.h"

uint32_t tc_kernel_cpus(void)
{
	TC_AUTO_STRINGS folders = { 0 };
	uint32_t count = 1;

	tc_error_free(tc_tracefs_list("", "per_cpu", &folders));
	for (size_t i = 0; i < folders.count; i++) {
		if (tc_starts_with(folders.items[i], "cpu"))
			count = TC_MAX(count,
				       (uint32_t)strtoul(folders.items[i] + 3, NULL, 10) + 1);
	}
	return count;
}

struct tc_error *tc_cpu_check(uint32_t cpu)
{
	uint32_t count = tc_kernel_cpus();

	return cpu < count ? NULL :
			     tc_error_new(TC_EUSAGE, "there is no CPU %u: the last is %u", cpu,
					  count - 1);
}

/* `nibbles` holds four CPUs each, the lowest first. */
static struct tc_error *parse_mask(const char *mask, uint32_t nr_cpus, uint8_t *nibbles)
{
	const char *digits = mask + (strncasecmp(mask, "0x", 2) ? 0 : 2);
	uint32_t cpu = 0;

	if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF,")])
		return tc_error_new(TC_EUSAGE, "the CPU mask '%s' is not hexadecimal, or -1", mask);
	for (const char *at = digits + strlen(digits); at-- > digits;) {
		unsigned long value = strtoul((char[]){ *at, '\0' }, NULL, 16);

		if (*at == ',') {
			cpu = TC_ROUND_UP(cpu, 32);
			continue;
		}
		for (unsigned int bit = 0; bit < 4; bit++, cpu++) {
			if (value >> bit & 1 && cpu >= nr_cpus)
				return tc_error_new(
					TC_EUSAGE,
					"the CPU mask '%s' has CPU %u, and the last is %u", mask,
					cpu, nr_cpus - 1);
			if (value >> bit & 1)
				nibbles[cpu / 4] |= 1 << bit;
		}
	}
	return NULL;
}

struct tc_error *tc_cpumask_spell(const char *mask, uint32_t nr_cpus, char **out)
{
	size_t count = (nr_cpus + 3) / 4;
	TC_AUTO_FREE uint8_t *nibbles = calloc(count, 1);
	TC_AUTO_BUF text = { 0 };

	TC_TRY_ALLOC(nibbles);
	for (uint32_t cpu = 0; tc_streq(mask, "-1") && cpu < nr_cpus; cpu++)
		nibbles[cpu / 4] |= 1 << cpu % 4;
	if (!tc_streq(mask, "-1"))
		TC_TRY(parse_mask(mask, nr_cpus, nibbles));
	while (count--)
		tc_buf_printf(&text, "%x%s", nibbles[count], count && count % 8 == 0 ? "," : "");
	*out = tc_buf_take(&text);
	return *out ? NULL : tc_error_nomem();
}

struct tc_cpu_path tc_cpu_file(uint32_t cpu, const char *file)
{
	struct tc_cpu_path path;

	snprintf(path.text, sizeof(path.text), "per_cpu/cpu%u/%s", cpu, file);
	return path;
}

uint64_t tc_cpu_stat(const char *stats, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = stats; *line; line += strcspn(line, "\n"), line += !!*line) {
		if (!strncmp(line, key, length) && line[length] == ':')
			return strtoull(line + length + 1, NULL, 10);
	}
	return 0;
}

uint64_t tc_cpu_stat_lost(const char *stats)
{
	return tc_cpu_stat(stats, "overrun") + tc_cpu_stat(stats, "commit overrun") +
	       tc_cpu_stat(stats, "dropped events");
}
