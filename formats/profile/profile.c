// A profile is a heading, stacks with their figures, and a map. Figures read "BLOCKS: BYTES
// [BLOCKS: BYTES]": what is in use, then all that was ever allocated.
//
//     gperftools                                  jemalloc
//     heap profile: FIGURES @ KIND[/PERIOD]       heap_v2/PERIOD
//     FIGURES @ ADDRESS...                        @ ADDRESS...
//                                                   t*: FIGURES      (then each thread's)
//     MAPPED_LIBRARIES:                           MAPPED_LIBRARIES:
//
// Google's own programs put a "z" on each KIND, and start the map with "--- Memory map: ---". Go
// writes the KIND "heap", and no map.
//
// Samples are scaled line by line, as pprof does. tcmalloc gives each sample a line of its own, so
// equal stacks are added up before anything is rounded.
#include "formats/profile/profile.h"

#include "base/lines.h"
#include "base/model/profile_kind.h"
#include "base/model/snapshot.h"
#include "base/units.h"
#include "formats/profile/maps.h"
#include "formats/profile/words.h"

#include <ctype.h>
#include <math.h>
#include <sys/stat.h>

enum {
	HEAD_SIZE = 4096,
	MOST_BYTES = 256 << 20,
	USUAL_PERIOD = 128 << 10, // pprof's guess when a heading names none
};

enum {
	IN_USE,
	ALLOCATED,
	MEASURES
};

// A long double holds every 64-bit integer, so figures that are not scaled stay exact.
struct estimate {
	long double count, bytes;
};

struct sums {
	struct estimate of[MEASURES];
};

struct reader {
	struct ch_profile *profile;
	enum {
		HEADING,
		STACKS,
		THREADED_STACKS,
		MAP
	} part;
	bool has_even_gaps; // between samples, as in the first version of the format
	bool lacks_period;
	bool needs_no_map;
	struct ch_tally stated[MEASURES];
	CH_ARRAY(uint64_t) stack;
	bool awaits_figures;        // of that stack
	CH_ARRAY(struct sums) sums; // by stack
	struct ch_map stacks;       // 1 + the index, by hash
	struct ch_map_lines map;
};

// Letters alone are compared, so that no encoding or spacing matters.
bool ch_is_profile(const uint8_t *head, size_t size)
{
	char text[16] = "";
	for (size_t i = 0, length = 0; i < CH_MIN(size, HEAD_SIZE) && length < sizeof(text) - 1; i++) {
		if (head[i] > ' ' && head[i] < 0x80)
			text[length++] = (char)tolower(head[i]);
	}
	return ch_starts_with(text, "heapprofile:") || ch_starts_with(text, "heap_v2/") ||
	       ch_starts_with(text, "%warn");
}

static bool take_tally(const char **at, struct ch_tally *tally)
{
	return ch_take_number(at, 10, &tally->count) && ch_take_text(at, ":") &&
	       ch_take_number(at, 10, &tally->bytes) && tally->count <= CH_MAX_SUM &&
	       tally->bytes <= CH_MAX_SUM;
}

static bool take_figures(const char **at, struct ch_tally figures[MEASURES])
{
	return take_tally(at, &figures[IN_USE]) && ch_take_text(at, "[") &&
	       take_tally(at, &figures[ALLOCATED]) && ch_take_text(at, "]");
}

static bool take_period(const char **at, uint64_t *period)
{
	return !ch_take_text(at, "/") || ch_take_number(at, 10, period);
}

static bool take_other_kind(struct reader *reader, const char **at)
{
	static const struct ch_profile_kind *const kinds[] = {&ch_growth_profile,
	                                                      &ch_fragmentation_profile};
	for (size_t i = 0; i < CH_LENGTH(kinds); i++) {
		if (!ch_take_text(at, kinds[i]->measure))
			continue;
		ch_take_text(at, "z");
		ch_warn(&reader->profile->process->warnings, kinds[i]->code, "%s", kinds[i]->message);
		reader->profile->sites.has_allocated = kinds[i] == &ch_growth_profile;
		return true;
	}
	return false;
}

