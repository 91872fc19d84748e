// The files of page/, which embed.cmake compiles in.
#pragma once

#include <stdint.h>

struct ch_asset {
	const char *text;
	uint8_t sha256[32];
};

extern const struct ch_asset ch_asset_html, ch_asset_style, ch_asset_script;
