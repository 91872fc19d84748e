#include "src/render/export/stacks.h"

#include <inttypes.h>
#include <string.h>

// The format has no escapes, so a byte that a reader would misread is shown as other unsafe bytes
// are. flamegraph.pl takes a number at the end of a name for a second count, and copies a name
// into a script with only its quotes escaped.
static bool is_misread(const char *name, const char *at)
{
	if (*at == ' ')
		return !at[1 + strspn(at + 1, "0123456789.")];
	return *at == ';' || (*at == '\'' && at > name && at[-1] == '\\');
}

static void add_name(struct ch_text *out, const char *name)
{
	for (const char *at = name; *at; at++) {
		if (is_misread(name, at))
			ch_text_format(out, "\\x%02x", *at);
		else
			ch_text_add_bytes(out, at, 1);
	}
}

void ch_export_folded(const struct ch_export *export, struct ch_sink *sink)
{
	CH_AUTO(ch_tree) *tree = ch_export_tree(export);
	CH_ARRAY(const char *) names = {0};
	for (size_t i = 0; i < tree->nodes.count && ch_sink_drain(sink); i++) {
		const struct ch_tree_node *node = tree->nodes.items[i];
		if (!node->sums->self.bytes)
			continue;
		for (const struct ch_tree_node *frame = node; frame; frame = ch_outer_frame(frame))
			CH_PUSH(&names, ch_frame_name(frame, frame->label));
		while (names.count) {
			add_name(&sink->buffer, names.items[--names.count]);
			ch_text_add(&sink->buffer, names.count ? ";" : " ");
		}
		ch_text_format(&sink->buffer, "%" PRIu64 "\n", node->sums->self.bytes);
	}
	CH_ARRAY_RELEASE(&names);
}
