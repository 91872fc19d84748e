#include "src/web/page.h"

#include "src/web/assets.h"

#include <string.h>

static void add_hash(struct ch_text *text, const struct ch_asset *asset)
{
	static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	ch_text_add(text, "'sha256-");
	size_t size = sizeof(asset->sha256);
	for (size_t bit = 0; bit < 8 * size; bit += 6) {
		size_t at = bit / 8;
		unsigned pair = asset->sha256[at] << 8 | (at + 1 < size ? asset->sha256[at + 1] : 0);
		ch_text_add_bytes(text, &base64[(pair >> (10 - bit % 8)) % 64], 1);
	}
	ch_text_add(text, "='");
}

// Only this very script and style may run, and no string can be parsed as markup.
static void add_policy(struct ch_text *html, bool is_served)
{
	ch_text_add(html, "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
	                  "require-trusted-types-for 'script'; trusted-types 'none'; script-src ");
	add_hash(html, &ch_asset_script);
	ch_text_add(html, "; style-src ");
	add_hash(html, &ch_asset_style);
	if (is_served)
		ch_text_add(html, "; connect-src 'self'");
}

// In JSON a `<` can only be inside a string. Without one, nothing can end the element.
static void add_data(struct ch_text *html, const json_t *data)
{
	CH_AUTO_FREE char *json = json_dumps(data, JSON_COMPACT);
	const char *rest = json;
	for (const char *mark; (mark = strchr(rest, '<')); rest = mark + 1) {
		ch_text_add_bytes(html, rest, mark - rest);
		ch_text_add(html, "\\u003c");
	}
	ch_text_add(html, rest);
}

void ch_page_render(const json_t *data, bool is_served, struct ch_text *html)
{
	const char *rest = ch_asset_html.text;
	for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
		ch_text_add_bytes(html, rest, slot - rest);
		if (ch_starts_with(slot, "{{policy}}"))
			add_policy(html, is_served);
		else if (ch_starts_with(slot, "{{data}}"))
			add_data(html, data);
		else if (ch_starts_with(slot, "{{style}}"))
			ch_text_add(html, ch_asset_style.text);
		else
			ch_text_add(html, ch_asset_script.text);
	}
	ch_text_add(html, rest);
}

static void append(json_t *columns, const char *name, json_t *value)
{
	if (!json_object_get(columns, name))
		json_object_set_new(columns, name, json_array());
	json_array_append_new(json_object_get(columns, name), value);
}

static void append_number(json_t *columns, const char *name, uint64_t number)
{
	append(columns, name, json_integer((json_int_t)number));
}

json_t *ch_page_tree(const struct ch_tree *tree)
{
	json_t *columns = json_object();
	struct ch_names texts = {0};
	CH_FOR_EACH (item, &tree->nodes) {
		const struct ch_tree_node *node = *item;
		append_number(columns, "parent", node->parent ? node->parent->index : 0);
		append_number(columns, "label", ch_names_add(&texts, node->label));
		append_number(columns, "type", ch_names_add(&texts, ch_node_type(node)));
		append_number(columns, "file", ch_names_add(&texts, ch_base_name(node->file)));
		append_number(columns, "line", node->line);
		append_number(columns, "bytes", node->sums[tree->width - 1].self.bytes);
		append_number(columns, "count", node->sums[tree->width - 1].self.count);
		if (tree->nodes.items[0]->sums[tree->width - 1].total_objects)
			append_number(columns, "objects", node->sums[tree->width - 1].self_objects);
		if (tree->width > 1) {
			append_number(columns, "old_bytes", node->sums[0].self.bytes);
			append_number(columns, "old_count", node->sums[0].self.count);
		}
	}
	for (ch_name name = 0; name <= texts.strings.count; name++)
		append(columns, "texts", json_string(ch_names_text(&texts, name)));
	ch_names_release(&texts);
	return columns;
}
