// A file browser on GIO, whose objects come from GLib's slices.
#include "../causes.h"

#include <gio/gio.h>

typedef struct {
	GListStore *listing;
	GSimpleActionGroup *actions;
	GMenu *context_menu;
} Browser;

Browser *g_browser;

// A refresh should empty the listing first.
static void list_file(int number)
{
	g_autofree char *name = g_strdup_printf("photograph-%d.jpeg", number);
	g_autoptr(GFileInfo) info = g_file_info_new();
	g_file_info_set_name(info, name);
	g_file_info_set_display_name(info, name);
	g_file_info_set_content_type(info, "image/jpeg");
	g_file_info_set_size(info, number);
	g_list_store_append(g_browser->listing, info);
}

// The action stays when its tab is closed.
static void open_tab(int number)
{
	g_autofree char *name = g_strdup_printf("show-tab-%d", number);
	g_autoptr(GSimpleAction) action =
	    g_simple_action_new_stateful(name, NULL, g_variant_new_printf("/pictures/%d", number));
	g_action_map_add_action(G_ACTION_MAP(g_browser->actions), G_ACTION(action));
}

// The menu copies the item, and does not take the caller's reference.
static void rebuild_menu(int number)
{
	g_autofree char *label = g_strdup_printf("Open photograph %d", number);
	g_menu_remove_all(g_browser->context_menu);
	g_menu_append_item(g_browser->context_menu, g_menu_item_new(label, "browser.open"));
}

int main(void)
{
	g_browser = g_new(Browser, 1);
	*g_browser =
	    (Browser){g_list_store_new(G_TYPE_FILE_INFO), g_simple_action_group_new(), g_menu_new()};
	static const struct cause causes[] = {{"list-store", 18000, list_file},
	                                      {"actions", 24000, open_tab},
	                                      {"menu-items", 12000, rebuild_menu},
	                                      {0}};
	return grow_on_request(causes);
}
