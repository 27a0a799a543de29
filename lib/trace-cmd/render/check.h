/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the event types that `report` can show only as raw fields. */
#pragma once

#include "dat/file.h"
#include "render/plugins.h"

/*
 * Appends "SYSTEM:EVENT: why" for each, not escaped. With `plugins`, which is NULL to load none, an
 * event that one of them prints is sound.
 */
struct tc_error *tc_check_formats(struct tc_file *file, const struct tc_plugin_options *plugins,
				  struct tc_strings *faults);
