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
