// A server of map tiles, on libpng.
#include "../causes.h"

#include <png.h>

enum {
	SIDE = 64,
	BUCKETS = 128
};

struct tile {
	int key;
	png_bytep pixels;
	struct tile *next;
};

struct tile_server {
	unsigned char source[SIDE * SIDE * 5];
	png_alloc_size_t source_size;
	struct tile *decoded[BUCKETS];
} g_tiles;

static void cache_tile(int number)
{
	png_image image = {.version = PNG_IMAGE_VERSION};
	require(png_image_begin_read_from_memory(&image, g_tiles.source, g_tiles.source_size));
	struct tile *tile = malloc(sizeof(*tile));
	require(tile != NULL);
	struct tile **bucket = &g_tiles.decoded[number % BUCKETS];
	*tile = (struct tile){number, malloc(PNG_IMAGE_SIZE(image)), *bucket};
	*bucket = tile;
	require(png_image_finish_read(&image, NULL, tile->pixels, 0, NULL));
}

// Only the size is wanted, and there is no png_image_free.
static void measure_tile(int number)
{
	(void)number;
	png_image image = {.version = PNG_IMAGE_VERSION};
	require(png_image_begin_read_from_memory(&image, g_tiles.source, g_tiles.source_size));
	require(image.width == SIDE);
}

int main(void)
{
	unsigned char pixels[SIDE * SIDE * 4];
	for (size_t i = 0; i < sizeof(pixels); i++)
		pixels[i] = i * 7 % 251;
	png_image image = {
	    .version = PNG_IMAGE_VERSION, .width = SIDE, .height = SIDE, .format = PNG_FORMAT_RGBA};
	g_tiles.source_size = sizeof(g_tiles.source);
	require(png_image_write_to_memory(&image, g_tiles.source, &g_tiles.source_size, 0, pixels, 0,
	                                  NULL));
	static const struct cause causes[] = {
	    {"tile-cache", 600, cache_tile}, {"readers", 5000, measure_tile}, {0}};
	return grow_on_request(causes);
}
