/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "codec/codec.h"

#include "support/check.h"
#include "support/random.h"

Test(codec, no_changed_bit_gives_other_bytes)
{
	char text[600], back[sizeof(text) + 1];
	struct random r = { 1 };

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)('a' + random_below(&r, 5));
	for (enum tc_codec codec = TC_CODEC_ZSTD; codec <= TC_CODEC_ZLIB; codec++) {
		TC_AUTO(tc_coder) *coder = NULL;
		TC_AUTO_BUF frame = { 0 };

		assert_ok(tc_coder_new(codec, &coder));
		assert_ok(tc_coder_compress(coder, text, sizeof(text), &frame));
		for (size_t bit = 0; bit < 8 * frame.len; bit++) {
			TC_AUTO(tc_error) *err = NULL;

			frame.data[bit / 8] ^= (char)(1 << bit % 8);
			err = tc_coder_decompress(coder, frame.data, frame.len, back, sizeof(text));
			cr_assert(err ? err->code == TC_ECORRUPT :
					memcmp(back, text, sizeof(text)) == 0);
			frame.data[bit / 8] ^= (char)(1 << bit % 8);
		}
		assert_ok(tc_coder_decompress(coder, frame.data, frame.len, back, sizeof(text)));
		assert_fails(tc_coder_decompress(coder, frame.data, frame.len, back, sizeof(back)),
			     TC_ECORRUPT, "instead of");
	}
}

struct witness {
	struct tc_observer observer;
	const char *truth;
	size_t steps, size, wrong_steps;
};

static void see(struct tc_observer *observer, struct tc_blob so_far)
{
	struct witness *w = TC_CONTAINER_OF(observer, struct witness, observer);

	w->steps += so_far.size > w->size;
	w->size = so_far.size;
	w->wrong_steps += memcmp(so_far.data, w->truth, so_far.size) != 0;
}

Test(codec, a_large_frame_is_shown_in_steps_and_taken_back_if_it_is_damaged)
{
	const size_t size = 2 << 20;
	TC_AUTO_FREE char *text = malloc(size);
	TC_AUTO_FREE char *back = malloc(size);
	struct witness w = { .observer.see = see, .truth = text };
	TC_AUTO(tc_coder) *coder = NULL;
	TC_AUTO_BUF frame = { 0 };
	struct random r = { 1 };
	struct tc_blob stored;

	for (size_t i = 0; i < size; i++)
		text[i] = (char)('a' + random_below(&r, 5));
	assert_ok(tc_coder_new(TC_CODEC_ZSTD, &coder));
	assert_ok(tc_coder_compress(coder, text, size, &frame));
	stored = (struct tc_blob){ frame.data, frame.len };
	assert_ok(tc_coder_decompress_shown(coder, stored, back, size, &w.observer));
	cr_assert(w.steps > 8 && w.size == size && !w.wrong_steps);

	frame.data[frame.len - 1] ^= 1;
	assert_fails(tc_coder_decompress_shown(coder, stored, back, size, &w.observer), TC_ECORRUPT,
		     "checksum");
	cr_assert_eq(w.size, 0);
}
