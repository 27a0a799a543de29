/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/guests.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <sys/stat.h>

#include "base/io.h"

#define AUTO_GLOB __attribute__((cleanup(globfree))) glob_t
/* Of the inverse of a scaling ratio: enough that a year of ticks is off by less than one. */
#define INVERSE_BITS 56

static struct tc_error *find_paths(glob_t *found, const char *folder, const char *pattern)
{
	TC_AUTO_FREE char *whole = tc_format("%s/%s", folder, pattern);

	TC_TRY_ALLOC(whole && glob(whole, 0, NULL, found) != GLOB_NOSPACE);
	return NULL;
}

/* Empty if it cannot be read: processes come and go, and most of these files are optional. */
static const char *read_text(struct tc_buf *text, const char *folder, const char *file)
{
	TC_AUTO_FREE char *path = tc_format("%s/%s", folder, file);

	text->len = 0;
	if (path)
		tc_error_free(tc_read_file(path, text));
	return tc_buf_str(text);
}

/* The number after `key`, if `text` has both. */
static bool number_after(const char *text, const char *key, uint32_t *out)
{
	const char *at = strstr(text, key);

	if (!at)
		return false;
	at += strlen(key);
	at += strspn(at, "\" ");
	if (!isdigit((unsigned char)*at))
		return false;
	*out = (uint32_t)strtoul(at, NULL, 0);
	return true;
}

/* QEMU's arguments, as people and as libvirt write them, and crosvm's. `name` points into them. */
static bool parse_arguments(struct tc_buf *words, uint32_t *cid, const char **name)
{
	const char *previous = "";
	bool found = false;

	*name = "";
	for (size_t at = 0, length; at < words->len; at += length + 1) {
		char *word = words->data + at;

		length = strlen(word);
		found |= number_after(word, "guest-cid=", cid) ||
			 number_after(word, "\"guest-cid\":", cid);
		if (tc_streq(previous, "--cid") || tc_streq(previous, "--vsock"))
			found |= number_after(word, "cid=", cid) || number_after(word, "", cid);
		if (tc_streq(previous, "-name") || tc_streq(previous, "--name")) {
			char *start = strstr(word, "guest=");

			start = start ? start + strlen("guest=") : word;
			start[strcspn(start, ",")] = 0;
			*name = start;
		}
		previous = word;
	}
	return found;
}

static struct tc_error *examine(const struct tc_host_folders *folders, const char *process,
				const char *name, uint32_t cid, struct tc_guest **out)
{
	TC_AUTO_FREE char *pattern = tc_format("%s-*", strrchr(process, '/') + 1);
	TC_AUTO(tc_guest) *guest = NULL;
	TC_AUTO_BUF words = { 0 };
	TC_AUTO_BUF program = { 0 };
	AUTO_GLOB machines = { 0 };
	const char *its_name;
	uint32_t its_cid = 0;

	TC_TRY_ALLOC(pattern);
	read_text(&words, process, "cmdline");
	if (words.failed || !parse_arguments(&words, &its_cid, &its_name) ||
	    (name ? !tc_streq(name, its_name) : cid != its_cid))
		return NULL;
	TC_TRY(find_paths(&machines, folders->kvm, pattern));
	/* Such as the shell or the sudo that started it. */
	if (!machines.gl_pathc && !strstr(read_text(&program, process, "comm"), "qemu") &&
	    !tc_streq(tc_buf_str(&program), "kvm\n") && !strstr(tc_buf_str(&program), "crosvm"))
		return NULL;
	guest = calloc(1, sizeof(*guest));
	TC_TRY_ALLOC(guest);
	*guest = (struct tc_guest){ its_cid, strdup(its_name), strdup(process),
				    machines.gl_pathc ? strdup(machines.gl_pathv[0]) : NULL };
	TC_TRY_ALLOC(guest->name && guest->process && (guest->kvm || !machines.gl_pathc));
	*out = TC_TAKE(guest);
	return NULL;
}

struct tc_error *tc_guest_find(const struct tc_host_folders *folders, const char *name,
			       uint32_t cid, struct tc_guest **out)
{
	TC_AUTO(tc_guest) *best = NULL;
	AUTO_GLOB processes = { 0 };

	TC_TRY(find_paths(&processes, folders->proc, "[0-9]*"));
	/* Anyone can give a process such arguments, so one that KVM knows is preferred. */
	for (size_t i = 0; i < processes.gl_pathc && !(best && best->kvm); i++) {
		TC_AUTO(tc_guest) *guest = NULL;

		TC_TRY(examine(folders, processes.gl_pathv[i], name, cid, &guest));
		if (guest && (!best || guest->kvm)) {
			tc_guest_free(best);
			best = TC_TAKE(guest);
		}
	}
	*out = TC_TAKE(best);
	return NULL;
}

