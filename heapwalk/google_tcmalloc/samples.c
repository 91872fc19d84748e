// A sampled block has a span to itself, however small it is. The span points at a record with the
// block's true size and the stack that allocated it. The fields of that record are found by a vote
// of all the samples, starting from the one that repeats the span's address.
#include "heapwalk/google_tcmalloc/state.h"

#include <inttypes.h>
#include <math.h>

enum {
	MOST_DEPTH = 64,
	MOST_FIELDS = 32,                      // besides the stack
	MOST_WORDS = MOST_DEPTH + MOST_FIELDS, // of a record
	MOST_VOTERS = 64,
	// In words. The record starts with a lock, two links and a serial number.
	NEXT_DEAD = 2,
	FIRST_FIELD = 4,
	REQUEST_TO_SIZE = 3, // the alignment lies between them
	MANY_PERIODS = 32,
	YEAR_2010 = 1262304000,
};

struct sample {
	struct ch_gtc_span *span;
	uint64_t record;
};

struct samples {
	struct ch_gtc *gtc;
	CH_ARRAY(struct sample) all;
	unsigned start, depth, weight, size; // in words; 0 if there is no such field
	uint64_t period;
};

typedef bool field_test(const struct samples *samples, struct sample sample, unsigned at);

static uint64_t field(const struct samples *samples, struct sample sample, uint64_t at)
{
	return ch_gtc_word(samples->gtc, sample.record + at * CH_GTC_WORD);
}

static bool is_start(const struct samples *samples, struct sample sample, unsigned at)
{
	return field(samples, sample, at) == sample.span->start;
}

// The innermost frame is the allocator's own.
static bool is_depth(const struct samples *samples, struct sample sample, unsigned at)
{
	uint64_t depth = field(samples, sample, at);
	return depth && depth <= MOST_DEPTH &&
	       ch_range_contains(samples->gtc->module->extent, field(samples, sample, at + 1)) &&
	       !ch_ranges_contain(&samples->gtc->data, field(samples, sample, at + 1));
}

// The time of the allocation follows it.
static bool is_weight(const struct samples *samples, struct sample sample, unsigned at)
{
	uint64_t weight = field(samples, sample, at), seconds = field(samples, sample, at + 1);
	return weight && weight >> CH_GTC_ADDRESS_BITS == 0 && seconds >= YEAR_2010 &&
	       seconds >> 33 == 0;
}

static bool is_guarded(const struct ch_gtc *gtc, const struct ch_gtc_span *span)
{
	return !ch_ranges_contain(&gtc->heap, span->start);
}

static bool is_size(const struct samples *samples, struct sample sample, unsigned at)
{
	const struct ch_gtc *gtc = samples->gtc;
	uint64_t size = field(samples, sample, at), room = sample.span->end - sample.span->start;
	if (size > room || room - size >= ch_gtc_page_size(gtc) ||
	    field(samples, sample, at - REQUEST_TO_SIZE) > size)
		return false;
	for (unsigned number = 1; number < gtc->class_count; number++) {
		if (gtc->classes[number].size == size)
			return true;
	}
	return size == room || is_guarded(gtc, sample.span);
}

// The word from `first` to `last` that most samples agree on, and the last of those; or 0.
static unsigned vote(const struct samples *samples, field_test *test, unsigned first, unsigned last)
{
	size_t voters = CH_MIN(samples->all.count, MOST_VOTERS), best = voters / 2 + 1;
	unsigned chosen = 0;
	for (unsigned at = first; at <= last; at++) {
		size_t votes = 0;
		for (size_t i = 0; i < voters; i++)
			votes += test(samples, samples->all.items[i * samples->all.count / voters], at);
		if (votes >= best) {
			best = votes;
			chosen = at;
		}
	}
	return chosen;
}