static bool read_kind(struct reader *reader, const char *at)
{
	struct ch_raw_sites *sites = &reader->profile->sites;
	// tcmalloc forgets a sample when its block is freed, and prints what is in use twice.
	sites->has_allocated = reader->stated[ALLOCATED].bytes > reader->stated[IN_USE].bytes ||
	                       reader->stated[ALLOCATED].count > reader->stated[IN_USE].count;
	// The oldest headings name no kind, and pprof then goes by that alone.
	if (ch_take_end(&at)) {
		reader->has_even_gaps = reader->lacks_period = !sites->has_allocated;
		sites->sampling_period = sites->has_allocated ? 0 : USUAL_PERIOD;
		return true;
	}
	if (!ch_take_text(&at, "@"))
		return false;
	bool is_full = ch_take_text(&at, "heapprofile");
	sites->has_allocated |= is_full;
	uint64_t period = 0;
	if (is_full || take_other_kind(reader, &at))
		return take_period(&at, &period) && ch_take_end(&at);
	if (!ch_take_text(&at, "heap"))
		return false;
	ch_take_text(&at, "z");
	bool is_first_version = !ch_take_text(&at, "_v2");
	if (!take_period(&at, &period))
		return false;
	// Go still writes the first version, which states twice the period, but has random gaps.
	reader->lacks_period = !period;
	reader->has_even_gaps = is_first_version && !period;
	period = period ? period / (is_first_version ? 2 : 1) : USUAL_PERIOD;
	sites->sampling_period = period > 1 ? period : 0;
	return ch_take_end(&at);
}

static bool read_heading(struct reader *reader, const char *at)
{
	struct ch_raw_sites *sites = &reader->profile->sites;
	if (ch_take_text(&at, "heap_v2")) {
		reader->part = THREADED_STACKS;
		return take_period(&at, &sites->sampling_period) && ch_take_end(&at);
	}
	if (!ch_take_text(&at, "heap") || !ch_take_text(&at, "profile") || !ch_take_text(&at, ":") ||
	    !take_figures(&at, reader->stated))
		return false;
	reader->part = STACKS;
	return read_kind(reader, at);
}

// glibc's printf has a word for a null address.
static bool take_address(const char **at, uint64_t *address)
{
	return ch_take_number(at, 16, address) || ch_take_text(at, "(nil)");
}

static bool take_stack(struct reader *reader, const char *at)
{
	reader->stack.count = 0;
	for (uint64_t address; take_address(&at, &address);) {
		if (reader->stack.count < CH_MAX_CALL_DEPTH)
			CH_PUSH(&reader->stack, address);
	}
	return ch_take_end(&at);
}

static struct sums *sums_of_stack(struct reader *reader)
{
	struct ch_raw_sites *sites = &reader->profile->sites;
	size_t depth = reader->stack.count, size = depth * sizeof(uint64_t);
	const uint64_t *addresses = reader->stack.items;
	union ch_value *known = ch_map_at(&reader->stacks, depth ? ch_hash_bytes(addresses, size) : 0);
	const struct ch_raw_stack *same =
	    known->number ? &sites->stacks.items[known->number - 1] : NULL;
	if (!same || same->depth != depth ||
	    (depth && memcmp(sites->addresses.items + same->first, addresses, size) != 0)) {
		ch_raw_sites_add(sites, addresses, depth);
		CH_PUSH(&reader->sums, (struct sums){0});
		known->number = sites->stacks.count;
	}
	return &reader->sums.items[known->number - 1];
}

static double weight_of(const struct reader *reader, struct ch_tally samples)
{
	uint64_t period = reader->profile->sites.sampling_period;
	if (!samples.count || !samples.bytes)
		return 1;
	double size = (double)samples.bytes / (double)samples.count;
	return reader->has_even_gaps ? fmax((double)period / size, 1) : ch_sample_weight(size, period);
}

