// A desktop service on GLib and GObject.
#include "causes.h"

#include <glib-object.h>

struct account {
	guint id;
	gchar *display_name;
	GString *status;
};

struct notification {
	gchar *summary;
	gint64 posted, expires;
	guint urgency, flags;
};

struct subscriber {
	guint id;
	gchar filter[160];
};

struct desktop {
	GHashTable *accounts;
	GList *notifications;
	GObject *settings;
};

typedef struct {
	GObject parent;
	gchar *uri;
	guchar *pixels;
} Thumbnail;

typedef struct {
	GObjectClass parent;
} ThumbnailClass;

G_DEFINE_TYPE(Thumbnail, thumbnail, G_TYPE_OBJECT) // NOLINT(performance-no-int-to-ptr)

struct desktop *g_desktop;

static void thumbnail_class_init(ThumbnailClass *class)
{
}

static void thumbnail_init(Thumbnail *self)
{
	self->uri = g_strdup("file:///pictures/holiday.png");
	self->pixels = g_malloc0(24 * 24);
}

static void add_account(int number)
{
	struct account *account = g_new(struct account, 1);
	*account = (struct account){number, g_strdup_printf("Account %d", number),
	                            g_string_new("away from the keyboard")};
	g_hash_table_insert(g_desktop->accounts, g_strdup_printf("%d@example.org", number), account);
}

static void post_notification(int number)
{
	struct notification *notification = g_slice_new0(struct notification);
	notification->summary = g_strdup_printf("%d new messages", number);
	g_desktop->notifications = g_list_prepend(g_desktop->notifications, notification);
}

static void on_change(GObject *settings, GParamSpec *property, struct subscriber *subscriber)
{
}

static void subscribe_for_good(int number)
{
	g_signal_connect(g_desktop->settings, "notify", G_CALLBACK(on_change),
	                 g_new0(struct subscriber, 1));
}

static void keep_a_reference(int number)
{
	g_object_unref(g_object_ref(g_object_new(thumbnail_get_type(), NULL)));
}

int main(void)
{
	g_desktop = g_new0(struct desktop, 1);
	g_desktop->accounts = g_hash_table_new(g_str_hash, g_str_equal);
	g_desktop->settings = g_object_new(G_TYPE_OBJECT, NULL);
	static const struct cause causes[] = {{"hash-table", 16000, add_account},
	                                      {"slice-list", 16000, post_notification},
	                                      {"handlers", 16000, subscribe_for_good},
	                                      {"reference", 16000, keep_a_reference},
	                                      {0}};
	return grow_on_request(causes);
}
