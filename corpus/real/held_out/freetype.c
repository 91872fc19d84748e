// A renderer of labels, on FreeType.
#include "../causes.h"

#include <ft2build.h>
#include FT_FREETYPE_H
#include FT_GLYPH_H
#include FT_SIZES_H

#define FONT "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"

struct renderer {
	FT_Library library;
	FT_Face body;
	FT_Face heading;
	FT_Glyph *glyphs;
	size_t glyph_count;
} g_renderer;

static FT_Glyph load_glyph(int number, FT_Int32 flags)
{
	FT_Glyph glyph;
	require(!FT_Load_Char(g_renderer.body, 'A' + number % 26, flags | FT_LOAD_NO_HINTING));
	require(!FT_Get_Glyph(g_renderer.body->glyph, &glyph));
	return glyph;
}

// The key has a position in it, so no glyph is ever found again.
static void cache_glyph(int number)
{
	FT_Glyph *larger = reallocarray(g_renderer.glyphs, g_renderer.glyph_count + 1, sizeof(*larger));
	require(larger != NULL);
	g_renderer.glyphs = larger;
	larger[g_renderer.glyph_count++] = load_glyph(number, FT_LOAD_RENDER);
}

// There is no FT_Done_Glyph.
static void measure_glyph(int number)
{
	FT_BBox box;
	FT_Glyph_Get_CBox(load_glyph(number, FT_LOAD_DEFAULT), FT_GLYPH_BBOX_PIXELS, &box);
}

// The face keeps each size until FT_Done_Size.
static void zoom_heading(int number)
{
	FT_Size size;
	require(!FT_New_Size(g_renderer.heading, &size) && !FT_Activate_Size(size));
	require(!FT_Set_Pixel_Sizes(g_renderer.heading, 0, 12 + number % 60));
}

int main(void)
{
	require(!FT_Init_FreeType(&g_renderer.library));
	require(!FT_New_Face(g_renderer.library, FONT, 0, &g_renderer.body));
	require(!FT_New_Face(g_renderer.library, FONT, 0, &g_renderer.heading));
	require(!FT_Set_Pixel_Sizes(g_renderer.body, 0, 48));
	static const struct cause causes[] = {{"glyph-cache", 8000, cache_glyph},
	                                      {"glyphs", 18000, measure_glyph},
	                                      {"sizes", 20000, zoom_heading},
	                                      {0}};
	return grow_on_request(causes);
}