void tc_guest_free(struct tc_guest *guest)
{
	if (!guest)
		return;
	free(guest->name);
	free(guest->process);
	free(guest->kvm);
	free(guest);
}

static bool read_vcpu_number(const struct tc_guest *guest, uint32_t cpu, const char *name,
			     uint64_t *out)
{
	TC_AUTO_BUF text = { 0 };
	const char *digits;
	char file[64], *end;
	uint64_t number;

	if (!guest->kvm)
		return false;
	snprintf(file, sizeof(file), "vcpu%u/%s", cpu, name);
	digits = read_text(&text, guest->kvm, file);
	/* It wraps a negative number round, as wanted. */
	number = strtoull(digits, &end, 10);
	if (end != digits)
		*out = number;
	return end != digits;
}

/* KVM numbers its folders by APIC id, which has gaps: CPU n has the n-th lowest. */
static uint32_t vcpu_id(const struct tc_guest *guest, uint32_t cpu)
{
	AUTO_GLOB found = { 0 };
	bool present[TC_MAX_CPUS] = { false };

	if (!guest->kvm)
		return cpu;
	tc_error_free(find_paths(&found, guest->kvm, "vcpu[0-9]*"));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint32_t id;

		if (number_after(strrchr(found.gl_pathv[i], '/'), "vcpu", &id) && id < TC_MAX_CPUS)
			present[id] = true;
	}
	for (uint32_t id = 0, rank = 0; id < TC_MAX_CPUS; id++) {
		if (present[id] && rank++ == cpu)
			return id;
	}
	return UINT32_MAX;
}

/* By their names, or from the file that newer kernels have for it. */
static struct tc_error *find_threads(const struct tc_guest *guest, int32_t *pids, uint32_t nr_cpus)
{
	TC_AUTO_BUF text = { 0 };
	AUTO_GLOB threads = { 0 };

	TC_TRY(find_paths(&threads, guest->process, "task/[0-9]*"));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		const char *name = read_text(&text, threads.gl_pathv[i], "comm");
		uint32_t cpu;

		if ((number_after(name, "CPU ", &cpu) || number_after(name, "vcpu", &cpu)) &&
		    cpu < nr_cpus)
			pids[cpu] =
				(int32_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
	}
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		uint64_t pid;

		if (pids[cpu] < 0 && read_vcpu_number(guest, vcpu_id(guest, cpu), "pid", &pid) &&
		    pid)
			pids[cpu] = (int32_t)pid;
	}
	return NULL;
}

struct tc_error *tc_guest_describe(const struct tc_guest *guest, const char *name,
				   uint64_t trace_id, uint32_t nr_cpus, struct tc_meta *host)
{
	TC_AUTO_FREE int32_t *pids = calloc(nr_cpus + 1, sizeof(*pids));

	TC_TRY_ALLOC(pids);
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++)
		pids[cpu] = -1;
	if (guest)
		TC_TRY(find_threads(guest, pids, nr_cpus));
	return tc_meta_add_guest(host, name, trace_id, pids, nr_cpus);
}

bool tc_guest_has_tsc(const struct tc_guest *guest)
{
	return guest && read_vcpu_number(guest, vcpu_id(guest, 0), "tsc-offset", &(uint64_t){ 0 });
}

struct tc_error *tc_guest_read_tsc(const struct tc_guest *guest, uint32_t cpu,
				   struct tc_shift_sample *sample)
{
	uint64_t offset, ratio = 1, bits = 0;
	uint32_t id = vcpu_id(guest, cpu);
	long double inverse;

	if (!read_vcpu_number(guest, id, "tsc-offset", &offset))
		return tc_error_new(TC_EUNSUPPORTED, "%s: no tsc-offset for CPU %u",
				    guest->kvm ? guest->kvm : guest->process, cpu);
	/* Processors that cannot scale have neither file. */
	if (read_vcpu_number(guest, id, "tsc-scaling-ratio", &ratio))
		read_vcpu_number(guest, id, "tsc-scaling-ratio-frac-bits", &bits);
	if (bits > 63 || !ratio || ratio < UINT64_C(1) << bits >> 7)
		return tc_error_new(TC_ECORRUPT, "%s: CPU %u has an impossible TSC scaling ratio",
				    guest->kvm, cpu);
	*sample = (struct tc_shift_sample){ sample->time, (int64_t)-offset, 1, 0 };
	if (ratio == UINT64_C(1) << bits)
		return NULL;
	/* KVM gives guest = host * ratio + offset, and the way back is wanted. */
	inverse = ldexpl(1, (int)bits) / (long double)ratio;
	sample->offset = llroundl((long double)sample->offset * inverse);
	sample->scale = (uint64_t)roundl(ldexpl(inverse, INVERSE_BITS));
	sample->fraction_bits = INVERSE_BITS;
	return NULL;
}