// The stack comes either last, or between the size and the weight. Its unused part is left from the
// thread's own stack, and may look like anything.
static bool find_fields(struct samples *samples)
{
	unsigned least_size = FIRST_FIELD + REQUEST_TO_SIZE;
	for (unsigned at = least_size + 1; !samples->start && at < MOST_WORDS; at++) {
		if (vote(samples, is_start, at, at) &&
		    (samples->weight = vote(samples, is_weight, at - 4, at - 3)))
			samples->start = at;
	}
	if (!samples->start)
		return false;
	bool is_stack_last = samples->weight < least_size + MOST_DEPTH;
	unsigned after_size = is_stack_last ? samples->weight : samples->weight - MOST_DEPTH - 1;
	samples->depth = is_stack_last ? samples->start + 1 : after_size;
	samples->depth = vote(samples, is_depth, samples->depth, samples->depth);
	samples->size = vote(samples, is_size, least_size, after_size - 1);
	return samples->size;
}

// A large span leaves the pointer unset in some builds, so a stale one must not count.
static uint64_t find_record(const struct ch_gtc *gtc, const struct ch_gtc_span *span)
{
	uint64_t state = span->record + gtc->layout.state, record = ch_gtc_word(gtc, state);
	if (record == (span->end - span->start) >> gtc->page_shift)
		record = ch_gtc_word(gtc, state + CH_GTC_WORD);
	if (!ch_gtc_is_metadata(gtc, record) ||
	    ch_gtc_word(gtc, record + (uint64_t)NEXT_DEAD * CH_GTC_WORD))
		return 0;
	struct ch_scan scan = {.memory = gtc->memory,
	                       .rest = {record, record + (uint64_t)MOST_WORDS * CH_GTC_WORD}};
	while (ch_scan_next(&scan)) {
		if (scan.value == span->start)
			return record;
	}
	return 0;
}

static void leave_out(struct ch_gtc *gtc, struct ch_gtc_span *span)
{
	span->kind = CH_GTC_DOUBTFUL;
	if (!ch_gtc_excuse(gtc))
		ch_walk_report_structure(gtc->walk, span->record,
		                         "the record of the sampled block at %#" PRIx64
		                         " cannot be read, so the block is left out",
		                         span->start);
}

static bool must_be_sampled(const struct ch_gtc_span *span)
{
	return ch_gtc_tag(span->start) == CH_GTC_SAMPLED;
}

static uint64_t requested(const struct samples *samples, struct sample sample)
{
	return field(samples, sample, samples->size - REQUEST_TO_SIZE);
}

// A sample's weight is the period, and the part of the request that went beyond the sampling point.
static struct ch_range possible_periods(const struct samples *samples, struct sample sample)
{
	uint64_t weight = field(samples, sample, samples->weight);
	uint64_t most_beyond = CH_MIN(requested(samples, sample), weight) + 1;
	return (struct ch_range){weight > most_beyond ? weight - most_beyond : 1, weight + 1};
}

// The roundest number that the smallest sample allows, narrowed by those that agree with it.
static uint64_t find_period(const struct samples *samples)
{
	struct ch_range range = {1, UINT64_MAX};
	CH_FOR_EACH (sample, &samples->all) {
		struct ch_range own = possible_periods(samples, *sample);
		if (own.start < own.end && own.end - own.start < range.end - range.start)
			range = own;
	}
	CH_FOR_EACH (sample, &samples->all) {
		struct ch_range own = possible_periods(samples, *sample);
		if (CH_MAX(own.start, range.start) < CH_MIN(own.end, range.end))
			range = (struct ch_range){CH_MAX(own.start, range.start), CH_MIN(own.end, range.end)};
	}
	uint64_t period = range.end - 1;
	while ((period & (period - 1)) >= range.start)
		period &= period - 1;
	return period;
}

// gcore leaves out the mappings of code, and a minidump may not list them.
static bool may_be_code(const struct ch_process *process, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(&process->memory, address);
	if (segment && segment->access & (CH_WRITE | CH_EXECUTE))
		return segment->access & CH_EXECUTE;
	return ch_process_module(process, address);
}

