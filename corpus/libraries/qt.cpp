// The containers of Qt 5 and 6, and objects' children. items.h explains the notes.
#include "libraries/items.h"

#include <QtCore/QHash>
#include <QtCore/QMap>
#include <QtCore/QSet>
#include <QtCore/QSharedPointer>
#include <QtCore/QStringList>
#include <QtCore/QTimer>
#include <QtCore/QVarLengthArray>
#include <QtCore/QVector>

constexpr bool is_qt5 = QT_VERSION_MAJOR == 5;

struct Download : QObject {
	using QObject::QObject;
	QByteArray reply = QByteArray(100, 'r');
};

QString g_text, g_grown, g_no_text;
QByteArray g_bytes;
QVector<Job *> g_vector, g_no_vector;
QList<Job *> g_list, g_no_list;
QList<Order> g_orders;
QStringList g_names;
QVarLengthArray<Job *, 4> g_inside, g_outside;
QHash<int, Job *> g_hash, g_no_hash;
QHash<QString, Job *> g_named;
QSet<Job *> g_set;
QMap<int, Job *> g_map, g_no_map;
QSharedPointer<Order> g_created, g_adopted;
QWeakPointer<Order> g_expired;
QObject *g_parent;

// A copy shares its blocks, which all go to one of the two.
struct {
	QHash<int, Job *> first, second;
} g_copies;

static QString key(int i)
{
	return QString("key %1").arg(i);
}

static void fill_sequences()
{
	g_text = "some text";
	known(g_text.constData(), "QString buffer", "g_text");
	for (int i = 0; i < 100; i++) {
		g_grown += 'x';
		g_bytes.prepend('b');
	}
	known(g_grown.constData(), "QString buffer", "g_grown");
	known(g_bytes.constData(), "QByteArray buffer", "g_bytes");
	fill_sequence(g_vector, 9, is_qt5 ? "QVector<Job *> buffer" : "QList<Job *> buffer",
	              "g_vector");
	g_list.append(lost_job());
	fill_sequence(g_list, 9, "QList<Job *> buffer", "g_list");
	g_list.removeFirst();
	for (int i = 0; i < 5; i++) {
		g_orders.append(Order());
		g_names.append(key(i));
		known(g_names.at(i).constData(), "QString buffer", "g_names[]");
	}
	for (Order &order : g_orders) {
		fill(order, "g_orders → Order");
		known(&order, is_qt5 ? "Order" : "QList<Order> buffer", is_qt5 ? "g_orders[]" : "g_orders");
	}
	fill_sequence(g_inside, 2, "", "g_inside");
	fill_sequence(g_outside, 9, "QVarLengthArray<Job *, 4> buffer", "g_outside");
}

static void fill_maps()
{
	std::string part = is_qt5 ? "node" : "buffer";
	fill_map(g_hash, 300, number, "QHash<int, Job *> " + part, "g_hash");
	fill_map(g_named, 9, key, "QHash<QString, Job *> " + part, "g_named");
	for (auto at = g_named.cbegin(); at != g_named.cend(); ++at)
		known(at.key().constData(), "QString buffer", "g_named[key]");
	fill_set(g_set, 20, "g_set");
	fill_map(g_map, 50, number, is_qt5 ? "QMap<int, Job *> node" : "std::map<int, Job *> node",
	         "g_map");
	fill_map(g_copies.first, 20, number, "QHash<int, Job *> " + part, "g_copies.first");
	g_copies.second = g_copies.first;
}

static void fill_pointers()
{
	g_created = QSharedPointer<Order>::create();
	g_adopted.reset(new Order);
	known(g_created.data(), "Order", "g_created");
	known(g_adopted.data(), "Order", "g_adopted");
	fill(*g_created, "g_created → Order");
	fill(*g_adopted, "g_adopted → Order");
	auto gone = QSharedPointer<Order>::create();
	gone->job = lost_job();
	known(gone.data(), "Order (destroyed)", "g_expired");
	g_expired = gone;
}

static void fill_children()
{
	const std::string children = "g_parent → QObject.children";
	g_parent = new QObject;
	for (int i = 0; i < 9; i++) {
		auto *child = new Download(g_parent);
		known(child, "Download", children + "[]");
		known(child->reply.constData(), "QByteArray buffer", children + " → Download.reply");
		auto *timer = new QTimer(child);
		known(timer, "QTimer", children + "[]");
		known(new Download(timer), "Download", children + "[]");
	}
}

int main()
{
	for (auto fill : {fill_sequences, fill_maps, fill_pointers, fill_children})
		apart(fill);
	dump();
}
