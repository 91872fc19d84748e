// GLib's containers and GObject's instances.
#include "noted.h"

#include <glib-object.h>

struct session {
	int id;
	char *name;
	GString *log;
	double seen;
};

struct event {
	char *topic;
	gint64 when;
	char detail[96];
};

typedef struct {
	GObject parent;
	char *title;
} Picture;

typedef struct {
	GObjectClass parent;
} PictureClass;

typedef struct {
	guint64 sums[11];
} PicturePrivate;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
G_DEFINE_TYPE_WITH_PRIVATE(Picture, picture, G_TYPE_OBJECT)

GHashTable *g_sessions, *g_numbers;
GList *g_events;
GSList *g_closed;
GQueue *g_waiting;
GTree *g_by_time;
GPtrArray *g_pictures;
GArray *g_samples;
GObject *g_bus;
gpointer g_unnamed;

static void picture_class_init(PictureClass *class)
{
}

static void picture_init(Picture *self)
{
	PicturePrivate *private = picture_get_instance_private(self);
	private->sums[0] = 1;
}

static struct session *new_session(const char *kind, const char *owner)
{
	char what[128];
	struct session *session = g_new0(struct session, 1);
	*session = (struct session){7, g_strdup("a user"), g_string_new("logged in from afar"), 0.5};
	snprintf(what, sizeof(what), "_GString|%s", owner);
	note(kind, session->log, what);
	snprintf(what, sizeof(what), "_GString buffer|%s", owner);
	note(kind, session->log->str, what);
	snprintf(what, sizeof(what), "session|%s", owner);
	return note(kind, session, what);
}

static struct event *new_event(const char *kind, const char *what)
{
	struct event *event = g_new0(struct event, 1);
	*event = (struct event){g_strdup("a topic"), 1700000000, "some detail"};
	return note(kind, event, what);
}

static int by_number(gconstpointer a, gconstpointer b)
{
	return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static void on_change(GObject *object, GParamSpec *property, gpointer data)
{
}

static void fill_containers(void)
{
	g_sessions = note("table", g_hash_table_new(g_str_hash, g_str_equal), "_GHashTable|g_sessions");
	g_numbers = g_hash_table_new(NULL, NULL);
	g_waiting = note("queue", g_queue_new(), "_GQueue|g_waiting");
	g_by_time = note("tree", g_tree_new(by_number), "_GTree|g_by_time");
	g_samples = note("array", g_array_new(FALSE, TRUE, sizeof(double)), "_GArray|g_samples");
	for (int i = 1; i <= COUNT; i++) {
		gpointer number = GINT_TO_POINTER(i); // NOLINT(performance-no-int-to-ptr)
		g_hash_table_insert(g_sessions, g_strdup_printf("key %d", i),
		                    new_session("table", "g_sessions → _GHashTable.values"));
		g_hash_table_insert(g_numbers, number,
		                    new_event("table", "event|g_numbers → _GHashTable.values"));
		g_events = note("list", g_list_prepend(g_events, new_event("list", "event|g_events")),
		                "_GList|g_events");
		g_closed = note("list", g_slist_prepend(g_closed, new_session("list", "g_closed")),
		                "_GSList|g_closed");
		g_queue_push_tail(g_waiting, new_session("queue", "g_waiting → _GQueue.head"));
		note("queue", g_waiting->tail, "_GList|g_waiting → _GQueue.head");
		note("tree", g_tree_insert_node(g_by_time, number, new_event("tree", "event|g_by_time")),
		     "_GTreeNode|g_by_time → _GTree.root");
		double sample = i;
		g_array_append_val(g_samples, sample);
	}
	note("array", g_samples->data, "_GArray buffer|g_samples → _GArray.data");
}

static void fill_objects(void)
{
	g_pictures = note("array", g_ptr_array_new(), "_GPtrArray|g_pictures");
	g_bus = note("object", g_object_new(G_TYPE_OBJECT, NULL), "GObject|g_bus");
	// No struct has this name, so only the library knows it.
	GType type = g_type_register_static_simple(G_TYPE_OBJECT, "Made-At+Run-Time",
	                                           sizeof(GObjectClass), NULL, 72, NULL, 0);
	g_unnamed = note("object", g_object_new(type, NULL), "Made-At+Run-Time|g_unnamed");
	for (int i = 0; i < COUNT; i++) {
		Picture *picture = g_object_new(picture_get_type(), NULL);
		picture->title = note("object", g_strdup("a title"), "char[]|g_pictures → Picture.title");
		g_ptr_array_add(g_pictures, note("object", picture, "Picture|g_pictures[]"));
		g_signal_connect(g_bus, "notify", G_CALLBACK(on_change),
		                 new_event("signal", "event|g_bus → (signal handler)"));
	}
	note("array", g_pictures->pdata, "_GPtrArray buffer|g_pictures");
	for (int i = 0; i < COUNT; i++)
		note("lost", g_object_new(picture_get_type(), NULL), "Picture|(leaked) → Picture");
}

static void fill(void)
{
	fill_containers();
	fill_objects();
}

int main(void)
{
	dump_after(fill);
}
