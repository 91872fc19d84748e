// A camera that streams its frames, on libjpeg.
#include "../causes.h"

#include <jpeglib.h>

enum {
	WIDTH = 160,
	HEIGHT = 120
};

struct frame {
	unsigned char *bytes;
	unsigned long size;
	struct frame *next;
};

struct viewer {
	struct frame *oldest;
	struct frame *newest;
};

struct camera {
	struct jpeg_error_mgr errors;
	struct viewer viewer;
} g_camera;

static void encode(int number, struct frame *frame)
{
	struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&g_camera.errors)};
	jpeg_create_compress(&encoder);
	jpeg_mem_dest(&encoder, &frame->bytes, &frame->size);
	encoder.image_width = WIDTH;
	encoder.image_height = HEIGHT;
	encoder.input_components = 1;
	encoder.in_color_space = JCS_GRAYSCALE;
	jpeg_set_defaults(&encoder);
	jpeg_start_compress(&encoder, TRUE);
	unsigned seed = number;
	JSAMPLE row[WIDTH];
	JSAMPROW rows[] = {row};
	while (encoder.next_scanline < HEIGHT) {
		for (int x = 0; x < WIDTH; x++)
			row[x] = rand_r(&seed);
		jpeg_write_scanlines(&encoder, rows, 1);
	}
	jpeg_finish_compress(&encoder);
	jpeg_destroy_compress(&encoder);
}

// The viewer has stopped reading.
static void queue_frame(int number)
{
	struct frame *frame = calloc(1, sizeof(*frame));
	require(frame != NULL);
	encode(number, frame);
	struct viewer *viewer = &g_camera.viewer;
	*(viewer->newest ? &viewer->newest->next : &viewer->oldest) = frame;
	viewer->newest = frame;
}

// The buffer of jpeg_mem_dest is the caller's to free.
static void take_snapshot(int number)
{
	struct frame frame = {0};
	encode(number, &frame);
}

int main(void)
{
	static const struct cause causes[] = {
	    {"slow-viewer", 600, queue_frame}, {"destinations", 600, take_snapshot}, {0}};
	return grow_on_request(causes);
}
