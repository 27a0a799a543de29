/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text from a trace stays text: each of these appends `size` untrusted bytes for one reader. */
#pragma once

#include "base/buf.h"

/* The length of the valid UTF-8 character that starts `text`, or 0. */
size_t tc_utf8_length(const char *text, size_t size);

/* Controls (C0, DEL and C1) and invalid UTF-8 become \xNN. Tabs stay; with `lines`, so do newlines.
 */
void tc_escape_terminal(struct tc_buf *out, const char *text, size_t size, bool lines);
/* Valid UTF-8: each invalid byte becomes U+FFFD. */
void tc_escape_utf8(struct tc_buf *out, const char *text, size_t size);
/* A JSON string with its quotes, in valid UTF-8. */
void tc_escape_json(struct tc_buf *out, const char *text, size_t size);
/* One CSV cell, quoted if need be. A ' goes before text that a spreadsheet would run as a formula.
 */
void tc_escape_csv(struct tc_buf *out, const char *text, size_t size);
/* XML or HTML content, or the inside of a quoted attribute. */
void tc_escape_xml(struct tc_buf *out, const char *text, size_t size);
/* The inside of a quoted string in the kernel's printk_formats file. */
void tc_escape_printk(struct tc_buf *out, const char *text);
/* A space, and one word of a shell command, quoted if need be. */
void tc_escape_shell_word(struct tc_buf *out, const char *word);
