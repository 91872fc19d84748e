// A media pipeline: chains of filters with private state pass reference-counted frames along.
#include "../../truth.h"

enum {
	STREAMS = 40,
	DEPTH = 8,
	WINDOW = 4,
	PLANES = 3,
	SPARES = 64
};

struct buffer {
	int references;
	size_t size;
	uint8_t *data;
};
struct buffer_ref {
	struct buffer *buffer;
	uint8_t *start;
	size_t size;
};
struct tag {
	char *key, *value;
};
struct dictionary {
	int count;
	struct tag *tags;
};
struct frame {
	int references;
	int64_t pts;
	uint8_t *pixels[PLANES];
	struct buffer_ref *planes[PLANES];
	struct dictionary *metadata;
};
struct fifo {
	struct frame **slots;
	unsigned head, count;
};
struct filter;
struct filter_ops {
	const char *name;
	void (*process)(struct filter *, struct frame *);
};
struct filter {
	const struct filter_ops *ops;
	char *label;
	struct filter *next;
	struct fifo input;
};
struct scaler {
	struct filter base;
	int width, height;
	int16_t *taps;
};
struct denoiser {
	struct filter base;
	unsigned seen;
	struct frame *window[WINDOW];
	float *weights;
};
struct encoder {
	struct filter base;
	void *codec;
};
struct rate_control {
	double quality;
	uint64_t frames;
	uint32_t *sizes;
};
struct stream {
	char *url;
	struct filter *filters;
	int64_t clock;
};

static struct stream *g_streams;
static struct {
	struct buffer *spare[SPARES];
	int count;
} g_pool;
static uint64_t g_seed = 23;

static unsigned roll(unsigned limit)
{
	return truth_random(&g_seed, limit);
}

static struct buffer_ref *plane_new(void)
{
	struct buffer *buffer;
	if (g_pool.count) {
		buffer = g_pool.spare[--g_pool.count];
		g_pool.spare[g_pool.count] = NULL;
	} else {
		buffer = truth_malloc(sizeof(*buffer), NULL, NULL);
		buffer->size = 512;
		buffer->data = truth_malloc(buffer->size, NULL, NULL);
	}
	truth_label(buffer, "buffer", "g_streams > buffer");
	truth_label(buffer->data, "uint8_t[]",
	            "g_streams > data | g_streams > start | g_streams > pixels");
	buffer->references = 1;
	memset(buffer->data, (int)roll(256), buffer->size);
	struct buffer_ref *ref = truth_malloc(sizeof(*ref), "buffer_ref", "g_streams > planes");
	*ref = (struct buffer_ref){buffer, buffer->data, buffer->size};
	return ref;
}

static void plane_unref(struct buffer_ref *ref)
{
	struct buffer *buffer = ref->buffer;
	truth_free(ref);
	if (--buffer->references)
		return;
	if (g_pool.count == SPARES) {
		truth_free(buffer->data);
		truth_free(buffer);
		return;
	}
	g_pool.spare[g_pool.count++] = buffer;
	truth_label(buffer, "buffer", "g_pool.spare");
	truth_label(buffer->data, "uint8_t[]", "g_pool > data");
}

static struct frame *frame_new(int64_t pts)
{
	struct frame *frame = truth_calloc(1, sizeof(*frame), "frame", "g_streams > base.input.slots");
	frame->references = 1;
	frame->pts = pts;
	for (int i = 0; i < PLANES; i++) {
		frame->planes[i] = plane_new();
		frame->pixels[i] = frame->planes[i]->start + 32;
	}
	if (roll(3))
		return frame;
	struct dictionary *metadata =
	    truth_malloc(sizeof(*metadata), "dictionary", "g_streams > metadata");
	metadata->count = 2 + roll(2);
	metadata->tags =
	    truth_malloc(metadata->count * sizeof(struct tag), "tag[]", "g_streams > tags");
	for (int i = 0; i < metadata->count; i++)
		metadata->tags[i] = (struct tag){truth_strdup("timecode", "g_streams > key"),
		                                 truth_strdup("00:01:02:03", "g_streams > value")};
	frame->metadata = metadata;
	return frame;
}

