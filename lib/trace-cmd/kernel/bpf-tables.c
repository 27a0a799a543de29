/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stores the maps and the global variables of the BPF objects as tables. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <errno.h>

#include "table/stored.h"

#define MAX_TABLE_MIB 32
#define BATCH_BYTES (1U << 20)
/* A batch must hold a whole bucket of a hash map. */
#define LEAST_BATCH 64

struct map_table {
	const struct btf *btf;
	const struct bpf_map *map;
	struct tc_bpf_fields
		fields; /* the CPU, if the map has a value for each; the key's; the value's */
	size_t first_key, first_value;
	size_t nr_values, value_stride; /* for one key */
	struct tc_buf payload;
};

static bool is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_HASH || type == BPF_MAP_TYPE_PERCPU_ARRAY ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

bool tc_bpf_is_table(enum bpf_map_type type)
{
	return is_per_cpu(type) || type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_ARRAY ||
	       type == BPF_MAP_TYPE_LRU_HASH;
}

static void add_numbers(struct tc_buf *payload, const struct tc_bpf_field *field,
			const uint8_t *data)
{
	TC_AUTO_BUF json = { 0 };

	for (size_t i = 0; i < field->size / field->width; i++) {
		tc_buf_putc(&json, i ? ',' : '[');
		if (field->is_signed)
			tc_buf_sdec(&json, (int64_t)tc_bpf_number(field, data, i));
		else
			tc_buf_udec(&json, tc_bpf_number(field, data, i));
	}
	tc_buf_putc(&json, ']');
	tc_stored_add(payload, tc_datum_name(tc_buf_str(&json)));
	payload->failed |= json.failed;
}

static struct tc_datum number_of(const struct btf *btf, const struct tc_bpf_field *field,
				 const uint8_t *data)
{
	uint64_t number = tc_bpf_number(field, data, 0), value;
	const char *name;

	for (size_t i = 0; (name = tc_bpf_enumerator(btf, field, i, &value)); i++) {
		if (value == number)
			return tc_datum_name(name);
	}
	return field->is_signed ? tc_datum_int((int64_t)number) : tc_datum_uint(number);
}

static void add_value(struct tc_buf *payload, const struct btf *btf,
		      const struct tc_bpf_field *field, const uint8_t *data)
{
	const char *bytes = (const char *)data + field->offset;

	if (field->kind == TC_BPF_NUMBERS)
		add_numbers(payload, field, data);
	else if (field->kind == TC_BPF_NUMBER)
		tc_stored_add(payload, number_of(btf, field, data));
	else if (field->kind == TC_BPF_TEXT)
		tc_stored_add(payload,
			      tc_datum_bytes(TC_DATUM_TEXT, bytes, strnlen(bytes, field->size)));
	else
		tc_stored_add(payload, tc_datum_bytes(TC_DATUM_BLOB, bytes, field->size));
}

static enum tc_datum_type column_type(const struct tc_bpf_field *field)
{
	if (field->kind == TC_BPF_NUMBER && !field->enumeration)
		return field->is_signed ? TC_DATUM_INT : TC_DATUM_UINT;
	return field->kind == TC_BPF_BYTES ? TC_DATUM_BLOB : TC_DATUM_TEXT;
}

static struct tc_error *begin_table(struct map_table *t)
{
	struct tc_bpf_type key = { t->btf, bpf_map__btf_key_type_id(t->map),
				   bpf_map__key_size(t->map) };
	struct tc_bpf_type value = { t->btf, bpf_map__btf_value_type_id(t->map),
				     bpf_map__value_size(t->map) };
	TC_AUTO_FREE char *name = tc_format("bpf_%s", bpf_map__name(t->map));
	struct tc_column columns[TC_MAX_STORED_COLUMNS];

	TC_TRY_ALLOC(name);
	if (is_per_cpu(bpf_map__type(t->map)))
		TC_TRY(tc_bpf_add_fields(&t->fields, (struct tc_bpf_type){ .size = 4 }, "cpu",
					 false));
	t->first_key = t->fields.count;
	TC_TRY(tc_bpf_add_fields(&t->fields, key, "key", false));
	t->first_value = t->fields.count;
	TC_TRY(tc_bpf_add_fields(&t->fields, value, "value", false));
	if (!t->fields.count || t->fields.count > TC_MAX_STORED_COLUMNS)
		return tc_error_new(TC_ELIMIT, "it has %zu columns, but a table has 1 to %d",
				    t->fields.count, TC_MAX_STORED_COLUMNS);
	for (size_t i = 0; i < t->fields.count; i++)
		columns[i] = (struct tc_column){ .name = t->fields.items[i].name,
						 .type = column_type(&t->fields.items[i]) };
	tc_stored_begin(&t->payload, name, columns, t->fields.count);
	return NULL;
}

static void add_rows(struct map_table *t, const uint8_t *key, const uint8_t *values)
{
	for (uint32_t cpu = 0; cpu < t->nr_values; cpu++) {
		if (t->first_key)
			tc_stored_add(&t->payload, tc_datum_uint(cpu));
		for (size_t i = t->first_key; i < t->fields.count; i++)
			add_value(&t->payload, t->btf, &t->fields.items[i],
				  i < t->first_value ? key : values + cpu * t->value_stride);
	}
}

