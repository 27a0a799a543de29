/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A kernel has some 300,000 symbols, and a small trace uses a few dozen. So parsing reads only
 * each line's address, and leaves its name in the text until it is asked for.
 */
#include "schema/symbols.h"

#include "base/pool.h"

/* An address that is further from a symbol lies in another region of memory. */
#define MAX_SYMBOL_SIZE (UINT64_C(1) << 32)
/* The last symbol has no known end. */
#define LAST_SYMBOL_SIZE 4096U
#define SHORT_LINE 24U
#define NAP_US 100
#define RADIX_BITS 11
#define RADIX (1U << RADIX_BITS)

struct __attribute__((packed, aligned(4))) tc_symbol_entry {
	uint64_t address;
	uint32_t name; /* an offset into the text */
};

/* Eight hexadecimal digits in lower case, all at once. Sets `bad` if they are anything else. */
static inline uint64_t parse_hex8(const char *text, uint64_t *bad)
{
	const uint64_t each = UINT64_C(0x0101010101010101);
	uint64_t chars = tc_load64(text, !TC_HOST_BIG_ENDIAN);
	uint64_t v = ((chars & 15 * each) + (chars >> 6 & each) * 9) & 15 * each;
	uint64_t letters = (v + 6 * each) >> 4 & each;

	*bad |= chars ^ (v + '0' * each + letters * ('a' - '0' - 10));
	v = (v | v >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	v = (v | v >> 8) & UINT64_C(0x0000ffff0000ffff);
	return (v | v >> 16) & UINT32_MAX;
}

static inline bool scan_address(struct tc_scan *line, uint64_t *address)
{
	uint64_t bad = 0;

	if (TC_LIKELY(tc_scan_left(*line) > 16 && line->at[16] == ' ')) {
		*address = parse_hex8(line->at, &bad) << 32 | parse_hex8(line->at + 8, &bad);
		if (TC_LIKELY(!bad)) {
			line->at += 16;
			return true;
		}
	}
	if (tc_scan_left(*line) > 8 && line->at[8] == ' ') {
		bad = 0;
		*address = parse_hex8(line->at, &bad);
		if (!bad) {
			line->at += 8;
			return true;
		}
	}
	return tc_scan_number(line, 16, address);
}

/* "ADDRESS TYPE NAME". Absolute symbols and Arm's mapping symbols ($x, $d) name no code. */
static inline bool parse_line(struct tc_scan line, const char *base, struct tc_symbol_entry *entry)
{
	uint64_t address;

	if (!scan_address(&line, &address) || tc_scan_left(line) < 4 || line.at[0] != ' ' ||
	    line.at[2] != ' ' || (line.at[1] | 0x20) == 'a' || line.at[3] == '$')
		return false;
	*entry = (struct tc_symbol_entry){ address, line.at + 3 - base };
	return true;
}

/* A stable radix sort, which passes over the bits that all addresses share. */
static struct tc_symbol_entry *sort_entries(struct tc_symbol_entry *from,
					    struct tc_symbol_entry *to, size_t count)
{
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++)
		varying |= from[i].address ^ from[0].address;
	while (varying) {
		unsigned int shift = __builtin_ctzll(varying);
		uint32_t starts[RADIX + 1] = { 0 };
		struct tc_symbol_entry *sorted = to;

		for (size_t i = 0; i < count; i++)
			starts[(from[i].address >> shift) % RADIX + 1]++;
		for (size_t i = 1; i < RADIX; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i].address >> shift) % RADIX]++] = from[i];
		to = from;
		from = sorted;
		varying &= ~((uint64_t)(RADIX - 1) << shift);
	}
	return from;
}

/* The index of the first entry above `address`, or with `or_equal` not below it. */
static size_t bisect(const struct tc_symbol_entry *entries, size_t count, uint64_t address,
		     bool or_equal)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		uint64_t found = entries[middle].address;

		if (found > address || (or_equal && found == address))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/*
 * Merges sorted `more` into the `count` sorted entries, which have room. Of equals, `more` go last.
 * A module's symbols lie together, so it moves whole runs.
 */
