// A dashboard that draws charts, on cairo.
#include "../causes.h"

#include <cairo/cairo.h>

struct dashboard {
	cairo_surface_t *recording;
	cairo_t *canvas;
} g_dashboard;

// A recording surface keeps what later drawing covers.
static void draw_sample(int number)
{
	cairo_t *context = cairo_create(g_dashboard.recording);
	cairo_move_to(context, number % 600, 0);
	cairo_line_to(context, number % 600, number % 400 + 1);
	cairo_stroke(context);
	require(cairo_status(context) == CAIRO_STATUS_SUCCESS);
	cairo_destroy(context);
}

// There is no cairo_restore.
static void draw_frame(int number)
{
	cairo_save(g_dashboard.canvas);
	cairo_set_line_width(g_dashboard.canvas, 1 + number % 3);
	require(cairo_status(g_dashboard.canvas) == CAIRO_STATUS_SUCCESS);
}

// The context is not destroyed, and it has a reference to the surface.
static void draw_icon(int number)
{
	cairo_surface_t *icon = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, 48, 48);
	cairo_t *context = cairo_create(icon);
	cairo_set_source_rgb(context, number % 10 / 10.0, 0.4, 0.8);
	cairo_paint(context);
	cairo_surface_destroy(icon);
}

int main(void)
{
	g_dashboard.recording = cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, NULL);
	cairo_surface_t *window = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 320, 200);
	g_dashboard.canvas = cairo_create(window);
	cairo_surface_destroy(window);
	static const struct cause causes[] = {{"recording", 9000, draw_sample},
	                                      {"saved-states", 20000, draw_frame},
	                                      {"contexts", 800, draw_icon},
	                                      {0}};
	return grow_on_request(causes);
}
