// An editor of drawings on the XML module of Qt 5.
#include "../causes.h"

#include <QtCore/QStack>
#include <QtXml/QDomDocument>

struct Canvas {
	QDomDocument drawing;
	QDomDocument palette;
	QStack<QDomDocument> palette_history;
};

Canvas *g_canvas;

static QString palette_text(int number)
{
	return QString("<palette><colour name='ink' value='%1'/><colour name='paper' value='white'/>"
	               "</palette>")
	    .arg(number);
}

static void draw_stroke(int number)
{
	QDomElement stroke = g_canvas->drawing.createElement("path");
	stroke.setAttribute("d", QString("M 0 0 L %1 40 L 80 %1").arg(number));
	g_canvas->drawing.documentElement().appendChild(stroke);
}

static void change_palette(int number)
{
	g_canvas->palette_history.push(g_canvas->palette.cloneNode().toDocument());
	require(g_canvas->palette.setContent(palette_text(number)));
}

// A document is no QObject, so no parent deletes it.
static void preview_palette(int number)
{
	auto *preview = new QDomDocument;
	// NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the leak is the cause
	require(preview->setContent(palette_text(number)));
}

int main()
{
	g_canvas = new Canvas;
	require(g_canvas->drawing.setContent(QString("<svg/>")));
	require(g_canvas->palette.setContent(palette_text(0)));
	static const cause causes[] = {{"document", 10000, draw_stroke},
	                               {"history", 3000, change_palette},
	                               {"previews", 3000, preview_palette},
	                               {}};
	return grow_on_request(causes);
}
