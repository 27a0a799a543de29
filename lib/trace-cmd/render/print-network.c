/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Network addresses, as the kernel's printf shows them. */
#include "render/print.h"

/* The same on every architecture. */
enum { KERNEL_AF_INET = 2, KERNEL_AF_INET6 = 10 };
enum { SOCKADDR_IN_USED = 8, SOCKADDR_IN6_SIZE = 28 };

static uint16_t load_be16(const uint8_t *bytes)
{
	return tc_load16(bytes, !TC_HOST_BIG_ENDIAN);
}

static void print_mac(const uint8_t *bytes, const char *extension, struct tc_buf *out)
{
	uint8_t ordered[6];

	for (size_t i = 0; i < sizeof(ordered); i++)
		ordered[i] = bytes[extension[1] == 'R' ? 5 - i : i];
	tc_print_hex_bytes(ordered, sizeof(ordered),
			   *extension == 'm'   ? 0 :
			   extension[1] == 'F' ? '-' :
						 ':',
			   out);
}

static void print_ipv4(const uint8_t *bytes, bool zeros, bool reversed, struct tc_buf *out)
{
	char *to = tc_buf_reserve(out, sizeof("255.255.255.255."));

	if (!to)
		return;
	for (size_t i = 0; i < 4; i++) {
		uint8_t byte = bytes[reversed ? 3 - i : i];

		to = zeros ? tc_put_dec_fixed(to, byte, 3) : tc_put_udec(to, byte);
		*to++ = '.';
	}
	out->len = to - 1 - out->data;
}

static bool is_reversed(const struct tc_print_context *context, const char *flags)
{
	return strchr(flags, 'l') || (strchr(flags, 'h') && !context->big_endian);
}

/* IPv4-mapped and ISATAP addresses. */
static bool ends_in_ipv4(const uint8_t *bytes)
{
	static const uint8_t mapped[12] = { [10] = 0xff, 0xff };

	return memcmp(bytes, mapped, sizeof(mapped)) == 0 ||
	       ((load_be16(bytes + 8) | 0x200) == 0x200 && load_be16(bytes + 10) == 0x5efe);
}

static void print_compressed_ipv6(const uint8_t *bytes, struct tc_buf *out)
{
	size_t nr_words = ends_in_ipv4(bytes) ? 6 : 8, gap = nr_words, gap_length = 1, run = 0;
	const char *colon = "";

	for (size_t i = 0; i < nr_words; i++) {
		run = load_be16(bytes + 2 * i) ? 0 : run + 1;
		if (run > gap_length) {
			gap = i + 1 - run;
			gap_length = run;
		}
	}
	for (size_t i = 0; i < nr_words; i += i == gap ? gap_length : 1) {
		tc_buf_puts(out, i == gap ? "::" : colon);
		if (i != gap)
			tc_print_hex(load_be16(bytes + 2 * i), 0, out);
		colon = i == gap ? "" : ":";
	}
	if (nr_words == 6) {
		tc_buf_puts(out, colon);
		print_ipv4(bytes + 12, false, false, out);
	}
}

static void print_ipv6(const uint8_t *bytes, const char *extension, struct tc_buf *out)
{
	if (*extension == 'I' && strchr(extension, 'c')) {
		print_compressed_ipv6(bytes, out);
		return;
	}
	for (size_t i = 0; i < 16; i += 2) {
		tc_buf_puts(out, i && *extension == 'I' ? ":" : "");
		tc_print_hex(load_be16(bytes + i), 4, out);
	}
}

static void print_after(char mark, uint32_t number, struct tc_buf *out)
{
	tc_buf_putc(out, mark);
	tc_buf_udec(out, number);
}

static bool print_socket_address(const struct tc_print_context *context, const char *extension,
				 struct tc_blob address, struct tc_buf *out)
{
	const uint8_t *bytes = address.data;
	uint16_t family = address.size >= 2 ? tc_load16(bytes, context->swap) : 0;
	bool is_ipv6 = family == KERNEL_AF_INET6, brackets = strpbrk(extension, "pfs");

	if (family != KERNEL_AF_INET && !is_ipv6) {
		tc_buf_puts(out, "(einval)");
		return true;
	}
	if (address.size < (is_ipv6 ? SOCKADDR_IN6_SIZE : SOCKADDR_IN_USED))
		return false;
	if (is_ipv6) {
		tc_buf_puts(out, brackets ? "[" : "");
		print_ipv6(bytes + 8, extension, out);
		tc_buf_puts(out, brackets ? "]" : "");
	} else {
		print_ipv4(bytes + 4, *extension == 'i', is_reversed(context, extension), out);
	}
	if (strchr(extension, 'p'))
		print_after(':', load_be16(bytes + 2), out);
	if (is_ipv6 && strchr(extension, 'f'))
		print_after('/', tc_load32(bytes + 4, !TC_HOST_BIG_ENDIAN) & 0x0fffffff, out);
	if (is_ipv6 && strchr(extension, 's'))
		print_after('%', tc_load32(bytes + 24, context->swap), out);
	return true;
}

bool tc_print_network_address(const struct tc_print_context *context, const char *extension,
			      struct tc_blob bytes, struct tc_buf *out)
{
	bool is_mac = tc_is_one_of(*extension, "Mm");

	if (!is_mac && extension[1] == 'S')
		return print_socket_address(context, extension, bytes, out);
	if (bytes.size < (is_mac ? 6 : extension[1] == '4' ? 4 : 16))
		return false;
	if (is_mac)
		print_mac(bytes.data, extension, out);
	else if (extension[1] == '4')
		print_ipv4(bytes.data, *extension == 'i', is_reversed(context, extension), out);
	else
		print_ipv6(bytes.data, extension, out);
	return true;
}
