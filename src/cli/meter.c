// The bar is drawn by a thread of its own, so that a stage which cannot say how far it is still
// shows that time passes. The cursor is never hidden, so Ctrl-C has nothing to put right.
#include "src/cli/meter.h"

#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
	BAR = 20,
	LONGEST_LINE = 79,
	TICK_NANOSECONDS = 100000000
};

#define PATIENCE 0.25 // seconds of work that need no bar

struct ch_meter {
	struct ch_progress progress;
	bool draws_bar, prints_times;
	pthread_t painter;
	bool is_painting;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	const char *stage;
	double work_start, stage_start;
	int drawn; // columns
	bool is_held;
	struct ch_text times; // not printed yet
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void erase(struct ch_meter *meter)
{
	if (meter->drawn)
		fprintf(stderr, "\r%*s\r", meter->drawn, "");
	meter->drawn = 0;
}

static void describe(const struct ch_meter *meter, char *line, size_t room)
{
	double spent = now() - meter->stage_start;
	uint64_t total = meter->progress.total, done = meter->progress.done;
	if (!total || !done) {
		snprintf(line, room, "%-20s %.0f s", meter->stage, spent);
		return;
	}
	double share = CH_MIN((double)done / total, 0.99);
	unsigned left = CH_MIN(spent * (1 - share) / share + 1, 1e6);
	int filled = share * BAR;
	snprintf(line, room, "%-20s [%.*s%*s] %2d%%  %u:%02u left", meter->stage, filled,
	         "####################", BAR - filled, "", (int)(100 * share), left / 60, left % 60);
}

static void draw(struct ch_meter *meter)
{
	// A line that wraps could not be drawn over.
	struct winsize window = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	char line[LONGEST_LINE + 1];
	describe(meter, line, window.ws_col ? CH_MIN(window.ws_col, sizeof(line)) : sizeof(line));
	meter->drawn = fprintf(stderr, "\r%-*s", meter->drawn, line) - 1;
}

static void *paint(void *context)
{
	struct ch_meter *meter = context;
	pthread_mutex_lock(&meter->lock);
	while (meter->stage) {
		// A job in the background would write over the prompt.
		pid_t foreground = tcgetpgrp(STDERR_FILENO);
		if (!meter->is_held && now() - meter->work_start > PATIENCE &&
		    (foreground < 0 || foreground == getpgrp()))
			draw(meter);
		struct timespec until;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec += (until.tv_nsec + TICK_NANOSECONDS) / 1000000000;
		until.tv_nsec = (until.tv_nsec + TICK_NANOSECONDS) % 1000000000;
		pthread_cond_timedwait(&meter->wake, &meter->lock, &until);
	}
	pthread_mutex_unlock(&meter->lock);
	return NULL;
}

static void print_times(struct ch_meter *meter)
{
	if (meter->is_held || !meter->times.length)
		return;
	fputs(ch_text_string(&meter->times), stderr);
	ch_text_truncate(&meter->times, 0);
}

static void on_stage(struct ch_progress *progress, const char *stage)
{
	struct ch_meter *meter = (struct ch_meter *)progress;
	pthread_mutex_lock(&meter->lock);
	if (!stage || meter->prints_times)
		erase(meter);
	if (meter->stage && meter->prints_times)
		ch_text_format(&meter->times, "coreheap: %8.3f s  %s\n", now() - meter->stage_start,
		               meter->stage);
	print_times(meter);
	meter->stage = stage;
	meter->stage_start = now();
	pthread_cond_signal(&meter->wake);
	pthread_mutex_unlock(&meter->lock);

	if (stage && meter->draws_bar && !meter->is_painting) {
		meter->is_painting = pthread_create(&meter->painter, NULL, paint, meter) == 0;
	} else if (!stage && meter->is_painting) {
		pthread_join(meter->painter, NULL);
		meter->is_painting = false;
	}
}

struct ch_meter *ch_meter_create(bool draws_bar, bool prints_times)
{
	struct ch_meter *meter = CH_NEW(struct ch_meter);
	meter->progress.on_stage = on_stage;
	meter->draws_bar = draws_bar;
	meter->prints_times = prints_times;
	meter->work_start = now();
	pthread_mutex_init(&meter->lock, NULL);
	pthread_cond_init(&meter->wake, NULL);
	return meter;
}

struct ch_meter *ch_meter_create_held(const struct ch_meter *model)
{
	if (!model)
		return NULL;
	struct ch_meter *meter = ch_meter_create(model->draws_bar, model->prints_times);
	meter->is_held = true;
	return meter;
}

void ch_meter_show(struct ch_meter *meter)
{
	if (!meter)
		return;
	pthread_mutex_lock(&meter->lock);
	meter->is_held = false;
	print_times(meter);
	pthread_mutex_unlock(&meter->lock);
}

void ch_meter_destroy(struct ch_meter *meter)
{
	if (!meter)
		return;
	ch_progress_end(&meter->progress);
	pthread_cond_destroy(&meter->wake);
	pthread_mutex_destroy(&meter->lock);
	ch_text_release(&meter->times);
	free(meter);
}

struct ch_progress *ch_meter_progress(struct ch_meter *meter)
{
	return meter ? &meter->progress : NULL;
}
