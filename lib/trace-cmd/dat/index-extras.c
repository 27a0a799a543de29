/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What ties the span engine's checkpoints to a file. Their contents are not known here. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "dat/file-private.h"

#define TAIL_SIZE 4096U

static const struct tc_outline_section *find_section(const struct tc_file *file, uint16_t id)
{
	for (size_t i = 0; i < file->outline.nr_sections; i++) {
		if (file->outline.sections[i].id == id)
			return &file->outline.sections[i];
	}
	return NULL;
}

static uint64_t hash_chunks(uint64_t hash, const struct tc_cpu_data *cpu)
{
	hash = TC_HASH(hash, cpu->offset, cpu->length);
	for (size_t i = 0; cpu->chunks && i < cpu->nr_chunks; i++)
		hash = TC_HASH(hash, cpu->chunks[i].first_ts, cpu->chunks[i].stored_size);
	return hash;
}

uint64_t tc_file_fingerprint(struct tc_file *file)
{
	const struct tc_outline_section *own = find_section(file, TC_SECTION_CHECKPOINTS);
	uint64_t end = own ? own->offset : file->input.size, hash;
	struct tc_blob names = tc_file_part(file, TC_PART_CMDLINES);
	size_t size = TC_MIN(end, TAIL_SIZE);
	uint8_t tail[TAIL_SIZE] = { 0 };

	if (size)
		tc_error_free(tc_input_read(&file->input, end - size, tail, size));
	hash = TC_HASH(end, tc_hash_bytes(tail, size), tc_hash_bytes(names.data, names.size));
	for (size_t i = 0; i < file->outline.nr_options; i++) {
		const struct tc_outline_option *option = &file->outline.options[i];

		hash = TC_HASH(hash, option->id,
			       tc_hash_bytes(option->payload.data, option->payload.size));
	}
	for (size_t i = 0; i < file->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < file->buffers[i].nr_cpus; cpu++)
			hash = hash_chunks(hash, &file->buffers[i].cpus[cpu]);
	}
	return hash;
}

uint64_t tc_file_identity(const struct tc_file *file)
{
	struct stat s;

	if (!file->input.modified.tv_sec || tc_input_has_changed(&file->input) ||
	    fstat(file->input.fd, &s) != 0)
		return 0;
	return TC_HASH(s.st_dev, s.st_ino, s.st_size, s.st_mtim.tv_sec, s.st_mtim.tv_nsec,
		       s.st_ctim.tv_sec, s.st_ctim.tv_nsec);
}

int tc_file_open_checkpoints(const struct tc_file *file, uint64_t *offset, uint64_t *size)
{
	const struct tc_outline_section *section = find_section(file, TC_SECTION_CHECKPOINTS);

	if (!section || file->input.fd < 0)
		return -1;
	*offset = section->offset + TC_SECTION_HEADER_BYTES;
	*size = TC_MIN(section->size, tc_input_left(&file->input, *offset));
	return fcntl(file->input.fd, F_DUPFD_CLOEXEC, 0);
}

/* The section is a part of the time index, and goes by its name. */
static struct tc_error *find_description(struct tc_file *file, uint32_t *out)
{
	const struct tc_outline_section *section = find_section(file, TC_OPTION_STRINGS);
	TC_AUTO_BUF strings = { 0 };
	const char *found;

	if (section)
		TC_TRY(tc_file_read_section(file, section, &strings));
	found = memmem(tc_buf_str(&strings), strings.failed ? 0 : strings.len,
		       TC_TIME_INDEX_DESCRIPTION, sizeof(TC_TIME_INDEX_DESCRIPTION));
	if (!found)
		return tc_error_new(TC_EUNSUPPORTED, "another program wrote the file");
	*out = found - strings.data;
	return NULL;
}

static struct tc_error *write_section(struct tc_file *file, int fd, int contents)
{
	off_t size = lseek(contents, 0, SEEK_END);
	TC_AUTO_BUF header = { 0 };
	uint32_t description = 0;

	TC_TRY(find_description(file, &description));
	tc_buf_number(&header, 2, TC_SECTION_CHECKPOINTS, file->swap);
	tc_buf_number(&header, 2, 0, file->swap);
	tc_buf_number(&header, 4, description, file->swap);
	tc_buf_number(&header, 8, size, file->swap);
	TC_TRY(tc_buf_error(&header));
	if (size < 0 || lseek(fd, 0, SEEK_END) < 0)
		return tc_error_errno(errno, "%s", file->name);
	TC_TRY(tc_write_all(fd, header.data, header.len, file->name));
	return tc_copy_all(fd, contents, file->name);
}

struct tc_error *tc_file_append_checkpoints(struct tc_file *file, int fd, int contents)
{
	struct tc_error *err;

	/* Release 3.1.6 takes uncompressed text to run to the end of the file. */
	for (size_t i = 0; i < file->meta->nr_buffers; i++) {
		if (file->meta->buffers[i].is_latency)
			return NULL;
	}
	err = write_section(file, fd, contents);
	if (err && ftruncate(fd, (off_t)file->input.size) != 0)
		return tc_error_join(err, tc_error_errno(errno, "%s", file->name));
	return err;
}

void *tc_file_attach(struct tc_file *file, uint64_t key, void *item, void (*release)(void *))
{
	void *kept;

	pthread_mutex_lock(&file->lock);
	file->release_attachment = release;
	kept = tc_map_get(&file->attachments, key);
	if (!kept && tc_map_put(&file->attachments, key, item))
		kept = item;
	pthread_mutex_unlock(&file->lock);
	if (kept != item)
		release(item);
	return kept;
}

void *tc_file_attachment(struct tc_file *file, uint64_t key)
{
	void *item;

	pthread_mutex_lock(&file->lock);
	item = tc_map_get(&file->attachments, key);
	pthread_mutex_unlock(&file->lock);
	return item;
}