static void add_figures(struct reader *reader, const struct ch_tally figures[MEASURES])
{
	struct sums *sums = sums_of_stack(reader);
	for (size_t i = 0; i < MEASURES; i++) {
		long double weight = weight_of(reader, figures[i]);
		sums->of[i].count += weight * figures[i].count;
		sums->of[i].bytes += weight * figures[i].bytes;
	}
}

static bool read_stack(struct reader *reader, const char *at)
{
	struct ch_tally figures[MEASURES];
	if (!take_figures(&at, figures) || !ch_take_text(&at, "@") || !take_stack(reader, at))
		return false;
	add_figures(reader, figures);
	return true;
}

static bool read_threaded_stack(struct reader *reader, const char *at)
{
	if (ch_take_text(&at, "@"))
		return reader->awaits_figures = take_stack(reader, at);
	struct ch_tally figures[MEASURES];
	bool is_of_all = ch_take_text(&at, "t*");
	if (!(is_of_all || (ch_take_text(&at, "t") && ch_take_number(&at, 10, &(uint64_t){0}))) ||
	    !ch_take_text(&at, ":") || !take_figures(&at, figures))
		return false;
	if (is_of_all && reader->awaits_figures) {
		add_figures(reader, figures);
		reader->profile->sites.has_allocated |= figures[ALLOCATED].count > 0;
		reader->awaits_figures = false;
	}
	return true;
}

// Returns what was expected in place of the line, or NULL.
static const char *read_line(struct reader *reader, const char *at, bool is_whole)
{
	reader->needs_no_map |= ch_starts_with(at, "# runtime.MemStats"); // how Go ends a profile
	if (ch_take_end(&at) || *at == '#' || *at == '%')
		return NULL;
	if (reader->part == HEADING)
		return read_heading(reader, at) ? NULL
		                                : "`heap profile: N: N [N: N] @ KIND` or `heap_v2/N`";
	if (reader->part == MAP) {
		if (ch_map_lines_add(&reader->map, at))
			return NULL;
		if (is_whole)
			return "a line of /proc/PID/maps";
		reader->profile->process->partial = true;
	} else if (ch_map_lines_start_at(at)) {
		reader->part = MAP;
	} else if (is_whole && reader->part == STACKS) {
		return read_stack(reader, at) ? NULL : "`BLOCKS: BYTES [BLOCKS: BYTES] @ ADDRESS...`";
	} else if (is_whole) {
		return read_threaded_stack(reader, at) ? NULL : "`@ ADDRESS...` or `t*: N: N [N: N]`";
	}
	return NULL;
}

static struct ch_error *read_lines(struct reader *reader, char *text, size_t length)
{
	char *at = text;
	for (unsigned number = 1; at < text + length; number++) {
		char *end = at + strcspn(at, "\r\n");
		if (!*end && end < text + length)
			return ch_error_corrupt("line %u: a zero byte is not text", number);
		bool is_whole = *end;
		char *next = end + (ch_starts_with(end, "\r\n") ? 2 : is_whole);
		*end = '\0';
		const char *expected = read_line(reader, at, is_whole);
		if (expected)
			return ch_error_corrupt("line %u: expected %s: %.200s", number, expected, at);
		at = next;
	}
	return reader->part == HEADING ? ch_error_corrupt("this profile has no heading") : NULL;
}

static uint64_t rounded(long double figure)
{
	return (uint64_t)fminl(roundl(figure), CH_MAX_SUM);
}

