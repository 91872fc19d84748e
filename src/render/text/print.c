#include "src/render/text/print.h"

#include "base/units.h"
#include "src/render/shorten.h"

#include <stdio.h>
#include <string.h>

void ch_print(const struct ch_display *display, enum ch_style style, const char *format, ...)
{
	bool is_styled = display->use_color && style != CH_PLAIN;
	if (is_styled)
		printf("\033[%dm", style);
	va_list arguments;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	if (is_styled)
		fputs("\033[0m", stdout);
}

void ch_print_declaration(const struct ch_display *display, size_t taken, const char *type,
                          const char *file, uint32_t line)
{
	CH_AUTO_FREE char *place =
	    *file ? ch_format("  (%s:%u)", ch_base_name(file), line) : ch_strdup("");
	CH_AUTO_FREE char *fitted =
	    ch_shorten(type, ch_display_room(display, taken + strlen("   ") + ch_width_of(place)));
	if (*type)
		ch_print(display, CH_DIM, "   %s", fitted);
	if (*file)
		ch_print(display, CH_DIM, "%s", place);
	putchar('\n');
}

size_t ch_print_name(const struct ch_display *display, enum ch_style style, size_t taken,
                     const char *name)
{
	CH_AUTO_FREE char *fitted = ch_shorten_templates(name, ch_display_room(display, taken));
	ch_print(display, style, "%s", fitted);
	return ch_width_of(fitted);
}

void ch_print_named(const struct ch_display *display, size_t taken, const char *name,
                    const char *type, const char *file, uint32_t line)
{
	taken += ch_print_name(display, CH_PLAIN, taken + (*type ? CH_LEAST_ROOM : 0), name);
	ch_print_declaration(display, taken, type, file, line);
}

void ch_print_partial(const struct ch_display *display)
{
	if (display->log->is_partial)
		ch_print(display, CH_YELLOW, "This result is partial: blocks or roots may be missing.\n");
}

void ch_print_mixed(const struct ch_display *display, enum ch_style style, const char *label,
                    struct ch_mixed_tally tally, const char *remark)
{
	ch_print(display, style, "%-10s %s in %s", label, ch_size_figure(tally.bytes).text,
	         ch_mixed_figure(tally).text);
	puts(remark);
}

void ch_print_tally(const struct ch_display *display, enum ch_style style, const char *label,
                    struct ch_tally tally, const char *remark)
{
	ch_print_mixed(display, style, label, ch_mixed(tally, 0), remark);
}

void ch_print_leaked(const struct ch_display *display, bool has_verdict, struct ch_tally leaked)
{
	if (has_verdict)
		ch_print_tally(display, leaked.count ? CH_RED : CH_PLAIN, "leaked", leaked, "");
	else
		puts("leaked     unknown, since roots may be missing");
}

int ch_print_objects(bool is_shown, uint64_t objects)
{
	return is_shown ? printf(" %11s", ch_count_figure(objects).text) : 0;
}

void ch_print_leaked_objects(const struct ch_display *display, struct ch_tally objects)
{
	if (objects.count)
		ch_print_mixed(display, CH_RED, "in pools",
		               (struct ch_mixed_tally){0, objects.bytes, objects.count}, " leaked");
}

static void print_pooled(const struct ch_display *display, struct ch_totals totals)
{
	CH_AUTO_TEXT outside = {0};
	if (totals.pooled_outside.count == totals.pooled.count)
		ch_text_add(&outside, ", outside the live heap");
	else if (totals.pooled_outside.count)
		ch_text_format(&outside, ", with %s of them outside the live heap",
		               ch_size_figure(totals.pooled_outside.bytes).text);
	else
		ch_text_add(&outside, ", within the live heap");
	ch_print_mixed(display, CH_PLAIN, "pooled",
	               (struct ch_mixed_tally){0, totals.pooled.bytes, totals.pooled.count},
	               ch_text_string(&outside));
}

bool ch_print_headline(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	if (totals.kind) {
		ch_print(display, CH_YELLOW, "live heap  unknown: this is a %s profile\n",
		         totals.kind->measure);
		ch_print_tally(display, CH_BOLD, totals.kind->label, totals.measured, "");
		ch_print_partial(display);
		return true;
	}
	if (!totals.has_heap) {
		ch_print(display, CH_YELLOW, "live heap  unknown: no heap could be read\n");
		return false;
	}
	CH_AUTO_FREE char *typed = ch_format(
	    ", %s of the bytes typed", ch_percent_figure(totals.typed.bytes, totals.live.bytes).text);
	ch_print_tally(display, CH_BOLD, "live heap", totals.live,
	               totals.has_blocks ? typed : ", from a heap profile");
	if (totals.pooled.count)
		print_pooled(display, totals);
	ch_print_partial(display);
	return true;
}

void ch_print_site_basis(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         struct ch_site_view sites)
{
	if (sites.allocated && !ch_totals_of(snapshot).kind)
		ch_print_tally(display, CH_BOLD, "allocated", ch_totals_of(snapshot).allocated,
		               ", freed ones included");
	if (snapshot->sites.sampling_period)
		printf("sampled    once in %s on average, so the figures of sites are estimates\n",
		       ch_size_figure(snapshot->sites.sampling_period).text);
}

void ch_print_path(const char *before, const char *path, const char *after)
{
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, path, strlen(path));
	printf("%s%s%s\n", before, ch_text_string(&safe), after);
}