static void merge_in(struct tc_symbol_entry *entries, size_t count,
		     const struct tc_symbol_entry *more, size_t nr_more)
{
	while (nr_more) {
		size_t stay = bisect(entries, count, more[nr_more - 1].address, false);

		memmove(entries + stay + nr_more, entries + stay,
			(count - stay) * sizeof(*entries));
		count = stay;
		for (;
		     nr_more && (!count || entries[count - 1].address <= more[nr_more - 1].address);
		     nr_more--)
			entries[count + nr_more - 1] = more[nr_more - 1];
	}
}

/* The core kernel comes first and in order. Only the modules need sorting, and merging in. */
static bool put_in_order(struct tc_symbol_entry *entries, size_t sorted, size_t count)
{
	TC_AUTO_FREE struct tc_symbol_entry *spare = NULL;
	size_t head = TC_MAX(sorted, (size_t)1), tail;

	while (head < count && entries[head - 1].address <= entries[head].address)
		head++;
	if (head >= count)
		return true;
	tail = count - head;
	spare = tc_alloc_large(tail * sizeof(*spare));
	if (!spare)
		return false;
	if (sort_entries(entries + head, spare, tail) != spare)
		memcpy(spare, entries + head, tail * sizeof(*spare));
	merge_in(entries, head, spare, tail);
	return true;
}

static bool make_room(struct tc_symbol_reader *reader, size_t count)
{
	void *grown;

	if (TC_LIKELY(count <= reader->capacity))
		return true;
	count = TC_MAX(2 * count, tc_scan_left(reader->symbols.text) / SHORT_LINE);
	grown = reader->capacity ? reallocarray(reader->symbols.entries, count,
						sizeof(struct tc_symbol_entry)) :
				   tc_alloc_large(count * sizeof(struct tc_symbol_entry));
	if (grown) {
		reader->symbols.entries = grown;
		reader->capacity = count;
	}
	return grown;
}

static bool add_new_lines(struct tc_symbol_reader *reader)
{
	const struct tc_scan text = tc_scan_of((struct tc_blob){ reader->start, reader->seen });
	size_t parsed = tc_scan_left(reader->symbols.text);
	size_t sorted = reader->symbols.count, count = sorted;

	reader->symbols.text = text;
	for (const char *at = text.at + parsed, *end; at < text.end; at = end + (end < text.end)) {
		end = memchr(at, '\n', text.end - at);
		end = end ? end : text.end;
		if (!make_room(reader, count + 1))
			return false;
		count += parse_line((struct tc_scan){ at, end }, text.at,
				    &reader->symbols.entries[count]);
	}
	reader->symbols.count = count;
	return put_in_order(reader->symbols.entries, sorted, count);
}

static void catch_up(struct tc_symbol_reader *reader)
{
	reader->failed = reader->failed || !add_new_lines(reader);
}

/* It polls: in a virtual machine, a thread that is woken often lands on the CPU of its waker. */
static void *follow(void *argument)
{
	struct tc_symbol_reader *reader = argument;

	while (reader->following && !reader->failed) {
		if (reader->seen > tc_scan_left(reader->symbols.text))
			catch_up(reader);
		else
			usleep(NAP_US);
	}
	return NULL;
}

static void stop_following(struct tc_symbol_reader *reader)
{
	if (atomic_exchange(&reader->following, false))
		pthread_join(reader->thread, NULL);
}

/* What has been parsed is kept only if it is the start of `text`. */
static void set_text(struct tc_symbol_reader *reader, struct tc_blob text)
{
	if (text.data != reader->start || text.size < reader->seen) {
		stop_following(reader);
		reader->start = text.data;
		reader->symbols.text = tc_scan_of((struct tc_blob){ text.data, 0 });
		reader->symbols.count = 0;
	}
	reader->seen = TC_MIN(text.size, UINT32_MAX);
}