// gperftools writes into a buffer of fixed size, and leaves out the stacks that do not fit. Its
// heading still counts them.
static void add_unlisted(struct reader *reader)
{
	struct ch_tally rest[MEASURES] = {reader->stated[IN_USE], reader->stated[ALLOCATED]};
	CH_FOR_EACH (sums, &reader->sums) {
		for (size_t i = 0; i < MEASURES; i++) {
			rest[i].count -= CH_MIN(rest[i].count, rounded(sums->of[i].count));
			rest[i].bytes -= CH_MIN(rest[i].bytes, rounded(sums->of[i].bytes));
		}
	}
	reader->stack.count = 0;
	add_figures(reader, rest);
	if (reader->part == MAP && (rest[IN_USE].bytes || rest[ALLOCATED].bytes))
		ch_warn(&reader->profile->process->warnings, CH_WARNING_UNLISTED_STACKS,
		        "the profile counts %s in use, and %s allocated, for which it lists no stack; "
		        "gperftools leaves out the smallest once its buffer is full",
		        ch_size_figure(rest[IN_USE].bytes).text,
		        ch_size_figure(rest[ALLOCATED].bytes).text);
}

static struct ch_error *conclude(struct reader *reader, const struct ch_file *file)
{
	struct ch_raw_sites *sites = &reader->profile->sites;
	struct ch_process *process = reader->profile->process;
	if (!sites->sampling_period)
		add_unlisted(reader);
	else if (reader->lacks_period && !sites->stacks.count)
		return ch_error_create(CH_ERROR_MISSING,
		                       "this profile holds no samples; run the program with "
		                       "TCMALLOC_SAMPLE_PARAMETER=524288");
	for (size_t i = 0; i < reader->sums.count; i++) {
		const struct estimate *of = reader->sums.items[i].of;
		struct ch_raw_stack *stack = &sites->stacks.items[i];
		stack->in_use = (struct ch_tally){rounded(of[IN_USE].count), rounded(of[IN_USE].bytes)};
		stack->allocated =
		    (struct ch_tally){rounded(of[ALLOCATED].count), rounded(of[ALLOCATED].bytes)};
	}
	ch_maps_describe(&reader->map, process);
	process->partial |= (reader->part != MAP && !reader->needs_no_map) || file->cut_container;
	if (process->partial)
		ch_warn(&process->warnings, CH_WARNING_TRUNCATED, "the profile is cut short%s",
		        reader->part == MAP ? ", so some addresses may have no name"
		                            : " before its map: stacks may be missing, and none has names");
	return NULL;
}

// A path is bytes, so only UTF-16 is converted.
static char *text_of(const struct ch_file *file, size_t *length)
{
	char *text = ch_alloc(file->size + 1, 1);
	memcpy(text, file->bytes, *length = file->size);
	if (!memchr(text, 0, CH_MIN(file->size, 4)))
		return text;
	char *decoded = ch_lines_decode(&(struct ch_text){.bytes = text, .length = file->size & ~1ULL});
	if (!decoded)
		return text;
	free(text);
	*length = strlen(decoded);
	return decoded;
}

struct ch_error *ch_profile_read(const struct ch_file *file, struct ch_profile **ret)
{
	if (file->size > MOST_BYTES)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "the limit for a heap profile is 256 MiB");
	CH_AUTO(ch_profile) *profile = CH_NEW(struct ch_profile);
	struct ch_process *process = profile->process = CH_NEW(struct ch_process);
	process->format = "heap profile";
	process->is_profile = true;
	struct stat status;
	if (fstat(file->fd, &status) == 0)
		process->written = status.st_mtim;

	size_t length;
	CH_AUTO_FREE char *text = text_of(file, &length);
	struct reader reader = {.profile = profile, .map.arena = &process->arena};
	struct ch_error *error = read_lines(&reader, text, length);
	if (!error)
		error = conclude(&reader, file);
	CH_ARRAY_RELEASE(&reader.stack);
	CH_ARRAY_RELEASE(&reader.sums);
	ch_map_release(&reader.stacks);
	ch_map_lines_release(&reader.map);
	if (!error)
		*ret = CH_MOVE(profile);
	return error;
}

void ch_profile_destroy(struct ch_profile *profile)
{
	if (!profile)
		return;
	ch_raw_sites_release(&profile->sites);
	ch_process_destroy(profile->process);
	free(profile);
}
