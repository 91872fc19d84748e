// A music player on Qt 5.
#include "causes.h"

#include <QtCore/QCoreApplication>
#include <QtCore/QHash>
#include <QtCore/QMap>
#include <QtCore/QSharedPointer>
#include <QtCore/QTimer>
#include <QtCore/QVector>

struct Track {
	QString title;
	QByteArray cover;
	QVector<float> peaks;
};

struct Download : QObject {
	using QObject::QObject;
	QString source;
	QByteArray received;
};

struct Player : QObject {
	QHash<QString, Track> library;
	QVector<QString> searches;
	QMap<int, QSharedPointer<Track>> ranking;
	QList<Track> queue;
};

Player *g_player;

static Track make_track(int number)
{
	return {QString("The title of track %1").arg(number), QByteArray(256, 'c'), QVector<float>(40)};
}

static void add_to_library(int number)
{
	g_player->library[QString("/music/%1.ogg").arg(number)] = make_track(number);
}

static void remember_search(int number)
{
	g_player->searches.append(QString("artist:somebody year:%1 genre:any").arg(number));
}

static void rank(int number)
{
	g_player->ranking[number] = QSharedPointer<Track>::create(make_track(number));
}

static void enqueue(int number)
{
	g_player->queue.append(make_track(number));
}

// Its parent keeps it until the end.
static void finish_download(int number)
{
	auto *download = new Download(g_player);
	download->source = QString("share://music/%1").arg(number);
	download->received.fill('d', 480);
	(new QTimer(download))->setInterval(1000);
}

int main(int argc, char **argv)
{
	QCoreApplication application(argc, argv);
	g_player = new Player;
	static const cause causes[] = {{"QHash", 12000, add_to_library},
	                               {"QVector", 12000, remember_search},
	                               {"QMap", 12000, rank},
	                               {"QList", 12000, enqueue},
	                               {"children", 12000, finish_download},
	                               {}};
	return grow_on_request(causes);
}
