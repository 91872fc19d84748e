// A recorder of sound on GStreamer's core, with no plug-ins.
#include "../causes.h"

#include <gst/base/gstadapter.h>
#include <gst/gst.h>

enum {
	PACKET_BYTES = 960
};

struct recorder {
	GstElement *pipeline;
	GstAdapter *unencoded;
	GstCaps *format;
} g_recorder;

static GstBuffer *capture(int number)
{
	GstBuffer *buffer = gst_buffer_new_allocate(NULL, PACKET_BYTES, NULL);
	gst_buffer_memset(buffer, 0, number % 256, PACKET_BYTES);
	GST_BUFFER_PTS(buffer) = 10 * GST_MSECOND * number;
	return buffer;
}

// Nothing watches the pipeline's bus.
static void report_level(int number)
{
	GstStructure *level =
	    gst_structure_new("level", "packet", G_TYPE_INT, number, "peak", G_TYPE_DOUBLE, -6.5, NULL);
	GstMessage *message = gst_message_new_element(GST_OBJECT(g_recorder.pipeline), level);
	require(gst_element_post_message(g_recorder.pipeline, message));
}

static void queue_for_encoder(int number)
{
	gst_adapter_push(g_recorder.unencoded, capture(number));
}

static void inspect_sample(int number)
{
	GstBuffer *buffer = capture(number);
	GstSample *sample = gst_sample_new(buffer, g_recorder.format, NULL, NULL);
	gst_buffer_unref(buffer);
	require(gst_buffer_get_size(gst_sample_get_buffer(sample)) == PACKET_BYTES);
}

int main(void)
{
	require(g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE));
	gst_init(NULL, NULL);
	g_recorder = (struct recorder){gst_pipeline_new("recorder"), gst_adapter_new(),
	                               gst_caps_from_string("audio/x-raw, rate=48000, channels=1")};
	static const struct cause causes[] = {{"bus", 20000, report_level},
	                                      {"adapter", 5000, queue_for_encoder},
	                                      {"samples", 5000, inspect_sample},
	                                      {0}};
	return grow_on_request(causes);
}