static void add_stack(const struct samples *samples, struct sample sample)
{
	uint64_t addresses[MOST_DEPTH];
	if (!samples->depth || !is_depth(samples, sample, samples->depth))
		return;
	uint64_t depth = field(samples, sample, samples->depth);
	// The allocator follows frame pointers, and reads junk after a function that keeps none.
	for (uint64_t i = 0; i < depth; i++) {
		addresses[i] = field(samples, sample, samples->depth + 1 + i);
		if (!may_be_code(samples->gtc->walk->process, addresses[i]))
			depth = i;
	}
	// The allocator charges each request one byte more. Its own weight has more variance, and is
	// needed only where the program changed the period.
	double charge = (double)requested(samples, sample) + 1;
	double weight = ch_range_contains(possible_periods(samples, sample), samples->period)
	                    ? ch_sample_weight(charge, samples->period)
	                    : fmax(1, (double)field(samples, sample, samples->weight) / charge);
	samples->gtc->sampled_bytes +=
	    weight * (double)(sample.span->block.end - sample.span->block.start);
	ch_samples_add(samples->gtc->walk->samples, sample.span->block.start, addresses, depth, weight);
}

// Until July 2026 the sampler also kept the small object that the request would have been given.
static void note_proxy(const struct samples *samples, struct sample sample, uint64_t size)
{
	struct ch_gtc *gtc = samples->gtc;
	if (samples->size - REQUEST_TO_SIZE == FIRST_FIELD)
		return;
	uint64_t proxy = field(samples, sample, FIRST_FIELD);
	struct ch_gtc_span *span = ch_gtc_span_of_object(gtc, proxy);
	if (span && gtc->classes[span->class].size >= size) {
		span->has_proxy = true;
		ch_map_add(&gtc->proxies, proxy);
	} else if (proxy && !gtc->lacks_spans) {
		ch_walk_report_structure(gtc->walk, sample.record,
		                         "the sample of the block at %#" PRIx64 " names no object of its "
		                         "size, so one that the sampler holds may count as live",
		                         sample.span->start);
	}
}

static void read_sample(const struct samples *samples, struct sample sample)
{
	struct ch_gtc *gtc = samples->gtc;
	struct ch_gtc_span *span = sample.span;
	if (!is_start(samples, sample, samples->start) || !is_size(samples, sample, samples->size)) {
		if (must_be_sampled(span))
			leave_out(gtc, span);
		return;
	}
	uint64_t start = span->start, size = field(samples, sample, samples->size);
	note_proxy(samples, sample, size);
	if (is_guarded(gtc, span)) {
		size = requested(samples, sample);
		if (!(start = ch_gtc_find_guarded_block(gtc, span->start, size))) {
			leave_out(gtc, span);
			return;
		}
	}
	span->block = (struct ch_range){start, start + size};
	add_stack(samples, sample);
}

bool ch_gtc_read_samples(struct ch_gtc *gtc)
{
	struct samples samples = {.gtc = gtc};
	size_t unread = 0;
	CH_FOR_EACH (span, &gtc->spans) {
		if (span->kind != CH_GTC_LARGE)
			continue;
		struct sample sample = {span, find_record(gtc, span)};
		if (sample.record) {
			CH_PUSH(&samples.all, sample);
		} else if (must_be_sampled(span)) {
			leave_out(gtc, span);
			unread++;
		}
	}
	// Each call in flight may have one span that is not sampled yet.
	bool is_proved =
	    samples.all.count ? find_fields(&samples) : unread <= gtc->calls.threads.count + 1;
	if (is_proved && samples.all.count) {
		gtc->walk->samples->sites.sampling_period = samples.period = find_period(&samples);
		CH_FOR_EACH (sample, &samples.all)
			read_sample(&samples, *sample);
	}
	CH_ARRAY_RELEASE(&samples.all);
	return is_proved;
}

// A program that turns sampling off keeps the few samples that were taken as it started. By chance,
// a heap of many periods falls to a quarter of its samples about once in ten million.
bool ch_gtc_was_sampling(const struct ch_gtc *gtc)
{
	uint64_t live = 0;
	CH_FOR_EACH (run, &gtc->walk->allocator.runs)
		live += run->live.bytes;
	// With many samples, it turned sampling on late.
	return gtc->walk->samples->blocks.count >= MANY_PERIODS / 2 ||
	       live / MANY_PERIODS < gtc->walk->samples->sites.sampling_period ||
	       gtc->sampled_bytes >= (double)live / 4;
}
