#include "src/cli/print.h"

void ch_print(const struct ch_cli *cli, enum ch_style style, const char *format, ...)
{
	bool is_styled = cli->use_color && style != CH_PLAIN;
	if (is_styled)
		printf("\033[%dm", style);
	va_list arguments;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	if (is_styled)
		fputs("\033[0m", stdout);
}

void ch_print_declaration(const struct ch_cli *cli, const char *type, const char *file,
                          uint32_t line)
{
	if (*type)
		ch_print(cli, CH_DIM, "   %s", type);
	if (*file)
		ch_print(cli, CH_DIM, "  (%s:%u)", ch_base_name(file), line);
	putchar('\n');
}

void ch_print_partial(const struct ch_cli *cli)
{
	if (cli->partial)
		ch_print(cli, CH_YELLOW, "This result is partial: blocks or roots may be missing.\n");
}

void ch_print_tally(const struct ch_cli *cli, enum ch_style style, const char *label,
                    struct ch_tally tally, const char *remark)
{
	ch_print(cli, style, "%-10s %s in %s", label, ch_size_figure(tally.bytes).text,
	         ch_blocks_figure(tally.count).text);
	puts(remark);
}

void ch_print_leaked(const struct ch_cli *cli, bool has_verdict, struct ch_tally leaked)
{
	if (has_verdict)
		ch_print_tally(cli, leaked.count ? CH_RED : CH_PLAIN, "leaked", leaked, "");
	else
		puts("leaked     unknown, since roots may be missing");
}

bool ch_print_headline(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	if (totals.kind) {
		ch_print(cli, CH_YELLOW, "live heap  unknown: this is a %s profile\n",
		         totals.kind->measure);
		ch_print_tally(cli, CH_BOLD, totals.kind->label, totals.measured, "");
		ch_print_partial(cli);
		return true;
	}
	if (!totals.has_heap) {
		ch_print(cli, CH_YELLOW, "live heap  unknown: no heap could be read\n");
		return false;
	}
	CH_AUTO_FREE char *typed = ch_format(
	    ", %s of the bytes typed", ch_percent_figure(totals.typed.bytes, totals.live.bytes).text);
	ch_print_tally(cli, CH_BOLD, "live heap", totals.live,
	               totals.has_blocks ? typed : ", from a heap profile");
	ch_print_partial(cli);
	return true;
}

static void print_figures(const struct ch_cli *cli, const struct ch_group *group, uint64_t whole)
{
	if (cli->options.waste)
		printf("%10s ", ch_size_figure(group->waste).text);
	printf("%10s %6s %11s  ", ch_size_figure(group->tally.bytes).text,
	       ch_percent_figure(group->tally.bytes, whole).text,
	       ch_count_figure(group->tally.count).text);
}

static void print_name(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                       const struct ch_group *group, enum ch_key key)
{
	fputs(group->name, stdout);
	const struct ch_row *row = group->largest;
	if (key == CH_KEY_THREAD && row->thread)
		ch_print(cli, CH_DIM, "   id %u", snapshot->threads.items[row->thread - 1].id);
	if (key != CH_KEY_OWNER) {
		putchar('\n');
		return;
	}
	const struct ch_owner *owner = &snapshot->owners.items[group->owner];
	ch_name type = owner->kind == CH_OWNER_ELEMENTS ? row->type : owner->declared_type;
	ch_print_declaration(cli, ch_snapshot_text(snapshot, type),
	                     ch_snapshot_text(snapshot, owner->file), owner->line);
}

void ch_print_groups(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                     const struct ch_groups *groups, enum ch_key key, size_t shown)
{
	uint64_t whole = ch_totals_of(snapshot).live.bytes;
	ch_print(cli, CH_DIM, "\n%s%10s %6s %11s  %s\n", cli->options.waste ? "     waste " : "",
	         "bytes", "share", "blocks", ch_key_names[key]);
	struct ch_group rest = {0};
	for (size_t i = 0; i < groups->list.count; i++) {
		const struct ch_group *group = &groups->list.items[i];
		if (i < shown) {
			print_figures(cli, group, whole);
			print_name(cli, snapshot, group, key);
		} else {
			ch_tally_add(&rest.tally, group->tally);
			rest.waste += group->waste;
		}
	}
	if (shown < groups->list.count) {
		print_figures(cli, &rest, whole);
		ch_print(cli, CH_DIM, "(%s more)\n", ch_count_figure(groups->list.count - shown).text);
	}
}