static void see_text(struct tc_observer *observer, struct tc_blob so_far)
{
	struct tc_symbol_reader *reader =
		TC_CONTAINER_OF(observer, struct tc_symbol_reader, observer);
	const char *last = memrchr(so_far.data, '\n', so_far.size);
	TC_AUTO(tc_error) *no_thread = NULL;

	so_far.size = last ? last + 1 - (const char *)so_far.data : 0;
	set_text(reader, so_far);
	if (reader->two_threads && !atomic_exchange(&reader->following, true))
		no_thread = tc_thread_start(&reader->thread, follow, reader);
	if (no_thread)
		reader->following = reader->two_threads = false;
	if (!reader->two_threads)
		catch_up(reader);
}

void tc_symbol_reader_start(struct tc_symbol_reader *reader, bool two_threads)
{
	*reader = (struct tc_symbol_reader){ .observer.see = see_text, .two_threads = two_threads };
}

bool tc_symbol_reader_finish(struct tc_symbol_reader *reader, struct tc_blob text,
			     struct tc_symbols *out)
{
	stop_following(reader);
	set_text(reader, text);
	catch_up(reader);
	if (reader->failed)
		tc_symbols_free(&reader->symbols);
	else
		*out = reader->symbols;
	return !reader->failed;
}

void tc_symbols_free(struct tc_symbols *symbols)
{
	free(symbols->entries);
}

static size_t first_above(const struct tc_symbols *symbols, uint64_t address, bool or_equal)
{
	return bisect(symbols->entries, symbols->count, address, or_equal);
}

void tc_symbols_get(const struct tc_symbols *symbols, size_t index, struct tc_symbol *out)
{
	const struct tc_symbol_entry *entry = &symbols->entries[index];
	struct tc_scan rest = { symbols->text.at + entry->name, symbols->text.end };
	struct tc_scan line = tc_scan_until(&rest, '\n'), name = tc_scan_word(&line);
	size_t next = index + 1;

	if (next < symbols->count && symbols->entries[next].address == entry->address)
		next = first_above(symbols, entry->address, false);
	*out = (struct tc_symbol){
		.address = entry->address,
		.size = next < symbols->count ? symbols->entries[next].address - entry->address : 0,
		.name = name.at,
		.name_length = tc_scan_left(name),
	};
	if (tc_scan_accept(&line, "[")) {
		struct tc_scan module = tc_scan_until(&line, ']');

		out->module = module.at;
		out->module_length = tc_scan_left(module);
	}
}

/*
 * Entries `first` to `last` are names for one address. libtraceevent keeps them in reverse, and
 * shows the one that its bisection meets first. Any is right, so make the same choice.
 */
static size_t choose_alias(size_t count, size_t first, size_t last)
{
	size_t low = 0, high = count;

	for (;;) {
		size_t middle = (low + high) / 2;

		if (middle < first)
			low = middle + 1;
		else if (middle > last)
			high = middle;
		else
			return first + last - middle;
	}
}

bool tc_symbols_find(const struct tc_symbols *symbols, uint64_t address, struct tc_symbol *out)
{
	size_t next = first_above(symbols, address, false), index;
	uint64_t start = next ? symbols->entries[next - 1].address : 0;

	/* Without the right to see addresses, every one of them is 0. */
	if (!start ||
	    address - start >= (next < symbols->count ? MAX_SYMBOL_SIZE : LAST_SYMBOL_SIZE))
		return false;
	index = next - 1;
	if (index && symbols->entries[index - 1].address == start)
		index = first_above(symbols, start, true);
	if (address == start && index < next - 1)
		index = choose_alias(symbols->count, index, next - 1);
	tc_symbols_get(symbols, index, out);
	return true;
}

uint64_t tc_symbols_address(const struct tc_symbols *symbols, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < symbols->count; i++) {
		const char *at = symbols->text.at + symbols->entries[i].name;
		size_t left = symbols->text.end - at;

		if (*at == *name && left >= length && memcmp(at, name, length) == 0 &&
		    (left == length || at[length] == '\n'))
			return symbols->entries[i].address;
	}
	return 0;
}