/* Unlike a walk by keys, batches give no key twice while the programs change the map. */
static struct tc_error *read_map(struct map_table *t)
{
	size_t key_size = bpf_map__key_size(t->map), values_size = t->nr_values * t->value_stride;
	uint32_t most = TC_MIN(TC_MAX(BATCH_BYTES / (key_size + values_size), LEAST_BATCH),
			       bpf_map__max_entries(t->map));
	TC_AUTO_FREE uint8_t *keys = calloc(most, key_size);
	TC_AUTO_FREE uint8_t *values = calloc(most, values_size);
	uint32_t place, *from = NULL;

	TC_TRY_ALLOC(keys && values);
	for (int status = 0; !status; from = &place) {
		uint32_t count = most;

		status = bpf_map_lookup_batch(bpf_map__fd(t->map), from, &place, keys, values,
					      &count, NULL);
		if (status && status != -ENOENT)
			return tc_error_errno(-status, "cannot read it");
		for (size_t i = 0; i < count; i++) {
			add_rows(t, keys + i * key_size, values + i * values_size);
			if (t->payload.len >> 20 >= MAX_TABLE_MIB)
				return tc_error_new(TC_ELIMIT, "it takes more than %d MiB",
						    MAX_TABLE_MIB);
		}
	}
	return tc_buf_error(&t->payload);
}

static struct tc_error *save_map(const struct tc_bpf *bpf, const struct tc_bpf_file *file,
				 const struct bpf_map *map, struct tc_meta *meta)
{
	bool per_cpu = is_per_cpu(bpf_map__type(map));
	size_t size = bpf_map__value_size(map);
	struct map_table t = { bpf_object__btf(file->object), map,
			       .nr_values = per_cpu ? bpf->nr_possible_cpus : 1,
			       .value_stride = per_cpu ? TC_ROUND_UP(size, 8) : size };
	struct tc_error *err = begin_table(&t) ?: read_map(&t);

	err = err ?: tc_meta_add_option(meta, TC_OPTION_TABLE, t.payload.data, t.payload.len);
	tc_bpf_fields_free(&t.fields);
	tc_buf_free(&t.payload);
	return tc_error_wrap(err, "the BPF map %s was not saved", bpf_map__name(map));
}

static struct tc_error *add_variables(const struct tc_bpf_file *file, struct tc_buf *payload)
{
	TC_AUTO_FREE struct tc_bpf_variable *variables = NULL;
	TC_AUTO_BUF section = { 0 };
	size_t count = 0;

	TC_TRY(tc_bpf_list_variables(file, &variables, &count));
	for (size_t i = 0; i < count; i++) {
		const struct tc_bpf_variable *v = &variables[i];
		TC_AUTO_BPF_FIELDS fields = { 0 };

		TC_TRY_ALLOC(tc_buf_reserve(&section, bpf_map__value_size(v->map)));
		if ((!i || v->map != v[-1].map) &&
		    bpf_map_lookup_elem(bpf_map__fd(v->map), &(uint32_t){ 0 }, section.data) < 0)
			return tc_error_errno(errno, "cannot read %s", v->name);
		TC_TRY(tc_error_wrap(tc_bpf_add_fields(&fields, v->type, v->name, true), "%s",
				     v->name));
		for (size_t j = 0; j < fields.count; j++) {
			tc_stored_add(payload, tc_datum_name(tc_base_name(file->path)));
			tc_stored_add(payload, tc_datum_name(fields.items[j].name));
			add_value(payload, v->type.btf, &fields.items[j],
				  (uint8_t *)section.data + v->offset);
		}
		if (payload->len >> 20 >= MAX_TABLE_MIB)
			return tc_error_new(TC_ELIMIT, "they take more than %d MiB", MAX_TABLE_MIB);
	}
	return tc_buf_error(payload);
}

static struct tc_error *save_variables(const struct tc_bpf *bpf, struct tc_meta *meta)
{
	static const struct tc_column columns[] = { TC_TEXT("object"), TC_TEXT("name"),
						    TC_INT("value") };
	TC_AUTO_BUF payload = { 0 };
	size_t empty;

	tc_stored_begin(&payload, "bpf_globals", columns, TC_ARRAY_SIZE(columns));
	empty = payload.len;
	for (size_t i = 0; i < bpf->nr_files; i++)
		TC_TRY(tc_error_wrap(add_variables(&bpf->files[i], &payload),
				     "the BPF variables were not saved"));
	return payload.len > empty ?
		       tc_meta_add_option(meta, TC_OPTION_TABLE, payload.data, payload.len) :
		       NULL;
}

/* A table that cannot be saved is no reason to lose the recording. */
static struct tc_error *tolerate(const struct tc_bpf *bpf, struct tc_error *failure,
				 struct tc_meta *meta)
{
	TC_AUTO(tc_error) *err = failure;

	if (!err)
		return NULL;
	tc_log(bpf->ctx, TC_LOG_WARNING, "%s", err->text);
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, err->text);
}

struct tc_error *tc_bpf_save_tables(const struct tc_bpf *bpf, struct tc_meta *meta)
{
	struct bpf_map *map;

	for (size_t i = 0; i < bpf->nr_files; i++) {
		bpf_object__for_each_map (map, bpf->files[i].object) {
			if (tc_bpf_is_table(bpf_map__type(map)) && !bpf_map__is_internal(map) &&
			    !tc_streq(bpf_map__name(map), TC_BPF_DROPPED_MAP))
				TC_TRY(tolerate(bpf, save_map(bpf, &bpf->files[i], map, meta),
						meta));
		}
	}
	return tolerate(bpf, save_variables(bpf, meta), meta);
}

#endif