static void frame_unref(struct frame *frame)
{
	if (!frame || --frame->references)
		return;
	for (int i = 0; i < PLANES; i++)
		plane_unref(frame->planes[i]);
	if (frame->metadata) {
		for (int i = 0; i < frame->metadata->count; i++) {
			truth_free(frame->metadata->tags[i].key);
			truth_free(frame->metadata->tags[i].value);
		}
		truth_free(frame->metadata->tags);
		truth_free(frame->metadata);
	}
	truth_free(frame);
}

// A full queue drops the frame. Slots that were read keep their old pointers.
static void push(struct filter *filter, struct frame *frame)
{
	struct fifo *fifo = &filter->input;
	if (fifo->count == DEPTH)
		frame_unref(frame);
	else
		fifo->slots[(fifo->head + fifo->count++) % DEPTH] = frame;
}

static void scale(struct filter *filter, struct frame *frame)
{
	push(filter->next, frame_new(frame->pts));
	frame_unref(frame);
}

static void denoise(struct filter *filter, struct frame *frame)
{
	struct denoiser *denoiser = (struct denoiser *)filter;
	struct frame **slot = &denoiser->window[denoiser->seen++ % WINDOW];
	if (*slot)
		truth_label(*slot, "frame", "g_streams > base.input.slots");
	frame_unref(*slot);
	*slot = frame;
	frame->references++;
	truth_label(frame, "frame",
	            filter->next->input.count == DEPTH
	                ? "g_streams > window"
	                : "g_streams > window | g_streams > base.input.slots");
	push(filter->next, frame);
}

static void encode(struct filter *filter, struct frame *frame)
{
	struct rate_control *rate = ((struct encoder *)filter)->codec;
	rate->sizes[rate->frames++ % 16] = frame->pixels[0][0] * 100u;
	if (frame->references > 1)
		truth_label(frame, "frame", "g_streams > window");
	frame_unref(frame);
}

static const struct filter_ops scaler_ops = {"scale", scale};
static const struct filter_ops denoiser_ops = {"denoise", denoise};
static const struct filter_ops encoder_ops = {"encode", encode};

static void *filter_prepend(struct stream *stream, const struct filter_ops *ops, size_t size,
                            const char *type)
{
	struct filter *filter = truth_calloc(1, size, type, "g_streams > filters");
	filter->ops = ops;
	filter->label = truth_strdup(ops->name, "g_streams > base.label");
	filter->input.slots =
	    truth_calloc(DEPTH, sizeof(struct frame *), "frame *[]", "g_streams > base.input.slots");
	filter->next = stream->filters;
	return stream->filters = filter;
}

static void stream_open(struct stream *stream)
{
	stream->url = truth_strdup("file:camera.ts", "g_streams > url");
	struct encoder *encoder = filter_prepend(stream, &encoder_ops, sizeof(*encoder), "encoder");
	struct rate_control *rate = truth_calloc(1, sizeof(*rate), "rate_control", "g_streams > codec");
	rate->sizes = truth_calloc(16, sizeof(uint32_t), "uint32_t[]", "g_streams > sizes");
	encoder->codec = rate;
	struct denoiser *denoiser =
	    filter_prepend(stream, &denoiser_ops, sizeof(*denoiser), "denoiser");
	denoiser->weights = truth_calloc(25, sizeof(float), "float[]", "g_streams > weights");
	struct scaler *scaler = filter_prepend(stream, &scaler_ops, sizeof(*scaler), "scaler");
	scaler->width = 1280;
	scaler->height = 720;
	scaler->taps = truth_calloc(64, sizeof(int16_t), "int16_t[]", "g_streams > taps");
}

int main(void)
{
	g_streams = truth_calloc(STREAMS, sizeof(*g_streams), "stream[]", "g_streams");
	for (int i = 0; i < STREAMS; i++)
		stream_open(&g_streams[i]);
	for (int step = 0; step < 2500; step++) {
		struct stream *stream = &g_streams[roll(STREAMS)];
		push(stream->filters, frame_new(stream->clock++));
		for (struct filter *filter = stream->filters; filter; filter = filter->next) {
			struct fifo *fifo = &filter->input;
			for (unsigned n = roll(3); n && fifo->count; n--) {
				struct frame *frame = fifo->slots[fifo->head];
				fifo->head = (fifo->head + 1) % DEPTH;
				fifo->count--;
				filter->ops->process(filter, frame);
			}
		}
	}
	truth_dump();
	return 0;
}
